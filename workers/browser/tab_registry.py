"""Which tabs the page commands may use, and which of them is the work tab."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import NotRequired, cast

from ...cdp.browser import Browser
from ...cdp.connection import Session
from ...cdp.errors import ChromeError, ProtocolError
from ...pipeline.config.profiles import Profile, ProfileCache
from ...pipeline.config.site_policy import SitePolicy
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.page_replies import PageCommandReply, TabInfo
from ...pipeline.models.runs import JobContext
from ...pipeline.store.database import Database
from ...pipeline.store.tabs import PageTab, PageTabRepository, PooledTabRepository
from .manager import BrowserManager
from .tab_pool import POOLED_TAB_URL_PREFIX
from .work_tab import BLANK_URL, WorkTab


class _TargetInfo(TabInfo):
    """CDP's `Target.TargetInfo`."""

    browserContextId: NotRequired[str]


class TabRegistry:
    def __init__(self, database: Database, browsers: BrowserManager, profiles: ProfileCache) -> None:
        self._page_tabs, self._pooled_tabs = PageTabRepository(database), PooledTabRepository(database)
        self._browsers, self._profiles = browsers, profiles
        self._attached_tabs: dict[str, WorkTab] = {}
        self._selection_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def is_enforcing_rules(self) -> bool:
        """Whether an attached tab has site rules, which apply only while this worker runs."""
        try:
            return any(
                tab.get_policy().allow or tab.get_policy().block for tab in self._attached_tabs.values()
            )
        except LsearchError:
            return True

    def get_work_tab_id(self, context: JobContext) -> str | None:
        return next(
            (tab.id for tab in self._page_tabs.list_tabs(context.profile.browser_key) if tab.is_current), None
        )

    async def ensure_work_tab(
        self, context: JobContext, *, may_replace: bool = False, force_new: bool = False
    ) -> str:
        """Return the work tab's id. Create a tab if there is none or, with `may_replace`, if it is unusable."""
        browser_key = context.profile.browser_key
        async with self._selection_locks[browser_key]:
            if not force_new and (tab_id := self.get_work_tab_id(context)):
                if tab_id in self._attached_tabs and self._attached_tabs[tab_id].is_owned:
                    return tab_id
                try:
                    return (await self.authorize_tab(context, tab_id))["targetId"]
                except LsearchError as error:
                    if error.code == ErrorCode.TARGET_NOT_FOUND:
                        self._page_tabs.delete_tab(tab_id)
                    if not may_replace:
                        raise
            browser = await self._get_browser(context)
            self._page_tabs.delete_closed_tabs(
                browser_key, (info["targetId"] for info in await browser.list_pages())
            )
            tab_id = await browser.create_tab()
            self._page_tabs.save_tab(PageTab(tab_id, browser_key, is_owned=True, is_current=True))
            return tab_id

    async def authorize_tab(self, context: JobContext, tab_id: str, *, is_granting: bool = False) -> TabInfo:
        """Return the tab's description, or raise the reason why it may not be used."""
        browser = await self._get_browser(context)
        try:
            info = (await browser.root_session.send_command("Target.getTargetInfo", targetId=tab_id))[
                "targetInfo"
            ]
        except ProtocolError:
            info = None
        if not tab_id or not info or not self._is_user_visible(browser, info):
            raise LsearchError(
                ErrorCode.TARGET_NOT_FOUND,
                "That tab is closed. Run `lsearch open URL`, or see `lsearch tabs list`.",
            )
        self._check_access(context, info, is_granting)
        return _describe_tab(info)

    async def attach_tab(self, context: JobContext, tab_id: str) -> WorkTab:
        """Call this in a job with the tab's concurrency key. Access is checked again, after the job's wait."""
        info = await self.authorize_tab(context, tab_id)
        if not (tab := self._attached_tabs.get(tab_id)):
            browser = await self._get_browser(context)
            tab = WorkTab(browser, await browser.attach_tab(tab_id), context, self._profiles, self._page_tabs)
            tab.session.add_listener(Session.CLOSED_EVENT, lambda _: self._on_session_closed(browser, tab))
            try:
                await tab.start_monitoring()
            except BaseException:
                browser.root_session.send_command_nowait("Target.detachFromTarget", sessionId=tab.session.id)
                raise
            self._attached_tabs[tab_id] = tab
        tab.context = context
        if tab.is_owned:
            self._browsers.retain_browser(context.profile, tab_id)
        else:
            tab.authorize_url(info["url"] or BLANK_URL)
        return tab

    async def list_tabs(self, context: JobContext) -> PageCommandReply:
        browser, work_tab_id = await self._get_browser(context), self.get_work_tab_id(context)
        targets = cast("list[_TargetInfo]", await browser.list_pages())
        pages = [info for info in targets if self._is_user_visible(browser, info)]
        tabs: list[TabInfo] = []
        for info in pages:
            with suppress(LsearchError):
                self._check_access(context, info)
                _check_tab_url(self._profiles.get_policy(context.profile), info)
                tabs.append({**_describe_tab(info), "current": info["targetId"] == work_tab_id})
        return {"tabs": tabs, "hiddenTabs": len(pages) - len(tabs), "profile": context.profile.name}

    async def select_work_tab(self, context: JobContext, tab_id: str) -> PageCommandReply:
        await self.authorize_tab(context, tab_id)
        row = self._get_row(context, tab_id)
        row.is_current = True
        self._page_tabs.save_tab(row)
        return {"targetId": tab_id}

    async def grant_tab(self, context: JobContext, tab_id: str) -> PageCommandReply:
        await self.authorize_tab(context, tab_id, is_granting=True)
        row = self._get_row(context, tab_id)
        row.is_granted = True
        self._page_tabs.save_tab(row)
        return {"targetId": tab_id, "granted": True}

    async def revoke_tab(self, context: JobContext, tab_id: str) -> PageCommandReply:
        if not self._get_row(context, tab_id).is_owned:
            self._page_tabs.delete_tab(tab_id)
            await self._detach_tab(tab_id)
        return {"targetId": tab_id, "granted": False}

    async def close_tab(self, context: JobContext, tab_id: str | None) -> PageCommandReply:
        if not (tab_id := tab_id or self.get_work_tab_id(context)):
            raise LsearchError(
                ErrorCode.TARGET_NOT_FOUND, "There is no work tab. Name a tab from `lsearch tabs list`."
            )
        await self.authorize_tab(context, tab_id)
        if not await (await self._get_browser(context)).close_tab(tab_id):
            raise LsearchError(ErrorCode.TIMEOUT, "Chrome did not close the tab. Try again.")
        self._page_tabs.delete_tab(tab_id)
        await self._browsers.release_browser(context.profile, tab_id)
        return {"result": {"success": True}, "targetId": tab_id}

    def list_browser_keys(self) -> set[str]:
        """Return the keys of the browsers that have a granted, selected, owned or attached tab."""
        attached_keys = {tab.context.profile.browser_key for tab in self._attached_tabs.values()}
        return attached_keys | self._page_tabs.list_browser_keys()

    async def release_tabs(self, profile: Profile, browser: Browser | None) -> int:
        """Revoke every grant and close the owned tabs. Return the number of those that were not closed."""
        unclosed_count = 0
        for row in self._page_tabs.list_tabs(profile.browser_key):
            if row.is_owned and not (browser and await browser.close_tab(row.id)):
                unclosed_count += 1
            self._page_tabs.delete_tab(row.id)
            await self._browsers.release_browser(profile, row.id)
        for tab in list(self._attached_tabs.values()):
            if tab.context.profile.browser_key == profile.browser_key:
                with suppress(ChromeError, TimeoutError):
                    await self._detach_tab(tab.id)
        return unclosed_count

    async def _detach_tab(self, tab_id: str) -> None:
        if tab := self._attached_tabs.pop(tab_id, None):
            root_session = tab.session.connection.root_session
            await root_session.send_command("Target.detachFromTarget", sessionId=tab.session.id)

    def _check_access(self, context: JobContext, info: TabInfo, is_granting: bool = False) -> None:
        row, policy = self._get_row(context, info["targetId"]), self._profiles.get_policy(context.profile)
        if row.is_owned:
            return
        if policy.tabs == "own" and not is_granting and not row.is_granted:
            raise LsearchError(
                ErrorCode.TAB_NOT_ALLOWED,
                "Only lsearch's own tabs may be used. Run `lsearch open URL`, or `lsearch tabs grant ID` for this one.",
            )
        _check_tab_url(policy, info)

    def _is_user_visible(self, browser: Browser, info: _TargetInfo) -> bool:
        """Return whether it is a page of the connected Chrome profile and not a tab of the pool."""
        return (
            info["type"] == "page"
            and browser.context_id in (None, info.get("browserContextId"))
            and not info["url"].startswith(POOLED_TAB_URL_PREFIX)
            and not self._pooled_tabs.has_tab(info["targetId"])
        )

    def _on_session_closed(self, browser: Browser, tab: WorkTab) -> None:
        if self._attached_tabs.get(tab.id) is tab:
            del self._attached_tabs[tab.id]
            if tab.is_owned:  # If it crashed, it would never respond again.
                browser.connection.spawn_task(browser.close_tab(tab.id))

    async def _get_browser(self, context: JobContext) -> Browser:
        return (await self._browsers.ensure_connection(context)).browser

    def _get_row(self, context: JobContext, tab_id: str) -> PageTab:
        return self._page_tabs.get_tab(tab_id, context.profile.browser_key)


def _describe_tab(info: TabInfo) -> TabInfo:
    return TabInfo(
        targetId=info["targetId"],
        type=info["type"],
        title=info["title"],
        url=info["url"],
        attached=info["attached"],
    )


def _check_tab_url(policy: SitePolicy, info: TabInfo) -> None:
    if info["url"].partition("#")[0] not in ("", BLANK_URL):
        policy.check_url(info["url"])
