"""The points at which a crawl takes part in a read."""

from collections.abc import Awaitable, Callable

from ...cdp.navigation.interceptor import InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.errors import ErrorCode
from ...pipeline.extract.raw_document import RawDocument

LINKS_ONLY_CODES = (ErrorCode.EMPTY, ErrorCode.LOGIN_REQUIRED)
"""A page that fails with one of these has no content, but may have links."""


class ResponseTakenError(Exception):
    """Raised by `read_body` to end a read without extraction. The page's addresses are still checked."""

    def __init__(self, url: str, body: bytes) -> None:
        self.url, self.body = url, body


class LoadObserver:
    """An exception from any method ends the read. The defaults change nothing."""

    local_host: str | None = None
    """A local host that may be requested whatever the URL's authority."""
    conditional_headers: dict[str, str] | None = None
    """With these, a read that need not render may raise `NotModified`."""

    def check_page_url(self, url: str) -> None:
        """Called before the request of the page, and of each redirect."""

    async def read_body(
        self,
        navigation: Navigation,
        response: InterceptedResponse,
        read_default: Callable[[], Awaitable[bytes]],
    ) -> bytes:
        return await read_default()

    def record_document(self, document: RawDocument) -> None:
        """Called with the input of each extraction."""

    def should_append_page(self, url: str) -> bool:
        """Return whether to load `url` as the next page of the article."""
        return True
