"""Base class and shared types. Each engine is a subclass that builds its URL and defines its selectors."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..urls import MAX_URL_CHARS, WEB_SCHEMES, get_page_key, has_host, parse_url
from .markup import HtmlDocument, Node, can_replace_itself, extract_text, has_script_containing
from .query import Query

type ResultsPageKind = Literal["results", "empty", "blocked", "interstitial", "unknown"]

MAX_PLACEHOLDER_CHARS = 1000

# Cloudflare's challenge, and Anubis, which many SearXNG instances use.
THIRD_PARTY_CHALLENGE_SELECTOR = (
    "input[name=cf-turnstile-response], #challenge-running, script#anubis_challenge"
)
CLOUDFLARE_ERROR_SELECTOR = "#cf-error-details"
PLAIN_URL_PATTERN = re.compile(r"https?://[^/\\\s][^\\\s]*")


@dataclass(frozen=True)
class Hit:
    """One organic result. An `opaque` URL is the engine's encrypted link, not the destination."""

    title: str
    url: str
    snippet: str
    opaque: bool = False


@dataclass(frozen=True)
class ResultsPage:
    """An `interstitial` is a challenge whose script may load the results. If it persists, it is a block."""

    kind: ResultsPageKind
    hits: tuple[Hit, ...] = ()
    has_next: bool = False
    is_placeholder: bool = False
    """An `unknown` page with little text and a script, which may be an unrecognized interstitial."""


class Engine(ABC):
    name: str
    batch_interval_seconds: float
    """Minimum delay between searches in a batch."""
    next_page_selector: str | None = None
    """Selector of the next-page control, for engines whose later pages have no URL."""

    challenge_selector: str | None = None
    """Selector of a challenge that needs a person. Keywords are unreliable: a result may mention captchas."""
    interstitial_selector: str | None = None
    """Selector of a challenge that may pass the browser without input."""
    destination_selector: str | None = None
    """Selector of the destination on a page that the engine serves instead of an opaque link's redirect."""
    no_results_selector: str
    """Selector of the engine's "no results" message."""
    blocked_statuses: tuple[int, ...] = (403, 429)

    may_return_unrelated_results = False
    """Enables the off-topic check, which also rejects valid results for a paraphrased query."""
    may_return_false_empty_page = False
    may_repeat_first_page = False
    """The engine may ignore the page parameter, so a later page is compared with page 1."""

    def build_url(self, query: Query, page: int = 1) -> str:
        """Return the URL of the 1-based `page`. Raises `unsupported` instead of ignoring a filter."""
        if page < 1:
            raise InvalidArgumentError(f"The page number must be at least 1, not {page}.")
        endpoint, parameters = self.build_request(query, page)
        url = f"{endpoint}?{urlencode({name: value for name, value in parameters.items() if value})}"
        if len(url) > MAX_URL_CHARS:
            raise self.build_unsupported_error("accept a query this long", "Shorten the query")
        return url

    def parse_results(self, html: str, url: str, status: int) -> ResultsPage:
        document = LexborHTMLParser(html)
        if self.is_challenge_url(url) or (
            self.challenge_selector and document.css_first(self.challenge_selector)
        ):
            return ResultsPage("blocked")
        if hits := self._extract_hits(document, url):
            return ResultsPage("results", hits, self.has_next_page(document, url))
        kind = self.classify_page_without_hits(document, status)
        is_placeholder = (
            kind == "unknown"
            and can_replace_itself(document)
            and len(extract_text(document.body)) <= MAX_PLACEHOLDER_CHARS
        )
        return ResultsPage(kind, is_placeholder=is_placeholder)

    def parse_destination(self, html: str) -> str | None:
        """Return the absolute URL that the page of an opaque link states as its destination, or None."""
        link = (
            LexborHTMLParser(html).css_first(self.destination_selector) if self.destination_selector else None
        )
        url = _resolve_web_url(link.attributes.get("href") or "") if link else None
        return None if url is None or self.is_opaque_link(url) else url

    def is_opaque_link(self, url: str) -> bool:
        """Return whether `url` is one of this engine's encrypted links."""
        return False

    def is_challenge_url(self, url: str) -> bool:
        return False

    def get_resolver_urls(self, url: str) -> list[str]:
        """Return the URLs to try, in order, to resolve an opaque link's destination."""
        return [url]

    @abstractmethod
    def build_request(self, query: Query, page: int) -> tuple[str, Mapping[str, str | int | None]]:
        """Return the endpoint URL and its query parameters. Empty parameters are omitted from the URL."""

    @abstractmethod
    def iter_organic_results(self, document: HtmlDocument) -> Iterable[tuple[str, Node | None, str]]:
        """Yield the title, link and snippet of each organic result, in order."""

    @abstractmethod
    def has_next_page(self, document: HtmlDocument, url: str) -> bool: ...

    def unwrap_link(self, url: str) -> str | None:
        """Return the link's destination if it can be decoded, else `url`. None for an ad or internal link."""
        return url

    def classify_page_without_hits(self, document: HtmlDocument, status: int) -> ResultsPageKind:
        if document.css_first(self.no_results_selector):
            return "empty"
        is_challenge = (
            status in self.blocked_statuses
            or document.css_first(THIRD_PARTY_CHALLENGE_SELECTOR)
            or has_script_containing(document, "_cf_chl_opt")
            or (self.interstitial_selector and document.css_first(self.interstitial_selector))
        )
        if document.css_first(CLOUDFLARE_ERROR_SELECTOR):
            return "blocked" if status < 500 else "unknown"
        if not is_challenge:
            return "unknown"
        return "interstitial" if can_replace_itself(document) else "blocked"

    def build_unsupported_error(self, operation: str, hint: str) -> LsearchError:
        return LsearchError(
            ErrorCode.UNSUPPORTED, f"{self.name} cannot {operation}. {hint}, or use another --engine."
        )

    def build_language_error(self, query: Query) -> LsearchError:
        return self.build_unsupported_error(f"apply --language {query.language}", "Omit --language")

    def _extract_hits(self, document: HtmlDocument, base_url: str) -> tuple[Hit, ...]:
        hits: dict[str, Hit] = {}
        for title, link, snippet in self.iter_organic_results(document):
            href = (link.attributes.get("href") or "").strip() if link else ""
            wrapped_url = _resolve_web_url(href, base_url) if href and not href.startswith("#") else None
            url = _resolve_web_url(self.unwrap_link(wrapped_url) or "") if wrapped_url else None
            if title and url:
                hits.setdefault(get_page_key(url), Hit(title, url, snippet, self.is_opaque_link(url)))
        return tuple(hits.values())


def quote_bangs(text: str) -> str:
    """Quote each `!bang`, `bang!` and `\\lucky` token, which would redirect to another site."""

    def quote_token(match: re.Match[str]) -> str:
        token = match[0]
        if len(token) > 1 and token[0] == token[-1] == '"':
            return re.sub(r"(?<=\s)[!\\]+|!(?=\s)", "", token)  # Quotes cannot be nested.
        return f'"{token}"' if token[0] in "!\\" or token[-1] == "!" else token

    return re.sub(r'"[^"]*"|\S+', quote_token, text)


def _resolve_web_url(href: str, base_url: str | None = None) -> str | None:
    """Return an absolute http(s) URL or None. An `href` that matches `PLAIN_URL_PATTERN` is not normalized."""
    url = parse_url(href, base_url) if len(href) <= MAX_URL_CHARS else None
    if url is None or url.protocol not in WEB_SCHEMES or not has_host(url):
        return None
    return href if PLAIN_URL_PATTERN.fullmatch(href) and href.isprintable() else url.href
