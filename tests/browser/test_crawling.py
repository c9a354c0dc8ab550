"""`capture --crawl` and `map`, through the installed command."""

import gzip
import json
from collections import Counter
from pathlib import Path

from lsearch.pipeline.agents import Toolbox

from fake_web import HANG, Response, build_article, build_redirect
from fake_web.pages import build_document
from harness import wait_until

SITE = "https://docs.test"
SITEMAP_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def build_page(name, *targets):
    """The links are navigation, which extraction drops."""
    links = "".join(f'<a href="{target}">Link</a>' for target in targets)
    return build_article(name, f"About {name}").replace("<main>", f"<nav>{links}</nav><main>")


def add_page(web, path, *targets, site=SITE):
    return web.add_page(site + path, build_page(path, *targets))


def build_sitemap(*urls, tags=("urlset", "url")):
    entries = "".join(f"<{tags[1]}><loc>{url}</loc></{tags[1]}>" for url in urls)
    return f'<?xml version="1.0" encoding="UTF-8"?><{tags[0]} {SITEMAP_NAMESPACE}>{entries}</{tags[0]}>'


def count_requests(web, site=SITE):
    paths = (request.url.removeprefix(site) for request in web.get_requests(site))
    return Counter(path for path in paths if path != "/favicon.ico")


def get_outcomes(lsearch):
    return {
        record["url"].removeprefix(SITE): record.get("error", {}).get("code", record["outcome"])
        for record in lsearch.read_records()
    }


def test_crawl_captures_each_page_of_section_once(lsearch, web):
    unrequested = (
        "/blog/", "https://far.test/guide/", "photo.png", "all.tar.gz", "_sources/a.rst.txt", "logout",
        "a?action=edit", "comments/12/delete", "./index.html", "a#usage", "a?utm_source=x", "a/",
    )  # fmt: skip
    web.add_route(f"{SITE}/guide", build_redirect("/guide/"))
    add_page(
        web, "/guide/", "a", "old", "hub", "away", "missing", "data", "private/x", "secret", *unrequested
    )
    add_page(web, "/guide/a", "old", "/guide/", "b", "commands/delete")
    add_page(web, "/guide/commands/delete")
    add_page(web, "/guide/b")
    add_page(web, "/guide/deep")
    web.add_route(f"{SITE}/guide/old", build_redirect("/guide/b"))
    web.add_route(f"{SITE}/guide/away", build_redirect("/blog/"))
    web.add_page(f"{SITE}/guide/hub", build_document("", '<a href="deep"><img src="data:,"></a>'))
    web.add_page(f"{SITE}/guide/data", "{}", content_type="application/json")
    web.add_page(f"{SITE}/robots.txt", "User-agent: *\nDisallow: /*/private/", content_type="text/plain")
    lsearch.run_json("policy", "block", "docs.test/guide/secret")

    run = lsearch.run_json("capture", f"{SITE}/guide", "--crawl", expected_status=3)["run"]

    pages = ["/guide/", "/guide/a", "/guide/b", "/guide/deep", "/guide/commands/delete"]
    assert get_outcomes(lsearch) == dict.fromkeys(pages, "new") | {
        "/guide/hub": "empty",
        "/guide/away": "out_of_scope",
        "/guide/missing": "http_error",
        "/guide/data": "unsupported",
        "/guide/private/x": "robots_disallowed",
        "/guide/secret": "site_blocked",
    }
    assert (run["counts"]["failed"], run["counts"]["blocked"], run["counts"]["total"]) == (0, 1, 11)
    others = [
        "/guide",
        "/robots.txt",
        *(f"/guide/{name}" for name in ("old", "away", "hub", "missing", "data")),
    ]
    assert count_requests(web) == Counter(pages + others) and not web.get_requests("far.test")
    assert web.get_requests(f"{SITE}/guide/a")[0].headers["Sec-Fetch-Site"] == "cross-site"
    linking_pages = {keys["source"]: keys.get("linked_from") for keys, _ in lsearch.read_sources().values()}
    assert (linking_pages[f"{SITE}/guide/deep"], linking_pages[f"{SITE}/guide/"]) == (
        f"{SITE}/guide/hub",
        None,
    )
    assert json.loads(Path(run["receipt"]).read_text())["crawls"] == [
        {"url": f"{SITE}/guide", "pages": 6, "max_pages": 500, "unvisited_links": 0, "truncated": False}
    ]
    assert lsearch.run_json("verify", run["receipt"])["ok"] and "warnings" not in run

    site_map = lsearch.run_json("map", f"{SITE}/guide", "--depth", 9)
    assert {page["url"].removeprefix(SITE) for page in site_map["pages"]} == {*pages, "/guide/hub"}
    assert site_map["blockedPages"] == 2 and not web.get_requests(f"{SITE}/blog")


