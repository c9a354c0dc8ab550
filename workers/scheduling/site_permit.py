"""One job's use of a site: it reports the job's request and outcome to the `SiteLimiter`.

A job waits for a tab and a CPU slot after it is dispatched, so the interval counts from its request.
"""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from ...pipeline.errors import LsearchError, SiteHeldError
from ...pipeline.models.jobs import Job
from .concurrency_keys import get_site_key
from .site_limiter import SiteLimiter

_FIRST_TRANSIT_SECONDS = 1
"""The assumed maximum time for a request to reach the server, including DNS and the TLS handshake."""
_TRANSIT_SECONDS = 0.1
"""The same, on an open connection."""
_POLL_SECONDS = 0.02

_current_permit: ContextVar[SitePermit | None] = ContextVar("site_permit", default=None)


@dataclass(frozen=True)
class SiteLimits:
    """How the jobs of one queue use the shared limiter."""

    limiter: SiteLimiter
    get_interval: Callable[[Job], float]
    max_backoff: float = math.inf
    """A job fails instead of waiting for a longer backoff, in seconds."""


class SitePermit:
    def __init__(self, limits: SiteLimits, job: Job, queue_name: str) -> None:
        self._limiter, self._key, self._queue_name = limits.limiter, job.concurrency_key, queue_name
        self._limits, self._job = limits, job
        self._refusal = self._limiter.find_refusal(self._key, limits.max_backoff)
        self._interval, self._started_at = limits.get_interval(job), self._limiter.clock()
        self._site = site = self._limiter.get_site(self._key)
        self._is_probe = site.failure_count > 0
        """The first job after a backoff runs alone."""
        self._is_first = site.requested_at == -math.inf
        self._arrival_time: float | None = None
        """The latest time at which the request can reach the server. None until it is sent."""
        site.permit_count += 1
        if not self._refusal and (self._interval or self._is_probe):
            site.exclusive_holder = self

    @contextmanager
    def track_handler(self) -> Generator[None]:
        """Enclose the job's handler. Raises `SiteHeldError` if the site is suspended, before or by this job."""
        if self._refusal:
            raise self._refusal
        _current_permit.set(self)
        try:
            yield
        except SiteHeldError:
            raise
        except LsearchError as error:
            keys = self._limiter.record_failure(self._key, error, self._started_at)
            for key in keys:
                if refusal := self._limiter.find_refusal(key, math.inf):
                    raise refusal from None
            if not keys and "status" in error.details:
                self._reset_failure_count()
            raise
        self._reset_failure_count()

    def record_request(self) -> None:
        """Raises `SiteHeldError` if the site was suspended while the job waited for its tab."""
        if refusal := self._limiter.find_refusal(self._key, math.inf):
            raise refusal
        site, transit = self._site, _FIRST_TRANSIT_SECONDS if self._is_first else _TRANSIT_SECONDS
        site.requested_at = self._arrival_time = self._limiter.clock() + (transit if self._interval else 0)
        site.interval, site.queue_name = self._interval, self._queue_name
        if not self._is_probe:
            self._end_exclusion()

    def record_response(self) -> None:
        """The first page of a site is awaited until its job ends, since it may be a challenge or a rate limit."""
        if not self._is_first:
            self._confirm_arrival()

    async def wait_for_next_request(self) -> None:
        """Wait for the site's interval and backoff before a further request of the same job."""
        site, self._is_first = self._site, False
        self._confirm_arrival()
        # The previous request may have taken longer than the assumed transit time to arrive.
        site.requested_at = max(site.requested_at, self._limiter.clock())
        while site.exclusive_holder not in (None, self):
            await asyncio.sleep(_POLL_SECONDS)
        site.exclusive_holder = self if self._interval else site.exclusive_holder
        while (delay := site.next_request_at - self._limiter.clock()) > 0:
            if refusal := self._limiter.find_refusal(self._key, math.inf):
                raise refusal
            await asyncio.sleep(min(delay, _POLL_SECONDS))

    @asynccontextmanager
    async def acquire_for_site(self, key: str) -> AsyncGenerator[SitePermit]:
        """Enclose a further request of the same job, to any site. Raises `SiteHeldError` if it is suspended."""
        if key == self._key:
            await self.wait_for_next_request()
            self.record_request()
            yield self
            return
        while delay := self._limiter.get_delay(key, self._queue_name, math.inf):
            await asyncio.sleep(min(delay, _POLL_SECONDS))
        permit = SitePermit(self._limits, replace(self._job, concurrency_key=key), self._queue_name)
        try:
            permit.record_request()
            yield permit
            permit._reset_failure_count()
        finally:
            permit.release()

    def record_failure(self, error: LsearchError) -> None:
        self._limiter.record_failure(self._key, error, self._started_at)

    def release(self) -> None:
        self._site.permit_count -= 1
        self._confirm_arrival()
        self._end_exclusion()
        if self._site.failure_count:  # The jobs of other queues may now be refused.
            self._limiter.notify_listeners()

    def _confirm_arrival(self) -> None:
        if self._site.requested_at == self._arrival_time and self._site.requested_at > self._limiter.clock():
            self._site.requested_at = self._limiter.clock()
            self._limiter.notify_listeners()

    def _end_exclusion(self) -> None:
        if self._site.exclusive_holder is self:
            self._site.exclusive_holder = None
            self._limiter.notify_listeners()

    def _reset_failure_count(self) -> None:
        """A cache hit, or a response to a request from before the backoff, is no evidence of recovery."""
        if self._arrival_time is not None and self._started_at >= self._site.backoff_ends_at:
            self._site.failure_count = 0


def record_page_request() -> None:
    """Call immediately before the current job requests its page. Does nothing in a job without a site key."""
    if permit := _current_permit.get():
        permit.record_request()


def record_page_response() -> None:
    if permit := _current_permit.get():
        permit.record_response()


async def wait_for_next_request(interval: float) -> None:
    """Call before the current job requests a further page. A job without a site key waits `interval` seconds."""
    permit = _current_permit.get()
    await (permit.wait_for_next_request() if permit else asyncio.sleep(interval))


@asynccontextmanager
async def acquire_site_permit(url: str, interval: float) -> AsyncGenerator[SitePermit | None]:
    """Enclose the current job's request for `url`. A job without a site key waits `interval` seconds."""
    if job_permit := _current_permit.get():
        async with job_permit.acquire_for_site(get_site_key(url)) as permit:
            yield permit
    else:
        yield await asyncio.sleep(interval)


def record_page_failure(error: LsearchError) -> None:
    """Report an error that the current job does not raise, since it may be a rate limit."""
    if (permit := _current_permit.get()) and not isinstance(error, SiteHeldError):
        permit.record_failure(error)
