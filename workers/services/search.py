"""The `search` operation: results from the cache or from a job, optionally with the text of each page."""

import asyncio
import time

from ...pipeline.error_mapping import convert_exception
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.jobs import ReadJob
from ...pipeline.models.requests import SearchRequest
from ...pipeline.models.results import RankedHit, SearchResult
from ...pipeline.models.runs import JobContext
from ...pipeline.replies import FailedPage, PageText, Result, SearchReply, SearchResults
from ...pipeline.urls import get_domain
from ..browser.manager import BrowserManager
from ..extraction.pool import ExtractionPool
from ..handlers.search import SearchHandler
from ..handlers.search_plan import (
    SearchJobWithDeadline,
    SearchPlan,
    build_deadline_error,
    build_search_plan,
    get_search_timeout,
)
from .interactive_jobs import InteractiveJobRunner
from .read import ReadService, build_page_text, slice_page_text

_JOB_GRACE_SECONDS = 2
"""After the deadline, for a running job to report the attempts that it made."""


class SearchService:
    def __init__(
        self,
        jobs: InteractiveJobRunner,
        handler: SearchHandler,
        browsers: BrowserManager,
        reads: ReadService,
        extraction: ExtractionPool,
    ) -> None:
        self._jobs, self._handler, self._browsers = jobs, handler, browsers
        self._reads, self._extraction = reads, extraction

    async def search_web(self, context: JobContext, request: SearchRequest) -> SearchReply:
        plan = build_search_plan(context, request)  # Reports an invalid argument before a browser is needed.
        deadline = asyncio.get_running_loop().time() + get_search_timeout(context)
        context = await self._connect_browser(context, deadline)
        if request.with_content:
            self._extraction.start_processes()
        result = self._handler.get_cached_results(context, plan) or await self._run_job(
            context, plan, deadline
        )
        hits = result.hits[: plan.result_limit]
        search: SearchResults = {
            "url": result.url,
            "title": result.title,
            "blocked": result.is_blocked,
            "results": [_build_result(hit, request.snippet_chars) for hit in hits],
        }
        if result.attempts:
            search["attempts"] = result.attempts
        if result.warnings:
            search["warnings"] = result.warnings
        if result.is_cached:
            search["cached"] = True
        if request.with_content:
            search["contents"] = await asyncio.gather(
                *(self._read_content(context, hit.url, request, deadline) for hit in hits)
            )
        return {"ok": True, "query": request.query, "engine": result.engine, "search": search}

    async def _connect_browser(self, context: JobContext, deadline: float) -> JobContext:
        try:
            async with asyncio.timeout_at(deadline):
                return await self._browsers.bind_context(context)
        except TimeoutError:
            raise LsearchError(
                ErrorCode.TIMEOUT,
                f"Chrome did not accept the connection within {get_search_timeout(context):g} seconds. "
                "If it shows a remote debugging prompt, choose Allow, then try again.",
            ) from None

    async def _run_job(self, context: JobContext, plan: SearchPlan, deadline: float) -> SearchResult:
        try:
            async with asyncio.timeout_at(deadline + _JOB_GRACE_SECONDS):
                return await self._jobs.submit_and_wait(
                    context, SearchJobWithDeadline(plan.request, deadline)
                )
        except TimeoutError:
            raise build_deadline_error(context) from None

    async def _read_content(
        self, context: JobContext, url: str, request: SearchRequest, deadline: float
    ) -> PageText | FailedPage:
        newer_than = None if request.no_cache else time.time() - request.cache_ttl
        try:
            async with asyncio.timeout_at(deadline):
                fetched = await self._reads.get_page(
                    context, ReadJob(url, is_user_supplied=False, newer_than=newer_than)
                )
        except Exception as exception:
            error = convert_exception(exception)
            failed: FailedPage = {"url": url, "error": error.to_json()}
            if error.code == ErrorCode.SITE_BLOCKED:
                failed["blocked"] = True
            return failed
        return slice_page_text(build_page_text(fetched), 0, request.content_chars)


def _build_result(hit: RankedHit, snippet_chars: int) -> Result:
    result: Result = {
        "rank": hit.rank,
        "title": hit.title,
        "url": hit.url,
        "domain": get_domain(hit.url),
        "snippet": hit.snippet[:snippet_chars],
        "result_id": hit.result_id,
    }
    if hit.is_opaque:
        result["url_resolved"] = False
    if hit.engines:
        result["engines"] = hit.engines
    return result
