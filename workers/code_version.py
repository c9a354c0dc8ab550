"""Whether a client runs the same code as this worker. The version number is the same for all git revisions."""

import hashlib
import math
import os
import time
from contextlib import suppress
from pathlib import Path

from ..pipeline.client.transport import CODE_LOCATION

_SOURCE_SUFFIXES = (".py", ".js", ".json")
_MIN_SCAN_INTERVAL_SECONDS = 0.02
"""Less than a command takes to start, so that each command sees an earlier edit."""


class CodeVersion:
    """The worker checks the files itself, so the check adds nothing to a client's start-up."""

    def __init__(self) -> None:
        own_tree = _SourceTree(str(CODE_LOCATION[0]))
        self._digest = own_tree.get_digest()
        self._trees_by_directory = {str(CODE_LOCATION[0]): own_tree}

    def matches_client(self, code_location: list[object]) -> bool:
        directory = str(code_location[0])
        if directory not in self._trees_by_directory:
            self._trees_by_directory[directory] = _SourceTree(directory)
        return self._trees_by_directory[directory].get_digest() == self._digest


class _SourceTree:
    """The source files of one installation. They are hashed again only if their metadata has changed."""

    def __init__(self, pipeline_directory: str) -> None:
        self._root = Path(pipeline_directory).parent
        self._signatures: dict[str, object] = {}
        self._digest = b""
        self._scanned_at = -math.inf

    def get_digest(self) -> bytes:
        if time.monotonic() - self._scanned_at >= _MIN_SCAN_INTERVAL_SECONDS:
            if not self._signatures or any(
                _get_signature(path) != signature for path, signature in self._signatures.items()
            ):
                self._hash_files()
            self._scanned_at = time.monotonic()
        return self._digest

    def _hash_files(self) -> None:
        digest, signatures = hashlib.sha256(), dict[str, object]()
        for package in ("cdp", "pipeline", "workers"):
            for directory, subdirectories, names in (self._root / package).walk():
                subdirectories[:] = sorted(name for name in subdirectories if name != "__pycache__")
                signatures[str(directory)] = _get_signature(str(directory))  # Detects a new file.
                for name in sorted(names):
                    if name.endswith(_SOURCE_SUFFIXES) and not name.startswith("."):
                        path = directory / name
                        signatures[str(path)] = _get_signature(str(path))
                        with suppress(FileNotFoundError):
                            digest.update(os.fsencode(path.relative_to(self._root)) + path.read_bytes())
        self._digest, self._signatures = digest.digest(), signatures


def _get_signature(path: str) -> object:
    """Unlike the modification time, the change time cannot be preserved by a copy."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
