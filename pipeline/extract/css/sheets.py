"""Collect a page's inline, linked and imported stylesheets, in cascade order."""

import re
from collections import OrderedDict
from dataclasses import dataclass, field

from lxml.html import HtmlElement, document_fromstring
from w3lib.url import parse_data_uri

from ..raw_document import RawDocument, SubresourceRequest
from ..subresources import MissingSubresourcesError, require_subresources, resolve_subresource_url
from .conditions import matches_media_query
from .parser import join_layers
from .rule_index import CompiledSheet

_FONT_SERVICE_URL = re.compile(
    r"https?://(fonts\.(googleapis\.com|bunny\.net|cdnfonts\.com)|(use|p)\.typekit\.net|use\.fontawesome\.com"
    r"|fast\.fonts\.net|cloud\.typography\.com)/"
)
_SHEET_MARKUP = re.compile(
    r"""<(?:!--.*?(?:-->|\Z)|(script|noscript|template|textarea|style)\b[^<]*+(?:<(?!/\1)[^<]*+)*+(?:</\1|\Z)"""
    r"""|(?P<tag>(?:link|base)\s(?:[^<>"']++|"[^"]{0,4000}+"|'[^']{0,4000}+'){0,200}+>))""",
    re.I | re.S,
)
"""Matches a `link` or `base` tag, and consumes the elements in which such a tag has no effect."""
_MAX_IMPORT_DEPTH = 4
_MAX_SHEETS = 1000
_MAX_CACHED_CHARS = 3 << 20


@dataclass(slots=True)
class PageSheets:
    sheets: list[tuple[CompiledSheet, str]] = field(default_factory=list[tuple[CompiledSheet, str]])
    """Each sheet with the layer into which it was imported."""
    layers: list[str] = field(default_factory=list[str])
    has_external_sheet: bool = False
    is_complete: bool = True
    """No sheet failed to load."""


class _SheetCache:
    """Retains the most recently used sheets, up to `_MAX_CACHED_CHARS` in total."""

    def __init__(self) -> None:
        self._sheets_by_key = OrderedDict[bytes | str, CompiledSheet]()
        self._total_size = 0

    def compile_sheet(self, css: str, digest: bytes | None = None) -> CompiledSheet:
        key = digest or css
        if sheet := self._sheets_by_key.get(key):
            self._sheets_by_key.move_to_end(key)
            return sheet
        sheet = self._sheets_by_key[key] = CompiledSheet(css)
        self._total_size += sheet.size
        return sheet

    def evict_sheets(self) -> None:
        while self._total_size > _MAX_CACHED_CHARS:
            self._total_size -= self._sheets_by_key.popitem(last=False)[1].size


_sheet_cache = _SheetCache()


def require_linked_sheets(html: str, document: RawDocument) -> None:
    """Raise `MissingSubresourcesError` before `html` is parsed, so that a site's first page is parsed once.

    A sheet that this scan misses only costs another extraction call.
    """
    if document.can_fetch_subresources and (
        tags := "".join(match[0] for match in _SHEET_MARKUP.finditer(html) if match["tag"])
    ):
        collect_sheets(document_fromstring(f"<html>{tags}"), document)


def collect_sheets(root: HtmlElement, document: RawDocument | None) -> PageSheets:
    """Raises `MissingSubresourcesError` with every sheet that is known to be needed."""
    collector = _SheetCollector(document or RawDocument("", b""))
    base_url = collector.document.url
    elements = list(root.iter("base", "style", "link"))
    if base_href := next(
        (base.get("href") for base in elements if base.tag == "base" and base.get("href")), None
    ):
        base_url = resolve_subresource_url(base_href, base_url) or base_url
    for element in elements:
        if element.tag == "style" and _is_applied(element):
            collector.add_sheet(_sheet_cache.compile_sheet(element.text or ""), base_url, "", ())
        elif element.tag == "link" and _is_stylesheet_link(element) and _is_applied(element):
            collector.add_reference(element.get("href", "").strip(), base_url, "", ())
    if collector.has_missing_sheet:
        raise MissingSubresourcesError(collector.requests)
    _sheet_cache.evict_sheets()
    return collector.result


class _SheetCollector:
    def __init__(self, document: RawDocument) -> None:
        self.document, self.result = document, PageSheets()
        self.requests: list[SubresourceRequest] = []
        self.has_missing_sheet = False

    def add_sheet(self, sheet: CompiledSheet, url: str, layer: str, importers: tuple[str, ...]) -> None:
        # A statement that orders layers usually precedes the imports.
        self.result.layers += [join_layers(layer, name) for name in ("", *sheet.layers)]
        for imported in sheet.imports:
            self.add_reference(imported.url, url, join_layers(layer, imported.layer), (*importers, url))
        self.result.sheets.append((sheet, layer))

    def add_reference(self, reference: str, base_url: str, layer: str, importers: tuple[str, ...]) -> None:
        if len(importers) > _MAX_IMPORT_DEPTH or len(self.requests) > _MAX_SHEETS:
            self.result.is_complete = False
            return
        if reference.startswith("data:"):
            self.add_sheet(
                _sheet_cache.compile_sheet(_decode_data_url(reference)), base_url, layer, importers
            )
            return
        url = resolve_subresource_url(reference, base_url)
        if not url or url in importers or _FONT_SERVICE_URL.match(url):
            return
        self.result.has_external_sheet = True
        self.requests.append(request := SubresourceRequest(url, "style"))
        try:
            subresource = require_subresources(self.document, [request]).get(request)
        except MissingSubresourcesError:
            self.has_missing_sheet = True
            return
        if subresource is None or _is_truncated(subresource.text or ""):
            self.result.is_complete = False
        else:
            self.add_sheet(
                _sheet_cache.compile_sheet(subresource.text or "", subresource.digest),
                subresource.url,
                layer,
                importers,
            )


def _is_truncated(css: str) -> bool:
    """Chrome reports no error for a truncated gzip stream, or a response that ends when its connection closes."""
    if css[-100:].rstrip().endswith("*/"):
        return False
    return css.rfind("{") > css.rfind("}") or bool(re.search(r"\}\s*[.#@][^{};/]*\Z", css[-500:]))


def _decode_data_url(url: str) -> str:
    try:
        return parse_data_uri(url).data.decode(errors="replace")
    except ValueError:
        return ""


def _is_stylesheet_link(link: HtmlElement) -> bool:
    relations = link.get("rel", "").lower().split()
    is_deferred = "preload" in relations and "stylesheet" in link.get("onload", "")
    return is_deferred or (
        "stylesheet" in relations and "alternate" not in relations and "disabled" not in link.attrib
    )


def _is_applied(element: HtmlElement) -> bool:
    """A link that changes its own `media` on load is a deferred sheet for the screen."""
    return (
        (matches_media_query(element.get("media", "")) or "media" in element.get("onload", ""))
        and element.get("type", "").lower().partition(";")[0].strip() in ("", "text/css")
        and next(element.iterancestors("noscript", "template"), None) is None
    )
