"""Starting a navigation as a typed address, or as a click on a link."""

import asyncio
import json
from collections.abc import Callable

from ..connection import Json, Session
from ..tab import Tab

type TypingCheck = Callable[[str, bool], bool]
"""Receives a URL, and whether a typed navigation reached it. Returns whether to request it as a typed address."""


def type_every_url(url: str, is_reached_by_typing: bool) -> bool:
    return True


async def navigate_tab(tab: Tab, url: str, *, is_typed: bool, referrer: str | None = None) -> str | None:
    """Return Chrome's network error, or None once the response has committed. `referrer` needs `is_typed`.

    A typed navigation sends `SameSite=Strict` cookies and `Sec-Fetch-Site: none`, even after a cross-site
    redirect. Any other is started by the current document, so from a blank page it is cross-site.
    """
    session = tab.session
    if is_typed:
        options = {"referrer": referrer} if referrer else {}
        return (await session.send_command("Page.navigate", url=url, **options)).get("errorText")
    outcomes: asyncio.Queue[str | None] = asyncio.Queue()
    request_ids: set[str] = set()

    def on_request_started(event: Json) -> None:
        if event.get("type") == "Document" and event.get("frameId") == tab.id:
            request_ids.add(event["requestId"])

    def on_request_ended(event: Json) -> None:
        if event["requestId"] in request_ids:
            outcomes.put_nowait(event.get("errorText"))

    with session.scoped_listeners(
        {
            "Network.requestWillBeSent": on_request_started,
            "Network.responseReceived": on_request_ended,
            "Network.loadingFailed": on_request_ended,
            Session.CLOSED_EVENT: lambda _: outcomes.put_nowait(None),
        }
    ):
        expression = f"location.replace({json.dumps(url)})"
        await session.send_command("Runtime.evaluate", expression=expression, userGesture=True)
        error_text = await outcomes.get()
    if session.close_error:
        raise session.close_error
    return error_text
