import re
import sqlite3
from contextlib import closing

import pytest

from fake_web import FakeWeb
from harness import Chrome, LsearchRunner, start_virtual_display

PORT_USAGE = re.compile(r"DISPLAY|--port|\b9[23]\d\d\b")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run all tests that may open a default debugging port in one process, since two would race for it.

    A managed Chrome opens one only with a window or with `--port`.
    """
    port_paths = {path for path in {item.path for item in items} if PORT_USAGE.search(path.read_text())}
    for item in items:
        may_open_port = "fresh_lsearch" in item.fixturenames and item.path in port_paths
        item.add_marker(pytest.mark.xdist_group("managed" if may_open_port else item.path.stem))


@pytest.fixture(scope="session")
def session_web():
    with FakeWeb() as web:
        yield web


@pytest.fixture
def web(session_web):
    """The fake web, with no routes except those of the search engines."""
    session_web.reset_state()
    session_web.engines.install_routes()
    return session_web


@pytest.fixture(scope="session")
def chrome_executable(session_web, tmp_path_factory):
    return session_web.write_chrome_wrapper(tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="session")
def chrome(chrome_executable, tmp_path_factory):
    """A shared Chromium with pop-up blocking disabled, as it is for a site that the user trusts."""
    with Chrome(chrome_executable, tmp_path_factory.mktemp("chrome"), "--disable-popup-blocking") as chrome:
        yield chrome


@pytest.fixture(scope="session")
def display():
    with start_virtual_display() as display:
        yield display


@pytest.fixture(scope="session")
def connected_lsearch(chrome, chrome_executable, tmp_path_factory):
    with closing(LsearchRunner(tmp_path_factory.mktemp("shared"), chrome_executable)) as lsearch:
        lsearch.run_json("connect", chrome.port)
        yield lsearch, (lsearch.state_directory / "profiles.json").read_text()


@pytest.fixture
def lsearch(connected_lsearch, web, tmp_path):
    """A runner connected to `chrome`, with empty caches and no site rules. Its worker is shared for speed."""
    lsearch, profiles = connected_lsearch
    (lsearch.state_directory / "profiles.json").write_text(profiles)
    with closing(sqlite3.connect(lsearch.state_directory / "lsearch.db", timeout=30)) as database:
        database.executescript("DELETE FROM cache; DELETE FROM engine_cooldown;")
    lsearch.cwd, lsearch.wiki_directory = tmp_path, tmp_path / "raw/lsearch"
    return lsearch


@pytest.fixture
def fresh_lsearch(chrome_executable, web, tmp_path):
    """A runner with a new state directory and no browser configured."""
    with closing(LsearchRunner(tmp_path, chrome_executable)) as lsearch:
        yield lsearch
