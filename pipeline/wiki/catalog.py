"""The catalog: an index of the log with the current version and the status of each page.

Every URL has its own `page_id` and entry. An entry with `alias_of` is another URL of that page, and is not listed.
"""

import json
import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from ..errors import LsearchError
from ..models.records import PageRecord, PageStatus, Record
from ..urls import get_host
from . import capture_log
from .assets import get_asset_entries
from .file_locator import FileLocator
from .index import LogIndex, convert_index_errors
from .page_identity import compute_page_ids
from .url_variants import get_variant_key

# The hash of this text, SQL comments included, is the index file name: any edit forces a rebuild.
_INDEX_SCHEMA = """
CREATE TABLE IF NOT EXISTS item (run_id, item, offset, page_id, PRIMARY KEY (run_id, item)) WITHOUT ROWID;
-- The record that wrote each file.
CREATE TABLE IF NOT EXISTS file (id PRIMARY KEY, offset, sha256, path) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS file_by_text ON file (sha256, offset);
CREATE TABLE IF NOT EXISTS page (row INTEGER PRIMARY KEY, page_id UNIQUE, id, url, title, path, sha256, captured_at,
    seen_at, status, moved_to, alias_of, supersedes, offset, host, variant_key);
CREATE INDEX IF NOT EXISTS page_by_text ON page (sha256);
CREATE INDEX IF NOT EXISTS page_by_title ON page (title);
CREATE INDEX IF NOT EXISTS page_by_variant ON page (variant_key);
CREATE INDEX IF NOT EXISTS page_by_original ON page (alias_of) WHERE alias_of IS NOT NULL;
-- The version id, the requested URL and the assets of each record that has a file.
CREATE TABLE IF NOT EXISTS reference (name, page_id, offset, PRIMARY KEY (page_id, offset, name)) WITHOUT ROWID;
-- The pages that replaced another page in their first record, or with the same version.
CREATE TABLE IF NOT EXISTS continuation (page_id, previous_page_id, PRIMARY KEY (page_id, previous_page_id))
    WITHOUT ROWID;
-- Capture files that no record refers to, for example after git resets the log.
CREATE TABLE IF NOT EXISTS unrecorded_file (id PRIMARY KEY, path) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS counter (one INTEGER PRIMARY KEY, seq);
INSERT OR IGNORE INTO counter VALUES (1, 0);
"""
# After a git merge, two pages can name each other as their original. The later claim is ignored.
_UPSERT_PAGE_SQL = """
INSERT INTO page VALUES (NULL, :page_id, :id, :url, :title, :path, :sha256, :captured_at, :captured_at, 'current', NULL,
    (SELECT page_id FROM page WHERE page_id = :alias_of AND page_id != :page_id AND alias_of IS NULL),
    :supersedes, :offset, :host, :variant_key)
ON CONFLICT (page_id) DO UPDATE SET
    (captured_at, supersedes) = (iif(id = :id, captured_at, :captured_at), iif(id = :id, supersedes, :supersedes)),
    (id, url, title, path, sha256, seen_at, status, moved_to, alias_of, offset) =
    (:id, :url, :title, :path, :sha256, :captured_at, 'current', NULL, excluded.alias_of, :offset)
RETURNING alias_of
"""
# Bounds the work if thousands of URLs share a text or a title.
MAX_CANDIDATES = 32


class CatalogEntry(NamedTuple):
    """The current version of one URL."""

    row: int
    """Entries are numbered in the order of their first capture."""
    page_id: str
    id: str
    url: str
    title: str
    path: str
    """As recorded. `Catalog.locate_file` returns where the file is now."""
    sha256: str
    """Of the body without links to assets."""
    captured_at: str
    """When this version became the current one."""
    seen_at: str
    """The time of the latest record."""
    status: PageStatus
    moved_to: str | None
    alias_of: str | None
    supersedes: str | None
    offset: int
    """Of the latest record that has a file."""


