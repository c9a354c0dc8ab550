"""Types of the wiki's stored formats (see `schemas/`) and of the results of `find`, `diff` and `verify`."""

from typing import Literal, NotRequired, ReadOnly, TypedDict

from ..errors import Failure
from .assets import AssetEntry, UnsavedImage
from .page import Citation
from .requests import CaptureArguments

type PageOutcome = Literal["new", "changed", "unchanged", "moved"]
type FailureOutcome = Literal["blocked", "failed", "skipped", "gone"]
type RecordOutcome = PageOutcome | FailureOutcome | Literal["removed"]
type ItemOutcome = PageOutcome | FailureOutcome | Literal["cancelled", "pending"]
type PageStatus = Literal["current", "moved", "gone"]
type CaptureStatus = Literal["complete", "partial"]
type LineKind = Literal["query", "url", "result", "file"]
type DifferenceKind = Literal["missing", "edited", "swapped", "excerpt", "record", "count"]


class Record(Citation):
    """One line of `_captures.jsonl`. The keys that `PageRecord` narrows must be `ReadOnly` here."""

    seq: int
    schema: str
    outcome: ReadOnly[RecordOutcome]
    url: ReadOnly[str | None]
    """None for a query that produced no page."""
    title: ReadOnly[str | None]
    excerpt: ReadOnly[str | None]
    """A literal substring of the file's body."""
    captured_at: str
    query: str | None
    """None for a direct read."""
    connector: str
    path: ReadOnly[str | None]
    """Relative to the wiki directory."""
    sha256: ReadOnly[str | None]
    """The hash of the file's body."""
    run_id: str
    item: str
    """Unique within the run."""
    engine: NotRequired[str]
    rank: NotRequired[int]
    requested_url: NotRequired[str]
    """Present if it differs from `url`."""
    redirects: NotRequired[list[str]]
    linked_from: NotRequired[str]
    """The page, sitemap or feed in which a crawl found the URL."""
    id: ReadOnly[NotRequired[str]]
    """Identifies one version of one page."""
    page_id: ReadOnly[NotRequired[str]]
    """The same for every version of a page."""
    capture_status: ReadOnly[NotRequired[CaptureStatus]]
    rendered: ReadOnly[NotRequired[bool]]
    description: NotRequired[str]
    tags: NotRequired[list[str]]
    excerpt_text: NotRequired[str]
    """`excerpt` as plain text, extended to whole sentences if links interrupt them."""
    excerpt_url: NotRequired[str]
    """A URL that scrolls to `excerpt`, or to its page in a PDF."""
    extractor: NotRequired[str]
    warnings: NotRequired[list[str]]
    supersedes: NotRequired[str]
    """The `id` of the page's previous version."""
    alias_of: NotRequired[str]
    """The `page_id` under which the same site serves the same text."""
    previous_page_id: NotRequired[str]
    """The page that this record replaces: it redirects to `url`, is another form of `url`, or is gone."""
    moved_from: NotRequired[str]
    """The URL of `previous_page_id`, if that page has moved."""
    status: NotRequired[Literal["gone"]]
    """The failure shows that `previous_page_id` no longer exists."""
    previous_status: NotRequired[PageStatus]
    """Present if the page was `moved` or `gone`, and is back."""
    file_sha256: ReadOnly[NotRequired[str]]
    """The hash of the whole file as it was written."""
    removed_ids: NotRequired[list[str]]
    """In the record that a removal appends: the `id` of each version."""
    assets: NotRequired[list[AssetEntry]]
    text_sha256: NotRequired[str]
    """Present with `assets`: the hash that the body has without links to them."""
    unsaved_images: NotRequired[list[UnsavedImage]]
    error: NotRequired[Failure]
    """Present if `outcome` is a `FailureOutcome`."""


class PageRecord(Record):
    """A record that refers to a Markdown file."""

    outcome: PageOutcome
    url: str
    title: str
    excerpt: str
    path: str
    sha256: str
    id: str
    page_id: str
    capture_status: CaptureStatus
    rendered: bool
    file_sha256: str


