"""State machine over a tab's navigation and request events, used to detect when the tab is idle."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from ..connection import EventListener, Json, Session
from ..errors import NavigationError
from ..tab import Tab

type LoadPhase = Literal["idle", "requested", "started", "committed", "parsed"]

# A requested navigation may never start, and a page's last image may never load.
_PHASE_TIMEOUT_SECONDS: dict[LoadPhase, float] = {"requested": 0.5, "parsed": 2}


class LoadState:
    def __init__(self, tab: Tab) -> None:
        self.phase: LoadPhase = "idle"
        self.navigation_error: Exception | None = None
        """The reason why the last navigation was blocked or failed."""
        self.pending_request_ids: set[str] = set()
        """The page's `fetch` and XHR requests that are in flight."""
        self.navigation_count = 0
        """Incremented when a navigation is requested or starts."""
        self._tab = tab
        self._loader_id: str | None = None
        self._state_changed = asyncio.Event()
        listeners: dict[str, EventListener] = {
            "Page.frameRequestedNavigation": self._on_navigation_requested,
            "Page.frameStartedNavigating": self._on_navigation_started,
            "Page.frameNavigated": self._on_navigation_committed,
            "Page.navigatedWithinDocument": self._on_same_document_navigation,
            "Page.domContentEventFired": lambda _: self._set_phase("parsed", "committed"),
            "Page.frameStoppedLoading": self._on_loading_stopped,
            "Network.requestWillBeSent": self._on_request_started,
            "Network.loadingFinished": self._on_request_finished,
            "Network.loadingFailed": self._on_request_failed,
            Session.CLOSED_EVENT: lambda _: self._set_phase("idle"),
        }
        for event, listener in listeners.items():
            tab.session.add_listener(event, listener)

    @property
    def is_navigating(self) -> bool:
        return self.phase not in ("idle", "parsed")

    def expect_navigation(self) -> None:
        """Call immediately before requesting a navigation."""
        self._set_phase("requested")

    async def wait_until_idle(self) -> None:
        while (phase := self.phase) != "idle":
            if not await self.wait_until(lambda: self.phase != phase, _PHASE_TIMEOUT_SECONDS.get(phase)):
                self._set_phase("idle")

    async def wait_until(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    self._state_changed.clear()
                    await self._state_changed.wait()
        return condition()

    def _set_phase(self, phase: LoadPhase, *only_from: LoadPhase) -> None:
        if not only_from or self.phase in only_from:
            self.phase = phase
            self.navigation_count += phase in ("requested", "started")
            self._state_changed.set()

    def _is_main_frame_event(self, event: Json) -> bool:
        return event.get("frameId") == self._tab.id

    def _on_navigation_requested(self, event: Json) -> None:
        if self._is_main_frame_event(event) and event["disposition"] == "currentTab":
            self._set_phase("requested", "idle", "committed", "parsed")

    def _on_navigation_started(self, event: Json) -> None:
        if self._is_main_frame_event(event) and "samedocument" not in event["navigationType"].lower():
            self._loader_id = event["loaderId"]
            self._set_phase("started")

    def _on_navigation_committed(self, event: Json) -> None:
        if event["frame"]["id"] == self._tab.id:
            self.pending_request_ids.clear()
            self._set_phase("idle" if event["type"] == "BackForwardCacheRestore" else "committed")

    def _on_same_document_navigation(self, event: Json) -> None:
        if self._is_main_frame_event(event):
            self._set_phase("idle", "requested")

    def _on_loading_stopped(self, event: Json) -> None:
        if self._is_main_frame_event(event):
            self._set_phase("idle", "started", "committed", "parsed")

    def _on_request_started(self, event: Json) -> None:
        if event.get("type") in ("Fetch", "XHR"):
            self.pending_request_ids.add(event["requestId"])

    def _on_request_finished(self, event: Json) -> None:
        self.pending_request_ids.discard(event["requestId"])
        self._state_changed.set()

    def _on_request_failed(self, event: Json) -> None:
        self._on_request_finished(event)
        if event["requestId"] != self._loader_id:
            return
        if event["errorText"] == "net::ERR_ABORTED":
            self._set_phase("idle", "started")
        elif self.phase == "started":
            self.navigation_error = NavigationError(event["errorText"])
