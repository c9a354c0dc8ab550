"""Capture runs: their settings, their counts, and the state changes that apply to all their jobs."""

import json
import time
from collections.abc import Callable, Iterable
from itertools import chain
from typing import cast

import msgspec

from ..config import defaults
from ..errors import ErrorCode, Failure, InvalidArgumentError
from ..models.jobs import JobState
from ..models.records import Counts, CrawlSummary, LineKind, ReportItem, ReportLine
from ..models.requests import CaptureOptions
from ..models.runs import JobContext, Run, RunState
from ..replies import ItemFailure
from ..wiki.errors import is_lock_failure
from .database import Database
from .jobs import IS_UNFINISHED

_OUTCOME = f"iif({IS_UNFINISHED}, 'pending', state)"
# A crashed page may have been open at every crash by chance. It is retried only after the rest have finished.
_CAN_REOPEN = """(state IN ('held', 'blocked', 'cancelled') OR state = 'failed' AND (
    json_extract(error, '$.retryable')
    OR json_extract(error, '$.code') = 'crashed' AND (SELECT state FROM run WHERE run.id = job.run_id) = 'done'
))"""
_REPORTED_LINES_SQL = """
WITH started AS (SELECT line FROM job WHERE run_id = ?1 AND state NOT IN ('queued', 'held', 'cancelled', 'expanded'))
SELECT line FROM started UNION
SELECT * FROM (SELECT number FROM line WHERE run_id = ?1 AND number NOT IN started ORDER BY rowid LIMIT ?2)
"""
_RECENT_URLS_PER_STATE = 20


class _RunRow(msgspec.Struct):
    """The `str` columns other than `id` hold JSON."""

    id: str
    state: RunState
    stop_reason: str | None
    wiki_directory: str
    source: str
    options: str
    context: str
    created_at: float
    resumed_at: float
    tabs_opened: int


class _LineRow(msgspec.Struct):
    number: int
    kind: LineKind
    text: str


class _JobRow(msgspec.Struct):
    line: int
    url: str | None
    error: str | None


