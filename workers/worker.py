"""The composition root: creates the worker's components and routes each request to its service."""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from typing import assert_never, get_args

from ..pipeline.config import defaults
from ..pipeline.config.profiles import ProfileCache
from ..pipeline.config.state_directory import StateDirectory
from ..pipeline.error_mapping import convert_exception
from ..pipeline.errors import LsearchError
from ..pipeline.log import apply_log_level
from ..pipeline.models.control_requests import (
    CancelRequest,
    ConnectRequest,
    DisconnectRequest,
    OpenAndResumeRequest,
    PageRequest,
    PurgeCacheRequest,
    ResumeRequest,
    StatusRequest,
    SubmitRefreshRequest,
    SubmitRunRequest,
    WaitRequest,
)
from ..pipeline.models.requests import ClientOptions, ReadRequest, SearchRequest
from ..pipeline.models.runs import JobContext
from ..pipeline.replies import Overview, RunReply, WorkerStatus
from ..pipeline.store.cache import ResponseCache
from ..pipeline.store.cache_purge import purge_cached_pages
from ..pipeline.store.database import Database
from ..pipeline.store.result_ids import ResultIdRepository
from ..pipeline.store.runs import RunRepository
from ..pipeline.store.site_backoffs import SiteBackoffRepository
from ..pipeline.store.status import build_status_reply
from .browser.connectivity import ConnectivityChecker
from .browser.manager import BrowserManager, apply_stall_timeout
from .browser.tab_registry import TabRegistry
from .extraction.pool import ExtractionPool
from .handlers.registry import HandlerRegistry
from .scheduling.priority import PriorityGate
from .scheduling.site_limiter import SiteLimiter
from .services.capture import CaptureService, ProgressCallback
from .services.connection import ConnectionService
from .services.interactive_jobs import InteractiveJobRunner
from .services.page_commands import PageCommandService
from .services.read import ReadService
from .services.search import SearchService
from .services.user_action import UserActionService

logger = logging.getLogger(__name__)

BrowserRequest = SearchRequest | ReadRequest | PageRequest | SubmitRunRequest | SubmitRefreshRequest
ControlRequest = (
    WaitRequest
    | ResumeRequest
    | OpenAndResumeRequest
    | CancelRequest
    | StatusRequest
    | PurgeCacheRequest
    | ConnectRequest
    | DisconnectRequest
)
REQUEST_TYPES: dict[str, type[BrowserRequest | ControlRequest]] = {
    request_type.operation: request_type for request_type in get_args(BrowserRequest | ControlRequest)
}


