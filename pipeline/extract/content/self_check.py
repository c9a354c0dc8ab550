"""Check the selected content against the page, and supply trafilatura's selection if that is better."""

import re
from dataclasses import dataclass

from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, Node, make_word_set
from .consent import remove_consent_prompts
from .metadata import Metadata
from .trafilatura_scores import assign_trafilatura_scores, is_scored_unit

_MIN_PROSE_SHARE = 0.25
_MIN_MISSING_PROSE_SIZE = 400
_MIN_TOPIC_COVERAGE = 0.4
_MAX_UNRELATED_COVERAGE = 0.15
_ARTICLE_TYPE = re.compile("Article|Posting|HowTo|Recipe|Report")
_NON_PROSE_TAGS = make_word_set("figure pre table math")
"""These can be the whole content of a page without a word of its title."""
_SIGNIFICANT_COVERAGE_GAIN = 0.25
_MAX_FRAGMENT_SIZE = 400
"""Less prose than this may be a caption or a teaser instead of the article."""
# The first letters of each word, which its inflections share, or two characters of a script without spaces.
_TOPIC_TERM = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}|\b[^\W\d_]{5}")


@dataclass(frozen=True, slots=True)
class ContentSummary:
    prose_size: int
    topic_coverage: float
    """The share of the title's and the description's terms that the text has, outside headings."""

    def is_doubtful(self, page_prose_size: int) -> bool:
        if page_prose_size - self.prose_size < _MIN_MISSING_PROSE_SIZE:
            return False
        is_small_part = self.prose_size < page_prose_size * _MIN_PROSE_SHARE
        can_be_improved = (
            self.prose_size < _MAX_FRAGMENT_SIZE or self.topic_coverage < 1 - _SIGNIFICANT_COVERAGE_GAIN
        )
        return (is_small_part and can_be_improved) or self.topic_coverage < _MIN_TOPIC_COVERAGE

    def is_better_than(self, other: ContentSummary) -> bool:
        gain = self.topic_coverage - other.topic_coverage
        if self.prose_size < _MAX_FRAGMENT_SIZE:
            return False
        is_other_a_fragment = other.prose_size < min(_MAX_FRAGMENT_SIZE, self.prose_size / 4)
        return gain > _SIGNIFICANT_COVERAGE_GAIN or (is_other_a_fragment and gain > 0)


def is_topic_missing(content: list[Node], metadata: Metadata) -> bool:
    """Return whether `content` is tiny, and lacks what the title and the description are about."""
    size = sum(
        leaf.text_size for node in content for leaf in node.get_leaves() if leaf is not metadata.heading
    )
    return size < _MAX_FRAGMENT_SIZE and not has_topic(content, metadata)


def has_topic(content: list[Node], metadata: Metadata) -> bool:
    return summarize_content(content, metadata).topic_coverage >= _MIN_TOPIC_COVERAGE


def is_article_missing(content: list[Node], dom: Dom, metadata: Metadata) -> bool:
    """Return whether the metadata announces a text of which the tiny `content` has almost no term.

    A short page often repeats neither its title nor the description of its site, so that alone is no evidence.
    """
    title_terms = _find_terms(metadata.title) - _find_terms(metadata.site or "")
    description_terms = _find_terms(metadata.description or "")
    is_article = any(map(_ARTICLE_TYPE.search, metadata.schema_types))
    is_announced = (
        len(title_terms & description_terms) >= (1 if is_article else 2) and len(description_terms) >= 6
    ) or (len(title_terms) >= 3 and not metadata.heading and (is_article or not dom.is_small))
    return (
        is_announced
        and not metadata.is_product
        and summarize_content(content, metadata).topic_coverage < _MAX_UNRELATED_COVERAGE
        and not any(node.tag in _NON_PROSE_TAGS for part in content for node in part.iter_nodes())
    )


def _find_terms(text: str) -> set[str]:
    return set(_TOPIC_TERM.findall(text.lower()))


def summarize_content(content: list[Node], metadata: Metadata) -> ContentSummary:
    leaves = (leaf for node in content for leaf in node.get_leaves() if leaf.tag not in HEADING_TAGS)
    text = " ".join(leaf.get_raw_text() for leaf in leaves).lower()
    terms = _find_terms(f"{metadata.title} {metadata.description or ''}")
    coverage = sum(term in text for term in terms) / len(terms) if terms else 1
    return ContentSummary(sum(map(compute_prose_size, content)), coverage)


def compute_prose_size(node: Node) -> int:
    return sum(leaf.non_link_size for leaf in node.get_leaves() if leaf.is_prose)


def select_with_trafilatura(dom: Dom) -> list[Node]:
    """Reduce `dom`, to which no rule was applied, to what trafilatura keeps, and the structure between that."""
    body = dom.body
    remove_consent_prompts(dom)
    assign_trafilatura_scores(body)
    units = [node for node in body.iter_nodes(lambda node: not is_scored_unit(node)) if is_scored_unit(node)]
    kept_indexes = [index for index, node in enumerate(units) if node.trafilatura_score]
    if not kept_indexes:
        return []
    for index, node in enumerate(units):
        is_structure = not node.text_size or node.tag in HEADING_TAGS or node.tag in ("pre", "table")
        if not (node.trafilatura_score or (is_structure and kept_indexes[0] < index < kept_indexes[-1])):
            node.remove_subtree()
    return [body]
