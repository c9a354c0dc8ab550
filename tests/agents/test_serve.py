"""Access control and request validation of `lsearch serve`, with no browser configured."""

import json
import signal
import socket
import stat
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from lsearch.pipeline.agents.bridge import BRIDGE_OPERATIONS
from lsearch.pipeline.agents.http_server import MAX_BODY_BYTES
from lsearch.pipeline.agents.tools import TOOLS

from api_clients import run_http_server
from harness import LsearchRunner

ROUTES = [route for operation in (*TOOLS, *BRIDGE_OPERATIONS) for route in operation.routes]


@pytest.fixture(scope="module")
def unconnected_lsearch(tmp_path_factory):
    with closing(LsearchRunner(tmp_path_factory.mktemp("serve"), "no-chrome")) as lsearch:
        yield lsearch


@pytest.fixture(scope="module")
def server(unconnected_lsearch):
    with run_http_server(unconnected_lsearch) as server:
        yield server


def get_status_and_error_code(response):
    status, body = response
    return status, body.get("code") or body["error"]["code"]


def test_server_listens_on_loopback_with_owner_only_token_file(server, unconnected_lsearch):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", server.port)]
    assert stat.S_IMODE(Path(server.startup_info["token_file"]).stat().st_mode) == 0o600
    assert len(server.token) >= 43 and server.token not in json.dumps(server.startup_info)
    assert server.request_json("/health")["out"] == str(unconnected_lsearch.wiki_directory.resolve())
    assert [tool["name"] for tool in server.request_json("/openai/tools")["tools"]] == [
        "web_search",
        "web_fetch",
    ]


def test_every_route_requires_bearer_token(server):
    for method, path in map(str.split, [*ROUTES, "GET /health", "GET /openai/tools", "GET /nowhere"]):
        body = {} if method == "POST" else None
        assert get_status_and_error_code(server.send_request(path, body, token=None)) == (
            401,
            "unauthorized",
        ), path
    for invalid_token in ("wrong", server.token[:-1], server.token + "x", "é"):
        assert get_status_and_error_code(server.send_request("/health", token=invalid_token)) == (
            401,
            "unauthorized",
        )
    assert server.send_request("/health", None, f"Authorization: Basic {server.token}", token=None)[0] == 401


@pytest.mark.parametrize(
    ("header", "expected_status"),
    [
        ("Host: localhost:9000", 200),
        ("Host: [::1]", 200),
        ("Host: site.test", 403),
        ("Host: localhost.site.test", 403),
        ("Host: 127.0.0.1:80@site.test", 403),
        ("Origin: https://site.test", 403),
        ("Origin: http://127.0.0.1", 403),
        ("Origin: null", 403),
        ("Sec-Fetch-Site: cross-site", 403),
        ("Sec-Fetch-Site: same-site", 403),
    ],
)
def test_browser_requests_are_rejected_despite_valid_token(server, header, expected_status):
    assert server.send_request("/health", None, header)[0] == expected_status


@pytest.mark.parametrize("headers", [(), ("Transfer-Encoding: chunked",)])
def test_request_body_size_is_limited(server, headers):
    body = b'{"query": "tides"}'.ljust(MAX_BODY_BYTES)
    assert server.send_request("/find", body, *headers)[0] == 200
    assert get_status_and_error_code(server.send_request("/find", body + b" ", *headers)) == (
        413,
        "request_too_large",
    )


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/nowhere", None, (404, "not_found")),
        ("/fetch", None, (405, "method_not_allowed")),
        ("/search", None, (400, "invalid_argument")),
        ("/search?q=a&q=b", None, (400, "invalid_argument")),
        ("/search?q=a&max_results=many", None, (400, "invalid_argument")),
        ("/search?q=a&refresh=perhaps", None, (400, "invalid_argument")),
        ("/search", b"\xff\xfe\xfd", (400, "invalid_argument")),
        ("/search", {"query": "tides", "\ud800": 1}, (400, "invalid_argument")),
        ("/search", {"query": "tides"}, (500, "browser_not_configured")),
        ("/runs/run_unknown", None, (400, "invalid_argument")),
        ("/capture", {"lines": ["tides"], "out": "elsewhere"}, (400, "invalid_argument")),
        ("/find?q=tides&out=elsewhere", None, (400, "invalid_argument")),
        ("/api/page/screenshot", {"path": "elsewhere.png"}, (400, "invalid_argument")),
        ("/api/page/screenshot", {"format": "jpeg"}, (400, "invalid_argument")),
    ],
)
def test_invalid_request_returns_json_error(server, unconnected_lsearch, path, body, expected):
    assert get_status_and_error_code(server.send_request(path, body)) == expected
    assert not list(unconnected_lsearch.cwd.iterdir())


def test_bridge_routes_use_bridge_error_format(server):
    expected_error = {
        "success": False,
        "error": "query is missing. Give a string.",
        "code": "invalid_argument",
    }
    assert server.send_request("/api/search", {}) == (400, expected_error)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "site.test"])
def test_non_loopback_host_is_rejected(unconnected_lsearch, host):
    assert (
        "not a loopback address"
        in unconnected_lsearch.run_expecting_error("serve", "--port", 0, "--host", host)["message"]
    )


def test_occupied_port_reports_port_in_use(server, unconnected_lsearch):
    assert unconnected_lsearch.run_expecting_error("serve", "--port", server.port)["code"] == "port_in_use"


def test_token_persists_and_sigint_exits_without_output(server, unconnected_lsearch):
    with run_http_server(unconnected_lsearch) as second_server:
        assert second_server.token == server.token
        with socket.create_connection(("127.0.0.1", second_server.port)) as aborted_connection:
            headers = f"Host: localhost\r\nAuthorization: Bearer {second_server.token}\r\nContent-Length: 9"
            aborted_connection.sendall(f"POST /find HTTP/1.1\r\n{headers}\r\n\r\n{{".encode())
        second_server.request_json("/health")
        second_server.process.send_signal(signal.SIGINT)
        stdout, stderr = second_server.process.communicate(timeout=20)
    assert (second_server.process.returncode, stdout, stderr.strip()) == (130, "", "")


def test_token_environment_variable_overrides_stored_token(server, unconnected_lsearch):
    with run_http_server(unconnected_lsearch, LOCAL_SEARCH_TOKEN="mine") as custom_token_server:
        assert [
            custom_token_server.send_request("/health", token=token)[0] for token in ("mine", server.token)
        ] == [200, 401]
    assert (
        "no space"
        in unconnected_lsearch.run_expecting_error("serve", "--port", 0, LOCAL_SEARCH_TOKEN="two words")[
            "message"
        ]
    )


def test_no_token_mode_still_rejects_browser_requests(unconnected_lsearch):
    with run_http_server(unconnected_lsearch, "--no-token") as server:
        assert server.send_request("/health")[0] == 200
        assert server.send_request("/health", None, "Origin: https://site.test")[0] == 403
