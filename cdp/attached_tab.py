"""A tab that stays attached between page commands.

Its pages render, their requests are intercepted, and their user-visible side effects are suppressed.
"""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

from .browser import Browser
from .connection import Json, Session
from .errors import ChromeError, ProtocolError
from .navigation.frame_tree import DomSnapshot, FrameTree
from .navigation.interceptor import InterceptedRequest, InterceptedResponse, RequestCheck, RequestInterceptor
from .navigation.load_state import LoadState
from .tab import Tab, load_script

_BLOCK_NEW_TABS_EXPRESSION = f"({load_script('block_new_tabs').rstrip().rstrip(';')}\n)()"
_RENDERABLE_TYPE_PATTERN = re.compile(
    r"$|text/(html|plain|xml|css|javascript)|application/([\w.-]+\+)?(json|javascript)|application/(xhtml\+)?xml"
    r"|image/(png|jpeg|gif|webp|avif|svg)"
)
_POLL_INTERVAL_SECONDS = 0.05
_REQUEST_TIMEOUT_SECONDS = 1
_COMMIT_TIMEOUT_SECONDS = 2
_UNRESPONSIVE_TIMEOUT_SECONDS = 1
_MAX_DIALOGS = 10


class ElementNotReadyError(ChromeError):
    """A step's precondition was not met before the timeout."""

    def __init__(self, reason: str) -> None:
        super().__init__("javascript_error", f"{reason}. Inspect the page with `lsearch snapshot`.")


