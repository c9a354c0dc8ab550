"""The URL under which a wiki cites a local file. It tells files apart without revealing their directories."""

import hashlib
import os
from pathlib import Path
from urllib.parse import quote

_PREFIX = "local://"


def build_local_file_url(path: Path, wiki_directory: Path) -> str:
    """The digest is of the path from the wiki, so a project keeps its URLs when it is moved or cloned."""
    path = path.resolve()
    relative_directory = os.path.relpath(path.parent, wiki_directory.resolve())
    digest = hashlib.sha256(os.fsencode(relative_directory)).hexdigest()[:12]
    return f"{_PREFIX}{digest}/{quote(os.fsencode(path.name))}"


def is_local_file_url(url: str) -> bool:
    return url.startswith(_PREFIX)
