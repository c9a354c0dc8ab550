"""The numbers from which the classifier decides. A change here needs a newly trained model."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dom.node import ANONYMOUS_BLOCK_TAG, HEADING_TAGS, PRICE_PATTERN
from .layout import Block, Layout, Verdict

type Floats = NDArray[np.floating[Any]]
type Indexes = NDArray[np.intp]
type Vocabularies = Mapping[str, Mapping[str, float]]
"""The weights of tokens: in a block's `names`, its ancestors' names (`path`), its `text` and its `heading`."""

# The first letters of a word, which its inflections and compounds share, or a significant symbol.
_STEM = re.compile(r"([^\W\d]{1,6}|[©@|»›→…:?!])[^\W\d]*")
# Most of the training pages are English or German, so these phrases carry their evidence to other languages.
PROMOTION_PHRASE = re.compile(
    r"read (also|more|next)|also read|see also:|related|more (on|from|stories)|you (may|might)|recommended|"
    r"subscri|sign up|newsletter|follow us|share (this|on)|advertis|sponsored|donat|all rights|copyright|©|"
    r"les(en sie|e?) auch|auch (lesen|interess)|mehr (zu|lesen|aus)|ähnliche|weiterlesen|abonn|anzeige|spende|"
    r"folge(n sie|t)? uns|teilen|lire (aussi|également)|voir aussi|sur le même|suivez|partage|publicit|"
    r"(lea|vea|lee|leia|veja) (tamb|más|mais)|interesar|relacionad|suscr[ií]b|síguenos|compart|leggi anche|"
    r"correlat|iscriviti|condivid|lees (ook|meer)|(czytaj|zobacz) (też|także|więcej)|läs (också|mer)|"
    r"lue (myös|lisää)|читайте|подпис|реклама|関連|相关|관련"
)
_SAMPLE_LENGTH = 160
_PROSE_SIZE = 80
_MIN_CARD_COUNT = 3
_TAG_CODES = {
    tag: code
    for code, tag in enumerate(
        f"a button label figcaption dt dd li div {ANONYMOUS_BLOCK_TAG} ul ol dl table blockquote p pre "
        "h6 h5 h4 h3 h2 h1".split(),
        1,
    )
}
_PAGE_TYPES = ("Article", "NewsArticle", "BlogPosting", "Product", "CollectionPage", "ItemList", "FAQPage")


@dataclass(frozen=True, slots=True)
class PageFacts:
    title: str
    description: str
    schema_types: frozenset[str]
    is_product: bool


class BlockFeatures:
    """One row of numbers for each block, and the tokens that a model's vocabularies turn into more."""

    def __init__(self, layout: Layout, facts: PageFacts) -> None:
        blocks, groups = layout.blocks, layout.groups
        self.names = [group.names for group in groups]
        self.stems = [set[str](_STEM.findall(block.text[:_SAMPLE_LENGTH].lower())) for block in blocks]
        self.parents = [group.parent for group in groups]
        self.group_table: Indexes = np.array(
            [
                (g.first_block, end, g.depth, g.similar_sibling_count, g.textless_child_count, g.template)
                for g, end in zip(groups, layout.group_ends, strict=True)
            ]
        )
        self.starts, self.ends = self.group_table[:, 0], self.group_table[:, 1]
        self.positions: Indexes = np.arange(len(blocks))
        self.own_groups: Indexes = np.array([block.group for block in blocks])
        own = _describe_blocks(blocks, self.stems, facts)
        self.sizes, link_sizes, self.verdicts, is_scored, self.is_heading, has_price, tag_codes = own.T[:7]
        self.section_starts: Indexes = np.maximum.accumulate(np.where(self.is_heading, self.positions, 0))
        self.section_ends: Indexes = np.searchsorted(self.section_starts, self.section_starts, side="right")
        is_inside = self.verdicts == Verdict.INSIDE
        prose_sizes = np.where(self.sizes - link_sizes > _PROSE_SIZE, self.sizes - link_sizes, 0)
        self._amounts = np.column_stack(
            [self.sizes, link_sizes, prose_sizes, self.sizes * is_inside, self.sizes * is_scored]
        )
        self._marks = np.column_stack([self.is_heading, has_price])
        self._heading_index = layout.heading_index
        parent_array: Indexes = np.array(self.parents)
        parents = parent_array[self.own_groups]
        # The group whose own children have the most prose is the main text.
        main_group = int(_sum_by_index(parents, prose_sizes * (1 + 4 * is_inside * is_scored)).argmax())
        cards, branches = self._find_cards(), self._find_branches(main_group)
        self.contexts: list[Indexes] = [parents, parent_array[parents], parent_array[cards], branches]
        """For each block: its parent, its grandparent, its list of cards, and its branch off the main text."""
        neighbour_values = np.column_stack([self.sizes, link_sizes / self.sizes, tag_codes, self.verdicts])
        self.columns: Floats = np.column_stack(
            [
                own,
                link_sizes / self.sizes,
                self.group_table[self.own_groups, 2:5],
                self.group_table[cards, 3],
                (self.ends - self.starts)[cards],
                self._describe_contexts(),
                self._describe_position(main_group, parents, parent_array[branches]),
                tag_codes[self.section_starts],
                self.shift_rows(neighbour_values, -1),
                self.shift_rows(neighbour_values, 1),
                np.tile(self._describe_page(facts, tag_codes), (len(blocks), 1)),
            ]
        )

    def build_matrix(self, vocabularies: Vocabularies) -> NDArray[np.float32]:
        """Return `columns`, followed by the scores of each block's tokens and of those around it."""
        names, texts, headings = (
            np.array([sum(map(vocabularies[kind].get, tokens, repeat(0.0))) for tokens in token_sets])
            for kind, token_sets in (("names", self.names), ("text", self.stems), ("heading", self.stems))
        )
        paths = [sum(map(vocabularies["path"].get, tokens, repeat(0.0))) for tokens in self.names]
        for index in range(1, len(paths)):
            paths[index] += paths[self.parents[index]]
        path_scores = np.array(paths)[self.own_groups]
        own = np.column_stack([texts, names[self.own_groups]])
        means = sum_ranges(own, self.starts, self.ends) / np.maximum(self.ends - self.starts, 1)[:, None]
        first_headings = headings.take(self.starts, mode="clip")
        by_group = np.column_stack([names, means, first_headings])
        return np.column_stack(
            [
                self.columns,
                own,
                path_scores,
                path_scores - np.average(path_scores, weights=self.sizes),
                headings[self.section_starts],
                *(by_group[context] for context in self.contexts),
                self.shift_rows(own, -1),
                self.shift_rows(own, 1),
            ]
        ).astype(np.float32)

    def shift_rows(self, values: Floats, offset: int) -> Floats:
        return values.take(self.positions + offset, 0, mode="clip")

    def _find_cards(self) -> Indexes:
        """Return for each block the nearest enclosing container that is one of several similar ones."""
        is_card = (self.group_table[:, 3] >= _MIN_CARD_COUNT) & (self.ends - self.starts > 1)
        return self._find_nearest_groups(is_card.tolist())

    def _find_branches(self, main_group: int) -> Indexes:
        """Return for each block the largest enclosing group that does not contain `main_group`."""
        main_path = {0}
        while main_group:
            main_path.add(main_group)
            main_group = self.parents[main_group]
        return self._find_nearest_groups([parent in main_path for parent in self.parents])

    def _find_nearest_groups(self, is_match: list[bool]) -> Indexes:
        nearest = [0] * len(is_match)
        for index in range(1, len(is_match)):
            nearest[index] = index if is_match[index] else nearest[self.parents[index]]
        return np.array(nearest)[self.own_groups]

    def _describe_ranges(self, starts: Indexes, ends: Indexes) -> Floats:
        sums = sum_ranges(self._amounts, starts, ends)
        return np.column_stack([sums[:, 0], sums[:, 1:] / np.maximum(sums[:, :1], 1)])

    def _describe_contexts(self) -> Floats:
        starts, ends, positions = self.starts, self.ends, self.positions
        block_counts = np.maximum(ends - starts, 1)
        ranges = self._describe_ranges(starts, ends)
        totals = np.maximum(self._amounts.sum(axis=0), 1)
        by_group = np.column_stack(
            [
                ranges,
                ranges[:, 2:4] * ranges[:, :1] / totals[2:4],
                ranges[:, 0] / block_counts,
                sum_ranges(self._marks, starts, ends) / block_counts[:, None],
                self.group_table[:, 3:5],
                (starts <= self._heading_index) & (self._heading_index < ends),
            ]
        )
        templates: Indexes = self.group_table[self.own_groups, 5]
        return np.column_stack(
            [
                *(by_group[context] for context in self.contexts),
                *((positions - starts[context]) / block_counts[context] for context in self.contexts[:2]),
                _sum_by_index(templates, np.ones(len(templates)))[templates],
                _sum_by_index(templates, self._amounts[:, 2])[templates] / totals[2],
                self._describe_ranges(self.section_starts, self.section_ends),
                self._describe_ranges(positions - 5, positions),
                self._describe_ranges(positions + 1, positions + 6),
            ]
        )

    def _describe_position(self, main_group: int, parents: Indexes, junctions: Indexes) -> Floats:
        """`junctions` has each block's nearest common ancestor with `main_group`."""
        positions, depths = self.positions, self.group_table[:, 2]
        amounts = self._amounts[:, 2:]
        totals = np.maximum(amounts.sum(axis=0), 1)
        cumulative = np.cumsum(amounts, axis=0)
        heading_offsets = positions - (self._heading_index if self._heading_index >= 0 else 10**6)
        return np.column_stack(
            [
                positions / len(positions),
                (cumulative - amounts) / totals,
                totals - cumulative,
                cumulative[:, :2] - cumulative[max(self._heading_index, 0), :2],
                heading_offsets,
                positions - self.section_starts,
                positions - self.starts[main_group],
                positions - self.ends[main_group],
                depths[main_group] - depths[junctions],
                depths[parents] - depths[junctions],
            ]
        )

    def _describe_page(self, facts: PageFacts, tag_codes: Floats) -> list[Any]:
        totals = self._amounts.sum(axis=0)
        return [
            len(self.positions),
            *totals[1:] / totals[0],
            totals[3],
            *self._marks.mean(axis=0),
            (tag_codes == _TAG_CODES["pre"]).sum(),
            facts.is_product,
            *(name in facts.schema_types for name in _PAGE_TYPES),
        ]


