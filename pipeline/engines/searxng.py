"""Adapter for the user's SearXNG instance. Parses HTML, since JSON output is disabled by default."""

import re
from collections.abc import Iterator, Mapping

from ..errors import ErrorCode, LsearchError
from ..urls import normalize_web_url
from .base import Engine, ResultsPageKind, quote_bangs
from .markup import HtmlDocument, Node, extract_first_text, extract_text
from .query import Query

RESULT_SELECTOR = "#urls .result:not(.result-images)"
UPSTREAM_ERROR_SELECTOR = "#engines_msg :is(.response-error, .dialog-error)"
UPSTREAM_SUCCESS_SELECTOR = "#engines_msg .response-time"


class Searxng(Engine):
    name = "searxng"
    batch_interval_seconds = 3.0
    no_results_selector = "#urls :is(.dialog-error-block, .dialog-error), #results:has(#answers) #backToTop"
    may_repeat_first_page = True  # An instance passes on the repeated pages of its upstream engines.

    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        if not query.base_url:
            raise LsearchError(
                ErrorCode.UNSUPPORTED, "searxng requires the URL of your instance. Set SEARXNG_BASE_URL."
            )
        base_url = re.split(r"[?#]", normalize_web_url(query.base_url))[0].rstrip("/").removesuffix("/search")
        return f"{base_url}/search", {
            "q": " ".join([quote_bangs(query.text), *query.operators]),
            "pageno": page if page > 1 else None,
            "time_range": query.since,
            "language": query.language,
        }

    def iter_organic_results(self, document: HtmlDocument) -> Iterator[tuple[str, Node | None, str]]:
        for result in document.css(RESULT_SELECTOR):
            link = result.css_first("h3 a")
            yield extract_text(link), link, extract_first_text(result, ".content:not(.empty_element)")

    def has_next_page(self, document: HtmlDocument, url: str) -> bool:
        return bool(document.css_first("#pagination .next_page"))

    def classify_page_without_hits(self, document: HtmlDocument, status: int) -> ResultsPageKind:
        kind = super().classify_page_without_hits(document, status)
        # An instance also reports "no results" when its upstream engines have blocked it.
        error_count, success_count = (
            len(document.css(UPSTREAM_ERROR_SELECTOR)),
            len(document.css(UPSTREAM_SUCCESS_SELECTOR)),
        )
        return "blocked" if kind == "empty" and error_count and error_count >= success_count else kind
