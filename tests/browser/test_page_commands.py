"""Page commands and their edge cases."""

import base64
import email
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.models.control_requests import DisconnectRequest
from PIL import Image

from fake_web import HANG, RESET, Response, build_article, build_redirect, member_site
from fake_web.pages import build_document
from harness import wait_until

APP_URL, BLOCKED_URL = "https://app.test/", "https://secret.test/inbox"
SHADOW_DOM_HTML = """<x-card><b>Slotted</b></x-card><script>
document.querySelector("x-card").attachShadow({ mode: "open" }).innerHTML =
  `<p>In the shade</p><input aria-label=Depth><button onclick="this.remove()"><slot></slot></button>`</script>"""


class PageDriver:
    def __init__(self, lsearch, web):
        self._lsearch, self._web = lsearch, web

    def __call__(self, command, timeout=15, **arguments):
        return self._lsearch.create_client(timeout=timeout).page(command, **arguments)

    def open_html(self, body, url=APP_URL):
        return self("open", url=self._web.add_page(url, build_document("App", body)))

    def evaluate_expression(self, expression, **options):
        return self("eval", expression=expression, **options)["value"]

    def capture_error(self, command, **arguments):
        with pytest.raises(LsearchError) as exception_info:
            self(command, **arguments)
        return exception_info.value


@pytest.fixture
def page(lsearch, web, chrome):
    initial_tabs = chrome.list_tabs().keys()
    yield PageDriver(lsearch, web)
    lsearch.create_client().send_request(DisconnectRequest("custom"))
    wait_until(lambda: chrome.list_tabs().keys() <= initial_tabs)


def test_input_events_are_trusted_and_support_every_field_type(page):
    html = """<input id=a value=old><input id=n type=number value=4><input id=d type=date><input id=c type=checkbox>
      <textarea id=t>one\ntwo</textarea><div id=e contenteditable>draft</div><input id=off readonly>
      <p id=h>Hover</p><select id=s><option>One<option value=2>Two</select>
      <script>seen = []; for (const type of ["keydown", "input", "mousedown", "click", "mouseover"])
        addEventListener(type, (event) => seen.push(`${type} ${event.isTrusted}`))</script>"""
    page.open_html(html)
    for command, element, value, expected in [
        ("fill", "#a", "", ""),
        ("type", "#a", "Né 潮🌊 +'\"", "Né 潮🌊 +'\""),
        ("type", "#n", "2", "42"),
        ("type", "#t", "\nthree", "one\ntwo\nthree"),
        ("fill", "#e", "final", "final"),
        ("type", "#e", "!", "final!"),
        ("fill", "#a", "tide", "tide"),
    ]:
        assert page(command, element=element, value=value)["result"] == {"value": expected}
    for key in ("Control+a", "x", "Shift+y", "ArrowLeft", "backspace", "+", "Tab"):
        page("press", key=key)
    assert page.evaluate_expression("[a.value, document.activeElement.id]") == ["+Y", "n"]
    page("click", element="#c")
    assert page("hover", element="#h")["result"] == {"hovered": True}
    assert page.evaluate_expression("[c.checked, h.matches(':hover')]") == [True, True]
    assert set(page.evaluate_expression("seen")) == {
        f"{event_type} true" for event_type in ("keydown", "input", "mousedown", "click", "mouseover")
    }

    assert page("fill", element="#d", value="2027-01-31")["result"] == {"value": "2027-01-31"}
    for element in ("#d", "#c", "#off"):
        assert element in page.capture_error("fill", element=element, value="soon", timeout=1).message
    assert page.evaluate_expression("[d.value, off.value]") == ["2027-01-31", ""]
    assert page("fill", element="#s", value="Two")["result"] == {"value": "2"}
    assert page.capture_error("press", key="Hyper+x").code == "invalid_argument"


