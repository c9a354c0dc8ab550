"""Multi-page articles, threads, video captions and parked domains, through the installed command."""

from itertools import pairwise

CAPTIONS = "WEBVTT\n\n00:00.000 --> 00:04.000\nRead the staff at dawn.\n"
THREAD = (
    "<h1>Drift</h1><div class=comment data-score=12><a class=author>ebb</a><p>Why does it drift?</p>"
    "<div class=comment><a class=author>flood</a><p>The float is fouled.</p></div></div>"
)


def build_article_page(number, page_count):
    prose = "".join(
        f"<p>On day {day} of week {number} the gauge was read at dawn and again at dusk, and both agreed.</p>"
        for day in range(8)
    )
    pager = f"<nav><a rel=next href=?page={number + 1}>Next</a></nav>" if number < page_count else ""
    return f"<title>Tides</title><article><h1>Tides</h1>{prose}</article>{pager}"


def test_capture_stores_whole_content_or_names_the_gap(lsearch, web):
    for number, query in enumerate(("", "?page=2", "?page=3"), 1):
        web.add_page(f"https://paged.test/tides{query}", build_article_page(number, 3))
    web.add_page("https://broken.test/tides", build_article_page(1, 2))
    web.add_page("https://broken.test/tides?page=2", "Not found", status=404)
    web.add_page("https://thread.test/", THREAD)
    web.add_page("https://video.test/", "<h1>Gauge</h1><video><track src=/en.vtt></video><p>On the pier.</p>")
    web.add_page("https://video.test/en.vtt", CAPTIONS, content_type="text/vtt")
    web.add_page("https://sold.test/", build_article_page(1, 1))
    urls = [f"https://{name}.test/tides" for name in ("paged", "broken")]
    urls += [f"https://{name}.test/" for name in ("thread", "video", "sold")]

    lsearch.run_command("capture", "-", stdin="\n".join(urls), LOCAL_SEARCH_HOST_INTERVAL="0.3")

    sources = lsearch.read_sources()
    captures = {fields["source"]: (fields["capture_status"], body) for fields, body in sources.values()}
    statuses, bodies = zip(*map(captures.get, urls), strict=True)
    assert statuses == ("complete", "partial", "complete", "complete", "complete")
    assert bodies[0].index("week 1") < bodies[0].index("week 2") < bodies[0].index("week 3")
    requests = web.get_requests("https://paged.test/tides")
    assert [later.start_time - earlier.start_time >= 0.3 for earlier, later in pairwise(requests)] == [
        True,
        True,
    ]
    assert "**ebb** · score 12\n\nWhy does it drift?\n\n> **flood**\n>\n> The float is fouled." in bodies[2]
    assert "Read the staff at dawn." in bodies[3]

    web.add_page("https://sold.test/", "<h1>sold.test</h1><p>This domain is for sale.</p>")
    assert "parked" in lsearch.run_command("capture", "-", "--refresh", stdin="https://sold.test/").stdout
    assert lsearch.read_sources() == sources

    assert "week 3" in lsearch.read_page(urls[0], "--render", "always")["text"]
    assert lsearch.read_page(urls[1])["warnings"] == ["next_page_failed"]
    assert "Read the staff at dawn." in lsearch.read_page(urls[3], "--render", "always")["text"]
