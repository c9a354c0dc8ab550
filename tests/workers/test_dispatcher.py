"""The dispatcher on a real queue, with scripted handlers and a fake clock."""

import asyncio
import threading

import pytest
from lsearch.pipeline.errors import ErrorCode, LsearchError
from lsearch.pipeline.models.jobs import JobState
from lsearch.pipeline.store.jobs import JobRepository
from lsearch.workers.scheduling.dispatcher import Backoff, Dispatcher
from lsearch.workers.scheduling.site_permit import SiteLimits, record_page_request


class ScriptedRunner:
    """Each handler waits until `finish_job` supplies its outcome. A `Backoff` outcome is a transient failure."""

    def __init__(self, database, queue, slot_count, site_limits=None):
        self.started, self.outcomes, self.fatal_errors = [], [], []
        self._jobs, self._futures, self._changed = JobRepository(database), {}, asyncio.Event()
        self.dispatcher = Dispatcher(queue, self._jobs, self, self._on_fatal_error, slot_count, site_limits)

    async def run_job(self, job):
        record_page_request()
        self.started.append(job.id)
        future = self._futures[job.id] = asyncio.get_running_loop().create_future()
        self._changed.set()
        if isinstance(outcome := await future, LsearchError):
            raise outcome
        return outcome

    def store_outcome(self, job, outcome, *, can_retry):
        self.outcomes.append((job.id, type(outcome).__name__))
        if isinstance(outcome, OSError):
            raise outcome
        if isinstance(outcome, Backoff) and can_retry:
            return outcome
        self._jobs.set_outcome(job, JobState.NEW)
        return None

    def on_job_finished(self, job):
        self._changed.set()

    async def get_running_ids(self):
        """Dispatch, and return the ids of the active jobs when all their handlers are waiting."""
        self.dispatcher.dispatch_jobs()
        await self._wait_for(lambda: all(self._is_waiting(job.id) for job in self.dispatcher.active_jobs))
        return sorted(job.id for job in self.dispatcher.active_jobs)

    async def finish_job(self, job_id, outcome="result"):
        self._futures.pop(job_id).set_result(outcome)
        await self._wait_for(lambda: all(job.id != job_id for job in self.dispatcher.active_jobs))

    def _is_waiting(self, job_id):
        return job_id in self._futures and not self._futures[job_id].done()

    def _on_fatal_error(self, error):
        self.fatal_errors.append(error)
        self._changed.set()

    async def _wait_for(self, predicate):
        async with asyncio.timeout(20):
            while not predicate():
                self._changed.clear()
                await self._changed.wait()


@pytest.fixture
def run_scenario(database, batch_queue):
    def run_with_runner(scenario, slot_count=8, site_limits=None):
        async def run_and_close():
            runner = ScriptedRunner(database, batch_queue, slot_count, site_limits)
            try:
                await scenario(runner)
            finally:
                await runner.dispatcher.close()

        asyncio.run(run_and_close())

    return run_with_runner


def test_slots_and_concurrency_keys_limit_active_jobs(run_scenario, enqueue_pages):
    async def check_limits(runner):
        enqueue_pages("aaab")
        assert await runner.get_running_ids() == [1, 2, 4]
        enqueue_pages("cd")
        assert await runner.get_running_ids() == [1, 2, 4, 5]
        await runner.finish_job(4)
        assert await runner.get_running_ids() == [1, 2, 5, 6]
        await runner.finish_job(1)
        assert await runner.get_running_ids() == [2, 3, 5, 6]

    run_scenario(check_limits, slot_count=4)


def test_retry_waits_for_backoff_and_stops_after_last_attempt(run_scenario, enqueue_pages, clock, database):
    async def check_retries(runner):
        enqueue_pages("a")
        for delay in (1, 3):
            assert await runner.get_running_ids() == [1]
            await runner.finish_job(1, Backoff(0, should_retry=True))
            clock.now += delay - 0.5
            assert await runner.get_running_ids() == []
            clock.now += 0.5
        assert await runner.get_running_ids() == [1]
        await runner.finish_job(1, Backoff(0, should_retry=True))
        assert (runner.started, database.count_rows("message")) == ([1, 1, 1], 0)

    run_scenario(check_retries)


