"""Attach each footnote to its markers, so that the note is written exactly when one of them is."""

import re
from collections import Counter, defaultdict
from itertools import count, islice, takewhile
from urllib.parse import unquote

from lxml.html import HtmlElement

from ...urls import parse_url
from .node import HEADING_TAGS, Node, make_word_set

MAX_NOTE_SIZE = 10_000
NOTES_HEADING = "notes heading"
"""Marks a heading whose section held only footnotes. No HTML attribute can have this name."""

_LABEL = re.compile(r"[\[(]?\s*((?:[A-Za-z]{1,8} ?)?\d{1,4}|[a-zA-Z]|[ivx]{1,5}|[*†‡§]{1,3})\s*[\]).:]?")
_NOTE_NAME = re.compile(
    r"foot-?note|end-?note|side-?note|noteref|cite_note|(?<![a-z])(?:fn|ftn|edn)(?![a-z])", re.I
)
_BACKLINK_NAME = re.compile(r"back-?(?:link|ref)|footnote-(?:back|return)|reversefootnote")
_INLINE_NOTE_CLASSES = make_word_set("ltx_note sidenote marginnote footnote")
_LABEL_CLASSES = make_word_set("ltx_note_mark ltx_tag_note ltx_note_type sidenote-number margin-toggle")
_NOTES_TITLE = re.compile(r"(?:foot|end)?notes?:?|references|citations|sources", re.I)


def has_footnotes(element: HtmlElement) -> bool:
    return any(
        _NOTE_NAME.search(item.get("id", ""))
        for item in element.iter("li", "p", "div", "aside")
        if "id" in item.attrib
    )


def attach_footnotes(nodes: list[Node], page_url: str) -> None:
    """Set `footnote` on the markers among `nodes`, and remove the linked notes from the tree."""
    anchors: dict[str, tuple[int, Node]] = {}
    links: list[tuple[int, Node]] = []
    inline_notes: list[Node] = []
    for index, node in enumerate(nodes):
        attrs = node.attrs
        if "id" in attrs:
            anchors.setdefault(attrs["id"], (index, node))
        if node.tag == "a":
            if "name" in attrs:
                anchors.setdefault(attrs["name"], (index, node))
            if 0 < node.text_size < 16 and "#" in attrs.get("href", ""):
                links.append((index, node))
        elif "note" in attrs.get("class", "") and _is_inline_note(node):
            inline_notes.append(node)
    markers_by_target: dict[Node, list[Node]] = defaultdict(list)
    for index, link in links:
        target_index, target = anchors.get(_get_fragment(link, page_url), (0, None))
        # A link to an earlier element is a backlink, unless it declares otherwise.
        if target and (target_index > index or link.role == "doc-noteref") and _is_marker(link, target):
            markers_by_target[target].append(link)
    notes = _find_notes(markers_by_target)
    labels = _Labels([_get_label(markers[0]) for markers, _ in notes])
    for markers, blocks in notes:
        footnote = labels.claim_label(_get_label(markers[0])), blocks
        _remove_labels(blocks, markers)
        for marker in markers:
            _expand_marker(marker).footnote = footnote
    _remove_notes([blocks for _, blocks in notes])
    for node in inline_notes:
        if node.is_attached() and not any(part.footnote for part in node.iter_nodes()):
            _attach_inline_note(node, labels)


class _Labels:
    """Keeps the page's labels where they are unique and valid in Markdown, and numbers the other notes."""

    def __init__(self, reserved: list[str]) -> None:
        self._reserved, self._claimed = set(reserved), set[str]()
        self._numbers = map(str, count(1))

    def claim_label(self, label: str) -> str:
        if not label[:1].isalnum() or label.lower() in self._claimed:
            label = next(n for n in self._numbers if n not in self._reserved and n not in self._claimed)
        self._claimed.add(label.lower())
        return label


def _get_label(node: Node) -> str:
    match = _LABEL.fullmatch(node.get_text()) if node.text_size < 16 else None
    return match[1].replace(" ", "-") if match else ""


