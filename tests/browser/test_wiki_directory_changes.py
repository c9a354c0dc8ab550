"""Runs whose wiki directory is moved, deleted, replaced or locked, and the receipts of cancelled runs."""

import json
import shutil
import threading
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from lsearch.pipeline.wiki.capture_log import lock_directory

from fake_web import HANG, Response, build_article
from harness import wait_until

LOG_NAME = "_captures.jsonl"


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def assert_complete(lsearch, run, urls):
    """Assert that the run is done, verifies, and maps each of `urls` to the file of that URL."""
    assert (run["state"], run["counts"]["total"]) == ("done", len(urls))
    assert lsearch.run_json("verify", run["receipt"])["ok"]
    sources = lsearch.read_sources()
    lines = json.loads(Path(run["receipt"]).read_text())["lines"]
    assert [sources[line["items"][0]["path"]][0]["source"] for line in lines] == urls
    assert len(sources) == len(urls)


def wait_for_run(lsearch, run):
    return lsearch.create_client().wait(run["id"])["run"]


@pytest.fixture
def start_gated_run(lsearch, web):
    """Starts a run whose last three pages respond when the returned event is set."""
    gate = threading.Event()

    def respond_after_gate(request):
        gate.wait(60)
        return Response(build_article(request.url))

    def start_run(stored_count=2):
        urls = [web.add_page(f"https://early{n}.test/", build_article(n)) for n in range(stored_count)]
        urls += [web.add_route(f"https://late{n}.test/", respond_after_gate) for n in range(3)]
        run = lsearch.run_capture(urls, "--detach", "--timeout", 60000)
        wait_until(lambda: lsearch.run_json("status", run["id"])["run"]["counts"]["new"] == stored_count)
        return run, urls, gate

    yield start_run
    gate.set()


@pytest.mark.parametrize(
    ("moved_name", "replacement", "stored_count"),
    [
        ("", None, 2),
        ("", None, 0),
        ("", "empty", 2),
        ("", "other wiki", 2),
        ("", "other wiki", 0),
        (LOG_NAME, None, 2),
        (LOG_NAME, "empty", 2),
        (LOG_NAME, "other wiki", 2),
    ],
)
def test_run_pauses_until_wiki_is_moved_back(
    lsearch, web, start_gated_run, moved_name, replacement, stored_count
):
    other_urls = [web.add_page(f"https://other{n}.test/", build_article(f"other {n}")) for n in range(3)]
    lsearch.run_capture(other_urls, "--out", "other")
    run, urls, gate = start_gated_run(stored_count)
    path, backup = lsearch.wiki_directory / moved_name, lsearch.cwd / "backup"
    path.rename(backup)
    if replacement == "other wiki":
        (lsearch.cwd / "other" / moved_name).rename(path)
    elif replacement:
        path.touch() if moved_name else path.mkdir()
    expected_files = read_tree(lsearch.cwd)
    gate.set()

    paused = wait_for_run(lsearch, run)
    assert (paused["state"], paused["counts"]["pending"]) == ("paused", 3)
    assert (
        f"Move it back (or check out the run's git branch), then run `lsearch resume {run['id']}`"
        in paused["paused"]["message"]
    )
    if stored_count:
        assert lsearch.run_json("resume", run["id"], expected_status=3)["run"] == paused
    assert (read_tree(lsearch.cwd), path.exists()) == (expected_files, bool(replacement))

    if replacement:
        path.rename(lsearch.cwd / "replacement")
    backup.rename(path)
    assert_complete(lsearch, lsearch.run_json("resume", run["id"])["run"], urls)


@pytest.mark.parametrize("delete", [shutil.rmtree, lambda directory: (directory / LOG_NAME).unlink()])
def test_recapture_finishes_run_after_deletion_while_stopped(lsearch, start_gated_run, delete):
    run, urls, gate = start_gated_run()
    lsearch.run_json("cancel", run["id"])
    delete(lsearch.wiki_directory)
    gate.set()
    paused = lsearch.run_json("resume", run["id"], expected_status=3)["run"]
    assert paused["state"] == "paused" and f"resume {run['id']} --recapture" in paused["paused"]["message"]
    assert lsearch.run_json("cancel", run["id"])["run"]["state"] == "cancelled"
    assert not (lsearch.wiki_directory / LOG_NAME).exists()
    assert_complete(lsearch, lsearch.run_json("resume", run["id"], "--recapture")["run"], urls)


