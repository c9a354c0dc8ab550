"""Recognizing a sitemap, a feed or `llms.txt` by its content, since servers give them any media type."""

import codecs
import re
import zlib
from typing import Literal

type ListingFormat = Literal["sitemap", "feed", "json_feed", "llms", "url_list"]

_SNIFFED_BYTES = 8192
_XML_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:\w+:)?(\w+)", re.S)
_JSON_FEED_VERSION = re.compile(rb'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org')
_URL_LINES = re.compile(r"(\s*https?://\S+[ \r]*(\n|$))++")


def decompress_body(body: bytes, max_bytes: int) -> bytes:
    """Return at most `max_bytes` of a gzip stream, or `body` if it is not one."""
    try:
        return zlib.decompressobj(wbits=31).decompress(body, max_bytes) if body[:2] == b"\x1f\x8b" else body
    except zlib.error:
        return body


def decode_text(body: bytes) -> str:
    is_utf16 = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return body.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def is_llms_url(url: str) -> bool:
    return re.split("[?#]", url)[0].endswith("/llms.txt")


def detect_listing_format(url: str, body: bytes) -> ListingFormat | None:
    head = decode_text(decompress_body(body, _SNIFFED_BYTES)[:_SNIFFED_BYTES])
    if root := _XML_ROOT.match(head):
        if root[1] in ("urlset", "sitemapindex"):
            return "sitemap"
        return "feed" if root[1] in ("rss", "feed") or (root[1] == "RDF" and "/rss/" in head) else None
    if head.lstrip().startswith("{"):
        return "json_feed" if _JSON_FEED_VERSION.search(body) else None
    if is_llms_url(url):
        return "llms"
    return "url_list" if _URL_LINES.fullmatch(head.rpartition("\n")[0] or head) else None
