"""The sources of a wiki directory's pages and crawls. A wiki can come from anyone, so only these grant authority."""

import json
import os
import time
from collections.abc import Iterable
from compression import zstd

import msgspec

from ..models.page_sources import PageSource, Revalidation
from ..url_authority import UrlAuthority, sort_authorities
from ..urls import get_page_key
from ..wiki.capture_log import compute_page_id
from .database import Database

_UPSERT_SQL = "INSERT OR REPLACE INTO page_source VALUES (?, ?, ?, ?, ?, ?, ?)"


def get_crawl_id(start_url: str) -> str:
    """Return the `page_id` under which the source of a crawl is stored."""
    return f"crawl {compute_page_id(get_page_key(start_url))}"


class PageSourceRepository:
    def __init__(self, database: Database, wiki_directory: str) -> None:
        self._database, self._directory_key = database, json.dumps(os.path.realpath(wiki_directory))

    def get_sources(self, page_ids: Iterable[str]) -> dict[str, PageSource]:
        rows = self._database.fetch_all(
            "SELECT page_id, url, authority, may_be_local, checked_at FROM page_source "
            "WHERE wiki_directory = ? AND page_id IN (SELECT value FROM json_each(?))",
            self._directory_key,
            json.dumps(list(page_ids)),
        )
        return {
            page_id: PageSource(url, UrlAuthority(authority), bool(may_be_local), checked_at)
            for page_id, url, authority, may_be_local, checked_at in rows
        }

    def get_source(self, page_id: str) -> PageSource:
        return self.get_sources([page_id]).get(page_id, PageSource())

    def get_revalidation(self, page_id: str, version_id: str) -> Revalidation | None:
        """Return None if the validators are of another version, as after a git checkout."""
        select = "SELECT revalidation FROM page_source WHERE wiki_directory = ? AND page_id = ?"
        for (data,) in self._database.fetch_all(select, self._directory_key, page_id):
            revalidation = data and msgspec.json.decode(zstd.decompress(data), type=Revalidation)
            if revalidation and revalidation.version_id == version_id:
                return revalidation
        return None

    def store_source(
        self, page_id: str, source: PageSource, revalidation: Revalidation | None = None
    ) -> None:
        """A page keeps a higher authority that it had, with the URL that had it."""
        stored = self.get_source(page_id)
        authority = sort_authorities(stored.authority, source.authority)[-1]
        self._database.execute_statement(
            _UPSERT_SQL,
            self._directory_key,
            page_id,
            source.url if source.authority is authority else stored.url,
            authority,
            source.may_be_local or stored.may_be_local,
            time.time(),
            revalidation and zstd.compress(msgspec.json.encode(revalidation)),
        )

    def mark_checked(self, page_id: str) -> None:
        self._database.execute_statement(
            "INSERT INTO page_source (wiki_directory, page_id, checked_at) VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET checked_at = excluded.checked_at",
            self._directory_key,
            page_id,
            time.time(),
        )
