"""Build the header and the rows of a table from its lines."""

import re
from bisect import bisect_left
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from .model import NUMBER, Layer, Line, Rule, Table
from .table_columns import Evidence, Row, assign_columns, find_boundaries, is_plausible, split_cells

_MAX_HEADER_LINE_COUNT = 6
_PERIOD = re.compile(r"(?:19|20)\d\d\S*")


def build_table(rows: list[list[Line]], layer: Layer, evidence: Evidence) -> Table | None:
    """Return a table with every word of `rows`, or None if they are not tabular."""
    fragments = [fragment for row in rows for fragment in row]
    left, right = min(line.left for line in fragments), max(line.right for line in fragments)
    top, bottom = min(line.top for line in fragments), max(line.bottom for line in fragments)
    vertical = _select_rules(layer.vertical_rules, left, right, top, bottom)
    horizontal = _select_rules(layer.horizontal_rules, top, bottom, left, right)
    lines = [split_cells(row, vertical) for row in rows]
    boundaries = find_boundaries(lines, vertical if evidence == "grid" else [], bottom - top)
    if not boundaries or not is_plausible(lines, boundaries, evidence):
        return None
    centers = [(a + b) / 2 for a, b in pairwise([left, *boundaries, right])]
    row_rules = _select_row_rules(horizontal, right - left, lines[:_MAX_HEADER_LINE_COUNT][-1][0].bottom)
    sections = _split_sections([assign_columns(cells, boundaries) for cells in lines], row_rules)
    is_ruled = len(sections) > (1 if evidence == "grid" else 2)
    header_lines = _pop_header_lines(sections)
    for line in header_lines:
        _widen_headings(line, centers, right, horizontal, vertical)
    body = _merge_sections(sections, is_ruled)
    if evidence == "grid":
        _repeat_row_spans(body, centers, horizontal)
    grid = _merge_header(header_lines) + body
    columns = sorted({column for row in grid for column in row})
    cells = [[row.get(column, []) for column in columns] for row in grid]
    # Rules also frame the columns and articles of a page.
    max_line_count = min(6 + 3 * len(grid), 30)
    if len(grid) < 2 or len(columns) < 2 or any(len(cell) > max_line_count for row in cells for cell in row):
        return None
    has_header = bool(header_lines) or _is_header_row(grid[0], grid[1:])
    return Table(cells, has_header, left, right, top, bottom, min(line.index for line in fragments))


def _select_rules(rules: list[Rule], low: float, high: float, start: float, end: float) -> list[Rule]:
    return [rule for rule in rules if low < rule.position < high and rule.start < end and rule.end > start]


def _has_values(row: Row) -> bool:
    """Return whether many cells of `row` are numbers."""
    texts = [cell[0].text for column, cell in row.items() if row.get(column - 1) is not cell]
    return 3 * sum(bool(NUMBER.fullmatch(text)) for text in texts) >= len(texts)


def _has_only_periods(row: Row) -> bool:
    """Return whether the numbers of `row` are years or ranges of years, and it has no label."""
    texts = [cell[0].text for cell in row.values() if NUMBER.fullmatch(cell[0].text)]
    return 0 not in row and all(map(_PERIOD.fullmatch, texts))


def _get_baseline(row: Row) -> float:
    return max(cell[-1].baseline for cell in row.values())


def _measure_pitch(upper: Row, lower: Row) -> float:
    return min(cell[0].baseline for cell in lower.values()) - _get_baseline(upper)


def _select_row_rules(rules: list[Rule], width: float, header_limit: float) -> list[Rule]:
    """Return the rules that separate rows. Partial rules above the first full one divide the header."""
    first = next((rule.position for rule in rules if rule.end - rule.start > 0.95 * width), 0)
    top = first if first < header_limit else 0
    return [rule for rule in rules if rule.end - rule.start > 0.5 * width and rule.position >= top]


def _split_sections(lines: list[Row], rules: list[Rule]) -> list[list[Row]]:
    """Split `lines` at `rules`."""
    positions = [rule.position for rule in rules]
    return [
        list(group)
        for _, group in groupby(lines, lambda line: bisect_left(positions, _get_baseline(line) - 1))
    ]


def _pop_header_lines(sections: list[list[Row]]) -> list[Row]:
    """Remove and return the lines above the first rule, or else the labels above the first numbers."""
    first = sections[0]
    has_values = [_has_values(line) for line in first]
    value_count = sum(_has_values(line) and not _has_only_periods(line) for line in first)
    # In a grid, headings that are centered vertically have many baselines.
    max_count = _MAX_HEADER_LINE_COUNT * (2 if len(sections) > 4 and not value_count else 1)
    if len(sections) > 1 and len(first) <= max_count and value_count < 2:
        count = next(
            (
                index
                for index, pair in enumerate(pairwise(first), 1)
                if _are_separate_rows(*pair, len(first) == 2)
            ),
            len(first),
        )
    else:
        count = next((index for index, line in enumerate(first) if has_values[index] or set(line) == {0}), 0)
        if not 1 < count <= 4 or 2 * sum(has_values) < len(first) - count or not any(has_values):
            return []
    header, sections[0] = first[:count], first[count:]
    return header


