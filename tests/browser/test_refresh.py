"""`refresh` and `list`, through the installed command."""

import json
import shutil
import zlib
from collections import Counter
from pathlib import Path

from lsearch.pipeline.agents.toolbox import Toolbox

from document_files import build_pdf
from fake_web import Response, build_article, build_redirect


def add_validated_page(web, url, body, content_type="text/html", **headers):
    headers["ETag"] = etag = f'"{zlib.crc32(body.encode())}"'

    def serve_page(request):
        is_unmodified = request.headers.get("If-None-Match") == etag
        return Response("" if is_unmodified else body, 304 if is_unmodified else 200, headers, content_type)

    return web.add_route(url, serve_page)


def read_wiki_files(lsearch):
    return {path: path.read_bytes() for path in lsearch.wiki_directory.rglob("*") if path.is_file()}


def list_changes(reply):
    return sorted((change["outcome"], change["url"].rpartition("/")[2]) for change in reply["changes"])


def test_refresh_reports_three_edits_a_move_and_a_deletion(lsearch, web):
    urls = [add_validated_page(web, f"https://five.test/{n}", build_article(f"page {n}")) for n in range(6)]
    urls.append(web.add_page("https://five.test/no-validator", build_article("plain")))
    lsearch.run_capture(urls, "--tag", "sea")
    for url in urls[:3]:
        add_validated_page(web, url, build_article(f"edit of {url[-1]}"))
    web.add_route(
        urls[3], build_redirect(web.add_page("https://five.test/new", build_article("page 3")), 301)
    )
    web.add_route(urls[4], build_redirect(web.add_page("https://five.test/", build_article("home"))))
    before = read_wiki_files(lsearch)
    web.requests.clear()

    reply = lsearch.run_json("refresh")
    assert list_changes(reply) == [*(("changed", str(n)) for n in range(3)), ("gone", "4"), ("moved", "new")]
    counts = {name: count for name, count in reply["run"]["counts"].items() if count}
    assert counts == {"total": 7, "changed": 3, "moved": 1, "gone": 1, "unchanged": 2}
    assert set(Counter(request.url for request in web.get_requests("five.test")).values()) == {1}
    assert "If-None-Match" not in web.get_requests("five.test/new")[0].headers
    after = read_wiki_files(lsearch)
    assert [path.name for path in before if before[path] != after[path]] == ["_captures.jsonl"]
    assert sorted(path.suffix for path in after.keys() - before) == [".json", ".md", ".md", ".md"]
    assert all(front_matter["tags"] == ["sea"] for front_matter, _ in lsearch.read_sources().values())
    assert lsearch.run_json("verify", reply["run"]["receipt"])["records"] == 5
    assert len(lsearch.run_command("export", "--run", reply["run"]["id"]).stdout.splitlines()) == 5
    statuses = {page["url"]: page["status"] for page in lsearch.run_json("list")["pages"]}
    assert Counter(statuses.values()) == {"current": 6, "moved": 1, "gone": 1}
    assert (statuses[urls[3]], statuses[urls[4]]) == ("moved", "gone")

    again = lsearch.run_json("refresh")
    receipt_path = Path(again["run"]["receipt"])
    assert again["changes"] == [] and read_wiki_files(lsearch) == after | {
        receipt_path: receipt_path.read_bytes()
    }
    assert json.loads(receipt_path.read_text())["lines"] == [] and lsearch.run_json("verify", receipt_path)
    assert lsearch.run_json("refresh", "--older-than", "1h")["run"]["counts"]["total"] == 0
    web.add_page(urls[4], build_article("page 4"))
    assert list_changes(lsearch.run_json("refresh", urls[4])) == [("restored", "4")]
    assert lsearch.run_expecting_error("refresh", "https://five.test/other")["code"] == "target_not_found"


def test_conditional_request_is_a_revalidation_by_chrome(lsearch, web):
    """Chrome's cache revalidates over HTTP, which gives the expected order. It stores nothing of the test's TLS."""
    cookie = {"Set-Cookie": "id=1; SameSite=Strict", "Cache-Control": "no-cache"}
    urls = [
        add_validated_page(web, f"{scheme}://order-{name}.test/", build_article(name), **cookie)
        for scheme, name in (("http", "plain"), ("https", "named"), ("https", "found"))
    ]
    for engine in web.engines:
        engine.get_results = lambda _: [("Harbour notes", urls[2], "On the harbour notes.")]
    for _ in range(2):
        lsearch.run_capture([*urls[:2], "harbour notes"], "--limit", 1)
    expected = [list(web.get_requests(url)[-1].headers.items()) for url in urls]
    assert lsearch.run_json("refresh")["run"]["counts"]["unchanged"] == 3
    plain, *secure = (list(web.get_requests(url)[-1].headers.items()) for url in urls)
    assert plain == expected[0]
    assert [headers[:-1] for headers in secure] == expected[1:]
    assert {headers[-1][0] for headers in (plain, *secure)} == {"If-None-Match"}
    assert ["Cookie" in dict(headers) for headers in secure] == [True, False]


