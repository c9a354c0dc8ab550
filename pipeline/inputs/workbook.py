"""The queries or URLs of an xlsx or ods workbook."""

import io
import re

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..errors import InvalidArgumentError
from ..extract.formats.office.package import (
    DamagedFileError,
    EncryptedFileError,
    ExpansionLimitError,
    Package,
)
from .lines import NumberedRow, NumberedText, build_format_error, check_line_count, normalize_text
from .query_column import MAX_HEADER_ROWS, QUERY_HEADER, URL_HEADER, select_query_column

_MAX_CELL_COUNT = 20_000_000
"""Of the rectangle that encloses a sheet's cells, which calamine allocates whole."""
_LINK_SEPARATOR = "\ue000"
"""Between the text of a cell and the target of its link."""
_LINK_HEADER = re.compile(rf"{URL_HEADER.pattern}|links?", re.I)
_WEB_URL = re.compile(r"https?://", re.I)
_HYPERLINK_FORMULA = re.compile(r'HYPERLINK\(\s*"(https?://[^"]+)"\s*[,;)]', re.I)
_CELL_REFERENCE = re.compile(rb'<(?:\w+:)?c\b[^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>')


def parse_workbook(data: bytes, source_name: str) -> list[NumberedText]:
    """Read each visible sheet that has a query or URL header, or the only sheet. Other sheets are private.

    Row numbers continue from one sheet to the next.
    """
    sheets = _read_sheets(data, source_name)
    selected_sheets = [
        rows for rows in sheets if _has_header(rows, QUERY_HEADER) or _has_header(rows, _LINK_HEADER)
    ]
    if len(sheets) > 1 and not selected_sheets:
        raise InvalidArgumentError(
            f'{source_name} has {len(sheets)} sheets and none with a header. Add the header "query" or "url" '
            "to the column to capture."
        )
    texts: list[NumberedText] = []
    for rows in selected_sheets or sheets:
        # A keyword tool links each query to its results page. In other columns, the link is the item.
        part_index = 0 if _has_header(rows, QUERY_HEADER) else -1
        rows = [(number, [cell.split(_LINK_SEPARATOR)[part_index] for cell in row]) for number, row in rows]
        offset = texts[-1][0] if texts else 0
        texts += ((offset + number, text) for number, text in select_query_column(rows, source_name))
    return texts


def _has_header(rows: list[NumberedRow], pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(cell) for _, row in rows[:MAX_HEADER_ROWS] for cell in row)


def _read_sheets(data: bytes, source_name: str) -> list[list[NumberedRow]]:
    """Return the nonempty rows of each visible sheet that has any."""
    try:
        package = Package(data)
        _check_sheet_sizes(package)
        _append_link_targets(package)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(package.build_archive()))
        is_xlsx = "content.xml" not in package.parts
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False, load_hyperlinks=is_xlsx)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    except ExpansionLimitError:
        raise build_format_error(source_name, "has too many cells") from None
    except CalamineError, DamagedFileError, EncryptedFileError:
        raise build_format_error(
            source_name, "is a binary file, but damaged, encrypted or not a workbook"
        ) from None
    return [rows for sheet in sheets if sheet.start and (rows := _read_rows(sheet, is_xlsx, source_name))]


def _check_sheet_sizes(package: Package) -> None:
    for name in package.list_parts(r"xl/worksheets/[^/]+\.xml"):
        if references := _CELL_REFERENCE.findall(package.parts[name]):
            last_column = max({column for column, _ in references}, key=lambda column: (len(column), column))
            column_count = sum(
                (letter - 64) * 26**power for power, letter in enumerate(reversed(last_column))
            )
            if column_count * max(int(row[:9]) for _, row in references) > _MAX_CELL_COUNT:
                raise ExpansionLimitError


def _append_link_targets(package: Package) -> None:
    """Calamine reports neither the links of an ods file nor `HYPERLINK` formulas."""
    for cell in package.parse_part("content.xml").iter("{*}table-cell"):
        attributes = [value for element in (cell, *cell.iter("{*}a")) for value in element.values()]
        if (url := _find_link_target(attributes)) and (paragraphs := cell.findall("{*}p")):
            paragraphs[-1].text = "".join(map(str, paragraphs[-1].itertext())) + _LINK_SEPARATOR + url
            del paragraphs[-1][:]
            for name in [name for name in cell.keys() if name.endswith("string-value")]:  # noqa: SIM118
                del cell.attrib[name]
    for name in package.list_parts(r"xl/worksheets/[^/]+\.xml"):
        if b"HYPERLINK" in package.parts[name]:
            for cell in package.parse_part(name).iterfind(".//{*}c[{*}f]"):
                url, value = _find_link_target([cell.findtext("{*}f") or ""]), cell.find("{*}v")
                if url and value is not None:
                    cell.set("t", "str")
                    value.text = f"{value.text or ''}{_LINK_SEPARATOR}{url}"


def _find_link_target(values: list[str]) -> str | None:
    for value in values:
        if formula := _HYPERLINK_FORMULA.search(value):
            return formula[1]
    return next(filter(_WEB_URL.match, values), None)


def _read_rows(sheet: CalamineSheet, has_hyperlinks: bool, source_name: str) -> list[NumberedRow]:
    first_row, first_column = sheet.start or (0, 0)
    targets = {link.range[0]: link for link in (sheet.hyperlinks if has_hyperlinks else ())}
    rows: list[NumberedRow] = []
    for row_index, values in enumerate(sheet.to_python(), first_row):
        cells = [_format_value(value) for value in values]
        for index in range(len(cells) if targets else 0):
            link = targets.get((row_index, first_column + index))
            # A cell keeps its link when another URL is typed over it, so a visible URL has precedence.
            if (
                link
                and _WEB_URL.match(link.target or "")
                and cells[index]
                and not _WEB_URL.match(cells[index])
            ):
                cells[index] += (
                    f"{_LINK_SEPARATOR}{link.target}{f'#{link.location}' if link.location else ''}"
                )
        if any(cells):
            rows.append((row_index + 1, cells))
    check_line_count(len(rows), source_name)
    return rows


def _format_value(value: object) -> str:
    return normalize_text(str(int(value) if isinstance(value, float) and value.is_integer() else value))
