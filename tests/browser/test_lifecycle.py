"""Startup, shutdown, crash recovery and resource cleanup of the worker and the managed Chrome."""

import json
import resource
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import lsearch.pipeline
import psutil
import pytest

from fake_web import HANG, Response, build_article
from fault_injection import run_with_faults
from harness import Chrome, LsearchRunner, find_processes, is_alive, simulate_accounts, wait_until


def find_managed_chrome(lsearch):
    return find_processes(f"--user-data-dir={lsearch.state_directory}")


def test_capture_on_new_state_directory_leaks_no_resources(fresh_lsearch, web):
    (fresh_lsearch.cwd / "queries.txt").write_text("tide gauge\nharbour pilots\n")
    (fresh_lsearch.cwd / "pipeline.py").write_text("raise SystemExit('the user's own')")
    (fresh_lsearch.cwd / "asyncio.py").write_text("raise SystemExit('the user's own')")
    assert "--managed" in fresh_lsearch.run_expecting_error("capture", "queries.txt")["message"]
    run = fresh_lsearch.run_json("capture", "queries.txt", "--managed")["run"]
    assert (run["state"], len(fresh_lsearch.read_sources())) == ("done", 6)
    teardown = json.loads(Path(run["receipt"]).read_text())["teardown"]
    assert (teardown["tabs_left"], teardown["processes_left"], teardown["temporary_left"]) == (0, [], [])
    assert not find_managed_chrome(fresh_lsearch)
    assert fresh_lsearch.run_json("status")["browser"] is None
    assert fresh_lsearch.run_json("search", "tide gauge", "--limit", 3, "--managed")["search"]["cached"]
    worker_processes = [fresh_lsearch.get_worker_process(), *fresh_lsearch.get_worker_process().children()]
    assert fresh_lsearch.run_json("worker", "stop")["worker"] == {"running": False, "pid": None}
    wait_until(lambda: not any(map(is_alive, worker_processes)))
    assert not (fresh_lsearch.state_directory / "worker.sock").exists()


def test_launch_listens_on_loopback_and_cleanup_keeps_cookies(fresh_lsearch, web, chrome, display):
    web.add_page(
        "https://who.test/in", build_article("IN"), headers={"Set-Cookie": "user=first; Max-Age=3600"}
    )
    url = web.add_route(
        "https://who.test/", lambda request: Response(build_article(request.headers.get("Cookie")))
    )
    launched = fresh_lsearch.run_json("launch", DISPLAY=display, **simulate_accounts(fresh_lsearch))
    browser = psutil.Process(launched["pid"])
    assert "--headless" not in " ".join(browser.cmdline())
    assert {
        connection.laddr.ip for connection in browser.net_connections() if connection.status == "LISTEN"
    } == {"127.0.0.1"}
    reconnected = fresh_lsearch.run_json("connect", "--managed")
    assert (reconnected["alreadyRunning"], reconnected["pid"]) == (True, 0)
    fresh_lsearch.read_page("https://who.test/in", "--managed")

    assert fresh_lsearch.run_json("cleanup")["pids"] == [browser.pid] and is_alive(browser)
    assert fresh_lsearch.run_json("cleanup", "--kill", "--port", chrome.port)["pids"] == []
    fresh_lsearch.run_json("cleanup", "--kill")
    assert not find_managed_chrome(fresh_lsearch) and chrome.list_tabs()
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "browser_disconnected"
    assert "user=first" in fresh_lsearch.read_page(url, "--managed")["text"]


def test_chrome_launch_failure_reports_cause(fresh_lsearch, chrome, tmp_path):
    assert (
        fresh_lsearch.run_expecting_error("launch", "--browser-path", "/no/such/chrome")["code"]
        == "browser_not_found"
    )
    assert "in use" in fresh_lsearch.run_expecting_error("launch", "--port", chrome.port)["message"]
    broken_executable = tmp_path / "broken"
    broken_executable.write_text("#!/bin/sh\necho 'libfoo is missing' >&2; exit 1\n")
    broken_executable.chmod(0o755)
    assert (
        "libfoo is missing"
        in fresh_lsearch.run_expecting_error("launch", "--browser-path", broken_executable)["message"]
    )
    assert fresh_lsearch.run_json("status")["browser"] is None


