"""The scan before parsing requests the stylesheets that the parsed page requests."""

from hypothesis import given, seed, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.css.sheets import collect_sheets, require_linked_sheets
from lsearch.pipeline.extract.raw_document import RawDocument
from lsearch.pipeline.extract.subresources import MissingSubresourcesError
from lxml.html import document_fromstring

DOCUMENT = RawDocument("https://tides.test/a/", b"", can_fetch_subresources=True)
LINK = "<link rel=stylesheet href=ignored.css>"
MARKUP = (
    "<link rel=stylesheet href=a.css>",
    "<LINK\nHREF='é.css?a=1&amp;b=2' title='a > b' REL='Stylesheet'/>",
    "<link rel=stylesheet media=print href=print.css>",
    """<link rel=preload href=late.css onload="this.rel='stylesheet'">""",
    "<link rel=icon href=icon.png>",
    "<base href=/static/>",
    f"<!-- {LINK} -->",
    *(f"<{tag}>{LINK}</{tag}>" for tag in ("script", "noscript", "template", "textarea")),
    "<p>Tides</p>",
)


def list_requests(function, source):
    try:
        function(source, DOCUMENT)
    except MissingSubresourcesError as error:
        return error.requests
    return []


@seed(1)
@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=8).map("".join))
def test_scan_agrees_with_the_parsed_page(markup):
    html = f"<html><body>{markup}"
    expected = list_requests(collect_sheets, document_fromstring(html))
    assert list_requests(require_linked_sheets, html) == expected


@seed(1)
@settings(deadline=None, database=None)
@given(st.text(st.sampled_from("\x00\x01\ud800\uffff'\"<>= a")))
def test_malformed_tag_does_not_fail_the_scan(text):
    requests = list_requests(require_linked_sheets, f"{MARKUP[0]}<link rel=stylesheet href={text}>")
    assert requests[0].url == "https://tides.test/a/a.css"
