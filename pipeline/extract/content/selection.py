"""Select the main content: trafilatura's scores and the structure locate it, and the classifier refines it."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ..dom.builder import Dom
from ..dom.node import ATOMIC_TAGS, HEADING_TAGS, Node, make_word_set
from .boilerplate import is_main_landmark
from .duplicates import remove_duplicates
from .metadata import Metadata
from .trafilatura_scores import EXTRACTOR_NAME, assign_trafilatura_scores
lazy from .classifier import classify_content  # Small pages, manuals and threads need no NumPy.

MIN_LEAD_SIZE = 60
_MAX_ROW_DEPTH = 3

_COPYRIGHT_NOTICE = re.compile(r"©|copyright\b|\(c\) \d", re.I)
_API_OPERATION = re.compile(r"(GET|POST|PUT|PATCH|DELETE) ?/")
_ARTICLE_TOKENS = make_word_set("article post entry blog story rich")
_BODY_TOKENS = make_word_set("body content text")


class Selection(NamedTuple):
    content: list[Node]
    extractor: str
    """What selected the content."""
    omitted_texts: Sequence[str] = ()


def find_main_region(body: Node, heading: Node | None = None) -> Node:
    """Return the largest main landmark if it has at least half of the non-link text, otherwise `body`.

    Of several landmarks, one with `heading` and an article is preferred: another may hold longer comments.
    """
    landmarks = [node for node in body.iter_blocks() if is_main_landmark(node)]
    if heading and (titled := next((node for node in landmarks if heading.is_within(node)), None)):
        has_rival = any(not node.is_within(titled) for node in landmarks)
        if has_rival and sum(leaf.is_prose for leaf in titled.get_leaves()) > 2:
            return titled
    best = max(landmarks, key=lambda node: node.text_size, default=body)
    return best if best.non_link_size * 2 >= body.non_link_size else body


def select_content(dom: Dom, metadata: Metadata, suspects: list[Node]) -> Selection:
    """`suspects` are the blocks that were removed for their names."""
    body, heading = dom.body, metadata.heading
    is_scored = assign_trafilatura_scores(body)
    region = find_main_region(body, heading)
    container = _find_scored_container(region)
    if (dom.is_small and region is not body) or _is_too_narrow(container, region):
        container = region
    container = _expand_container(_join_split_parts(container), heading)
    extractor = f"structure + {EXTRACTOR_NAME}" if container.text_size < region.text_size else "structure"
    # Reference pages, detected by their code elements, are intentionally terse and repetitive.
    is_reference = _has_code(container)
    min_size = 0 if dom.is_small or is_reference else MIN_LEAD_SIZE
    content = [*_find_lead_blocks(body if dom.is_small else region, heading, container, min_size), container]
    if dom.is_small:
        return Selection(content + _find_trailing_blocks(container), extractor)
    if not is_reference:
        remove_duplicates(content)
    # The classifier gains nothing on manuals, and would drop their indexes and cross-references.
    is_manual = is_reference and not metadata.published
    if is_scored and not is_manual and (revision := classify_content(body, content, suspects, metadata)):
        return Selection(
            revision.content, f"structure + {EXTRACTOR_NAME} + classifier", revision.omitted_texts
        )
    return Selection(content, extractor)


def _is_too_narrow(container: Node, region: Node) -> bool:
    """trafilatura favours paragraphs, so on a list of links it selects only the adjacent description."""
    if container.non_link_size < region.non_link_size * 0.5:
        return True
    if _is_marked_as_article(container) or _has_code(container):
        return False
    return _get_size_without_menus(container) < _get_size_without_menus(region) * 0.5


def _get_size_without_menus(node: Node) -> int:
    return sum(
        leaf.text_size
        for leaf in node.get_leaves()
        if leaf.non_link_size or leaf.text_size > 30 or leaf.tag in HEADING_TAGS
    )


def _has_code(node: Node) -> bool:
    return any(
        descendant.tag in ("pre", "code")
        or (descendant.tag == "button" and _API_OPERATION.match(descendant.get_text()))
        for descendant in node.iter_nodes()
    )


def _find_trailing_blocks(container: Node) -> list[Node]:
    """Return the text blocks after `container`. On a small page they are content: a reply, an update, a frame."""
    following: list[Node] = []
    for node in (container, *container.iter_ancestors()):
        siblings = node.parent.get_child_nodes() if node.parent else [node]
        following += siblings[siblings.index(node) + 1 :]
    return [
        node
        for node in following
        if node.non_link_size > node.link_size and not _COPYRIGHT_NOTICE.match(node.get_text())
    ]


def _find_scored_container(node: Node) -> Node:
    """Return the smallest container that has nearly all of the trafilatura score."""
    total_score = node.trafilatura_score
    while total_score and not node.is_leaf:
        best = max(node.get_child_nodes(), key=lambda child: child.trafilatura_score)
        if (
            best.trafilatura_score < total_score * (0.8 if _is_marked_as_article(best) else 0.95)
            or best.is_leaf
            or best.tag in ATOMIC_TAGS
        ):
            break
        node = best
    return node


def _is_marked_as_article(node: Node) -> bool:
    has_article_name = node.name_tokens & _ARTICLE_TOKENS and node.name_tokens & _BODY_TOKENS
    return bool(has_article_name) or node.tag == "article" or node.get_attribute("itemprop") == "articleBody"


def _expand_container(container: Node, heading: Node | None) -> Node:
    """Expand `container` to include sibling paragraphs, code and sections that continue its text."""
    for ancestor in container.iter_ancestors():
        if is_main_landmark(container) or (
            container.tag == "article" and heading and heading.is_within(container)
        ):
            break
        siblings = [
            node for node in ancestor.get_child_nodes() if node.text_size and not container.is_within(node)
        ]
        if any(_is_continuation(node, container) for node in siblings):
            container = ancestor
        elif siblings:
            break
    return container


def _join_split_parts(container: Node) -> Node:
    """Return the ancestor that has the other parts of a text which adverts split into rows of the same markup."""
    if not (class_name := container.get_attribute("class")):
        return container
    for row in islice(container.iter_ancestors(), _MAX_ROW_DEPTH):
        if row.tag == "article" or is_main_landmark(row) or not row.parent:
            break
        other_rows = (
            node
            for node in row.parent.get_child_nodes()
            if node is not row and (node.tag, node.name_tokens) == (row.tag, row.name_tokens)
        )
        if any(
            part.get_attribute("class") == class_name
            and any(child.tag == "p" and child.is_prose for child in part.get_child_nodes())
            for other_row in other_rows
            for part in other_row.iter_blocks()
        ):
            return row.parent
    return container


def _is_continuation(node: Node, container: Node) -> bool:
    if node.tag in ("p", "pre", "table", "details", "h2", "h3") or node.role == "tabpanel":
        return node.non_link_size > node.link_size
    if "toc" in node.name_tokens:
        return True
    is_similar = (
        node.tag == container.tag
        and node.get_attribute("class") == container.get_attribute("class")
        and (node.tag == "section" or bool(node.get_attribute("class")))
    )
    return (
        is_similar and (node.non_link_size > node.link_size or node.get_leaves()[0].tag in HEADING_TAGS)
    ) or any(descendant.tag == "pre" for descendant in node.iter_blocks())


def _find_lead_blocks(body: Node, heading: Node | None, container: Node, min_size: int) -> list[Node]:
    """Return `heading` and the summary blocks between it and `container`."""
    if not heading or not heading.is_attached() or heading.is_within(container):
        return []
    lead: list[Node] = []
    for node in body.iter_nodes(
        lambda node: (
            not node.is_leaf
            and node is not heading
            and (node.tag not in ATOMIC_TAGS or container.is_within(node))
        )
    ):
        if node is container:
            return lead
        is_atomic = node.is_leaf or (node.tag in ATOMIC_TAGS and not container.is_within(node))
        if node is heading or (lead and is_atomic and node.non_link_size > max(min_size, node.link_size)):
            lead.append(node)
    return []
