"""Creation of the database file, and replacement of a corrupt one. Both need the worker's lease."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import sqlite_utils

from ..config.notices import post_notice
from ..config.state_directory import StateDirectory
from .integrity import connect_without_checkpoint, find_corruption, find_table_corruption
from .migrations import has_pending_migrations, migrations

_QUARANTINE_SUFFIX = ".corrupt-"
_FILE_SUFFIXES = ("-wal", "-shm", "-journal", "")
_RUNS_KEPT = "Runs were recovered, and the cache was cleared."
_RUNS_LOST = "Its runs, result ids and tab grants are lost: repeat any capture that had not finished."


def prepare_database_file(state: StateDirectory) -> str | None:
    """Ensure that an intact database exists. If a corrupt one was replaced, post and return the notice.

    The new file is complete before it gets its name, so a file with no tables is never a new one.
    """
    path, new_path = state.database_path, f"{state.database_path}.new"
    if not (defect := find_corruption(path)) and os.path.exists(path):
        return None
    _delete_database_files(new_path)
    Path(new_path).touch(0o600)
    with closing(sqlite3.connect(new_path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        tables = sqlite_utils.Database(connection, execute_plugins=False)
        migrations.apply(tables)
        names = [name for name in tables.table_names() if name != "cache" and "sqlite_" not in name]
        has_runs = bool(defect) and _copy_intact_tables(path, connection, names)
        connection.execute("PRAGMA journal_mode = WAL")
    with open(new_path, "rb") as file:
        os.fsync(file.fileno())
    notice = None
    if defect:
        quarantine_path = f"{path}{_QUARANTINE_SUFFIX}{time.strftime('%Y%m%d')}-{os.urandom(3).hex()}"
        notice = (
            f"The database was corrupt ({defect}) and was moved to {quarantine_path}, which you may delete. "
            f"{_RUNS_KEPT if has_runs else _RUNS_LOST} Captured sources, profiles and site rules are unaffected."
        )
        post_notice(state, notice)
        for suffix in reversed(_FILE_SUFFIXES):
            with suppress(FileNotFoundError):
                os.rename(path + suffix, quarantine_path + suffix)
    _delete_database_files(path)  # SQLite would apply a remaining write-ahead log to the new file.
    os.rename(new_path, path)
    return notice


def list_quarantined_files(state: StateDirectory) -> list[str]:
    path = Path(state.database_path)
    return sorted(file.name for file in path.parent.glob(f"{path.name}{_QUARANTINE_SUFFIX}*"))


def _copy_intact_tables(source_path: str, target: sqlite3.Connection, tables: list[str]) -> bool:
    """Copy all of `tables` or none, since they refer to each other. Return whether they were copied."""
    if not os.path.getsize(source_path) or find_table_corruption(source_path, tables):
        return False
    with closing(connect_without_checkpoint(source_path)) as source:
        source.execute("PRAGMA writable_schema = ON")
        if has_pending_migrations(sqlite_utils.Database(source, execute_plugins=False)):
            return False
        try:
            target.execute("BEGIN")
            with target:
                for table in tables:
                    rows = source.execute(f"SELECT * FROM {table}")
                    placeholders = ", ".join("?" * len(rows.description))
                    target.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise
            return False
    return True


def _delete_database_files(path: str) -> None:
    for suffix in _FILE_SUFFIXES:
        Path(path + suffix).unlink(missing_ok=True)
