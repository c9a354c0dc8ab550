"""Erases removed pages from a wiki directory and its indexes.

The marker is the commit point. Each later step can be repeated, and the log, which lists what to erase, changes
last. So the same code completes an interrupted removal, and one that a git merge has partly undone.
"""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from ..models.records import PageRecord, Record, RemovedPage
from ..models.timestamps import format_timestamp
from . import capture_log
from .assets import ASSETS_DIRECTORY_NAME, delete_pending_asset, get_asset_entries
from .catalog import Catalog, RenamedFiles, delete_catalog_pages
from .index import delete_orphaned_indexes, delete_other_indexes
from .receipt_files import remove_receipt_files
from .record_builder import SCHEMA
from .removed_pages import REMOVED_FAILURE, load_removed_pages, write_marker
from .search import create_search_index, delete_search_pages

_REMOVAL_RUN_PREFIX = "removal_"
_KEPT_KEYS = (
    "seq", "schema", "outcome", "url", "title", "excerpt", "captured_at", "query", "connector", "path", "sha256",
    "run_id", "item", "id", "page_id",
)  # fmt: skip
_IN_LIST = "IN (SELECT value FROM json_each(?1))"
# A gone page has no aliases, but shares its file with the URLs that still serve its text.
_SAME_VERSION_SQL = f"""
SELECT other.page_id FROM page JOIN page AS other USING (sha256, id) WHERE page.page_id {_IN_LIST}
AND coalesce(page.alias_of, other.alias_of) IS NULL AND 'moved' NOT IN (page.status, other.status)
"""


@dataclass(frozen=True, slots=True)
class Article:
    """A page with its aliases and its earlier URLs."""

    records: dict[int, PageRecord]
    """By offset in the log, oldest first."""

    @property
    def page_ids(self) -> set[str]:
        return {record["page_id"] for record in self.records.values()}

    def list_pages(self) -> list[RemovedPage]:
        pages: dict[str, RemovedPage] = {}
        for record in self.records.values():
            page_id = record["page_id"]
            ids = pages.setdefault(page_id, {"url": record["url"], "page_id": page_id, "ids": []})["ids"]
            if record["id"] not in ids:
                ids.append(record["id"])
        return list(pages.values())

    def list_urls(self) -> set[str]:
        urls = (record.get(key) for record in self.records.values() for key in ("url", "requested_url"))
        return {url for url in urls if isinstance(url, str)}


def load_article(catalog: Catalog, page_id: str) -> Article:
    """A page that redirected to another text which the wiki already had is not an earlier URL of it."""
    page_ids = {page_id}
    while True:
        related_ids = catalog.fetch_rows(
            f"SELECT page_id FROM page WHERE alias_of {_IN_LIST} "
            f"UNION SELECT alias_of FROM page WHERE page_id {_IN_LIST} AND alias_of IS NOT NULL "
            f"UNION SELECT page_id FROM continuation WHERE previous_page_id {_IN_LIST} "
            f"UNION SELECT previous_page_id FROM continuation WHERE page_id {_IN_LIST} "
            f"UNION {_SAME_VERSION_SQL}",
            _encode_list(page_ids),
        )
        if not (new_ids := {related_id for (related_id,) in related_ids} - page_ids):
            break
        page_ids |= new_ids
    sql = f"SELECT DISTINCT offset FROM reference WHERE page_id {_IN_LIST} ORDER BY offset"
    offsets = catalog.fetch_rows(sql, _encode_list(page_ids))
    return Article({offset: catalog.read_page_record(offset) for (offset,) in offsets})


def load_articles(catalog: Catalog, page_ids: Iterable[str]) -> list[Article]:
    articles: list[Article] = []
    loaded_ids: set[str] = set()
    for page_id in page_ids:
        if page_id not in loaded_ids:
            articles.append(load_article(catalog, page_id))
            loaded_ids |= articles[-1].page_ids
    return articles


def list_unerased_page_ids(catalog: Catalog) -> list[str]:
    """Return the pages that have both a marker and content in the log."""
    if not (removed_pages := load_removed_pages(catalog.directory)):
        return []
    sql = f"SELECT page_id FROM page WHERE page_id {_IN_LIST}"
    return [page_id for (page_id,) in catalog.fetch_rows(sql, _encode_list(removed_pages.markers_by_page_id))]


