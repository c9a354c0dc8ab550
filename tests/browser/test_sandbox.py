"""An agent's sandbox that denies the worker's socket, modelled with a `sitecustomize`."""

import time

import pytest

SOCKET_DENIALS = {
    "socket": "socket.socket.__init__ = deny",
    "connect": "socket.socket.connect = deny",
    "send": "socket.socket.send = deny",
    "connect as ENOENT": "socket.socket.connect = lambda *_: open('/missing/worker.sock')",
}


def assert_socket_error(lsearch, *arguments, **env):
    started_at = time.monotonic()
    error = lsearch.run_expecting_error(*arguments, timeout=20, **env)
    assert time.monotonic() - started_at < 10
    assert error["code"] == "worker_failed"
    assert "worker's Unix socket /" in error["message"] and "`lsearch mcp`" in error["message"]


@pytest.mark.parametrize("denial", SOCKET_DENIALS)
def test_denied_socket_fails_immediately(lsearch, denial):
    lsearch.run_json("search", "tide gauge")
    env = lsearch.write_sitecustomize(SOCKET_DENIALS[denial])
    assert_socket_error(lsearch, "search", "tides", **env)
    assert_socket_error(lsearch, "status", **env)


def test_no_worker_starts_in_sandbox_that_denies_bind(fresh_lsearch):
    env = fresh_lsearch.write_sitecustomize("socket.socket.bind = deny")
    assert_socket_error(fresh_lsearch, "search", "tides", **env)
    assert not (fresh_lsearch.state_directory / "worker.lock").exists()
