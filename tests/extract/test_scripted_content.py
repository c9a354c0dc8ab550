"""Placeholder values, and scripts that write to the content of a page that appears complete."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.detection.script_targets import find_script_targets
from lsearch.pipeline.extract.detection.script_urls import select_own_script_urls
from lsearch.pipeline.extract.raw_document import Subresource, SubresourceRequest

CONTENT_HTML = (
    "<p>A copy costs <span id=cost class='amount large' data-sku=tables>12.50</span> at the office.</p>"
    "<p id=erratum hidden></p><ul id=notes><li>The tables are printed in March.</li></ul>"
)
WRITING_SCRIPTS = [
    "document.getElementById('cost').textContent = '42.00'",
    "cost.innerText = format(42)",
    'document.querySelector("main .amount")?.replaceChildren(value)',
    "document.getElementsByClassName('amount')[0].innerHTML = value",
    "document.querySelector('[data-sku=\"tables\"]').firstChild.nodeValue = value",
    "const node = document.querySelector('#cost'); load().then((value) => { node.textContent = value })",
    "var a=1,e=document.getElementById('cost');e&&(e.textContent=t)",
    "document.querySelectorAll('.amount').forEach((node) => { node.textContent = prices[node.id] })",
    "for (const node of document.querySelectorAll('[data-sku]')) node.textContent = value",
    "var all = document.querySelectorAll('.amount'); for (i in all) all[i].textContent = value",
    "$('.amount').each(function () { $(this).text(value) })",
    "jQuery(function ($) { $('#notes')\n  .append('<li>Correction</li>') })",
    "$('<li>Correction</li>').appendTo('#notes')",
    "const byId = (id) => document.getElementById(id); byId('cost').textContent = value",
    "function setText(id, text) { document.getElementById(id).textContent = text } setText('cost', value)",
    "document.getElementById('cos' + suffix).textContent = value",
    "const note = document.createElement('p'); note.textContent = text; document.querySelector('main').append(note)",
    "document.querySelector('h1').insertAdjacentHTML('afterend', '<p>Correction</p>')",
    "const note = document.getElementById('erratum'); note.textContent = text; note.hidden = false",
    "new WebSocket(url).onmessage = (event) => { cost.textContent = event.data }",
    "this.output = document.getElementById('cost'); this.output.textContent = value",
]
IDLE_SCRIPTS = [
    "track(document.getElementById('cost').textContent)",
    "if (cost.textContent == '') report()",
    "document.getElementById('year').textContent = 2027",
    "document.querySelector('nav .amount').textContent = value",
    "button.addEventListener('click', () => { cost.textContent = convert(')') })",
    "button.onclick = function () { cost.textContent = value }",
    "$('select').on('change', function () { $('#cost').text(value) })",
    "function convert() { cost.textContent = value }",
    "cost.outerHTML = '<div class=wide>' + cost.outerHTML + '</div>'",
    "// cost.textContent = value",
    "const copy = document.createElement('button'); document.querySelector('main').append(copy)",
    "$('main').append('<img src=/pixel>')",
    "document.querySelector('main').classList.add('ready'); parameters.append('a', 1)",
    "const cost = document.createElement('div'); cost.textContent = value",
]


def build_subresources(source):
    url = "https://example.org/site.js"
    return {SubresourceRequest(url, "script"): Subresource(url, source.encode(), source)}


def get_pending_reasons(extractor, script):
    """Return the reasons for `script` as an inline script and as an external one."""
    return [
        extractor(extractor.build_large_page(CONTENT_HTML) + f"<script>{script}</script>").pending_reason,
        extractor(
            extractor.build_large_page(CONTENT_HTML), subresources=build_subresources(script)
        ).pending_reason,
    ]


@pytest.mark.parametrize("script", WRITING_SCRIPTS)
def test_script_that_writes_to_content_triggers_rendering(extractor, script):
    assert get_pending_reasons(extractor, script) == ["script writes text"] * 2


@pytest.mark.parametrize("script", IDLE_SCRIPTS)
def test_script_that_leaves_content_unchanged_is_ignored(extractor, script):
    assert get_pending_reasons(extractor, script) == [None, None]


def test_function_called_by_another_script_triggers_rendering(extractor):
    html = extractor.build_large_page(CONTENT_HTML) + "<script>convert()</script>"
    assert extractor(
        html, subresources=build_subresources("function convert() { cost.textContent = value }")
    ).pending_reason


@pytest.mark.parametrize(
    ("markup", "is_placeholder"),
    [
        ("<span id=cost>0.00</span>", True),
        ("<span class=price>$0.00</span>", True),
        ("<span class=product-price>0,00 €</span>", True),
        ("<b id=level>--</b>", True),
        ("<span data-count=500>0</span>", True),
        ("<time id=next>--:--</time>", True),
        ("<span x-text=level></span>", True),
        ("<span class=price>$10.00</span>", False),
        ("<b>0.00</b>", False),
        ("<span class=dash>—</span>", False),
        ("<code><span id=literal>0.00</span></code>", False),
    ],
)
def test_placeholder_value_triggers_rendering(extractor, markup, is_placeholder):
    html = extractor.build_large_page(
        f"<p>The office gives this figure for today: {markup} and no other.</p>"
    )
    assert extractor(html).pending_reason == ("placeholder value" if is_placeholder else None)
    assert extractor(html, rendered=True).page.warnings == []


def test_only_last_own_scripts_are_selected():
    sources = [
        "/a.js",
        "/b.js",
        "//static.example.org/c.js?v=1&amp;x",
        "d.js",
        "/jquery.js",
        "//other.org/e.js",
    ]
    body = "".join(f"<script defer src='{source}'></script>" for source in sources).encode()
    assert select_own_script_urls(body, "https://www.example.org/docs/") == [
        "https://www.example.org/docs/d.js",
        "https://static.example.org/c.js?v=1&x",
        "https://www.example.org/b.js",
    ]


SCRIPT_FRAGMENTS = sorted({part for script in WRITING_SCRIPTS + IDLE_SCRIPTS for part in script.split()})


@seed(0)
@settings(deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*SCRIPT_FRAGMENTS, *"()[]{}'\"`\\\n. "]), max_size=40).map("".join))
def test_malformed_script_yields_page_or_pending_reason(extractor, script):
    result = extractor(
        extractor.article_html + CONTENT_HTML + "<script src=/site.js></script>",
        subresources=build_subresources(script),
    )
    assert result.page or result.pending_reason == "script writes text"
    assert not find_script_targets(f"/* no write */ {script.replace('.', ' ')}")
