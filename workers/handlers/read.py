"""The read handler: a page from the cache or from the browser."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from ...cdp.connection import Connection
from ...cdp.navigation.conditional_request import build_conditional_headers
from ...cdp.navigation.interceptor import InterceptedRequest, InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.engines.registry import find_opaque_link_engine
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.raw_document import (
    MAX_BODY_BYTES,
    ExtractionResult,
    RawDocument,
    get_media_type,
    should_fetch_body,
)
from ...pipeline.models.jobs import ReadJob
from ...pipeline.models.page import Page
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.url_authority import UrlAuthority, is_same_site
from ..browser.cookies import AnonymousCookies, compute_cookie_digest
from ..browser.document_loader import DocumentLoader, open_text_navigation
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy, depends_on_authority
from ..browser.site_sampler import SiteSample
from ..browser.subresources import SubresourceCache, SubresourceLoader
from ..extraction.pool import ExtractionPool
from ..scheduling.fetch_locks import FetchLocks
from ..scheduling.priority import BatchThrottle, PriorityGate
from ..scheduling.site_permit import record_page_failure, record_page_request, wait_for_next_request
from .article_pages import PAGE_FAILED_WARNING, append_later_pages
from .link_resolver import ChallengeError, LinkResolver
from .load_observer import LINKS_ONLY_CODES, LoadObserver, ResponseTakenError
from .page_cache import PageCache, build_page_cache_key


@dataclass(frozen=True, slots=True)
class _PageLoad:
    """The outcome of one navigation."""

    page: Page
    pages: list[InterceptedRequest]
    frames: list[InterceptedRequest]
    was_local: bool
    may_use_storage: bool
    """Its scripts ran, and can keep a sign-in in storage other than cookies."""
    remaining_seconds: float
    """The unused part of the timeout."""
    connection: Connection
    document_body: bytes | None
    response_headers: Mapping[str, str]


class ReadHandler:
    def __init__(
        self,
        browsers: BrowserManager,
        profiles: ProfileCache,
        extraction: ExtractionPool,
        cache: PageCache,
        link_resolver: LinkResolver,
        priority_gate: PriorityGate,
    ) -> None:
        self._browsers, self._profiles, self._extraction, self._cache = browsers, profiles, extraction, cache
        self._link_resolver, self._priority_gate = link_resolver, priority_gate
        self._fetch_locks = FetchLocks()
        self._subresource_cache = SubresourceCache()

    async def handle_job(
        self, context: JobContext, job: ReadJob, sample: SiteSample | None = None
    ) -> FetchedPage:
        async with self._fetch_locks.get_fetch_lock(context, build_page_cache_key(context, job)):
            return await self.get_cached_page(context, job) or await self.fetch_page(context, job, sample)

    async def get_cached_page(self, context: JobContext, job: ReadJob) -> FetchedPage | None:
        """Raises if the URL is denied."""
        policy = self.create_request_policy(context, job)
        if not find_opaque_link_engine(job.url):
            policy.check_request(InterceptedRequest(job.url, "page"))
        return await self._cache.get_page(context, job, policy)

    async def fetch_page(
        self,
        context: JobContext,
        job: ReadJob,
        sample: SiteSample | None = None,
        observer: LoadObserver | None = None,
    ) -> FetchedPage:
        """Load the page, and the later pages of its article within the same timeout."""
        self._extraction.start_processes()
        local_host = observer and observer.local_host
        policy = self.create_request_policy(context, job, local_host, observer and observer.check_page_url)
        url = await self._resolve_url(context, job.url)
        loads = [await self._load_page(context, job, url, policy, context.timeout, sample, observer)]

        async def load_later_page(page_url: str) -> Page:
            render = "always" if sample and sample.needs_rendering else job.render
            # The link has the authority of `job.url` only on the site that was named.
            is_named = policy.authority is not UrlAuthority.PAGE and is_same_site(page_url, job.url)
            page_job = ReadJob(page_url, is_named, render, job.newer_than)
            deadline = time.monotonic() + loads[-1].remaining_seconds
            async with asyncio.timeout_at(deadline):
                await wait_for_next_request(context.host_interval)
            page_policy = self.create_request_policy(context, page_job, local_host)
            try:
                loads.append(
                    await self._load_page(
                        context, page_job, page_url, page_policy, deadline - time.monotonic()
                    )
                )
            except LsearchError as error:
                record_page_failure(error)
                raise
            return loads[-1].page

        page = loads[0].page
        if observer and page.next_page and not observer.should_append_page(page.next_page.url):
            page = replace(page, next_page=None)
        page = await append_later_pages(page, load_later_page)
        fetched = FetchedPage(
            page, job.url, format_timestamp(), [request.url for request in loads[0].pages[1:-1]]
        )
        for load in loads:
            fetched.visited.extend((request.url, "page") for request in load.pages)
            fetched.visited.extend((request.url, "frame") for request in load.frames)
            if load.was_local or depends_on_authority(load.pages, load.frames):
                fetched.authority = policy.authority
        if not (context.is_batch or any(load.may_use_storage for load in loads)):
            urls = (url for url, _ in fetched.visited)
            fetched.cookie_digest = await compute_cookie_digest(loads[-1].connection, urls)
        if context.is_batch and len(loads) == 1 and not (page.rendered or page.warnings):
            sent_headers = loads[0].pages[-1].sent_headers
            fetched.conditional_headers = build_conditional_headers(sent_headers, loads[0].response_headers)
        fetched.address_space = loads[0].pages[-1].address_space
        if job.keeps_original and loads[0].document_body:
            fetched.original = loads[0].document_body
        elif PAGE_FAILED_WARNING not in page.warnings and not observer:
            self._cache.store_page(context, job, fetched)
        return fetched

    async def _load_page(
        self,
        context: JobContext,
        job: ReadJob,
        url: str,
        policy: RequestPolicy,
        timeout: float,
        sample: SiteSample | None = None,
        observer: LoadObserver | None = None,
    ) -> _PageLoad:
        hooks = observer or LoadObserver()

        async def read_body(navigation: Navigation, response: InterceptedResponse) -> bytes:
            return await hooks.read_body(
                navigation, response, partial(_read_document_body, navigation, response)
            )

        async def extract(document: RawDocument) -> ExtractionResult:
            hooks.record_document(document)
            return await self._extraction.extract_document(document, is_interactive=not context.is_batch)

        async with (
            BatchThrottle(self._priority_gate) if context.is_batch else nullcontext() as throttle,
            self._browsers.acquire_tab(context) as tab,
            open_text_navigation(tab, policy, revalidate=True) as navigation,
        ):
            if job.render != "always":
                navigation.interceptor.conditional_headers = hooks.conditional_headers
            targets = (await self._browsers.ensure_connection(context)).tab_pool.subresource_targets
            if not context.is_batch and job.render != "always":
                targets.prewarm_target()
            subresource_loader = SubresourceLoader(
                self._subresource_cache,
                context.cache_namespace,
                targets,
                navigation.interceptor.page_requests,
                policy.check_request,
                context.run.created_at if context.run else job.newer_than or time.time(),
                is_batch=context.is_batch,
            )
            loader = DocumentLoader(
                navigation,
                read_body,
                extract,
                job.render,
                timeout,
                throttle,
                subresource_loader=subresource_loader,
                sample=sample,
            )

            async def check_response(pages: list[InterceptedRequest], is_rendered: bool) -> bool:
                async with asyncio.timeout(context.timeout):
                    was_local = await policy.check_addresses(tab.session.connection, pages)
                    await policy.check_destination(tab, pages, is_rendered=is_rendered)
                return was_local

            if observer and not throttle:
                record_page_request()
            try:
                page = await loader.load_page(url)
            except (ResponseTakenError, LsearchError) as error:
                # An observer uses the links of a page that has no text.
                if observer and (isinstance(error, ResponseTakenError) or error.code in LINKS_ONLY_CODES):
                    await check_response(navigation.interceptor.page_requests[:], navigation.has_committed)
                raise
            pages, frames = navigation.interceptor.page_requests[:], navigation.interceptor.frame_requests
            was_local = await check_response(pages, page.rendered)
        return _PageLoad(
            page,
            pages,
            frames,
            was_local,
            page.rendered and (navigation.request_tracker.has_script_requests or loader.mentions_storage),
            loader.get_remaining_seconds(),
            tab.session.connection,
            loader.document_body,
            loader.response_headers,
        )

    def create_request_policy(
        self,
        context: JobContext,
        job: ReadJob,
        local_host: str | None = None,
        check_page_url: Callable[[str], None] | None = None,
    ) -> RequestPolicy:
        is_named = job.is_user_supplied and not find_opaque_link_engine(job.url)
        return RequestPolicy(
            lambda: self._profiles.get_policy(context.profile),
            job.url,
            context.authority if is_named else UrlAuthority.PAGE,
            anonymous_cookies=context.run and _get_anonymous_cookies(context.run.id, context.run.resumed_at),
            local_host=local_host,
            check_page_url=check_page_url,
        )

    async def _resolve_url(self, context: JobContext, url: str) -> str:
        if not (engine := find_opaque_link_engine(url)):
            return url
        try:
            destination = await self._link_resolver.resolve_link(context, engine, url)
        except ChallengeError:
            message = f"{engine.name} asks for a person before it follows its link. Open it in that browser."
            raise LsearchError(ErrorCode.BLOCKED, message) from None
        if destination is None:
            raise LsearchError(ErrorCode.URL_ERROR, f"This link of {engine.name} has expired. Search again.")
        return destination


@lru_cache(maxsize=16)
def _get_anonymous_cookies(run_id: str, resumed_at: float) -> AnonymousCookies:
    """They last until the run pauses, since a site may keep a guest's session id when the user signs in."""
    return AnonymousCookies()


async def _read_document_body(navigation: Navigation, response: InterceptedResponse) -> bytes:
    if response.status in (204, 205):
        return b""
    if not should_fetch_body(response.headers, response.url):
        if response.status >= 400:
            return b""
        media_type = get_media_type(response.headers)[:60] or "binary"
        raise LsearchError(
            ErrorCode.UNSUPPORTED,
            f"This is a file ({media_type}), not a page or a document. Download it in the browser.",
        )
    body = await navigation.read_body(response, MAX_BODY_BYTES)
    if body is None:
        raise LsearchError(
            ErrorCode.TOO_LARGE, f"The page is larger than {MAX_BODY_BYTES >> 20} MB. Open it in the browser."
        )
    return body
