"""Loading a URL in a tab: pause at the response, extract it, and render it only if the text requires that."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC
from email.utils import parsedate_to_datetime

from ...cdp.navigation.conditional_request import NotModified
from ...cdp.navigation.interceptor import InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...cdp.tab import Tab
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.raw_document import ExtractionResult, RawDocument, has_challenge_header
from ...pipeline.extract.signatures import has_document_signature
from ...pipeline.models.page import Page
from ...pipeline.models.requests import RenderMode
from ...pipeline.urls import redact_url
from ..scheduling.priority import BatchThrottle
from .renderer import MAX_NOTICE_CHARS, ExtractFunction, PageRenderer, add_warning
from .request_policy import RequestPolicy
from .site_sampler import SiteSample
from .subresources import SubresourceLoader

_BLOCKED_RESOURCE_TYPES = ("Image", "Media", "Font")
_MAX_DOCUMENTS = 8
"""The most documents in a chain of script or meta refresh redirects."""
_MAX_ERROR_RENDERS = 2
"""How many error documents of a chain may run. A page that keeps reloading would bypass the site's backoff."""
_CHALLENGE_STATUSES = (403, 429, 503)
_STORAGE_API = re.compile(rb"localStorage|indexedDB")
_CAPTION_MARKUP = re.compile(rb"<track|VideoObject")
_ACTIVE_MARKUP = re.compile(rb"<script|\sonload\s*=|http-equiv\s*=\s*.?refresh", re.I)


@asynccontextmanager
async def open_text_navigation(
    tab: Tab, policy: RequestPolicy, *, revalidate: bool
) -> AsyncGenerator[Navigation]:
    """Open a navigation that loads only what text extraction needs, and has no visible side effects."""
    async with Navigation.open_in_tab(
        tab,
        policy.check_request,
        should_type_url=policy.should_type_url,
        revalidate=revalidate,
        blocked_resource_types=_BLOCKED_RESOURCE_TYPES,
        intercept_all_requests=policy.has_block_rules,
        suppress_side_effects=True,
    ) as navigation:
        yield navigation


