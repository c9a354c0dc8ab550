"""Tests of query validation and search URL construction."""

import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from lsearch.pipeline.engines.query import Query, build_query
from lsearch.pipeline.engines.registry import ENGINES, select_engines
from lsearch.pipeline.errors import LsearchError


def build_query_parameters(name, text="tides", page=1, **filters):
    url = ENGINES[name].build_url(build_query(text, base_url="https://searx.test/", **filters), page)
    return dict(parse_qsl(urlsplit(url).query))


@pytest.mark.parametrize("name", ENGINES)
def test_url_preserves_query_text_and_site_filters(name):
    parameters = build_query_parameters(
        name, "c++ & 潮 #1", sites=["a.test", "b.test/x"], exclude_sites=["c.test"]
    )
    assert parameters["q"] == "c++ & 潮 #1 (site:a.test OR site:b.test/x) -site:c.test"


@pytest.mark.parametrize(
    ("name", "page", "expected"),
    [
        ("google", 3, {"start": "20", "tbs": "qdr:w", "hl": "de", "lr": "lang_de", "gl": "at"}),
        ("duckduckgo", 1, {"df": "w", "kl": "at-de"}),
        ("bing", 3, {"q": "tides language:de", "first": "21", "filters": 'ex1:"ez2"', "mkt": "de-AT"}),
        ("brave", 3, {"q": "tides lang:de", "offset": "2", "tf": "pw"}),
        ("searxng", 3, {"pageno": "3", "time_range": "week", "language": "de-AT"}),
    ],
)
def test_url_encodes_filters_and_page_number(name, page, expected):
    assert build_query_parameters(name, page=page, since="week", language="de_at").items() >= expected.items()


def test_bing_encodes_year_filter_as_epoch_day_range(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 20_000 * 86400 + 5)
    assert build_query_parameters("bing", since="year")["filters"] == 'ex1:"ez5_19635_20000"'


@pytest.mark.parametrize(
    ("name", "arguments", "expected_message"),
    [
        ("google", {"text": "word " * 32, "sites": ["a.test"]}, "32 words"),
        ("google", {"language": "zu"}, "--language zu"),
        ("duckduckgo", {"language": "zu"}, "--language zu"),
        ("duckduckgo", {"text": "x" * 500}, "499 characters"),
        ("duckduckgo", {"page": 2}, "later page"),
        ("bing", {"language": "yue"}, "--language yue"),
        ("bing", {"text": "潮" * 1000}, "this long"),
        ("brave", {"page": 11}, "page 10"),
    ],
)
def test_unsupported_query_raises_error(name, arguments, expected_message):
    with pytest.raises(LsearchError, match=expected_message) as error_info:
        build_query_parameters(name, **arguments)
    assert error_info.value.code == "unsupported"


@pytest.mark.parametrize("name", ["duckduckgo", "brave", "searxng"])
def test_bangs_are_quoted(name):
    assert (
        build_query_parameters(name, '!g tides w! \\moon a!=b "x !yt y"')["q"]
        == '"!g" tides "w!" "\\moon" a!=b "x yt y"'
    )


def test_searxng_uses_configured_base_url():
    for base_url in ("localhost:8080/searx", "http://localhost:8080/searx/search?q="):
        assert (
            ENGINES["searxng"].build_url(Query("x", base_url=base_url), 1)
            == "http://localhost:8080/searx/search?q=x"
        )
    with pytest.raises(LsearchError, match="SEARXNG_BASE_URL"):
        ENGINES["searxng"].build_url(Query("x"), 1)


@pytest.mark.parametrize("suffix", ["#T-1", "/T-1", "/T-1?r=1"])
def test_brave_resolver_urls_list_redirect_before_script(suffix):
    link_prefix = "https://search.brave.com/go/v1"
    assert ENGINES["brave"].get_resolver_urls(link_prefix + suffix) == [
        f"{link_prefix}/T-1?r=1",
        f"{link_prefix}#T-1",
    ]


def test_google_detects_challenge_urls():
    challenge_urls = [
        "https://www.google.de/sorry/index?x",
        "https://sorry.google.com/",
        "https://consent.google.com/m",
    ]
    other_urls = [
        "https://a.test/sorry/",
        "https://www.google.com.a.test/sorry/",
        "https://google.com/search?q=/sorry/",
    ]
    assert list(filter(ENGINES["google"].is_challenge_url, challenge_urls + other_urls)) == challenge_urls


def test_engine_spec_selects_engines_in_order():
    assert [engine.name for engine in select_engines("auto")] == ["google", "duckduckgo", "bing", "brave"]
    assert select_engines("all") == select_engines("auto")
    assert [engine.name for engine in select_engines("Bing, google,bing")] == ["bing", "google"]
    for spec in ("", "yahoo", "auto,bing"):
        with pytest.raises(LsearchError, match="is not an engine"):
            select_engines(spec)


def test_equivalent_queries_normalize_to_equal_values():
    query = build_query(
        " tide\n tables ", ["https://www.B.test/", "site:a.test, *.b.test"], language="ZH_hant"
    )
    assert query == Query("tide tables", ("a.test", "b.test"), language="zh-Hant")


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": " "},
        {"text": "x" * 2001},
        {"text": "a\0b"},
        {"since": "hour"},
        {"language": "german"},
        {"sites": ["a.test OR b.test"]},
        {"sites": ["a.test"], "exclude_sites": ["www.a.test"]},
    ],
)
def test_invalid_query_raises_invalid_argument(arguments):
    with pytest.raises(LsearchError) as error_info:
        build_query(**{"text": "tides"} | arguments)
    assert error_info.value.code == "invalid_argument"
