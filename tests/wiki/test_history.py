import time

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.export import export_records

PAGE_URL = "https://tides.example/notes"


def test_export_returns_records_after_seq(wiki_fixture):
    records = [wiki_fixture.store_page(f"Version {number}.") for number in range(12)]
    assert list(export_records(wiki_fixture.directory)) == records
    assert list(export_records(wiki_fixture.directory, since=9)) == records[9:]
    assert list(export_records(wiki_fixture.directory, since=12)) == []


def test_open_reader_does_not_block_writer(wiki_fixture):
    first = wiki_fixture.store_page()
    reader = export_records(wiki_fixture.directory)
    assert next(reader) == first
    assert wiki_fixture.store_page()["seq"] == 2
    assert list(reader) == []


@pytest.mark.parametrize("invalid_line", ["<<<<<<< HEAD\n", "[1]\n", "a note with no line end", "outside"])
def test_export_reports_invalid_line_after_all_valid_records(wiki_fixture, invalid_line):
    first = wiki_fixture.store_page()
    log = wiki_fixture.directory / "_captures.jsonl"
    path_traversal_line = log.read_text().replace(first["path"], "../outside.md")
    log.write_text(log.read_text() + (path_traversal_line if invalid_line == "outside" else invalid_line))
    second = wiki_fixture.store_page()
    exported = []
    with pytest.raises(LsearchError, match=r"Line 2 of .* is not a record"):
        for record in export_records(wiki_fixture.directory):
            exported.append(record)
    assert exported == [first, second]


def test_export_of_missing_directory_raises(tmp_path):
    with pytest.raises(LsearchError, match=r"holds no captures.*--out"):
        list(export_records(tmp_path / "missing"))


def test_diff_compares_the_last_two_versions(wiki_fixture):
    _, old, new, _ = (wiki_fixture.store_page(f"Same.\n\nHigh water at {hour}.") for hour in (5, 6, 7, 7))
    result = diff_page_versions(
        wiki_fixture.directory, "tides.example/notes?utm_source=x#top", wiki_fixture.index_root
    )
    assert (result["changed"], result["versions"]) == (True, 3)
    assert (result["old"]["id"], result["new"]["path"]) == (
        old["id"],
        str(wiki_fixture.directory / new["path"]),
    )
    assert result["diff"] == (
        f"--- {old['path']}\n+++ {new['path']}\n@@ -2,4 +2,4 @@\n"
        " \n Same.\n \n-High water at 6.\n+High water at 7.\n"
    )


def test_diff_handles_reverted_text(wiki_fixture):
    for text in ("Low.", "High.", "Low."):
        wiki_fixture.store_page(text)
    assert diff_page_versions(wiki_fixture.directory, PAGE_URL, wiki_fixture.index_root)["diff"].endswith(
        "-High.\n+Low.\n"
    )


def test_diff_of_one_version_is_empty(wiki_fixture):
    wiki_fixture.store_page()
    result = diff_page_versions(wiki_fixture.directory, PAGE_URL, wiki_fixture.index_root)
    assert (result["changed"], result["old"], result["diff"]) == (False, None, "")


@pytest.mark.parametrize("url", ["https://short.example/t", "https://tides.example/doc?token="])
def test_diff_accepts_requested_or_redacted_url(wiki_fixture, url):
    for text in ("Low.", "High."):
        wiki_fixture.store_page(
            text, "https://tides.example/doc?token=4f9a0c77", requested_url="https://short.example/t"
        )
    assert diff_page_versions(wiki_fixture.directory, url, wiki_fixture.index_root)["versions"] == 2


def test_diff_uses_directory_with_latest_capture(wiki_fixture, create_wiki_fixture, tmp_path):
    wiki_fixture.store_page()
    other = create_wiki_fixture(tmp_path / "other")
    with other.writer:
        latest = other.store_page("Later.", captured_at="2027-02-01T00:00:00Z")
    assert (
        diff_page_versions([other.directory, wiki_fixture.directory], PAGE_URL, wiki_fixture.index_root)[
            "new"
        ]["id"]
        == latest["id"]
    )


def test_diff_reports_missing_page_or_file(wiki_fixture):
    old, _ = wiki_fixture.store_page("Low."), wiki_fixture.store_page("High.")
    with pytest.raises(LsearchError, match="has not been captured"):
        diff_page_versions(wiki_fixture.directory, f"{PAGE_URL}/other", wiki_fixture.index_root)
    (wiki_fixture.directory / old["path"]).unlink()
    with pytest.raises(LsearchError, match=old["path"]):
        diff_page_versions(wiki_fixture.directory, PAGE_URL, wiki_fixture.index_root)


def test_diff_of_long_table_with_alternate_rows_changed_is_fast(wiki_fixture):
    for suffix in ("", "!"):
        wiki_fixture.store_page("\n".join(f"| {row}{suffix * (row % 2)} |" for row in range(20_000)))
    start = time.process_time()
    lines = diff_page_versions(wiki_fixture.directory, PAGE_URL, wiki_fixture.index_root)["diff"].splitlines()
    assert time.process_time() - start < 8
    assert lines[2:8] == ["@@ -1,20002 +1,20002 @@", " # Tide notes", " ", " | 0 |", "-| 1 |", "+| 1! |"]
    assert len(lines) == 5 + 30_000


def test_diff_of_moved_section_contains_only_that_section(wiki_fixture):
    rows = [str(row) for row in range(5000)]
    for version in (rows, rows[:2200] + rows[2800:] + rows[2200:2800]):
        wiki_fixture.store_page("\n".join(version))
    lines = diff_page_versions(wiki_fixture.directory, PAGE_URL, wiki_fixture.index_root)[
        "diff"
    ].splitlines()[2:]
    assert [line[1:] for line in lines if line[0] == "-"] == rows[2200:2800]
