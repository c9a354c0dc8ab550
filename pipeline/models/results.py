"""What handlers return. `SearchResult` and `FetchedPage` are also cached, under their encoded field names."""

from typing import Literal

from msgspec import Struct, field

from ..errors import Failure
from ..url_authority import UrlAuthority
from .page import Page


class RankedHit(Struct, omit_defaults=True):
    rank: int
    title: str
    url: str
    snippet: str
    """Not truncated."""
    is_opaque: bool = field(name="opaque")
    """`url` is the engine's encrypted link."""
    engine: str
    result_id: str
    engines: list[str] | None = None
    """Every engine that returned it, in a fused ranking."""


class SearchResult(Struct, kw_only=True):
    engine: str
    url: str
    """The URL of the results page, or of the challenge if `is_blocked`."""
    title: str = ""
    is_blocked: bool = field(default=False, name="blocked")
    hits: list[RankedHit] = field(default_factory=list[RankedHit], name="results")
    attempts: list[Failure]
    """Why each other engine did not answer."""
    warnings: list[str] = field(default_factory=list[str])
    serp_urls: list[str] = field(default_factory=list[str], name="asked")
    """The results pages that were loaded. The site rules are checked against them on a cache hit."""
    limit: int = 0
    has_more: bool = False
    is_cached: bool = False


class ResultOrigin(Struct):
    """What a result id refers to."""

    query: str
    url: str
    engine: str
    rank: int


class FetchedPage(Struct):
    page: Page
    requested_url: str
    captured_at: str
    redirects: list[str] = field(default_factory=list[str])
    """The URLs between the requested one and the final one."""
    visited: list[tuple[str, Literal["page", "frame"]]] = []
    """Every document that was loaded. The site rules are checked against them on a cache hit."""
    authority: UrlAuthority | None = None
    """Set if a URL of another authority could have given another result."""
    cookie_digest: str | None = None
    """Of the browser's cookies for `visited`. None if other state can change the text, or in a run."""
    address_space: str | None = None
    """Of the final response, as in `InterceptedRequest`."""
    original: bytes | None = None
    """The file of a document, if the job `keeps_original`. Such a page is not cached."""
    is_cached: bool = False
    conditional_headers: dict[str, str] | None = None
    """For a later request of `page.url`. None unless one response determines the whole text."""
