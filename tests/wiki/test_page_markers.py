"""A PDF's page markers locate its excerpt, and are not content."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.markdown.page_markers import remove_page_markers
from lsearch.pipeline.extract.markdown.plain_text import markdown_to_plain_text
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.excerpts import find_excerpt
from lsearch.pipeline.wiki.passages import select_passages
from lsearch.pipeline.wiki.search import find_sources

URL = "https://tides.example/paper.pdf"
TEXT = (
    "The moon pulls the sea into two bulges.\n\n<!-- page 2 -->\n\n"
    "Spring tides come twice a month, at the new and the full <!-- page 3 --> moon.\n\nNeap tides lie between them."
)
UNMARKED_TEXT = TEXT.replace("<!-- page 2 -->\n\n", "").replace("<!-- page 3 --> ", "")


@pytest.fixture
def store_pdf(wiki_fixture):
    return lambda text, query=None: wiki_fixture.writer.store_page(
        Page(URL, "Tides", text, "test", page_count=3), wiki_fixture.build_provenance(URL, query)
    )


@pytest.mark.parametrize(("query", "page_number"), [("bulges", 1), ("spring", 2), ("neap", 3)])
@pytest.mark.parametrize("stored_text", [TEXT, UNMARKED_TEXT])
def test_excerpt_links_to_its_page(wiki_fixture, store_pdf, stored_text, query, page_number):
    first_record, record = store_pdf(stored_text), store_pdf(TEXT, query)
    assert (record["outcome"], record["excerpt_url"]) == ("unchanged", f"{URL}#page={page_number}")
    assert "<!--" not in record["excerpt"] + record["excerpt_text"]
    wiki_fixture.assert_matches_schema("record", record)
    wiki_fixture.assert_matches_schema("capture", wiki_fixture.read_capture(first_record)[0])


def test_find_and_diff_ignore_markers(wiki_fixture, store_pdf):
    store_pdf(UNMARKED_TEXT.replace("two", "three"))
    store_pdf(TEXT)
    [hit] = find_sources([wiki_fixture.directory], wiki_fixture.index_root, "full-moon")
    assert "the full moon." in hit["snippet"]
    assert not find_sources([wiki_fixture.directory], wiki_fixture.index_root, "page")
    assert "<!--" not in diff_page_versions(wiki_fixture.directory, URL, wiki_fixture.index_root)["diff"]


def test_marker_leaves_no_space_in_unspaced_script():
    assert remove_page_markers("満 <!-- page 2 -->潮") == "満潮"


def test_literal_comment_is_content():
    text = "`<!-- page 2 -->` and \\<!-- page 3 -->\n\n```\n<!-- page 4 -->\n```"
    assert remove_page_markers(text) == text


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 199), max_size=8))
def test_markers_between_any_words_leave_no_trace(indexes):
    words = [f"w{index}" for index in range(200)]
    text = " ".join(f"<!-- page {index} --> " * (index in indexes) + word for index, word in enumerate(words))
    assert markdown_to_plain_text(text) == " ".join(words)
    excerpt = find_excerpt(text, "w100", "Tides")
    assert "w100" in excerpt.markdown and excerpt.markdown in text and "<!--" not in excerpt.markdown
    assert excerpt.plain_text in " ".join(words)
    assert not set(remove_page_markers(select_passages(text, "w100", 100)).split()) - set(words)
