"""Searches on engines that encrypt links, repeat pages, serve checks or do not respond."""

import pytest
from lsearch.pipeline.agents import Toolbox
from lsearch.pipeline.client.client import Client

from fake_web import HANG, RESET
from fake_web.pages import build_document

QUERY = "tide gauge"


def get_urls(response):
    return [result["url"] for result in response["search"]["results"]]


def get_expected_urls(web, start=0, end=10):
    return [url for _, url, _ in web.engines.get_default_results(QUERY)[start:end]]


def list_attempts(response):
    return [(attempt["engine"], attempt["code"]) for attempt in response["search"].get("attempts", [])]


@pytest.mark.parametrize("link_mode", ["redirect", "page"])
def test_brave_link_resolves_with_its_results_page_as_referrer(lsearch, web, link_mode):
    web.engines.brave.links, web.engines.brave.stores_nonces = link_mode, False
    response = lsearch.run_json("search", QUERY, "--engine", "brave", "--limit", 3, "--page", 2)
    assert get_urls(response) == get_expected_urls(web, 20, 23)
    referrers = [request.headers["Referer"] for request in web.get_requests("search.brave.com/go/")]
    assert referrers == [response["search"]["url"]] * 3
    assert not web.get_requests("source")


def test_confirmation_of_foreign_brave_link_is_not_passed(lsearch, web):
    link = web.engines.brave.build_link(get_expected_urls(web)[0])
    assert lsearch.run_expecting_error("read", f"https://search.brave.com{link}")["code"] == "url_error"
    assert web.get_requests("search.brave.com/api/urlkey")
    assert not web.get_requests("source")


def test_check_on_link_clears_without_input(lsearch, web):
    brave = web.engines.brave

    def enable_check(query):
        brave.check_seconds = 0.2
        return web.engines.get_default_results(query)

    brave.get_results = enable_check
    response = lsearch.run_json("search", QUERY, "--engine", "brave", "--limit", 1)
    assert get_urls(response) == get_expected_urls(web, end=1)
    assert len(web.get_requests("search.brave.com/go/")) == 2


def test_repeated_first_page_is_not_returned_as_later_page(lsearch, web):
    web.engines.bing.repeats_page_one = True
    error = lsearch.run_expecting_error("search", QUERY, "--engine", "bing", "--page", 3)
    assert (error["code"], "instead of page 3" in error["message"]) == ("unsupported", True)
    response = lsearch.run_json("search", QUERY, "--engine", "bing,google", "--page", 3)
    assert (get_urls(response), list_attempts(response)) == (
        get_expected_urls(web, 20, 30),
        [("bing", "unsupported")],
    )


@pytest.mark.parametrize(("engine", "links"), [("bing", "wrapped"), ("google", "unresolvable")])
def test_repeated_page_ends_pagination_with_warning(lsearch, web, engine, links):
    web.engines[engine].repeats_page_one, web.engines[engine].links = True, links
    search = lsearch.run_json("search", QUERY, "--engine", engine, "--limit", 25)["search"]
    assert (len(search["results"]), search["warnings"]) == (10, ["next_page_repeated"])
    assert len(web.engines[engine].received_queries) == 2


def test_empty_page_falls_back_to_next_engine(lsearch, web):
    web.engines.bing.mode = "empty"
    response = lsearch.run_json("search", QUERY, "--engine", "bing,google")
    assert (get_urls(response), list_attempts(response)) == (get_expected_urls(web), [("bing", "no_results")])


def test_resume_retries_line_after_unconfirmed_empty_page(lsearch, web):
    web.engines.bing.mode = "empty"
    run = lsearch.run_capture([QUERY], "--engine", "bing", "--limit", 1, expected_status=3)
    assert [error["code"] for error in run["errors"]] == ["no_results"]
    web.engines.bing.mode = "results"
    assert lsearch.run_json("resume", run["id"])["run"]["counts"]["new"] == 1


