"""`resume --open`: show the pages of a run that need the user, wait for them, and resume the run."""

import asyncio
import math
import sys
import time
from contextlib import suppress
from dataclasses import replace

from ...cdp.browser import Browser
from ...cdp.errors import ChromeError
from ...cdp.navigation.interceptor import InterceptedRequest
from ...pipeline.config import defaults
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.engines.registry import ENGINES
from ...pipeline.error_mapping import USER_ACTION_CODES
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.control_requests import OpenAndResumeRequest
from ...pipeline.models.jobs import CapturePageJob
from ...pipeline.models.runs import JobContext, Run
from ...pipeline.replies import RunReply
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository
from ...pipeline.store.runs import RunRepository
from ...pipeline.store.status import build_run_status
from ...pipeline.store.tabs import PooledTab, PooledTabRepository
from ...pipeline.url_authority import UrlAuthority
from ...pipeline.urls import get_domain
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy
from ..extraction.pool import ExtractionPool
from .capture import CaptureService, ProgressCallback
from .user_action_tab import UserActionPage, UserActionTab

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY")
_PROGRESS_INTERVAL_SECONDS = 0.5


class UserActionService:
    def __init__(
        self,
        database: Database,
        profiles: ProfileCache,
        browsers: BrowserManager,
        extraction: ExtractionPool,
        captures: CaptureService,
    ) -> None:
        self._runs, self._jobs = RunRepository(database), JobRepository(database)
        self._pooled_tabs = PooledTabRepository(database)
        self._profiles, self._browsers, self._extraction = profiles, browsers, extraction
        self._captures = captures

    async def open_and_resume(
        self, request: OpenAndResumeRequest, env: dict[str, str], on_progress: ProgressCallback
    ) -> RunReply:
        """If this is cancelled, its tabs are closed and the run is unchanged."""
        run, reference = self._runs.get_run(request.run_id), object()
        # The run's stored display may be that of a desktop session that has ended.
        stored_env = {
            name: value for name, value in run.context.env.items() if name not in _DISPLAY_VARIABLES
        }
        context = replace(run.context, env=stored_env).for_resume(env)
        context = replace(context, profile=replace(context.profile, headless=False))
        # A temporary Chrome must stay open until the run has resumed, or it would lose its session cookies.
        self._browsers.retain_browser(context.profile, reference)
        try:
            if pages := self._list_pages(run):
                await self._show_pages(run, context, pages, request.open_timeout, on_progress)
            return await asyncio.shield(self._captures.resume_run(run.id, env))
        finally:
            await asyncio.shield(self._browsers.release_browser(context.profile, reference))

    def _list_pages(self, run: Run) -> list[UserActionPage]:
        """Return the first page of each site that needs the user and that the site rules allow."""
        pages: dict[str, UserActionPage] = {}
        codes = (*USER_ACTION_CODES, ErrorCode.ENGINE_COOLDOWN)
        for payload, failure in self._jobs.list_failed_payloads(run.id, codes):
            # The payload has the complete URL. That of a failure is redacted.
            url = payload.url or failure.get("open")
            if "site" in failure or not isinstance(url, str) or get_domain(url) in pages:
                continue
            engine = None if payload.url else ENGINES.get(failure.get("engine", ""))
            is_user_url = not isinstance(payload, CapturePageJob) or payload.is_user_supplied
            policy = RequestPolicy(
                lambda: self._profiles.get_policy(run.context.profile),
                url,
                run.context.authority if is_user_url else UrlAuthority.PAGE,
                skip_allow_rules=engine is not None,
            )
            with suppress(LsearchError):  # The resumed job records the denial.
                policy.check_request(InterceptedRequest(url, "page"))
                is_sign_in = failure["code"] == ErrorCode.LOGIN_REQUIRED
                pages[get_domain(url)] = UserActionPage(url, is_sign_in, policy, engine)
        return list(pages.values())[: defaults.MAX_PAGES_TO_OPEN]

    async def _show_pages(
        self,
        run: Run,
        context: JobContext,
        pages: list[UserActionPage],
        timeout: float | None,
        on_progress: ProgressCallback,
    ) -> None:
        """The pages that have not cleared after `timeout` seconds are skipped, as if the user had closed them."""
        browser = (await self._browsers.ensure_connection(context)).browser
        if browser.is_headless:
            raise _build_headless_error(run.id, context)
        self._extraction.start_processes()
        tasks = [asyncio.create_task(self._show_page(browser, context, page)) for page in pages]
        deadline = time.monotonic() + (timeout or math.inf)
        try:
            while (await asyncio.wait(tasks, timeout=_PROGRESS_INTERVAL_SECONDS))[1]:
                browser.connection.check_stall_timeout()
                if time.monotonic() >= deadline:
                    return
                on_progress(build_run_status(self._runs, run))
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _show_page(self, browser: Browser, context: JobContext, page: UserActionPage) -> None:
        creation = asyncio.create_task(self._create_tab(browser, context))
        try:
            tab_id = await asyncio.shield(creation)
            with suppress(ChromeError):  # The user closed the tab or the browser.
                tab = await browser.attach_tab(tab_id)
                await UserActionTab(tab, page, self._extraction).wait_until_cleared()
            browser.connection.check_stall_timeout()
        finally:
            if await browser.close_tab(tab_id := await creation):
                self._pooled_tabs.delete_tab(tab_id)

    async def _create_tab(self, browser: Browser, context: JobContext) -> str:
        """`Browser.create_tab` would hide the tab and close its pop-ups, which a sign-in may need."""
        parameters = {"browserContextId": browser.context_id} if browser.context_id else {}
        target = await browser.root_session.send_command(
            "Target.createTarget", url="about:blank", **parameters
        )
        # If this worker is killed, the next one closes the recorded tabs.
        self._pooled_tabs.add_tab(PooledTab(target["targetId"], context.profile.browser_key, None))
        return target["targetId"]


def _build_headless_error(run_id: str, context: JobContext) -> LsearchError:
    command = f"`lsearch resume {run_id} --open`"
    if context.profile.mode != "managed":
        message = f"This run's Chrome is headless. Restart it without --headless, then run {command}."
    elif sys.platform != "darwin" and not any(name in context.env for name in _DISPLAY_VARIABLES):
        message = (
            "Chrome is headless, because there is no display: DISPLAY and WAYLAND_DISPLAY are not set. "
            f"Run {command} in a desktop session, or over `ssh -X`."
        )
    else:
        message = (
            "This run's Chrome is running headless. When no run is using it, close it with "
            f"`lsearch cleanup --kill`, then run {command}."
        )
    return LsearchError(ErrorCode.UNSUPPORTED, message)
