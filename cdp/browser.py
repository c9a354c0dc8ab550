"""A connected Chrome. Attaches only to requested tabs and changes no browser-wide setting."""

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress

from .connection import Connection, Json
from .errors import BrowserDisconnectedError, BrowserUnresponsiveError, ChromeError, ProtocolError
from .tab import Tab
from .transports import ChromePipes, PipeTransport, WebSocketTransport

_CLOSE_TIMEOUT_SECONDS = 5


class Browser:
    def __init__(
        self, connection: Connection, endpoint: str | None, context_id: str | None, *, is_headless: bool
    ) -> None:
        self.connection = connection
        self.endpoint = endpoint
        """The websocket URL, or None for a pipe."""
        self.context_id = context_id
        """The Chrome profile that was active at connection time. All owned tabs open in it."""
        # Without `browserContextId`, a tab opens in the most recently used Chrome profile.
        self._context_params = {"browserContextId": context_id} if context_id else {}
        self.is_headless = is_headless
        self.root_session = connection.root_session
        self._owned_target_ids: set[str] = set()
        self._hidden_target_ids: set[str] = set()
        self._destroyed_events: dict[str, asyncio.Event] = {}
        self.root_session.add_listener("Target.targetCreated", self._close_popup)
        self.root_session.add_listener("Target.targetDestroyed", self._on_target_destroyed)
        self.root_session.add_listener(Connection.LATE_REPLY_EVENT, self._undo_abandoned_command)

    @classmethod
    async def connect_to_endpoint(cls, endpoint: str | ChromePipes, *, timeout: float) -> Browser:
        if isinstance(endpoint, str):
            url, connection = (
                endpoint,
                Connection(await WebSocketTransport.open_url(endpoint, timeout=timeout)),
            )
        else:
            url, connection = None, Connection(await PipeTransport.open_pipes(endpoint))
        try:
            async with asyncio.timeout(timeout):
                # Chrome may still be starting, and an approved connection must not be dropped early.
                await connection.send_probe(timeout)
                contexts = await connection.root_session.send_command("Target.getBrowserContexts")
                version = await connection.root_session.send_command("Browser.getVersion")
                is_headless = "HeadlessChrome" in version["userAgent"]
                browser = cls(
                    connection, url, contexts.get("defaultBrowserContextId"), is_headless=is_headless
                )
                # A hidden target has the type `other`.
                await browser.root_session.send_command(
                    "Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}, {"type": "other"}]
                )
        except ChromeError, TimeoutError:
            await connection.close()
            raise ChromeError(
                "browser_connection_failed",
                f"{url or 'The browser'} did not respond as a Chrome DevTools endpoint.",
            ) from None
        except asyncio.CancelledError:
            await connection.close()
            raise
        return browser

    @property
    def is_connected(self) -> bool:
        return not self.connection.closed_event.is_set()

    async def list_pages(self) -> list[Json]:
        targets = await self.root_session.send_command("Target.getTargets")
        return [target_info for target_info in targets["targetInfos"] if target_info["type"] == "page"]

    async def create_tab(self, url: str = "about:blank", *, prefer_hidden: bool = False) -> str:
        """Open a background tab, or if possible a hidden target with `prefer_hidden`. Return its target id."""
        if prefer_hidden:
            with suppress(ProtocolError):
                return await self.create_hidden_target(url)
        try:
            new_target = await self.root_session.send_command(
                "Target.createTarget", url=url, background=True, **self._context_params
            )
        except ProtocolError as error:
            raise BrowserDisconnectedError(
                f"Chrome failed to create a tab in the connected profile. {error}"
            ) from None
        self._owned_target_ids.add(new_target["targetId"])
        return new_target["targetId"]

    async def create_hidden_target(self, url: str = "about:blank") -> str:
        """Return its target id. Raises `ProtocolError` while Chrome has no page open."""
        hidden_target = await self.root_session.send_command(
            "Target.createTarget", url=url, background=True, hidden=True, **self._context_params
        )
        self._owned_target_ids.add(hidden_target["targetId"])
        self._hidden_target_ids.add(hidden_target["targetId"])
        return hidden_target["targetId"]

    async def attach_tab(self, target_id: str) -> Tab:
        attachment = await self.root_session.send_command(
            "Target.attachToTarget", targetId=target_id, flatten=True
        )
        return Tab(
            target_id,
            self.connection.get_session(attachment["sessionId"]),
            is_hidden=target_id in self._hidden_target_ids,
        )

    async def close_tab(self, target_id: str) -> bool:
        """Close a tab. Return whether Chrome confirmed that the target was destroyed."""
        destroyed = self._destroyed_events.setdefault(target_id, asyncio.Event())
        try:
            # Chrome ignores `closeTarget` while a navigation commits, so retry.
            for _ in range(_CLOSE_TIMEOUT_SECONDS):
                await asyncio.wait_for(
                    self.root_session.send_command("Target.closeTarget", targetId=target_id),
                    _CLOSE_TIMEOUT_SECONDS,
                )
                with suppress(TimeoutError):
                    return await asyncio.wait_for(destroyed.wait(), 1)
        except ProtocolError:
            return True  # The target does not exist.
        except BrowserDisconnectedError, BrowserUnresponsiveError, TimeoutError:
            if self.connection.is_silent:
                self.connection.spawn_task(self._close_tab_after_stall(target_id))
        finally:
            self._destroyed_events.pop(target_id, None)
        return False

    async def close_orphaned_tabs(self, target_ids: Iterable[str], blank_url: str) -> None:
        """Close a previous connection's tabs: `target_ids`, their pop-ups and tabs at `blank_url`."""
        owned_ids = set(target_ids)
        await asyncio.gather(
            *(
                self.close_tab(page["targetId"])
                for page in await self.list_pages()
                if page["url"] == blank_url or {page["targetId"], page.get("openerId")} & owned_ids
            )
        )

    async def _close_tab_after_stall(self, target_id: str) -> None:
        await self.connection.send_probe(math.inf)
        await self.close_tab(target_id)

    def _undo_abandoned_command(self, result: Json) -> None:
        """Nothing else knows the id that a late `createTarget` or `attachToTarget` returns."""
        if "targetId" in result:
            self.connection.spawn_task(self.close_tab(result["targetId"]))
        elif "sessionId" in result:
            self.root_session.send_command_nowait("Target.detachFromTarget", sessionId=result["sessionId"])

    def _close_popup(self, event: Json) -> None:
        target_info = event["targetInfo"]
        if target_info.get("openerId") in self._owned_target_ids:
            self._owned_target_ids.add(target_info["targetId"])
            self.connection.spawn_task(self.close_tab(target_info["targetId"]))

    def _on_target_destroyed(self, event: Json) -> None:
        self._owned_target_ids.discard(event["targetId"])
        self._hidden_target_ids.discard(event["targetId"])
        if destroyed := self._destroyed_events.get(event["targetId"]):
            destroyed.set()