class DocumentLoader:
    """Loads one URL. Time that a batch job waits for its `throttle` does not count against `timeout`."""

    def __init__(
        self,
        navigation: Navigation,
        read_body: Callable[[Navigation, InterceptedResponse], Awaitable[bytes]],
        extract: ExtractFunction,
        render_mode: RenderMode,
        timeout: float,
        throttle: BatchThrottle | None = None,
        *,
        subresource_loader: SubresourceLoader | None = None,
        sample: SiteSample | None = None,
    ) -> None:
        self._sample = sample
        self._navigation, self._read_body, self._extract_once = navigation, read_body, extract
        self._subresource_loader = subresource_loader
        self._render_mode, self._timeout, self._throttle = render_mode, timeout, throttle
        self._deadline = time.monotonic() + timeout
        self.mentions_storage = False
        """A document that was rendered names a browser storage API."""
        self.document_body: bytes | None = None
        """The last response, if it is a PDF, Office or EPUB file."""
        self.response_headers: Mapping[str, str] = {}
        """Of the page that was returned."""
        self._error_render_count = 0
        self._served_error: LsearchError | None = None
        """The error of the current document, while it renders in case it replaces itself."""

    def get_remaining_seconds(self) -> float:
        return self._deadline - time.monotonic()

    async def load_page(self, url: str) -> Page:
        try:
            return await self._follow_documents(url)
        except TimeoutError:
            raise LsearchError(
                ErrorCode.TIMEOUT,
                f"Loading {redact_url(url)} exceeded the timeout of {self._timeout * 1000:.0f} ms. Increase --timeout.",
            ) from None
        except LsearchError as error:
            if (
                redirects := self._navigation.interceptor.page_urls[1:]
            ) and error.code != ErrorCode.SITE_BLOCKED:
                error.details["redirects"] = [redact_url(redirect) for redirect in redirects]
            raise

    async def _follow_documents(self, url: str) -> Page:
        await self._wait_for_throttle(BatchThrottle.wait_before_request)
        async with asyncio.timeout_at(self._deadline):
            if self._render_mode == "never":
                await self._navigation.disable_scripts()
            is_conditional = bool(self._navigation.interceptor.conditional_headers)
            response = await self._navigation.request_url(url)
        if is_conditional and response.status == 304 and len(self._navigation.interceptor.page_requests) == 1:
            raise NotModified
        for _ in range(_MAX_DOCUMENTS):
            await self._wait_for_throttle(BatchThrottle.wait_before_step)
            async with asyncio.timeout_at(self._deadline):
                response = await self._navigation.ensure_validated(response, is_page_initiated=True)
                body = await self._read_body(self._navigation, response)
            document = RawDocument(response.url, body, response.status, response.headers, url)
            await self._wait_for_throttle(BatchThrottle.wait_before_step)
            result = await self._extract_or_render(response, document)
            if isinstance(result, InterceptedResponse):
                response = result
                continue
            async with asyncio.timeout(self._timeout):
                await self._navigation.confirm_complete_body()
            if result.error:
                if retry_after := parse_retry_after(response.headers):
                    result.error.details["retry_after"] = retry_after
                raise result.error
            assert result.page
            self.response_headers = response.headers
            self.document_body = body if has_document_signature(body) else None
            return result.page
        raise self._served_error or LsearchError(
            ErrorCode.NETWORK_ERROR,
            f"The page redirected more than {_MAX_DOCUMENTS} times. Open it in the browser to see why.",
            reason="net::ERR_TOO_MANY_REDIRECTS",
        )

    async def _extract(self, document: RawDocument) -> ExtractionResult:
        # Chrome has applied a rendered page's stylesheets and scripts, but has not loaded its captions.
        is_self_contained = document.rendered and not _CAPTION_MARKUP.search(document.body)
        if self._subresource_loader is None or document.status >= 400 or is_self_contained:
            return await self._extract_once(document)
        return await self._subresource_loader.extract_document(self._extract_once, document, self._deadline)

    async def _extract_or_render(
        self, response: InterceptedResponse, document: RawDocument
    ) -> ExtractionResult | InterceptedResponse:
        """Return the next response if the page navigates while it renders."""
        self._served_error = None
        if (
            self._render_mode == "never"
            or not (response.is_html and document.body)
            or has_document_signature(document.body)
        ):
            return await self._extract(replace(document, is_final=True))
        if (
            self._render_mode == "always"
            and response.status < 400
            and not has_challenge_header(response.headers)
        ):
            return await self._render_document(response, document)
        served = await self._extract(document)
        if served.pending_reason:
            return await self._render_document(response, document)
        if served.error and self._may_replace_itself(document, served.error):
            self._served_error = served.error
            self._error_render_count += 1
            return await self._render_error_document(response, document, served.error)
        if self._sample and served.page and self._sample.should_sample(document.body):
            return await self._sample.compare_with_rendering(
                served, self._render_document(response, document)
            )
        return served

    def _may_replace_itself(self, document: RawDocument, error: LsearchError) -> bool:
        """Return whether an error document can be a challenge that passes by itself, or the shell of an app."""
        if not _ACTIVE_MARKUP.search(document.body) and "refresh" not in document.headers:
            return False
        if "retry-after" in document.headers or self._error_render_count >= _MAX_ERROR_RENDERS:
            return False
        if error.code != ErrorCode.HTTP_ERROR:
            return error.code == ErrorCode.BLOCKED
        return document.status in _CHALLENGE_STATUSES or self._render_mode == "always"

    async def _render_error_document(
        self, response: InterceptedResponse, document: RawDocument, error: LsearchError
    ) -> ExtractionResult | InterceptedResponse:
        """Return `error` unless the document navigates, or its scripts replace its few words with content."""
        is_challenge = error.code == ErrorCode.BLOCKED
        document = replace(document, status=200, headers={"content-type": document.headers["content-type"]})
        served_page = (await self._extract(replace(document, is_final=True))).page
        served_length = len(served_page.text) if served_page else 0
        if served_length > MAX_NOTICE_CHARS and not is_challenge:
            return ExtractionResult(error=error)
        result = await self._render_document(response, document, is_challenge=is_challenge)
        if isinstance(result, InterceptedResponse):
            return result
        # Under a success status, the wording of an ordinary rate limit also counts as a block.
        if (
            result.error
            and result.error.code == ErrorCode.BLOCKED
            and (is_challenge or response.status != 429)
        ):
            result.error.details["status"] = response.status
            return result
        # A notice can also come from a script, so under a challenge's status only a longer text is content.
        minimum_length = MAX_NOTICE_CHARS if is_challenge or response.status in _CHALLENGE_STATUSES else 0
        if not result.page or len(result.page.text) <= max(minimum_length, 2 * served_length):
            return ExtractionResult(error=error)
        return result if is_challenge else add_warning(result, f"http_{response.status}")

    async def _render_document(
        self, response: InterceptedResponse, document: RawDocument, *, is_challenge: bool = False
    ) -> ExtractionResult | InterceptedResponse:
        await self._wait_for_throttle(BatchThrottle.wait_before_render)
        self.mentions_storage |= bool(_STORAGE_API.search(document.body))
        await self._navigation.continue_response(response)
        renderer = PageRenderer(
            self._navigation, document, self._extract, self._deadline, is_challenge=is_challenge
        )
        try:
            return await self._navigation.run_unless_navigated(renderer.render_page())
        except TimeoutError:
            if self._served_error:
                return ExtractionResult(error=self._served_error)
            raise

    async def _wait_for_throttle(self, wait: Callable[[BatchThrottle], Awaitable[None]]) -> None:
        if self._throttle:
            started_at = time.monotonic()
            await wait(self._throttle)
            self._deadline += time.monotonic() - started_at


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait. The header holds a number of seconds or a date."""
    value = headers.get("retry-after", "").strip()
    try:
        if value.isdecimal():
            return int(value)
        date = parsedate_to_datetime(value)  # An asctime date has no zone, and is in UTC.
        return max(0, round(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()))
    except ValueError, OverflowError:
        return None
