"""Deletes the paths of removed pages from receipts, since a file name contains its page's title."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from ..models.records import PageRecord
from . import capture_log

RECEIPTS_DIRECTORY_NAME = "_receipts"

# The path of an item; or that of an entry of `files`, with the entry's hashes and its assets.
_PATH_FIELD = rb'"path": ?(?:%b)(?:(?P<hashes>(?:,\s*"\w*sha256": ?"\w+")+)(?:,\s*"assets": ?\[[^\]]*\])?)?'
# The entry remains, because git reports a conflict if two branches delete adjacent entries.
_ERASED_PATH_FIELD = rb'"path": null\g<hashes>'


def remove_receipt_files(
    directory: Path, records: Collection[PageRecord], pending_name: str = capture_log.PENDING_FILE_NAME
) -> None:
    """Edits the bytes, as parsing and encoding the receipt of a large run takes seconds."""
    names = {re.escape(capture_log.to_json(record["path"]).encode()) for record in records}
    pattern = re.compile(_PATH_FIELD % b"|".join(names))
    for run_id in {record["run_id"] for record in records}:
        path = directory / RECEIPTS_DIRECTORY_NAME / f"{run_id}.json"
        if "/" not in run_id and os.path.isfile(path):
            content = path.read_bytes()
            if len(new_content := pattern.sub(_ERASED_PATH_FIELD, content)) < len(content):
                capture_log.write_file_atomically(path, new_content, pending_name)
