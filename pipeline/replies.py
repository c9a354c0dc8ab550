"""The types of what `Client` returns, which is also what the commands print."""

from typing import Literal, NotRequired, TypedDict

from .errors import Failure as Failure
from .models.page import Citation
from .models.records import Counts as Counts
from .models.records import CrawlSummary, DiffResult, LineKind, ListedPage, SourceSummary
from .models.records import FoundSource as FoundSource
from .models.records import Record as Record
from .models.records import RemoveReply as RemoveReply
from .models.records import VerifyReply as VerifyReply
from .models.requests import CaptureArguments as CaptureArguments


class Result(TypedDict):
    rank: int
    title: str
    url: str
    domain: str
    snippet: str
    result_id: str
    url_resolved: NotRequired[Literal[False]]
    engines: NotRequired[list[str]]


class PageText(Citation):
    url: str
    requested_url: str
    title: str
    description: str | None
    text: str
    headings: list[dict[str, str]]
    links: list[dict[str, str]]
    captured_at: str
    rendered: bool
    warnings: list[str]
    cached: NotRequired[Literal[True]]
    start: NotRequired[int]
    end: NotRequired[int]
    total_chars: NotRequired[int]
    has_more: NotRequired[bool]


class FailedPage(TypedDict):
    url: str
    error: Failure
    blocked: NotRequired[Literal[True]]


class SearchResults(TypedDict):
    url: str
    title: str
    blocked: bool
    results: list[Result]
    contents: NotRequired[list[PageText | FailedPage]]
    attempts: NotRequired[list[Failure]]
    """Why each other `engine` did not answer."""
    warnings: NotRequired[list[str]]
    cached: NotRequired[Literal[True]]


class SearchReply(TypedDict):
    ok: Literal[True]
    query: str
    engine: str
    search: SearchResults


class ReadReply(TypedDict):
    ok: Literal[True]
    page: PageText


class ItemFailure(Failure):
    line: int
    url: NotRequired[str]


class RunStatus(TypedDict):
    id: str
    state: Literal["queued", "running", "paused", "done", "cancelled"]
    counts: Counts
    out: str
    receipt: str
    paused: NotRequired[Failure]
    """The reason. `open` lists the pages that need the user."""
    errors: NotRequired[list[ItemFailure]]
    """The first few items that were blocked or failed. The receipt has all of them."""
    crawls: NotRequired[list[CrawlSummary]]
    """The first few. The receipt has all of them."""
    warnings: NotRequired[list[str]]


class RunReply(TypedDict):
    ok: Literal[True]
    run: RunStatus


class PreviewLine(TypedDict):
    line: int
    kind: LineKind
    text: str
    sent_to: list[str]
    """The page's host, or each engine that may receive the query. Empty for a file, an open tab or an `error`."""
    url: NotRequired[str]
    error: NotRequired[Failure]
    """Why the line would be refused."""


class PreviewReply(TypedDict):
    ok: Literal[True]
    lines: list[PreviewLine]


class BrowserStatus(TypedDict):
    profile: str
    mode: str
    connected: bool
    headless: bool | None
    """None for a managed Chrome that is not running."""


class WorkerStatus(TypedDict):
    running: bool
    pid: int | None


class EngineCooldownStatus(TypedDict):
    engine: str
    until: str
    url: str
    """The page that the user can open to pass the challenge."""


class Overview(TypedDict):
    ok: Literal[True]
    browser: BrowserStatus | None
    worker: WorkerStatus
    resting: list[EngineCooldownStatus]
    runs: list[RunStatus]


class FindReply(TypedDict):
    ok: Literal[True]
    results: list[FoundSource]


class ListReply(TypedDict):
    ok: Literal[True]
    pages: list[ListedPage]


class RefreshReply(RunReply):
    changes: NotRequired[list[SourceSummary]]
    """Absent while the run is running."""


class DiffReply(DiffResult):
    ok: Literal[True]


class Endpoint(TypedDict):
    backend: Literal["chromium"]
    websocket_url: str | None
    """None for a managed Chrome that has no debugging port."""
    source: str


class ConnectionInfo(TypedDict):
    mode: str
    profile: NotRequired[str | None]
    """Chrome's user data directory."""
    port: NotRequired[int | None]
    browser_path: NotRequired[str | None]


class ConnectReply(TypedDict):
    """The optional keys are present for a managed Chrome."""

    ok: Literal[True]
    endpoint: Endpoint
    config: str
    connection: ConnectionInfo
    headless: bool
    warning: NotRequired[str]
    """Present if Chrome is headless although `--headless` was not given."""
    alreadyRunning: NotRequired[bool]
    pid: NotRequired[int]
    profile: NotRequired[str | None]
    persisted: NotRequired[bool]
    mode: NotRequired[Literal["managed"]]
