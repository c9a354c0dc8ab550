"""Shorten the long quotes with which a post repeats an earlier post of the same page."""

import textwrap

from ..dom.node import Node

_MIN_REPEATED_SIZE = 120
_EXCERPT_CHARS = 80
_MAX_SEARCHED_CHARS = 100_000


def shorten_repeated_quotes(bodies: list[Node]) -> None:
    """Keep each quote's attribution, its opening words, and any text that no earlier body has."""
    earlier_text = ""
    for body in bodies:
        blocks = list(body.iter_nodes(lambda node: not node.is_leaf and node.tag != "blockquote"))
        for quote in blocks:
            if quote.tag == "blockquote" and quote.text_size > _MIN_REPEATED_SIZE:
                _shorten_quote(quote, earlier_text)
        own_text = " ".join(node.get_text() for node in blocks if node.is_leaf and node.tag != "blockquote")
        earlier_text = f"{earlier_text} {own_text}"[-_MAX_SEARCHED_CHARS:]


def _shorten_quote(quote: Node, earlier_text: str) -> None:
    repeated = [leaf for leaf in quote.get_leaves() if leaf.get_text() in earlier_text]
    if sum(leaf.text_size for leaf in repeated) <= _MIN_REPEATED_SIZE or repeated[0].tag == "pre":
        return
    first, *others = repeated
    text = " ".join(leaf.get_text() for leaf in repeated)
    first.children = [textwrap.wrap(text[: 2 * _EXCERPT_CHARS], _EXCERPT_CHARS)[0] + " …"]
    first.text_size = first.link_size = 0
    first.finalize_children()
    for leaf in others:
        leaf.remove_subtree()
