"""Selects the pages and crawls of a refresh, and creates their jobs."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from ...pipeline.crawl.scope import get_crawl_key, resolve_in_scope
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.inputs.line_kinds import resolve_line_url
from ...pipeline.models.control_requests import SubmitRefreshRequest
from ...pipeline.models.jobs import (
    CaptureFileJob,
    CapturePageJob,
    CaptureResult,
    ChildJobs,
    Crawl,
    NewJob,
    PlanRefreshJob,
    RefreshTarget,
    Unrecorded,
)
from ...pipeline.models.page_sources import PageSource
from ...pipeline.models.runs import JobContext
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.store.database import Database
from ...pipeline.store.page_sources import PageSourceRepository
from ...pipeline.url_authority import UrlAuthority
from ...pipeline.urls import get_host, redact_url
from ...pipeline.wiki.assets import get_asset_entries
from ...pipeline.wiki.catalog import Catalog, CatalogEntry, open_catalog
from ...pipeline.wiki.crawls import list_crawls
from ...pipeline.wiki.listing import build_site_condition
from ...pipeline.wiki.local_file_urls import build_local_file_url, is_local_file_url
from ...pipeline.wiki.removed_pages import load_removed_pages
from ...pipeline.wiki.url_variants import get_variant_key
from ..scheduling.concurrency_keys import LOCAL_FILE_KEY, get_site_key
from .crawl_jobs import repeat_crawls

_PLAN_KEY = "refresh_plan"
# The first requests start after one batch, whatever the size of the wiki.
_BATCH_SIZE = 500


class RefreshPlanner:
    def __init__(self, database: Database, index_root: Path) -> None:
        self._database, self._index_root = database, index_root

    def build_first_jobs(self, context: JobContext, request: SubmitRefreshRequest) -> list[NewJob]:
        """Raises if a line names no captured page and no crawl."""
        plan = PlanRefreshJob(sites=tuple(request.sites), checked_before=request.checked_before)
        if not request.names_pages:
            return [NewJob(plan, _PLAN_KEY, 1)]
        with open_catalog(Path(request.out), self._index_root) as catalog:
            selection = _Selection(catalog, self._database, plan, context, time.time())
            jobs = {
                job.payload: replace(job, line=number)
                for number, _, text in reversed(request.lines)
                for job in selection.build_named_jobs(text)
            }
        return list(reversed(jobs.values()))

    async def handle_job(self, context: JobContext, plan: PlanRefreshJob) -> CaptureResult:
        jobs = await asyncio.to_thread(self._plan_batch, context, plan)
        return ChildJobs("", jobs) if jobs else Unrecorded()

    def _plan_batch(self, context: JobContext, plan: PlanRefreshJob) -> list[NewJob]:
        assert context.run
        with open_catalog(Path(context.run.wiki_directory), self._index_root) as catalog:
            return _Selection(catalog, self._database, plan, context, context.run.created_at).build_batch()


class _Selection:
    def __init__(
        self,
        catalog: Catalog,
        database: Database,
        plan: PlanRefreshJob,
        context: JobContext,
        started_at: float,
    ) -> None:
        self._catalog, self._plan, self._started_at = catalog, plan, started_at
        self._may_read_files = context.authority is UrlAuthority.USER
        self._sources = PageSourceRepository(database, str(catalog.directory))
        self._removed_pages = load_removed_pages(catalog.directory)
        self._crawls = list_crawls(catalog.directory, catalog.index_root)

    def build_batch(self) -> list[NewJob]:
        """Return the jobs of the next pages, then the next plan or, after the last page, the unstarted crawls."""
        plan = self._plan
        condition, parameters = build_site_condition(plan.sites)
        entries = self._catalog.select_entries(
            f"{condition} AND row > ?", *parameters, plan.after_row, limit=_BATCH_SIZE
        )
        sources = self._sources.get_sources(entry.page_id for entry in entries)
        page_jobs = [
            self._build_job(entry, source)
            for entry in entries
            if self._is_due(entry, source := sources.get(entry.page_id, PageSource()))
            and self._is_selected(entry)
        ]
        jobs = repeat_crawls(page_jobs, self._crawls)
        jobs, start_jobs = jobs[: len(page_jobs)], jobs[len(page_jobs) :]
        started_urls = {crawl.url for crawl in self._crawls} - {job.payload.url for job in start_jobs}
        started_urls.update(plan.started_urls)
        if len(entries) == _BATCH_SIZE:
            next_plan = structs.replace(
                plan, after_row=entries[-1].row, started_urls=tuple(sorted(started_urls))
            )
            return [*jobs, NewJob(next_plan, _PLAN_KEY)]
        return jobs + [
            job
            for job in start_jobs
            if (crawl := job.payload.crawl) and crawl.url not in started_urls and self._should_start(crawl)
        ]

    def build_named_jobs(self, text: str) -> list[NewJob]:
        """`text` is a URL, the `id` of a version or a file's URI. A URL has the authority of the caller."""
        is_file = text.startswith("file:") and self._may_read_files
        is_url = not (is_file or text.startswith("cap_") or is_local_file_url(text))
        url = resolve_line_url(text) if is_url else text
        if is_file:
            url = build_local_file_url(Path.from_uri(text), self._catalog.directory)
        crawls = [
            crawl for crawl in self._crawls if is_url and get_crawl_key(crawl.url) == get_crawl_key(url)
        ]
        jobs: list[NewJob] = []
        if entry := self._find_named_entry(url):
            source = self._sources.get_source(entry.page_id)
            if not (self._is_due(entry, source) and self._is_on_sites(entry.url)):
                return []
            if is_file or (is_url and self._catalog.find_entry(url)):
                source = PageSource(text if is_file else url, UrlAuthority.USER)
            elif is_url and get_host(url) == get_host(source.url or entry.url):
                source = structs.replace(source, authority=UrlAuthority.USER)
            jobs.append(self._build_job(entry, source))
        elif not crawls:
            raise LsearchError(
                ErrorCode.TARGET_NOT_FOUND,
                f"{redact_url(url)} has not been captured to {self._catalog.directory}. "
                "Capture it first, or specify its directory with --out. Nothing was queued.",
            )
        return repeat_crawls(jobs, crawls)

    def _find_named_entry(self, url: str) -> CatalogEntry | None:
        """Failing a page at `url`, return the one with that `id`, another form of that URL, or a redirect from it."""
        if entry := self._catalog.find_entry(url):
            return entry
        key = url if url.startswith("cap_") else get_variant_key(url)
        condition = "variant_key = ?1 OR page_id IN (SELECT page_id FROM reference WHERE name = ?1)"
        entries = self._catalog.select_entries(condition, key)
        return min(entries, key=lambda entry: (bool(entry.alias_of), entry.status == "moved"), default=None)

    def _is_due(self, entry: CatalogEntry, source: PageSource) -> bool:
        if self._started_at <= source.checked_at <= time.time():  # This run has stored it.
            return False
        checked_before = self._plan.checked_before
        return checked_before is None or (
            source.checked_at < checked_before
            and entry.seen_at <= format_timestamp(math.floor(checked_before))
        )

    def _is_selected(self, entry: CatalogEntry) -> bool:
        """Leave out a URL that only repeats the request of another."""
        if entry.page_id in self._removed_pages.markers_by_page_id:
            return False
        if entry.status == "moved":
            # A redirect to a page with another title may be temporary, as during maintenance.
            sql = "SELECT 1 FROM page WHERE variant_key = ? AND title = ?"
            return not self._catalog.fetch_rows(sql, get_variant_key(entry.moved_to or ""), entry.title)
        original = self._catalog.get_entry(entry.alias_of)
        return not (
            original
            and original.status == "current"
            and original.url != entry.url  # Otherwise they differ in a secret.
            and get_variant_key(original.url) == get_variant_key(entry.url)
        )

    def _should_start(self, crawl: Crawl) -> bool:
        """A sitemap or a feed is always read. A start page follows the same rules as any other page."""
        if not self._is_on_sites(crawl.url) or self._removed_pages.has_url(crawl.url):
            return False
        return not (crawl.scope and self._find_named_entry(crawl.url))

    def _is_on_sites(self, url: str) -> bool:
        sites: Sequence[str] = self._plan.sites
        return not sites or f".{get_host(url)}".endswith(tuple(f".{site}" for site in sites))

    def _build_job(self, entry: CatalogEntry, source: PageSource) -> NewJob:
        record = self._catalog.read_page_record(entry.offset)
        url, is_file = source.url or entry.url, is_local_file_url(entry.url)
        scopes = (crawl.scope for crawl in self._crawls if crawl.scope and resolve_in_scope(url, crawl.scope))
        target = RefreshTarget(
            entry.page_id,
            entry.id if entry.status == "current" else None,
            source.authority,
            source.may_be_local,
            is_rendered=record.get("rendered") is True,
            is_partial=record.get("capture_status") == "partial",
            has_assets=bool(get_asset_entries(record)) or "unsaved_images" in record,
            scope=next(scopes, None),
        )
        if is_file and url.startswith("file:") and self._may_read_files:
            return NewJob(CaptureFileJob(url=entry.url, file_uri=url, refresh=target), LOCAL_FILE_KEY)
        # A published URL that lacks its secrets names another page.
        if is_file or not (source.url or self._is_complete_url(entry)):
            target = structs.replace(target, has_source=False)
            return NewJob(CapturePageJob(url=entry.url, refresh=target), LOCAL_FILE_KEY)
        is_named = source.authority is not UrlAuthority.PAGE
        return NewJob(CapturePageJob(url=url, is_user_supplied=is_named, refresh=target), get_site_key(url))

    def _is_complete_url(self, entry: CatalogEntry) -> bool:
        found = self._catalog.find_entry(entry.url)
        return found is not None and found.page_id == entry.page_id