class Counts(TypedDict):
    """The number of items with each outcome."""

    total: int
    new: int
    changed: int
    unchanged: int
    moved: NotRequired[int]
    gone: NotRequired[int]
    """Like `moved`, it is absent if 0."""
    blocked: int
    failed: int
    skipped: int
    cancelled: int
    pending: int


class RunInput(TypedDict):
    name: str
    sha256: str
    lines: int


class RunTeardown(TypedDict):
    """The resources that remained after the run."""

    tabs_opened: int
    tabs_left: int
    processes_left: list[int]
    temporary_left: list[str]


class ReportItem(TypedDict):
    outcome: ItemOutcome
    url: str | None
    seq: int | None
    """The `seq` of the item's record, or None if it has none."""
    error: NotRequired[Failure]


class _InputLine(TypedDict):
    line: int
    kind: LineKind
    text: str


class ReportLine(_InputLine):
    items: list[ReportItem]


class OmittedLines(TypedDict):
    """The number of lines that a receipt does not list, and of their items by outcome."""

    lines: int
    cancelled: int
    pending: int
    unchanged: NotRequired[int]
    """The pages of a refresh that have no record, and so no item."""


class CrawlSummary(TypedDict):
    url: str
    pages: int
    """The number of pages that count against `max_pages`."""
    max_pages: int
    unvisited_links: int
    truncated: bool
    """`max_pages` ended the crawl while it had unvisited links."""


class _RunSummary(TypedDict):
    id: str
    state: str
    """A value of `RunState`."""
    created_at: str
    finished_at: str | None
    connector: str
    options: CaptureArguments
    input: RunInput
    versions: dict[str, str]
    counts: Counts
    teardown: RunTeardown
    omitted: NotRequired[OmittedLines]
    crawls: NotRequired[list[CrawlSummary]]


class RunReport(_RunSummary):
    """The input of `write_receipt`, which adds the line outcomes, file paths and hashes."""

    lines: list[ReportLine]


class ReceiptItem(ReportItem):
    path: str | None


class ReceiptLine(_InputLine):
    items: list[ReceiptItem]
    outcome: ItemOutcome


class ReceiptFile(TypedDict):
    path: str
    """Null in the stored receipt after `remove`. `verify` skips such an entry."""
    sha256: str
    file_sha256: str
    assets: NotRequired[list[AssetEntry]]


class Receipt(_RunSummary):
    """The content of `_receipts/<run id>.json`."""

    schema: str
    lines: list[ReceiptLine]
    files: list[ReceiptFile]


class FoundSource(TypedDict):
    title: str
    url: str
    path: str
    snippet: str
    status: NotRequired[Literal["gone"]]


class ListedPage(TypedDict):
    """The current version of a page."""

    id: str
    url: str
    title: str
    path: str
    """Where the file is now, as an absolute path."""
    captured_at: str
    """When this version became the current one."""
    status: PageStatus
    moved_to: NotRequired[str]
    missing: NotRequired[Literal[True]]
    """The wiki directory has no file of this version."""


class RemovedPage(TypedDict):
    url: str
    page_id: str
    ids: list[str]
    """The `id` of each version."""


class RemoveReply(TypedDict):
    ok: bool
    removed: list[RemovedPage]


class SourceSummary(TypedDict):
    """A page of a run. It is `restored` if it was moved or gone, and is back with the same text."""

    outcome: PageOutcome | Literal["gone", "restored"]
    url: str
    title: str
    path: str
    moved_from: NotRequired[str]


class PageVersion(TypedDict):
    id: str
    path: str
    captured_at: str
    sha256: str


class DiffResult(TypedDict):
    url: str
    changed: bool
    versions: int
    old: PageVersion | None
    """None if the page has only one version."""
    new: PageVersion
    diff: str


class DifferenceLocation(TypedDict, total=False):
    path: str | None
    seq: int | None
    line: int
    count: str
    """A key of `Counts`."""


class Difference(DifferenceLocation):
    """One mismatch between a receipt and its wiki directory."""

    kind: DifferenceKind
    message: str


class VerifyReply(TypedDict):
    ok: bool
    run_id: str
    files: int
    records: int
    differences: list[Difference]