class Catalog:
    """Queries of the log up to offset `end`."""

    def __init__(self, index: LogIndex, log_file: BinaryIO, end: int, locator: FileLocator) -> None:
        self.index, self._log_file, self._end, self.locator = index, log_file, end, locator
        self.directory, self.index_root = index.directory, index.index_root
        self._is_synced = False

    def fetch_rows(self, sql: str, *parameters: object) -> list[Any]:
        run_query = self.index.run_repeat_query if self._is_synced else self.index.run_query
        self._is_synced = True
        return run_query(
            self._log_file, self._end, lambda connection: connection.execute(sql, parameters).fetchall()
        )

    def select_entries(self, condition: str, *parameters: object, limit: int = -1) -> list[CatalogEntry]:
        sql = (
            f"SELECT {', '.join(CatalogEntry._fields)} FROM page WHERE {condition} ORDER BY row LIMIT {limit}"
        )
        return list(map(CatalogEntry._make, self.fetch_rows(sql, *parameters)))

    def get_entry(self, page_id: str | None) -> CatalogEntry | None:
        return next(iter(self.select_entries("page_id = ?", page_id)), None) if page_id else None

    def find_entry(self, url: str) -> CatalogEntry | None:
        """Return the entry of the page whose final URL was `url`."""
        url = capture_log.replace_surrogates(url)
        for rendered in (True, False) if "#" in url else (False,):
            for page_id in dict.fromkeys(reversed(compute_page_ids(url, self.index_root, rendered=rendered))):
                if entry := self.get_entry(page_id):
                    return entry
        return None

    def read_page_record(self, offset: int) -> PageRecord:
        """`offset` is from the `page` or `file` table."""
        return cast(PageRecord, capture_log.read_record_at(self._log_file, offset))

    def get_file_record(self, version_id: str) -> PageRecord | None:
        """Return the record that wrote the file of a version."""
        rows = self.fetch_rows("SELECT offset FROM file WHERE id = ?", version_id)
        return self.read_page_record(rows[0][0]) if rows else None

    def get_item_record(self, record: Record) -> Record | None:
        """Return the stored record with the `run_id` and `item` of `record`."""
        sql = "SELECT offset FROM item WHERE run_id = ? AND item = ?"
        return next(iter(self._read_records(self.fetch_rows(sql, record["run_id"], record["item"]))), None)

    def list_run_records(self, run_id: str) -> list[Record]:
        sql = "SELECT offset FROM item WHERE run_id = ? ORDER BY offset"
        return self._read_records(self.fetch_rows(sql, run_id))

    def get_last_seq(self) -> int:
        return self.fetch_rows("SELECT seq FROM counter")[0][0]

    def locate_file(self, version_id: str, path: str) -> str | None:
        """Return the relative path that the file recorded at `path` has now, or None if there is none."""
        return self.locator.locate_file(version_id, path, self.list_file_paths)

    def list_file_paths(self) -> set[str]:
        [(paths,)] = self.fetch_rows("SELECT json_group_array(path) FROM file")  # Faster than a row for each.
        return set(json.loads(paths))

    def _read_records(self, rows: Sequence[tuple[int]]) -> list[Record]:
        return [
            record for (offset,) in rows if (record := capture_log.read_record_at(self._log_file, offset))
        ]


class RenamedFiles:
    """`Catalog.locate_file` for a reader that opens the catalog only if a file is not at its recorded path."""

    def __init__(self, directory: Path, index_root: Path) -> None:
        self.directory, self.index_root = directory.absolute(), index_root
        self._locator = FileLocator(self.directory)

    def locate_file(self, version_id: str, path: str) -> str | None:
        return self._locator.locate_file(version_id, path, self._list_file_paths)

    def _list_file_paths(self) -> set[str]:
        with suppress(LsearchError), open_catalog(self.directory, self.index_root) as catalog:
            return catalog.list_file_paths()
        return set()


def create_catalog_index(directory: Path, index_root: Path) -> LogIndex:
    return LogIndex(
        directory, index_root, _INDEX_SCHEMA, _index_record, partial(_index_unrecorded_files, directory)
    )


@contextmanager
def open_catalog(directory: Path, index_root: Path) -> Generator[Catalog]:
    """Open the catalog for reading. This neither writes to `directory` nor holds its lock."""
    directory = directory.absolute()
    with (
        capture_log.open_for_reading(directory) as (log_file, end),
        convert_index_errors(index_root),
        closing(create_catalog_index(directory, index_root)) as index,
    ):
        yield Catalog(index, log_file, end, FileLocator(directory))


