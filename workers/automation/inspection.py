"""The page commands that inspect a page or save it as an artefact."""

import asyncio
import base64
import re
from contextlib import ExitStack
from functools import partial

from ...cdp.attached_tab import ElementNotReadyError
from ...cdp.connection import Json, Session
from ...pipeline.errors import ErrorCode, InvalidArgumentError, LsearchError
from ...pipeline.invisible_characters import remove_invisible_characters
from ...pipeline.models import page_commands as commands
from ...pipeline.models.page_replies import PageCommandReply
from ..browser.work_tab import WorkTab
from . import har
from .actions import open_page
from .mhtml import redact_passwords

_FIELD_SYNTAX = re.compile(r"([^=]+)=(?:(.*)=>)?(.+)", re.DOTALL)
_MAX_PIXELS = 100_000_000
_MAX_EVENTS = 200_000
_REDRAW_SCRIPT = "void document.documentElement.animate({opacity: [1, 0.9999]}, 100)"


async def run_inspection(
    tab: WorkTab, command: commands.InspectionCommand | commands.RecordCommand
) -> PageCommandReply:
    match command:
        case commands.SnapshotCommand():
            snapshot = await tab.run_step_when_ready("snapshot", command.all, command.limit)
            snapshot["title"] = remove_invisible_characters(snapshot["title"])
            for element in snapshot["elements"]:
                element["text"] = remove_invisible_characters(element["text"])
            return {"snapshot": snapshot}
        case commands.ExtractCommand():
            arguments = (
                command.selector,
                list(map(_parse_field, command.field)),
                command.limit,
                command.show_values,
            )
            return {"records": await tab.run_step_when_ready("extract", *arguments)}
        case commands.WaitCommand():
            return await _wait_for_conditions(tab, command)
        case commands.HtmlCommand():
            return {"html": await tab.run_step_when_ready("html", command.show_values)}
        case commands.ScreenshotCommand():
            return {"data": await _capture_screenshot(tab, command.full_page)}
        case commands.PdfCommand():
            await tab.run_step_when_ready("info")
            await tab.check_frames()
            return {"data": (await tab.session.send_command("Page.printToPDF", printBackground=True))["data"]}
        case commands.MhtmlCommand():
            return {"data": await _capture_mhtml(tab)}
        case commands.RecordCommand():
            return await _record_network_events(tab, command)


def _parse_field(text: str) -> list[str]:
    """Return the name, selector and source of `NAME=[SELECTOR=>]SOURCE`."""
    if not (match := _FIELD_SYNTAX.fullmatch(text)) or match[3].endswith("=>"):
        raise InvalidArgumentError(f"{text[:80]!r} is not a field. Write it like title=text or link=a=>href.")
    return [part.strip() for part in match.groups("")]


async def _wait_for_conditions(tab: WorkTab, command: commands.WaitCommand) -> PageCommandReply:
    conditions = (command.selector, command.text, command.url)
    if not any(conditions) and command.ms is None:
        raise InvalidArgumentError("wait needs a condition: --selector, --text, --url or --ms.")
    await asyncio.sleep((command.ms or 0) / 1000)
    if not any(conditions):
        return {"waitedMs": command.ms or 0}
    try:
        await tab.run_step_when_ready("wait", *conditions, timeout=tab.context.timeout - 0.2)
    except ElementNotReadyError as error:
        raise LsearchError(ErrorCode.TIMEOUT, f"{error} Or increase --timeout.") from None
    return {"result": {"ok": True}}


async def _capture_screenshot(tab: WorkTab, is_full_page: bool) -> str:
    session, options = tab.session, {}
    await tab.run_step_when_ready("info")
    await tab.check_frames()
    if is_full_page:
        metrics = await session.send_command("Page.getLayoutMetrics")
        if metrics["contentSize"]["width"] * metrics["contentSize"]["height"] > _MAX_PIXELS:
            raise LsearchError(
                ErrorCode.TOO_LARGE, f"The page exceeds {_MAX_PIXELS:,} pixels. Use `lsearch pdf`, or scroll."
            )
        options = {"captureBeyondViewport": True, "clip": metrics["cssContentSize"] | {"scale": 1}}
    # A headed Chrome draws a background tab only during a screencast.
    await session.send_command("Page.startScreencast", maxWidth=16, maxHeight=16)
    capture_task = asyncio.create_task(session.send_command("Page.captureScreenshot", **options))
    try:
        # On a very tall page Chrome can miss its frame, and then waits for one that a static page never draws.
        while not (await asyncio.wait([capture_task], timeout=1))[0]:
            session.send_command_nowait("Runtime.evaluate", expression=_REDRAW_SCRIPT)
        return capture_task.result()["data"]
    finally:
        capture_task.cancel()
        session.send_command_nowait("Page.stopScreencast")


async def _capture_mhtml(tab: WorkTab) -> str:
    passwords = await tab.run_step_when_ready("passwords")
    await tab.check_frames()
    archive: str = (await tab.session.send_command("Page.captureSnapshot"))["data"]
    return base64.b64encode(await asyncio.to_thread(redact_passwords, archive.encode(), passwords)).decode()


async def _record_network_events(tab: WorkTab, command: commands.RecordCommand) -> PageCommandReply:
    events: list[har.CdpEvent] = []

    def append_event(method: str, event: Json) -> None:
        if len(events) <= _MAX_EVENTS:
            events.append((method, event))

    def subscribe_to_session(session: Session) -> None:
        """Each out-of-process frame has its own session."""
        listeners = {method: partial(append_event, method) for method in har.NETWORK_EVENTS}
        stack.enter_context(
            session.scoped_listeners({**listeners, "Target.attachedToTarget": on_frame_attached})
        )

    def on_frame_attached(event: Json) -> None:
        subscribe_to_session(tab.session.connection.get_session(event["sessionId"]))

    with ExitStack() as stack:
        subscribe_to_session(tab.session)
        page = (await open_page(tab, command.url)).get("page")
        await asyncio.sleep(command.duration / 1000)
    if len(events) > _MAX_EVENTS:
        raise LsearchError(
            ErrorCode.TOO_LARGE, f"The page made over {_MAX_EVENTS:,} events. Use a shorter --duration."
        )
    assert page
    archive = await asyncio.to_thread(har.build_har, events, page["title"], show_values=command.show_values)
    reply: PageCommandReply = {"har": archive, "eventCount": len(events)}
    if command.mhtml:
        reply["data"] = await _capture_mhtml(tab)
    return reply
