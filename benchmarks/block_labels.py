"""Label the blocks of a page, and weigh them for training, from the page's true text or from snippets."""

from bisect import bisect
from collections import defaultdict

import numpy as np
from lsearch.pipeline.extract.content.classifier.layout import Verdict

from corpus import normalize_snippet, split_words

MIN_ALIGNED_WORD_COUNT = 6
"""A shorter block may match the true text by chance, so it must also be near its neighbours' matches."""
SNIPPET_WEIGHT = 0.025


def label_by_text(blocks, true_text):
    """Return the share of each block that is in `true_text`, and the block's effect on the page's F1.

    Each word of `true_text` is given to at most one block.
    """
    true_words, block_words = split_words(true_text), [split_words(block.text) for block in blocks]
    is_inside = np.array([block.verdict == Verdict.INSIDE for block in blocks])
    is_used, labels = np.zeros(len(true_words) + 3, bool), np.zeros(len(blocks))
    anchors = _align_long_blocks(block_words, true_words, is_inside, is_used, labels)
    _align_short_blocks(block_words, true_words, is_inside, is_used, labels, anchors)
    word_counts = np.array([len(words) + 1 for words in block_words])
    return labels, word_counts / (len(true_words) + word_counts[is_inside].sum() + 100)


def _align_long_blocks(block_words, true_words, is_inside, is_used, labels):
    """Match word trigrams. Return the middle offset in `true_words` of each matched block."""
    offsets_by_trigram, anchors = defaultdict(list), {}
    for offset in range(len(true_words) - 2):
        offsets_by_trigram[tuple(true_words[offset : offset + 3])].append(offset)
    long_blocks = [index for index, words in enumerate(block_words) if len(words) >= MIN_ALIGNED_WORD_COUNT]
    for index in sorted(long_blocks, key=lambda index: (not is_inside[index], -len(block_words[index]))):
        words, matches, offset = block_words[index], {}, -2
        for start in range(len(words) - 2):
            offsets = offsets_by_trigram.get(tuple(words[start : start + 3]), ())
            if unused := [candidate for candidate in offsets if not is_used[candidate + 1]][:50]:
                context = words[start : start + 10]
                offset += 1
                if offset not in unused:
                    offset = next((o for o in unused if true_words[o : o + 10] == context), unused[0])
                matches |= {start + step: offset + step for step in range(3)}
        share = len(matches) / len(words)
        labels[index] = share if share >= 0.3 else 0
        if share > 0.5:
            matched_offsets = sorted(matches.values())
            is_used[matched_offsets] = True
            anchors[index] = matched_offsets[len(matched_offsets) // 2]
    return anchors


def _align_short_blocks(block_words, true_words, is_inside, is_used, labels, anchors):
    offsets_by_word, anchor_indexes, candidates = defaultdict(list), sorted(anchors), []
    for offset, word in enumerate(true_words):
        offsets_by_word[word].append(offset)
    for index, words in enumerate(block_words):
        if not 0 < len(words) < MIN_ALIGNED_WORD_COUNT:
            continue
        rank = bisect(anchor_indexes, index)
        for offset in offsets_by_word[words[0]][:200]:
            if true_words[offset : offset + len(words)] == words:
                distances = [
                    3 * abs(anchor - index)
                    + max(0, abs(offset - anchors[anchor]) - len(block_words[anchor]) / 2)
                    for anchor in anchor_indexes[max(0, rank - 1) : rank + 1]
                ]
                cost = min(distances, default=offset) + 20 * (not is_inside[index]) - 10 * len(words)
                candidates.append((cost, index, offset))
    for _, index, offset in sorted(candidates):
        span = slice(offset, offset + len(block_words[index]))
        if not labels[index] and not is_used[span].any():
            labels[index], is_used[span] = 1, True


def label_by_snippets(blocks, required_snippets, junk_snippets):
    """Return labels and weights. Only the blocks with a snippet are certain, so the others weigh little or nothing."""
    texts = [normalize_snippet(block.text) for block in blocks]
    sizes = np.array([block.text_size for block in blocks])
    is_inside = np.array([block.verdict == Verdict.INSIDE for block in blocks])
    labels, weights = is_inside.astype(float), np.zeros(len(blocks))

    def find_blocks(snippet):
        snippet = normalize_snippet(snippet)
        return [index for index, text in enumerate(texts) if snippet and snippet in text]

    required = [
        max(indexes, key=lambda index: (is_inside[index], sizes[index]))
        for snippet in required_snippets
        if (indexes := find_blocks(snippet))
    ]
    if required:
        weights[~is_inside] = SNIPPET_WEIGHT / 60
        span = slice(min(required), max(required) + 1)
        weights[span] = (np.minimum(sizes, 300) / 1200 * SNIPPET_WEIGHT * is_inside * (sizes > 80))[span]
    for snippet in junk_snippets:
        if indexes := find_blocks(snippet):
            labels[indexes], weights[indexes] = 0, SNIPPET_WEIGHT / len(indexes)
    labels[required], weights[required] = 1, SNIPPET_WEIGHT
    return labels, weights
