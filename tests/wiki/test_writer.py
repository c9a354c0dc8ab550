import hashlib
import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki import capture_log
from lsearch.pipeline.wiki.index import list_indexed_directories
from lsearch.pipeline.wiki.verify import verify_receipt
from lsearch.pipeline.wiki.writer import WikiWriter

NEXT_DAY_TIMESTAMP = "2027-01-05T10:00:00Z"


def test_store_writes_file_and_record(wiki_fixture):
    page = Page(
        "https://tides.example/new",
        "Tide notes",
        "The moon pulls the sea.\n\nSpring tides come at full moon.",
        "test",
        rendered=True,
        author="Harbour office",
        published="2026-03-01",
        warnings=["A frame was not read."],
    )
    provenance = wiki_fixture.build_provenance(
        "https://tides.example/old", "spring tides", engine="bing", rank=2
    )
    record = wiki_fixture.writer.store_page(page, provenance)
    front_matter, body = wiki_fixture.read_capture(record)
    assert re.fullmatch(r"2027-01-04-tide-notes-[0-9a-f]{8}\.md", record["path"])
    assert body.decode() == f"# Tide notes\n\n{page.text}\n"
    assert front_matter == {
        "schema": "lsearch.capture/1",
        "id": record["id"],
        "title": "Tide notes",
        "source": "https://tides.example/new",
        "captured_at": "2027-01-04T10:00:00Z",
        "query": "spring tides",
        "connector": "search.local-browser",
        "excerpt": "Spring tides come at full moon.",
        "sha256": hashlib.sha256(body).hexdigest(),
        "capture_status": "partial",
        "rendered": True,
        "run_id": "run_1",
        "engine": "bing",
        "rank": 2,
        "requested_url": "https://tides.example/old",
        "author": "Harbour office",
        "authors": ["Harbour office"],
        "published": "2026-03-01",
        "excerpt_url": "https://tides.example/new#:~:text=Spring%20tides%20come%20at%20full%20moon.",
        "extractor": "test",
        "warnings": ["A frame was not read."],
    }
    assert wiki_fixture.read_records() == [record]
    assert sorted(path.name for path in wiki_fixture.directory.iterdir()) == [
        record["path"],
        "_captures.jsonl",
    ]
    wiki_fixture.assert_matches_schema("capture", front_matter)
    wiki_fixture.assert_matches_schema("record", record)


@pytest.mark.parametrize(
    "title", ['Tides: a "guide" #1', "null", "1e3", "no", "- x", "a\u2028b\x85", "🌊 \\n"]
)
def test_title_round_trips_through_front_matter(wiki_fixture, title):
    front_matter, body = wiki_fixture.read_capture(
        wiki_fixture.store_page("Above.\n\n---\n\nBelow.", title=title)
    )
    assert front_matter["title"] == title
    assert body.endswith(b"\n\nAbove.\n\n---\n\nBelow.\n")


def test_markup_in_title_is_escaped(wiki_fixture):
    _, body = wiki_fixture.read_capture(
        wiki_fixture.store_page(title="<img src=x> ![a](//t.example)\nif a < b")
    )
    assert body.startswith(b"# \\<img src=x> !\\[a\\](//t.example) if a < b\n")


def test_unusual_titles_get_distinct_file_names_inside_directory(wiki_fixture):
    titles = ["Overview", "Overview", "OVERVIEW", "潮位", "!!!", "../up", "a" * 400, "𠮷" * 400, "", ".git"]
    for number, title in enumerate(titles):
        wiki_fixture.store_page(f"Text {number}.", f"https://tides.example/{number}", title)
    names = list(wiki_fixture.read_markdown_files())
    assert len({name.casefold() for name in names}) == len(titles)
    assert max(len(name.encode()) for name in names) < 100
    assert any("-潮位-" in name for name in names)


def test_anchors_and_tracking_are_deduplicated_but_hash_routes_are_not(wiki_fixture):
    paths = ["/#/a", "/#/b", "/p#one", "/p#two", "/p?utm_source=x"]
    outcomes = [
        wiki_fixture.store_page(f"Text {number}.", f"https://tides.example{path}")["outcome"]
        for number, path in enumerate(paths)
    ]
    assert outcomes == ["new", "new", "new", "changed", "changed"]


@pytest.mark.parametrize("base", ["https://tides.example/p", "https://tides.example/p?id=4"])
def test_same_page_links_omit_tracking_parameters(wiki_fixture, base):
    tracked = base + ("&" if "?" in base else "?") + "utm_source=x"
    outcomes = [
        wiki_fixture.store_page(f"See [below]({url}#end).", url=url)["outcome"] for url in (tracked, base)
    ]
    assert outcomes == ["new", "unchanged"]


def test_unchanged_text_appends_record_without_modifying_file(wiki_fixture):
    first = wiki_fixture.store_page(query="moon bulges")
    before = (wiki_fixture.directory / first["path"]).stat()
    repeated = wiki_fixture.store_page(query="spring tides", run_id="run_2", captured_at=NEXT_DAY_TIMESTAMP)
    after = (wiki_fixture.directory / first["path"]).stat()
    assert (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)
    assert list(wiki_fixture.read_markdown_files()) == [first["path"]] == [repeated["path"]]
    assert (repeated["outcome"], repeated["query"], repeated["captured_at"]) == (
        "unchanged",
        "spring tides",
        NEXT_DAY_TIMESTAMP,
    )
    assert repeated["excerpt"] == "Spring tides come at new and full moon."


