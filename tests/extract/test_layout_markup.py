"""Meaning that a page conveys by layout or style is written as Markdown."""

import pytest

TABS = "**apt**\n\n```\none\n```\n\n**dnf**\n\n```\ntwo\n```"
CODE = "```\nif a:\n\n    b\n```"
LINES = list(enumerate(["if a:", "", "    b"], 1))
CASES = {
    "ARIA tabs": (
        "<div role=tablist><button role=tab aria-controls=a>apt</button><button role=tab aria-controls=b>dnf</button>"
        "</div><div role=tabpanel id=a><pre>one</pre></div><div role=tabpanel id=b hidden><pre>two</pre></div>",
        TABS,
    ),
    "tabs in a nav": (
        "<nav><ul class='nav nav-tabs' role=tablist><li><a href=#a>apt</a><li><a href=#b>dnf</a></ul></nav>"
        "<div class=tab-content><div id=a><pre>one</pre></div><div id=b><pre>two</pre></div></div>",
        TABS,
    ),
    "radio tabs": (
        "<div class=tabbed-set><div class=tabbed-labels><label>apt</label><label>dnf</label></div>"
        "<div class=tabbed-content><div><pre>one</pre></div><div><pre>two</pre></div></div></div>",
        TABS,
    ),
    "code rows with cell classes": (
        "<table>" + "".join(f"<tr><td><td class=blob-code>{line}" for _, line in LINES) + "</table>",
        CODE,
    ),
    "numbered code rows": (
        "<table class=highlight>" + "".join(f"<tr><td>{n}<td>{line}" for n, line in LINES) + "</table>",
        CODE,
    ),
    "table of codes": (
        "<table><tr><td>200<td class=code>OK<tr><td>410<td class=code>Gone</table>",
        "|  |  |\n| --- | --- |\n| 200 | OK |\n| 410 | Gone |",
    ),
    "aligned equations": (
        "<table class=ltx_equationgroup><tr><td><math alttext=a></math><td><math alttext='=|b|'></math><td>(2a)"
        "<tr><td><td><math alttext='=c'></math><td></table>",
        "$$a =|b|$$\n\n(2a)\n\n$$=c$$",
    ),
    "lists in cells": (
        "<table><tr><th>Fruit<br>Sold<th>Mass<tr><td><ul><li>pear<li>fig</ul>Quince<br>Plum<td>5<br>(kg)</table>",
        "| Fruit Sold | Mass |\n| --- | --- |\n| pear; fig; Quince; Plum | 5 (kg) |",
    ),
    "strikethrough in a stylesheet": (
        "<style>.p{text-decoration:red line-through} .new{text-decoration:none}</style>"
        "<p>Now <span class=p>$48</span> <span class='p new'>36 euros</span>.</p><div class=p><p>Old offer</p></div>",
        "Now ~~$48~~ 36 euros.\n\n~~Old offer~~",
    ),
    "ruby": ("<p><ruby>食<rp>(</rp><rt>た</rt><rp>)</rp></ruby>べる</p>", "食べる"),
    "signature and term": (
        "<dl><dt class='sig sig-object'><em>class </em><span>a.</span><span>B</span>(<em>*c</em>)"
        "<a href=/s>[source]</a><dd><dl><dt>--all <em>x</em><dd>Text.</dl></dl>",
        "`class a.B(*c)` [\\[source\\]](https://example.org/s)\n\n**--all x**\n\nText.",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_layout_is_converted(extractor, name):
    markup, expected = CASES[name]
    assert extractor.convert_markup(markup) == expected
