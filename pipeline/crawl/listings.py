"""The URLs that a sitemap, a feed or `llms.txt` lists. Runs in an extraction process."""

# feedparser has no type annotations.
# pyright: basic

import io
import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import override

import msgspec
from ada_url import URL
lazy import feedparser
lazy from markdown_it import MarkdownIt
lazy from trafilatura.sitemaps import SitemapObject

from ..errors import ErrorCode, LsearchError
from ..extract.raw_document import MAX_BODY_BYTES
from ..models.crawls import Outlinks
from ..url_authority import is_sign_out_url
from ..urls import get_domain, redact_url
from .link_filters import is_action_link, is_file_url
from .listing_detection import decode_text, decompress_body, detect_listing_format, is_llms_url
from .scope import resolve_link

_BARE_URL = re.compile(r"https?://[^\s<>\"]*[\w/]")


class _JsonFeedItem(msgspec.Struct):
    url: str | None = None
    external_url: str | None = None
    id: object = None


class _JsonFeed(msgspec.Struct):
    items: list[_JsonFeedItem] = []


def parse_listing(url: str, body: bytes) -> Outlinks:
    listing_format = detect_listing_format(url, body)
    body = decompress_body(body, MAX_BODY_BYTES + 1)
    if len(body) > MAX_BODY_BYTES:
        raise LsearchError(
            ErrorCode.TOO_LARGE,
            f"{redact_url(url)} decompresses to over {MAX_BODY_BYTES >> 20} MB. Crawl a section of the site instead.",
        )
    sitemap_links: list[str] = []
    match listing_format:
        case "sitemap":
            links, sitemap_links = _parse_sitemap(url, decode_text(body))
        case "feed":
            # Given a string, feedparser would open it as a URL or a file.
            feed = feedparser.parse(
                io.BytesIO(body),
                response_headers={"content-location": url, "content-type": "application/xml"},
                sanitize_html=False,
                resolve_relative_uris=False,
            )
            links = [str(entry.get("link") or "") for entry in feed.entries]
        case "json_feed":
            links = _parse_json_feed(url, body)
        case "llms":
            links, sitemap_links = _parse_llms_file(decode_text(body))
        case _:
            links = decode_text(body).split()
    page_urls = [page.href for page in _iter_safe_urls(links, url) if not is_file_url(page)]
    sitemap_urls = [sitemap.href for sitemap in _iter_safe_urls(sitemap_links, url)]
    return Outlinks(url, page_urls, sitemap_urls, is_listing=True)


def _iter_safe_urls(links: list[str], listing_url: str) -> Iterator[URL]:
    """Omit sign-out links, and actions on other sites. What a site lists on its own host is a page."""
    domain = get_domain(listing_url)
    for link in filter(None, links):
        if (url := resolve_link(link, listing_url)) and not (
            is_sign_out_url(url.href)
            or (url.hostname.removeprefix("www.") != domain and is_action_link(url, ""))
        ):
            yield url


def _parse_llms_file(text: str) -> tuple[list[str], list[str]]:
    """Return the links to pages, and those to the `llms.txt` files of sections."""
    links: list[str] = []
    for block in MarkdownIt().parse(text):
        tokens = block.children or []
        targets = [str(token.attrs["href"]) for token in tokens if token.type == "link_open"]
        links += targets or [
            url for token in tokens if token.type == "text" for url in _BARE_URL.findall(token.content)
        ]
    return list(filterfalse(is_llms_url, links)), list(filter(is_llms_url, links))


def _parse_sitemap(url: str, text: str) -> tuple[list[str], list[str]]:
    class VerbatimSitemap(SitemapObject):
        """The base class rewrites URLs, for example by removing a trailing slash."""

        @override
        def handle_link(self, link: str, *, is_sitemap: bool | None = None) -> bool:
            if is_sitemap is not None:
                (self.sitemap_urls if is_sitemap else self.urls).append(link)
            return True

    sitemap = VerbatimSitemap(url, "", [])
    sitemap.content = text.lstrip()
    sitemap.extract_sitemap_links()
    return sitemap.urls, sitemap.sitemap_urls


def _parse_json_feed(url: str, body: bytes) -> list[str]:
    try:
        items = msgspec.json.decode(decode_text(body), type=_JsonFeed).items
    except msgspec.DecodeError as error:
        raise LsearchError(
            ErrorCode.UNSUPPORTED,
            f"{redact_url(url)} is not a valid JSON Feed: {error}. Crawl the site instead.",
        ) from None
    return [
        item.url or item.external_url or (str(item.id) if str(item.id).startswith("http") else "")
        for item in items
    ]
