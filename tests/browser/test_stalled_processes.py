"""A suspended Chrome or worker causes a typed error, and no lost work. A slow one causes no error."""

import asyncio
import json
import sqlite3
import time
from contextlib import closing
from subprocess import TimeoutExpired

import pytest
from lsearch.pipeline import LsearchError

from api_clients import create_mcp_client
from fake_web import HANG, build_article
from harness import Chrome, is_alive, suspend_process, wait_until

SHORT_TIMEOUT = ("--timeout", 2000)
HANG_SECONDS = 12
"""A command that takes longer has ignored `SHORT_TIMEOUT`. This is below the default timeout."""


@pytest.fixture
def own_chrome(fresh_lsearch, chrome_executable, tmp_path):
    with Chrome(chrome_executable, tmp_path / "chrome") as chrome:
        fresh_lsearch.run_json("connect", chrome.port)
        yield chrome


def get_error_code(lsearch, *arguments):
    return lsearch.run_expecting_error(*arguments, *SHORT_TIMEOUT, timeout=HANG_SECONDS)["code"]


def run_with_short_timeout(lsearch, *arguments):
    return lsearch.run_json(*arguments, *SHORT_TIMEOUT, timeout=HANG_SECONDS)


def assert_python_and_mcp_fail(lsearch, url, expected_code):
    async def call_tool():
        async with create_mcp_client(lsearch, *SHORT_TIMEOUT) as client:
            return await asyncio.wait_for(client.call_tool("web_fetch", {"url": url}), HANG_SECONDS)

    with pytest.raises(LsearchError) as raised:
        lsearch.create_client(timeout=2).read(url)
    assert raised.value.code == expected_code
    assert expected_code in asyncio.run(call_tool()).content[0].text


def test_suspended_chrome_fails_requests_until_it_continues(fresh_lsearch, web, own_chrome):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    fresh_lsearch.run_json("open", url)
    initial_tabs = own_chrome.list_tabs()
    with suspend_process(own_chrome.process.pid):
        for command in (
            ("read", url),
            ("search", "tides"),
            ("click", "p"),
            ("open", url, "--new-tab"),
            ("tabs", "list"),
            ("connect",),
            ("read", url, "--cdp", f"ws://127.0.0.1:{own_chrome.port}/devtools/browser"),
        ):
            assert get_error_code(fresh_lsearch, *command) == "browser_unresponsive", command
        assert_python_and_mcp_fail(fresh_lsearch, url, "browser_unresponsive")
        assert run_with_short_timeout(fresh_lsearch, "status")["resting"] == []
        assert fresh_lsearch.run_json("doctor", *SHORT_TIMEOUT)["worker"]["running"]
    assert "NOTES" in fresh_lsearch.read_page(url)["text"]
    wait_until(lambda: own_chrome.list_tabs() == initial_tabs)


def test_stall_during_search_starts_no_cooldown(fresh_lsearch, web, own_chrome):
    web.latency = 1.5
    with fresh_lsearch.start_command("search", "tides", *SHORT_TIMEOUT) as process:
        wait_until(lambda: web.requests)
        with suspend_process(own_chrome.process.pid):
            assert (
                json.loads(process.communicate(timeout=HANG_SECONDS)[1])["error"]["code"]
                == "browser_unresponsive"
            )
    assert fresh_lsearch.run_json("status")["resting"] == []


def test_run_pauses_while_chrome_is_suspended(fresh_lsearch, web, own_chrome):
    urls = [web.add_page(f"https://site{n}.test/", build_article(n), delay=0.5) for n in range(30)]
    run_id = fresh_lsearch.run_capture(urls, "--detach", "--timeout", 5000)["id"]
    wait_until(lambda: web.get_requests("site"))
    with suspend_process(own_chrome.process.pid):
        run = fresh_lsearch.create_client().wait(run_id, seconds=40)["run"]
    assert (run["state"], run["paused"]["code"], run["counts"]["failed"]) == (
        "paused",
        "browser_unresponsive",
        0,
    )
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == len(fresh_lsearch.read_records()) == 30
    wait_until(lambda: len(own_chrome.list_tabs()) == 1)