def _get_fragment(link: Node, page_url: str) -> str:
    """Return the fragment of a link to the page itself, or an empty string."""
    path, _, fragment = link.get_attribute("href").partition("#")
    if path and not (
        (url := parse_url(path, page_url)) and url.href.split("?")[0] == re.split("[?#]", page_url)[0]
    ):
        return ""
    return unquote(fragment)


def _is_marker(link: Node, target: Node) -> bool:
    if not _get_label(link) or any(node.tag == "h1" for node in islice(link.iter_ancestors(), 3)):
        return False  # The title is not part of the text, so its note stays where it is.
    parent = link.parent or link
    names = " ".join([*link.attrs, *link.attrs.values(), target.get_attribute("class")])
    return bool(
        _NOTE_NAME.search(names)
        or parent.tag == "sup"
        or any(child.tag == "sup" for child in link.get_child_nodes())
        or (link.get_text().startswith("[") and _get_label(link).isdigit() and parent.non_link_size)
    )


def _find_notes(markers_by_target: dict[Node, list[Node]]) -> list[tuple[list[Node], list[Node]]]:
    """Return the markers and the blocks of each note. A block that holds several targets is no note."""
    target_counts = Counter(
        node for target in markers_by_target for node in (target, *target.iter_ancestors())
    )
    notes: list[tuple[list[Node], list[Node]]] = []
    for target, markers in markers_by_target.items():
        blocks = _find_note_blocks(target, target_counts)
        if (
            0 < sum(block.text_size for block in blocks) < MAX_NOTE_SIZE
            and sum(target_counts[block] for block in blocks) == 1
            and not any(marker.is_within(block) for marker in markers for block in blocks)
            and not any(
                node.tag in HEADING_TAGS and not _get_label(node)
                for block in blocks
                for node in block.iter_blocks()
            )
        ):
            # A link with other words, as in "see note 3", stays a link.
            label = min(map(_get_label, markers), key=len)
            notes.append(([marker for marker in markers if _get_label(marker) == label], blocks))
    return notes


def _find_note_blocks(target: Node, target_counts: Counter[Node]) -> list[Node]:
    """Return the note that `target` is, starts, or labels."""
    block = target
    while not block.is_block and block.parent:
        if block.text_size > 15 and _NOTE_NAME.search(block.get_attribute("class")):
            return [block]  # A sidenote within its paragraph.
        preceding = takewhile(lambda child, block=block: child is not block, block.parent.children)
        if sum(len(child.strip()) if isinstance(child, str) else child.text_size for child in preceding) > 15:
            return []
        block = block.parent
    parent = block.parent
    if parent is None:
        return []
    is_label = not block.text_size or bool(_get_label(block))
    is_first = next(child for child in parent.children if isinstance(child, Node)) is block
    is_wrapper = parent.tag in ("li", "tr") or "footnote" in parent.name_tokens - block.name_tokens
    if is_first and target_counts[parent] == 1 and (is_wrapper or (is_label and len(parent.children) == 2)):
        return [parent]
    if is_label and block.tag != "li":
        index = parent.children.index(block)
        return [node for node in parent.children[index : index + 2] if isinstance(node, Node)]
    return [block]


def _remove_labels(blocks: list[Node], markers: list[Node]) -> None:
    """Remove the number with which the note starts, and its links back to `markers`."""
    label = _get_label(markers[0])
    marker_ids = {
        "#" + node.attrs[name]
        for marker in markers
        for node in (*marker.iter_nodes(), *islice(marker.iter_ancestors(), 2))
        for name in ("id", "name")
        if name in node.attrs and not node.is_block
    }
    for block in blocks:
        leading = True
        for node in block.iter_nodes():
            href = node.get_attribute("href")
            is_backlink = href[href.find("#") :] in marker_ids or _BACKLINK_NAME.search(
                f"{node.role} {node.get_attribute('class')}"
            )
            if (is_backlink and node.text_size < 200) or (leading and _get_label(node) == label):
                node.remove_subtree()
                leading = False
            elif leading and node.children and isinstance(text := node.children[0], str) and text.strip():
                prefix = re.match(rf"\s*[\[(]?{re.escape(label)}(?:[\])]|[.:]\s)", text)
                node.children[0] = text[prefix.end() :] if prefix and block.tag != "li" else text
                leading = False
        for leaf in block.get_leaves()[:1]:
            _strip_label_punctuation(leaf)
    blocks[:] = [block for block in blocks if not block.is_removed]


