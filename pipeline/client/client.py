"""The Python API. The commands, the MCP server and the HTTP server are thin layers over it."""

import builtins
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast, overload
lazy import hashlib
lazy from pathlib import Path

from ..config.defaults import FIND_LIMIT, WIKI_DIRECTORY
from ..config.notices import deliver_notice
from ..models.requests import (
    CaptureArguments,
    CaptureOptions,
    ReadRequest,
    RenderMode,
    Request,
    SearchFilters,
    SearchRequest,
    TimeRange,
)
from . import transport
from .base import BaseClient, StrPath
lazy from ..config.profiles import load_profiles
lazy from ..errors import InvalidArgumentError, LsearchError
lazy from ..inputs.sources import CaptureInput, merge_inputs, parse_python_sources, parse_queries, parse_tabs
lazy from ..models.control_requests import (
    CancelRequest,
    OpenAndResumeRequest,
    PageRequest,
    PurgeCacheRequest,
    ResumeRequest,
    StatusRequest,
    SubmitRunRequest,
    WaitRequest,
)
lazy from ..models.timestamps import parse_past_time
lazy from ..models.validation import validate_request
lazy from ..models.wiki_requests import (
    DiffRequest,
    ExportRequest,
    FindRequest,
    ListRequest,
    RefreshRequest,
    RemoveRequest,
    VerifyRequest,
)
lazy from ..planning.preview import preview_lines
lazy from ..planning.refresh_request import build_refresh_request
lazy from ..replies import (
    DiffReply,
    FindReply,
    ListReply,
    Overview,
    PreviewReply,
    ReadReply,
    Record,
    RefreshReply,
    RemoveReply,
    RunReply,
    RunStatus,
    SearchReply,
    VerifyReply,
    WorkerStatus,
)
lazy from ..store.cache_purge import purge_without_worker
lazy from ..store.status import read_status_without_worker
lazy from ..wiki.capture_log import LOG_FILE_NAME
lazy from ..wiki.diff import diff_page_versions
lazy from ..wiki.export import export_records
lazy from ..wiki.index import list_indexed_directories
lazy from ..wiki.listing import list_pages
lazy from ..wiki.removal import complete_removals, remove_pages
lazy from ..wiki.run_sources import list_run_sources
lazy from ..wiki.search import find_sources
lazy from ..wiki.verify import verify_receipt
lazy from ..wiki.writer import WikiWriter
lazy from .thread_pool import is_cancelled

type ProgressCallback = Callable[[RunStatus], None]


class _StopWaiting(Exception):
    """Ends `Client.wait` early. The argument is the latest status of the run."""


