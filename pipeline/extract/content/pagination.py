"""Find the link to the next page of an article, as opposed to the next chapter, post or page of a listing."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from urllib.parse import parse_qsl, urlsplit

from lxml.html import HtmlElement

from ...models.page import NextPage
from ...url_authority import is_sign_out_url
from ...urls import get_page_key
from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, Node, compute_text_size, make_word_set, tokenize_names
from ..subresources import resolve_subresource_url
from .metadata import Metadata

_MIN_PROSE_SIZE = 150
_MAX_TEASER_SIZE = 600
_MAX_PAGER_CHARS = 300
_MAX_CANDIDATES = 40
_MAX_ENTRY_DEPTH = 8
_ENTRY_TAGS = make_word_set("article div li tr")

_PAGE_WORD = r"(?:page|seite|p[aá]gina|strona|sida|side|страница)"
_PAGE_COUNTER = re.compile(
    rf"{_PAGE_WORD}\s*(\d{{1,3}})\s*(?:of|/|von|sur|de|di|van|z|av|из)\s*(\d{{1,3}})", re.I
)
_NEXT_LABEL = re.compile(
    r"\W*(next|continue|weiter|nächste|(page |página |pagina )?(suivante?|siguiente|successiva)|próxima|volgende"
    r"|następna|далее|следующая|次|下一?[页頁]|다음)|[›»→>]+$",
    re.I,
)
_PAGE_LABEL = re.compile(rf"\b{_PAGE_WORD}\b|ページ|[页頁]|^\W*\d+\W*$", re.I)
_OTHER_WORK_LABEL = re.compile(
    r"\W*(next\W+)?(chapter|post|article|story|entry|lesson|episode|comments?|results|reviews)\b"
    r"|.*\b(older|newer|more) (posts|entries|articles|comments|results)|.*\b(kapitel|chapitre|cap[ií]tulo)\b",
    re.I,
)
_OTHER_WORK_URL = re.compile(r"comment|cpage|review[-_s]?page", re.I)
_LISTING_URL = re.compile(
    r"/(tags?|category|categories|author|search|browse|collections)/[^/]*(/page/\d+)?/?($|\?)|/search\?|[?&][qs]="
)
_ARTICLE_TYPE = re.compile("Article|BlogPosting|Review$")
_LISTING_TYPES = make_word_set("CollectionPage SearchResultsPage")
_OTHER_WORK_TOKENS = make_word_set("comment comments reviews related")
_PAGE_PARAMETER = re.compile(rf"{_PAGE_WORD}[-_]?(no|nr|num|number)?|paged|pg|pn", re.I)
_PATH_NUMBER = re.compile(rf"(?:[-_/,.;]({_PAGE_WORD}|pg?)[-_/=]?|[-_/,])(\d{{1,3}})$", re.I)
_PATH_SUFFIX = re.compile(r"(/index)?\.(s?html?|php|aspx?)$|/$")


def find_next_page(
    url: str, base_url: str, dom: Dom, metadata: Metadata, content: list[Node]
) -> NextPage | None:
    """Return the link with the strongest evidence, unless `content` is a listing."""
    candidates = {
        link: next_page
        for link in islice(_iter_candidate_links(dom, url), _MAX_CANDIDATES)
        if (next_page := _evaluate_link(link, url, base_url))
    }
    anchors = [link for link in candidates if link.tag == "a"]
    if not candidates or (anchors and _follows_entries(anchors[-1])):
        return None
    # A `<link rel=next>` has no label, so the anchors with its URL say what it leads to.
    rejected_urls = {
        resolve_subresource_url(anchor.get("href", ""), base_url)
        for anchor in dom.index.get_elements("a")
        if _OTHER_WORK_LABEL.match(_get_label(anchor))
    }
    best = min(
        (candidate for candidate in candidates.values() if candidate.url not in rejected_urls),
        key=lambda candidate: ("explicit", "probable", "sequential").index(candidate.evidence),
        default=None,
    )
    is_first_page = _split_page_number(url)[1] is None
    if (
        not best
        or _is_listing(url, metadata, content)
        or (is_first_page and not _is_article(metadata, content))
    ):
        return None
    return best


def _iter_candidate_links(dom: Dom, url: str) -> Iterator[HtmlElement]:
    next_number = str((_split_page_number(url)[1] or 1) + 1)
    number_pattern = re.compile(rf"{next_number}(?<!\d{next_number})(?!\d)")
    for link in dom.root.iter("link", "a"):
        attrs = dom.index.attributes[link]
        if "rel" in attrs and "next" in attrs["rel"].lower():
            yield link
        elif number_pattern.search(attrs.get("href", "")):
            if _NEXT_LABEL.match(label := _get_label(link)) or _PAGE_LABEL.search(label):
                yield link
        elif (text := link.text) and text.lstrip().startswith("Next"):
            yield link


def _evaluate_link(link: HtmlElement, url: str, base_url: str) -> NextPage | None:
    target = resolve_subresource_url(link.get("href", ""), base_url)
    if not target or urlsplit(target)[:2] != urlsplit(url)[:2] or get_page_key(target) == get_page_key(url):
        return None
    ancestors = list(islice(link.iterancestors(), 5))
    if is_sign_out_url(target) or any(map(_is_other_work_container, ancestors)):
        return None
    if len(_OTHER_WORK_URL.findall(link.get("href", ""))) > len(_OTHER_WORK_URL.findall(url)) and not (
        _split_page_number(target)[0] == _split_page_number(url)[0] and "#" not in link.get("href", "")
    ):
        return None
    stem, number, is_named = _split_page_number(url)
    target_stem, target_number, is_target_named = _split_page_number(target)
    pager_text = _get_pager_text(ancestors)
    counter = _PAGE_COUNTER.search(pager_text)
    if counter and int(counter[1]) >= int(counter[2]):
        return None  # The link on an article's last page leads to another article.
    has_page_label = bool(counter or _PAGE_LABEL.search(_get_label(link)))
    # The first page's own URL may end in a number, such as an id.
    if target_number == 2 and target_stem == _split_page_number(url, keeps_number=True)[0]:
        return NextPage(target, "explicit" if is_target_named or has_page_label else "probable")
    if target_stem == stem and target_number == (number or 1) + 1:
        if is_target_named or is_named:
            return NextPage(target, "explicit")
        is_numbered_pager = _get_label(link) == str(target_number)
        return NextPage(target, "probable" if counter or is_numbered_pager else "sequential")
    return NextPage(target, "probable") if counter and _NEXT_LABEL.match(_get_label(link)) else None


def _split_page_number(url: str, *, keeps_number: bool = False) -> tuple[object, int | None, bool]:
    """Return what identifies `url` apart from its page number, the number, and whether `url` names it a page."""
    parts = urlsplit(get_page_key(url))
    path, parameters = _PATH_SUFFIX.sub("", parts.path), dict(parse_qsl(parts.query))
    if not keeps_number:
        for name, value in parameters.items():
            is_named = bool(_PAGE_PARAMETER.fullmatch(name))
            if (is_named or name == "p") and re.fullmatch(r"[0-9]{1,3}", value):
                del parameters[name]
                return (path, parameters), int(value), is_named
        if match := _PATH_NUMBER.search(path):
            return (path[: match.start()], parameters), int(match[2]), len(match[1] or "") > 1
    return (path, parameters), None, False


def _get_label(link: HtmlElement) -> str:
    text = link.text_content() if len(link) else link.text or ""
    return text.strip()[:100] or link.get("aria-label") or link.get("title") or ""


def _get_pager_text(ancestors: list[HtmlElement]) -> str:
    texts = (
        " ".join(" ".join(ancestor.itertext()).split())
        for ancestor in ancestors[:3]
        if ancestor.tag != "head"
    )
    return max(takewhile(lambda text: len(text) < _MAX_PAGER_CHARS, texts), key=len, default="")


def _is_other_work_container(element: HtmlElement) -> bool:
    tokens = tokenize_names(f"{element.get('class', '')} {element.get('id', '')}")
    return element.tag not in ("body", "article", "main") and not tokens.isdisjoint(_OTHER_WORK_TOKENS)


def _follows_entries(link: HtmlElement) -> bool:
    """Return whether the pager with `link` follows a series of linked entries, which are what it paginates."""
    for ancestor in islice(link.iterancestors(), 8):
        blocks = list(islice(ancestor.itersiblings(preceding=True), 30))
        if sum(map(_count_chars, blocks)) > _MAX_PAGER_CHARS:
            break
    else:
        return False
    for _ in range(_MAX_ENTRY_DEPTH):
        sizes = {block: _count_chars(block) for block in blocks if block.tag not in ("script", "style")}
        entries = [block for block in sizes if block.tag in _ENTRY_TAGS and block.find(".//a") is not None]
        entries_size = sum(sizes[entry] for entry in entries)
        if len(entries) > 3 and sum(sizes.values()) * 0.7 < entries_size < len(entries) * _MAX_TEASER_SIZE:
            return True
        largest = max(sizes, key=sizes.__getitem__, default=None)
        if largest is None or sizes[largest] * 2 < sum(sizes.values()):
            break
        blocks = list(largest)
    return False


def _count_chars(element: HtmlElement) -> int:
    return compute_text_size(element.text_content())


def _is_article(metadata: Metadata, content: list[Node]) -> bool:
    """Return whether `content` is prose that is declared an article, or else runs on in one container."""
    leaves = [leaf for node in content for leaf in node.get_leaves()]
    prose = [leaf for leaf in leaves if leaf.non_link_size > 50 and leaf.tag not in ("td", "th")]
    is_declared = any(_ARTICLE_TYPE.search(name) for name in metadata.schema_types)
    sizes = Counter[Node | None]()
    for leaf in prose:
        article = next((node for node in leaf.iter_ancestors() if node.tag == "article"), None)
        parent = leaf.parent
        container = parent.parent if parent and parent.tag in ("section", "ul", "ol") else parent
        sizes[None if is_declared else article or container] += leaf.non_link_size
    total_size = sum(leaf.text_size for leaf in leaves)
    return max(sizes.values(), default=0) > max(_MIN_PROSE_SIZE, total_size // 3)


def _is_listing(url: str, metadata: Metadata, content: list[Node]) -> bool:
    if _LISTING_URL.search(url) or metadata.schema_types & _LISTING_TYPES or metadata.is_product:
        return True
    leaves = [leaf for node in content for leaf in node.get_leaves()]
    articles = {
        next((ancestor for ancestor in leaf.iter_ancestors() if ancestor.tag == "article"), None)
        for leaf in leaves
        if leaf.non_link_size > 50
    }
    titles = [leaf for leaf in leaves if _starts_with_internal_link(leaf, url)]
    return (
        len(articles - {None}) > 1
        or sum(leaf.tag in HEADING_TAGS for leaf in titles) > 1
        or len(titles) > max(2, sum(leaf.text_size for leaf in leaves) // _MAX_TEASER_SIZE)
    )


def _starts_with_internal_link(leaf: Node, url: str) -> bool:
    """Return whether `leaf` starts with the linked title of another page of the site."""
    nodes = (*leaf.iter_nodes(), *islice(leaf.iter_ancestors(), 3))
    link = next((node for node in nodes if node.tag == "a" and node.text_size > 5), None)
    target = link and resolve_subresource_url(link.get_attribute("href"), url)
    return bool(
        link
        and target
        and urlsplit(target).netloc == urlsplit(url).netloc
        and _split_page_number(target)[0] != _split_page_number(url)[0]
        and (leaf.is_within(link) or leaf.get_text().startswith(link.get_text()))
    )