def test_click_waits_for_element_and_navigation(page, web):
    web.add_page("https://app.test/next", build_document("Next", "Arrived"), delay=0.3)
    page.open_html("""<p style="height: 3000px"></p><div id=veil style="position: fixed; inset: 0">Cookies?</div>
      <a hidden class=go href=/wrong>twin</a><a id=first href=#part>first</a>""")
    assert 'covered by <div> "Cookies?"' in page.capture_error("click", element="#first", timeout=1).message
    assert page.capture_error("click", element="#never", timeout=1).code == "javascript_error"
    assert "not a valid selector" in page.capture_error("click", element="a[").message
    page.evaluate_expression(
        """setTimeout(() => veil.outerHTML = '<form action=/next><button class=go>Go</button></form>', 300)"""
    )
    page("click", element="button.go")
    assert (
        web.get_requests("app.test/next")[0].end_time and page.evaluate_expression("document.title") == "Next"
    )

    assert page("back")["page"]["url"] == APP_URL
    page.evaluate_expression("first.onclick = () => !setTimeout(() => location = '/next')")
    page("click", element="#first")
    assert page.evaluate_expression("document.title") == "Next" and page("back")["page"]["url"] == APP_URL
    assert page("forward")["page"]["title"] == page("forward")["page"]["title"] == "Next"
    initial_request_count = len(web.get_requests("app.test/next"))
    assert (
        page("reload")["page"]["readyState"] == "complete"
        and len(web.get_requests("app.test/next")) == initial_request_count + 1
    )
    assert page("open", url="https://app.test/next?#part")["page"]["url"].endswith("#part")


def test_references_resolve_in_shadow_dom_and_become_stale(page):
    page.open_html(f"<a href=/x>Out</a><a href=/y hidden>Hidden</a>{SHADOW_DOM_HTML}")
    link, field, button = page("snapshot")["snapshot"]["elements"]
    assert link == {
        "ref": "@e1",
        "role": "a",
        "text": "Out",
        "tag": "a",
        "href": f"{APP_URL}x",
        "value": None,
        "bounds": link["bounds"],
    }
    assert (field["text"], button["text"]) == ("Depth", "Slotted")
    assert page("fill", element=field["ref"], value="7")["result"] == {"value": "7"}
    page("click", element=button["ref"])
    assert "@e3 is stale" in page.capture_error("click", element=button["ref"]).message
    page("wait", text="In the shade", selector="input")
    assert page("extract", selector="x-card", field=["p=p=>text", "none=i=>@id"])["records"] == [
        {"index": 0, "p": "In the shade", "none": None}
    ]
    assert "In the shade" in [
        element["text"] for element in page("snapshot", all=True)["snapshot"]["elements"]
    ]
    assert len(page("snapshot", limit=1)["snapshot"]["elements"]) == 1
    page("reload")
    assert "@e1 is stale" in page.capture_error("click", element="@e1").message


def test_password_values_are_redacted_in_every_output(page, web):
    member_site.install_routes(web)
    page("open", url=f"{member_site.SITE}/login")
    page("type", element="#password", value="Neap&<Tide>")
    for input_type in ("password", "text"):  # A "show password" button sets the type to "text".
        page.evaluate_expression(f"password.type = '{input_type}'")
        archive = email.message_from_bytes(base64.b64decode(page("mhtml")["data"]))
        outputs = [
            page("snapshot", all=True),
            page("html"),
            page("extract", selector="form", field=["a=html", "b=#password=>value", "c=#password=>@VALUE"]),
            archive.get_payload(0).get_payload(decode=True),
        ]
        assert all("Neap" not in str(output) and "assword" in str(output) for output in outputs)
    assert page.evaluate_expression("[password.value, password.defaultValue]") == ["Neap&<Tide>"] * 2
    assert "Neap" in page("html", show_values=True)["html"]

    web.add_page(
        "https://frame.test/",
        build_document("Frame", "潮位 <input value='Neap >' type=password><input value=Kept>"),
    )
    page.open_html("<iframe src=https://frame.test/></iframe>")
    archive = email.message_from_bytes(base64.b64decode(page("mhtml")["data"]))
    frame = archive.get_payload(1).get_payload(decode=True).decode()
    assert "Neap" not in frame and "Kept" in frame and "潮位" in frame


