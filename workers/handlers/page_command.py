"""The handlers that run a page command in a tab."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from ...cdp.errors import ProtocolError
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.raw_document import RawDocument
from ...pipeline.models import page_commands as commands
from ...pipeline.models.jobs import PageCommandJob, ReadTabJob
from ...pipeline.models.page_replies import PageCommandReply
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.models.timestamps import format_timestamp
from ..automation import actions, http, inspection
from ..browser.manager import BrowserManager
from ..browser.renderer import MAX_SNAPSHOT_CHARS
from ..browser.tab_registry import TabRegistry
from ..browser.work_tab import WorkTab
from ..extraction.pool import ExtractionPool

NO_PAGE_MESSAGE = "No page is open. Give a URL, or run `lsearch open URL` first."
_STABILITY_TIMEOUT_SECONDS = 2
_POLL_SECONDS = 0.2


class PageCommandHandler:
    def __init__(
        self, browsers: BrowserManager, tabs: TabRegistry, profiles: ProfileCache, extraction: ExtractionPool
    ) -> None:
        self._browsers, self._tabs, self._profiles, self._extraction = browsers, tabs, profiles, extraction

    async def handle_command_job(self, context: JobContext, job: PageCommandJob) -> PageCommandReply:
        command = job.command
        if isinstance(command, commands.SessionCommand):
            async with self._browsers.acquire_tab(context) as blank_tab, asyncio.timeout(context.timeout):
                return await http.run_session_command(
                    blank_tab, self._profiles.get_policy(context.profile), command
                )
        if isinstance(command, commands.TabManagementCommand):
            return await asyncio.wait_for(self._manage_tabs(context, command), context.timeout)
        assert job.tab_id
        async with self._use_tab(
            context,
            job.tab_id,
            extra_seconds=_get_requested_milliseconds(command) / 1000,
            leaves_page=isinstance(command, commands.NavigationCommand),
            action_name=job.name if isinstance(command, commands.ActionCommand) else None,
        ) as tab:
            if isinstance(command, commands.InspectionCommand | commands.RecordCommand):
                reply = await inspection.run_inspection(tab, command)
            else:
                reply = await actions.run_action(tab, command)
        return {**reply, **_report_dialogs(tab)}

    async def handle_read_job(
        self, context: JobContext, job: ReadTabJob
    ) -> tuple[FetchedPage, PageCommandReply]:
        async with self._use_tab(context, job.tab_id) as tab:
            page = await self._extract_current_page(tab)
        return page, _report_dialogs(tab)

    @asynccontextmanager
    async def _use_tab(
        self,
        context: JobContext,
        tab_id: str,
        *,
        extra_seconds: float = 0,
        leaves_page: bool = False,
        action_name: str | None = None,
    ) -> AsyncGenerator[WorkTab]:
        """Attach the tab, apply the timeout, and check the site rules before and after the command."""
        try:
            tab = await asyncio.wait_for(self._tabs.attach_tab(context, tab_id), context.timeout)
        except TimeoutError:
            raise LsearchError(
                ErrorCode.TIMEOUT,
                "The tab does not respond. Close any dialog in it, or run `lsearch open URL --new-tab`.",
            ) from None
        try:
            async with tab.command_scope(), asyncio.timeout(context.timeout + extra_seconds):
                if not leaves_page:
                    await tab.wait_for_pending_work()
                    await tab.check_current_page()
                yield tab
                await tab.check_current_page()
        except TimeoutError:
            await actions.recover_after_timeout(tab)
            if action_name:
                raise LsearchError(
                    ErrorCode.TIMEOUT,
                    f"`{action_name}` exceeded the timeout of {context.timeout * 1000:.0f} ms, "
                    "and may have taken effect. Inspect the page before you try again with a longer --timeout.",
                ) from None
            raise

    async def _manage_tabs(
        self, context: JobContext, command: commands.TabManagementCommand
    ) -> PageCommandReply:
        match command:
            case commands.ListTabsCommand():
                return await self._tabs.list_tabs(context)
            case commands.UseTabCommand():
                return await self._tabs.select_work_tab(context, command.id)
            case commands.CloseTabCommand():
                return await self._tabs.close_tab(context, command.id)
            case commands.GrantTabCommand():
                return await self._tabs.grant_tab(context, command.id)
            case commands.RevokeTabCommand():
                return await self._tabs.revoke_tab(context, command.id)

    async def _extract_current_page(self, tab: WorkTab) -> FetchedPage:
        deadline = time.monotonic() + min(_STABILITY_TIMEOUT_SECONDS, tab.context.timeout / 2)
        while True:
            if not (url := (await tab.run_step_when_ready("info"))["url"]).startswith("http"):
                raise LsearchError(ErrorCode.EMPTY, NO_PAGE_MESSAGE)
            try:
                await tab.check_frames()
                snapshot = await tab.capture_snapshot(MAX_SNAPSHOT_CHARS)
            except ProtocolError:  # The document is being replaced.
                continue
            is_final = time.monotonic() >= deadline
            document = RawDocument(snapshot.url, snapshot.html.encode(), rendered=True, is_final=is_final)
            result = await self._extraction.extract_document(document, is_interactive=True)
            if is_final or not result.pending_reason:
                if result.error or not result.page:
                    raise result.error or LsearchError(
                        ErrorCode.EMPTY, "The page has no text. Inspect it with `lsearch snapshot`."
                    )
                return FetchedPage(result.page, url, format_timestamp())
            await asyncio.sleep(_POLL_SECONDS)


def _get_requested_milliseconds(command: commands.WorkTabCommand) -> int:
    """Return the time that the command is asked to wait, which does not count against the timeout."""
    if isinstance(command, commands.WaitCommand):
        return command.ms or 0
    return command.duration if isinstance(command, commands.RecordCommand) else 0


def _report_dialogs(tab: WorkTab) -> PageCommandReply:
    return {"dialogs": tab.handled_dialogs} if tab.handled_dialogs else {}
