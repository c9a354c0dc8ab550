"""Which URLs a crawl requests, on simulated sites."""

import gzip
import itertools
import string
from datetime import date

import pytest
from ada_url import URL
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.crawl.frontier import Frontier
from lsearch.pipeline.crawl.link_filters import is_action_link, is_source_copy
from lsearch.pipeline.crawl.listing_detection import detect_listing_format
from lsearch.pipeline.crawl.listings import parse_listing
from lsearch.pipeline.crawl.page_links import extract_links
from lsearch.pipeline.crawl.scope import determine_scope, get_crawl_key, resolve_in_scope
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.extract.raw_document import RawDocument
from lsearch.pipeline.models.crawls import CrawlVisit
from lsearch.pipeline.models.jobs import Crawl
from lsearch.pipeline.wiki.crawls import list_crawls, store_crawl

ORIGIN = "https://site.test"
YEAR = date.today().year
WORDS = ["".join(letters) for letters in itertools.product("qxzk", string.ascii_lowercase, "vwjy")]


def simulate_crawl(serve, max_pages=500):
    """`serve` maps a path and query to a text and link targets. Return the requested paths, and the frontier."""
    frontier, requested_paths, urls = Frontier(max_pages, f"{ORIGIN}/", set()), [], [f"{ORIGIN}/"]
    frontier.mark_scheduled(urls[0])
    while urls:
        for url in urls:
            requested_paths.append(url.removeprefix(ORIGIN))
            text, targets = serve(requested_paths[-1])
            body = "".join(f'<a href="{target}">Link</a>' for target in targets).encode()
            frontier.add_visit(CrawlVisit(url, outlinks=extract_links([RawDocument(url, body)], text)[1]))
        urls = [candidate.url for candidate in frontier.take_batch()]
    return requested_paths, frontier


def get_number(path):
    return int("".join(filter(str.isdigit, path.rpartition("=")[2])) or 0)


def serve_calendar(path):
    year, month = map(int, path.split("/")[2:4])
    months = (divmod(12 * year + month - 1 + step, 12) for step in (-1, 1))
    days = [f"/events/{year}/{month:02}/{day:02}" for day in range(1, 29)]
    return f"No events in {date(year, month, 1):%B %Y}", [
        *(f"/events/{y}/{m + 1:02}" for y, m in months),
        *days,
    ]


def serve_facets(path):
    chosen = path.partition("?")[2].split("&")
    items = [word for index, word in enumerate(WORDS[:9]) if f"f{index}=1" not in chosen]
    return "\n".join(items), [f"{path}&f{index}=1" for index in range(9) if f"f{index}=1" not in chosen]


