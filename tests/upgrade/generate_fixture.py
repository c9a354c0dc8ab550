"""Record the state directory and the wiki that a released lsearch writes, for `test_upgrade.py`.

    PYTHONPATH=tests .venv/bin/python tests/upgrade/generate_fixture.py EXECUTABLE tests/upgrade/releases/VERSION

EXECUTABLE is the `lsearch` of that release. Run this once for each release. A recorded fixture never changes.
"""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from fake_web import HANG, FakeWeb, Response, build_article
from harness import LsearchRunner, find_processes, wait_until


def write_state(released, web):
    """Return the ids of the stored objects. The worker is killed with reserved, ready and scheduled messages."""
    released.run_json("profile", "create", "work")
    released.run_json("profile", "use", "work")
    released.run_json("policy", "block", "bank.test", "mail.test/inbox")
    released.run_json("policy", "tabs", "own")
    result = released.run_json("search", "tide gauge", "--limit", 2, "--managed")["search"]["results"][0]
    notes = web.add_page("https://notes.test/", build_article("first edition", title="Café notes 満潮"))
    lines = ["harbour pilots", notes, "https://gone.test/", "https://bank.test/"]
    finished = released.run_capture(lines, "--limit", 2, "--managed", expected_status=3)

    web.add_page(notes, build_article("second edition", title="Café notes 満潮"))
    paused = released.run_capture([notes, web.add_route("https://held.test/", HANG)], "--managed", "--detach")
    wait_until(lambda: released.run_json("status", paused["id"])["run"]["counts"]["changed"])
    released.run_json("worker", "stop")

    busy = web.add_route("https://busy.test/", Response("Busy", 503, {"Retry-After": "300"}))
    queued = [web.add_route(f"https://queued.test/{index}", HANG) for index in range(4)]
    stored = web.add_page("https://stored.test/", build_article("stored"))
    killed = released.run_capture([busy, stored, *queued], "--managed", "--detach")
    with closing(sqlite3.connect(released.state_directory / "lsearch.db")) as database:
        select = "SELECT state FROM message ORDER BY state"
        expected = [("ready",)] * 2 + [("reserved",)] * 2 + [("scheduled",)]
        wait_until(lambda: database.execute(select).fetchall() == expected)
    released.get_worker_process().kill()
    for process in find_processes(f"--user-data-dir={released.state_directory}"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    runs = {"finished": finished["id"], "paused": paused["id"], "killed": killed["id"]}
    return {"created_at": time.time(), "result": result, "runs": runs}


def generate_fixture(executable, output_directory):
    with FakeWeb() as web, tempfile.TemporaryDirectory() as root:
        web.engines.install_routes()
        released = LsearchRunner(root, web.write_chrome_wrapper(root), executable)
        released.env["PATH"] = "/usr/bin:/bin"
        manifest = write_state(released, web)
        shutil.copytree(released.wiki_directory, output_directory / "wiki")
        with closing(sqlite3.connect(released.state_directory / "lsearch.db")) as database:
            dump = "\n".join(database.iterdump())
        files = {
            "lsearch.sql": dump.replace(released.env["LOCAL_SEARCH_CHROME"], "@CHROME@"),
            "profiles.json": (released.state_directory / "profiles.json").read_text(),
            "manifest.json": json.dumps(manifest, indent=2),
        }
        for name, text in files.items():
            (output_directory / name).write_text(text.replace(root, "@ROOT@") + "\n")


if __name__ == "__main__":
    generate_fixture(sys.argv[1], Path(sys.argv[2]))
