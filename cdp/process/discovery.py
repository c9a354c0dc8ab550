"""Discovery of Chrome's DevTools endpoint. Opens no websocket, so triggers no approval prompt."""

import http.client
import json
import os
import socket
import stat
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import BrowserUnresponsiveError, ChromeError

_PROBE_TIMEOUT_SECONDS = 3
_PORT_FILE = "DevToolsActivePort"
_DEFAULT_APPROVAL_PORT = 9222
_MACOS_DATA_DIRECTORIES = ("Google/Chrome", "Chromium", "Microsoft Edge", "BraveSoftware/Brave-Browser")
_LINUX_DATA_DIRECTORIES = (
    "google-chrome",
    "chromium",
    "~/snap/chromium/common/chromium",
    "microsoft-edge",
    "BraveSoftware/Brave-Browser",
)


def find_user_data_directories(env: Mapping[str, str] | None = None) -> list[Path]:
    """Return the browser data directories: those with remote debugging enabled, the unreadable, then the rest."""
    env = os.environ if env is None else env
    if sys.platform == "darwin":
        directories = [Path.home() / "Library/Application Support" / name for name in _MACOS_DATA_DIRECTORIES]
    else:
        config_home = env.get("CHROME_CONFIG_HOME") or env.get("XDG_CONFIG_HOME")
        directories = [
            Path(config_home or Path.home() / ".config", Path(name).expanduser())
            for name in _LINUX_DATA_DIRECTORIES
        ]
    return sorted(
        filter(_may_be_directory, directories),
        key=lambda directory: (read_devtools_endpoint(directory) is None, not is_access_denied(directory)),
    )


def _may_be_directory(path: Path) -> bool:
    try:
        return stat.S_ISDIR(path.stat().st_mode)
    except OSError as error:
        return isinstance(error, PermissionError)


def is_access_denied(directory: Path) -> bool:
    """Return whether the port file in `directory` is unreadable, as on macOS without Full Disk Access."""
    try:
        (directory / _PORT_FILE).read_bytes()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def describe_denied_access(directory: Path) -> str:
    hint = (
        "Give your terminal or agent app Full Disk Access in System Settings > Privacy & Security"
        if sys.platform == "darwin"
        else "Get read permission for that directory (on macOS, Full Disk Access)"
    )
    return (
        f"Permission to read {directory / _PORT_FILE} is denied, and no Chrome that asks for approval listens "
        f"on port {_DEFAULT_APPROVAL_PORT}. {hint}, run `lsearch worker stop`, and connect again. Or run "
        "`lsearch connect ws://127.0.0.1:PORT/devtools/browser` with the port that "
        "chrome://inspect/#remote-debugging shows."
    )


def find_approval_endpoint(directory: Path) -> str | None:
    """Return the websocket URL of the Chrome that uses `directory`. If that is unreadable, try the default port."""
    if not is_access_denied(directory):
        return read_devtools_endpoint(directory)
    # A Chrome that publishes its URL was started with a debugging flag, so it is not the user's everyday one.
    if not _is_port_listening(_DEFAULT_APPROVAL_PORT) or fetch_websocket_url(str(_DEFAULT_APPROVAL_PORT)):
        return None
    return f"ws://127.0.0.1:{_DEFAULT_APPROVAL_PORT}/devtools/browser"  # Approval mode needs no browser id.


def _is_port_listening(port: int) -> bool:
    try:
        socket.create_connection(("127.0.0.1", port), _PROBE_TIMEOUT_SECONDS).close()
    except OSError, OverflowError:
        return False
    return True


def matches_any_directory(directory: str, directories: Iterable[str | Path]) -> bool:
    """Compare by inode: macOS paths are case-insensitive, and resolving a path does not normalize case."""
    return os.path.exists(directory) and any(
        os.path.exists(other) and os.path.samefile(directory, other) for other in directories
    )


def read_devtools_endpoint(directory: Path) -> str | None:
    """Return the websocket URL from `DevToolsActivePort`, or None if the port accepts no connection."""
    try:
        port, path = (directory / _PORT_FILE).read_text().split()
        return f"ws://127.0.0.1:{port}{path}" if _is_port_listening(int(port)) else None
    except OSError, ValueError:
        return None


def is_websocket_url(endpoint: str) -> bool:
    return endpoint.startswith(("ws://", "wss://"))


def fetch_websocket_url(endpoint: str, stall_timeout: float | None = None) -> str | None:
    """Return the websocket URL from `/json/version` at `endpoint`, which is a port or a URL.

    Return None if there is none, as with a Chrome that requires connection approval. With
    `stall_timeout`, raise if the port accepts the request and does not respond within that many seconds.
    """
    return fetch_version_field(endpoint, "webSocketDebuggerUrl", stall_timeout)


def fetch_version_field(endpoint: str, name: str, stall_timeout: float | None = None) -> str | None:
    address = f"127.0.0.1:{endpoint}" if endpoint.isdecimal() else endpoint
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        if parts.scheme not in ("http", "https", "ws", "wss") or not parts.hostname:
            raise ValueError(address)
        # Unlike urllib, http.client ignores proxy settings.
        connection_class = (
            http.client.HTTPSConnection if parts.scheme in ("https", "wss") else http.client.HTTPConnection
        )
        client = connection_class(parts.hostname, parts.port, timeout=_PROBE_TIMEOUT_SECONDS)
    except ValueError, http.client.InvalidURL:
        raise ChromeError(
            "invalid_argument",
            f"{endpoint!r} is not a valid endpoint. Specify a port, an http:// URL or a ws:// URL.",
        ) from None
    try:
        with closing(client):
            client.request("GET", "/json/version")
            client.sock.settimeout(stall_timeout or _PROBE_TIMEOUT_SECONDS)
            try:
                return str(json.load(client.getresponse())[name])
            except TimeoutError:
                if stall_timeout:
                    raise BrowserUnresponsiveError(stall_timeout) from None
                return None
    except OSError, http.client.HTTPException, ValueError, LookupError, TypeError:
        return None