@pytest.mark.parametrize("target", ["chrome", "worker"])
def test_repeated_short_stalls_cost_no_retry(fresh_lsearch, web, own_chrome, target):
    url = web.add_route("https://slow.test/", HANG)
    pid = own_chrome.process.pid if target == "chrome" else fresh_lsearch.get_worker_process().pid
    run_id = fresh_lsearch.run_capture([url], "--detach", "--timeout", 3000)["id"]
    for attempt in range(3):  # A job has two retries.
        wait_until(lambda attempt=attempt: len(web.get_requests(url)) > attempt)
        with suspend_process(pid):
            if attempt == 2:
                web.add_page(url, build_article("BACK"))
            time.sleep(3.5)
    assert fresh_lsearch.create_client().wait(run_id)["run"]["counts"]["new"] == 1
    assert len(fresh_lsearch.read_records()) == 1


@pytest.mark.parametrize("command", ["cancel", "disconnect", "worker stop"])
def test_run_can_be_stopped_while_chrome_is_suspended(fresh_lsearch, web, own_chrome, command):
    url = web.add_route("https://slow.test/", HANG)
    fresh_lsearch.run_json("open", "about:blank")
    run_id = fresh_lsearch.run_capture([url], "--detach", "--timeout", 60000)["id"]
    wait_until(lambda: web.get_requests(url))
    with suspend_process(own_chrome.process.pid):
        run_with_short_timeout(fresh_lsearch, *command.split(), *[run_id] * (command == "cancel"))
        state = fresh_lsearch.run_json("status", run_id)["run"]["state"]
        assert state == ("cancelled" if command == "cancel" else "paused")
        if command == "worker stop":
            assert get_error_code(fresh_lsearch, "read", url) == "browser_unresponsive"


def test_suspended_worker_fails_requests_and_never_runs_them(fresh_lsearch, web, own_chrome):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    (fresh_lsearch.cwd / "urls.txt").write_text(url)
    with suspend_process(fresh_lsearch.get_worker_process().pid):
        for command in (
            ("read", url),
            ("search", "tides"),
            ("open", url),
            ("capture", "urls.txt"),
            ("cancel", "run_1"),
            ("status",),
        ):
            assert get_error_code(fresh_lsearch, *command) == "worker_unresponsive", command
        assert fresh_lsearch.run_expecting_error("doctor", *SHORT_TIMEOUT)["code"] == "worker_unresponsive"
        assert_python_and_mcp_fail(fresh_lsearch, url, "worker_unresponsive")
        with pytest.raises(LsearchError, match="worker stop"):  # The request exceeds the socket's buffer.
            fresh_lsearch.create_client(timeout=1).page("eval", expression="0" * 5_000_000)
        assert get_error_code(fresh_lsearch, "disconnect") == "worker_unresponsive"
    assert fresh_lsearch.run_json("status")["runs"] == [] == web.get_requests("notes.test")


def test_worker_stop_ends_suspended_worker(fresh_lsearch, web, own_chrome):
    url = web.add_route("https://slow.test/", HANG)
    fresh_lsearch.run_capture([url], "--detach")
    wait_until(lambda: web.get_requests(url))
    with suspend_process(fresh_lsearch.get_worker_process().pid) as worker:
        assert not run_with_short_timeout(fresh_lsearch, "worker", "stop")["worker"]["running"]
        wait_until(lambda: not is_alive(worker))
    web.add_page(url, build_article("BACK"))
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == 1


def test_blocked_worker_that_is_not_suspended_is_awaited(fresh_lsearch, web, own_chrome):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    with closing(sqlite3.connect(fresh_lsearch.state_directory / "lsearch.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        with fresh_lsearch.start_command("read", url, "--json", *SHORT_TIMEOUT) as process:
            with pytest.raises(TimeoutExpired):
                process.wait(4)
            database.rollback()
            assert "NOTES" in process.communicate(timeout=30)[0]


def test_slow_page_is_not_a_stall(fresh_lsearch, web, own_chrome):
    url = web.add_page("https://slow.test/", build_article("SLOW"), delay=4)
    run_id = fresh_lsearch.run_capture([url], "--detach", "--timeout", 30000)["id"]
    assert fresh_lsearch.create_client(timeout=1).wait(run_id)["run"]["counts"]["new"] == 1
    assert get_error_code(fresh_lsearch, "read", web.add_route("https://hang.test/", HANG)) == "timeout"
    assert fresh_lsearch.run_json("wait", "--ms", 3000, *SHORT_TIMEOUT)["ok"]
