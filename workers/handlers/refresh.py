"""Wraps the handlers that capture a page: a capture yields its source, and a refresh repeats it as it was made."""

import copy
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from ...cdp.navigation.conditional_request import NotModified
from ...pipeline.crawl.scope import resolve_in_scope
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.jobs import (
    CapturedPage,
    CaptureFileJob,
    CaptureJob,
    CapturePageJob,
    CaptureResult,
    CaptureTabJob,
    Skipped,
    UnmodifiedPage,
)
from ...pipeline.models.page_sources import PageSource, Revalidation
from ...pipeline.models.runs import JobContext
from ...pipeline.store.database import Database
from ...pipeline.store.page_sources import PageSourceRepository, get_crawl_id
from ...pipeline.url_authority import UrlAuthority, is_local_url, is_same_site, sort_authorities
from ...pipeline.urls import get_host, redact_url
from ...pipeline.wiki.page_status import GONE_HTTP_STATUSES
from .crawl import CapturePage
from .load_observer import LoadObserver
from .page_visit import get_permitted_local_host

type Handler[Job] = Callable[[JobContext, Job], Awaitable[CaptureResult]]

_NO_SOURCE = LsearchError(
    ErrorCode.TARGET_NOT_FOUND,
    "The wiki does not hold this page's secret URL or local path. Name it to `lsearch refresh` once.",
).to_json()


class _SectionPageObserver(LoadObserver):
    """A crawl captures each page of an article as its own page, if it is in `scope`."""

    def __init__(self, scope: str | None) -> None:
        self._scope = scope

    def should_append_page(self, url: str) -> bool:
        return not (self._scope and resolve_in_scope(url, self._scope))


class RefreshHandler:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def run_as_captured[Job: CaptureJob](
        self, handler: Handler[Job], context: JobContext, job: Job
    ) -> CaptureResult:
        """Run `handler` with the options of the first capture, and with no more than its authority."""
        assert context.run
        target, crawl = job.refresh, job.crawl
        if not job.is_refresh:
            return await handler(context, job)
        if target and not target.has_source:
            return Skipped(_NO_SOURCE)
        options, authority = copy.copy(context.run.options), UrlAuthority.PAGE
        if target:
            options.render, options.save_assets = (
                "always" if target.is_rendered else "auto",
                target.has_assets,
            )
            authority = target.authority
        elif crawl:
            options.render, options.save_assets = crawl.render, crawl.save_assets
            authority = self._get_sources(context).get_source(get_crawl_id(crawl.url)).authority
            # The scope comes from the wiki, and must not turn the access to one local host into that to another.
            if crawl.scope and is_local_url(crawl.scope) and get_host(crawl.scope) != get_host(crawl.url):
                authority = UrlAuthority.PAGE
        authority = sort_authorities(authority, context.authority)[0]
        return await handler(
            replace(context, authority=authority, run=replace(context.run, options=options)), job
        )

    async def capture_page(
        self, handler: CapturePage, context: JobContext, job: CapturePageJob, observer: LoadObserver | None
    ) -> CaptureResult:
        assert context.run
        revalidation = self._get_revalidation(context, job)
        # An unmodified page must still yield the links that its crawl needs.
        if revalidation and job.crawl and not revalidation.outlinks:
            revalidation = None
        if target := job.refresh:
            observer = observer or _SectionPageObserver(target.scope)
            observer.conditional_headers = revalidation and revalidation.validators
            if target.may_be_local:
                observer.local_host = get_permitted_local_host(context.run.context, job.url, None)
        try:
            result = await handler(context, job, observer)
        except NotModified:
            return UnmodifiedPage(revalidation and revalidation.outlinks)
        if not isinstance(result, CapturedPage):
            return result
        # An error page that is rendered can pass for the shell of an app.
        for status in GONE_HTTP_STATUSES:
            if target and not target.is_partial and f"http_{status}" in result.page.warnings:
                raise LsearchError(ErrorCode.HTTP_ERROR, f"The server returned HTTP {status}.", status=status)
        # A final URL with a secret is often a signed link that expires.
        url = result.page.url if redact_url(result.page.url) == result.page.url else job.url
        is_named = job.is_user_supplied and is_same_site(url, job.url)
        may_be_local = bool(observer and observer.local_host == get_host(url))
        source = PageSource(url, context.authority if is_named else UrlAuthority.PAGE, may_be_local)
        return replace(
            result, source=source, revalidation=result.revalidation if url == result.page.url else None
        )

    async def capture_file(
        self, handler: Handler[CaptureFileJob], context: JobContext, job: CaptureFileJob
    ) -> CaptureResult:
        validators: dict[str, str] = {}
        try:
            file_stat = os.stat(Path.from_uri(job.file_uri))
            validators["stat"] = f"{file_stat.st_size} {file_stat.st_mtime_ns} {file_stat.st_ctime_ns}"
        except FileNotFoundError:
            if job.refresh:
                message = f"{job.url} no longer exists. If it was moved, capture it at its new path."
                raise LsearchError(ErrorCode.PAGE_GONE, message) from None
        except OSError:
            pass  # `handler` reports it.
        if (revalidation := self._get_revalidation(context, job)) and revalidation.validators == validators:
            return UnmodifiedPage()
        result = await handler(context, job)
        assert isinstance(result, CapturedPage)
        source = PageSource(job.file_uri, UrlAuthority.USER)
        return replace(result, source=source, revalidation=Revalidation(validators) if validators else None)

    async def capture_tab(
        self, handler: Handler[CaptureTabJob], context: JobContext, job: CaptureTabJob
    ) -> CaptureResult:
        result = await handler(context, job)
        source = PageSource(job.url, context.authority)
        return replace(result, source=source) if isinstance(result, CapturedPage) else result

    def _get_revalidation(self, context: JobContext, job: CaptureJob) -> Revalidation | None:
        if not (job.refresh and job.refresh.version_id):
            return None
        return self._get_sources(context).get_revalidation(job.refresh.page_id, job.refresh.version_id)

    def _get_sources(self, context: JobContext) -> PageSourceRepository:
        assert context.run
        return PageSourceRepository(self._database, context.run.wiki_directory)
