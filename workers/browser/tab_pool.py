"""lsearch's background tabs: reused while they are blank, and closed when they have rendered a page or are idle."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from ...cdp.browser import Browser
from ...cdp.connection import WATCHDOG_INTERVAL_SECONDS
from ...cdp.errors import ChromeError
from ...cdp.tab import Tab
from ...pipeline.config import defaults
from ...pipeline.models.runs import JobContext
from ...pipeline.store.tabs import PooledTab, PooledTabRepository
from .subresource_targets import SubresourceTargets

POOLED_TAB_URL_PREFIX = "about:blank#lsearch-"
_ATTACH_TIMEOUT_SECONDS = 30


class TabPool:
    def __init__(
        self,
        browser: Browser,
        repository: PooledTabRepository,
        owner_id: str,
        browser_key: str,
        batch_tab_limit: int,
    ) -> None:
        self._browser = browser
        self._repository = repository
        self._browser_key = browser_key
        # Identifies a tab that was opened, but not yet recorded, when the worker died.
        self._blank_url = POOLED_TAB_URL_PREFIX + owner_id
        self._interactive_slots = asyncio.Semaphore(defaults.INTERACTIVE_TABS)
        self._batch_slots = asyncio.Semaphore(batch_tab_limit)
        self._idle_tabs: dict[Tab, asyncio.TimerHandle] = {}
        self._busy_tab_ids: set[str] = set()
        self._background_tasks: set[asyncio.Task[Any]] = set()
        self.subresource_targets = SubresourceTargets(browser, self._spawn_task)

    async def close_orphaned_tabs(self) -> None:
        tab_ids = [tab.id for tab in self._repository.list_tabs() if tab.browser_key == self._browser_key]
        await self._browser.close_orphaned_tabs(tab_ids, self._blank_url)
        self._repository.delete_browser_tabs(self._browser_key)

    @asynccontextmanager
    async def acquire_tab(self, context: JobContext, prewarm_count: int = 0) -> AsyncGenerator[Tab]:
        """While the tab is in use, open `prewarm_count` more for the reads that will follow."""
        slots = self._batch_slots if context.is_batch else self._interactive_slots
        await slots.acquire()
        checkout = self._spawn_task(self._check_out_tab(context))
        count = min(prewarm_count, defaults.INTERACTIVE_TABS)
        prewarm_task = asyncio.create_task(self._prewarm_tabs(context, count, checkout)) if count else None
        try:
            yield await asyncio.shield(checkout)
        finally:
            if prewarm_task:
                prewarm_task.cancel()
            self._spawn_task(self._check_in_tab(checkout)).add_done_callback(lambda _: slots.release())

    async def close_idle_tabs(self) -> None:
        """Return when every tab that no job uses is closed. If Chrome stalls, they close when it continues."""
        await self._wait_for_background_tasks()
        for tab in list(self._idle_tabs):
            self._expire_tab(tab)
        self.subresource_targets.close_targets()
        await self._wait_for_background_tasks()

    async def find_leaked_tabs(self, tab_ids: set[str]) -> set[str]:
        """Return those of `tab_ids` that are still open and that the pool no longer manages."""
        open_ids = {page["targetId"] for page in await self._browser.list_pages()}
        return (tab_ids & open_ids) - self._busy_tab_ids - {tab.id for tab in self._idle_tabs}

    async def _wait_for_background_tasks(self) -> None:
        tasks = set(self._background_tasks)
        while tasks and self._browser.connection.silent_seconds < defaults.MIN_STALL_TIMEOUT_SECONDS:
            _, tasks = await asyncio.wait(tasks, timeout=WATCHDOG_INTERVAL_SECONDS)

    async def _check_out_tab(self, context: JobContext) -> Tab:
        while self._idle_tabs:
            tab, timer = self._idle_tabs.popitem()
            timer.cancel()
            self._busy_tab_ids.add(tab.id)
            with suppress(ChromeError, TimeoutError):
                if context.is_batch:  # Only a batch reuses a tab often enough to recover the cost.
                    async with asyncio.timeout(_ATTACH_TIMEOUT_SECONDS):
                        await tab.ensure_reusable_process(self._blank_url)
                if not tab.session.close_error:
                    return tab
            await self._discard_tab(tab)
            self._busy_tab_ids.discard(tab.id)
        return await self._open_tab(context)

    async def _prewarm_tabs(self, context: JobContext, count: int, previous: asyncio.Task[Any]) -> None:
        """Open one tab at a time, so that the commands of the tab in use do not queue behind all of them."""
        for _ in range(count):
            await asyncio.wait([previous])
            if len(self._idle_tabs) < count:
                previous = self._spawn_task(self._check_in_tab(self._spawn_task(self._open_tab(context))))

    async def _open_tab(self, context: JobContext) -> Tab:
        # In a browser with the user's own window and History. A real tab is otherwise faster and more faithful.
        prefer_hidden = context.profile.mode != "managed" and not self._browser.is_headless
        tab_id = await self._browser.create_tab(self._blank_url, prefer_hidden=prefer_hidden)
        try:
            self._repository.add_tab(
                PooledTab(tab_id, self._browser_key, context.run.id if context.run else None)
            )
            async with asyncio.timeout(_ATTACH_TIMEOUT_SECONDS):
                tab = await self._browser.attach_tab(tab_id)
                await tab.prepare_for_navigation()
        except Exception:
            await self._close_tab(tab_id)
            raise
        self._busy_tab_ids.add(tab_id)
        return tab

    async def _check_in_tab(self, checkout: asyncio.Task[Tab]) -> None:
        with suppress(ChromeError, TimeoutError):
            tab = await checkout
            if tab.is_reusable:
                loop = asyncio.get_running_loop()
                self._idle_tabs[tab] = loop.call_later(defaults.IDLE_TAB_SECONDS, self._expire_tab, tab)
            else:
                await self._discard_tab(tab)
            self._busy_tab_ids.discard(tab.id)

    def _expire_tab(self, tab: Tab) -> None:
        self._spawn_task(self._discard_tab(tab))

    def _discard_tab(self, tab: Tab) -> Coroutine[Any, Any, None]:
        """Remove `tab` from the idle tabs now, and return the coroutine that closes it."""
        if timer := self._idle_tabs.pop(tab, None):
            timer.cancel()
        return self._close_tab(tab.id)

    async def _close_tab(self, tab_id: str) -> None:
        if await self._browser.close_tab(tab_id):
            self._repository.delete_tab(tab_id)

    def _spawn_task[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Opening and closing a tab must complete even if the job is cancelled."""
        task = asyncio.create_task(coroutine)
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)
        return task
