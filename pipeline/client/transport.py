"""The client side of the worker's socket: one JSON line out; progress lines, then a result or an error, in.

While it works on a request, the worker sends spaces as a heartbeat.
"""

import errno
import json
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
lazy import signal
lazy import subprocess

from ..config.state_directory import StateDirectory
from ..models.requests import ClientOptions
from .worker_process import (
    POLL_SECONDS,
    WORKER_MODULE,
    WorkerWatchdog,
    build_unresponsive_error,
    signal_worker,
)
lazy from ..errors import ErrorCode, LsearchError

CODE_LOCATION = [os.path.dirname(os.path.dirname(os.path.abspath(__file__))), os.stat(__file__).st_mtime_ns]
"""The `pipeline` directory and its installation time. With it, a worker detects a client with other code."""
# -P keeps the working directory, with the user's own modules, off sys.path. -Xutf8 overrides PYTHONUTF8=0.
PYTHON_COMMAND = [sys.executable, "-Xutf8", "-P", "-m"]
WORKER_COMMAND = [*PYTHON_COMMAND, WORKER_MODULE]
_MAX_ATTEMPTS = 3
_RECEIVE_BYTES = 1 << 18
_DENIAL_ERRNOS = (errno.EPERM, errno.EACCES, errno.EROFS)


class WorkerNotRunningError(Exception):
    pass


def encode_request(operation: str, arguments: object, options: ClientOptions) -> bytes:
    """Raises TypeError for an argument that is neither JSON nor a request dataclass."""

    def encode_dataclass(value: object) -> object:
        if not hasattr(value, "__dataclass_fields__"):
            raise TypeError(f"{type(value).__name__} is not JSON")
        return vars(value)

    # Workers of other installations read `operation` and `install`, so those keys must never change.
    message = {"operation": operation, "arguments": arguments, "caller": options, "install": CODE_LOCATION}
    return json.dumps(message, default=encode_dataclass).encode() + b"\n"


def send_request(
    state: StateDirectory,
    line: bytes,
    *,
    timeout: float,
    start_worker: bool = True,
    is_idempotent: bool = True,
    on_progress: Callable[[Any], None] | None = None,
) -> Any:
    """Send an encoded request and return its result.

    If no worker runs, start one, or raise `WorkerNotRunningError` if `start_worker` is false. If the worker
    dies before it replies, an idempotent request is sent to a new one. `timeout` bounds the worker's silence, not
    the request.
    """
    for _ in range(_MAX_ATTEMPTS):
        watchdog = WorkerWatchdog(state, timeout)
        with _connect_to_worker(state, start_worker, watchdog) as connection:
            response = _exchange_messages(state, connection, line, watchdog, on_progress)
        if response is None:
            if not is_idempotent:
                break
        elif "result" in response:
            return response["result"]
        elif response["error"]["code"] == ErrorCode.DATABASE_CORRUPT and is_idempotent:
            continue  # That worker has stopped, and the next one replaces the database.
        elif response["error"]["code"] != ErrorCode.WORKER_RESTARTING:
            raise LsearchError.from_json(response["error"])
    raise LsearchError(
        ErrorCode.WORKER_FAILED,
        f"The worker exited before it replied; see {state.get_path('worker.log')}. Try again, or continue a "
        "capture with `lsearch resume`.",
    )


def stop_worker(state: StateDirectory, options: ClientOptions) -> None:
    """Return when the worker has released its lease. Kill it if it does not respond."""
    signal_worker(state, signal.SIGCONT)
    watchdog = WorkerWatchdog(state, options.timeout)
    try:
        # No new worker may take the lease before it is seen free.
        with state.acquire_lock("start", watchdog.record_silence):
            with suppress(WorkerNotRunningError):  # It may be shutting down already.
                line = encode_request("stop", {}, options)
                send_request(state, line, timeout=options.timeout, start_worker=False)
            with state.acquire_lock("worker", watchdog.record_silence):
                pass
    except LsearchError as error:
        if error.code != ErrorCode.WORKER_UNRESPONSIVE:
            raise
        signal_worker(state, signal.SIGKILL)
        watchdog.record_activity()
        with state.acquire_lock("worker", watchdog.record_silence):
            pass


