"""A page that lacks its article is rendered, read from its JSON-LD, or marked with a warning."""

import json
from html import escape

import pytest

HEAD = (
    "<title>Harbour gauge readings and spring tides</title>"
    "<meta name=description content='How the harbour gauge records the height of water during spring tides'>"
)
NOTICE = "<p>Please download a newer browser for a better experience. Just click one of the icons.</p>"


def build_json_ld(**entity):
    return f"<script type=application/ld+json>{json.dumps({'@type': 'Article', **entity})}</script>"


@pytest.mark.parametrize("body", [NOTICE, "", "<p>Please enable JavaScript.</p>", "<div id=root></div>"])
def test_json_ld_supplies_the_missing_article(extractor, body):
    entities = [
        {"articleBody": "\n".join(extractor.paragraphs)},
        {"articleBody": extractor.paragraphs_html},
        {"articleBody": escape(extractor.paragraphs_html)},
        {"@type": "HowTo", "step": [{"itemListElement": {"text": text}} for text in extractor.paragraphs]},
    ]
    for entity in entities:
        page = extractor.extract_page(HEAD + build_json_ld(**entity) + body)
        assert (page.text, page.extractor, page.warnings) == (extractor.article_markdown, "JSON-LD", [])


def test_page_with_scripts_is_rendered_first(extractor):
    links = "".join(f"<li><a href=/{index}>Section {index}</a></li>" for index in range(120))
    json_ld = build_json_ld(articleBody=extractor.paragraphs_html)
    result = extractor(f"{HEAD}{json_ld}<script>start()</script><nav>{links}</nav>{NOTICE}")
    assert result.page is None
    assert result.pending_reason


def test_unusable_json_ld_leaves_a_warning(extractor):
    text = " ".join(extractor.paragraphs)
    for entity in (
        {},
        {"articleBody": 7},
        {"articleBody": text[:100]},
        {"articleBody": f"{text} […]"},
        {"articleBody": text, "isAccessibleForFree": False},
        {"articleBody": "An unrelated recipe for bread. " * 30},
    ):
        assert extractor.extract_page(HEAD + build_json_ld(**entity) + NOTICE).warnings == ["article_missing"]


@pytest.mark.parametrize(
    "html",
    [
        "<title>Service status overview</title><p>All is well.</p>",
        "<title>Contact</title><meta name=description content='Tables, charts and advice about coastal "
        "sailing, written by harbour pilots'><h1>Contact</h1><p>Call 555 0100 before noon.</p>",
        f"{HEAD}<p>The harbour gauge is closed until the spring tides have passed.</p>",
        f"{HEAD}<h1>Readings</h1><table><tr><th>Day<th>Level<tr><td>Monday<td>4.2</table>",
    ],
)
def test_short_pages_have_no_warning(extractor, html):
    assert extractor.extract_page(html).warnings == []


@pytest.mark.parametrize(
    "ending", ['<!--[if IE]><script src=a.js><\\/script>"}</script>', "<!--[if IE]>", ""]
)
def test_unterminated_script_does_not_contain_the_body(extractor, ending):
    html = f'<head><script type=application/ld+json>{{"text": "{ending}</head><body>{extractor.article_html}'
    assert extractor.extract_page(html).text == extractor.article_markdown


def test_field_with_a_hidden_label_is_visible(extractor):
    assert extractor.convert_markup("<div class='field field--label-visually_hidden'>Neap.</div>") == "Neap."


def test_faq_does_not_replace_its_article(extractor):
    faq = "".join(
        f"<div><b itemprop=name>Question {index}?</b><div itemprop=acceptedAnswer><div itemprop=text>"
        f"{extractor.paragraphs[index] * 2}</div></div></div>"
        for index in range(2)
    )
    sections = "".join(f"<p>Day {index}. {extractor.paragraphs[2]}</p>" for index in range(30))
    page = extractor.extract_page(
        f"<main><h1>Tides</h1><a rel=author href=/ada>Ada</a>{sections}{faq}</main>"
    )
    assert "Day 29." in page.text
