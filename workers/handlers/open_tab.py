"""The handler that captures one of the user's open tabs as it stands."""

import asyncio

from ...cdp.errors import ProtocolError, TabClosedError
from ...cdp.navigation.frame_tree import DomSnapshot
from ...cdp.passive_snapshot import capture_passive_snapshot
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.raw_document import RawDocument
from ...pipeline.models.jobs import (
    CapturedPage,
    CapturePageJob,
    CaptureResult,
    CaptureTabJob,
    ChildJobs,
    NewJob,
    Skipped,
)
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.urls import get_page_key
from ..browser.manager import BrowserManager
from ..browser.renderer import MAX_SNAPSHOT_CHARS
from ..browser.tab_registry import TabRegistry
from ..extraction.pool import ExtractionPool
from ..scheduling.concurrency_keys import get_site_key
from .assets import AssetDownloader


class OpenTabHandler:
    def __init__(
        self,
        browsers: BrowserManager,
        tabs: TabRegistry,
        profiles: ProfileCache,
        extraction: ExtractionPool,
        downloader: AssetDownloader,
    ) -> None:
        self._browsers, self._tabs, self._profiles, self._extraction = browsers, tabs, profiles, extraction
        self._downloader = downloader

    async def handle_job(self, context: JobContext, job: CaptureTabJob) -> CaptureResult:
        """If the tab's page cannot be read from the tab, a child job loads its URL in a pooled tab."""
        self._profiles.get_policy(context.profile).check_url(job.url)
        snapshot = await self._capture_snapshot(context, job)
        if not snapshot or get_page_key(snapshot.url) != get_page_key(job.url):
            page_job = CapturePageJob(url=job.url, is_user_supplied=True)
            return ChildJobs(job.url, [NewJob(page_job, get_site_key(job.url))])
        document = RawDocument(snapshot.url, snapshot.html.encode(), rendered=True, is_final=True)
        result = await self._extraction.extract_document(document, is_interactive=False)
        if result.error or not result.page:
            # A tab that shows a sign-in form or no text is common, and must not pause the run.
            return Skipped((result.error or LsearchError(ErrorCode.EMPTY, "The tab has no text.")).to_json())
        fetched, assets = FetchedPage(result.page, job.url, format_timestamp()), None
        if context.run and context.run.options.save_assets:
            assets = await self._downloader.download_assets(context, fetched, context.authority)
        return CapturedPage(fetched.page, fetched.captured_at, assets=assets)

    async def _capture_snapshot(self, context: JobContext, job: CaptureTabJob) -> DomSnapshot | None:
        """Return None if the tab is closed, discarded, unresponsive or not HTML."""
        browser = (await self._browsers.ensure_connection(context)).browser
        allows_frame = self._profiles.get_policy(context.profile).allows_url
        try:
            await self._tabs.authorize_tab(context, job.tab_id)
            async with asyncio.timeout(context.timeout):
                return await capture_passive_snapshot(browser, job.tab_id, MAX_SNAPSHOT_CHARS, allows_frame)
        except TimeoutError, ProtocolError, TabClosedError:
            return None
        except LsearchError as error:
            if error.code != ErrorCode.TARGET_NOT_FOUND:
                raise
            return None
