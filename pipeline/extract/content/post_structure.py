"""Work out which markup belongs to each post of a thread, and how deeply each reply is nested."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from ..dom.node import Node, make_word_set

_MAX_ANCESTORS = 10
_REPLY_LIST_TOKENS = make_word_set("children child nested subcomments")
_DEPTH_ATTRIBUTES = ("indent", "depth", "data-depth", "data-indent", "data-level", "aria-level")
_DEPTH_CLASS = re.compile(r"(?:^|\s)(?:(?:comment|reply)[-_]+)?(?:depth|level|indent)[-_]?(\d{1,3})(?!\S)")
_INDENT_STYLE = re.compile(r"(?:margin|padding)-(?:left|inline-start)\s*:\s*(\d{1,4}(?:\.\d+)?)")
_PARENT_ATTRIBUTES = ("data-parent", "data-parent-id", "data-reply-to")


class ThreadStructure:
    def __init__(self, bodies: list[Node]) -> None:
        """`bodies` has one node for each post, in document order."""
        self._bodies = bodies
        self._first_bodies = {body: body for body in bodies}
        self._body_counts = Counter(bodies)
        for body in bodies:
            for ancestor in body.iter_ancestors():
                self._first_bodies.setdefault(ancestor, body)
                self._body_counts[ancestor] += 1
        self._paths = {body: self._build_path(body) for body in bodies}
        self._reply_containers: set[Node] = set()
        self._markup_depths = self._compute_markup_depths()

    def get_path(self, body: Node) -> list[Node]:
        """Return `body` and its nearest ancestors in which it is the first post."""
        return self._paths[body][: _MAX_ANCESTORS + 1]

    def get_own_path(self, body: Node) -> list[Node]:
        """Return the part of the path that contains no other posts than replies to `body`."""
        path = self.get_path(body)
        own_indexes = [
            index
            for index, node in enumerate(path)
            if self._body_counts[node] == 1 or node in self._reply_containers
        ]
        return path[: max(own_indexes, default=0) + 1]

    def iter_own_nodes(self, body: Node, root: Node, excluded: Node | None = None) -> Iterator[Node]:
        """Yield the nodes of `root`, except those of other posts and the subtree of `excluded`."""

        def is_own(node: Node) -> bool:
            return node is not excluded and self._first_bodies.get(node, body) is body

        return filter(is_own, root.iter_nodes(is_own))

    def compute_depths(self) -> list[int]:
        """Return each post's reply depth, from nested markup or else from the attributes of flat markup."""
        if any(self._markup_depths) or len(self._bodies) < 2:
            return self._markup_depths
        return self._compute_parent_depths() or _convert_to_depths(list(map(self._find_indent, self._bodies)))

    def _build_path(self, body: Node) -> list[Node]:
        ancestors = takewhile(
            lambda node: self._first_bodies[node] is body and node.parent, body.iter_ancestors()
        )
        return [body, *ancestors]

    def _compute_markup_depths(self) -> list[int]:
        depths: dict[Node, int] = {}
        last_siblings: dict[Node, Node] = {}
        for body in self._bodies:
            path = self._paths[body]
            shared_ancestor = path[-1].parent
            if shared_ancestor is None or not depths:
                depths[body] = 0
                continue
            first = self._first_bodies[shared_ancestor]
            first_path = self._paths[first]
            distance = first_path.index(shared_ancestor) if shared_ancestor.parent else len(first_path)
            # Reply markup is recursive: the reply has an ancestor like the one that it shares with its parent.
            is_recursive = distance < len(path) and _is_same_component(path[distance], shared_ancestor)
            if is_recursive and not (self._is_reply_list(shared_ancestor) and self._is_reply_list(path[-1])):
                self._reply_containers.add(shared_ancestor)
                depths[body] = depths[first] + 1
            elif shared_ancestor in self._reply_containers or (
                self._is_reply_list(path[-1]) and not self._is_reply_list(first_path[distance - 1])
            ):
                depths[body] = depths[last_siblings.get(shared_ancestor, first)] + 1
            else:
                depths[body] = depths.get(first, 0)
                last_siblings[shared_ancestor] = body
        return list(depths.values())

    def _is_reply_list(self, node: Node) -> bool:
        """A list of "replies" that has most of the posts is the thread itself."""
        is_sublist = node.tag in ("ul", "ol") and (node.parent or node).tag in ("ul", "ol", "li")
        is_branch = "replies" in node.name_tokens and self._body_counts[node] * 2 <= len(self._bodies)
        return is_sublist or is_branch or bool(node.name_tokens & _REPLY_LIST_TOKENS)

    def _compute_parent_depths(self) -> list[int]:
        """Return depths from parent ids, or nothing unless each reply follows its parent's subtree."""
        depths: list[int] = []
        stack: list[set[str]] = []
        for body in self._bodies:
            path = self.get_own_path(body)
            parent_id = next(
                (node.attrs[name] for node in path for name in _PARENT_ATTRIBUTES if name in node.attrs), ""
            )
            while stack and parent_id not in stack[-1]:
                stack.pop()
            depths.append(len(stack))
            ids = {node.get_attribute(name) for node in path for name in ("id", "data-id")}
            stack.append({*ids, *(re.sub(r"^\D+", "", value) for value in ids)} - {""})
        return depths if any(depths) else []

    def _find_indent(self, body: Node) -> float | None:
        path = self.get_own_path(body)
        nodes = list(islice(self.iter_own_nodes(body, path[-1], body), 20))
        for node in (*path, *nodes):
            for name in _DEPTH_ATTRIBUTES:
                if (
                    name in node.attrs
                    and node.role != "heading"
                    and re.fullmatch(r"[0-9]{1,4}", node.attrs[name])
                ):
                    return int(node.attrs[name])
        for node in reversed(path):
            if match := _DEPTH_CLASS.search(node.get_attribute("class")) or _INDENT_STYLE.search(
                node.get_attribute("style")
            ):
                return float(match[1])
        spacer = next(
            (node for node in nodes if node.tag == "img" and node.get_attribute("height") == "1"), None
        )
        return (
            int(spacer.attrs["width"][:4]) if spacer and spacer.get_attribute("width").isdecimal() else None
        )


def _is_same_component(node: Node, other: Node) -> bool:
    if node.tag != other.tag:
        return False
    classes = set(node.get_attribute("class").split())
    return (
        node.tag in ("li", "article", "details")
        or "-" in node.tag
        or not classes.isdisjoint(other.get_attribute("class").split())
    )


def _convert_to_depths(indents: list[float | None]) -> list[int]:
    """A post is a reply to the nearest earlier post with a smaller indent, in any unit."""
    if indents[0] is None and None not in indents[1:] and len(indents) > 2:
        indents = [indents[1], *indents[1:]]  # The opening post has other markup.
    depths: list[int] = []
    stack: list[float] = []
    for indent in indents:
        while stack and stack[-1] >= (indent or 0):
            stack.pop()
        depths.append(len(stack))
        stack.append(indent or 0)
    return depths
