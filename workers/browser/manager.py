"""The worker's browser connections: one for each browser. Only `connect` opens one that may prompt the user."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ...cdp.browser import Browser
from ...cdp.connection import Session, stall_timeout
from ...cdp.errors import BrowserDisconnectedError, BrowserUnresponsiveError, ChromeError
from ...cdp.process.discovery import (
    describe_denied_access,
    fetch_websocket_url,
    find_approval_endpoint,
    is_access_denied,
    is_websocket_url,
)
from ...cdp.process.launcher import ManagedChrome, find_chrome
from ...cdp.process.snap import relocate_for_snap
from ...cdp.tab import Tab
from ...cdp.transports import ChromePipes
from ...pipeline.config import defaults
from ...pipeline.config.desktop_session import resolve_desktop_session, save_desktop_session
from ...pipeline.config.profiles import Profile
from ...pipeline.config.state_directory import StateDirectory
from ...pipeline.errors import ErrorCode, InvalidArgumentError, LsearchError
from ...pipeline.models.records import RunTeardown
from ...pipeline.models.runs import JobContext, Run
from ...pipeline.store.database import Database
from ...pipeline.store.tabs import PooledTabRepository, TemporaryBrowserRepository
from .tab_pool import TabPool

_APPROVAL_CODES = (ErrorCode.BROWSER_APPROVAL_DENIED, ErrorCode.BROWSER_APPROVAL_TIMEOUT)
_MAX_STALLED_ATTEMPTS = 5
_STALLED_TIMEOUT_FRACTION = 0.5
"""A page is cut short before its timeout has passed, so a stall may have affected one that took this fraction."""


class StalledJobError(Exception):
    """A stall of Chrome or the worker used up a page's timeout. Handlers must not treat it as the page's error."""


async def run_with_stall_handling[T](context: JobContext, run_handler: Callable[[], Awaitable[T]]) -> T:
    """Run a job's handler. A batch job runs again after a stall, which costs none of its retries."""
    apply_stall_timeout(context.timeout, is_batch=context.is_batch)
    for _ in range(_MAX_STALLED_ATTEMPTS):
        with suppress(StalledJobError):
            return await run_handler()
    raise TimeoutError


def apply_stall_timeout(page_timeout: float, *, is_batch: bool = False) -> None:
    """Set how long the current task, and the tasks that it creates, wait for a Chrome that sends nothing."""
    minimum = defaults.MIN_BATCH_STALL_TIMEOUT_SECONDS if is_batch else defaults.MIN_STALL_TIMEOUT_SECONDS
    stall_timeout.set(max(page_timeout, minimum))


@dataclass(frozen=True)
class BrowserConnection:
    browser: Browser
    tab_pool: TabPool
    required_approval: bool
    """The user had to approve it, and would have to approve a new one."""
    was_launched: bool
    piped_chrome: ManagedChrome | None
    """Set if the connection is a pipe. That Chrome exits when it closes."""

    @property
    def instance_id(self) -> str:
        return f"{self.browser.endpoint} {self.browser.context_id}"

    @property
    def debugging_port(self) -> int | None:
        return urlsplit(self.browser.endpoint or "").port


