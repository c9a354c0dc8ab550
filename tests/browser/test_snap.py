"""The managed profile with a Chromium snap, modelled by a script that enforces the snap's path restriction."""

from pathlib import Path

import pytest
from lsearch.cdp.process.snap import find_snap_name, relocate_for_snap

from fake_web import Response, build_article


def write_script(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{code}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def snap_command(tmp_path, chrome_executable):
    """`snap/bin/chromium`, a link to the `snap` launcher."""
    launcher = write_script(
        tmp_path / "usr/bin/snap",
        f'case $1 in "--user-data-dir=$HOME/snap/chromium/common/"*) exec {chrome_executable} "$@" ;; esac\n'
        "echo 'SingletonLock: Permission denied' >&2; exit 21",
    )
    (tmp_path / "snap/bin").mkdir(parents=True)
    (tmp_path / "snap/bin/chromium").symlink_to(launcher)
    return tmp_path / "snap/bin/chromium"


def test_snap_is_detected_through_links_and_wrappers(snap_command, chrome_executable, tmp_path):
    (tmp_path / "alias").symlink_to(snap_command)
    wrapper = write_script(tmp_path / "chromium-browser", 'exec /snap/bin/chromium "$@"')
    commented = write_script(tmp_path / "native", "# Not /snap/bin/chromium\nexec chromium")
    assert [find_snap_name(path) for path in (snap_command, tmp_path / "alias", wrapper)] == ["chromium"] * 3
    assert [find_snap_name(path) for path in (chrome_executable, commented, "/bin/sh")] == [None] * 3


@pytest.mark.parametrize(
    ("name", "is_moved"), [(".local/profile", True), ("snap/other/profile", True), ("work/.profile", False)]
)
def test_only_inaccessible_profile_is_moved(snap_command, tmp_path, monkeypatch, name, is_moved):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (profile := tmp_path / "home" / name).mkdir(parents=True)
    (profile / "Cookies").write_text("stored")
    relocate_for_snap(profile, snap_command)
    destination = profile.resolve()
    relocate_for_snap(profile, snap_command)
    assert destination.is_relative_to(tmp_path / "home/snap/chromium/common") == is_moved
    assert (profile.resolve(), (profile / "Cookies").read_text()) == (destination, "stored")


def test_profile_is_moved_once_if_snap_directory_is_link(snap_command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (profile := tmp_path / "home/.local/profile").mkdir(parents=True)
    (tmp_path / "disk").mkdir()
    (tmp_path / "home/snap").symlink_to(tmp_path / "disk")
    for _ in range(2):
        relocate_for_snap(profile, snap_command)
    assert len(list((tmp_path / "disk/chromium/common").iterdir())) == 1


def test_named_profile_uses_snap_command_and_reports_real_directory(fresh_lsearch, snap_command, tmp_path):
    fresh_lsearch.env["HOME"] = str(tmp_path / "home")
    del fresh_lsearch.env["LOCAL_SEARCH_CHROME"]
    fresh_lsearch.run_json("profile", "create", "work", "--browser-path", snap_command)
    fresh_lsearch.run_json("profile", "use", "work")
    try:
        directory = fresh_lsearch.run_json("connect")["profile"]
    finally:
        closed = fresh_lsearch.run_json("cleanup", "--kill")
        fresh_lsearch.env["LOCAL_SEARCH_CHROME"] = str(snap_command)
    assert directory == closed["profile"] == fresh_lsearch.run_json("profile", "remove", "work")["dir"]
    assert Path(directory).is_relative_to(tmp_path / "home/snap/chromium/common")


def test_managed_snap_keeps_cookies_between_launches(fresh_lsearch, web, snap_command, tmp_path):
    wrapper = write_script(tmp_path / "usr/bin/chromium-browser", f'exec {snap_command} "$@"')
    fresh_lsearch.env |= {"HOME": str(tmp_path / "home"), "LOCAL_SEARCH_CHROME": str(wrapper)}
    web.add_page(
        "https://who.test/in", build_article("IN"), headers={"Set-Cookie": "user=first; Max-Age=3600"}
    )
    url = web.add_route(
        "https://who.test/", lambda request: Response(build_article(request.headers.get("Cookie")))
    )
    assert fresh_lsearch.run_capture(["https://who.test/in"], "--managed")["counts"]["new"] == 1
    launched = fresh_lsearch.run_json("launch")
    try:
        assert Path(launched["profile"]).is_relative_to(tmp_path / "home/snap/chromium/common")
        assert "user=first" in fresh_lsearch.read_page(url)["text"]
    finally:
        closed = fresh_lsearch.run_json("cleanup", "--kill")
    assert launched["pid"] in closed["pids"]
