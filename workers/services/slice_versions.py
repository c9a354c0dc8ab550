"""Keeps the version of a page that a slice came from, so that the next slice continues the same text."""

import time
from dataclasses import dataclass

from ...pipeline.config import defaults
from ...pipeline.models.results import FetchedPage

_MAX_TOTAL_CHARS = 20_000_000
_MAX_SLICES = 1000


@dataclass(frozen=True, slots=True)
class _Slice:
    version: FetchedPage
    expires_at: float


class SliceVersions:
    def __init__(self) -> None:
        self._slices: dict[tuple[str, int], _Slice] = {}

    def record_slice(self, page_key: object, end: int, version: FetchedPage) -> None:
        key = (repr(page_key), end)
        self._slices.pop(key, None)
        self._slices[key] = _Slice(version, time.monotonic() + defaults.CACHE_RETENTION_SECONDS)
        while len(self._slices) > _MAX_SLICES or self._count_chars() > _MAX_TOTAL_CHARS:
            del self._slices[next(iter(self._slices))]

    def find_version(self, page_key: object, start: int) -> FetchedPage | None:
        """Return the version of the latest slice that ended at `start`."""
        previous = self._slices.get((repr(page_key), start))
        return previous.version if previous and previous.expires_at > time.monotonic() else None

    def _count_chars(self) -> int:
        pages = {id(entry.version.page): entry.version.page for entry in self._slices.values()}
        return sum(len(page.text) for page in pages.values())
