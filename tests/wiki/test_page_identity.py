"""Pages whose URLs have secrets, or had another key in release 0.1.0."""

import hashlib

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.wiki import record_builder, versions
from lsearch.pipeline.wiki.capture_log import compute_page_id
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.search import find_sources
from lsearch.pipeline.wiki.verify import verify_receipt

KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
SECRET_TEMPLATES = [
    f"https://a.test/?access_token={KEY}{{}}",
    f"https://a.test/p;jsessionid={KEY}{{}}",
    f"https://a.test/feed/{KEY}{{}}",
    "https://a.test/?password=hunter{}",
    "https://me:hunter{}@a.test/",
]


def diff_page(wiki_fixture, url):
    return diff_page_versions(wiki_fixture.directory, url, wiki_fixture.index_root)


@pytest.mark.parametrize("template", SECRET_TEMPLATES)
def test_urls_that_differ_in_a_secret_have_separate_histories(wiki_fixture, template):
    captures = [(1, "Low."), (2, "High."), (1, "Ebb."), (2, "High.")]
    records = [wiki_fixture.store_page(text, template.format(number)) for number, text in captures]
    assert [record["outcome"] for record in records] == ["new", "new", "changed", "unchanged"]
    assert diff_page(wiki_fixture, template.format(1))["diff"].endswith("-Low.\n+Ebb.\n")
    with pytest.raises(LsearchError, match="has not been captured"):
        diff_page(wiki_fixture, template.format(3))


@pytest.mark.parametrize("template", SECRET_TEMPLATES)
def test_rotated_secret_with_equal_text_shares_one_file(wiki_fixture, template):
    outcomes = [
        wiki_fixture.store_page("Low.", template.format(number))["outcome"] for number in (1, 2, 1, 2)
    ]
    assert outcomes == ["new", "unchanged", "unchanged", "unchanged"]
    assert len(find_sources([wiki_fixture.directory], wiki_fixture.index_root, "low", 10)) == 1
    assert verify_receipt(wiki_fixture.write_receipt())["ok"]


def test_diff_rejects_redacted_url_of_several_pages(wiki_fixture):
    for number in range(2):
        record = wiki_fixture.store_page(f"Text {number}.", SECRET_TEMPLATES[0].format(number))
    with pytest.raises(LsearchError, match="matches 2 pages"):
        diff_page(wiki_fixture, record["url"])


@pytest.mark.parametrize(("query", "is_reproducible"), [("pwd=1234", False), (f"token={KEY}", True)])
def test_id_of_guessable_secret_needs_the_state_directory(
    create_wiki_fixture, tmp_path, query, is_reproducible
):
    page_ids = set()
    for name in ("first", "second"):
        with (wiki_fixture := create_wiki_fixture(tmp_path / name)).writer:
            page_ids.add(wiki_fixture.store_page(url=f"https://a.test/?{query}")["page_id"])
    assert (len(page_ids) == 1) == is_reproducible


def test_receipt_hashes_redacted_input_if_it_has_a_password(wiki_fixture):
    wiki_fixture.store_page()
    line = {"line": 1, "kind": "url", "text": "https://a.test/?password=hunter2", "items": []}
    receipt = wiki_fixture.write_receipt(lines=[line]).read_text()
    assert hashlib.sha256(b"https://a.test/?password=").hexdigest() in receipt


# The query string, and the page key and the published form that release 0.1.0 gave it.
@pytest.mark.parametrize(
    ("query", "old_key", "old_query"),
    [
        ("?session_id=101", "", "?session_id="),
        ("?token=ETH", "?token=~" + hashlib.sha256(b"ETH").hexdigest()[:16], "?token="),
        ("?pwd=1234", "?pwd=~" + hashlib.sha256(b"1234").hexdigest()[:16], "?pwd="),
        (f"?id=1&access_token={KEY}", "?id=1", "?id=1&access_token="),
        ("?sesskey=a1b2c3d4e5", "?sesskey=a1b2c3d4e5", "?sesskey=a1b2c3d4e5"),
        ("?utm_zone=33", "", "?utm_zone=33"),
    ],
)
def test_page_from_first_release_is_deduplicated(wiki_fixture, monkeypatch, query, old_key, old_query):
    base_url = "https://a.test/p"
    with monkeypatch.context() as patch:
        patch.setattr(
            versions, "compute_page_ids", lambda *_, **__: [compute_page_id(base_url + old_key)] * 2
        )
        patch.setattr(record_builder, "redact_url", lambda _: base_url + old_query)
        old_record = wiki_fixture.store_page("Low.", base_url + query)
    assert diff_page(wiki_fixture, base_url + query)["new"]["id"] == old_record["id"]
    repeated, changed = (wiki_fixture.store_page(text, base_url + query) for text in ("Low.", "High."))
    assert (repeated["outcome"], repeated["path"]) == ("unchanged", old_record["path"])
    assert (changed["outcome"], changed["supersedes"]) == ("changed", old_record["id"])
    assert len(find_sources([wiki_fixture.directory], wiki_fixture.index_root, "tide", 10)) == 1