def test_verify_rejects_receipt_that_maps_url_to_file_of_another_page(lsearch, web):
    run = lsearch.run_capture([web.add_page(f"https://site{n}.test/", build_article(n)) for n in range(2)])
    receipt = json.loads(Path(run["receipt"]).read_text())
    first, second = (line["items"][0] for line in receipt["lines"])
    first.update(seq=second["seq"], path=second["path"])
    Path(run["receipt"]).write_text(json.dumps(receipt))
    completed = lsearch.run_command("verify", run["receipt"])
    [difference] = json.loads(completed.stdout)["differences"]
    assert (completed.returncode, difference["kind"]) == (1, "record") and "differ in url" in difference[
        "message"
    ]


def test_locked_wiki_blocks_nothing_else_and_its_run_continues_when_unlocked(lsearch, web):
    lsearch.wiki_directory.mkdir(parents=True)
    urls = [web.add_page(f"https://site{n}.test/", build_article(n)) for n in range(24)]
    other_urls = [web.add_page(f"https://site{n}.test/other", build_article(f"other {n}")) for n in range(3)]
    with lock_directory(lsearch.wiki_directory):
        run = lsearch.run_capture(urls, "--detach")
        wait_until(lambda: web.get_requests("site"))
        assert lsearch.run_capture(other_urls, "--out", "other")["counts"]["new"] == 3
        assert "other 0" in lsearch.read_page(other_urls[0])["text"]
        assert lsearch.run_json("find", "other", "--out", lsearch.wiki_directory)["results"] == []
        assert lsearch.read_records() == []
    assert_complete(lsearch, wait_for_run(lsearch, run), urls)
    assert sorted(request.url for request in web.requests if request.url in urls) == sorted(urls)


def test_run_is_cancelled_or_pauses_while_wiki_stays_locked(lsearch, start_gated_run):
    run, urls, gate = start_gated_run()
    with lock_directory(lsearch.wiki_directory):
        gate.set()
        paused = wait_for_run(lsearch, run)
        assert (paused["state"], paused["counts"]["pending"]) == ("paused", 3)
        assert "holds the lock" in paused["paused"]["message"]
        lsearch.run_json("resume", run["id"], "--detach")
        assert lsearch.run_json("cancel", run["id"])["run"]["counts"]["cancelled"] == 3
        assert lsearch.run_json("verify", run["receipt"])["ok"]
    assert_complete(lsearch, lsearch.run_json("resume", run["id"])["run"], urls)


def test_receipt_of_cancelled_run_is_bounded_and_has_true_counts(lsearch, web):
    web.add_route("https://slow.test/*", HANG)
    last_url = web.add_page("https://quick.test/", build_article("QUICK"))
    lines = [*(f"https://slow.test/{n}" for n in range(5000)), last_url]
    run = lsearch.run_capture(lines, "--detach", "--timeout", 60000)
    wait_until(lsearch.read_records)
    counts = lsearch.run_json("cancel", run["id"])["run"]["counts"]
    receipt_path = Path(run["receipt"])
    receipt = json.loads(receipt_path.read_text())
    jsonschema.validate(
        receipt, json.loads((files("lsearch.pipeline.wiki") / "schemas/receipt.json").read_text())
    )
    assert (receipt["counts"], counts["cancelled"], counts["new"]) == (counts, 5000, 1)
    assert [line["text"] for line in receipt["lines"]] == [*lines[:1000], last_url]
    assert receipt["omitted"] == {"lines": 4000, "cancelled": 4000, "pending": 0}
    assert lsearch.run_json("verify", receipt_path)["ok"]
    receipt["omitted"].update(lines=3999, cancelled=3999)
    receipt_path.write_text(json.dumps(receipt))
    differences = json.loads(lsearch.run_command("verify", receipt_path).stdout)["differences"]
    assert [difference["count"] for difference in differences] == ["lines", "total", "cancelled"]
