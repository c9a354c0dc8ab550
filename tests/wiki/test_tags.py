"""Tags reach the record and the front matter, follow a page, and leave the user's edits alone."""

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.models.requests import CaptureOptions
from lsearch.pipeline.wiki.verify import verify_receipt


def test_tags_are_added_to_an_unchanged_page_and_follow_it(wiki_fixture):
    first = wiki_fixture.store_page()
    receipt_path = wiki_fixture.write_receipt()
    assert "tags" not in first
    wiki_fixture.store_page(run_id="run_2", tags=["sea"])
    unchanged = wiki_fixture.store_page(run_id="run_2", tags=["Sea", "a: b"])
    assert (unchanged["outcome"], unchanged["tags"]) == ("unchanged", ["sea", "a: b"])
    assert wiki_fixture.read_capture(first)[0]["tags"] == ["sea", "a: b"]
    changed = wiki_fixture.store_page("Another text.", run_id="run_2")
    front_matter = wiki_fixture.read_capture(changed)[0]
    assert changed["tags"] == front_matter["tags"] == ["sea", "a: b"]
    wiki_fixture.assert_matches_schema("record", changed)
    wiki_fixture.assert_matches_schema("capture", front_matter)
    assert verify_receipt(receipt_path)["ok"]
    assert verify_receipt(wiki_fixture.write_receipt("run_2"))["ok"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("user_entry", "expected_entry"),
    [
        ("tags:\n  - mine\n\n  - 2027\n", 'tags: ["mine", "2027", "sea"]\n'),
        ("tags:\n- mine\n", 'tags: ["mine", "sea"]\n'),
        ("tags: mine, yours\n", 'tags: ["mine", "yours", "sea"]\n'),
        ("tags:\n", 'tags: ["sea"]\n'),
        ("tags: [SEA]\n", "tags: [SEA]\n"),
        ("tags: [broken\n", "tags: [broken\n"),
    ],
)
def test_only_the_tags_of_an_edited_file_change(wiki_fixture, user_entry, expected_entry, line_end):
    path = wiki_fixture.directory / wiki_fixture.store_page()["path"]
    original = path.read_text()

    def build_content(entry):
        return (original.replace("title:", f"{entry}# Mine\nrating: 5\ntitle:") + "tags: note\n").replace(
            "\n", line_end
        )

    path.write_bytes(build_content(user_entry).encode())
    wiki_fixture.store_page(tags=["sea"])
    assert path.read_bytes().decode().replace('","', '", "') == build_content(expected_entry)


def test_tag_options_are_normalized():
    assert CaptureOptions(tags=["#sea, tides/spring", "Sea"]).tags == ["sea", "tides/spring"]
    assert CaptureOptions(tags="sea").tags == ["sea"]
    with pytest.raises(LsearchError, match="--tag must be"):
        CaptureOptions(tags=[" "])
