"""Adapter for Google."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ..urls import get_host
from .base import Engine, ResultsPageKind
from .markup import (
    HtmlDocument,
    Node,
    extract_first_text,
    extract_text,
    find_heading_link,
    get_path_on_host,
    get_query_parameter,
    has_next_page_link,
    iter_ancestors,
    remove_elements,
)
from .query import Query

HOST_PATTERN = re.compile(r"((www|ipv[46]|sorry|consent)\.)?google\.(com|cat|(com?\.)?[a-z]{2})")
INTERNAL_PATHS = ("/search", "/aclk", "/imgres", "/pagead/aclk")
OPAQUE_TOKEN_PATTERN = re.compile(r"[^:/][^:]*")
MAX_QUERY_WORDS = 32

AD_SELECTOR = "#tads, #tadsb, #bottomads, [data-text-ad]"
QUESTION_AND_SITELINK_SELECTOR = ".related-question-pair, table.jmjoTe"
# The first selector that matches is used. Class names change, so the second uses none. The third matches the
# layout for browsers without JavaScript.
TITLE_SELECTORS = ("#rso h3:is(.tF2Cxc *, .yuRUbf *, .PmEWq *)", "#rso h3", '#main a[href^="/url?"] h3')
SNIPPET_SELECTORS = (
    ".VwiC3b",
    ".ITZIwc",
    ".s3v9rd .s3v9rd",
    ".hgKElc",
    '[data-sncf="1"]',
    "[style*=line-clamp]",
    "[data-sncf]",
)
SNIPPET_EXCLUDE_SELECTOR = "span.YrbPuc, span.LEwnzc, a.vzmbzf"
CONSENT_FORM_SELECTOR = 'form[action*="//consent.google."], form[action="/save"]'
JAVASCRIPT_CHECK_SELECTOR = 'a[href*="emsg=SG_REL"], noscript [content*="/httpservice/retry/enablejs"]'

# Google silently ignores an unsupported language restriction.
SUPPORTED_LANGUAGE_PATTERN = re.compile(
    "af|ar|be|bg|ca|cs|da|de|el|en|eo|es|et|fa|fi|fr|hi|hr|hu|hy|id|is|it|iw|ja|ko|lt|lv|nl|no|pl|pt|ro|ru"
    "|sk|sl|sr|sv|sw|th|tl|tr|uk|vi|zh-CN|zh-TW"
)
LANGUAGE_CODE_OVERRIDES = {"he": "iw", "nb": "no", "nn": "no", "fil": "tl", "zh": "zh-CN"}


class Google(Engine):
    name = "google"
    batch_interval_seconds = 15.0
    challenge_selector = "form#captcha-form, .g-recaptcha"
    no_results_selector = "#botstuff .mnr-c, #topstuff .mnr-c, #topstuff .card-section ul"

    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        query_text = " ".join([query.text, *query.operators])
        if len(query_text.split()) > MAX_QUERY_WORDS:
            raise self.build_unsupported_error(
                f"search for more than {MAX_QUERY_WORDS} words, filters included", "Shorten the query"
            )
        language, region = query.language_and_region
        is_traditional_chinese = language == "zh" and region in ("tw", "hk", "mo")
        language_code = "zh-TW" if is_traditional_chinese else LANGUAGE_CODE_OVERRIDES.get(language, language)
        if language_code and not SUPPORTED_LANGUAGE_PATTERN.fullmatch(language_code):
            raise self.build_language_error(query)
        return "https://www.google.com/search", {
            "q": query_text,
            "start": (page - 1) * 10,
            "tbs": query.since and f"qdr:{query.since[0]}",
            "hl": language_code,
            "lr": language_code and f"lang_{language_code}",
            "gl": region,
        }

    def iter_organic_results(self, document: HtmlDocument) -> Iterator[tuple[str, Node | None, str]]:
        remove_elements(document, f"{AD_SELECTOR}, {QUESTION_AND_SITELINK_SELECTOR}")
        title_candidates = (
            [title for title in document.css(selector) if find_heading_link(title)]
            for selector in TITLE_SELECTORS
        )
        titles = next(filter(None, title_candidates), list[Node]())
        title_counts = Counter(node.mem_id for title in titles for node in iter_ancestors(title))
        for title in titles:
            # The result container is the title's outermost ancestor that contains no other title.
            result = title
            for node in iter_ancestors(title):
                if title_counts[node.mem_id] > 1 or node.id in ("rso", "main"):
                    break
                result = node
            yield (
                extract_text(title),
                find_heading_link(title),
                extract_first_text(result, *SNIPPET_SELECTORS, exclude_selector=SNIPPET_EXCLUDE_SELECTOR),
            )

    def has_next_page(self, document: HtmlDocument, url: str) -> bool:
        return bool(document.css_first("#pnnext")) or has_next_page_link(document, url, "start")

    def classify_page_without_hits(self, document: HtmlDocument, status: int) -> ResultsPageKind:
        if document.css_first(CONSENT_FORM_SELECTOR) and not document.css_first("#search"):
            return "blocked"
        kind = super().classify_page_without_hits(document, status)
        if kind == "empty" and document.css_first("#search a[href] h3, #rso a[href]"):
            return "unknown"  # The message also accompanies weak matches, which failed to parse.
        # Normal pages also contain the enable-JS link, but together with a search box.
        lacks_search_ui = not document.css_first("#search, #center_col, [name=q]")
        return (
            "interstitial"
            if kind == "unknown" and lacks_search_ui and document.css_first(JAVASCRIPT_CHECK_SELECTOR)
            else kind
        )

    def unwrap_link(self, url: str) -> str | None:
        path = get_path_on_host(HOST_PATTERN, url)
        if path in ("/url", "/goto") and not self.is_opaque_link(url):
            url = _get_redirect_target(url)
            path = get_path_on_host(HOST_PATTERN, url)
        return None if path in INTERNAL_PATHS or get_host(url) == "www.googleadservices.com" else url

    def is_opaque_link(self, url: str) -> bool:
        return get_path_on_host(HOST_PATTERN, url) in ("/url", "/goto") and bool(
            OPAQUE_TOKEN_PATTERN.fullmatch(_get_redirect_target(url))
        )

    def is_challenge_url(self, url: str) -> bool:
        path = get_path_on_host(HOST_PATTERN, url)
        return bool(path) and (
            f"{path}/".startswith("/sorry/") or get_host(url).startswith(("sorry.", "consent."))
        )


def _get_redirect_target(url: str) -> str:
    return get_query_parameter(url, "url") or get_query_parameter(url, "q")
