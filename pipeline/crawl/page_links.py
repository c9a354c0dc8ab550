"""All links of an HTML page, including the navigation that extraction drops. Runs in an extraction process."""

from collections.abc import Iterator
from itertools import chain, starmap

from ada_url import URL
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..extract.encoding import decode_body, sanitize_text
from ..extract.raw_document import RawDocument
from ..models.crawls import Outlinks
from ..models.page_replies import PageLinks
from ..urls import get_domain, parse_url
from .link_filters import is_action_link, is_file_url, is_source_copy
from .scope import resolve_link
from .traps import classify_url, compute_line_digests, compute_text_digest

_MAX_LABEL_CHARS = 160
_LINK_SELECTOR = "a[href], area[href], link[rel~=next][href], frame[src], iframe[src]"
_ACTION_ATTRIBUTES = frozenset({"data-confirm", "data-turbo-confirm", "hx-post", "hx-delete"})


def extract_links(documents: list[RawDocument], text: str) -> tuple[PageLinks, Outlinks]:
    """Return the links as `map` lists them, and those that a crawl may follow.

    `documents` are the states of one page, of which the last is final. `text` is its Markdown.
    """
    page_url = documents[-1].url
    page, domain = URL(page_url), get_domain(page_url)
    trees = [(LexborHTMLParser(decode_body(document)), document.url) for document in reversed(documents)]
    labels: dict[str, str] = {}
    is_followed: dict[str, bool] = {}
    for element, url in chain.from_iterable(starmap(_iter_link_elements, trees)):
        href, label = url.href, _normalize_whitespace(element.text())[:_MAX_LABEL_CHARS]
        if element.tag in ("a", "area"):
            labels[href] = labels.get(href) or label
        if url.hostname.removeprefix("www.") == domain and is_followed.get(href, True):
            is_followed[href] = not (
                _is_action_element(element)
                or is_file_url(url)
                or is_source_copy(url, label, page)
                or is_action_link(url, label)
            )
    outlinks = Outlinks(page_url, [url for url, should_follow in is_followed.items() if should_follow])
    if text:
        outlinks.text_digest = compute_text_digest(text)
    if classify_url(page_url).kind != "plain":
        outlinks.line_digests = compute_line_digests(text, page_url)
    links = [{"url": url, "text": label} for url, label in labels.items()]
    title = trees[0][0].css_first("title")
    title_text = _normalize_whitespace(title.text()) if title else ""
    return {"url": page_url, "title": title_text, "links": links}, outlinks


def _iter_link_elements(tree: LexborHTMLParser, page_url: str) -> Iterator[tuple[LexborNode, URL]]:
    base_element = tree.css_first("base[href]")
    base = parse_url(base_element.attrs["href"] or "", page_url) if base_element else None
    base_url, seen_addresses = base.href if base else page_url, set[str]()
    for element in tree.css(_LINK_SELECTOR):
        target = element.attrs.get("href") or element.attrs.get("src") or ""
        # An index page has thousands of links that differ only in their anchors.
        address, _, fragment = target.partition("#")
        if fragment and not fragment.startswith(("/", "!")):
            if address in seen_addresses:
                continue
            seen_addresses.add(address)
        if url := resolve_link(target, base_url):
            yield element, url


def _is_action_element(element: LexborNode) -> bool:
    attributes = element.attributes
    method = attributes.get("data-method") or attributes.get("data-turbo-method") or "get"
    return method.lower() != "get" or not _ACTION_ATTRIBUTES.isdisjoint(attributes)


def _normalize_whitespace(text: str) -> str:
    return " ".join(sanitize_text(text).split())
