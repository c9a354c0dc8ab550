"""Convert anydoc's document model to the tree that `MarkdownWriter` writes."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import anydoc

from ...dom.node import Node
from .marks import MARK, SCRIPT_END, SUPERSCRIPT, SYMBOL_CODE

type _Child = Node | str

_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_ROMAN_NUMERALS = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)


class NodeConverter:
    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note for note in document.notes}
        self._footnotes: dict[str, tuple[str, list[Node]]] = {}

    def convert_blocks(self, blocks: list[anydoc.Block] | None) -> list[Node]:
        return [node for block in blocks or () for node in self._convert_block(block)]

    def _convert_block(self, block: anydoc.Block) -> Iterator[Node]:
        match block.kind:
            case "heading" | "paragraph":
                yield _build_node(
                    f"h{block.level}" if block.level else "p", self._convert_inlines(block.content)
                )
            case "list" if block.list:
                yield self._convert_list(block.list)
            case "table" if block.table:
                yield from self._convert_table(block.table)
            case "block_quote":
                yield _build_node("blockquote", self.convert_blocks(block.blocks))
            case "code_block":
                yield _build_node("pre", [MARK.sub("", block.text or "")], language=block.lang or "")
            case "math":
                formula = _build_node("math", [block.text or ""])
                formula.is_block = True
                yield formula
            case _:
                pass

    def _convert_list(self, source: anydoc.List) -> Node:
        """Markdown has only decimal numbers, so any other label starts the text of its item."""
        labels = [
            MARK.sub("", item.marker_label or "") or _format_label(source.marker, number)
            for number, item in enumerate(source.items, source.start)
        ]
        is_decimal = all(label == f"{number}." for number, label in enumerate(labels, source.start))
        items: list[Node] = []
        for label, item in zip(labels, source.items, strict=True):
            blocks = self.convert_blocks(item.blocks)
            if label and not is_decimal:
                has_paragraph = blocks and blocks[0].tag == "p"
                blocks.insert(
                    0, _build_node("p", [f"{label} ", *(blocks.pop(0).children if has_paragraph else ())])
                )
            items.append(_build_node("li", blocks))
        return _build_node("ol" if is_decimal else "ul", items, start=str(source.start))

    def _convert_table(self, table: anydoc.Table) -> Iterator[Node]:
        rows: list[Node] = []
        header_row_count = table.header_rows
        for index, slots in enumerate(table.grid):
            tag = "th" if index < header_row_count and table.kind == "data" else "td"
            cells = [self._convert_cell(tag, cell) for slot in slots if (cell := slot.cell)]
            rows.append(_build_node("tr", cells))
        yield _build_node("table", rows)

    def _convert_cell(self, tag: str, cell: anydoc.Cell) -> Node:
        blocks = cell.blocks
        is_simple = len(blocks) == 1 and blocks[0].kind == "paragraph"
        children = self._convert_inlines(blocks[0].content) if is_simple else self.convert_blocks(blocks)
        if cell.col_span == cell.row_span == 1:
            return _build_node(tag, children)
        return _build_node(tag, children, colspan=str(cell.col_span), rowspan=str(cell.row_span))

    def _convert_inlines(self, inlines: list[anydoc.Inline] | None) -> list[_Child]:
        children: list[_Child] = []
        for mark, group in groupby(self._iter_marked_children(inlines or []), key=lambda pair: pair[0]):
            parts = [child for _, child in group]
            if mark == SUPERSCRIPT:
                parts = [_build_node("sup", [_build_node("span", parts).get_raw_text()])]
            elif mark and children and _get_text(children[-1])[-1:].isdigit():
                # Plain digits would become part of the preceding number.
                parts = ["".join(map(_get_text, parts)).translate(_SUBSCRIPT_DIGITS)]
            elif mark:
                parts = [_build_node("sub", parts)]
            children += parts
        return children

    def _iter_marked_children(self, inlines: list[anydoc.Inline]) -> Iterator[tuple[str, _Child]]:
        """Yield each child with its script mark, which is empty on the baseline."""
        mark = ""
        for inline in inlines:
            if inline.kind != "text":
                yield from (("", child) for child in self._convert_element(inline))
                continue
            for index, text in enumerate(MARK.split(inline.text or "")):
                if index % 2:
                    mark = "" if text == SCRIPT_END else text
                elif text:
                    yield mark, _apply_style(SYMBOL_CODE.sub("\ufffd", text), inline.style)

    def _convert_element(self, inline: anydoc.Inline) -> list[_Child]:
        match inline.kind:
            case "link" if inline.target and inline.target.kind == "external":
                return [_build_node("a", self._convert_inlines(inline.content), href=inline.target.value)]
            case "link":
                return self._convert_inlines(inline.content)
            case "line_break":
                return [_build_node("br", [])]
            case "math":
                return [_build_node("math", [inline.text or ""])]
            case "checkbox":
                return ["☑ " if inline.checked else "☐ "]
            case "note_ref" if note := self._notes.get(inline.note_id or ""):
                if note.id not in self._footnotes:  # Registered first, since a note may cite itself.
                    self._footnotes[note.id] = str(len(self._footnotes) + 1), []
                    self._footnotes[note.id][1].extend(self.convert_blocks(note.blocks))
                marker = _build_node("span", ["*"])
                marker.footnote = self._footnotes[note.id]
                return [marker]
            case _:
                return []


def _build_node(tag: str, children: Iterable[_Child], **attrs: str) -> Node:
    node = Node(tag, attrs, None)
    node.children += children
    for child in node.children:
        if isinstance(child, Node):
            child.parent = node
    node.finalize_children()
    return node


def _get_text(child: _Child) -> str:
    return child if isinstance(child, str) else child.get_raw_text()


def _apply_style(text: str, style: anydoc.Style | None) -> _Child:
    child: _Child = text
    if style:
        for tag, is_set in (
            ("code", style.code),
            ("i", style.italic),
            ("b", style.bold),
            ("s", style.strike),
        ):
            child = _build_node(tag, [child]) if is_set else child
    return child


def _format_label(marker: str, number: int) -> str:
    if marker == "bullet":
        return ""
    label = str(number)
    if marker.endswith("alpha") and 0 < number < 500:
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif marker.endswith("roman") and 0 < number < 4000:
        label = ""
        for value, numeral in _ROMAN_NUMERALS:
            count, number = divmod(number, value)
            label += numeral * count
    return f"{label.upper() if marker.startswith('upper') else label}."
