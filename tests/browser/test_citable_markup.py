"""Images, footnotes and layout reach the Markdown alike from a served and from a rendered page."""

import json

from extract.conftest import DocumentExtractor
from extract.test_layout_markup import CASES

FIGURES = (
    "<figure><img alt=Range src=/s.png srcset='/s.png 400w, /range.png 900w'>"
    "<figcaption>Figure 1.</figcaption></figure>"
    "<p><img alt='' src='data:,' data-src=/gauge.png></p>"
    "<p><picture><source srcset=/picture.png><img alt=Pier></picture></p>"
    "<p><img alt=Mud><noscript><img alt=Mud src=/fallback.png></noscript></p>"
    "<p>The rate <img src=/r.svg alt='\\frac{k}{T}'> holds<sup><a href=#fn1>1</a></sup> in winter.</p>"
)


def add_page(web, url, markup, note="Except at neap tides."):
    article = f"<article>{DocumentExtractor.article_html}{markup}</article>"
    return web.add_page(url, f"<!doctype html><meta charset=utf-8>{article}<ol><li id=fn1>{note}</ol>")


def test_served_and_rendered_pages_have_the_same_markup(lsearch, web):
    cases = [case for name, case in CASES.items() if name != "tabs in a nav"]
    url = add_page(
        web, "https://markup.test/", FIGURES + "".join(f"<div>{markup}</div>" for markup, _ in cases)
    )
    served, rendered = (lsearch.read_page(url, "--render", mode) for mode in ("never", "always"))
    assert served["text"] == rendered["text"]
    expected_parts = [
        "![Range](https://markup.test/range.png)\n\nFigure 1.",
        "![](https://markup.test/gauge.png)",
        "![Pier](https://markup.test/picture.png)",
        "![Mud](https://markup.test/fallback.png)",
        "The rate $\\frac{k}{T}$ holds[^1] in winter.",
        "[^1]: Except at neap tides.",
        *(expected.replace("example.org", "markup.test") for _, expected in cases),
    ]
    assert [part for part in expected_parts if part not in served["text"]] == []
    assert ".png" not in json.dumps(served["links"]) + lsearch.read_page(url, "--format", "text")["text"]
