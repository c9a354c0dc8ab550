"""Clients that inherit only a few environment variables, as an MCP server does."""

import json
import os
import socketserver
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import ImageGrab

from fake_web import Response, build_article
from harness import start_virtual_display, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS needs no desktop variables")


@contextmanager
def serve_unix_socket(path):
    """Accept each connection to `path` and close it."""
    with socketserver.UnixStreamServer(str(path), socketserver.BaseRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def runtime_directory():
    """A runtime directory with a session bus. Its path is short enough for sockets."""
    with tempfile.TemporaryDirectory() as directory, serve_unix_socket(f"{directory}/bus"):
        yield Path(directory)


@pytest.fixture
def minimal_lsearch(fresh_lsearch, chrome_executable, tmp_path):
    """A runner with no desktop variable. Its first command must name a runtime directory, to hide the real one."""
    wrapper = tmp_path / "chrome"
    wrapper.write_text(f'#!/bin/sh\nenv > {tmp_path}/chrome.env\nexec {chrome_executable} "$@"\n')
    wrapper.chmod(0o755)
    fresh_lsearch.env = {
        name: value for name, value in fresh_lsearch.env.items() if name.startswith(("PATH", "LOCAL_SEARCH_"))
    } | {"HOME": str(tmp_path), "LOCAL_SEARCH_CHROME": str(wrapper)}
    return fresh_lsearch


def read_chrome_environment(tmp_path):
    return dict(line.partition("=")[::2] for line in (tmp_path / "chrome.env").read_text().splitlines())


def test_session_is_saved_by_connect_and_used_while_its_display_exists(
    minimal_lsearch, web, runtime_directory, tmp_path
):
    url = web.add_route("https://who.test/", lambda r: Response(build_article(r.headers["User-Agent"])))
    keyring_env = {
        "XDG_RUNTIME_DIR": str(runtime_directory),
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={runtime_directory}/bus,guid={'0' * 32}",
        "XDG_CURRENT_DESKTOP": "TestDesktop",
    }
    # A high display number, which no other Xvfb takes after this one has exited.
    with start_virtual_display(f":{1000 + os.getpid() % 8000}") as display:
        connected = minimal_lsearch.run_json("connect", "--managed", DISPLAY=display, **keyring_env)
        assert connected["headless"] is False and "warning" not in connected
        assert minimal_lsearch.run_json("status")["browser"]["headless"] is False
        minimal_lsearch.run_json("cleanup", "--kill")
        minimal_lsearch.run_json("worker", "stop")
        assert minimal_lsearch.run_json("status")["browser"]["headless"] is None

        text = minimal_lsearch.read_page(url, "--managed")["text"]
        assert "Chrome/" in text and "Headless" not in text
        assert read_chrome_environment(tmp_path).items() >= (keyring_env | {"DISPLAY": display}).items()

    connected = minimal_lsearch.run_json("connect")
    assert connected["headless"] is True and "headless" in connected["warning"]
    environment = read_chrome_environment(tmp_path)
    assert environment.items() >= keyring_env.items() and "DISPLAY" not in environment
    assert minimal_lsearch.run_json("status")["browser"]["headless"] is True
    report = minimal_lsearch.run_json("doctor")
    assert (report["headless"], report["desktop"]) == (True, {"display": False, "dbus": True})


def test_login_session_supersedes_stale_one(minimal_lsearch, display, runtime_directory, tmp_path):
    (runtime_directory / "systemd").mkdir()
    systemctl = tmp_path / "systemctl"
    systemctl.write_text(f"#!/bin/sh\necho DISPLAY={display}\necho \"XDG_CURRENT_DESKTOP=\\$'a;b'\"\n")
    systemctl.chmod(0o755)
    minimal_lsearch.env["PATH"] = f"{tmp_path}:{minimal_lsearch.env['PATH']}"
    minimal_lsearch.state_directory.mkdir()
    stale_session = {
        "DISPLAY": display,
        "XAUTHORITY": str(tmp_path / "missing"),
        "XDG_RUNTIME_DIR": str(runtime_directory),
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={runtime_directory}/missing",
    }
    (minimal_lsearch.state_directory / "desktop.json").write_text(json.dumps(stale_session))
    assert minimal_lsearch.run_json("launch")["headless"] is False
    wait_until(lambda: ImageGrab.grab(xdisplay=display).getbbox())
    environment = read_chrome_environment(tmp_path)
    assert environment["DBUS_SESSION_BUS_ADDRESS"] == f"unix:path={runtime_directory}/bus"
    assert environment["XDG_CURRENT_DESKTOP"] == "a;b" and "XAUTHORITY" not in environment


def test_display_that_rejects_chrome_falls_back_to_headless(minimal_lsearch, runtime_directory):
    minimal_lsearch.env["XDG_RUNTIME_DIR"] = str(runtime_directory)
    with serve_unix_socket(runtime_directory / "wayland-0"):
        assert minimal_lsearch.run_json("doctor")["desktop"]["display"] is True
        connected = minimal_lsearch.run_json("launch")
    assert connected["headless"] is True and "warning" in connected


def test_headless_endpoint_is_reported(lsearch, chrome):
    assert lsearch.run_json("connect", chrome.port)["headless"] is True
    assert lsearch.run_json("status")["browser"]["headless"] is True


def test_state_directory_is_shared_with_client_without_xdg_data_home(minimal_lsearch, tmp_path):
    def get_config_path():
        return Path(minimal_lsearch.run_json("doctor", XDG_RUNTIME_DIR=str(tmp_path))["config"])

    del minimal_lsearch.env["LOCAL_SEARCH_CONFIG_DIR"]
    minimal_lsearch.run_json("policy", "block", "bank.test", XDG_DATA_HOME=str(tmp_path / "data"))
    assert get_config_path() == tmp_path / "data/lsearch/profiles.json"

    default_directory = tmp_path / ".local/share/lsearch"
    minimal_lsearch.run_json("policy", "block", "shop.test", LOCAL_SEARCH_CONFIG_DIR=str(default_directory))
    assert get_config_path() == default_directory / "profiles.json"
