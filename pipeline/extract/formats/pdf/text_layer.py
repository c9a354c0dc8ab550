"""Read the words of a page with their geometry, and join them into fragments."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

import math
import re
from collections import defaultdict
from ctypes import addressof, c_double, c_float, c_ulong, create_string_buffer
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple

import pypdfium2.raw

from . import pdfium_calls as pdfium
from .glyph_words import GlyphJoiner
from .model import OCR_FONT_NAME, Font, Layer, Line, Rule, Word
from .overprints import merge_overprints
from .rules import build_rules, read_segments

# In em. A wider gap can separate columns or cells.
_MAX_FRAGMENT_GAP = 0.8
_MIN_SPACE_WIDTH = 0.17
_MIN_WATERMARK_SIZE = 28
_FORCE_BOLD_FLAG = 1 << 18
_ITALIC_FLAG = 1 << 6

_SPACES = " \t\xa0\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# PDFium replaces a hyphen at the end of a line by U+0002, and omits the line break.
_TOKEN = re.compile(f"[^{_SPACES}\r\n\x02]+\x02?|\x02")
_TYPED_RULE = re.compile("_{40,}")
_BOLD_NAME = re.compile(
    r"(?i:bold|black|heavy|demi|-medi(?:ital)?$|^(?:cm|sf|ec)\w{0,2}bx|cmb\d)|[-.](?:BI?|Bd\w*)(?:\+\w+)?$|TB$"
)
_ITALIC_NAME = re.compile(r"(?i:ital|obli|^(?:cm|sf)(?:bx)?(?:ti|sl))|[-.](?:B?I|\w*It)(?:\+\w+)?$")
_MONOSPACE_NAME = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|typewriter|nimbusmon|cursor|sourcecode|firacode|lettergothic"
    r"|^(?:cm|sf|ec|tx|t1x)(?:sl|i|s)?tt|^sf[is]t\d",
    re.I,
)
_MATH_NAME = re.compile(r"math|^cm(?:mi|b?sy|ex)|^ms[ab]m|^r?[tp]x(?:mi|sy|ex)|^mt(?:mi|sy|ex)", re.I)


class _Style(NamedTuple):
    font: Font
    size: float
    direction: int
    """Counterclockwise quarter turns, or -1 for a watermark."""
    baseline: float
    is_artifact: bool


def read_layers(page: Any) -> list[Layer]:
    """Return the text of `page` by writing direction, the direction with the most text first."""
    text_page = page.get_textpage()
    reader = _WordReader(text_page, page.get_bbox())
    words_by_direction = reader.read_words()
    text_page.close()
    segments = read_segments(page) if words_by_direction else []
    layers: list[Layer] = []
    for direction, words in words_by_direction.items():
        _measure_unnamed_fonts(words)
        rules = build_rules(segments if len(words) > 3 else [], reader.matrices[direction])
        layers.append(Layer(*reader.sizes[direction % 2], direction, _build_fragments(words), *rules))
        _convert_typed_rules(layers[-1])
    return sorted(layers, key=lambda layer: -sum(len(fragment.text) for fragment in layer.fragments))


def _convert_typed_rules(layer: Layer) -> None:
    """Replace each long row of underscores by a rule."""
    typed = {line for line in layer.fragments if _TYPED_RULE.fullmatch(line.text) and not line.is_monospace}
    if 0 < len(typed) < len(layer.fragments):
        layer.fragments = [line for line in layer.fragments if line not in typed]
        layer.horizontal_rules += [Rule(line.bottom, line.left, line.right) for line in typed]
        layer.horizontal_rules.sort()


class _WordReader:
    def __init__(self, text_page: Any, box: tuple[float, float, float, float]) -> None:
        left, bottom, right, top = box
        self.sizes = ((right - left, top - bottom), (top - bottom, right - left))
        self.matrices: list[Any] = [
            pdfium.Matrix(1, 0, 0, -1, -left, top),
            pdfium.Matrix(0, 1, 1, 0, -bottom, -left),
            pdfium.Matrix(-1, 0, 0, 1, right, -bottom),
            pdfium.Matrix(0, -1, -1, 0, top, right),
        ]
        # For each direction: the sign, the offset and the indices of a character box's start and end.
        self._axes = ((1, -left, 0, 2), (1, -bottom, 3, 1), (-1, right, 2, 0), (-1, top, 1, 3))
        self._handle = pdfium.get_address(text_page.raw)
        self._count: int = text_page.count_chars()
        self._floats = (c_float * 7)()
        self._address = addressof(self._floats)
        self._origin = (c_double * 2)()
        self._fonts: dict[int, Font] = {}
        self._styles: dict[int, _Style] = {}
        self._words: dict[int, list[Word]] = defaultdict(list)

    def read_words(self) -> dict[int, list[Word]]:
        handle = self._handle
        text = self._read_text()
        joiner = GlyphJoiner(text)
        for token in joiner.iterate_tokens(_TOKEN):
            start, end = token.span()
            item = pdfium.get_text_object(handle, start)
            if end - start == 1 or item == pdfium.get_text_object(handle, end - 1):
                self._add_word(text, start, end, item)
                continue
            items: list[int | None] = [pdfium.get_text_object(handle, index) for index in range(start, end)]
            for item, group in groupby(items):
                end = start + len(list(group))
                self._add_word(text, start, end, item)
                start = end
        return {
            direction: merge_overprints(
                joiner.join_glyphs(words), partial(self._split_glyphs, text, direction)
            )
            for direction, words in self._words.items()
        }

    def _split_glyphs(self, text: str, direction: int, word: Word) -> list[Word]:
        """Return an empty list if the characters of `word` differ from those at its index in the page's `text`."""
        if not text.startswith(word.text, word.index):
            return []
        extents = [self._read_extent(word.index + offset, direction) for offset in range(len(word.text))]
        return [
            replace(word, text=character, left=left, right=right)
            for character, (left, right) in zip(word.text, extents, strict=True)
        ]

    def _read_text(self) -> str:
        """Return one character for each character index of the page."""
        buffer = create_string_buffer(4 * self._count + 2)
        length = pdfium.get_text(self._handle, 0, self._count, addressof(buffer)) - 1 if self._count else 0
        text = buffer.raw[: 2 * length].decode("utf-16-le", "surrogatepass")
        # The bulk call omits control characters, and writes U+FFFE for both a hyphen and an unmapped glyph.
        if len(text) == length == self._count:
            return re.sub("[\0\ufffe]", lambda match: self._read_character(match.start()), text)
        return "".join(map(self._read_character, range(self._count)))

    def _read_character(self, index: int) -> str:
        code = pdfium.get_unicode(self._handle, index)
        return chr(code) if 0 < code < 0x110000 else "\ufffd"

    def _add_word(self, text: str, start: int, end: int, item: int | None) -> None:
        if not item:
            return
        font, size, direction, baseline, is_artifact = self._styles.get(item) or self._read_style(item, start)
        if direction < 0 or (font.is_invisible and _is_glyph_inventory(text[start:end])):
            return
        left, right = self._read_extent(start, direction)
        if end - start > 1:
            last_left, last_right = self._read_extent(end - 1, direction)
            left, right = min(left, last_left), max(right, last_right)
        width, height = self.sizes[direction % 2]
        if not (right > 0 and left < width and 0 < baseline < height + size):
            return
        if end - start > 1 and right - left > size * (0.62 * (end - start) + 0.3):
            bounds = self._split_at_gaps(start, end, direction, size)
        else:
            bounds = ((start, end, left, right),)
        for start, end, left, right in bounds:
            word_text = text[start:end].replace("\x02", "-")
            if not word_text.isascii():  # PDFium can report a surrogate pair as two characters.
                word_text = word_text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            follows_space = text[start - 1] in _SPACES
            self._words[direction].append(
                Word(word_text, left, right, baseline, size, font, start, follows_space, is_artifact)
            )

    def _split_at_gaps(
        self, start: int, end: int, direction: int, size: float
    ) -> list[tuple[int, int, float, float]]:
        """Split a word whose character spacing positions its glyphs in different cells."""
        bounds: list[tuple[int, int, float, float]] = []
        for index in range(start, end):
            left, right = self._read_extent(index, direction)
            if bounds and (size < 3 or left - bounds[-1][3] < 0.45 * size):
                bounds[-1] = (bounds[-1][0], index + 1, min(left, bounds[-1][2]), max(right, bounds[-1][3]))
            else:
                bounds.append((index, index + 1, left, right))
        return bounds

    def _read_extent(self, index: int, direction: int) -> tuple[float, float]:
        pdfium.get_character_box(self._handle, index, self._address)
        sign, offset, start, end = self._axes[direction]
        return sign * self._floats[start] + offset, sign * self._floats[end] + offset

    def _read_style(self, item: int, index: int) -> _Style:
        pdfium.get_character_matrix(self._handle, index, self._address)
        pdfium.get_font_size(item, self._address + 24)
        pdfium.get_character_origin(self._handle, index, addressof(self._origin), addressof(self._origin) + 8)
        a, b, c, d, _, _, font_size = self._floats[:]
        size = abs(font_size * (a * d - b * c)) / (math.hypot(a, b) or 1)
        turns = math.atan2(b * font_size, a * font_size) / (math.pi / 2)
        if not math.isfinite(size + turns):
            size, turns = 10, 0
        direction = round(turns) % 4
        baseline = self.matrices[direction].on_point(self._origin[0], self._origin[1])[1]
        font_handle = pdfium.get_font(item)
        font = self._fonts.get(font_handle) or self._fonts.setdefault(font_handle, _read_font(font_handle))
        mode = pdfium.get_render_mode(item)
        if mode == pypdfium2.raw.FPDF_TEXTRENDERMODE_FILL_STROKE:
            font = font._replace(is_bold=True)
        elif mode == pypdfium2.raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            font = Font("OCR", is_invisible=True)
        is_watermark = abs(turns - round(turns)) > 0.2 and size >= _MIN_WATERMARK_SIZE
        is_near_edge = not 0.15 < baseline / (self.sizes[direction % 2][1] or 1) < 0.85
        self._styles[item] = style = _Style(
            font,
            max(round(size, 1), 0.1),
            -1 if is_watermark else direction,
            baseline,
            is_near_edge and _is_artifact(item),
        )
        return style