def delete_catalog_pages(connection: sqlite3.Connection, page_ids: Iterable[str]) -> bool:
    """Delete all but the `item` rows of pages that share no file with another."""
    for page_id in page_ids:
        for table in ("file", "unrecorded_file"):
            sql = f"DELETE FROM {table} WHERE id IN (SELECT name FROM reference WHERE page_id = ?)"
            connection.execute(sql, [page_id])
        for table in ("page", "reference", "continuation"):
            connection.execute(f"DELETE FROM {table} WHERE page_id = ?", [page_id])
    return True


def get_text_field(record: Record, key: str) -> str | None:
    """`parse_record` checks only the types of the required keys."""
    return value if isinstance(value := record.get(key), str) else None


def _index_record(connection: sqlite3.Connection, offset: int, record: Record) -> None:
    previous_page_id = get_text_field(record, "previous_page_id")
    values = [record["run_id"], record["item"], offset, get_text_field(record, "page_id") or previous_page_id]
    is_new_item = connection.execute("INSERT OR IGNORE INTO item VALUES (?, ?, ?, ?)", values).rowcount
    # A git merge repeats `seq` values. The counter follows the numbering of `export_records`.
    connection.execute("UPDATE counter SET seq = max(seq + ?, ?)", [is_new_item, record["seq"]])
    if capture_log.is_page_record(record):
        _index_page_record(connection, offset, record, previous_page_id)
    elif record.get("status") == "gone":
        sql = "UPDATE page SET status = 'gone', seen_at = coalesce(?, seen_at) WHERE page_id = ?"
        connection.execute(sql, [get_text_field(record, "captured_at"), previous_page_id])


def _index_page_record(
    connection: sqlite3.Connection, offset: int, record: PageRecord, previous_page_id: str | None
) -> None:
    values = {
        **record,
        **{key: get_text_field(record, key) for key in ("alias_of", "supersedes")},
        "sha256": get_text_field(record, "text_sha256") or record["sha256"],
        "offset": offset,
        "host": get_host(record["url"]),
        "variant_key": get_variant_key(record["url"]),
    }
    connection.execute("INSERT OR IGNORE INTO file VALUES (:id, :offset, :sha256, :path)", values)
    names = [record["id"], *(entry["path"] for entry in get_asset_entries(record))]
    if requested_url := get_text_field(record, "requested_url"):
        names.append(get_variant_key(requested_url))
    references = ((name, record["page_id"], offset) for name in names)
    connection.executemany("INSERT OR IGNORE INTO reference VALUES (?, ?, ?)", references)
    if previous_page_id:
        sql = (
            "INSERT OR IGNORE INTO continuation SELECT ?1, ?2 "
            "WHERE ?1 NOT IN (SELECT page_id FROM page) OR ?3 = (SELECT id FROM page WHERE page_id = ?2)"
        )
        connection.execute(sql, [record["page_id"], previous_page_id, record["id"]])
    [(alias_of,)] = connection.execute(_UPSERT_PAGE_SQL, values)
    original_id = alias_of or record["page_id"]
    if alias_of or previous_page_id:
        sql = "UPDATE page SET alias_of = ?1 WHERE alias_of IN (?2, ?3) AND page_id != ?1"
        connection.execute(sql, [original_id, record["page_id"], previous_page_id])
    if previous_page_id in (None, record["page_id"], original_id):
        return
    if "moved_from" in record:
        sql = "UPDATE page SET status = 'moved', moved_to = ?, seen_at = ? WHERE page_id = ?"
        connection.execute(sql, [record["url"], record["captured_at"], previous_page_id])
    else:
        connection.execute("UPDATE page SET alias_of = ? WHERE page_id = ?", [original_id, previous_page_id])


def _index_unrecorded_files(directory: Path, connection: sqlite3.Connection) -> None:
    recorded_paths = {path for (path,) in connection.execute("SELECT path FROM file")}
    paths_by_id = FileLocator(directory).scan_files(lambda: recorded_paths)
    connection.executemany("INSERT OR REPLACE INTO unrecorded_file VALUES (?, ?)", paths_by_id.items())
