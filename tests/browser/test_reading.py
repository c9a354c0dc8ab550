"""Reading unrendered responses: errors, document types, size limits, slices and the cache."""

import asyncio
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil

from extract.test_files import IMAGE_CONTENT_STREAM, build_pdf, build_text_content_stream
from fake_web import RESET, Response, build_article, build_redirect
from fake_web.pages import build_document
from harness import wait_until

ATTACHMENT = {"Content-Disposition": "attachment"}
PARAGRAPH = "<p>On day {} the gauge was read at dawn and again at dusk, and both of the readings agreed.</p>"


def read_all(lsearch, web, responses, *options):
    """Serve `responses[name]` at https://files.test/name, read it, and return each page or error by name."""

    def read_one(name):
        completed = lsearch.run_command(
            "read", web.add_route(f"https://files.test/{name}", responses[name]), "--json", *options
        )
        return (
            json.loads(completed.stderr)["error"]
            if completed.returncode
            else json.loads(completed.stdout)["page"]
        )

    with ThreadPoolExecutor(6) as executor:
        return dict(zip(responses, executor.map(read_one, responses), strict=True))


def build_article_with(markup):
    return build_article("BODY-MARK").replace("</article>", f"{markup}</article>")


def test_unusable_response_returns_typed_error(lsearch, web):
    web.add_page("https://files.test/limit", build_article("SLOW DOWN"), 429, {"Retry-After": "7"})
    web.add_page("https://files.test/a.zip", b"PK", headers=ATTACHMENT, content_type="application/zip")
    expected = {
        "http_error": build_redirect("/limit"),
        "unsupported": build_redirect("/a.zip"),
        "blocked": Response("<title>One moment</title><p>Confirm you are human to continue.</p>"),
        "empty": Response(build_pdf(IMAGE_CONTENT_STREAM), content_type="application/pdf"),
        "network_error": RESET,
    }
    errors = read_all(lsearch, web, expected)
    assert [error.get("code") for error in errors.values()] == list(expected)
    rate_limit_error = errors["http_error"]
    assert (rate_limit_error["status"], rate_limit_error["retry_after"]) == (429, 7)
    assert rate_limit_error["redirects"] == ["https://files.test/limit"]


def test_session_cookie_authenticates_html_and_pdf_reads(lsearch, web):
    def require_session(response):
        return lambda request: (
            response if "member=1" in request.headers.get("Cookie", "") else build_redirect("/login?next=/")
        )

    pdf_response = Response(
        build_pdf(build_text_content_stream("First page."), build_text_content_stream("Second page.")),
        content_type="application/pdf",
    )
    responses = {
        "doc": require_session(Response(build_article("MEMBERS"))),
        "paper": require_session(pdf_response),
        "download": require_session(
            replace(pdf_response, headers=ATTACHMENT, content_type="application/octet-stream")
        ),
    }
    web.add_page("https://files.test/login", "<form><input name=user><input type=password></form>")
    assert {error["code"] for error in read_all(lsearch, web, responses).values()} == {"login_required"}
    cookie = {"Set-Cookie": "member=1; SameSite=Strict; HttpOnly"}
    lsearch.read_page(web.add_page("https://files.test/welcome", build_article("WELCOME"), headers=cookie))
    pages = read_all(lsearch, web, responses)
    assert "MEMBERS" in pages["doc"]["text"]
    expected_text = "<!-- page 1 -->\n\nFirst page.\n\n<!-- page 2 -->\n\nSecond page."
    assert pages["paper"]["text"] == pages["download"]["text"] == expected_text


def test_non_html_files_are_parsed_by_content_type(lsearch, web):
    feed = (
        "<rss><channel><title>Tides</title><item><title>Neaps</title><description>Small.</description></item>"
    )
    responses = {
        "notes": Response("High water at noon.", content_type="text/plain"),
        "guide": Response("# Guide\n\nRead the *gauge*.", content_type="text/markdown", headers=ATTACHMENT),
        "data": Response('{"height": 4.20}', content_type="application/json"),
        "feed": Response(f"{feed}</channel></rss>", content_type="application/rss+xml"),
        "saved": Response(build_article("SAVED"), headers=ATTACHMENT),
    }
    pages = read_all(lsearch, web, responses, "--render", "always")
    assert pages["notes"]["text"] == "High water at noon."
    assert "Read the *gauge*." in pages["guide"]["text"]
    assert pages["data"]["text"] == '```json\n{"height": 4.20}\n```'
    assert "## Neaps\n\nSmall." in pages["feed"]["text"]
    assert "SAVED" in pages["saved"]["text"]
    assert not any(page["rendered"] for page in pages.values())


def test_rendering_does_not_change_text_of_static_page(lsearch, web):
    structured_html = build_article_with(
        "<pre><code><div>def f(x):</div><div>    return 1</div></code></pre>"
        "<table><tr><th>Name<th>Drift<tr><td>North<td><math><msup><mn>10</mn><mn>-4</mn></msup></math></table>"
        "<aside class=warning>Mind the wet steps.</aside><ol start=4><li>Read the staff.<li>Write it down.</ol>"
        "<p>The record of 潮位の記録 goes on in <a href=next.html>the next part</a>.</p>"
    ).replace("</body>", "<footer>© 2019</footer>")
    web.add_page("https://files.test/docs/v2/p.html", structured_html)
    shift_jis_html = structured_html.replace("utf-8", "shift_jis").replace(
        "<title>", "<base href=/other/><title>"
    )
    responses = {
        "old": build_redirect("/docs/v2/p.html"),
        "legacy": Response(shift_jis_html.encode("shift_jis", "ignore"), content_type="text/html"),
        "short": Response("<h1>v2.1</h1><p>Fixes the leak.</p>"),
    }
    unrendered, rendered = (
        read_all(lsearch, web, responses, "--render", mode) for mode in ("auto", "always")
    )
    for name in responses:
        assert (unrendered[name]["rendered"], rendered[name]["rendered"]) == (False, True)
        assert unrendered[name]["text"] == rendered[name]["text"]
        assert "published" not in unrendered[name] | rendered[name]
        assert len(web.get_requests(f"files.test/{name}")) == 2
    for part in (
        "```\ndef f(x):\n    return 1\n```",
        "10^{-4}",
        "Mind the wet",
        "4. Read",
        "5. Write",
        "潮位の記録",
    ):
        assert part in unrendered["old"]["text"] and part in unrendered["legacy"]["text"]
    assert "(https://files.test/docs/v2/next.html)" in unrendered["old"]["text"]
    assert "(https://files.test/other/next.html)" in unrendered["legacy"]["text"]
    assert unrendered["short"]["text"] == "Fixes the leak."


