"""The message for each family of network error, as a real Chromium reports it."""

import socket
from contextlib import ExitStack

import pytest

from fake_web import Response
from harness import Chrome


@pytest.fixture
def start_chrome(chrome_executable, tmp_path):
    """Return a function that starts the fake web's Chromium with replacements in its flags."""
    with ExitStack() as stack:

        def start_with_replacements(replacements):
            script, wrapper = chrome_executable.read_text(), tmp_path / "chrome"
            for old, new in replacements.items():
                assert old in script
                script = script.replace(old, new)
            wrapper.write_text(script)
            wrapper.chmod(0o755)
            return stack.enter_context(Chrome(wrapper, tmp_path / "profile"))

        yield start_with_replacements


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def get_error_message(lsearch, chrome, url, command="read"):
    return lsearch.run_expecting_error(command, url, "--cdp", chrome.port)["message"]


def test_site_errors_name_their_cause(lsearch, web, start_chrome, closed_port, tmp_path):
    (tmp_path / "profile/Default").mkdir(parents=True)
    (tmp_path / "profile/Default/Preferences").write_text('{"https_only_mode_enabled": true}')
    rules = (
        f"MAP plain.example.com 127.0.0.1:{web.ports_by_scheme['http']},MAP missing.test ^NOTFOUND,"
        f"MAP closed.test 127.0.0.1:{closed_port},MAP *:80"
    )
    chrome = start_chrome({"MAP *:80": rules, "--ignore-certificate-errors": ""})
    for url, expected in {
        "http://plain.example.com/": "Always use secure connections",
        "https://plain.example.com/": "TLS handshake failed",
        "https://missing.test/": "DNS has no address",
        "https://closed.test/": "refused the connection",
        "https://fake-web.test/": "issuer that Chrome does not trust",
    }.items():
        assert expected in get_error_message(lsearch, chrome, url)


def test_proxy_errors_name_their_cause(lsearch, web, start_chrome, closed_port):
    proxy_flag = "'--proxy-server=http=proxy.test:80;https=closed.test:80'"
    chrome = start_chrome(
        {"--no-proxy-server": proxy_flag, "MAP *:80": f"MAP closed.test 127.0.0.1:{closed_port},MAP *:80"}
    )
    assert "cannot use its proxy" in get_error_message(lsearch, chrome, "https://notes.test/")
    web.fallback_handler = Response("", 407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
    assert "proxy requires authentication" in get_error_message(lsearch, chrome, "http://notes.test/")


def test_proxy_challenge_with_body_is_not_a_length_mismatch(lsearch, web, start_chrome):
    chrome = start_chrome({"--no-proxy-server": "--proxy-server=proxy.test:80"})
    web.fallback_handler = Response("Sign in", 407, {"Proxy-Authenticate": 'Basic realm="proxy"'})
    assert "proxy requires authentication" in get_error_message(lsearch, chrome, "http://notes.test/")
