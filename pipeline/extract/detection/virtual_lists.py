"""Detect a list or grid that contains only the rows in the viewport."""

import re

from ..dom.node import Node, make_word_set

_ROW_COUNT_ATTRIBUTES = make_word_set("style aria-rowcount aria-setsize")
_HEIGHT_STYLE = re.compile(r"(?<!-)height: ?(\d{3,9})")
_OFFSET_STYLE = re.compile(r"(?:(?<!-)top: ?|translateY\()(\d{1,9})")


def has_virtual_list(nodes: list[Node]) -> bool:
    """Return whether a list or grid declares, or reserves space for, more rows than it contains."""
    for node in nodes:
        if not node.text_size or _ROW_COUNT_ATTRIBUTES.isdisjoint(node.attrs):
            continue
        if not node.is_leaf and "height" in node.get_attribute("style") and _has_unrendered_rows(node):
            return True
        declared_count = node.get_attribute("aria-rowcount") or node.get_attribute("aria-setsize")
        if declared_count and node.parent and re.fullmatch(r"-1|[0-9]{1,9}", declared_count):
            container = node if "aria-rowcount" in node.attrs else node.parent.parent or node.parent
            row_count = sum(
                descendant.tag == "tr" or descendant.role == "row" or "aria-setsize" in descendant.attrs
                for descendant in container.iter_nodes()
            )
            return declared_count == "-1" or int(declared_count) > row_count + 1
    return False


def _has_unrendered_rows(spacer: Node) -> bool:
    height = _HEIGHT_STYLE.search(spacer.get_attribute("style"))
    offsets = [
        int(match[1])
        for row in spacer.get_child_nodes()
        if (match := _OFFSET_STYLE.search(row.get_attribute("style")))
    ]
    return bool(height) and len(set(offsets)) > 3 and (max(offsets) - min(offsets)) * 2 < int(height[1])
