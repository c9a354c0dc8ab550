"""One article under several URLs, and pages that move, go and come back."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.listing import list_pages
from lsearch.pipeline.wiki.search import find_sources
from lsearch.pipeline.wiki.url_variants import is_landing_url

SITE = "https://tides.example"
VARIANTS = [
    "https://tides.example/a?x=1&y=2",
    "http://tides.example/a?y=2&x=1",
    "https://www.tides.example/a/?x=1&y=2",
    "https://m.tides.example/a?x=1&y=2",
    "https://amp.tides.example/a/amp/?x=1&y=2&amp=1",
]


def list_statuses(wiki):
    return {
        page["url"].removeprefix(SITE): page["status"] for page in list_pages(wiki.directory, wiki.index_root)
    }


def find_urls(wiki, words):
    return [source["url"] for source in find_sources([wiki.directory], wiki.index_root, words)]


def record_error(wiki, url, error, **fields):
    return wiki.writer.record_failure(
        "failed", {"message": "", **error}, wiki.build_provenance(url, **fields)
    )


def test_variants_share_one_file_although_their_links_differ(wiki_fixture):
    records = [wiki_fixture.store_page(f"Neap tides, see [more]({url}#more).", url) for url in VARIANTS]
    assert [record["outcome"] for record in records] == ["new"] + ["unchanged"] * 4
    assert {record["path"] for record in records} == set(wiki_fixture.read_markdown_files())
    assert find_urls(wiki_fixture, "neap") == VARIANTS[:1]
    wiki_fixture.assert_matches_schema("record", records[-1])


def test_edit_seen_under_a_variant_replaces_the_article_once(wiki_fixture):
    first, _ = (wiki_fixture.store_page("Neap tides.", url) for url in VARIANTS[:2])
    second, third = (wiki_fixture.store_page("Spring tides.", url) for url in VARIANTS[1::-1])
    assert (second["outcome"], second["supersedes"], third["outcome"]) == (
        "changed",
        first["id"],
        "unchanged",
    )
    assert (find_urls(wiki_fixture, "neap"), len(list_statuses(wiki_fixture))) == ([], 1)
    for url in VARIANTS[:2]:
        assert (
            "-Neap tides.\n+Spring"
            in diff_page_versions(wiki_fixture.directory, url, wiki_fixture.index_root)["diff"]
        )


def test_different_texts_and_sites_are_not_merged(wiki_fixture):
    pages = [
        ("Neap tides.", VARIANTS[0]),
        ("Neap tides, in short.", VARIANTS[3]),
        ("Neap tides.", "https://mirror.example/a"),
        ("Photo " * 200 + "![](https://tides.example/1.png)", f"{SITE}/photo/1"),
        ("Photo " * 200 + "![](https://tides.example/2.png)", f"{SITE}/photo/2"),
    ]
    assert [wiki_fixture.store_page(*page)["outcome"] for page in pages] == ["new"] * 5


def test_unrelated_urls_separate_when_their_texts_do(wiki_fixture):
    for text, path in (("Neap.", "/v1"), ("Neap.", "/latest"), ("Spring.", "/latest")):
        wiki_fixture.store_page(text, SITE + path)
    assert find_urls(wiki_fixture, "neap") + find_urls(wiki_fixture, "spring") == [
        f"{SITE}/v1",
        f"{SITE}/latest",
    ]


@pytest.mark.parametrize(
    ("text", "outcome", "file_count"), [("Neap.", "moved", 1), ("Neap. More.", "changed", 2)]
)
def test_moved_page_supersedes_its_old_url_and_can_come_back(wiki_fixture, text, outcome, file_count):
    old = wiki_fixture.store_page("Neap.", f"{SITE}/old")
    new, again = (wiki_fixture.store_page(text, f"{SITE}/new", requested_url=f"{SITE}/old") for _ in range(2))
    assert (new["outcome"], new["supersedes"], new["moved_from"]) == (outcome, old["id"], f"{SITE}/old")
    assert (again["outcome"], len(wiki_fixture.read_markdown_files())) == ("unchanged", file_count)
    assert list_statuses(wiki_fixture) == {"/old": "moved", "/new": "current"}
    assert find_urls(wiki_fixture, "neap") == [f"{SITE}/new"]
    for url in (old["url"], new["url"]):
        assert (
            diff_page_versions(wiki_fixture.directory, url, wiki_fixture.index_root)["versions"] == file_count
        )
    wiki_fixture.assert_matches_schema("record", new)
    wiki_fixture.store_page("Neap.", f"{SITE}/old", requested_url=f"{SITE}/new")
    assert list_statuses(wiki_fixture) == {"/old": "current", "/new": "moved"}


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"code": "http_error", "status": 404}, "gone"),
        ({"code": "http_error", "status": 410}, "gone"),
        ({"code": "parked"}, "gone"),
        ({"code": "http_error", "status": 503}, "current"),
        ({"code": "timeout"}, "current"),
        ({"code": "login_required", "status": 404}, "current"),
    ],
)
def test_only_a_definite_failure_makes_a_page_gone(wiki_fixture, error, status):
    wiki_fixture.store_page(url=f"{SITE}/a")
    wiki_fixture.assert_matches_schema(
        "record", record_error(wiki_fixture, f"{SITE}/a", error, is_refresh=True)
    )
    assert list_statuses(wiki_fixture) == {"/a": status}
    assert wiki_fixture.store_page(url=f"{SITE}/a", is_refresh=True)["outcome"] == "unchanged"
    assert list_statuses(wiki_fixture) == {"/a": "current"}


def test_redirect_to_a_home_page_stores_nothing(wiki_fixture):
    wiki_fixture.store_page(url=f"{SITE}/a")
    record = wiki_fixture.store_page("Welcome.", f"{SITE}/", requested_url=f"{SITE}/a")
    assert (record["error"]["code"], list_statuses(wiki_fixture)) == ("page_gone", {"/a": "gone"})


@pytest.mark.parametrize(
    ("path", "old_path", "expected"),
    [
        ("/en/?ref=404", "/blog/a", True),
        ("/index.html", "/?p=3", True),
        ("/blog/", "/blog/a", True),
        ("/?p=3", "/blog/a", False),
        ("/#/a", "/blog/a", False),
        ("/en/", "/", False),
        ("/posts/a", "/blog/a", False),
    ],
)
def test_landing_urls(path, old_path, expected):
    assert is_landing_url(SITE + path, SITE + old_path) is expected


@seed(1)
@settings(max_examples=20, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["/a", "/a/", "/b", "/c"])] * 2, st.sampled_from(["Neap", "Ebb"])),
        min_size=1,
    )
)
def test_last_capture_is_listed_and_found_exactly_once(create_wiki_fixture, captures):
    with tempfile.TemporaryDirectory() as root, (wiki := create_wiki_fixture(Path(root))).writer:
        for requested_path, path, text in captures:
            record = wiki.store_page(text, SITE + path, requested_url=SITE + requested_path)
        pages = [page for page in list_pages(wiki.directory, wiki.index_root) if page["status"] == "current"]
        assert [page["url"] for page in pages if page["id"] == record["id"]] == find_urls(wiki, text) != []
        assert len(wiki.read_markdown_files()) <= 2
        assert diff_page_versions(wiki.directory, SITE + path, wiki.index_root)["new"]["id"] == record["id"]