class Client(BaseClient):
    """Search, read and capture through the chosen browser. Safe to share between threads.

    The first call starts the worker. Failures raise `LsearchError`.
    """

    def search(
        self,
        query: str,
        limit: int | None = SearchRequest.limit,
        snippet_chars: int = SearchRequest.snippet_chars,
        cache_ttl: int = SearchRequest.cache_ttl,
        no_cache: bool = SearchRequest.no_cache,
        with_content: bool = SearchRequest.with_content,
        content_chars: int = SearchRequest.content_chars,
        *,
        engine: str = SearchFilters.engine,
        sites: Sequence[str] = SearchFilters.sites,
        exclude_sites: Sequence[str] = SearchFilters.exclude_sites,
        since: TimeRange | None = SearchFilters.since,
        language: str | None = SearchFilters.language,
        page: int = SearchFilters.page,
    ) -> SearchReply:
        """Search the web. With no `limit`, return the results of one page."""
        return self.send_request(_build_from_arguments(SearchRequest, locals()))

    def read(
        self,
        url: str,
        start: int = ReadRequest.start,
        max_chars: int | None = ReadRequest.max_chars,
        focus: str | None = ReadRequest.focus,
        plain: bool = ReadRequest.plain,
        render: RenderMode = ReadRequest.render,
        no_cache: bool = ReadRequest.no_cache,
    ) -> ReadReply:
        """Read a page, by URL or result id, as Markdown."""
        return self.send_request(_build_from_arguments(ReadRequest, locals()))

    def page(self, command: str, *, target: str | None = None, **arguments: Any) -> dict[str, Any]:
        """Run a page command on the work tab, or on the tab `target`. It is never sent twice.

        Artefacts are returned as data: `data` (base64) from screenshot, pdf and mhtml, and `html` from html.
        """
        return self.send_request(PageRequest(command, arguments, target))

    def capture(
        self,
        lines: StrPath | Iterable[StrPath] = (),
        out: StrPath = WIKI_DIRECTORY,
        *,
        detach: bool = False,
        on_progress: ProgressCallback | None = None,
        engine: str = SearchFilters.engine,
        sites: Sequence[str] = SearchFilters.sites,
        exclude_sites: Sequence[str] = SearchFilters.exclude_sites,
        since: TimeRange | None = SearchFilters.since,
        language: str | None = SearchFilters.language,
        page: int = SearchFilters.page,
        limit: int = CaptureOptions.limit,
        connector: str = CaptureOptions.connector,
        render: RenderMode = CaptureOptions.render,
        refresh: bool = CaptureOptions.refresh,
        crawl: bool = CaptureOptions.crawl,
        max_pages: int = CaptureOptions.max_pages,
        save_assets: bool = CaptureOptions.save_assets,
        tags: Sequence[str] = CaptureOptions.tags,
        queries: Sequence[str] = (),
        tabs: bool = False,
    ) -> RunReply:
        """Capture queries, URLs, result ids or local documents into a wiki directory.

        `lines` is a list, a path, or a string with one item per line. A path object names a document or a query file.
        `queries` are searched for whatever their form, and `tabs` adds the open tabs as they stand.
        """
        reply = self.submit_run(
            self._parse_sources(lines, queries, tabs), out, _build_from_arguments(CaptureOptions, locals())
        )
        return reply if detach else self.wait(reply["run"]["id"], on_progress)

    def capture_sources(
        self,
        source: StrPath | Iterable[StrPath] = (),
        out: StrPath = WIKI_DIRECTORY,
        *,
        detach: bool = False,
        on_progress: ProgressCallback | None = None,
        engine: str = SearchFilters.engine,
        sites: Sequence[str] = SearchFilters.sites,
        exclude_sites: Sequence[str] = SearchFilters.exclude_sites,
        since: TimeRange | None = SearchFilters.since,
        language: str | None = SearchFilters.language,
        page: int = SearchFilters.page,
        limit: int = CaptureOptions.limit,
        connector: str = CaptureOptions.connector,
        render: RenderMode = CaptureOptions.render,
        refresh: bool = CaptureOptions.refresh,
        crawl: bool = CaptureOptions.crawl,
        max_pages: int = CaptureOptions.max_pages,
        save_assets: bool = CaptureOptions.save_assets,
        tags: Sequence[str] = CaptureOptions.tags,
        queries: Sequence[str] = (),
        tabs: bool = False,
    ) -> builtins.list[Record]:
        """A wiki's `source.capture` step: capture `source` and return its records, failures included.

        It takes the keywords of `capture`, and waits regardless of `detach`.
        """
        reply = self.submit_run(
            self._parse_sources(source, queries, tabs), out, _build_from_arguments(CaptureOptions, locals())
        )
        run = self.wait(reply["run"]["id"], on_progress)["run"]
        if (reason := run.get("paused")) and run["counts"]["pending"]:
            raise LsearchError.from_json(
                {"code": reason["code"], "message": reason["message"], "run_id": run["id"]}
            )
        with WikiWriter(Path(run["out"]), self.state.wiki_index_root) as wiki:
            return wiki.get_run_records(run["id"])

    def preview_capture(
        self,
        lines: StrPath | Iterable[StrPath] = (),
        *,
        queries: Sequence[str] = (),
        tabs: bool = False,
        **options: Unpack[CaptureArguments],
    ) -> PreviewReply:
        """Return where `capture` would send each line. Nothing is requested or written."""
        return self.preview_run(self._parse_sources(lines, queries, tabs), CaptureOptions(**options))

    def wait(
        self, run_id: str, on_progress: ProgressCallback | None = None, *, seconds: float | None = None
    ) -> RunReply:
        """Wait until a run is done, paused or cancelled. After `seconds`, return its current status."""
        started_at = time.monotonic()

        def handle_progress(run: RunStatus) -> None:
            if is_cancelled() or (seconds is not None and time.monotonic() - started_at >= seconds):
                raise _StopWaiting(run)
            if on_progress:
                on_progress(run)

        try:
            return self.send_request(WaitRequest(run_id), on_progress=handle_progress)
        except _StopWaiting as stop:
            return {"ok": True, "run": stop.args[0]}

    def resume(
        self,
        run_id: str | None = None,
        *,
        detach: bool = False,
        on_progress: ProgressCallback | None = None,
        open_pages: bool = False,
        recapture: bool = False,
        open_timeout: float | None = None,
    ) -> RunReply:
        """Queue the unfinished, blocked and retryable items of a run (default: the latest) again.

        With `open_pages`, first show the pages that need the user in the run's browser, and wait until each
        has cleared or is closed, or for `open_timeout` seconds. With `recapture`, also queue the items whose
        records the wiki directory has lost.
        """

        def stop_if_cancelled(run: RunStatus) -> None:
            if is_cancelled():
                raise _StopWaiting(run)

        if open_pages and recapture:
            raise InvalidArgumentError("--open and --recapture cannot be combined. Use --recapture first.")
        request = (
            OpenAndResumeRequest(run_id, open_timeout) if open_pages else ResumeRequest(run_id, recapture)
        )
        try:
            reply = self.send_request(request, on_progress=stop_if_cancelled)
        except _StopWaiting as stop:
            return {"ok": True, "run": stop.args[0]}
        return reply if detach else self.wait(reply["run"]["id"], on_progress)

    def cancel(self, run_id: str) -> RunReply:
        """Stop a run. What was captured stays."""
        return self.send_request(CancelRequest(run_id))

    @overload
    def status(self, run_id: None = None) -> Overview: ...
    @overload
    def status(self, run_id: str) -> RunReply: ...
    def status(self, run_id: str | None = None) -> Overview | RunReply:
        """Return a run; without `run_id`, the browser, the worker, cooldowns and recent runs. Starts no worker."""
        request = StatusRequest(run_id)
        try:
            return self.send_request(request, start_worker=False)
        except transport.WorkerNotRunningError:
            validate_request(request)
            return read_status_without_worker(self.state, run_id)

    def find(self, words: str, limit: int = FIND_LIMIT, out: StrPath | None = None) -> FindReply:
        """Search past captures, offline: in `out`, or in every known wiki directory."""
        validate_request(request := FindRequest(words, limit, _convert_path(out)))
        self.state.create_root()
        directories = self._open_wiki_directories(request.out)
        return {
            "ok": True,
            "results": find_sources(directories, self.state.wiki_index_root, words, request.limit),
        }

    def list(
        self,
        out: StrPath = WIKI_DIRECTORY,
        *,
        sites: Sequence[str] = (),
        since: str | None = None,
        run: str | None = None,
    ) -> ListReply:
        """Return the current version of each page. `since` is an age such as `7d`, or a date."""
        validate_request(request := ListRequest(_convert_path(out), _convert_strings(sites), since, run))
        start = None if since is None else parse_past_time(since, "--since")
        directory = Path(request.out).expanduser()
        return {
            "ok": True,
            "pages": list_pages(directory, self.state.wiki_index_root, request.sites, start, run),
        }

    def refresh(
        self,
        urls: StrPath | Iterable[StrPath] = (),
        out: StrPath = WIKI_DIRECTORY,
        *,
        older_than: str | None = None,
        sites: Sequence[str] = (),
        detach: bool = False,
        on_progress: ProgressCallback | None = None,
    ) -> RefreshReply:
        """Read captured pages again: `urls`, or all of them and the new pages of remembered crawls and feeds."""
        request = RefreshRequest(
            _convert_strings(urls), _convert_path(out), older_than, _convert_strings(sites)
        )
        validate_request(request)
        reply = self.send_request(
            build_refresh_request(
                _generate_run_id(), request, self.state.wiki_index_root, may_name_files=self._may_name_files
            )
        )
        return reply if detach else self.add_changes(self.wait(reply["run"]["id"], on_progress))

    def add_changes(self, reply: RunReply) -> RefreshReply:
        """Return the reply of a refresh with the pages that it has found changed, unless it is still running."""
        run = reply["run"]
        if run["state"] == "running" or not os.path.isfile(os.path.join(run["out"], LOG_FILE_NAME)):
            return {**reply}
        sources = list_run_sources(Path(run["out"]), self.state.wiki_index_root, run["id"])
        return {**reply, "changes": [source for source in sources if source["outcome"] != "unchanged"]}

    def export(
        self, out: StrPath = WIKI_DIRECTORY, since: int = 0, run: str | None = None
    ) -> builtins.list[Record]:
        """Return the records of a wiki directory whose `seq` is greater than `since`, oldest first."""
        validate_request(request := ExportRequest(_convert_path(out), since, run))
        return list(
            export_records(Path(request.out).expanduser(), request.since, self.state.wiki_index_root, run)
        )

    def diff(self, url: StrPath, out: StrPath | None = None) -> DiffReply:
        """Compare the last two versions of a page or a local document: in `out`, or in every known wiki directory."""
        validate_request(request := DiffRequest(_convert_path(url), _convert_path(out)))
        directories = self._open_wiki_directories(request.out)
        is_file = self._may_name_files and (isinstance(url, os.PathLike) or os.path.isfile(url))
        source = Path(request.url) if is_file else request.url
        return {"ok": True, **diff_page_versions(directories, source, self.state.wiki_index_root)}

    def verify(self, receipt: StrPath) -> VerifyReply:
        """Check a run's files against its receipt. If they differ, `ok` is false and `differences` says how."""
        validate_request(request := VerifyRequest(_convert_path(receipt)))
        return verify_receipt(Path(request.receipt).expanduser())

    def remove(self, pages: StrPath | Iterable[StrPath], out: StrPath = WIKI_DIRECTORY) -> RemoveReply:
        """Delete every version of pages, named by URL, by id or by a local document's path, with all copies of
        their titles and texts. Queries, crawls and refreshes then skip them."""
        is_single = isinstance(pages, str) or not isinstance(pages, Iterable)
        targets = [pages] if is_single else cast("Iterable[StrPath]", pages)
        validate_request(request := RemoveRequest(list(map(_convert_path, targets)), _convert_path(out)))
        self.state.create_root()
        directory, index_root = Path(request.out).expanduser(), self.state.wiki_index_root
        return {"ok": True, "removed": remove_pages(directory, index_root, request.pages, self._purge_cache)}

    def submit_run(self, source: CaptureInput, out: StrPath, options: CaptureOptions) -> RunReply:
        """Queue the lines of `source` as one run: all of them or none."""
        return self.send_request(_build_run_request(source, out, options))

    def preview_run(self, source: CaptureInput, options: CaptureOptions) -> PreviewReply:
        request = _build_run_request(source, WIKI_DIRECTORY, options)
        return {"ok": True, "lines": preview_lines(request, self.state, self.options)}

    def read_tab_input(self) -> CaptureInput:
        """Return the open tabs as input lines. Launches no browser, since a new one has no tabs."""
        options = self.options
        if options.managed and not options.cdp:
            name = options.profile or load_profiles(self.state).get_profile_for_mode("managed").name
            options = replace(options, managed=False, profile=name)
        return parse_tabs(Client.from_options(self.state, options).page("tabs list")["tabs"])

    def get_worker_status(self, *, start_worker: bool = False) -> WorkerStatus:
        try:
            return self.call_operation("ping", {}, start_worker=start_worker)
        except transport.WorkerNotRunningError:
            return {"running": False, "pid": None}

    def stop_worker(self) -> None:
        """Return when the worker has closed its tabs and released its lease."""
        transport.stop_worker(self.state, self.options)

    def send_request(
        self, request: Request, *, start_worker: bool = True, on_progress: ProgressCallback | None = None
    ) -> Any:
        try:
            line = transport.encode_request(request.operation, request, self.options)
        except TypeError as error:
            validate_request(request)  # Names the argument, unless it is nested in another.
            raise InvalidArgumentError(f"An argument has an unsupported type: {error}.") from None
        with deliver_notice(self.state):
            return transport.send_request(
                self.state,
                line,
                timeout=self.options.timeout,
                start_worker=start_worker,
                is_idempotent=request.is_idempotent,
                on_progress=on_progress,
            )

    def call_operation(self, operation: str, arguments: object, *, start_worker: bool = True) -> Any:
        """Send an operation that has no request type."""
        line = transport.encode_request(operation, arguments, self.options)
        return transport.send_request(
            self.state, line, timeout=self.options.timeout, start_worker=start_worker
        )

    @property
    def _may_name_files(self) -> bool:
        return self.options.authority == "user"

    def _parse_sources(
        self, sources: StrPath | Iterable[StrPath], queries: Sequence[str], tabs: bool
    ) -> CaptureInput:
        inputs = [
            *parse_python_sources(sources, may_name_files=self._may_name_files),
            *parse_queries(queries),
        ]
        return merge_inputs([*inputs, self.read_tab_input()] if tabs else inputs)

    def _purge_cache(self, urls: builtins.list[str], titles: builtins.list[str]) -> None:
        request = PurgeCacheRequest(urls, titles)
        try:
            self.send_request(request, start_worker=False)
        except transport.WorkerNotRunningError:
            if not purge_without_worker(self.state, urls, titles):
                self.send_request(request)

    def _open_wiki_directories(self, out: str | None) -> builtins.list[Path]:
        complete_removals(directories := self._list_wiki_directories(out), self.state.wiki_index_root)
        return directories

    def _list_wiki_directories(self, out: str | None) -> builtins.list[Path]:
        if out is not None:
            return [Path(out).expanduser()]
        default, indexed = (
            Path(WIKI_DIRECTORY).resolve(),
            list_indexed_directories(self.state.wiki_index_root),
        )
        return (
            [default, *indexed] if default not in indexed and (default.is_dir() or not indexed) else indexed
        )


