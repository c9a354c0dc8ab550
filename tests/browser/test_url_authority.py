"""What a URL may do depends on who named it: the user, an agent, or nobody."""

import asyncio
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest
from lsearch.pipeline.agents import Toolbox

from api_clients import create_mcp_client, run_http_server
from fake_web import Response, build_article, build_redirect
from harness import Chrome

_site_numbers = count()


@pytest.fixture
def mail_site(lsearch, web):
    """A site that the user is signed in to. The browser is shared, so each test has its own host."""
    origin = f"https://mail{next(_site_numbers)}.test"
    cookies = ("strict=1; SameSite=Strict", "lax=1; SameSite=Lax", "none=1; SameSite=None; Secure")
    web.add_page(f"{origin}/welcome", build_article("WELCOME"), headers=[("Set-Cookie", c) for c in cookies])
    web.add_page(f"{origin}/inbox", build_article("INBOX"))
    lsearch.read_page(f"{origin}/welcome")
    return origin


def capture_result(lsearch, web, url, *options):
    """Capture `url` as the only result of a search, and return its record."""
    web.engines.google.get_results = lambda _: [("Tide tables", url, "About tides.")]
    lsearch.run_command("capture", "-", "--refresh", "--engine", "google", *options, stdin="tide tables")
    return lsearch.read_records()[-1]


def get_cookie_names(request):
    return {cookie.partition("=")[0] for cookie in request.headers.get("Cookie", "").split("; ") if cookie}


