"""Deletes the titles and texts of removed pages from a Chrome profile that lsearch manages."""

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from ..urls import redact_url
from ..wiki.sqlite_erasure import erase_unused_space
from ..wiki.url_variants import get_variant_key

_CACHE_KEY_BYTES = 4096
"""A file of the HTTP cache starts with its key, which ends with the URL."""


def purge_chrome_profile(
    user_data_directory: Path, urls: Collection[str], addresses: Collection[str]
) -> None:
    """Delete the HTTP cache entries and saved sessions that contain one of `addresses`, and the titles of `urls`."""
    terms = [address.encode() for address in addresses]
    for pattern, size in (("*/Cache/Cache_Data/*_0", _CACHE_KEY_BYTES), ("*/Sessions/*", -1)):
        for path in user_data_directory.glob(pattern):
            with suppress(OSError), path.open("rb") as file:
                if any(map(file.read(size).__contains__, terms)):
                    path.unlink()
    for path in user_data_directory.glob("*/History"):
        # A running Chrome holds an exclusive lock on this database.
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(path, timeout=0, autocommit=True)) as connection,
        ):
            _clear_history_titles(connection, set(map(get_variant_key, urls)), addresses)


def _clear_history_titles(connection: sqlite3.Connection, keys: set[str], addresses: Collection[str]) -> None:
    row_ids = [
        row_id
        for address in addresses
        for row_id, url in connection.execute("SELECT id, url FROM urls WHERE instr(url, ?)", [address])
        if get_variant_key(redact_url(url)) in keys
    ]
    if row_ids:
        connection.execute("PRAGMA secure_delete = ON")
        connection.executemany("UPDATE urls SET title = '' WHERE id = ?", zip(row_ids))
        erase_unused_space(connection)
