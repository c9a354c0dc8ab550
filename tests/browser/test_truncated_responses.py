"""A response that is cut off is a network error, and never a version of the page."""

import asyncio
import gzip
import json

import pytest

from fake_web import Response, build_article

ARTICLE = build_article("TIDES").encode()
TEXT = "".join(f"Line {number} of the tide ledger.\n" for number in range(400)).encode()
JSON = json.dumps({"tides": list(range(2000))}).encode()
GZIP = {"Content-Encoding": "gzip"}


def build_chunked_handler(body, content_type="text/html", headers=None, *, is_cut_off):
    async def stream_body():
        yield body[: len(body) * 3 // 4] if is_cut_off else body
        await asyncio.sleep(0.05)
        if is_cut_off:
            raise ConnectionResetError

    return lambda _: Response(stream_body(), headers=headers, content_type=content_type)


def build_negotiating_handler(body, compressed, content_type="text/html"):
    def handle_request(request):
        if "gzip" in request.headers["Accept-Encoding"]:
            return Response(compressed, headers=GZIP, content_type=content_type)
        return Response(body, content_type=content_type)

    return handle_request


@pytest.mark.parametrize("render", ["auto", "always", "never"])
@pytest.mark.parametrize(
    ("body", "content_type", "headers"),
    [
        (ARTICLE, "text/html", None),
        (gzip.compress(ARTICLE), "text/html", GZIP),
        (TEXT, "text/plain", None),
        (gzip.compress(TEXT), "text/markdown", GZIP),
        (JSON, "application/json", None),
        (TEXT, "text/csv", None),
        (TEXT, "text/plain", {"Content-Disposition": "attachment"}),
    ],
    ids=["html", "gzip-html", "text", "gzip-markdown", "json", "csv", "attachment"],
)
def test_only_a_whole_chunked_body_is_read(lsearch, web, body, content_type, headers, render):
    url = "https://tides.test/ledger"
    web.add_route(url, build_chunked_handler(body, content_type, headers, is_cut_off=True))
    assert lsearch.run_expecting_error("read", url, "--render", render)["code"] == "network_error"
    web.add_route(url, build_chunked_handler(body, content_type, headers, is_cut_off=False))
    assert lsearch.read_page(url, "--render", render)["warnings"] == []


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (ARTICLE, "text/html"),
        (b"<body><pre>" + TEXT + b"</pre></body>", "text/html"),
        (TEXT, "text/markdown"),
        (JSON, "application/json"),
        (b"%PDF-1.4\n" + TEXT, "application/pdf"),
    ],
    ids=["html", "pre", "markdown", "json", "pdf"],
)
def test_truncated_gzip_stream_in_a_whole_response_is_an_error(lsearch, web, body, content_type):
    compressed = gzip.compress(body, compresslevel=0)
    handler = build_negotiating_handler(body, compressed[: len(compressed) * 3 // 4 + 3], content_type)
    url = web.add_route("https://tides.test/gzip", handler)
    assert lsearch.run_expecting_error("read", url)["code"] == "network_error"


def test_truncated_page_of_a_server_that_always_compresses_is_an_error(lsearch, web):
    url = web.add_page("https://tides.test/stored", gzip.compress(ARTICLE)[:-150], headers=GZIP)
    assert lsearch.run_expecting_error("read", url)["code"] == "network_error"


@pytest.mark.parametrize("render", ["auto", "always"])
def test_whole_gzip_page_needs_no_end_tags(lsearch, web, render):
    html = ARTICLE.partition(b"</article>")[0] + b"<p>Last updated 2020"
    url = web.add_route("https://tides.test/minified", build_negotiating_handler(html, gzip.compress(html)))
    assert lsearch.read_page(url, "--render", render)["text"].endswith("Last updated 2020")


def test_confirming_a_body_runs_no_script_and_sends_no_request(lsearch, web):
    html = ARTICLE.replace(
        b"</html>", b"<iframe src=/frame></iframe><script>navigator.sendBeacon('/ran')</script>"
    )
    url = web.add_route("https://tides.test/open", build_chunked_handler(html, is_cut_off=False))
    assert "TIDES" in lsearch.read_page(url, "--render", "never")["text"]
    assert [request.url for request in web.get_requests("tides.test") if "favicon" not in request.url] == [
        url
    ]


def test_cut_off_capture_is_retried_and_supersedes_nothing(lsearch, web):
    url = web.add_page("https://tides.test/article", ARTICLE)
    lsearch.run_capture([url])
    sources = lsearch.read_sources()
    handlers = iter([build_chunked_handler(ARTICLE, is_cut_off=is_cut_off) for is_cut_off in (True, False)])
    web.add_route(url, lambda request: next(handlers)(request))
    assert lsearch.run_capture([url])["counts"]["unchanged"] == 1
    assert (len(web.get_requests(url)), lsearch.read_sources()) == (3, sources)


def test_request_command_reports_cut_off_json(lsearch, web):
    url = web.add_route("https://api.test/", build_chunked_handler(JSON, "application/json", is_cut_off=True))
    assert lsearch.run_expecting_error("request", url)["code"] == "network_error"
