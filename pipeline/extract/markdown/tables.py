"""Distinguish data tables from layout tables, and compute their cell grids."""

import re
import sys
from bisect import bisect_left
from itertools import groupby
from typing import NamedTuple

from ..dom.node import HEADING_TAGS, Node, is_note, make_word_set

# The limits of the HTML standard.
MAX_COLUMN_SPAN = 1000
MAX_ROW_SPAN = 65534

EQUATION_NUMBER = re.compile(r"\((?:[A-Z]\.?)?\d[\d.]*[a-z]?\)")

_EQUATION_TOKENS = make_word_set("equation equationgroup eqn")
_CELL_ROLES = ("cell", "gridcell", "columnheader", "rowheader")
_HEADER_TOKENS = make_word_set("header headers heading head thead")
_BOLD_TAGS = HEADING_TAGS | {"b", "strong"}
_SPAN_VALUE = re.compile(r"\s*\+?0*([0-9]{1,6})")
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(bold|[6-9]00)", re.I)

type Grid = list[list[Node | None]]


class _PlacedCell(NamedTuple):
    column: int
    end_column: int
    end_row: int
    node: Node | None


def get_data_rows(node: Node) -> Grid:
    """Return the cells of a data table by row, or an empty list for any other node."""
    if node.tag == "table" or node.role in ("table", "grid"):
        return _build_cell_grid(node) if _is_data_table(node) else []
    return _build_css_grid(node) if "table" in node.name_tokens and not node.is_leaf else []


def _build_css_grid(node: Node) -> Grid:
    """Split a flat sequence of cells that CSS lays out as a grid. The header cells determine the column count."""
    cells = node.get_child_nodes()
    column_count = next((index for index, cell in enumerate(cells) if "header" not in cell.name_tokens), 0)
    if (
        column_count < 2
        or len(cells) % column_count
        or any(descendant.tag in ("table", "pre") for descendant in node.iter_blocks())
    ):
        return []
    return [[*cells[start : start + column_count]] for start in range(0, len(cells), column_count)]


def is_function_signature(table: Node) -> bool:
    """Return whether `table` aligns a function signature in columns, with "(" in its own cell."""
    if table.text_size > 1000:
        return False
    cells = [node for node in table.iter_blocks() if node.tag in ("td", "th")]
    return all(cell.tag == "td" for cell in cells) and any(
        cell.text_size == 1 and cell.get_text() == "(" for cell in cells
    )


def get_equation_rows(table: Node) -> list[tuple[str, list[Node]]]:
    """Return the TeX and the number's cell for each row of a table that only aligns and numbers equations."""
    is_marked = not _EQUATION_TOKENS.isdisjoint(table.name_tokens)
    rows: list[tuple[str, list[Node]]] = []
    for row in _get_rows(table):
        cells = [cell for cell in _get_cells(row) if cell.text_size and cell.is_attached()]
        numbers = [
            cell for cell in cells if cell.text_size < 12 and EQUATION_NUMBER.fullmatch(cell.get_text())
        ]
        formulas = [cell for cell in cells if cell not in numbers]
        if not all(map(_is_formula_cell, formulas)):
            return []
        rows.append((" ".join(cell.get_text() for cell in formulas), numbers))
    is_numbered = any(tex and numbers for tex, numbers in rows)
    has_caption = any(child.tag == "caption" for child in table.get_child_nodes())
    return rows if (is_marked or is_numbered) and not has_caption else []


def _is_formula_cell(cell: Node) -> bool:
    return sum(node.text_size for node in cell.iter_nodes() if node.tag == "math") == cell.text_size


def _is_data_table(table: Node) -> bool:
    """Return False for a layout table, or for one whose cell content does not fit on one line."""
    rows = [
        [cell for cell in _get_cells(row) if not cell.is_removed]
        for row in _get_rows(table)
        if not row.is_removed
    ]
    cells = [cell for row in rows for cell in row]
    caption_size = sum(child.text_size for child in table.get_child_nodes() if child.tag == "caption")
    if (
        table.role in ("presentation", "none")
        or sum(cell.text_size for cell in cells) + caption_size < table.text_size
    ):
        return False
    if len(rows) < 3 and table.parent and is_note(table.parent) and table.parent.text_size == table.text_size:
        return False  # The table only positions an icon or a label next to the note's text.
    has_header = any(cell.tag == "th" for cell in cells)
    if not any(sum(bool(cell.text_size) for cell in row) > 1 for row in rows) and not has_header:
        return False
    for cell in cells:
        for node in cell.iter_blocks():
            if node.tag == "table" or (node.tag == "pre" and (not has_header or "\n" in node.get_raw_text())):
                return False
            if (
                not has_header
                and cell.text_size > 400
                and (node.tag in HEADING_TAGS or len(cell.children) > 2)
            ):
                return False
    return True


