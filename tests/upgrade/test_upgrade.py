"""A state directory and a wiki written by each release open in the current code, with nothing lost."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from fake_web import build_article

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
# Result ids, cache entries and runs expire, so the recorded times are shifted to five minutes ago.
SHIFT_TIMES = """
UPDATE run SET created_at = created_at + {0}, resumed_at = resumed_at + {0};
UPDATE cache SET stored_at = stored_at + {0};
UPDATE result SET stored_at = stored_at + {0};
UPDATE message SET due = due + {0}, data = CAST(json_replace(
    CAST(data AS TEXT), '$.value.eta.value', strftime('%Y-%m-%dT%H:%M:%S', due + {0}, 'unixepoch')
) AS BLOB);
"""


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def manifest(request, fresh_lsearch, web, chrome_executable):
    """Restores a release's files into the directories of `fresh`, and returns the ids that they contain."""

    def read_template(name):
        text = (request.param / name).read_text()
        return text.replace("@ROOT@", str(fresh_lsearch.state_directory.parent)).replace(
            "@CHROME@", str(chrome_executable)
        )

    manifest = json.loads(read_template("manifest.json"))
    shutil.copytree(request.param / "wiki", fresh_lsearch.wiki_directory)
    fresh_lsearch.state_directory.mkdir(0o700)
    (fresh_lsearch.state_directory / "profiles.json").write_text(read_template("profiles.json"))
    with closing(sqlite3.connect(fresh_lsearch.state_directory / "lsearch.db")) as database:
        database.executescript(read_template("lsearch.sql"))
        database.executescript(SHIFT_TIMES.format(time.time() - manifest["created_at"] - 300))
    for path in ("held.test/", "busy.test/", *(f"queued.test/{index}" for index in range(4))):
        web.add_page(f"https://{path}", build_article(path))
    return manifest


def read_markdown_files(wiki):
    return {path.name: path.read_bytes() for path in wiki.glob("*.md")}


def test_stored_data_opens_without_worker(fresh_lsearch, manifest):
    runs = {
        name: fresh_lsearch.run_json("status", run_id)["run"] for name, run_id in manifest["runs"].items()
    }
    assert {name: (run["state"], run["counts"]["pending"]) for name, run in runs.items()} == {
        "finished": ("done", 0),
        "paused": ("paused", 1),
        "killed": ("paused", 5),
    }
    assert [error["code"] for error in runs["finished"]["errors"]] == ["http_error", "site_blocked"]
    assert fresh_lsearch.run_json("verify", runs["finished"]["receipt"])["ok"]
    assert fresh_lsearch.run_json("policy", "show") == {
        "ok": True,
        "profile": "work",
        "policy": {"block": ["bank.test", "mail.test/inbox"], "tabs": "own"},
    }
    assert fresh_lsearch.run_json("find", "満潮")["results"][0]["url"] == "https://notes.test/"
    assert "second edition" in fresh_lsearch.run_json("diff", "https://notes.test/")["diff"]
    assert [
        json.loads(line) for line in fresh_lsearch.run_command("export").stdout.splitlines()
    ] == fresh_lsearch.read_records()
    assert not fresh_lsearch.get_worker_process()


def test_runs_resume_and_markdown_is_unchanged(fresh_lsearch, web, manifest):
    files, log = (
        read_markdown_files(fresh_lsearch.wiki_directory),
        (fresh_lsearch.wiki_directory / "_captures.jsonl").read_bytes(),
    )
    fresh_lsearch.run_json("connect", "--managed")
    killed, paused = (
        fresh_lsearch.run_json("resume", manifest["runs"][name])["run"] for name in ("killed", "paused")
    )
    assert (killed["state"], killed["counts"]["new"], killed["counts"]["total"]) == ("done", 6, 6)
    assert (paused["state"], paused["counts"]["new"], paused["counts"]["changed"]) == ("done", 1, 1)
    assert not web.get_requests("stored.test") and not web.get_requests("notes.test")

    assert fresh_lsearch.run_expecting_error("read", "https://bank.test/")["code"] == "site_blocked"
    search = fresh_lsearch.run_json("search", "tide gauge", "--limit", 2, "--cache-ttl", 3600)["search"]
    assert (search["cached"], search["results"][0]) == (True, manifest["result"])
    web.add_page(manifest["result"]["url"], build_article("by result id"))
    assert "by result id" in fresh_lsearch.read_page(manifest["result"]["result_id"])["text"]
    web.add_page("https://stored.test/", build_article("stored"))
    assert fresh_lsearch.run_capture(["https://stored.test/"])["counts"]["unchanged"] == 1

    for run_id in manifest["runs"].values():
        assert fresh_lsearch.run_json("verify", fresh_lsearch.run_json("status", run_id)["run"]["receipt"])[
            "ok"
        ]
    current_files = read_markdown_files(fresh_lsearch.wiki_directory)
    assert files.items() <= current_files.items() and len(current_files) == len(files) + 6
    assert (fresh_lsearch.wiki_directory / "_captures.jsonl").read_bytes().startswith(log)
