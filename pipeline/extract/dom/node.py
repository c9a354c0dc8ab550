"""A compact tree of the visible elements, with text sizes aggregated on each node."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from ..encoding import sanitize_text


def make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


HEADING_TAGS = make_word_set("h1 h2 h3 h4 h5 h6")
BLOCK_TAGS = HEADING_TAGS | make_word_set(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption "
    "figure footer form header hgroup hr legend li main menu nav ol p pre section summary table tbody td "
    "tfoot th thead tr ul"
)
ATOMIC_TAGS = make_word_set("ul ol dl table blockquote")
"""Elements that are kept or removed as a unit."""
ANONYMOUS_BLOCK_TAG = "#run"
"""The tag of an anonymous block that wraps inline content between blocks."""
STRUCK_ATTRIBUTE = "struck through"
"""Marks a leaf that CSS strikes through. No HTML attribute can have this name."""

PRICE_PATTERN = re.compile(r"[$€£¥₹]|\d[.,]\d\d\b")

_NOTE_TOKENS = make_word_set(
    "admonition admonitionblock callout note notecard warning tip caution danger important hint"
)
_NO_TOKENS = frozenset[str]()
_NAME_TOKEN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Build tools add hashes to class names, and a hash may contain a word such as "ad".
_BUILD_HASH = re.compile(
    r"(?<![^\W_])(?=[a-zA-Z]*\d+[a-zA-Z])[^\W_]+|(?<=_)(?![A-Z]?[a-z]+\b)[a-zA-Z\d]{5,6}\b"
)
_BUILD_HASH_HINT = re.compile(r"\d[a-zA-Z]|_[a-zA-Z\d]{5,6}\b")
# These classes describe a state, a taxonomy or a utility value instead of the element's role.
_NON_SEMANTIC_CLASS = re.compile(r"(has|with|no|is|not|tag|category|js-no)-|.*[:\[]")
_STATE_SUFFIX = re.compile(r"[-_](has|with|without|no)[-_].*|(?<=[a-z])(Has|With|Without|No)[A-Z].*")


@lru_cache(maxsize=8192)
def tokenize_names(names: str) -> frozenset[str]:
    """Split classes and ids into words: `postBody share-bar` gives post, body, share and bar."""
    return _NO_TOKENS.union(*map(_tokenize_name, names.split()))


@lru_cache(maxsize=8192)
def _tokenize_name(name: str) -> tuple[str, ...]:
    if _NON_SEMANTIC_CLASS.match(name):
        return ()
    name = _STATE_SUFFIX.sub("", name)
    unhashed = _BUILD_HASH.sub(" ", name) if _BUILD_HASH_HINT.search(name) else name
    return tuple(map(str.lower, _NAME_TOKEN.findall(unhashed)))


def compute_text_size(text: str) -> int:
    """Return the length without whitespace. Multi-byte characters weigh more, since each carries more information."""
    compact = "".join(text.split())
    if compact.isascii():
        return len(compact)
    compact = sanitize_text(compact)
    return (len(compact) + len(compact.encode())) // 2


class Node:
    """An element. Its children are either all blocks, or all inline nodes and strings (a leaf)."""

    __slots__ = (
        "_reversed_children", "attrs", "children", "footnote", "is_block", "is_leaf", "is_removed", "link_size",
        "name_tokens", "parent", "role", "tag", "text_size", "trafilatura_score",
    )  # fmt: skip

    def __init__(self, tag: str, attrs: dict[str, str], parent: Node | None) -> None:
        self.tag = tag
        self.attrs = attrs
        self.parent = parent
        self.children: list[Node | str] = []
        self._reversed_children: Sequence[Node] = ()
        self.role = attrs.get("role")
        self.name_tokens = tokenize_names(attrs["class"]) if "class" in attrs else _NO_TOKENS
        if "id" in attrs:
            self.name_tokens |= tokenize_names(attrs["id"])
        self.is_block = tag in BLOCK_TAGS or tag == ANONYMOUS_BLOCK_TAG
        self.is_leaf = True
        self.is_removed = False
        self.text_size = 0
        self.link_size = 0
        """The part of `text_size` that is link text."""
        self.trafilatura_score = 0
        """The part of `text_size` that trafilatura kept."""
        self.footnote: tuple[str, list[Node]] | None = None
        """The label and the blocks of the note for which this node is a marker."""

    def get_attribute(self, name: str) -> str:
        return self.attrs.get(name, "")

    @property
    def non_link_size(self) -> int:
        return self.text_size - self.link_size

    @property
    def is_prose(self) -> bool:
        """Whether a leaf is as long as a sentence or two, and not mainly links."""
        return self.non_link_size > max(60, self.link_size)

    def get_child_nodes(self) -> list[Node]:
        return [child for child in self.children if isinstance(child, Node) and not child.is_removed]

    def iter_nodes(self, should_descend: Callable[[Node], bool] | None = None) -> Iterator[Node]:
        """Yield this node and its descendants in document order, skipping removed ones.

        The caller may remove nodes during iteration.
        """
        stack: list[Node] = [self]
        while stack:
            node = stack.pop()
            if node.is_removed and node is not self:
                continue
            yield node
            if (
                node._reversed_children
                and (node is self or not node.is_removed)
                and (should_descend is None or should_descend(node))
            ):
                stack.extend(node._reversed_children)

    def iter_blocks(self) -> Iterator[Node]:
        """Like `iter_nodes`, but stop at leaves. The loop is duplicated because this is the hot path."""
        yield self
        stack = [] if self.is_leaf else list(self._reversed_children)
        while stack:
            node = stack.pop()
            if not node.is_removed:
                yield node
                if not node.is_leaf and not node.is_removed:
                    stack += node._reversed_children

    def get_leaves(self) -> list[Node]:
        return [node for node in self.iter_blocks() if node.is_leaf and node.text_size]

    def iter_ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def is_within(self, other: Node) -> bool:
        return self is other or other in self.iter_ancestors()

    def is_attached(self) -> bool:
        return not self.is_removed and not any(node.is_removed for node in self.iter_ancestors())

    def get_raw_text(self) -> str:
        parts = [
            child if isinstance(child, str) else child.get_raw_text()
            for child in self.children
            if isinstance(child, str) or not child.is_removed
        ]
        return f" {''.join(parts)} " if self.is_block or self.tag == "br" else "".join(parts)

    def get_text(self) -> str:
        return " ".join(sanitize_text(self.get_raw_text()).split())

    def remove_subtree(self) -> None:
        if self.is_removed:
            return
        self.is_removed = True
        for node in self.iter_ancestors():
            node.text_size -= self.text_size
            node.link_size = min(node.text_size, max(0, node.link_size - self.link_size))
            node.trafilatura_score -= self.trafilatura_score
            if node.is_removed:
                break

    def restore_subtree(self) -> None:
        """Undo `remove_subtree`."""
        self.is_removed = False
        for node in self.iter_ancestors():
            node.text_size += self.text_size
            node.link_size += self.link_size
            if node.is_removed:
                break

    def finalize_children(self) -> None:
        """Sum the children's text sizes and wrap inline content between blocks. Call after adding all children."""
        elements: list[Node] = []
        for child in self.children:
            if isinstance(child, Node):
                elements.append(child)
                self.text_size += child.text_size
                self.link_size += child.link_size
                if child.is_block:
                    self.is_leaf = False
            elif not child.isspace():
                self.text_size += compute_text_size(child)
        if self.tag == "a" and "href" in self.attrs:
            self.link_size = self.text_size
        if not self.is_leaf:
            self.is_block = True
            elements = self._wrap_inline_content()
            self.children = [*elements]
        if elements:
            elements.reverse()
            self._reversed_children = elements

    def _wrap_inline_content(self) -> list[Node]:
        children: list[Node] = []
        wrappers: list[Node] = []
        for child in self.children:
            if isinstance(child, Node) and child.is_block:
                children.append(child)
                continue
            if not wrappers or children[-1] is not wrappers[-1]:
                if isinstance(child, str) and child.isspace():
                    continue
                wrappers.append(Node(ANONYMOUS_BLOCK_TAG, {}, self))
                children.append(wrappers[-1])
            wrappers[-1].children.append(child)
            if isinstance(child, Node):
                child.parent = wrappers[-1]
        for wrapper in wrappers:
            wrapper.finalize_children()
        return children


def make_text_node(tag: str, text: str) -> Node:
    node = Node(tag, {}, None)
    node.children.append(text)
    node.finalize_children()
    return node


def is_note(node: Node) -> bool:
    return node.tag in ("aside", "div", "section") and (
        node.role in ("note", "doc-tip", "doc-notice") or not _NOTE_TOKENS.isdisjoint(node.name_tokens)
    )


def is_in_sentence(node: Node) -> bool:
    """Return whether `node` is inline and followed by words, in a block that ends with sentence punctuation."""
    parent = node.parent
    if node.is_block or parent is None or parent.text_size > 1000 or len(parent.children) > 50:
        return False
    following_text = [
        child for child in parent.children[parent.children.index(node) :] if isinstance(child, str)
    ]
    return any(map(str.isalnum, "".join(following_text))) and parent.get_text().endswith(
        (".", "!", "?", "。")
    )
