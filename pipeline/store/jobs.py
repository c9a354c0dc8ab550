"""Job rows, which are the record of the work. A queue message only holds a job's id.

These statements are on the queue's hot path or are guarded state changes, so they are written as SQL.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from ..config import defaults
from ..errors import Failure
from ..models.jobs import CAPTURE_JOB_TYPES, CRASH_ISOLATION_KEY, CaptureJob, Job, JobKind, JobState, NewJob
from .database import Database

IS_UNFINISHED = "state IN ('queued', 'held')"


def format_item_id(job_id: int, attempt: int) -> str:
    """Return the `item` of a job's wiki record."""
    return f"{job_id}.{attempt}"


class JobRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_run_jobs(
        self, run_id: str, jobs: Iterable[NewJob], state: JobState = JobState.QUEUED
    ) -> list[int]:
        return self._insert_rows(
            (
                job.payload.kind,
                job.concurrency_key,
                json.dumps(msgspec.to_builtins(job.payload)),
                run_id,
                job.line,
                state,
            )
            for job in jobs
        )

    def add_interactive_job(self, kind: JobKind, concurrency_key: str) -> int:
        return self._insert_rows([(kind, concurrency_key, "{}", None, None, JobState.QUEUED)])[0]

    def get_job(self, job_id: int) -> Job | None:
        select = (
            "SELECT kind, concurrency_key, state, payload, run_id, line, attempt, crash_count "
            "FROM job WHERE id = ?"
        )
        for kind, key, state, stored, run_id, *rest in self._database.fetch_all(select, job_id):
            payload = _decode_payload(kind, stored) if run_id else None
            return Job(job_id, key, JobState(state), payload, run_id, *rest)
        return None

    def list_failed_payloads(self, run_id: str, codes: Sequence[str]) -> list[tuple[CaptureJob, Failure]]:
        """Return the run's blocked and held jobs whose error code is in `codes`, in input order."""
        rows = self._database.fetch_all(
            "SELECT kind, payload, error FROM job WHERE run_id = ? AND state IN ('blocked', 'held') "
            "AND json_extract(error, '$.code') IN (SELECT value FROM json_each(?)) ORDER BY line, id",
            run_id,
            json.dumps(codes),
        )
        return [(_decode_payload(kind, payload), json.loads(error)) for kind, payload, error in rows]

    def list_recorded_items(self, run_id: str) -> list[tuple[int, str]]:
        """Return the job id and item id of each job of the run that has a wiki record."""
        select = (
            "SELECT id, attempt FROM job WHERE run_id = ? "
            "AND state IN ('new', 'changed', 'unchanged', 'moved', 'gone', 'blocked', 'failed', 'skipped') "
            "AND seq IS NOT NULL"
        )
        return [(row[0], format_item_id(*row)) for row in self._database.fetch_all(select, run_id)]

    def hold_jobs(self, job_ids: Iterable[int]) -> None:
        """Discard the outcomes of the jobs, so that `RunRepository.reopen_run` queues them."""
        update = "UPDATE job SET state = 'held', url = NULL WHERE id = ?"
        self._database.execute_many(update, ((job_id,) for job_id in job_ids))

    def count_jobs_by_key(self, run_id: str) -> Counter[str]:
        select = "SELECT concurrency_key, count(*) FROM job WHERE run_id = ? GROUP BY 1"
        return Counter(dict[str, int](self._database.fetch_all(select, run_id)))

    def list_site_jobs(self, run_id: str, site_key: str) -> list[tuple[NewJob, int | None]]:
        """Return a copy of each of the run's jobs for one site, with the `seq` of its record."""
        select = (
            "SELECT kind, payload, line, seq FROM job WHERE run_id = ? AND concurrency_key = ? ORDER BY id"
        )
        return [
            (NewJob(_decode_payload(kind, payload), site_key, line), seq)
            for kind, payload, line, seq in self._database.fetch_all(select, run_id, site_key)
        ]

    def list_crawl_jobs(self, run_id: str, after_id: int) -> list[tuple[int, int | None, CaptureJob]]:
        """Return the id, line and payload of each job that belongs to a crawl."""
        select = (
            "SELECT id, line, kind, payload FROM job WHERE id > ? AND run_id = ? "
            "AND json_extract(payload, '$.crawl') IS NOT NULL ORDER BY id"
        )
        return [
            (job_id, line, _decode_payload(kind, payload))
            for job_id, line, kind, payload in self._database.fetch_all(select, after_id, run_id)
        ]

    def list_held_crawl_urls(self, run_id: str) -> set[str | None]:
        select = "SELECT DISTINCT json_extract(payload, '$.crawl.url') FROM job WHERE run_id = ? AND state = 'held'"
        return {url for (url,) in self._database.fetch_all(select, run_id)}

    def is_unfinished(self, job: Job) -> bool:
        return self._database.count_rows("job", f"id = ? AND {IS_UNFINISHED}", [job.id]) > 0

    def set_outcome(
        self,
        job: Job,
        state: JobState,
        url: str | None = None,
        seq: int | None = None,
        error: Failure | None = None,
    ) -> bool:
        """Return False, and change nothing, if the job has finished. This stores each outcome exactly once."""
        update = f"UPDATE job SET state = ?, url = ?, seq = ?, error = ? WHERE id = ? AND {IS_UNFINISHED}"
        return bool(
            self._database.execute_statement(update, state, url, seq, error and json.dumps(error), job.id)
        )

    def delete_job(self, job: Job) -> None:
        self._database.execute_statement("DELETE FROM job WHERE id = ?", job.id)

    def delete_interactive_jobs(self) -> None:
        self._database.execute_statement("DELETE FROM job WHERE run_id IS NULL")

    def increment_crash_count(self, job_id: int) -> None:
        self._database.execute_statement(
            "UPDATE job SET crash_count = crash_count + 1, "
            "concurrency_key = iif(crash_count + 1 >= ?, ?, concurrency_key) WHERE id = ?",
            defaults.CRASHES_BEFORE_ISOLATION,
            CRASH_ISOLATION_KEY,
            job_id,
        )

    def _insert_rows(self, rows: Iterable[Sequence[object]]) -> list[int]:
        insert = (
            "INSERT INTO job (kind, concurrency_key, payload, run_id, line, state) VALUES (?, ?, ?, ?, ?, ?)"
        )
        with self._database.begin_transaction():
            last_id = self._database.fetch_scalar("SELECT max(id) FROM job") or 0
            self._database.execute_many(insert, rows)
            return [
                job_id for (job_id,) in self._database.fetch_all("SELECT id FROM job WHERE id > ?", last_id)
            ]


def _decode_payload(kind: JobKind, payload: str) -> CaptureJob:
    return msgspec.convert(json.loads(payload), CAPTURE_JOB_TYPES[kind])
