"""Pages that require rendering. Each is read with default settings and with `--render always`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_web import HANG, Response, build_article
from fake_web.pages import build_document
from harness import Chrome, wait_until

ARTICLE = build_article("BODY-MARK").partition("<main>")[2].partition("</main>")[0]
ARTICLE_JSON = json.dumps(ARTICLE)
COMMENT_HTML = "<p>A reader wrote in with REPLY-MARK, to say that the gauge had been moved in the spring.</p>"
CONSENT_DIALOG_HTML = (
    f"<div role=dialog><p>{'We and our partners use cookies to remember your choices. ' * 15}</p>"
    "<button onclick=\"fetch('/accepted')\">Accept all</button></div>"
)


def build_script(code):
    return f"<script>{code}</script>"


def build_fetch_script(target, path="/text"):
    return build_script(f"fetch('{path}').then(r => r.text()).then(html => {target}.innerHTML = html)")


def build_iframe(source, attributes=""):
    return f"<iframe width=700 height=500 src='{source}' {attributes}></iframe>"


def build_shadow_script(mode):
    return build_script(
        "customElements.define('x-a', class extends HTMLElement { constructor() { super();"
        f"this.attachShadow({{mode: '{mode}'}}).innerHTML = '<p>BEFORE <slot></slot> AFTER</p>' }} }})"
    )


def build_virtual_list(row_count, scroll_top=0):
    return (
        "<h1>Readings</h1><div id=box style='height:300px;overflow:auto'>"
        f"<div id=rows style='position:relative;height:{row_count * 30}px'></div></div>"
    ) + build_script(
        """(box.onscroll = () => { const first = Math.floor(box.scrollTop / 30);
        rows.innerHTML = Array.from({length: 10}, (_, n) => `<div style="position:absolute;height:30px;
        top:${(first + n) * 30}px">Reading ROW-${first + n}-END of the gauge</div>`).join('') })();"""
        f"box.scrollTop = {scroll_top}"
    )


@pytest.fixture
def read_all(lsearch, web):
    """A function that reads pages concurrently, each from its own host, and returns each page or error by name."""

    def read_one(url, render, timeout):
        completed = lsearch.run_command("read", url, "--json", "--render", render, "--timeout", timeout)
        return (
            json.loads(completed.stderr)["error"]
            if completed.returncode
            else json.loads(completed.stdout)["page"]
        )

    def read_all(bodies, files=None, *, modes=("auto", "always"), timeout=40_000):
        for name, body in bodies.items():
            web.add_page(f"https://{name}.test/", build_document("Notes from the harbour", body))
            for path, response in (files or {}).items():
                web.add_route(f"https://{name}.test{path}", response)
        with ThreadPoolExecutor(8) as executor:
            futures_by_name = {
                name: [executor.submit(read_one, f"https://{name}.test/", mode, timeout) for mode in modes]
                for name in bodies
            }
        for name, futures in futures_by_name.items():
            outcomes = [(future.result().get("text"), future.result().get("code")) for future in futures]
            assert outcomes.count(outcomes[0]) == len(modes), name
        return {name: futures[0].result() for name, futures in futures_by_name.items()}

    return read_all


def assert_pages_complete(pages, *markers):
    for name, page in pages.items():
        assert "text" in page, (name, page)
        assert [page["text"].count(marker) for marker in markers] == [1] * len(markers), (name, page["text"])
        assert page["text"].count("next high water") == 1, name
        assert page["warnings"] == [] and "Loading" not in page["text"], (name, page)


def test_renderer_waits_for_app_shell_content(read_all, web):
    pages = read_all(
        {
            "fetched": "<div id=root>Loading...</div>" + build_fetch_script("root"),
            "module": "<div id=app></div><script type=module src=/app.js></script>",
            "skeleton": f"<main id=m>{'<div class=skeleton></div>' * 4}</main>" + build_fetch_script("m"),
            "animated": build_script(
                f"requestAnimationFrame(() => {{ if (!document.hidden) document.body.innerHTML = {ARTICLE_JSON} }})"
            ),
            "frames": "<p id=n></p>"
            + build_script(
                "let left = 40; (function step() { n.append('.');"
                f"left-- ? requestAnimationFrame(step) : document.body.innerHTML = {ARTICLE_JSON} }})()"
            ),
            "consent": f"{CONSENT_DIALOG_HTML}<main id=m aria-hidden=true></main>"
            + build_script(f"setTimeout(() => m.innerHTML = {ARTICLE_JSON}, 600)"),
            "rewritten": build_script(
                f"onload = () => {{ document.write({ARTICLE_JSON}); document.close() }}"
            ),
        },
        {
            "/text": Response(ARTICLE, delay=1.5),
            "/app.js": Response("import('/view.js')", content_type="text/javascript"),
            "/view.js": Response(
                f"app.innerHTML = {ARTICLE_JSON}", content_type="text/javascript", delay=0.5
            ),
        },
    )
    assert_pages_complete(pages, "BODY-MARK")
    assert all(page["rendered"] and "cookies" not in page["text"] for page in pages.values())
    assert not web.get_requests("consent.test/accepted")


def test_renderer_waits_for_deferred_text(read_all):
    insert_script = f"late.innerHTML = '{COMMENT_HTML}'"
    deferred_html = f"<main>{ARTICLE}<div id=late></div></main>"
    placeholder_html = deferred_html.replace("late>", "late>Loading replies…")
    pages = read_all(
        {
            "placeholder": placeholder_html + build_fetch_script("late"),
            "unannounced": deferred_html + build_fetch_script("late"),
            "timer": deferred_html + build_script(f"setTimeout(() => {insert_script}, 900)"),
            "chain": deferred_html
            + build_script(
                f"const nap = () => new Promise(r => setTimeout(r, 300)); nap().then(nap).then(() => {insert_script})"
            ),
            "scrolled": placeholder_html.replace("<article>", "<article style='height:2500px'>")
            + build_script(
                f"new IntersectionObserver(([e]) => {{ if (e.isIntersecting) {insert_script} }}).observe(late)"
            ),
        },
        {"/text": Response(COMMENT_HTML, delay=2)},
    )
    assert_pages_complete(pages, "BODY-MARK", "REPLY-MARK")


def test_meta_refresh_and_script_redirects_are_followed(read_all):
    pages = read_all(
        {
            "refresh": "<meta http-equiv=refresh content='1;url=/new'>Moved",
            "replace": build_script("location.replace('/new')"),
            "delayed": "<p>This page has moved.</p>"
            + build_script("setTimeout(() => location.href = '/new', 700)"),
            "external": "<script src=/go.js></script>",
        },
        {
            "/new": Response(build_article("BODY-MARK")),
            "/go.js": Response("location = '/new'", content_type="text/javascript"),
        },
    )
    assert_pages_complete(pages, "BODY-MARK")
    for name, page in pages.items():
        assert (page["requested_url"], page["url"]) == (f"https://{name}.test/", f"https://{name}.test/new")


def test_shadow_dom_is_inlined_in_document_order(read_all):
    build_declarative_shadow = (
        "<x-a><template shadowrootmode={}><p>BEFORE <slot></slot> AFTER</p></template>SLOT</x-a>".format
    )
    host = "<x-a>SLOT<b slot=nowhere>UNSLOTTED</b></x-a>"
    pages = read_all(
        {
            "open": f"<main>{ARTICLE}{host}</main>{build_shadow_script('open')}",
            "closed": f"<main>{ARTICLE}{host}</main>{build_shadow_script('closed')}",
            "declared": f"<main>{ARTICLE}{build_declarative_shadow('closed')}</main>",
        }
    )
    assert_pages_complete(pages, "BEFORE SLOT AFTER", "SLOT")


def test_content_frames_are_inlined_in_document_order(read_all, web):
    web.add_page(
        "https://elsewhere.test/docs/body", ARTICLE.replace("the ledger", "<a href=next>the ledger</a>")
    )
    web.add_page("https://elsewhere.test/shell", "<div id=root></div>" + build_fetch_script("root"))
    web.add_page("https://elsewhere.test/text", ARTICLE, delay=0.7)
    web.add_page("https://between.test/", build_iframe("https://elsewhere.test/shell"))
    ad_frames = (
        "<iframe src=/offer width=1 height=1></iframe><div class=ad-slot>" + build_iframe("/offer") + "</div>"
    )
    pages = read_all(
        {
            "own": f"<h1>Manual</h1>{build_iframe('/body')}{ad_frames}",
            "foreign": f"<h1>Manual</h1>{build_iframe('https://elsewhere.test/docs/body', 'sandbox')}",
            "nested": f"<h1>Manual</h1>{build_iframe('https://between.test/')}",
            "inside": f"<main>{ARTICLE}<div style='height:9000px'></div>"
            f"{build_iframe('/reply', 'loading=lazy')}</main>",
        },
        {
            "/body": Response(build_article("BODY-MARK"), delay=0.5),
            "/offer": Response(build_article("ADVERT")),
            "/reply": Response(COMMENT_HTML),
        },
    )
    assert_pages_complete(pages, "BODY-MARK")
    assert "(https://elsewhere.test/docs/next)" in pages["foreign"]["text"]
    assert "REPLY-MARK" in pages["inside"]["text"]


def test_hidden_text_is_excluded_and_collapsed_text_is_included(read_all):
    rules = {
        "gone": "display: none",
        "unseen": "visibility: hidden",
        "away": "position: absolute; left: -9999px",
        "clipped": "position: absolute; width: 1px; height: 1px; overflow: hidden",
        "flat": "height: 0; overflow: hidden",
        "tiny": "font-size: 0",
        "clear": "opacity: 0",
    }
    hidden_html = "".join(
        f"<p class={name}>A sentence that is HIDDEN as {name}, from all readers.</p>" for name in rules
    )
    included_html = (
        "<details><summary>More</summary><p>A FOL<wbr>DED remark about the gauge on the wall.</p></details>"
        "<button role=tab>Shell</button>"
        "<div role=tabpanel class=gone><pre><code>INACTIVE = 1</code></pre><p class=gone>HIDDEN</p></div>"
        "<div class=unseen>HIDDEN<p style='visibility: visible'>A remark that is SHOWN after all.</p></div>"
        "<p class=fade>A remark that FADES in as the reader comes to it.</p>"
        "<p>It is <math><msup><mn>10</mn><mn>-4</mn></msup></math> where a &lt;b &amp;amp; c.</p>"
    )
    css = (
        "".join(f".{name} {{ {rule} }}" for name, rule in rules.items())
        + ".fade { opacity: 0; transition: 1s }"
    )
    body = f"<link rel=stylesheet href=/site.css><main>{ARTICLE}{hidden_html}{included_html}</main>"
    pages = read_all(
        {"styled": body}, {"/site.css": Response(css, content_type="text/css", delay=0.3)}, modes=["always"]
    )
    assert_pages_complete(pages, "FOLDED", "INACTIVE", "SHOWN", "FADES", "10^{-4}", "amp; c")
    assert "HIDDEN" not in pages["styled"]["text"]


def test_page_hiding_its_content_is_read_fully_or_has_warning(read_all):
    paragraphs = "".join(
        f"<p class=later>On day {n} the gauge was read at dawn and again at dusk.</p>" for n in range(80)
    )
    tall_html = f"<main style='min-height:3000px'>{ARTICLE}{paragraphs}{COMMENT_HTML}</main>"
    build_hiding_style = "<style id=veil>{} {{ display: none }}</style>".format
    pages = read_all(
        {
            "lifted": build_hiding_style(".later")
            + tall_html
            + build_script("onscroll = () => veil.remove()"),
            "broken": build_hiding_style("main")
            + f"<p>Free delivery today.</p>{tall_html}<script src=/missing.js></script>",
            "kept": build_hiding_style(".later") + tall_html,
        },
        modes=["always"],
    )
    assert {name: ("day 79" in page["text"], page["warnings"]) for name, page in pages.items()} == {
        "lifted": (True, []),
        "broken": (True, ["still_loading"]),
        "kept": (False, ["still_loading"]),
    }


def test_virtual_list_returns_all_rows_or_warning(read_all):
    def build_infinite_scroll(max_rows):
        return "<h1>Readings</h1><main id=feed></main>" + build_script(
            f"""let n = 0; (onscroll = () => {{
            if (n < {max_rows} && scrollY + innerHeight > document.body.scrollHeight - 200) for (let i = 0; i < 10; i++)
            feed.insertAdjacentHTML('beforeend', `<p style="height:120px">Reading ROW-${{n++}}-END of the gauge</p>`)
            }})()"""
        )

    finite_lists = {
        "virtual": build_virtual_list(60),
        "rewound": build_virtual_list(60, 1500),
        "feed": build_infinite_scroll(60),
    }
    pages = read_all(
        finite_lists | {"vast": build_virtual_list(100_000), "endless": build_infinite_scroll(10**9)},
        modes=["auto"],
    )
    for name, page in pages.items():
        rows = [int(row.partition("-END")[0]) for row in page["text"].split("ROW-")[1:]]
        assert rows == list(range(60 if name in finite_lists else max(10, len(rows)))), name
        assert page["warnings"] == ([] if name in finite_lists else ["virtual_list"]), name


def test_never_idle_page_is_read_before_deadline(read_all, web):
    dialog_script = (
        "alert(1); confirm('Delete?') && fetch('/deleted'); onbeforeunload = e => e.preventDefault()"
    )
    complete_pages = {
        "dialogs": build_script(dialog_script) + ARTICLE,
        "picture": f"{ARTICLE}<img src=/never>",
        "polling": ARTICLE + build_script("setInterval(() => fetch('/poll'), 100)"),
    }
    partial_pages = {
        "spinner": (f"<main>{ARTICLE}<div id=replies>Loading replies…</div></main>", "still_loading"),
        "stalled": (f"<script src=/never></script>{ARTICLE}", "still_loading"),
        "unanswered": (ARTICLE + build_script("fetch('/never')"), "still_loading"),
        "missing": (ARTICLE + build_iframe("/gone"), "unread_frame"),
    }
    bodies = complete_pages | {name: body for name, (body, _) in partial_pages.items()}
    files = {"/never": HANG, "/gone": Response("<p>No such thing is on this server.</p>", 404)}
    # This timeout exceeds the harness's, so the test fails if a read waits for the deadline.
    pages = read_all(bodies, files, modes=["always"], timeout=600_000)
    assert_pages_complete({name: pages[name] for name in complete_pages}, "BODY-MARK")
    for name, (_, warning) in partial_pages.items():
        assert (pages[name]["text"], pages[name]["warnings"]) == (pages["picture"]["text"], [warning]), name
    assert not web.get_requests("dialogs.test/deleted")


def test_unusable_rendered_content_returns_typed_error(read_all):
    def build_app_shell(html):
        return "<div id=root></div>" + build_script(
            f"setTimeout(() => root.innerHTML = {json.dumps(html)}, 100)"
        )

    pages = read_all(
        {
            "never": "<div id=root>Loading...</div>" + build_script("0"),
            "consent": build_app_shell(CONSENT_DIALOG_HTML),
            "wall": build_app_shell("<p>Confirm you are human to continue.</p>"),
            "login": build_app_shell(
                "<form><input name=user><input type=password><button>Go</button></form>"
            ),
            "loop": "<meta http-equiv=refresh content='0;url=/back'>",
            "download": build_script("location = '/a.zip'"),
        },
        {
            "/back": Response("<meta http-equiv=refresh content='0;url=/'>"),
            "/a.zip": Response(b"PK", content_type="application/zip"),
        },
        modes=["auto"],
    )
    assert {name: page.get("code") for name, page in pages.items()} == {
        "never": "empty",
        "consent": "empty",
        "wall": "blocked",
        "login": "login_required",
        "loop": "network_error",
        "download": "unsupported",
    }


def test_infinite_script_loop_is_stopped_at_deadline(read_all, chrome):
    tabs = chrome.list_tabs().keys()
    pages = read_all(
        {
            "after": ARTICLE + build_script("onload = () => setTimeout(() => { for (;;); })"),
            "before": "<div id=root></div>" + build_script("for (;;);"),
        },
        modes=["always"],
        timeout=4500,
    )
    assert "BODY-MARK" in pages["after"]["text"] and pages["after"]["warnings"] == ["still_loading"]
    assert pages["before"]["code"] == "timeout"
    wait_until(lambda: chrome.list_tabs().keys() <= tabs)
    assert_pages_complete(read_all({"next": ARTICLE}, modes=["always"]), "BODY-MARK")


def test_background_tab_renders_as_visible(fresh_lsearch, web, chrome_executable, display, tmp_path):
    visibility_gated_script = (
        f"requestAnimationFrame(() => {{ if (!document.hidden) document.body.innerHTML = {ARTICLE_JSON} }})"
    )
    narrow_viewport_style = "<style>@media (max-width: 1000px) { body > * { display: none } }</style>"
    with (
        Chrome(chrome_executable, tmp_path / "headed", "--window-size=600,500", display=display) as chrome,
        chrome.open_user_tab(
            web.add_page("https://mail.test/", build_article("MAIL"))
        ) as evaluate_in_user_tab,
    ):
        evaluate_in_user_tab("hidings = 0; document.onvisibilitychange = () => hidings++")
        fresh_lsearch.run_json("connect", chrome.port)
        assert (
            "BODY-MARK"
            in fresh_lsearch.read_page(
                web.add_page(
                    "https://shy.test/", narrow_viewport_style + build_script(visibility_gated_script)
                )
            )["text"]
        )
        list_page = fresh_lsearch.read_page(
            web.add_page("https://list.test/", build_virtual_list(60)), "--timeout", 40_000
        )
        assert (list_page["text"].count("ROW-"), list_page["warnings"]) == (60, [])
        assert evaluate_in_user_tab("[hidings, innerWidth <= 600]") == [0, True]
