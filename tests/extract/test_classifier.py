import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.content import classifier
from lsearch.pipeline.extract.content.classifier.model import MODEL_PATH
from lsearch.pipeline.wiki.comparison import has_same_content

PRODUCT_CARDS = "".join(
    f"<div class=card><img src=/{index}.png><a href=/p/{index}>Staff {index}</a>"
    f"<p>Painted steel, from ${index}0.00</p></div>"
    for index in range(1, 5)
)
TEASERS = "".join(
    f"<div class=c1><h3><a href=/n/{index}>The ferry timetable changes on route {index}</a></h3>"
    "<p>Passengers will have to wait a little longer from next month, when the winter service begins…</p></div>"
    for index in range(4)
)
SIGN_UP = (
    "<div class=box><h3>Never miss a story</h3>"
    "<p>Subscribe to our newsletter and get the latest news delivered straight to your inbox every week.</p></div>"
)


def replace_model(monkeypatch, get_probability):
    """`get_probability` takes a block's index and its set of word stems."""

    class FakeModel:
        def predict_probabilities(self, features):
            return np.array([get_probability(index, stems) for index, stems in enumerate(features.stems)])

    monkeypatch.setattr(classifier, "load_model", FakeModel)


def test_model_is_under_one_megabyte():
    assert MODEL_PATH.stat().st_size < 10**6


@pytest.mark.parametrize(
    ("markup", "junk"),
    [
        (SIGN_UP, "newsletter"),
        (f"<div><h2>You may also like</h2>{TEASERS}</div>", "ferry"),
        (f"<div><h2>Customers also bought</h2>{PRODUCT_CARDS}</div>", "Painted steel"),
    ],
)
def test_boilerplate_without_a_telling_name_is_dropped(extractor, markup, junk):
    page = extractor.extract_page(extractor.build_large_page(markup))
    assert junk not in page.text and "##" not in page.text
    assert page.text.startswith(extractor.article_markdown) and page.text.count("On day") == 20
    assert page.extractor.endswith("classifier")


def test_provenance_omits_a_classifier_that_changed_nothing(extractor):
    assert "classifier" not in extractor.extract_page(extractor.build_large_page()).extractor


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<figure><img src=/a.png alt=Gauge><figcaption>The zebra gauge</figcaption></figure>", "![Gauge]"),
        ("<div><p>Correction: the zebra gauge was misnamed in an earlier version.</p></div>", "Correction:"),
        ("<h2>Sources</h2><ul><li><a href=https://journal.test/1>Zebra tides</a></ul>", "[Zebra tides]"),
        ("<ol class=references><li><a href=https://journal.test/1>Zebra tides</a></ol>", "[Zebra tides]"),
        ("<time datetime=2024-03-01></time><pre>zebra --read</pre>", "zebra --read"),
    ],
)
def test_citable_block_is_kept_against_the_model(extractor, monkeypatch, markup, expected):
    replace_model(monkeypatch, lambda index, stems: 0.01 if stems & {"zebra", "source"} else 0.99)
    date = "<meta property=article:published_time content=2024-03-01>"
    assert expected in extractor.extract_page(date + extractor.build_large_page(markup)).text


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_long_tables_and_lists_are_kept_whole_or_dropped_whole(extractor, generator):
    filler = "reading of the staff at dawn"
    rows = "".join(f"<tr><td>r{n}</td><td><p>{filler} c{n}</p></td><td>{n}.5</td></tr>" for n in range(120))
    items = "".join(f"<li>item{n} {filler}</li>" for n in range(120))
    html = extractor.build_large_page(f"<table><tr><th>A<th>B<th>C</tr>{rows}</table><ol>{items}</ol>")
    with pytest.MonkeyPatch.context() as monkeypatch:
        replace_model(monkeypatch, lambda index, stems: generator.random())
        text = extractor.extract_page(html).text
    assert all(f"| r{n} | {filler} c{n} | {n}.5 |" in text for n in range(120))
    assert all(f"{n + 1}. item{n} " in text for n in range(120))


def test_block_that_is_now_omitted_is_no_edit_but_a_deleted_paragraph_is(extractor, monkeypatch):
    html = extractor.build_large_page(SIGN_UP)
    page = extractor.extract_page(html)
    edited_page = extractor.extract_page(html.replace(f"<p>{extractor.paragraphs[1]}</p>", ""))
    replace_model(monkeypatch, lambda index, stems: 0.99)
    old_text = extractor.extract_page(html).text
    assert "newsletter" in old_text
    assert has_same_content(old_text, page.text, page.url, page.omitted_blocks)
    assert not has_same_content(old_text, edited_page.text, page.url, edited_page.omitted_blocks)
