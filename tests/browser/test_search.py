"""The `search` command against a real Chromium."""

from itertools import pairwise
from pathlib import Path

import pytest

from fake_web import Response, build_article, build_redirect
from harness import wait_until

ENGINES = ["google", "duckduckgo", "bing", "brave"]
OFF_TOPIC_RESULTS = [
    (f"Lemon cake recipe {n}", f"https://cakes{n}.test/", "Whisk eggs and sugar.") for n in range(10)
]


def get_result_urls(response):
    return [result["url"] for result in response["search"]["results"]]


def get_expected_urls(web, query, start=0, end=10):
    return [url for _, url, _ in web.engines.get_default_results(query)[start:end]]


@pytest.mark.parametrize("engine", ENGINES)
def test_results_are_ordered_across_pages(lsearch, web, engine):
    response = lsearch.run_json("search", "tide gauge", "--engine", engine, "--limit", 25)
    assert response["engine"] == engine
    assert get_result_urls(response) == get_expected_urls(web, "tide gauge", end=25)
    assert set(response["search"]) == {"url", "title", "blocked", "results"}
    assert set(response["search"]["results"][0]) == {"rank", "title", "url", "domain", "snippet", "result_id"}


@pytest.mark.parametrize("engine", ["google", "duckduckgo", "bing"])
def test_page_option_offsets_results(lsearch, web, engine):
    response = lsearch.run_json("search", "tide gauge", "--engine", engine, "--page", 2)
    assert get_result_urls(response) == get_expected_urls(web, "tide gauge", 10, 20)


@pytest.mark.parametrize("link_mode", ["redirect", "script"])
@pytest.mark.parametrize("engine", ["google", "brave"])
def test_encrypted_links_resolve_without_requesting_destinations(lsearch, web, engine, link_mode):
    web.engines[engine].links = link_mode
    response = lsearch.run_json("search", "tide gauge", "--engine", engine, "--limit", 4)
    assert get_result_urls(response) == get_expected_urls(web, "tide gauge", end=4)
    assert not web.get_requests("source")


def test_unresolved_link_is_flagged_and_resolved_on_read(lsearch, web):
    web.engines.google.links = "unresolvable"
    results = lsearch.run_json("search", "tide gauge", "--engine", "google")["search"]["results"]
    assert [result["url_resolved"] for result in results] == [False] * 10
    assert len(web.get_requests("www.google.com/goto")) == 3
    assert lsearch.run_expecting_error("read", results[0]["result_id"])["code"] == "url_error"
    web.engines.google.links = "redirect"
    lsearch.run_json("policy", "block", get_expected_urls(web, "tide gauge")[1])
    assert lsearch.read_page(results[0]["result_id"])["url"] == get_expected_urls(web, "tide gauge")[0]
    assert lsearch.run_expecting_error("read", results[1]["result_id"])["code"] == "site_blocked"
    assert not web.get_requests("source2")


def test_auto_falls_back_and_puts_blocked_engine_in_cooldown(lsearch, web):
    web.engines.google.mode = web.engines.duckduckgo.mode = "blocked"
    first, second = lsearch.run_json("search", "tide gauge"), lsearch.run_json("search", "harbour pilots")
    assert first["engine"] == second["engine"] == "bing"
    assert [attempt["code"] for attempt in first["search"]["attempts"]] == ["blocked", "blocked"]
    assert [attempt["code"] for attempt in second["search"]["attempts"]] == ["resting", "resting"]
    assert len(web.engines.google.received_queries) == 1
    assert {cooldown["engine"] for cooldown in lsearch.run_json("status")["resting"]} == {
        "google",
        "duckduckgo",
    }


@pytest.mark.parametrize("engine", ENGINES)
def test_explicit_engine_reports_blocked_or_empty_without_fallback(lsearch, web, engine):
    search_arguments = ("search", "tide gauge", "--engine", engine, "--timeout", 2000)
    web.engines[engine].mode = "blocked"
    blocked = lsearch.run_json(*search_arguments)["search"]
    assert (blocked["blocked"], blocked["results"]) == (True, [])
    web.engines[engine].mode = "empty"
    empty = lsearch.run_json(*search_arguments)["search"]
    assert (empty["blocked"], empty["results"]) == (False, [])
    assert sum(len(fake_engine.received_queries) for fake_engine in web.engines) == 2


def test_unknown_layout_returns_error_and_saves_page(lsearch, web):
    web.engines.bing.mode = "unknown"
    error = lsearch.run_expecting_error("search", "tide gauge", "--engine", "bing")
    assert error["code"] == "layout_changed"
    assert "Everything has moved" in Path(error["page"]).read_text()


def test_cache_hit_requires_matching_options_and_enough_results(lsearch, web):
    web.engines.google.links = (
        "direct"  # Encrypted links beyond the limit are not resolved, and so not cached.
    )
    first = lsearch.run_json("search", "tide gauge", "--limit", 3)
    second = lsearch.run_json("search", "tide gauge", "--limit", 8, "--snippet-chars", 5)
    assert second["search"]["cached"] and len(web.engines.google.received_queries) == 1
    assert second["search"]["results"][0] == first["search"]["results"][0] | {"snippet": "What "}
    for options in (["--no-cache"], ["--cache-ttl", 0], ["--since", "week"], ["--limit", 12]):
        assert "cached" not in lsearch.run_json("search", "tide gauge", *options)["search"]


