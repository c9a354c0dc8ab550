"""The units of layout analysis. Coordinates are in points from the top left corner of the upright page."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

from .bidi import convert_to_logical_order

CJK_CHARACTER = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
OCR_FONT_NAME = "OcrText"
BULLETS = "•◦▪▫■□●○◆◇►▶▸‣⁃∙·➢➤✓✔❖♦★"
LIST_MARKER = re.compile(
    rf"[{BULLETS}*∗–—\-\ufffd]|\d{{1,3}}[.)]|\(?(?:[a-z]|[ivx]{{1,4}}|\d{{1,2}})\)|[a-z]\."
    r"|[\[［](?:[A-Z][\w+]{1,5})?\d{1,4}[a-z]?[\]］]"
)
NUMBER = re.compile(r"[^\w]{0,4}\d[\d\W]*(?:[eE][-+−]?\d+|[a-zA-Z])?\W*")
CAPTION = re.compile(
    r"(?:(?:Supplementary )?(?:Fig(?:ure|ura|\.)?|Tab(?:le|la|ela|elle|leau|\.)|Abb(?:ildung|\.)|Listing|Chart|Scheme)"
    r"|Exhibit|Example|Cuadro|Quadro"
    r"|Рис\.|Таблица|[图表図표]):?\s*(?-i:[A-Z]?[.-]?\d|[IVX]+\b)",
    re.I,
)


class Font(NamedTuple):
    name: str
    is_bold: bool = False
    is_italic: bool = False
    is_monospace: bool = False
    is_math: bool = False
    is_invisible: bool = False
    """True for the OCR layer of a scan, whose sizes and baselines are estimates."""


@dataclass(slots=True, eq=False)
class Word:
    """Adjacent glyphs with one font, size and baseline."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    font: Font
    index: int
    """The position in the content stream."""
    follows_space: bool
    is_artifact: bool = False
    """Whether a tagged PDF declares that the word is not content."""


class Rule(NamedTuple):
    """A drawn line at `position` on one axis, from `start` to `end` on the other."""

    position: float
    start: float
    end: float


class Line:
    """Words on one baseline, from left to right, with their superscripts and subscripts."""

    __slots__ = ("baseline", "bottom", "index", "left", "right", "size", "text", "top", "words")

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.left: float = words[0].left
        self.right: float = max([word.right for word in words])
        self.index: int = words[0].index
        self.text: str = convert_to_logical_order(
            "".join([" " + word.text if word.follows_space else word.text for word in words]).lstrip(" ")
        )
        base = _find_base_word(words, len(self.text))
        self.size: float = base.size
        self.baseline: float = base.baseline
        self.top: float = base.baseline - 0.7 * base.size
        self.bottom: float = base.baseline + 0.15 * base.size

    @property
    def is_bold(self) -> bool:
        return all(
            word.font.is_bold or word.font.is_math or not word.text[0].isalpha() for word in self.words
        ) and any(word.font.is_bold for word in self.words)

    @property
    def is_monospace(self) -> bool:
        first, *others = self.words
        has_line_number = first.text.isdecimal() and bool(others) and others[0].font.is_monospace
        return (first.font.is_monospace or has_line_number) and all(
            word.font.is_monospace or len(word.text) == 1 for word in others
        )

    @property
    def is_prose(self) -> bool:
        """Whether the line is as long as a line of running text."""
        return self.right - self.left > 8 * self.size and (
            len(re.findall(r"[^\W\d]{2,}", self.text[:80])) >= 3 or bool(CJK_CHARACTER.search(self.text))
        )


@dataclass(slots=True, eq=False)
class Table:
    rows: list[list[list[Line]]]
    """The lines of each cell. A cell that spans several positions is the same list in each of them."""
    has_header: bool
    left: float
    right: float
    top: float
    bottom: float
    index: int


@dataclass(slots=True)
class Layer:
    """The text of a page in one writing direction. A fragment is a part of a line without wide gaps."""

    width: float
    height: float
    direction: int
    """Counterclockwise quarter turns."""
    fragments: list[Line]
    horizontal_rules: list[Rule] = field(default_factory=list[Rule])
    vertical_rules: list[Rule] = field(default_factory=list[Rule])


@dataclass(slots=True)
class Block:
    kind: Literal["paragraph", "heading", "item", "code", "table"]
    page_number: int
    size: float
    lines: list[str] = field(default_factory=list[str])
    rows: list[list[list[str]]] = field(default_factory=list[list[list[str]]])
    font: Font = Font("")  # noqa: RUF009
    is_bold: bool = False
    is_italic: bool = False
    level: int = 0
    """The level of a heading, or the nesting depth of a list item."""
    starts_region: bool = False
    is_indented: bool = False
    has_full_last_line: bool = False
    is_rotated: bool = False
    page_starts: dict[int, int] = field(default_factory=dict[int, int])
    """The page number for each index in `lines` at which another page starts."""


def _find_base_word(words: list[Word], length: int) -> Word:
    """Return a word of the largest size that has a substantial share of the line's `length`."""
    first = words[0]
    if all(word.size == first.size and word.baseline == first.baseline for word in words):
        return first
    lengths: dict[tuple[float, int], int] = {}
    for word in words:
        key = (word.size, round(word.baseline))
        lengths[key] = lengths.get(key, 0) + len(word.text)
    threshold = min(0.15 * length, max(lengths.values()))
    key = max(lengths, key=lambda key: (lengths[key] >= threshold, key[0], lengths[key], key[1]))
    return next(word for word in words if (word.size, round(word.baseline)) == key)


def merge_lines(lines: list[Line]) -> Line:
    """Join `lines`, which share a baseline and are sorted from left to right."""
    if len(lines) == 1:
        return lines[0]
    words = list(lines[0].words)
    right = lines[0].right
    is_interleaved = False
    for line in lines[1:]:
        is_interleaved |= line.left < right - line.size and line.right < right
        line.words[0].follows_space = not -0.3 * line.size < line.left - right < 0.12 * line.size
        words += line.words
        right = max(right, line.right)
    if is_interleaved:
        words.sort(key=attrgetter("left"))
        for previous, word in pairwise(words):
            word.follows_space &= abs(word.left - previous.right) > 0.05 * word.size
    return Line(words)


def group_rows(fragments: Iterable[Line]) -> list[list[Line]]:
    """Group `fragments` by baseline, from top to bottom and from left to right."""
    rows: list[list[Line]] = []
    anchor: Line | None = None
    for fragment in sorted(fragments, key=attrgetter("baseline")):
        if anchor and fragment.baseline - anchor.baseline < min(
            0.45 * max(fragment.size, anchor.size), 0.8 * min(fragment.size, anchor.size)
        ):
            rows[-1].append(fragment)
            if len(fragment.text) > len(anchor.text):
                anchor = fragment
        else:
            rows.append([anchor := fragment])
    return [sorted(row, key=attrgetter("left")) for row in rows]


def measure_body_size(lines: Iterable[Line]) -> float:
    """Return the font size of most of the text in `lines`."""
    lengths = Counter[float]()
    for line in lines:
        lengths[line.size] += len(line.text)
    return max(lengths, key=lengths.__getitem__, default=10)
