"""When a cached page may answer a read, and when it may not."""

import sqlite3
from contextlib import closing

from api_clients import build_long_article
from fake_web import Response, build_article


def test_read_is_fresh_after_signing_in_and_out(lsearch, web, chrome):
    def serve_page(request):
        return Response(
            build_article("MEMBER" if "session" in request.headers.get("Cookie", "") else "GUEST")
        )

    url = web.add_route("https://www.club.test/news", serve_page)
    with chrome.open_user_tab(web.add_page("https://id.club.test/", "<p>Account")) as evaluate:
        for cookie, expected in (("", "GUEST"), ("session=1", "MEMBER"), ("session=1; max-age=0", "GUEST")):
            if cookie:
                evaluate(f"document.cookie = '{cookie}; domain=club.test'; document.cookie")
            first, second = lsearch.read_page(url), lsearch.read_page(url)
            assert expected in first["text"] and "cached" not in first
            assert second == first | {"cached": True}


def test_page_that_requests_its_data_is_read_again(lsearch, web):
    script = "fetch('/data').then(r => r.text()).then(html => document.body.innerHTML = html)"
    url = web.add_page("https://app.test/", f"<body><script>{script}</script>")
    for name in ("GUEST", "MEMBER"):
        web.add_page("https://app.test/data", build_article(name))
        assert name in lsearch.read_page(url)["text"]


def test_page_that_uses_storage_is_read_again(lsearch, web):
    script = "document.write(`Visit ${localStorage.count = +(localStorage.count ?? 0) + 1} of this page.`)"
    url = web.add_page("https://storage.test/", f"<body><script>{script}</script>")
    assert [lsearch.read_page(url)["text"][:7] for _ in range(2)] == ["Visit 1", "Visit 2"]


def test_read_is_no_older_than_a_capture(lsearch, web):
    url = web.add_page("https://edited.test/", build_article("BEFORE"))
    lsearch.read_page(url)
    lsearch.run_capture([web.add_page(url, build_article("AFTER"))])
    assert "AFTER" in lsearch.read_page(url)["text"]


def test_slices_come_from_one_version(lsearch, web):
    html, _ = build_long_article(6000)
    url = web.add_page("https://ledger.test/", html)
    expected = lsearch.read_page(url)["text"]
    first = lsearch.read_page(url, "--max-chars", 1000)
    web.add_page(url, html.replace("Entry", "Changed entry"))
    lsearch.run_capture([url])
    assert lsearch.read_page(url, "--start", 500)["text"] == expected[500:]
    assert "Changed entry" in lsearch.read_page(url, "--no-cache")["text"]
    assert first["text"] + lsearch.read_page(url, "--start", first["end"])["text"] == expected


def test_entries_from_before_the_clock_moved_back_are_not_used(lsearch, web):
    url = web.add_page("https://clock.test/", build_article("BEFORE"))
    lsearch.read_page(url)
    lsearch.run_capture([url])
    with closing(sqlite3.connect(lsearch.state_directory / "lsearch.db", timeout=30)) as database:
        database.executescript("UPDATE cache SET stored_at = stored_at + 3600")
    web.add_page(url, build_article("AFTER"))
    assert lsearch.run_capture([url])["counts"]["changed"] == 1
    assert "AFTER" in lsearch.read_page(url)["text"]
