"""The arguments, defaults and limits of search, read and capture, for every interface.

Every command imports this module. Its dataclasses omit `__eq__` and `__repr__`, which are slow to generate.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypedDict, cast

from ..config import defaults
from .parameters import ParameterSpec
lazy from ..errors import InvalidArgumentError
lazy from .tags import normalize_tags

type RenderMode = Literal["auto", "always", "never"]
type TimeRange = Literal["day", "week", "month", "year"]

RENDER_SPEC = ParameterSpec(help="When to run a page's scripts.")
_MAX_CONNECTOR_CHARS = 200


class Request:
    """A dataclass that a client sends to the worker, which validates it."""

    operation: ClassVar[str]
    is_idempotent: ClassVar[bool] = True
    """The client sends it again if the worker dies before it replies."""
    is_cancellable: ClassVar[bool] = True
    """False for an operation that changes state: it completes even if the client disconnects."""


@dataclass(eq=False, repr=False)
class ClientOptions:
    """Selects the browser. The worker outlives its clients, so these are sent with every request."""

    profile: str | None = None
    managed: bool = False
    cdp: str | None = None
    browser_path: str | None = None
    headless: bool = False
    timeout: float = field(
        default=defaults.PAGE_TIMEOUT_SECONDS,
        metadata=ParameterSpec(
            exclusive_minimum=0,
            maximum=defaults.MAX_TIMEOUT_SECONDS,
            error_message=f"The timeout must be above 0 and at most {defaults.MAX_TIMEOUT_SECONDS} seconds.",
        ),
    )
    env: dict[str, str] = field(default_factory=dict[str, str])
    """The client's environment variables that the worker uses."""
    authority: Literal["user", "local_agent", "agent"] = "user"
    """Who names the URLs of this client's requests. See `UrlAuthority`."""


@dataclass(eq=False, repr=False, kw_only=True)
class SearchFilters:
    """Each field is an option of `search` and `capture`, and an argument of their tools."""

    engine: str = field(
        default="auto",
        metadata=ParameterSpec(
            help="auto (the default), all, or a list of google, duckduckgo, bing, brave and searxng.",
            metavar="NAME[,NAME]",
            show_default=False,
        ),
    )
    sites: Sequence[str] = field(
        default=(),
        metadata=ParameterSpec(help="Only this site. Repeatable.", flag="--site", metavar="DOMAIN"),
    )
    exclude_sites: Sequence[str] = field(
        default=(),
        metadata=ParameterSpec(help="Not this site. Repeatable.", flag="--exclude-site", metavar="DOMAIN"),
    )
    since: TimeRange | None = field(
        default=None, metadata=ParameterSpec(help="Only pages from this past period.")
    )
    language: str | None = field(
        default=None, metadata=ParameterSpec(help="Only this language, such as en or pt-BR.", metavar="TAG")
    )
    page: int = field(
        default=1,
        metadata=ParameterSpec(
            help="Start at this page of the engine's results.",
            metavar="N",
            show_default=False,
            minimum=1,
            maximum=defaults.MAX_START_PAGE,
        ),
    )

    def __post_init__(self) -> None:
        self.sites, self.exclude_sites = _convert_to_list(self.sites), _convert_to_list(self.exclude_sites)


@dataclass(eq=False, repr=False)
class SearchRequest(SearchFilters, Request):
    operation = "search"

    query: str
    limit: int | None = field(
        default=None,
        metadata=ParameterSpec(
            help=f"How many results.  [default: up to {defaults.RESULTS_PER_PAGE}, from one page]",
            metavar="N",
            minimum=1,
            maximum=defaults.MAX_RESULTS,
        ),
    )
    """With a number, further results pages are loaded until it is reached."""
    snippet_chars: int = field(
        default=120, metadata=ParameterSpec(help="Length of a snippet.", metavar="N", minimum=0)
    )
    cache_ttl: int = field(
        default=defaults.CACHE_TTL_SECONDS,
        metadata=ParameterSpec(
            help="How old cached results may be.", metavar="SECONDS", minimum=0, maximum=10**12
        ),
    )
    no_cache: bool = field(default=False, metadata=ParameterSpec(help="Ask the engine again."))
    with_content: bool = field(default=False, metadata=ParameterSpec(help="Also read each result."))
    content_chars: int = field(
        default=2000, metadata=ParameterSpec(help="Text from each page.", metavar="N", minimum=0)
    )