def _read_font(handle: int) -> Font:
    buffer = create_string_buffer(128)
    pdfium.get_font_name(handle, addressof(buffer), len(buffer))
    name = re.sub(r"^[A-Z]{6}\+", "", buffer.value.decode("latin-1"))
    flags = max(pdfium.get_font_flags(handle), 0)
    return Font(
        name or f"#{handle}",
        is_bold=bool(flags & _FORCE_BOLD_FLAG or _BOLD_NAME.search(name)),
        is_italic=bool(flags & _ITALIC_FLAG or _ITALIC_NAME.search(name)),
        is_monospace=bool(_MONOSPACE_NAME.search(name)),
        is_math=bool(_MATH_NAME.search(name)),
    )


def _is_glyph_inventory(text: str) -> bool:
    """Acrobat keeps the glyphs of an edited font embedded by an invisible string such as "zyxwvutsr"."""
    return len(text) > 9 and text.isalpha() and all(a > b for a, b in pairwise(text))


def _is_artifact(item: int) -> bool:
    for index in range(pdfium.count_marks(item)):
        name, length = create_string_buffer(32), c_ulong()
        pdfium.get_mark_name(pdfium.get_mark(item, index), addressof(name), len(name), addressof(length))
        if name.raw.startswith("Artifact".encode("utf-16-le")):
            return True
    return False


