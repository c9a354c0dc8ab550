"""`lsearch remove` leaves no copy of a page in the wiki or the state directory, and later runs skip it."""

import sqlite3
from compression import zstd
from contextlib import closing

from fake_web import build_article

URL = "https://leaks.example/post"


def find_copies(lsearch):
    paths = (*lsearch.wiki_directory.rglob("*"), *lsearch.state_directory.rglob("*"))
    copies = [
        path for path in paths if path.is_file() and b"qxleak" in (path.name.encode() + path.read_bytes())
    ]
    with closing(sqlite3.connect(lsearch.state_directory / "lsearch.db")) as database:
        entries = database.execute("SELECT key, value FROM cache").fetchall()
    return copies + [key for key, value in entries if b"qxleak" in zstd.decompress(value)]


def test_removed_page_is_erased_and_skipped_until_its_url_is_named(lsearch, web):
    web.add_page(URL, build_article("zqxleaktext", "Zqxleaktitle"))
    other_url = web.add_page("https://tides.example/notes", build_article("tides"))
    web.engines.google.get_results = lambda _: [
        ("Zqxleaktitle", URL, "harbour"),
        ("Tides", other_url, "harbour"),
    ]
    client = lsearch.create_client()
    run = client.capture(["harbour"], lsearch.wiki_directory, engine="google")["run"]
    client.read(URL)
    [found] = client.find("zqxleaktext", out=lsearch.wiki_directory)["results"]

    reply = lsearch.run_json("remove", found["url"])

    assert [page["url"] for page in reply["removed"]] == [URL]
    assert find_copies(lsearch) == []
    assert client.verify(run["receipt"])["differences"] == []
    request_count = len(web.get_requests(URL))
    records = client.capture_sources("harbour", lsearch.wiki_directory, engine="google")
    assert {record["url"]: record["outcome"] for record in records} == {
        URL: "skipped",
        other_url: "unchanged",
    }
    assert len(web.get_requests(URL)) == request_count
    assert [record["outcome"] for record in client.capture_sources(URL, lsearch.wiki_directory)] == ["new"]
