"""Measurement and serialization of a page, its content frames and its shadow trees as one document."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..connection import Json, Session
from ..errors import ChromeError, ProtocolError, TabClosedError
from ..tab import Tab, get_isolated_context_id, run_script
from .interceptor import RequestInterceptor

_MAX_FRAMES = 12
"""Per document. Additional frames are not read."""
_MAX_FRAME_DEPTH = 3
_FRAME_TIMEOUT_SECONDS = 3
"""Timeout for a script call in an out-of-process frame."""


@dataclass(slots=True)
class PageMetrics:
    text_length: int
    """Number of text characters, including hidden text."""
    element_count: int
    is_parsed: bool
    is_dom_ready: bool
    """Every document is parsed, and its deferred scripts have run."""
    next_callback_seconds: float
    """Seconds until the next timer or animation frame that is not classified as idle."""
    frame_ids: set[str]


@dataclass(frozen=True, slots=True)
class DomSnapshot:
    url: str
    html: str
    is_parsed: bool
    hidden_paragraph_chars: int
    """Number of characters in hidden paragraphs."""
    is_main_hidden: bool


@dataclass(slots=True)
class _Frame:
    id: str
    session: Session
    depth: int = 0
    children: dict[int, _Frame] = field(default_factory=dict[int, "_Frame"])
    closed_root_count: int = 0
    is_unresponsive: bool = False


class FrameTree:
    def __init__(
        self,
        tab: Tab,
        interceptor: RequestInterceptor,
        max_chars: int,
        *,
        has_declarative_shadow_dom: bool,
        is_passive: bool = False,
    ) -> None:
        """`max_chars` limits the length of a snapshot.

        Set `has_declarative_shadow_dom` if the HTML may declare closed shadow roots: only those created by
        scripts are detected automatically. With `is_passive`, lazy frames are not made to load.
        """
        self.was_interrupted = False
        self._is_screencasting = False
        self._interceptor = interceptor
        self._max_chars, self._is_passive = max_chars, is_passive
        self._main_frame = _Frame(tab.id, tab.session, closed_root_count=-has_declarative_shadow_dom)

    async def measure_page(self, *, text_has_changed: bool) -> PageMetrics:
        return await self._measure_frame(self._main_frame, text_has_changed)

    async def capture_snapshot(self) -> DomSnapshot:
        return await self._capture_frame(self._main_frame, self._max_chars)

    async def run_in_all_frames(self, name: str, *arguments: object) -> list[Any]:
        """Return the script's results in the main frame and in each content frame that responds."""
        results = [await self._run_frame_script(self._main_frame, name, *arguments)]
        frames = list(self._main_frame.children.values())
        for frame in frames:
            frames += frame.children.values()
            with suppress(ChromeError, TimeoutError):
                results.append(await self._run_frame_script(frame, name, *arguments))
        return results

    async def disable_frame_throttling(self) -> None:
        """Start a minimal screencast, which raises the frame rate.

        Chrome paints a background tab once per second, and dispatches scroll events only when it paints.
        """
        if not self._is_screencasting:
            self._is_screencasting = True
            await self._main_frame.session.send_command(
                "Page.startScreencast", format="jpeg", maxWidth=16, maxHeight=16, everyNthFrame=1000
            )

    async def stop_scripts(self) -> None:
        """Terminate the running script and disable further script execution."""
        session = self._main_frame.session
        disable_task = asyncio.ensure_future(
            session.send_command("Emulation.setScriptExecutionDisabled", value=True)
        )
        try:
            # `setScriptExecutionDisabled` queues behind page scripts; `terminateExecution` interrupts them.
            while not (await asyncio.wait([disable_task], timeout=0.2))[0]:
                self.was_interrupted = True
                session.send_command_nowait("Runtime.terminateExecution")
            await disable_task
        finally:
            disable_task.cancel()

    async def _measure_frame(self, frame: _Frame, text_has_changed: bool) -> PageMetrics:
        result = await self._run_frame_script(frame, "measure_page", text_has_changed, self._is_passive)
        if result["isParsed"] and result["closedRootCount"] != frame.closed_root_count:
            await self._expose_closed_roots(frame)
            frame.closed_root_count = result["closedRootCount"]
        next_callback_seconds = (
            math.inf if result["nextCallbackMs"] is None else result["nextCallbackMs"] / 1000
        )
        metrics = PageMetrics(
            result["textLength"],
            result["elementCount"],
            result["isParsed"],
            result["isDomReady"],
            next_callback_seconds,
            {frame.id},
        )
        previous_children, frame.children = frame.children, {}
        for index in result["frames"][: _MAX_FRAMES if frame.depth < _MAX_FRAME_DEPTH else 0]:
            with suppress(ProtocolError, TabClosedError, TimeoutError):  # The frame may have been detached.
                child = frame.children[index] = previous_children.get(
                    index
                ) or await self._resolve_child_frame(frame, index)
                metrics.frame_ids.add(child.id)
                child.session = self._get_frame_session(child, frame)
                child_metrics = await self._measure_frame(child, text_has_changed)
                metrics.text_length += child_metrics.text_length
                metrics.is_dom_ready &= child_metrics.is_dom_ready
                metrics.next_callback_seconds = min(
                    metrics.next_callback_seconds, child_metrics.next_callback_seconds
                )
                metrics.frame_ids |= child_metrics.frame_ids
        return metrics

    async def _capture_frame(self, frame: _Frame, remaining_chars: int) -> DomSnapshot:
        result = await self._run_frame_script(frame, "snapshot", frame.depth > 0, remaining_chars)
        if result["parts"] is None:
            raise ChromeError(
                "too_large",
                f"The rendered page is larger than {self._max_chars >> 20} MB. Open it in the browser.",
            )
        parts: list[Any] = result["parts"]
        remaining_chars -= sum(map(len, parts[::2]))
        for part_index in range(1, len(parts), 2):
            parts[part_index] = (
                await self._capture_child_html(frame, parts[part_index]["index"], remaining_chars)
                or parts[part_index]["fallbackHtml"]
            )
            remaining_chars -= len(parts[part_index])
        return DomSnapshot(
            result["url"],
            "".join(parts),
            result["isParsed"],
            result["hiddenParagraphChars"],
            result["isMainHidden"],
        )

    async def _capture_child_html(self, parent: _Frame, index: int, remaining_chars: int) -> str | None:
        if (child := parent.children.get(index)) and child.id not in self._interceptor.unreadable_frame_ids:
            with suppress(ChromeError, TimeoutError):
                snapshot = await self._capture_frame(child, remaining_chars)
                # A frame remains at about:blank until its document loads, or if its request was blocked.
                if snapshot.is_parsed and (snapshot.url, snapshot.html) != ("about:blank", "<div></div>"):
                    return snapshot.html
        return None

    async def _run_frame_script(self, frame: _Frame, name: str, *arguments: object) -> Any:
        if frame.is_unresponsive:
            raise TimeoutError
        try:
            async with asyncio.timeout(
                None if frame.session is self._main_frame.session else _FRAME_TIMEOUT_SECONDS
            ):
                return await run_script(frame.session, frame.id, name, *arguments)
        except TimeoutError:
            frame.is_unresponsive = True
            raise

    def _get_frame_session(self, frame: _Frame, parent: _Frame) -> Session:
        frame_session = self._interceptor.frame_sessions.get(frame.id)
        return frame_session if frame_session and not frame_session.close_error else parent.session

    async def _resolve_child_frame(self, parent: _Frame, index: int) -> _Frame:
        session = parent.session
        context_id = await get_isolated_context_id(session, parent.id)
        frame_element = await session.send_command(
            "Runtime.evaluate", expression=f"renderState.frames[{index:d}]", contextId=context_id
        )
        description = await session.send_command(
            "DOM.describeNode", objectId=frame_element["result"].get("objectId", "")
        )
        return _Frame(description["node"].get("frameId", ""), session, parent.depth + 1)

    async def _expose_closed_roots(self, frame: _Frame) -> None:
        """Pass each closed shadow root to the isolated world through CDP. Scripts cannot access them."""
        session = frame.session
        context_id = await get_isolated_context_id(session, frame.id)
        document = await session.send_command("Runtime.evaluate", expression="document", contextId=context_id)
        with suppress(ProtocolError):  # `DOM.describeNode` fails on a very deep tree.
            tree = await session.send_command(
                "DOM.describeNode", objectId=document["result"]["objectId"], depth=-1, pierce=True
            )
            for node_id in _iter_closed_root_ids(tree["node"]):
                root = await session.send_command(
                    "DOM.resolveNode", backendNodeId=node_id, executionContextId=context_id
                )
                await session.send_command(
                    "Runtime.callFunctionOn",
                    objectId=root["object"]["objectId"],
                    functionDeclaration="function () { renderState.closedRoots.set(this.host, this) }",
                )


def _iter_closed_root_ids(node: Json) -> Iterator[int]:
    if node.get("shadowRootType") == "closed":
        yield node["backendNodeId"]
    for child in (*node.get("shadowRoots", ()), *node.get("children", ())):
        yield from _iter_closed_root_ids(child)
