"""A snapshot of a tab that the user has open. It sends no request, and no focus, input or dialog event."""

from collections.abc import Callable
from contextlib import suppress

from .browser import Browser
from .connection import Json, Session
from .errors import ChromeError
from .navigation.frame_tree import DomSnapshot, FrameTree
from .navigation.interceptor import RequestInterceptor

_HTML_TYPES = ("text/html", "application/xhtml+xml")


async def capture_passive_snapshot(
    browser: Browser, tab_id: str, max_chars: int, allows_frame: Callable[[str], bool]
) -> DomSnapshot | None:
    """Return None if the tab shows an error page or a viewer, as for a PDF. Frames with a denied URL are omitted."""
    tab = await browser.attach_tab(tab_id)
    try:
        main_frame = (await tab.session.send_command("Page.getFrameTree"))["frameTree"]["frame"]
        if main_frame["mimeType"] not in _HTML_TYPES or not main_frame["url"].startswith("http"):
            return None
        interceptor = RequestInterceptor(tab, lambda _: None)  # Never enabled: it only lists the frames.
        interceptor.frame_sessions = await _attach_frames(tab.session)
        frame_tree = FrameTree(tab, interceptor, max_chars, has_declarative_shadow_dom=False, is_passive=True)
        await frame_tree.measure_page(text_has_changed=False)
        trees = [
            (await session.send_command("Page.getFrameTree"))["frameTree"]
            for session in (tab.session, *interceptor.frame_sessions.values())
        ]
        for tree in trees:
            trees += tree.get("childFrames", ())
            if (url := tree["frame"]["url"]).startswith(("http", "blob:")) and not allows_frame(url):
                interceptor.unreadable_frame_ids.add(tree["frame"]["id"])
        return await frame_tree.capture_snapshot()
    finally:
        with suppress(ChromeError):
            browser.root_session.send_command_nowait("Target.detachFromTarget", sessionId=tab.session.id)


async def _attach_frames(session: Session) -> dict[str, Session]:
    """Return the sessions of the out-of-process frames, by frame id. Unlike `enable_auto_attach`, it pauses none."""
    frame_sessions: dict[str, Session] = {}

    def add_session(event: Json) -> None:
        frame_sessions[event["targetInfo"]["targetId"]] = session.connection.get_session(event["sessionId"])

    with session.scoped_listeners({"Target.attachedToTarget": add_session}):
        await session.send_command(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=False,
            flatten=True,
            filter=[{"type": "iframe"}],
        )
    return frame_sessions