@pytest.mark.parametrize(
    ("engine", "warnings"), [("google", None), ("brave", None), ("duckduckgo", ["off_topic"])]
)
def test_off_topic_check_applies_only_to_unreliable_engines(lsearch, web, engine, warnings):
    web.engines[engine].links = "direct"
    web.engines[engine].get_results = lambda _: [
        (f"JavaScript tutorial {n}", f"https://learn{n}.test/", "Learn the basics.") for n in range(8)
    ]
    search = lsearch.run_json("search", "javascript primer", "--engine", engine)["search"]
    assert (len(search["results"]), search.get("warnings")) == (8, warnings)


@pytest.mark.parametrize(
    ("engine", "check_seconds", "status"),
    [
        ("brave", 4, None),
        ("searxng", 0.5, None),
        ("bing", 0.5, None),
        ("duckduckgo", 0.5, 202),
        ("google", 0.5, 503),
    ],
)
def test_check_that_clears_without_input_gives_results(lsearch, web, engine, check_seconds, status):
    web.engines[engine].check_seconds = check_seconds
    if status:
        web.engines[engine].interstitial = (
            build_document("One moment", "<p>Checking your browser.</p>"),
            status,
        )
    response = lsearch.run_json(
        "search", QUERY, "--engine", engine, "--limit", 1, SEARXNG_BASE_URL="https://searx.test"
    )
    assert get_urls(response) == get_expected_urls(web, end=1)
    assert len(web.engines[engine].received_queries) == 2


def test_check_that_waits_for_click_is_blocked_and_not_clicked(lsearch, web):
    web.engines.brave.mode = "blocked"
    response = lsearch.run_json("search", QUERY, "--engine", "brave", "--timeout", 2000)
    assert (response["search"]["blocked"], list_attempts(response)) == (True, [("brave", "blocked")])
    assert [request.url_path for request in web.get_requests("search.brave.com")] == ["/search"]


def test_unreachable_engine_cools_down_without_needing_user(lsearch, web):
    web.add_route(web.engines.google.url, HANG)
    assert list_attempts(lsearch.run_json("search", QUERY, "--timeout", 2000)) == [("google", "timeout")]
    response = lsearch.run_json("search", "harbour pilots")
    assert (response["engine"], list_attempts(response)) == ("duckduckgo", [("google", "resting")])
    assert "open" not in response["search"]["attempts"][0]
    assert len(web.get_requests("www.google.com/search")) == 1
    web.add_route(web.engines.google.url, RESET)
    assert lsearch.run_expecting_error("search", QUERY, "--engine", "google")["code"] == "network_error"


def test_lost_network_leaves_no_cooldown(lsearch, web):
    web.go_offline()
    error = lsearch.run_expecting_error("search", QUERY)
    assert [attempt["code"] for attempt in error["attempts"]] == ["network_error"] * 4
    web.go_online()
    assert lsearch.run_json("status")["resting"] == []
    assert lsearch.run_json("search", QUERY)["engine"] == "google"


def test_deadline_returns_hits_found_so_far(lsearch, web):
    # Every page arrives within the page timeout, but the pages and their intervals exceed the deadline.
    web.engines.searxng.per_page = 1
    env = {"LOCAL_SEARCH_ENGINE_INTERVAL": "1", "SEARXNG_BASE_URL": "https://searx.test"}
    options = ["--engine", "searxng", "--limit", 12, "--timeout", 1000]
    search = lsearch.run_json("search", QUERY, *options, **env)["search"]
    assert search["warnings"] == ["next_page_timeout"]
    assert 0 < len(search["results"]) < 12


def test_web_search_limits_page_timeout(lsearch, monkeypatch):
    timeouts, search = [], Client.search

    def record_timeout(client, *arguments, **options):
        timeouts.append(client.options.timeout)
        return search(client, *arguments, **options)

    monkeypatch.setattr(Client, "search", record_timeout)
    toolbox = Toolbox(lsearch.create_client(timeout=120), lsearch.wiki_directory)
    assert toolbox.call("web_search", {"query": QUERY})["results"]
    assert timeouts == [15]
