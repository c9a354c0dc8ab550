import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.wiki import search as find_module
from lsearch.pipeline.wiki.capture_log import lock_directory
from lsearch.pipeline.wiki.index import ensure_index_directory
from lsearch.pipeline.wiki.search import find_sources, refresh_search_index

PAGES = {
    "Tide gauges": "Harbours keep records.\n\nA tide gauge is calibrated against a staff every year.",
    "Sailing": "Check the wind, the tide and the fuel gauge. See [charts](https://maps.example/zebra).",
    "Servers": 'We run node.js, NOT Deno, and say "ship it" (mostly).',
    "Graphs": "Each node is drawn in JS.",
    "Templates": "Notes on C++ for beginners.",
    "Generics": "Notes on C# for beginners.",
    "Marées": "Les marées à Brest sont fortes.",
    "Japanese": "東京湾の潮位の記録をiPhoneで見る。",
    "Chinese": "海水的位置随着潮汐变化。",
    "Korean": "인천의 조수간만은 매우 크다.",
    "Thai": "น้ำขึ้นน้ำลงเกิดจากดวงจันทร์",
    "Hindi": "समुद्र में ज्वार आता है।",
    "Russian": "Приливы вызывает Луна.",
}


@pytest.fixture(scope="module")
def populated_wiki(create_wiki_fixture, tmp_path_factory):
    wiki_fixture = create_wiki_fixture(tmp_path_factory.mktemp("library"))
    with wiki_fixture.writer:
        for number, (title, text) in enumerate(PAGES.items()):
            wiki_fixture.store_page(text, f"https://tides.example/{number}", title)
    return wiki_fixture


def find_titles(wiki_fixture, query, limit=10):
    return [
        result["title"]
        for result in find_sources([wiki_fixture.directory], wiki_fixture.index_root, query, limit)
    ]


def test_results_are_ranked_and_include_file_path(populated_wiki):
    best, other = find_sources([populated_wiki.directory], populated_wiki.index_root, "tide gauge")
    assert best == {
        "title": "Tide gauges",
        "url": "https://tides.example/0",
        "path": str(populated_wiki.directory / populated_wiki.read_records()[0]["path"]),
        "snippet": "A tide gauge is calibrated against a staff every year.",
    }
    assert other["title"] == "Sailing"
    assert find_titles(populated_wiki, "tide gauge", limit=1) == ["Tide gauges"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("calibrating", ["Tide gauges"]),
        ("MAREES", ["Marées"]),
        ("潮位", ["Japanese"]),
        ("潮位の記録", ["Japanese"]),
        ("湾", ["Japanese"]),
        ("化", ["Chinese"]),
        ("ｉｐｈｏｎｅ", ["Japanese"]),
        ("記録をiPhoneで", ["Japanese"]),
        ("潮汐 海水", ["Chinese"]),
        ("조수간만", ["Korean"]),
        ("ดวงจันทร์", ["Thai"]),
        ("ज्वार", ["Hindi"]),
        ("луна", ["Russian"]),
        ("node.js", ["Servers"]),
        ("C++", ["Templates"]),
        ("c#", ["Generics"]),
        ("NOT deno", ["Servers"]),
        ('"ship (mostly* -it ^say', ["Servers"]),
        ("title:Graphs", []),
        ("tide OR node", []),
        ("'; DROP TABLE page; --", []),
        ("*", []),
        ("zebra", []),
        ("connector", []),
    ],
)
def test_query_matches_any_script_and_treats_punctuation_as_text(populated_wiki, query, expected):
    assert find_titles(populated_wiki, query) == expected


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters() | st.sampled_from("\"'*^:(){}+-\ud800"), max_size=12))
def test_no_query_causes_fts_syntax_error(populated_wiki, query):
    assert set(find_titles(populated_wiki, f"tide {query}")) <= {"Tide gauges", "Sailing"}


@pytest.mark.parametrize(("query", "limit"), [(" ", 10), ("tide", 0), ("tide " * 500, 10)])
def test_invalid_query_or_limit_is_rejected(populated_wiki, query, limit):
    with pytest.raises(LsearchError) as exc_info:
        find_titles(populated_wiki, query, limit)
    assert exc_info.value.code == "invalid_argument"


