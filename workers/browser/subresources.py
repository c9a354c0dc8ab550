"""Fetching and caching the stylesheets and scripts that extraction requests for an unrendered page."""

import asyncio
import hashlib
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...cdp.navigation.interceptor import InterceptedRequest, RequestCheck
from ...cdp.subresource_request import LOCAL_DOCUMENT_URL, PUBLIC_DOCUMENT_URL, SubresourceResponse
from ...pipeline.errors import LsearchError
from ...pipeline.extract.raw_document import (
    ExtractionResult,
    RawDocument,
    Subresource,
    SubresourceRequest,
    get_media_type,
)
from ...pipeline.extract.subresources import resolve_subresource_url
from ...pipeline.url_authority import is_local_url, is_same_site
from ...pipeline.urls import get_host
from .subresource_targets import SubresourceTargets

MAX_REDIRECTS = 8
REDIRECT_STATUSES = (301, 302, 303, 307, 308)

_FETCH_TIMEOUT_SECONDS = 6
_BATCH_FETCH_TIMEOUT_SECONDS = 15
"""On a busy machine, a request queues behind those of the other pages of the batch."""
_MAX_AGE_SECONDS = 600
_MAX_FAILURE_AGE_SECONDS = 60
_MAX_SUBRESOURCE_BYTES = 4 << 20
_MAX_CACHE_BYTES = 32 << 20
_MAX_SUBRESOURCES = 96
"""For one page, and in the cache for one host."""
_MAX_ROUNDS = 6
"""Each level of `@import` takes one round."""
_ENTRY_OVERHEAD_BYTES = 1024


@dataclass(slots=True)
class _Entry:
    created_at: float = field(default_factory=time.time)
    loaded_event: asyncio.Event = field(default_factory=asyncio.Event)
    subresource: Subresource | None = None
    urls: list[str] = field(default_factory=list[str])
    """The requested URL and its redirects."""
    size: int = _ENTRY_OVERHEAD_BYTES
    http_max_age: int = 0
    needs_page_origin: bool = False
    """The server refused the anonymous request, and answered the one from the page's origin."""
    load_task: asyncio.Task[None] | None = None

    def is_fresh(self, newer_than: float) -> bool:
        max_age = _MAX_AGE_SECONDS if self.subresource else _MAX_FAILURE_AGE_SECONDS
        age = time.time() - self.created_at
        return age < max_age and (
            self.created_at >= newer_than or age < self.http_max_age or not self.loaded_event.is_set()
        )


type _Partition = dict[SubresourceRequest, _Entry]


class SubresourceCache:
    """Partitioned by browser profile and by the page's host, since both decide which cookies a request has."""

    def __init__(self) -> None:
        self._partitions = OrderedDict[tuple[str, str], _Partition]()
        self._eviction_timer: asyncio.TimerHandle | None = None

    def get_partition(self, namespace: str, page_url: str) -> _Partition:
        key = namespace, get_host(page_url)
        partition = self._partitions[key] = self._partitions.pop(key, {})
        return partition

    def schedule_eviction(self) -> None:
        """Eviction visits every entry, so it runs once for all the files that load within a second."""
        if self._eviction_timer is None:
            self._eviction_timer = asyncio.get_running_loop().call_later(1, self._evict_entries)

    def _evict_entries(self) -> None:
        """Remove the least recently used entries that exceed the limits."""
        self._eviction_timer, total_bytes = None, 0
        for key, partition in reversed(list(self._partitions.items())):
            for index, (request, entry) in enumerate(reversed(list(partition.items()))):
                if index >= _MAX_SUBRESOURCES or total_bytes + entry.size > _MAX_CACHE_BYTES:
                    del partition[request]
                else:
                    total_bytes += entry.size
            if not partition:
                del self._partitions[key]


