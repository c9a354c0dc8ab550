"""The worker's private socket: one request on each connection, as `pipeline.client.transport` sends it."""

import asyncio
import json
import os
import select
import socket
import time
from contextlib import suppress

from ..pipeline.config import defaults
from ..pipeline.error_mapping import convert_exception
from ..pipeline.errors import ErrorCode, InvalidArgumentError, LsearchError
from ..pipeline.models.requests import ClientOptions
from ..pipeline.models.validation import decode_request
from ..pipeline.store.status import WORKER_STOPPED
from .code_version import CodeVersion
from .services.capture import ProgressCallback
from .worker import REQUEST_TYPES, Worker

_SHUTDOWN_GRACE_SECONDS = 5
_BACKLOG = 1024
_HEARTBEAT_SECONDS = 0.5


class Server:
    def __init__(self, worker: Worker, socket_path: str) -> None:
        self._worker = worker
        self._socket_path = socket_path
        self._code_version = CodeVersion()
        self._request_tasks: set[asyncio.Task[object]] = set()
        self._last_request_at = time.monotonic()
        self._listener = socket.socket(socket.AF_UNIX)
        self._server: asyncio.Server | None = None
        with suppress(FileNotFoundError):
            os.unlink(socket_path)
        self._listener.bind(socket_path)
        os.chmod(socket_path, 0o600)
        self._listener.listen(_BACKLOG)
        self._socket_inode = os.stat(socket_path).st_ino

    async def serve_requests(self) -> None:
        """Return when the worker is stopped, has been idle for `WORKER_IDLE_SECONDS`, or has lost its socket."""
        self._server = await asyncio.start_unix_server(
            self._handle_connection, sock=self._listener, limit=defaults.MAX_REQUEST_BYTES, backlog=_BACKLOG
        )
        stop_requested = self._worker.stop_requested
        while not stop_requested.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop_requested.wait(), defaults.WORKER_IDLE_SECONDS / 2)
            is_idle = (
                not self._request_tasks
                and not self._worker.is_busy
                and not self._worker.owns_browser
                and time.monotonic() - self._last_request_at > defaults.WORKER_IDLE_SECONDS
            )
            if is_idle or not self._owns_socket_path():
                stop_requested.set()

    def stop_listening(self) -> None:
        if self._owns_socket_path():
            os.unlink(self._socket_path)
        (self._server or self._listener).close()

    async def finish_requests(self, *, wait_for_completion: bool) -> None:
        if self._request_tasks and wait_for_completion:
            await asyncio.wait(self._request_tasks, timeout=_SHUTDOWN_GRACE_SECONDS)
        for task in self._request_tasks:
            task.cancel()
        while self._request_tasks:
            await asyncio.sleep(0.01)

    def _owns_socket_path(self) -> bool:
        try:
            return os.stat(self._socket_path).st_ino == self._socket_inode
        except OSError:
            return False

    async def _handle_connection(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send_message(key: str, value: object) -> None:
            if not writer.is_closing():
                writer.write(json.dumps({key: value}).encode() + b"\n")

        def send_heartbeat() -> None:
            nonlocal heartbeat
            if not writer.is_closing():
                writer.write(b" ")
                heartbeat = loop.call_later(_HEARTBEAT_SECONDS, send_heartbeat)

        line, loop = b"", asyncio.get_running_loop()
        with suppress(ValueError, ConnectionError):
            line = await reader.readline()
        if _has_peer_closed(writer):  # The client has reported a timeout, so its request must not run late.
            writer.close()
            return
        heartbeat = loop.call_later(_HEARTBEAT_SECONDS, send_heartbeat)
        task = asyncio.create_task(self._handle_line(line, lambda run: send_message("progress", run)))
        disconnected = asyncio.create_task(reader.read(1))
        disconnected.add_done_callback(
            lambda _: (disconnected.cancelled() or disconnected.exception(), task.cancel())
        )
        self._request_tasks.add(task)
        try:
            send_message("result", await task)
        except asyncio.CancelledError:
            fatal_error = self._worker.fatal_error
            send_message("error", fatal_error.to_json() if fatal_error else WORKER_STOPPED)
        except Exception as error:
            send_message("error", convert_exception(error).to_json())
        finally:
            heartbeat.cancel()
            disconnected.cancel()
            writer.close()
            self._request_tasks.discard(task)
            self._last_request_at = time.monotonic()

    async def _handle_line(self, line: bytes, on_progress: ProgressCallback) -> object:
        try:
            message = json.loads(line)
            operation = message["operation"]
            # These two never change, so that any installation can find and stop the worker of any other.
            if operation in ("ping", "stop"):
                if operation == "stop":
                    self._worker.stop_requested.set()
                return self._worker.get_status()
            if not self._code_version.matches_client(message["install"]):
                raise self._reject_other_installation()
            options = decode_request(ClientOptions, message["caller"])
            request = decode_request(REQUEST_TYPES[operation], message["arguments"])
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise InvalidArgumentError(
                "The worker did not understand the request. Use lsearch's own client."
            ) from None
        reply = self._worker.handle_request(request, options, on_progress)
        return await (reply if request.is_cancellable else asyncio.shield(reply))

    def _reject_other_installation(self) -> LsearchError:
        """An idle worker also stops, so that the client can start its own."""
        if self._worker.is_busy or len(self._request_tasks) > 1:
            return LsearchError(
                ErrorCode.WORKER_OUTDATED,
                "The worker runs another version of lsearch's code and is in use. Run `lsearch worker stop`, "
                "then this command again, and `lsearch resume` if a capture was running.",
            )
        self._worker.stop_requested.set()
        self.stop_listening()
        return LsearchError(
            ErrorCode.WORKER_RESTARTING,
            "The worker was from another installation and has stopped. Try again.",
        )


def _has_peer_closed(writer: asyncio.StreamWriter) -> bool:
    if writer.is_closing():
        return True
    poller = select.poll()
    poller.register(writer.get_extra_info("socket"), select.POLLHUP)
    return bool(poller.poll(0))
