"""Interception of each document request of a tab and its frames, at the request and response stages."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ..connection import EventListener, Json, Session
from ..errors import ChromeError, NavigationError
from ..tab import Tab, enable_auto_attach
from .conditional_request import order_headers

_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_NON_HTTP_SCHEME_PATTERN = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_DISPLAYED_TEXT_TYPE = re.compile(
    r"(text/(html|plain|markdown|xml|css|javascript)|application/(json|xml|xhtml\+xml|javascript))\s*(;|$)",
    re.I,
)
_RENDERABLE_CONTENT_TYPES = ("text/html", "text/plain", "application/xhtml+xml", "image/")


@dataclass(slots=True)
class InterceptedRequest:
    url: str
    kind: str
    """`page` for the main frame's document, `frame` for a subframe's document, otherwise `resource`."""
    sent_cookies: Sequence[str] = field(default=(), repr=False)
    """Each is `name=value`."""
    is_readable: bool = True
    """A request check clears this to let a frame load, but keep its text out of snapshots."""
    # The interceptor sets the remaining fields of a page's request as Chrome reports them.
    has_strict_cookies: bool = False
    """The browser has `SameSite=Strict` cookies for the URL, whether or not it sent them."""
    received_cookies: Sequence[str] = field(default=(), repr=False)
    address_space: str | None = None
    """`Public`, `Local`, `Loopback` or `Unknown`."""
    sent_headers: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)


class RedirectInterrupted(Exception):
    """The redirect to `url` was not followed, because it needs a navigation of the other kind."""

    def __init__(self, url: str) -> None:
        self.url = url


@dataclass(frozen=True, slots=True)
class InterceptedResponse:
    """A main-frame response. It remains paused until it is aborted or continued."""

    request_id: str
    url: str
    status: int
    headers: dict[str, str]
    is_unvalidated: bool = False
    """With `revalidate`: it came from the HTTP cache with no request. It may then also be a redirect."""

    @property
    def is_attachment(self) -> bool:
        return self.headers.get("content-disposition", "inline").split(";")[0].strip().lower() == "attachment"

    @property
    def is_renderable(self) -> bool:
        """Whether Chrome would render the response. It saves any other response as a download."""
        return not self.is_attachment and self.headers.get("content-type", "").lower().startswith(
            _RENDERABLE_CONTENT_TYPES
        )

    @property
    def is_displayed_text(self) -> bool:
        """Whether the response is text that Chrome certainly displays instead of saving."""
        return not self.is_attachment and bool(
            _DISPLAYED_TEXT_TYPE.match(self.headers.get("content-type", ""))
        )

    @property
    def is_html(self) -> bool:
        return self.is_renderable and "html" in self.headers["content-type"].lower()


type RequestCheck = Callable[[InterceptedRequest], None]
"""Raises an exception to block the request."""


class RequestInterceptor:
    """Applies `check_request` to a tab's requests and queues each navigation's outcome in `responses`."""

    def __init__(self, tab: Tab, check_request: RequestCheck, *, revalidate: bool = False) -> None:
        self.responses: asyncio.Queue[InterceptedResponse | Exception] = asyncio.Queue()
        self.page_requests: list[InterceptedRequest] = []
        """Every request of the main frame, in order."""
        self.frame_requests: list[InterceptedRequest] = []
        self.unreadable_frame_ids: set[str] = set()
        self.should_interrupt_redirect: Callable[[str], bool] = lambda _: False
        self.blocks_all_requests = False
        self.conditional_headers: Mapping[str, str] | None = None
        """A result of `build_conditional_headers`, for the main frame's first request."""
        self.page_network_id: str | None = None
        """The id that `Network` events use for the main frame's latest request."""
        self.frame_sessions: dict[str, Session] = {}
        """Sessions of out-of-process frames, by frame id."""
        self.frame_setup_commands: Sequence[tuple[str, Json]] = ()
        """Commands sent to each out-of-process frame before it runs."""
        self.frame_listeners: dict[str, EventListener] = {}
        self._tab = tab
        self._check_request = check_request
        self._revalidate = revalidate
        self._network_request_ids: set[str] = set()
        """The requests that have gone to the network since the main frame's latest request began."""
        self._blocked_resource_types: Sequence[str] = ()
        self._fetch_patterns: list[Json] = []

    @property
    def page_urls(self) -> list[str]:
        return [request.url for request in self.page_requests]

    def build_listeners(self, session: Session) -> dict[str, Callable[[Json], None]]:
        return {
            "Fetch.requestPaused": lambda event: self._on_request_paused(session, event),
            # If this event is not handled, Chrome prompts the user for a password.
            "Fetch.authRequired": lambda event: session.send_command_nowait(
                "Fetch.continueWithAuth",
                requestId=event["requestId"],
                authChallengeResponse={"response": "CancelAuth"},
            ),
            "Target.attachedToTarget": lambda event: session.connection.spawn_task(
                self._on_target_attached(event)
            ),
            # Chrome does not send this for a request that the HTTP cache answers.
            "Network.requestWillBeSentExtraInfo": self._on_request_sent,
            "Network.responseReceivedExtraInfo": self._on_response_received,
        }

    async def enable_interception(
        self, *, blocked_resource_types: Sequence[str] = (), intercept_all_requests: bool = False
    ) -> None:
        """Call before navigating: Chrome fixes a page's interception settings when the page commits."""
        self._blocked_resource_types = blocked_resource_types
        self._fetch_patterns = [
            {"resourceType": "Document", "requestStage": "Request"},
            {"resourceType": "Document", "requestStage": "Response"},
            *(
                [{"urlPattern": "*"}]
                if intercept_all_requests
                else [
                    {"resourceType": resource_type}
                    for resource_type in (*blocked_resource_types, "XHR", "Fetch")
                ]
            ),
        ]
        await self._tab.session.send_command(
            "Fetch.enable", patterns=self._fetch_patterns, handleAuthRequests=True
        )

    async def intercept_frames(self, setup_commands: Sequence[tuple[str, Json]] = ()) -> None:
        """Apply interception and `setup_commands` to the main frame and each out-of-process frame."""
        self.frame_setup_commands = setup_commands
        await self._configure_session(self._tab.session)

    async def _configure_session(self, session: Session) -> None:
        await asyncio.gather(
            *(session.send_command(method, **params) for method, params in self.frame_setup_commands),
            enable_auto_attach(session),
        )

    def _on_request_sent(self, event: Json) -> None:
        if self._revalidate:
            self._network_request_ids.add(event["requestId"])
        if page := self._find_page_request(event):
            page.sent_headers = event["headers"]
            cookies = (entry["cookie"] for entry in event["associatedCookies"])
            page.has_strict_cookies = any(cookie.get("sameSite") == "Strict" for cookie in cookies)

    def _on_response_received(self, event: Json) -> None:
        if page := self._find_page_request(event):
            page.address_space = event["resourceIPAddressSpace"]
            lines = (
                line
                for name, value in event["headers"].items()
                if name.lower() == "set-cookie"
                for line in value.split("\n")
            )
            page.received_cookies = [line.partition(";")[0].strip() for line in lines]

    def _find_page_request(self, event: Json) -> InterceptedRequest | None:
        is_current = self.page_requests and event["requestId"] == self.page_network_id
        return self.page_requests[-1] if is_current else None

    async def _on_target_attached(self, event: Json) -> None:
        session = self._tab.session.connection.get_session(event["sessionId"])
        if event["targetInfo"]["type"] != "iframe":
            session.send_command_nowait("Runtime.runIfWaitingForDebugger")
            return
        self.frame_sessions[event["targetInfo"]["targetId"]] = session
        for name, listener in (*self.build_listeners(session).items(), *self.frame_listeners.items()):
            session.add_listener(name, listener)
        with suppress(ChromeError):
            await asyncio.gather(
                session.send_command("Fetch.enable", patterns=self._fetch_patterns, handleAuthRequests=True),
                session.send_command("Page.enable"),
                session.send_command("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0),
                session.send_command("Network.setBypassServiceWorker", bypass=True),
                self._configure_session(session),
                session.send_command("Runtime.runIfWaitingForDebugger"),
            )

    def _on_request_paused(self, session: Session, event: Json) -> None:
        request = event["request"]
        url = request["url"] + request.get("urlFragment", "")
        if event["resourceType"] != "Document":
            kind = "resource"
        else:
            kind = "page" if event["frameId"] == self._tab.id else "frame"
        if "responseStatusCode" in event:
            self._handle_response(session, event, url, kind)
        elif "responseErrorReason" in event:
            # Chrome may still recover, for example by falling back to http after an https upgrade.
            session.send_command_nowait("Fetch.continueRequest", requestId=event["requestId"])
        elif event["resourceType"] in self._blocked_resource_types or self.blocks_all_requests:
            _abort_request(session, event)
        elif kind == "page" and "redirectedRequestId" in event and self.should_interrupt_redirect(url):
            _abort_request(session, event)
            self.responses.put_nowait(RedirectInterrupted(url))
        else:
            cookies = request["headers"].get("Cookie")
            self._handle_request(
                session, event, InterceptedRequest(url, kind, cookies.split("; ") if cookies else ())
            )

    def _handle_request(self, session: Session, event: Json, request: InterceptedRequest) -> None:
        try:
            self._check_request(request)
        except Exception as error:
            _abort_request(session, event)
            if request.kind == "page":
                self.responses.put_nowait(error)
            return
        # Chrome sends overridden headers in the order given, and bot filters recognize any order but its own.
        overrides: Json = {}
        if request.kind == "frame":
            self.frame_requests.append(request)
            if not request.is_readable:
                self.unreadable_frame_ids.add(event["frameId"])
        elif request.kind == "page":
            self.page_requests.append(request)
            self.page_network_id = event.get("networkId")
            self._network_request_ids.clear()
            if self.conditional_headers:
                overrides["headers"] = order_headers(event["request"]["headers"], self.conditional_headers)
                self.conditional_headers = None
        session.send_command_nowait("Fetch.continueRequest", requestId=event["requestId"], **overrides)

    def _handle_response(self, session: Session, event: Json, url: str, kind: str) -> None:
        headers = {header["name"].lower(): header["value"] for header in event.get("responseHeaders", ())}
        is_unvalidated = (
            self._revalidate
            and kind == "page"
            and event.get("networkId") not in self._network_request_ids
            and "non-authoritative-reason" not in headers  # Chrome's own redirect, as for HSTS.
        )
        response = InterceptedResponse(
            event["requestId"], url, event["responseStatusCode"], headers, is_unvalidated
        )
        if response.status in _REDIRECT_STATUSES and "location" in headers and not is_unvalidated:
            if _NON_HTTP_SCHEME_PATTERN.match(headers["location"]):
                # This redirect would not be intercepted, and Chrome might launch an external handler.
                self._handle_request(session, event, InterceptedRequest(headers["location"], kind))
            else:
                session.send_command_nowait("Fetch.continueRequest", requestId=response.request_id)
        elif kind == "page" and response.status == 407:
            # Chrome withholds the body of a proxy's authentication challenge.
            _abort_request(session, event)
            self.responses.put_nowait(NavigationError("net::ERR_PROXY_AUTH_REQUESTED"))
        elif kind == "page":
            self.responses.put_nowait(response)
        elif kind == "frame" and not response.is_renderable:
            _abort_request(session, event)
        else:
            session.send_command_nowait("Fetch.continueRequest", requestId=response.request_id)


def _abort_request(session: Session, event: Json) -> None:
    # Any other `errorReason` would commit an error page.
    session.send_command_nowait("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted")
