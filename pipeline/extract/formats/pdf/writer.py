"""Write blocks as inert Markdown with page markers."""

import re
from itertools import pairwise

from ...markdown.escaping import (
    escape_extensions,
    escape_line_starts,
    escape_markdown,
    escape_paragraph,
    format_code_block,
    format_heading,
    sanitize_direction,
)
from .inline import LineJoiner
from .model import BULLETS, Block

# Stands for a page marker during escaping. Page text contains no control characters.
_MARKER_PLACEHOLDER = "\x03"
_ITEM_MARKER = re.compile(rf"[{BULLETS}]\s*|[–—-]\s+(?!\d)|(?P<number>\d{{1,3}}[.)])\s+")


def write_markdown(blocks: list[Block], page_count: int) -> str:
    """Return the Markdown of `blocks`. A document with a `page_count` of 1 has no page marker."""
    joiner = LineJoiner(line for block in blocks for line in block.lines)
    parts: list[str] = []
    page_number = int(page_count == 1)
    indents: list[int] = []
    for block in blocks:
        if block.page_number > page_number:
            parts += ["\n\n", _format_page_marker(block.page_number)]
            indents = []
        page_number = max(page_number, block.page_number, *block.page_starts.values())
        if (
            block.kind == "item"
            and (match := _ITEM_MARKER.match(block.lines[0]))
            and match.end() < len(block.lines[0])
        ):
            starts_list = match["number"] and (match["number"][:-1] == "1" or block.level >= len(indents))
            separator = "\n" if indents and not starts_list else "\n\n"
            del indents[block.level :]
            prefix = " " * (indents[-1] if indents else 0) + f"{match['number'] or '-'} "
            indents.append(len(prefix))
            parts += [separator, prefix + _write_paragraph(block, joiner, match.end())]
        else:
            indents = []
            parts += ["\n\n", _write_block(block, joiner)]
    return "".join(parts[1:])


def _format_page_marker(page_number: int) -> str:
    return f"<!-- page {page_number} -->"


def _write_block(block: Block, joiner: LineJoiner) -> str:
    match block.kind:
        case "heading":
            return format_heading(block.level, joiner.join_lines(block.lines))
        case "code":
            return format_code_block("\n".join(block.lines), "")
        case "table":
            rows = [[_escape_cell(joiner.join_lines(cell)) for cell in row] for row in block.rows]
            rows.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
        case _:
            return _write_paragraph(block, joiner)


def _escape_cell(text: str) -> str:
    return escape_extensions(escape_markdown(sanitize_direction(text))).replace("|", "\\|")


def _write_paragraph(block: Block, joiner: LineJoiner, offset: int = 0) -> str:
    """Write the text of `block` from `offset`. A page marker follows a word that is split between pages."""
    lines = [block.lines[0][offset:], *block.lines[1:]]
    if not block.page_starts:
        return escape_paragraph(joiner.join_lines(lines))
    parts = [joiner.end_line(line, following) for line, following in pairwise(lines)]
    parts.append(lines[-1])
    for index in block.page_starts:
        if parts[index - 1].endswith(" "):
            parts[index] = f"{_MARKER_PLACEHOLDER} {parts[index]}"
        else:
            parts[index] = re.sub(
                r"^[^\s\u2e80-\u9fff]*", rf"\g<0> {_MARKER_PLACEHOLDER}", parts[index], count=1
            )
    text = escape_line_starts(escape_extensions(escape_markdown(sanitize_direction("".join(parts)))))
    markers = map(_format_page_marker, block.page_starts.values())
    return re.sub(_MARKER_PLACEHOLDER, lambda _: next(markers), text)
