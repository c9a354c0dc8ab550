"""Sampling in a run: render a few pages of each large site that appear complete, and compare the two texts.

If one differs, the site's scripts change text in a way that detection misses, and all its pages are rendered.
"""

import re
import time
from collections import Counter
from collections.abc import Awaitable
from dataclasses import dataclass, field

from ...cdp.navigation.interceptor import InterceptedResponse
from ...pipeline.config import defaults
from ...pipeline.extract.detection.script_urls import list_script_sources
from ...pipeline.extract.raw_document import ExtractionResult
from ...pipeline.models.runs import Run
from ...pipeline.store.cache import ResponseCache
from ...pipeline.store.jobs import JobRepository

_MIN_SITE_PAGES = 8
"""A site with fewer pages in the run is not sampled."""
_INITIAL_SAMPLES = 2
_PAGES_PER_TEMPLATE_SAMPLE = 20
"""Bounds the samples of a site on which each page has different script URLs."""
_MAX_RUNS = 16
_SCRIPT_TAG = re.compile(rb"<script", re.I)


@dataclass
class SiteSample:
    """What one run knows about one site."""

    expected_page_count: int
    needs_rendering: bool = False
    _page_count: int = 0
    _template_sample_count: int = 0
    _script_sets: set[int] = field(default_factory=set[int])

    def should_sample(self, body: bytes) -> bool:
        """Count a page that appears complete, and return whether to render it.

        The first pages are sampled, then pages at doubling intervals, and each page with a new set of scripts.
        """
        if not _SCRIPT_TAG.search(body):
            return False
        self._page_count += 1
        if max(self._page_count, self.expected_page_count) < _MIN_SITE_PAGES:
            return False
        script_set = hash(frozenset(source.rpartition("/")[2] for source in list_script_sources(body)))
        is_scheduled = self._page_count <= _INITIAL_SAMPLES or (
            self._page_count >= _MIN_SITE_PAGES and self._page_count.bit_count() == 1
        )
        is_new_template = (
            script_set not in self._script_sets
            and self._template_sample_count
            < _INITIAL_SAMPLES + self._page_count // _PAGES_PER_TEMPLATE_SAMPLE
        )
        if is_scheduled or is_new_template:
            self._script_sets.add(script_set)
            self._template_sample_count += not is_scheduled
        return is_scheduled or is_new_template or self.needs_rendering

    async def compare_with_rendering(
        self, served: ExtractionResult, rendering: Awaitable[ExtractionResult | InterceptedResponse]
    ) -> ExtractionResult | InterceptedResponse:
        """Return the result of `rendering`, or `served` if it fails or is cut short, which is no evidence."""
        try:
            result = await rendering
        except TimeoutError:
            return served
        if isinstance(result, InterceptedResponse):  # A script navigated.
            self.needs_rendering = True
            return result
        assert served.page
        page, served_page = result.page, served.page
        if not page or (
            len(page.text) < len(served_page.text) and set(page.warnings) - set(served_page.warnings)
        ):
            return served
        if (page.title, page.text.split()) != (served_page.title, served_page.text.split()):
            self.needs_rendering = True
        elif page.warnings != served_page.warnings:
            return served
        return result


class SiteSampler:
    """A site's need for rendering is cached, so it outlasts the worker and applies to the next runs."""

    def __init__(self, jobs: JobRepository, cache: ResponseCache) -> None:
        self._jobs, self._cache = jobs, cache
        self._runs: dict[str, tuple[Counter[str], dict[str, SiteSample]]] = {}

    def get_sample(self, run: Run, site_key: str) -> SiteSample:
        if run.id not in self._runs:
            if len(self._runs) == _MAX_RUNS:
                del self._runs[next(iter(self._runs))]
            self._runs[run.id] = self._jobs.count_jobs_by_key(run.id), {}
        job_counts, samples = self._runs[run.id]
        if site_key not in samples:
            newer_than = time.time() - defaults.CACHE_RETENTION_SECONDS
            cached = self._cache.get_entry(
                run.context.cache_namespace, ["render", site_key], bool, newer_than
            )
            samples[site_key] = SiteSample(job_counts[site_key], needs_rendering=bool(cached))
        return samples[site_key]

    def store_rendering_need(self, run: Run, site_key: str) -> None:
        self._cache.set_entry(run.context.cache_namespace, ["render", site_key], True)
