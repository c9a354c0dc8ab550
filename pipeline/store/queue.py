"""A typed interface to one Huey queue. Huey implements retries, backoff, delays, priority and revocation."""

# Huey has no type annotations.
# pyright: basic

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, Protocol, override

from huey import Huey, signals
from huey.serializer import JSONSerializer

from ..config import defaults
from .database import Database
from .jobs import JobRepository
from .queue_storage import QueueStorage


class Task(Protocol):
    """The attributes of a Huey task that the worker uses."""

    args: tuple[int]
    """The job id."""
    retries: int
    retry_delay: float


class RetryJobError(Exception):
    """Raised in a task to use one of its retries. Huey schedules the retry with backoff."""


class _ClockedHuey(Huey):
    clock: Callable[[], float]

    @override
    def _get_timestamp(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC).replace(tzinfo=None)


class JobQueue:
    def __init__(
        self, name: str, database: Database, retries: int = 0, clock: Callable[[], float] = time.time
    ) -> None:
        self.name = name
        self.clock = clock
        self._database = database
        self._huey = _ClockedHuey(
            name, results=False, serializer=JSONSerializer(), storage_class=QueueStorage, database=database
        )
        self._huey.clock = clock
        self._storage: QueueStorage = self._huey.storage  # pyright: ignore[reportAttributeAccessIssue]

        def run_task(job_id: int, task: Any) -> None:
            task.on_run()

        run_task.__module__ = "lsearch"  # Stored messages name the task `lsearch.job`.
        self._task_wrapper = self._huey.task(
            retries,
            defaults.FIRST_RETRY_DELAY_SECONDS,
            defaults.RETRY_BACKOFF_FACTOR,
            context=True,
            name="job",
        )(run_task)
        self._huey.signal(signals.SIGNAL_REVOKED)(lambda _, task: task.on_revoked())

    def enqueue_jobs(self, job_ids: Iterable[int], priority: int | None = None) -> None:
        """Join the caller's transaction. Within one concurrency key, a higher `priority` runs first."""
        tasks = (self._task_wrapper.s(job_id, priority=priority) for job_id in job_ids)
        self._storage.enqueue_many(map(self._huey.serialize_task, tasks), priority)

    def reserve_task(self, is_key_available: Callable[[str], bool]) -> Task | None:
        """The task stays reserved until `acknowledge_task`."""
        self._storage.is_key_available = is_key_available
        return self._huey.dequeue()

    def execute_task(self, task: Any, on_run: Callable[[], None], on_revoked: Callable[[], None]) -> None:
        """Call `on_run` as the body of the task, or `on_revoked`. Huey reschedules a task that is not due."""
        task.on_run, task.on_revoked = on_run, on_revoked
        self._huey.execute(task)

    def acknowledge_task(self, task: Task) -> None:
        self._huey.ack(task)

    def revoke_task(self, task: Task) -> None:
        self._huey.revoke(task, revoke_once=True)

    def is_revoked(self, task: Task) -> bool:
        return self._huey.is_revoked(task)

    def delete_run_messages(self, run_id: str) -> None:
        """Revoke a run's waiting tasks in one statement. Huey would dequeue each one in order to skip it."""
        self._storage.delete_run_messages(run_id)

    def enqueue_due_retries(self) -> float | None:
        """Return the time at which the next retry is due, if there is one."""
        due_time = self._storage.get_next_due_time()
        if due_time is None or due_time > self.clock():
            return due_time
        self._huey.enqueue_scheduled()
        return self._storage.get_next_due_time()

    def recover_after_crash(self) -> None:
        """Requeue the tasks that a killed worker had reserved, and delete its interactive jobs."""
        jobs = JobRepository(self._database)
        with self._database.begin_transaction():
            jobs.delete_interactive_jobs()
            for job_id in self._storage.list_reserved_job_ids():
                jobs.increment_crash_count(job_id)
            self._storage.requeue_reserved()
            self._storage.flush_results()  # Deletes the revocations of the killed worker.