def test_only_latest_version_matches(wiki_fixture):
    for current_word, previous_word in [("ebb", "flood"), ("flood", "ebb"), ("ebb", "flood")]:
        wiki_fixture.store_page(f"It is {current_word} now.")
        assert (find_titles(wiki_fixture, current_word), find_titles(wiki_fixture, previous_word)) == (
            ["Tide notes"],
            [],
        )


def test_deleted_file_is_excluded_from_results(wiki_fixture):
    best = wiki_fixture.store_page("Ebb, ebb, ebb.", "https://tides.example/1", "Ebb")
    wiki_fixture.store_page("One ebb among other words.", "https://tides.example/2")
    assert find_titles(wiki_fixture, "ebb", 1) == ["Ebb"]
    (wiki_fixture.directory / best["path"]).unlink()
    assert find_titles(wiki_fixture, "ebb", 1) == ["Tide notes"]


def test_copied_directory_is_searchable_and_results_are_deduplicated(populated_wiki, tmp_path):
    shutil.copytree(populated_wiki.directory, tmp_path / "copy")
    results = find_sources([tmp_path / "copy", populated_wiki.directory], tmp_path / "index", "tide")
    assert [result["title"] for result in results] == ["Tide gauges", "Sailing"]


def test_replaced_directory_is_reindexed(wiki_fixture):
    wiki_fixture.store_page("Ebb.")
    refresh_search_index(wiki_fixture.directory, wiki_fixture.index_root)
    shutil.rmtree(wiki_fixture.directory)
    wiki_fixture.store_page("Flood.", "https://tides.example/other")
    assert (find_titles(wiki_fixture, "ebb"), find_titles(wiki_fixture, "flood")) == ([], ["Tide notes"])


def test_title_match_outranks_newer_body_matches_when_common_terms_are_limited(wiki_fixture, monkeypatch):
    monkeypatch.setattr(find_module, "MAX_COMMON_TERM_POSTINGS", 3)
    wiki_fixture.store_page("All on the ebb of the sea.", title="Ebb of the sea")
    for number in range(8):
        wiki_fixture.store_page(
            "The ebb of the sea is named here in passing.", f"https://tides{number}.example/"
        )
    assert find_titles(wiki_fixture, "ebb of the sea", 2) == ["Ebb of the sea", "Tide notes"]
    assert len(find_titles(wiki_fixture, "ebb", 100)) == 9


def test_best_full_match_is_found_behind_better_partial_matches(wiki_fixture, monkeypatch):
    monkeypatch.setattr(find_module, "_PROBED_CANDIDATE_COUNT", 2)
    wiki_fixture.store_page("We run node.js here, among many other things.", title="Servers")
    for number in range(8):
        wiki_fixture.store_page("JS JS node node.", f"https://tides.example/{number}")
    assert find_titles(wiki_fixture, "node.js", 1) == ["Servers"]


def test_edits_beyond_one_batch_of_files_are_found(wiki_fixture, monkeypatch):
    monkeypatch.setattr(find_module, "EDIT_CHECK_BATCH_SIZE", 2)
    paths = [
        wiki_fixture.directory
        / wiki_fixture.store_page(f"Word{index}.", f"https://a.test/{index}", f"T{index}")["path"]
        for index in range(9)
    ]
    assert find_titles(wiki_fixture, "word0") == ["T0"]
    paths[8].write_text("Seiche.")
    assert find_titles(wiki_fixture, "seiche") == ["T8"]
    paths[7].write_text("Bore.")
    assert find_titles(wiki_fixture, "word7") == []
    paths[1].write_text("Seiche.")
    assert [sorted(find_titles(wiki_fixture, "seiche")) for _ in range(6)][-1] == ["T1", "T8"]


def test_snippet_of_long_page_contains_query_term(wiki_fixture):
    wiki_fixture.store_page("Nothing happens here.\n\n" * 10_000 + "At last the seiche came.")
    assert (
        find_sources([wiki_fixture.directory], wiki_fixture.index_root, "seiche")[0]["snippet"]
        == "At last the seiche came."
    )


def test_indexing_does_not_block_writers(wiki_fixture):
    wiki_fixture.store_page()
    with ThreadPoolExecutor(4) as executor:
        with lock_directory(ensure_index_directory(wiki_fixture.directory, wiki_fixture.index_root)):
            searches = [executor.submit(find_titles, wiki_fixture, "moon") for _ in range(3)]
            assert executor.submit(wiki_fixture.store_page).result(timeout=10)["seq"] == 2
        assert [search.result() for search in searches] == [["Tide notes"]] * 3
