"""Reciprocal-rank fusion (Cormack, Clarke and Büttcher, 2009) of several engines' results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import fsum

from ..urls import get_page_key
from .base import Hit

RANK_CONSTANT = 60  # The paper's k. Agreement between engines outweighs a single top rank.


def fuse_rankings(rankings: Mapping[str, Sequence[Hit]]) -> list[tuple[Hit, list[str]]]:
    """Return deduplicated hits by descending score, each with the engines that returned it.

    Ties are resolved by the order of the engines in `rankings`.
    """
    pages: dict[str, dict[str, tuple[int, Hit]]] = {}
    for engine, hits in rankings.items():
        for rank, hit in enumerate(hits, 1):
            pages.setdefault(get_page_key(hit.url), {}).setdefault(engine, (rank, hit))
    sorted_pages = sorted(
        pages.values(),
        key=lambda by_engine: -fsum(1 / (RANK_CONSTANT + rank) for rank, _ in by_engine.values()),
    )
    return [(_merge_hits(list(by_engine.values())), list(by_engine)) for by_engine in sorted_pages]


def _merge_hits(ranked_hits: list[tuple[int, Hit]]) -> Hit:
    """Return the highest-ranked hit, with the first non-empty snippet in rank order."""
    hits = [hit for _, hit in sorted(ranked_hits, key=lambda ranked_hit: ranked_hit[0])]
    return replace(hits[0], snippet=next((hit.snippet for hit in hits if hit.snippet), ""))