class RunRepository:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clock = clock

    def add_run(self, run: Run, lines: Iterable[tuple[int, LineKind, str]]) -> None:
        documents = (run.wiki_directory, run.source, run.options.to_json(), run.context.to_json())
        directory, source, options, context = map(json.dumps, documents)
        row = _RunRow(
            run.id, run.state, None, directory, source, options, context, run.created_at, run.resumed_at, 0
        )
        with self._database.edit_table("run") as runs, self._database.edit_table("line") as line_table:
            runs.insert(msgspec.to_builtins(row))
            line_table.insert_all(
                chain([("run_id", "number", "kind", "text")], ((run.id, *line) for line in lines))
            )

    def has_run(self, run_id: str) -> bool:
        return self._database.count_rows("run", "id = ?", [run_id]) > 0

    def get_run(self, run_id: str | None) -> Run:
        """Return the latest run if `run_id` is None."""
        if run_id is None:
            runs = self.list_recent_runs(1)
            message = "There is no run yet. Start one with `lsearch capture FILE`."
        else:
            runs = self._select_runs("id = ?", [run_id.encode(errors="replace").decode()])
            message = f"There is no run {run_id[:60]!r}. `lsearch status` lists the recent runs."
        if not runs:
            raise InvalidArgumentError(message)
        return runs[0]

    def list_running_runs(self) -> list[Run]:
        return self._select_runs("state = ?", [RunState.RUNNING])[::-1]

    def list_recent_runs(self, limit: int) -> list[Run]:
        return self._select_runs(None, [], limit)

    def has_queued_jobs(self, run_id: str) -> bool:
        return self._has_job(run_id, "state = 'queued'")

    def needs_browser(self, run_id: str) -> bool:
        return self._database.count_rows("line", "run_id = ? AND kind != 'file'", [run_id]) > 0

    def can_reopen(self, run_id: str) -> bool:
        return self._has_job(run_id, _CAN_REOPEN)

    def list_reached_urls(self, run_id: str) -> list[str]:
        """Return the URLs of some of the latest searches and pages that responded."""
        return [
            row.url
            for state in (JobState.EXPANDED, JobState.NEW, JobState.CHANGED, JobState.UNCHANGED)
            for row in self._database.select_rows(
                "job",
                _JobRow,
                "run_id = ? AND state = ?",
                [run_id, state],
                order_by="id DESC",
                limit=_RECENT_URLS_PER_STATE,
            )
            if row.url
        ]

    def stop_run(self, run_id: str, reason: Failure) -> None:
        """Hold the unfinished jobs until `resume`, or cancel them if the code of `reason` is `cancelled`."""
        is_cancellation = reason["code"] == ErrorCode.CANCELLED
        with self._database.begin_transaction():
            self._database.execute_statement(
                "UPDATE run SET stop_reason = ? WHERE id = ? AND (stop_reason IS NULL OR ?)",
                json.dumps(reason),
                run_id,
                # A run that waits for a lock continues automatically, so every other reason overrides that one.
                is_cancellation or is_lock_failure(self.get_run(run_id).stop_reason),
            )
            self._database.execute_statement(
                f"UPDATE job SET state = ? WHERE run_id = ? AND {IS_UNFINISHED}",
                JobState.CANCELLED if is_cancellation else JobState.HELD,
                run_id,
            )

    def set_state(self, run_id: str, state: RunState, stop_reason: Failure | None = None) -> None:
        with self._database.edit_table("run") as table:
            table.update(run_id, {"state": state, "stop_reason": stop_reason and json.dumps(stop_reason)})

    def set_crawl_summaries(self, run_id: str, summaries: list[CrawlSummary]) -> None:
        self._database.execute_statement(
            "UPDATE run SET crawls = ? WHERE id = ?", json.dumps(summaries), run_id
        )

    def list_crawl_summaries(self, run_id: str) -> list[CrawlSummary]:
        return json.loads(self._database.fetch_scalar("SELECT crawls FROM run WHERE id = ?", run_id) or "[]")

    def reopen_run(self, run_id: str, context: JobContext) -> list[int]:
        """Set the unfinished, blocked and retryable jobs to queued, and return their ids.

        The blocked jobs are last, so that a page that stays blocked cannot hold its site at every `resume`.
        """
        with self._database.edit_table("run") as table:
            blocked_attempts = dict[int, int](
                self._database.fetch_all(
                    "SELECT id, attempt FROM job WHERE run_id = ? AND state = 'blocked'", run_id
                )
            )
            rows = self._database.fetch_all(
                "UPDATE job SET attempt = attempt + (seq IS NOT NULL), state = 'queued', seq = NULL, error = NULL, "
                "crash_count = iif(state = 'failed', min(crash_count, ?), crash_count) "
                f"WHERE run_id = ? AND {_CAN_REOPEN} RETURNING id",
                defaults.MAX_CRASHES - 1,
                run_id,
            )
            table.update(run_id, {"context": json.dumps(context.to_json()), "resumed_at": self._clock()})
            self.set_state(run_id, RunState.RUNNING)
        return sorted(
            (job_id for (job_id,) in rows), key=lambda job_id: (blocked_attempts.get(job_id, 0), job_id)
        )

    def requeue_held_jobs(self, run_id: str, limit: int) -> list[int]:
        """Queue up to `limit` of the jobs that `stop_run` held, and return their ids."""
        rows = self._database.fetch_all(
            "UPDATE job SET state = 'queued' WHERE id IN "
            "(SELECT id FROM job WHERE run_id = ? AND state = 'held' AND error IS NULL LIMIT ?) RETURNING id",
            run_id,
            limit,
        )
        return sorted(job_id for (job_id,) in rows)

    def count_lines(self, run_id: str) -> int:
        return self._database.count_rows("line", "run_id = ?", [run_id])

    def count_outcomes(self, run_id: str) -> Counts:
        counts = {name: 0 for name in Counts.__annotations__ if name in Counts.__required_keys__}
        select = (
            f"SELECT {_OUTCOME}, count(*) FROM job WHERE run_id = ? AND state != 'expanded' GROUP BY state"
        )
        for outcome, count in self._database.fetch_all(select, run_id):
            counts[outcome] = counts.get(outcome, 0) + count
            counts["total"] += count
        return cast("Counts", counts)

    def list_failures(self, run_id: str, *states: JobState, limit: int | None = None) -> list[ItemFailure]:
        """Return the errors of the jobs in `states`, in the order of their input lines."""
        where = "run_id = ? AND state IN (SELECT value FROM json_each(?)) AND error IS NOT NULL"
        rows = self._database.select_rows(
            "job", _JobRow, where, [run_id, json.dumps(states)], order_by="line, id", limit=limit
        )
        return [
            cast(
                "ItemFailure",
                {"line": row.line, **({"url": row.url} if row.url else {}), **json.loads(row.error or "{}")},
            )
            for row in rows
        ]

    def list_report_lines(self, run_id: str, max_unstarted_lines: int) -> list[ReportLine]:
        """Return the input lines with the outcomes of their jobs.

        Of the lines whose items are all pending or cancelled, only the first `max_unstarted_lines` are returned.
        The unchanged pages of a refresh are left out, and so is a line that has no other item.
        """
        numbers = [
            row[0] for row in self._database.fetch_all(_REPORTED_LINES_SQL, run_id, max_unstarted_lines)
        ]
        arguments = [run_id, json.dumps(numbers)]
        items: dict[int, list[ReportItem]] = {}
        unchanged_lines: set[int] = set()
        for line, outcome, url, seq, error in self._database.fetch_all(
            f"SELECT line, {_OUTCOME}, coalesce(url, json_extract(payload, '$.url')), seq, error FROM job "
            "WHERE run_id = ? AND state != 'expanded' AND line IN (SELECT value FROM json_each(?)) ORDER BY id",
            *arguments,
        ):
            if outcome == "unchanged" and seq is None:
                unchanged_lines.add(line)
                continue
            item: ReportItem = {"outcome": outcome, "url": url, "seq": seq}
            if error and (seq or outcome == "skipped"):
                item["error"] = json.loads(error)
            items.setdefault(line, []).append(item)
        return [
            {"line": row.number, "kind": row.kind, "text": row.text, "items": items.get(row.number, [])}
            for row in self._database.select_rows(
                "line",
                _LineRow,
                "run_id = ? AND number IN (SELECT value FROM json_each(?))",
                arguments,
                order_by="rowid",
            )
            if row.number in items or row.number not in unchanged_lines
        ]

    def prune_runs(self) -> None:
        expired = "SELECT id FROM run WHERE state IN ('done', 'cancelled') AND resumed_at < ?"
        oldest = self._clock() - defaults.RUN_RETENTION_SECONDS
        with self._database.begin_transaction():
            for name, column in (
                ("crawl_visit", "run_id"),
                ("job", "run_id"),
                ("line", "run_id"),
                ("run", "id"),
            ):
                with self._database.edit_table(name) as table:
                    table.delete_where(f"{column} IN ({expired})", [oldest])

    def _has_job(self, run_id: str, condition: str) -> bool:
        return bool(
            self._database.fetch_scalar(f"SELECT 1 FROM job WHERE run_id = ? AND {condition} LIMIT 1", run_id)
        )

    def _select_runs(self, where: str | None, arguments: list[object], limit: int | None = None) -> list[Run]:
        """Return the matching runs, latest first."""
        return [
            Run(
                row.id,
                json.loads(row.wiki_directory),
                json.loads(row.source),
                CaptureOptions(**json.loads(row.options)),
                JobContext.from_json(json.loads(row.context)),
                row.created_at,
                row.resumed_at,
                row.state,
                json.loads(row.stop_reason or "null"),
                row.tabs_opened,
            )
            for row in self._database.select_rows(
                "run", _RunRow, where, arguments, order_by="rowid DESC", limit=limit
            )
        ]