def test_reverted_text_reuses_original_file(wiki_fixture):
    a, b = wiki_fixture.store_page("Low water."), wiki_fixture.store_page("High water.")
    files = wiki_fixture.read_markdown_files()
    reverted, repeated = (
        wiki_fixture.store_page("Low water.", captured_at=NEXT_DAY_TIMESTAMP),
        wiki_fixture.store_page("Low water."),
    )
    assert [record["outcome"] for record in (a, b, reverted, repeated)] == [
        "new",
        "changed",
        "changed",
        "unchanged",
    ]
    assert wiki_fixture.read_capture(b)[0]["supersedes"] == a["id"]
    assert (reverted["path"], reverted["supersedes"]) == (a["path"], b["id"])
    assert wiki_fixture.read_markdown_files() == files


def test_changed_title_creates_new_version(wiki_fixture):
    old, new = wiki_fixture.store_page(title="Draft"), wiki_fixture.store_page(title="Final")
    assert (new["outcome"], new["supersedes"]) == ("changed", old["id"])


def test_edited_file_is_never_overwritten(wiki_fixture):
    path = wiki_fixture.directory / wiki_fixture.store_page()["path"]
    path.write_text("My own notes.")
    assert wiki_fixture.store_page()["outcome"] == "unchanged"
    assert wiki_fixture.store_page("Other text.")["outcome"] == "changed"
    (wiki_fixture.directory / "_captures.jsonl").unlink()
    assert wiki_fixture.store_page()["path"] != path.name
    assert path.read_text() == "My own notes."


def test_deleted_file_is_restored_byte_for_byte(wiki_fixture):
    first = wiki_fixture.store_page(query="moon")
    files = wiki_fixture.read_markdown_files()
    (wiki_fixture.directory / first["path"]).unlink()
    assert wiki_fixture.store_page(run_id="run_2", captured_at=NEXT_DAY_TIMESTAMP)["outcome"] == "new"
    assert wiki_fixture.read_markdown_files() == files


def test_storing_item_is_idempotent(wiki_fixture):
    first = wiki_fixture.store_page(item_id="7")
    failure = wiki_fixture.writer.record_failure(
        "failed", {"code": "timeout", "message": "Late."}, wiki_fixture.build_provenance(item_id="8")
    )
    assert wiki_fixture.store_page("The page has changed since.", item_id="7") == first
    assert wiki_fixture.store_page(item_id="8") == failure
    assert (
        wiki_fixture.writer.record_failure(
            "failed", failure["error"], wiki_fixture.build_provenance(item_id="7")
        )
        == first
    )
    assert wiki_fixture.read_records() == [first, failure]
    assert len(wiki_fixture.read_markdown_files()) == 1


def test_failure_appends_record_and_keeps_existing_file(wiki_fixture):
    wiki_fixture.store_page()
    files = wiki_fixture.read_markdown_files()
    error = {"code": "blocked", "message": "A challenge was shown."}
    for url in ("https://tides.example/notes", None):
        record = wiki_fixture.writer.record_failure(
            "blocked", error, wiki_fixture.build_provenance(url, "tides")
        )
        assert (record["url"], record["path"], record["error"]) == (url, None, error)
        wiki_fixture.assert_matches_schema("record", record)
    assert wiki_fixture.read_markdown_files() == files
    assert wiki_fixture.store_page()["outcome"] == "unchanged"


def test_credentials_are_redacted_from_all_files(wiki_fixture):
    url = "https://me:SENSITIVE@tides.example/p?access_token=SENSITIVE&id=4"
    example = "`postgres://user:password@host/db`"
    text = f"[Next]({url}) <{url}> ![map]({url}#top) {example} You are at {url}"
    wiki_fixture.store_page(
        text, url=url, title=url, requested_url=f"{url}&a=1", query=f"what is {url}", redirects=(url,)
    )
    error = {"code": "timeout", "message": f"{url} was late.", "chain": [{"url": url}]}
    wiki_fixture.writer.record_failure("failed", error, wiki_fixture.build_provenance(url))
    line = {"line": 1, "kind": "url", "text": "www.tides.example/?token=SENSITIVE", "items": []}
    wiki_fixture.write_receipt(options={"searxng": url}, lines=[line])
    all_content = "".join(f"{path}{path.read_text()}" for path in wiki_fixture.directory.rglob("*.*"))
    assert "sensitive" not in all_content.lower()
    assert example in all_content
    assert "id=4" in wiki_fixture.read_records()[0]["url"]


def test_long_page_is_not_truncated(wiki_fixture):
    text = "\n\n".join(f"Paragraph {number} of the tide tables." for number in range(10_000))
    record = wiki_fixture.store_page(text, query="9876")
    assert wiki_fixture.read_capture(record)[1].decode().endswith(f"{text}\n")
    assert record["excerpt"] == "Paragraph 9876 of the tide tables."