TOKENS = itertools.count()
TRAPS = {
    "calendar": (f"/events/{YEAR}/01", serve_calendar),
    "counter": ("/list?n=1", lambda path: (f"Page {get_number(path)}", [f"/list?n={get_number(path) + 1}"])),
    "pager": ("/list/page/1", lambda path: ("Nothing here", [f"/list/page/{get_number(path) + 1}"])),
    "tokens": (
        "/view?t=0",
        lambda path: (f"You asked for {path}", [f"?t=x{next(TOKENS)}" for _ in range(3)]),
    ),
    "growing query": ("/view?a=1", lambda path: ("A view", [f"{path}&a=1"])),
    "facets": ("/shop?all=1", serve_facets),
    "nested copies": ("/loop/", lambda _: ("The same page", ["a/", "b/", "c/", "d/"])),
    "repeating path": ("/loop/", lambda path: (f"You are at {path}", ["a/", "b/"])),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_trap_ends_and_takes_nothing_from_real_pages(trap):
    entry_path, serve_trap = TRAPS[trap]
    chain = ["/", *(f"/real/{word}" for word in WORDS[:30])]

    def serve(path):
        if path not in chain:
            return serve_trap(path)
        return f"About {path}", [entry_path, *chain[chain.index(path) + 1 :][:1]]

    paths, frontier = simulate_crawl(serve)
    assert set(chain) <= set(paths) and len(paths) < len(chain) + 70 and not frontier.is_truncated
    assert set(chain) <= set(simulate_crawl(serve, len(chain) + 15)[0])


@pytest.mark.parametrize("template", ["/read?id={}", "/page/{}", "/chapter-{}.html", "/log/{}/05/01"])
def test_long_series_with_new_text_is_complete(template):
    series = ["/", *(template.format(YEAR - index) for index in range(30))]

    def serve(path):
        return WORDS[series.index(path)], series[series.index(path) + 1 :][:1]

    assert simulate_crawl(serve)[0] == series


def test_paged_table_of_numbers_is_complete_and_a_month_grid_is_not():
    def serve_table(path):
        number = get_number(path)
        return f"| Height |\n|---|\n| {number * 1.07:.2f} |", [f"/data?page={min(number + 1, 30)}"]

    def serve_month(path):
        number = get_number(path)
        return f"| {YEAR + number // 12} | {number % 31} | {number % 52} |", [f"/grid?m={number + 1}"]

    assert simulate_crawl(serve_table)[0][-1] == "/data?page=30"
    assert len(simulate_crawl(serve_month)[0]) < 20


def test_cache_busting_parameter_does_not_repeat_every_page():
    pages = [f"/{word}" for word in WORDS[:20]]

    def serve(path):
        return path.partition("?")[0], [f"{page}?v={next(TOKENS)}" for page in pages]

    paths, frontier = simulate_crawl(serve)
    assert {path.partition("?")[0] for path in paths} == {"/", *pages}
    assert len(paths) < 50 and not frontier.is_truncated


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.integers(0, 11), max_size=4), min_size=12, max_size=12), st.integers(1, 13))
def test_crawl_requests_reachable_pages_once_up_to_limit(graph, max_pages):
    nodes = ["/", *(f"/{word}/" for word in WORDS[:11])]
    suffixes = itertools.cycle(["", "index.html", "#top", "?utm_source=x"])
    reachable = [0]
    for node in reachable:
        reachable += [target for target in dict.fromkeys(graph[node]) if target not in reachable]

    def serve(path):
        node = nodes.index(path.rpartition("/")[0] + "/")
        return nodes[node], [nodes[target] + next(suffixes) for target in graph[node]]

    paths, frontier = simulate_crawl(serve, max_pages)
    assert (
        len({get_crawl_key(ORIGIN + path) for path in paths}) == len(paths) == min(max_pages, len(reachable))
    )
    assert frontier.is_truncated == (len(reachable) > max_pages)


def test_action_links_are_told_from_pages_about_actions():
    actions = (
        "/docs/logout", "/docs/sign-out/", "/?do=logout", "/w/index.php?title=A&action=history", "/post/7/delete",
        "/docs/delete?id=3", "/cart/add/12", "/shop/?add-to-cart=5", "/a?replytocom=4", "/news/unsubscribe",
        "/account/delete", "/wiki/Special:Random", "/a?_wpnonce=1f", "/login", "/docs/user-logout.php",
    )  # fmt: skip
    pages = (
        "/docs/how-to-log-out", "/docs/api/logout.html", "/commands/delete", "/sql-delete.html", "/docs/login/",
        "/index.php?title=Edit", "/?action=view&id=2", "/2024/report", "/report/2024", "/wiki/Print",
        "/docs/3/reset", "/add-ons/12", "/reports?year=2024", "/watch?v=4", "/delete-user?hl=en",
        "/commands/npm-logout/",
    )  # fmt: skip
    assert [path for path in (*actions, *pages) if is_action_link(URL(ORIGIN + path), "Link")] == list(
        actions
    )
    assert is_action_link(URL(f"{ORIGIN}/bye"), "Sign out")
    assert is_action_link(URL(f"{ORIGIN}/docs/intro/edit"), "Edit this page")
    copies = [
        is_source_copy(URL(ORIGIN + path), "", URL(f"{ORIGIN}/a/"))
        for path in ("/a.md", "/a/index.md", "/b.md")
    ]
    assert copies == [True, True, False]


