"""Adapter for Brave Search."""

import re
from collections.abc import Iterator, Mapping

from .base import Engine, ResultsPageKind, quote_bangs
from .markup import (
    HtmlDocument,
    Node,
    extract_first_text,
    get_page_offset,
    get_path_on_host,
    has_next_page_link,
    has_script_containing,
)
from .query import Query

HOST_PATTERN = re.compile(r"search\.brave\.com")
OPAQUE_LINK_PATTERN = re.compile(r"https://search\.brave\.com/go/v1/?(?:\?[^#]*)?[#/](?P<token>[^?#]+).*")
MAX_PAGE_NUMBER = 10  # Later pages do not exist, and requesting one flags the browser as a bot.

RESULT_SELECTOR = ".snippet[data-type=web]:not(#discussions *, #faq *, #llm-snippet *)"
SNIPPET_SELECTORS = (
    ".generic-snippet .content",
    ".snippet-description",
    ".inline-qa-question",
    ".line-clamp-2",
)
DATE_SELECTOR = "span.t-secondary:first-child"
PROOF_OF_WORK_SELECTOR = '.captcha-wrapper, #main > noscript:only-child, a[href$="/help/pow-captcha"]'


class Brave(Engine):
    name = "brave"
    batch_interval_seconds = 10.0
    no_results_selector = "#bad-results-info-banner"
    destination_selector = "a.destination"
    blocked_statuses = (403,)

    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        if page > MAX_PAGE_NUMBER:
            raise self.build_unsupported_error(
                f"return results beyond page {MAX_PAGE_NUMBER}", "Narrow the search"
            )
        language, _ = query.language_and_region
        if len(language) > 2:
            raise self.build_language_error(query)
        # The language setting is stored in the user's cookie. The `lang:` operator leaves it unchanged.
        operators = [*query.operators, *([f"lang:{language}"] if language else [])]
        return "https://search.brave.com/search", {
            "q": " ".join([quote_bangs(query.text), *operators]),
            "source": "web",
            "offset": page - 1,
            "tf": query.since and f"p{query.since[0]}",
        }

    def iter_organic_results(self, document: HtmlDocument) -> Iterator[tuple[str, Node | None, str]]:
        for result in document.css(RESULT_SELECTOR):
            if link := result.css_first("a.l1") or result.css_first("a:has(.title)"):
                yield (
                    extract_first_text(link, ".title"),
                    link,
                    extract_first_text(result, *SNIPPET_SELECTORS, exclude_selector=DATE_SELECTOR),
                )

    def has_next_page(self, document: HtmlDocument, url: str) -> bool:
        return get_page_offset(url, "offset") + 1 < MAX_PAGE_NUMBER and has_next_page_link(
            document, url, "offset"
        )

    def classify_page_without_hits(self, document: HtmlDocument, status: int) -> ResultsPageKind:
        kind = super().classify_page_without_hits(document, status)
        # Brave's lightweight challenges complete automatically and then show the results, still with status
        # 429.
        has_challenge = (
            status == 429
            or document.css_first(PROOF_OF_WORK_SELECTOR)
            or has_script_containing(document, "challengeSet")
        )
        return "interstitial" if kind == "unknown" and has_challenge else kind

    def unwrap_link(self, url: str) -> str | None:
        return None if get_path_on_host(HOST_PATTERN, url) in ("/search", "/a/redirect") else url

    def is_opaque_link(self, url: str) -> bool:
        return get_path_on_host(HOST_PATTERN, url).startswith("/go/")

    def get_resolver_urls(self, url: str) -> list[str]:
        """Return the HTTP redirect URL, then the script-based URL.

        The first redirects for a limited time, and only with the results page as its referrer. The second
        redirects only in a browser that has loaded the results page.
        """
        match = OPAQUE_LINK_PATTERN.fullmatch(url)
        if match is None:
            return [url]
        return [
            f"https://search.brave.com/go/v1{template.format(match['token'])}"
            for template in ("/{}?r=1", "#{}")
        ]
