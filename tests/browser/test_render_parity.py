"""Default settings and `--render always` give the same text."""

PARAGRAPHS_HTML = "".join(
    f"<p>On day {day} the gauge was read at dawn and again at dusk, and both readings agreed.</p>"
    for day in range(12)
)
PAGE_HTML = f"""<!doctype html><title>Tides</title><style>.inherited {{ display: none }}</style>
<div>Harbour office</div><main><h1>Tides</h1>{PARAGRAPHS_HTML}
<p>See <a href=/neap><em><a href=/neap>neap tides</a></em></a>.<br></br>Then the table.</p>
<table><tr><td onclick="show('inherited')">Gauge<td>Unit<tr><td>depth<td>metres<tr class=inherited><td>height<td>feet
</table><svg>{"<path d='M0 0'/>" * 250}</svg></main><div>The office opens at nine.</div>"""


def test_served_and_rendered_texts_are_equal(lsearch, web):
    served = lsearch.read_page(web.add_page("https://tides.test/served", PAGE_HTML))
    rendered = lsearch.read_page(web.add_page("https://tides.test/rendered", PAGE_HTML), "--render", "always")
    assert (served["rendered"], rendered["rendered"]) == (False, True)
    assert "height" in served["text"]
    assert served["text"] == rendered["text"]
