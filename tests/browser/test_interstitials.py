"""Challenges that pass by themselves, challenges that need the user, and apps served with an error status."""

import json
import time

import pytest

from fake_web import Response, build_article
from fake_web.pages import build_document

CHALLENGE_TEXT = "<h1>Checking your browser</h1><p>Verifying you are human. This may take a few seconds.</p>"
NEUTRAL_TEXT = "<h1>Harbour office</h1><p>The gate opens shortly.</p>"


def add_guarded_page(web, host, status, text, delay_ms, headers=None):
    script = (
        f"<script>setTimeout(() => {{ document.cookie = 'pass=1'; location.reload() }}, {delay_ms})</script>"
    )

    def handle_request(request):
        if "pass=1" in request.headers.get("Cookie", ""):
            return Response(build_article(f"PASSED-{host}"))
        return Response(build_document("One moment", text + script), status, headers)

    return web.add_route(f"https://{host}.test/", handle_request)


def test_interstitial_that_reloads_by_itself_yields_page(lsearch, web):
    urls = [
        add_guarded_page(web, f"guard{status}-{index}", status, text, delay_ms)
        for status in (403, 503, 429, 202, 200)
        for index, (text, delay_ms) in enumerate([(CHALLENGE_TEXT, 500), (NEUTRAL_TEXT, 5000)])
    ]
    urls.append(add_guarded_page(web, "guard-header", 403, "", 5000, {"cf-mitigated": "challenge"}))
    assert lsearch.run_capture(urls, "--timeout", 30000)["counts"]["new"] == len(urls)
    sources = lsearch.read_sources().values()
    assert all(f"PASSED-{front['source'][8:-6]}" in body for front, body in sources)
    assert [len(web.get_requests(url)) for url in urls] == [2] * len(urls)


def test_challenge_that_replaces_its_text_yields_page(lsearch, web):
    article = json.dumps(build_article("REPLACED"))
    script = f"<script>setTimeout(() => {{ document.body.innerHTML = {article} }}, 900)</script>"
    page = lsearch.read_page(web.add_page("https://inline.test/", CHALLENGE_TEXT + script, 403))
    assert "REPLACED" in page["text"] and page["warnings"] == []


@pytest.mark.parametrize("script", ["", "setTimeout(() => location.reload(), 50)"], ids=["waits", "reloads"])
def test_challenge_that_needs_user_is_blocked_without_input(lsearch, web, script):
    listener = "for (const type of ['click', 'pointermove', 'keydown']) addEventListener(type, () => fetch('/input'));"
    html = f"{CHALLENGE_TEXT}<input type=checkbox><script>{listener}{script}</script>"
    error = lsearch.run_expecting_error(
        "read", web.add_page("https://wall.test/", html, 403), "--timeout", 4000
    )
    assert (error["code"], error["status"]) == ("blocked", 403)
    assert not web.get_requests("wall.test/input")


@pytest.mark.parametrize(("status", "headers"), [(403, None), (503, None), (429, {"Retry-After": "9"})])
def test_error_page_with_script_stays_error(lsearch, web, status, headers):
    html = "<p>Not available.</p><script>document.body.append('Try later, or write to the harbour office.')</script>"
    url = web.add_page("https://down.test/page", html, status, headers)
    error = lsearch.run_expecting_error("read", url)
    assert (error["code"], error["status"], len(web.get_requests(url))) == ("http_error", status, 1)


@pytest.mark.parametrize(("status", "text"), [(503, "Busy"), (429, "Too many requests. Retrying.")])
def test_reloading_error_page_costs_three_requests(lsearch, web, status, text):
    html = f"<p>{text}</p><script>setTimeout(() => location.reload(), 200)</script>"
    error = lsearch.run_expecting_error("read", url := web.add_page("https://loop.test/page", html, status))
    assert (error["code"], error["status"], len(web.get_requests(url))) == ("http_error", status, 3)


def test_challenge_with_retry_after_suspends_site(fresh_lsearch, web, chrome):
    html = CHALLENGE_TEXT + "<script>setTimeout(() => location.reload(), 200)</script>"
    web.add_page("https://later.test/*", html, 429, {"Retry-After": "3600"})
    fresh_lsearch.run_json("connect", chrome.port)
    run = fresh_lsearch.run_capture([f"https://later.test/page{n}" for n in range(4)], expected_status=3)
    assert (request_count := len(web.get_requests("later.test/page"))) <= 2
    assert fresh_lsearch.run_command("resume", run["id"]).returncode == 3
    assert len(web.get_requests("later.test/page")) == request_count


def test_render_always_reads_app_served_with_404(lsearch, web):
    def add_app(path, html):
        shell = f"<div id=root></div><script>root.innerHTML = {json.dumps(html)}</script>"
        return web.add_page(f"https://spa.test/{path}", build_document("App", shell), 404)

    url = add_app("notes", build_article("ROUTED"))
    page = lsearch.read_page(url, "--render", "always")
    assert "ROUTED" in page["text"] and page["warnings"] == ["http_404"]
    assert lsearch.run_expecting_error("read", url)["code"] == "http_error"
    missing_urls = [
        add_app("missing", "<h1>Page not found</h1>"),
        web.add_page("https://spa.test/static", build_article("Popular pages") + "<script></script>", 404),
    ]
    for missing_url in missing_urls:
        assert lsearch.run_expecting_error("read", missing_url, "--render", "always")["status"] == 404


def test_retry_after_asctime_date_is_utc(fresh_lsearch, web, chrome):
    fresh_lsearch.env["TZ"] = "Asia/Tokyo"
    headers = {"Retry-After": time.asctime(time.gmtime(time.time() + 3600))}
    url = web.add_page("https://busy.test/", "Busy", 429, headers)
    assert 3500 < fresh_lsearch.run_expecting_error("read", url, "--cdp", chrome.port)["retry_after"] <= 3600
