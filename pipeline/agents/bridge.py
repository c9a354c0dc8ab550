"""The search and page routes of LobsterAI's web-search bridge, with its names. Only HTTP has them."""

import base64
import time
from dataclasses import replace
from typing import Literal

from ..client.client import Client
from ..config import defaults
from ..errors import ErrorCode, LsearchError
from ..models.page_commands import ScreenshotCommand
from ..models.requests import ReadRequest, SearchRequest
from .operation import CallContext, JsonObject, Operation, define_argument, derive_argument
from .reply_limits import MAX_TITLE_CHARS
from .tools import QUERY_ARGUMENT
from .web_tools import collect_warnings


def _search_web(
    context: CallContext, *, query: str, limit: int | None, engine: str, **_: object
) -> JsonObject:
    started_at = time.monotonic()
    reply = context.client.search(query, limit, MAX_TITLE_CHARS, engine=engine)
    search = reply["search"]
    warnings = collect_warnings(search)
    if search["blocked"]:  # These callers do not check `blocked`, and would read an empty list as no results.
        raise LsearchError(ErrorCode.BLOCKED, " ".join(warnings))
    results = [
        {key: result[key] for key in ("title", "url", "snippet")}
        | {"source": result.get("engines", [reply["engine"]])[0], "position": result["rank"]}
        for result in search["results"]
    ]
    return {
        "query": query,
        "engine": reply["engine"],
        "results": results,
        "totalResults": len(results),
        "timestamp": round(time.time() * 1000),
        "duration": round((time.monotonic() - started_at) * 1000),
        **({"warnings": warnings} if warnings else {}),
    }


def _read_content(context: CallContext, *, url: str, **_: object) -> JsonObject:
    page = context.client.read(url)["page"]
    return {"content": page["text"], **({"warnings": page["warnings"]} if page["warnings"] else {})}


def _open_page(context: CallContext, *, url: str, timeout: int | None, **_: object) -> dict[str, str]:
    client = context.client
    if timeout:
        client = Client.from_options(client.state, replace(client.options, timeout=timeout / 1000))
    page = client.page("open", url=url)["page"]
    return {"url": page["url"], "title": page["title"]}


def _capture_screenshot(context: CallContext, *, full_page: bool, **_: object) -> dict[str, str | int]:
    data = context.client.page("screenshot", full_page=full_page)["data"]
    return {"screenshot": data, "format": "png", "size": len(base64.b64decode(data))}


def _get_html(context: CallContext, **_: object) -> dict[str, str]:
    return {"content": context.client.page("html")["html"]}


def _get_text(context: CallContext, **_: object) -> dict[str, str]:
    return {"text": context.client.page("read", plain=True)["page"]["text"]}


# Accepted and ignored: there is one browser, and one work tab.
_CONNECTION_ID = define_argument("connectionId", str, default=None)
_URL = derive_argument(ReadRequest, "url")

BRIDGE_OPERATIONS = (
    Operation(
        "search",
        _search_web,
        ("POST /api/search",),
        (
            _CONNECTION_ID,
            QUERY_ARGUMENT,
            derive_argument(SearchRequest, "limit", "maxResults"),
            derive_argument(SearchRequest, "engine"),
        ),
    ),
    Operation("content", _read_content, ("POST /api/search/content",), (_CONNECTION_ID, _URL)),
    Operation(
        "navigate",
        _open_page,
        ("POST /api/page/navigate",),
        (
            _CONNECTION_ID,
            _URL,
            define_argument("waitUntil", Literal["domcontentloaded", "load"], default=None),
            define_argument(
                "timeout", int, default=None, minimum=1, maximum=defaults.MAX_TIMEOUT_SECONDS * 1000
            ),
        ),
    ),
    Operation(
        "screenshot",
        _capture_screenshot,
        ("POST /api/page/screenshot",),
        (
            _CONNECTION_ID,
            define_argument("format", Literal["png"], default=None),
            derive_argument(ScreenshotCommand, "full_page", "fullPage"),
        ),
    ),
    Operation("html", _get_html, ("POST /api/page/content",), (_CONNECTION_ID,)),
    Operation("text", _get_text, ("POST /api/page/text",), (_CONNECTION_ID,)),
)
