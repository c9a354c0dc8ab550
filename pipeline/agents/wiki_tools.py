"""The tools that capture and find sources. Each is restricted to the wiki directory of its host."""

import os
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from ..errors import InvalidArgumentError
from ..models.records import SourceSummary
from ..replies import FindReply, ListReply, RunStatus
from ..wiki.capture_log import LOG_FILE_NAME
from .operation import CallContext, JsonObject
from .reply_limits import truncate_list
lazy from ..wiki.run_sources import list_run_sources

_MAX_LISTED_SOURCES = 20
_MAX_LISTED_PAGES = 50
_EMPTY_WIKI_WARNING = "Nothing has been captured to this wiki directory yet."
_NEXT_STEPS = {
    "running": "The run goes on by itself. Call status with its run_id to wait for it.",
    "paused": "Tell the user what `paused` says. Once that is done, call resume with the run_id.",
}


class ToolRunReply(TypedDict):
    ok: Literal[True]
    run: RunStatus
    sources: NotRequired[list[SourceSummary]]
    next: NotRequired[str]
    warnings: NotRequired[list[str]]


class ToolFindReply(FindReply):
    warnings: NotRequired[list[str]]


class ToolListReply(ListReply):
    total: int
    next_start: NotRequired[int]
    warnings: NotRequired[list[str]]


def capture_lines(
    context: CallContext, *, lines: list[str], wait_seconds: int, engine: str | None, **options: Any
) -> ToolRunReply:
    reply = context.client.capture(
        lines, context.wiki_directory, detach=True, engine=engine or "auto", **options
    )
    return _wait_and_build_reply(context, reply["run"], wait_seconds)


def refresh_pages(context: CallContext, *, wait_seconds: int, **options: Any) -> ToolRunReply:
    if not _has_captures(context):
        raise InvalidArgumentError(f"{_EMPTY_WIKI_WARNING} Call capture first.")
    reply = context.client.refresh(out=context.wiki_directory, detach=True, **options)
    return _wait_and_build_reply(context, reply["run"], wait_seconds)


def list_pages(context: CallContext, *, start: int, **filters: Any) -> ToolListReply:
    if not _has_captures(context):
        return {"ok": True, "pages": [], "total": 0, "warnings": [_EMPTY_WIKI_WARNING]}
    all_pages = context.client.list(context.wiki_directory, **filters)["pages"]
    pages = truncate_list(all_pages[start : start + _MAX_LISTED_PAGES], [])
    reply: ToolListReply = {"ok": True, "pages": pages, "total": len(all_pages)}
    return {**reply, "next_start": end} if (end := start + len(pages)) < len(all_pages) else reply


def get_status(context: CallContext, *, run_id: str | None, wait_seconds: int) -> ToolRunReply | JsonObject:
    if run_id:
        return _wait_and_build_reply(context, _get_permitted_run(context, run_id), wait_seconds)
    overview = context.client.status()
    runs = [
        {key: run[key] for key in ("id", "state", "counts")}
        for run in overview["runs"]
        if _is_permitted(context, run)
    ]
    return {**overview, "out": context.wiki_directory, "runs": runs}


def resume_run(context: CallContext, *, run_id: str, wait_seconds: int) -> ToolRunReply:
    reply = context.client.resume(_get_permitted_run(context, run_id)["id"], detach=True)
    return _wait_and_build_reply(context, reply["run"], wait_seconds)


def cancel_run(context: CallContext, *, run_id: str) -> ToolRunReply:
    return _wait_and_build_reply(
        context, context.client.cancel(_get_permitted_run(context, run_id)["id"])["run"], 0
    )


def find_sources(context: CallContext, *, words: str, limit: int) -> ToolFindReply:
    if not _has_captures(context):
        return {"ok": True, "results": [], "warnings": [_EMPTY_WIKI_WARNING]}
    results = context.client.find(words, limit, context.wiki_directory)["results"]
    reply: ToolFindReply = {"ok": True, "results": truncate_list(results, context.warnings)}
    return {**reply, "warnings": context.warnings} if context.warnings else reply


def _has_captures(context: CallContext) -> bool:
    return os.path.exists(os.path.join(context.wiki_directory, LOG_FILE_NAME))


def _is_permitted(context: CallContext, run: RunStatus) -> bool:
    return os.path.realpath(run["out"]) == context.wiki_directory


def _get_permitted_run(context: CallContext, run_id: str) -> RunStatus:
    """The runs of all wiki directories share one queue, and resuming a run writes to its directory."""
    run = context.client.status(run_id)["run"]
    if not _is_permitted(context, run):
        raise InvalidArgumentError(
            f"{run['id']} belongs to another wiki folder. Use the `lsearch` command for it."
        )
    return run


def _wait_and_build_reply(context: CallContext, run: RunStatus, wait_seconds: int) -> ToolRunReply:
    """Wait at most `wait_seconds` for the run to stop, because a client times out on a long call."""
    if run["state"] == "running" and wait_seconds:
        run = context.client.wait(run["id"], seconds=wait_seconds)["run"]
    if errors := run.get("errors"):
        run["errors"] = truncate_list(errors, context.warnings)
    if (reason := run.get("paused")) and isinstance(urls := reason.get("open"), list):
        reason["open"] = truncate_list(urls, context.warnings)
    reply: ToolRunReply = {"ok": True, "run": run}
    if run["state"] != "running":
        reply["sources"] = truncate_list(_list_sources(context, run["id"]), context.warnings)
    if next_step := _NEXT_STEPS.get(run["state"]):
        reply["next"] = next_step
    return {**reply, "warnings": context.warnings} if context.warnings else reply


def _list_sources(context: CallContext, run_id: str) -> list[SourceSummary]:
    if not _has_captures(context):
        return []
    sources = list_run_sources(Path(context.wiki_directory), context.client.state.wiki_index_root, run_id)
    if len(sources) > _MAX_LISTED_SOURCES:
        context.warnings.append(
            f"These are the first {_MAX_LISTED_SOURCES} of {len(sources)} sources. The receipt has all."
        )
    return sources[:_MAX_LISTED_SOURCES]
