"""Search results on a terminal. They are styled with click, because importing rich takes longer than a search."""

import shutil
import sys
import textwrap
from os import environ
from typing import Any

import click

from ..replies import FindReply, ListReply, SearchReply
from .output import strip_control_characters, supports_styling

_MAX_WIDTH = 110
_INDENT = "    "


def print_search_results(reply: SearchReply) -> None:
    search = reply["search"]
    contents = search.get("contents", [])
    for index, result in enumerate(search["results"]):
        _print_result(result["rank"], result["title"], result["url"], result["snippet"])
        if contents:
            page = contents[index]
            print()
            print(
                _format_paragraph(page["error"]["message"], fg="yellow")
                if "error" in page
                else _format_text(page["text"])
            )
        print()
    for attempt in search.get("attempts", []):
        print(_format_paragraph(attempt["message"], indent="", fg="yellow"))
    for warning in search.get("warnings", []):
        message = (
            "These results may not match the query." if warning == "off_topic" else f"Warning: {warning}."
        )
        print(_format_paragraph(message, indent="", fg="yellow"))
    if not search["blocked"]:
        _print_count(len(search["results"]), f"{reply['engine']}{', cached' if search.get('cached') else ''}")


def print_found_sources(reply: FindReply) -> None:
    for rank, source in enumerate(reply["results"], 1):
        _print_result(rank, source["title"], source["url"], source["snippet"])
        print(_INDENT + _apply_style(_collapse_whitespace(source["path"]), dim=True), end="\n\n")
    _print_count(len(reply["results"]), "your captures")


def print_listed_pages(reply: ListReply) -> None:
    for page in reply["pages"]:
        status = "" if page["status"] == "current" else _apply_style(f"  {page['status']}", fg="yellow")
        date, title, url = map(_collapse_whitespace, (page["captured_at"][:10], page["title"], page["url"]))
        print(f"{_apply_style(date, dim=True)}  {_apply_style(title, bold=True)}{status}")
        print(" " * 12 + _apply_style(url, url=url, fg="cyan"))
    _print_count(len(reply["pages"]), "your captures")


def _print_result(rank: int, title: str, url: str, snippet: str) -> None:
    print(
        _apply_style(f"{rank:>2}  ", dim=True)
        + _format_paragraph(title, url=url, bold=True).removeprefix(_INDENT)
    )
    print(
        _INDENT + _apply_style(_collapse_whitespace(url), url=url, fg="cyan")
    )  # Not wrapped, so that it can be copied.
    if snippet:
        print(_format_paragraph(snippet))


def _print_count(count: int, source: str) -> None:
    print(_apply_style(f"{count or 'No'} result{'s' * (count != 1)} from {source}", dim=True))


def _collapse_whitespace(text: str) -> str:
    return " ".join(strip_control_characters(text).split())


def _format_text(markdown: str) -> str:
    return "\n".join(_format_paragraph(line) for line in markdown.splitlines())


def _format_paragraph(text: str, indent: str = _INDENT, **style: Any) -> str:
    width = max(20, min(shutil.get_terminal_size().columns, _MAX_WIDTH) - len(indent))
    lines = textwrap.wrap(_collapse_whitespace(text), width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(indent + _apply_style(line, **style) for line in lines)


def _apply_style(text: str, url: str | None = None, **style: Any) -> str:
    if not supports_styling(sys.stdout):
        return text
    if style and not environ.get("NO_COLOR"):
        text = click.style(text, **style)
    return f"\x1b]8;;{_collapse_whitespace(url)}\x1b\\{text}\x1b]8;;\x1b\\" if url else text
