"""The tabs and Chrome processes that lsearch opened, recorded so that the next worker can clean up after a crash."""

import json
from collections.abc import Iterable

import msgspec

from .database import Database


class PooledTab(msgspec.Struct):
    id: str
    browser_key: str
    run_id: str | None


class PooledTabRepository:
    """The background tabs of searches and reads."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_tab(self, tab: PooledTab) -> None:
        with self._database.edit_table("pooled_tab") as table:
            table.insert(msgspec.to_builtins(tab))
            self._database.execute_statement(
                "UPDATE run SET tabs_opened = tabs_opened + 1 WHERE id = ?", tab.run_id
            )

    def list_tabs(self) -> list[PooledTab]:
        return self._database.select_rows("pooled_tab", PooledTab)

    def has_tab(self, tab_id: str) -> bool:
        return self._database.count_rows("pooled_tab", "id = ?", [tab_id]) > 0

    def delete_tab(self, tab_id: str) -> None:
        with self._database.edit_table("pooled_tab") as table:
            table.delete_where("id = ?", [tab_id])

    def delete_browser_tabs(self, browser_key: str) -> None:
        with self._database.edit_table("pooled_tab") as table:
            table.delete_where("browser_key = ?", [browser_key])


class PageTab(msgspec.Struct):
    id: str
    browser_key: str
    is_owned: bool = False
    """A page command opened it, not the user."""
    is_granted: bool = False
    is_current: bool = False
    """It is the browser's work tab."""
    user_origin: str | None = None
    """The origin that the user last opened in it, which may therefore be a local one."""


class PageTabRepository:
    """The tabs of the page commands, which outlive the worker."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_tab(self, tab_id: str, browser_key: str) -> PageTab:
        """Return the stored row, or one with the defaults."""
        rows = self._database.select_rows("page_tab", PageTab, "id = ?", [tab_id])
        return (
            msgspec.structs.replace(rows[0], browser_key=browser_key)
            if rows
            else PageTab(tab_id, browser_key)
        )

    def list_tabs(self, browser_key: str) -> list[PageTab]:
        return self._database.select_rows("page_tab", PageTab, "browser_key = ?", [browser_key])

    def list_browser_keys(self) -> set[str]:
        return {key for (key,) in self._database.fetch_all("SELECT browser_key FROM page_tab")}

    def save_tab(self, tab: PageTab) -> None:
        """A current tab replaces the previous current tab of its browser."""
        with self._database.edit_table("page_tab") as table:
            if tab.is_current:
                update = "UPDATE page_tab SET is_current = 0 WHERE browser_key = ?"
                self._database.execute_statement(update, tab.browser_key)
            table.insert(msgspec.to_builtins(tab), replace=True)

    def set_user_origin(self, tab_id: str, origin: str | None) -> None:
        update = "UPDATE page_tab SET user_origin = ? WHERE id = ? AND is_owned"
        self._database.execute_statement(update, origin, tab_id)

    def delete_tab(self, tab_id: str) -> None:
        with self._database.edit_table("page_tab") as table:
            table.delete_where("id = ?", [tab_id])

    def delete_closed_tabs(self, browser_key: str, open_tab_ids: Iterable[str]) -> None:
        where = "browser_key = ? AND id NOT IN (SELECT value FROM json_each(?))"
        with self._database.edit_table("page_tab") as table:
            table.delete_where(where, [browser_key, json.dumps(list(open_tab_ids))])


class _TemporaryBrowser(msgspec.Struct):
    directory: str


class TemporaryBrowserRepository:
    """The user data directories of the managed Chromes that were launched for a job, and close after it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_directory(self, directory: str) -> None:
        with self._database.edit_table("temporary_browser") as table:
            table.insert({"directory": directory}, replace=True)

    def list_directories(self) -> list[str]:
        return [row.directory for row in self._database.select_rows("temporary_browser", _TemporaryBrowser)]

    def delete_directory(self, directory: str) -> None:
        with self._database.edit_table("temporary_browser") as table:
            table.delete_where("directory = ?", [directory])