def erase_articles(catalog: Catalog, log_file: BinaryIO, articles: list[Article]) -> None:
    """Erase `articles` and the unerased pages. The caller must hold the directory lock, and discard `catalog`."""
    articles = articles + load_articles(
        catalog, set(list_unerased_page_ids(catalog)).difference(*(article.page_ids for article in articles))
    )
    if not articles:
        return
    directory, removed_pages = catalog.directory, load_removed_pages(catalog.directory)
    records = {offset: record for article in articles for offset, record in article.records.items()}
    page_ids = {record["page_id"] for record in records.values()}
    shared_names = _find_shared_names(catalog, page_ids, records.values())
    own_records = [record for record in records.values() if record["id"] not in shared_names]
    titled_paths = _locate_files(catalog, own_records)
    # A removal that came with a merge has its record already.
    sql = f"SELECT page_id FROM item WHERE run_id > ?2 AND run_id < ?2 || '~' AND page_id {_IN_LIST}"
    announced_ids = {row[0] for row in catalog.fetch_rows(sql, _encode_list(page_ids), _REMOVAL_RUN_PREFIX)}
    announced_ids.intersection_update(removed_pages.markers_by_page_id)
    pages = [
        page for article in articles for page in article.list_pages() if page["page_id"] not in announced_ids
    ]
    last_seq = catalog.get_last_seq()

    for article in articles:
        if not article.page_ids <= removed_pages.markers_by_page_id.keys():
            write_marker(directory, article.page_ids, article.list_urls())
    _append_removal_records(directory, log_file, pages, last_seq)
    search_index = create_search_index(RenamedFiles(directory, catalog.index_root))
    delete_other_indexes(catalog.index, search_index)
    delete_orphaned_indexes(catalog.index_root)
    with search_index.edit_with_log(log_file), catalog.index.edit_with_log(log_file):
        search_index.erase_rows(lambda connection: delete_search_pages(connection, page_ids, titled_paths))
        remove_receipt_files(directory, own_records)
        _delete_assets(directory, own_records, shared_names)
        for _, path in titled_paths:
            path.unlink(missing_ok=True)
        capture_log.write_line_journal(
            directory, log_file, {offset: _build_erased_record(record) for offset, record in records.items()}
        )
        # These records also determine rows of other pages, which only a rebuild corrects.
        affects_other_pages = len(own_records) < len(records) or any(
            record.get("previous_page_id", record["page_id"]) not in page_ids for record in records.values()
        )
        catalog.index.erase_rows(
            lambda connection: not affects_other_pages and delete_catalog_pages(connection, page_ids)
        )
        capture_log.replay_line_journal(directory, log_file)


def _find_shared_names(catalog: Catalog, page_ids: set[str], records: Collection[PageRecord]) -> set[str]:
    """Return the version ids and asset paths of `records` that another page also has."""
    names = {record["id"] for record in records}
    names.update(entry["path"] for record in records for entry in get_asset_entries(record))
    rows = catalog.fetch_rows(
        f"SELECT name, page_id FROM reference WHERE name {_IN_LIST}", _encode_list(names)
    )
    return {name for name, page_id in rows if page_id not in page_ids}


def _locate_files(catalog: Catalog, records: list[PageRecord]) -> set[tuple[str, Path]]:
    """Return the title and the file of each of `records`, and of the user's renamed copies."""
    titles_by_id = {record["id"]: record["title"] for record in records}
    ids_by_path = {record["path"]: record["id"] for record in records}
    copies = catalog.locator.find_copies(ids_by_path, catalog.list_file_paths())
    return {(titles_by_id[version_id], catalog.directory / path) for path, version_id in copies.items()}


def _delete_assets(directory: Path, records: list[PageRecord], shared_names: set[str]) -> None:
    if (directory / ASSETS_DIRECTORY_NAME).is_symlink():
        return  # Another wiki may share its target.
    paths = {entry["path"] for record in records for entry in get_asset_entries(record)}
    delete_pending_asset(directory)
    for path in paths - shared_names:
        (directory / path).unlink(missing_ok=True)


def _append_removal_records(
    directory: Path, log_file: BinaryIO, pages: list[RemovedPage], last_seq: int
) -> None:
    run_id = _REMOVAL_RUN_PREFIX + os.urandom(6).hex()
    for number, page in enumerate(pages, 1):
        fields = {
            "seq": last_seq + number,
            "captured_at": format_timestamp(),
            "query": None,
            "connector": "remove",
        }
        record = _build_erased_record({**page, **fields, "run_id": run_id, "item": str(number)})
        capture_log.append_record(directory, log_file, {**record, "removed_ids": page["ids"]})


def _build_erased_record(record: Mapping[str, object]) -> Record:
    """It is shorter than any record with a file, which has two hashes."""
    fields = {**record, **dict.fromkeys(("title", "excerpt", "path", "sha256"))}
    fields |= {"schema": SCHEMA, "outcome": "removed"}
    return cast(
        Record, {**{key: fields[key] for key in _KEPT_KEYS if key in fields}, "error": REMOVED_FAILURE}
    )


def _encode_list(values: Iterable[str]) -> str:
    return json.dumps(list(values))
