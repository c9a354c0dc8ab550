"""An excerpt is a literal part of the content, without link syntax."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.wiki.excerpts import find_excerpt

CONTENT = "The gauge has recorded the water level since the pier was built."


@pytest.mark.parametrize("query", [None, "harbour tides"])
@pytest.mark.parametrize(
    "boilerplate",
    [
        "Ebb Tide has studied harbour tides for a decade, and lives in a lighthouse at the mouth of the river.",
        "Neap Tide is a senior staff writer who covers harbour tides, shipping and the weather on the coast.",
        "## About the author\n\nShe has read harbour tides for a decade, and lives at the river mouth.\n\n## Notes",
        "© Copyright 2025, the Harbour Tides developers and contributors, under the terms of the licence.",
        "![A chart of the harbour tides over one whole month, with the spring and neap tides.](https://t.example/a)",
        "[^1]: Harbour tides are measured against the chart datum, which is the lowest astronomical tide.\n\n"
        "    Harbour tides were measured against the sill of the old dock before the datum was introduced.",
    ],
)
def test_boilerplate_is_not_an_excerpt(boilerplate, query):
    assert find_excerpt(f"{boilerplate}\n\n{CONTENT}", query, "Gauges", ["Ebb Tide"]) == (CONTENT, CONTENT)


def test_biography_is_the_excerpt_of_a_page_about_the_person():
    text = "Ebb Tide is a journalist who covers harbours."
    assert find_excerpt(text, None, "Ebb Tide", ["Ebb Tide"]).markdown == text


def test_sentence_without_links_is_preferred():
    text = f"See [the tables](https://t.example/a). {CONTENT}[^1] Or [ask](https://t.example/b)."
    assert find_excerpt(text, None, "Gauges") == (CONTENT, CONTENT)


def test_plain_text_completes_a_sentence_with_links():
    text = "A [seiche](https://t.example/a_(b)) is a *standing* wave in a bay or [lake](https://t.example/c)."
    assert find_excerpt(text, None, "Waves") == (
        "is a *standing* wave in a bay or",
        "A seiche is a standing wave in a bay or lake.",
    )


def test_code_is_not_mistaken_for_a_link():
    text = "Call `handlers[0](event)` to dispatch the first event."
    assert find_excerpt(text, None, "Events").markdown == text


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *(
                    "tide ",
                    "Moon. ",
                    "潮位。",
                    "word " * 40,
                    "\n\n",
                    "\n\n- ",
                    "[^1] ",
                    "\n\n[^1]: Note.\n\n",
                ),
                "[a. B](https://t.example/a) ",
                "![alt](https://t.example/i.png) ",
                "[![alt](https://t.example/i.png)](https://t.example/b) ",
                "[\\[1\\]](https://t.example/c) ",
                f"[long](https://t.example/{'x' * 600}) ",
                f"[{'long label. ' * 50}](https://t.example/d) ",
            ]
        ),
        max_size=30,
    ).map("".join),
    st.sampled_from([None, "tide", "alt", "long"]),
)
def test_excerpt_is_literal_and_has_no_link_syntax(text, query):
    excerpt = find_excerpt(text, query, "Tides")
    assert excerpt.markdown in text
    assert len(excerpt.markdown) <= 500
    assert not any(syntax in part for part in excerpt for syntax in ("](", "![", "[^", "t.example", "xxx"))