def test_only_successful_reads_are_cached(lsearch, web):
    url = web.add_page("https://notes.test/", "")
    assert lsearch.run_expecting_error("read", url)["code"] == "empty"
    web.add_page(url, build_article("FIRST"), headers={"Cache-Control": "max-age=3600"})
    assert "cached" not in lsearch.read_page(url)
    web.add_page(url, build_article("DOWN"), 503)
    assert lsearch.run_expecting_error("read", url, "--no-cache")["status"] == 503
    cached_page = lsearch.read_page(f"{url}?utm_source=mail#part")
    assert cached_page["cached"] and "FIRST" in cached_page["text"] and len(web.get_requests(url)) == 3
    web.add_page(url, build_article("SECOND"))
    assert "SECOND" in lsearch.read_page(url, "--no-cache")["text"]
    assert "SECOND" in lsearch.read_page(url)["text"]


def test_slice_focus_and_format_options_reuse_cached_page(lsearch, web):
    paragraphs = "".join(map(PARAGRAPH.format, range(400)))
    url = web.add_page(
        "https://notes.test/",
        build_article_with(f"{paragraphs}<p>The <b>barometer</b> hangs in the porch.</p>"),
    )
    full_text = lsearch.read_page(url)["text"]
    first_slice = lsearch.read_page(url, "--max-chars", 20_000)
    second_slice = lsearch.read_page(url, "--start", first_slice["end"])
    assert (
        first_slice["has_more"],
        second_slice["has_more"],
        first_slice["text"] + second_slice["text"],
    ) == (True, False, full_text)
    assert (
        lsearch.run_expecting_error("read", url, "--start", len(full_text) + 1)["code"] == "invalid_argument"
    )
    focused = lsearch.read_page(url, "--focus", "where is the barometer?", "--max-chars", 1000)["text"]
    assert "The **barometer** hangs" in focused and len(focused) <= 1000
    assert lsearch.run_command("read", url).stdout == f"# Notes from the harbour\n\n<{url}>\n\n{full_text}\n"
    assert lsearch.run_command("read", url, "--format", "text").stdout.endswith(
        "The barometer hangs in the porch.\n"
    )
    assert len(web.get_requests(url)) == 1


def test_very_long_page_is_not_truncated(lsearch, web):
    long_paragraph = f"<p>{'The gauge was read at dawn and again at dusk. ' * 100}</p>"
    url = web.add_page(
        "https://notes.test/", build_article_with(long_paragraph * 1800 + "<p>The last line is END-MARK.</p>")
    )
    assert lsearch.read_page(url, "--render", "always", "--timeout", 60_000)["text"].endswith("END-MARK.")


def test_infinite_response_is_rejected_with_bounded_memory(lsearch, web, chrome):
    megabyte = b"<p>" + b"tide " * 209_714 + b"</p>"

    async def stream_unbounded(encode=bytes):
        while True:
            yield encode(megabyte)
            await asyncio.sleep(0)

    def handle_gzip_stream(_):
        compressor = zlib.compressobj(1, wbits=31)
        body = stream_unbounded(lambda data: compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH))
        return Response(body, headers={"Content-Encoding": "gzip"})

    async def stream_slowly():
        while True:
            yield b"<p>tide</p>" * 200
            await asyncio.sleep(0.2)

    browser, peak_rss = psutil.Process(chrome.process.pid), 0
    initial_rss = browser.memory_info().rss
    for name, response in {
        "plain": lambda _: Response(stream_unbounded()),
        "packed": handle_gzip_stream,
    }.items():
        with lsearch.start_command(
            "read", web.add_route(f"https://flood.test/{name}", response), "--timeout", 60_000
        ) as read_process:
            while read_process.poll() is None:
                peak_rss = max(peak_rss, browser.memory_info().rss)
                time.sleep(0.02)
            assert json.loads(read_process.stderr.read())["error"]["code"] == "too_large"
    assert peak_rss - initial_rss < 500 << 20
    slow_url = web.add_route("https://flood.test/slow", lambda _: Response(stream_slowly()))
    assert lsearch.run_expecting_error("read", slow_url, "--timeout", 1000)["code"] == "timeout"
    wait_until(lambda: all(request.end_time for request in web.requests))
    assert "AFTER" in lsearch.read_page(web.add_page("https://notes.test/", build_article("AFTER")))["text"]


def test_oversized_rendered_page_is_rejected(lsearch, web):
    oversized_dom_html = "<div id=root hidden></div><script>root.append('tide '.repeat(8e6))</script>"
    assert (
        lsearch.run_expecting_error(
            "read", web.add_page("https://notes.test/", build_document("Swollen", oversized_dom_html))
        )["code"]
        == "too_large"
    )