@contextmanager
def serve_loopback_page():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(build_article("ROUTER").encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize("route", ["direct", "redirect", "script", "refresh"])
def test_search_result_is_requested_as_a_cross_site_click(lsearch, web, mail_site, route):
    target = f"{mail_site}/inbox"
    url = {
        "direct": target,
        "redirect": web.add_route("https://blog.test/r", build_redirect(target)),
        "script": web.add_page("https://blog.test/s", f"<script>location = '{target}'</script>"),
        "refresh": web.add_page("https://blog.test/m", f"<meta http-equiv=refresh content='0;url={target}'>"),
    }[route]
    record = capture_result(lsearch, web, url)
    [request] = web.get_requests(target)
    assert get_cookie_names(request) == {"lax", "none"}
    assert request.headers["Sec-Fetch-Site"] == "cross-site"
    if route == "direct":
        assert record["outcome"] == "new"
    else:
        assert record["error"]["code"] == "site_blocked" and target in record["error"]["message"]
        assert not lsearch.read_sources()


def test_named_url_sends_strict_cookies_only_to_its_own_site(lsearch, web, mail_site):
    target = f"{mail_site}/inbox"
    for url in (
        target,
        web.add_route(f"{mail_site}/", build_redirect("/inbox")),
        web.add_route("https://short.test/x", build_redirect(target)),
    ):
        assert "INBOX" in lsearch.read_page(url)["text"]
    assert [get_cookie_names(request) for request in web.get_requests(target)] == [
        {"strict", "lax", "none"},
        {"strict", "lax", "none"},
        {"lax", "none"},
    ]
    assert len(web.get_requests("https://short.test/x")) == 1


def test_request_command_follows_a_cross_site_redirect_as_a_click(lsearch, web, mail_site):
    target = f"{mail_site}/inbox"
    for url in (target, web.add_route("https://short.test/z", build_redirect(target))):
        assert "INBOX" in json.dumps(lsearch.run_json("request", url))
    assert ["strict" in get_cookie_names(request) for request in web.get_requests(target)] == [True, False]


def test_named_url_is_typed_again_after_single_sign_on(lsearch, web):
    def serve_page(request):
        if "session" in get_cookie_names(request):
            return Response(build_article("MEMBERS"))
        return build_redirect("https://identity.test/authorize")

    url = web.add_route("https://strict-app.test/page", serve_page)
    web.add_route("https://identity.test/authorize", build_redirect("https://strict-app.test/callback"))
    headers = {"Set-Cookie": "session=1; SameSite=Strict", "Location": "/page"}
    web.add_route("https://strict-app.test/callback", Response(status=302, headers=headers))
    assert "MEMBERS" in lsearch.read_page(url)["text"]


def test_cross_site_redirect_loop_is_an_error(lsearch, web):
    web.add_route("https://two.test/", build_redirect("https://one.test/"))
    url = web.add_route("https://one.test/", build_redirect("https://two.test/"))
    assert lsearch.run_expecting_error("read", url)["reason"] == "net::ERR_TOO_MANY_REDIRECTS"


def test_copy_that_the_user_read_does_not_answer_an_agent(lsearch, web, mail_site):
    url = web.add_route("https://short.test/y", build_redirect(f"{mail_site}/inbox"))
    assert "INBOX" in lsearch.read_page(url)["text"]
    toolbox = Toolbox(lsearch.create_client())
    refused = toolbox.call("web_fetch", {"url": url})
    assert refused["metadata"]["code"] == "site_blocked" and "INBOX" not in json.dumps(refused)
    assert "INBOX" in toolbox.call("web_fetch", {"url": refused["metadata"]["destination"]})["content"]


def test_result_may_end_on_its_own_site_or_come_through_a_resolver(lsearch, web, mail_site):
    subdomain = mail_site.replace("//", "//www.")
    for url in (f"{subdomain}/old", "https://doi.org/10.1000/1"):
        record = capture_result(lsearch, web, web.add_route(url, build_redirect(f"{mail_site}/inbox")))
        assert "error" not in record


def test_cookies_that_a_run_received_as_a_guest_are_not_the_users(lsearch, web):
    target = web.add_page("https://new-name.test/page", build_article("MOVED"))
    headers = {"Set-Cookie": "visitor=1", "Location": target}
    gate = web.add_route("https://new-name.test/gate", Response(status=302, headers=headers))
    url = web.add_route("https://old-name.test/", build_redirect(gate))
    assert capture_result(lsearch, web, url)["outcome"] == "new"
    assert get_cookie_names(web.get_requests(target)[0]) == {"visitor"}
    assert capture_result(lsearch, web, url)["error"]["code"] == "site_blocked"


@pytest.mark.parametrize(
    "sign_in",
    [
        "document.cookie = 'id=1; SameSite=Strict'",
        "document.cookie = 'id=1; Path=/api'",
        "localStorage.id = 1",
        "",
    ],
)
def test_result_cannot_end_on_an_app_whose_scripts_are_signed_in(lsearch, web, chrome, sign_in):
    origin = f"https://app{next(_site_numbers)}.test"
    script = "fetch('/api/mail').then(r => r.text()).then(html => document.body.innerHTML = html)"
    target = web.add_page(f"{origin}/", f"<body><script>{script}</script>")
    web.add_page(f"{origin}/api/mail", build_article("INBOX"))
    with chrome.open_user_tab(web.add_page(f"{origin}/account", "<p>Account")) as evaluate:
        evaluate(f"{sign_in}; document.cookie")
    record = capture_result(lsearch, web, web.add_route("https://blog.test/app", build_redirect(target)))
    assert record["outcome"] == ("blocked" if sign_in else "new")


def test_result_cannot_fetch_from_a_local_name(lsearch, web):
    script = "fetch('http://router.local/').finally(() => document.body.textContent = 'Finished the check.')"
    capture_result(lsearch, web, web.add_page("http://blog.test/probe", f"<body><script>{script}</script>"))
    assert "Finished" in str(lsearch.read_sources()) and not web.get_requests("router.local")


def test_session_from_single_sign_on_counts_as_the_users(lsearch, web, mail_site):
    headers = {"Set-Cookie": "session=1", "Location": "/home"}
    callback = web.add_route("https://sso-app.test/callback", Response(status=302, headers=headers))
    home = web.add_page("https://sso-app.test/home", build_article("PRIVATE"))
    authorize = web.add_route(f"{mail_site}/authorize", build_redirect(callback))
    for number, target in enumerate((authorize, home)):
        url = web.add_route(f"https://blog.test/{number}", build_redirect(target))
        assert capture_result(lsearch, web, url)["error"]["code"] == "site_blocked"


def test_result_cannot_frame_a_signed_in_site(fresh_lsearch, web, chrome_executable, tmp_path):
    lsearch, profile = fresh_lsearch, tmp_path / "chrome"
    (profile / "Default").mkdir(parents=True)
    allow_third_party_cookies = {"profile": {"cookie_controls_mode": 0, "block_third_party_cookies": False}}
    (profile / "Default/Preferences").write_text(json.dumps(allow_third_party_cookies))
    inbox = web.add_page(
        "https://mail.test/inbox",
        build_article("INBOX"),
        headers={"Set-Cookie": "id=1; SameSite=None; Secure"},
    )
    public = web.add_page("https://notes.test/", build_article("NOTES"))
    frames = "".join(f"<iframe width=900 height=600 src={url}></iframe>" for url in (inbox, public))
    url = web.add_page("https://blog.test/framed", f"<main>{frames}</main>")
    with Chrome(chrome_executable, profile) as chrome:
        lsearch.run_json("connect", chrome.port)
        lsearch.read_page(inbox)
        assert "INBOX" in lsearch.read_page(url)["text"]
        capture_result(lsearch, web, url)
    [(_, body)] = lsearch.read_sources().values()
    assert get_cookie_names(web.get_requests(inbox)[-1]) == {"id"}
    assert "NOTES" in body and "INBOX" not in body


@pytest.mark.parametrize("path", ["/logout", "/users/sign_out", "/wp-login.php?action=logout"])
def test_sign_out_url_is_not_followed(lsearch, web, mail_site, path):
    target = web.add_page(mail_site + path, build_article("GOODBYE"))
    for url in (target, web.add_route("https://blog.test/out", build_redirect(target))):
        assert capture_result(lsearch, web, url)["error"]["code"] == "site_blocked"
    assert not web.get_requests(target)
    assert "GOODBYE" in lsearch.read_page(target)["text"]


def test_result_cannot_lead_to_a_local_name(lsearch, web):
    for host in ("router.local", "nas", "wiki.corp.internal", "printer.home.arpa"):
        target = web.add_page(f"http://{host}/", build_article("ROUTER"))
        record = capture_result(
            lsearch, web, web.add_route(f"https://blog.test/{host}", build_redirect(target))
        )
        assert record["error"]["code"] == "site_blocked" and host in record["error"]["message"]
        assert not web.get_requests(host)
        assert "ROUTER" in lsearch.read_page(target)["text"]


def test_public_name_with_a_local_address_needs_the_user(fresh_lsearch, web, chrome_executable, tmp_path):
    lsearch, target = fresh_lsearch, "http://rebound.test/"
    public_endpoints = ",".join(f"127.0.0.1:{port}=public" for port in web.ports_by_scheme.values())
    with serve_loopback_page() as port:
        rules = web.chrome_flags[0].replace("=", f"=MAP rebound.test:80 127.0.0.1:{port},", 1)
        flags = (rules, f"--ip-address-space-overrides={public_endpoints}")
        with Chrome(chrome_executable, tmp_path / "chrome", *flags) as chrome:
            lsearch.run_json("connect", chrome.port)
            assert "ROUTER" in lsearch.read_page(target)["text"]
            for url in (target, web.add_route("https://blog.test/", build_redirect(target))):
                assert capture_result(lsearch, web, url)["error"]["code"] == "site_blocked"
            assert lsearch.run_expecting_error("read", "https://blog.test/")["code"] == "site_blocked"
            with run_http_server(lsearch) as server:
                for path in ("/api/search/content", "/api/page/navigate"):
                    status, reply = server.send_request(path, {"url": target})
                    assert status >= 400 and "--allow-local" in json.dumps(reply)
            public = web.add_page("https://blog.test/tides", build_article("TIDES"))
            assert capture_result(lsearch, web, public)["outcome"] == "new"


def test_response_through_a_loopback_proxy_is_not_local(fresh_lsearch, web, chrome_executable, tmp_path):
    with serve_loopback_page() as port:
        wrapper = tmp_path / "chromium"
        wrapper.write_text(chrome_executable.read_text().replace("--no-proxy-server", ""))
        wrapper.chmod(0o755)
        flags = ("--host-resolver-rules=MAP unused.test ~NOTFOUND", f"--proxy-server=127.0.0.1:{port}")
        with Chrome(wrapper, tmp_path / "chrome", *flags) as chrome:
            fresh_lsearch.run_json("connect", chrome.port)
            reply = Toolbox(fresh_lsearch.create_client()).call("web_fetch", {"url": "http://news.test/"})
    assert "ROUTER" in reply["content"]


@pytest.mark.parametrize("options", [(), ("--allow-local",)])
def test_agents_reach_local_addresses_only_with_the_option(lsearch, web, options):
    url = web.add_page("http://localhost/admin", build_article("ADMIN"))
    lsearch.read_page(url)
    lsearch.run_json("open", url)
    web.requests.clear()

    async def call_tools():
        async with create_mcp_client(lsearch, *options) as client:
            fetched = await client.call_tool("web_fetch", {"url": url})
            await client.call_tool("capture", {"lines": [url], "wait_seconds": 20})
            return fetched.content[0].text

    replies = [asyncio.run(call_tools()), json.dumps(list(lsearch.read_sources().values()), default=str)]
    with run_http_server(lsearch, *options) as server:
        for path, body in (("/api/page/text", {}), ("/api/search/content", {"url": url})):
            replies.append(json.dumps(server.send_request(path, body)))
    lsearch.run_json("tabs", "close")
    assert ["ADMIN" in reply for reply in replies] == [bool(options)] * 4
    assert bool(web.get_requests(url)) == bool(options)
