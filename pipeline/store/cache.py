"""The cache of searches and pages, as zstd-compressed JSON."""

import json
import time
from bisect import bisect_right
from collections.abc import Callable, Collection
from compression import zstd
from contextlib import suppress
from itertools import accumulate

import msgspec

from ..config import defaults
from .database import Database

_WRITES_PER_EVICTION = 100
_BYTES_PER_EVICTION = 1 << 20
"""Eviction scans the table, so it runs only after this many bytes, and leaves as many free."""
_MAX_SEARCHED_TERMS = 32
"""With more terms, deleting every entry is cheaper than searching them."""
_SEARCHED_BYTES = 1 << 16
"""A page's URL and title are first, and the largest search is shorter than this."""
_COMPRESSION_OPTIONS: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
# The table API would query the schema first, which is a tenth of the time of a cached search.
_SELECT_ENTRY = """
SELECT id, (SELECT max(id) FROM cache), value FROM cache WHERE namespace = ? AND key = ? AND stored_at BETWEEN ? AND ?
"""


class ResponseCache:
    """Evicts the least recently used entries. Reads are tracked in memory, so a hit writes nothing."""

    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clock = clock
        self._write_count = 0
        self._written_bytes = 0
        self._recency_by_id: dict[int, int] = {}
        """For each entry that was read, the id that the next write would then have had."""

    def get_entry[T](self, namespace: str, key: object, value_type: type[T], newer_than: float) -> T | None:
        """A corrupt entry is a miss, as is one from before the clock moved back."""
        for entry_id, max_id, data in self._database.fetch_all(
            _SELECT_ENTRY, namespace, json.dumps(key), newer_than, self._clock()
        ):
            self._recency_by_id[entry_id] = max_id + 1
            with suppress(zstd.ZstdError, ValueError, TypeError):
                return msgspec.convert(json.loads(zstd.decompress(data)), value_type)
        return None

    def set_entry(self, namespace: str, key: object, value: object) -> None:
        # Unlike msgspec's encoder, json accepts lone surrogates.
        data = zstd.compress(json.dumps(msgspec.to_builtins(value)).encode(), options=_COMPRESSION_OPTIONS)
        encoded_key = json.dumps(key)
        size = len(data) + 2 * len(encoded_key)  # The index has a copy of the key.
        self._write_count += 1
        self._written_bytes += size
        with self._database.edit_table("cache") as table:
            if self._write_count >= _WRITES_PER_EVICTION or self._written_bytes > _BYTES_PER_EVICTION:
                # Before the insertion, so that it reuses the freed pages and the file does not grow.
                table.delete_where("namespace = ? AND key = ?", [namespace, encoded_key])
                self._evict_entries(reserved_count=1, reserved_bytes=size)
            row = {"namespace": namespace, "key": encoded_key, "stored_at": self._clock(), "value": data}
            table.insert(row, replace=True)

    def delete_entries(self, terms: Collection[bytes]) -> None:
        """Delete the entries with one of `terms` in their key, or in the start of their JSON."""
        with self._database.begin_transaction() as connection:
            entry_ids = [
                (entry_id,)
                for entry_id, key, data in connection.execute("SELECT id, key, value FROM cache")
                if len(terms) > _MAX_SEARCHED_TERMS or _has_term(key, data, terms)
            ]
            connection.executemany("DELETE FROM cache WHERE id = ?", entry_ids)

    def prune_entries(self) -> None:
        """Apply the limits, and return unused space to the file system."""
        self._evict_entries()
        self._database.reclaim_space()

    def _evict_entries(self, reserved_count: int = 0, reserved_bytes: int = 0) -> None:
        with self._database.edit_table("cache") as table:
            table.delete_where("stored_at < ?", [self._clock() - defaults.CACHE_RETENTION_SECONDS])
            sizes: dict[int, int] = dict(
                self._database.fetch_all("SELECT id, length(value) + 2 * length(key) FROM cache")
            )
            ids = sorted(sizes, key=lambda id_: (self._recency_by_id.get(id_, id_), id_), reverse=True)
            max_bytes = defaults.MAX_CACHE_BYTES - _BYTES_PER_EVICTION - reserved_bytes
            kept_count = min(
                bisect_right(list(accumulate(sizes[id_] for id_ in ids)), max_bytes),
                defaults.MAX_CACHE_ENTRIES - reserved_count,
            )
            table.delete_where("id IN (SELECT value FROM json_each(?))", [json.dumps(ids[kept_count:])])
        self._recency_by_id = {
            id_: self._recency_by_id[id_] for id_ in ids[:kept_count] if id_ in self._recency_by_id
        }
        self._write_count = self._written_bytes = 0


def _has_term(key: str, data: bytes, terms: Collection[bytes]) -> bool:
    """A corrupt entry may hold anything."""
    try:
        text = key.encode() + zstd.ZstdDecompressor().decompress(data, _SEARCHED_BYTES)
    except zstd.ZstdError, TypeError:
        return True
    return any(term in text for term in terms)
