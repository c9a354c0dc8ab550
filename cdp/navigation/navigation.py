"""A real navigation in a tab, paused at the response stage and then either aborted or rendered."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from ..connection import EventListener, Json, Session
from ..errors import ChromeError, NavigationError, ProtocolError, TabClosedError
from ..tab import Tab
from .body_reader import read_buffered_body, stream_body, wait_for_first
from .completeness import (
    CUT_OFF_ERROR,
    ends_abruptly,
    has_end_marker,
    has_verifiable_length,
    may_be_truncated_stream,
)
from .initiation import TypingCheck, navigate_tab, type_every_url
from .interceptor import InterceptedResponse, RedirectInterrupted, RequestCheck, RequestInterceptor
from .request_tracker import RequestTracker

_ABORTED_ERROR = "net::ERR_ABORTED"
_MAX_INTERRUPTED_REDIRECTS = 20


class Navigation:
    def __init__(
        self, tab: Tab, interceptor: RequestInterceptor, should_type_url: TypingCheck = type_every_url
    ) -> None:
        self.tab = tab
        self.interceptor = interceptor
        self.request_tracker = RequestTracker()
        interceptor.frame_listeners = self.request_tracker.listeners
        self._navigate_task: asyncio.Task[None] | None = None
        self._paused_response: InterceptedResponse | None = None
        self._committed_event = asyncio.Event()
        self._dom_ready_event = asyncio.Event()
        self._should_type_url = should_type_url
        self._is_typed = True
        self._are_scripts_disabled = False
        self._document_request_id: str | None = None
        self._load_outcome: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        """The network error of the response that was continued last, or None if it loaded."""
        self._unconfirmed_body: tuple[InterceptedResponse, bytes] | None = None
        self._has_left_blank_page = False

    @classmethod
    @asynccontextmanager
    async def open_in_tab(
        cls,
        tab: Tab,
        check_request: RequestCheck,
        *,
        should_type_url: TypingCheck = type_every_url,
        revalidate: bool = False,
        blocked_resource_types: Sequence[str] = (),
        intercept_all_requests: bool = False,
        suppress_side_effects: bool = False,
    ) -> AsyncGenerator[Navigation]:
        """On exit, `tab.is_reusable` indicates whether the tab is still blank and idle.

        With `suppress_side_effects`, the page cannot open a window or dialog, download or play audio. With
        `revalidate`, `request_url` never returns a response that the HTTP cache supplied without a request.
        """
        navigation = cls(tab, RequestInterceptor(tab, check_request, revalidate=revalidate), should_type_url)
        if document_script := tab.build_document_script(suppress_side_effects=suppress_side_effects):
            inject_command = ("Page.addScriptToEvaluateOnNewDocument", {"source": document_script})
            navigation.interceptor.frame_setup_commands = [inject_command]
        tab.is_reusable = False
        listeners: dict[str, EventListener] = navigation.interceptor.build_listeners(tab.session)
        listeners |= {
            "Page.frameNavigated": navigation._on_frame_navigated,
            "Page.domContentEventFired": lambda _: navigation._dom_ready_event.set(),
            "Network.requestWillBeSent": navigation._on_request_started,
            "Network.loadingFailed": navigation._on_request_ended,
            "Network.loadingFinished": navigation._on_request_ended,
            Session.CLOSED_EVENT: lambda _: navigation.interceptor.responses.put_nowait(
                tab.session.close_error or TabClosedError()
            ),
        }
        with (
            tab.session.scoped_listeners(listeners),
            tab.session.scoped_listeners(navigation.request_tracker.listeners),
        ):
            try:
                await tab.configure_next_page(document_script)
                await navigation.interceptor.enable_interception(
                    blocked_resource_types=blocked_resource_types,
                    intercept_all_requests=intercept_all_requests,
                )
                yield navigation
            finally:
                await navigation._finish_navigation()

    async def request_url(self, url: str, *, referrer: str | None = None) -> InterceptedResponse:
        self._is_typed = True
        response = await self._follow_redirects(url, referrer)
        return await self.ensure_validated(response, is_page_initiated=False)

    async def _follow_redirects(self, url: str, referrer: str | None = None) -> InterceptedResponse:
        """Start a new navigation wherever a redirect changes whether the URL counts as typed."""
        self.interceptor.should_interrupt_redirect = lambda next_url: (
            self._should_type_url(next_url, self._is_typed) != self._is_typed
        )
        try:
            for _ in range(_MAX_INTERRUPTED_REDIRECTS):
                self._is_typed = self._should_type_url(url, self._is_typed)
                self._navigate_task = asyncio.create_task(self._run_navigation(url, referrer))
                try:
                    return await self.wait_for_response()
                except RedirectInterrupted as redirect:
                    await self._discard_navigation()
                    url = redirect.url
        finally:
            self.interceptor.should_interrupt_redirect = lambda _: False
        raise NavigationError("net::ERR_TOO_MANY_REDIRECTS")

    async def ensure_validated(
        self, response: InterceptedResponse, *, is_page_initiated: bool
    ) -> InterceptedResponse:
        """If no request reached the server, repeat the navigation as a forced reload would.

        The server therefore sees one request, which is an ordinary one unless Chrome had a cached copy. With
        `is_page_initiated` the page repeats it, since `Page.navigate` would send `SameSite=Strict` cookies.
        """
        if not response.is_unvalidated:
            return response
        await self._discard_navigation()
        del self.interceptor.page_requests[-1]
        await self.tab.session.send_command("Network.setCacheDisabled", cacheDisabled=True)
        try:
            if not is_page_initiated:
                return await self._follow_redirects(response.url)
            if repeated := await self.run_unless_navigated(
                self.tab.run_script("replace_location", response.url)
            ):
                return repeated
            return await self.wait_for_response()
        finally:
            self.tab.session.send_command_nowait("Network.setCacheDisabled", cacheDisabled=False)

    async def wait_for_response(self) -> InterceptedResponse:
        """Return the response to the next main-frame navigation, regardless of its initiator.

        Raises if the navigation was blocked or failed.
        """
        response = await self.interceptor.responses.get()
        if isinstance(response, Exception):
            raise response
        self._paused_response, self._unconfirmed_body = response, None
        return response

    async def run_unless_navigated[T](self, coroutine: Coroutine[Any, Any, T]) -> T | InterceptedResponse:
        """Return the result of `coroutine`, or the new response if the page navigates first.

        Chrome defers commands to a page while its navigation is paused, so `coroutine` would never finish.
        """
        operation_task, response_task = (
            asyncio.create_task(coroutine),
            asyncio.create_task(self.wait_for_response()),
        )
        return (await wait_for_first(response_task, operation_task)).result()

    async def read_body(
        self, response: InterceptedResponse, max_bytes: int, *, may_render: bool = True
    ) -> bytes | None:
        """Return the raw body, or None if it exceeds `max_bytes`.

        The URL may be requested again only if `may_render` is true. The body may have been cut off until
        `confirm_complete_body` returns.
        """
        content_length = response.headers.get("content-length", "")
        if content_length.isdecimal() and int(content_length) > max_bytes:
            return None
        try:
            if not (may_render and (response.is_html or _needs_commit_to_confirm(response))):
                body = await stream_body(self.tab.session, response, max_bytes)
            elif (body := await read_buffered_body(self.tab.session, response, max_bytes)) is None:
                return await self._refetch_as_stream(response, max_bytes)
        except ProtocolError:
            raise NavigationError(CUT_OFF_ERROR) from None
        if len(body) > max_bytes:
            return None
        if not has_verifiable_length(response.headers):
            self._unconfirmed_body = None if has_end_marker(body) else (response, body)
        elif len(body) < int(content_length):
            raise NavigationError("net::ERR_CONTENT_LENGTH_MISMATCH")
        return body

    async def confirm_complete_body(self) -> None:
        """Raises if the last body that was read was cut off. The response cannot be rendered afterwards.

        Chrome reports a broken transfer only after the response commits, so a paused one commits here. For one
        that was rendered, `wait_for_response` has raised the error.
        """
        if not self._unconfirmed_body:
            return
        (response, body), self._unconfirmed_body = self._unconfirmed_body, None
        headers = response.headers
        if not response.is_displayed_text or may_be_truncated_stream(body, headers):
            is_cut_off = await self._check_by_second_request(response, body)
            if ends_abruptly(body, headers) if is_cut_off is None else is_cut_off:
                raise NavigationError(CUT_OFF_ERROR)
            return
        if "transfer-encoding" not in headers and ends_abruptly(body, headers):
            raise NavigationError(CUT_OFF_ERROR)
        if self._paused_response:
            self.interceptor.blocks_all_requests = True
            await self.continue_response(response)
            if (error_text := await self._load_outcome) not in (None, _ABORTED_ERROR):
                raise NavigationError(error_text)

    async def _check_by_second_request(self, response: InterceptedResponse, body: bytes) -> bool | None:
        """Return whether `body` was cut off, or None if unknown.

        Committing a download would save it, so an empty page takes the place of a paused response.
        """
        session = self.tab.session
        if self._paused_response:
            self._has_left_blank_page, self._paused_response = True, None
            self._committed_event.clear()
            await session.send_command(
                "Fetch.fulfillRequest",
                requestId=response.request_id,
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body="",
            )
            await self.wait_until_committed()
        were_cookies_withheld = not self._is_typed and self.interceptor.page_requests[-1].has_strict_cookies
        credentials = "omit" if were_cookies_withheld else "same-origin"
        return await self.tab.run_script("check_body", len(body), list(body[-64:]), credentials)

    async def disable_scripts(self) -> None:
        """Call before `request_url`. Chrome applies a later call only after the page's first scripts have run."""
        self._are_scripts_disabled = True
        await self.tab.session.send_command("Emulation.setScriptExecutionDisabled", value=True)

    async def continue_response(self, response: InterceptedResponse) -> None:
        """Resume the paused response so that it renders."""
        self._has_left_blank_page = True
        # `read_body` may have refetched it.
        response, self._paused_response = self._paused_response or response, None
        self._committed_event.clear()
        self._load_outcome = asyncio.get_running_loop().create_future()
        self.request_tracker.clear_pending()
        await self.tab.session.send_command("Fetch.continueRequest", requestId=response.request_id)

    @property
    def has_committed(self) -> bool:
        return self._committed_event.is_set()

    async def wait_until_committed(self) -> None:
        """Wait until the continued response is the tab's document."""
        await self._committed_event.wait()

    async def wait_until_dom_ready(self) -> None:
        """Wait until the document is parsed and its deferred scripts have run."""
        await self._dom_ready_event.wait()

    async def _run_navigation(self, url: str, referrer: str | None) -> None:
        try:
            error_text = await navigate_tab(self.tab, url, is_typed=self._is_typed, referrer=referrer)
        except ChromeError as error:
            self.interceptor.responses.put_nowait(error)
        else:
            if error_text and not self._has_left_blank_page:
                # The tab now shows Chrome's error page.
                self._has_left_blank_page |= error_text != _ABORTED_ERROR
                self.interceptor.responses.put_nowait(NavigationError(error_text))

    async def _refetch_as_stream(self, response: InterceptedResponse, max_bytes: int) -> bytes | None:
        """Stream the body to determine whether it caused the memory growth.

        If it is within `max_bytes`, request it again and leave that response paused for rendering.
        """
        url_count = len(self.interceptor.page_requests)
        body = await stream_body(self.tab.session, await self._restart_navigation(response.url), max_bytes)
        if len(body) <= max_bytes:
            await self._restart_navigation(response.url)
        del self.interceptor.page_requests[url_count:]
        return body if len(body) <= max_bytes else None

    async def _restart_navigation(self, url: str) -> InterceptedResponse:
        await self._discard_navigation()
        return await self._follow_redirects(url)

    async def _discard_navigation(self) -> None:
        await self._abort_navigation()
        self._paused_response = None
        while not self.interceptor.responses.empty():
            self.interceptor.responses.get_nowait()

    async def _abort_navigation(self) -> None:
        if self._paused_response:
            await self.tab.session.send_command(
                "Fetch.failRequest", requestId=self._paused_response.request_id, errorReason="Aborted"
            )
        if self._navigate_task:
            await self._navigate_task

    async def _finish_navigation(self) -> None:
        if self._navigate_task is None:
            return
        task = asyncio.current_task()
        if not self._has_left_blank_page and not (task and task.cancelling()):
            with suppress(ChromeError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._abort_navigation()
                    if self._are_scripts_disabled:
                        await self.tab.session.send_command(
                            "Emulation.setScriptExecutionDisabled", value=False
                        )
                    self.tab.is_reusable = not self._has_left_blank_page and not self.tab.session.close_error
        self._navigate_task.cancel()

    def _on_frame_navigated(self, event: Json) -> None:
        if event["frame"]["id"] == self.tab.id:
            self._dom_ready_event.clear()
            self._committed_event.set()

    def _on_request_started(self, event: Json) -> None:
        if event.get("type") == "Document" and event.get("frameId") == self.tab.id:
            self._document_request_id = event["requestId"]

    def _on_request_ended(self, event: Json) -> None:
        """Also report what no `Page.navigate` reply does: a cut-off body, or a page's own failed navigation."""
        if event["requestId"] != self._document_request_id:
            return
        error_text = event.get("errorText")
        if not self._load_outcome.done():
            self._load_outcome.set_result(error_text)
        if self._has_left_blank_page and error_text not in (None, _ABORTED_ERROR):
            self.interceptor.responses.put_nowait(NavigationError(error_text))


def _needs_commit_to_confirm(response: InterceptedResponse) -> bool:
    return response.is_displayed_text and not has_verifiable_length(response.headers)