def test_different_browser_on_same_port_requires_reconnect(fresh_lsearch, web, chrome_executable, tmp_path):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    with Chrome(chrome_executable, tmp_path / "first") as first:
        fresh_lsearch.run_json("connect", first.port)
    with Chrome(chrome_executable, tmp_path / "second", port=first.port):
        assert fresh_lsearch.run_expecting_error("read", url)["code"] == "browser_disconnected"
        fresh_lsearch.run_json("connect")
        assert "NOTES" in fresh_lsearch.read_page(url)["text"]


def test_worker_startup_terminates_orphaned_chrome(fresh_lsearch, web, chrome, display):
    """Only a Chrome with a debugging port outlives its worker."""
    url = web.add_route("https://slow.test/", HANG)
    with fresh_lsearch.start_command(
        "read", url, "--managed", DISPLAY=display, **simulate_accounts(fresh_lsearch)
    ) as read_process:
        wait_until(lambda: web.get_requests("slow.test"))
        worker = fresh_lsearch.get_worker_process()
        extractors = [child for child in worker.children() if "extractor" in " ".join(child.cmdline())]
        worker.suspend(), read_process.kill(), worker.kill()
    wait_until(lambda: not any(map(is_alive, extractors)))
    assert find_managed_chrome(fresh_lsearch)
    fresh_lsearch.run_expecting_error("search", "tides")
    assert not find_managed_chrome(fresh_lsearch) and chrome.list_tabs()