@dataclass(eq=False, repr=False)
class TextSelection:
    """Which part of a page's text to return, and in which format."""

    start: int = field(
        default=0, metadata=ParameterSpec(help="Begin at this character.", metavar="N", minimum=0)
    )
    max_chars: int | None = field(
        default=None,
        metadata=ParameterSpec(help="Give at most this many characters.", metavar="N", minimum=1),
    )
    focus: str | None = field(
        default=None,
        metadata=ParameterSpec(help="Give only the passages that best answer this.", metavar="QUESTION"),
    )
    plain: bool = False
    """Plain text instead of Markdown."""

    def __post_init__(self) -> None:
        if self.focus and self.start:
            raise InvalidArgumentError("--focus picks passages from the whole page. Leave out --start.")


@dataclass(eq=False, repr=False, kw_only=True)
class ReadRequest(TextSelection, Request):
    operation = "read"

    url: str
    """A URL or a result id."""
    render: RenderMode = field(default="auto", metadata=RENDER_SPEC)
    no_cache: bool = field(default=False, metadata=ParameterSpec(help="Load the page again."))


@dataclass(eq=False, repr=False, kw_only=True)
class CaptureOptions(SearchFilters):
    """The field names are stored in runs and receipts."""

    limit: int = field(
        default=3,
        metadata=ParameterSpec(
            help="Results to read for each query.", metavar="N", minimum=1, maximum=defaults.MAX_RESULTS
        ),
    )
    connector: str = field(
        default="search.local-browser", metadata=ParameterSpec(help="For provenance.", metavar="NAME")
    )
    render: RenderMode = field(default="auto", metadata=RENDER_SPEC)
    refresh: bool = field(
        default=False, metadata=ParameterSpec(help="Search again even if the results are cached.")
    )
    crawl: bool = field(
        default=False,
        metadata=ParameterSpec(
            help="Also capture the pages under each URL's directory, or those of a sitemap, feed or llms.txt."
        ),
    )
    max_pages: int = field(
        default=defaults.CRAWL_PAGES,
        metadata=ParameterSpec(
            help="The most pages of each crawl.", metavar="N", minimum=1, maximum=defaults.MAX_CRAWL_PAGES
        ),
    )
    save_assets: bool = field(
        default=False, metadata=ParameterSpec(help="Also save images and original documents.")
    )
    tags: Sequence[str] = field(
        default=(),
        metadata=ParameterSpec(help="Add this tag to each page. Repeatable.", flag="--tag", metavar="TAG"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_pages != defaults.CRAWL_PAGES and not self.crawl:
            raise InvalidArgumentError("--max-pages limits a crawl. Add --crawl, or omit --max-pages.")
        self.tags = normalize_tags(_convert_to_list(self.tags)) if self.tags else []
        connector = str(self.connector)
        if not (0 < len(connector) <= _MAX_CONNECTOR_CHARS and connector.isprintable()):
            raise InvalidArgumentError(
                f"--connector must be a name of 1 to {_MAX_CONNECTOR_CHARS} printable characters."
            )

    def to_json(self) -> CaptureArguments:
        return cast("CaptureArguments", vars(self))


class CaptureArguments(TypedDict, total=False):
    """`CaptureOptions` as keyword arguments or JSON."""

    engine: str
    sites: Sequence[str]
    exclude_sites: Sequence[str]
    since: TimeRange | None
    language: str | None
    page: int
    limit: int
    connector: str
    render: RenderMode
    refresh: bool
    crawl: bool
    max_pages: int
    save_assets: bool
    tags: Sequence[str]


def _convert_to_list(value: Any) -> list[str]:
    """Accept None, one value or any iterable."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(cast("Iterable[str]", value))
    return [] if value is None else [value]
