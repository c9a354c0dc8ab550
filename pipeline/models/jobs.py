"""The kinds of job, their payloads, and the results that the jobs of a run return."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct, field

from ..errors import Failure
from ..url_authority import UrlAuthority
from .assets import PageAssets
from .crawls import Outlinks
from .page import Page
from .page_commands import SessionCommand, TabManagementCommand, WorkTabCommand
from .page_replies import PageCommandReply
from .page_sources import PageSource, Revalidation
from .requests import RenderMode, SearchRequest
from .results import FetchedPage, SearchResult

CRASH_ISOLATION_KEY = "crash_isolation"
"""The concurrency key of jobs that were running at several crashes."""


class JobKind(StrEnum):
    """The values of the kinds of capture job are stored in users' databases."""

    CAPTURE_QUERY = "search"
    CAPTURE_PAGE = "read"
    CAPTURE_FILE = "file"
    CAPTURE_TAB = "tab"
    PLAN_REFRESH = "refresh"
    SEARCH = "interactive_search"
    READ = "interactive_read"
    READ_TAB = auto()
    PAGE_COMMAND = auto()
    LINKS = auto()


class JobState(StrEnum):
    QUEUED = auto()
    HELD = auto()
    """Waits for `resume`."""
    EXPANDED = auto()
    """Replaced by its child jobs, or `Unrecorded`."""
    NEW = auto()
    CHANGED = auto()
    UNCHANGED = auto()
    MOVED = auto()
    GONE = auto()
    BLOCKED = auto()
    FAILED = auto()
    SKIPPED = auto()
    CANCELLED = auto()


class JobPayload[Result](Struct, frozen=True):
    """The arguments of a job whose handler returns `Result`."""

    kind: ClassVar[JobKind]


class SearchJob(JobPayload[SearchResult], frozen=True):
    kind = JobKind.SEARCH

    request: SearchRequest


class ReadJob(JobPayload[FetchedPage], frozen=True):
    kind = JobKind.READ

    url: str
    is_user_supplied: bool
    """The caller named `url`, so it has the authority of the job's context."""
    render: RenderMode = "auto"
    newer_than: float | None = None
    """The earliest acceptable time of a cached copy. None bypasses the cache."""
    is_continuation: bool = False
    """A later slice, for which a cached copy is used even if the user has since signed in or out."""
    keeps_original: bool = False
    """Return the file of a document too."""


class ReadTabJob(JobPayload[tuple[FetchedPage, PageCommandReply]], frozen=True):
    """Returns the page, and the dialogs that opened while it was read."""

    kind = JobKind.READ_TAB

    tab_id: str


class PageCommandJob(JobPayload[PageCommandReply], frozen=True):
    kind = JobKind.PAGE_COMMAND

    name: str
    command: WorkTabCommand | SessionCommand | TabManagementCommand
    tab_id: str | None = None


@dataclass(frozen=True, slots=True)
class ChildJobs:
    """The job is replaced by `jobs`, which belong to the same run and input line."""

    source_url: str
    """The page that listed them."""
    jobs: list[NewJob]


@dataclass(frozen=True, slots=True)
class CapturedPage:
    page: Page
    captured_at: str
    redirects: tuple[str, ...] = ()
    site_needs_rendering: bool = False
    """The page was read with the knowledge that its site's scripts change text."""
    assets: PageAssets | None = None
    source: PageSource | None = None
    revalidation: Revalidation | None = None


@dataclass(frozen=True, slots=True)
class UnmodifiedPage:
    """A refresh has found the source of the current version unchanged, without reading it."""

    outlinks: Outlinks | None = None


@dataclass(frozen=True, slots=True)
class Skipped:
    """There is nothing to capture, and a retry would not change that."""

    reason: Failure


@dataclass(frozen=True, slots=True)
class Unrecorded:
    """The job is not an item of its run: a crawl read a sitemap, or found a duplicate."""


type CaptureResult = ChildJobs | CapturedPage | UnmodifiedPage | Skipped | Unrecorded


