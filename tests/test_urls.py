from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.urls import (
    get_domain,
    get_host,
    get_page_key,
    normalize_web_url,
    redact_url,
)

deterministic_settings = settings(derandomize=True, deadline=None, database=None)
URL_TOKENS = [
    *"/\\?#&=;@:%.[]~! é",
    "%2e",
    "%25",
    "%41",
    "..",
    "a",
    "1",
    "token",
    "utm_source",
    "next=",
    "http://",
]
url_suffixes = st.lists(st.sampled_from(URL_TOKENS), max_size=14).map("".join)


@pytest.mark.parametrize(
    ("user_input", "url"),
    [
        (" example.com/x\n", "https://example.com/x"),
        ("Example.com:8443", "https://example.com:8443/"),
        ("//example.com/x", "https://example.com/x"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("localhost:8080/a", "http://localhost:8080/a"),
        ("192.168.1.4/admin", "http://192.168.1.4/admin"),
        ("[::1]:81", "http://[::1]:81/"),
        ("HTTP://example.com/a b", "http://example.com/a%20b"),
    ],
)
def test_user_input_is_normalized_to_url(user_input, url):
    assert normalize_web_url(user_input) == url


@pytest.mark.parametrize(
    ("user_input", "code"),
    [
        *[
            (text, "site_blocked")
            for text in ("file:///secret", "data:,secret", "JavaScript:1", " chrome://secret")
        ],
        *[
            (text, "site_blocked")
            for text in ("view-source:https://a.test/secret", "blob:https://a.test/secret")
        ],
        *[
            (text, "invalid_argument")
            for text in ("", "tides", "node.js tutorial", "3.14", "./a.html", "/etc/a.txt")
        ],
        *[
            (text, "invalid_argument")
            for text in ("https://", "me@a.test", "http://0../", "java\tscript:1", "a.test/\x1b[2J")
        ],
        ("https://me:secret@a b/?token=secret", "invalid_argument"),
        ("https://a.test/\udcff", "invalid_argument"),
        pytest.param("https://a.test/" + "x" * 8192, "invalid_argument", id="long"),
    ],
)
def test_invalid_or_non_web_url_is_rejected(user_input, code):
    with pytest.raises(LsearchError) as exc_info:
        normalize_web_url(user_input)
    assert exc_info.value.code == code
    assert "secret" not in exc_info.value.message


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://A.Test.:444/", "a.test"),
        ("https://a.test\\@b.test/", "a.test"),
        ("https://a.test:x@b.test/", "b.test"),
        ("https:b.test", "b.test"),
        ("https://%61。test/", "a.test"),
        ("https://faß.test/", "xn--fa-hia.test"),
        ("http://0x7f.1/", "127.0.0.1"),
        ("not a url", ""),
    ],
)
def test_host_is_parsed_as_in_chrome(url, expected):
    assert get_host(url) == expected


def test_domain_strips_only_leading_www():
    assert [get_domain(f"https://{name}/") for name in ("www.a.test", "www2.a.test")] == [
        "a.test",
        "www2.a.test",
    ]


@pytest.mark.parametrize(
    "url",
    [
        "https://A.test.:443/~x?id=1",
        "https://a.test/%7ex?utm_source=s&id=1&gclid=2#section",
        "https://a.test/~x?id=1&X-Amz-Signature=s#:~:text=tide",
    ],
)
def test_equivalent_urls_have_same_page_key(url):
    assert get_page_key(url) == "https://a.test/~x?id=1"


@pytest.mark.parametrize(
    "signed_query",
    [
        "Expires=1&Signature=a&Key-Pair-Id=k",
        "X-Amz-Date=2&X-Amz-Expires=300&X-Amz-Signature=b",
        "sp=r&sv=2018&se=3&sig=c&jwt=d",
    ],
)
def test_page_key_omits_signing_parameters(signed_query):
    assert get_page_key(f"https://a.test/f?id=1&{signed_query}") == "https://a.test/f?id=1"
    assert get_page_key("https://a.test/f?policy=7&se=2") == "https://a.test/f?policy=7&se=2"


