"""Text that scripts change on pages that appear complete, in single reads and in runs."""

import pytest

from fake_web import Response, build_article

MENU_HTML = f"<nav>{'<a href=/section>Section</a>' * 250}</nav>"
PRICE_HTML = "<p>A copy of the printed tables costs <span id=cost>{}</span> at the harbour office.</p>"
# Detection cannot tell what this script does.
OPAQUE_SCRIPT = "self['co' + 'st']['text' + 'Content'] = '42.00'"
SITE_PAGE_COUNT = 12


def build_page(content, script_html, marker="TIDES"):
    html = build_article(marker).replace("</article>", f"{content}</article>")
    return html.replace("<main>", f"{MENU_HTML}<main>").replace("</body>", f"{script_html}</body>")


def add_script(web, url, source):
    web.add_page(url, source, content_type="text/javascript")
    return f"<script src={url}></script>"


def add_site(web, build_script_html):
    return [
        web.add_page(
            f"https://shop.test/page/{index}",
            build_page(PRICE_HTML.format("12.50"), build_script_html(index), f"PAGE-{index}"),
        )
        for index in range(SITE_PAGE_COUNT)
    ]


def get_latest_texts(lsearch):
    sources = lsearch.read_sources()
    return {record["url"]: sources[record["path"]][1] for record in lsearch.read_records()}


@pytest.mark.parametrize("source", [OPAQUE_SCRIPT, f"setTimeout(() => {OPAQUE_SCRIPT}, 1500)"])
def test_placeholder_price_is_rendered(lsearch, web, source):
    html = build_page(PRICE_HTML.format("0.00"), add_script(web, "https://cdn.test/app.js", source))
    assert "costs 42.00 at" in lsearch.read_page(web.add_page("https://shop.test/", html))["text"]


@pytest.mark.parametrize("is_inline", [True, False])
def test_appended_correction_is_rendered(lsearch, web, is_inline):
    source = (
        "const note = document.createElement('p'); note.textContent = 'Correction: the gauge is on the south wall.';"
        "document.querySelector('article').appendChild(note)"
    )
    script_html = (
        f"<script>{source}</script>" if is_inline else add_script(web, "https://news.test/a.js", source)
    )
    assert (
        "south wall"
        in lsearch.read_page(web.add_page("https://news.test/", build_page("", script_html)))["text"]
    )


def test_script_that_writes_elsewhere_causes_no_rendering(lsearch, web):
    script_html = add_script(
        web, "https://news.test/menu.js", "document.querySelector('nav').append('Sign in')"
    )
    script_html += add_script(web, "https://other.test/widget.js", "")
    assert not lsearch.read_page(web.add_page("https://news.test/", build_page("", script_html)))["rendered"]
    assert not web.get_requests("other.test")


@pytest.mark.parametrize(
    "channel",
    ["new WebSocket('wss://live.test/socket')", "new Worker('/worker.js')", "new EventSource('/events')"],
)
def test_text_from_socket_or_worker_is_awaited(lsearch, web, channel):
    web.add_route("https://live.test/socket", Response("42.00", is_websocket=True, delay=0.8))
    web.add_page("https://live.test/events", "data: 42.00\n\n", content_type="text/event-stream", delay=0.8)
    add_script(web, "https://live.test/worker.js", "setTimeout(() => postMessage('42.00'), 800)")
    script_html = f"<script>{channel}.onmessage = (event) => cost.textContent = event.data</script>"
    url = web.add_page("https://live.test/", build_page(PRICE_HTML.format("12.50"), script_html))
    assert "costs 42.00 at" in lsearch.read_page(url)["text"]


def test_sample_that_differs_renders_whole_site(lsearch, web):
    script_html = add_script(web, "https://shop.test/app.js", OPAQUE_SCRIPT)
    urls = add_site(web, lambda _: script_html)
    assert lsearch.run_capture(urls)["counts"]["new"] == SITE_PAGE_COUNT
    assert all("42.00" in body for _, body in lsearch.read_sources().values())
    assert len(web.get_requests("shop.test/page/")) == SITE_PAGE_COUNT
    # The next run is too small for a sample, and must not replace a page with its served text.
    assert lsearch.run_capture(urls[:1])["counts"]["unchanged"] == 1


def test_late_sample_recaptures_unrendered_pages(lsearch, web):
    shared_script = add_script(
        web, "https://shop.test/app.js", f"if (location.pathname >= '/page/2') {OPAQUE_SCRIPT}"
    )
    urls = add_site(web, lambda _: shared_script)
    run = lsearch.run_capture(urls)
    assert run["state"] == "done"
    texts = get_latest_texts(lsearch)
    assert [url for url in urls if "42.00" in texts[url]] == urls[2:10]
    assert any(record["outcome"] == "changed" for record in lsearch.read_records())
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_matching_samples_leave_other_pages_unrendered(lsearch, web):
    script_html = add_script(web, "https://shop.test/app.js", "console.log(1)")
    lsearch.run_capture(add_site(web, lambda _: script_html))
    assert sum(record["rendered"] for record in lsearch.read_records()) == 3
    assert len(web.get_requests("shop.test/page/")) == SITE_PAGE_COUNT


def test_sample_that_fails_keeps_served_text(lsearch, web):
    script_html = add_script(web, "https://shop.test/app.js", "document.body['replace' + 'Children']()")
    assert lsearch.run_capture(add_site(web, lambda _: script_html))["counts"]["new"] == SITE_PAGE_COUNT
    assert all("12.50" in text for text in get_latest_texts(lsearch).values())


def build_list_script(root, name):
    """Return a script that appends a virtual list of 40 rows to the element `root`."""
    return f"""<script>{{
        const box = {root}.appendChild(document.createElement('div'));
        box.style = 'height:300px;overflow:auto';
        box.innerHTML = '<div style="height:1200px;box-sizing:border-box"></div>';
        (box.onscroll = () => {{
            const first = Math.floor(box.scrollTop / 30);
            box.firstChild.style.paddingTop = first * 30 + 'px';
            box.firstChild.innerHTML = Array.from({{length: 10}}, (_, index) =>
                `<div style="height:30px">Reading {name}-${{first + index}}-END of the gauge</div>`).join('');
        }})();
    }}</script>"""


def test_every_virtual_list_is_scrolled(lsearch, web):
    web.add_page("https://lists.test/frame", f"<body>{build_list_script('document.body', 'FRAME')}")
    html = (
        "<main><h1>Readings</h1><div id=first></div><div id=second></div><div id=host></div>"
        "<iframe src=/frame width=600 height=400></iframe></main>"
        + build_list_script("document.getElementById('first')", "FIRST")
        + build_list_script("second", "SECOND")
        + build_list_script("host.attachShadow({mode: 'closed'})", "SHADOW")
    )
    page = lsearch.read_page(web.add_page("https://lists.test/", html), "--timeout", 40_000)
    rows = [f"{name}-{index}-END" for name in ("FIRST", "SECOND", "SHADOW", "FRAME") for index in range(40)]
    assert [row for row in rows if page["text"].count(row) != 1] == []
    assert page["warnings"] == []
