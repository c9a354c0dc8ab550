"""Read the lines of a PDF's first pages, with the sizes and positions that identify its title and byline."""

from dataclasses import dataclass

from ..properties import normalize_property
from .inline import clean_text, format_line
from .model import Layer, Line
from .reading_order import is_right_to_left

_FIELD_SEPARATOR = "\t"
_MARGIN_SHARE = 0.12


@dataclass(frozen=True, slots=True)
class OpeningLine:
    text: str
    """Superscripts are written as `^{…}`."""
    fields: tuple[str, ...]
    """The text between wide gaps and superscripts, either of which ends a name in a byline."""
    size: float
    top: float
    """The distance of the baseline from the top of the page, in points."""
    is_in_margin: bool
    is_rotated: bool


def build_page_lines(layers: list[Layer]) -> list[OpeningLine]:
    """Return the lines of a page from top to bottom."""
    lines: list[OpeningLine] = []
    for layer in layers:
        rows: list[list[Line]] = []
        for fragment in layer.fragments:
            if rows and abs(fragment.baseline - rows[-1][0].baseline) < 0.6 * fragment.size:
                rows[-1].append(fragment)
            else:
                rows.append([fragment])
        lines += [_build_line(row, layer.height, is_rotated=layer is not layers[0]) for row in rows]
    return sorted((line for line in lines if line.text), key=lambda line: round(line.top))


def _build_line(fragments: list[Line], page_height: float, *, is_rotated: bool) -> OpeningLine:
    main = max(fragments, key=lambda fragment: len(fragment.text))
    text = fields = ""
    for fragment in fragments:
        for word in fragment.words:
            space = " " * word.follows_space
            if word.size < 0.85 * main.size and word.baseline < main.baseline - 0.15 * main.size:
                text, fields = f"{text}{space}^{{{word.text}}}", fields + _FIELD_SEPARATOR
            else:
                text, fields = text + space + word.text, fields + space + word.text
        text, fields = f"{text} ", fields + _FIELD_SEPARATOR
    if is_right_to_left(fragments):
        text = fields = " ".join(map(format_line, sorted(fragments, key=lambda fragment: -fragment.left)))
    return OpeningLine(
        _normalize_text(text.replace("}^{", "").replace("L^{A}T", "LaT")),
        tuple(filter(None, map(_normalize_text, fields.split(_FIELD_SEPARATOR)))),
        main.size,
        main.baseline,
        not _MARGIN_SHARE < main.baseline / (page_height or 1) < 1 - _MARGIN_SHARE,
        is_rotated,
    )


def _normalize_text(text: str) -> str:
    return normalize_property(clean_text(text))
