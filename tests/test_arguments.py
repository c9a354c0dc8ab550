"""Arguments of the wrong type, from Python and on the socket of a worker that has no browser."""

import inspect
import pickle
from dataclasses import fields
from pathlib import Path

import pytest
from lsearch.pipeline import Client, LsearchError
from lsearch.pipeline.errors import InvalidArgumentError
from lsearch.pipeline.models.requests import CaptureOptions, ReadRequest, SearchRequest
from lsearch.pipeline.models.wiki_requests import DiffRequest, ExportRequest, FindRequest, VerifyRequest

RUN = {
    "run_id": "run_1",
    "lines": [[1, "query", "tides"]],
    "source": {"name": "queries.txt", "sha256": "0", "lines": 1},
    "out": "/nowhere",
    "options": vars(CaptureOptions()),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    client = Client(tmp_path_factory.mktemp("state"))
    client.options.cdp = None
    client.get_worker_status(start_worker=True)
    yield client
    client.stop_worker()


def capture_error(function, *arguments):
    with pytest.raises(LsearchError) as raised:
        function(*arguments)
    return raised.value


@pytest.mark.parametrize("sites", ["a.test", ("a.test",), {"a.test"}, iter(["a.test"])])
def test_sites_accepts_string_or_iterable(sites):
    request = SearchRequest("tides", sites=sites, exclude_sites=None)
    assert (request.sites, request.exclude_sites) == (["a.test"], [])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.search("tides", sites=[1]), "site must be a string, not int."),
        (lambda c: c.search("tides", since=0), "since must be a string, not int."),
        (
            lambda c: c.search("tides", since="decade"),
            "--since must be one of day, week, month, year, not 'decade'.",
        ),
        (lambda c: c.search("tides", limit=True), "--limit must be a whole number from 1 to 100, not True."),
        (lambda c: c.search(Path("tides")), "query must be a string, not PosixPath."),
        (lambda c: c.read("a.test", max_chars=0), "--max-chars must be a whole number of at least 1, not 0."),
        (lambda c: c.status(5), "run_id must be a string, not int."),
        (lambda c: c.cancel(None), "run_id must be a string, not NoneType."),
        (lambda c: c.page(["click"]), "command must be a string, not list."),
        (
            lambda c: c.page("eval", expression=b"1"),
            "An argument has an unsupported type: bytes is not JSON.",
        ),
        (lambda c: c.find(None), "words must be a string, not NoneType."),
        (lambda c: c.export(since="1"), "--since must be a whole number of at least 0, not '1'."),
        (lambda c: c.diff("a.test", out=1), "out must be a string, not int."),
        (lambda c: c.verify(None), "receipt must be a string, not NoneType."),
        (
            lambda c: c.capture("tides", "a\0b"),
            "The wiki folder's name holds a null character. Choose another.",
        ),
        (lambda c: Client(c.state.root, cdp=9222), "cdp must be a string, not int."),
        (
            lambda c: Client(c.state.root, timeout="5"),
            "The timeout must be above 0 and at most 3600 seconds.",
        ),
        (
            lambda c: Client(c.state.root, timeout=float("nan")),
            "The timeout must be above 0 and at most 3600 seconds.",
        ),
    ],
)
def test_invalid_argument_is_named(client, call, message):
    assert capture_error(call, client).to_json() == {"code": "invalid_argument", "message": message}


@pytest.mark.parametrize(
    ("operation", "arguments"),
    [
        ("search", {}),
        ("read", {"url": "a.test", "more": 1}),
        ("wait", {}),
        ("resume", {"run_id": None, "more": 1}),
        ("page", {"command": "back", "target": None, "arguments": []}),
        ("capture", RUN | {"lines": [[1, "query"]]}),
        ("capture", RUN | {"source": {}}),
        ("capture", RUN | {"options": {}}),
        ("capture", RUN | {"options": None}),
        ("capture", RUN | {"run_id": "\ud800"}),
    ],
)
def test_malformed_request_is_not_internal_error(client, operation, arguments):
    assert capture_error(client.call_operation, operation, arguments).message.startswith(
        "The worker did not understand"
    )


def test_omitted_fields_and_integer_flags_are_accepted(client):
    assert capture_error(client.call_operation, "search", {"query": "tides"}).code == "browser_not_configured"
    assert capture_error(lambda: client.search("tides", no_cache=1)).code == "browser_not_configured"


def test_valid_request_reaches_browser_selection(client):
    assert capture_error(client.call_operation, "capture", RUN).code == "browser_not_configured"


@pytest.mark.parametrize(
    ("method", "request_type"),
    [
        (Client.search, SearchRequest),
        (Client.read, ReadRequest),
        (Client.capture, CaptureOptions),
        (Client.capture_sources, CaptureOptions),
        (Client.find, FindRequest),
        (Client.export, ExportRequest),
        (Client.diff, DiffRequest),
        (Client.verify, VerifyRequest),
    ],
)
def test_client_signature_has_every_request_field_and_default(method, request_type):
    expected, actual = inspect.signature(request_type).parameters, inspect.signature(method).parameters
    assert all(actual[field.name].default == expected[field.name].default for field in fields(request_type))


def test_error_survives_pickling():
    error = InvalidArgumentError("Invalid.")
    error.details["status"] = 400
    assert pickle.loads(pickle.dumps(error)).to_json() == {
        "code": "invalid_argument",
        "message": "Invalid.",
        "status": 400,
    }
