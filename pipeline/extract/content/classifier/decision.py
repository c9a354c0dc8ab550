"""Turn the model's probabilities into a selection that reads as a whole text."""

import re
from collections import Counter
from itertools import accumulate, pairwise

import numpy as np

from ...dom.node import ANONYMOUS_BLOCK_TAG, HEADING_TAGS, make_word_set
from .features import Floats
from .layout import Layout, Verdict
from .structure import (
    MIN_PLAUSIBLE_PROBABILITY,
    find_enclosing_groups,
    is_inside,
    is_plain,
    is_prose,
    keep_required_blocks,
)

_THRESHOLD_OFFSET = 0.47
_MIN_THRESHOLD = 0.15
_DATED_PAGE_MARGIN = 0.05
"""A doubtful block is more often boilerplate in an article than on another page."""
_MIN_ARTICLE_THRESHOLD = 0.46
"""The model is this sure only of a page with one running text."""
_MIN_SUSPECT_PROBABILITY = 0.3
_MIN_CAPTION_PROBABILITY = 0.25
_MIN_RUNNING_TEXT_PROBABILITY = 0.25
_MIN_LIST_HEADING_PROBABILITY = 0.1
_MAX_EMPTY_HEADING_PROBABILITY = 0.65
_MAX_CELL_BLOCK_COUNT = 4
_MIN_TEASER_COUNT = 3
_ELLIPSES = ("…", "...", "…]", "...]")
_RUNNING_TEXT_TAGS = make_word_set(f"p ul ol dl table blockquote {ANONYMOUS_BLOCK_TAG}")
_ITEM_NAMES = make_word_set("<td <th <li <dt <dd")
_CELL_NAMES = make_word_set("<td <th")
_COLLECTION_NAMES = make_word_set("<table <ul <ol <dl")
_CAPTION_NAMES = make_word_set("<figcaption caption")
_COMMENT_NAMES = make_word_set("comment comments commentlist disqus respond")
_REFERENCE_NAMES = make_word_set(
    "references reflist bibliography citations sources footnotes <cite @doc-bibliography @doc-endnotes"
)
_REFERENCE_HEADING = re.compile(
    r"[\W\d]*(references?|sources?|bibliogra\w+|works cited|citations|(foot|end)?notes|further reading|see also|"
    r"quellen?|literatur|einzelnachweise|références|referencias|fuentes|fonti|bronnen|источники|литература|"
    r"referências|riferimenti|źródła|przypisy|källor|lähteet|kaynak(lar|ça)|примечания|джерела|المراجع|المصادر|"
    r"notes (and references|et références)|参考文献|参考资料|參考(文獻|資料)|出典|脚注|참고 ?(문헌|자료))\W*",
    re.I,
)
_ADVERTISEMENT_LABEL = re.compile(
    r"\W*(advertisement|anzeige|publicité|publicidade?|pubblicità|advertentie|реклама|"
    r"(story|article) continues (below|after)( this)?( ad(vertisement)?)?)\W*",
    re.I,
)
_CORRECTION = re.compile(
    r"\W*(corrections?|corrected|clarification|errat(um|a)|retract\w+|editor.s note|update|korrektur|berichtigung|"
    r"nachtrag|rectificatif|corrección|rettifica|this (article|story|post) (was|has been) (updated|amended|corrected))"
    r"\b.{30}",
    re.I,
)


def select_blocks(layout: Layout, probabilities: Floats, is_dated: bool) -> list[bool]:
    """Return whether each block is kept. `is_dated` means that the page states a date of publication."""
    blocks = layout.blocks
    threshold = _compute_threshold(probabilities, np.array([block.text_size for block in blocks], float))
    threshold += _DATED_PAGE_MARGIN * is_dated
    values: list[float] = probabilities.tolist()
    is_kept = [
        value > threshold and (value > _MIN_SUSPECT_PROBABILITY or block.verdict != Verdict.SUSPECTED)
        for block, value in zip(blocks, values, strict=True)
    ]
    _drop_unwanted_additions(layout, is_kept)
    _drop_teasers(layout, is_kept)
    if layout.heading_index >= 0 and blocks[layout.heading_index].verdict == Verdict.INSIDE:
        is_kept[layout.heading_index] = True
    _keep_running_text(layout, values, is_kept)
    keep_required_blocks(layout, values, is_kept)
    _keep_whole_collections(layout, is_kept)
    _keep_citable_blocks(layout, values, is_kept)
    _drop_advertisement_labels(layout, is_kept)
    _align_headings(layout, values, is_kept, is_list_page=threshold < _MIN_ARTICLE_THRESHOLD and not is_dated)
    return is_kept


