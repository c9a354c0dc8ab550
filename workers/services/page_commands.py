"""The `page` operation: validates a page command, selects its tab, and queues it under that tab's key."""

import re

from ...pipeline.config.profiles import ProfileCache
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models import page_commands as commands
from ...pipeline.models.control_requests import PageRequest
from ...pipeline.models.jobs import PageCommandJob, ReadTabJob
from ...pipeline.models.page_replies import PageCommandReply, SiteMap
from ...pipeline.models.runs import JobContext
from ...pipeline.replies import ReadReply
from ...pipeline.urls import normalize_web_url
from ..browser.manager import BrowserManager
from ..browser.tab_registry import TabRegistry
from ..browser.work_tab import BLANK_URL
from ..handlers.page_command import NO_PAGE_MESSAGE
from ..handlers.site_map import map_site
from ..scheduling.concurrency_keys import UNLIMITED_KEY, get_site_key, get_tab_key
from .interactive_jobs import InteractiveJobRunner
from .read import ReadService

_TAB_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_OpeningCommand = commands.OpenCommand | commands.RecordCommand | commands.NewTabCommand
_UrlCommand = _OpeningCommand | commands.MapCommand | commands.SessionCommand
_TabIdCommand = commands.TabIdCommand | commands.CloseTabCommand


class PageCommandService:
    def __init__(
        self,
        jobs: InteractiveJobRunner,
        browsers: BrowserManager,
        tabs: TabRegistry,
        profiles: ProfileCache,
        reads: ReadService,
    ) -> None:
        self._jobs, self._browsers, self._tabs, self._profiles, self._reads = (
            jobs,
            browsers,
            tabs,
            profiles,
            reads,
        )

    async def run_command(self, context: JobContext, request: PageRequest) -> object:
        command = commands.parse_page_command(request.command, request.arguments)
        tab_ids = (request.target, command.id if isinstance(command, _TabIdCommand) else None)
        if not all(_TAB_ID.fullmatch(tab_id) for tab_id in tab_ids if tab_id is not None):
            raise LsearchError(
                ErrorCode.TARGET_NOT_FOUND, "That is not a tab's id. Take one from `lsearch tabs list`."
            )
        opens_blank_page = isinstance(command, _OpeningCommand) and command.url == BLANK_URL
        if isinstance(command, _UrlCommand) and command.url is not None and not opens_blank_page:
            command.url = normalize_web_url(command.url)
            self._profiles.get_policy(context.profile).check_url(command.url)
        context = await self._browsers.bind_context(context)
        return {"ok": True, **await self._dispatch_command(context, request.command, command, request.target)}

    async def _dispatch_command(
        self, context: JobContext, name: str, command: commands.PageCommand, target: str | None
    ) -> PageCommandReply | SiteMap | ReadReply:
        if isinstance(command, commands.MapCommand):
            return await map_site(
                lambda job: self._jobs.submit_and_wait(context, job, get_site_key(job.url)), command
            )
        if isinstance(command, commands.ReadTabCommand):
            return await self._read_tab(context, command, target)
        if isinstance(command, commands.NewTabCommand):
            tab_id = await self._tabs.ensure_work_tab(context, force_new=True)
            await self._run_job(
                context, PageCommandJob("open", commands.OpenCommand(command.url or BLANK_URL), tab_id)
            )
            return {"tab": await self._tabs.authorize_tab(context, tab_id)}
        if isinstance(command, commands.CloseTabCommand):
            command.id = command.id or target or self._tabs.get_work_tab_id(context)
        if isinstance(command, commands.TabManagementCommand | commands.SessionCommand):
            tab_id = command.id if isinstance(command, _TabIdCommand) else None
        elif isinstance(command, commands.OpenCommand) and command.new_tab:
            tab_id = await self._tabs.ensure_work_tab(context, force_new=True)
        else:
            may_replace = isinstance(command, _OpeningCommand)
            tab_id = target or await self._tabs.ensure_work_tab(context, may_replace=may_replace)
        return await self._run_job(context, PageCommandJob(name, command, tab_id))

    async def _run_job(self, context: JobContext, job: PageCommandJob) -> PageCommandReply:
        return await self._jobs.submit_and_wait(
            context, job, get_tab_key(job.tab_id) if job.tab_id else UNLIMITED_KEY
        )

    async def _read_tab(
        self, context: JobContext, command: commands.ReadTabCommand, target: str | None
    ) -> ReadReply:
        if not (target or self._tabs.get_work_tab_id(context)):
            raise LsearchError(ErrorCode.TARGET_NOT_FOUND, NO_PAGE_MESSAGE)
        tab_id = target or await self._tabs.ensure_work_tab(context)
        fetched, dialogs = await self._jobs.submit_and_wait(context, ReadTabJob(tab_id), get_tab_key(tab_id))
        return {**dialogs, **await self._reads.build_reply(fetched, command)}
