"""Merge words that are drawn over each other.

Flattened transparency repeats parts of a word, or draws "7 6" first and the decimal point into the gap later.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from .glyph_words import MIN_SPACE_WIDTH
from .model import Word

# In em.
_MAX_DUPLICATE_OFFSET = 0.1
_MAX_OVERHANG = 0.45
_MAX_CLUSTER_WORD_COUNT = 40


def merge_overprints(words: list[Word], split_glyphs: Callable[[Word], list[Word]]) -> list[Word]:
    """Return `words` with each overlapping group in the order of its glyph positions, and each glyph once."""
    replacements: dict[Word, list[Word]] = {}
    for cluster in _find_clusters(words):
        if merged := _merge_cluster([split_glyphs(word) for word in cluster]):
            replacements.update({word: [] for word in cluster})
            replacements[min(cluster, key=attrgetter("index"))] = merged
    return [part for word in words for part in replacements.get(word, (word,))] if replacements else words


def _find_clusters(words: list[Word]) -> Iterator[list[Word]]:
    rows: dict[tuple[int, float], list[Word]] = defaultdict(list)
    for word in words:
        rows[round(word.baseline), word.size].append(word)
    for (_, size), row in rows.items():
        row.sort(key=attrgetter("left"))
        start, right = 0, row[0].right
        for index, word in enumerate([*row[1:], None], 1):
            if word and (word.left + word.right < 2 * right or word.left < right - _MAX_OVERHANG * size):
                right = max(right, word.right)
                continue
            if 1 < index - start <= _MAX_CLUSTER_WORD_COUNT:
                yield row[start:index]
            start, right = index, word.right if word else 0


def _merge_cluster(words: list[list[Word]]) -> list[Word]:
    """Each of `words` is a list of glyphs. Return an empty list if different glyphs cover each other."""
    if not all(words):
        return []
    glyphs: list[Word] = []
    for word in words:
        additions: list[Word] = []
        for glyph in word:
            covered = [
                other for other in glyphs if _covers_center(glyph, other) or _covers_center(other, glyph)
            ]
            if not covered:
                additions.append(glyph)
            elif not any(_is_duplicate(glyph, other) for other in covered):
                return []
        glyphs += additions
    glyphs.sort(key=attrgetter("left"))
    merged = [replace(glyphs[0])]
    for previous, glyph in pairwise(glyphs):
        if glyph.left - previous.right > MIN_SPACE_WIDTH * glyph.size:
            merged.append(replace(glyph, follows_space=True))
        else:
            merged[-1].text += glyph.text
            merged[-1].right = glyph.right
    return merged


def _covers_center(glyph: Word, other: Word) -> bool:
    return glyph.left <= (other.left + other.right) / 2 <= glyph.right


def _is_duplicate(glyph: Word, other: Word) -> bool:
    return glyph.text == other.text and abs(glyph.left - other.left) < _MAX_DUPLICATE_OFFSET * glyph.size
