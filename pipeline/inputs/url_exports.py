"""The URLs in a file that a program wrote: bookmarks, a OneTab export, or the JSON of an lsearch command.

Titles are never read, and entries that are not web pages, such as bookmarklets, are skipped.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, cast

lazy from selectolax.lexbor import LexborHTMLParser

from ..errors import InvalidArgumentError
from ..models.control_requests import LineOrigin
from .lines import InputLine, build_format_error, check_line, check_line_count

type _Entry = tuple[int, str, LineOrigin | None]

_WEB_URL = re.compile(r"https?://", re.I)
_BOOKMARK_EXPORT = re.compile(r"\s*<!DOCTYPE NETSCAPE-Bookmark-file", re.I)
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_START = re.compile(r"[^\s\ufeff]")
_ONETAB_LINE = re.compile(r"\s*([a-z][a-z0-9+.-]*:\S+|file:/[^|]*[^|\s](?= \|))(?:\s+(\|).*|\s*)", re.I)
_ONETAB_HEADER = re.compile(r"\s*url *\| *title[ |]*|[|: ]*-[-|: ]*", re.I)
_TABLE_CELL_START = re.compile(r'^(?:\| *|"(?=\S+ \| .*"$))')


def parse_url_export(text: str, source_name: str) -> list[InputLine] | None:
    """Return None if `text` has none of these formats. Except in OneTab's, a line number is an entry's position."""
    if _BOOKMARK_EXPORT.match(text):
        links = LexborHTMLParser(text).css("a[href]")
        entries = [(number, link.attributes["href"] or "", None) for number, link in enumerate(links, 1)]
    elif _JSON_OBJECT.match(text):
        entries = _parse_json(text, source_name)
    elif not (entries := _parse_onetab(text)):
        return None
    return _build_url_lines(entries, source_name)


def _build_url_lines(entries: Iterable[_Entry], source_name: str) -> list[InputLine]:
    lines: dict[str, InputLine] = {}
    for number, url, origin in entries:
        if _WEB_URL.match(url := url.strip()):
            check_line(url, number, source_name)
            lines.setdefault(url, InputLine(number, "url", url, origin))
    check_line_count(len(lines), source_name)
    if not lines:
        raise InvalidArgumentError(
            f"{source_name} lists no web page. Export it again with at least one page."
        )
    return list(lines.values())


def _parse_onetab(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    has_title = False
    for number, line in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        line = _TABLE_CELL_START.sub("", line)
        if line.strip() and not _ONETAB_HEADER.fullmatch(line):
            if not (match := _ONETAB_LINE.fullmatch(line)) or (
                ":/" not in match[1] and match[1][:5] == "site:"
            ):
                return []
            entries.append((number, match[1], None))
            has_title |= bool(match[2] and _WEB_URL.match(match[1]))
    return entries if has_title else []


def _parse_json(text: str, source_name: str) -> list[_Entry]:
    """`text` may hold several objects, as from `lsearch search … >> results.json`."""
    entries: list[_Entry] = []
    decoder, position = json.JSONDecoder(), 0
    try:
        while start := _JSON_START.search(text, position):
            document, position = decoder.raw_decode(text, start.start())
            for url, origin in _iter_json_pages(document, source_name):
                entries.append((len(entries) + 1, url.strip(), origin))
    except json.JSONDecodeError as error:
        raise InvalidArgumentError(
            f"{source_name} is incomplete or invalid JSON ({error.msg}). Save it again."
        ) from None
    except LookupError, TypeError, AttributeError, RecursionError:
        cause = "is JSON, but neither Chrome's bookmarks nor the output of map, search, find or tabs list"
        raise build_format_error(source_name, cause) from None
    return entries


def _iter_json_pages(document: Any, source_name: str) -> Iterator[tuple[str, LineOrigin | None]]:
    match document:
        case {"ok": False, "error": _}:
            raise InvalidArgumentError(f"{source_name} holds the error of a failed command. Run it again.")
        case {"roots": _}:
            roots = [root for name, root in document["roots"].items() if name != "trash"]
            yield from ((url, None) for url in _iter_bookmark_urls(roots))
        case {"search": _}:
            for result in document["search"]["results"]:
                origin = LineOrigin(query=document["query"], engine=document["engine"], rank=result["rank"])
                yield result["url"], origin
        case _:
            key = next((key for key in ("results", "tabs") if key in document), "pages")
            yield from ((page["url"], None) for page in document[key])


def _iter_bookmark_urls(nodes: list[Any]) -> Iterator[str]:
    for node in (cast("dict[str, Any]", node) for node in nodes if isinstance(node, dict)):
        if "url" in node:
            yield node["url"]
        yield from _iter_bookmark_urls(node.get("children", []))