def _generate_run_id() -> str:
    return f"run_{time.strftime('%Y%m%d', time.gmtime())}_{os.urandom(4).hex()}"


def _build_run_request(source: CaptureInput, out: StrPath, options: CaptureOptions) -> SubmitRunRequest:
    return SubmitRunRequest(
        _generate_run_id(),
        [(line.number, line.kind, line.text) for line in source.lines],
        {
            "name": source.name,
            "sha256": hashlib.sha256(source.data).hexdigest(),
            "lines": len(source.lines),
        },
        os.path.abspath(os.path.expanduser(out)),
        options,
        [(line.number, line.origin) for line in source.lines if line.origin],
    )


def _build_from_arguments[T](request_type: type[T], arguments: dict[str, Any]) -> T:
    """Build a request dataclass from the `locals()` of a method that has a parameter for each field."""
    return request_type(**{name: arguments[name] for name in cast("Any", request_type).__dataclass_fields__})


def _convert_strings(value: object) -> Any:
    """Convert one string or path, or any iterable of them, to a list."""
    if isinstance(value, str | os.PathLike):
        return [_convert_path(cast("StrPath", value))]
    return list(map(_convert_path, cast("Iterable[object]", value))) if isinstance(value, Iterable) else value


def _convert_path(value: object) -> Any:
    """Convert a path object to a string, and leave any other value for validation."""
    return os.fspath(cast("StrPath", value)) if isinstance(value, os.PathLike) else value
