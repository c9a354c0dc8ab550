"""A visible tab in which the user passes a challenge or signs in. lsearch only reads it, and sends no input."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TypedDict

from ...cdp.connection import Json
from ...cdp.errors import ChromeError
from ...cdp.navigation.initiation import navigate_tab
from ...cdp.navigation.interceptor import InterceptedRequest
from ...cdp.tab import Tab, get_isolated_context_id, unwrap_script_result
from ...pipeline.engines.base import Engine
from ...pipeline.errors import LsearchError
from ...pipeline.extract.raw_document import RawDocument
from ...pipeline.urls import get_domain, get_page_key
from ..browser.request_policy import RequestPolicy
from ..extraction.pool import ExtractionPool

_POLL_SECONDS = 0.5
_NOT_FOUND_STATUSES = (404, 410)
_CHALLENGE_STATUS = 202
"""AWS WAF identifies its challenge by this status and a header, which the DOM does not have."""
_SIGN_IN_STEP_URL = re.compile(r"log-?in|sign-?in|auth|sso|session|verif|challenge|factor|[2m]fa|otp", re.I)
_SNAPSHOT_EXPRESSION = """document.readyState === "loading" ? null : {
  url: location.href,
  status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
  is_html: document.contentType.includes("html"),
  has_credential_field: [...document.querySelectorAll("[type=password], [autocomplete=one-time-code]")]
    .some((field) => field.checkVisibility()),
  html: document.documentElement?.outerHTML ?? "",
}"""


class PageSnapshot(TypedDict):
    url: str
    status: int
    is_html: bool
    has_credential_field: bool
    html: str


@dataclass(frozen=True)
class UserActionPage:
    url: str
    is_sign_in: bool
    policy: RequestPolicy
    engine: Engine | None = None
    """Set if `url` is a results page."""


class UserActionTab:
    def __init__(self, tab: Tab, page: UserActionPage, extraction: ExtractionPool) -> None:
        self._tab, self._session, self._page, self._extraction = tab, tab.session, page, extraction

    async def wait_until_cleared(self) -> None:
        """Load the page. Return when it shows its content, fails to load, or is closed."""
        with suppress(ChromeError):
            await self._enforce_site_rules()
            is_typed = self._page.policy.should_type_url(self._page.url, is_reached_by_typing=True)
            error_text = await navigate_tab(self._tab, self._page.url, is_typed=is_typed)
            # The resumed job reports the failure. An error status with an empty body can still be a sign-in.
            if error_text not in (None, "net::ERR_HTTP_RESPONSE_CODE_FAILURE"):
                return
        previous, is_cleared = None, False
        while not self._session.close_error:
            snapshot, was_cleared = await self._capture_snapshot(), is_cleared
            if snapshot != previous:
                previous, is_cleared = snapshot, snapshot is not None and await self._shows_content(snapshot)
            if is_cleared and was_cleared:  # One match may be an intermediate page of a redirect chain.
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _enforce_site_rules(self) -> None:
        self._session.add_listener("Fetch.requestPaused", self._check_request)
        pattern = {"urlPattern": "*"} if self._page.policy.has_block_rules else {"resourceType": "Document"}
        await asyncio.gather(
            self._session.send_command("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0),
            # Responses from a service worker are never intercepted, so they would bypass the site rules.
            self._session.send_command("Network.setBypassServiceWorker", bypass=True),
            self._session.send_command("Fetch.enable", patterns=[pattern]),
        )

    def _check_request(self, event: Json) -> None:
        document_kind = "page" if event.get("frameId") == self._tab.id else "frame"
        kind = document_kind if event["resourceType"] == "Document" else "resource"
        try:
            self._page.policy.check_request(InterceptedRequest(event["request"]["url"], kind))
        except LsearchError:
            self._session.send_command_nowait(
                "Fetch.failRequest", requestId=event["requestId"], errorReason="BlockedByClient"
            )
        else:
            self._session.send_command_nowait("Fetch.continueRequest", requestId=event["requestId"])

    async def _capture_snapshot(self) -> PageSnapshot | None:
        """Return None while the document is loading or being replaced."""
        with suppress(ChromeError):
            reply = await self._session.send_command(
                "Runtime.evaluate",
                expression=_SNAPSHOT_EXPRESSION,
                contextId=await get_isolated_context_id(self._session, self._tab.id),
                returnByValue=True,
            )
            return unwrap_script_result(reply)
        return None

    async def _shows_content(self, snapshot: PageSnapshot) -> bool:
        url, status = snapshot["url"], snapshot["status"] or 200
        if not url.startswith("http") or status == _CHALLENGE_STATUS or self._is_sign_in_step(snapshot):
            return False
        if engine := self._page.engine:
            results = await asyncio.to_thread(engine.parse_results, snapshot["html"], url, status)
            return results.kind in ("results", "empty")
        if status in _NOT_FOUND_STATUSES or (status < 400 and not snapshot["is_html"]):
            return True
        body = snapshot["html"].encode(errors="replace")
        document = RawDocument(url, body, status, {}, self._page.url, rendered=True, is_final=True)
        with suppress(LsearchError):
            return (await self._extraction.extract_document(document, is_interactive=True)).page is not None
        return False

    def _is_sign_in_step(self, snapshot: PageSnapshot) -> bool:
        """A second factor or an identity provider's page has readable text, but the user has not finished."""
        url = snapshot["url"]
        if not self._page.is_sign_in or get_page_key(url) == get_page_key(self._page.url):
            return False
        return (
            snapshot["has_credential_field"]
            or get_domain(url) != get_domain(self._page.url)
            or bool(_SIGN_IN_STEP_URL.search(url.partition("?")[0].split("/", 3)[-1]))
        )