def _are_separate_rows(upper: Row, lower: Row, is_whole_header: bool = False) -> bool:
    """Return whether two lines fill the same columns and are too far apart to be wrapped cells."""
    if (
        len(upper) < 2
        or upper.keys() != lower.keys()
        or all(_starts_mid_phrase(cell[0]) for cell in lower.values())
    ):
        return False
    words = [(upper[column][0].words[0], cell[0].words[0]) for column, cell in lower.items()]
    # The content stream has the paragraphs of a cell before the next cell.
    if is_whole_header and words[0][1].index < words[-1][0].index:
        return False
    has_other_style = all((a.font, a.size) != (b.font, b.size) for a, b in words)
    return _measure_pitch(upper, lower) > (1.45 if has_other_style else 1.7) * words[0][1].size


def _widen_headings(
    row: Row, centers: list[float], right: float, horizontal: list[Rule], vertical: list[Rule]
) -> None:
    """Extend each heading to the columns that a short rule under it, or the rules beside it, enclose."""
    for cell in list(row.values()):
        line = cell[0]
        sides = [rule.position for rule in vertical if rule.start < line.baseline - 1 < rule.end]
        index = bisect_left(sides, (line.left + line.right) / 2)
        extents = [
            (start, end)
            for y, start, end in horizontal
            if 0 < y - line.baseline < 1.2 * line.size
            and start - 2 <= line.left
            and line.right <= end + 2
            and not any(start + 3 < side < end - 3 for side in sides)
        ]
        if index:
            start, end = sides[index - 1], sides[index] if index < len(sides) else right
            if abs(start + end - line.left - line.right) < 0.15 * (end - start):
                extents.append((start, end))
        for start, end in extents:
            spanned = [column for column, center in enumerate(centers) if start < center < end]
            if all(row.get(column, cell) is cell for column in spanned) and len(spanned) < len(centers):
                row |= dict.fromkeys(spanned, cell)


def _is_header_row(first: Row, others: list[Row]) -> bool:
    """Return False if `first` has values like the rows below it. Years are labels."""
    values = [cell[0].text for column, cell in first.items() if column and NUMBER.fullmatch(cell[0].text)]
    return (
        0 not in first
        or 2 * len(values) < len(first) - 1
        or all(map(_PERIOD.fullmatch, values))
        or (first[0][0].is_bold and not all(0 in row and row[0][0].is_bold for row in others))
    )


def _merge_header(lines: list[Row]) -> list[Row]:
    """Return one row, or one for each level if headings span several columns."""
    levels: list[Row] = []
    for line in lines:
        if not levels:
            levels.append({})
        elif any(_get_span(levels[-1], column) - _get_span(line, column) for column in line):
            level = levels[-1]
            levels.append(
                {column: cell for column, cell in level.items() if len(_get_span(level, column)) == 1}
            )
        _append_line(levels[-1], line)
    for upper, lower in reversed(list(pairwise(levels))):
        upper |= {column: cell for column, cell in lower.items() if column not in upper}
    return levels


def _get_span(row: Row, column: int) -> set[int]:
    return {other for other, cell in row.items() if cell is row.get(column)}


def _merge_sections(sections: list[list[Row]], is_ruled: bool) -> list[Row]:
    widths = _measure_column_widths([line for section in sections for line in section])
    rows = [
        row
        for section in sections
        if section
        for row in _merge_section(_merge_wrapped_cells(section), widths, is_ruled)
    ]
    # A value that spans columns is written once.
    return [{column: cell for column, cell in row.items() if row.get(column - 1) is not cell} for row in rows]


def _merge_wrapped_cells(lines: list[Row]) -> list[Row]:
    """Join the lines that a cell spans. The content stream has the lines of a cell one after the other."""
    cells = sorted(
        {
            (cell[0].index, index, column): cell[0]
            for index, line in enumerate(lines)
            for column, cell in line.items()
        }.items()
    )
    links = [
        (upper_index, lower_index, column)
        for ((_, upper_index, column), upper), ((_, lower_index, lower_column), lower) in pairwise(cells)
        if column == lower_column
        and 0 < lower.baseline - upper.baseline < 1.5 * lower.size
        and not _are_stacked_numbers(upper, lower)
    ]
    first_column = Counter(index for *indices, column in links if column == 0 for index in indices)
    continued: set[int] = set()
    for upper_index, lower_index, column in links:
        # The label of a group of rows is also followed by the cell below it.
        is_pair = column == 0 and first_column[upper_index] == first_column[lower_index] == 1
        if not (is_pair and len(lines[upper_index]) == 1 and lower_index == upper_index + 1):
            continued.update(range(upper_index + 1, lower_index + 1))
    has_numbers = any(
        _are_stacked_numbers(cell[0], lines[index][column][0])
        for index in continued
        for column, cell in lines[index - 1].items()
        if column in lines[index]
    )
    if has_numbers or (len(lines) > 3 and len(continued) >= len(lines) - 1):
        return lines  # The content stream has whole columns, or cells that contain rows.
    rows: list[Row] = []
    for index, line in enumerate(lines):
        if index in continued:
            _append_line(rows[-1], line)
        else:
            rows.append(line)
    return rows


