"""Detection of results, and of whole pages, that an engine has already returned in one search."""

from collections.abc import Sequence

from ..urls import get_page_key
from .base import Hit

REPEATED_PAGE_MIN_RATIO = 0.7  # A repeated page may differ in a few results, and a new page may overlap.


class SeenHits:
    def __init__(self) -> None:
        self._keys: set[str | tuple[str, str]] = set()

    def is_repeated_page(self, hits: Sequence[Hit]) -> bool:
        seen_count = sum(_get_hit_key(hit) in self._keys for hit in hits)
        return bool(hits) and seen_count >= REPEATED_PAGE_MIN_RATIO * len(hits)

    def add_hits(self, hits: Sequence[Hit]) -> list[Hit]:
        """Return those of `hits` that no earlier page contained."""
        new_hits = [hit for hit in hits if _get_hit_key(hit) not in self._keys]
        self._keys.update(map(_get_hit_key, new_hits))
        return new_hits


def _get_hit_key(hit: Hit) -> str | tuple[str, str]:
    """An opaque link changes with each page view, so the title and snippet identify its result."""
    return (hit.title, hit.snippet) if hit.opaque else get_page_key(hit.url)
