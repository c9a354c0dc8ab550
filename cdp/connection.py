"""One connection shared by all tabs. Matches replies to commands and dispatches events to listeners.

One watchdog timer enforces the deadlines of all pending commands. It tells a slow command from a stalled Chrome
with a probe that the browser process answers by itself. It counts its own ticks, not the clock, so time in which
this process is suspended or busy is excluded.
"""

import asyncio
import itertools
import json
import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar
from typing import Any, NamedTuple

from .errors import (
    BrowserDisconnectedError,
    BrowserUnresponsiveError,
    ChromeError,
    ProtocolError,
    TabClosedError,
)
from .transports import Transport

type Json = dict[str, Any]
type EventListener = Callable[[Json], None]

logger = logging.getLogger(__name__)

WATCHDOG_INTERVAL_SECONDS = 0.25
_PROBE_AFTER_SECONDS = 0.5
_MIN_STALL_SECONDS = 1
_COMMAND_GRACE_SECONDS = 60
"""Added to the stall timeout for a Chrome that responds, but not to one command. Callers' deadlines end earlier."""
_NAVIGATION_GRACE_SECONDS = 7200
"""`Page.navigate` stays pending while its response is paused, which includes the job's wait for a CPU slot."""

stall_timeout: ContextVar[float] = ContextVar("stall_timeout", default=15)
"""The seconds without any message from Chrome after which the current task's commands fail."""

# Chrome escapes every non-ASCII character. SQLite rejects a lone surrogate and lxml truncates text at one.
# Escaped backslashes and surrogate pairs are matched first so that they remain unchanged.
_SURROGATE_ESCAPE_PATTERN = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")


def decode_message(text: str) -> Json:
    if "\\ud" in text:
        text = _SURROGATE_ESCAPE_PATTERN.sub(lambda match: "\\ufffd" if match[1] else match[0], text)
    return json.loads(text)


class _PendingCommand(NamedTuple):
    session: Session
    method: str
    reply: asyncio.Future[Json]
    stall_timeout: float
    sent_at: float
    """In watchdog time."""