def _are_stacked_numbers(upper: Line, lower: Line) -> bool:
    """Return whether both lines are values, rather than one value that wraps."""
    is_wrapped = upper.text[-1] in "-–±," or lower.text[0] in "([±"
    return not is_wrapped and bool(NUMBER.fullmatch(upper.text) and NUMBER.fullmatch(lower.text))


def _repeat_row_spans(rows: list[Row], centers: list[float], rules: list[Rule]) -> None:
    """Repeat a label in the rows that it spans, which rules separate only in other columns."""
    positions = [rule.position for rule in rules]
    baselines = [median(cell[0].baseline for cell in row.values()) - 1 for row in rows]
    separators = [
        rules[bisect_left(positions, a) : bisect_left(positions, b)] for a, b in pairwise(baselines)
    ]
    for column, center in enumerate(centers[:2]):
        spans = [rows[:1]]
        for row, between in zip(rows[1:], separators, strict=True):
            if not between or any(rule.start < center < rule.end for rule in between):
                spans.append([])
            spans[-1].append(row)
        for span in spans:
            if len(cells := [row[column] for row in span if column in row]) == 1:
                for row in span:
                    row[column] = cells[0]


def _append_line(row: Row, line: Row) -> None:
    for _, group in groupby(sorted(line), key=lambda column: id(line[column])):
        columns = list(group)
        if filled := [column for column in columns if column in row]:
            row[filled[0]].extend(line[columns[0]])
        else:
            row |= dict.fromkeys(columns, line[columns[0]])


def _measure_column_widths(rows: list[Row]) -> dict[int, float]:
    widths: dict[int, float] = {}
    for row in rows:
        for column, cell in row.items():
            if row.get(column + 1) is not cell:
                widths[column] = max(widths.get(column, 0), cell[0].right - cell[0].left)
    return widths


def _merge_section(lines: list[Row], widths: dict[int, float], is_ruled: bool) -> list[Row]:
    """Join the lines between two rules into rows."""
    has_stacked_numbers = any(
        2
        * sum(
            _are_stacked_numbers(above[column][-1], line[column][0]) for column in line.keys() & above.keys()
        )
        >= len(line)
        for index, line in enumerate(lines)
        for above in lines[max(index - 2, 0) : index]
    )
    full_count = sum(
        len(line) == len(widths) and not any(_starts_mid_phrase(cell[0]) for cell in line.values())
        for line in lines
    )
    label_count = sum(len(line) > 1 and 0 in line and line[0][0].text[0].isupper() for line in lines)
    is_one_row = is_ruled and not has_stacked_numbers and full_count < 3 and label_count < 4
    pitches = [_measure_pitch(a, b) for a, b in pairwise(lines)]
    row_pitch = median(pitches) if pitches else 0
    rows = lines[:1]
    for line, pitch in zip(lines[1:], pitches, strict=True):
        if (is_one_row and not _are_separate_rows(rows[-1], line)) or _is_continuation(
            rows[-1], line, widths, pitch, row_pitch
        ):
            _append_line(rows[-1], line)
        else:
            rows.append(line)
    return rows


def _is_continuation(row: Row, line: Row, widths: dict[int, float], pitch: float, row_pitch: float) -> bool:
    size = next(iter(line.values()))[0].size
    shared = [column for column in line if column in row]
    if not shared:  # The cells of a row are centered vertically.
        return pitch < 0.9 * size
    if pitch > 1.5 * size or any(row.get(column + 1) is row[column] for column in shared):
        return False
    pairs = [(row[column][-1], line[column][0], widths.get(column, 0)) for column in shared]
    if any(NUMBER.fullmatch(lower.text) or NUMBER.fullmatch(upper.text) for upper, lower, _ in pairs):
        return False
    if any(
        upper.right - upper.left + lower.words[0].right - lower.left + size < width
        for upper, lower, width in pairs
    ):
        return False
    starts_lowercase = any(
        _starts_mid_phrase(lower) and not upper.text[0].islower() for upper, lower, _ in pairs
    )
    if 0 not in line:
        is_prose = any(upper.is_prose and not lower.text[0].isdigit() for upper, lower, _ in pairs)
        return len(line) < len(row) - 1 or starts_lowercase or is_prose
    label, first = line[0][0], row.get(0, line[0])[0]
    is_label_wrapped = _starts_mid_phrase(label) and not first.text[0].islower()
    return is_label_wrapped or (pitch < 0.85 * row_pitch and len(line) < len(row))


def _starts_mid_phrase(line: Line) -> bool:
    return line.text[0].islower() or line.text[0] in "(["
