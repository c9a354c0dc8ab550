"""The handler of a crawl's jobs: it captures one page as usual, and stores where that page leads."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from msgspec import structs

from ...pipeline.crawl.scope import get_crawl_key, resolve_in_scope
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.crawls import CrawlVisit, Outlinks
from ...pipeline.models.jobs import (
    CapturedPage,
    CapturePageJob,
    CaptureResult,
    Crawl,
    Skipped,
    UnmodifiedPage,
    Unrecorded,
)
from ...pipeline.models.runs import JobContext
from ..extraction.pool import ExtractionPool
from .crawl_tracker import CrawlTracker, RunCrawls
from .load_observer import LoadObserver
from .page_visit import DuplicateVisitError, PageVisit, get_permitted_local_host
from .read import ReadHandler

type CapturePage = Callable[[JobContext, CapturePageJob, LoadObserver | None], Awaitable[CaptureResult]]

_SKIPPED_CODES = (
    ErrorCode.EMPTY,
    ErrorCode.UNSUPPORTED,
    ErrorCode.OUT_OF_SCOPE,
    ErrorCode.ROBOTS_DISALLOWED,
)
_BROKEN_LINK_STATUSES = (404, 410)
_SIGN_IN_URL = re.compile(r"[/=](log[-_]?in|sign[-_]?(in|up)|register)(\.\w+)?/?([?&]|$)", re.I)


class CrawlHandler:
    def __init__(
        self,
        capture_page: CapturePage,
        read_handler: ReadHandler,
        extraction: ExtractionPool,
        tracker: CrawlTracker,
    ) -> None:
        self._capture_page, self._read_handler = capture_page, read_handler
        self._extraction, self._tracker = extraction, tracker

    async def handle_job(self, context: JobContext, job: CapturePageJob) -> CaptureResult:
        if not (crawl := job.crawl):
            return await self._capture_page(context, job, None)
        assert context.run
        run_crawls = self._tracker.get_run_crawls(context.run)
        visit = self._create_visit(context, job, crawl, run_crawls)

        def store_visit(outlinks: Outlinks | None, *, is_page: bool) -> None:
            run_crawls.store_visit(crawl, CrawlVisit(job.url, visit.requested_keys, outlinks, is_page))

        try:
            if visit.is_linked:
                await run_crawls.robots.wait_for_permission(
                    self._read_handler, context, job.url, visit.local_host
                )
            result = await visit.load_once(
                partial(self._capture_page, context, job, visit), context.host_interval
            )
        except DuplicateVisitError:
            store_visit(None, is_page=False)
            return Unrecorded()
        except LsearchError as error:
            links = await visit.extract_links("") if error.code == ErrorCode.EMPTY else None
            is_skipped = _is_skipped(job, error) if visit.is_linked else bool(links and links[1].page_urls)
            if is_skipped or error.code == ErrorCode.SITE_BLOCKED:
                store_visit(links and links[1], is_page=bool(links))
            if crawl.is_refresh and visit.is_linked and (is_skipped or error.code == ErrorCode.SITE_BLOCKED):
                return Unrecorded()  # Every refresh would report it again.
            if not is_skipped:
                raise
            return Unrecorded() if crawl.is_refresh else Skipped(error.to_json())
        if listing := visit.listing:
            store_visit(listing, is_page=False)
            if listing.page_urls or listing.sitemap_urls or visit.is_linked or crawl.is_refresh:
                return Unrecorded()
            return Skipped(LsearchError(ErrorCode.NO_RESULTS, "It lists no pages yet.").to_json())
        assert result
        if isinstance(result, UnmodifiedPage):
            store_visit(result.outlinks, is_page=True)
            return result
        follows_links = crawl.scope or not visit.is_linked
        text = result.page.text if isinstance(result, CapturedPage) else ""
        links = await visit.extract_links(text) if follows_links else None
        store_visit(links and links[1], is_page=True)
        if isinstance(result, CapturedPage) and result.revalidation:
            outlinks = links[1] if links else Outlinks(result.page.url)
            return replace(result, revalidation=structs.replace(result.revalidation, outlinks=outlinks))
        return result

    def _create_visit(
        self, context: JobContext, job: CapturePageJob, crawl: Crawl, run_crawls: RunCrawls
    ) -> PageVisit:
        is_linked = job.linked_from is not None

        def is_followed(url: str) -> bool:
            if crawl.scope:
                return bool(resolve_in_scope(url, crawl.scope))
            return not is_linked or get_crawl_key(url) in run_crawls.seen_keys

        return PageVisit(
            job.url,
            run_crawls.claims,
            self._extraction,
            is_linked,
            crawl.scope,
            get_permitted_local_host(context, crawl.url, crawl.scope) if is_linked else None,
            accepts_listing=job.is_sitemap or not (is_linked or crawl.scope),
            check_link=run_crawls.robots.check_url,
            is_followed=is_followed,
        )


def _is_skipped(job: CapturePageJob, error: LsearchError) -> bool:
    """Return whether a link leads to nothing that can be captured, which is no failure of the run."""
    if error.code == ErrorCode.HTTP_ERROR:
        return error.details.get("status") in _BROKEN_LINK_STATUSES and not job.is_sitemap
    if error.code == ErrorCode.LOGIN_REQUIRED:
        return bool(_SIGN_IN_URL.search(job.url))
    return error.code in _SKIPPED_CODES
