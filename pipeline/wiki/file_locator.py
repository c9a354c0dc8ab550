"""Finds the file of a version by the `id` in its front matter, after the user renamed or moved it."""

import os
import re
import time
from collections.abc import Callable, Container, Iterator, Mapping
from pathlib import Path

from .capture_log import LOG_FILE_NAME, is_capture_path, replace_surrogates
from .markdown import SCHEMA, extract_body

_MAX_FRONT_MATTER_BYTES = 1 << 16
# An editor that rewrites the YAML may change the order of the keys and the quotes.
_ID_LINE = re.compile(rb"""^["']?id["']?:\s+["']?(cap_[0-9a-f]{16})\b""", re.M)
# Scans for a file that does not exist take at most a fifth of the time.
_SCAN_INTERVAL_FACTOR = 4


class FileLocator:
    """Searches the wiki directory and its subdirectories, except hidden ones, symbolic links and other wikis."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._paths_by_id: dict[str, str] = {}
        self._next_scan_at = 0.0

    def locate_file(
        self, version_id: str, path: str, list_known_paths: Callable[[], Container[str]] = tuple
    ) -> str | None:
        """Return the relative path of the version that was recorded at `path`, or None if it has no file.

        `list_known_paths` returns the paths of other versions, which a scan need not read.
        """
        if self.has_file(path):
            return path
        if (found := self._paths_by_id.get(version_id)) and _read_id(self.directory / found) == version_id:
            return found
        if not found and time.monotonic() < self._next_scan_at:
            return None
        return self.scan_files(list_known_paths).get(version_id)

    def find_copies(self, ids_by_path: Mapping[str, str], known_paths: Container[str]) -> dict[str, str]:
        """Return every file of the versions in `ids_by_path`, with its `id`. The `id` in a file overrides its path."""
        paths = (*filter(self.has_file, ids_by_path), *self._walk_files("", known_paths))
        found_ids = {
            path: _read_id(self.directory / path) or ids_by_path.get(path, "")
            for path in paths
            if path.endswith(".md") and os.path.isfile(self.directory / path)
        }
        version_ids = set(ids_by_path.values())
        return {path: version_id for path, version_id in found_ids.items() if version_id in version_ids}

    def has_file(self, path: str) -> bool:
        """A log is untrusted, so `path` may not lead through a symbolic link to another directory."""
        return (
            is_capture_path(path)
            and os.path.lexists(f"{self.directory}/{path}")
            and not (
                "/" in path and any((self.directory / part).is_symlink() for part in Path(path).parents[:-1])
            )
        )

    def scan_files(self, list_known_paths: Callable[[], Container[str]]) -> dict[str, str]:
        """Return the path of each capture file that is not at a known path, by `id`."""
        started_at = time.monotonic()
        paths = sorted(self._walk_files("", list_known_paths()), reverse=True)
        self._paths_by_id = {
            version_id: path
            for path in paths
            if is_capture_path(path)
            and path == replace_surrogates(path)
            and (version_id := _read_id(self.directory / path))
        }
        finished_at = time.monotonic()
        self._next_scan_at = finished_at + _SCAN_INTERVAL_FACTOR * (finished_at - started_at)
        return self._paths_by_id

    def _walk_files(self, prefix: str, known_paths: Container[str]) -> Iterator[str]:
        try:
            entries = os.scandir(self.directory / prefix)
        except OSError:
            return
        with entries:
            # Keeping an entry for each of 100,000 known files would double the time.
            unknown_entries = [entry for entry in entries if prefix + entry.name not in known_paths]
        if prefix and any(entry.name == LOG_FILE_NAME for entry in unknown_entries):
            return
        for entry in unknown_entries:
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            elif entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield from self._walk_files(f"{prefix}{entry.name}/", known_paths)


def _read_id(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            head = file.read(_MAX_FRONT_MATTER_BYTES)
    except OSError:
        return None
    front_matter = head.removesuffix(extract_body(head))
    id_match = _ID_LINE.search(front_matter)
    return id_match[1].decode() if id_match and SCHEMA.encode() in front_matter else None
