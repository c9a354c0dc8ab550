import json
import shutil
import subprocess
import sys

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.wiki.receipt import get_receipt_path
from lsearch.pipeline.wiki.verify import verify_receipt


@pytest.fixture
def completed_run(wiki_fixture):
    """Return the receipt path and the two file paths of a run that also has a failure record."""
    records = [wiki_fixture.store_page(f"Page {name}.", f"https://tides.example/{name}") for name in "ab"]
    wiki_fixture.writer.record_failure(
        "failed", {"code": "http_error", "message": "Gone.", "status": 404}, wiki_fixture.build_provenance()
    )
    return wiki_fixture.write_receipt(), *(wiki_fixture.directory / record["path"] for record in records)


def replace_in_file(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def list_differences(receipt):
    result = verify_receipt(receipt)
    assert result["ok"] == (not result["differences"])
    assert all(difference.get("path", "") in difference["message"] for difference in result["differences"])
    return [
        (difference["kind"], difference.get("path") or difference.get("count"))
        for difference in result["differences"]
    ]


def test_receipt_lists_lines_and_files(wiki_fixture, completed_run):
    path, a, b = completed_run
    receipt = json.loads(path.read_text())
    wiki_fixture.assert_matches_schema("receipt", receipt)
    assert (
        path
        == get_receipt_path(wiki_fixture.directory, "run_1")
        == wiki_fixture.directory / "_receipts/run_1.json"
    )
    assert [line["outcome"] for line in receipt["lines"]] == ["new", "new", "failed"]
    assert [line["items"][0]["path"] for line in receipt["lines"]] == [a.name, b.name, None]
    assert verify_receipt(path) == {
        "ok": True,
        "run_id": "run_1",
        "files": 2,
        "records": 3,
        "differences": [],
    }


def test_resumed_run_rewrites_receipt(wiki_fixture):
    first = wiki_fixture.store_page()
    items = [
        {"outcome": "new", "url": first["url"], "seq": 1},
        {"outcome": "pending", "url": None, "seq": None},
    ]
    counts = json.loads(wiki_fixture.write_receipt().read_text())["counts"] | {"total": 2, "pending": 1}
    lines = [{"line": 1, "kind": "query", "text": "tides", "items": items}]
    path = wiki_fixture.write_receipt(state="paused", finished_at=None, lines=lines, counts=counts)
    wiki_fixture.assert_matches_schema("receipt", paused := json.loads(path.read_text()))
    assert (paused["lines"][0]["outcome"], list_differences(path)) == ("pending", [])
    wiki_fixture.store_page("More.", "https://tides.example/more")
    assert verify_receipt(wiki_fixture.write_receipt())["files"] == 2
    assert list(path.parent.iterdir()) == [path]


def test_copied_directory_verifies_without_database_or_browser(wiki_fixture, completed_run, tmp_path):
    shutil.copytree(wiki_fixture.directory, tmp_path / "copy")
    shutil.rmtree(wiki_fixture.directory)
    script = (
        "import pathlib, sys; from lsearch.pipeline.wiki.verify import verify_receipt;"
        "print(verify_receipt(pathlib.Path('run_1.json'))['ok'], {'sqlite3', 'websockets'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path / "copy/_receipts", text=True
    )
    assert output == "True set()\n"


def test_later_runs_do_not_invalidate_receipt(wiki_fixture, completed_run):
    wiki_fixture.store_page("Page a, rewritten.", "https://tides.example/a", run_id="run_2")
    wiki_fixture.store_page("Page b.", "https://tides.example/b", run_id="run_2")
    assert list_differences(completed_run[0]) == list_differences(wiki_fixture.write_receipt("run_2")) == []


def test_verify_reports_edited_body_and_front_matter(completed_run):
    receipt, a, b = completed_run
    replace_in_file(a, "\n\nPage a.", "\n\nPage A.")
    replace_in_file(b, "query: null", 'query: "tides"')
    assert list_differences(receipt) == [("edited", a.name), ("edited", b.name)]
    assert [
        "front matter" in difference["message"] for difference in verify_receipt(receipt)["differences"]
    ] == [
        False,
        True,
    ]


def test_verify_reports_file_edited_before_run(wiki_fixture, completed_run):
    replace_in_file(completed_run[1], "\n\nPage a.", "\n\nPage A.")
    wiki_fixture.store_page("Page a.", "https://tides.example/a", run_id="run_2")
    assert list_differences(wiki_fixture.write_receipt("run_2")) == [("edited", completed_run[1].name)]


def test_verify_reports_missing_files(wiki_fixture, completed_run):
    receipt, a, _ = completed_run
    a.unlink()
    (wiki_fixture.directory / "_captures.jsonl").unlink()
    assert list_differences(receipt) == [("missing", "_captures.jsonl"), ("missing", a.name)]


def test_verify_reports_swapped_files(completed_run):
    receipt, a, b = completed_run
    content = a.read_bytes()
    b.rename(a)
    b.write_bytes(content)
    assert list_differences(receipt) == [("swapped", a.name), ("swapped", b.name)]


def test_verify_reports_wrong_excerpt_and_missing_record(wiki_fixture, completed_run):
    receipt, a, b = completed_run
    log = wiki_fixture.directory / "_captures.jsonl"
    replace_in_file(log, '"excerpt": "Page a."', '"excerpt": "Never said."')
    replace_in_file(log, log.read_text().splitlines(keepends=True)[1], "")
    assert list_differences(receipt) == [("record", b.name), ("excerpt", a.name)]


def test_verify_reports_wrong_counts(completed_run):
    replace_in_file(completed_run[0], '"failed": 1', '"failed": 0')
    replace_in_file(completed_run[0], '"new": 2', '"new": 3')
    assert list_differences(completed_run[0]) == [("count", "failed"), ("count", "new")]


def test_verify_reports_omitted_file_and_path_traversal(completed_run):
    path, a, b = completed_run
    receipt = json.loads(path.read_text())
    receipt["files"][1]["path"] = f"../wiki/{b.name}"
    del receipt["files"][0]
    path.write_text(json.dumps(receipt))
    assert list_differences(path) == [
        ("record", a.name),
        ("record", b.name),
        ("missing", f"../wiki/{b.name}"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("{", "not a receipt"),
        ("[]", "not a receipt"),
        ('{"schema": "lsearch.receipt/1"}', "damaged"),
    ],
)
def test_invalid_receipt_is_rejected(tmp_path, content, cause):
    if content:
        (tmp_path / "r.json").write_text(content)
    with pytest.raises(LsearchError, match=cause):
        verify_receipt(tmp_path / "r.json")


def test_run_id_with_path_traversal_is_rejected(tmp_path):
    with pytest.raises(LsearchError, match="not a run id"):
        get_receipt_path(tmp_path, "../../x")


def test_verify_reports_overlong_file_name_as_missing(wiki_fixture):
    name, overlong_name = wiki_fixture.store_page()["path"], "a" * 300 + ".md"
    receipt = wiki_fixture.write_receipt()
    receipt.write_text(receipt.read_text().replace(name, overlong_name))
    last = verify_receipt(receipt)["differences"][-1]
    assert (last["kind"], last["path"]) == ("missing", overlong_name)