def _compute_threshold(probabilities: Floats, sizes: Floats) -> float:
    """Return about one half, and less the lower the page's best expected F1 is: in doubt, text is kept."""
    order = np.argsort(-probabilities)
    expected_sizes = np.cumsum((probabilities * sizes)[order])
    expected_f1 = 2 * expected_sizes / (np.cumsum(sizes[order]) + expected_sizes[-1])
    return max(float(expected_f1.max()) - _THRESHOLD_OFFSET, _MIN_THRESHOLD)


def _drop_unwanted_additions(layout: Layout, is_kept: list[bool]) -> None:
    """Add no repetition of the content, and no readers' comments to an article."""
    inside = [block for block, kept in zip(layout.blocks, is_kept, strict=True) if kept and is_inside(block)]
    texts = {block.text for block in inside}
    has_article = sum(is_prose(block) for block in inside) > 2
    comment_groups = find_enclosing_groups(layout, _COMMENT_NAMES)
    landmarks = find_enclosing_groups(layout, make_word_set("<main @main"))
    own_landmarks = {0, *(landmarks[block.group] for block in inside)}
    for index, block in enumerate(layout.blocks):
        is_foreign = comment_groups[block.group] or (
            len(own_landmarks) > 1 and landmarks[block.group] not in own_landmarks
        )
        if not is_inside(block) and (block.text in texts or (has_article and is_foreign)):
            is_kept[index] = False


def _drop_teasers(layout: Layout, is_kept: list[bool]) -> None:
    """Drop a list of linked headings with truncated excerpts that is outside the container of a titled article."""
    blocks, groups = layout.blocks, layout.groups
    if layout.heading_index < 0:
        return
    prose_counts = [
        0,
        *accumulate(kept and is_prose(block) for block, kept in zip(blocks, is_kept, strict=True)),
    ]
    article = blocks[layout.heading_index].group
    while article and prose_counts[layout.group_ends[article]] - prose_counts[layout.heading_index] < 3:
        article = groups[article].parent
    teaser_counts = Counter(
        groups[groups[excerpt.group].parent].parent
        for title, excerpt in pairwise(blocks[layout.group_ends[article] :])
        if title.tag in HEADING_TAGS and not is_plain(title) and excerpt.text.endswith(_ELLIPSES)
    )
    for group, count in teaser_counts.items():
        start, end = groups[group].first_block, layout.group_ends[group]
        if count >= _MIN_TEASER_COUNT and start >= layout.group_ends[article] and end - start <= count * 4:
            is_kept[start:end] = [False] * (end - start)


def _keep_running_text(layout: Layout, probabilities: list[float], is_kept: list[bool]) -> None:
    """Keep the paragraphs, lists and tables between two kept siblings, since a gap there changes the meaning."""
    blocks = layout.blocks
    siblings_by_parent: dict[int, list[int]] = {}
    for index, block in enumerate(blocks):
        if is_inside(block) and block.tag in _RUNNING_TEXT_TAGS:
            siblings_by_parent.setdefault(layout.groups[block.group].parent, []).append(index)
    for siblings in siblings_by_parent.values():
        kept = [index for index in siblings if is_kept[index]]
        for index in siblings if kept else ():
            is_introduced = index and is_kept[index - 1] and blocks[index - 1].text.endswith((":", "："))
            if kept[0] < index < kept[-1] or is_introduced:
                is_kept[index] |= probabilities[index] > _MIN_RUNNING_TEXT_PROBABILITY


