"""Detection of a corrupt database. One that is locked, read-only, newer or on a full disk is not corrupt."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import sqlite_utils

from .migrations import SELECT_INVALID_JSON, has_pending_migrations, migrations

_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_WAL_MAGIC_PREFIX = b"\x37\x7f\x06"
_SELECT_COLUMNS = """
SELECT entry.name, info.name FROM sqlite_schema AS entry, pragma_table_info(entry.name) AS info
WHERE entry.type = 'table' AND entry.name NOT LIKE 'sqlite%'
"""


def is_corruption_error(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPTION_CODES


def find_corruption(path: str) -> str | None:
    """Return the defect of the database at `path`, or None if it is intact or missing."""
    if not Path(path).exists():
        return None
    if not Path(path).stat().st_size:  # SQLite would delete the write-ahead log and report no error.
        return "the file is empty"
    with suppress(FileNotFoundError), open(f"{path}-wal", "rb") as log_file:
        has_invalid_log = not _WAL_MAGIC_PREFIX.startswith(log_file.read(len(_WAL_MAGIC_PREFIX)))
        if has_invalid_log:
            return find_table_corruption(path) or "its write-ahead log is invalid"
    return find_table_corruption(path)


def find_table_corruption(path: str, tables: Iterable[str] | None = None) -> str | None:
    """Check `tables`, or the whole file. Raises for a database that is inaccessible or from a newer release."""
    with closing(connect_without_checkpoint(path)) as connection:
        try:
            if tables:
                connection.execute("PRAGMA writable_schema = ON")  # Also opens a truncated file.
            return _check_database(connection, [f"({table})" for table in tables] if tables else [""])
        except UnicodeDecodeError:
            return "its schema is not UTF-8"
        except sqlite3.DatabaseError as error:
            # These statements are valid for every intact database, so a generic error means a wrong schema.
            is_generic = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) == sqlite3.SQLITE_ERROR
            if is_generic or is_corruption_error(error):
                return ascii(str(error))[1:-1][:100]
            raise


def connect_without_checkpoint(path: str) -> sqlite3.Connection:
    """Closing the connection does not merge the write-ahead log into a file that may be corrupt."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
    return connection


def _check_database(connection: sqlite3.Connection, scopes: list[str]) -> str | None:
    if not connection.execute(
        "SELECT name FROM _sqlite_migrations WHERE migration_set = 'lsearch'"
    ).fetchall():
        return "it has no lsearch tables"
    # A corrupt migration name would otherwise look like a newer release's.
    if connection.execute("PRAGMA integrity_check(_sqlite_migrations)").fetchall() != [("ok",)]:
        return "its list of migrations is invalid"
    is_outdated = has_pending_migrations(sqlite_utils.Database(connection, execute_plugins=False))
    for scope in scopes:
        if connection.execute(f"PRAGMA integrity_check{scope}").fetchall() != [("ok",)]:
            return "SQLite's integrity check failed"
    if is_outdated:
        return None
    with closing(sqlite_utils.Database(memory=True, execute_plugins=False)) as expected:
        migrations.apply(expected)
        if set(expected.conn.execute(_SELECT_COLUMNS)) - set(connection.execute(_SELECT_COLUMNS)):
            return "a table or column is missing"
    return "a run has invalid data" if connection.execute(SELECT_INVALID_JSON).fetchall() else None
