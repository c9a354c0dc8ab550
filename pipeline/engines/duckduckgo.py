"""Adapter for DuckDuckGo's HTML-only site."""

import re
from collections.abc import Iterator, Mapping

from .base import Engine, quote_bangs
from .markup import (
    HtmlDocument,
    Node,
    extract_first_text,
    extract_text,
    get_path_on_host,
    get_query_parameter,
)
from .query import Query

HOST_PATTERN = re.compile(r"((html|lite|links|www)\.)?duckduckgo\.com")
MAX_QUERY_CHARS = 499

RESULT_SELECTOR = "#links .web-result:not(.result--ad, .result--no-result)"
NEXT_PAGE_SELECTOR = '.nav-link input[type=submit][value^="Next"]'

# There is no language parameter, but each market has one language. The default market is listed first.
MARKETS_BY_LANGUAGE = {
    "ar": "xa-ar", "bg": "bg-bg", "ca": "ct-ca", "cs": "cz-cs", "da": "dk-da", "de": "de-de at-de ch-de",
    "el": "gr-el", "en": "us-en uk-en au-en ca-en ie-en in-en nz-en sg-en za-en",
    "es": "es-es ar-es cl-es co-es mx-es pe-es us-es", "et": "ee-et", "fi": "fi-fi",
    "fr": "fr-fr be-fr ca-fr ch-fr", "hr": "hr-hr", "hu": "hu-hu", "it": "it-it", "ja": "jp-jp",
    "ko": "kr-kr", "lt": "lt-lt", "lv": "lv-lv", "nb": "no-no", "nl": "nl-nl be-nl", "no": "no-no",
    "pl": "pl-pl", "pt": "br-pt pt-pt", "ro": "ro-ro", "ru": "ru-ru", "sk": "sk-sk", "sl": "sl-sl",
    "sv": "se-sv", "tr": "tr-tr", "uk": "ua-uk", "zh": "cn-zh tw-tzh hk-tzh",
}  # fmt: skip


class DuckDuckGo(Engine):
    name = "duckduckgo"
    batch_interval_seconds = 12.0
    next_page_selector = NEXT_PAGE_SELECTOR
    challenge_selector = 'form#challenge-form, form[action*="anomaly.js"], [class^=anomaly-modal]'
    no_results_selector = ".result--no-result, .no-results"
    blocked_statuses = (202, 403, 418, 429)
    may_return_unrelated_results = True  # Its results come largely from Bing.

    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        if page > 1:
            raise self.build_unsupported_error("open a later page directly", "Start from page 1")
        query_text = " ".join([quote_bangs(query.text), *query.operators])
        if len(query_text) > MAX_QUERY_CHARS:
            raise self.build_unsupported_error(
                f"search for more than {MAX_QUERY_CHARS} characters", "Shorten the query"
            )
        return "https://html.duckduckgo.com/html/", {
            "q": query_text,
            "df": query.since and query.since[0],
            "kl": query.language and self._get_market(query),
        }

    def iter_organic_results(self, document: HtmlDocument) -> Iterator[tuple[str, Node | None, str]]:
        for result in document.css(RESULT_SELECTOR):
            link = result.css_first("a.result__a")
            yield (
                extract_text(link, exclude_selector=".result__type"),
                link,
                extract_first_text(result, ".result__snippet"),
            )

    def has_next_page(self, document: HtmlDocument, url: str) -> bool:
        return bool(document.css_first(NEXT_PAGE_SELECTOR))

    def unwrap_link(self, url: str) -> str | None:
        if get_path_on_host(HOST_PATTERN, url) == "/l/":
            url = get_query_parameter(url, "uddg")
        return None if get_path_on_host(HOST_PATTERN, url) in ("/y.js", "/html/") else url

    def _get_market(self, query: Query) -> str:
        language, region = query.language_and_region
        if language not in MARKETS_BY_LANGUAGE:
            raise self.build_language_error(query)
        markets = MARKETS_BY_LANGUAGE[language].split()
        country = "uk" if region == "gb" else region
        return next((market for market in markets if market.startswith(f"{country}-")), markets[0])
