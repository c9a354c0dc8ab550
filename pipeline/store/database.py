"""One SQLite connection, shared by the worker's threads, the repositories and Huey."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec
import sqlite_utils
from sqlite_utils.db import Table

from ..config.state_directory import StateDirectory
from ..errors import ErrorCode, LsearchError
from ..wiki.sqlite_erasure import erase_unused_space
from .integrity import find_corruption, is_corruption_error
from .migrations import has_pending_migrations, migrations
from .recovery import prepare_database_file

logger = logging.getLogger(__name__)

_MAX_IDLE_LOG_BYTES = 8 << 20
"""The write-ahead log is truncated to this size. It is twice the size at which SQLite checkpoints it."""
_MAX_FREE_BYTES = 16 << 20


class EditableTable(Protocol):
    """The methods of a sqlite-utils `Table` that the repositories use, with complete annotations."""

    def insert(self, record: object, *, replace: bool = False) -> object: ...

    def insert_all(self, records: Iterable[object], *, replace: bool = False) -> object: ...

    def update(self, key: str, updates: object, /) -> object: ...

    def delete_where(self, where: str, arguments: Sequence[object], /) -> object: ...


class _ConnectionGuard:
    """A reentrant lock for the connection, which also converts and reports SQLite's corruption errors."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.on_corruption: Callable[[LsearchError], object] = lambda _: None

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._lock.release()
        if error and is_corruption_error(error):
            self.on_corruption(converted := build_corruption_error(str(error)))
            raise converted from error


def build_corruption_error(defect: str) -> LsearchError:
    return LsearchError(
        ErrorCode.DATABASE_CORRUPT,
        f"lsearch.db in the state directory is corrupt ({defect}). Run `lsearch worker stop`, then "
        "`lsearch status`, which moves it aside and creates a new one. Captured sources are unaffected.",
    )


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._tables = sqlite_utils.Database(connection, execute_plugins=False)
        self._lock = _ConnectionGuard()

    @classmethod
    def open_for_writing(cls, state: StateDirectory) -> Database:
        """Create, migrate or replace the database. Only the holder of the worker's lease may call this."""
        if notice := prepare_database_file(state):
            logger.warning(notice)
        connection = sqlite3.connect(state.database_path, isolation_level=None, check_same_thread=False)
        # NORMAL can lose the last commits to a power failure, never to a crash. Those jobs then run again.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            f"PRAGMA journal_size_limit = {_MAX_IDLE_LOG_BYTES};"
        )
        database = cls(connection)
        if has_pending_migrations(database._tables):
            migrations.apply(database._tables)
            with suppress(sqlite3.OperationalError):  # Earlier releases left deleted pages in the free space.
                connection.execute("VACUUM")
        return database

    @classmethod
    def open_for_reading(cls, state: StateDirectory) -> Database:
        """Open the database while no worker runs. An older or missing one is migrated in a temporary copy."""
        if defect := find_corruption(state.database_path):

            def refuse_to_wait(_: float) -> None:
                raise build_corruption_error(defect)

            with state.acquire_lock("worker", refuse_to_wait):
                prepare_database_file(state)
        path = state.database_path if Path(state.database_path).exists() else ":memory:"
        database = cls(sqlite3.connect(path, isolation_level=None))
        if not has_pending_migrations(database._tables):
            return database
        with closing(database):
            copy = cls(sqlite3.connect(":memory:", isolation_level=None))
            database._connection.backup(copy._connection)
        migrations.apply(copy._tables)
        return copy

    def set_corruption_handler(self, handler: Callable[[LsearchError], object]) -> None:
        """`handler` is called on the thread of each statement that finds the database corrupt."""
        self._lock.on_corruption = handler

    def reclaim_space(self) -> None:
        """Shrink the file if much of it is unused. A locked database or a full disk postpones this."""
        free_bytes = self.fetch_scalar(
            "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        )
        if free_bytes > _MAX_FREE_BYTES:
            with suppress(sqlite3.OperationalError), self._lock:
                self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def erase_deleted_rows(self) -> None:
        with self._lock:
            erase_unused_space(self._connection)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def begin_transaction(self) -> Generator[sqlite3.Connection]:
        """A nested transaction joins the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    @contextmanager
    def edit_table(self, name: str) -> Generator[EditableTable]:
        """Yield a sqlite-utils table inside a transaction."""
        with self.begin_transaction():
            yield self._get_table(name)

    def select_rows[Row](
        self,
        table: str,
        row_type: type[Row],
        where: str | None = None,
        arguments: Sequence[object] = (),
        *,
        order_by: str | None = None,
        limit: int | None = None,
    ) -> list[Row]:
        """Return the matching rows. `row_type` is a struct whose fields are columns of `table`."""
        with self._lock:
            rows = list(self._get_table(table).rows_where(where, arguments, order_by, limit=limit))
        return [msgspec.convert(row, row_type, strict=False) for row in rows]

    def count_rows(self, table: str, where: str | None = None, arguments: Sequence[object] = ()) -> int:
        with self._lock:
            return self._get_table(table).count_where(where, arguments)

    def fetch_all(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(sql, parameters).fetchall()

    def fetch_scalar(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None."""
        rows = self.fetch_all(sql, *parameters)
        return rows[0][0] if rows else None

    def execute_statement(self, sql: str, *parameters: object) -> int:
        """Return the number of changed rows."""
        with self._lock:
            return self._connection.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.begin_transaction() as connection:
            connection.executemany(sql, rows)

    def _get_table(self, name: str) -> Any:
        return Table(self._tables, name)
