"""The `Retry-After` times of sites, stored so that they outlive the worker."""

import time
from collections.abc import Callable

import msgspec

from .database import Database

_TABLE = "site_backoff"


class SiteBackoff(msgspec.Struct):
    concurrency_key: str
    ends_at: float
    status: int
    """The HTTP status of the response."""
    is_suspended: bool
    """The site's items are held until `resume`, because the wait is too long for a running run."""


class SiteBackoffRepository:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._database = database

    def save_backoff(self, backoff: SiteBackoff) -> None:
        with self._database.edit_table(_TABLE) as table:
            table.delete_where("ends_at <= ?", [self.clock()])
            table.insert(msgspec.to_builtins(backoff), replace=True)

    def list_active(self) -> list[SiteBackoff]:
        return self._database.select_rows(_TABLE, SiteBackoff, "ends_at > ?", [self.clock()])
