"""`web_search` and `web_fetch`, with the replies of local-web-search."""

import hashlib
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypedDict

from ..client.client import Client
from ..config import defaults
from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..models.requests import TimeRange
from ..replies import PageText, Result, SearchResults
from .operation import CallContext, JsonObject
from .reply_limits import MAX_TITLE_CHARS, truncate_list

_ANY_LANGUAGE = ("all", "auto")  # SearXNG's values for no language filter.
_REDUNDANT_KEYS = (
    *("search_id", "count", "position", "engines", "full_text_available"),
    *("full_text_command", "full_text_command_text", "next_fetch_command_text"),
)
_WARNING_TEXTS = {
    "off_topic": "off_topic: These results do not seem to match the query. Try other words or engines.",
    "unconfirmed_empty": "unconfirmed_empty: This engine sometimes reports no results falsely. Try another.",
}


class FetchCommand(TypedDict):
    tool: Literal["web_fetch"]
    arguments: dict[str, str | int]


class WebResult(TypedDict):
    result_id: str
    search_id: str
    position: int
    title: str
    url: str
    snippet: str
    site_links: list[str]
    source: str
    engines: list[str]
    score: None
    full_text_available: bool
    full_text_command: FetchCommand
    full_text_command_text: str
    metadata: dict[str, bool]


class WebSearchReply(TypedDict):
    query: str
    search_id: str
    count: int
    results: list[WebResult]
    suggestions: list[str]
    answers: list[str]
    cache_hit: bool
    warnings: list[str]
    blocked: NotRequired[Literal[True]]


class WebFetchReply(TypedDict):
    success: bool
    result_id: str | None
    url: str
    title: str | None
    content: str
    start: int
    end: int
    total_chars: int
    has_more: bool
    next_fetch_command: FetchCommand | None
    next_fetch_command_text: str | None
    cache_hit: bool
    error: str | None
    metadata: JsonObject


def search_web(
    context: CallContext,
    *,
    query: str,
    limit: int,
    language: str | None,
    engine: str | None,
    since: TimeRange | None,
    categories: str | None,
    safesearch: int,
    no_cache: bool,
    **filters: Any,
) -> WebSearchReply:
    if safesearch:
        # A warning would come too late for a caller that requires filtered results.
        raise LsearchError(
            ErrorCode.UNSUPPORTED,
            "safesearch cannot be set for one search. Leave it at 0: each engine's own setting in the browser holds.",
        )
    if categories not in (None, "general"):
        context.warnings.append("categories was not applied: these are general web results.")
    reply = _limit_page_timeout(context.client).search(
        query,
        limit=limit,
        engine=engine or "auto",
        since=since,
        language=None if language in _ANY_LANGUAGE else language,
        no_cache=no_cache,
        snippet_chars=MAX_TITLE_CHARS,
        **filters,
    )
    search = reply["search"]
    digest = hashlib.sha256(ascii((query, limit, language, engine, since, filters)).encode())
    search_id = f"search_{digest.hexdigest()[:8]}"
    context.warnings.extend(map(context.operation.replace_option_names, collect_warnings(search)))
    results = [_build_web_result(result, search_id, reply["engine"]) for result in search["results"]]
    results = truncate_list(results, context.warnings)
    web_reply: WebSearchReply = {
        "query": query,
        "search_id": search_id,
        "count": len(results),
        "results": results,
        "suggestions": [],
        "answers": [],
        "cache_hit": "cached" in search,
        "warnings": context.warnings,
    }
    return {**web_reply, "blocked": True} if search["blocked"] else web_reply


def collect_warnings(search: SearchResults) -> list[str]:
    """Describe why engines did not respond, and what is wrong with the results."""
    blocked = ["blocked: No engine answered, which does not mean that there are no results."]
    return [
        *blocked * search["blocked"],
        *(
            f"{attempt.get('engine')} ({attempt['code']}): {attempt['message']}"
            for attempt in search.get("attempts", ())
        ),
        *(_WARNING_TEXTS.get(warning, warning) for warning in search.get("warnings", ())),
    ]


