"""Find the parts of a page that are tables: by their rules, or by the alignment of their text."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from .model import CAPTION, LIST_MARKER, NUMBER, Layer, Line, Rule, Table, group_rows, merge_lines
from .reading_order import Item, split_regions
from .table_grid import build_table

_TOLERANCE = 3
_MAX_SINGLE_ROW_COUNT = 5

type _Box = tuple[float, float, float, float]


def extract_ruled_tables(layer: Layer, em: float) -> list[Item]:
    """Return the fragments of `layer`, with those inside a ruled table replaced by that table."""
    fragments = layer.fragments
    tables: list[Item] = []

    def try_box(box: _Box, is_grid: bool) -> None:
        nonlocal fragments
        rows = group_rows(_select_fragments(fragments, box))
        while rows and (_is_caption_or_note(rows[0], box) or _is_title(rows)):
            del rows[0]
        while rows and _is_caption_or_note(rows[-1], box):
            del rows[-1]
        if len(rows) > 1 and (table := build_table(rows, layer, "grid" if is_grid else "rules")):
            tables.append(table)
            used = {fragment for row in rows for fragment in row}
            fragments = [fragment for fragment in fragments if fragment not in used]

    for box in _find_grids(layer):
        try_box(_extend_box(box, fragments, em), True)
    for box in list(_find_rule_stacks(layer, fragments, em)):
        try_box(_extend_box(box, fragments, em), False)
    return [*fragments, *tables]


def move_rotated_cells(source: Layer, target: Layer) -> None:
    """Move the vertical text of `source` that lies in a grid of `target`, such as column headings, into `target`."""
    turns = (source.direction - target.direction) % 4
    if turns == 2 or not source.fragments or not target.vertical_rules:
        return
    grids = _find_grids(target)
    remaining: list[Line] = []
    cells: dict[tuple[int, int], Line] = {}
    baselines: dict[tuple[int, int], float] = {}
    for line in sorted(source.fragments, key=lambda line: line.baseline):
        x = (line.top + line.bottom) / 2
        x, y = (x, target.height - line.left) if turns == 1 else (target.width - x, line.right)
        if any(left < x < right and top < y < bottom for left, top, right, bottom in grids):
            key = _locate_cell(target, x, y + (line.right - line.left) / (-2 if turns == 1 else 2))
            word = replace(line.words[0], text=line.text, left=x - 0.4 * line.size, right=x + 0.4 * line.size)
            word = replace(word, baseline=y - 1, size=line.size)
            if (first := cells.get(key)) and abs(line.baseline - baselines[key]) < 1.5 * line.size:
                word = replace(first.words[0], text=f"{first.text} {line.text}")
            elif first:
                target.fragments.append(first)
            cells[key], baselines[key] = Line([word]), line.baseline
        else:
            remaining.append(line)
    target.fragments += cells.values()
    source.fragments = remaining


def _locate_cell(layer: Layer, x: float, y: float) -> tuple[int, int]:
    """Return the number of rules left of and above a point."""
    return (
        sum(position < x and start < y < end for position, start, end in layer.vertical_rules),
        sum(position < y and start < x < end for position, start, end in layer.horizontal_rules),
    )


def extract_aligned_tables(region: list[Item], layer: Layer, has_code: bool) -> list[Item]:
    """Return the whole lines and the tables of a single-column `region`, from top to bottom."""
    rows = group_rows(item for item in region if isinstance(item, Line))
    items: list[Item] = [item for item in region if isinstance(item, Table)]
    is_tabular = [_is_tabular(row) and not (has_code and merge_lines(row).is_monospace) for row in rows]
    start = 0
    while start < len(rows):
        end = _find_table_end(rows, is_tabular, start) if is_tabular[start] else start + 1
        has_heading = start > 0 and bool(items) and _is_wrapped_heading(items[-1], rows[start])
        if end - start > 1 and (table := build_table(rows[start - has_heading : end], layer, "alignment")):
            items[len(items) - has_heading :] = [table]
        else:
            items += map(merge_lines, rows[start:end])
        start = end
    return sorted(items, key=lambda item: item.baseline if isinstance(item, Line) else item.top)


def _is_wrapped_heading(item: Item, row: list[Line]) -> bool:
    """Return whether `item` is the first line of a heading over one of the later columns of `row`."""
    return (
        isinstance(item, Line)
        and 0 < row[0].baseline - item.baseline < 1.35 * item.size
        and item.left > row[0].right
        and not item.is_prose
    )


def _select_fragments(fragments: list[Line], box: _Box) -> list[Line]:
    left, top, right, bottom = box
    return [
        line
        for line in fragments
        if top < line.baseline - 1 < bottom and left < (line.left + line.right) / 2 < right
    ]


def _extend_box(box: _Box, fragments: list[Line], em: float) -> _Box:
    """Include the tabular rows next to the outer rules: a table need not have a rule above or below it."""
    left, top, right, bottom = box
    if not _select_fragments(fragments, box):
        return box

    def is_table_row(row: list[Line]) -> bool:
        is_inside = row[0].left > left - em and row[-1].right < right + em
        is_text = CAPTION.match(row[0].text) or all(line.is_prose for line in row)
        is_wrapped_heading = (
            row[0].baseline < top
            and row[0].left > left + 4 * em
            and row[-1].right - row[0].left < 0.3 * (right - left)
        )
        return is_inside and not is_text and (_is_tabular(row) or (is_wrapped_heading and has_rows_above))

    rows_above = group_rows(_select_fragments(fragments, (left, top - 6 * em, right, top)))
    has_rows_above = any(map(_is_tabular, rows_above[-2:]))
    for row in reversed(rows_above):
        if top - row[0].baseline > 1.6 * em or not is_table_row(row):
            break
        top = row[0].top
    for row in group_rows(_select_fragments(fragments, (left, bottom, right, math.inf))):
        if row[0].top - bottom > 1.1 * em or not is_table_row(row):
            break
        bottom = row[-1].bottom + 1
    return left, top, right, bottom


def _is_caption_or_note(row: list[Line], box: _Box) -> bool:
    line = row[0]
    return bool(CAPTION.match(line.text) and (len(row) < 3 or (len(row) == 3 and row[1].is_prose))) or (
        len(row) == 1 and line.right - line.left > 0.75 * (box[2] - box[0])
    )


def _is_title(rows: list[list[Line]]) -> bool:
    """Return whether the first of `rows` is one phrase in larger print than all the others."""
    first, *others = rows
    return (
        len(first) == 1
        and first[0].is_prose
        and len(others) > 2
        and all(first[0].size > 1.15 * line.size for row in others for line in row)
    )


def _find_grids(layer: Layer) -> list[_Box]:
    """Return the bounds of each set of connected rules that has an inner rule in both directions, smallest first."""
    horizontal, vertical = layer.horizontal_rules, layer.vertical_rules
    labels = list(range(len(horizontal)))
    crossings: list[tuple[Rule, int]] = []
    for rule in vertical:
        indices = [
            index
            for index, (y, left, right) in enumerate(horizontal)
            if rule.start - _TOLERANCE < y < rule.end + _TOLERANCE
            and left - _TOLERANCE < rule.position < right + _TOLERANCE
        ]
        if indices:
            crossings.append((rule, indices[0]))
            if len(joined := {labels[index] for index in indices}) > 1:
                labels = [labels[indices[0]] if label in joined else label for label in labels]
    columns: dict[int, list[Rule]] = defaultdict(list)
    for rule, index in crossings:
        columns[labels[index]].append(rule)
    boxes: list[_Box] = []
    for label, sides in columns.items():
        rows = [rule for rule, other in zip(horizontal, labels, strict=True) if other == label]
        left, right = min(rule.start for rule in rows), max(rule.end for rule in rows)
        top, bottom = min(rule.start for rule in sides), max(rule.end for rule in sides)
        if any(left + 8 < rule.position < right - 8 for rule in sides) and any(
            top + 6 < rule.position < bottom - 6 and rule.end - rule.start > 0.4 * (right - left)
            for rule in rows
        ):
            boxes.append((left, min(top, rows[0].position), right, max(bottom, rows[-1].position)))
    return sorted(boxes, key=lambda box: (box[2] - box[0]) * (box[3] - box[1]))


def _find_rule_stacks(layer: Layer, fragments: list[Line], em: float) -> Iterator[_Box]:
    """Yield the bounds of consecutive rules of equal extent that have only tabular text between them."""
    stacks: list[list[Rule]] = []
    for rule in layer.horizontal_rules:
        if rule.end - rule.start < 6 * em:
            continue
        matches = (
            stack for stack in stacks if abs(stack[0].start - rule.start) + abs(stack[0].end - rule.end) < 8
        )
        if stack := next(matches, None):
            stack.append(rule)
        else:
            stacks.append([rule])
    for stack in sorted(stacks, key=lambda stack: stack[0].start - stack[0].end):
        left, right = stack[0].start, stack[0].end
        top = bottom = stack[0].position
        for upper, lower in pairwise(stack):
            box = (left, upper.position, right, lower.position)
            if not _is_table_section(_select_fragments(fragments, box), box, em):
                if bottom > top:
                    yield left, top, right, bottom
                top = lower.position
            bottom = lower.position
        if bottom > top:
            yield left, top, right, bottom


def _is_table_section(fragments: list[Line], box: _Box, em: float) -> bool:
    left, top, right, bottom = box
    rows = group_rows(fragments)
    if any(line.left < left - em or line.right > right + em for line in fragments):
        return False
    baselines = [top, *(row[0].baseline for row in rows), bottom]
    if any(b - a > 4 * em for a, b in pairwise(baselines)) or any(CAPTION.match(row[0].text) for row in rows):
        return False
    wide_count = sum(line.is_prose and line.right - line.left > 0.8 * (right - left) for line in fragments)
    if wide_count > 1 or (len(rows) > 3 and sum(map(_is_tabular, rows)) < 0.15 * len(rows)):
        return False
    return (
        len(rows) < 8
        or 2 * sum(line.is_prose for line in fragments) < len(rows)
        or len(split_regions([*fragments], em)) == 1
    )


def _is_tabular(row: list[Line]) -> bool:
    """Return whether `row` has a gap that neither justification nor a list marker explains."""
    if len(row) > 1 and LIST_MARKER.fullmatch(row[0].text) and row[1].left - row[0].right < 3 * row[0].size:
        row = row[1:]
    gaps = [(b.left - a.right) / max(a.size, b.size) for a, b in pairwise(row)]
    if not gaps or max(gaps) < 0.8:
        return False
    if max(gaps) > 2 or any(NUMBER.fullmatch(line.text) for line in row[1:]):
        return True
    is_justified = (
        len(gaps) > 1 and max(gaps) - min(gaps) < 0.1 and any(line.text[0].islower() for line in row)
    )
    return not is_justified and not any(line.text[-1] in ".,:;?!" and line.is_prose for line in row[:-1])


def _find_table_end(rows: list[list[Line]], is_tabular: list[bool], start: int) -> int:
    """Return the index after the last row of a table that starts at `start`."""
    end = start + 1
    pitch = 0.0
    for index in range(start + 1, len(rows)):
        row, last = rows[index], rows[end - 1]
        size = row[0].size
        distance = row[0].baseline - rows[index - 1][0].baseline
        if distance > max(3 * size, 1.3 * pitch) + 2 * size * (not pitch) or CAPTION.match(row[0].text):
            break
        pitch = max(pitch, distance)
        if is_tabular[index]:
            end = index + 1
            continue
        left, right = row[0].left, row[-1].right
        covered_count = sum(left < line.right and line.left < right for line in last)
        if index - end >= _MAX_SINGLE_ROW_COUNT or (
            covered_count > 1 and right - left > 0.6 * (last[-1].right - last[0].left)
        ):
            break
    # The last row can have wrapped cells.
    last_index = max(line.index for line in rows[end - 1])
    while end < len(rows) and rows[end][0].baseline - rows[end - 1][0].baseline < 1.35 * rows[end][0].size:
        is_wrapped = rows[end][0].left > rows[start][0].right or rows[end][-1].index < last_index
        if not is_wrapped or is_tabular[end]:
            break
        end += 1
    return end