def test_rendered_page_key_includes_route_fragments():
    suffixes = ["#inbox/2", "#page=2", "#top", "#utm_source=mail", "#/"]
    keys = [
        get_page_key(f"https://a.test/{suffix}", rendered=True).removeprefix("https://a.test/")
        for suffix in suffixes
    ]
    assert keys == ["#inbox/2", "#page=2", "", "", ""]
    assert {get_page_key(f"https://a.test/{suffix}") for suffix in suffixes} == {"https://a.test/"}


def test_different_pages_have_different_keys():
    suffixes = [
        "",
        "#/a",
        "#/b",
        "#!a",
        "?id=1",
        "?id=2",
        "?key=A-1",
        "?token=sensitive1",
        "?token=sensitive2",
        "a/b",
        "a%2Fb",
    ]
    urls = [f"https://a.test/{suffix}" for suffix in suffixes] + [
        f"https://search.brave.com/go/v1#{n}" for n in "ab"
    ]
    keys = {get_page_key(url) for url in urls}
    assert len(keys) == len(urls)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:pw@a.test/x", "https://a.test/x"),
        (
            "https://a.test/?id=1&Api-Key=s&X-Amz-Signature=s",
            "https://a.test/?id=1&Api-Key=&X-Amz-Signature=",
        ),
        ("https://a.test/#access_token=s&state=1", "https://a.test/#access_token=&state=1"),
        ("https://a.test/#/in?token=s3cr3t", "https://a.test/#/in?token="),
        ("https://a.test/x;jsessionid=s?a=1", "https://a.test/x;jsessionid=?a=1"),
        ("https://a.test/?code=4f9a0c77d1e2b3a4c5", "https://a.test/?code="),
        ("https://a.test/?t=eyJhbGc.eyJzdWI.c2ln", "https://a.test/?t="),
        ("https://a.test/?next=%2Fin%3Ftoken%3Ds3cr3t", "https://a.test/?next=%2Fin%3Ftoken%3D"),
        ("https://a.test/?password=a?b", "https://a.test/?password="),
    ],
)
def test_credentials_are_redacted(url, expected):
    assert redact_url(url) == expected


@pytest.mark.parametrize(
    "suffix",
    [
        "/@me/Café_(x)?q=a+b%20c&&x#top",
        "?code=US&key=tide-tables-of-the-world&author=me",
        "?q=token%3Dabc+error",
    ],
)
def test_url_without_credentials_is_unchanged(suffix):
    assert redact_url(f"https://A.test{suffix}") == f"https://A.test{suffix}"


@deterministic_settings
@given(
    st.one_of(
        st.text(), url_suffixes, url_suffixes.map("https://{}".format), url_suffixes.map("a.test/{}".format)
    )
)
def test_any_text_is_rejected_or_normalizes_idempotently(text):
    try:
        url = normalize_web_url(text)
    except LsearchError as error:
        assert error.code in ("site_blocked", "invalid_argument")
    else:
        assert url.startswith(("http://", "https://"))
        assert normalize_web_url(url) == url
        assert get_host(redact_url(url)) == get_host(get_page_key(url)) == get_host(url) != ""
        assert redact_url(redact_url(url)) == redact_url(url)


@deterministic_settings
@given(url_suffixes, st.sampled_from(["access_token", "sig", "apiKey", "PHPSESSID"]), st.booleans())
def test_credential_is_absent_from_redacted_url(suffix, name, nested):
    parameter = f"{name}=SENSITIVE"
    if nested:
        parameter = "next=" + quote(f"https://b.test/?{parameter}", safe="")
    url = f"https://me:SENSITIVE@a.test/?{suffix}&{parameter}"
    assert "SENSITIVE" not in redact_url(url)
