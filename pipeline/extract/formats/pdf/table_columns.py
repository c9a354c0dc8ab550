"""Divide the lines of a table into columns, and judge whether they are a table."""

import re
from bisect import bisect_left, bisect_right
from itertools import pairwise
from statistics import median
from typing import Literal

from .charts import is_chart
from .model import LIST_MARKER, NUMBER, Line, Rule, Word, merge_lines

type Evidence = Literal["grid", "rules", "alignment"]
type Row = dict[int, list[Line]]
"""The lines of each cell by column index. A spanning cell is the same list in several columns."""

_MAX_COLUMN_COUNT = 60
# A gap between two numbers outweighs the lines of a heading that spans it.
_NUMBER_GAP_WEIGHT = 2
_EQUATION_NUMBER = re.compile(r"\((?:[A-Z]\.?)?\d[\d.]*[a-z]?\)")
_CURRENCY_SIGNS = ("$", "€", "£", "¥")


def split_cells(row: list[Line], vertical: list[Rule]) -> list[Line]:
    """Split a row at vertical rules, at gaps wider than a space, and between numbers."""
    line = merge_lines(row)
    rules = [rule.position for rule in vertical if rule.start < line.baseline - 0.3 * line.size < rule.end]
    groups: list[list[Word]] = [[line.words[0]]]
    for previous, word in pairwise(line.words):
        gap = (word.left - previous.right) / line.size
        is_ruled = bisect_left(rules, previous.right - 1) < bisect_left(rules, word.left + 1) and gap > 0.1
        is_between_numbers = gap > 0.45 and previous.text[-1].isdigit() and bool(NUMBER.fullmatch(word.text))
        is_wide = gap > (1 if word.font.is_monospace else 0.7) or is_between_numbers
        is_prefix = len(groups[-1]) == 1 and (
            previous.text in _CURRENCY_SIGNS or (previous.text in "•▪●◦" and gap < 2.5)
        )
        if is_ruled or (is_wide and not is_prefix):
            groups.append([])
        groups[-1].append(word)
    return [Line(group) for group in groups]


def find_boundaries(lines: list[list[Line]], vertical: list[Rule], height: float) -> list[float]:
    """Return few positions that together separate the neighboring cells of most rows, and cross few cells."""
    # Cells that are centered vertically are neighbors without sharing a baseline.
    staggered = [
        sorted(upper + lower, key=lambda cell: cell.left)
        for upper, lower in pairwise(lines)
        if lower[0].baseline - upper[0].baseline < 0.8 * lower[0].size
        and not any(a.left < b.right and b.left < a.right for a in upper for b in lower)
    ]
    gaps: list[tuple[float, float]] = [
        (a.right, b.left)
        for cells in [*lines, *staggered]
        for a, b in pairwise(cells)
        if b.left > a.right
        for _ in range(_NUMBER_GAP_WEIGHT if a.text[-1].isdigit() and NUMBER.fullmatch(b.text) else 1)
    ]
    spans = [(cell.left, cell.right) for cells in lines if len(cells) > 1 for cell in cells]
    lefts, rights = sorted(span[0] for span in spans), sorted(span[1] for span in spans)
    boundaries: list[float] = []
    for rule in vertical:
        if rule.end - rule.start > 0.15 * height and (not boundaries or rule.position - boundaries[-1] > 4):
            boundaries.append(rule.position)
    is_ruled = len(boundaries) > 0
    gaps = [gap for gap in gaps if bisect_left(boundaries, gap[0] - 1) == bisect_left(boundaries, gap[1] + 1)]
    edges = sorted({*lefts, *rights})
    candidates: list[tuple[float, float]] = [((a + b) / 2, b - a) for a, b in pairwise(edges) if b - a > 0.5]
    crossings = {x: bisect_left(lefts, x) - bisect_right(rights, x) for x, _ in candidates}
    while gaps and candidates and len(boundaries) < _MAX_COLUMN_COUNT:
        starts, ends = sorted(gap[0] for gap in gaps), sorted(gap[1] for gap in gaps)
        supports = {x: bisect_left(starts, x) - bisect_right(ends, x) for x, _ in candidates}
        minimum = max(3, 0.3 * len(lines)) if is_ruled else 1
        candidates = [
            (x, width)
            for x, width in candidates
            if supports[x] >= minimum and supports[x] > 1.5 * crossings[x]
        ]
        if candidates:
            x, _ = max(candidates, key=lambda item: (supports[item[0]] - 2 * crossings[item[0]], item[1]))
            boundaries.append(x)
            gaps = [gap for gap in gaps if not gap[0] < x < gap[1]]
    return sorted(boundaries)


