"""Conversion of Chrome's network events to a HAR 1.2 log, with redaction of credential headers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any, Literal, NotRequired, TypedDict, cast
from urllib.parse import parse_qsl

from ...pipeline.urls import redact_url

REDACTED = "<redacted>"
NETWORK_EVENTS = tuple(
    f"Network.{name}"
    for name in (
        "requestWillBeSent",
        "requestWillBeSentExtraInfo",
        "responseReceived",
        "responseReceivedExtraInfo",
        "dataReceived",
        "loadingFinished",
        "loadingFailed",
    )
)
_CREDENTIAL_HEADER_PATTERN = re.compile(
    r"cookie|auth(?!ority|enticate)|token|secret|passw|credential(?!s$)|session|signature|[cx]srf|jwt|key$",
    re.I,
)
_HTTP_VERSIONS = {"h2": "HTTP/2", "h3": "HTTP/3"}

type CdpEvent = tuple[str, dict[str, Any]]
"""The method name and the raw parameters."""
type _Headers = dict[str, str]


class _CdpRequest(TypedDict):
    url: str
    method: str
    headers: _Headers
    postData: NotRequired[str]
    hasPostData: NotRequired[bool]


class _CdpRequestEvent(TypedDict):
    request: _CdpRequest
    timestamp: float
    wallTime: float


class _CdpResponse(TypedDict, total=False):
    status: int
    statusText: str
    headers: _Headers
    mimeType: str
    protocol: str
    timing: dict[str, float]


class HarNameValue(TypedDict):
    name: str
    value: str


class HarPostData(TypedDict):
    mimeType: str
    text: str


class HarContent(TypedDict):
    size: int
    mimeType: str


class HarCommonFields(TypedDict):
    httpVersion: str
    cookies: list[HarNameValue]
    headersSize: int


class HarRequest(HarCommonFields):
    method: str
    url: str
    headers: list[HarNameValue]
    queryString: list[HarNameValue]
    bodySize: int
    postData: NotRequired[HarPostData]


class HarResponse(HarCommonFields):
    status: int
    statusText: str
    headers: list[HarNameValue]
    content: HarContent
    redirectURL: str
    bodySize: int


class HarEntry(TypedDict):
    pageref: str
    startedDateTime: str
    time: float
    request: HarRequest
    response: HarResponse
    cache: dict[str, str]
    timings: dict[str, float]
    _error: NotRequired[str]


class HarPage(TypedDict):
    id: str
    title: str
    startedDateTime: str
    pageTimings: dict[str, float]


class HarCreator(TypedDict):
    name: str
    version: str


class HarLog(TypedDict):
    version: Literal["1.2"]
    creator: HarCreator
    pages: list[HarPage]
    entries: list[HarEntry]


class HarFile(TypedDict):
    log: HarLog


class _OptionalPostData(TypedDict, total=False):
    postData: HarPostData


@dataclass
class _Exchange:
    request_event: _CdpRequestEvent
    response: _CdpResponse = field(default_factory=_CdpResponse)
    request_headers: _Headers | None = None
    response_headers: _Headers | None = None
    has_extra_info: bool = True
    body_size: int = 0
    finished_at: float | None = None
    error: str | None = "unfinished"


def redact_header_value(name: str, value: str) -> str:
    """Redact a credential header. In others, such as Referer and Location, redact credentials in URLs."""
    return REDACTED if _CREDENTIAL_HEADER_PATTERN.search(name) else redact_url(value)


def build_har(events: Iterable[CdpEvent], title: str, *, show_values: bool) -> HarFile:
    """Response bodies are omitted. Unless `show_values`, request bodies and credentials are redacted."""
    entries = [_build_entry(exchange, show_values) for exchange in _collect_exchanges(events)]
    started_at = entries[0]["startedDateTime"] if entries else datetime.now(UTC).isoformat()
    page = HarPage(id="page", title=title, startedDateTime=started_at, pageTimings={})
    creator = HarCreator(name="lsearch", version=version("lsearch"))
    return {"log": {"version": "1.2", "creator": creator, "pages": [page], "entries": entries}}


def _collect_exchanges(events: Iterable[CdpEvent]) -> list[_Exchange]:
    redirect_chains: defaultdict[str, list[_Exchange]] = defaultdict(list)
    raw_headers: defaultdict[tuple[str, str], list[_Headers]] = defaultdict(list)
    for method, event in events:
        name, chain = method.removeprefix("Network."), redirect_chains[event["requestId"]]
        if name.endswith("ExtraInfo"):
            raw_headers[event["requestId"], name].append(event["headers"])
        elif name == "requestWillBeSent":
            if chain and "redirectResponse" in event:
                previous = chain[-1]
                previous.response = event["redirectResponse"]
                previous.finished_at, previous.error = event["timestamp"], None
                previous.has_extra_info = event.get("redirectHasExtraInfo", False)
            chain.append(_Exchange(cast("_CdpRequestEvent", event)))
        elif not chain:
            continue  # The request started before the recording.
        elif name == "responseReceived":
            chain[-1].response = event["response"]
            chain[-1].has_extra_info = event.get("hasExtraInfo", False)
        elif name == "dataReceived":
            chain[-1].body_size += event["dataLength"]
        else:
            chain[-1].finished_at, chain[-1].error = event["timestamp"], event.get("errorText")
    # The raw headers arrive in separate ExtraInfo events, in redirect order.
    for request_id, chain in redirect_chains.items():
        request_headers = iter(raw_headers[request_id, "requestWillBeSentExtraInfo"])
        response_headers = iter(raw_headers[request_id, "responseReceivedExtraInfo"])
        for exchange in chain:
            if exchange.has_extra_info:
                exchange.request_headers = next(request_headers, None)
                exchange.response_headers = next(response_headers, None)
    http_exchanges = (
        exchange
        for chain in redirect_chains.values()
        for exchange in chain
        if exchange.request_event["request"]["url"].startswith("http")
    )
    return sorted(http_exchanges, key=lambda exchange: exchange.request_event["timestamp"])


def _build_entry(exchange: _Exchange, show_values: bool) -> HarEntry:
    request, response = exchange.request_event["request"], exchange.response
    url = request["url"] if show_values else redact_url(request["url"])
    request_headers = _convert_headers(exchange.request_headers or request["headers"], show_values)
    response_headers = _convert_headers(exchange.response_headers or response.get("headers", {}), show_values)
    protocol = response.get("protocol", "")
    common_fields = HarCommonFields(
        httpVersion=_HTTP_VERSIONS.get(protocol, protocol.upper()), cookies=[], headersSize=-1
    )
    query = parse_qsl(url.partition("?")[2], keep_blank_values=True)
    body = request.get("postData", "")
    post_data = _OptionalPostData()
    if request.get("hasPostData"):
        post_data["postData"] = HarPostData(
            mimeType=_get_header(request_headers, "content-type"), text=body if show_values else REDACTED
        )
    timings = _compute_timings(exchange)
    started_at = datetime.fromtimestamp(exchange.request_event["wallTime"], UTC)
    entry: HarEntry = {
        "pageref": "page",
        "startedDateTime": started_at.isoformat("T", "milliseconds"),
        "time": round(sum(timings.values()), 3),
        "request": {
            "method": request["method"],
            "url": url,
            "headers": request_headers,
            "queryString": [{"name": name, "value": value} for name, value in query],
            "bodySize": len(body.encode()) or (-1 if request.get("hasPostData") else 0),
            **post_data,
            **common_fields,
        },
        "response": {
            "status": response.get("status", 0),
            "statusText": response.get("statusText", ""),
            "headers": response_headers,
            "content": {"size": exchange.body_size, "mimeType": response.get("mimeType", "")},
            "redirectURL": _get_header(response_headers, "location"),
            "bodySize": -1,
            **common_fields,
        },
        "cache": {},
        "timings": timings,
    }
    if exchange.error:
        entry["_error"] = exchange.error
    return entry


def _convert_headers(headers: _Headers, show_values: bool) -> list[HarNameValue]:
    """Split repeated headers, whose values Chrome joins with newlines."""
    return [
        {"name": name, "value": value if show_values else redact_header_value(name, value)}
        for name, values in headers.items()
        for value in values.split("\n")
    ]


def _get_header(headers: list[HarNameValue], name: str) -> str:
    return next((header["value"] for header in headers if header["name"].lower() == name), "")


def _compute_timings(exchange: _Exchange) -> dict[str, float]:
    """Return phase durations in milliseconds. `blocked` is all time before sending, including connecting."""
    started_at, timing = exchange.request_event["timestamp"], exchange.response.get("timing")
    end_offsets = [
        (timing["requestTime"] - started_at) * 1000 + timing[name] if timing else 0
        for name in ("sendStart", "sendEnd", "receiveHeadersEnd")
    ]
    timings: dict[str, float] = {}
    for phase, end_offset in zip(
        ("blocked", "send", "wait", "receive"),
        (*end_offsets, ((exchange.finished_at or started_at) - started_at) * 1000),
        strict=True,
    ):
        timings[phase] = round(max(0, end_offset - sum(timings.values())), 3)
    return timings
