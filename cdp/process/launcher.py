"""The managed Chrome: finding the executable, launching it, identifying its processes and closing it.

Its command line has a switch that is derived from its owner and its user data directory. Only that switch, never
a pid file or a port, identifies it, also after its owner has crashed.
"""

import asyncio
import hashlib
import os
import selectors
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..connection import Connection
from ..errors import ChromeError
from ..transports import ChromePipes, WebSocketTransport
from .accounts import has_other_login_accounts
from .discovery import fetch_websocket_url
from .headless import has_display

DEFAULT_PORT = 9322
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_SESSION_TYPE")
_DISPLAY_FAILURE_MESSAGE = "The platform failed to initialize"
_PIPE_SWITCH = "--remote-debugging-pipe"
# Chrome reads descriptor 3 and writes descriptor 4. `Popen` can assign only the three standard descriptors.
_PIPE_WRAPPER = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh")
_START_TIMEOUT_SECONDS = 60
_CLOSE_TIMEOUT_SECONDS = 10
_SOCKET_CLOSE_TIMEOUT_SECONDS = 5
# On macOS, psutil raises the last three for a process that starts or exits while it is read.
_PROCESS_READ_ERRORS = (psutil.Error, OSError, RuntimeError, SystemError)
_EXECUTABLE_NAMES = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "microsoft-edge",
    "brave-browser",
    "/opt/google/chrome/chrome",
    "/usr/bin/chromium",
    "/snap/bin/chromium",
    *(
        f"{directory}/{app}.app/Contents/MacOS/{app}"
        for app in ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser")
        for directory in ("/Applications", "~/Applications")
    ),
)


def find_chrome(executable: str | None = None, path: str | None = None) -> str:
    for name in [executable] if executable else _EXECUTABLE_NAMES:
        if resolved_path := shutil.which(os.path.expanduser(name), path=path):
            return resolved_path
    cause = f"{executable} is not an executable." if executable else "No Chrome or Chromium was found."
    raise ChromeError(
        "browser_not_found",
        f"{cause} Install Chrome, or name it with LOCAL_SEARCH_CHROME or "
        "`lsearch connect --managed --browser-path PATH`.",
    )


def is_port_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


