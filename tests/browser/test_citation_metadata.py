"""Citation metadata and excerpts, from a page to `read --json`, the front matter and the record."""

CONTENT = "The gauge has recorded the water level every six minutes since the new pier was built."
ARTICLE_HTML = f"""<!doctype html><html lang=en-gb><title>Tide notes - The Harbour Book</title>
<meta name=description content="How the gauge is read.">
<meta name=application-name content="The Harbour Book">
<meta name=citation_author content="Tide, Ebb"><meta name=citation_author content="Tide, Neap">
<meta name=citation_doi content="doi:10.5555/tide.1"><meta name=citation_journal_title content="Tides">
<h1 class=menu-title>The Harbour Book</h1>
<main><h2>Tide notes</h2><p>Published March 4, 2025 · Updated 9 April 2025</p>
<p>Ebb Tide is a staff writer who has covered harbours, shipping and the coastal weather for a decade.</p>
<p>{CONTENT} See <a href=/tables>the tables</a>.</p>
<p>© Copyright 2026, the harbour office.</p></main>"""
EXPECTED_METADATA = {
    "title": "Tide notes",
    "author": "Tide, Ebb; Tide, Neap",
    "authors": ["Tide, Ebb", "Tide, Neap"],
    "published": "2025-03-04",
    "modified": "2025-04-09",
    "description": "How the gauge is read.",
    "site": "The Harbour Book",
    "language": "en-GB",
    "doi": "10.5555/tide.1",
    "journal": "Tides",
}


def test_capture_and_read_report_citation_metadata(lsearch, web):
    url = web.add_page("https://citation.test/tide-notes", ARTICLE_HTML)
    run = lsearch.run_capture([url])
    [record] = lsearch.read_records()
    front_matter, body = lsearch.read_sources()[record["path"]]
    for actual in (record, front_matter, lsearch.read_page(url)):
        assert {key: actual.get(key) for key in EXPECTED_METADATA} == EXPECTED_METADATA
    assert record["excerpt"] == record["excerpt_text"] == CONTENT
    assert CONTENT in body
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_byline_author_excludes_label_and_commenters(lsearch, web):
    html = (
        f"<h1>Tide notes</h1><div class=byline><p>By</p><p>Ebb Tide | Harbour desk</p></div><p>{CONTENT}</p>"
        "<div class=comments><div itemprop=author>flood <time>Over a year ago</time></div></div>"
    )
    assert lsearch.read_page(web.add_page("https://citation.test/byline", html))["authors"] == ["Ebb Tide"]