def test_crawl_captures_listed_pages(lsearch, web):
    urls = [add_page(web, f"/{name}/", "/unlisted") for name in ("one", "two", "rss", "atom", "json", "llms")]
    nested_url = web.add_page(
        f"{SITE}/nested.xml.gz",
        gzip.compress(build_sitemap(*urls[:2]).encode()),
        content_type="application/gzip",
    )
    index = build_sitemap(nested_url, f"{SITE}/sitemap.xml", tags=("sitemapindex", "sitemap"))
    json_feed = {"version": "https://jsonfeed.org/version/1.1", "items": [{"id": "1", "url": urls[4]}]}
    rss = f"<rss><channel><item><link>{urls[2]}</link></item></channel></rss>"
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="atom/"/></entry></feed>'
    listings = {
        "/sitemap.xml": (index, "application/xml"),
        "/rss?token=Zk3pQ9xLm2Vb7Rt5": (rss, "application/rss+xml"),
        "/a.xml": (atom, "application/atom+xml"),
        "/feed.json": (json.dumps(json_feed), "application/feed+json"),
        "/llms.txt": ("# Docs\n\n- [One](/llms/): text\n- [Logo](/logo.png)", "text/plain"),
    }
    sources = [
        web.add_page(SITE + path, body, content_type=type_) for path, (body, type_) in listings.items()
    ]

    run = lsearch.run_json("capture", *sources, "--crawl")["run"]

    records = {record["url"]: record for record in lsearch.read_records()}
    assert set(records) == set(urls) and run["counts"]["new"] == run["counts"]["total"] == 6
    assert records[urls[0]]["linked_from"] == nested_url
    assert set(count_requests(web).values()) == {1} and not web.get_requests(f"{SITE}/unlisted")
    assert lsearch.run_json("verify", run["receipt"])["ok"]
    files = (path for path in lsearch.wiki_directory.rglob("*") if path.is_file())
    assert not any("Zk3pQ9" in path.read_text() for path in files)
    site_map = lsearch.run_json("map", sources[0])
    assert [page["url"] for page in site_map["pages"]] == [sources[0], *urls[:2]]


def test_crawl_of_local_site_reports_its_limit(lsearch, web):
    site = "http://wiki.internal"
    start_url = add_page(web, "/", "calendar/2026/01", "a", site=site)
    add_page(web, "/a", "b", site=site)
    add_page(web, "/b", site=site)

    run = lsearch.run_json("capture", start_url, "--crawl", "--max-pages", 3)["run"]

    assert [record["url"] for record in lsearch.read_records()] == [start_url, f"{site}/a", f"{site}/b"]
    assert run["crawls"][0]["truncated"] and "--max-pages" in run["warnings"][0]
    assert "--crawl" in lsearch.run_expecting_error("capture", start_url, "--max-pages", 3)["message"]
    assert "URL" in lsearch.run_expecting_error("capture", "--query", "tides", "--crawl")["message"]


