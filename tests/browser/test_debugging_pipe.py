"""The managed Chrome opens a debugging port only where no other user can reach it, or on request."""

import socket
from contextlib import suppress

import psutil
import pytest

from fake_web import Response, build_article
from harness import find_processes, is_alive, simulate_accounts, suspend_process, wait_until


def list_listening_ports(pid):
    browser = psutil.Process(pid)
    return [
        connection.laddr.port
        for process in (browser, *browser.children(recursive=True))
        if is_alive(process)
        for connection in process.net_connections("tcp")
        if connection.status == psutil.CONN_LISTEN
    ]


def find_free_port(candidates):
    for port in candidates:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError(f"no port in {candidates} is free")


def sign_in(lsearch, web):
    """Store a cookie, and return the URL of a page that shows it."""
    headers = {"Set-Cookie": "user=first; Max-Age=3600"}
    lsearch.read_page(web.add_page("https://who.test/in", build_article("IN"), headers=headers))
    return web.add_route(
        "https://who.test/", lambda request: Response(build_article(request.headers.get("Cookie")))
    )


@pytest.mark.parametrize(
    ("options", "accounts", "has_port"),
    [
        (["--headless"], [], False),
        ([], [(4242, "/bin/bash")], False),
        ([], [(4242, "/usr/sbin/nologin"), (101, "/bin/bash"), (65534, "/bin/sh")], True),
    ],
)
def test_port_opens_only_on_single_user_desktop(fresh_lsearch, display, options, accounts, has_port):
    reply = fresh_lsearch.run_json(
        "launch", *options, DISPLAY=display, **simulate_accounts(fresh_lsearch, *accounts)
    )
    assert list_listening_ports(reply["pid"]) == [reply["connection"]["port"]] * has_port
    assert (reply["endpoint"]["websocket_url"] is not None) == has_port
    endpoint = reply["endpoint"] | {"source": "agent"}
    assert endpoint in fresh_lsearch.run_json("doctor")["endpoints"]
    assert fresh_lsearch.run_json("cleanup")["port"] == reply["connection"]["port"]


def test_explicit_port_opens_and_assigned_port_does_not(fresh_lsearch):
    port = find_free_port(range(9400, 9423))
    # As in release 0.1.0, only the port is stored.
    assert "is_port_explicit" not in fresh_lsearch.run_json("profile", "create", "work")["profile"]
    fresh_lsearch.run_json("profile", "use", "work")
    assert list_listening_ports(fresh_lsearch.run_json("launch")["pid"]) == []
    assert "cleanup --kill" in fresh_lsearch.run_expecting_error("launch", "--port", port)["message"]
    for options in (["--port", port], []):
        fresh_lsearch.run_json("cleanup", "--kill")
        assert list_listening_ports(fresh_lsearch.run_json("launch", *options)["pid"]) == [port]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_chrome_exits_with_worker_and_returns_with_cookies(fresh_lsearch, web, ending):
    browser = psutil.Process(fresh_lsearch.run_json("launch")["pid"])
    url = sign_in(fresh_lsearch, web)
    if ending == "stop":
        fresh_lsearch.run_json("worker", "stop")
    else:
        fresh_lsearch.get_worker_process().kill()
    wait_until(lambda: not is_alive(browser))
    assert "user=first" in fresh_lsearch.read_page(url)["text"]
    assert fresh_lsearch.run_json("status")["browser"]["connected"]


def test_closed_chrome_keeps_cookies_and_is_not_relaunched(fresh_lsearch, web):
    fresh_lsearch.run_json("launch")
    url = sign_in(fresh_lsearch, web)
    fresh_lsearch.run_json("cleanup", "--kill")
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "browser_disconnected"
    browser = psutil.Process(fresh_lsearch.run_json("launch")["pid"])
    assert "user=first" in fresh_lsearch.read_page(url)["text"]
    browser.kill()
    wait_until(lambda: not fresh_lsearch.run_json("status")["browser"]["connected"])
    assert fresh_lsearch.run_expecting_error("read", url, "--no-cache")["code"] == "browser_disconnected"


def test_chrome_survives_disconnect_and_idle_time(fresh_lsearch):
    env = fresh_lsearch.write_sitecustomize(
        "from lsearch.pipeline.config import defaults\ndefaults.WORKER_IDLE_SECONDS = 1"
    )
    browser = psutil.Process(fresh_lsearch.run_json("launch", **env)["pid"])
    fresh_lsearch.run_json("disconnect")
    worker = fresh_lsearch.get_worker_process()
    with pytest.raises(psutil.TimeoutExpired):
        worker.wait(3)
    assert fresh_lsearch.run_json("launch")["alreadyRunning"] and is_alive(browser)
    fresh_lsearch.run_json("cleanup", "--kill")
    wait_until(lambda: not is_alive(worker))


def test_suspended_chrome_of_killed_worker_is_replaced(fresh_lsearch, web):
    pid = fresh_lsearch.run_json("launch")["pid"]
    url = sign_in(fresh_lsearch, web)
    with suspend_process(pid) as browser:
        assert (
            fresh_lsearch.run_expecting_error("read", url, "--timeout", 2000)["code"]
            == "browser_unresponsive"
        )
        fresh_lsearch.get_worker_process().kill()
        assert "user=first" in fresh_lsearch.read_page(url)["text"]
        assert not is_alive(browser)


def test_wrapper_scripts(fresh_lsearch, web, chrome_executable, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nexec {chrome_executable} "$@" 3<&- 4>&-\n')
    wrapper.chmod(0o755)
    assert "--port" in fresh_lsearch.run_expecting_error("launch", "--browser-path", wrapper)["message"]
    wrapper.write_text(f'#!/bin/sh\n{chrome_executable} "$@"\nexit\n')
    fresh_lsearch.run_json("launch", "--browser-path", wrapper)
    url = sign_in(fresh_lsearch, web)
    fresh_lsearch.run_json("worker", "stop")
    assert not find_processes(f"--user-data-dir={fresh_lsearch.state_directory}")
    assert "user=first" in fresh_lsearch.read_page(url)["text"]