@dataclass(frozen=True)
class ManagedChrome:
    directory: Path
    owner_id: str

    @property
    def relaunch_marker(self) -> Path:
        """A file that exists while the user expects this Chrome to be open, although it exits with its owner."""
        return self.directory / f"lsearch-relaunch-{self.owner_id}"

    def get_owner_switch(self, directory: Path) -> str:
        identity = os.fsencode(f"{self.owner_id}\0{directory}")
        return f"--lsearch-owner={hashlib.sha256(identity).hexdigest()[:16]}"

    def find_processes(self) -> list[psutil.Process]:
        """Return the browser process, preceded by any wrapper script that is still waiting for it."""
        # The directory may be named by a symbolic link or by its target.
        switches = {self.get_owner_switch(path) for path in (self.directory, self.directory.resolve())}
        return [
            process
            for process in psutil.process_iter()
            if not switches.isdisjoint(arguments := _get_command_arguments(process))
            and not any(argument.startswith("--type=") for argument in arguments)
        ]

    def uses_pipe(self) -> bool:
        return any(_PIPE_SWITCH in _get_command_arguments(process) for process in self.find_processes())

    def find_address(self) -> tuple[str, int] | None:
        """Read the process's own sockets, so that another server on the port is never mistaken for it."""
        for process in self.find_processes():
            with suppress(*_PROCESS_READ_ERRORS):
                for connection in process.net_connections("tcp"):
                    if connection.status == psutil.CONN_LISTEN and connection.laddr:
                        return connection.laddr.ip, connection.laddr.port
        return None

    def find_endpoint(self, stall_timeout: float | None = None) -> str | None:
        if not (address := self.find_address()):
            return None
        host, port = address
        return fetch_websocket_url(f"[{host}]:{port}" if ":" in host else f"{host}:{port}", stall_timeout)

    def launch_browser(
        self,
        executable: str,
        *,
        port: int | None,
        headless: bool,
        desktop_env: Mapping[str, str],
        requires_port: bool = False,
    ) -> str | ChromePipes:
        """Start Chrome and return its websocket URL or pipes. `desktop_env` has the desktop session's variables."""
        headless = headless or not has_display(desktop_env)
        # Every local user can connect to a port. A pipe sets navigator.webdriver, which breaks some sign-ins.
        uses_port = requires_port or not (headless or has_other_login_accounts())
        if uses_port and port and not is_port_free(port):
            raise ChromeError("invalid_argument", f"Port {port} is in use. Choose another with --port.")
        self.directory.resolve().mkdir(mode=0o700, parents=True, exist_ok=True)
        # A killed Chrome's socket closes shortly after the process exits. A new Chrome would overwrite its link.
        deadline = time.monotonic() + _SOCKET_CLOSE_TIMEOUT_SECONDS
        while self._is_profile_locked() and time.monotonic() < deadline:
            time.sleep(0.02)
        self.remove_stale_files()
        command = [
            *(() if uses_port else _PIPE_WRAPPER),
            executable,
            f"--user-data-dir={self.directory.resolve()}",
            # Port 0 would also set navigator.webdriver.
            f"--remote-debugging-port={port or next(filter(is_port_free, range(DEFAULT_PORT, 65536)))}"
            if uses_port
            else _PIPE_SWITCH,
            self.get_owner_switch(self.directory.resolve()),
            "--no-first-run",
            "--no-default-browser-check",
            "--hide-crash-restore-bubble",
            *(["--headless"] if headless else []),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            "about:blank",
        ]
        environment = {name: value for name, value in os.environ.items() if name not in _DISPLAY_VARIABLES}
        with tempfile.TemporaryFile(dir=self.directory) as stderr_file:
            child = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.DEVNULL if uses_port else subprocess.PIPE,
                stdout=subprocess.DEVNULL if uses_port else subprocess.PIPE,
                stderr=stderr_file,
                env={**environment, **desktop_env},
                start_new_session=True,
            )
            if endpoint := self.wait_for_endpoint(child) if uses_port else _wait_for_pipes(child):
                return endpoint
            child.kill()
            stderr_file.seek(0)
            output = " ".join(stderr_file.read().decode(errors="replace").split())
        if not headless and _DISPLAY_FAILURE_MESSAGE in output:  # The display server rejected Chrome.
            return self.launch_browser(
                executable, port=port, headless=True, desktop_env=desktop_env, requires_port=requires_port
            )
        if not uses_port and "pipe file descriptors" in output:
            raise ChromeError(
                "browser_connection_failed",
                f"{executable} does not pass file descriptors 3 and 4 to Chrome. Name Chrome itself with "
                "--browser-path, or run `lsearch connect --managed --port N`, which other local users can reach.",
            )
        output = output[-300:]
        raise ChromeError(
            "browser_connection_failed",
            f"{executable} did not start{f' ({output})' if output else ''}. Close any other Chrome that uses "
            f"{self.directory}, or choose another with `lsearch connect --managed --profile DIR`; "
            "a snap needs one that is not hidden.",
        )

    def wait_for_endpoint(
        self, child: subprocess.Popen[bytes] | None = None, stall_timeout: float | None = None
    ) -> str | None:
        """Return the websocket URL, waiting while Chrome starts. Return None if it is not running."""
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while time.monotonic() < deadline and ((child and child.poll() is None) or self.find_processes()):
            if endpoint := self.find_endpoint(stall_timeout):
                return endpoint
            time.sleep(0.04)
        return None

    async def close_browser(self, *, force: bool = False) -> list[int]:
        """Ask Chrome to quit, which saves its cookies. Return the pids that did not exit."""
        browsers = await asyncio.to_thread(self.find_processes)
        process_tree = set(browsers)
        for browser in browsers:
            with suppress(psutil.Error):
                process_tree.update(browser.children(recursive=True))
        for process in process_tree:
            with suppress(psutil.Error):
                process.resume()  # A suspended Chrome cannot save its cookies.
        if await self._request_exit(browsers):
            process_tree = await _wait_for_exit(process_tree)
        for send_signal in (psutil.Process.terminate, psutil.Process.kill)[: 1 + force]:
            for process in process_tree:
                with suppress(psutil.Error):  # psutil rejects a pid that was reused.
                    send_signal(process)
            process_tree = await _wait_for_exit(process_tree)
        self.remove_stale_files()
        return sorted(process.pid for process in process_tree)

    async def _request_exit(self, browsers: list[psutil.Process]) -> bool:
        """Return whether there was a way to ask."""
        if await asyncio.to_thread(self.uses_pipe):
            # Only the owner has the pipe. Unlike SIGTERM, SIGINT makes Chrome quit as from its menu.
            for browser in browsers:
                with suppress(psutil.Error):
                    if set(browsers).isdisjoint(browser.children()):  # Otherwise it is a wrapper script.
                        browser.send_signal(signal.SIGINT)
            return True
        if endpoint := await asyncio.to_thread(self.find_endpoint):
            with suppress(ChromeError, TimeoutError):
                async with asyncio.timeout(_CLOSE_TIMEOUT_SECONDS):
                    transport = await WebSocketTransport.open_url(endpoint, timeout=_CLOSE_TIMEOUT_SECONDS)
                    with closing(transport):
                        await Connection(transport).root_session.send_command("Browser.close")
        return endpoint is not None

    def find_stale_files(self) -> list[Path]:
        """Return what a killed Chrome leaves: its lock links, and the temporary directory of its socket."""
        links = [link for link in self.directory.glob("Singleton*") if link.is_symlink()]
        if not links or self.find_processes() or self._is_profile_locked():
            return []
        sockets = [link.readlink() for link in links if link.name == "SingletonSocket"]
        return [*(path.parent for path in sockets if path.parent.is_dir()), *links]

    def remove_stale_files(self) -> None:
        for path in self.find_stale_files():
            with suppress(OSError):
                if path.is_symlink():
                    path.unlink()
                else:
                    for entry in path.glob("Singleton*"):
                        entry.unlink()
                    path.rmdir()

    def _is_profile_locked(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(os.readlink(self.directory / "SingletonSocket"))
            except OSError:
                return False
        return True


def _wait_for_pipes(child: subprocess.Popen[bytes]) -> ChromePipes | None:
    """Return the pipes when Chrome has replied to a command, or None if it exits or does not reply."""
    assert child.stdin and child.stdout
    with suppress(BrokenPipeError), selectors.DefaultSelector() as selector:
        child.stdin.write(b'{"id":0,"method":"Browser.getVersion"}\0')
        selector.register(child.stdout, selectors.EVENT_READ)
        while selector.select(_START_TIMEOUT_SECONDS) and (data := child.stdout.read(4096)):
            if data.endswith(b"\0"):
                return ChromePipes(child.stdin, child.stdout)
    child.stdin.close()
    child.stdout.close()
    with suppress(subprocess.TimeoutExpired):
        child.wait(_CLOSE_TIMEOUT_SECONDS)  # It may not have written the cause to stderr yet.
    return None


def _get_command_arguments(process: psutil.Process) -> list[str]:
    try:
        return " ".join(process.cmdline()).split()  # Chrome rewrites its command line as one string.
    except _PROCESS_READ_ERRORS:
        return []


async def _wait_for_exit(processes: set[psutil.Process]) -> set[psutil.Process]:
    deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
    while (processes := set(filter(_is_alive, processes))) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return processes


def _is_alive(process: psutil.Process) -> bool:
    try:
        if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            return True
        process.wait(0)  # Reaps it, if it is our child.
    except psutil.Error:
        pass
    return False