def test_copied_directory_deduplicates_without_index(wiki_fixture, create_wiki_fixture, tmp_path):
    wiki_fixture.store_page()
    copy = create_wiki_fixture(tmp_path / "elsewhere")
    shutil.copytree(wiki_fixture.directory, copy.directory)
    with copy.writer:
        record = copy.store_page(run_id="run_2")
    assert (record["outcome"], record["seq"]) == ("unchanged", 2)


def test_index_is_rebuilt_after_log_is_replaced(wiki_fixture, create_wiki_fixture, tmp_path):
    for number in range(3):
        wiki_fixture.store_page(f"Version {number}.")
    branch = create_wiki_fixture(tmp_path / "branch")
    with branch.writer:
        for number in range(5):
            branch.store_page(url=f"https://other.example/{number}", run_id="run_b")
    for path in wiki_fixture.directory.glob("*.md"):
        path.unlink()
    shutil.copytree(branch.directory, wiki_fixture.directory, dirs_exist_ok=True)
    record = wiki_fixture.store_page("Version 0.", item_id="0")
    assert (record["outcome"], record["seq"]) == ("new", 6)
    assert wiki_fixture.store_page(url="https://other.example/2")["outcome"] == "unchanged"


def test_file_without_record_is_reused(wiki_fixture):
    first = wiki_fixture.store_page()
    files = wiki_fixture.read_markdown_files()
    (wiki_fixture.directory / "_captures.jsonl").write_bytes(b"")
    assert wiki_fixture.store_page(run_id="run_2")["path"] == first["path"]
    assert wiki_fixture.read_markdown_files() == files
    assert verify_receipt(wiki_fixture.write_receipt("run_2"))["ok"]


@pytest.mark.parametrize(
    "corruption", [shutil.rmtree, lambda index: next(index.rglob("*.db")).write_text("?" * 999)]
)
def test_deleted_or_corrupt_index_is_rebuilt(wiki_fixture, corruption):
    wiki_fixture.store_page()
    wiki_fixture.writer.close()
    corruption(wiki_fixture.index_root)
    assert wiki_fixture.store_page()["outcome"] == "unchanged"
    assert list_indexed_directories(wiki_fixture.index_root) == [wiki_fixture.directory]


def test_indexed_directories_exclude_deleted_ones(wiki_fixture, tmp_path):
    assert list_indexed_directories(wiki_fixture.index_root) == []
    wiki_fixture.store_page()
    with WikiWriter(tmp_path / "deleted", wiki_fixture.index_root) as other:
        other.recover_directory()
    shutil.rmtree(tmp_path / "deleted")
    assert list_indexed_directories(wiki_fixture.index_root) == [wiki_fixture.directory]


@pytest.mark.parametrize("name", ["existing_file", "existing_file/child"])
def test_directory_creation_error_names_path(tmp_path, name):
    (tmp_path / "existing_file").write_text("")
    with pytest.raises(LsearchError, match=r"existing_file.* cannot be written.*--out") as exc_info:
        WikiWriter(tmp_path / name, tmp_path / "index").recover_directory()
    assert exc_info.value.code == "io_error"


ANY_TEXT = st.text(st.characters() | st.sampled_from('\n\r-#"\\:`[]()\ud800\x85'), max_size=60)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(ANY_TEXT, ANY_TEXT, st.none() | ANY_TEXT), min_size=1, max_size=4))
def test_any_page_produces_valid_files_and_deduplicates(create_wiki_fixture, pages):
    with tempfile.TemporaryDirectory() as root, (wiki_fixture := create_wiki_fixture(Path(root))).writer:
        for title, text, query in pages:
            record = wiki_fixture.store_page(text, title=title, query=query)
            front_matter, body = wiki_fixture.read_capture(record)
            wiki_fixture.assert_matches_schema("record", record)
            wiki_fixture.assert_matches_schema("capture", front_matter)
            assert front_matter["sha256"] == record["sha256"] == hashlib.sha256(body).hexdigest()
            assert front_matter["excerpt"] in body.decode()
            assert record == wiki_fixture.read_records()[-1]
            assert wiki_fixture.store_page(text, title=title)["outcome"] == "unchanged"
        assert verify_receipt(wiki_fixture.write_receipt())["ok"]


def test_url_in_link_label_is_redacted(wiki_fixture):
    link = "https://a.test/x?access_token="
    _, body = wiki_fixture.read_capture(
        wiki_fixture.store_page(f"See [{link}sensitive]({link}sensitive) now.")
    )
    assert f"See [{link}]({link}) now.".encode() in body


@pytest.mark.parametrize(
    "corruption",
    [{"title": "\ud800"}, {"rank": float("nan")}, {"outcome": "failed"}, {"path": "a" * 300 + ".md"}],
)
def test_parse_record_rejects_invalid_fields(wiki_fixture, corruption):
    record = wiki_fixture.store_page()
    assert capture_log.parse_record(json.dumps(record).encode()) == record
    assert capture_log.parse_record(json.dumps(record | corruption).encode()) is None