def fetch_page(
    context: CallContext,
    *,
    result_id: str | None,
    url: str | None,
    start: int,
    max_chars: int,
    no_cache: bool,
    focus: str | None,
) -> WebFetchReply:
    reply: WebFetchReply = {
        "success": False,
        "result_id": result_id,
        "url": url or "",
        "title": None,
        "content": "",
        "start": 0,
        "end": 0,
        "total_chars": 0,
        "has_more": False,
        "next_fetch_command": None,
        "next_fetch_command_text": None,
        "cache_hit": False,
        "error": None,
        "metadata": {},
    }
    try:
        if not (target := result_id or url):
            raise InvalidArgumentError(
                "There is nothing to fetch. Give a result_id from web_search, or a url."
            )
        page = context.client.read(target, start, max_chars, focus, no_cache=no_cache)["page"]
    except LsearchError as error:
        metadata = {
            key: value for key, value in error.to_json().items() if key not in ("message", "redirects")
        }
        return {**reply, "error": context.operation.replace_option_names(error.message), "metadata": metadata}
    if result_id and url and url not in (page["url"], page["requested_url"]):
        context.warnings.append(
            "url was not fetched, since result_id names another page. Give only one of them."
        )
    end, has_more = page.get("end", 0), page.get("has_more", False)
    if has_more:
        command = _build_fetch_command(
            {"result_id" if result_id else "url": target, "start": end, "max_chars": max_chars}
        )
        reply["next_fetch_command"], reply["next_fetch_command_text"] = command
    return {
        **reply,
        "success": True,
        "url": page["url"],
        "title": page["title"],
        "content": page["text"],
        "start": start,
        "end": end,
        "total_chars": page.get("total_chars", 0),
        "has_more": has_more,
        "cache_hit": "cached" in page,
        "metadata": _build_page_metadata(page, context.warnings),
    }


def compact_reply(reply: JsonObject) -> JsonObject:
    """Remove the empty and redundant keys, which are half the tokens of a search."""
    compacted = {
        key: value
        for key, value in reply.items()
        if key not in _REDUNDANT_KEYS and value not in (None, [], {})
    }
    return compacted | ({"results": [*map(compact_reply, reply["results"])]} if "results" in reply else {})


def _limit_page_timeout(client: Client) -> Client:
    """A search's deadline grows with the page timeout, and must stay below the timeout of MCP clients."""
    if client.options.timeout <= defaults.PAGE_TIMEOUT_SECONDS:
        return client
    return Client.from_options(client.state, replace(client.options, timeout=defaults.PAGE_TIMEOUT_SECONDS))


def _build_web_result(result: Result, search_id: str, engine: str) -> WebResult:
    engines = result.get("engines", [engine])
    command, command_text = _build_fetch_command(
        {"result_id": result["result_id"], "start": 0, "max_chars": defaults.TOOL_FETCH_CHARS}
    )
    return {
        "result_id": result["result_id"],
        "search_id": search_id,
        "position": result["rank"],
        "title": result["title"],
        "url": result["url"],
        "snippet": result["snippet"],
        "site_links": [],
        "source": engines[0],
        "engines": engines,
        "score": None,
        "full_text_available": True,
        "full_text_command": command,
        "full_text_command_text": command_text,
        "metadata": {"url_resolved": False} if "url_resolved" in result else {},
    }


def _build_fetch_command(arguments: dict[str, str | int]) -> tuple[FetchCommand, str]:
    """Return the call as JSON and as text."""
    formatted = ", ".join(f"{name}={value!r}" for name, value in arguments.items())
    return {"tool": "web_fetch", "arguments": arguments}, f"web_fetch({formatted})"


def _build_page_metadata(page: PageText, warnings: list[str]) -> JsonObject:
    metadata = {
        "captured_at": page["captured_at"],
        "author": page.get("author"),
        "published": page.get("published"),
        "warnings": [*(f"partial: {warning}" for warning in page["warnings"]), *warnings],
    }
    return {key: value for key, value in metadata.items() if value}