def connect_socket(state: StateDirectory) -> socket.socket | None:
    """Return None if no worker listens. Raise `worker_failed` if this process may not use the socket."""
    for _ in range(_MAX_ATTEMPTS):
        try:
            return _open_connection(state.socket_path)
        except PermissionError as error:
            raise _build_denial_error(state, error.strerror) from None
        except BlockingIOError, TimeoutError:
            raise build_unresponsive_error("to a full backlog of connections") from None
        except FileNotFoundError:
            # The macOS sandbox can report a denial as ENOENT. Retry, since a worker may just have started.
            if not os.path.exists(state.socket_path):
                return None
        except OSError:
            return None
    raise _build_denial_error(state, "it exists, but connect() does not find it")


def _open_connection(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(POLL_SECONDS)
    try:
        connection.connect(path)
    except OSError:
        connection.close()
        raise
    return connection


def _build_denial_error(state: StateDirectory, cause: str | None) -> LsearchError:
    return LsearchError(
        ErrorCode.WORKER_FAILED,
        f"Access to the worker's Unix socket {state.socket_path} is denied ({cause}). In an agent's sandbox, "
        "allow that socket, run the command outside the sandbox, or add `lsearch mcp` to the agent as an MCP "
        "server. Otherwise, check the permissions of its directory.",
    )


def _exchange_messages(
    state: StateDirectory,
    connection: socket.socket,
    line: bytes,
    watchdog: WorkerWatchdog,
    on_progress: Callable[[Any], None] | None,
) -> dict[str, Any] | None:
    """Return the final message, or None if the connection closed before it."""
    with suppress(ConnectionError):
        unsent = memoryview(line)
        try:
            while unsent:
                unsent = unsent[_retry_on_timeout(connection.send, unsent, watchdog) :]
        except PermissionError as error:
            raise _build_denial_error(state, error.strerror) from None
        for response in _receive_lines(connection, watchdog):
            message = json.loads(response)
            if "progress" not in message:
                return message
            if on_progress:
                on_progress(message["progress"])
    return None


def _receive_lines(connection: socket.socket, watchdog: WorkerWatchdog) -> Iterator[bytearray]:
    buffer = bytearray()
    while chunk := _retry_on_timeout(connection.recv, _RECEIVE_BYTES, watchdog):
        buffer += chunk
        if b"\n" in chunk:
            *lines, buffer = buffer.split(b"\n")
            yield from lines


def _retry_on_timeout[A, R](socket_call: Callable[[A], R], argument: A, watchdog: WorkerWatchdog) -> R:
    watchdog.record_activity()
    while True:
        with suppress(TimeoutError):
            return socket_call(argument)
        watchdog.record_silence()


def _connect_to_worker(state: StateDirectory, start_worker: bool, watchdog: WorkerWatchdog) -> socket.socket:
    if connection := connect_socket(state):
        return connection
    if not start_worker:
        raise WorkerNotRunningError
    try:
        return _start_and_connect(state, watchdog)
    except OSError as error:
        if error.errno not in _DENIAL_ERRNOS:
            raise
        raise _build_denial_error(state, str(error)) from None


def _start_and_connect(state: StateDirectory, watchdog: WorkerWatchdog) -> socket.socket:
    # Only one of several concurrent commands starts the worker.
    with state.acquire_lock("start", watchdog.record_silence):
        if connection := connect_socket(state):
            return connection
        _check_socket_access(f"{state.socket_path}~")
        error_output = _spawn_worker(state, watchdog)
        if connection := connect_socket(state):
            return connection
    if error_output.startswith("{"):
        raise LsearchError.from_json(json.loads(error_output)["error"])
    raise LsearchError(
        ErrorCode.WORKER_FAILED,
        f"The worker did not start ({error_output}). `lsearch worker run` shows its output.",
    )


def _check_socket_access(path: str) -> None:
    """Raise if a socket at `path` cannot be bound and connected. A worker would inherit this process's sandbox."""
    with suppress(FileNotFoundError):
        os.unlink(path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        try:
            listener.listen()
            _open_connection(path).close()
        finally:
            os.unlink(path)


def _spawn_worker(state: StateDirectory, watchdog: WorkerWatchdog) -> str:
    """Return the last line of its stderr, which the worker closes as soon as it listens."""
    process = subprocess.Popen(
        [*WORKER_COMMAND, state.root],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        text=True,
        errors="replace",
    )
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL_SECONDS)[1].strip().rpartition("\n")[2] or "no output"
        watchdog.record_silence()
