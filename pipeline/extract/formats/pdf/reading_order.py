"""Split a page into single-column regions, in reading order."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import attrgetter

from .model import LIST_MARKER, NUMBER, Line, Table, group_rows

type Item = Line | Table
type Band = list[Item]

_MAX_DEPTH = 16
_CANDIDATE_COUNT = 7
_RIGHT_TO_LEFT_LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def split_regions(items: list[Item], em: float, depth: int = 0) -> list[list[Item]]:
    """Cut `items` at their longest gutter, recursively. `em` is the size of the body text."""
    if len(items) < 3 or depth > _MAX_DEPTH:
        return [items] if items else []
    bands = _group_bands(items)
    runs = [(x, *run) for x in _list_gutter_candidates(items, em) for run in _find_runs(bands, x, em)]
    for x, start, end in sorted(runs, key=lambda run: -sum(map(len, bands[run[1] : run[2]]))):
        inside = _flatten_bands(bands[start:end])
        left, right = [item for item in inside if item.left < x], [item for item in inside if item.left >= x]
        if not _are_columns(left, right, _adjoins_cells(bands, start, end, em)):
            continue
        if cut := _find_section_break(bands[start:end], x, em):
            parts = [_flatten_bands(bands[: start + cut]), _flatten_bands(bands[start + cut :])]
        else:
            columns = [right, left] if is_right_to_left(inside) else [left, right]
            parts = [_flatten_bands(bands[:start]), *columns, _flatten_bands(bands[end:])]
        return [region for part in parts for region in split_regions(part, em, depth + 1)]
    return [items]


def is_right_to_left(items: Sequence[Item]) -> bool:
    text = "".join(item.text for item in items if isinstance(item, Line))
    return not text.isascii() and 2 * len(_RIGHT_TO_LEFT_LETTER.findall(text)) > sum(map(str.isalpha, text))


def _adjoins_cells(bands: list[Band], start: int, end: int, em: float) -> bool:
    """Return whether a band with several items closely precedes or follows the range from `start` to `end`."""
    for edge, nearby in ((start, bands[max(start - 3, 0) : start]), (end, bands[end : end + 3])):
        if any(len(band) > 2 for band in nearby) and _measure_gap(bands[edge - 1], bands[edge]) < 1.5 * em:
            return True
    return False


def _are_columns(left: Sequence[Item], right: Sequence[Item], adjoins_cells: bool) -> bool:
    """Return whether two sides of a gutter are read one after the other, rather than row by row like a table."""
    if not left or not right:
        return False
    if any(all(isinstance(item, Table) for item in side) for side in (left, right)):
        return True
    left_rows = group_rows(item for item in left if isinstance(item, Line))
    right_rows = group_rows(item for item in right if isinstance(item, Line))
    sides = [row[-1] for row in left_rows], [row[0] for row in right_rows]
    row_count = min(map(len, sides))
    switch_count = _count_switches(left, right)
    prose_shares = [sum(line.is_prose for line in side) / len(side) for side in sides]
    if row_count < 2:
        return switch_count == 1 and min(prose_shares) > 0.5 and max(map(len, sides)) > 2
    # Narrow columns with few lines between the switches are wrapped cells.
    widths = [max((line.right - line.left) / line.size for line in side) for side in sides]
    is_wide = min(widths) > 14 or (switch_count < 3 and (max(widths) > 14 or not adjoins_cells))
    is_large = is_wide or max(map(len, sides)) >= 7 * switch_count
    if is_large and (switch_count == 1 or switch_count <= min(row_count / 2, 3 + row_count / 8)):
        # The content stream has one side after the other, which a few producers also do for tables.
        baselines = {round(line.baseline) + offset for line in sides[0] for offset in (-1, 0, 1)}
        is_aligned = sum(round(line.baseline) in baselines for line in sides[1]) > 0.8 * len(sides[1])
        labels = [[row[0] for row in right_rows], [row[0] for row in left_rows if len(row) == 1]]
        has_values = sum(bool(NUMBER.fullmatch(line.text)) for line in labels[0]) > 0.6 * len(right_rows)
        has_markers = sum(
            bool(LIST_MARKER.fullmatch(line.text) or line.text.isdecimal()) for line in labels[1]
        )
        return not ((is_aligned and has_values) or has_markers > 0.8 * len(left_rows))
    if min(prose_shares) < 0.6 or _has_wrapped_cells(*sides):
        return False
    return all(_is_running_text(side) for side in sides)


def _has_wrapped_cells(left: list[Line], right: list[Line]) -> bool:
    """Return whether the content stream alternates between groups of lines that start on the same baseline."""
    order = sorted([*left, *right], key=attrgetter("index"))
    starts = [next(run) for _, run in groupby(order, set(left).__contains__)]
    aligned_count = sum(abs(a.baseline - b.baseline) < 2 for a, b in pairwise(starts))
    return 4 < len(starts) < 0.8 * len(order) and aligned_count > 0.35 * len(starts)


def _is_running_text(lines: list[Line]) -> bool:
    """Return whether sentences continue from line to line, or most `lines` are longer than a typical cell."""
    continued_count = sum(not line.text[0].isupper() and line.text[0].isalpha() for line in lines[1:])
    sentence_count = sum(line.text.count(" ") >= 4 and line.text[-1] in ".!?" for line in lines)
    long_count = sum(line.text.count(" ") >= 5 for line in lines)
    return continued_count >= 0.3 * len(lines) or max(sentence_count, long_count) > 0.7 * len(lines)


def _count_switches(left: Sequence[Item], right: Sequence[Item]) -> int:
    """Return how often the content stream changes sides."""
    order = sorted([(item.index, False) for item in left] + [(item.index, True) for item in right])
    return sum(a[1] != b[1] for a, b in pairwise(order))


def _flatten_bands(bands: list[Band]) -> list[Item]:
    return [item for band in bands for item in band]


def _group_bands(items: list[Item]) -> list[Band]:
    """Group `items` that overlap vertically."""
    bands: list[Band] = []
    bottom = -math.inf
    for item in sorted(items, key=attrgetter("top")):
        if item.top >= bottom or not bands:
            bands.append([])
        bands[-1].append(item)
        bottom = max(bottom, item.bottom)
    return bands


def _measure_gap(upper: Band, lower: Band) -> float:
    return lower[0].top - max(item.bottom for item in upper)


def _list_gutter_candidates(items: list[Item], em: float) -> list[float]:
    """Return positions just outside the edges at which most text starts or ends."""
    starts, ends = Counter[float](), Counter[float]()
    for item in items:
        starts[(item.left - 0.25 * em) // 2 * 2] += round(item.right - item.left)
        ends[(item.right + 0.25 * em) // 2 * 2 + 2] += round(item.right - item.left)
    low, high = min(item.right for item in items), max(item.left for item in items)
    candidates = [x for x, _ in starts.most_common() if low < x < high][:_CANDIDATE_COUNT]
    return candidates + [x for x, _ in ends.most_common(3) if low < x < high]


def _find_runs(bands: list[Band], x: float, em: float) -> Iterator[tuple[int, int]]:
    """Yield the ranges of consecutive `bands` in which no item crosses `x`."""
    end = 0
    for is_crossed, group in groupby(any(item.left < x < item.right for item in band) for band in bands):
        start, end = end, end + len(list(group))
        if is_crossed:
            continue
        first, last = start, end
        # A short line next to full-width text can belong to that text: its last line, or its heading.
        if start > 0 and last - first > 1 and all(item.left < x for item in bands[first]):
            first += _measure_gap(bands[first - 1], bands[first]) < _measure_gap(
                bands[first], bands[first + 1]
            )
        if end < len(bands) and last - first > 1 and all(item.left < x for item in bands[last - 1]):
            last -= _measure_gap(bands[last - 2], bands[last - 1]) > max(
                _measure_gap(bands[last - 1], bands[last]), em
            )
        if last - first > 1 or len(bands[first]) > 1:
            yield first, last


def _find_section_break(bands: list[Band], x: float, em: float) -> int:
    """Return the index of a band that starts new columns, according to white space and the content stream, or 0."""
    last_indices = list(accumulate((max(item.index for item in band) for band in bands), max))
    first_indices = list(accumulate((min(item.index for item in band) for band in reversed(bands)), min))[
        ::-1
    ]
    for index in range(1, len(bands) - (len(bands[-1]) < 4)):
        if last_indices[index - 1] > first_indices[index]:
            continue
        gap = _measure_gap(bands[index - 1], bands[index])
        if gap < 1.2 * em:
            continue
        halves = [_flatten_bands(bands[:index]), _flatten_bands(bands[index:])]
        switch_counts = [
            _count_switches(
                [item for item in half if item.left < x], [item for item in half if item.left >= x]
            )
            for half in halves
        ]
        if switch_counts[0] and (min(switch_counts) <= 2 or gap > 4 * em):
            return index
    return 0
