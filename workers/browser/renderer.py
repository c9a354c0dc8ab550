"""Rendering a page: wait until its content is stable, then extract the DOM."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from ...cdp.errors import ProtocolError
from ...cdp.navigation.frame_tree import DomSnapshot, FrameTree, PageMetrics
from ...cdp.navigation.navigation import Navigation
from ...cdp.navigation.request_tracker import TrackedRequest
from ...pipeline.config.defaults import CHALLENGE_TIMEOUT_SECONDS
from ...pipeline.errors import ErrorCode
from ...pipeline.extract.raw_document import ExtractionResult, RawDocument

type ExtractFunction = Callable[[RawDocument], Awaitable[ExtractionResult]]

MAX_SNAPSHOT_CHARS = 32 << 20
_SMALL_DOM_ELEMENTS = 200
_APP_SHELL_CHARS = 400
_HIDDEN_TEXT_CHARS = 3000
_MIN_POLL_SECONDS = 0.05
"""The time for a response or a callback to change the text."""
_MAX_POLL_SECONDS = 0.2
_STABILITY_TIMEOUT_SECONDS = 6
"""A page whose text keeps changing is extracted after this time."""
_STALL_TIMEOUT_SECONDS = 5
_PLACEHOLDER_TIMEOUT_SECONDS = 8
_SCROLL_TIMEOUT_SECONDS = 12
MAX_NOTICE_CHARS = 700
"""A page with less text than this may be an interstitial."""
_MAX_SCROLLS = 30
_MAX_SCREENS = 12


class PageRenderer:
    """`deadline` is a `time.monotonic` value, which is also the event loop's clock."""

    def __init__(
        self,
        navigation: Navigation,
        document: RawDocument,
        extract: ExtractFunction,
        deadline: float,
        *,
        is_challenge: bool = False,
    ) -> None:
        self._is_challenge = is_challenge
        self._navigation, self._document, self._extract, self._deadline = (
            navigation,
            document,
            extract,
            deadline,
        )
        self._frame_tree = FrameTree(
            navigation.tab,
            navigation.interceptor,
            MAX_SNAPSHOT_CHARS,
            has_declarative_shadow_dom=b"shadowrootmode" in document.body,
        )
        self._started_at = self._changed_at = time.monotonic()
        # The time after the soft deadline is reserved for a partial extraction.
        self._soft_deadline = deadline - min(1.5, (deadline - self._started_at) / 3)
        self._metrics = PageMetrics(
            0, 0, is_parsed=False, is_dom_ready=False, next_callback_seconds=math.inf, frame_ids=set()
        )
        self._next_callback_at = math.inf
        """Absolute, because an extraction can run between the measurement and its use."""
        self._seen_text_states: set[tuple[int, bool]] = set()
        self._has_changed = False
        self._last_extraction: tuple[DomSnapshot, ExtractionResult] | None = None

    async def render_page(self) -> ExtractionResult:
        try:
            await self._retry_until_deadline(self._navigation.wait_until_committed)
            return await self._extract_stable_page()
        except TimeoutError:
            return await self._extract_partial_page()

    async def _extract_stable_page(self) -> ExtractionResult:
        if not await self._wait_until_parsed(_STALL_TIMEOUT_SECONDS):
            if served := await self._extract_unrendered_page():
                return served
            await self._wait_until_parsed(math.inf)
        is_stable = await self._wait_until_stable(_STABILITY_TIMEOUT_SECONDS)
        extraction = await self._extract_current_page()
        while extraction.pending_reason and self._should_keep_waiting(extraction):
            await asyncio.sleep(min(_MAX_POLL_SECONDS, self._soft_deadline - time.monotonic()))
            is_stable = await self._wait_until_stable(
                _MAX_POLL_SECONDS if extraction.page else _STABILITY_TIMEOUT_SECONDS
            )
            if not (extraction := await self._extract_current_page()).pending_reason and not is_stable:
                is_stable = await self._wait_until_stable(_STABILITY_TIMEOUT_SECONDS)
                extraction = await self._extract_current_page()
        extraction = await self._wait_for_interstitial(extraction)
        is_blank = extraction.error and extraction.error.code == ErrorCode.EMPTY
        if extraction.pending_reason and (
            is_blank or (self._last_extraction and self._last_extraction[0].is_main_hidden)
        ):
            extraction = await self._extract_unrendered_page() or extraction
        if not (extraction.page and extraction.page.rendered):
            return extraction
        is_incomplete = self._has_pending_data_request() or (
            not is_stable and _get_seconds_since(self._changed_at) < 1
        )
        extraction = await self._scroll_and_extract(extraction)
        return add_warning(extraction, "still_loading") if is_incomplete else extraction

    async def _wait_for_interstitial(self, extraction: ExtractionResult) -> ExtractionResult:
        """Let a challenge run, or a short page whose timer is pending. It may reload or replace its text."""
        deadline = min(
            self._started_at + CHALLENGE_TIMEOUT_SECONDS, self._soft_deadline - 2 * _MAX_POLL_SECONDS
        )
        while time.monotonic() < deadline:
            if extraction.page and len(extraction.page.text) > MAX_NOTICE_CHARS:
                break
            is_challenge = self._is_challenge or (
                extraction.error and extraction.error.code == ErrorCode.BLOCKED
            )
            has_timer = self._has_small_dom and self._next_callback_at < deadline
            if not (is_challenge or has_timer):
                break
            await asyncio.sleep(_MAX_POLL_SECONDS)
            await self._update_metrics()
            if self._has_changed or (math.isinf(self._metrics.next_callback_seconds) and not is_challenge):
                await self._wait_until_stable(deadline - time.monotonic())
                extraction = await self._extract_current_page()
        return extraction

    async def _extract_unrendered_page(self) -> ExtractionResult | None:
        """For a page whose scripts fail to start: return the text of the response if it appears complete."""
        served = await self._extract(replace(self._document, is_final=True))
        return add_warning(served, "still_loading") if served.page and not served.pending_reason else None

    async def _wait_until_parsed(self, timeout: float) -> bool:
        """Return False if the parser makes no progress for `timeout` seconds, as when a script never loads."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._navigation.wait_until_dom_ready(), min(1, self._soft_deadline - time.monotonic())
                )
            if (await self._update_metrics()).is_parsed:
                return True
            progressed_at = max(self._changed_at, self._get_last_response_time(math.inf))
            if any(
                _get_seconds_since(max(progressed_at, request.started_at)) > timeout
                for request in self._get_pending_requests()
            ):
                return False
            await asyncio.sleep(_MIN_POLL_SECONDS)

    async def _wait_until_stable(self, timeout: float) -> bool:
        """Wait until the text is stable and no relevant work is pending. Return False after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        was_busy = self._is_busy(self._activity_window)
        while True:
            next_event_delay = (
                _MIN_POLL_SECONDS if self._get_pending_requests() else self._metrics.next_callback_seconds
            )
            delay = (
                min(_MAX_POLL_SECONDS, max(next_event_delay, _get_seconds_since(self._changed_at) / 5))
                if was_busy
                else 0
            )
            await asyncio.sleep(max(delay, _MIN_POLL_SECONDS))
            measured_at = time.monotonic()
            await self._update_metrics()
            was_busy = self._is_busy(self._activity_window)
            responded_at = self._get_last_response_time(self._activity_window)
            if not (was_busy or self._has_changed or responded_at > measured_at - _MIN_POLL_SECONDS / 2):
                return True
            if time.monotonic() > deadline:
                return False

    @property
    def _has_small_dom(self) -> bool:
        return self._metrics.element_count < _SMALL_DOM_ELEMENTS

    @property
    def _activity_window(self) -> float:
        """The seconds after a text change in which new activity is relevant. Large sites are never idle."""
        return 2.5 if self._has_small_dom else 1

    def _is_busy(self, window: float, *, timeout: float | None = None) -> bool:
        """Return whether a callback is due within `window`, or a request from it is younger than `timeout`."""
        deadline, timeout = self._changed_at + window, timeout or (5 if self._has_small_dom else 3)
        return (
            self._next_callback_at < deadline
            or (not self._metrics.is_dom_ready and _get_seconds_since(self._changed_at) < timeout)
            or any(
                request.started_at < deadline and _get_seconds_since(request.started_at) < timeout
                for request in self._get_pending_requests()
            )
        )

    def _should_keep_waiting(self, extraction: ExtractionResult) -> bool:
        """Decide for a page that appears incomplete. Many pages show a spinner permanently."""
        if extraction.pending_reason == "refresh":
            return True
        if (
            extraction.page
            and _get_seconds_since(self._started_at) > _PLACEHOLDER_TIMEOUT_SECONDS
            and _get_seconds_since(self._changed_at) > 1
        ):
            return False
        # Text can also come from sources that are not tracked, such as a local database.
        window, idle_timeout = (
            (2 * self._activity_window, self._activity_window / 2) if extraction.page else (10, 3)
        )
        active_at = max(self._changed_at, self._get_last_response_time(window))
        return _get_seconds_since(active_at) < idle_timeout or self._is_busy(window, timeout=math.inf)

    def _get_pending_requests(self) -> list[TrackedRequest]:
        return self._navigation.request_tracker.get_pending_requests(self._metrics.frame_ids)

    def _get_last_response_time(self, window: float) -> float:
        request = self._navigation.request_tracker.get_last_finished_request(self._metrics.frame_ids)
        return (
            (request.last_activity_at or 0)
            if request and request.started_at < self._changed_at + window
            else 0
        )

    def _has_pending_data_request(self) -> bool:
        hostname = urlsplit(self._document.url).hostname
        return any(
            request.resource_type in ("Fetch", "XHR")
            and _get_seconds_since(request.started_at) > 1
            and (self._has_small_dom or urlsplit(request.url).hostname == hostname)
            for request in self._get_pending_requests()
        )

    async def _scroll_and_extract(self, extraction: ExtractionResult) -> ExtractionResult:
        """Add the content that loads on scrolling: the rows of a list, or the text that replaces a placeholder."""
        deadline = min(time.monotonic() + _SCROLL_TIMEOUT_SECONDS, self._soft_deadline - 1)
        is_script_generated = self._metrics.element_count > 1.5 * self._document.body.count(b"</")
        may_grow = self._has_small_dom or is_script_generated
        should_continue = has_new_rows = False
        for _ in range(_MAX_SCROLLS):
            progress = await self._retry_until_deadline(
                lambda: self._frame_tree.run_in_all_frames("rows", may_grow)
            )
            should_continue = any(frame["shouldContinue"] for frame in progress)
            has_new_rows = any(frame["hasNewRows"] for frame in progress)
            if not should_continue or not await self._wait_after_scrolling(deadline):
                break
        if has_new_rows:
            extraction = await self._extract_current_page()
            return add_warning(extraction, "virtual_list") if should_continue else extraction
        if not extraction.pending_reason:
            return extraction
        state_count = len(self._seen_text_states)
        for _ in range(_MAX_SCREENS):
            has_moved = await self._retry_until_deadline(
                lambda: self._navigation.tab.run_script("next_screen")
            )
            if not has_moved or not await self._wait_after_scrolling(deadline):
                break
        # If the placeholder remains, scrolling may have loaded the site's next article.
        scrolled_extraction = (
            await self._extract_current_page() if len(self._seen_text_states) > state_count else extraction
        )
        return (
            scrolled_extraction
            if scrolled_extraction.page and not scrolled_extraction.pending_reason
            else extraction
        )

    async def _wait_after_scrolling(self, deadline: float) -> bool:
        await self._retry_until_deadline(self._frame_tree.disable_frame_throttling)
        self._changed_at = time.monotonic()
        return await self._wait_until_stable(deadline - self._changed_at) and time.monotonic() < deadline

    async def _update_metrics(self) -> PageMetrics:
        metrics = self._metrics = await self._retry_until_deadline(
            lambda: self._frame_tree.measure_page(text_has_changed=self._has_changed)
        )
        self._next_callback_at = time.monotonic() + metrics.next_callback_seconds
        # A repeated text length indicates a clock or a carousel, not new content.
        self._has_changed = (metrics.text_length, metrics.is_dom_ready) not in self._seen_text_states
        if self._has_changed:
            self._seen_text_states.add((metrics.text_length, metrics.is_dom_ready))
            self._changed_at = time.monotonic()
        return metrics

    async def _extract_current_page(self) -> ExtractionResult:
        return await self._extract_snapshot(
            await self._retry_until_deadline(self._frame_tree.capture_snapshot)
        )

    async def _extract_snapshot(self, snapshot: DomSnapshot) -> ExtractionResult:
        """A final extraction also sets `pending_reason`, so each snapshot is extracted only once."""
        if not self._last_extraction or self._last_extraction[0] != snapshot:
            body = snapshot.html.encode()
            document = replace(self._document, url=snapshot.url, body=body, rendered=True, is_final=True)
            extraction = await self._extract(document)
            # Some sites hide their text until their scripts start, or all but the first screen until it is scrolled.
            if extraction.page and snapshot.hidden_paragraph_chars > max(
                _HIDDEN_TEXT_CHARS, len(extraction.page.text)
            ):
                extraction = add_warning(replace(extraction, pending_reason="hidden text"), "still_loading")
            self._last_extraction = snapshot, extraction
        return self._last_extraction[1]

    async def _extract_partial_page(self) -> ExtractionResult:
        """Run after the soft deadline. Raise `TimeoutError` if the page has no content yet."""
        snapshot = None
        with suppress(TimeoutError):
            if self._navigation.has_committed:
                await self._retry_until_deadline(self._frame_tree.stop_scripts, self._deadline)
                snapshot = await self._retry_until_deadline(self._frame_tree.capture_snapshot, self._deadline)
        extraction = await self._extract_snapshot(snapshot) if snapshot and snapshot.is_parsed else None
        if extraction and (extraction.page or not self._frame_tree.was_interrupted):
            return add_warning(extraction, "still_loading")
        if not extraction:
            served = await self._extract(replace(self._document, is_final=True))
            if served.page and (not served.pending_reason or len(served.page.text) > _APP_SHELL_CHARS):
                return add_warning(served, "still_loading")
        raise TimeoutError

    async def _retry_until_deadline[T](
        self, operation: Callable[[], Awaitable[T]], deadline: float | None = None
    ) -> T:
        async with asyncio.timeout_at(deadline or self._soft_deadline):
            while True:
                try:
                    return await operation()
                except ProtocolError:  # The document is being replaced.
                    await asyncio.sleep(_MIN_POLL_SECONDS)


def _get_seconds_since(timestamp: float) -> float:
    return time.monotonic() - timestamp


def add_warning(extraction: ExtractionResult, warning: str) -> ExtractionResult:
    page = extraction.page
    if page is None or warning in page.warnings:
        return extraction
    return replace(extraction, page=replace(page, warnings=[*page.warnings, warning]))
