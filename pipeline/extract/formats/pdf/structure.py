"""Find the headings of a document, and join paragraphs that continue in another column or on another page."""

import re
from collections import Counter

from .blocks import SENTENCE_END
from .model import BULLETS, CAPTION, CJK_CHARACTER, Block, Font

_MAX_HEADING_LENGTH = 200
_MAX_FLOAT_COUNT = 40
_SECTION_NUMBER = re.compile(
    r"(?:(\d{1,2}(?:\.\d{1,2})*|[A-Z](?:\.\d{1,2})+)\.?|[IVX]{1,4}\.|[A-Z]\.|\(\d{1,2}\)) +(?=[^\W\d]|[「“\"])"
)


def mark_headings(blocks: list[Block]) -> None:
    """Set the kind and level of the `blocks` that stand out from the body text."""
    sizes, fonts = Counter[float](), Counter[Font]()
    page_sizes: dict[int, Counter[float]] = {}
    for block in blocks:
        if block.kind != "code":
            length = sum(map(len, block.lines))
            sizes[block.size] += length
            fonts[block.font] += length
            if length > _MAX_HEADING_LENGTH:
                page_sizes.setdefault(block.page_number, Counter())[block.size] += length
    if not sizes.total():
        return
    # Small print, such as references, can be longer than the body.
    body_size = max(size for size, length in sizes.items() if length >= 0.5 * max(sizes.values()))
    body_font = fonts.most_common(1)[0][0]
    headings: list[Block] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        local_sizes = page_sizes.get(block.page_number)
        local_size = local_sizes.most_common(1)[0][0] if local_sizes else body_size
        if _is_heading(block, following, max(local_size, body_size), min(local_size, body_size), body_font):
            block.kind = "heading"
            headings.append(block)
    _assign_levels(headings, blocks[0].page_number)


def _is_heading(
    block: Block, following: Block | None, body_size: float, min_size: float, body_font: Font
) -> bool:
    if block.kind not in ("paragraph", "item") or block.is_rotated or len(block.lines) > 4:
        return False
    text = " ".join(block.lines)
    letter_count = sum(map(str.isalpha, text))
    if len(text) > _MAX_HEADING_LENGTH or letter_count < max(2, 0.4 * len(text)) or block.font.is_math:
        return False
    if CAPTION.match(text) or text[0] in BULLETS or text[-1] in ",;" or "@" in text or "://" in text:
        return False
    is_sentence = text[-1] in ".。" and text.count(" ") > 3
    if block.size > 1.14 * body_size:
        return block.size > 1.5 * body_size or not (is_sentence or text[0].islower())
    if (
        not following
        or is_sentence
        or text[0].islower()
        or len(block.lines) > 2
        or block.size < 0.85 * min_size
    ):
        return False
    is_numbered = bool(_SECTION_NUMBER.match(text))
    if block.is_bold and not body_font.is_bold:
        return is_numbered or block.size >= 0.95 * min_size or len(following.lines) > 1
    if len(text) > 90 or text[-1] in ".:" or "=" in text:
        return False
    precedes_text = (
        following.kind == "paragraph" and len(following.lines) > 1 and not following.lines[0][0].islower()
    )
    is_distinct = block.font != body_font and block.font != following.font and not block.font.is_monospace
    if is_numbered:
        return (is_distinct or text.isupper() or block.size > 1.04 * body_size) and following.kind != "item"
    return (
        precedes_text
        and len(block.lines) == 1
        and letter_count > 3
        and (text.isupper() or (is_distinct and len(text) < 60))
    )


def _assign_levels(headings: list[Block], first_page_number: int) -> None:
    """Take the level from the section number, or else from the headings of the same or the next larger style."""
    depths: dict[tuple[int, bool], Counter[int]] = {}
    for heading in headings:
        match = _SECTION_NUMBER.match(heading.lines[0])
        heading.level = min(match[1].count(".") + 2, 6) if match and match[1] else 0
        depths.setdefault((round(heading.size), heading.is_bold), Counter()).update(
            [heading.level] if heading.level else []
        )
    styles = sorted(depths, reverse=True)
    largest = [heading for heading in headings if (round(heading.size), heading.is_bold) == styles[0]]
    if len(largest) == 1 and largest[0].page_number == first_page_number and not largest[0].level:
        largest[0].level = 1
        del styles[0]
    levels: dict[tuple[int, bool], int] = {}
    level = 1
    for style in styles:
        # An unnumbered style is not below a smaller numbered style.
        numbered = [
            depths[other].most_common(1)[0][0] for other in styles if other <= style and depths[other]
        ]
        levels[style] = level = numbered[0] if depths[style] else min(level + 1, 4, *numbered)
    for heading in headings:
        heading.level = heading.level or levels[round(heading.size), heading.is_bold]


def join_continued_blocks(blocks: list[Block]) -> list[Block]:
    """Join the parts of each paragraph. The notes and floats between them move out of the paragraph."""
    result: list[Block] = []
    for block in blocks:
        index = _find_continued_block(result, block)
        if index is None:
            result.append(block)
            continue
        target, *floats = result[index:]
        last_page_number = max(target.page_starts.values(), default=target.page_number)
        if block.page_number != last_page_number:
            target.page_starts[len(target.lines)] = block.page_number
            # Each float must stay on its own side of the page marker.
            earlier = [other for other in floats if other.page_number < block.page_number]
            if any(other.page_number != target.page_number for other in earlier):
                del target.page_starts[len(target.lines)]
                result.append(block)
                continue
            result[index:] = [*earlier, target, *floats[len(earlier) :]]
        target.lines += block.lines
        target.has_full_last_line = block.has_full_last_line
    return result


def _find_continued_block(blocks: list[Block], block: Block) -> int | None:
    if block.kind != "paragraph" or block.is_rotated or CAPTION.match(block.lines[0]):
        return None
    start = block.lines[0][0]
    for index in range(len(blocks) - 1, max(len(blocks) - _MAX_FLOAT_COUNT, 0) - 1, -1):
        other = blocks[index]
        is_same_size = abs(other.size - block.size) < 0.06 * block.size
        if (
            other.kind == "table"
            or other.is_rotated
            or CAPTION.match(other.lines[0])
            or other.lines[0][0] == "^"
        ):
            continue
        if other.size < block.size and not is_same_size:
            continue
        if other.kind not in ("paragraph", "item") or not is_same_size:
            return None
        is_adjacent = index == len(blocks) - 1
        if is_adjacent and not block.starts_region:
            return None
        is_unfinished = not SENTENCE_END.search(other.lines[-1][-20:])
        if is_unfinished and start.islower():
            is_page_break = other.page_number != block.page_number and " " in other.lines[-1]
            return index if other.has_full_last_line or is_page_break else None
        is_flush = other.has_full_last_line and not block.is_indented and other.font == block.font
        is_long = len(other.lines) > 1 and (len(block.lines) > 1 or bool(SENTENCE_END.search(block.lines[0])))
        return index if is_flush and is_unfinished and (is_long or CJK_CHARACTER.match(start)) else None
    return None
