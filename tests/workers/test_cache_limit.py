"""The size of the response cache and of the database file."""

import os
import random

from lsearch.pipeline.config import defaults
from lsearch.pipeline.store.cache import ResponseCache


def test_random_writes_stay_within_byte_limit(database, monkeypatch):
    monkeypatch.setattr(defaults, "MAX_CACHE_BYTES", 4 << 20)
    cache, generator = ResponseCache(database), random.Random(1)
    for _ in range(150):
        key, text = (
            generator.randrange(50),
            generator.randbytes(generator.choice([10, 200_000, 900_000])).hex(),
        )
        cache.set_entry("namespace", key, text)
        assert cache.get_entry("namespace", key, str, 0) == text
        assert database.fetch_scalar("SELECT sum(length(value)) FROM cache") <= 4 << 20


def test_entry_above_limit_is_served(database, monkeypatch):
    monkeypatch.setattr(defaults, "MAX_CACHE_BYTES", 2 << 20)
    cache, text = ResponseCache(database), random.Random(1).randbytes(3 << 20).hex()
    cache.set_entry("namespace", "key", text)
    assert cache.get_entry("namespace", "key", str, 0) == text


def test_pruning_shrinks_file(database, state, clock):
    cache = ResponseCache(database, clock)
    cache.set_entry("namespace", "key", random.Random(1).randbytes(20 << 20).hex())
    clock.now += defaults.CACHE_RETENTION_SECONDS + 1
    cache.prune_entries()
    assert sum(os.path.getsize(state.database_path + suffix) for suffix in ("", "-wal")) < 1 << 20
