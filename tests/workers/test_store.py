"""The queue, stepped by hand: a crash loses nothing, concurrency keys alternate, and retries wait."""

import json
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest
from lsearch.cdp.connection import decode_message
from lsearch.pipeline import LsearchError
from lsearch.pipeline.config.defaults import CACHE_RETENTION_SECONDS, MAX_CACHE_ENTRIES
from lsearch.pipeline.models.jobs import JobState
from lsearch.pipeline.store.cache import ResponseCache
from lsearch.pipeline.store.database import Database
from lsearch.pipeline.store.jobs import JobRepository
from lsearch.pipeline.store.queue import JobQueue, RetryJobError
from lsearch.pipeline.store.runs import RunRepository


def reserve_any(queue):
    return queue.reserve_task(lambda _: True)


def test_keys_alternate_and_unavailable_key_is_skipped(batch_queue, enqueue_pages):
    enqueue_pages("aaabbc")
    assert [reserve_any(batch_queue).args[0] for _ in range(4)] == [1, 4, 6, 2]
    assert batch_queue.reserve_task(lambda key: key != "site b").args == (3,)
    assert batch_queue.reserve_task(lambda key: key != "site b") is None


def test_priority_orders_jobs_of_one_key_and_survives_retry(batch_queue, enqueue_pages, clock):
    def request_retry():
        raise RetryJobError

    enqueue_pages("aa")
    enqueue_pages("a", priority=1)
    task = reserve_any(batch_queue)
    batch_queue.execute_task(task, request_retry, pytest.fail)
    batch_queue.acknowledge_task(task)
    clock.now += 1
    batch_queue.enqueue_due_retries()
    assert [task.args[0], *(reserve_any(batch_queue).args[0] for _ in range(3))] == [3, 3, 1, 2]


def test_failed_submission_queues_nothing(database, batch_queue, enqueue_pages):
    with pytest.raises(KeyboardInterrupt), database.begin_transaction():
        enqueue_pages("ab")
        raise KeyboardInterrupt
    assert reserve_any(batch_queue) is None
    assert RunRepository(database).count_outcomes("run")["total"] == 0


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
def test_retries_back_off_in_any_time_zone(batch_queue, enqueue_pages, clock, monkeypatch, request, zone):
    def request_retry():
        raise RetryJobError

    request.addfinalizer(lambda: (monkeypatch.undo(), time.tzset()))
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    enqueue_pages("a")
    delays = []
    while task := reserve_any(batch_queue):
        batch_queue.execute_task(task, request_retry, pytest.fail)
        batch_queue.acknowledge_task(task)
        if due_time := batch_queue.enqueue_due_retries():
            assert reserve_any(batch_queue) is None
            delays.append(due_time - clock.now)
            clock.now = due_time
            batch_queue.enqueue_due_retries()
    assert delays == [1, 3]


@pytest.mark.parametrize("seed", range(20))
def test_each_job_is_stored_once_after_any_crash(database, batch_queue, enqueue_pages, clock, seed):
    generator, jobs, store_counts, queue = (
        random.Random(seed),
        JobRepository(database),
        Counter(),
        batch_queue,
    )

    def run_job():
        if task.retries and generator.random() < 0.3:
            raise RetryJobError
        store_counts[task.args[0]] += jobs.set_outcome(jobs.get_job(task.args[0]), JobState.NEW)

    enqueue_pages(generator.choices("abcd", k=30))
    while database.count_rows("message"):
        clock.now += 60
        queue.enqueue_due_retries()
        task = reserve_any(queue)
        step_count = generator.choice([0, 1, 2, 2, 2])
        if step_count > 0:
            queue.execute_task(task, run_job, pytest.fail)
        if step_count > 1:
            queue.acknowledge_task(task)
        else:
            queue = JobQueue("batch", database, retries=2, clock=clock)
            queue.recover_after_crash()
    assert store_counts == dict.fromkeys(range(1, 31), 1)


def test_revocation_does_not_survive_crash(batch_queue, enqueue_pages):
    enqueue_pages("a")
    batch_queue.revoke_task(reserve_any(batch_queue))
    batch_queue.recover_after_crash()
    assert not batch_queue.is_revoked(reserve_any(batch_queue))


def test_cache_is_pruned_by_age_and_size(database, clock):
    cache = ResponseCache(database, clock)
    for number in range(MAX_CACHE_ENTRIES + 100):
        cache.set_entry("namespace", number, {"number": number})
    assert [cache.get_entry("namespace", number, dict, 0) for number in (99, 100)] == [None, {"number": 100}]
    assert cache.get_entry("other namespace", 100, dict, 0) is None
    clock.now += CACHE_RETENTION_SECONDS + 1
    cache.prune_entries()
    assert cache.get_entry("namespace", MAX_CACHE_ENTRIES, dict, 0) is None


@pytest.mark.parametrize("open_database", [Database.open_for_writing, Database.open_for_reading])
def test_database_of_newer_release_is_rejected(database, state, open_database):
    with closing(sqlite3.connect(state.database_path)) as connection, connection:
        connection.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('lsearch', 'later')")
    with pytest.raises(LsearchError, match="newer lsearch"):
        open_database(state)


def test_cdp_message_decoding_replaces_only_lone_surrogates():
    generator = random.Random(1)
    for _ in range(3000):
        text = "".join(
            generator.choices(["\ud83d", "\ude00", "\\", "ud83d", "ud", "é", "😀", '"', "\ud7ff"], k=6)
        )
        expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        assert decode_message(json.dumps({"text": text})) == {"text": expected}