def _measure_unnamed_fonts(words: list[Word]) -> None:
    """Derive the pitch and size of Type 3 fonts from their glyph widths: their nominal size is in arbitrary units."""
    groups: dict[tuple[Font, float], list[Word]] = defaultdict(list)
    for word in words:
        if word.font.name[0] == "#":
            groups[word.font, word.size].append(word)
    for (font, size), group in groups.items():
        pitches = [(word.right - word.left) / len(word.text) for word in group]
        pitch = median(pitches)
        samples = [
            value
            for value, word in zip(pitches, group, strict=True)
            if len(word.text) > 3 and word.text.isalpha()
        ]
        is_monospace = len(samples) > 3 and max(samples) < 1.12 * min(samples) and pitch < 0.7 * size
        font = font._replace(name="", is_monospace=is_monospace)
        if not 0.2 * size < pitch < 1.5 * size:
            size = max(round(2.1 * pitch), 1)
        for word in group:
            word.font, word.size = font, size


def _build_fragments(words: list[Word]) -> list[Line]:
    for word, following in pairwise(words):
        if word.size > 1.8 * following.size and _is_drop_cap(word, following):
            word.size, word.baseline, word.right = following.size, following.baseline, following.left
            word.font, following.follows_space = following.font, False
    groups: list[list[Word]] = []
    base = words[0]
    left = right = math.inf
    positions: set[tuple[str, float, float]] = set()
    for word in words:
        if (position := (word.text, word.left // 1, word.baseline // 1)) in positions:
            continue  # Overprinting simulates a bold font.
        positions.add(position)
        size = max(word.size, base.size)
        gap = word.left - right
        if abs(word.baseline - base.baseline) < 0.55 * size and (
            gap < _MAX_FRAGMENT_GAP * min(size, 1.5 * word.size)
            and word.right > left - _MAX_FRAGMENT_GAP * size
        ):
            word.follows_space = gap > _MIN_SPACE_WIDTH * size or (
                word.follows_space and not (abs(gap) < 0.012 * size and _is_syllable(groups[-1][-1], word))
            )
            groups[-1].append(word)
            left, right = min(left, word.left), max(right, word.right)
            if word.size >= base.size:
                base = word
        else:
            word.follows_space = True
            groups.append([base := word])
            left, right = word.left, word.right
    return [Line(_sort_words(group)) for group in groups]


def _is_syllable(previous: Word, word: Word) -> bool:
    """Return whether a space without width between the words is a hyphenation point, and not hidden by an overhang."""
    return (
        previous.font == word.font
        and not (word.font.is_italic or word.font.is_invisible or word.font.name == OCR_FONT_NAME)
        and previous.text[-1].islower()
        and word.text[0].islower()
        and previous.text[-1] != "f"
        and word.text[0] not in "fj"
    )


def _is_drop_cap(word: Word, following: Word) -> bool:
    return (
        len(word.text) == 1
        and word.text.isupper()
        and following.text[0].isalpha()
        and abs(following.left - word.right) < following.size
        and 0.5 * following.size < word.baseline - following.baseline < word.size
    )


def _sort_words(words: list[Word]) -> list[Word]:
    """Sort `words` from left to right, unless they only overlap, as accents and stacked scripts do."""
    if not any(
        word.right < previous.left + 0.1 and word.size >= previous.size for previous, word in pairwise(words)
    ):
        return words
    words = sorted(words, key=attrgetter("left"))
    for previous, word in pairwise(words):
        word.follows_space = word.left - previous.right > 0.12 * word.size
    return words
