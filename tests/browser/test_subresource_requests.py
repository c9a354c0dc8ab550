"""The stylesheets of all sites share one hidden target, and a site that refuses it gets an ordinary request."""

import asyncio
import gzip
import json

import pytest
from websockets.sync.client import connect

from fake_web import FakeWeb, Response, build_article, build_redirect
from harness import Chrome, wait_until

CSS = ".x { display: none }"
SHEET = Response(CSS, content_type="text/css")


def add_article(web, url, sheet_url="/site.css"):
    markup = f"<link rel=stylesheet href={sheet_url}><p>{url}<span class=x>MARKER</span></p>"
    return web.add_page(url, build_article("TIDES").replace("<p>", f"{markup}<p>", 1))


def list_hidden_targets(chrome):
    with connect(
        json.loads(chrome.request_devtools("/json/version"))["webSocketDebuggerUrl"], proxy=None
    ) as socket:
        socket.send(
            json.dumps({"id": 1, "method": "Target.getTargets", "params": {"filter": [{"type": "other"}]}})
        )
        return {target["targetId"] for target in json.loads(socket.recv(20))["result"]["targetInfos"]}


def test_capture_uses_one_target_for_all_sites_and_closes_it(lsearch, chrome, web):
    target_ids = set()

    def serve_sheet(_):
        target_ids.update(list_hidden_targets(chrome))
        return Response(CSS, content_type="text/css", headers={"Cross-Origin-Resource-Policy": "same-origin"})

    lsearch.run_capture([web.add_page("https://first.test/", build_article("FIRST"))])
    earlier_ids = list_hidden_targets(chrome)
    for index in range(8):
        web.add_route(f"https://shared{index}.test/site.css", build_redirect("/css/site.css"))
        web.add_route(f"https://shared{index}.test/css/site.css", serve_sheet)
    lsearch.run_capture([add_article(web, f"https://shared{index}.test/") for index in range(8)])
    assert ["MARKER" in body for _, body in lsearch.read_sources().values()] == [False] * 9
    assert len(target_ids - earlier_ids) == 1
    assert list_hidden_targets(chrome) == earlier_ids


def test_target_closes_when_the_worker_is_killed(fresh_lsearch, web, chrome_executable, tmp_path):
    web.add_route("https://killed.test/site.css", SHEET)
    with Chrome(chrome_executable, tmp_path / "chrome") as chrome:
        earlier_ids = list_hidden_targets(chrome)
        fresh_lsearch.run_json("connect", chrome.port)
        assert "MARKER" not in fresh_lsearch.read_page(add_article(web, "https://killed.test/"))["text"]
        assert list_hidden_targets(chrome) > earlier_ids
        fresh_lsearch.get_worker_process().kill()
        wait_until(lambda: list_hidden_targets(chrome) == earlier_ids)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("forbidden", Response(status=403)),
        ("absent", Response(status=404)),
        ("form", Response("<h1>Sign in</h1>")),
        ("redirect", build_redirect("/login")),
    ],
)
def test_refused_sheet_is_requested_as_for_a_visit(lsearch, web, name, refusal):
    origin = f"https://members-{name}.test"
    cookie = {"Set-Cookie": "session=1; SameSite=Strict; Secure"}
    lsearch.read_page(web.add_page(f"{origin}/login", build_article("LOGIN"), headers=cookie))
    web.add_route(f"{origin}/css/*", lambda request: SHEET if "Cookie" in request.headers else refusal)
    for page in ("a", "b"):
        url = add_article(web, f"{origin}/{page}", f"/css/{page}.css")
        assert "MARKER" not in lsearch.read_page(url)["text"]
    assert [
        [request.headers.get(header) for header in ("Cookie", "Referer", "Sec-Fetch-Dest")]
        for request in web.get_requests(f"{origin}/css/")
    ] == [[None, None, "empty"], ["session=1", f"{origin}/a", "style"], ["session=1", f"{origin}/b", "style"]]


def test_refused_sheet_of_another_site_gets_no_cookies(lsearch, web):
    cookie = {"Set-Cookie": "session=1; SameSite=None; Secure"}
    lsearch.read_page(web.add_page("https://private.test/", build_article("LOGIN"), headers=cookie))
    sheet_url = web.add_page("https://private.test/site.css", "", status=403)
    web.add_route("https://linking.test/site.css", build_redirect(sheet_url))
    assert "MARKER" in lsearch.read_page(add_article(web, "https://linking.test/"))["text"]
    assert {request.headers.get("Cookie") for request in web.get_requests(sheet_url)} == {None}


@pytest.mark.parametrize("kind", ["chunked", "gzip", "complete"])
def test_truncated_sheet_hides_nothing(lsearch, web, kind):
    override = "".join(f".rule{index} {{ color: red }}" for index in range(500)) + ".x { display: inline }"

    async def stream_sheet():
        yield CSS.encode()
        await asyncio.sleep(0.1)
        if kind == "chunked":
            raise ConnectionResetError

    def serve_sheet(_):
        if kind == "gzip":
            body = gzip.compress((CSS + override).encode(), compresslevel=0)[:1000]
            return Response(body, headers={"Content-Encoding": "gzip"}, content_type="text/css")
        return Response(stream_sheet(), content_type="text/css")

    web.add_route(f"https://{kind}.test/site.css", serve_sheet)
    text = lsearch.read_page(add_article(web, f"https://{kind}.test/"))["text"]
    assert ("MARKER" in text) == (kind != "complete")


def test_only_a_local_page_gets_a_sheet_from_a_local_address(fresh_lsearch, web, chrome_executable, tmp_path):
    public_endpoints = ",".join(f"127.0.0.1:{port}=public" for port in web.ports_by_scheme.values())
    with FakeWeb() as intranet:
        ports = intranet.ports_by_scheme
        local_rules = (
            f"MAP *.rebound.test:80 127.0.0.1:{ports['http']},MAP *.rebound.test 127.0.0.1:{ports['https']}"
        )
        flags = (
            web.chrome_flags[0].replace("=", f"={local_rules},", 1),
            f"--ip-address-space-overrides={public_endpoints}",
        )
        with Chrome(chrome_executable, tmp_path / "chrome", *flags) as chrome:
            fresh_lsearch.run_json("connect", chrome.port)
            for scheme in ("http", "https"):
                sheet_url = intranet.add_route(f"{scheme}://cdn.rebound.test/site.css", SHEET)
                web.add_route("https://blog.test/moved.css", build_redirect(sheet_url))
                web.add_route("https://blog.test/site.css", SHEET)
                for index, href in enumerate((sheet_url, "/moved.css", "/site.css")):
                    page = fresh_lsearch.read_page(add_article(web, f"{scheme}://blog.test/{index}", href))
                    assert ("MARKER" in page["text"]) == (href != "/site.css")
            assert intranet.requests == []
            local_url = add_article(intranet, "https://wiki.rebound.test/", sheet_url)
            assert "MARKER" not in fresh_lsearch.read_page(local_url)["text"]