class BrowserManager:
    def __init__(self, state: StateDirectory, database: Database) -> None:
        self._state = state
        self._pooled_tabs = PooledTabRepository(database)
        self._temporary_browsers = TemporaryBrowserRepository(database)
        # These are all indexed by `Profile.browser_key`.
        self._connections: dict[str, BrowserConnection] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._references: defaultdict[str, set[object]] = defaultdict(set)
        self._last_failures: dict[str, tuple[float, ChromeError]] = {}
        self._is_closing = False

    @property
    def approved_keys(self) -> set[str]:
        return {
            key
            for key, connection in self._connections.items()
            if connection.required_approval and connection.browser.is_connected
        }

    def list_owned_browsers(self) -> list[Browser]:
        """Return the browsers that the user expects to stay open, and that would exit with this worker."""
        return [
            connection.browser
            for connection in self._connections.values()
            if connection.piped_chrome
            and connection.browser.is_connected
            and connection.piped_chrome.relaunch_marker.exists()
        ]

    def check_stall_timeout(self, profile: Profile) -> None:
        if connection := self.find_connection(profile):
            connection.browser.connection.check_stall_timeout()

    async def confirm_responsive(self, profile: Profile) -> None:
        """If Chrome is silent, wait until it responds, or raise. A page must not be blamed for a stall."""
        if (connection := self.find_connection(profile)) and connection.browser.connection.is_silent:
            self.check_stall_timeout(profile)
            await connection.browser.connection.send_probe()

    def find_connection(self, profile: Profile) -> BrowserConnection | None:
        connection = self._connections.get(profile.browser_key)
        return connection if connection and connection.browser.is_connected else None

    def get_managed_chrome(self, profile: Profile) -> ManagedChrome:
        return ManagedChrome(Path(profile.dir or ""), self._state.owner_id)

    async def ensure_connection(self, context: JobContext, *, may_prompt: bool = False) -> BrowserConnection:
        """`may_prompt` is true only for the user's `connect` command."""
        profile, key, requested_at = context.profile, context.profile.browser_key, time.monotonic()
        async with self._locks[key]:
            if not (connection := self.find_connection(profile)):
                # Concurrent callers share one attempt's failure. A denial is cached until the next `connect`.
                failed_at, failure = self._last_failures.get(key, (0, None))
                if failure and (
                    failed_at > requested_at or (not may_prompt and failure.code in _APPROVAL_CODES)
                ):
                    raise ChromeError(failure.code, str(failure))
                try:
                    connection = await self._store_new_connection(context, may_prompt)
                except ChromeError as error:
                    self._last_failures[key] = (time.monotonic(), error)
                    raise
                self._last_failures.pop(key, None)
        if may_prompt and profile.required_port and connection.piped_chrome:
            raise InvalidArgumentError(
                "The managed Chrome is running without a debugging port. Close it with `lsearch cleanup --kill`, "
                "then run this command again."
            )
        if may_prompt:  # An open connection does not show that Chrome responds.
            await connection.browser.connection.send_probe()
        if profile.mode != "managed" and profile.instance not in (None, connection.instance_id):
            raise _build_connection_error(profile)
        return connection

    async def bind_context(self, context: JobContext) -> JobContext:
        """Check the connection, and bind `context` to this browser process, not to a later one on its port."""
        if context.may_launch:
            return context
        return context.with_instance((await self.ensure_connection(context)).instance_id)

    @asynccontextmanager
    async def acquire_tab(self, context: JobContext, prewarm_count: int = 0) -> AsyncGenerator[Tab]:
        connection = await self.ensure_connection(context)

        async def check_for_stall() -> None:
            await self.confirm_responsive(context.profile)
            has_stalled = connection.browser.connection.last_stall_at > started_at
            is_late = time.monotonic() - started_at > context.timeout * _STALLED_TIMEOUT_FRACTION
            if context.is_batch and has_stalled and is_late:
                raise StalledJobError

        async with connection.tab_pool.acquire_tab(context, prewarm_count) as tab:
            started_at = time.monotonic()
            try:
                yield tab
            except Exception:
                await check_for_stall()
                raise
            await check_for_stall()  # The rendering may have been cut short.

    def retain_browser(self, profile: Profile, reference: object) -> None:
        """A temporary browser stays open while it has a reference."""
        self._references[profile.browser_key].add(reference)

    async def release_browser(self, profile: Profile, reference: object) -> list[int]:
        """Return the pids of the processes that should have exited and did not."""
        self._references[profile.browser_key].discard(reference)
        return await self._close_if_temporary(profile) if profile.mode == "managed" else []

    def make_persistent(self, profile: Profile) -> None:
        """Keep a managed Chrome open after its jobs, because the user connected to it explicitly."""
        self._temporary_browsers.delete_directory(profile.dir or "")
        if (connection := self.find_connection(profile)) and connection.piped_chrome:
            connection.piped_chrome.relaunch_marker.touch()

    async def tear_down_run(self, run: Run) -> RunTeardown:
        """Close what `run` used, and report what remains."""
        profile = run.context.profile
        tab_ids = {tab.id for tab in self._pooled_tabs.list_tabs() if tab.run_id == run.id}
        if connection := self.find_connection(profile):
            with suppress(ChromeError), stall_timeout.set(defaults.MIN_STALL_TIMEOUT_SECONDS):
                await connection.tab_pool.close_idle_tabs()
                tab_ids = await connection.tab_pool.find_leaked_tabs(tab_ids)
        pids = await self.release_browser(profile, run.id)
        stale_files: list[Path] = []
        if profile.mode == "managed" and not self.find_connection(profile):
            chrome = self.get_managed_chrome(profile)
            await asyncio.to_thread(chrome.remove_stale_files)
            stale_files = await asyncio.to_thread(chrome.find_stale_files)
            if not await asyncio.to_thread(chrome.find_processes):
                tab_ids.clear()
        return {
            "tabs_opened": run.tabs_opened,
            "tabs_left": len(tab_ids),
            "processes_left": pids,
            "temporary_left": [path.name for path in stale_files],
        }

    async def clean_up_orphans(self, profiles: list[Profile]) -> None:
        """Remove what a killed worker left, in every browser that needs no approval."""
        await self._close_temporary_browsers()
        keys_with_tabs = {tab.browser_key for tab in self._pooled_tabs.list_tabs()}
        for profile in profiles:
            chrome = self.get_managed_chrome(profile)
            if profile.mode == "managed":
                await asyncio.to_thread(chrome.remove_stale_files)
            if profile.browser_key not in keys_with_tabs:
                continue
            if profile.mode == "managed" and not await asyncio.to_thread(chrome.find_address):
                self._pooled_tabs.delete_browser_tabs(profile.browser_key)  # They closed with Chrome.
            else:
                with (
                    suppress(ChromeError, LsearchError),
                    stall_timeout.set(defaults.MIN_STALL_TIMEOUT_SECONDS),
                ):
                    await self.ensure_connection(
                        JobContext(profile, False, defaults.APPROVAL_TIMEOUT_SECONDS, {})
                    )

    async def close_connection(self, browser_key: str) -> None:
        """The browser stays open, so a pipe does too."""
        if connection := self._connections.get(browser_key):
            if not connection.piped_chrome:
                del self._connections[browser_key]
            await connection.tab_pool.close_idle_tabs()
            with suppress(BrowserDisconnectedError, BrowserUnresponsiveError):
                await connection.tab_pool.close_orphaned_tabs()
            if not connection.piped_chrome:
                await connection.browser.connection.close()

    async def close(self) -> None:
        connections = list(self._connections.values())
        await asyncio.gather(*(connection.tab_pool.close_idle_tabs() for connection in connections))
        self._is_closing = True
        self._references.clear()
        await self._close_temporary_browsers()
        for connection in connections:
            if connection.piped_chrome and connection.browser.is_connected:
                await connection.piped_chrome.close_browser(force=True)
            await connection.browser.connection.close()

    async def _close_temporary_browsers(self) -> None:
        for directory in self._temporary_browsers.list_directories():
            await self._close_if_temporary(Profile("", "managed", directory))

    def _should_close(self, profile: Profile) -> bool:
        return (
            not self._references[profile.browser_key]
            and profile.dir in self._temporary_browsers.list_directories()
        )

    async def _close_if_temporary(self, profile: Profile) -> list[int]:
        if not self._should_close(profile):
            return []
        async with self._locks[profile.browser_key]:
            if not self._should_close(profile):
                return []
            if not (pids := await self.get_managed_chrome(profile).close_browser(force=True)):
                self._temporary_browsers.delete_directory(profile.dir or "")
                self._pooled_tabs.delete_browser_tabs(profile.browser_key)
            return pids

    async def _store_new_connection(self, context: JobContext, may_prompt: bool) -> BrowserConnection:
        async def connect_and_store() -> BrowserConnection:
            connection = await self._open_connection(context, may_prompt)
            self._connections[context.profile.browser_key] = connection
            return connection

        if context.profile.mode != "managed":
            return await connect_and_store()
        # Hold the lock until a launch ends. Otherwise a teardown would find no process and delete its record,
        # and the pipes would be lost.
        return await _await_uncancellable(asyncio.create_task(connect_and_store()))

    async def _open_connection(self, context: JobContext, may_prompt: bool) -> BrowserConnection:
        profile, requires_approval, was_launched = context.profile, False, False
        chrome = self.get_managed_chrome(profile)
        if profile.mode == "managed":
            if connection := self._find_pipe_connection(chrome):
                return connection
            if await asyncio.to_thread(
                chrome.uses_pipe
            ):  # Its pipe has closed, so it is exiting or suspended.
                await chrome.close_browser(force=True)
            endpoint = await asyncio.to_thread(chrome.wait_for_endpoint, None, stall_timeout.get())
            should_launch = may_prompt or context.may_launch or chrome.relaunch_marker.exists()
            if was_launched := endpoint is None and should_launch:
                endpoint = await self._launch_browser(context)
        elif profile.mode == "existing":
            endpoint = (
                await asyncio.to_thread(find_approval_endpoint, Path(profile.dir or ""))
                if may_prompt
                else None
            )
            if endpoint:  # Raises for a suspended Chrome, whose handshake would look like an open prompt.
                await asyncio.to_thread(fetch_websocket_url, endpoint, stall_timeout.get())
            requires_approval = True
        else:
            address = profile.endpoint or ""
            endpoint = (
                await asyncio.to_thread(fetch_websocket_url, address, stall_timeout.get())
                if address
                else None
            )
            if is_websocket_url(address):
                # A Chrome that does not publish its websocket URL may be in approval mode.
                requires_approval = endpoint is None
                endpoint = None if requires_approval and profile.instance and not may_prompt else address
        if endpoint is None:
            raise _build_connection_error(profile, may_prompt)
        timeout = max(defaults.APPROVAL_TIMEOUT_SECONDS, context.timeout)
        try:
            browser = await Browser.connect_to_endpoint(endpoint, timeout=timeout)
        except ChromeError as error:
            if error.code == ErrorCode.BROWSER_CONNECTION_FAILED and _is_directory_denied(profile):
                raise _build_connection_error(profile, may_prompt) from None  # Another server has the port.
            raise
        batch_tab_limit = defaults.EXISTING_BROWSER_BATCH_TABS if requires_approval else defaults.BATCH_TABS
        tab_pool = TabPool(
            browser, self._pooled_tabs, self._state.owner_id, profile.browser_key, batch_tab_limit
        )
        piped_chrome = chrome if isinstance(endpoint, ChromePipes) else None
        if piped_chrome:
            browser.root_session.add_listener(Session.CLOSED_EVENT, lambda _: self._on_pipe_closed(chrome))
        elif profile.mode == "managed":
            chrome.relaunch_marker.unlink(missing_ok=True)
        with suppress(BrowserUnresponsiveError):  # Keep the connection, which the user may have approved.
            await tab_pool.close_orphaned_tabs()
        return BrowserConnection(browser, tab_pool, requires_approval, was_launched, piped_chrome)

    def _find_pipe_connection(self, chrome: ManagedChrome) -> BrowserConnection | None:
        """A directory and a symbolic link to it have different keys, but Chrome has only one pipe."""
        return next(
            (
                connection
                for connection in self._connections.values()
                if connection.piped_chrome
                and connection.browser.is_connected
                and connection.piped_chrome.directory.resolve() == chrome.directory.resolve()
            ),
            None,
        )

    def _on_pipe_closed(self, chrome: ManagedChrome) -> None:
        """A Chrome that crashed, or that the user closed, is not launched again."""
        if not self._is_closing:
            chrome.relaunch_marker.unlink(missing_ok=True)

    async def _launch_browser(self, context: JobContext) -> str | ChromePipes:
        profile, env = context.profile, context.env
        executable, chrome = (
            find_chrome(profile.browser_path, env.get("PATH")),
            self.get_managed_chrome(profile),
        )
        if chrome.directory.is_relative_to(self._state.root):
            relocate_for_snap(chrome.directory, executable)
        await asyncio.to_thread(save_desktop_session, self._state, env)
        desktop_env = await asyncio.to_thread(resolve_desktop_session, self._state, env)
        if not chrome.relaunch_marker.exists():
            self._temporary_browsers.add_directory(profile.dir or "")
        return await asyncio.to_thread(
            chrome.launch_browser,
            executable,
            port=profile.port,
            requires_port=profile.required_port is not None,
            headless=profile.headless,
            desktop_env=desktop_env,
        )


