"""Adapter for Bing."""

import base64
import re
import time
from collections.abc import Iterator, Mapping

from .base import Engine
from .markup import (
    HtmlDocument,
    Node,
    extract_first_text,
    extract_text,
    find_heading_link,
    get_path_on_host,
    get_query_parameter,
    has_next_page_link,
    remove_elements,
)
from .query import Query

HOST_PATTERN = re.compile(r"((www\d?|cn)\.)?bing\.com")
INTERNAL_PATHS = ("/search", "/aclk", "/aclick")

NON_ORGANIC_SELECTOR = ".b_ad, .b_ans, .b_algo .b_algo, .b_algo:has(.b_adSlug)"
SNIPPET_SELECTORS = ("p[class*=b_lineclamp]", ".b_caption p", ".b_algoSlug", ".b_vList", ".b_dList")
SNIPPET_EXCLUDE_SELECTOR = ".algoSlug_icon, .news_dt, .b_algoReadMore"
TIME_RANGE_CODES = {"day": "ez1", "week": "ez2", "month": "ez3"}


class Bing(Engine):
    name = "bing"
    batch_interval_seconds = 4.0
    interstitial_selector = "body:not(:has(#b_results > li)) :is(div.captcha, #turnstile-widget)"
    no_results_selector = "#b_results > li.b_no"
    may_return_unrelated_results = True
    may_return_false_empty_page = True
    may_repeat_first_page = True

    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        language, region = query.language_and_region
        if len(language) > 2:
            raise self.build_language_error(query)
        # The browser's language overrides `setlang` and `mkt`; the `language:` operator restricts the results.
        language_code = (
            ("zh_cht" if region in ("tw", "hk", "mo") else "zh_chs") if language == "zh" else language
        )
        operators = [*query.operators, *([f"language:{language_code}"] if language_code else [])]
        epoch_day = int(time.time() // 86400)
        time_range_code = query.since and TIME_RANGE_CODES.get(
            query.since, f"ez5_{epoch_day - 365}_{epoch_day}"
        )
        return "https://www.bing.com/search", {
            "q": " ".join([query.text, *operators]),
            "first": page * 10 - 9 if page > 1 else None,
            "filters": time_range_code and f'ex1:"{time_range_code}"',
            "setlang": language,
            "mkt": region and f"{language}-{region.upper()}",
        }

    def iter_organic_results(self, document: HtmlDocument) -> Iterator[tuple[str, Node | None, str]]:
        if document.css_first(self.no_results_selector):
            return  # Results after the "no results" message are unrelated to the query.
        remove_elements(document, NON_ORGANIC_SELECTOR)
        for result in document.css("#b_results .b_algo"):
            if title := result.css_first("h2"):
                snippet = extract_first_text(
                    result, *SNIPPET_SELECTORS, exclude_selector=SNIPPET_EXCLUDE_SELECTOR
                )
                yield extract_text(title), find_heading_link(title), snippet.lstrip("· ")

    def has_next_page(self, document: HtmlDocument, url: str) -> bool:
        return bool(document.css_first("a.sb_pagN[href]")) or has_next_page_link(document, url, "first")

    def unwrap_link(self, url: str) -> str | None:
        url = _decode_click_url(url) or url
        return None if get_path_on_host(HOST_PATTERN, url) in INTERNAL_PATHS else url

    def is_opaque_link(self, url: str) -> bool:
        return get_path_on_host(HOST_PATTERN, url) == "/ck/a" and not _decode_click_url(url)


def _decode_click_url(url: str) -> str | None:
    """Return the destination URL of a `/ck/a?u=a1<base64url>` link."""
    data = get_query_parameter(url, "u") if get_path_on_host(HOST_PATTERN, url) == "/ck/a" else ""
    try:
        return base64.urlsafe_b64decode(data[2:] + "==").decode() if data.startswith("a1") else None
    except ValueError:
        return None
