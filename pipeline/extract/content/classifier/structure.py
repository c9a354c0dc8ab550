"""Restore the blocks that the structure of the kept text requires.

The model scores each block separately, and gives a low probability to one that is short or has links.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ...dom.node import ATOMIC_TAGS, HEADING_TAGS, make_word_set
from .features import PROMOTION_PHRASE
from .layout import Block, Layout, Verdict

MIN_PLAUSIBLE_PROBABILITY = 0.12
"""A block above this is kept wherever the structure needs it."""
_MIN_LIKELY_PROBABILITY = 0.25
_MIN_INTRODUCED_PROBABILITY = 0.04
_MIN_PROSE_SIZE = 60
_MIN_ENTRY_COUNT = 2
_MIN_KEPT_ENTRY_SHARE = 0.6
_MAX_PRICE_DISTANCE = 8
"""The number of blocks after the main heading in which a product's price is expected."""
_COMPONENT_NAMES = make_word_set("<details @tabpanel admonition callout note warning recipe ingredients")
_SUBHEADING_NAMES = make_word_set("subhead subheading subheadline subtitle crosshead heading @heading")
_SENTENCE_END = re.compile(r"[.?。？؟।][\"”“»」)]?$")
_BARE_PARAGRAPH_NAMES = make_word_set("<p")
_LABEL_CHARACTER = re.compile(r"[:|/@!]")
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[€£円元]|\b(EUR|USD|GBP|CHF) ?\d")


def find_enclosing_groups(layout: Layout, names: frozenset[str]) -> list[int]:
    """Return for each group the nearest one at or above it with one of `names`, or 0."""
    enclosing = [0] * len(layout.groups)
    for index, group in enumerate(layout.groups[1:], 1):
        enclosing[index] = enclosing[group.parent] if names.isdisjoint(group.names) else index
    return enclosing


def is_inside(block: Block) -> bool:
    return block.verdict == Verdict.INSIDE


def is_plain(block: Block) -> bool:
    return block.link_size * 2 < block.text_size


def is_prose(block: Block) -> bool:
    return block.text_size - block.link_size > _MIN_PROSE_SIZE and block.tag not in HEADING_TAGS


def keep_required_blocks(layout: Layout, probabilities: list[float], is_kept: list[bool]) -> None:
    """Update `is_kept`. Only blocks that the rules selected are restored."""
    text = _KeptText(layout, probabilities, is_kept)
    for iter_indexes in (
        text.iter_lead,
        text.iter_price,
        text.iter_body_blocks,
        text.iter_bare_paragraphs,
        text.iter_subheadings,
        text.iter_figures,
        text.iter_components,
        text.iter_entry_parts,
        text.iter_introduced_blocks,
    ):
        for index in list(iter_indexes()):
            is_kept[index] |= is_inside(layout.blocks[index])


