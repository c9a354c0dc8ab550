"""Whether a Chrome is, or would be, headless. Opens no websocket, so triggers no approval prompt."""

import os
import sys
from collections.abc import Mapping

lazy import psutil

lazy from .discovery import fetch_version_field


def has_display(desktop_env: Mapping[str, str]) -> bool:
    return sys.platform == "darwin" or "DISPLAY" in desktop_env or "WAYLAND_DISPLAY" in desktop_env


def is_process_headless(user_data_directory: str) -> bool | None:
    """Read the command line of the Chrome that has locked the directory. Return None if none is running."""
    try:
        pid = int(os.readlink(os.path.join(user_data_directory, "SingletonLock")).rpartition("-")[2])
    except OSError, ValueError:
        return None
    try:
        command_line = " ".join(psutil.Process(pid).cmdline())
    except psutil.Error, OSError, RuntimeError, SystemError:
        return None
    # A killed Chrome leaves its lock, and the pid may have been reused.
    return " --headless" in command_line if " --user-data-dir=" in command_line else None


def is_endpoint_headless(endpoint: str) -> bool:
    """A Chrome in approval mode publishes no user agent, and has a window."""
    return "Headless" in (fetch_version_field(endpoint, "User-Agent") or "")
