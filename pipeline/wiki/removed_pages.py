"""The markers in `_removed/`, which name the pages that a wiki directory must not hold.

A marker is in effect while its file exists, whatever the order of the log after a git merge. It holds only hashes,
and is named by its content, so two branches never conflict over one.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..errors import ErrorCode, LsearchError
from ..models.records import Record
from . import capture_log
lazy from ..urls import redact_url
lazy from .url_variants import get_variant_key

MARKER_DIRECTORY_NAME = "_removed"
REMOVED_FAILURE = LsearchError(
    ErrorCode.REMOVED, "The page was removed. Capture its URL to restore it."
).to_json()


@dataclass(frozen=True, slots=True)
class RemovedPages:
    markers_by_page_id: dict[str, list[Path]]
    markers_by_url_id: dict[str, list[Path]]

    def __bool__(self) -> bool:
        return bool(self.markers_by_page_id)

    def has_url(self, url: str) -> bool:
        """Return whether `url` led to a removed page. Queries, crawls and refreshes skip such a URL."""
        return bool(self) and compute_url_id(url) in self.markers_by_url_id

    def has_record(self, record: Record) -> bool:
        """Return whether `record` still has the content of a removed page, as after a git merge or a crash."""
        return capture_log.is_page_record(record) and record["page_id"] in self.markers_by_page_id

    def list_markers(self, page_ids: Iterable[str]) -> list[Path]:
        return [path for page_id in page_ids for path in self.markers_by_page_id.get(page_id, ())]

    def list_url_markers(self, url: str) -> list[Path]:
        return self.markers_by_url_id.get(compute_url_id(url), [])


def compute_url_id(url: str) -> str:
    return capture_log.compute_page_id(get_variant_key(redact_url(capture_log.replace_surrogates(url))))


def load_removed_pages(directory: Path) -> RemovedPages:
    """Costs one directory listing while the markers are unchanged."""
    marker_directory = directory / MARKER_DIRECTORY_NAME
    try:
        names = frozenset(os.listdir(marker_directory))
    except OSError:
        names = frozenset[str]()
    return _read_markers(marker_directory, names)


def write_marker(directory: Path, page_ids: Iterable[str], urls: Iterable[str]) -> None:
    """The caller must hold the directory lock."""
    marker = {"page_ids": sorted(set(page_ids)), "url_ids": sorted(set(map(compute_url_id, urls)))}
    content = capture_log.encode_json_file(marker)
    name = f"{capture_log.compute_sha256(content)[:16]}.json"
    capture_log.write_file_atomically(directory / MARKER_DIRECTORY_NAME / name, content)


@lru_cache(maxsize=8)
def _read_markers(marker_directory: Path, names: frozenset[str]) -> RemovedPages:
    pages = RemovedPages({}, {})
    for path in (marker_directory / name for name in names if name.endswith(".json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            marker = json.loads(path.read_bytes())
            for page_id in marker["page_ids"]:
                pages.markers_by_page_id.setdefault(page_id, []).append(path)
            for url_id in marker["url_ids"]:
                pages.markers_by_url_id.setdefault(url_id, []).append(path)
    return pages
