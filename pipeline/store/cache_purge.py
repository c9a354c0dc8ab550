"""Deletes what the state directory has cached of removed pages."""

import json
import os
from contextlib import closing
from pathlib import Path

from ..config.state_directory import StateDirectory
from ..urls import get_page_key
from .cache import ResponseCache
from .database import Database
from .profile_purge import purge_chrome_profile


def purge_cached_pages(state: StateDirectory, database: Database, urls: list[str], titles: list[str]) -> None:
    """Delete each cached page, search and saved results page that mentions one of `urls` or `titles`."""
    # Without the parts that can differ between the URLs of one page, or be redacted.
    addresses = {get_page_key(url).partition("://")[2].partition("?")[0].rstrip("/") for url in urls}
    addresses = {address.removeprefix("www.") for address in addresses}
    terms = {*addresses, *titles}
    ResponseCache(database).delete_entries({json.dumps(term)[1:-1].encode() for term in terms})
    database.erase_deleted_rows()
    for path in Path(state.get_path("layouts")).glob("*.html"):
        content = path.read_text(errors="replace")
        if any(term in content for term in terms):
            path.unlink()
    for directory in (Path(state.get_path("chrome-profile")), *Path(state.get_path("profiles")).glob("*")):
        purge_chrome_profile(directory, urls, addresses)


def purge_without_worker(state: StateDirectory, urls: list[str], titles: list[str]) -> bool:
    """Return False if a worker holds the lease, since only the holder may write the database."""

    def refuse_to_wait(_: float) -> None:
        raise BlockingIOError

    if os.path.exists(state.database_path):
        try:
            with (
                state.acquire_lock("worker", refuse_to_wait),
                closing(Database.open_for_writing(state)) as database,
            ):
                purge_cached_pages(state, database, urls, titles)
        except BlockingIOError:
            return False
    return True