def test_eval_scroll_wait_and_read_operate_on_current_page(page, web):
    assert page.evaluate_expression("1 + 1") == 2 and page.capture_error("read").code == "empty"
    article_html = build_article("TIDES")
    html = f"""{article_html}<div id=box style="height: 50px; overflow: auto"><p style="height: 900px"></div>
      <p style="height: 3000px"></p><script>own = {{ depth: 7 }}</script>"""
    page.open_html(html)
    assert [
        page.evaluate_expression(code) for code in ("own", "Promise.resolve([1])", "undefined", "1 / 0")
    ] == [
        {"depth": 7},
        [1],
        None,
        "Infinity",
    ]
    for code in ("missing()", "Promise.reject(new Error('no'))", "window"):
        assert page.capture_error("eval", expression=code).code == "javascript_error"
    assert page("scroll")["result"] == {"x": 0, "y": 600}
    assert page("scroll", direction="up", amount=100)["result"] == {"x": 0, "y": 500}
    assert page("scroll", amount=40, element="#box")["result"] == {"x": 0, "y": 40}
    assert Image.open(io.BytesIO(base64.b64decode(page("screenshot", full_page=True)["data"]))).height > 3000

    full_page = page("read")["page"]
    assert "TIDES" in full_page["text"] and full_page["rendered"] and len(web.get_requests(APP_URL)) == 1
    assert page("read", start=5, max_chars=9)["page"]["text"] == full_page["text"][5:14]

    assert page("wait", ms=1) == {"ok": True, "waitedMs": 1}
    assert page.capture_error("wait", text="Never", timeout=0.5).code == "timeout"
    page.evaluate_expression(
        f"setTimeout(() => location = '{web.add_page('https://later.test/done', 'Done')}', 200)"
    )
    assert page("wait", url="/done")["result"] == {"ok": True}


@pytest.mark.parametrize(
    "command, arguments",
    [
        ("dance", {}),
        ("click", {}),
        ("click", {"element": 3}),
        ("click", {"element": "a", "path": "/tmp/x"}),
        ("snapshot", {"limit": 0}),
        ("extract", {"selector": "a", "field": "name=text"}),
        ("extract", {"selector": "a", "field": ["name"]}),
        ("wait", {}),
        ("open", {"url": "not a url"}),
        ("request", {"url": APP_URL, "header": ["Cookie: a=b"]}),
        ("request", {"url": APP_URL, "body": "for a GET"}),
        ("cookies set", {"url": APP_URL, "name": "a;b", "value": "c"}),
    ],
)
def test_invalid_arguments_are_rejected_before_any_request(page, web, command, arguments):
    assert page.capture_error(command, **arguments).code == "invalid_argument" and not web.get_requests(
        "app.test"
    )


def test_dialogs_hangs_and_downloads_do_not_block_next_command(page, web):
    opened = page.open_html("""<button onclick="if (confirm('Delete?')) this.textContent = 'Deleted'">Keep</button>
      <a href=/never>never</a> <a href=/a.zip download>file</a>
      <script>alert('Hello'); onbeforeunload = (event) => event.preventDefault()</script>""")
    assert opened["dialogs"] == [{"type": "alert", "message": "Hello", "accepted": False}]
    for accept, label in ((False, "Keep"), (True, "Deleted")):
        assert page("click", element="button", accept_dialogs=accept)["dialogs"][0]["accepted"] == accept
        assert page.evaluate_expression("document.querySelector('button').textContent") == label

    web.add_route("https://app.test/never", HANG)
    assert "may have taken effect" in page.capture_error("click", element="a", timeout=1).message
    assert page.capture_error("eval", expression="for (;;);", timeout=0.5).code == "timeout"
    assert (
        page.evaluate_expression("location.href") == APP_URL and len(web.get_requests("app.test/never")) == 1
    )

    assert page.capture_error("click", element="[download]").code == "unsupported"
    zip_url = web.add_page("https://app.test/a.zip", b"PK", content_type="application/zip")
    assert page.capture_error("open", url=zip_url).code == "unsupported"
    assert page.capture_error("open", url=web.add_route("https://cut.test/", RESET)).code == "network_error"
    assert page.capture_error("open", url="https://app.test/nothing").details == {"status": 404}
    assert page("open", url=web.add_page("https://app.test/gone", "Gone", status=404))["status"] == 404
    assert page.open_html("<img src=/never>")["page"]["readyState"] == "interactive"


