"""Locks that let concurrent jobs for one search or page share a single fetch."""

import asyncio
from weakref import WeakValueDictionary

from ...pipeline.models.runs import JobContext


class FetchLocks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def get_fetch_lock(self, context: JobContext, cache_key: object) -> asyncio.Lock:
        """The second holder finds the result in the cache. Interactive jobs never wait for a batch job."""
        key = repr((context.cache_namespace, context.is_batch, cache_key))
        return self._locks.setdefault(key, asyncio.Lock())
