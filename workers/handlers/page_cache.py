"""The cache of fetched pages, and the conditions under which a copy answers another request."""

import msgspec

from ...cdp.navigation.interceptor import InterceptedRequest
from ...pipeline.config import defaults
from ...pipeline.errors import LsearchError
from ...pipeline.models.jobs import ReadJob
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.store.cache import ResponseCache
from ...pipeline.urls import get_url_cache_key
from ..browser.cookies import compute_cookie_digest
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy


class PageCache:
    def __init__(self, cache: ResponseCache, browsers: BrowserManager) -> None:
        self._cache, self._browsers = cache, browsers
        self._captured_text_hashes: dict[str, int] = {}
        """By URL key: the text that a run fetched after any interactive read."""

    async def get_page(self, context: JobContext, job: ReadJob, policy: RequestPolicy) -> FetchedPage | None:
        if job.newer_than is None:
            return None
        key = build_page_cache_key(context, job)
        cached = self._cache.get_entry(context.cache_namespace, key, FetchedPage, job.newer_than)
        if not cached or not is_valid_copy(cached, job, policy):
            return None
        if not (context.is_batch or job.is_continuation or await self._is_current(context, job, cached)):
            return None
        return msgspec.structs.replace(cached, is_cached=True, requested_url=job.url)

    def store_page(self, context: JobContext, job: ReadJob, fetched: FetchedPage) -> None:
        self._cache.set_entry(context.cache_namespace, build_page_cache_key(context, job), fetched)
        hashes, url_key = self._captured_text_hashes, get_url_cache_key(job.url)
        hashes.pop(url_key, None)
        if context.is_batch:
            hashes[url_key] = hash(fetched.page.text)
            if len(hashes) > defaults.MAX_CACHE_ENTRIES:
                del hashes[next(iter(hashes))]

    async def _is_current(self, context: JobContext, job: ReadJob, cached: FetchedPage) -> bool:
        """Return False if a run has since seen another text, or the site's cookies have changed."""
        if self._captured_text_hashes.get(get_url_cache_key(job.url)) not in (None, hash(cached.page.text)):
            return False
        connection = self._browsers.find_connection(context.profile)
        if not (connection and cached.cookie_digest):
            return False
        urls = (url for url, _ in cached.visited)
        return cached.cookie_digest == await compute_cookie_digest(connection.browser.connection, urls)


def build_page_cache_key(context: JobContext, job: ReadJob) -> object:
    """A run has its own copies, so it never takes a page from before it began, whatever the clock says."""
    return ["page", get_url_cache_key(job.url), job.render, context.run and context.run.id]


def is_valid_copy(cached: FetchedPage, job: ReadJob, policy: RequestPolicy) -> bool:
    """Return whether `job` could have fetched `cached` itself, under the current site rules."""
    if cached.authority not in (None, policy.authority):
        return False
    # Scripts may show different content for each fragment.
    if cached.page.rendered and _get_fragment(cached.requested_url) != _get_fragment(job.url):
        return False
    try:
        for url, kind in cached.visited:
            policy.check_site_rules(InterceptedRequest(url, kind))
    except LsearchError:
        return False
    return True


def _get_fragment(url: str) -> str:
    """Return the fragment without its text directive."""
    return url.partition("#")[2].partition(":~:")[0]
