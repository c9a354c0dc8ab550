"""The fake web over plain HTTP, and its engines' pages through the real parsers."""

import http.client
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import pytest
from lsearch.pipeline.engines.query import Query
from lsearch.pipeline.engines.registry import ENGINES
from lsearch.pipeline.engines.relevance import is_off_topic

from fake_web import HANG, RESET, FakeWeb, Response

QUERY = Query("tide gauge calibration", base_url="https://searx.test")
parametrize_engines = pytest.mark.parametrize("name", ENGINES)


@pytest.fixture
def web():
    with FakeWeb() as web:
        web.engines.install_routes()
        yield web


def fetch_url(web, url, form=None, timeout=5, referrer=None):
    """Follow redirects and return the final URL, status code and response text."""
    parts = urlsplit(url)
    headers = {"Host": parts.netloc} | ({"Referer": referrer} if referrer else {})
    with closing(http.client.HTTPConnection("127.0.0.1", web.ports_by_scheme["http"], timeout)) as connection:
        connection.request("POST" if form else "GET", f"{parts.path}?{parts.query}", form, headers)
        response = connection.getresponse()
        text = response.read().decode()
    return (
        fetch_url(web, response.headers["Location"])
        if response.status == 302
        else (url, response.status, text)
    )


def fetch_results_page(web, name, page=1, form=None):
    url, status, html = fetch_url(web, ENGINES[name].build_url(QUERY, page), form)
    return ENGINES[name].parse_results(html, url, status)


def test_most_specific_route_takes_precedence(web):
    for route in ("/a?x=1", "/a", "/a*", "/*"):
        web.add_route(f"https://a.test{route}", lambda request, route=route: Response(route))
    bodies = [fetch_url(web, f"https://a.test{path}")[2] for path in ("/a?x=1", "/a?x=2", "/ab", "/b")]
    assert bodies == ["/a?x=1", "/a", "/a*", "/*"]
    assert fetch_url(web, "https://b.test/a")[1:] == (404, "")
    assert len(web.get_requests("a.test/a")) == 3


def test_https_request_is_served_and_recorded(web):
    web.add_page("https://a.test/", "Tides")
    unverified_context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified_context.check_hostname, unverified_context.verify_mode = False, ssl.CERT_NONE
    with closing(
        http.client.HTTPSConnection("127.0.0.1", web.ports_by_scheme["https"], context=unverified_context)
    ) as connection:
        connection.request("GET", "/", headers={"Host": "a.test"})
        assert connection.getresponse().read() == b"Tides"
    assert web.requests[0].url == "https://a.test/"


def test_reset_hang_and_offline_faults_raise_connection_errors(web):
    with pytest.raises(ConnectionResetError):
        fetch_url(web, web.add_route("https://a.test/reset", RESET))
    with pytest.raises(TimeoutError):
        fetch_url(web, web.add_route("https://a.test/hang", HANG), timeout=0.1)
    web.go_offline()
    with pytest.raises(ConnectionRefusedError):
        fetch_url(web, "https://a.test/")
    web.reset_state()
    assert fetch_url(web, "https://a.test/hang")[1] == 404


def test_peak_concurrency_is_recorded_per_host(web):
    web.latency = 0.3
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: fetch_url(web, f"https://{name}.test/"), "aab"))
    assert web.peak_concurrency == {"a.test": 2, "b.test": 1}


@parametrize_engines
def test_default_results_are_on_topic_and_link_to_articles(web, name):
    web.engines.brave.links = web.engines.google.links = "direct"
    results_page = fetch_results_page(web, name)
    expected = web.engines.get_default_results(QUERY.text)[: web.engines[name].per_page]
    assert [(hit.title, hit.url, hit.snippet) for hit in results_page.hits] == expected
    assert results_page.has_next
    assert not is_off_topic(QUERY, results_page.hits)
    assert results_page.hits[0].title in fetch_url(web, results_page.hits[0].url)[2]


@pytest.mark.parametrize(("name", "last_page"), [("google", 3), ("bing", 3), ("brave", 2), ("searxng", 3)])
def test_last_results_page_has_no_next_page(web, name, last_page):
    results_page = fetch_results_page(web, name, last_page)
    assert (results_page.hits[-1].title, results_page.has_next) == (f"{QUERY.text}, part 30", False)


def test_duckduckgo_pagination_requires_vqd_token(web):
    form = {"q": QUERY.text, "s": 10}
    assert fetch_results_page(web, "duckduckgo", form=urlencode(form)).kind == "blocked"
    form["vqd"] = web.engines.duckduckgo.compute_vqd(QUERY.text)
    assert fetch_results_page(web, "duckduckgo", form=urlencode(form)).hits[0].title.endswith("part 11")


@parametrize_engines
def test_engine_mode_determines_parsed_page_kind(web, name):
    web.engines[name].block_after = 2
    for mode in ("empty", "unknown"):
        web.engines[name].mode = mode
        assert fetch_results_page(web, name).kind == mode
    assert fetch_results_page(web, name).kind == ("interstitial" if name == "brave" else "blocked")


@pytest.mark.parametrize("name", ["google", "brave"])
def test_encrypted_link_redirects_unless_unresolvable(web, name):
    web.engines[name].links = "redirect"
    link = ENGINES[name].get_resolver_urls(fetch_results_page(web, name).hits[0].url)[0]
    results_url = ENGINES[name].build_url(QUERY)
    assert fetch_url(web, link, referrer=results_url)[0] == web.engines.get_default_results(QUERY.text)[0][1]
    web.engines[name].links = "unresolvable"
    assert ENGINES[name].is_opaque_link(fetch_url(web, link, referrer=results_url)[0])


@pytest.mark.parametrize("referrer", [None, "https://search.brave.com/", "https://search.brave.com/search"])
def test_brave_link_states_destination_without_full_referrer(web, referrer):
    link = ENGINES["brave"].get_resolver_urls(fetch_results_page(web, "brave").hits[0].url)[0]
    url, status, html = fetch_url(web, link, referrer=referrer)
    assert (url, status) == (link, 200)
    assert ENGINES["brave"].parse_destination(html) == web.engines.get_default_results(QUERY.text)[0][1]


@parametrize_engines
def test_check_with_reload_script_is_interstitial(web, name):
    web.engines[name].check_seconds = 1
    assert fetch_results_page(web, name).kind == "interstitial"