class Connection:
    LATE_REPLY_EVENT = "late_reply"
    """Emitted by the root session, with the result of a command that timed out or was cancelled."""

    def __init__(self, transport: Transport) -> None:
        self.closed_event = asyncio.Event()
        self.silent_seconds = 0.0
        """How long commands have been pending with no message from Chrome."""
        self.last_stall_at = -math.inf
        """The loop time at which Chrome was last silent, or this process was last suspended."""
        self._transport = transport
        self._loop = asyncio.get_running_loop()
        self._command_ids = itertools.count(1)
        self._pending_commands: dict[int, _PendingCommand] = {}
        self._sessions: dict[str | None, Session] = {}
        self._background_tasks: set[asyncio.Task[None]] = set()
        self._watchdog: asyncio.TimerHandle | None = None
        self._watchdog_time = self._last_busy_time = 0.0
        self.root_session = self.get_session(None)
        # Listeners must not inherit the `stall_timeout` of the request that opened the connection.
        self._reader_task = asyncio.create_task(self._read_messages(), context=Context())

    @property
    def is_silent(self) -> bool:
        """Whether the watchdog's probe is unanswered."""
        return self.silent_seconds > _PROBE_AFTER_SECONDS

    async def close(self) -> None:
        self._transport.close()
        await self._reader_task

    def check_stall_timeout(self) -> None:
        if self.silent_seconds >= stall_timeout.get():
            raise BrowserUnresponsiveError(self.silent_seconds)

    async def send_probe(self, timeout: float | None = None) -> None:
        """Return when the browser process responds. `timeout` replaces `stall_timeout`."""
        with stall_timeout.set(timeout or stall_timeout.get()):
            await self.root_session.send_command("Browser.getVersion")

    def get_session(self, session_id: str | None) -> Session:
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(self, session_id)
        return self._sessions[session_id]

    def spawn_task(self, coroutine: Coroutine[Any, Any, object]) -> None:
        """Run `coroutine` in the background. Suppress `ChromeError`: an event's tab may have closed."""

        async def run_suppressing_errors() -> None:
            with suppress(ChromeError):
                await coroutine

        task = asyncio.create_task(run_suppressing_errors())
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)

    async def send_command(self, session: Session, method: str, params: Json) -> Json:
        if self.closed_event.is_set():
            raise BrowserDisconnectedError
        if session.close_error:
            raise TabClosedError
        command_id = next(self._command_ids)
        message: Json = {"id": command_id, "method": method, "params": params}
        if session.id:
            message["sessionId"] = session.id
        reply: asyncio.Future[Json] = self._loop.create_future()
        self._pending_commands[command_id] = _PendingCommand(
            session, method, reply, stall_timeout.get(), self._watchdog_time
        )
        self._last_busy_time = self._watchdog_time
        if self._watchdog is None:
            self._watchdog = self._loop.call_later(WATCHDOG_INTERVAL_SECONDS, self._enforce_deadlines)
        try:
            await self._transport.send_message(json.dumps(message))
            return await reply
        finally:
            del self._pending_commands[command_id]

    def _enforce_deadlines(self) -> None:
        assert self._watchdog
        now = self._loop.time()
        if max(now - self._watchdog.when(), self.silent_seconds) >= _MIN_STALL_SECONDS:
            self.last_stall_at = now
        self._watchdog_time += WATCHDOG_INTERVAL_SECONDS
        if self._pending_commands:
            self._last_busy_time = self._watchdog_time
        # It keeps running between the commands of one page, to detect a suspension there too.
        is_idle = self._watchdog_time - self._last_busy_time > _MIN_STALL_SECONDS
        self._watchdog = (
            None if is_idle else self._loop.call_later(WATCHDOG_INTERVAL_SECONDS, self._enforce_deadlines)
        )
        if not self._pending_commands:
            return
        self.silent_seconds += WATCHDOG_INTERVAL_SECONDS
        if self.silent_seconds == _PROBE_AFTER_SECONDS:
            self.spawn_task(self.send_probe(math.inf))
        for _, method, reply, timeout, sent_at in self._pending_commands.values():
            if reply.done():
                continue
            limit = timeout + (
                _NAVIGATION_GRACE_SECONDS if method == "Page.navigate" else _COMMAND_GRACE_SECONDS
            )
            if self.silent_seconds >= timeout:
                reply.set_exception(BrowserUnresponsiveError(self.silent_seconds))
            elif self._watchdog_time - sent_at >= limit:
                reply.set_exception(
                    ChromeError("timeout", f"Chrome did not reply to {method} within {limit:g} s. Try again.")
                )

    async def _read_messages(self) -> None:
        try:
            while (text := await self._transport.receive_message()) is not None:
                self.silent_seconds = 0
                self._dispatch_message(decode_message(text))
        finally:
            self._transport.close()
            self.silent_seconds = 0
            self.closed_event.set()
            for session_id in list(self._sessions):
                self._close_session(session_id, BrowserDisconnectedError())

    def _dispatch_message(self, message: Json) -> None:
        if "id" in message:
            command = self._pending_commands.get(message["id"])
            if command is None or command.reply.done():
                self.root_session.emit_event(self.LATE_REPLY_EVENT, message.get("result", {}))
            elif "error" in message:
                command.reply.set_exception(
                    ProtocolError(f"Chrome returned an error: {message['error'].get('message')}")
                )
            else:
                command.reply.set_result(message.get("result", {}))
            return
        method, params, session_id = message["method"], message.get("params", {}), message.get("sessionId")
        if method == "Target.detachedFromTarget":
            self._close_session(params["sessionId"], TabClosedError())
        elif method == "Inspector.targetCrashed":
            self._close_session(session_id, TabClosedError())
        if session := self._sessions.get(session_id):
            session.emit_event(method, params)

    def _close_session(self, session_id: str | None, error: ChromeError) -> None:
        if session := self._sessions.pop(session_id, None):
            session.close_error = error
            for command in self._pending_commands.values():
                if command.session is session and not command.reply.done():
                    command.reply.set_exception(error)
            session.emit_event(Session.CLOSED_EVENT, {})


class Session:
    """The commands and events of one target, or of the browser itself when `id` is None."""

    CLOSED_EVENT = "ended"
    """Emitted once, when the target detaches or crashes, or the connection closes."""

    def __init__(self, connection: Connection, session_id: str | None) -> None:
        self.connection = connection
        self.id = session_id
        self.close_error: ChromeError | None = None
        self._listeners: defaultdict[str, list[EventListener]] = defaultdict(list)

    async def send_command(self, method: str, /, **params: Any) -> Json:
        return await self.connection.send_command(self, method, params)

    def send_command_nowait(self, method: str, /, **params: Any) -> None:
        """Send a command in the background and discard its reply."""
        self.connection.spawn_task(self.send_command(method, **params))

    def add_listener(self, event: str, listener: EventListener) -> None:
        self._listeners[event].append(listener)

    @contextmanager
    def scoped_listeners(self, listeners: dict[str, EventListener]) -> Generator[None]:
        for event, listener in listeners.items():
            self.add_listener(event, listener)
        try:
            yield
        finally:
            for event, listener in listeners.items():
                self._listeners[event].remove(listener)

    def emit_event(self, event: str, params: Json) -> None:
        for listener in tuple(self._listeners.get(event, ())):
            try:
                listener(params)
            except Exception:
                # An exception in one listener must not close the connection that all tabs share.
                logger.exception("A listener for %s failed", event)
