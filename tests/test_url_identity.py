"""The page key, the cache key and the redacted form of a URL are independent of each other."""

import base64
import random
import uuid
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.engines.base import Hit
from lsearch.pipeline.engines.fusion import fuse_rankings
from lsearch.pipeline.store.result_ids import build_result_id
from lsearch.pipeline.urls import get_page_key, get_url_cache_key, redact_url
from lsearch.pipeline.wiki.redaction import redact_markdown

KEY = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
PARAMETER_NAMES = [
    *("id", "session_id", "token", "access_token", "api_key", "password", "csrf", "jsessionid", "key", "sig"),
    *("signature", "policy", "expires", "se", "utm_zone", "authorization", "credentials", "x-amz-date"),
]
URL_TEMPLATES = [
    "https://a.test/p?{name}={value}",
    "https://a.test/p?{other}=7&{name}={value}&utm_source=x",
    "https://a.test/p?utm_source=x;{name}={value}",
    "https://a.test/p;{name}={value}",
    "https://a.test/#/p?{name}={value}",
    "https://a.test/p?next=%2Fq%3F{name}%3D{value}",
    "https://a.test/feed/{value}",
    "https://me:{value}@a.test/",
    "https://{value}:pw@a.test/",
]


@settings(derandomize=True, deadline=None, database=None, max_examples=600)
@given(
    st.sampled_from(URL_TEMPLATES),
    st.sampled_from(PARAMETER_NAMES),
    st.sampled_from(["id", "policy", "token", "se"]),
    st.lists(st.text("abAB019-_~", max_size=40), min_size=2, max_size=2, unique=True),
)
def test_urls_that_differ_in_one_value_never_share_a_key(template, name, other, values):
    urls = [template.format(name=name, other=other, value=value) for value in values]
    for compute_key in (get_page_key, get_url_cache_key, lambda url: build_result_id("tides", url)):
        assert compute_key(urls[0]) != compute_key(urls[1])
    assert len(fuse_rankings({"bing": [Hit("Title", url, "") for url in urls]})) == 2


def test_signed_urls_are_one_page_but_separate_cache_entries():
    urls = [f"https://a.test/f?expires=179900000{index}&signature={KEY}{index}" for index in range(2)]
    assert {get_page_key(url) for url in urls} == {"https://a.test/f"}
    assert get_url_cache_key(urls[0]) != get_url_cache_key(urls[1])
    assert get_url_cache_key("https://a.test/f?utm_source=x#top") == "https://a.test/f"


@pytest.mark.parametrize(
    "suffix",
    [
        *("?session_id=101", "?sessionId=20270107", "?session_id=opening-keynote-2027", "?session=WWDC2024"),
        *("?token=ETH", "?token=wstETH", "?token=1INCH", "?token=wrapped-bitcoin", f"?token=0x{KEY}abcdef12"),
        *("feeds/5511022418729328074/posts", "private-krankenversicherung", "?code=fn+x86abc12de34fg56()"),
        *("?signature=4-4", "?sig=networking", "?auth=Tolkien", "?credential=nursing", "?code=SKU-A1B2C3"),
        *("?pass=stelvio", "?show_password=true", "?key=conf/nips/Vaswani17", "?feed=rss2", "?sid=42"),
        *(f"commit/{KEY}", f"?id={KEY}", f"rss/articles/{KEY}", "private/how-to-buy-a-house-in-town-4f9a0c"),
        *("feeds/videos.xml?channel_id=UCx9aB3dE7fG1hJ5kL0mN2pQ", "auth/getting-started-with-oauth2"),
    ],
)
def test_values_that_name_a_page_are_kept(suffix):
    assert redact_url(f"https://a.test/{suffix}") == f"https://a.test/{suffix}"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(
            (f"?{name}={{}}", "a1b2c3d4e5")
            for name in ("csrf", "_wpnonce", "sesskey", "_csrf", "nonce", "token")
        ),
        *(
            (f"?a=1&amp;{name}={{}}", KEY)
            for name in ("csrfmiddlewaretoken", "feed_token", "key", "session_id")
        ),
        *((f"?{name}={{}}", "tides") for name in ("password", "pwd", "user%5Bpassword%5D", "user=me&pass")),
        *(
            ("?password={}", "1"),
            ("?pw={}", "hunter2"),
            ("?sesskey={}", "abcdefghij"),
            ("?x={}", f"ghp_{KEY}"),
        ),
        *(("feed.xml?key={}", "a1b2c3d4"), (".rss?feed={}&user=me", KEY), ("rss?passkey={}", KEY)),
        *(("feed/{}", KEY), ("feed/podcast/1/private/{}.rss", KEY), ("ical/me/private-{}/basic.ics", KEY)),
        *(
            ("services/T01/B02/{}", KEY),
            ("reset/MQ/{}/", KEY),
            ("(S({}))/a.aspx", KEY),
            ("v1/{}", "eyJhbGc.eyJzdWI.c2ln"),
        ),
    ],
)
def test_secrets_are_removed_also_from_nested_urls(template, secret):
    url = f"https://a.test/{template.format(secret)}"
    expected = f"https://a.test/{template.format('' if '?' in template else 'REDACTED')}"
    assert redact_url(url) == redact_url(expected) == expected
    assert (
        redact_url(f"https://b.test/?to={quote(url, safe='')}")
        == f"https://b.test/?to={quote(expected, safe='')}"
    )


@pytest.mark.parametrize("template", ["?token={}", "?session_id={}", "?key={}", "feed/{}"])
def test_generated_tokens_are_removed(template):
    generator = random.Random(0)
    for data in (generator.randbytes(16) for _ in range(500)):
        for token in (data.hex(), uuid.UUID(bytes=data), base64.urlsafe_b64encode(data).decode().rstrip("=")):
            assert str(token) not in redact_url(f"https://a.test/{template.format(token)}")


def test_secret_in_a_bare_url_is_redacted_outside_code():
    url = "https://s.test/rss.php?id=4&sesskey=AbC123xyz9"
    unchanged = f"`{url}` https://user:password@a.test/?key=YOUR_KEY\n\n```\n{url}\n```"
    assert redact_markdown(f"Feed: {url}. {unchanged}", "https://s.test/") == (
        f"Feed: https://s.test/rss.php?id=4&sesskey=. {unchanged}"
    )
