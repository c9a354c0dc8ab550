"""A CDP session for one tab, and execution of the scripts in `scripts/`."""

import asyncio
import json
from functools import cache
from pathlib import Path
from typing import Any

from .connection import Json, Session
from .errors import ChromeError


@cache
def load_script(name: str) -> str:
    return (Path(__file__).parent / "scripts" / f"{name}.js").read_text(encoding="utf-8")


# Which elements a page hides depends on the viewport width, so it must be independent of the user's window. A
# small `scale` reduces the painting cost.
_VIEWPORT_METRICS: Json = {
    "width": 1280,
    "height": 900,
    "deviceScaleFactor": 0,
    "mobile": False,
    "scale": 0.1,
    "dontSetVisibleSize": True,
}


async def enable_auto_attach(session: Session) -> None:
    """Attach to each out-of-process frame and worker, and pause it until `Runtime.runIfWaitingForDebugger`.

    Chrome pauses a worker or worklet even if the filter excludes it, and then nothing could resume it.
    """
    await session.send_command(
        "Target.setAutoAttach",
        autoAttach=True,
        waitForDebuggerOnStart=True,
        flatten=True,
        filter=[{"type": "service_worker", "exclude": True}, {}],
    )


async def get_isolated_context_id(session: Session, frame_id: str) -> int:
    """Return the context id of a frame's isolated world. Its globals live as long as the document."""
    world = await session.send_command("Page.createIsolatedWorld", frameId=frame_id, worldName="lsearch")
    return world["executionContextId"]


async def run_script(session: Session, frame_id: str, name: str, *arguments: object) -> Any:
    """Call the function in `scripts/NAME.js` in an isolated world, which the page cannot access."""
    reply = await session.send_command(
        "Runtime.evaluate",
        expression=f"({load_script(name).rstrip().rstrip(';')}\n)(...{json.dumps(arguments)})",
        contextId=await get_isolated_context_id(session, frame_id),
        returnByValue=True,
        awaitPromise=True,
    )
    return unwrap_script_result(reply)


def unwrap_script_result(reply: Json) -> Any:
    if details := reply.get("exceptionDetails"):
        exception = details.get("exception", {})
        message = str(exception.get("description") or exception.get("value") or details["text"])
        raise ChromeError("javascript_error", message.partition("\n    at ")[0])
    return reply["result"].get("value")


class Tab:
    def __init__(self, target_id: str, session: Session, *, is_hidden: bool = False) -> None:
        self.id = target_id
        """The target id, which is also the main frame's id."""
        self.session = session
        self.is_hidden = is_hidden
        """A hidden target has no tab in any window and no History entries, and Chrome does not render it."""
        self.is_reusable = True
        """True until a page renders. A blank tab runs no script, and its process can serve any site."""
        self._has_reusable_process = not is_hidden
        self._is_focus_emulated = False
        self._injected_script: tuple[str, str] | None = None
        """The source and the identifier of the script that runs in each new document."""

    async def prepare_for_navigation(self) -> None:
        """Make an owned tab safe to navigate. Omits `Runtime.enable`, which sites can detect."""
        session = self.session
        session.add_listener("Page.javascriptDialogOpening", self._dismiss_dialog)
        session.add_listener("Page.downloadWillBegin", self._cancel_download)
        await asyncio.gather(
            session.send_command("Page.enable"),
            session.send_command("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0),
            # Responses from a service worker are never intercepted, so they would bypass the site policy.
            session.send_command("Network.setBypassServiceWorker", bypass=True),
            session.send_command("Page.setPrerenderingAllowed", isAllowed=False),
        )

    async def ensure_reusable_process(self, blank_url: str) -> None:
        """Give a blank hidden target a process that can serve any site, as a new tab has.

        Chrome otherwise starts a process for each of its navigations. Leaving `view-source:` forces a new one.
        """
        if not self._has_reusable_process:
            self._has_reusable_process = True
            for url in ("view-source:about:blank", blank_url):
                await self.session.send_command("Page.navigate", url=url)

    def build_document_script(self, *, suppress_side_effects: bool) -> str:
        """Return the source that must run before the scripts of each document. It may be empty."""
        names = ["supply_frames"] if self.is_hidden else []
        if suppress_side_effects:
            names += ["suppress_side_effects", "track_timers"]
        return "".join(map(load_script, names))

    async def configure_next_page(self, document_script: str) -> None:
        """Apply the settings needed before a page's first script and frame. Sends only changed settings.

        Call before navigating: Chrome defers commands sent during a navigation until the page has started.
        """
        session = self.session
        if not self._is_focus_emulated:
            self._is_focus_emulated = True
            # A background tab receives no animation frames unless focus is emulated.
            await asyncio.gather(
                session.send_command("Emulation.setFocusEmulationEnabled", enabled=True),
                enable_auto_attach(session),
            )
        if self._injected_script and self._injected_script[0] != document_script:
            await session.send_command(
                "Page.removeScriptToEvaluateOnNewDocument", identifier=self._injected_script[1]
            )
            await session.send_command("Emulation.clearDeviceMetricsOverride")
            self._injected_script = None
        if document_script and not self._injected_script:
            reply, _ = await asyncio.gather(
                session.send_command("Page.addScriptToEvaluateOnNewDocument", source=document_script),
                session.send_command("Emulation.setDeviceMetricsOverride", **_VIEWPORT_METRICS),
            )
            self._injected_script = (document_script, reply["identifier"])

    async def run_script(self, name: str, *arguments: object) -> Any:
        return await run_script(self.session, self.id, name, *arguments)

    def _dismiss_dialog(self, event: Json) -> None:
        self.session.send_command_nowait(
            "Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload"
        )

    def _cancel_download(self, event: Json) -> None:
        self.session.connection.root_session.send_command_nowait("Browser.cancelDownload", guid=event["guid"])
