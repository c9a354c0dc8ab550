"""Decodes a query file, and selects the parser for its format."""

import json
import re
from collections.abc import Iterable
from itertools import islice

from ..errors import InvalidArgumentError
from ..extract.signatures import ZIP_SIGNATURE
from .lines import (
    MAX_FILE_BYTES,
    MAX_LINES,
    InputLine,
    build_format_error,
    build_unique_lines,
    check_line_count,
)
from .list_items import CODE_FENCE, parse_list_items
from .markdown_note import remove_private_text
from .text_table import parse_text_table
from .url_exports import parse_url_export
lazy from .workbook import parse_workbook

_LINE_BREAK = re.compile(r"\r\n|[\r\n]")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:(?: .*)?\n(?:(?:[\w-]+:|[ \t]|- ).*\n)*?---[ \t]*$", re.M)
_HTML_COMMENT = re.compile(r"^[ \t]*<!--(?:(?!<!--).)*?-->", re.M | re.S)
_POWERSHELL_TYPE = re.compile(r"\A#TYPE \S+$", re.M)
_WRAPPER = re.compile(rf"\A(?:\n|(?:{CODE_FENCE.pattern}|(?://|#) .*)\n)++|^```\n{{0,3}}\Z", re.M)
"""Comments before an export, and a code fence around it."""
_UNSUPPORTED_FORMAT = re.compile(r'\s*(?:<!doctype|<html|<\?xml|\{\\rtf|%PDF-|\[\s*[{"](?!.*\]\())', re.I)


def parse_query_file(data: bytes, source_name: str) -> list[InputLine]:
    """Return the distinct queries, URLs and result ids in `data`.

    `source_name` appears in error messages, and its suffix identifies a spreadsheet or a Markdown file.
    """
    if len(data) > MAX_FILE_BYTES:
        raise InvalidArgumentError(
            f"{source_name} is larger than {MAX_FILE_BYTES >> 20} MB. Split it into smaller files."
        )
    if data.startswith(ZIP_SIGNATURE):
        return build_unique_lines(parse_workbook(data, source_name), source_name)
    text = _decode_text(data, source_name)
    unwrapped_text = _WRAPPER.sub(_keep_line_breaks, text)
    if url_lines := parse_url_export(unwrapped_text, source_name):
        return url_lines
    check_line_count(text.rstrip().count("\n") + 1, source_name)
    if _UNSUPPORTED_FORMAT.match(unwrapped_text[:1000]):
        raise build_format_error(source_name, "is a JSON, HTML, RTF or PDF document")
    text = remove_private_text(text, source_name)
    for ignored_pattern in (_FRONT_MATTER, _HTML_COMMENT, CODE_FENCE, _POWERSHELL_TYPE):
        text = ignored_pattern.sub(_keep_line_breaks, text)
    column = parse_text_table(text, source_name)
    return build_unique_lines(
        parse_list_items(text.split("\n"), source_name) if column is None else column, source_name
    )


def parse_lines(texts: Iterable[str], source_name: str) -> list[InputLine]:
    """Return the distinct queries, URLs and result ids in `texts`, each element of which is one line."""
    lines = list(islice(texts, MAX_LINES + 1))
    check_line_count(len(lines), source_name)
    lines = remove_private_text("\n".join(_LINE_BREAK.sub(" ", line) for line in lines), source_name).split(
        "\n"
    )
    return build_unique_lines(parse_list_items(lines, source_name), source_name)


def _keep_line_breaks(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _decode_text(data: bytes, source_name: str) -> str:
    try:
        text = _LINE_BREAK.sub("\n", data.decode(json.detect_encoding(data))).rstrip("\x1a")
    except UnicodeDecodeError as error:
        if b"\0" in data:
            raise build_format_error(source_name, "is a binary file") from None
        line_number = data.count(b"\n", 0, error.start) + 1
        raise build_format_error(source_name, f"is not UTF-8 text (line {line_number})") from None
    if "\0" in text:
        raise build_format_error(source_name, "is a binary file")
    return text.rstrip()