class Crawl(Struct, frozen=True, omit_defaults=True):
    """A site section, sitemap or feed to capture. It is stored in jobs and in the wiki directory."""

    url: str
    max_pages: int
    scope: str | None = None
    """The directory whose links are followed. None for a sitemap or a feed, and until the first page has loaded."""
    is_refresh: bool = False
    tags: tuple[str, ...] = ()
    """Like the two options below, it applies to the new pages that a refresh finds."""
    save_assets: bool = False
    render: RenderMode = "auto"


class RefreshTarget(Struct, frozen=True, omit_defaults=True):
    """The captured page that a job reads again."""

    page_id: str
    version_id: str | None
    """None if the page is moved or gone."""
    authority: UrlAuthority = UrlAuthority.PAGE
    may_be_local: bool = False
    is_rendered: bool = False
    is_partial: bool = False
    has_assets: bool = False
    scope: str | None = None
    """Of a remembered crawl that includes the page."""
    has_source: bool = True
    """False if the wiki holds neither its secret URL nor its local path, and the state directory does not either."""


class CaptureJob(JobPayload["CaptureResult"], frozen=True, kw_only=True, omit_defaults=True):
    """A job of a run. It is stored as JSON, and these fields are the provenance of its wiki record."""

    url: str | None = None
    query: str | None = None
    engine: str | None = None
    rank: int | None = None
    linked_from: str | None = None
    """The page, sitemap or feed in which a crawl found `url`."""
    crawl: Crawl | None = None
    refresh: RefreshTarget | None = None

    @property
    def is_refresh(self) -> bool:
        return bool(self.refresh or (self.crawl and self.crawl.is_refresh))


class PlanRefreshJob(CaptureJob, frozen=True, kw_only=True):
    """Creates the jobs of one batch of a wiki's pages, and the plan of the next batch."""

    kind = JobKind.PLAN_REFRESH

    sites: tuple[str, ...] = ()
    checked_before: float | None = None
    after_row: int = 0
    started_urls: tuple[str, ...] = ()
    """The crawls whose start page was in an earlier batch."""


class CaptureQueryJob(CaptureJob, frozen=True, kw_only=True):
    kind = JobKind.CAPTURE_QUERY

    query: str  # pyright: ignore[reportGeneralTypeIssues]  # Required here, optional in the base.


class CapturePageJob(CaptureJob, frozen=True, kw_only=True):
    kind = JobKind.CAPTURE_PAGE

    url: str  # pyright: ignore[reportGeneralTypeIssues]  # Required here, optional in the base.
    is_user_supplied: bool = field(default=False, name="named")
    is_sitemap: bool = False
    """A sitemap index listed `url`."""


class CaptureFileJob(CaptureJob, frozen=True, kw_only=True):
    kind = JobKind.CAPTURE_FILE

    url: str  # pyright: ignore[reportGeneralTypeIssues]  # Required here, optional in the base.
    """A result of `build_local_file_url`."""
    file_uri: str
    """The absolute path, which stays in the state directory."""


class CaptureTabJob(CaptureJob, frozen=True, kw_only=True):
    kind = JobKind.CAPTURE_TAB

    url: str  # pyright: ignore[reportGeneralTypeIssues]  # Required here, optional in the base.
    tab_id: str


CAPTURE_JOB_TYPES = {
    job_type.kind: job_type
    for job_type in (CaptureQueryJob, CapturePageJob, CaptureFileJob, CaptureTabJob, PlanRefreshJob)
}


@dataclass(frozen=True, slots=True)
class NewJob:
    payload: CaptureJob
    concurrency_key: str
    line: int | None = None
    """The number of the input line."""


@dataclass(frozen=True, slots=True)
class Job:
    """A row of the job table."""

    id: int
    concurrency_key: str
    state: JobState
    payload: CaptureJob | None
    """None for an interactive job, whose payload stays in memory so that it is never replayed after a crash."""
    run_id: str | None
    line: int | None
    attempt: int
    """Incremented when `resume` retries a job that already has a wiki record."""
    crash_count: int