class _KeptText:
    """Each `iter_` method yields the indexes of one kind of required block."""

    def __init__(self, layout: Layout, probabilities: list[float], is_kept: list[bool]) -> None:
        self._layout, self._blocks, self._groups = layout, layout.blocks, layout.groups
        self._probabilities, self._is_kept = probabilities, is_kept
        prose = [index for index, block in enumerate(self._blocks) if is_kept[index] and is_prose(block)]
        self._first_prose, self._last_prose = (prose[0], prose[-1]) if prose else (0, 0)
        self._prose_counts = Counter(self._groups[self._blocks[index].group].parent for index in prose)
        self._prose_templates = {self._groups[self._blocks[index].group].template for index in prose}
        self._is_in_body = [False] * len(self._groups)
        """Whether each group is, or is within, a container with several kept paragraphs."""
        for index, group in enumerate(self._groups):
            self._is_in_body[index] = self._prose_counts[index] > 1 or self._is_in_body[group.parent]

    def _iter_dropped_blocks(self, min_probability: float) -> Iterator[tuple[int, Block]]:
        for index, block in enumerate(self._blocks):
            if not self._is_kept[index] and self._probabilities[index] > min_probability:
                yield index, block

    def iter_lead(self) -> Iterator[int]:
        """The subtitle and the key points between the main heading and the first paragraph."""
        heading_index = self._layout.heading_index
        for index, block in self._iter_dropped_blocks(MIN_PLAUSIBLE_PROBABILITY):
            if 0 <= heading_index < index < self._first_prose and not block.link_size:
                is_subtitle = (
                    index == heading_index + 1
                    and block.tag in ("p", "h2")
                    and block.text_size > _MIN_PROSE_SIZE
                )
                is_list = block.tag in ("ul", "ol") and self._probabilities[index] > _MIN_LIKELY_PROBABILITY
                if is_subtitle or is_list:
                    yield index

    def iter_price(self) -> Iterator[int]:
        """The first price after the main heading."""
        start = self._layout.heading_index + 1
        for index, block in enumerate(
            self._blocks[start : start + _MAX_PRICE_DISTANCE] if start else (), start
        ):
            if is_inside(block) and block.text_size < 30 and _PRICE.search(block.text):
                if not block.link_size and self._probabilities[index] > _MIN_INTRODUCED_PROBABILITY:
                    yield index
                return

    def iter_body_blocks(self) -> Iterator[int]:
        """Short sentences, lists, quotes and tables among the paragraphs."""
        for index, block in self._iter_dropped_blocks(_MIN_INTRODUCED_PROBABILITY):
            group, probability = self._groups[block.group], self._probabilities[index]
            if not self._is_in_body[block.group]:
                continue
            is_sibling = self._prose_counts[group.parent] > 1
            is_between = self._first_prose < index < self._last_prose
            if block.tag == "table":
                is_required = is_sibling and block.link_size < block.text_size
            elif block.tag in ATOMIC_TAGS and not block.link_size:
                is_required = probability > _MIN_LIKELY_PROBABILITY or (is_sibling and is_between)
            elif block.tag in ATOMIC_TAGS:
                is_own_section = is_sibling and is_between and self._blocks[index - 1].tag in HEADING_TAGS
                is_required = is_own_section and probability > MIN_PLAUSIBLE_PROBABILITY
            else:
                is_required = (
                    group.template in self._prose_templates
                    and not block.link_size
                    and probability > (MIN_PLAUSIBLE_PROBABILITY if is_between else 0.4)
                    and bool(_SENTENCE_END.search(block.text))
                )
            if is_required:
                yield index

    def iter_bare_paragraphs(self) -> Iterator[int]:
        """Short paragraphs with no class, link or emphasis, beside the others. Boilerplate rarely is that plain."""
        for index, block in self._iter_dropped_blocks(0):
            group = self._groups[block.group]
            if (
                group.names == _BARE_PARAGRAPH_NAMES
                and block.child_count == 1
                and block.text_size < _MIN_PROSE_SIZE
                and group.template in self._prose_templates
                and index > self._first_prose
                and not _LABEL_CHARACTER.search(block.text)
                and not PROMOTION_PHRASE.search(block.text.lower())
            ):
                yield index

    def iter_subheadings(self) -> Iterator[int]:
        """The lines between two paragraphs that are headings only by their class."""
        for index, block in self._iter_dropped_blocks(MIN_PLAUSIBLE_PROBABILITY):
            is_named = not _SUBHEADING_NAMES.isdisjoint(self._groups[block.group].names)
            is_line = is_named and self._first_prose < index < self._last_prose and not block.link_size
            if is_line and self._is_kept[index + 1] and is_prose(self._blocks[index + 1]):
                yield index

    def iter_figures(self) -> Iterator[int]:
        """The captions of the figures between the first and the last paragraph."""
        for index, block in self._iter_dropped_blocks(0):
            names = self._groups[block.group].names
            if (
                self._first_prose < index < self._last_prose
                and "<figcaption" in names
                and block.link_size < block.text_size
            ):
                yield index

    def iter_components(self) -> Iterator[int]:
        """All of a disclosure, tab panel, note or recipe that is partly kept, or likely and among the paragraphs."""
        components = find_enclosing_groups(self._layout, _COMPONENT_NAMES)
        indexes_by_component: dict[int, list[int]] = defaultdict(list)
        for index, block in enumerate(self._blocks):
            if component := components[block.group]:
                indexes_by_component[component].append(index)
        kept_templates = {
            self._groups[component].template
            for component, indexes in indexes_by_component.items()
            if any(
                self._is_kept[index]
                or (self._is_in_body[component] and self._probabilities[index] > _MIN_LIKELY_PROBABILITY)
                for index in indexes
            )
        }
        for component, indexes in indexes_by_component.items():
            group = self._groups[component]
            is_whole_text = self._prose_counts[component] > 2 or (
                group.first_block <= self._layout.heading_index < self._layout.group_ends[component]
            )
            if group.template in kept_templates and not is_whole_text:
                for index in indexes:
                    block = self._blocks[index]
                    if (
                        block.link_size < block.text_size
                        and self._probabilities[index] > _MIN_INTRODUCED_PROBABILITY
                    ):
                        yield index

    def iter_entry_parts(self) -> Iterator[int]:
        """The parts, such as times or lines of verse, that the other entries with the same markup have kept."""
        totals, kept_counts = Counter[int](), Counter[int]()
        templates = [self._groups[block.group].template for block in self._blocks]
        for template, kept in zip(templates, self._is_kept, strict=True):
            totals[template] += 1
            kept_counts[template] += kept
        kept_parents = {
            self._groups[block.group].parent
            for block, kept in zip(self._blocks, self._is_kept, strict=True)
            if kept
        }
        for index, block in self._iter_dropped_blocks(MIN_PLAUSIBLE_PROBABILITY):
            group, template = self._groups[block.group], templates[index]
            is_entry = self._groups[group.parent].similar_sibling_count >= _MIN_ENTRY_COUNT
            is_usual = kept_counts[template] >= totals[template] * _MIN_KEPT_ENTRY_SHARE
            if (
                is_entry
                and group.parent in kept_parents
                and is_plain(block)
                and (is_usual or "<time" in group.names)
            ):
                yield index

    def iter_introduced_blocks(self) -> Iterator[int]:
        """The list, quote, table or URL after a kept paragraph that ends with a colon."""
        for index, block in self._iter_dropped_blocks(_MIN_INTRODUCED_PROBABILITY):
            previous = self._blocks[index - 1]
            is_introducible = block.tag in ATOMIC_TAGS or block.text.startswith(("http://", "https://"))
            if index and self._is_kept[index - 1] and is_introducible and previous.text.endswith((":", "：")):
                yield index