def test_off_topic_results_are_flagged_skipped_and_not_cached(lsearch, web):
    web.engines.bing.get_results = lambda _: OFF_TOPIC_RESULTS
    query = "tide gauge calibration"
    for _ in range(2):
        search = lsearch.run_json("search", query, "--engine", "bing")["search"]
        assert search["warnings"] == ["off_topic"] and "cached" not in search
    fallback_response = lsearch.run_json("search", query, "--engine", "bing,brave")
    assert (fallback_response["engine"], fallback_response["search"]["attempts"][0]["code"]) == (
        "brave",
        "off_topic",
    )
    assert (
        lsearch.run_capture([query], "--engine", "bing", expected_status=3)["errors"][0]["code"]
        == "off_topic"
    )
    assert not lsearch.read_sources()


def test_engine_all_fuses_rankings(lsearch, web):
    results = web.engines.get_default_results("tide gauge")
    web.engines.google.get_results = lambda _: [results[0], results[1]]
    web.engines.bing.get_results = lambda _: [results[2], results[1]]
    web.engines.brave.get_results = lambda _: [results[1]]
    web.engines.duckduckgo.mode = "blocked"
    search = lsearch.run_json("search", "tide gauge", "--engine", "all")["search"]
    assert [result["engines"] for result in search["results"]] == [
        ["google", "bing", "brave"],
        ["google"],
        ["bing"],
    ]
    assert search["results"][0]["url"] == results[1][1]
    assert [attempt["engine"] for attempt in search["attempts"]] == ["duckduckgo"]


def test_filters_are_sent_to_engine_or_reported_unsupported(lsearch, web):
    options = ["--site", "docs.test", "--exclude-site", "ads.test", "--since", "month", "--language", "de"]
    response = lsearch.run_json("search", "tide gauge", *options)
    query_params = web.get_requests("www.google.com/search")[0].query_params
    assert (query_params["q"], query_params["tbs"], query_params["lr"]) == (
        "tide gauge site:docs.test -site:ads.test",
        "qdr:m",
        "lang_de",
    )
    assert {result["domain"] for result in response["search"]["results"]} == {"docs.test"}
    long_query = " ".join(["tide"] * 40)
    assert lsearch.run_expecting_error("search", long_query, "--engine", "google")["code"] == "unsupported"
    assert lsearch.run_json("search", long_query)["search"]["attempts"][0]["code"] == "unsupported"


def test_searxng_requires_base_url(lsearch, web):
    assert (
        "SEARXNG_BASE_URL"
        in lsearch.run_expecting_error("search", "tide gauge", "--engine", "searxng")["message"]
    )
    response = lsearch.run_json(
        "search", "tide gauge", "--engine", "searxng", SEARXNG_BASE_URL="https://searx.test"
    )
    assert get_result_urls(response) == get_expected_urls(web, "tide gauge")


def test_with_content_isolates_page_failures(lsearch, web):
    local_url = f"http://127.0.0.1:{web.ports_by_scheme['http']}/admin"
    pages = [
        web.add_page("https://good.test/", build_article("GOOD")),
        web.add_route("https://gone.test/", Response(status=404)),
        local_url,
        web.add_route("https://sly.test/", build_redirect(local_url)),
    ]
    web.engines.google.get_results = lambda _: [("Tide gauge", url, "On the tide gauge.") for url in pages]
    successful_page, *failed_pages = lsearch.run_json(
        "search", "tide gauge", "--with-content", "--content-chars", 50
    )["search"]["contents"]
    assert (
        "GOOD" in successful_page["text"]
        and len(successful_page["text"]) == 50
        and successful_page["has_more"]
    )
    assert [(page["url"], page["error"]["code"]) for page in failed_pages] == [
        (pages[1], "http_error"),
        (local_url, "site_blocked"),
        (pages[3], "site_blocked"),
    ]
    assert not web.get_requests(local_url)


def test_with_content_prewarms_tabs_during_search(lsearch, web, chrome):
    wait_until(lambda: not any("lsearch" in url for url in chrome.list_tabs().values()))
    initial_tab_count = len(chrome.list_tabs())
    web.add_page("https://www.bing.com/search", "", delay=60)
    with lsearch.start_command(
        "search", "tide gauge", "--engine", "bing", "--limit", 3, "--with-content"
    ) as search_process:
        wait_until(lambda: len(chrome.list_tabs()) == initial_tab_count + 4)
        search_process.terminate()
    wait_until(lambda: len(chrome.list_tabs()) == initial_tab_count)


def test_searches_respect_engine_interval(lsearch, web):
    queries = [f"tide gauge {n}" for n in range(3)]
    lsearch.run_capture(queries, "--limit", 1, "--engine", "bing", LOCAL_SEARCH_ENGINE_INTERVAL="0.5")
    requests = web.get_requests("www.bing.com/search")
    assert len(requests) == 3
    assert all(current.start_time - previous.end_time >= 0.5 for previous, current in pairwise(requests))


def test_doctor_live_reports_status_of_each_engine(lsearch, web):
    web.engines.bing.mode, web.engines.google.links = "blocked", "redirect"
    engines = lsearch.run_json("doctor", "--live")["engines"]
    assert {engine["engine"]: engine["status"] for engine in engines} == {
        "google": "ok",
        "duckduckgo": "ok",
        "bing": "blocked",
        "brave": "ok",
    }


def test_search_is_default_command_and_accepts_leading_options(lsearch, web):
    assert lsearch.run_json("--timeout", 9000, "tide", "gauge")["query"] == "tide gauge"
    assert lsearch.run_command("--pretty", "search", "tide gauge").stdout.startswith('{\n  "ok": true')
