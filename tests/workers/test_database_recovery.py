"""Which databases are replaced, and what is kept of them."""

import random
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from lsearch.pipeline import LsearchError
from lsearch.pipeline.store.cache import ResponseCache
from lsearch.pipeline.store.database import Database
from lsearch.pipeline.store.integrity import find_corruption
from lsearch.pipeline.store.recovery import list_quarantined_files
from lsearch.pipeline.store.runs import RunRepository


@pytest.fixture
def database_path(state, database, enqueue_pages):
    enqueue_pages("abc" * 20)
    ResponseCache(database).set_entry("namespace", "key", random.Random(1).randbytes(50_000).hex())
    database.close()
    return Path(state.database_path)


def execute_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("seed", range(60))
def test_database_is_usable_after_random_corruption(state, database_path, seed):
    generator, data = random.Random(seed), bytearray(database_path.read_bytes())
    offset, length = generator.randrange(len(data)), generator.choice([1, 100, 5000])
    if seed % 4:
        data[offset : offset + length] = generator.randbytes(length)
    else:
        del data[offset:]
    database_path.write_bytes(data)
    with closing(Database.open_for_writing(state)) as database:
        assert find_corruption(state.database_path) is None
        for run in RunRepository(database).list_recent_runs(5):
            assert RunRepository(database).count_outcomes(run.id)["total"] == 60
        expected = random.Random(1).randbytes(50_000).hex()
        assert ResponseCache(database).get_entry("namespace", "key", str, 0) in (None, expected)


def test_truncation_of_cache_pages_keeps_runs(state, database_path):
    database_path.write_bytes(database_path.read_bytes()[:-8192])
    with closing(Database.open_for_writing(state)) as database:
        assert (database.count_rows("message"), database.count_rows("cache")) == (60, 0)


@pytest.mark.parametrize(
    "script", ["DROP TABLE job", "DROP TABLE _sqlite_migrations", "UPDATE run SET context = '{'"]
)
def test_invalid_schema_or_run_is_corruption(state, database_path, script):
    execute_script(database_path, script)
    with closing(Database.open_for_writing(state)) as database:
        assert list_quarantined_files(state) and database.count_rows("job") == 0


def test_invalid_log_is_moved_aside_and_runs_are_kept(state, database_path):
    for suffix in ("-wal", "-shm"):
        Path(f"{database_path}{suffix}").write_bytes(b"invalid" * 1000)
    with closing(Database.open_for_writing(state)) as database:
        assert database.count_rows("job") == 60
    assert any(name.endswith("-wal") for name in list_quarantined_files(state))


def test_locked_database_is_kept(state, database_path):
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            Database.open_for_writing(state)
    assert not list_quarantined_files(state)


def test_newer_database_is_kept(state, database_path):
    execute_script(
        database_path,
        "DROP TABLE job; INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lsearch', 'later')",
    )
    with pytest.raises(LsearchError, match="newer lsearch"):
        Database.open_for_writing(state)
    assert not list_quarantined_files(state)


def test_database_is_kept_when_files_cannot_grow(state, database_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        with pytest.raises(sqlite3.OperationalError):
            Database.open_for_writing(state)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with closing(Database.open_for_writing(state)) as database:
        assert database.count_rows("job") == 60 and not list_quarantined_files(state)


def test_read_only_database_is_not_corrupt(state, database_path):
    data = bytearray(database_path.read_bytes())
    data[18] = 3  # A later write version makes the file read-only, also for root.
    database_path.write_bytes(data)
    assert find_corruption(state.database_path) is None