class Worker:
    def __init__(self, state: StateDirectory, database: Database) -> None:
        self.stop_requested = asyncio.Event()
        self.fatal_error: LsearchError | None = None
        self._state, self._database = state, database
        self._profiles = profiles = ProfileCache(state)
        self._priority_gate = PriorityGate()
        self._extraction = extraction = ExtractionPool()
        self._browsers = browsers = BrowserManager(state, database)
        self._tabs = tabs = TabRegistry(database, browsers, profiles)
        handlers = HandlerRegistry(state, database, profiles, browsers, tabs, extraction, self._priority_gate)
        connectivity = ConnectivityChecker(browsers, RunRepository(database), profiles)
        site_limiter = SiteLimiter(SiteBackoffRepository(database))
        self._interactive = jobs = InteractiveJobRunner(
            database, handlers, browsers, site_limiter, self.handle_fatal_error
        )
        self._captures = CaptureService(
            state,
            database,
            handlers,
            browsers,
            connectivity,
            extraction,
            site_limiter,
            self.handle_fatal_error,
        )
        self._reads = ReadService(
            jobs, handlers.read_handler, browsers, ResultIdRepository(database), extraction
        )
        self._searches = SearchService(jobs, handlers.search_handler, browsers, self._reads, extraction)
        self._page_commands = PageCommandService(jobs, browsers, tabs, profiles, self._reads)
        self._user_actions = UserActionService(database, profiles, browsers, extraction, self._captures)
        self._connections = ConnectionService(state, profiles, browsers, tabs, self._captures)

    @property
    def is_busy(self) -> bool:
        """Whether exiting would interrupt a run, lose an approval or a window, or stop enforcing site rules."""
        return (
            self._captures.is_busy
            or bool(self._browsers.approved_keys)
            or any(not browser.is_headless for browser in self._browsers.list_owned_browsers())
            or self._tabs.is_enforcing_rules
        )

    @property
    def owns_browser(self) -> bool:
        """Whether exiting would close a Chrome that the user connected to."""
        return bool(self._browsers.list_owned_browsers())

    def get_status(self) -> WorkerStatus:
        return {"running": True, "pid": os.getpid()}

    async def recover_state(self) -> None:
        """Delete expired data, continue the runs of a killed worker, and close what it left open."""
        ResponseCache(self._database).prune_entries()
        RunRepository(self._database).prune_runs()
        self._captures.recover_runs()
        await self._browsers.clean_up_orphans(list(self._profiles.get_profiles().by_name.values()))

    async def pause_runs(self) -> None:
        if self.fatal_error is None:
            await asyncio.wait_for(self._captures.pause_runs(), defaults.WORKER_PAUSE_TIMEOUT_SECONDS)

    async def close(self) -> None:
        await self._captures.close()
        await self._interactive.close()
        await self._extraction.close()
        await self._browsers.close()

    async def handle_request(
        self, request: BrowserRequest | ControlRequest, options: ClientOptions, on_progress: ProgressCallback
    ) -> object:
        """Return the reply, as JSON."""
        apply_log_level(options.env)
        apply_stall_timeout(options.timeout)
        if isinstance(request, SubmitRunRequest) and not request.needs_browser:
            return await self._captures.submit_run(JobContext.without_browser(options), request)
        if isinstance(request, BrowserRequest):
            # `map` mostly waits for its site's interval, which must not delay the batch jobs of other sites.
            has_priority = not (isinstance(request, PageRequest) and request.command == "map")
            async with self._begin_interactive_request(options, has_priority) as context:
                return await self._handle_browser_request(context, request)
        match request:
            case WaitRequest():
                return await self._captures.wait_for_run(request.run_id, on_progress)
            case ResumeRequest():
                return await self._captures.resume_run(request.run_id, options.env, request.recapture)
            case OpenAndResumeRequest():
                return await self._user_actions.open_and_resume(request, options.env, on_progress)
            case CancelRequest():
                return await self._captures.cancel_run(request.run_id)
            case StatusRequest():
                return self._build_status_reply(request.run_id)
            case PurgeCacheRequest():
                await asyncio.to_thread(
                    purge_cached_pages, self._state, self._database, request.urls, request.titles
                )
                return {"ok": True}
            case ConnectRequest():
                return await self._connections.connect_browser(request, options)
            case DisconnectRequest():
                return await self._connections.disconnect_browser(request.profile_name)
            case _:
                assert_never(request)

    async def _handle_browser_request(self, context: JobContext, request: BrowserRequest) -> object:
        match request:
            case SearchRequest():
                return await self._searches.search_web(context, request)
            case ReadRequest():
                return await self._reads.read_page(context, request)
            case PageRequest():
                return await self._page_commands.run_command(context, request)
            case SubmitRunRequest():
                return await self._captures.submit_run(context, request)

    @asynccontextmanager
    async def _begin_interactive_request(
        self, options: ClientOptions, has_priority: bool
    ) -> AsyncGenerator[JobContext]:
        """While a client waits, keep its Chrome open and, if it `has_priority`, throttle the batch jobs."""
        context, token = JobContext.from_client_options(options, self._profiles.get_profiles()), object()
        self._browsers.retain_browser(context.profile, token)
        if has_priority:
            self._priority_gate.begin_interactive_request()
            self._update_batch_throttle()
        try:
            yield context
        finally:
            if has_priority:
                self._priority_gate.end_interactive_request()
                self._update_batch_throttle()
            await asyncio.shield(self._browsers.release_browser(context.profile, token))

    def _update_batch_throttle(self) -> None:
        if not self.stop_requested.is_set():
            self._captures.set_throttled(self._priority_gate.interactive_count > 0)

    def _build_status_reply(self, run_id: str | None) -> Overview | RunReply:
        profiles = self._profiles.get_profiles()
        is_connected = bool(
            profiles.current_name and self._browsers.find_connection(profiles.get_current_profile())
        )
        return build_status_reply(
            self._database, profiles, run_id, self.get_status(), is_connected=is_connected
        )

    def handle_fatal_error(self, error: BaseException) -> None:
        """The queue cannot be written, as on a full disk. It stays consistent, so the next worker continues."""
        self.fatal_error = self.fatal_error or convert_exception(error)
        logger.error("Stopping: %s", self.fatal_error.code)
        self.stop_requested.set()
