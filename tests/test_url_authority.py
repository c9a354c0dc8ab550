import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from lsearch.cdp.navigation.completeness import has_end_marker
from lsearch.pipeline.url_authority import is_local_url, is_same_site, is_sign_out_url

from fake_web import build_article


def test_local_hosts_are_detected():
    local_hosts = [
        "localhost.",
        "a.localhost",
        "2130706433",
        "0",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "[::1]",
        "[::ffff:7f00:1]",
        "[fd00::1]",
        "nas",
        "NAS.",
        "router.local",
        "a.b.internal",
        "printer.home.arpa",
        "tv.lan",
    ]
    public_hosts = [
        "a.test",
        "localhost.a.test",
        "127.0.0.1.a.test",
        "172.32.0.1",
        "[2606:4700::1]",
        "local.test",
        "a.milan",
    ]
    assert [host for host in local_hosts + public_hosts if is_local_url(f"http://{host}/")] == local_hosts


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("news.test", "m.news.test", True),
        ("a.bbc.co.uk", "b.bbc.co.uk", True),
        ("a.co.uk", "b.co.uk", False),
        ("a.github.io", "b.github.io", False),
        ("1.2.3.4", "9.9.3.4", False),
        ("news.test", "news.test.other.test", False),
    ],
)
def test_sites_are_registrable_domains(first, second, expected):
    assert is_same_site(f"https://{first}/", f"http://{second}:8080/a") is expected


def test_sign_out_endpoints_differ_from_pages_about_signing_out():
    endpoints = [
        "/logout",
        "/Account/LogOff",
        "/users/sign_out?next=/",
        "/signout.php",
        "/auth/log-out/",
        "/%6Cogout",
        "/?logout=1",
        "/logout/abc123 /logout_all /api/logoutUser /session/destroy /wp-login.php?action=logout&_wpnonce=1",
        "/wiki/Special:UserLogout",
        "/index.php?title=Special:UserLogout",
    ]
    pages = [
        "/how-to-log-out",
        "/docs/authenticate/logout",
        "/logout-button-design",
        "/search?q=logout",
        "/catalogout",
        "/blog/logout",
        "/questions/1/logout-fails",
        "/wiki/Logout",
    ]
    assert [path for path in endpoints + pages if is_sign_out_url(f"https://a.test{path}")] == endpoints


@seed(1)
@given(st.data())
def test_no_proper_prefix_of_a_page_has_an_end_marker(data):
    example = "<textarea><html></html></textarea><script>'</html>'</script>"
    body = build_article("TIDES").replace("</body>", f"{example}</body>").strip().encode()
    prefix = body[: data.draw(st.integers(0, len(body) - 1))]
    assert has_end_marker(body + b"\n<!-- cached -->\n")
    assert not has_end_marker(prefix) or prefix.endswith(b"</html>")
