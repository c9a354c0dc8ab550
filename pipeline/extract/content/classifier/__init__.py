"""The trained classifier that decides which blocks of a page are its content."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ...dom.images import is_content_image
from ...dom.node import ATOMIC_TAGS, HEADING_TAGS, Node, make_word_set
from ..metadata import Metadata
from ..trafilatura_scores import is_scored_unit
from .decision import select_blocks
from .features import BlockFeatures, PageFacts
from .layout import Layout, Verdict
from .model import load_model
from .structure import MIN_PLAUSIBLE_PROBABILITY, is_inside, is_prose

_MAX_BLOCK_COUNT = 10_000
"""Bounds the memory of the feature matrix. The training pages have far fewer blocks."""
_MIN_SAFE_PROBABILITY = 0.6
"""Above any threshold of `select_blocks`."""
_MAX_CAPTION_BLOCK_COUNT = 3
_FIGURE_NAMES = make_word_set("<figure figure caption")


class Revision(NamedTuple):
    content: list[Node]
    omitted_texts: list[str]
    """The text of each dropped leaf that the rules, or a slightly different page, would keep."""


def classify_content(
    body: Node, roots: list[Node], suspects: list[Node], metadata: Metadata
) -> Revision | None:
    """Revise `roots`, the content according to the rules. Return None if the classifier changes nothing."""
    if any(is_scored_unit(ancestor) for root in roots for ancestor in root.iter_ancestors()):
        return None  # The content is part of one block, such as a small layout table.
    layout = Layout(body, roots, suspects, metadata.heading)
    if not 1 < len(layout.blocks) <= _MAX_BLOCK_COUNT:
        return None
    facts = PageFacts(metadata.title, metadata.description or "", metadata.schema_types, metadata.is_product)
    probabilities = load_model().predict_probabilities(BlockFeatures(layout, facts))
    for index, block in enumerate(layout.blocks):
        if (
            block.href
            and is_inside(block)
            and probabilities[index] < _MIN_SAFE_PROBABILITY
            and _has_footnote(layout.elements[block.group][-1])
        ):
            probabilities[index] = 1  # The note is written only if its marker is.
    is_kept = select_blocks(layout, probabilities, bool(metadata.published))
    if not any(is_kept) or is_kept == [block.verdict == Verdict.INSIDE for block in layout.blocks]:
        return None
    omitted_texts = [
        leaf.get_text()
        for block, probability, kept in zip(layout.blocks, probabilities.tolist(), is_kept, strict=True)
        if not kept and (block.verdict == Verdict.INSIDE or probability > MIN_PLAUSIBLE_PROBABILITY)
        for leaf in layout.elements[block.group][-1].get_leaves()
    ]
    return Revision(_apply_selection(layout, is_kept, set(roots), set(suspects)), omitted_texts)


def _has_footnote(node: Node) -> bool:
    return any(part.footnote for part in node.iter_nodes())


def _apply_selection(
    layout: Layout, is_kept: list[bool], roots: set[Node], suspects: set[Node]
) -> list[Node]:
    """Remove the groups without a kept block, and return the subtrees that have the rest.

    A container is returned whole, for its images and lists, unless it is only the page's frame around the content.
    """
    kept_counts = [0, *accumulate(is_kept)]
    counts = [
        kept_counts[end] - kept_counts[group.first_block]
        for group, end in zip(layout.groups, layout.group_ends, strict=True)
    ]
    frame = {ancestor for root in roots for ancestor in root.iter_ancestors()}
    figure_groups = set(_iter_figure_groups(layout, is_kept))
    content: list[Node] = []
    covered_until = 0
    for index, (group, count) in enumerate(zip(layout.groups, counts, strict=True)):
        elements = layout.elements[index]
        if not count:
            if counts[group.parent]:
                _remove_group(elements[0], keeps_images=index in figure_groups)
            continue
        for suspect in suspects.intersection(elements):
            suspect.restore_subtree()
        if group.first_block < covered_until or elements[-1] in frame:
            continue
        is_partly_kept = count < layout.group_ends[index] - group.first_block
        if is_partly_kept and roots.isdisjoint(elements) and elements[-1].tag not in ATOMIC_TAGS:
            continue  # Its own images may be logos or banners.
        content.append(next(element for element in elements if element not in frame))
        covered_until = layout.group_ends[index]
    return content


def _iter_figure_groups(layout: Layout, is_kept: list[bool]) -> Iterator[int]:
    """Yield the groups before the last kept paragraph whose text may be only a caption and a credit."""
    prose = [index for index, block in enumerate(layout.blocks) if is_kept[index] and is_prose(block)]
    if not prose:
        return
    start = min(prose[0], layout.heading_index) if layout.heading_index >= 0 else prose[0]
    for index, (group, end) in enumerate(zip(layout.groups, layout.group_ends, strict=True)):
        if start < group.first_block < end <= min(prose[-1], group.first_block + _MAX_CAPTION_BLOCK_COUNT):
            blocks = layout.blocks[group.first_block : end]
            is_figure = not _FIGURE_NAMES.isdisjoint(group.names)
            is_in_text = group.first_block > prose[0] and not any(block.href for block in blocks)
            if (is_figure or is_in_text) and all(
                is_inside(block) and block.tag not in HEADING_TAGS for block in blocks
            ):
                yield index


def _remove_group(node: Node, *, keeps_images: bool) -> None:
    """A table cell is only emptied, since it holds the later cells in their columns."""
    images = (
        [part for part in node.iter_nodes() if part.tag == "img" and is_content_image(part)]
        if keeps_images
        else []
    )
    retained = {part for image in images for part in (image, *image.iter_ancestors())}
    if node.tag in ("td", "th"):
        retained.add(node)
    for part in node.iter_nodes():
        if part in retained:
            part.children = [child for child in part.children if isinstance(child, Node)]
        else:
            part.remove_subtree()
            if part is node:
                return