def _describe_blocks(blocks: list[Block], stems: list[set[str]], facts: PageFacts) -> Floats:
    title_stems = {stem for stem in _STEM.findall(facts.title.lower()) if len(stem) > 3}
    description = facts.description[:50]
    text_counts = Counter(block.text for block in blocks)
    return np.array(
        [
            (
                block.text_size,
                block.link_size,
                block.verdict,
                block.is_scored,
                block.tag in HEADING_TAGS,
                bool(PRICE_PATTERN.search(text, 0, 60)),
                _TAG_CODES.get(block.tag, 0),
                text.endswith((".", "。", '."', ".”", ".“")),
                text.endswith((":", "?")),
                text.endswith(("...", "…", "…]")),
                ":" in text[:25],
                len(PROMOTION_PHRASE.findall(text[:60].lower())),
                text.count(",") + text.count("，"),
                text.count(". "),
                len(text) / (text.count(" ") + 1),
                sum(map(str.isdigit, text[:40])),
                text[:40].isupper() * 2 + text[:40].istitle(),
                len(title_stems & block_stems) / (len(title_stems) or 1),
                bool(description) and description in text,
                text_counts[text],
                block.child_count,
                bool(block.href) + block.href.startswith("#") + 2 * block.href.startswith("http"),
            )
            for block, block_stems in zip(blocks, stems, strict=True)
            for text in (block.text,)
        ],
        np.float64,
    )


def _sum_by_index(indexes: Indexes, values: Floats) -> Floats:
    return np.bincount(indexes, values)  # pyright: ignore


def sum_ranges(values: Floats, starts: Indexes, ends: Indexes) -> Floats:
    """Sum the rows of `values` from each start up to its end. Rows outside the page count as zero."""
    cumulative = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=cumulative[1:])
    return cumulative.take(ends, 0, mode="clip") - cumulative.take(starts, 0, mode="clip")