@pytest.mark.parametrize(
    ("requested_path", "final_path", "expected_path"),
    [
        ("/docs/intro.html", "/docs/intro.html", "/docs/"),
        ("/docs", "/docs", "/docs/"),
        ("/about", "/about", "/"),
        ("/en/docs/", "/en/docs", "/en/docs/"),
        ("/blog/index.html", "/blog", "/blog/"),
        ("/docs", "/docs/en/intro", "/docs/"),
        ("/", "/en/home", "/"),
        ("/latest/", "/v2/", "/v2/"),
    ],
)
def test_scope_is_directory_of_start_url(requested_path, final_path, expected_path):
    scope = determine_scope(f"http://old.test{requested_path}", ORIGIN + final_path, [f"{ORIGIN}/docs/a"])
    assert scope == ORIGIN + expected_path
    assert resolve_in_scope(f"http://www.site.test{expected_path}a", scope) == f"{scope}a"
    assert not resolve_in_scope(f"https://site.test.example{expected_path}a", scope)


def test_listings_are_recognized_by_content():
    page_url = f"{ORIGIN}/a/?x=1&y=2"
    location = f"<url><loc>\n{page_url.replace('&', '&amp;')} </loc><i:image><i:loc>{ORIGIN}/b</i:loc></i:image></url>"
    sitemap = f'<?xml version="1.0"?><!-- <html> --><urlset xmlns:i="urn:image">{location}</urlset>'
    rss = f"<rss><channel><link>/</link><item><guid>{page_url.replace('&', '&amp;')}</guid></item></channel></rss>"
    for body in (
        sitemap.encode("utf-16"),
        gzip.compress(sitemap.encode()),
        rss.encode(),
        f"{page_url}\r\n".encode(),
    ):
        assert parse_listing(f"{ORIGIN}/list", body).page_urls == [page_url]
    for body in (
        b"<!doctype html><html><feed>",
        b'{"items": []}',
        b"See https://site.test/",
        b"",
        b"\x1f\x8bx",
    ):
        assert detect_listing_format(f"{ORIGIN}/list", body) is None
    with pytest.raises(LsearchError, match="not a valid JSON Feed"):
        parse_listing(ORIGIN, b'{"version": "https://jsonfeed.org/version/1", "items": [')


def test_remembered_crawls_keep_secrets_in_state_directory(tmp_path):
    private_feed, section = Crawl(f"{ORIGIN}/feed?token=Zk3pQ9xLm2Vb7Rt5", 9), Crawl(ORIGIN, 5, f"{ORIGIN}/")
    for crawl in (private_feed, Crawl(ORIGIN, 3), section):
        store_crawl(tmp_path, tmp_path / "index", crawl)
    with (tmp_path / "_crawls.jsonl").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    assert list_crawls(tmp_path, tmp_path / "index") == [private_feed, section]
    assert "Zk3" not in (tmp_path / "_crawls.jsonl").read_text()


def test_llms_file_lists_bare_urls_and_section_files():
    body = f"# Site\n\n- [A](/a.md): see {ORIGIN}/note\n- Guide: {ORIGIN}/b.\n- [API](/api/llms.txt)\n- `{ORIGIN}/c`"
    outlinks = parse_listing(f"{ORIGIN}/llms.txt", body.encode())
    assert outlinks.page_urls == [f"{ORIGIN}/a.md", f"{ORIGIN}/b"]
    assert outlinks.sitemap_urls == [f"{ORIGIN}/api/llms.txt"]


def test_listing_cannot_name_an_action_on_another_site():
    pages = [f"{ORIGIN}/2026/vote", "https://other.test/post/1"]
    actions = ["https://other.test/post/1/delete", "https://other.test/?add-to-cart=1", f"{ORIGIN}/logout"]
    assert parse_listing(f"{ORIGIN}/list", "\n".join(pages + actions).encode()).page_urls == pages
    entries = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in actions)
    assert not parse_listing(
        f"{ORIGIN}/list", f"<sitemapindex>{entries}</sitemapindex>".encode()
    ).sitemap_urls
