"""Blocks that the structure of the kept text requires are kept despite a low probability."""

import numpy as np
import pytest
from lsearch.pipeline.extract.content import classifier
from lsearch.pipeline.wiki.comparison import has_same_content

CLOSING_PARAGRAPH = (
    "<p>The pilots will review the tables in autumn, when the dredging of the channel is complete.</p>"
)


def replace_model(monkeypatch, probability):
    """Assign `probability` to each block with the word "zebra", and 0.99 to the others."""

    class FakeModel:
        def predict_probabilities(self, features):
            return np.array([probability if "zebra" in stems else 0.99 for stems in features.stems])

    monkeypatch.setattr(classifier, "load_model", FakeModel)


def build_teasers(subject):
    return "".join(
        f"<div class=item><h4><a href=/n/{index}>The {subject} timetable changes on route {index}</a></h4>"
        f"<p>Passengers on {subject} route {index} will have to wait longer when the winter service begins…</p></div>"
        for index in range(6)
    )


def build_two_column_page(article, sidebar, sidebar_class="col-4"):
    menu = "".join(f"<li><a href=/s/{index}>Section {index}</a></li>" for index in range(120))
    return f"<nav><ul>{menu}</ul></nav><div class=col-8>{article}</div><div class={sidebar_class}>{sidebar}</div>"


@pytest.mark.parametrize(
    ("markup", "probability"),
    [
        ("<div class=recipe><h3>Zebra cake</h3><div>Zebra serves 6</div><ul><li>Zebra flour</ul></div>", 0.3),
        ("<details><summary>Zebra?</summary><p>Yes.</p></details><details><p>Zebra no</p></details>", 0.05),
        ("<div class=admonition><p>Zebra</p><p>Do not moor here.</p></div>", 0.05),
        ("<div role=tabpanel><div>Zebra panel</div></div>", 0.3),
        ("<p>The agencies are:</p><ul><li><a href=/a>Zebra authority</a></ul>", 0.05),
        ("<p>The data are at:</p><p><a href=https://d.test/>https://d.test/zebra</a></p>", 0.05),
        ("<table><tr><th>Team<th>Points<tr><td><a href=/t>Zebra United Rovers</a><td>3</table>", 0.05),
        (
            "<figure><img src=/a.png><figcaption>Zebra: <a href=/o>Statistics Office</a></figcaption></figure>",
            0.01,
        ),
        ("<div class=subhead>Zebra crossing</div>", 0.2),
        ("<p>Zebra declined.</p>", 0.2),
        ("<div class=e><time>Zebra 10:05</time><p>Polls have closed.</p></div>" * 2, 0.2),
        ("<p><b>Sources:</b></p><p><a href=/1>Zebra one</a></p><p><a href=/2>Zebra two</a></p>", 0.01),
        ("<h2>참고 문헌</h2><ul><li><a href=/1>Zebra</a></ul>", 0.01),
        ("<div>Zebra<sup><a href=#fn1>1</a></sup></div><ol><li id=fn1>Zebra note</ol>", 0.01),
    ],
)
def test_required_block_is_kept(extractor, monkeypatch, markup, probability):
    replace_model(monkeypatch, probability)
    text = extractor.extract_page(extractor.build_large_page(markup + CLOSING_PARAGRAPH)).text
    assert text.lower().count("zebra") == markup.lower().count("zebra")


@pytest.mark.parametrize(
    "markup",
    [
        "<ul><li><a href=/a>Zebra story</a><li><a href=/b>Zebra video</a></ul>",
        "<div class=note><p>Zebra offer</p></div>",
        "<p>Advertisement</p>",
    ],
)
def test_improbable_block_between_paragraphs_is_dropped(extractor, monkeypatch, markup):
    replace_model(monkeypatch, 0.05)
    text = extractor.extract_page(extractor.build_large_page(markup + CLOSING_PARAGRAPH)).text
    assert text == extractor.extract_page(extractor.build_large_page(CLOSING_PARAGRAPH)).text


@pytest.mark.parametrize(
    "markup",
    [
        "<h2>Zebra prices will remain too high for many workers, the harbour board was told</h2>",
        "<div>Zebra $19.95</div>",
    ],
)
def test_subtitle_and_price_after_the_main_heading_are_kept(extractor, monkeypatch, markup):
    replace_model(monkeypatch, 0.2)
    long_title = "Employers drop their cover for pilots as the cost of crossing the harbour bar grows"
    html = extractor.build_large_page().replace("Tide notes</h1>", f"{long_title}</h1>{markup}")
    assert "Zebra" in extractor.extract_page(html).text


def test_image_is_kept_without_its_dropped_credit(extractor, monkeypatch):
    replace_model(monkeypatch, 0.01)
    markup = "<div><img src=/a.png alt=Gauge> Photo: <span>Zebra Press</span></div>"
    text = extractor.extract_page(extractor.build_large_page(markup + CLOSING_PARAGRAPH)).text
    assert "\n\n![Gauge](https://example.org/a.png)\n\n" in text and "Zebra" not in text


def test_cell_with_several_blocks_is_kept_whole(extractor, monkeypatch):
    replace_model(monkeypatch, 0.01)
    rows = "".join(
        f"<tr><td>Harbour station number {index}<td><div>{index} mm</div><div>zebra</div>"
        for index in range(130)
    )
    html = extractor.build_large_page(f"<table><tr><th>Station<th>Level{rows}</table>")
    assert extractor.extract_page(html).text.count("mm zebra |") == 130


def test_short_section_before_the_notes_stays_in_position(extractor):
    section = "<section><h2>Outlook</h2><p>Unclear.<sup><a href=#fn1>1</a></sup></p></section>"
    text = extractor.convert_markup(f"{section}<ol class=footnotes><li id=fn1>Says the pilot.</ol>")
    assert text == "## Outlook\n\nUnclear.[^1]\n\n[^1]: Says the pilot."


def test_short_text_beside_a_longer_sidebar_is_the_content(extractor):
    lines = [f"The tide goes out at {hour}" for hour in range(1, 9)]
    article = "<h1>Ebb</h1>" + "".join(f"<div>{line}</div>" for line in lines)
    text = extractor.extract_page(build_two_column_page(article, build_teasers("ferry"), "sidebar")).text
    assert all(line in text for line in lines)


def test_rotated_teasers_are_no_edit_but_a_changed_word_is(extractor, monkeypatch):
    replace_model(monkeypatch, 0.99)
    old_page, rotated_page, edited_page = (
        extractor.extract_page(build_two_column_page(article, build_teasers(subject)))
        for article, subject in [
            (extractor.article_html, "ferry"),
            (extractor.article_html, "tram"),
            (extractor.article_html.replace("south", "north"), "ferry"),
        ]
    )
    assert old_page.text == extractor.article_markdown
    assert has_same_content(old_page.text, rotated_page.text, old_page.url, rotated_page.omitted_blocks)
    assert not has_same_content(old_page.text, edited_page.text, old_page.url, edited_page.omitted_blocks)
