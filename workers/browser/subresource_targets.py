"""The hidden targets that request the subresources of one browser's pages. Each closes when it is idle."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Generator
from contextlib import contextmanager
from typing import Any

from ...cdp.browser import Browser
from ...cdp.subresource_request import LOCAL_DOCUMENT_URL, PUBLIC_DOCUMENT_URL, SubresourceTarget

_SHARED_IDLE_SECONDS = 60
"""Opening a target starts a renderer process, so consecutive reads should find it open."""
_PAGE_IDLE_SECONDS = 0.5


class SubresourceTargets:
    def __init__(self, browser: Browser, spawn_task: Callable[[Coroutine[Any, Any, None]], object]) -> None:
        self._browser, self._spawn_task = browser, spawn_task
        self._targets_by_url: dict[str, SubresourceTarget] = {}
        self._user_counts = Counter[SubresourceTarget]()
        self._idle_timers: dict[SubresourceTarget, asyncio.TimerHandle] = {}
        self._last_shared_url = PUBLIC_DOCUMENT_URL

    @contextmanager
    def acquire_target(self, document_url: str) -> Generator[SubresourceTarget]:
        """Concurrent callers with the same `document_url` share one target."""
        target = self._targets_by_url.get(document_url)
        if target is None or target.has_failed:
            target = self._targets_by_url[document_url] = SubresourceTarget(self._browser, document_url)
        if is_shared := document_url in (LOCAL_DOCUMENT_URL, PUBLIC_DOCUMENT_URL):
            self._last_shared_url = document_url
        if timer := self._idle_timers.pop(target, None):
            timer.cancel()
        self._user_counts[target] += 1
        try:
            yield target
        finally:
            self._user_counts[target] -= 1
            if not self._user_counts[target]:
                del self._user_counts[target]
                is_current = self._targets_by_url.get(document_url) is target
                delay = (_SHARED_IDLE_SECONDS if is_shared else _PAGE_IDLE_SECONDS) if is_current else 0
                loop = asyncio.get_running_loop()
                self._idle_timers[target] = loop.call_later(delay, self._close_target, target)

    def prewarm_target(self) -> None:
        """Start to open the shared target that the next page will probably use."""
        with self.acquire_target(self._last_shared_url):
            pass

    def close_targets(self) -> None:
        """Close the idle targets now, and each other target when its pending requests end."""
        self._targets_by_url.clear()
        for target in list(self._idle_timers):
            self._close_target(target)

    def _close_target(self, target: SubresourceTarget) -> None:
        self._idle_timers.pop(target).cancel()
        self._targets_by_url = {
            url: other for url, other in self._targets_by_url.items() if other is not target
        }
        self._spawn_task(target.close())
