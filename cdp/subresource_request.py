"""Requests for stylesheets, scripts and images from a hidden target, without rendering the page that links them.

A hidden target has no tab and no History entries, and Chrome destroys it when the connection closes.
`Network.loadNetworkResource` needs no script, but it follows redirects without interception.
"""

import asyncio
import itertools
import json
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass

from .browser import Browser
from .connection import Json, Session
from .errors import ChromeError
from .navigation.body_reader import read_buffered_body
from .navigation.interceptor import InterceptedResponse
from .tab import load_script

LOCAL_DOCUMENT_URL = "about:blank"
"""Its requests have no cookies and no referrer, and may reach the local network."""
PUBLIC_DOCUMENT_URL = "http://lsearch.invalid/"
"""Like `LOCAL_DOCUMENT_URL`, but Chrome denies it local addresses. An insecure context gets no permission prompt."""

_EMPTY_DOCUMENT = b64encode(b"<!doctype html><link rel=icon href=data:,>").decode()
_MAX_MEMORY_GROWTH_BYTES = 256 << 20
"""Stops an endless body. Other tabs also use memory, so this is far above the size limit of a file."""


@dataclass(frozen=True, slots=True)
class SubresourceResponse:
    status: int
    headers: dict[str, str]
    body: bytes | None = None
    """None unless the status is 200 and the whole body arrived within the size limit."""


class SubresourceTarget:
    """Holds an empty document at `document_url`, and makes any number of concurrent requests from it.

    At a page's URL, a request has the cookies and headers of an ordinary visit to that page.
    """

    _session: Session

    def __init__(self, browser: Browser, document_url: str) -> None:
        self._browser, self._document_url = browser, document_url
        self._is_anonymous = document_url in (LOCAL_DOCUMENT_URL, PUBLIC_DOCUMENT_URL)
        self._is_open = False
        self._target_id: str | None = None
        self._request_numbers = itertools.count()
        self._paused_events: dict[str, asyncio.Future[Json | None]] = {}
        """By URL fragment, which identifies a request and is not sent."""
        self._open_task = asyncio.create_task(self._open_target())

    @property
    def has_failed(self) -> bool:
        return self._open_task.done() and not (self._is_open and self._session.close_error is None)

    async def close(self) -> None:
        await self._open_task
        if self._target_id:
            await self._browser.close_tab(self._target_id)

    async def request_url(
        self, url: str, destination: str, max_bytes: int, timeout: float
    ) -> SubresourceResponse | None:
        """Return None after a network error. Follows no redirect.

        `destination` is `style`, `script`, `track` or `image`, and `url` has no fragment. Chrome aborts an anonymous
        request after `timeout` seconds, which frees its socket. The caller must apply its own timeout too.
        """
        await asyncio.shield(self._open_task)
        if self.has_failed:
            return None
        session, fragment = self._session, f"#{next(self._request_numbers)}"
        paused_event = self._paused_events[fragment] = asyncio.get_running_loop().create_future()
        load_task = asyncio.create_task(self._run_request_script(url + fragment, destination, timeout))
        load_task.add_done_callback(lambda _: paused_event.done() or paused_event.set_result(None))
        event = None
        try:
            if not (event := await paused_event) or "responseStatusCode" not in event:
                return None
            headers = {header["name"].lower(): header["value"] for header in event.get("responseHeaders", ())}
            response = InterceptedResponse(event["requestId"], url, event["responseStatusCode"], headers)
            length = headers.get("content-length", "")
            if response.status != 200 or (length.isdecimal() and int(length) > max_bytes):
                return SubresourceResponse(response.status, headers)
            body = await read_buffered_body(session, response, _MAX_MEMORY_GROWTH_BYTES)
            if body is None or len(body) > max_bytes:
                return SubresourceResponse(response.status, headers)
            # `Fetch` returns a truncated body with no error. Only the document learns of the network error.
            await session.send_command(
                "Fetch.continueResponse",
                requestId=response.request_id,
                responseCode=200,
                responseHeaders=[{"name": "Access-Control-Allow-Origin", "value": "*"}],
            )
            event = None
            # The document also reports an error for an image that Chrome cannot decode.
            has_declared_length = length == str(len(body)) and "content-encoding" not in headers
            is_complete = await load_task or (destination == "image" and has_declared_length)
            return SubresourceResponse(response.status, headers, body if is_complete else None)
        except ChromeError:
            return None
        finally:
            del self._paused_events[fragment]
            load_task.cancel()
            if event:
                self._abort_request(event)

    async def _run_request_script(self, url: str, destination: str, timeout: float) -> bool:
        arguments = json.dumps([url, destination, self._is_anonymous, timeout * 1000])
        expression = f"({load_script('request_subresource').rstrip().rstrip(';')})(...{arguments})"
        with suppress(ChromeError):
            reply = await self._session.send_command(
                "Runtime.evaluate", expression=expression, awaitPromise=True
            )
            return reply["result"].get("value") is True
        return False

    async def _open_target(self) -> None:
        with suppress(ChromeError):
            self._target_id = await self._browser.create_hidden_target()
            tab = await self._browser.attach_tab(self._target_id)
            session = self._session = tab.session
            session.add_listener("Fetch.requestPaused", self._on_request_paused)
            session.add_listener("Fetch.authRequired", self._cancel_authentication)
            if not self._is_anonymous:
                await tab.prepare_for_navigation()
            patterns = [{"resourceType": "Document"}, {"requestStage": "Response"}]
            await session.send_command("Fetch.enable", patterns=patterns, handleAuthRequests=True)
            if self._document_url != LOCAL_DOCUMENT_URL:
                # Chrome defers later commands until the document has committed.
                reply = await session.send_command("Page.navigate", url=self._document_url)
                if reply.get("errorText"):
                    return
            self._is_open = True

    def _on_request_paused(self, event: Json) -> None:
        paused_event = self._paused_events.get(event["request"].get("urlFragment", ""))
        if event["resourceType"] == "Document":
            headers = [{"name": "Content-Type", "value": "text/html; charset=utf-8"}]
            if self._is_anonymous:  # The `Origin` header is then `null`.
                headers.append({"name": "Content-Security-Policy", "value": "sandbox allow-scripts"})
            self._session.send_command_nowait(
                "Fetch.fulfillRequest",
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=headers,
                body=_EMPTY_DOCUMENT,
            )
        elif paused_event and not paused_event.done():
            paused_event.set_result(event)
        else:
            self._abort_request(event)

    def _abort_request(self, event: Json) -> None:
        self._session.send_command_nowait(
            "Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted"
        )

    def _cancel_authentication(self, event: Json) -> None:
        self._session.send_command_nowait(
            "Fetch.continueWithAuth",
            requestId=event["requestId"],
            authChallengeResponse={"response": "CancelAuth"},
        )
