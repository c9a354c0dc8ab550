"""Write block elements as Markdown."""

import re

from ..dom.footnotes import NOTES_HEADING
from ..dom.node import HEADING_TAGS, Node, is_note, make_word_set
from ..dom.tabs import TAB_LABEL
from .escaping import (
    escape_closing_hashes,
    escape_extensions,
    escape_line_starts,
    escape_markdown,
    format_code_block,
    format_footnote,
    format_formula,
    format_inline_code,
    remove_bidi_controls,
)
from .inline import InlineWriter
from .tables import Grid, get_data_rows, get_equation_rows, has_header_row, is_function_signature

MAX_NESTING_DEPTH = 12
"""Deeper lists and quotes are written at this depth, so that output size stays linear in input size."""
MAX_REPEATED_CELL_SIZE = 100
"""A cell that spans rows is repeated in each of them, unless its text is larger than this."""
MAX_TERM_SIZE = 300

_SIGNATURE_TOKENS = make_word_set("sig signature descname")
_CODE_SPAN = re.compile(r"`[^`]+`")
_ITEM_START = re.compile(r"[*`\[]*(\w)")


class MarkdownWriter:
    def __init__(self, base_url: str, page_url: str = "") -> None:
        """Images on local addresses are written only if `page_url` is local too."""
        self.inline_writer = InlineWriter(base_url, page_url)
        self._notes_headings: list[str] = []
        self._nesting_depth = 0
        self._in_note = False
        self._enclosing_link: Node | None = None
        """A link that wraps block elements. It is applied to their heading, or else to their first leaf."""
        self._linked_leaf: Node | None = None

    def write_nodes(self, nodes: list[Node]) -> str:
        blocks = [block for node in nodes for block in self._write_blocks(node)]
        definitions = self._write_footnotes()
        # The notes have left their sections, so only a single heading can describe them all.
        headings = self._notes_headings if definitions and len(self._notes_headings) == 1 else []
        return "\n\n".join([*blocks, *headings, *definitions])

    def _write_footnotes(self) -> list[str]:
        footnotes = self.inline_writer.footnotes
        definitions: list[str] = []
        self._in_note = True
        while len(definitions) < len(footnotes):  # A note can cite further notes.
            for label, nodes in list(footnotes.items())[len(definitions) :]:
                blocks = [block for node in nodes for block in self._write_note_contents(node)]
                definitions.append(format_footnote(label, blocks))
        return definitions

    def _write_note_contents(self, node: Node) -> list[str]:
        return self._write_contents(node) if node.tag != "pre" else self._write_element(node)

    def _write_blocks(self, node: Node) -> list[str]:
        blocks = self._write_element(node)
        if NOTES_HEADING in node.attrs:
            self._notes_headings += blocks
            return []
        if blocks and (label := node.attrs.get(TAB_LABEL)):
            is_repeated = node.text_size and node.get_leaves()[0].get_text() == label
            if not is_repeated:
                return [escape_extensions(f"**{escape_markdown(remove_bidi_controls(label))}**"), *blocks]
        return blocks

    def _write_element(self, node: Node) -> list[str]:
        tag = node.tag
        if not node.text_size:
            return [escape_extensions(part) for part in self.inline_writer.write_textless(node)]
        if tag == "pre":
            code = "".join(child for child in node.children if isinstance(child, str))
            return [block] if (block := format_code_block(code, node.get_attribute("language"))) else []
        if tag == "math":
            formula = format_formula(node.get_text(), is_display=True)
            return [escape_extensions(formula)] if formula else []
        if tag in HEADING_TAGS:
            text = escape_closing_hashes(self._write_single_line(node, "*#"))
            return [f"{'#' * int(tag[1])} {text}"] if text else []
        if tag == "table" and is_function_signature(node):
            return self._write_signature(node)
        if tag == "table" and (equations := get_equation_rows(node)):
            return self._write_equations(equations)
        if tag == "dt" and (term := self._write_term(node)):
            return term
        if rows := get_data_rows(node):
            return self._write_table(node, rows)
        if tag == "a" and node.get_attribute("href") and not self._enclosing_link:
            return self._write_linked_blocks(node)
        if self._nesting_depth < MAX_NESTING_DEPTH:
            if tag in ("ul", "ol", "menu") and not node.is_leaf and not _is_section_list(node):
                return self._write_list(node)
            if tag == "blockquote" or (is_note(node) and not self._in_note and node.text_size < 2000):
                return self._write_quote(node)
        return self._write_contents(node)

    def _write_contents(self, node: Node) -> list[str]:
        if not node.is_leaf:
            return [block for child in node.get_child_nodes() for block in self._write_blocks(child)]
        paragraphs = self._write_leaf(node, "").split("\n\n")
        return [
            escape_line_starts(escape_extensions(text)).replace("\n", "  \n") for text in paragraphs if text
        ]

    def _write_term(self, node: Node) -> list[str]:
        """Return a signature as code and another term in bold, or nothing if `node` has more structure."""
        if any(
            not _SIGNATURE_TOKENS.isdisjoint(part.name_tokens) for part in (node, *node.get_child_nodes())
        ):
            return self._write_signature(node)
        leaves = node.get_leaves()
        if (
            node.text_size > MAX_TERM_SIZE
            or len(leaves) > 1
            or leaves[0].tag in (*HEADING_TAGS, "pre", "math")
        ):
            return []
        lines = filter(None, self._write_leaf(leaves[0], "*").split("\n"))
        text = "  \n".join(line if _CODE_SPAN.fullmatch(line) else f"**{line}**" for line in lines)
        return [escape_extensions(text)] if text else []

    def _write_signature(self, node: Node) -> list[str]:
        """Links such as `[source]` and footnote markers follow the code."""
        suffixes: list[str] = []
        for child in node.get_child_nodes():
            if child.footnote or (child.tag == "a" and child.get_text().startswith("[")):
                wrapper = Node("p", {}, None)
                wrapper.children.append(child)
                suffixes.append(self.inline_writer.write_inline(wrapper))
                child.remove_subtree()
        text = " ".join(filter(None, [format_inline_code(node.get_text()), *suffixes]))
        return [escape_line_starts(escape_extensions(text))]

    def _write_equations(self, rows: list[tuple[str, list[Node]]]) -> list[str]:
        blocks: list[str] = []
        for tex, numbers in rows:
            blocks.append(escape_extensions(format_formula(tex, is_display=True)))
            blocks += [block for cell in numbers for block in self._write_contents(cell)]
        return list(filter(None, blocks))

    def _write_leaf(self, node: Node, open_markers: str) -> str:
        if self._enclosing_link and node is self._linked_leaf:
            return self.inline_writer.write_link(
                self._enclosing_link, self.inline_writer.write_inline(node, open_markers + "[")
            )
        return self.inline_writer.write_inline(node, open_markers)

    def _write_single_line(self, node: Node, open_markers: str) -> str:
        """Return the content of a heading or a table cell on one line."""
        parts: list[str] = []
        previous = ""
        starts_item = False
        for block in node.iter_blocks():
            starts_item = starts_item or block.tag in ("li", "dt")
            for line in filter(None, self._write_lines(block, open_markers) if block.is_leaf else ()):
                if not block.text_size:
                    parts += [" ", line]
                    continue
                is_item = starts_item or (node.tag == "td" and _starts_like_item(line))
                is_open = previous.rstrip("*~")[-1:] not in ("", *".,;:!?。、，；：-–/&")
                parts += ["; " if is_item and is_open else " ", line]
                previous, starts_item = line, False
        return escape_extensions("".join(parts[1:]))

    def _write_lines(self, leaf: Node, open_markers: str) -> list[str]:
        if not leaf.text_size:
            return [] if "#" in open_markers else self.inline_writer.write_textless(leaf)
        if leaf.tag == "pre":
            return [format_inline_code(leaf.get_text())]
        if leaf.tag == "math":
            return [format_formula(leaf.get_text())]
        return self._write_leaf(leaf, open_markers).split("\n")

    def _write_linked_blocks(self, node: Node) -> list[str]:
        leaves = node.get_leaves()
        self._enclosing_link = node
        self._linked_leaf = next(
            (leaf for leaf in leaves if leaf.tag in HEADING_TAGS), leaves[0] if leaves else None
        )
        blocks = self._write_contents(node)
        self._enclosing_link = None
        return blocks

    def _write_quote(self, node: Node) -> list[str]:
        was_in_note, self._in_note = self._in_note, True
        self._nesting_depth += 1
        text = "\n\n".join(self._write_contents(node))
        self._nesting_depth -= 1
        self._in_note = was_in_note
        return ["\n".join(f"> {line}" if line else ">" for line in text.split("\n"))] if text else []

    def _write_list(self, node: Node) -> list[str]:
        children = node.get_child_nodes()
        step = -1 if "reversed" in node.attrs else 1
        number = _parse_integer(node.get_attribute("start"), len(children) if step < 0 else 1)
        items: list[tuple[str, list[str]]] = []
        self._nesting_depth += 1
        for child in children:
            blocks = self._write_blocks(child)
            if child.tag in ("ul", "ol") and items:
                items[-1][1].extend(blocks)
            elif blocks or child.tag == "li":
                number = _parse_integer(child.get_attribute("value"), number)
                items.append((f"{max(number, 0)}. " if node.tag == "ol" else "- ", blocks))
                number += step
        self._nesting_depth -= 1
        text = "\n".join(_format_list_item(marker, blocks) for marker, blocks in items if blocks)
        return [text] if text else []

    def _write_table(self, node: Node, grid: Grid) -> list[str]:
        written_rows = [pair for pair in zip(self._write_cells(grid), grid, strict=True) if any(pair[0])]
        rows = [row for row, _ in written_rows]
        captions = [
            block
            for child in node.get_child_nodes()
            if child.tag == "caption"
            for block in self._write_contents(child)
        ]
        if not rows:
            return captions
        # Short rows need no padding, but Markdown parsers discard cells beyond the header's width.
        column_count = max(map(len, rows))
        if not (has_header_row(grid) and any(cell and cell.text_size for cell in written_rows[0][1])):
            rows.insert(0, [])
        rows[0] += [""] * (column_count - len(rows[0]))
        rows.insert(1, ["---"] * column_count)
        return [*captions, "\n".join(f"| {' | '.join(row)} |" for row in rows)]

    def _write_cells(self, grid: Grid) -> list[list[str]]:
        texts: dict[Node, str] = {}
        remaining_repeated_chars = 200_000 + 200 * len(grid)  # Keeps the output size linear.

        def write_cell(cell: Node) -> str:
            nonlocal remaining_repeated_chars
            if cell not in texts:
                texts[cell] = self._write_single_line(cell, "").replace("|", "\\|")
                return texts[cell]
            if cell.text_size > MAX_REPEATED_CELL_SIZE or len(texts[cell]) > remaining_repeated_chars:
                return ""
            remaining_repeated_chars -= len(texts[cell])
            return texts[cell]

        return [[write_cell(cell) if cell else "" for cell in row] for row in grid]


def _starts_like_item(line: str) -> bool:
    """Return False for a line of a cell that continues the previous line, such as a unit or a wrapped phrase."""
    start = _ITEM_START.match(line)
    return bool(start and (line[0] in "`[" or not start[1].islower()))


def _is_section_list(node: Node) -> bool:
    """Return whether the list is only a layout container for the sections of a reference page."""
    return node.tag == "ul" and all(
        any(part.tag in ("section", "h2", "h3", "h4") for part in item.get_child_nodes())
        and any(part.tag in ("section", "pre", "dl", "table") for part in item.iter_blocks())
        for item in node.get_child_nodes()
        if item.text_size
    )


def _format_list_item(marker: str, blocks: list[str]) -> str:
    text = blocks[0] + "".join(
        ("\n" if block.startswith(("- ", "1. ")) else "\n\n") + block for block in blocks[1:]
    )
    first_line, *remaining_lines = text.split("\n")
    return "\n".join(
        [marker + first_line, *(" " * len(marker) + line if line else "" for line in remaining_lines)]
    )


def _parse_integer(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,8}", text.strip()) else default