def test_commands_are_serialized_per_tab(page, web):
    first_tab, second_tab = (
        page.open_html("<script>order = []</script>")["targetId"],
        page("tabs new", url=APP_URL)["tab"]["targetId"],
    )
    slow_expression = """fetch('/began'); new Promise(async function look(done) {
      (await fetch('/released')).ok ? done(order.push('slow')) : setTimeout(look, 50, done) })"""
    with ThreadPoolExecutor() as executor:
        executor.submit(page.evaluate_expression, slow_expression, target=first_tab)
        wait_until(lambda: web.get_requests("app.test/began"))
        queued_future = executor.submit(page.evaluate_expression, "[...order, 'quick']", target=first_tab)
        assert page.evaluate_expression("order", target=second_tab) == [] and not queued_future.done()
        web.add_page("https://app.test/released", "")
    assert queued_future.result() == ["slow", "quick"]


def test_site_rules_apply_to_every_navigation_method(page, lsearch, web):
    web.add_page(BLOCKED_URL, build_article("SECRET"))
    redirect_url = web.add_route("https://app.test/hop", build_redirect(BLOCKED_URL))
    body = f"<a id=same href={BLOCKED_URL}>a</a> <a id=blank href={redirect_url} target=_blank>b</a> <a id=local href=https://localhost/>c</a>"
    page.open_html(f"{body}<iframe src={web.add_page('https://old.test/', 'Framed')}></iframe>")
    lsearch.run_json("policy", "block", "secret.test", "old.test", "app.test/private")
    assert {page.capture_error(command).code for command in ("read", "screenshot", "pdf", "mhtml")} == {
        "site_blocked"
    }
    for command, arguments in [
        *(("click", {"element": link}) for link in ("#same", "#blank", "#local")),
        ("eval", {"expression": f"location = '{BLOCKED_URL}'"}),
        *(
            (command, {"url": url})
            for command in ("request", "map", "record", "open")
            for url in (BLOCKED_URL, redirect_url)
        ),
        *(
            ("open", {"url": url})
            for url in ("file:///nothing", "chrome://version", "javascript:1", "data:,x")
        ),
        ("tabs new", {"url": BLOCKED_URL}),
        ("cookies list", {"url": BLOCKED_URL}),
    ]:
        assert page.capture_error(command, **arguments).code == "site_blocked", (command, arguments)
    assert page.evaluate_expression("location.href") == "about:blank"

    page.open_html(f"<iframe src={BLOCKED_URL}></iframe><img src={BLOCKED_URL}>")
    page.evaluate_expression(
        f"setTimeout(() => {{ location = '{BLOCKED_URL}'; setTimeout(fetch, 200, '/tried') }}, 100)"
    )
    wait_until(lambda: web.get_requests("app.test/tried"))
    assert (
        page.evaluate_expression("location.href") == APP_URL
        and not web.get_requests("secret.test")
        and not web.get_requests("localhost")
    )

    assert (
        page.capture_error("eval", expression="history.pushState(0, '', '/private/1')").code == "site_blocked"
    )
    assert {
        page.capture_error(command).code for command in ("html", "snapshot", "screenshot", "read", "reload")
    } == {"site_blocked"}
    assert page("back")["page"]["url"] == APP_URL and page.capture_error("forward").code == "site_blocked"


