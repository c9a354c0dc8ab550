"""Score blocks by whether trafilatura keeps them as content."""

import logging
import re
import warnings

from lxml import etree
from lxml.html import HtmlElement

from ..dom.node import ATOMIC_TAGS, BLOCK_TAGS, HEADING_TAGS, Node, make_word_set
from ..dom.tree import HTML_PARSER

with warnings.catch_warnings():
    # Its downloader, which is unused, warns on import about a missing proxy library.
    warnings.simplefilter("ignore")
    import trafilatura
    from trafilatura.settings import Extractor

MAX_ATOMIC_SIZE = 3000
MAX_BLOCK_COUNT = 3000
"""trafilatura's run time is superlinear, so a page with more blocks is extracted by structure alone."""

EXTRACTOR_NAME = f"trafilatura {trafilatura.__version__}"
logging.getLogger("trafilatura").setLevel(logging.ERROR)  # An empty result does not warrant a warning.
_OPTIONS = Extractor(output_format="python", fast=True, comments=False, tables=True)
_CONTAINER_TOKENS = make_word_set("article post entry story content body text main")
_BLOCK_MARKER = re.compile(r"#(\d+)#")
_KEPT_ATTRIBUTES = ("class", "id", "role", "itemprop")
_NON_PRINTABLE_ASCII = re.compile(r"[^ -~]")
_TAG_REPLACEMENTS = {
    "figure": "div",
    "form": "div",
    "aside": "div",
    "details": "div",
    "header": "div",
    "body": "div",
}


def assign_trafilatura_scores(body: Node) -> bool:
    """Set `trafilatura_score` on every node under `body`. Return False if it has too many blocks.

    trafilatura decides by markup, text length and link density. It therefore receives only the blocks, each
    containing a numbered marker padded to the length of its text. The markers in its output identify exactly
    the blocks that it kept.
    """
    if (
        sum(1 for node in body.iter_nodes(lambda node: not is_scored_unit(node)) if node.text_size)
        > MAX_BLOCK_COUNT
    ):
        return False
    candidates: list[Node] = []
    root = HTML_PARSER.makeelement("html")
    _append_proxy_element(etree.SubElement(root, "body"), body, candidates)
    result = trafilatura.bare_extraction(root, options=_OPTIONS)
    if result is None or isinstance(result, dict):
        return True
    for index in set(_BLOCK_MARKER.findall(" ".join(result.body.itertext()))):
        kept_block = candidates[int(index)]
        for node in kept_block.iter_blocks():
            node.trafilatura_score = node.text_size
        for node in kept_block.iter_ancestors():
            node.trafilatura_score += kept_block.text_size
    return True


def is_scored_unit(node: Node) -> bool:
    """Return whether `node` is scored as a unit."""
    return node.is_leaf or (node.tag in ATOMIC_TAGS and node.text_size < MAX_ATOMIC_SIZE)


def _append_proxy_element(parent: HtmlElement, node: Node, candidates: list[Node]) -> None:
    is_candidate = is_scored_unit(node)
    children = [] if is_candidate else [child for child in node.get_child_nodes() if child.text_size]
    if (
        len(children) == 1
        and node.tag in ("div", "a", "span")
        and node.name_tokens.isdisjoint(_CONTAINER_TOKENS)
    ):
        _append_proxy_element(parent, children[0], candidates)
        return
    tag = _TAG_REPLACEMENTS.get(node.tag, node.tag if node.tag in BLOCK_TAGS else "div")
    if is_candidate and (node.tag in ATOMIC_TAGS or (tag == "div" and node.non_link_size > 80)):
        tag = "p" if node.non_link_size > node.link_size else "div"
    attrs = {
        name: _NON_PRINTABLE_ASCII.sub(" ", node.attrs[name])
        for name in _KEPT_ATTRIBUTES
        if name in node.attrs
    }
    element = etree.SubElement(parent, tag, {} if tag == "p" or tag in HEADING_TAGS else attrs)
    for child in children:
        _append_proxy_element(element, child, candidates)
    if not is_candidate:
        return
    block_marker = f"#{len(candidates)}#"
    candidates.append(node)
    # Text sizes exclude spaces, which are about a sixth of a text.
    link_size = 0 if node.tag in HEADING_TAGS or node.link_size * 3 < node.text_size else node.link_size
    non_link_size = node.text_size - link_size
    if non_link_size:
        element.text = block_marker.ljust(non_link_size * 6 // 5, "x")
    if link_size:
        etree.SubElement(element, "a", href="/").text = ("" if non_link_size else block_marker).ljust(
            link_size * 6 // 5, "x"
        )
