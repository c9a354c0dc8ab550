"""The parts of a page's visible text that can state its own author and dates."""

import re
from functools import cached_property
from typing import NamedTuple

from ...dom.builder import Dom
from ...dom.node import HEADING_TAGS, Node, make_word_set

MAX_LINE_SIZE = 220
"""A longer block is prose."""

_MAX_LINE_COUNT = 400
_MAX_BYLINE_OFFSET = 700
_PROSE_SIZE = 300
_OTHER_WORK_TOKENS = make_word_set(
    "comment comments commentlist kommentar kommentare reply replies answer answers related reviews recent latest "
    "popular recommended recommendations trending references bibliography ticker caption credit copyright event "
    "events"
)
_UNRELATED_TOKENS = _OTHER_WORK_TOKENS | make_word_set(
    "side sidebar footer teaser teasers slide slider carousel"
)
_QUOTED_TAGS = make_word_set("blockquote figcaption pre")
_UNRELATED_TAGS = _QUOTED_TAGS | make_word_set("aside nav footer")
_ENTRY_TOKENS = make_word_set("entry post article")


class Line(NamedTuple):
    """A short block of text that belongs to the page's main work."""

    node: Node
    text: str
    previous_text: str
    """The preceding block, if it is short enough to be a label."""


class PageLayout:
    """Locates blocks relative to the main heading. Each property is computed on first use."""

    def __init__(self, dom: Dom, heading: Node | None, title: str) -> None:
        self.dom = dom
        self._leaves = dom.body.get_leaves()
        self.heading = heading or next(
            (
                leaf
                for leaf in self._leaves[:_MAX_LINE_COUNT]
                if len(title) // 3 < leaf.text_size <= 2 * len(title) and _is_title_block(leaf, title)
            ),
            None,
        )
        self._heading_path = {self.heading, *self.heading.iter_ancestors()} if self.heading else {dom.body}
        self._is_related: dict[Node, bool] = dict.fromkeys(self._heading_path, True)
        self._heading_index = self._find_heading_index()
        if self.heading:
            self._include_adjacent_blocks()

    @cached_property
    def byline_lines(self) -> list[Line]:
        """The lines between the main heading and the prose, then those directly before the heading."""
        start = end = self._heading_index
        offset = 0
        for leaf in self._leaves[start + 1 : start + 40]:
            # A summary may precede the byline.
            offset += min(leaf.text_size, _PROSE_SIZE)
            if offset > _MAX_BYLINE_OFFSET:
                break
            end += 1
        return self._build_lines(range(start + 1, end + 1)) + self._build_lines(range(start, start - 5, -1))

    @cached_property
    def later_lines(self) -> list[Line]:
        """The lines after the main heading that have a digit."""
        indexes = range(self._heading_index + 1, len(self._leaves))
        if len(indexes) > _MAX_LINE_COUNT:
            indexes = [*indexes[: _MAX_LINE_COUNT - 100], *indexes[-100:]]
        return self._build_lines(
            [
                index
                for index in indexes
                if self._leaves[index].text_size <= MAX_LINE_SIZE
                and self.is_in_main_work(self._leaves[index])
                and re.search(r"\d", self._leaves[index].get_raw_text())
            ]
        )

    @cached_property
    def lead_texts(self) -> list[str]:
        """The start of each paragraph directly after the main heading."""
        leaves = self._leaves[self._heading_index + 1 : self._heading_index + 7]
        paragraphs = [leaf for leaf in leaves if leaf.non_link_size > 100 and self.is_in_main_work(leaf)]
        return [leaf.get_text()[:100] for leaf in paragraphs[:3]]

    @cached_property
    def has_prose(self) -> bool:
        """Whether running text follows the main heading, as opposed to a table or a list of links."""
        leaves = self._leaves[self._heading_index + 1 : self._heading_index + 40]
        return sum(leaf.non_link_size for leaf in leaves if leaf.non_link_size > 60) > 100

    def is_in_main_work(self, node: Node) -> bool:
        """Return False if `node` is in a comment, a teaser, a quotation or the site's navigation."""
        unchecked_nodes: list[Node] = []
        current: Node | None = node
        while current and current not in self._is_related:
            unchecked_nodes.append(current)
            current = current.parent
        is_related = self._is_related[current] if current else True
        for ancestor in reversed(unchecked_nodes):
            is_related = self._is_related[ancestor] = is_related and not self._is_other_work(ancestor)
        return is_related

    def _include_adjacent_blocks(self) -> None:
        """Count small containers next to the heading as the byline, even with names such as `aside` or `footer`."""
        for leaf in self._leaves[max(0, self._heading_index - 2) : self._heading_index + 4]:
            containers = [node for node in (leaf, *leaf.iter_ancestors()) if node not in self._heading_path]
            if not any(
                node.text_size > MAX_LINE_SIZE
                or node.tag in _QUOTED_TAGS
                or node.name_tokens & _OTHER_WORK_TOKENS
                or _is_teaser(node)
                for node in containers
            ):
                self._is_related |= dict.fromkeys(containers, True)

    def _is_other_work(self, node: Node) -> bool:
        tokens = node.name_tokens
        if (node.tag == "footer" or "footer" in tokens) and (
            tokens & _ENTRY_TOKENS or (node.parent in self._heading_path and node.parent.tag == "article")
        ):
            return False
        if node.tag in _UNRELATED_TAGS or not _UNRELATED_TOKENS.isdisjoint(tokens):
            # A layout wrapper can have such a name too.
            is_wrapper = node.text_size * 2 > self.dom.body.text_size
            return not is_wrapper or bool(self.heading and tokens & _OTHER_WORK_TOKENS)
        return node.is_block and not node.is_leaf and node.text_size < 600 and _is_teaser(node)

    def _find_heading_index(self) -> int:
        if self.heading:
            heading_nodes = {*self.heading.iter_blocks(), *self._heading_path}
            return next((index for index, leaf in enumerate(self._leaves) if leaf in heading_nodes), 0)
        first_prose_indexes = (
            index
            for index, leaf in enumerate(self._leaves)
            if leaf.non_link_size > MAX_LINE_SIZE and self.is_in_main_work(leaf)
        )
        return max(0, next(first_prose_indexes, 0) - 1)

    def _build_lines(self, indexes: range | list[int]) -> list[Line]:
        lines: list[Line] = []
        for index in indexes:
            if not 0 <= index < len(self._leaves):
                continue
            leaf, previous = self._leaves[index], self._leaves[max(0, index - 1)]
            if (
                leaf.text_size <= MAX_LINE_SIZE
                and leaf not in self._heading_path
                and self.is_in_main_work(leaf)
            ):
                previous_text = previous.get_text() if index and previous.text_size < 30 else ""
                lines.append(Line(leaf, get_separated_text(leaf), previous_text))
        return lines


def get_separated_text(node: Node) -> str:
    """Return the text with a space around each element: bylines often separate their fields only by CSS."""
    parts = (child if isinstance(child, str) else get_separated_text(child) for child in node.children)
    return " ".join(" ".join(parts).split())


def _is_title_block(leaf: Node, title: str) -> bool:
    return (leaf.tag in HEADING_TAGS or not leaf.link_size) and leaf.get_text() in title


def _is_teaser(node: Node) -> bool:
    """Return whether `node` has a heading that links to another page, other than an author's."""
    return any(
        (child.tag in HEADING_TAGS or "title" in child.name_tokens)
        and child.text_size > 20
        and (child.link_size * 2 > child.text_size or node.tag == "a")
        and "author" not in child.name_tokens
        for part in node.get_child_nodes()
        for child in (part, *(() if part.is_leaf else part.get_child_nodes()))
    )
