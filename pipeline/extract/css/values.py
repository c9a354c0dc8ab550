"""Parse CSS lengths and colours. An unknown length is NaN, so every comparison with it is false."""

import math
import re
from functools import lru_cache
from typing import Any

from tinycss2 import color4

VIEWPORT_WIDTH, VIEWPORT_HEIGHT = 1280, 900
DEFAULT_FONT_SIZE = 16.0

type Color = tuple[float, float, float, float]
"""Red, green, blue and alpha, from 0 to 1. The first three are NaN if they are unknown."""

UNKNOWN_COLOR: Color = (math.nan, math.nan, math.nan, 1)
TRANSPARENT: Color = (0, 0, 0, 0)

_LENGTH = re.compile(r"([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)([a-z%]*)")
_PIXELS_PER_UNIT = {
    "": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78,
    "vw": VIEWPORT_WIDTH / 100, "vh": VIEWPORT_HEIGHT / 100,
}  # fmt: skip
_GROUPING_CHARACTER = re.compile(r"""[\\"'(\[]""")
_DELIMITER = re.compile(r"""\\.|"[^"]*"|'[^']*'|[()\[\],\s]""")


def split_top_level(text: str, separator: str) -> list[str]:
    """Split at `separator`, a comma or a space, except inside brackets and strings. Omit empty parts."""
    if not _GROUPING_CHARACTER.search(text):
        return [stripped for part in text.split(separator) if (stripped := part.strip())]
    parts: list[str] = []
    depth = start = 0
    for match in _DELIMITER.finditer(text):
        depth += (match[0] in "([") - (match[0] in ")]")
        if depth == 0 and match[0] == separator:
            parts.append(text[start : match.start()])
            start = match.end()
    return [stripped for part in (*parts, text[start:]) if (stripped := part.strip())]


def parse_length(
    value: str,
    font_size: float = DEFAULT_FONT_SIZE,
    root_font_size: float = DEFAULT_FONT_SIZE,
    percentage_basis: float = math.nan,
) -> float:
    """Return pixels, or the number if `value` has no unit."""
    if not (match := value and _LENGTH.fullmatch(value)):
        return math.nan
    relative_units = {"em": font_size, "rem": root_font_size, "%": percentage_basis / 100}
    number = float(match[1])
    return number and number * _PIXELS_PER_UNIT.get(match[2], relative_units.get(match[2], math.nan))


@lru_cache(maxsize=4096)
def parse_color(value: str) -> Color | None:
    """Return None unless `value` is a literal colour."""
    color: Any = color4.parse_color(value) if len(value) < 100 else None  # The stubs lack its attributes.
    if not hasattr(color, "space"):
        return None
    first, second, third = (coordinate or 0 for coordinate in color.coordinates)
    if color.space in ("srgb", "hsl", "hwb"):
        first, second, third = (coordinate or 0 for coordinate in color.to("srgb").coordinates)
        return first, second, third, color.alpha
    if (
        color.space in ("oklch", "oklab")
        and abs(second) < 0.01
        and (color.space == "oklch" or abs(third) < 0.01)
    ):
        gray = min(1, max(0, first)) ** (3 / 2.2)
        return gray, gray, gray, color.alpha
    return math.nan, math.nan, math.nan, color.alpha


def blend_colors(top: Color, bottom: Color) -> Color:
    """Paint `top` over the opaque colour `bottom`."""
    if (alpha := top[3]) in (0, 1):
        return top if alpha else bottom
    red, green, blue = (top[index] * alpha + bottom[index] * (1 - alpha) for index in range(3))
    return red, green, blue, 1
