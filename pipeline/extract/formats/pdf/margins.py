"""Remove running headers and footers, page numbers, line numbers and download stamps."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from .masthead import find_masthead
from .model import CAPTION, NUMBER, Layer, Line, group_rows, measure_body_size, merge_lines

# Fractions of the page height. Text in the outer zone needs less evidence.
_MARGIN_ZONE = 0.2
_OUTER_ZONE = 0.085
_MAX_ROW_COUNT = 5
_NEIGHBOR_COUNT = 4
_MIN_LINE_NUMBER_COUNT = 15

_PAGE_NUMBER = re.compile(
    r"[-–—\[(|·•\s]*(?:(?i:page|p\.|pg\.?|seite|página|pagina|стр\.?|第)[-:\s]*)?"
    r"(?:(?:[A-Z]-?|[A-Z]{2,3}-(?=\d\d?\b)|\d{1,3}[-–:])?\d{1,5}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})|(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3}))"
    r"(?:\s*(?:/|of|von|de|sur|di|van|из)\s*\d{1,4})?[-–—\])|·•页\s]*"
)
_PUBLICATION_DETAIL = re.compile(
    r"©|\bcopyright\b|all rights reserved|https?://|\bwww\.|\bdoi\b|\b[ep]?-?is[sb]n\b|\bvol(?:ume|\.)? ?\d|\bet al\b"
    r"|\bjournal\b|\bproceedings\b|\bpreprint\b|\bpage \d|\bpp\. ?\d|\d ?\((?:19|20)\d\d\)|\b(?:19|20)\d\d[;,] ?\d+"
    r"|\b(?:tel|fax|phone)\b|\brev(?:ised|ision|\.)? ?:? ?\d|\bconfidential\b|\bpublished by\b|\bprinted (?:in|on)\b",
    re.I,
)
_STAMP = re.compile(
    r"(?:this content )?downloaded (?:from|by|on|at|via)\b|all use subject to|authorized licensed use|arxiv:\d"
    r"|\w+ preprint doi|brought to you by|download date|electronic copy available at",
    re.I,
)
_NOTE_START = re.compile(r"[*∗†‡§¶]|\d{1,3}[.)]? ?(?:[^\W\d]|[“\"])|\[\d+\]|(?:Notes?|Sources?)\b")
_BRACKETED_NOTE = re.compile(r"[(\[]\d{1,3}[)\]] \S")
_AMOUNT = re.compile(r"[$€£¥] ?\d|\d ?[%€]")
_REFERENCE_START = re.compile(r"(?:\[\w+\]|\d{1,3}\.|[a-z][.)]|•) |[A-Z][\w-]+, [A-Z]\.")
_SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d+)*\.? \w")
_SENTENCE_END = re.compile(r"[^\W\d_A-Z]{2}[.!?:,;]$|。$")


class _Row(NamedTuple):
    fragments: list[Line]
    line: Line
    key: str
    """The text without digits, which change from page to page."""
    offset: float
    """The distance of the baseline from the nearest edge; negative at the bottom."""


class _Page(NamedTuple):
    layers: list[Layer]
    edges: tuple[list[_Row], list[_Row]]
    """The outermost rows at the top and at the bottom, from the edge inward."""
    body_size: float
    row_count: int


def remove_margins(pages: Iterable[list[Layer]]) -> Iterator[list[Layer]]:
    """Yield the layers of each page without its margin text. Only a window of pages is kept in memory."""
    window = deque[_Page | None]([None] * _NEIGHBOR_COUNT, maxlen=2 * _NEIGHBOR_COUNT + 1)
    is_first = True
    for entry in chain(map(_collect_edges, pages), [None] * _NEIGHBOR_COUNT):
        window.append(entry)
        if len(window) == window.maxlen and (page := window[_NEIGHBOR_COUNT]):
            neighbors = [other for other in window if other and other is not page and other.layers]
            if page.layers:
                _clean_page(page, neighbors, is_first or len(neighbors) < 2)
                is_first = False
            yield page.layers


def _collect_edges(layers: list[Layer]) -> _Page:
    if not layers:
        return _Page(layers, ([], []), 0, 0)
    layer = layers[0]
    if line_numbers := set(_find_line_numbers(layer)):
        layer.fragments = [fragment for fragment in layer.fragments if fragment not in line_numbers]
    rows = group_rows(layer.fragments)

    def build_row(fragments: list[Line], edge: float) -> _Row:
        line = merge_lines(fragments)
        offset = min(line.baseline - edge, -1) if edge else max(line.baseline, 1)
        return _Row(fragments, line, re.sub(r"[\d\s]+", "", line.text), offset)

    top = [build_row(row, 0) for row in rows[: _MAX_ROW_COUNT + 1]]
    bottom = [build_row(row, layer.height) for row in rows[: -_MAX_ROW_COUNT - 2 : -1]]
    # Most text of a page can be a table or a figure in small print.
    body_size = max(measure_body_size(layer.fragments), min(9, layer.height / 80))
    return _Page(layers, (top, bottom), body_size, len(rows))


def _clean_page(page: _Page, neighbors: list[_Page], is_standalone: bool) -> None:
    layer = page.layers[0]
    removed: set[Line] = set()
    for side, rows in enumerate(page.edges):
        others = [neighbor.edges[side] for neighbor in neighbors]
        for row in rows[: _count_margin_rows(page, rows, others, is_standalone)]:
            removed.update(row.fragments)
    if is_standalone:
        removed.update(find_masthead(layer, page.body_size))
    body = [fragment for fragment in layer.fragments if fragment not in removed]
    if not body:
        return
    layer.fragments = body
    for rotated in page.layers[1:]:
        rotated.fragments = [
            fragment
            for fragment in rotated.fragments
            if not _is_rotated_stamp(fragment, rotated, page.row_count)
        ]


def _is_rotated_stamp(fragment: Line, layer: Layer, body_row_count: int) -> bool:
    distance = min(fragment.baseline, layer.height - fragment.baseline) / layer.height
    return (distance < (0.075 if layer.direction else 0.11) and body_row_count > 3) or (
        distance < _MARGIN_ZONE
        and bool(_STAMP.match(fragment.text) or _PUBLICATION_DETAIL.search(fragment.text))
    )


def _count_margin_rows(page: _Page, rows: list[_Row], others: list[list[_Row]], is_standalone: bool) -> int:
    """Return how many of `rows` are margin text. They are removed in groups that white space sets apart."""
    layer = page.layers[0]
    count = 0
    for index, (row, inner) in enumerate(pairwise(rows)):
        if abs(row.offset) > _MARGIN_ZONE * layer.height and not (index == 0 and _is_low_page_number(row)):
            break
        gap = max(inner.line.top - row.line.bottom, row.line.top - inner.line.bottom)
        em = min(page.body_size, max(row.line.size, inner.line.size))
        group = rows[count : index + 1]
        if all(_STAMP.match(member.line.text) or _is_artifact(member, page) for member in group):
            count = index + 1
        elif gap > 0.9 * em or (gap > 0.5 * em and _has_rule_between(layer, row.line, inner.line)):
            if not (
                all(_is_repeated(member, others, page) for member in group)
                or _is_margin_group(group, page, gap / em, count == 0, is_standalone, others)
                or (index == 0 and not others and _is_running_title(row, inner, page))
            ):
                break
            count = index + 1
        elif index == 0 and _PAGE_NUMBER.fullmatch(row.line.text) and _is_beyond_body(row, inner, page):
            count = 1
    return count


def _is_running_title(row: _Row, inner: _Row, page: _Page) -> bool:
    """Detect a header that looks like a heading: the text below it continues a sentence, or a rule sets it apart."""
    layer, line, following = page.layers[0], row.line, inner.fragments[0]
    if not 0 < row.offset < _OUTER_ZONE * layer.height or len(row.fragments) > 3 or page.row_count < 6:
        return False
    if (
        CAPTION.match(line.text)
        or _SENTENCE_END.search(line.text)
        or line.text[0].islower()
        or not following.is_prose
    ):
        return False
    if re.match(r"[a-z]{2,},? [a-z]", following.text) and len(following.text) > 40:
        return line.size < 1.3 * following.size and not _AMOUNT.search(line.text)
    return (
        line.size < 1.1 * following.size
        and not (line.is_bold or _SECTION_NUMBER.match(line.text))
        and len(inner.fragments) == 1
        and any(
            line.baseline < y < following.baseline and end - start > 0.6 * layer.width
            for y, start, end in layer.horizontal_rules
        )
    )


def _is_low_page_number(row: _Row) -> bool:
    """Detect the page number of a small type area on large paper."""
    return -250 < row.offset < 0 and row.line.text.isdecimal() and len(row.line.text) < 4


def _is_beyond_body(row: _Row, inner: _Row, page: _Page) -> bool:
    return abs(row.offset) < _OUTER_ZONE * page.layers[0].height and not any(
        NUMBER.fullmatch(fragment.text) for fragment in inner.fragments
    )


def _is_artifact(row: _Row, page: _Page) -> bool:
    # Some producers declare all text, or repeated table headers, as artifacts.
    return (
        all(word.is_artifact for word in row.line.words)
        and row.line.size < 1.3 * page.body_size
        and len(row.fragments) < 4
        and not all(other.line.words[0].is_artifact for other in page.edges[row.offset < 0])
    )


def _has_rule_between(layer: Layer, first: Line, second: Line) -> bool:
    low, high = sorted((first.baseline, second.baseline))
    rules = [rule for rule in layer.horizontal_rules if rule.end - rule.start > 0.6 * layer.width]
    return len(rules) < 4 and any(low < rule.position < high for rule in rules)


def _is_repeated(row: _Row, others: list[list[_Row]], page: _Page) -> bool:
    if not row.key or row.line.size > 1.3 * page.body_size or CAPTION.match(row.line.text):
        return False
    if _is_table_row(row, page) or _is_footnote(row, page):
        return False
    matches = [
        other
        for rows in others
        for other in rows
        if other.key == row.key and abs(other.offset - row.offset) < 3
    ]
    # Lines such as "Question 1" and "Question 2" differ only in digits, like a header with a page number.
    if abs(row.offset) > _OUTER_ZONE * page.layers[0].height and not _has_page_number(row):
        is_heading = row.offset > 0 and row.line.size > (0.95 if row.line.is_bold else 1.1) * page.body_size
        is_inner = row is not page.edges[row.offset < 0][0] and abs(row.offset) > 0.14 * page.layers[0].height
        if is_heading or is_inner:
            return False
        matches = [other for other in matches if other.line.text == row.line.text]
    is_body_style = row.line.size > 0.95 * page.body_size and len(row.fragments) == 1
    return len(matches) >= (2 if len(others) > 4 and is_body_style else 1)


def _has_page_number(row: _Row) -> bool:
    ends = (row.fragments[0].text, row.fragments[-1].text)
    return bool(
        any(
            _PAGE_NUMBER.fullmatch(text) and text[0] not in "([" for text in ends
        )  # Not an equation's number.
        or re.search(r"^\d{1,4} ?[|•·]|[|•·] ?\d{1,4}$|\b[Pp]age \d+", row.line.text)
    )


def _is_table_row(row: _Row, page: _Page) -> bool:
    """Return whether `row` has many cells, or is close to two other rows with cells."""
    cells = row.fragments
    if len(cells) > 5 or sum(bool(NUMBER.fullmatch(cell.text)) for cell in cells) > 2:
        return True
    rows = page.edges[row.offset < 0]
    index = rows.index(row)
    for start in range(max(index - 2, 0), min(index, len(rows) - 3) + 1):
        window = rows[start : start + 3]
        others = [line for other in window if other is not row for line in other.fragments]
        if (
            all(len(other.fragments) > 1 for other in window)
            and all(abs(a.offset - b.offset) < 2.8 * row.line.size for a, b in pairwise(window))
            and 2 * sum(line.is_prose for line in others) <= len(others)
        ):
            return True
    return False


def _is_footnote(row: _Row, page: _Page) -> bool:
    first = row.line.words[0]
    return row.offset < 0 and (
        first.size < 0.85 * row.line.size
        or bool(_NOTE_START.match(row.fragments[0].text) and _SENTENCE_END.search(row.line.text))
        or first.text[0] in "*∗†‡"
        or bool(_BRACKETED_NOTE.match(row.line.text) and not row.line.text.partition(" ")[2][0].isdigit())
    )


def _is_margin_group(
    group: list[_Row],
    page: _Page,
    gap: float,
    is_outermost: bool,
    is_standalone: bool,
    others: list[list[_Row]],
) -> bool:
    """Judge rows that do not repeat by their position and text. `gap` is their distance from the body, in em."""
    text = " ".join(row.line.text for row in sorted(group, key=lambda row: row.offset))
    inner = group[-1]
    distance = abs(inner.offset) / page.layers[0].height
    size = max(row.line.size for row in group) / page.body_size
    if _PAGE_NUMBER.fullmatch(text):
        return size < 1.6 and (is_outermost or distance < 0.12) and not _is_table_row(inner, page)
    if any(_STAMP.match(row.line.text) for row in group):
        return len(text) < 400
    if any(
        CAPTION.match(row.line.text) or _is_footnote(row, page) or _is_table_row(row, page) for row in group
    ):
        return False
    is_heading = inner.offset > 0 and (
        size > 1.15 or (size > 0.95 and inner.line.is_bold and bool(_SECTION_NUMBER.match(text)))
    )
    is_sentence = size > 0.92 and bool(_SENTENCE_END.search(text) or text[0].islower())
    is_spread = any(b.left - a.right > 3 * a.size for row in group for a, b in pairwise(row.fragments))
    if (
        len(group) <= 2
        and is_outermost
        and any(map(_has_page_number, group))
        and (is_spread or not is_heading)
    ):
        # A chapter's title changes, but it stays at the position of the other pages' headers.
        is_aligned = any(abs(rows[0].offset - group[0].offset) < 2 for rows in others)
        if size < 1.35 and (is_spread or distance < _OUTER_ZONE) and (is_standalone or is_aligned):
            return True
    if not is_standalone or is_heading or page.row_count < 6:
        return False
    if _REFERENCE_START.match(text) or (" = " in text and "://" not in text):
        return False
    if _PUBLICATION_DETAIL.search(text) and len(text) < 400 and size < 1.1:
        # Text of the body's size must be further away than a paragraph, and must not be one.
        if size > 0.92 and (gap < (1.5 if inner.offset < 0 else 1) or (is_sentence and len(group) > 1)):
            return False
        return distance < (_OUTER_ZONE if is_sentence else 0.15)
    # With other pages to compare, a line that they do not repeat is content.
    if others or _AMOUNT.search(text):
        return False
    if is_sentence or len(group) > 3 or len(text) > 250 or inner.line.is_monospace or len(text) < 3:
        return False
    if text[-1] == "." and sum(word.islower() for word in text.split()) > 4:
        return False
    if is_spread or size < 0.95:
        return distance < _OUTER_ZONE or (distance < 0.13 and is_outermost and len(group) == 1 and gap > 1.1)
    return distance < _OUTER_ZONE and gap > (2 if inner.line.is_bold and inner.offset > 0 else 1.5)


def _find_line_numbers(layer: Layer) -> list[Line]:
    """Return the consecutive numbers in the side margins of a manuscript."""
    numbers = [line for line in layer.fragments if line.text.isdecimal() and len(line.text) < 5]
    if len(numbers) < _MIN_LINE_NUMBER_COUNT:
        return []
    others = [line for line in layer.fragments if not line.text.isdecimal()]
    prose = [line for line in others if line.is_prose]
    if len(prose) <= 0.5 * len(others) or sum(line.text[0].islower() for line in prose) < 0.3 * len(prose):
        return []
    left, right = min(line.left for line in others), max(line.right for line in others)
    numbers.sort(key=lambda number: number.baseline)
    sides = [line for line in numbers if line.right < left], [line for line in numbers if line.left > right]
    return [
        number
        for side in sides
        if len(side) >= _MIN_LINE_NUMBER_COUNT
        and all(int(b.text) - int(a.text) == 1 for a, b in pairwise(side))
        for number in side
    ]
