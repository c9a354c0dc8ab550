"""The lifecycle of a capture run: submitted, running, then done, paused or cancelled, with a receipt."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...cdp.errors import ChromeError
from ...pipeline.config import defaults
from ...pipeline.config.state_directory import StateDirectory
from ...pipeline.error_mapping import convert_exception
from ...pipeline.errors import ErrorCode, Failure, LsearchError
from ...pipeline.models.control_requests import SubmitRefreshRequest, SubmitRunRequest
from ...pipeline.models.jobs import CaptureResult, Job, JobKind, NewJob, Skipped
from ...pipeline.models.runs import JobContext, Run, RunState
from ...pipeline.replies import RunReply, RunStatus
from ...pipeline.store.cooldowns import EngineCooldowns
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository
from ...pipeline.store.queue import JobQueue
from ...pipeline.store.result_ids import ResultIdRepository
from ...pipeline.store.runs import RunRepository
from ...pipeline.store.status import WORKER_STOPPED, build_run_status
from ...pipeline.wiki.errors import WikiChangedError, is_lock_failure
from ...pipeline.wiki.removed_pages import REMOVED_FAILURE, load_removed_pages
from ..browser.connectivity import ConnectivityChecker
from ..browser.manager import BrowserManager
from ..extraction.pool import ExtractionPool
from ..handlers.crawl_jobs import start_crawls
from ..handlers.registry import HandlerRegistry
from ..scheduling.dispatcher import Backoff, Dispatcher
from ..scheduling.site_limiter import SiteLimiter
from ..scheduling.site_permit import SiteLimits
from .blocked_sites import BlockedSites
from .capture_jobs import build_line_jobs, list_published_lines
from .crawl_scheduler import CrawlScheduler
from .result_writer import ResultWriter
from .run_report import build_run_report, determine_final_state
from .source_recorder import store_crawl_sources

logger = logging.getLogger(__name__)

type ProgressCallback = Callable[[RunStatus], None]

_PROGRESS_INTERVAL_SECONDS = 0.25
_WIKI_LOCK_POLL_SECONDS = 0.1
_WIKI_LOCK_TIMEOUT_SECONDS = 30
_REQUEUE_BATCH_SIZE = 500
_CANCELLED = LsearchError(ErrorCode.CANCELLED, "The run was cancelled.").to_json()


class CaptureService:
    def __init__(
        self,
        state: StateDirectory,
        database: Database,
        handlers: HandlerRegistry,
        browsers: BrowserManager,
        connectivity: ConnectivityChecker,
        extraction: ExtractionPool,
        site_limiter: SiteLimiter,
        on_fatal_error: Callable[[BaseException], None],
    ) -> None:
        self._state, self._database, self._handlers, self._browsers = state, database, handlers, browsers
        self._connectivity, self._extraction, self._on_fatal_error = connectivity, extraction, on_fatal_error
        self._jobs, self._runs = JobRepository(database), RunRepository(database)
        self._queue = JobQueue("batch", database, defaults.JOB_RETRIES)
        self._writer = ResultWriter(database, self._queue, state.wiki_index_root)
        self._crawls = CrawlScheduler(database, handlers.crawl_tracker, self._writer, state.wiki_index_root)
        self._site_limiter, self._blocked_sites = site_limiter, BlockedSites()
        site_limits = SiteLimits(
            site_limiter, lambda job: self._runs.get_run(job.run_id).context.host_interval
        )
        self._dispatcher = Dispatcher(
            self._queue, self._jobs, self, on_fatal_error, defaults.BATCH_TABS, site_limits
        )
        self._run_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._finalized_events: dict[str, asyncio.Event] = {}
        """One for each running run, set when its receipt and final state are written."""
        self._background_tasks: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._finalized_events)

    def set_throttled(self, is_throttled: bool) -> None:
        self._dispatcher.slot_count = (
            defaults.BATCH_SLOTS_DURING_INTERACTIVE_REQUEST if is_throttled else defaults.BATCH_TABS
        )
        if self.is_busy and not is_throttled:
            self._dispatcher.dispatch_jobs()

    def recover_runs(self) -> None:
        """Continue the runs of a worker that was killed."""
        self._queue.recover_after_crash()
        for run in self._runs.list_running_runs():
            self._activate_run(run)

    async def close(self) -> None:
        await self._dispatcher.close()

    async def submit_run(self, context: JobContext, request: SubmitRunRequest) -> RunReply:
        async with self._run_locks[request.run_id]:
            if not self._runs.has_run(request.run_id):
                jobs = await asyncio.to_thread(self._build_first_jobs, context, request)
                if request.options.crawl:
                    jobs = start_crawls(jobs, request.options)
                if request.needs_browser:
                    context = await self._prepare_run(context)
                now = time.time()
                run = Run(request.run_id, request.out, request.source, request.options, context, now, now)
                await asyncio.to_thread(self._writer.get_run_wiki(run).create_directory)
                with self._database.begin_transaction():
                    self._runs.add_run(run, list_published_lines(request))
                    store_crawl_sources(self._database, run, jobs)
                    self._queue.enqueue_jobs(self._jobs.add_run_jobs(run.id, jobs))
                self._activate_run(run)
        return self._build_reply(request.run_id)

    async def resume_run(self, run_id: str | None, env: dict[str, str], recapture: bool = False) -> RunReply:
        """With `recapture`, the items whose records the wiki directory has lost are captured again."""
        run_id = self._runs.get_run(run_id).id
        async with self._run_locks[run_id]:
            run = self._runs.get_run(run_id)
            context = run.context.for_resume(env)
            if recapture or self._runs.can_reopen(run_id) or run.state != RunState.DONE:
                try:
                    lost_job_ids = await asyncio.to_thread(
                        self._writer.get_run_wiki(run).reopen_directory, recapture
                    )
                except WikiChangedError as error:
                    if run.state == RunState.RUNNING:
                        self._stop_run(run, error.to_json())
                    else:
                        self._runs.set_state(run_id, RunState.PAUSED, error.to_json())
                    return self._build_reply(run_id)
                if self._runs.needs_browser(run_id):
                    context = await self._prepare_run(context)
                self._blocked_sites.clear_run(run_id)
                EngineCooldowns(self._database).clear_cooldowns(context.cache_namespace)
                with self._database.begin_transaction():
                    self._jobs.hold_jobs(lost_job_ids)
                    self._queue.enqueue_jobs(self._runs.reopen_run(run_id, context))
                self._activate_run(self._runs.get_run(run_id))
        return self._build_reply(run_id)

    async def cancel_run(self, run_id: str) -> RunReply:
        async with self._run_locks[run_id]:
            run = self._runs.get_run(run_id)
            if run.state in (RunState.RUNNING, RunState.PAUSED):
                self._runs.set_state(run_id, RunState.RUNNING)
                self._stop_run(run, _CANCELLED)
        return await self.wait_for_run(run_id)

    async def wait_for_run(self, run_id: str, on_progress: ProgressCallback | None = None) -> RunReply:
        while finalized := self._finalized_events.get(run_id):
            if on_progress:
                on_progress(self._build_reply(run_id)["run"])
            with suppress(TimeoutError):
                await asyncio.wait_for(finalized.wait(), _PROGRESS_INTERVAL_SECONDS)
        return self._build_reply(run_id)

    async def pause_runs(
        self, reason: Failure = WORKER_STOPPED, predicate: Callable[[Run], bool] = lambda _: True
    ) -> None:
        """Return when each matching run has its receipt. `resume` continues it."""
        runs = list(filter(predicate, self._runs.list_running_runs()))
        for run in runs:
            self._stop_run(run, reason)
        for run in runs:
            await self.wait_for_run(run.id)

    async def run_job(self, job: Job) -> CaptureResult:
        assert job.payload
        if job.crash_count >= defaults.MAX_CRASHES:
            raise LsearchError(
                ErrorCode.CRASHED,
                "The browser or the worker crashed at each attempt of this item. `lsearch resume` tries it once more.",
            )
        if page := self._writer.pop_deferred_page(job):
            return page
        self._blocked_sites.check_job(job)
        run = self._runs.get_run(job.run_id)
        found_url = (job.payload.query or job.payload.kind is JobKind.CAPTURE_TAB) and job.payload.url
        if found_url and load_removed_pages(Path(run.wiki_directory)).has_url(found_url):
            return Skipped(REMOVED_FAILURE)
        context = run.job_context
        try:
            return await self._handlers.run_handler(context, job.payload)
        except (LsearchError, ChromeError, TimeoutError) as error:
            self._blocked_sites.record_failure(job, failure := convert_exception(error))
            if await self._connectivity.is_network_down(context, failure):
                raise LsearchError(
                    ErrorCode.NETWORK_LOST,
                    "The network is down: the sites that responded in this run no longer do. "
                    "When it is back, run `lsearch resume`.",
                ) from None
            raise

    def store_outcome(
        self, job: Job, outcome: CaptureResult | BaseException, *, can_retry: bool
    ) -> Backoff | None:
        return self._writer.store_outcome(job, outcome, can_retry=can_retry)

    def on_job_finished(self, job: Job) -> None:
        assert job.run_id
        if not self._runs.has_queued_jobs(job.run_id):
            # Only a stopped run has active jobs and no queued ones. One that waits for a lock keeps them.
            if not is_lock_failure(self._runs.get_run(job.run_id).stop_reason):
                self._dispatcher.cancel_jobs(lambda other: other.run_id == job.run_id)
            self._schedule_finalization(job.run_id)

    def _build_first_jobs(self, context: JobContext, request: SubmitRunRequest) -> list[NewJob]:
        if isinstance(request, SubmitRefreshRequest):
            return self._handlers.refresh_planner.build_first_jobs(context, request)
        return build_line_jobs(context, request, ResultIdRepository(self._database))

    def _build_reply(self, run_id: str) -> RunReply:
        return {"ok": True, "run": build_run_status(self._runs, self._runs.get_run(run_id))}

    async def _prepare_run(self, context: JobContext) -> JobContext:
        """Bind `context` to its browser. Raises if there is no browser."""
        self._extraction.start_processes()
        connection = await self._browsers.ensure_connection(context)
        self._site_limiter.shorten_intervals(context.host_interval)
        self._site_limiter.end_implicit_suspensions()
        return context.with_instance(connection.instance_id)

    def _activate_run(self, run: Run) -> None:
        self._finalized_events.setdefault(run.id, asyncio.Event())
        self._browsers.retain_browser(run.context.profile, run.id)
        self._dispatcher.dispatch_jobs()
        self._schedule_finalization(run.id)

    def _stop_run(self, run: Run, reason: Failure) -> None:
        self._writer.stop_run(run.id, reason)
        self._dispatcher.cancel_jobs(lambda job: job.run_id == run.id)
        self._activate_run(run)

    def _schedule_finalization(self, run_id: str) -> None:
        def on_task_done(task: asyncio.Task[None]) -> None:
            self._background_tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._on_fatal_error(error)

        task = asyncio.create_task(self._finalize_run(run_id))
        self._background_tasks.add(task)
        task.add_done_callback(on_task_done)

    async def _wait_for_wiki_lock(self, run_id: str) -> None:
        """If a locked wiki stopped the run, continue it when the lock is released. It holds no slot meanwhile."""
        deadline = time.monotonic() + _WIKI_LOCK_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            async with self._run_locks[run_id]:
                run = self._runs.get_run(run_id)
                if run.state != RunState.RUNNING or not is_lock_failure(run.stop_reason):
                    return
                if not await asyncio.to_thread(self._writer.get_wiki(run.wiki_directory).is_locked):
                    await self._continue_run(run_id)
                    return
            await asyncio.sleep(_WIKI_LOCK_POLL_SECONDS)

    async def _continue_run(self, run_id: str) -> None:
        """Requeue in batches, which keeps the event loop responsive. The last batch clears the stop reason."""
        while True:
            with self._database.begin_transaction():
                if not is_lock_failure(self._runs.get_run(run_id).stop_reason):
                    break
                self._queue.enqueue_jobs(job_ids := self._runs.requeue_held_jobs(run_id, _REQUEUE_BATCH_SIZE))
                if len(job_ids) < _REQUEUE_BATCH_SIZE:
                    self._runs.set_state(run_id, RunState.RUNNING)
                    break
            await asyncio.sleep(0)
        self._dispatcher.dispatch_jobs()

    async def _finalize_run(self, run_id: str) -> None:
        """If the run has no queued or active job: tear down, write the receipt, and then publish its state."""
        await self._wait_for_wiki_lock(run_id)
        async with self._run_locks[run_id]:
            has_active_job = any(job.run_id == run_id for job in self._dispatcher.active_jobs)
            if has_active_job or run_id not in self._finalized_events or self._runs.has_queued_jobs(run_id):
                return
            if await self._crawls.schedule_jobs(run_id):
                self._activate_run(self._runs.get_run(run_id))
                return
            teardown = await self._browsers.tear_down_run(self._runs.get_run(run_id))
            run = self._runs.get_run(run_id)  # `pause_runs` may have changed it during the teardown.
            state, reason = determine_final_state(self._runs, run)
            wiki = self._writer.get_run_wiki(run)
            try:
                await asyncio.to_thread(
                    lambda: wiki.write_receipt(build_run_report(self._runs, run, state, teardown))
                )
            except WikiChangedError as error:
                if state != RunState.CANCELLED:
                    state, reason = RunState.PAUSED, error.to_json()
            except OSError as error:
                state, reason = RunState.PAUSED, convert_exception(error).to_json()
            await asyncio.to_thread(wiki.writer.close)
            self._runs.set_state(run_id, state, reason)
            logger.debug("Run %s finished: state=%s", run_id, state)
            self._blocked_sites.clear_run(run_id)
            self._writer.release_run(run_id)
            self._handlers.crawl_tracker.release_run(run_id)
            self._finalized_events.pop(run_id).set()
        with suppress(LsearchError):  # Otherwise the next `find` updates the index.
            await self._extraction.refresh_search_index(wiki.writer.directory, self._state.wiki_index_root)
