"""The pages that a run stored or found gone, from its records."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..models.records import SourceSummary
from .capture_log import is_page_record
from .catalog import Catalog, get_text_field, open_catalog


def list_run_sources(directory: Path, index_root: Path, run_id: str) -> list[SourceSummary]:
    with open_catalog(directory, index_root) as catalog:
        return list(_iter_sources(catalog, run_id))


def _iter_sources(catalog: Catalog, run_id: str) -> Iterator[SourceSummary]:
    for record in catalog.list_run_records(run_id):
        if record["outcome"] == "gone" and (entry := catalog.get_entry(record.get("previous_page_id"))):
            path = os.path.join(catalog.directory, catalog.locate_file(entry.id, entry.path) or entry.path)
            yield {"outcome": "gone", "url": entry.url, "title": entry.title, "path": path}
        elif is_page_record(record):
            is_restored = record["outcome"] == "unchanged" and "previous_status" in record
            source: SourceSummary = {
                "outcome": "restored" if is_restored else record["outcome"],
                "url": record["url"],
                "title": record["title"],
                "path": os.path.join(catalog.directory, record["path"]),
            }
            if moved_from := get_text_field(record, "moved_from"):
                source["moved_from"] = moved_from
            yield source