async def _await_uncancellable[T](task: asyncio.Task[T]) -> T:
    """Delay a cancellation until `task` has finished."""
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])


def _is_directory_denied(profile: Profile) -> bool:
    return profile.mode == "existing" and is_access_denied(Path(profile.dir or ""))


def _build_connection_error(profile: Profile, is_connect_command: bool = False) -> LsearchError:
    if is_connect_command and _is_directory_denied(profile):
        return LsearchError(ErrorCode.BROWSER_NOT_FOUND, describe_denied_access(Path(profile.dir or "")))
    if profile.mode == "existing" and is_connect_command:
        return LsearchError(
            ErrorCode.BROWSER_NOT_FOUND,
            f"No Chrome with remote debugging on uses {profile.dir}. Open chrome://inspect/#remote-debugging "
            "in Chrome 144 or later, switch it on, and run `lsearch connect --existing` again.",
        )
    if profile.mode == "endpoint" and profile.endpoint is None:
        return LsearchError(
            ErrorCode.BROWSER_NOT_CONFIGURED, "No endpoint is saved. Run `lsearch connect ENDPOINT`."
        )
    if profile.mode == "endpoint" and profile.instance is None:
        return LsearchError(
            ErrorCode.BROWSER_NOT_FOUND if is_connect_command else ErrorCode.BROWSER_DISCONNECTED,
            f"No Chrome responds at {profile.endpoint}. Start it with --remote-debugging-port, or run "
            "`lsearch connect --managed`.",
        )
    option = "" if profile.mode == "endpoint" else f" --{profile.mode}"
    return LsearchError(
        ErrorCode.BROWSER_DISCONNECTED,
        f"The browser of profile {profile.name} is not connected. Run `lsearch connect{option}`.",
    )
