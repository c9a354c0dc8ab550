"""The file of a version: the one that exists, wherever it now is, or else one to write."""

import os
from itertools import chain

from ..models.records import PageRecord
from . import capture_log, markdown
from .capture_log import compute_sha256
from .catalog import Catalog


def assign_file(catalog: Catalog, record: PageRecord, body: bytes) -> bytes | None:
    """Set `path` and `file_sha256` of `record`. Return the file content if the file must be written."""
    if file_record := catalog.get_file_record(record["id"]):
        current_path = catalog.locate_file(record["id"], file_record["path"])
        record["path"], record["file_sha256"] = (
            current_path or file_record["path"],
            file_record["file_sha256"],
        )
        if current_path:
            return None
        if record["outcome"] == "unchanged":
            record["outcome"] = "new"
        restored_content = markdown.render_file(file_record, body)
        is_identical = compute_sha256(restored_content) == file_record["file_sha256"]
        if is_identical and capture_log.is_capture_file_name(record["path"]):
            return restored_content
    unrecorded_paths = [
        path
        for (path,) in catalog.fetch_rows("SELECT path FROM unrecorded_file WHERE id = ?", record["id"])
        if (catalog.directory / path).is_file()
    ]
    for file_name in chain(unrecorded_paths, markdown.generate_file_names(record)):
        path = catalog.directory / file_name
        if not os.path.lexists(path):
            content = markdown.render_file(record, body)
            record["path"], record["file_sha256"] = file_name, compute_sha256(content)
            return content
        if (
            path.is_file()
            and markdown.extract_body(existing_content := capture_log.read_capture_file(path)) == body
        ):
            record["path"], record["file_sha256"] = file_name, compute_sha256(existing_content)
            break
    return None