class SubresourceLoader:
    """Serves one job. An entry from before `newer_than`, a `time.time` value, is used only within its `max-age`.

    `page_requests` is the navigation's live list, whose last item is the current page.
    """

    def __init__(
        self,
        cache: SubresourceCache,
        namespace: str,
        targets: SubresourceTargets,
        page_requests: Sequence[InterceptedRequest],
        check_request: RequestCheck,
        newer_than: float,
        *,
        is_batch: bool = False,
    ) -> None:
        self._timeout = _BATCH_FETCH_TIMEOUT_SECONDS if is_batch else _FETCH_TIMEOUT_SECONDS
        self._cache, self._namespace, self._targets = cache, namespace, targets
        self._check_request, self._newer_than = check_request, newer_than
        self._page_requests = page_requests

    async def extract_document(
        self,
        extract: Callable[[RawDocument], Awaitable[ExtractionResult]],
        document: RawDocument,
        deadline: float,
    ) -> ExtractionResult:
        """Call `extract` until it lacks no subresource. Fetching takes at most half the time until `deadline`."""
        fetch_deadline = (time.monotonic() + deadline) / 2
        subresources = {
            request: entry.subresource and replace(entry.subresource, text=None)
            for request, entry in self._cache.get_partition(self._namespace, document.url).items()
            if entry.loaded_event.is_set()
            and entry.is_fresh(self._newer_than)
            and self._is_allowed(entry.urls)
        }
        requested: dict[SubresourceRequest, Subresource | None] = {}
        for _ in range(_MAX_ROUNDS):
            result = await extract(
                replace(document, subresources=subresources | requested, can_fetch_subresources=True)
            )
            if not result.missing_subresources:
                return result
            requests = [request for request in result.missing_subresources if request not in requested]
            allowed_requests = requests[: max(0, _MAX_SUBRESOURCES - len(requested))]
            requested |= dict.fromkeys(requests)
            requested |= await self.fetch_subresources(document.url, allowed_requests, fetch_deadline)
        return await extract(replace(document, subresources=subresources | requested))

    async def fetch_subresources(
        self, page_url: str, requests: Iterable[SubresourceRequest], deadline: float
    ) -> dict[SubresourceRequest, Subresource | None]:
        """Return those that load before `deadline`. Concurrent pages of a host share each fetch."""
        partition = self._cache.get_partition(self._namespace, page_url)
        entries: _Partition = {}
        page = self._page_requests[-1]
        restricted_hosts = {get_host(key.url) for key, entry in partition.items() if entry.needs_page_origin}
        for request in requests:
            if not self._may_request(page_url, request.url):
                continue
            entry = partition.pop(request, None)
            if entry is None or not entry.is_fresh(self._newer_than):
                entry = _Entry(needs_page_origin=get_host(request.url) in restricted_hosts)
                entry.load_task = asyncio.create_task(self._load_entry(page, request, entry))
            entries[request] = partition[request] = entry
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                for entry in entries.values():
                    await entry.loaded_event.wait()
        return {
            request: entry.subresource for request, entry in entries.items() if self._is_allowed(entry.urls)
        }

    async def _load_entry(self, page: InterceptedRequest, request: SubresourceRequest, entry: _Entry) -> None:
        """Request anonymously first, since a target at the page's origin costs a renderer process."""
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timeout) as timeout:
                    urls, response = await self._follow_redirects(page, request, entry.needs_page_origin)
                    if (
                        not entry.needs_page_origin
                        and is_same_site(request.url, page.url)
                        and _is_refusal(response, page, is_redirected=len(urls) > 1)
                    ):
                        timeout.reschedule(time.monotonic() + self._timeout)
                        urls, response = await self._follow_redirects(page, request, True)
                        entry.needs_page_origin = True
                if response and response.body is not None and _has_usable_type(response):
                    encoding = "utf-16" if response.body[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
                    digest = hashlib.sha256(response.body).digest()
                    text = response.body.decode(encoding, errors="replace")
                    entry.subresource, entry.urls = Subresource(urls[-1], digest, text), urls
                    entry.size += len(response.body)
                    entry.http_max_age = _parse_max_age(response.headers.get("cache-control", ""))
        finally:
            entry.needs_page_origin &= entry.subresource is not None
            entry.loaded_event.set()
            self._cache.schedule_eviction()

    async def _follow_redirects(
        self, page: InterceptedRequest, request: SubresourceRequest, uses_page_origin: bool
    ) -> tuple[list[str], SubresourceResponse | None]:
        """Return the requested URLs and the last response. Only a same-site URL is requested with cookies."""
        is_page_local = page.address_space in ("Loopback", "Local") or is_local_url(page.url)
        shared_url = LOCAL_DOCUMENT_URL if is_page_local else PUBLIC_DOCUMENT_URL
        urls = [request.url]
        while True:
            document_url = page.url if uses_page_origin and is_same_site(urls[-1], page.url) else shared_url
            with self._targets.acquire_target(document_url) as target:
                response = await target.request_url(
                    urls[-1], request.destination, _MAX_SUBRESOURCE_BYTES, self._timeout
                )
            if not response or response.status not in REDIRECT_STATUSES:
                return urls, response
            url = resolve_subresource_url(response.headers.get("location", ""), urls[-1])
            if not url or len(urls) > MAX_REDIRECTS or not self._may_request(page.url, url):
                return urls, response
            urls.append(url)

    def _may_request(self, page_url: str, url: str) -> bool:
        is_mixed_content = page_url.startswith("https:") and url.startswith("http:")
        return not is_mixed_content and self._is_allowed([url])

    def _is_allowed(self, urls: list[str]) -> bool:
        try:
            for url in urls:
                self._check_request(InterceptedRequest(url, "resource"))
        except LsearchError:
            return False
        return True


def _parse_max_age(cache_control: str) -> int:
    match = re.search(r"\bmax-age=(\d{1,12})", cache_control)
    return int(match[1]) if match and not re.search("no-(cache|store)", cache_control) else 0


def _is_refusal(
    response: SubresourceResponse | None, page: InterceptedRequest, *, is_redirected: bool
) -> bool:
    """Return whether the page's cookies, credentials or `Referer` could change `response`."""
    if response is None:  # A server can require a client certificate, or close the connection.
        return True
    if response.status in (404, 410):  # A members-only site can deny that a file exists.
        return is_redirected or bool(page.sent_cookies)
    return response.status != 200 or not _has_usable_type(response)


def _has_usable_type(response: SubresourceResponse) -> bool:
    """Many sites answer an unknown path with a page. In quirks mode, a stylesheet may have any other type."""
    media_type = get_media_type(response.headers)
    is_page = media_type == "text/html" and (response.body or b"").lstrip().startswith(b"<")
    return not is_page and not media_type.startswith(("image/", "audio/", "video/"))
