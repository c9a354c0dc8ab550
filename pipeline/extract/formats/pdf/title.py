"""Choose a PDF's title from its first page and its Title property."""

import re
from collections import Counter
from dataclasses import dataclass

from ..properties import is_placeholder_title
from .opening_lines import OpeningLine

_MAX_TITLE_LINE_COUNT = 6
_VENUE = re.compile(
    r"^(?:published (?:as|in|at|by|online)|under review|(?:accepted|submitted) (?:at|to|for|as|in)|to appear"
    r"|preprint(?:$|\W+(?:submitted|under|version))|downloaded (?:from|by|on)|arxiv:|copyright\b.*\d{4}|doi:)"
    r"|©|https?://|www\.|\bissn\b|\bvol(?:ume|\.)? ?\d+\W+(?:no|number|issue)\b|\d \((?:19|20)\d\d\),? \d",
    re.I,
)
_PERIODICAL = re.compile(
    r"^(?:\w+ ){0,3}(?:journal (?:of|on|for)|transactions on|proceedings of) |^(?:\S+ ){1,4}journal$", re.I
)
_MASTHEAD_NEIGHBOR = re.compile(r"journal homepage|contents lists available", re.I)
_LABEL = re.compile(
    r"(?:(?:original|research|review|regular|short|brief|full|technical|white|working|case|open) )*"
    r"(?:articles?|papers?|research|review|communications?|report|letters?|access)"
    r"|article in press|accepted manuscript|draft|confidential|front cover|(?:table of )?contents"
    r"|abstract|introduction|references|(?:chapter|part) \w+",
    re.I,
)
_DOCUMENT_NUMBER = re.compile(r"\S*\d{4}\S*", re.A)
_NUMBERED_HEADING = re.compile(r"\d\d?(?:\.\d+)+\.? |\d[.)] |1 |(?:table|figure|fig\.) \d", re.I)
_NOTE_MARK = re.compile(r"(?:\^\{[^\w}]*\}|(?<=\w\w)\^\{\w\)?\}$|(?<=\w\w)[*∗†‡⋆☆✩]+$)")


@dataclass(frozen=True, slots=True)
class Title:
    text: str
    lines: list[OpeningLine]
    """Where the first page shows it. Empty if it does not."""


def find_title(pages: list[list[OpeningLine]], stated_title: str) -> Title | None:
    """`pages` are the first pages that have text, and `stated_title` is the Title property."""
    body_size = _compute_body_size(pages)
    blocks = _group_blocks(pages)
    candidates = [block for block in blocks if _can_be_title(block, pages[0])]
    shown = _find_largest_title(candidates, pages, body_size)
    if is_placeholder_title(stated_title) or _VENUE.search(stated_title):
        return shown or _find_first_line_title(candidates, blocks, body_size)
    stated_key = compute_key(stated_title)
    if shown and (shown_key := compute_key(shown.text)):
        if stated_key == shown_key or (shown_key in stated_key and 3 * len(shown_key) > len(stated_key)):
            return Title(stated_title, shown.lines)
        if stated_key in shown_key:
            return shown
    if match := next((block for block in candidates if compute_key(block.text) == stated_key), None):
        if not shown or match.lines[0].size > 1.1 * body_size:
            return Title(stated_title, match.lines)
        return shown
    # A property that the page contradicts was inherited from a template or an earlier document.
    is_prominent = shown and shown.lines[0].size >= 1.3 * body_size and _count_words(shown.text) > 1
    return shown if is_prominent else Title(stated_title, [])


def compute_key(text: str) -> str:
    """Return `text` without case, spaces and punctuation, for comparison."""
    return "".join(filter(str.isalnum, text.casefold()))


def _count_words(text: str) -> int:
    return len(re.findall("[\u3040-\ud7a3]{1,2}|[^\\W\\d]{2,}", text))