def test_retry_after_is_minimum_retry_delay(run_scenario, enqueue_pages, clock):
    async def check_delay(runner):
        enqueue_pages("a")
        await runner.get_running_ids()
        await runner.finish_job(1, Backoff(120, should_retry=True))
        clock.now += 119
        assert await runner.get_running_ids() == []
        clock.now += 1
        assert await runner.get_running_ids() == [1]

    run_scenario(check_delay)


def test_site_in_backoff_holds_no_slot(run_scenario, enqueue_pages, clock, site_limiter):
    async def check_backoff(runner):
        enqueue_pages("aabb")
        await runner.get_running_ids()
        await runner.finish_job(1, LsearchError(ErrorCode.HTTP_ERROR, "Busy.", status=429, retry_after=120))
        clock.now += 119
        for job_id in (3, 4):
            assert await runner.get_running_ids() == [job_id]
            await runner.finish_job(job_id)
        assert await runner.get_running_ids() == []
        clock.now += 1
        assert await runner.get_running_ids() == [2]

    run_scenario(check_backoff, slot_count=1, site_limits=SiteLimits(site_limiter, lambda _: 0))


def test_interval_delays_only_its_site(run_scenario, enqueue_pages, clock, site_limiter):
    async def check_interval(runner):
        enqueue_pages("aab")
        assert await runner.get_running_ids() == [1, 3]
        await runner.finish_job(1)
        clock.now += 4.9
        assert await runner.get_running_ids() == [3]
        clock.now += 0.2
        assert await runner.get_running_ids() == [2, 3]

    run_scenario(check_interval, site_limits=SiteLimits(site_limiter, lambda _: 5))


def test_duplicate_message_does_not_run_job_twice(run_scenario, enqueue_pages, batch_queue, database):
    async def check_duplicate(runner):
        batch_queue.enqueue_jobs(enqueue_pages("a"))
        assert await runner.get_running_ids() == [1]
        await runner.finish_job(1)
        assert (await runner.get_running_ids(), runner.started, database.count_rows("message")) == (
            [],
            [1],
            0,
        )

    run_scenario(check_duplicate)


def test_cancelled_handler_stores_cancellation(run_scenario, enqueue_pages):
    async def check_cancellation(runner):
        enqueue_pages("ab")
        await runner.get_running_ids()
        runner.dispatcher.cancel_jobs(lambda job: job.id == 2)
        assert (await runner.get_running_ids(), runner.outcomes) == ([1], [(2, "CancelledError")])

    run_scenario(check_cancellation)


@pytest.mark.parametrize("is_past_huey_check", [False, True])
def test_job_cancelled_before_start_is_revoked(
    run_scenario, enqueue_pages, batch_queue, database, monkeypatch, is_past_huey_check
):
    execute_task, reached, cancelled = batch_queue.execute_task, threading.Event(), threading.Event()

    def pause_thread():
        reached.set()
        cancelled.wait(20)

    def execute_with_pause(task, on_run, on_revoked):
        if not is_past_huey_check:
            pause_thread()
        execute_task(task, lambda: (pause_thread(), on_run()), on_revoked)

    async def check_revocation(runner):
        enqueue_pages("a")
        runner.dispatcher.dispatch_jobs()
        reached.wait(20)
        runner.dispatcher.cancel_jobs(lambda _: True)
        cancelled.set()
        assert (await runner.get_running_ids(), runner.started) == ([], [])
        assert runner.outcomes == [(1, "CancelledError")]
        assert (database.count_rows("message"), database.count_rows("kv")) == (0, 0)

    monkeypatch.setattr(batch_queue, "execute_task", execute_with_pause)
    run_scenario(check_revocation)


def test_storage_error_is_fatal_and_keeps_message_reserved(run_scenario, enqueue_pages, database):
    async def check_storage_error(runner):
        enqueue_pages("a")
        await runner.get_running_ids()
        await runner.finish_job(1, error := OSError("disk full"))
        assert (runner.fatal_errors, database.count_rows("message", "state = 'reserved'")) == ([error], 1)

    run_scenario(check_storage_error)
