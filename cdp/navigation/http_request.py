"""HTTP requests with the browser's cookies, sent as navigations that are rewritten and never rendered.

A page's `fetch` would be subject to CORS, and from a blank tab would send no SameSite cookie.
"""

import asyncio
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urljoin

from ..connection import EventListener, Json
from ..errors import ChromeError, NavigationError, ProtocolError
from ..tab import Tab
from .completeness import CUT_OFF_ERROR, ends_abruptly, has_verifiable_length
from .initiation import TypingCheck, navigate_tab
from .interceptor import InterceptedRequest, InterceptedResponse, RequestCheck, RequestInterceptor
from .navigation import Navigation

_MAX_REDIRECTS = 20
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_SAFE_METHODS = ("GET", "HEAD")


@dataclass(frozen=True)
class HttpRequest:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict[str, str])
    """Header names are lower-case."""
    body: str | None = None

    @property
    def origin(self) -> str:
        return urljoin(self.url, "/").rstrip("/")

    def follow_redirect(self, status: int, url: str) -> HttpRequest:
        """Apply the browser's redirect rules, but forward no header or body to another origin."""
        next_request = replace(self, url=url)
        if (status == 303 and self.method != "HEAD") or (status < 303 and self.method == "POST"):
            retained_headers = {
                name: value for name, value in self.headers.items() if not name.startswith("content-")
            }
            next_request = HttpRequest(url, "GET", retained_headers)
        if next_request.origin == self.origin:
            return next_request
        if next_request.method in _SAFE_METHODS:
            return HttpRequest(url, next_request.method)
        raise ChromeError(
            "unsupported",
            f"The response redirects the {next_request.method} request to another origin, {next_request.origin}. "
            "If you trust that origin, send the request to it directly.",
        )


@dataclass(frozen=True)
class HttpResult:
    response: InterceptedResponse
    status_text: str
    body: bytes | None
    """None if the body exceeds `max_bytes`."""


async def send_http_request(
    tab: Tab,
    check_request: RequestCheck,
    request: HttpRequest,
    max_bytes: int,
    resolve_location: Callable[[str, str], str],
    should_type_url: TypingCheck,
) -> HttpResult:
    """`resolve_location(location, request_url)` returns the absolute URL of a Location header."""
    tab.is_reusable = False
    patterns = [{"resourceType": "Document", "requestStage": stage} for stage in ("Request", "Response")]
    await tab.session.send_command("Fetch.enable", patterns=patterns, handleAuthRequests=True)
    is_typed = True
    for _ in range(_MAX_REDIRECTS):
        is_typed = should_type_url(request.url, is_typed)
        check_request(InterceptedRequest(request.url, "page"))
        result = await _HttpExchange(tab, RequestInterceptor(tab, check_request), request).fetch_response(
            max_bytes, is_typed=is_typed
        )
        if not (location := _get_redirect_location(result.response)):
            tab.is_reusable = True
            return result
        request = request.follow_redirect(result.response.status, resolve_location(location, request.url))
    raise NavigationError("net::ERR_TOO_MANY_REDIRECTS")


class _HttpExchange:
    def __init__(self, tab: Tab, interceptor: RequestInterceptor, request: HttpRequest) -> None:
        self._tab, self._interceptor, self._request = tab, interceptor, request
        self._response_event: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._is_sent = False

    async def fetch_response(self, max_bytes: int, *, is_typed: bool) -> HttpResult:
        session = self._tab.session
        listeners: dict[str, EventListener] = self._interceptor.build_listeners(session) | {
            "Fetch.requestPaused": self._on_request_paused
        }
        with session.scoped_listeners(listeners):
            navigate_task = asyncio.create_task(navigate_tab(self._tab, self._request.url, is_typed=is_typed))
            try:
                await asyncio.wait((navigate_task, self._response_event), return_when=asyncio.FIRST_COMPLETED)
                if not self._response_event.done():
                    raise NavigationError(navigate_task.result() or "net::ERR_FAILED")
                event = self._response_event.result()
                headers: dict[str, str] = {}
                for header in event.get("responseHeaders", ()):
                    name = header["name"].lower()
                    headers[name] = (
                        f"{headers[name]}, {header['value']}" if name in headers else header["value"]
                    )
                response = InterceptedResponse(
                    event["requestId"], self._request.url, event["responseStatusCode"], headers
                )
                is_empty = (
                    self._request.method == "HEAD"
                    or response.status in (204, 205, 304)
                    or _get_redirect_location(response)
                )
                navigation = Navigation(self._tab, self._interceptor)
                body = b"" if is_empty else await navigation.read_body(response, max_bytes, may_render=False)
                if body and not has_verifiable_length(headers) and ends_abruptly(body, headers):
                    raise NavigationError(CUT_OFF_ERROR)
                with suppress(ProtocolError):
                    await session.send_command(
                        "Fetch.failRequest", requestId=response.request_id, errorReason="Aborted"
                    )
                await navigate_task
                return HttpResult(response, event.get("responseStatusText", ""), body)
            finally:
                navigate_task.cancel()

    def _on_request_paused(self, event: Json) -> None:
        session, request_id = self._tab.session, event["requestId"]
        if "responseStatusCode" in event:
            self._response_event.set_result(event)
        elif "responseErrorReason" in event:
            session.send_command_nowait("Fetch.continueRequest", requestId=request_id)
        elif self._is_sent or not event["request"]["url"].startswith(f"{self._request.origin}/"):
            # Chrome upgrades an http URL to https and falls back if that fails. Fail the upgraded request and
            # any retry, so that nothing is sent twice.
            session.send_command_nowait(
                "Fetch.failRequest", requestId=request_id, errorReason="ConnectionRefused"
            )
        else:
            self._is_sent = True
            session.send_command_nowait(
                "Fetch.continueRequest",
                requestId=request_id,
                **self._build_overrides(event["request"]["headers"]),
            )

    def _build_overrides(self, chrome_headers: dict[str, str]) -> Json:
        """Default headers match those of a same-origin `fetch`."""
        request = self._request
        headers = {name.lower(): value for name, value in chrome_headers.items()}
        headers |= {"accept": "*/*", "cache-control": "no-cache"}
        overrides: Json = {"method": request.method}
        if request.method not in _SAFE_METHODS:
            headers["origin"] = request.origin
        if request.body is not None:
            headers["content-type"] = "text/plain;charset=UTF-8"
            overrides["postData"] = b64encode(request.body.encode(errors="replace")).decode()
        return overrides | {
            "headers": [{"name": name, "value": value} for name, value in (headers | request.headers).items()]
        }


def _get_redirect_location(response: InterceptedResponse) -> str | None:
    return response.headers.get("location") if response.status in _REDIRECT_STATUSES else None