def _keep_whole_collections(layout: Layout, is_kept: list[bool]) -> None:
    """A long table or list is classified item by item. Keep all of its cells or items if any is kept."""
    collections = find_enclosing_groups(layout, _COLLECTION_NAMES)
    items = {
        index: collections[group.parent]
        for index, block in enumerate(layout.blocks)
        if is_inside(block) and not _ITEM_NAMES.isdisjoint((group := layout.groups[block.group]).names)
    }
    kept_collections = {collection for index, collection in items.items() if collection and is_kept[index]}
    for index, collection in items.items():
        is_kept[index] |= collection in kept_collections
    # A short cell with several blocks is one value. A long one belongs to a layout table.
    cells = find_enclosing_groups(layout, _CELL_NAMES)
    for index, block in enumerate(layout.blocks):
        cell = cells[block.group]
        is_short = layout.group_ends[cell] - layout.groups[cell].first_block <= _MAX_CELL_BLOCK_COUNT
        if cell and is_short and is_inside(block):
            is_kept[index] |= collections[layout.groups[cell].parent] in kept_collections


def _keep_citable_blocks(layout: Layout, probabilities: list[float], is_kept: list[bool]) -> None:
    """Keep code, formulas, data tables, captions, references and corrections, which training labels often omit."""
    reference_groups = find_enclosing_groups(layout, _REFERENCE_NAMES)
    is_reference_section = False
    for index, block in enumerate(layout.blocks):
        if block.tag in HEADING_TAGS:
            is_reference_section = bool(_REFERENCE_HEADING.fullmatch(block.text))
        elif block.tag == "p" and block.text.endswith((":", "：")) and "also" not in block.text.lower():
            is_reference_section |= bool(_REFERENCE_HEADING.fullmatch(block.text))
        if not is_inside(block) or is_kept[index]:
            continue
        follows_content = is_kept[max(index - 1, 0)]
        is_caption = not _CAPTION_NAMES.isdisjoint(layout.groups[block.group].names)
        is_kept[index] = (
            block.tag in ("pre", "math")
            or bool(reference_groups[block.group] or (is_plain(block) and _CORRECTION.match(block.text)))
            or (is_reference_section and (block.tag in HEADING_TAGS or block.tag in _RUNNING_TEXT_TAGS))
            or (block.tag == "table" and is_plain(block) and probabilities[index] > MIN_PLAUSIBLE_PROBABILITY)
            or (
                is_caption
                and is_plain(block)
                and (follows_content or probabilities[index] > _MIN_CAPTION_PROBABILITY)
            )
        )
        is_reference_section &= is_kept[index]


def _drop_advertisement_labels(layout: Layout, is_kept: list[bool]) -> None:
    for index, block in enumerate(layout.blocks):
        if is_kept[index] and block.tag in ("p", "div", ANONYMOUS_BLOCK_TAG) and block.text_size < 50:
            is_kept[index] = not _ADVERTISEMENT_LABEL.fullmatch(block.text)


def _align_headings(
    layout: Layout, probabilities: list[float], is_kept: list[bool], is_list_page: bool
) -> None:
    """Keep a heading directly before kept text, and drop one whose whole section was dropped.

    On a list page, a heading is an entry in itself.
    """
    # For each level, the state of the section that a heading would open at the current block.
    has_blocks = has_text = frozenset[str]()
    for index, block in reversed(list(enumerate(layout.blocks))):
        if block.tag not in HEADING_TAGS:
            has_blocks, has_text = HEADING_TAGS, HEADING_TAGS if is_kept[index] else has_text
            continue
        if is_list_page and is_inside(block):
            is_kept[index] |= probabilities[index] > _MIN_LIST_HEADING_PROBABILITY
        if block.tag in has_text:
            is_plausible = is_inside(block) and probabilities[index] > MIN_PLAUSIBLE_PROBABILITY
            is_kept[index] |= is_plausible and is_kept[index + 1]
        elif block.tag in has_blocks and index != layout.heading_index:
            is_kept[index] &= is_list_page or probabilities[index] > _MAX_EMPTY_HEADING_PROBABILITY
        has_blocks, has_text = (
            frozenset(level for level in levels if level < block.tag) for levels in (has_blocks, has_text)
        )
