"""The footnotes of common generators become `[^1]` markers with definitions at the end."""

from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.markdown.plain_text import markdown_to_plain_text

from active_markup import PAYLOADS, find_active_markup

GENERATORS = {
    "Sphinx": (
        '<a class="footnote-reference" href=#id2 id=id1 role=doc-noteref><span>[</span>1<span>]</span></a>',
        '<aside class="footnote-list"><aside class=footnote id=id2 role=note><span class=label><span>[</span>'
        "<a role=doc-backlink href=#id1>1</a><span>]</span></span><p>{}</p></aside></aside>",
    ),
    "docutils table": (
        "<a class=footnote-reference href=#id2 id=id1>[1]</a>",
        '<table class="docutils footnote" id=id2><tbody><tr><td class=label><a class=fn-backref href=#id1>[1]</a>'
        "<td>{}</table>",
    ),
    "docutils list": (
        "<a class=footnote-reference href=#id2 id=id1>1</a>",
        '<dl class="footnote brackets"><dt class=label id=id2><span><a class=fn-backref href=#id1>1</a></span></dt>'
        "<dd><p>{}</p></dd></dl>",
    ),
    "MediaWiki": (
        "<sup id=cite_ref-1 class=reference><a href=#cite_note-1>[1]</a></sup>",
        "<ol class=references><li id=cite_note-1><span class=mw-cite-backlink><b><a href=#cite_ref-1>^</a></b>"
        "</span> <span class=reference-text>{}</span></ol>",
    ),
    "Pandoc": (
        "<a href=#fn1 class=footnote-ref id=fnref1><sup>1</sup></a>",
        "<section class=footnotes><hr><ol><li id=fn1><p>{}<a href=#fnref1 class=footnote-back>↩︎</a></ol></section>",
    ),
    "GFM": (
        "<sup><a href=#user-content-fn-a id=user-content-fnref-a data-footnote-ref>1</a></sup>",
        "<section data-footnotes><ol><li id=user-content-fn-a><p>{} <a href=#user-content-fnref-a>↩</a></ol></section>",
    ),
    "kramdown in a footer": (
        "<sup id=fnref:1><a href=#fn:1 class=footnote>1</a></sup>",
        "<div><footer class=footnotes><ol><li id=fn:1><p>{} <a href=#fnref:1>[return]</a></ol></footer></div>",
    ),
    "WordPress": (
        "<sup data-fn=a1 class=fn><a href=#a1 id=a1-link>1</a></sup>",
        "<ol class=wp-block-footnotes><li id=a1>{} <a href=#a1-link><img class=emoji alt=↩ src=/e.svg></a></ol>",
    ),
    "Substack": (
        "<a class=footnote-anchor id=footnote-anchor-1 href=https://example.org/docs/page#footnote-1>1</a>",
        "<div class=footnote><a id=footnote-1 href=#footnote-anchor-1 class=footnote-number>1</a>"
        "<div class=footnote-content><p>{}</p></div></div>",
    ),
    "Word": ("<a href=#_ftn1 name=_ftnref1>[1]</a>", "<p><a href=#_ftnref1 name=_ftn1>[1]</a> {}</p>"),
    "handwritten": ("<sup>[<a href=#n1>1</a>]</sup>", "<p id=n1>1. {}</p>"),
    "LaTeXML": (
        "<span class='ltx_note ltx_role_footnote'><sup class=ltx_note_mark>1</sup>"
        "<span class=ltx_note_outer style=display:none><span class=ltx_note_content><sup class=ltx_note_mark>1</sup>"
        "<span class='ltx_tag ltx_tag_note'>1</span>{}</span></span></span>",
        "",
    ),
    "Tufte": (
        "<label for=a class='margin-toggle sidenote-number'></label><input type=checkbox id=a class=margin-toggle>"
        "<span class=sidenote>{}</span>",
        "",
    ),
}
MARKER = "<sup><a href=#fn{0}>{0}</a></sup>"


@pytest.mark.parametrize("generator", GENERATORS)
def test_note_is_defined_once_at_the_end(extractor, generator):
    marker, notes = (part.format("Except at <em>neap</em> tides.") for part in GENERATORS[generator])
    html = extractor.build_large_page(f"<p>The water rose{marker} by a metre.</p>")
    for page in (html + notes, html.replace("</main>", f"{notes}</main>")):
        text = extractor.extract_page(page).text
        assert text.endswith("The water rose[^1] by a metre.\n\n[^1]: Except at *neap* tides.")


def test_repeated_nested_and_long_notes(extractor):
    markdown = extractor.convert_markup(
        f"<p>Ebb{MARKER.format(1)}(low) and flood{MARKER.format(1)}: high.</p><h2>Notes</h2>"
        f"<ol><li id=fn1><p>One.{MARKER.format(2)}<p>More <a href=/m>here</a>.<li id=fn2>Two.</ol>"
        "<h2>Outlook</h2><p>The tides go on.</p>"
    )
    assert markdown == (
        "Ebb[^1]\\(low) and flood[^1]\\: high.\n\n## Outlook\n\nThe tides go on.\n\n## Notes\n\n"
        "[^1]: One.[^2]\n\n    More [here](https://example.org/m).\n\n[^2]: Two."
    )
    assert markdown_to_plain_text(markdown).endswith("Notes\n\n[1] One.[2]\n\nMore here.\n\n[2] Two.")


def test_uncited_item_keeps_its_number(extractor):
    markdown = extractor.convert_markup(f"<p>Ebb{MARKER.format(1)}.</p><ol><li id=fn1>One.<li>Two.</ol>")
    assert markdown == "Ebb[^1].\n\n2. Two.\n\n[^1]: One."


@pytest.mark.parametrize(
    "markup",
    [
        "<p>See step <a href=#s>2</a>.</p><p id=s>Moor the boat.</p>",
        "<p>See <a href=#s>[Table 2]</a>.</p><p id=s>Moor the boat.</p>",
        "<p>See<sup><a href=#s>2</a></sup>.</p><h2 id=s>Moor the boat.</h2>",
        "<p>See<sup><a href=/other#s>2</a></sup>.</p><p id=s>Moor the boat.</p>",
    ],
)
def test_cross_reference_is_not_a_footnote(extractor, markup):
    markdown = extractor.convert_markup(markup)
    assert "[^" not in markdown
    assert "Moor the boat." in markdown


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(
        st.lists(st.sampled_from([*"a []()!^:\\*`$", *PAYLOADS]), max_size=3).map("".join),
        min_size=3,
        max_size=3,
    )
)
def test_text_around_and_in_a_note_is_inert(extractor, texts):
    before, after, note = map(escape, texts)
    markdown = extractor.convert_markup(
        f"<p>A {before}{MARKER.format(1)}{after}</p><p id=fn1>See the {note}</p>"
    )
    assert markdown.count("[^1]") == 2
    assert find_active_markup(markdown) == []


def test_note_of_one_word_defines_no_active_link(extractor):
    markdown = extractor.convert_markup(f"<p>A{MARKER.format(1)}.</p><p id=fn1>javascript:alert(1)</p>")
    assert markdown.endswith("[^1]: \u2060javascript:alert(1)")
