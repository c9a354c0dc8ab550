"""The URLs that a crawl has found and not yet requested. It releases them in batches, the likeliest pages first."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Literal

from ..models.crawls import CrawlVisit, Outlinks
from .scope import get_crawl_key, resolve_in_scope
from .traps import UrlShape, classify_url, is_distant_date

type UrlStatus = Literal["new", "stored", "removed"]

_MAX_UNPRODUCTIVE_REQUESTS = 10
"""For each URL template, and for each set of parameter names that only repeats pages."""
_LARGE_TEMPLATE_SIZE = 100
_MAX_SITEMAPS = 1000


class _Rank(IntEnum):
    PLAIN = auto()
    SITEMAP = auto()
    QUERY = auto()
    SERIES = auto()
    """A date, a repeating path, or one of very many numbered pages that link to each other."""
    UNPRODUCTIVE = auto()
    """A generated URL on a page that had no new text and no new plain link."""


_BATCH_SIZES = {_Rank.SITEMAP: 2, _Rank.QUERY: 16, _Rank.SERIES: 16, _Rank.UNPRODUCTIVE: 4}
"""Small, so that the result of one batch can displace or rule out the next."""


@dataclass(frozen=True, slots=True)
class Candidate:
    url: str
    linked_from: str
    depth: int
    rank: _Rank
    shape: UrlShape

    @property
    def is_sitemap(self) -> bool:
        return self.rank is _Rank.SITEMAP


class Frontier:
    """Its state follows from the calls of `add_visit` and `mark_scheduled`, so a new worker can rebuild it."""

    def __init__(
        self, max_pages: int, scope: str | None, seen_keys: set[str], max_depth: int | None = None
    ) -> None:
        """Without a `scope`, only listed URLs are followed. The crawls of one run share `seen_keys`."""
        self.scope, self._max_pages, self._max_depth, self._seen_keys = scope, max_pages, max_depth, seen_keys
        self.is_truncated = False
        self._candidates: dict[str, Candidate] = {}
        self._depths: dict[str, int] = {}
        self._page_keys: set[str] = set()
        self._other_keys: set[str] = set()
        """The URLs that turned out to be files, sitemaps, duplicates or broken links."""
        self._sitemap_count = 0
        self._template_sizes, self._unproductive_counts = Counter[str](), Counter[str]()
        self._urls_by_text: dict[str, str] = {}
        self._keys_by_line: dict[int, str] = {}
        self._visited_paths: set[str] = set()
        self._variant_counts = Counter[tuple[frozenset[str], bool]]()
        """The further URLs of a visited path, by their parameter names and whether their text was a duplicate."""

    @property
    def page_count(self) -> int:
        return len(self._page_keys)

    @property
    def unvisited_count(self) -> int:
        """At the end of a crawl: the links beyond the limit, and those that were taken for a trap."""
        return len(self._candidates.keys() - self._seen_keys)

    def mark_scheduled(self, url: str) -> None:
        self._seen_keys.add(key := get_crawl_key(url))
        if candidate := self._candidates.pop(key, None):
            self._depths[key] = candidate.depth
            self._sitemap_count += candidate.is_sitemap
            self._unproductive_counts[candidate.shape.template] += candidate.rank is _Rank.UNPRODUCTIVE
        if key not in self._other_keys:
            self._page_keys.add(key)

    def add_visit(self, visit: CrawlVisit) -> None:
        key = get_crawl_key(visit.url)
        self._seen_keys.update((key, *visit.requested_keys))
        if not visit.is_page:
            self._other_keys.add(key)
            self._page_keys.discard(key)
        if not (outlinks := visit.outlinks):
            return
        depth = self._depths.get(key, 0)
        if outlinks.is_listing:
            for url in outlinks.sitemap_urls:
                self._add_candidate(Candidate(url, outlinks.url, depth, _Rank.SITEMAP, classify_url(url)))
            for url in outlinks.page_urls:
                self._add_candidate(Candidate(url, outlinks.url, depth + 1, _Rank.PLAIN, classify_url(url)))
        elif self.scope:
            self._add_links(key, outlinks, self.scope, depth + 1)

    def take_batch(self, get_status: Callable[[str], UrlStatus] = lambda _: "new") -> list[Candidate]:
        """Return the `new` URLs to request next, or none at the end. A `stored` URL only counts against the limit."""
        batch: list[Candidate] = []
        self.is_truncated = False
        for key, candidate in sorted(self._candidates.items(), key=lambda item: item[1].rank):
            if batch and (candidate.rank > batch[0].rank or len(batch) == _BATCH_SIZES.get(candidate.rank)):
                break
            if key in self._seen_keys or (status := get_status(candidate.url)) == "removed":
                del self._candidates[key]
            elif self._is_trap(key, candidate):
                continue
            elif self.page_count >= self._max_pages or (
                candidate.is_sitemap and self._sitemap_count >= _MAX_SITEMAPS
            ):
                self.is_truncated = not batch
                break
            else:
                self.mark_scheduled(candidate.url)
                if status == "new":
                    batch.append(candidate)
        return batch

    def _add_links(self, key: str, outlinks: Outlinks, scope: str, depth: int) -> None:
        shapes = {
            url: classify_url(url)
            for link in outlinks.page_urls
            if (url := resolve_in_scope(link, scope)) and get_crawl_key(url) not in self._seen_keys
        }
        page_shape = classify_url(outlinks.url)
        original_url = self._record_text(key, outlinks, page_shape)
        # A server that answers every path with one page makes its relative links nest without end.
        directory, original_directory = (url.rpartition("/")[0] for url in (outlinks.url, original_url))
        is_nested_copy = bool(original_url) and directory.startswith(f"{original_directory}/")
        has_new_lines = [self._keys_by_line.setdefault(line, key) for line in outlinks.line_digests].count(
            key
        )
        is_unproductive = page_shape.kind != "plain" and not (
            (has_new_lines and not original_url)
            or any(
                shape.kind == "plain" and get_crawl_key(url) not in self._candidates
                for url, shape in shapes.items()
            )
        )
        for url, shape in shapes.items():
            if shape.kind == "endless" or (shape.kind == page_shape.kind == "date" and is_distant_date(url)):
                continue
            if is_nested_copy:
                rank, shape = _Rank.UNPRODUCTIVE, shape._replace(template="")
            elif is_unproductive and shape.kind != "plain":
                rank = _Rank.UNPRODUCTIVE
            elif shape.kind in ("date", "repeating") or (
                shape.template == page_shape.template
                and self._template_sizes[shape.template] >= _LARGE_TEMPLATE_SIZE
            ):
                rank = _Rank.SERIES
            else:
                rank = _Rank.PLAIN if shape.kind == "plain" else _Rank.QUERY
            self._add_candidate(Candidate(url, outlinks.url, depth, rank, shape))

    def _record_text(self, key: str, outlinks: Outlinks, shape: UrlShape) -> str:
        """Return the URL of an earlier page with the same text, or an empty string."""
        digest, path = outlinks.text_digest, key.partition("?")[0]
        first_url = self._urls_by_text.setdefault(digest, outlinks.url) if digest else outlinks.url
        if shape.parameter_names and path in self._visited_paths:
            self._variant_counts[shape.parameter_names, first_url != outlinks.url] += 1
        self._visited_paths.add(path)
        return "" if first_url == outlinks.url else first_url

    def _add_candidate(self, candidate: Candidate) -> None:
        if self._max_depth is not None and candidate.depth > self._max_depth:
            return
        earlier = self._candidates.get(key := get_crawl_key(candidate.url))
        self._template_sizes[candidate.shape.template] += not earlier
        if not earlier or candidate.rank < earlier.rank:
            self._candidates[key] = candidate

    def _is_trap(self, key: str, candidate: Candidate) -> bool:
        unproductive_count = self._unproductive_counts[candidate.shape.template]
        if candidate.rank is _Rank.UNPRODUCTIVE and unproductive_count >= _MAX_UNPRODUCTIVE_REQUESTS:
            return True
        names = candidate.shape.parameter_names
        duplicate_count, distinct_count = (
            self._variant_counts[names, True],
            self._variant_counts[names, False],
        )
        return key.partition("?")[0] in self._visited_paths and (
            duplicate_count >= _MAX_UNPRODUCTIVE_REQUESTS * (distinct_count + 1)
        )
