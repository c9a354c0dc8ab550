"""Text that no reader can reach is left out, whether an attribute or a stylesheet hides it."""

import json

import pytest

from fake_web import HANG, RESET, build_article, build_redirect
from hidden_text_cases import HIDDEN_CASES, VISIBLE_CASES, combine_cases

PROSE = "".join(
    f"<p>On day {day} the harbour gauge was read at dawn and again at dusk, and both readings agreed.</p>"
    for day in range(30)
)


def add_sheet(web, url, css):
    web.add_page(url, css, content_type="text/css")


def add_article(web, url, markup, sheets=("/site.css",)):
    links = "".join(f"<link rel=stylesheet href={sheet}>" for sheet in sheets)
    return web.add_page(
        url, f"<!doctype html><title>Tides</title>{links}<main><h1>Tides</h1>{PROSE}{markup}</main>"
    )


@pytest.mark.parametrize("mode", ["never", "always"])
def test_only_reachable_text_is_read(lsearch, web, mode):
    hidden_css, hidden_markup, hidden_markers = combine_cases(HIDDEN_CASES, "hidden")
    visible_css, visible_markup, visible_markers = combine_cases(VISIBLE_CASES, "shown")
    add_sheet(
        web,
        f"https://{mode}.test/site.css",
        f"@import 'css/a.css'; {visible_css} .row span {{ display: block }}",
    )
    add_sheet(web, f"https://{mode}.test/css/a.css", hidden_css)
    markup = f"{hidden_markup}{visible_markup}<p class=row>Tide<span>Height</span><span>Metres</span></p>"
    page = lsearch.read_page(add_article(web, f"https://{mode}.test/", markup), "--render", mode)
    assert [marker for marker in hidden_markers if marker in page["text"]] == []
    assert [marker for marker in visible_markers if marker not in page["text"]] == []
    assert "Tide Height Metres" in page["text"]
    assert "ls -l" in page["text"]


def test_covered_text_is_left_out_and_text_that_a_script_shows_is_kept(lsearch, web):
    css = ".box { position: relative } .lid { position: absolute; inset: 0; background: white } .late { display: none }"
    add_sheet(web, "https://covered.test/site.css", css)
    covered = "<div class=box><p>A COVERED sentence.</p><div class=lid></div></div>"
    late = "<div class=late><p>A LATE sentence.</p></div><script src=https://cdn.test/show.js></script>"
    web.add_page(
        "https://cdn.test/show.js",
        "document.querySelector('.late').className = ''",
        content_type="text/javascript",
    )
    assert "COVERED" not in lsearch.read_page(add_article(web, "https://covered.test/a", covered))["text"]
    assert "LATE" in lsearch.read_page(add_article(web, "https://covered.test/b", late))["text"]


def test_capture_fetches_each_sheet_once(lsearch, web):
    add_sheet(web, "https://once.test/site.css", ".x { display: none }")
    markup = "<link rel=stylesheet media=print href=/print.css><p>Page {}.<span class=x>HIDDEN</span></p>"
    lsearch.run_capture(
        [add_article(web, f"https://once.test/{index}", markup.format(index)) for index in range(5)]
    )
    assert ["HIDDEN" in body for _, body in lsearch.read_sources().values()] == [False] * 5
    assert [request.url_path for request in web.requests if request.url.endswith(".css")] == ["/site.css"]


def test_sheet_requests_have_no_more_authority_than_the_page(lsearch, web):
    cookies = [("Set-Cookie", f"{name}=1; SameSite={name}; Secure") for name in ("Lax", "Strict")]
    for host in ("own.test", "other.test"):
        lsearch.read_page(web.add_page(f"https://{host}/login", build_article("LOGIN"), headers=cookies))
        add_sheet(web, f"https://{host}/site.css", f".{host[:3]} {{ display: none }}")
    web.add_route("https://own.test/moved.css", build_redirect("https://denied.test/b.css"))
    lsearch.run_json("policy", "block", "denied.test")
    sheets = ("/site.css", "https://other.test/site.css", "https://denied.test/a.css", "/moved.css")
    url = add_article(web, "https://own.test/", "<p class=own>HIDDEN</p><p class=oth>HIDDEN</p>", sheets)
    assert "HIDDEN" not in lsearch.read_page(url)["text"]
    [own], [other] = web.get_requests("own.test/site.css"), web.get_requests("other.test/site.css")
    for request in (own, other):
        assert [request.headers.get(name) for name in ("Cookie", "Referer", "Origin")] == [None, None, "null"]
    assert web.get_requests("denied.test") == []


def test_failing_sheets_do_not_fail_the_page(lsearch, web):
    web.add_route("https://slow.test/hang.css", HANG)
    web.add_route("https://slow.test/reset.css", RESET)
    add_sheet(web, "https://slow.test/site.css", "@import '/site.css'; .x { display: none }")
    sheets = ("/hang.css", "/reset.css", "/missing.css", "/site.css")
    text = lsearch.read_page(add_article(web, "https://slow.test/", "<p class=x>HIDDEN</p>", sheets))["text"]
    assert "On day 29" in text
    assert "HIDDEN" not in text


def test_snapshot_omits_hidden_text(lsearch, web):
    styles = ("color:white", "font-size:1px", "opacity:0", "position:absolute;left:-9999px")
    spans = "".join(f"<span style={style}>HIDDEN</span>" for style in styles)
    markup = f"<p>{spans}</p><a href=/next>Next&#xE0041; page{spans}</a>"
    lsearch.run_json("open", add_article(web, "https://snapshot.test/", markup, ()))
    elements = lsearch.run_json("snapshot", "--all")["snapshot"]["elements"]
    assert "HIDDEN" not in json.dumps(elements)
    assert [element["text"] for element in elements if element["tag"] == "a"] == ["Next page"]
