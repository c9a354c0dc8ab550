"""Jobs that a client waits for. They have their own queue and tabs, so no batch delays them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...cdp.connection import WATCHDOG_INTERVAL_SECONDS
from ...pipeline.config import defaults
from ...pipeline.models.jobs import Job, JobPayload
from ...pipeline.models.runs import JobContext
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository
from ...pipeline.store.queue import JobQueue
from ..browser.manager import BrowserManager
from ..handlers.registry import HandlerRegistry
from ..scheduling.concurrency_keys import UNLIMITED_KEY, is_site_key
from ..scheduling.dispatcher import Dispatcher
from ..scheduling.site_limiter import SiteLimiter
from ..scheduling.site_permit import SiteLimits


@dataclass(frozen=True)
class _PendingJob:
    context: JobContext
    payload: JobPayload[Any]
    outcome: asyncio.Future[Any]


class InteractiveJobRunner:
    def __init__(
        self,
        database: Database,
        handlers: HandlerRegistry,
        browsers: BrowserManager,
        site_limiter: SiteLimiter,
        on_fatal_error: Callable[[BaseException], None],
    ) -> None:
        self._database, self._handlers, self._browsers = database, handlers, browsers
        self._jobs, self._queue = JobRepository(database), JobQueue("interactive", database)
        self._site_limiter = site_limiter
        site_limits = SiteLimits(
            site_limiter,
            lambda job: self._pending_jobs[job.id].context.host_interval,
            defaults.MAX_INTERACTIVE_BACKOFF_SECONDS,
        )
        self._dispatcher = Dispatcher(
            self._queue, self._jobs, self, on_fatal_error, defaults.INTERACTIVE_JOB_SLOTS, site_limits
        )
        self._loop = asyncio.get_running_loop()
        self._pending_jobs: dict[int, _PendingJob] = {}

    async def submit_and_wait[Result](
        self, context: JobContext, payload: JobPayload[Result], concurrency_key: str = UNLIMITED_KEY
    ) -> Result:
        """The site's interval and backoff apply only if `concurrency_key` is a site key."""
        if is_site_key(concurrency_key):
            self._site_limiter.shorten_intervals(context.host_interval)
        with self._database.begin_transaction():
            job_id = self._jobs.add_interactive_job(payload.kind, concurrency_key)
            self._queue.enqueue_jobs([job_id])
        future: asyncio.Future[Result | BaseException] = self._loop.create_future()
        self._pending_jobs[job_id] = _PendingJob(context, payload, future)
        self._dispatcher.dispatch_jobs()
        try:
            # The job may be queued behind one with a longer timeout, and send no command that could fail.
            while not (await asyncio.wait([future], timeout=WATCHDOG_INTERVAL_SECONDS))[0]:
                self._browsers.check_stall_timeout(context.profile)
        except BaseException:
            future.cancel()
            self._dispatcher.cancel_jobs(lambda job: job.id == job_id)
            raise
        if isinstance(outcome := future.result(), BaseException):
            await self._browsers.confirm_responsive(context.profile)
            raise outcome
        return outcome

    async def close(self) -> None:
        await self._dispatcher.close()

    async def run_job(self, job: Job) -> object:
        pending = self._pending_jobs[job.id]
        if pending.outcome.cancelled():  # The client disconnected while the job was queued.
            return None
        return await self._handlers.run_handler(pending.context, pending.payload)

    def store_outcome(self, job: Job, outcome: object, *, can_retry: bool) -> None:
        future = self._pending_jobs[job.id].outcome
        self._loop.call_soon_threadsafe(lambda: future.done() or future.set_result(outcome))
        self._jobs.delete_job(job)

    def on_job_finished(self, job: Job) -> None:
        del self._pending_jobs[job.id]
