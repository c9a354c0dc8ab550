import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.config.site_policy import SitePolicy, normalize_rule
from lsearch.pipeline.errors import LsearchError

deterministic_settings = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("user_input", "rule"),
    [
        (" HTTPS://Example.COM.:8443/Docs//api/?q=1#top ", "example.com/Docs/api"),
        ("*.Bücher.example", "*.xn--bcher-kva.example"),
        ("example.com/docs/*", "example.com/docs"),
        (".edu", "edu"),
        ("localhost:3000", "localhost"),
        ("[::1]:80", "[::1]"),
    ],
)
def test_rules_are_normalized(user_input, rule):
    assert normalize_rule(user_input) == rule


@pytest.mark.parametrize(
    "user_input",
    [
        "",
        "*",
        "a b",
        "ex*.com",
        "a.test/*/x",
        "/path",
        "file:///etc",
        "ftp://a.test",
        "a..b",
        "1..",
        "*.10.0.0.1",
        "192.168.1",
        "https://",
    ],
)
def test_invalid_rule_is_rejected(user_input):
    with pytest.raises(LsearchError, match="is not a site"):
        normalize_rule(user_input)


@pytest.mark.parametrize(
    ("rule", "url", "is_match"),
    [
        ("a.test", "http://A.test.:81/x", True),
        ("a.test", "https://x.y.a.test/", True),
        ("a.test", "blob:https://a.test/1234", True),
        ("a.test", "https://nota.test/", False),
        ("a.test", "https://a.test.b.test/a.test", False),
        ("a.test", "https://a.test@b.test/", False),
        ("*.a.test", "https://x.a.test/", True),
        ("*.a.test", "https://a.test/", False),
        ("a.test/docs", "https://x.a.test/docs/1?q#f", True),
        ("a.test/docs", "https://a.test/docs2", False),
        ("a.test/café", "https://a.test/caf%c3%a9/", True),
        ("a.test/g%2Fp", "https://a.test/g%2fp/issues", True),
        ("127.0.0.1", "http://[::ffff:7f00:1]/", True),
    ],
)
def test_rule_matches_host_and_path(rule, url, is_match):
    assert SitePolicy(allow=(rule,)).allows_url(url) is is_match
    assert SitePolicy(block=(rule,)).allows_url(url) is not is_match


@pytest.mark.parametrize(
    "path",
    [
        "//admin",
        "/%61dmin",
        "/%2561dmin",
        "/x/%2e%2e/admin",
        "/x/..%2fadmin",
        "/x/..;/admin",
        "/ADMIN",
        "\\admin",
    ],
)
def test_path_encoding_cannot_bypass_rule(path):
    assert not SitePolicy(block=("a.test/admin",)).allows_url(f"https://a.test{path}")
    assert not SitePolicy(allow=("a.test/x",)).allows_url(f"https://a.test{path}")


def test_engine_page_skips_allow_rules_but_not_block_rules():
    policy = SitePolicy(allow=("a.test",), block=("x.a.test", "bing.com"))
    assert policy.allows_url("https://www.google.com/search", skip_allow_rules=True)
    assert not policy.allows_url("https://www.google.com/search")
    assert not policy.allows_url("https://www.bing.com/search", skip_allow_rules=True)
    assert not policy.allows_url("https://x.a.test/")


@pytest.mark.parametrize(
    "url", ["file:///x", "data:,x", "chrome://version", "about:blank", "blob:null/1", "x"]
)
def test_only_http_and_https_are_allowed(url):
    assert not SitePolicy().allows_url(url, skip_allow_rules=True)


@pytest.mark.parametrize("policy", [SitePolicy(block=("a.test/sensitive",)), SitePolicy(allow=("b.test",))])
def test_policy_error_names_host_and_fix_without_secrets(policy):
    with pytest.raises(LsearchError, match=r"a\.test.*lsearch policy") as exc_info:
        policy.check_url("https://sensitive@a.test/sensitive?sensitive")
    assert exc_info.value.code == "site_blocked"
    assert "sensitive" not in exc_info.value.message


def test_policy_round_trips_through_json():
    policy = SitePolicy(block=("a.test",), tabs="own")
    assert policy.to_json() == {"block": ["a.test"], "tabs": "own"}
    assert SitePolicy.from_json(policy.to_json()) == policy
    assert SitePolicy.from_json(None) == SitePolicy.from_json({}) == SitePolicy()


@pytest.mark.parametrize("stored", [{"block": "a.test"}, {"allow": [1]}, {"tabs": "x"}, {"blok": []}, ["a"]])
def test_invalid_stored_policy_is_rejected(stored):
    with pytest.raises(LsearchError, match="damaged"):
        SitePolicy.from_json(stored)


def test_check_time_is_independent_of_rule_count():
    policy = SitePolicy(block=tuple(f"a.test/{n}" for n in range(5000)))
    assert not policy.allows_url("https://a.test/4999")
    start = time.process_time()
    assert all(policy.allows_url(f"https://a.test/x{n}") for n in range(1000))
    assert time.process_time() - start < 1


@deterministic_settings
@given(st.lists(st.sampled_from([*"/\\?#@:*. é%;", "a", "test", "%2e", "https://", "1"])).map("".join))
def test_any_text_is_rejected_or_produces_rule_that_matches_itself(text):
    try:
        rule = normalize_rule(text)
    except LsearchError as error:
        assert error.code == "invalid_argument"
    else:
        url = "https://" + rule.replace("*", "x")
        assert normalize_rule(rule) == rule
        assert SitePolicy(allow=(rule,)).allows_url(url)
        assert not SitePolicy(block=(rule,)).allows_url(url)


@deterministic_settings
@given(st.lists(st.sampled_from(["/", "/.", "/x/..", "/x/%2E%2e"])), st.lists(st.booleans(), min_size=5))
def test_block_rule_matches_padded_or_escaped_path(padding, escaped):
    name = "".join(f"%{ord(c):x}" if escape else c for c, escape in zip("admin", escaped, strict=False))
    assert not SitePolicy(block=("a.test/admin",)).allows_url(
        f"https://a.test{''.join(padding)}/{name}/users"
    )


def test_check_time_is_linear_in_host_length():
    policy, labels = SitePolicy(block=("*.a.test",)), "x." * 20_000
    start = time.process_time()
    assert [policy.allows_url(f"https://{labels}{site}/") for site in ("a.test", "aa.test")] == [False, True]
    assert time.process_time() - start < 0.2
