"""The consumer of one queue: reserve a task when a slot and its concurrency key are free, execute it, acknowledge it.

Huey executes each task on a thread. The task starts the job's handler on the event loop, waits for it, and
stores the outcome.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from ...pipeline.errors import LsearchError
from ...pipeline.models.jobs import Job, JobState
from ...pipeline.store.jobs import JobRepository
from ...pipeline.store.queue import JobQueue, RetryJobError, Task
from .concurrency_keys import get_concurrency_limit, is_site_key
from .site_permit import SiteLimits, SitePermit

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backoff:
    """What to do after a transient failure."""

    seconds: float
    """The server's `Retry-After`, or 0. It is the minimum delay of the retry."""
    should_retry: bool


class JobRunner[Result](Protocol):
    async def run_job(self, job: Job) -> Result: ...

    def store_outcome(self, job: Job, outcome: Result | BaseException, *, can_retry: bool) -> Backoff | None:
        """Called on a thread, before the acknowledgement. A cancelled job's outcome is `CancelledError`."""

    def on_job_finished(self, job: Job) -> None:
        """Called on the event loop, after the acknowledgement."""


@dataclass
class _ActiveJob[Result]:
    job: Job
    task: Task
    permit: SitePermit | None
    handler_task: asyncio.Task[Result] | None = None
    storage_error: Exception | None = None
    duplicate_messages: list[Task] = field(default_factory=list[Task])
    """A crash between scheduling a retry and the acknowledgement leaves two messages for one job."""


