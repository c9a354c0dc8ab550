"""robots.txt, requested through the browser once for each origin of a run or a `map`."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ada_url import URL
lazy from protego import Protego

from ...cdp.errors import NavigationError
from ...cdp.navigation.interceptor import InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.error_mapping import convert_exception, is_transient, should_pause_run
from ...pipeline.errors import ErrorCode, LsearchError, SiteHeldError
from ...pipeline.extract.raw_document import has_challenge_header
from ...pipeline.models.jobs import ReadJob
from ...pipeline.models.runs import JobContext
from ..scheduling.site_permit import wait_for_next_request
from .load_observer import LoadObserver, ResponseTakenError
from .read import ReadHandler

_USER_AGENT = "lsearch"
_MAX_PARSED_BYTES = 512 << 10
"""RFC 9309 requires at least 500 KiB."""
_MAX_CRAWL_DELAY_SECONDS = 30
_MAX_ATTEMPTS = 3


class _RobotsObserver(LoadObserver):
    def __init__(self, local_host: str | None) -> None:
        self.local_host = local_host

    async def read_body(
        self,
        navigation: Navigation,
        response: InterceptedResponse,
        read_default: Callable[[], Awaitable[bytes]],
    ) -> bytes:
        if (response.status >= 500 or response.status == 429) and not has_challenge_header(response.headers):
            return b""  # The read then raises the status.
        raise ResponseTakenError(response.url, await read_default() if response.status == 200 else b"")


@dataclass
class _Origin:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    rules: Protego | None = None
    errors: list[LsearchError] = field(default_factory=list[LsearchError])
    requested_at: float = 0


class RobotsRules:
    def __init__(self) -> None:
        self._origins = defaultdict[str, _Origin](_Origin)

    async def wait_for_permission(
        self, read_handler: ReadHandler, context: JobContext, url: str, local_host: str | None
    ) -> None:
        """Raises if `url` is disallowed, or its server fails to say. Waits for the `Crawl-delay`."""
        origin = self._origins[name := URL(url).origin]
        async with origin.lock:
            if is_first := origin.rules is None:
                text = await _load_file(
                    read_handler, context, f"{name}/robots.txt", local_host, origin.errors
                )
                origin.rules, origin.requested_at = Protego.parse(text), time.monotonic()
        self.check_url(url)
        if delay := min(origin.rules.crawl_delay(_USER_AGENT) or 0, _MAX_CRAWL_DELAY_SECONDS):
            while (remaining := origin.requested_at + delay - time.monotonic()) > 0:
                await asyncio.sleep(remaining)
            origin.requested_at = time.monotonic()
        if is_first:
            await wait_for_next_request(context.host_interval)

    def check_url(self, url: str) -> None:
        """Applies only the rules that have been loaded."""
        origin = self._origins.get(name := URL(url).origin)
        if origin and origin.rules and not origin.rules.can_fetch(url, _USER_AGENT):
            raise LsearchError(
                ErrorCode.ROBOTS_DISALLOWED,
                f"{name}/robots.txt disallows crawling this page. Capture its URL to keep it.",
            )


async def _load_file(
    read_handler: ReadHandler,
    context: JobContext,
    url: str,
    local_host: str | None,
    errors: list[LsearchError],
) -> str:
    """By RFC 9309, a missing file allows everything, and a server error nothing. `errors` has those so far."""
    if len(errors) < _MAX_ATTEMPTS:
        try:
            job = ReadJob(url, is_user_supplied=False, render="never")
            await read_handler.fetch_page(context, job, observer=_RobotsObserver(local_host))
            return ""
        except ResponseTakenError as response:
            return response.body[:_MAX_PARSED_BYTES].decode("utf-8-sig", errors="replace")
        except (LsearchError, NavigationError, TimeoutError) as exception:
            error = convert_exception(exception)
            if isinstance(error, SiteHeldError) or should_pause_run(error):
                raise
            if not is_transient(error):
                return ""
            errors.append(
                LsearchError(error.code, f"A crawl needs robots.txt. {error.message}", **error.details)
            )
            raise errors[-1] from None
    # Without its status, the error starts no backoff for a request that was not sent.
    raise LsearchError(ErrorCode.HTTP_ERROR, errors[-1].message, retryable=True)
