"""Remove what forum software inserts into the body of a post: signatures, controls, adverts and edit notes."""

import re
from itertools import islice

from ..dom.node import HEADING_TAGS, Node, make_word_set
from .boilerplate import is_semantic_boilerplate
from .post_markers import SIGNATURE_TOKENS

_BOILERPLATE_TOKENS = SIGNATURE_TOKENS | make_word_set(
    "actions reactions buttons controls likes postedit lastedited adsbygoogle advert advertisement"
)
_LINK_PREVIEW_TOKENS = make_word_set("onebox unfurl linkpreview")
_QUOTE_CLASSES = make_word_set("quote quotebox bbcode_quote bbc_quote Quote UserQuote")
_MAX_LABEL_SIZE = 160
_CONTROL_LABEL = re.compile(
    r"code: ?(select all|\[select\])|click to (expand|shrink|collapse)\W*"
    r"|(advertisements?|sponsored links?)( [-–(].{0,50})?",
    re.I,
)
_QUOTE_LABEL = re.compile(r"quote:?|expand|show more", re.I)
_EDIT_TIME = (
    r"(on |at )?\(?(\d+[-/.:]\d|(\w+,? )?[A-Z][a-z]+\.? \d|\d+ [A-Z][a-z]{2}|\w+ \w+ ago"
    r"|([A-Z][a-z]+|yesterday|today),? at \d)"
)
_EDIT_NOTE = re.compile(
    rf"\W*((Last [Ee]dit(ed)?|(This post has been|Post) edited)( by .{{1,60}}?)?[:;,]? {_EDIT_TIME}"
    rf"|Edited {_EDIT_TIME}[^.!?]{{0,30}} by \S|Last edited( by a moderator)?:$)"
)
"""The software's note has a date. An author's own "Edited to add" or "Edit:" does not match."""


def clean_post_body(body: Node, byline_nodes: set[Node]) -> None:
    for node in islice(body.iter_nodes(lambda node: node.tag not in ("pre", "code")), 1, None):
        if (
            node in byline_nodes
            or node.name_tokens & _BOILERPLATE_TOKENS
            or is_semantic_boilerplate(node)
            or _is_generated_label(node, body)
        ):
            node.remove_subtree()
        elif not node.is_block:
            continue
        elif node.name_tokens & _LINK_PREVIEW_TOKENS or {"link", "preview"} <= node.name_tokens:
            _reduce_link_preview(node)
        elif _is_untagged_quote(node, body):
            node.tag = "blockquote"


def _is_generated_label(node: Node, body: Node) -> bool:
    if not (node.is_block and node.is_leaf and 0 < node.text_size < min(_MAX_LABEL_SIZE, body.text_size)):
        return False
    if node.tag in ("pre", "td", "th", "li") or node.tag in HEADING_TAGS:
        return False
    text = node.get_text()
    if _QUOTE_LABEL.fullmatch(text):
        return node.tag != "p" and (node.parent or node).tag == "blockquote"
    return bool(_CONTROL_LABEL.fullmatch(text) or _EDIT_NOTE.match(text))


def _reduce_link_preview(card: Node) -> None:
    """Keep only the linked title, since the rest is not the author's text. An embedded code excerpt is kept."""
    leaves = card.get_leaves()
    links = [leaf for leaf in leaves if leaf.link_size]
    if not links or any(leaf.tag == "pre" for leaf in leaves):
        return
    title = next((leaf for leaf in links if leaf.tag in HEADING_TAGS), links[0])
    title.tag = "p"
    for node in card.iter_blocks():
        if not title.is_within(node):
            node.remove_subtree()


def _is_untagged_quote(node: Node, body: Node) -> bool:
    """A `div` is a quote if its class or its first child says so."""
    if node.tag != "div" or node.text_size == body.text_size:
        return False
    children = [] if node.is_leaf else node.get_child_nodes()
    has_label = len(children) == 2 and children[0].text_size == 6 and children[0].get_text() == "Quote:"
    return (
        (has_label or not _QUOTE_CLASSES.isdisjoint(node.get_attribute("class").split()))
        and (node.parent or node).tag != "blockquote"
        and all(block.tag != "blockquote" for block in node.iter_blocks())
    )