def test_tab_policy_controls_access_to_user_tabs(page, lsearch, web, chrome):
    owned_tab_id = page.open_html("Own")["targetId"]
    with chrome.open_user_tab(
        web.add_page("https://mail.test/", "<button onclick='clicked = true'>Send</button>")
    ) as evaluate_in_user_tab:
        tabs_by_id = {tab["targetId"]: tab for tab in page("tabs list")["tabs"]}
        assert (
            tabs_by_id[evaluate_in_user_tab.id]["url"] == "https://mail.test/"
            and tabs_by_id[owned_tab_id]["current"]
        )

        lsearch.run_json("policy", "tabs", "own")
        listing = page("tabs list")
        assert ([tab["targetId"] for tab in listing["tabs"]], listing["hiddenTabs"]) == (
            [owned_tab_id],
            len(tabs_by_id) - 1,
        )
        for command, arguments in [
            ("tabs use", {"id": evaluate_in_user_tab.id}),
            ("tabs close", {"id": evaluate_in_user_tab.id}),
            ("html", {"target": evaluate_in_user_tab.id}),
        ]:
            assert page.capture_error(command, **arguments).code == "tab_not_allowed"

        (
            page("tabs grant", id=evaluate_in_user_tab.id),
            page("tabs use", id=evaluate_in_user_tab.id),
            page("snapshot"),
        )
        page("click", element="@e1")
        assert evaluate_in_user_tab("clicked") and wait_until(
            lambda: "native code" in evaluate_in_user_tab("String(window.open)")
        )

        lsearch.run_json("policy", "block", "mail.test")
        assert "mail.test" not in str(page("tabs list")) and page.capture_error("html").code == "site_blocked"
        assert page("open", url=APP_URL)["targetId"] != evaluate_in_user_tab.id
        lsearch.run_json("policy", "remove", "mail.test")
        page("tabs revoke", id=evaluate_in_user_tab.id)
        assert page.capture_error("html", target=evaluate_in_user_tab.id).code == "tab_not_allowed"
        assert (
            page("tabs close", id=owned_tab_id)["result"] == {"success": True}
            and owned_tab_id not in chrome.list_tabs()
        )
        assert evaluate_in_user_tab("location.href") == "https://mail.test/"


def test_cookie_and_request_commands_redact_and_scope_credentials(page, lsearch, web):
    def echo_request(request):
        request_fields = [
            request.method,
            request.body.decode(),
            *map(request.headers.get, ("Cookie", "Authorization")),
        ]
        return Response(
            json.dumps(request_fields), 201, {"X-Auth-Token": "T", "X-Depth": "7"}, "application/json"
        )

    url, cross_origin_url = (
        web.add_route("https://api.test/echo", echo_request),
        web.add_route("https://other.test/echo", echo_request),
    )
    page.open_html("Stays")
    page(
        "request",
        url=web.add_page(
            "https://api.test/in", "", headers={"Set-Cookie": "wide=1; Domain=api.test; SameSite=Strict"}
        ),
    )
    assert page("cookies set", name="id", value="V", url=url)["result"] == {"success": True}
    assert {cookie["value"] for cookie in page("cookies list")["cookies"]["cookies"]} == {"<redacted>"}
    unredacted_cookies = page("cookies list", url=url, show_values=True)["cookies"]["cookies"]
    assert {cookie["name"]: cookie["value"] for cookie in unredacted_cookies} == {"wide": "1", "id": "V"}

    request_options = {"method": "post", "header": ["Authorization: Bearer a:b"], "body": "潮"}
    response = page("request", url=url, **request_options)["response"]
    assert (response["status"], json.loads(response["text"])) == (
        201,
        ["POST", "潮", "wide=1; id=V", "Bearer a:b"],
    )
    assert (response["headers"]["x-auth-token"], response["headers"]["x-depth"]) == ("<redacted>", "7")
    redirected_response = page(
        "request",
        url=web.add_route("https://api.test/303", build_redirect(cross_origin_url, 303)),
        **request_options,
    )["response"]
    assert (redirected_response["url"], json.loads(redirected_response["text"])) == (
        cross_origin_url,
        ["GET", "", None, None],
    )
    assert (
        page.capture_error(
            "request",
            url=web.add_route("https://api.test/307", build_redirect(cross_origin_url, 307)),
            **request_options,
        ).code
        == "unsupported"
    )
    assert (
        page.capture_error("request", url=web.add_route("https://cut.test/", RESET)).code == "network_error"
    )
    mailto_redirect_url = web.add_route("https://api.test/mail", build_redirect("mailto:a@b.test"))
    assert page.capture_error("request", url=mailto_redirect_url).code == "site_blocked"
    csv_url = web.add_page(
        "http://plain.test/", "潮".encode("sjis"), content_type="text/csv; charset=shift_jis"
    )
    assert page("request", url=csv_url, method="PUT")["response"]["text"] == "潮"
    assert len(web.get_requests("other.test")) == 1 and page.evaluate_expression("location.href") == APP_URL

    page("cookies delete", name="wide", url=url)
    assert [cookie["name"] for cookie in page("cookies list", url=url)["cookies"]["cookies"]] == ["id"]
    lsearch.run_json("policy", "block", "api.test")
    assert "api.test" not in str(page("cookies list"))


