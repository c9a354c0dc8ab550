"""The rows of a table that is saved as text: CSV, TSV or Markdown."""

import csv
import io
import re

from ..errors import InvalidArgumentError
from .line_kinds import classify_line
from .lines import MAX_LINE_CHARS, NumberedRow, NumberedText, check_line, normalize_text
from .list_items import parse_list_items, strip_markdown
from .query_column import MAX_HEADER_ROWS, QUERY_HEADER, URL_HEADER, select_query_column

_TABLE_DELIMITER_ROW = re.compile(r"\|?(?: ?:?-+:? ?\|)+(?: ?:?-+:?)?")
_SINGLE_COLUMN_DELIMITER = "\x01"  # cannot occur in a valid line
_SPREADSHEET_SUFFIXES = (".csv", ".tsv")


def parse_text_table(text: str, source_name: str) -> list[NumberedText] | None:
    """Return the query column if `text` is a table or a spreadsheet export, or None if it is a list."""
    is_spreadsheet = source_name.lower().endswith(_SPREADSHEET_SUFFIXES)
    if re.match(r"sep=.\n", text):
        text, is_spreadsheet = text[5:], True
    sample_lines = [line for line in text.split("\n", 200)[:200] if line.strip()]
    if any(
        _TABLE_DELIMITER_ROW.fullmatch(normalize_text(line))
        for line in sample_lines
        if len(line) < MAX_LINE_CHARS
    ):
        return _parse_markdown_with_table(text.split("\n"), source_name)
    delimiter = _detect_delimiter(sample_lines, is_spreadsheet)
    if delimiter is None:
        return None
    rows = _parse_csv_rows(text, delimiter, source_name)
    # A column pasted into a text file has literal quotes; a CSV export escapes them by doubling.
    if (
        not is_spreadsheet
        and all(len(row) == 1 for _, row in rows)
        and not any(map(_has_escaped_quotes, sample_lines))
    ):
        rows = [(number, [item]) for number, item in parse_list_items(text.split("\n"), source_name)]
    return select_query_column(rows, source_name)


def _has_escaped_quotes(line: str) -> bool:
    return line.startswith('"') and line.endswith('"') and '""' in line


def _detect_delimiter(sample_lines: list[str], is_spreadsheet: bool) -> str | None:
    """Return the column delimiter of `sample_lines`, or None if they are not recognizably tabular."""
    for index, line in enumerate(sample_lines[: MAX_HEADER_ROWS if is_spreadsheet else 1]):
        for delimiter in "\t,;|":
            cells = [normalize_text(cell).strip('"') for cell in line.split(delimiter)]
            has_header = any(QUERY_HEADER.fullmatch(cell) or URL_HEADER.fullmatch(cell) for cell in cells)
            if (
                has_header
                and len(cells) > 1
                and (is_spreadsheet or _has_uniform_columns(sample_lines[index:], delimiter))
            ):
                return delimiter
        if QUERY_HEADER.fullmatch(header := normalize_text(line).strip('"')) or URL_HEADER.fullmatch(header):
            return _SINGLE_COLUMN_DELIMITER
    for delimiter in "\t;,":
        if _has_uniform_columns(sample_lines, delimiter) and (
            is_spreadsheet or _has_unspaced_delimiter(sample_lines, delimiter)
        ):
            return delimiter
    if is_spreadsheet:
        return ","
    return _SINGLE_COLUMN_DELIMITER if any(map(_has_escaped_quotes, sample_lines)) else None


def _has_unspaced_delimiter(lines: list[str], delimiter: str) -> bool:
    """Return whether no space follows `delimiter`, as in an export but not in prose.

    A URL may itself contain commas, so it counts only if `delimiter` is a tab.
    """
    first_line = lines[0].strip()
    is_unspaced = delimiter in first_line and f"{delimiter} " not in first_line
    return len(lines) > 1 and is_unspaced and (delimiter == "\t" or classify_line(first_line) == "query")


def _has_uniform_columns(lines: list[str], delimiter: str) -> bool:
    """Return whether all `lines` have the same column count, and that count exceeds one."""
    delimiter_counts = {re.sub(r'"[^"]*"', "", line).count(delimiter) for line in lines}
    return len(delimiter_counts) == 1 and delimiter_counts != {0}


def _parse_csv_rows(text: str, delimiter: str, source_name: str) -> list[NumberedRow]:
    lines = text.split("\n")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)
    rows: list[NumberedRow] = []
    while (line_number := reader.line_num + 1) <= len(lines):
        try:
            cells = next(reader, list[str]())
        except csv.Error:
            # A line such as `"spring tide" height` is not valid CSV; keep its quotes literally.
            if reader.line_num > line_number:
                raise InvalidArgumentError(
                    f"Line {line_number} of {source_name} has an unterminated quote. Add the closing quote."
                ) from None
            cells = lines[line_number - 1].split(delimiter)
        if not cells and reader.line_num < line_number:
            break
        rows.append((line_number, [normalize_text(cell) for cell in cells] or [""]))
    return rows


def _parse_markdown_with_table(lines: list[str], source_name: str) -> list[NumberedText]:
    """Return the table cells and list items of a Markdown file that contains a table."""
    rows: list[NumberedRow] = []
    for index, line in enumerate(lines):
        check_line(line := normalize_text(line), index + 1, source_name)
        if _TABLE_DELIMITER_ROW.fullmatch(line):
            lines[index] = ""
        elif line.startswith("|"):
            cells = [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)]
            rows.append((index + 1, [strip_markdown(cell, index + 1, source_name) for cell in cells]))
            lines[index] = ""
    return sorted([*select_query_column(rows, source_name), *parse_list_items(lines, source_name)])
