"""The state directory and its files. Every command imports this module, so it has no costly import."""

import fcntl
import os
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
lazy import hashlib
lazy from pathlib import Path

from .os_compat import (
    MAX_SOCKET_PATH_BYTES,
    check_sqlite_version,
    create_private_directory,
    get_default_state_path,
    link_default_state_path,
    open_owner_only,
)

STATE_VARIABLE = "LOCAL_SEARCH_CONFIG_DIR"
_LOCK_POLL_SECONDS = 0.02


class StateDirectory:
    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        explicit_root = root or os.environ.get(STATE_VARIABLE)
        self._is_default = not explicit_root
        self.root = resolve_path(explicit_root or get_default_state_path())
        self.database_path = self.get_path("lsearch.db")

    def get_path(self, *names: str) -> str:
        return os.path.join(self.root, *names)

    @property
    def wiki_index_root(self) -> Path:
        return Path(self.root, "wiki")

    @property
    def owner_id(self) -> str:
        """Identifies the tabs and Chrome processes that belong to this state directory."""
        return hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]

    @property
    def socket_path(self) -> str:
        path = self.get_path("worker.sock")
        if len(os.fsencode(path)) <= MAX_SOCKET_PATH_BYTES:
            return path
        return os.path.join(create_private_directory(f"/tmp/lsearch-{os.getuid()}"), f"{self.owner_id}.sock")

    def create_root(self) -> None:
        check_sqlite_version()
        create_private_directory(self.root)
        if self._is_default:
            link_default_state_path(self.root)

    @contextmanager
    def acquire_lock(self, name: str, on_wait: Callable[[float], None] | None = None) -> Generator[None]:
        """Wait for a file lock, which the OS releases if the process dies.

        `on_wait` receives the seconds of each poll interval, and may raise to end the wait.
        """
        self.create_root()
        with open(self.get_path(f"{name}.lock"), "a", opener=open_owner_only) as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if on_wait else 0))
                    break
                except BlockingIOError:
                    assert on_wait
                    time.sleep(_LOCK_POLL_SECONDS)
                    on_wait(_LOCK_POLL_SECONDS)
            yield

    def write_file(self, name: str, text: str) -> str:
        """Replace a file atomically and return its path. Concurrent writers of `name` must hold a lock."""
        path = self.get_path(name)
        create_private_directory(os.path.dirname(path))
        with open(f"{path}.new", "w", encoding="utf-8", opener=open_owner_only) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)
        return path


def resolve_path(path: str | os.PathLike[str]) -> str:
    """Expand `~` and resolve symbolic links."""
    return os.path.realpath(os.path.expanduser(path))