def _strip_label_punctuation(leaf: Node) -> None:
    """Remove what surrounded a removed label, as in `[1]` or `1.`."""
    for index, child in enumerate(leaf.children[:4]):
        if isinstance(child, str):
            leaf.children[index] = rest = re.sub(r"^\s*(?:\[$|[\]).:](?=\s|$))", "", child)
            if rest.strip():
                return
        elif child.text_size and not child.is_removed:
            return


def _expand_marker(link: Node) -> Node:
    """Return the outermost inline element that holds only `link`, and remove the brackets around it."""
    marker = link
    while (parent := marker.parent) and not parent.is_block and _get_label(parent) == _get_label(link):
        marker = parent
    siblings: list[Node | str] = parent.children if parent and marker in parent.children else [marker]
    index = siblings.index(marker)
    match siblings[max(index - 1, 0) : index + 2]:
        case [str(before), _, str(after)] if before[-1:] + after[:1] in ("[]", "()"):
            siblings[index - 1], siblings[index + 1] = before[:-1], after[1:]
        case _:
            pass
    return marker


def _remove_notes(notes: list[list[Node]]) -> None:
    parents = dict.fromkeys(block.parent for blocks in notes for block in blocks if block.parent)
    for parent in parents:
        if parent.tag == "ol" and "start" not in parent.attrs:  # The remaining items keep their numbers.
            items = (child for child in parent.children if isinstance(child, Node) and child.tag == "li")
            for number, item in enumerate(items, 1):
                item.attrs.setdefault("value", str(number))
    for blocks in notes:
        for block in blocks:
            block.remove_subtree()
    for blocks in notes:
        if blocks and blocks[0].is_block and blocks[0].parent in parents:
            del parents[blocks[0].parent]
            _mark_empty_heading(blocks[0])


def _mark_empty_heading(note: Node) -> None:
    """Mark the heading before the removed `note`, if no text remains under it."""
    node = note
    while node.parent and not node.parent.text_size:
        node = node.parent
    siblings = [
        child for child in (node.parent.children if node.parent else [node]) if isinstance(child, Node)
    ]
    index = siblings.index(node)
    previous, following = (
        next((sibling for sibling in part if sibling.text_size and not sibling.is_removed), None)
        for part in (siblings[:index][::-1], siblings[index + 1 :])
    )
    if previous is None or previous.text_size > 50 or len(previous.get_leaves()) != 1:
        return
    is_title = previous.get_leaves()[0].tag in HEADING_TAGS or _NOTES_TITLE.fullmatch(previous.get_text())
    if is_title and (following is None or following.get_leaves()[0].tag in HEADING_TAGS):
        previous.attrs[NOTES_HEADING] = ""


def _is_inline_note(node: Node) -> bool:
    return (
        not node.is_block
        and not _INLINE_NOTE_CLASSES.isdisjoint(node.get_attribute("class").split())
        and 0 < node.text_size < (node.parent or node).text_size
        and not _get_label(node)
    )


def _attach_inline_note(node: Node, labels: _Labels) -> None:
    """Make `node`, a note in the middle of its sentence, the marker of its own content."""
    siblings = node.parent.children if node.parent else [node]
    index = siblings.index(node)
    preceding = [child for child in siblings[max(index - 4, 0) : index] if isinstance(child, Node)]
    label = ""
    for part in (*preceding, *node.iter_nodes()):
        if not _LABEL_CLASSES.isdisjoint(part.get_attribute("class").split()) and part.text_size < 16:
            label = label or _get_label(part)
            part.remove_subtree()
    content = Node("p", {}, None)
    content.children, content.text_size = node.children, node.text_size
    node.footnote = labels.claim_label(label), [content]
