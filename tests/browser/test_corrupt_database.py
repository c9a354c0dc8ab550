"""A corrupt database is moved aside with a message, and work continues."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from fake_web import HANG, build_article
from harness import wait_until

CORRUPTIONS = {
    "truncated": lambda data: data[: len(data) // 3],
    "empty": lambda data: b"",
    "overwritten": lambda data: random.Random(1).randbytes(len(data)),
}


def overwrite_root_page(path, table):
    with closing(sqlite3.connect(path, timeout=30)) as connection:
        # The write invalidates the worker's page cache.
        connection.executescript("PRAGMA user_version = 1; PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", [table]).fetchone()
    with open(path, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_database_is_replaced_at_start(fresh_lsearch, web, chrome, corruption):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    fresh_lsearch.run_json("connect", chrome.port)
    fresh_lsearch.run_json("worker", "stop")
    path = fresh_lsearch.state_directory / "lsearch.db"
    path.write_bytes(corrupt_data := CORRUPTIONS[corruption](path.read_bytes()))
    assert fresh_lsearch.run_expecting_error("doctor")["code"] == "database_corrupt"

    completed = fresh_lsearch.run_command("read", url)
    quarantined = path.with_name(fresh_lsearch.run_json("doctor")["corrupt_files"][0])
    assert "NOTES" in completed.stdout and str(quarantined) in completed.stderr
    assert quarantined.read_bytes() == corrupt_data
    assert fresh_lsearch.run_capture([url])["counts"]["new"] == 1


def test_status_replaces_corrupt_database_without_worker(fresh_lsearch):
    fresh_lsearch.state_directory.mkdir()
    (fresh_lsearch.state_directory / "lsearch.db").write_text("not a database")
    completed = fresh_lsearch.run_command("status")
    assert json.loads(completed.stdout)["worker"]["running"] is False and "was moved to" in completed.stderr
    assert fresh_lsearch.run_json("status")["runs"] == []


def test_run_continues_after_corruption_of_cache(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    slow_url = web.add_route("https://slow.test/", HANG)
    run = fresh_lsearch.run_capture([slow_url], "--detach")
    wait_until(lambda: web.get_requests(slow_url))
    web.add_page(slow_url, build_article("SLOW"))
    overwrite_root_page(fresh_lsearch.state_directory / "lsearch.db", "cache")
    completed = fresh_lsearch.run_command("read", web.add_page("https://notes.test/", build_article("NOTES")))
    assert "NOTES" in completed.stdout and "Runs were recovered" in completed.stderr, completed
    assert fresh_lsearch.run_json("resume", run["id"])["run"]["counts"]["new"] == 1


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_waiting_capture_reports_loss_of_its_run(fresh_lsearch, web, chrome, corruption):
    fresh_lsearch.run_json("connect", chrome.port)
    url = web.add_route("https://slow.test/", HANG)
    (fresh_lsearch.cwd / "urls.txt").write_text(url)
    path = fresh_lsearch.state_directory / "lsearch.db"
    with fresh_lsearch.start_command("capture", "urls.txt") as process:
        wait_until(lambda: web.get_requests(url))
        worker = fresh_lsearch.get_worker_process()
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            connection.executescript("PRAGMA user_version = 1; PRAGMA wal_checkpoint(FULL)")
            worker.suspend()
            connection.executescript("PRAGMA user_version = 2; PRAGMA wal_checkpoint(PASSIVE)")
        path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
        worker.resume()
        assert "repeat any capture" in json.loads(process.communicate(timeout=60)[1])["error"]["message"]
    web.add_page(url, build_article("BACK"))
    assert fresh_lsearch.run_json("capture", "urls.txt")["run"]["counts"]["new"] == 1