def has_header_row(grid: Grid) -> bool:
    """Return whether the first row with text labels the columns."""
    rows = ([cell for cell in row if cell] for row in grid if any(cell and cell.text_size for cell in row))
    first_row, second_row = next(rows, list[Node]()), next(rows, list[Node]())
    if not first_row or _is_marked_as_header(first_row[0].parent or first_row[0]):
        return True
    corner, *labels = first_row
    if any(cell.text_size for cell in labels):
        # The corner above a column of row headers is often an ordinary cell.
        has_corner_label = (
            not corner.text_size
            or _is_header_cell(corner)
            or [cell.tag for cell in labels[:2]] == ["th", "th"]
        )
        return has_corner_label and all(_is_header_cell(cell) for cell in labels if cell.text_size)
    # In a table of names and values, this is a name whose value is empty.
    is_row_header = labels and labels[0].tag != "th" and second_row and _is_header_cell(second_row[0])
    return _is_header_cell(corner) and not is_row_header


def _is_marked_as_header(row: Node) -> bool:
    group = _get_row_group(row)
    return bool(group and group.tag == "thead") or (
        _is_row(row) and not _HEADER_TOKENS.isdisjoint(row.name_tokens)
    )


def _is_header_cell(cell: Node) -> bool:
    if cell.tag == "th" or cell.role == "columnheader" or not _HEADER_TOKENS.isdisjoint(cell.name_tokens):
        return True
    bold_nodes = filter(_is_bold, cell.iter_nodes(lambda node: not _is_bold(node)))
    return sum(node.text_size for node in bold_nodes) >= cell.text_size or bool(
        cell.parent and _is_bold(cell.parent)
    )


def _is_bold(node: Node) -> bool:
    return node.tag in _BOLD_TAGS or bool(_BOLD_STYLE.search(node.get_attribute("style")))


def _build_cell_grid(table: Node) -> Grid:
    """Return the cells by row and column, or an empty list if spans make the grid too large for its markup.

    A cell appears in every row that it spans, in its first column. Columns in which no cell starts are omitted.
    """
    rows = _get_rows(table)
    remaining_slot_count = 100_000 + 20 * sum(len(row.children) + 1 for row in rows)
    placed_rows: list[list[_PlacedCell]] = []
    for _, group in groupby(rows, _get_row_group):
        placed: list[_PlacedCell] = []
        for row_index, row in enumerate(group):
            placed = _place_cells(row, row_index, [cell for cell in placed if cell.end_row > row_index])
            placed_rows += [] if row.is_removed else [placed]
            if (remaining_slot_count := remaining_slot_count - len(placed) // 2) < 0:
                return []
    columns = sorted({cell.column for placed in placed_rows for cell in placed})
    column_indexes = {column: index for index, column in enumerate(columns)}
    grid: Grid = []
    for placed in filter(None, placed_rows):
        width = bisect_left(columns, placed[-1].end_column)
        if (remaining_slot_count := remaining_slot_count - width) < 0:
            return []
        grid.append([None] * width)
        for cell in placed:
            grid[-1][column_indexes[cell.column]] = cell.node
    return grid


def _place_cells(row: Node, row_index: int, spanning_cells: list[_PlacedCell]) -> list[_PlacedCell]:
    """Return the cells of `row` merged, by column, with the `spanning_cells` of earlier rows."""
    pending = spanning_cells[::-1]
    placed: list[_PlacedCell] = []
    column = 0
    for cell in _get_cells(row):
        while pending and pending[-1].column <= column:
            placed.append(pending.pop())
            column = max(column, placed[-1].end_column)
        end_column = column + min(_get_span(cell, "colspan") or 1, MAX_COLUMN_SPAN)
        # A row span of 0 extends to the end of the row group.
        end_row = row_index + (min(_get_span(cell, "rowspan"), MAX_ROW_SPAN) or sys.maxsize)
        placed.append(
            _PlacedCell(column, end_column, end_row, None if cell.is_removed or row.is_removed else cell)
        )
        column = end_column
    return placed + pending[::-1]


def _get_row_group(row: Node) -> Node | None:
    groups = (
        node
        for node in row.iter_ancestors()
        if node.tag in ("thead", "tbody", "tfoot", "table") or node.role in ("rowgroup", "table", "grid")
    )
    return next(groups, None)


def _get_rows(table: Node) -> list[Node]:
    """Return the rows in display order. Removed rows are included, because row spans count them."""
    rows: list[Node] = []
    stack = [table]
    while stack:
        node = stack.pop()
        if _is_row(node):
            rows.append(node)
        elif not node.is_removed:
            stack += [child for child in reversed(node.children) if isinstance(child, Node)]
    group_order = {"thead": 0, "tfoot": 2}
    return sorted(rows, key=lambda row: group_order.get(row.parent.tag if row.parent else "", 1))


def _is_row(node: Node) -> bool:
    return node.tag == "tr" or node.role == "row"


def _get_cells(row: Node) -> list[Node]:
    """Return the cells of `row`. Removed cells are included, because they occupy columns."""
    children = (child for child in row.children if isinstance(child, Node))
    return [cell for cell in children if cell.tag in ("td", "th") or cell.role in _CELL_ROLES]


def _get_span(cell: Node, name: str) -> int:
    value = cell.get_attribute(name) or cell.get_attribute(f"aria-{name}")
    return int(digits[1]) if value and (digits := _SPAN_VALUE.match(value)) else 1
