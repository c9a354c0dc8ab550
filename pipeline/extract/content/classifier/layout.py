"""A page as a sequence of blocks and a tree of groups, with the rules' verdict on each block."""

from collections import Counter
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from ...dom.node import Node
from ..trafilatura_scores import is_scored_unit

_MAX_INSPECTED_DESCENDANTS = 12


class Verdict(IntEnum):
    SUSPECTED = 0
    """The name of the block, or of an ancestor, suggests boilerplate."""
    OUTSIDE = 1
    """The block is not in the part of the page where trafilatura's scores locate the content."""
    INSIDE = 2


class Group(NamedTuple):
    """A container or a block, merged with the wrappers that have the same text."""

    parent: int
    first_block: int
    depth: int
    names: frozenset[str]
    """Tags, roles, and the words of classes and ids."""
    template: int
    """Equal for groups with the same path of tags and classes."""
    similar_sibling_count: int
    textless_child_count: int


class Block(NamedTuple):
    """A leaf, or a short list, table or quote."""

    group: int
    verdict: Verdict
    tag: str
    text: str
    text_size: int
    link_size: int
    is_scored: bool
    child_count: int
    href: str
    """The target of the block's first link."""


class Layout:
    """Groups and blocks are in document order, and the first group is the body."""

    def __init__(self, body: Node, roots: list[Node], suspects: list[Node], heading: Node | None) -> None:
        """`roots` is the content according to the rules, and `suspects` are the removed nodes to include."""
        self.groups: list[Group] = []
        self.blocks: list[Block] = []
        self.group_ends: list[int] = []
        """For each group, the index after its last block."""
        self.elements: list[list[Node]] = []
        """For each group, its elements from the outermost to the innermost."""
        self.heading_index = -1
        """The block of the main heading."""
        self._heading = heading
        self._verdicts = dict.fromkeys(roots, Verdict.INSIDE) | dict.fromkeys(suspects, Verdict.SUSPECTED)
        self._suspect_paths = {node for suspect in suspects for node in (suspect, *suspect.iter_ancestors())}
        self._templates: dict[tuple[int, str, str], int] = {}
        self._add_group(body, -1, Verdict.OUTSIDE, 0, 1)

    def _add_group(
        self, node: Node, parent: int, verdict: Verdict, template: int, sibling_count: int
    ) -> None:
        names: set[str] = set()
        textless_count = 0
        children: list[Node] = []
        elements: list[Node] = []
        while True:
            elements.append(node)
            _add_names(names, node)
            verdict = self._verdicts.get(node, verdict)
            if node is self._heading:
                self.heading_index = len(self.blocks)
            if is_scored_unit(node) and node.text_size:
                children = []
                break
            children = [
                child
                for child in node.children
                if isinstance(child, Node)
                and ((child.text_size and not child.is_removed) or child in self._suspect_paths)
            ]
            textless_count += len(node.children) - len(children)
            if len(children) != 1:
                break
            node = children[0]
        index, first_block = len(self.groups), len(self.blocks)
        if not children and node.text_size:
            self._add_block(node, index, verdict, names)
        depth = self.groups[parent].depth + 1 if index else 0
        self.groups.append(
            Group(
                max(parent, 0), first_block, depth, frozenset(names), template, sibling_count, textless_count
            )
        )
        self.elements.append(elements)
        self.group_ends.append(0)
        templates = [
            self._templates.setdefault(
                (template, child.tag, child.get_attribute("class").partition(" ")[0]),
                len(self._templates) + 1,
            )
            for child in children
        ]
        counts = Counter(templates) if children else dict[int, int]()
        for child, child_template in zip(children, templates, strict=True):
            self._add_group(child, index, verdict, child_template, counts[child_template])
        self.group_ends[index] = len(self.blocks)

    def _add_block(self, node: Node, group: int, verdict: Verdict, names: set[str]) -> None:
        href = ""
        for descendant in islice(node.iter_nodes(), _MAX_INSPECTED_DESCENDANTS):
            href = href or descendant.get_attribute("href")
            if descendant is self._heading:
                self.heading_index = len(self.blocks)
            if descendant.text_size * 2 > node.text_size or descendant.tag in ("img", "input", "time"):
                _add_names(names, descendant)
        self.blocks.append(
            Block(
                group,
                verdict,
                node.tag,
                " ".join(node.get_raw_text().split()),
                node.text_size,
                node.link_size,
                node.trafilatura_score > 0,
                len(node.children),
                href,
            )
        )


def _add_names(names: set[str], node: Node) -> None:
    names.update(node.name_tokens)
    names.add(f"<{node.tag}")
    if role := node.role or node.attrs.get("itemprop"):
        names.add(f"@{role}")