class Dispatcher[Result]:
    def __init__(
        self,
        queue: JobQueue,
        jobs: JobRepository,
        runner: JobRunner[Result],
        on_fatal_error: Callable[[BaseException], None],
        slot_count: int,
        site_limits: SiteLimits | None = None,
    ) -> None:
        """`on_fatal_error` is called if the queue or an outcome cannot be written."""
        self.slot_count = slot_count
        self._queue, self._jobs, self._runner, self._on_fatal_error = queue, jobs, runner, on_fatal_error
        self._loop = asyncio.get_running_loop()
        self._executor = ThreadPoolExecutor(slot_count, queue.name)
        self._active_jobs: dict[int, _ActiveJob[Result]] = {}
        self._active_count_by_key: Counter[str] = Counter()
        self._timer: asyncio.Handle | None = None
        self._next_dispatch_delay = math.inf
        self._site_limits = site_limits
        if site_limits:
            site_limits.limiter.listeners.append(self._schedule_dispatch)

    @property
    def active_jobs(self) -> list[Job]:
        return [active.job for active in self._active_jobs.values()]

    def dispatch_jobs(self) -> None:
        """Fill the free slots. Nothing polls: a submission, a finished job or a timer calls this."""
        if self._timer:
            self._timer.cancel()
        self._next_dispatch_delay = math.inf
        try:
            next_retry_time = self._queue.enqueue_due_retries()
            while len(self._active_jobs) < self.slot_count and (
                task := self._queue.reserve_task(self._is_key_available)
            ):
                self._submit_task(task)
        except Exception as error:
            self._on_fatal_error(error)
            return
        retry_delay = next_retry_time - self._queue.clock() if next_retry_time else math.inf
        if (delay := min(retry_delay, self._next_dispatch_delay)) < math.inf:
            self._timer = self._loop.call_later(delay, self.dispatch_jobs)

    def cancel_jobs(self, predicate: Callable[[Job], bool]) -> None:
        """Cancel the matching active jobs. A job whose handler has not started is revoked."""
        for active in self._active_jobs.values():
            if not predicate(active.job):
                continue
            if active.handler_task:
                active.handler_task.cancel()
                continue
            try:
                self._queue.revoke_task(active.task)
            except Exception as error:
                self._on_fatal_error(error)

    async def close(self) -> None:
        self.slot_count = 0
        self.cancel_jobs(lambda _: True)
        await asyncio.to_thread(self._executor.shutdown)

    def _schedule_dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_soon(self.dispatch_jobs) if self.slot_count else None

    def _is_key_available(self, key: str) -> bool:
        """A job that waits for its site stays in the queue, so it holds no slot and no tab."""
        if self._active_count_by_key[key] >= get_concurrency_limit(key):
            return False
        limits = self._site_limits
        if delay := limits.limiter.get_delay(key, self._queue.name, limits.max_backoff) if limits else 0:
            self._next_dispatch_delay = min(self._next_dispatch_delay, delay)
        return not delay

    def _submit_task(self, task: Task) -> None:
        job = self._jobs.get_job(task.args[0])
        if job is None or job.state != JobState.QUEUED:
            self._queue.acknowledge_task(task)
        elif job.id in self._active_jobs:
            self._active_jobs[job.id].duplicate_messages.append(task)
        else:
            limits = self._site_limits if is_site_key(job.concurrency_key) else None
            permit = SitePermit(limits, job, self._queue.name) if limits else None
            active = self._active_jobs[job.id] = _ActiveJob[Result](job, task, permit)
            self._active_count_by_key[job.concurrency_key] += 1
            future = self._loop.run_in_executor(self._executor, self._execute_task, active)
            future.add_done_callback(lambda _: self._finish_job(active, future.exception()))

    def _execute_task(self, active: _ActiveJob[Result]) -> None:
        def run_and_store() -> None:
            outcome = asyncio.run_coroutine_threadsafe(self._run_handler(active), self._loop).result()
            self._store_outcome(active, outcome)

        self._queue.execute_task(
            active.task, run_and_store, lambda: self._store_outcome(active, asyncio.CancelledError())
        )
        if active.storage_error:
            raise active.storage_error  # The message stays reserved, so the next worker runs the job again.
        self._queue.acknowledge_task(active.task)

    async def _run_handler(self, active: _ActiveJob[Result]) -> Result | BaseException:
        job, started_at = active.job, time.monotonic()
        logger.debug(
            "Job %d started: queue=%s run=%s attempt=%d", job.id, self._queue.name, job.run_id, job.attempt
        )
        handler_task = active.handler_task = asyncio.create_task(self._run_unless_revoked(active))
        await asyncio.wait([handler_task])
        outcome = (
            asyncio.CancelledError()
            if handler_task.cancelled()
            else handler_task.exception() or handler_task.result()
        )
        label = outcome.code if isinstance(outcome, LsearchError) else type(outcome).__name__
        logger.debug(
            "Job %d finished: outcome=%s duration_ms=%.0f",
            job.id,
            label,
            (time.monotonic() - started_at) * 1000,
        )
        return outcome

    async def _run_unless_revoked(self, active: _ActiveJob[Result]) -> Result:
        if self._queue.is_revoked(
            active.task
        ):  # Revoked after Huey's own check, before the event loop ran it.
            raise asyncio.CancelledError
        with active.permit.track_handler() if active.permit else nullcontext():
            return await self._runner.run_job(active.job)

    def _store_outcome(self, active: _ActiveJob[Result], outcome: Result | BaseException) -> None:
        job, task = active.job, active.task
        try:
            backoff = self._runner.store_outcome(job, outcome, can_retry=task.retries > 0)
        except Exception as error:
            active.storage_error = error  # Huey would treat an exception as a failure of the job.
            return
        if backoff and backoff.should_retry:
            task.retry_delay = max(task.retry_delay, backoff.seconds)
            logger.debug("Job %d will be retried: delay_s=%g", job.id, task.retry_delay)
            raise RetryJobError

    def _finish_job(self, active: _ActiveJob[Result], error: BaseException | None) -> None:
        job = active.job
        del self._active_jobs[job.id]
        self._active_count_by_key -= Counter([job.concurrency_key])
        if active.permit:
            active.permit.release()
        if error:
            self._on_fatal_error(error)
            return
        for task in active.duplicate_messages:
            self._submit_task(task)
        self._runner.on_job_finished(job)
        self.dispatch_jobs()
