"""Converts the sources of a capture, which are documents and lists, to the input lines of one run."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast
lazy import difflib
lazy import zipfile

from ..errors import InvalidArgumentError
from ..extract.signatures import DOCUMENT_FILE_NAME, ZIP_SIGNATURE, has_document_signature
from ..models.page_replies import TabInfo
from ..models.records import LineKind
from .line_kinds import classify_line
from .lines import MAX_FILE_BYTES, MAX_LINE_CHARS, InputLine, normalize_text
from .query_file import parse_lines, parse_query_file

_HEAD_BYTES = 2048
_SPREADSHEET_FILE_NAME = re.compile(r"\.(xls[xm]|ods)$", re.I)
_LIST_FILE_NAME = re.compile(r"\.(txt|[ct]sv|json|html?|xls[xm]|ods|pdf|docx)$", re.I)
_ARGUMENTS_NAME = "arguments"
_EXPLICIT_PATH = re.compile(r"(?:~|\.\.?)?/")


@dataclass(frozen=True, slots=True)
class CaptureInput:
    lines: list[InputLine]
    """The text of a `file` line is a `file:` URI, which the worker never writes to the wiki."""
    name: str
    data: bytes
    """What the receipt hashes: the bytes of a list, or the name of a document."""


def parse_source_arguments(arguments: Sequence[str]) -> list[CaptureInput]:
    """Each argument is a document, a list, `-` for a list on standard input, or a page. It is never a query."""
    return [_parse_argument(argument) for argument in dict.fromkeys(arguments)]


def parse_queries(queries: str | Iterable[str]) -> list[CaptureInput]:
    """Each text is searched for as it is, even if it has the form of a URL or a comment."""
    return [
        _build_argument_input("query", query)
        for query in ([queries] if isinstance(queries, str) else queries)
    ]


def parse_tabs(tabs: Iterable[TabInfo]) -> CaptureInput:
    """Of several tabs with one URL, the first is captured."""
    tab_ids: dict[str, str] = {}
    for tab in tabs:
        if tab["url"].startswith(("http:", "https:")) and len(tab["url"]) <= MAX_LINE_CHARS:
            tab_ids.setdefault(tab["url"], tab["targetId"])
    if not tab_ids:
        raise InvalidArgumentError(
            "--tabs found no open web page that the site rules and the tab policy allow. "
            "See `lsearch tabs list` and `lsearch policy show`."
        )
    lines = [
        InputLine(number, "url", url, {"tab_id": tab_id})
        for number, (url, tab_id) in enumerate(tab_ids.items(), 1)
    ]
    return CaptureInput(lines, "open tabs", "\n".join(tab_ids).encode(errors="replace"))


def parse_python_sources(
    sources: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, may_name_files: bool
) -> list[CaptureInput]:
    """A path object is a file. A string is a line, unless it names a document and `may_name_files` is set."""
    if isinstance(sources, str):
        items = list[object](sources.splitlines())
        may_name_files = may_name_files and len(items) == 1  # Several lines are the text of a query file.
    else:
        items = list[object]([sources] if isinstance(sources, os.PathLike) else sources)
    texts: list[str] = []
    paths: list[str] = []
    for item in items:
        if isinstance(item, os.PathLike) or (
            may_name_files and isinstance(item, str) and _names_document(item)
        ):
            paths.append(os.path.abspath(os.path.expanduser(cast("str", item))))
        elif may_name_files and isinstance(item, str) and _names_list_file(item):
            raise InvalidArgumentError(
                f"{item[:200]!r} is the name of a file. Pass it as a Path, or in `queries`."
            )
        elif isinstance(item, str):
            texts.append(item)
        else:
            raise InvalidArgumentError(
                "Each line must be a string or a path: a query, a URL, a result id or a file."
            )
    inputs = [_parse_file(path) for path in paths]
    if texts:
        data = "\n".join(texts).encode(errors="replace")
        inputs.insert(0, CaptureInput(parse_lines(texts, "the input"), "python", data))
    return inputs


def _names_document(text: str) -> bool:
    """A mistyped path counts too, so that it is reported instead of sent to a search engine."""
    return bool(DOCUMENT_FILE_NAME.search(text)) and bool(_EXPLICIT_PATH.match(text) or os.path.isfile(text))


def _names_list_file(text: str) -> bool:
    """A bare name such as `requirements.txt` is a plausible query, even if that file exists."""
    is_path = text.startswith(("./", "../", "~/")) or ("/" in text and os.path.isfile(text))
    return is_path and bool(_LIST_FILE_NAME.search(text))


def _parse_argument(argument: str) -> CaptureInput:
    if argument == "-" or os.path.lexists(argument):
        return _parse_file(argument)
    kind = classify_line(text := normalize_text(argument))
    if kind == "query" or _resembles_path(text):
        raise _build_missing_file_error(argument)
    return _build_argument_input(kind, text)


def _resembles_path(text: str) -> bool:
    """`www.txt` has the form of a URL, and so has `project.ai/queries.txt` where `project.ai` is a directory."""
    first_name, separator, _ = text.partition("/")
    return os.path.isdir(first_name) if separator else bool(_LIST_FILE_NAME.search(text) and ":" not in text)


def _build_missing_file_error(argument: str) -> InvalidArgumentError:
    directory, name = os.path.split(argument)
    hint = ""
    with suppress(OSError, ValueError):
        for similar_name in difflib.get_close_matches(name, os.listdir(directory or "."), n=1, cutoff=0.8):
            hint = f" Did you mean {os.path.join(directory, similar_name)}?"
    return InvalidArgumentError(
        f"{argument[:200]!r} cannot be read: No such file.{hint} "
        "To capture a site, start its address with https://. To search for these words, use --query."
    )


def _build_argument_input(kind: LineKind, text: object) -> CaptureInput:
    if not isinstance(text, str):
        raise InvalidArgumentError(f"A query must be a string, not {type(text).__name__}.")
    text = normalize_text(text)
    return CaptureInput([InputLine(1, kind, text)], _ARGUMENTS_NAME, text.encode(errors="replace"))


def _parse_file(argument: str) -> CaptureInput:
    name = (
        "standard input"
        if argument == "-"
        else os.fsencode(os.path.basename(argument)).decode(errors="replace")
    )
    try:
        if argument == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        elif _is_document(argument):
            return CaptureInput(
                [InputLine(1, "file", Path(argument).resolve().as_uri())], name, name.encode()
            )
        else:
            with open(argument, "rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InvalidArgumentError(
            f"{argument} cannot be read: {getattr(error, 'strerror', error)}. "
            "Name a document, a text file of queries, or -."
        ) from None
    return CaptureInput(parse_query_file(data, name), name, data)


def _is_document(path: str) -> bool:
    """A damaged or unreadable file counts by its name, so that it fails alone. An xlsx or ods file is a list."""
    if not os.path.isfile(path) or _SPREADSHEET_FILE_NAME.search(path):
        return False
    if DOCUMENT_FILE_NAME.search(path):
        return True
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    return _is_document_archive(path) if head.startswith(ZIP_SIGNATURE) else has_document_signature(head)


def _is_document_archive(path: str) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            if "mimetype" in names:
                return b"spreadsheet" not in archive.open("mimetype").read(100)
            return any(name.startswith(("word/", "ppt/")) for name in names)
    except Exception:  # zipfile raises many types for a damaged archive.
        return False


def merge_inputs(inputs: list[CaptureInput]) -> CaptureInput:
    """Line numbers continue from one input to the next, and a repeated line is dropped."""
    if not inputs:
        raise InvalidArgumentError("The input is empty: it holds no query or URL. Give at least one.")
    if len(inputs) == 1:
        return inputs[0]
    lines: dict[tuple[str, str], InputLine] = {}
    offset = 0
    for part in inputs:
        for line in part.lines:
            lines.setdefault((line.kind, line.text), replace(line, number=offset + line.number))
        offset += max(line.number for line in part.lines)
    are_arguments = all(part.name == _ARGUMENTS_NAME for part in inputs)
    name = _ARGUMENTS_NAME if are_arguments else f"{inputs[0].name} and {len(inputs) - 1} more"
    return CaptureInput(list(lines.values()), name, b"\n".join(part.data for part in inputs))
