"""Tell the labels of a chart from a table, in which each would be attributed to an unrelated row and column."""

import math
import re
from itertools import pairwise

from .model import Line

_TICK_LABEL = re.compile(r"[$€£]?([-−]?\d[\d,]*(?:\.\d+)?) ?%?")
_MIN_TICK_COUNT = 5
_MAX_DENSITY = 0.6


def is_chart(rows: list[list[Line]], boundaries: list[float]) -> bool:
    """Return whether an axis of evenly stepped numbers is left of or below sparse cells, or on both sides."""
    has_left_axis = _measure_step([row[0] for row in rows if row[0].right < boundaries[0]]) < 0
    if sum(map(len, rows)) < _MAX_DENSITY * len(rows) * (len(boundaries) + 1):
        return has_left_axis or any(_measure_step(row) > 0 for row in rows[max(len(rows) - 3, 2) :])
    return (
        has_left_axis
        and len(boundaries) == 1
        and any(row[0].text == "0" for row in rows)
        and _measure_step([row[-1] for row in rows if len(row) > 1]) < 0
    )


def _measure_step(cells: list[Line]) -> float:
    """Return the constant difference between the numbers among `cells`, or 0. A series of years has none."""
    matches = filter(None, (_TICK_LABEL.fullmatch(cell.text) for cell in cells))
    values = [float(match[1].replace(",", "").replace("−", "-")) for match in matches]
    if len(values) < max(_MIN_TICK_COUNT, 0.6 * len(cells)) or all(1800 < value < 2200 for value in values):
        return 0
    step = values[1] - values[0]
    return step if all(math.isclose(b - a, step) for a, b in pairwise(values)) else 0
