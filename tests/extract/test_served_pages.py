"""A served page gives the text of its rendered form, and is rendered only if a script can add text."""

import pytest

FOOTNOTE_SCRIPT = """<script>
var spans = document.getElementsByTagName('span'), holder = document.getElementById('notes');
for (var i = 0; i < spans.length; i++) {
  if (spans[i].className == 'footnote') { holder.innerHTML += spans[i].title; }
}</script><div id=notes></div>"""
TOGGLE_SCRIPT = (
    "<script>function toggleLabel(id) { var b = document.getElementById(id); b.innerHTML = 'hide'; }</script>"
)
LIBRARY_SCRIPT = "<script src=/jquery.js></script>"


@pytest.mark.parametrize(
    ("served", "browser_tree"),
    [
        (
            "<p><a href=/a><em><a href=/a>neap</a></em></a>",
            "<p><a href=/a><em></em></a><em><a href=/a>neap</a></em>",
        ),
        ("<div>Ebb<br></br>Flood</div>", "<div>Ebb<br><br>Flood</div>"),
        ("<p><b>Ebb <i>and</b> flood</i> tide", "<p><b>Ebb <i>and</i></b><i> flood</i> tide"),
        ("<p><b>Ebb</p><p>Flood</b> tide</p>", "<p><b>Ebb</b></p><p><b>Flood</b> tide</p>"),
    ],
)
def test_misnested_tags_are_parsed_as_in_a_browser(extractor, served, browser_tree):
    assert extractor.convert_markup(served) == extractor.convert_markup(browser_tree)


def test_self_closing_tags_of_xhtml_are_kept_closed(extractor):
    html = f"<script src='/a.js'/>{extractor.article_html}<a href='/a'><b><a href='/b'>Tides</a></b></a>"
    assert extractor.paragraphs[0] in extractor.extract_page(html, content_type="application/xhtml+xml").text


@pytest.mark.parametrize(("argument", "is_kept"), [("inherited", True), ("other", False)])
def test_rows_that_a_header_opens_by_class_are_kept(extractor, argument, is_kept):
    markup = (
        f"<style>.inherited {{ display: none }}</style><table><tr><td onclick=\"show('{argument}')\">Base<td>Members"
        "<tr><td>depth<td>metres<tr class=inherited><td>height<td>feet</table>"
    )
    assert ("height" in extractor.convert_markup(markup)) == is_kept


@pytest.mark.parametrize(
    "markup",
    [
        "<style>.code:not(.loaded) { opacity: 0 }</style><div class=code>Shown</div>",
        "<div style=opacity:0><section><p>Shown</p></section></div>",
    ],
)
def test_text_that_a_script_fades_in_is_kept(extractor, markup):
    assert extractor.convert_markup(f"<script></script>{markup}") == "Shown"


def test_short_product_page_with_a_captcha_is_not_a_challenge(extractor):
    html = "<h1>Tide clock</h1><p>$ 35.00<p>A brass clock that shows the tide.<div class=g-recaptcha></div>"
    assert "brass clock" in extractor.extract_page(html).text


@pytest.mark.parametrize(
    "markup",
    [
        TOGGLE_SCRIPT,
        f"<span>Tides</span>{FOOTNOTE_SCRIPT}",
        "<script>$('pre .keyword').each(function(i, item) { $(item).html('<a>' + i + '</a>') })</script>",
        f"<div class=aside-content></div>{LIBRARY_SCRIPT}",
        f"<div id=bottom><div class=nav><a href=/1>previous</a> <a href=/3>next</a></div></div>{LIBRARY_SCRIPT}",
    ],
)
def test_small_page_is_not_rendered_for_scripts_that_add_no_text(extractor, markup):
    assert extractor(extractor.article_html + markup).pending_reason is None


@pytest.mark.parametrize(
    "markup",
    [
        f"{TOGGLE_SCRIPT}<script>toggleLabel(name)</script>",
        f"<span class=footnote title=Source>Tides</span>{FOOTNOTE_SCRIPT}",
        "<script>function fill(target) { target.innerHTML = text } fill(find())</script>",
        "<div id=out></div><script type=module>import './fill.js'</script>",
        "<div class=out></div><script>target['innerHTML'] = text</script>",
    ],
)
def test_small_page_is_rendered_for_scripts_that_may_add_text(extractor, markup):
    assert extractor(extractor.article_html + markup).pending_reason
