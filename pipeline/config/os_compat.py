"""Paths, permissions and library versions that depend on the operating system."""

import os
import stat
import sys
from contextlib import suppress
lazy import sqlite3

lazy from ..errors import ErrorCode, LsearchError

MAX_SOCKET_PATH_BYTES = 100
"""macOS allows 104 bytes, Linux 108."""
DESKTOP_NAME_VARIABLES = (
    "XDG_CURRENT_DESKTOP",
    "DESKTOP_SESSION",
    "GNOME_DESKTOP_SESSION_ID",
    "KDE_FULL_SESSION",
    "KDE_SESSION_VERSION",
)
"""Chrome on Linux selects the keyring that holds its cookie key by these."""
DESKTOP_VARIABLES = (
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_SESSION_TYPE",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    *DESKTOP_NAME_VARIABLES,
)
_LINUX_STATE_PATH = "~/.local/share/lsearch"
_STATE_LINK_PATH = "~/.local/share/lsearch.link"


def get_default_state_path() -> str:
    if sys.platform == "darwin":
        return "~/Library/Application Support/lsearch"
    if data_home := os.environ.get("XDG_DATA_HOME"):
        return os.path.join(data_home, "lsearch")
    # A state directory that has its own browser choice and site rules is never superseded.
    if os.path.isdir(os.path.expanduser(_STATE_LINK_PATH)) and not os.path.exists(
        os.path.expanduser(f"{_LINUX_STATE_PATH}/profiles.json")
    ):
        return _STATE_LINK_PATH
    return _LINUX_STATE_PATH


def link_default_state_path(root: str) -> None:
    """If `XDG_DATA_HOME` selected `root`, link to it for the clients that do not inherit that variable."""
    if sys.platform == "darwin" or not os.environ.get("XDG_DATA_HOME"):
        return
    link_path = os.path.expanduser(_STATE_LINK_PATH)
    if os.path.realpath(link_path) == root:
        return
    with suppress(OSError):  # The home directory may be read-only.
        if os.path.islink(link_path):
            os.unlink(link_path)
        if os.path.realpath(os.path.expanduser(_LINUX_STATE_PATH)) != root:
            os.makedirs(os.path.dirname(link_path), exist_ok=True)
            os.symlink(root, link_path)


def open_owner_only(path: str, flags: int) -> int:
    """An `opener` for `open` that creates the file with mode 0600."""
    return os.open(path, flags, 0o600)


def create_private_directory(path: str) -> str:
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
        status = os.lstat(path)
        if status.st_uid != os.geteuid() or status.st_mode & stat.S_ISVTX:
            raise PermissionError(0, "it is shared or belongs to another user")
        if status.st_mode & 0o077:
            os.chmod(path, 0o700)
    except OSError as error:
        raise LsearchError(
            ErrorCode.IO_ERROR,
            f"{path} cannot be the state directory ({error.strerror}). "
            "Set LOCAL_SEARCH_CONFIG_DIR to a directory that you own.",
        ) from None
    return path


def check_sqlite_version() -> None:
    """RETURNING and AS MATERIALIZED need SQLite 3.35. An older version would fail during a run."""
    if sqlite3.sqlite_version_info < (3, 35):
        raise LsearchError(
            ErrorCode.UNSUPPORTED,
            f"This Python has SQLite {sqlite3.sqlite_version}, and lsearch needs 3.35 or later. "
            "Install lsearch with another Python, such as one from `uv python install`.",
        )