def _get_column_range(cell: Line, boundaries: list[float]) -> range:
    margin = min(0.4 * cell.size, (cell.right - cell.left) / 2)
    first = bisect_left(boundaries, cell.left + margin)
    return range(first, max(first, bisect_left(boundaries, cell.right - margin)) + 1)


def is_plausible(lines: list[list[Line]], boundaries: list[float], evidence: Evidence) -> bool:
    """Reject lists, equations, code and the labels of figures."""
    cells = [cell for row in lines for cell in row]
    split_rows = [row for row in lines if len(row) > 1]
    column_count = len(boundaries) + 1
    if is_chart(lines, boundaries):
        return False
    if evidence == "grid":
        return bool(split_rows) and len(cells) > 0.15 * len(lines) * column_count
    if len(split_rows) < 2 or sum(map(len, split_rows)) < 0.4 * len(split_rows) * column_count:
        return False
    if sum(len(_get_column_range(cell, boundaries)) > 1 for cell in cells) > 0.25 * len(cells):
        return False
    if evidence == "rules":
        return not all(cell.is_monospace or cell.text.isdecimal() for cell in cells)
    number_count = sum(bool(NUMBER.fullmatch(cell.text)) for row in split_rows for cell in row[1:])
    if len(split_rows) < 3 and (column_count < 3 or number_count < 2 or len(lines[0]) < len(lines[-1]) - 1):
        return False
    if column_count == 2 and all(LIST_MARKER.fullmatch(row[0].text) for row in split_rows):
        return False
    if not _are_aligned([cell for row in split_rows for cell in row[1:]]):
        return False
    gaps = [(b.left - a.right) / a.size for row in split_rows for a, b in pairwise(row)]
    if (
        number_count < 0.2 * len(gaps)
        and median(gaps) < 1.3
        and 2 * sum(cell.text[0].islower() for cell in cells) > len(cells)
    ):
        return False  # Justified text.
    formula_count = sum(
        any(word.font.is_math for word in cell.words) and not NUMBER.fullmatch(cell.text) for cell in cells
    )
    has_equation = any(_is_equation(row) for row in split_rows)
    has_fractions = any(
        b[0].baseline - a[0].baseline < 0.85 * max(a[0].size, b[0].size) for a, b in pairwise(lines)
    )
    if has_equation and has_fractions:
        return False
    return formula_count < (0.15 if has_equation or has_fractions else 0.45) * len(cells)


def _is_equation(row: list[Line]) -> bool:
    """A single number in parentheses is an equation's. Several are standard errors."""
    is_numbered = bool(_EQUATION_NUMBER.fullmatch(row[-1].text)) and not _EQUATION_NUMBER.fullmatch(
        row[-2].text
    )
    return is_numbered or row[1].text.startswith(("= ", "≈ "))


def _are_aligned(cells: list[Line]) -> bool:
    """Return whether most `cells` are numbers, or share their left edge or their center with another cell."""
    aligned = {cell for cell in cells if NUMBER.fullmatch(cell.text)}
    for positions in ([cell.left for cell in cells], [(cell.left + cell.right) / 2 for cell in cells]):
        for a, b in pairwise(sorted(range(len(cells)), key=positions.__getitem__)):
            if positions[b] - positions[a] < 0.2 * cells[a].size:
                aligned |= {cells[a], cells[b]}
    return len(aligned) >= 0.6 * len(cells)


def assign_columns(cells: list[Line], boundaries: list[float]) -> Row:
    row: Row = {}
    for cell in (part for whole in cells for part in _split_values(whole, boundaries)):
        columns = _get_column_range(cell, boundaries)
        free = [column for column in columns if column not in row]
        if free:
            row |= dict.fromkeys(free, [cell])  # noqa: RUF024
        else:
            row[columns[-1]][-1] = merge_lines([row[columns[-1]][-1], cell])
    return row


def _split_values(cell: Line, boundaries: list[float]) -> list[Line]:
    """Split `cell` where a boundary runs through the space before a number: the columns are that close."""
    groups = [[cell.words[0]]]
    for previous, word in pairwise(cell.words):
        is_boundary = bisect_left(boundaries, previous.right - 1) < bisect_left(boundaries, word.left + 1)
        if (
            is_boundary
            and word.follows_space
            and NUMBER.fullmatch(word.text)
            and NUMBER.fullmatch(previous.text)
        ):
            groups.append([])
        groups[-1].append(word)
    return [Line(group) for group in groups] if len(groups) > 1 else [cell]
