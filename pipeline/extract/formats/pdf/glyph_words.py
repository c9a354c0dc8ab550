"""Build words from the positions of single glyphs, in lines where PDFium's character order is unreliable.

These are lines with right-to-left text, and lines in which an accent is a glyph of its own.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median_low

from .bidi import LIGATURE_START, RTL_CHARACTER
from .model import Word

_COMBINING_ACCENTS = {
    accent: unicodedata.lookup(f"COMBINING {name}")
    for accent, name in {
        "ˋ": "GRAVE ACCENT", "´": "ACUTE ACCENT", "ˆ": "CIRCUMFLEX ACCENT", "˜": "TILDE", "¯": "MACRON",
        "˘": "BREVE", "˙": "DOT ABOVE", "¨": "DIAERESIS", "˚": "RING ABOVE", "˝": "DOUBLE ACUTE ACCENT",
        "ˇ": "CARON", "¸": "CEDILLA", "˛": "OGONEK", "\u20d7": "RIGHT ARROW ABOVE",
    }.items()
}  # fmt: skip
_ACCENTS = "".join(_COMBINING_ACCENTS)
_TRIGGER = re.compile(f"[{_ACCENTS}]|{RTL_CHARACTER.pattern}")
# PDFium may break a line at a raised accent.
_LINE = re.compile(f"(?:[^\r\n]|(?<=[{_ACCENTS}])\r\n|\r\n(?=[{_ACCENTS}]))+")
_GLYPH = re.compile("[\ud800-\udbff][\udc00-\udfff]|\\S")
_DOTTED_LETTERS = {"ı": "i", "ȷ": "j"}
# In em.
MIN_SPACE_WIDTH = 0.16
_MAX_WORD_GAP = 0.4
_MAX_ACCENT_OFFSET = 0.6
_MAX_MARK_OFFSET = 0.9


class GlyphJoiner:
    """Splits the page's `text` into tokens, and joins the words that were read from single glyphs."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._glyph_indices: set[int] = set()

    def iterate_tokens(self, word_pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        if not _TRIGGER.search(self._text):
            yield from word_pattern.finditer(self._text)
            return
        for line in _LINE.finditer(self._text):
            if _TRIGGER.search(line[0]):
                self._glyph_indices.update(range(*line.span()))
                yield from _GLYPH.finditer(self._text, *line.span())
            else:
                yield from word_pattern.finditer(self._text, *line.span())

    def join_glyphs(self, words: list[Word]) -> list[Word]:
        """Return `words` with whole words in place of glyphs. Right-to-left words are in visual order."""
        if not self._glyph_indices:
            return words
        joined: list[Word] = []
        for is_glyph, group in groupby(words, lambda word: word.index in self._glyph_indices):
            if not is_glyph:
                joined += group
                continue
            for row in _split_rows(list(group)):
                is_rtl = any(RTL_CHARACTER.match(glyph.text) for glyph in row)
                joined += _merge_glyphs(self._sort_rtl_row(row) if is_rtl else _attach_marks(row))
        return joined

    def _sort_rtl_row(self, row: list[Word]) -> list[Word]:
        glyphs = sorted(_attach_marks(_merge_ligatures(row)), key=lambda glyph: glyph.left + glyph.right)
        baseline = median_low(glyph.baseline for glyph in row)
        size = median_low(glyph.size for glyph in row)
        for previous, glyph in pairwise(glyphs):
            gap = (glyph.left - previous.right) / size
            first, last = sorted((previous.index, glyph.index))
            glyph.follows_space = gap > MIN_SPACE_WIDTH
            # Between two letters, PDFium's spaces decide the cases that overhangs and side bearings leave open.
            if last - first < 6 and RTL_CHARACTER.match(glyph.text) and RTL_CHARACTER.match(previous.text):
                has_space = " " in self._text[first:last]
                threshold = 0.03 if last - first == 2 else MIN_SPACE_WIDTH
                glyph.follows_space = gap > (threshold if has_space else _MAX_WORD_GAP)
        for glyph in glyphs:
            if RTL_CHARACTER.match(glyph.text):
                glyph.text = glyph.text[::-1]
                if glyph.size == size:
                    glyph.baseline = baseline
        return glyphs


def _split_rows(glyphs: list[Word]) -> Iterator[list[Word]]:
    row: list[Word] = []
    baseline = glyphs[0].baseline
    for glyph in glyphs:
        if row and glyph.baseline != baseline and not unicodedata.combining(glyph.text[0]):
            baseline = median_low(other.baseline for other in row[-9:])
            if abs(glyph.baseline - baseline) > _MAX_MARK_OFFSET * max(glyph.size, row[-1].size):
                yield row
                row, baseline = [], glyph.baseline
        row.append(glyph)
    yield row


def _is_mark(glyph: Word) -> bool:
    character = glyph.text[0]
    return character in _COMBINING_ACCENTS or (character >= "\u0590" and unicodedata.combining(character) > 0)


def _merge_ligatures(row: list[Word]) -> list[Word]:
    """Merge the characters of each glyph, which share its box, in logical order."""
    glyphs: list[Word] = []
    for _, group in groupby(row, lambda glyph: (glyph.left, glyph.right)):
        parts = list(group)
        if len(parts) > 1:
            text = "".join(part.text for part in parts)
            parts[0].text = text[::-1] if text.endswith(LIGATURE_START) else text
        parts[0].text = parts[0].text.replace(LIGATURE_START, "")
        glyphs += parts[:1] if parts[0].text else []
    return glyphs


def _attach_marks(row: list[Word]) -> list[Word]:
    """Append each accent or vowel mark to the letter that it is drawn on."""
    glyphs: list[Word] = []
    is_after_mark = False
    for index, glyph in enumerate(row):
        base = _is_mark(glyph) and _find_base_letter(glyph, row[max(index - 150, 0) : index + 150])
        if base:
            base.text = _DOTTED_LETTERS.get(base.text, base.text) + _COMBINING_ACCENTS.get(
                glyph.text, glyph.text
            )
        else:
            if is_after_mark and glyphs:
                glyph.follows_space = glyph.left - glyphs[-1].right > MIN_SPACE_WIDTH * glyph.size
            glyphs.append(glyph)
        is_after_mark = bool(base)
    return glyphs


def _find_base_letter(mark: Word, glyphs: list[Word]) -> Word | None:
    center = (mark.left + mark.right) / 2
    max_offset = (_MAX_ACCENT_OFFSET if mark.text in _COMBINING_ACCENTS else 2 * _MAX_MARK_OFFSET) * mark.size
    letters = [
        glyph
        for glyph in glyphs
        if glyph.text[0].isalpha()
        and not _is_mark(glyph)
        and abs(glyph.baseline - mark.baseline) < max_offset
    ]

    def measure_distance(glyph: Word) -> tuple[float, float]:
        return max(glyph.left - center, center - glyph.right, 0), abs(glyph.left + glyph.right - 2 * center)

    base = min(letters, key=measure_distance, default=None)
    tolerance = 0.5 * mark.size if unicodedata.combining(mark.text[0]) else 0
    return base if base and measure_distance(base)[0] <= tolerance else None


def _merge_glyphs(glyphs: list[Word]) -> list[Word]:
    words: list[Word] = []
    for glyph in glyphs:
        if (
            words
            and not glyph.follows_space
            and (glyph.font, glyph.size, glyph.baseline)
            == ((word := words[-1]).font, word.size, word.baseline)
            and word.left - 0.2 * word.size < glyph.left < word.right + _MAX_WORD_GAP * word.size
        ):
            word.text += glyph.text
            word.right = max(word.right, glyph.right)
        else:
            words.append(glyph)
    return words