def test_text_from_scripts_and_later_pages_is_read_again(lsearch, web):
    script = "fetch('/data').then(r => r.text()).then(html => document.body.innerHTML = html)"
    app = add_validated_page(web, "https://parts.test/app", f"<body><script>{script}</script>")
    link = '<a rel="next" href="/story?page=2">Page 2</a></article>'
    story = add_validated_page(
        web, "https://parts.test/story", build_article("one").replace("</article>", link)
    )

    def set_texts(marker):
        web.add_page("https://parts.test/data", build_article(marker, "App"))
        web.add_page(f"{story}?page=2", build_article(marker).replace("the", "this"))

    set_texts("BEFORE")
    lsearch.run_capture([app, story])
    set_texts("AFTER")
    assert list_changes(lsearch.run_json("refresh")) == [("changed", "app"), ("changed", "story")]


def test_new_pages_of_crawls_and_feeds_are_requested_once(lsearch, web):
    def add_section_page(name, *links):
        anchors = "".join(f'<a href="{link}">{link}</a> ' for link in links)
        body = build_article(f"section {name}", f"Section {name}").replace(
            "</main>", f"</main><nav>{anchors}</nav>"
        )
        return add_validated_page(web, f"https://grow.test/docs/{name}", body)

    def add_feed(*names):
        links = [web.add_page(f"https://grow.test/posts/{name}", build_article(name)) for name in names]
        items = "".join(f"<item><link>{link}</link></item>" for link in links)
        feed = f'<rss version="2.0"><channel><title>Posts</title>{items}</channel></rss>'
        return add_validated_page(web, "https://grow.test/feed", feed, "application/rss+xml")

    add_section_page("a", "late")
    add_section_page("b")
    lsearch.run_capture([add_section_page("", "a", "b"), add_feed("first")], "--crawl", "--tag", "docs")
    add_section_page("late")
    add_section_page("b", "c", "a")
    add_section_page("c")
    add_feed("second", "first")
    web.requests.clear()
    assert list_changes(lsearch.run_json("refresh")) == [("new", "c"), ("new", "late"), ("new", "second")]
    assert set(Counter(request.url for request in web.get_requests("grow.test")).values()) == {1}
    assert "If-None-Match" in web.get_requests("grow.test/docs/a")[0].headers
    assert all(front_matter["tags"] == ["docs"] for front_matter, _ in lsearch.read_sources().values())


def test_copied_wiki_and_agents_gain_no_authority(lsearch, web):
    url = web.add_page(
        "http://intranet.internal/docs/", build_article("LOCAL").replace("</main>", '<a href="a">A</a>')
    )
    web.add_page(f"{url}a", build_article("LINKED"))
    lsearch.run_capture([url], "--crawl")
    assert lsearch.run_json("refresh")["run"]["counts"]["unchanged"] == 2
    shutil.copytree(lsearch.wiki_directory, lsearch.cwd / "copy")
    web.requests.clear()
    assert lsearch.run_json("refresh", "--out", "copy", expected_status=3)["run"]["counts"]["blocked"] == 2
    toolbox = Toolbox(lsearch.create_client(), wiki=lsearch.wiki_directory)
    assert toolbox.call("refresh", {})["run"]["counts"]["blocked"] == 2
    assert toolbox.call("list", {"sites": ["intranet.internal"], "start": 1})["total"] == 2
    assert web.get_requests("intranet.internal") == []
    assert lsearch.run_json("refresh", url, "--out", "copy")["run"]["counts"]["unchanged"] == 1


def test_local_documents_are_refreshed_without_a_browser(fresh_lsearch):
    paths = [fresh_lsearch.cwd / f"{name}.pdf" for name in ("kept", "edited", "deleted")]
    for path in paths:
        path.write_bytes(build_pdf([(12, 90, f"The {path.stem} report on the tides.")]))
    fresh_lsearch.run_json("capture", *paths)
    paths[1].write_bytes(build_pdf([(12, 90, "The second report on the tides.")]))
    paths[2].unlink()
    assert list_changes(fresh_lsearch.run_json("refresh")) == [
        ("changed", "edited.pdf"),
        ("gone", "deleted.pdf"),
    ]
    shutil.copytree(fresh_lsearch.wiki_directory, fresh_lsearch.cwd / "copy")
    assert fresh_lsearch.run_json("refresh", "--out", "copy")["run"]["counts"]["skipped"] == 3
