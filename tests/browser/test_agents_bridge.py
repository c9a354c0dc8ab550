"""The LobsterAI bridge routes, requested with curl against a real Chromium."""

import base64
import io

import pytest
from PIL import Image

from api_clients import run_http_server
from fake_web import HANG, build_article


@pytest.fixture
def server(lsearch):
    with run_http_server(lsearch) as server:
        yield server


def test_bridge_search_and_content_routes_return_bridge_format(server, web):
    response = server.request_json(
        "/api/search", {"connectionId": "any", "query": "tide gauge", "maxResults": 3}
    )
    data = response["data"]
    assert response["success"] and (data["engine"], data["totalResults"]) == ("google", 3)
    assert set(data) == {"query", "engine", "results", "totalResults", "timestamp", "duration"}
    title, url, snippet = web.engines.get_default_results("tide gauge")[0]
    assert data["results"][0] == {
        "title": title,
        "url": url,
        "snippet": snippet,
        "source": "google",
        "position": 1,
    }
    assert "harbour office" in server.request_json("/api/search/content", {"url": url})["data"]["content"]

    web.engines.bing.mode = "blocked"
    status, response = server.send_request("/api/search", {"query": "tide gauge", "engine": "bing"})
    assert (status, response["success"], response["code"]) == (500, False, "blocked")


def test_bridge_page_routes_return_screenshot_html_and_text(server, lsearch, web):
    script = (
        "<script>document.body.style.height = '3000px'; document.querySelector('p').append(6 * 7)</script>"
    )
    url = web.add_page("https://harbour.test/", build_article("tides").replace("</body>", f"{script}</body>"))
    assert server.request_json("/api/page/navigate", {"url": url, "waitUntil": "load"})["data"]["url"] == url
    assert "width.42</p>" in server.request_json("/api/page/content", {})["data"]["content"]
    assert "width.42" in server.request_json("/api/page/text", {})["data"]["text"]
    heights = []
    for full_page in (False, True):
        screenshot = server.request_json("/api/page/screenshot", {"fullPage": full_page})["data"]
        png_bytes = base64.b64decode(screenshot["screenshot"])
        assert screenshot["size"] == len(png_bytes)
        heights.append(Image.open(io.BytesIO(png_bytes), formats=["PNG"]).height)
    assert heights[0] < 3000 <= heights[1]

    private_file = lsearch.cwd / "private.html"
    private_file.write_text(build_article("walrus"))
    assert (
        server.send_request("/api/page/navigate", {"url": private_file.as_uri()})[1]["code"] == "site_blocked"
    )
    timeout_request = {"url": web.add_route("https://slow.test/", HANG), "timeout": 300}
    assert server.send_request("/api/page/navigate", timeout_request)[1]["code"] == "timeout"
    assert list(lsearch.cwd.iterdir()) == [private_file]