def test_map_crawls_breadth_first_within_site(page, lsearch, web):
    def add_linked_page(path, *links, delay=0.2):
        menu = "".join(f"<a href='{link}'>to {link}</a>" for link in links)
        web.add_page(
            f"https://map.test{path}",
            build_article(path, title=path).replace("<main>", f"<nav>{menu}</nav><main>"),
            delay=delay,
        )

    add_linked_page(
        "/",
        "/a",
        "/b#top",
        "/app",
        "/gone",
        "/a.zip",
        "/away",
        "/private",
        "/logout",
        "https://far.test/",
        "mailto:a@b.test",
    )
    (
        add_linked_page("/a", "/", "/deep"),
        add_linked_page("/b", "/a"),
        add_linked_page("/deep", "/deeper"),
        add_linked_page("/drawn"),
    )
    rendered_html = json.dumps(build_article("APP") + "<a href=/drawn>x</a>")
    script = f"<script>setTimeout(() => root.innerHTML = {rendered_html})</script>"
    web.add_page("https://map.test/app", f"<div id=root></div>{script}")
    web.add_page("https://map.test/a.zip", b"PK", content_type="application/zip")
    web.add_route("https://map.test/away", build_redirect("https://far.test/"))
    lsearch.run_json("policy", "block", "map.test/private")

    site_map = page(
        "map", url=web.add_route("https://old.test/", build_redirect("https://map.test/")), depth=2
    )
    assert [entry["url"].removeprefix(site_map["origin"]) for entry in site_map["pages"]] == [
        "/",
        "/a",
        "/b",
        "/app",
        "/deep",
        "/drawn",
    ]
    assert site_map["pages"][2] == {
        "url": "https://map.test/b",
        "title": "/b",
        "links": [{"url": "https://map.test/a", "text": "to /a"}],
    }
    assert site_map["blockedPages"] == 1 and [
        entry["error"]["code"] for entry in site_map["failedPages"]
    ] == ["http_error"]
    assert web.peak_concurrency["map.test"] > 1
    assert not any(
        map(web.get_requests, ("far.test", "map.test/private", "map.test/logout", "map.test/deeper"))
    )
    assert len(page("map", url="https://map.test/", limit=2)["pages"]) == 2


def test_request_for_large_page_succeeds_without_retry(lsearch, web):
    url = web.add_page("https://large.test/", "<p>tide</p>".ljust(60 << 20))
    assert len(lsearch.run_json("request", url, "--timeout", 90_000)["response"]["text"]) == 60 << 20
    assert len(web.get_requests(url)) == 1


def test_forward_does_not_resubmit_form(page, web):
    web.add_page("https://app.test/go", "<title>Done</title>")
    page.open_html("<form method=post action=/go><button>Go</button></form>")
    page("click", element="button")
    page("back")
    assert "`reload` sends the form again" in page.capture_error("forward").message
    assert len(web.get_requests("app.test/go")) == 1


def test_full_page_screenshot_covers_very_tall_page(page):
    page.open_html("<body style='margin: 0'><div style='height: 60000px'>Top</div>")
    assert (
        Image.open(io.BytesIO(base64.b64decode(page("screenshot", full_page=True)["data"]))).height == 60000
    )


def test_open_through_other_profile_keeps_work_tab(page, lsearch, web, chrome):
    tab_id = page("open", url=web.add_page(APP_URL, "First"))["targetId"]
    url = web.add_page(f"{APP_URL}second", "Second")
    lsearch.run_json("open", url, "--cdp", f"http://127.0.0.1:{chrome.port}", "--target", tab_id)
    assert page.evaluate_expression("location.href") == url