def _compute_body_size(pages: list[list[OpeningLine]]) -> float:
    lengths = Counter[float]()
    for lines in pages:
        for line in lines:
            lengths[line.size] += len(line.text)
    return max(lengths, key=lambda size: lengths[size], default=0)


def _is_running_line(line: OpeningLine, pages: list[list[OpeningLine]]) -> bool:
    key = re.sub(r"[\W\d]", "", line.text)
    return any(
        abs(other.top - line.top) < 3 and other.size == line.size and re.sub(r"[\W\d]", "", other.text) == key
        for lines in pages[1:]
        for other in lines
    )


def _group_blocks(pages: list[list[OpeningLine]]) -> list[Title]:
    """Join the first page's adjacent lines of one size, without running headers and venue lines."""
    groups: list[list[OpeningLine]] = []
    for line in pages[0] if pages else []:
        if line.is_rotated or _VENUE.search(line.text) or _is_running_line(line, pages):
            continue
        # A line of another column can lie between two lines of a block.
        group = next((group for group in groups[:-4:-1] if abs(group[-1].size - line.size) < 0.3), None)
        if group and line.top - group[-1].top < 1.9 * line.size:
            group.append(line)
        else:
            groups.append([line])
    return [Title(_join_lines(group), group) for group in groups]


def _join_lines(lines: list[OpeningLine]) -> str:
    text = "\n".join(line.text for line in lines)
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])|(?<=-)\n|(?<=[\u3000-\u9fff])\n(?=[\u3000-\u9fff])", "", text)
    return _NOTE_MARK.sub("", text.replace("\n", " ")).strip()


def _can_be_title(block: Title, lines: list[OpeningLine]) -> bool:
    first = block.lines[0]
    return not (
        len(block.lines) > _MAX_TITLE_LINE_COUNT
        or len(block.text) > 300
        or not _count_words(block.text)
        or _LABEL.fullmatch(block.text)
        or _DOCUMENT_NUMBER.fullmatch(block.text)
        or _NUMBERED_HEADING.match(block.text)
        or any(0 < line.top - first.top < 45 and _MASTHEAD_NEIGHBOR.match(line.text) for line in lines)
    )


def _find_largest_title(
    candidates: list[Title], pages: list[list[OpeningLine]], body_size: float
) -> Title | None:
    # A title slide or cover has no body text to compare with.
    is_cover = len(pages) > 1 and sum(len(line.text) for line in pages[0]) < 300
    larger = [
        block
        for block in candidates
        if (block.lines[0].size > 1.08 * body_size or (is_cover and block.lines[0].size > 14))
        # Below a paragraph, only a much larger line is a title rather than a section heading.
        and sum(
            len(line.text) for line in pages[0] if line.top < block.lines[0].top and line.size >= body_size
        )
        < (700 if block.lines[0].size > 1.3 * body_size else 120)
    ]
    larger = [block for block in larger if not _PERIODICAL.search(block.text)] or larger
    largest = max(larger, key=lambda block: block.lines[0].size, default=None)
    if largest and _count_words(largest.text) == 1:  # A logo, if a phrase is also prominent.
        phrases = [
            block
            for block in larger
            if _count_words(block.text) > 3 and block.lines[0].size >= max(1.5 * body_size, 15)
        ]
        return max(phrases, key=lambda block: block.lines[0].size, default=largest)
    return largest


def _find_first_line_title(candidates: list[Title], blocks: list[Title], body_size: float) -> Title | None:
    """Return the first block if it stands apart from the text, as a title in bold or capitals does."""
    first = next(
        (block for block in blocks if _count_words(block.text) and block.lines[0].size >= body_size), None
    )
    if first not in candidates or not first or len(first.lines) > 2 or first.text[0].islower():
        return None
    has_page_number = first.lines[0].is_in_margin and re.search(r"^\d{1,3} | \d{1,3}$", first.text)
    is_sentence = sum(word.islower() for word in first.text.split()) > 10 or len(first.text) > 150
    return None if has_page_number or is_sentence else first
