"""Tracking of the requests that can still add text to a rendering page."""

import time
from dataclasses import dataclass

from ..connection import EventListener, Json

_CONTENT_RESOURCE_TYPES = ("Document", "Script", "Stylesheet", "XHR", "Fetch")
_INACTIVITY_TIMEOUT_SECONDS = 2.5
"""Chrome never reports the completion of some responses that no script reads."""


@dataclass(slots=True)
class TrackedRequest:
    url: str
    resource_type: str
    frame_id: str
    started_at: float
    last_activity_at: float | None = None


class RequestTracker:
    """All timestamps come from `time.monotonic`."""

    def __init__(self) -> None:
        self.has_script_requests = False
        """The page has requested a script or data."""
        self._pending_requests: dict[str, TrackedRequest] = {}
        self._last_finished_by_frame: dict[str, TrackedRequest] = {}
        self.listeners: dict[str, EventListener] = {
            "Network.requestWillBeSent": self._on_request_started,
            "Network.responseReceived": self._on_response_received,
            "Network.dataReceived": self._record_activity,
            "Network.loadingFinished": self._on_request_finished,
            "Network.loadingFailed": self._on_request_finished,
        }

    def clear_pending(self) -> None:
        """Call for each new document: the previous document's requests may never report completion."""
        self._pending_requests.clear()

    def get_pending_requests(self, frame_ids: set[str]) -> list[TrackedRequest]:
        activity_cutoff = time.monotonic() - _INACTIVITY_TIMEOUT_SECONDS
        return [
            request
            for request in self._pending_requests.values()
            if request.frame_id in frame_ids
            and (request.last_activity_at or time.monotonic()) > activity_cutoff
        ]

    def get_last_finished_request(self, frame_ids: set[str]) -> TrackedRequest | None:
        finished_requests = [
            self._last_finished_by_frame[frame_id]
            for frame_id in frame_ids & self._last_finished_by_frame.keys()
        ]
        return max(finished_requests, key=lambda request: request.last_activity_at or 0, default=None)

    def _on_request_started(self, event: Json) -> None:
        if event.get("type") in _CONTENT_RESOURCE_TYPES and "frameId" in event:
            self.has_script_requests |= event["type"] in ("Script", "XHR", "Fetch")
            self._pending_requests[event["requestId"]] = TrackedRequest(
                event["request"]["url"], event["type"], event["frameId"], time.monotonic()
            )

    def _on_response_received(self, event: Json) -> None:
        response = event["response"]
        if response["status"] == 204 or response["mimeType"].startswith("image/"):
            self._on_request_finished(event)
        else:
            self._record_activity(event)

    def _record_activity(self, event: Json) -> None:
        if request := self._pending_requests.get(event["requestId"]):
            request.last_activity_at = time.monotonic()

    def _on_request_finished(self, event: Json) -> None:
        self._record_activity(event)
        if request := self._pending_requests.pop(event["requestId"], None):
            self._last_finished_by_frame[request.frame_id] = request