class AttachedTab:
    """Unless `is_owned`, dialogs, downloads and new tabs are left to the user between commands."""

    def __init__(self, browser: Browser, tab: Tab, check_request: RequestCheck, *, is_owned: bool) -> None:
        self.id, self.session, self.is_owned = tab.id, tab.session, is_owned
        self.load_state = LoadState(tab)
        self.is_command_running = False
        """True inside `command_scope`."""
        self.handled_dialogs: list[Json] = []
        """Dialogs that were handled during the current command."""
        self.http_status: int | None = None
        self._browser, self._tab = browser, tab
        self._interceptor = RequestInterceptor(tab, check_request)
        self._yield_task: asyncio.Task[None] | None = None
        self._accept_dialogs = self._is_dialog_open = False

    async def start_monitoring(self) -> None:
        session, root_session = self.session, self._browser.root_session
        listeners = self._interceptor.build_listeners(session) | {
            "Page.javascriptDialogOpening": self._on_dialog_opening,
            "Page.javascriptDialogClosed": self._on_dialog_closed,
            "Page.downloadWillBegin": self._on_download_started,
        }
        for event, listener in listeners.items():
            session.add_listener(event, listener)

        async def process_responses() -> None:
            with root_session.scoped_listeners({"Target.targetCreated": self._close_popup}):
                while not session.close_error:
                    self._handle_response(await self._interceptor.responses.get())

        session.add_listener(
            Session.CLOSED_EVENT,
            lambda _: self._interceptor.responses.put_nowait(session.close_error or Exception()),
        )
        session.connection.spawn_task(process_responses())
        setup_commands: list[tuple[str, Json]] = [
            ("Page.enable", {}),
            ("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}),
            # Responses from a service worker are never intercepted, so they would bypass the site policy.
            ("Network.setBypassServiceWorker", {"bypass": True}),
        ]
        if self.is_owned:
            setup_commands += [
                (
                    "Page.addScriptToEvaluateOnNewDocument",
                    {"source": _BLOCK_NEW_TABS_EXPRESSION, "runImmediately": True},
                ),
                ("Page.setInterceptFileChooserDialog", {"enabled": True}),
            ]
        # A rule may be added while the page is open.
        await self._interceptor.enable_interception(intercept_all_requests=True)
        await asyncio.gather(
            self._interceptor.intercept_frames(setup_commands),
            session.send_command("Page.setPrerenderingAllowed", isAllowed=False),
            # A background tab receives no animation frames unless focus is emulated.
            session.send_command("Emulation.setFocusEmulationEnabled", enabled=True),
        )

    @property
    def page_requests(self) -> list[InterceptedRequest]:
        """The main frame's latest requests."""
        return self._interceptor.page_requests

    async def get_url(self) -> str:
        """Query the browser process, so that a busy renderer does not block the call."""
        reply = await self._browser.root_session.send_command("Target.getTargetInfo", targetId=self.id)
        return reply["targetInfo"]["url"] or "about:blank"

    async def get_frame_urls(self) -> list[str]:
        trees: list[Json] = []
        for session in (self.session, *self._interceptor.frame_sessions.values()):
            with suppress(ChromeError):  # The frame may have been detached.
                trees.append((await session.send_command("Page.getFrameTree"))["frameTree"])
        for tree in trees:
            trees += tree.get("childFrames", ())
        return [tree["frame"]["url"] for tree in trees]

    @asynccontextmanager
    async def command_scope(self) -> AsyncGenerator[None]:
        self.is_command_running, self.handled_dialogs = True, []
        try:
            if self._is_dialog_open:
                self.session.send_command_nowait("Page.handleJavaScriptDialog", accept=False)
            yield
        finally:
            self.is_command_running = self._accept_dialogs = False

    @asynccontextmanager
    async def action_scope(self, *, accept_dialogs: bool = False) -> AsyncGenerator[None]:
        """On exit, wait for the navigation and requests that the action started.

        Raises the navigation's error if it failed.
        """
        self.load_state.navigation_error, self._accept_dialogs = None, accept_dialogs
        self.load_state.pending_request_ids.clear()
        navigation_count = self.load_state.navigation_count
        restore_reply = (
            None
            if self.is_owned
            else await self.session.send_command("Runtime.evaluate", expression=_BLOCK_NEW_TABS_EXPRESSION)
        )
        try:
            yield
            await self._wait_for_action_effects(navigation_count)
        finally:
            if restore_reply and (restore_function_id := restore_reply["result"].get("objectId")):
                self.session.send_command_nowait(
                    "Runtime.callFunctionOn",
                    objectId=restore_function_id,
                    functionDeclaration="function () { this(); }",
                )

    async def run_navigation(self, method: str, **params: Any) -> None:
        await self.interrupt_if_unresponsive()
        async with self.action_scope():
            self.http_status = None
            self.load_state.expect_navigation()
            await self.session.send_command(method, **params)

    async def run_step(self, name: str, *arguments: object) -> Any:
        """Run the step `name` of `scripts/page.js` once."""
        return await self._tab.run_script("page", name, *arguments)

    async def run_step_when_ready(self, name: str, *arguments: object, timeout: float = 0) -> Any:
        """Run a step, retrying for up to `timeout` seconds while it returns `waiting` without acting."""
        now = asyncio.get_running_loop().time
        deadline = now() + timeout
        while True:
            with suppress(ProtocolError):  # The document is being replaced.
                result = await self.run_step(name, *arguments)
                if not isinstance(result, dict) or "waiting" not in result:
                    return cast("Any", result)
                if now() >= deadline:
                    raise ElementNotReadyError(cast("Json", result)["waiting"])
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
            await self.wait_for_pending_work()

    async def capture_snapshot(self, max_chars: int) -> DomSnapshot:
        """Serialize the page with its frames and shadow trees, as `read` does for a rendered page."""
        frame_tree = FrameTree(self._tab, self._interceptor, max_chars, has_declarative_shadow_dom=False)
        await frame_tree.measure_page(text_has_changed=False)
        return await frame_tree.capture_snapshot()

    async def interrupt_if_unresponsive(self) -> None:
        """Stop an uncommitted navigation or a non-terminating script. Either one blocks every command."""
        if self.load_state.is_navigating:
            await self.session.send_command("Page.stopLoading")
        try:
            await asyncio.wait_for(
                self.session.send_command("Runtime.evaluate", expression="0"), _UNRESPONSIVE_TIMEOUT_SECONDS
            )
        except TimeoutError:
            self.session.send_command_nowait("Runtime.terminateExecution")

    async def wait_for_pending_work(self) -> None:
        """Wait for the tasks that the last action queued and for a navigation in progress."""
        if self._yield_task and not self._yield_task.done():
            await asyncio.wait([self._yield_task], timeout=_UNRESPONSIVE_TIMEOUT_SECONDS)
        await self.load_state.wait_until(lambda: not self.load_state.is_navigating, _COMMIT_TIMEOUT_SECONDS)

    async def _wait_for_action_effects(self, navigation_count: int) -> None:
        load_state, now = self.load_state, asyncio.get_running_loop().time
        # Chrome emits the events caused by the action's handlers before it replies to this command.
        with suppress(ProtocolError):
            await self.session.send_command("Runtime.evaluate", expression="0")
        if load_state.navigation_count == navigation_count and not (
            load_state.pending_request_ids or load_state.navigation_error
        ):
            # Chrome defers a page's timers for 50 ms after input. Yield in the background, so that only a
            # command within that interval waits.
            self._yield_task = asyncio.create_task(self._yield_to_page())
            return
        deadline = None
        while True:
            await load_state.wait_until_idle()
            if load_state.navigation_error:
                raise load_state.navigation_error
            await self._yield_to_page()
            if load_state.phase == "idle" and not load_state.navigation_error:
                deadline = deadline or now() + _REQUEST_TIMEOUT_SECONDS
                if not load_state.pending_request_ids or now() >= deadline:
                    return
                await load_state.wait_until(
                    lambda: not load_state.pending_request_ids or load_state.is_navigating, deadline - now()
                )

    async def _yield_to_page(self) -> None:
        with suppress(ChromeError):  # The document is being replaced.
            await self.run_step("yieldEventLoop")

    @property
    def _is_automated(self) -> bool:
        return self.is_owned or self.is_command_running

    def _handle_response(self, response: InterceptedResponse | Exception) -> None:
        interceptor = self._interceptor  # Prune its records, which would grow for the tab's lifetime.
        interceptor.page_requests, interceptor.frame_requests = interceptor.page_requests[-1:], []
        interceptor.frame_sessions = {
            frame_id: session
            for frame_id, session in interceptor.frame_sessions.items()
            if not session.close_error
        }
        if isinstance(response, Exception):
            self.load_state.navigation_error = response
        elif self._is_automated and _is_download(response):
            self.load_state.navigation_error = build_download_error()
            self.session.send_command_nowait(
                "Fetch.failRequest", requestId=response.request_id, errorReason="Aborted"
            )
        else:
            self.http_status = response.status
            self.session.send_command_nowait("Fetch.continueRequest", requestId=response.request_id)

    def _on_dialog_opening(self, event: Json) -> None:
        self._is_dialog_open = True
        if self._is_automated:
            accept = self._accept_dialogs or event["type"] == "beforeunload"
            self.session.send_command_nowait(
                "Page.handleJavaScriptDialog", accept=accept, promptText=event.get("defaultPrompt", "")
            )
            if len(self.handled_dialogs) < _MAX_DIALOGS:
                self.handled_dialogs.append(
                    {"type": event["type"], "message": event["message"], "accepted": accept}
                )

    def _on_dialog_closed(self, _: Json) -> None:
        self._is_dialog_open = False

    def _on_download_started(self, event: Json) -> None:
        if self._is_automated:
            self.load_state.navigation_error = build_download_error()
            self._browser.root_session.send_command_nowait("Browser.cancelDownload", guid=event["guid"])

    def _close_popup(self, event: Json) -> None:
        if self._is_automated and event["targetInfo"].get("openerId") == self.id:
            self.session.connection.spawn_task(self._browser.close_tab(event["targetInfo"]["targetId"]))


def _is_download(response: InterceptedResponse) -> bool:
    is_renderable = _RENDERABLE_TYPE_PATTERN.match(response.headers.get("content-type", "").lower())
    return response.status in (200, 201, 202, 203, 206) and (response.is_attachment or not is_renderable)


def build_download_error() -> ChromeError:
    return ChromeError(
        "unsupported",
        "The URL is a file download, which is blocked. Fetch it with `lsearch read` or `lsearch request`.",
    )