def test_cleanup_closes_tabs_of_killed_worker(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    initial_tabs = set(chrome.list_tabs())
    run = fresh_lsearch.run_capture(
        [web.add_route(f"https://slow{n}.test/", HANG) for n in range(3)], "--detach"
    )
    wait_until(lambda: len(web.get_requests("slow")) == 3)
    fresh_lsearch.get_worker_process().kill()
    assert fresh_lsearch.run_json("status", run["id"])["run"]["state"] == "paused"
    assert fresh_lsearch.run_json("cleanup")["actions"] == ["close 3 tabs that a crash left"]
    fresh_lsearch.run_json("cleanup", "--kill")
    assert set(chrome.list_tabs()) <= initial_tabs


def test_page_that_repeatedly_crashes_worker_fails_in_isolation(fresh_lsearch, web, chrome):
    def kill_worker(_):
        fresh_lsearch.get_worker_process().kill()
        return HANG

    fresh_lsearch.run_json("connect", chrome.port)
    urls = [web.add_page(f"https://site{n}.test/", build_article(n), delay=0.3) for n in range(5)]
    run = fresh_lsearch.run_capture(
        [*urls[:2], web.add_route("https://deadly.test/", kill_worker), *urls[2:]], "--detach"
    )

    def is_done():
        fresh_lsearch.run_command("connect", chrome.port)  # Starts the next worker.
        return '"state":"done"' in fresh_lsearch.run_command("status", run["id"]).stdout

    wait_until(is_done, 90)
    run = fresh_lsearch.run_json("status", run["id"])["run"]
    assert (run["state"], run["counts"]["new"], run["errors"][0]["code"]) == ("done", 5, "crashed")
    assert len(fresh_lsearch.read_records()) == 6

    web.add_page("https://deadly.test/", build_article("innocent after all"))
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == 6


def test_random_kills_cause_no_lost_or_duplicate_pages(fresh_lsearch, web):
    report = run_with_faults(fresh_lsearch, web, pages=120, kills=8, seed=1)
    assert sum(report.pop("kills").values()) == 8
    assert report == {"lost": 0, "doubled": 0, "misplaced": 0, "left_behind": [], "verified": True}


def test_full_disk_causes_no_data_loss(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    urls = [web.add_page(f"https://site{n}.test/", build_article(n)) for n in range(40)]
    run = fresh_lsearch.run_capture(urls, "--detach")
    wait_until(fresh_lsearch.read_records)
    # Prevent growth of every file that the worker writes: the capture log, the database and worker.log.
    fresh_lsearch.get_worker_process().rlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    wait_until(lambda: not fresh_lsearch.get_worker_process())
    assert fresh_lsearch.run_json("status", run["id"])["run"]["counts"]["pending"] > 0
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == 40
    assert len(fresh_lsearch.read_records()) == len(fresh_lsearch.read_sources()) == 40
    assert fresh_lsearch.run_json("verify", run["receipt"])["ok"]


def test_wiki_write_error_pauses_run_and_reports_path(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    max_file_bytes = 16 << 20  # Enough for the databases, but not for another record.
    fresh_lsearch.wiki_directory.mkdir(parents=True)
    (fresh_lsearch.wiki_directory / "_captures.jsonl").write_text(
        (" " * 1023 + "\n") * (max_file_bytes >> 10)
    )
    fresh_lsearch.get_worker_process().rlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    run = fresh_lsearch.run_capture([web.add_page("https://site.test/", build_article(1))], expected_status=3)
    assert (
        run["paused"]["code"] == "io_error" and str(fresh_lsearch.wiki_directory) in run["paused"]["message"]
    )
    assert not fresh_lsearch.read_sources()


def test_suspension_past_deadlines_causes_no_data_loss(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    urls = [web.add_page(f"https://site{n}.test/", build_article(n), delay=0.5) for n in range(4)]
    fresh_lsearch.run_capture(urls, "--detach", "--timeout", 3000)
    wait_until(lambda: web.get_requests("site"))
    worker = fresh_lsearch.get_worker_process()
    worker.suspend()
    with pytest.raises(psutil.TimeoutExpired):
        worker.wait(3.5)
    worker.resume()
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == 4


def test_worker_stop_pauses_active_run(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    url = web.add_route("https://slow.test/", HANG)
    (fresh_lsearch.cwd / "urls.txt").write_text(url)
    with fresh_lsearch.start_command("capture", "urls.txt") as capture_process:
        wait_until(lambda: web.get_requests(url))
        fresh_lsearch.run_json("worker", "stop")
        assert json.loads(capture_process.stdout.read())["run"]["paused"]["code"] == "worker_stopped"
    assert not fresh_lsearch.get_worker_process()
    web.add_page(url, build_article("BACK"))
    assert fresh_lsearch.run_json("resume")["run"]["counts"]["new"] == 1


def test_32_concurrent_commands_share_one_worker(fresh_lsearch, web, chrome):
    urls = [web.add_page(f"https://site{n}.test/", build_article(f"MARK-{n}-END")) for n in range(32)]
    with ThreadPoolExecutor(32) as executor:
        pages = list(executor.map(lambda url: fresh_lsearch.read_page(url, "--cdp", chrome.port), urls))
    assert all(f"MARK-{n}-END" in page["text"] for n, page in enumerate(pages))
    assert (fresh_lsearch.state_directory / "worker.log").read_text().count("Started") == 1
    assert fresh_lsearch.run_expecting_error("worker", "run")["code"] == "worker_failed"


def test_worker_from_different_installation_is_detected(fresh_lsearch, web, chrome, tmp_path):
    old_installation = tmp_path / "older/lsearch"
    for package in ("cdp", "pipeline", "workers"):
        shutil.copytree(Path(lsearch.pipeline.__file__).parents[1] / package, old_installation / package)
    (old_installation / "__init__.py").touch()
    (old_installation / "workers/removed_since.py").write_text("OLD = True\n")
    old_installation_env = {"PYTHONPATH": str(old_installation.parent)}

    fresh_lsearch.run_json("connect", chrome.port, **old_installation_env)
    run = fresh_lsearch.run_capture(
        [web.add_route("https://slow.test/", HANG)], "--detach", **old_installation_env
    )
    old_worker = fresh_lsearch.get_worker_process()
    assert fresh_lsearch.run_expecting_error("search", "tides")["code"] == "worker_outdated"
    fresh_lsearch.run_json("cancel", run["id"], **old_installation_env)
    assert fresh_lsearch.run_json("search", "tides")["search"]["results"]
    assert fresh_lsearch.get_worker_process() != old_worker


def test_socket_with_long_state_path_rejects_malformed_messages(chrome_executable, chrome, web, tmp_path):
    with closing(LsearchRunner(tmp_path / ("deep " * 30), chrome_executable)) as long_path_lsearch:
        long_path_lsearch.run_json("connect", chrome.port)
        for malformed_message in (b"\xff\n", b"[]\n", b'{"operation": "search"}\n', b"[" * 100000 + b"\n"):
            with socket.socket(socket.AF_UNIX) as client_socket:
                client_socket.connect(long_path_lsearch.create_client().state.socket_path)
                client_socket.sendall(malformed_message)
                assert json.loads(client_socket.recv(1000))["error"]["code"] == "invalid_argument"
        assert long_path_lsearch.run_json("search", "tides")["search"]["results"]
