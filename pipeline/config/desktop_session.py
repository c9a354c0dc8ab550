"""The Linux desktop session in which a managed Chrome starts: the client's, the saved one, or the login's.

An MCP host passes little more than `HOME` and `PATH`. Without a display, Chrome is headless. Without the session
bus and the desktop's name, it cannot get its key from the keyring, and discards its encrypted cookies.
"""

import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .os_compat import DESKTOP_NAME_VARIABLES, DESKTOP_VARIABLES
from .state_directory import StateDirectory

type Environment = Mapping[str, str]

HEADLESS_WARNING = (
    "The managed Chrome is headless, which search engines block more often. For a window, run "
    "`lsearch cleanup --kill`, then `lsearch connect --managed` in a terminal of your desktop session."
)
_SESSION_FILE = "desktop.json"
_BUS_VARIABLE = "DBUS_SESSION_BUS_ADDRESS"
_RUNTIME_VARIABLE = "XDG_RUNTIME_DIR"
_PROBE_TIMEOUT_SECONDS = 2
_X11_BASE_PORT = 6000


def resolve_desktop_session(state: StateDirectory, client_env: Environment) -> dict[str, str]:
    """Return the desktop variables for Chrome. They name no display that is gone."""
    if sys.platform == "darwin":
        return {}
    sessions = [client_env, _load_session(state)]
    runtime_directory = _select_runtime_directory(
        [*sessions, {_RUNTIME_VARIABLE: f"/run/user/{os.getuid()}"}]
    )
    if runtime_directory:
        sessions += _find_login_sessions(runtime_directory, client_env.get("PATH", os.defpath))
    return _merge_sessions(sessions)


def save_desktop_session(state: StateDirectory, client_env: Environment) -> None:
    """Save the client's desktop variables. Those that it lacks keep their saved values."""
    if sys.platform == "darwin" or not _select_variables(client_env, DESKTOP_VARIABLES):
        return
    with state.acquire_lock("desktop"):
        saved_session = _load_session(state)
        if (session := _merge_sessions([client_env, saved_session])) != saved_session:
            state.write_file(_SESSION_FILE, json.dumps(session, indent=2))


def _load_session(state: StateDirectory) -> dict[str, str]:
    try:
        stored: dict[str, Any] = json.loads(Path(state.get_path(_SESSION_FILE)).read_bytes())
        session = {name: stored[name] for name in DESKTOP_VARIABLES if isinstance(stored.get(name), str)}
    except OSError, ValueError, AttributeError:
        return {}
    # Each login can have a new authority file, while its display has the same number as the last one's.
    if "XAUTHORITY" in session and not os.path.exists(session["XAUTHORITY"]):
        session.pop("DISPLAY", None)
    return session


def _find_login_sessions(runtime_directory: str, search_path: str) -> list[Environment]:
    """Return the environment of the user's systemd instance, then that of the standard socket names."""
    base = {_RUNTIME_VARIABLE: runtime_directory}
    if Path(runtime_directory, "bus").is_socket():
        base[_BUS_VARIABLE] = f"unix:path={runtime_directory}/bus"
    output = ""
    if Path(runtime_directory, "systemd").is_dir():
        with suppress(OSError, subprocess.SubprocessError):
            output = subprocess.run(
                ["systemctl", "--user", "show-environment"],
                env={**base, "PATH": search_path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_PROBE_TIMEOUT_SECONDS,
            ).stdout
    # systemctl prints a value that has shell metacharacters as $'value'.
    assignments = re.findall(r"(?m)^(\w+)=(?:\$')?(.*?)'?$", output)
    wayland_sockets = sorted(Path(runtime_directory).glob("wayland-[0-9]"))
    return [base | dict(assignments), *(base | {"WAYLAND_DISPLAY": path.name} for path in wayland_sockets)]


def _merge_sessions(sessions: list[Environment]) -> dict[str, str]:
    """Take each of the desktop's name, the runtime directory, the bus and the display from the first that has it."""
    desktop_names = (_select_variables(session, DESKTOP_NAME_VARIABLES) for session in sessions)
    merged = next(filter(None, desktop_names), dict[str, str]())
    if runtime_directory := _select_runtime_directory(sessions):
        merged[_RUNTIME_VARIABLE] = runtime_directory
    if addresses := [session[_BUS_VARIABLE] for session in sessions if session.get(_BUS_VARIABLE)]:
        merged[_BUS_VARIABLE] = next(filter(_is_bus_listening, addresses), addresses[0])
    displays = (_select_display(session, runtime_directory or "") for session in sessions)
    return merged | next(filter(None, displays), dict[str, str]())


def _select_variables(session: Environment, names: Iterable[str]) -> dict[str, str]:
    return {name: session[name] for name in names if session.get(name)}


def _select_runtime_directory(sessions: list[Environment]) -> str | None:
    return next(filter(os.path.isdir, (session.get(_RUNTIME_VARIABLE, "") for session in sessions)), None)


def _select_display(session: Environment, runtime_directory: str) -> dict[str, str]:
    """Return the variables of the display servers of `session` that accept a connection."""
    display: dict[str, str] = {}
    if _is_x11_listening(session.get("DISPLAY", "")):
        display = {"DISPLAY": session["DISPLAY"], "XDG_SESSION_TYPE": "x11"}
        if os.path.exists(session.get("XAUTHORITY", "")):
            display["XAUTHORITY"] = session["XAUTHORITY"]
    if name := session.get("WAYLAND_DISPLAY"):
        path = os.path.join(session.get(_RUNTIME_VARIABLE, runtime_directory), name)
        if _is_socket_listening(path):
            # Chrome selects its display backend by XDG_SESSION_TYPE.
            if not display or session.get("XDG_SESSION_TYPE") == "wayland":
                display["XDG_SESSION_TYPE"] = "wayland"
            display["WAYLAND_DISPLAY"] = name if path == os.path.join(runtime_directory, name) else path
    return display


def _is_x11_listening(display: str) -> bool:
    if not (match := re.fullmatch(r"(.*):(\d{1,4})(?:\.\d+)?", display)):
        return False
    host, number = match[1], int(match[2])
    if host in ("", "unix"):
        path = f"/tmp/.X11-unix/X{number}"
        return _is_socket_listening(path) or _is_socket_listening(f"\0{path}")
    try:
        socket.create_connection((host, _X11_BASE_PORT + number), _PROBE_TIMEOUT_SECONDS).close()
    except OSError, ValueError:
        return False
    return True


def _is_bus_listening(address: str) -> bool:
    return any(
        _is_socket_listening(("\0" if kind == "abstract" else "") + unquote(name))
        for kind, name in re.findall(r"\b(path|abstract)=([^,;]+)", address)
    )


def _is_socket_listening(path: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(_PROBE_TIMEOUT_SECONDS)
        probe.connect(path)
        return True
    return False
