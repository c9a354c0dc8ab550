"""Markup patterns of documentation generators."""

import pytest

CASES = {
    "level section with a boilerplate id": (
        "<section id=pagination class=level2><h2>Pagination</h2><p>Pass a cursor.</p></section>",
        "## Pagination\n\nPass a cursor.",
    ),
    "sibling section with a boilerplate id": (
        "<div><div id=setup><h2>Setup</h2><p>Run it.</p></div><div id=filters><h2>Filters</h2><p>Narrow it.</p></div>"
        "<div id=related><h3>Related</h3><p>More for you.</p></div></div>",
        "## Setup\n\nRun it.\n\n## Filters\n\nNarrow it.",
    ),
    "property with a boilerplate id": (
        "<ul><li id=author><code>author</code>: who wrote it</li></ul>",
        "- `author`: who wrote it",
    ),
    "inline boilerplate markup in a sentence": (
        "<p>Set the <span class=tooltip>datum</span> first.</p><ol><li>Click <button>Save</button> and wait.</ol>",
        "Set the datum first.\n\n1. Click Save and wait.",
    ),
    "short question on a button": (
        "<div><button aria-expanded=false aria-controls=a>Is it free?</button><div id=a hidden>No.</div></div>",
        "Is it free?\n\nNo.",
    ),
    "checkboxes and icons in a table": (
        "<table><tr><th>Has<th>Free<th>Pro<tr><td>CSV<td><input type=checkbox disabled>"
        "<td><input type=checkbox checked disabled><tr><td>API<td><i class='fa fa-times'></i>"
        "<td><i class='fa fa-check'></i><tr><td>SSO<td><span aria-hidden=true>✗</span>"
        "<td><span aria-hidden=true>✓</span></table>",
        "| Has | Free | Pro |\n| --- | --- | --- |\n| CSV | ☐ | ☑ |\n| API | ✗ | ✓ |\n| SSO | ✗ | ✓ |",
    ),
    "numbers in a flex container": (
        "<div style='display:flex'><span>Qty</span><span>2</span><span>30</span></div>"
        "<div class=flex><span>$</span><span>12</span><span>.99</span></div>",
        "Qty 2 30\n\n$12.99",
    ),
    "read-only text fields": (
        "<textarea readonly>[tide]\n  port = 80</textarea><p>Run <input readonly value='pip install tide'></p>",
        "```\n[tide]\n  port = 80\n```\n\nRun `pip install tide`",
    ),
    "code with line elements": (
        "<div class=fragment><div class=line><span class=lineno> 1</span>f(<a href=/x>x</a>);</div>\n"
        "<div class=line>  <span class=comment>// why</span></div>\n<div class=ttc><div>A tooltip</div></div></div>",
        "```\nf(x);\n  // why\n```",
    ),
    "verse with line elements": ("<div class=line-block><div class=line>Ebb</div></div>", "Ebb"),
    "signature in columns": (
        "<table><tr><td>int add<td>(<td>int a,<tr><td><td><td>int b<td>)</table>",
        "`int add ( int a, int b )`",
    ),
    "CSS grid table": (
        "<div class=summary-table><div class=table-header>Method</div><div class=table-header>Use</div>"
        "<div>add()</div><div>Adds.</div></div>",
        "| Method | Use |\n| --- | --- |\n| add() | Adds. |",
    ),
    "sections in a list": (
        "<ul><li><section><h3>add</h3><p>Adds.</p></section></ul>",
        "### add\n\nAdds.",
    ),
    "note in a table": (
        "<div class=admonitionblock><table><tr><td>Note<td>Wet.</table></div>",
        "> Note\n>\n> Wet.",
    ),
    "image labels in a table": (
        "<table><tr><th>Port<th>Gauge<tr><td>Hull<td><img alt=Yes src=/y.png>"
        "<tr><td>Leith<td><svg aria-label=No></svg><tr><td>Wick<td><img hidden alt=Yes></table>",
        "| Port | Gauge |\n| --- | --- |\n| Hull | Yes |\n| Leith | No |\n| Wick |  |",
    ),
    "permalink": ("<h2><span><a href=#a>◆&nbsp;</a></span>add()</h2><p>Adds.</p>", "## add()\n\nAdds."),
    "labels": ("<p><span class=label>inline</span><span class=label>static</span></p>", "inline static"),
    "pagination links": (
        "<p>Next: <a href=/b accesskey=n>Ebb</a>, Up: <a href=/ accesskey=u>Tides</a></p>",
        "",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_documentation_markup_conversion(extractor, name):
    markup, markdown = CASES[name]
    assert extractor.convert_markup(markup) == markdown


def test_title_prefers_page_heading_to_site_heading(extractor):
    html = (
        "<title>Tides | Harbour manual</title><header><h1>Harbour Manual</h1></header>"
        f"<div><h2>Tides<a href=#t>#</a></h2>{extractor.paragraphs_html}</div>"
    )
    assert extractor.extract_page(html).title == "Tides"


def test_chapter_page_keeps_toc_of_other_pages(extractor):
    html = "<h1>Tides</h1><div class=toc><ul><li><a href={}>Spring tides</a></ul></div><p>On the tides.</p>"
    assert "Spring tides" in extractor.extract_page(html.format("spring.html")).text
    assert extractor.extract_page(html.format("#spring")).text == "On the tides."


def test_link_section_is_kept_on_reference_page(extractor):
    sections = (
        f"<div class=part><h2>Use</h2>{extractor.paragraphs_html}<pre>tide -h</pre></div>"
        "<div class=part><h2>See</h2><p><a href=/ebb>The manual of the ebb command</a></p></div>"
    )
    assert extractor.extract_page(f"<h1>tide</h1>{sections}").text.endswith(
        "ebb command](https://example.org/ebb)"
    )