def test_crawl_continues_after_worker_is_killed(lsearch, web):
    start_url = add_page(web, "/", "a")
    add_page(web, "/a", "b", "/?page=2")
    web.add_page(f"{SITE}/?page=2", build_page("two", "a"))
    web.add_route(f"{SITE}/b", HANG)
    lsearch.run_json("capture", start_url, "--crawl", "--detach")
    wait_until(lambda: web.get_requests(f"{SITE}/b"))
    lsearch.get_worker_process().kill()
    add_page(web, "/b", "a", "/")

    run = lsearch.run_json("resume")["run"]

    assert run["counts"]["new"] == run["counts"]["total"] == 4
    assert count_requests(web) == {"/": 1, "/a": 1, "/?page=2": 1, "/b": 2, "/robots.txt": 2}


def test_pages_behind_one_sign_in_form_are_all_resumed(lsearch, web):
    start_url = add_page(web, "/", "a", "b", "login")
    form = build_document("Sign in", "<h1>Sign in</h1><form><input name=user><input type=password></form>")
    web.add_route(f"{SITE}/login", Response(form, delay=0.1))
    for path in ("/a", "/b"):
        web.add_route(SITE + path, build_redirect("/login"))
    run = lsearch.run_json("capture", start_url, "--crawl", expected_status=3)["run"]
    assert (run["state"], run["counts"]["blocked"]) == ("paused", 2)
    add_page(web, "/a", "c"), add_page(web, "/b"), add_page(web, "/c")

    assert lsearch.run_json("resume", run["id"])["run"]["counts"]["new"] == 4


def test_tool_crawls_rendered_page_without_local_access(lsearch, web):
    script = f"<script>root.innerHTML = {json.dumps(build_page('app', 'added'))}</script>"
    start_url = web.add_page(f"{SITE}/", f"<div id=root><a href=replaced></a></div>{script}")
    expected_urls = {start_url, add_page(web, "/added"), add_page(web, "/replaced")}
    local_url = add_page(web, "/", site="http://wiki.internal")
    feed_url = web.add_page(f"{SITE}/sitemap.xml", build_sitemap(local_url), content_type="text/xml")
    toolbox = Toolbox(lsearch.create_client(), lsearch.wiki_directory)

    reply = toolbox.call("capture", {"lines": [start_url, feed_url], "crawl": True, "max_pages": 5})

    assert {source["url"] for source in reply["sources"]} == expected_urls
    assert reply["run"]["counts"]["blocked"] == 1 and not web.get_requests(local_url)


def test_refresh_finds_new_pages_behind_unmodified_ones(lsearch, web):
    def serve_start_page(request):
        is_unmodified = request.headers.get("If-None-Match") == '"1"'
        body = b"" if is_unmodified else build_page("start", "hub", "missing", "removed")
        return Response(body, 304 if is_unmodified else 200, {"ETag": '"1"'})

    def publish_pages(*names):
        links = "".join(f'<a href="{name}"><img src="data:,"></a>' for name in names)
        web.add_page(f"{SITE}/guide/hub", build_document("", links))
        entry_urls = [add_page(web, f"/news/{name}") for name in names]
        for name in names:
            add_page(web, f"/guide/{name}", "./")
        return web.add_page(f"{SITE}/sitemap.xml", build_sitemap(*entry_urls), content_type="text/xml")

    start_url, removed_url = (
        web.add_route(f"{SITE}/guide/", serve_start_page),
        add_page(web, "/guide/removed"),
    )
    lsearch.run_json("capture", start_url, publish_pages("a"), "--crawl", "--tag", "guide")
    lsearch.run_json("remove", removed_url)
    record_count = len(lsearch.read_records())
    publish_pages("a", "b")
    web.requests.clear()

    counts = lsearch.run_json("refresh")["run"]["counts"]

    assert (counts["new"], counts["unchanged"], counts["total"]) == (2, 3, 5)
    assert {(record["url"], *record["tags"]) for record in lsearch.read_records()[record_count:]} == {
        (f"{SITE}/guide/b", "guide"),
        (f"{SITE}/news/b", "guide"),
    }
    assert set(count_requests(web).values()) == {1} and not web.get_requests(removed_url)
    [start_request] = (request for request in web.requests if request.url == start_url)
    assert start_request.headers["If-None-Match"] == '"1"'
