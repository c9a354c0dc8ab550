"""Notes that the user renames, moves or gives more front matter."""

import pytest
import yaml
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.export import export_records
from lsearch.pipeline.wiki.listing import list_pages
from lsearch.pipeline.wiki.search import find_sources
from lsearch.pipeline.wiki.verify import verify_receipt


def rewrite_front_matter(wiki, record, **changes):
    """Sort the keys, and drop quotes and nulls, as an editor of properties does."""
    values, body = wiki.read_capture(record)
    text = yaml.safe_dump(values | changes, allow_unicode=True, width=40).replace(": null", ":")
    (wiki.directory / record["path"]).write_bytes(f"---\n{text}---\n".encode() + body)


@pytest.mark.parametrize("new_path", ["Tides.md", "topics/sea/Tides é.md"])
def test_note_is_followed_by_its_id(wiki_fixture, new_path):
    directory, index_root = wiki_fixture.directory, wiki_fixture.index_root
    wiki_fixture.store_page("Neap tides.")
    record, receipt = wiki_fixture.store_page("Spring tides: [[a]]."), wiki_fixture.write_receipt()
    assert find_sources([directory], index_root, "spring")
    rewrite_front_matter(wiki_fixture, record, tags=["sea"], aliases=["x" * 2000], author="Me")
    (path := directory / new_path).parent.mkdir(parents=True, exist_ok=True)
    (directory / record["path"]).rename(path)

    assert [source["path"] for source in find_sources([directory], index_root, "spring")] == [str(path)]
    assert [page["path"] for page in list_pages(directory, index_root)] == [str(path)]
    assert diff_page_versions(directory, record["url"], index_root)["new"]["path"] == str(path)
    assert next(export_records(directory, 1, index_root))["path"] == new_path
    again = wiki_fixture.store_page("Spring tides: [[a]].", run_id="run_2")
    assert (again["outcome"], again["path"], len(list(directory.rglob("*.md")))) == ("unchanged", new_path, 2)
    wiki_fixture.assert_matches_schema("record", again)
    assert verify_receipt(receipt)["ok"] and verify_receipt(wiki_fixture.write_receipt("run_2"))["ok"]


@pytest.mark.parametrize(
    "changes", [{"source": "https://other.example/"}, {"title": None}, {"rendered": True}]
)
def test_edit_of_a_captured_key_fails_verification(wiki_fixture, changes):
    record, receipt = wiki_fixture.store_page(), wiki_fixture.write_receipt()
    rewrite_front_matter(wiki_fixture, record, **changes)
    assert [difference["kind"] for difference in verify_receipt(receipt)["differences"]] == ["edited"]


@pytest.mark.parametrize("parent", [".trash", "link"])
def test_note_in_a_hidden_or_linked_directory_is_missing(wiki_fixture, tmp_path, parent):
    directory, record = wiki_fixture.directory, wiki_fixture.store_page()
    (directory / ".trash").mkdir()
    (directory / "link").symlink_to(tmp_path)
    (directory / record["path"]).rename(directory / parent / "note.md")
    log_path = directory / "_captures.jsonl"
    log_path.write_text(log_path.read_text().replace(record["path"], "link/note.md"))
    assert list_pages(directory, wiki_fixture.index_root)[0]["missing"]
    assert find_sources([directory], wiki_fixture.index_root, "moon") == []
