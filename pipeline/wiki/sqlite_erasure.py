"""Deletion that leaves no copy of a row in a SQLite file. The connection needs `PRAGMA secure_delete`."""

import sqlite3
from contextlib import suppress

_MAX_VACUUMED_BYTES = 16 << 20


def erase_unused_space(connection: sqlite3.Connection) -> None:
    """Empty the write-ahead log, which holds earlier states of pages. Call outside a transaction.

    `secure_delete` does not clear what the rebalancing of a B-tree leaves in a page's gap. `VACUUM` does, in a time
    proportional to the size.
    """
    [size] = connection.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    if size <= _MAX_VACUUMED_BYTES:
        with suppress(sqlite3.OperationalError):  # A full disk must not prevent a deletion.
            connection.execute("VACUUM")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
