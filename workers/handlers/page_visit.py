"""One page load of a crawl or of `map`: it restricts the redirects, and keeps the response for its links."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ...cdp.navigation.interceptor import InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.crawl.listing_detection import detect_listing_format
from ...pipeline.crawl.scope import get_crawl_key, resolve_in_scope
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.raw_document import MAX_BODY_BYTES, RawDocument, get_media_type, should_fetch_body
from ...pipeline.extract.signatures import has_document_signature
from ...pipeline.models.crawls import Outlinks
from ...pipeline.models.page_replies import PageLinks
from ...pipeline.models.runs import JobContext
from ...pipeline.url_authority import UrlAuthority, is_local_url
from ...pipeline.urls import get_host, redact_url
from ..extraction.pool import ExtractionPool
from ..scheduling.site_permit import record_page_response, wait_for_next_request
from .load_observer import LoadObserver, ResponseTakenError

_PROSE_MEDIA_TYPE = re.compile(r"text/(plain|(x-)?markdown)")
_COMPRESSED_FILE = re.compile(r"\.gz($|\?)")


class DuplicateVisitError(Exception):
    """Another job has loaded the URL, or the URL to which it redirects."""


@dataclass
class UrlClaims:
    """Which job loads which URL, by crawl key. An owner is the crawl key of the job's own URL."""

    owners: dict[str, str] = field(default_factory=dict[str, str])
    active_visits: dict[str, PageVisit] = field(default_factory=dict[str, "PageVisit"])


@dataclass(eq=False)
class PageVisit(LoadObserver):
    url: str
    claims: UrlClaims
    extraction: ExtractionPool
    is_linked: bool
    """A page led to `url`. Any other URL is loaded whatever `scope`, `claims` and its format are."""
    scope: str | None = None
    local_host: str | None = None
    accepts_listing: bool = False
    accepts_documents: bool = True
    check_link: Callable[[str], None] = lambda _: None
    """Raises for a linked URL, or a redirect of it, that must not be requested."""
    is_followed: Callable[[str], bool] = lambda _: True
    """Whether a link of the page gets a job of its own."""
    requested_keys: list[str] = field(default_factory=list[str])
    listing: Outlinks | None = None
    _documents: list[RawDocument] = field(default_factory=list[RawDocument])
    """The last HTML response, then its last rendering. Scripts both add and remove links."""
    _finished: asyncio.Event = field(default_factory=asyncio.Event)
    _blocking_visit: PageVisit | None = None

    async def load_once[Result](
        self, load: Callable[[], Awaitable[Result]], interval: float
    ) -> Result | None:
        """Return None and set `listing` if the response is one. Raises `DuplicateVisitError`."""
        while True:
            try:
                self._check_owner(get_crawl_key(self.url))
                return await self._load_and_claim(load)
            except DuplicateVisitError:
                if not (other := self._blocking_visit):
                    raise
            # The other load may fail, as when several pages redirect to one sign-in form.
            self._blocking_visit = None
            await other._finished.wait()
            for key in other.requested_keys:
                self._check_owner(key)
            await wait_for_next_request(interval)

    async def extract_links(self, text: str) -> tuple[PageLinks, Outlinks] | None:
        """Return None unless an HTML page was loaded. `text` is its Markdown."""
        return await self.extraction.extract_links(self._documents, text) if self._documents else None

    def check_page_url(self, url: str) -> None:
        key = get_crawl_key(url)
        if self.is_linked:
            if self.scope and not resolve_in_scope(url, self.scope):
                raise LsearchError(
                    ErrorCode.OUT_OF_SCOPE,
                    f"It redirects to {redact_url(url)}, which is outside {redact_url(self.scope)}. "
                    "Capture that URL to keep it.",
                )
            self.check_link(url)
            self._check_owner(key)
            if (other := self.claims.active_visits.get(key, self)) is not self:
                self._blocking_visit = other
                raise DuplicateVisitError
        self.claims.active_visits[key] = self
        self.requested_keys.append(key)

    async def read_body(
        self,
        navigation: Navigation,
        response: InterceptedResponse,
        read_default: Callable[[], Awaitable[bytes]],
    ) -> bytes:
        self._documents = []
        record_page_response()
        if response.status >= 300:
            return await read_default()
        if not (response.is_html or self.accepts_documents or self.accepts_listing):
            raise build_file_error()
        is_large_archive = _COMPRESSED_FILE.search(response.url) and not should_fetch_body(
            response.headers, response.url
        )
        if self.accepts_listing and is_large_archive:
            body = await navigation.read_body(response, MAX_BODY_BYTES) or b""
        else:
            body = await read_default()
        if self.accepts_listing and detect_listing_format(response.url, body):
            await navigation.confirm_complete_body()
            raise ResponseTakenError(response.url, body)
        media_type = get_media_type(response.headers)
        if response.is_html and not has_document_signature(body):
            self._documents = [RawDocument(response.url, body, response.status, response.headers)]
        elif not self.accepts_documents or (
            self.is_linked
            and self.scope
            and not (has_document_signature(body) or _PROSE_MEDIA_TYPE.fullmatch(media_type))
        ):
            raise build_file_error()
        return body

    def record_document(self, document: RawDocument) -> None:
        if document.rendered and self._documents:
            self._documents[1:] = [replace(document, subresources={})]

    def should_append_page(self, url: str) -> bool:
        return not self.is_followed(url)

    async def _load_and_claim[Result](self, load: Callable[[], Awaitable[Result]]) -> Result | None:
        self.requested_keys, self._finished, is_loaded = [], asyncio.Event(), False
        try:
            try:
                result = await load()
            except ResponseTakenError as response:
                result = None
                self.listing = await self.extraction.parse_listing(response.url, response.body)
            is_loaded = True
            return result
        except LsearchError as error:
            is_loaded = error.code == ErrorCode.EMPTY
            raise
        finally:
            for key in self.requested_keys:
                if self.claims.active_visits.get(key) is self:
                    del self.claims.active_visits[key]
                if is_loaded:
                    self.claims.owners.setdefault(key, get_crawl_key(self.url))
            self.requested_keys = self.requested_keys if is_loaded else []
            self._finished.set()

    def _check_owner(self, key: str) -> None:
        own_key = get_crawl_key(self.url)
        if self.is_linked and self.claims.owners.get(key, own_key) != own_key:
            raise DuplicateVisitError


def build_file_error() -> LsearchError:
    return LsearchError(ErrorCode.UNSUPPORTED, "That is a file, not a page with links. Use `lsearch read`.")


def get_permitted_local_host(context: JobContext, start_url: str, scope: str | None) -> str | None:
    """Whoever may name a local site may also follow its links to itself."""
    has_local_access = context.authority in (UrlAuthority.USER, UrlAuthority.LOCAL_AGENT)
    return get_host(scope if scope and is_local_url(start_url) else start_url) if has_local_access else None
