"""Pages whose URLs differ only in a value that may be a secret, and secrets in a page's links."""

from fake_web import Response, build_article

KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"


def add_pages(web, queries):
    web.add_route(
        "https://talks.test/talk", lambda request: Response(build_article(f"TALK{request.url[-3:]}"))
    )
    return [f"https://talks.test/talk?{query}" for query in queries]


def test_pages_that_differ_in_one_value_are_captured_and_read_separately(lsearch, web):
    public_queries = [*(f"session_id={number}" for number in range(101, 111)), "token=ETH", "token=BTC"]
    secret_queries = [
        f"access_token={KEY}201",
        f"access_token={KEY}202",
        "password=hunter301",
        "password=hunter302",
    ]
    urls = add_pages(web, public_queries + secret_queries)
    assert lsearch.run_capture(urls)["counts"]["new"] == len(urls)
    assert {front_matter["source"] for front_matter, _ in lsearch.read_sources().values()} == {
        *urls[: len(public_queries)],
        "https://talks.test/talk?access_token=",
        "https://talks.test/talk?password=",
    }
    for url in urls[8:]:
        assert f"TALK{url[-3:]}" in lsearch.read_page(url)["text"]
    assert lsearch.run_capture(urls)["counts"]["unchanged"] == len(urls)
    assert lsearch.run_json("diff", urls[-1])["versions"] == 1
    content = "".join(path.read_text() for path in lsearch.wiki_directory.rglob("*.*"))
    assert KEY not in content
    assert "hunter" not in content


def test_map_lists_each_page(lsearch, web):
    urls = add_pages(web, ["session_id=101", "session_id=102"])
    links = " ".join(f'<a href="{url}">talk</a>' for url in urls)
    start_url = web.add_page("https://talks.test/", build_article("INDEX").replace("INDEX", links))
    assert [page["url"] for page in lsearch.run_json("map", start_url)["pages"]] == [start_url, *urls]


def test_secrets_in_links_are_not_written(lsearch, web):
    targets = ["/a?csrf=a1b2c3d4e5", "/b?_wpnonce=a1b2c3d4e5", "/c?sesskey=a1b2c3d4e5", f"/rss?key={KEY}"]
    targets += [f"/private/{KEY}/feed.xml", "/price?token=ETH"]
    links = ", ".join(f'<a href="{target}">link</a>' for target in targets) + f" with the key {KEY}"
    lsearch.run_capture([web.add_page("https://forum.test/", build_article("LINKS").replace("LINKS", links))])
    content = "".join(path.read_text() for path in lsearch.wiki_directory.rglob("*.*"))
    assert KEY not in content
    assert "a1b2c3d4e5" not in content
    assert "(https://forum.test/private/REDACTED/feed.xml)" in content
    assert "(https://forum.test/price?token=ETH)" in content
