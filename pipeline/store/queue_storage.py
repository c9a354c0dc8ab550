"""Huey's SQLite storage with acknowledgements and concurrency keys. Nothing else touches the message table.

Huey's own SQLite storage deletes a message when it is dequeued, so a crash would lose the job.
"""

# Huey has no type annotations.
# pyright: basic

from collections.abc import Callable, Iterable
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any, override

from huey.storage import SqliteStorage

from .database import Database

# A message takes its job's current concurrency key. A job that is no longer queued gets no message.
_INSERT_MESSAGE = """
INSERT INTO message (queue, concurrency_key, job_id, data, state, due, priority)
SELECT ?1, concurrency_key, id, ?2, iif(?3 IS NULL, 'ready', 'scheduled'), ?3, coalesce(?4, 0) FROM job
WHERE id = json_extract(CAST(?2 AS TEXT), '$.value.args[0]') AND state = 'queued'
"""
_SELECT_NEXT_MESSAGE = """
SELECT concurrency_key, id, data FROM message WHERE queue = ? AND state = 'ready' AND concurrency_key > ?
ORDER BY concurrency_key, priority DESC, id LIMIT 1
"""


class QueueStorage(SqliteStorage):
    schedule_enqueues = True

    def __init__(self, name: str, database: Database) -> None:
        super().__init__(name, create_tables=False)
        self._database = database
        self._last_key = ""
        self.is_key_available: Callable[[str], bool] = lambda _: True

    @override
    @contextmanager
    def db(self, commit: bool = False, close: bool = False):
        with self._database.begin_transaction() as connection, closing(connection.cursor()) as cursor:
            yield cursor

    @override
    def enqueue(self, data: bytes, priority: int | None = None) -> None:
        self.enqueue_many([data], priority)

    def enqueue_many(self, messages: Iterable[bytes], priority: int | None) -> None:
        self._database.execute_many(_INSERT_MESSAGE, ((self.name, data, None, priority) for data in messages))

    @override
    def add_to_schedule(self, data: bytes, ts: datetime, priority: int | None = None) -> None:
        self._database.execute_statement(_INSERT_MESSAGE, self.name, data, _convert_to_seconds(ts), priority)

    @override
    def enqueue_scheduled(self, ts: datetime) -> list[bytes]:
        update = "UPDATE message SET state = 'ready', due = NULL WHERE queue = ? AND due <= ? RETURNING data"
        return [data for (data,) in self._database.fetch_all(update, self.name, _convert_to_seconds(ts))]

    def get_next_due_time(self) -> float | None:
        return self._database.fetch_scalar(
            "SELECT min(due) FROM message WHERE queue = ? AND due IS NOT NULL", self.name
        )

    @override
    def reserve(self) -> tuple[Any, Any, None]:
        """Return `(data, receipt, retries)` for the first message of the next available key, in round-robin order.

        `retries` is None because the message holds the count. Each key costs one index lookup.
        """
        for key in (self._last_key, ""):
            while rows := self._database.fetch_all(_SELECT_NEXT_MESSAGE, self.name, key):
                key, receipt, data = rows[0]
                if self.is_key_available(key):
                    self._database.execute_statement(
                        "UPDATE message SET state = 'reserved' WHERE id = ?", receipt
                    )
                    self._last_key = key
                    return data, receipt, None
        return None, None, None

    @override
    def ack(self, receipt: int) -> bool:  # pyright: ignore[reportIncompatibleMethodOverride]
        return bool(self._database.execute_statement("DELETE FROM message WHERE id = ?", receipt))

    def delete_run_messages(self, run_id: str) -> None:
        """Delete the run's messages that are not reserved."""
        self._database.execute_statement(
            "DELETE FROM message WHERE state != 'reserved' AND job_id IN (SELECT id FROM job WHERE run_id = ?)",
            run_id,
        )

    def list_reserved_job_ids(self) -> list[int]:
        select = "SELECT job_id FROM message WHERE queue = ? AND state = 'reserved'"
        return [job_id for (job_id,) in self._database.fetch_all(select, self.name)]

    def requeue_reserved(self) -> None:
        """Make the reserved messages ready again, and delete the messages whose job no longer exists."""
        self._database.execute_statement("DELETE FROM message WHERE job_id NOT IN (SELECT id FROM job)")
        self._database.execute_statement(
            "UPDATE message SET state = 'ready', concurrency_key = (SELECT concurrency_key FROM job WHERE id = job_id) "
            "WHERE queue = ? AND state = 'reserved'",
            self.name,
        )


def _convert_to_seconds(timestamp: datetime) -> float:
    """Huey's times are naive datetimes in UTC."""
    return timestamp.replace(tzinfo=UTC).timestamp()
