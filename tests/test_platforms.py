"""Behaviour that differs between operating systems and library versions."""

import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest
from lsearch.cdp.errors import ChromeError
from lsearch.cdp.process.discovery import find_user_data_directories, matches_any_directory
from lsearch.cdp.process.launcher import ManagedChrome
from lsearch.pipeline import Client, LsearchError
from lsearch.pipeline.wiki.markdown import generate_file_names


@pytest.mark.parametrize("exception", [SystemError(), OSError(0, "Undefined error"), RuntimeError()])
def test_unreadable_process_does_not_hide_managed_chrome(tmp_path, monkeypatch, exception):
    chrome, cmdline = ManagedChrome(tmp_path, "owner"), psutil.Process.cmdline

    def raise_exception(*_):
        raise exception

    monkeypatch.setattr(
        psutil.Process, "cmdline", lambda p: raise_exception() if p.pid == os.getpid() else cmdline(p)
    )
    monkeypatch.setattr(psutil.Process, "net_connections", raise_exception)
    command = [sys.executable, "-c", "print(flush=True); open(0).read()", chrome.get_owner_switch(tmp_path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert [process.pid for process in chrome.find_processes()] == [child.pid]
        assert chrome.find_endpoint() is None


@pytest.mark.skipif(sys.platform != "linux", reason="Chrome reads these variables on Linux only")
@pytest.mark.parametrize("variable", ["XDG_CONFIG_HOME", "CHROME_CONFIG_HOME", "UNRELATED"])
def test_user_data_directories_follow_chrome_environment(tmp_path, monkeypatch, variable):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), variable: str(tmp_path / "moved")})
    default, moved, snap = (
        tmp_path / name for name in (".config/chromium", "moved/chromium", "snap/chromium/common/chromium")
    )
    for directory in (default, moved, snap):
        directory.mkdir(parents=True)
    assert find_user_data_directories() == [default if variable == "UNRELATED" else moved, snap]


def test_directory_matches_under_another_name(tmp_path):
    (chrome := tmp_path / "Chrome").mkdir()
    if not (other_case := tmp_path / "chrome").exists():
        other_case.symlink_to(chrome)
    assert matches_any_directory(str(other_case), [tmp_path / "missing", chrome])
    assert not matches_any_directory(str(tmp_path), [chrome])


def test_outdated_sqlite_is_rejected_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    client = Client(tmp_path / "state")
    for call in (client.search, client.find):
        with pytest.raises(LsearchError, match=r"needs 3\.35 or later") as raised:
            call("tides")
        assert raised.value.code == "unsupported"


def test_file_name_is_nfc_normalized():
    record = {
        "title": "\u03a0\u03c1\u03c9\u03c4\u03b5\u0390\u03bd\u03b7",
        "captured_at": "2027-01-04",
        "id": "cap_0",
        "run_id": "run_0",
    }
    assert next(generate_file_names(record)).startswith(f"2027-01-04-{record['title'].lower()}-")


def test_launch_removes_stale_files_of_exiting_chrome(tmp_path):
    with tempfile.TemporaryDirectory() as short_directory, socket.socket(socket.AF_UNIX) as listener:
        socket_path = Path(short_directory, "chromium/SingletonSocket")
        socket_path.parent.mkdir()
        listener.bind(str(socket_path))
        listener.listen(128)
        (tmp_path / "SingletonSocket").symlink_to(socket_path)
        threading.Timer(0.3, listener.close).start()
        with pytest.raises(ChromeError, match="did not start"):
            ManagedChrome(tmp_path, "owner").launch_browser("false", port=None, headless=True, desktop_env={})
        assert not socket_path.parent.exists()
