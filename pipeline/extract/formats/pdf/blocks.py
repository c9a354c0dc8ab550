"""Group the lines of a page into paragraphs, list items, code blocks and tables."""

import re
from collections import Counter
from itertools import groupby, pairwise
from statistics import median

from .inline import format_code_line, format_line
from .model import (
    BULLETS,
    CAPTION,
    CJK_CHARACTER,
    LIST_MARKER,
    Block,
    Font,
    Layer,
    Line,
    Table,
    measure_body_size,
)
from .reading_order import is_right_to_left, split_regions
from .table_regions import extract_aligned_tables, extract_ruled_tables, move_rotated_cells

SENTENCE_END = re.compile(r"[.!?:。！？؟][\"'”’)\]]*(?:\^\S+)?$")

_LEADER = re.compile(r"(?:[.·…] ?){5,}")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}|[A-Z])(?:\.\d{1,2})+\.? [^\W\d]")


def build_blocks(layers: list[Layer], page_number: int, has_proportional_text: bool) -> list[Block]:
    """Return the blocks of a page in reading order. Monospace text is code only beside proportional text."""
    blocks: list[Block] = []
    for layer in layers[1:]:
        move_rotated_cells(layer, layers[0])
    for layer in layers:
        layer.fragments = [part for fragment in layer.fragments for part in _split_at_leaders(fragment)]
        em = measure_body_size(layer.fragments)
        for region in split_regions(extract_ruled_tables(layer, em), em):
            first_index = len(blocks)
            items = extract_aligned_tables(region, layer, has_proportional_text)
            for is_table, group in groupby(items, lambda item: isinstance(item, Table)):
                if is_table:
                    blocks += [
                        _build_table_block(item, page_number) for item in group if isinstance(item, Table)
                    ]
                else:
                    lines = [item for item in group if isinstance(item, Line)]
                    blocks += _Column(lines, has_proportional_text).build_blocks(page_number)
            for block in blocks[first_index:]:
                block.starts_region, block.is_rotated = block is blocks[first_index], layer is not layers[0]
    return [block for block in blocks if block.lines or block.rows]


def _split_at_leaders(fragment: Line) -> list[Line]:
    """Replace a row of dots by a gap."""
    if not _LEADER.search(fragment.text) or fragment.is_monospace:
        return [fragment]
    for word in fragment.words:
        if match := _LEADER.match(word.text) or re.search(r"[.·…]{4,}$", word.text):
            pitch = (word.right - word.left) / len(word.text)
            if match.start():
                word.text, word.right = (
                    word.text[: match.start()],
                    word.left + min(match.start() * word.size / 2, word.right - word.left),
                )
            elif match.end() < len(word.text):
                word.text, word.left = word.text[match.end() :], word.left + match.end() * pitch
    runs = [
        (is_dots, list(words))
        for is_dots, words in groupby(fragment.words, lambda word: not word.text.strip(".·…"))
    ]
    return [Line(words) for is_dots, words in runs if not is_dots]


def _build_table_block(table: Table, page_number: int) -> Block:
    rows = [[[format_line(line) for line in cell] for cell in row] for row in table.rows]
    if not table.has_header:
        rows.insert(0, [[] for _ in rows[0]])
    return Block("table", page_number, 0, rows=rows)


def _get_main_font(lines: list[Line]) -> Font:
    lengths = Counter[Font]()
    for line in lines[:2]:
        for word in line.words:
            lengths[word.font] += len(word.text)
    return max(lengths, key=lengths.__getitem__)


def _get_list_marker(line: Line) -> str:
    first, _, rest = line.text.partition(" ")
    if rest and LIST_MARKER.fullmatch(first):
        return first
    return first[0] if first[0] in BULLETS and len(first) > 1 else ""


class _Column:
    """Consecutive lines of a single-column region."""

    def __init__(self, lines: list[Line], has_code: bool) -> None:
        self._lines = lines
        self._has_code = has_code
        self._is_right_to_left = is_right_to_left(lines)
        self._left = min(line.left for line in lines)
        pitches = sorted(
            (b.baseline - a.baseline) / a.size
            for a, b in pairwise(lines)
            if a.is_prose and abs(a.size - b.size) < 0.6
        )
        self._pitch = (
            min(max(pitches[len(pitches) // 4], 1.1), 2.6 if len(pitches) > 3 else 1.6) if pitches else 1.3
        )

    def build_blocks(self, page_number: int) -> list[Block]:
        groups: list[tuple[int, list[Line]]] = []
        for index, line in enumerate(self._lines):
            if groups and self._continues_block(groups[-1][1], index):
                groups[-1][1].append(line)
            else:
                groups.append((index, [line]))
        blocks: list[Block] = []
        item_lefts: list[float] = []
        for start, lines in groups:
            block = self._build_block(lines, start, page_number)
            left = lines[0].left
            while item_lefts and item_lefts[-1] > left - 0.8 * block.size:
                item_lefts.pop()
            if block.kind == "item":
                block.level = len(item_lefts)
                item_lefts.append(left)
            blocks.append(block)
        return blocks

    def _build_block(self, lines: list[Line], start: int, page_number: int) -> Block:
        first = lines[0]
        block = Block(
            "paragraph", page_number, median(line.size for line in lines), font=_get_main_font(lines)
        )
        if all(map(self._is_code, lines)) and not (
            len(lines) == 1 and re.match(r"\S*(?:@|://)\S*$", first.text)
        ):
            block.kind = "code"
            left = min(line.left for line in lines)
            for previous, line in zip([first, *lines], lines, strict=False):
                block.lines += [""] * (line.baseline - previous.baseline > 1.9 * line.size)
                block.lines.append(format_code_line(line, left))
            return block
        block.kind = "item" if _get_list_marker(first) else "paragraph"
        block.lines = [text for line in lines if (text := format_line(line))]
        block.is_bold = all(line.is_bold for line in lines)
        block.is_italic = block.font.is_italic and not block.font.is_math
        block.is_indented = first.left - (lines[1].left if len(lines) > 1 else self._left) > 0.7 * first.size
        block.has_full_last_line = (
            lines[-1].is_prose and self._measure_slack(start + len(lines) - 1) < 2 * first.size
        )
        return block

    def _is_code(self, line: Line) -> bool:
        return self._has_code and line.is_monospace

    def _measure_slack(self, index: int) -> float:
        """Return the unused width at the end of a line, relative to the lines around it."""
        line, nearby = self._lines[index], self._lines[max(index - 3, 0) : index + 4]
        nearby = [other for other in nearby if abs(other.size - line.size) < 0.15 * line.size]
        if self._is_right_to_left:
            return line.left - min(other.left for other in nearby)
        return max(other.right for other in nearby) - line.right

    def _continues_block(self, block: list[Line], index: int) -> bool:
        previous, line = block[-1], self._lines[index]
        size = max(previous.size, line.size)
        pitch = (line.baseline - previous.baseline) / size
        if self._is_code(block[0]) and self._is_code(previous):
            return pitch < 2.9 and (
                self._is_code(line) or (pitch < 1.4 and len(block) == 1 and previous.is_prose)
            )
        if pitch < 0.75:  # The parts of a formula.
            return True
        if pitch < 2.5 and previous.is_prose and previous.text[-1] in "-\xad" and line.text[0].islower():
            return True
        first_word = line.text.partition(" ")[0]
        word_width = (
            size
            if CJK_CHARACTER.match(first_word)
            else (line.right - line.left) * len(first_word) / len(line.text)
        )
        is_wrapped = self._measure_slack(index - 1) < word_width + 1.5 * size
        is_sentence_end = bool(SENTENCE_END.search(previous.text[-12:]))
        is_mid_sentence = not is_sentence_end and line.text[0].islower()
        marker = _get_list_marker(line)
        if pitch > max(self._pitch * 1.18, 1.45 if previous.is_bold else 0) and not (
            is_mid_sentence and is_wrapped and previous.is_prose and pitch < 2.5 and not marker
        ):
            return False
        if abs(previous.size - line.size) > (0.25 if is_mid_sentence and is_wrapped else 0.08) * size:
            return False
        if self._is_code(line):
            return is_wrapped and not previous.text.endswith(":")
        if marker and (
            marker in BULLETS or is_sentence_end or not is_wrapped or _is_sibling_item(block, line)
        ):
            return False
        if _has_note_marker(line) and (is_sentence_end or _has_note_marker(block[0])):
            return False
        if len(block) == 1 and _get_list_marker(previous) and _has_other_fonts(previous, line):
            return False  # A numbered heading.
        if previous.is_bold != line.is_bold and not (is_wrapped and is_mid_sentence):
            is_run_in = previous.is_bold and is_wrapped and line.words[0].font.is_bold
            if not is_run_in and (line.is_bold or all(member.is_bold for member in block)):
                return False
        if is_mid_sentence and (is_wrapped or previous.is_prose or previous.text[-1] == "-"):
            return True
        if (CAPTION.match(line.text) or _SECTION_NUMBER.match(line.text)) and line.words[
            0
        ].font != previous.words[-1].font:
            return False
        is_centered = (
            abs(previous.left + previous.right - line.left - line.right) < size
            and abs(previous.left - line.left) > size / 2
        )
        if is_centered and not is_sentence_end:
            return previous.is_prose or previous.is_bold
        if not is_wrapped:
            return (
                previous.is_bold
                and previous.is_prose
                and not is_sentence_end
                and not _SECTION_NUMBER.match(line.text)
            )
        indent = (previous.right - line.right if self._is_right_to_left else line.left - previous.left) / size
        if len(block) > 1:
            return abs(indent) < 0.6 or (indent < 0 and not is_sentence_end and not self._is_hanging(block))
        return (
            indent < 0.6
            or not is_sentence_end
            or bool(_get_list_marker(previous))
            or self._is_continued_at(index)
        )

    def _is_hanging(self, block: list[Line]) -> bool:
        return block[1].left - block[0].left > 0.6 * block[0].size

    def _is_continued_at(self, index: int) -> bool:
        """Return whether the next line has the same indent, as the lines of a hanging paragraph do."""
        line, following = self._lines[index], self._lines[index + 1 : index + 2]
        return any(abs(other.left - line.left) < 0.3 * line.size for other in following)


def _has_note_marker(line: Line) -> bool:
    return line.words[0].size < 0.85 * line.size and line.words[0].baseline < line.baseline - 1


def _has_other_fonts(first: Line, second: Line) -> bool:
    """Return whether `second` starts a sentence in fonts that `first` does not use."""
    return not second.text[0].islower() and _get_main_font([second]) not in {
        word.font for word in first.words
    }


def _is_sibling_item(block: list[Line], line: Line) -> bool:
    """Return whether `line` starts at or left of the marker of an item, or is indented from a paragraph."""
    first = block[0]
    if _get_list_marker(first):
        return line.left < first.left + 0.7 * line.size
    return line.left > block[-1].left + 0.7 * line.size
