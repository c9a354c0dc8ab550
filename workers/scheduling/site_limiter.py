"""The rate limit and the backoff of each site. One `SiteLimiter` serves all dispatchers, on the event loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...pipeline.config import defaults
from ...pipeline.error_mapping import is_transient
from ...pipeline.errors import ErrorCode, LsearchError, SiteHeldError
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.store.site_backoffs import SiteBackoff, SiteBackoffRepository
from .concurrency_keys import get_site_name, list_responsible_keys

_RATE_LIMIT_STATUSES = (429, 503)
_FAIRNESS_SECONDS = 0.002
"""Added to the delay of the queue that made the last request, so that two queues alternate on one site."""
_RETENTION_SECONDS = 60
"""How long the state of an idle site is kept."""


@dataclass
class SiteState:
    """Times are those of the limiter's clock."""

    interval: float = 0
    requested_at: float = -math.inf
    """The latest time at which the server may have received the last request."""
    queue_name: str = ""
    exclusive_holder: object | None = None
    """The permit that must send its request, or after a backoff finish, before another job starts."""
    permit_count: int = 0
    failure_count: int = 0
    """Consecutive rate limit responses. Those of requests that overlapped count once."""
    backoff_started_at: float = -math.inf
    backoff_ends_at: float = -math.inf
    status: int = 0
    has_retry_after: bool = False
    is_suspended: bool = False

    @property
    def next_request_at(self) -> float:
        return max(self.requested_at + self.interval, self.backoff_ends_at)


class SiteLimiter:
    def __init__(self, backoffs: SiteBackoffRepository, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.listeners: list[Callable[[], object]] = []
        """Called when the delay of a site may have decreased."""
        self._backoffs = backoffs
        self._pruned_at = clock()
        self._sites = {
            stored.concurrency_key: SiteState(
                backoff_ends_at=clock() + stored.ends_at - backoffs.clock(),
                status=stored.status,
                has_retry_after=True,
                is_suspended=stored.is_suspended,
            )
            for stored in backoffs.list_active()
        }

    def get_delay(self, key: str, queue_name: str, max_backoff: float) -> float:
        """Return the seconds until a job of `key` may start, or infinity if it must wait for another job.

        A job that `find_refusal` rejects has no delay, because it sends no request.
        """
        site = self._sites.get(key)
        if site is None or self._is_refused(site, max_backoff):
            return 0
        if site.exclusive_holder:
            return math.inf
        fairness = _FAIRNESS_SECONDS if site.interval and site.queue_name == queue_name else 0
        return max(0, site.next_request_at + fairness - self.clock())

    def find_refusal(self, key: str, max_backoff: float) -> SiteHeldError | None:
        """Return an error if the site is suspended, or its backoff ends in more than `max_backoff` seconds."""
        site = self._sites.get(key)
        if site is None or not self._is_refused(site, max_backoff):
            return None
        name, seconds = get_site_name(key), site.backoff_ends_at - self.clock()
        until = format_timestamp(math.ceil(self._backoffs.clock() + seconds))
        cause = "with Retry-After" if site.has_retry_after else "repeatedly"
        return SiteHeldError(
            ErrorCode.HTTP_ERROR,
            f"{name} returned HTTP {site.status} {cause}, so its pages are not requested until {until}.",
            status=site.status,
            retry_after=math.ceil(seconds),
            site=name,
            until=until,
        )

    def get_site(self, key: str) -> SiteState:
        if (now := self.clock()) > self._pruned_at + _RETENTION_SECONDS:
            self._pruned_at = now
            self._sites = {
                other_key: site
                for other_key, site in self._sites.items()
                if site.permit_count or site.next_request_at + _RETENTION_SECONDS > now
            }
        return self._sites.setdefault(key, SiteState())

    def record_failure(self, key: str, error: LsearchError, started_at: float) -> list[str]:
        """Back off if `error` is a rate limit, and return the keys of the sites that it applies to."""
        status, retry_after = error.details.get("status", 0), error.details.get("retry_after", 0)
        if retry_after:
            is_rate_limit = is_transient(error) or error.code == ErrorCode.BLOCKED
        else:
            is_rate_limit = is_transient(error) and status in _RATE_LIMIT_STATUSES
        if not is_rate_limit:
            return []
        keys = list_responsible_keys(key, error)
        for site_key in keys:
            self._extend_backoff(site_key, status, retry_after, started_at)
        return keys

    def shorten_intervals(self, interval: float) -> None:
        """A new command does not wait for the rest of an earlier command's longer interval."""
        for site in self._sites.values():
            site.interval = min(site.interval, interval)

    def end_implicit_suspensions(self) -> None:
        """End the suspensions whose duration did not come from `Retry-After`."""
        for site in self._sites.values():
            if site.is_suspended and not site.has_retry_after:
                site.is_suspended, site.failure_count, site.backoff_ends_at = False, 0, -math.inf

    def notify_listeners(self) -> None:
        for listener in self.listeners:
            listener()

    def _is_refused(self, site: SiteState, max_backoff: float) -> bool:
        return site.backoff_ends_at - self.clock() > (0 if site.is_suspended else max_backoff)

    def _extend_backoff(self, key: str, status: int, retry_after: float, started_at: float) -> None:
        site, now = self.get_site(key), self.clock()
        if started_at > site.backoff_started_at:
            site.failure_count += 1
            site.backoff_started_at = now
        steps = defaults.SITE_BACKOFF_SECONDS
        is_exhausted = site.failure_count > len(steps)
        seconds = defaults.SITE_SUSPENSION_SECONDS if is_exhausted else steps[max(0, site.failure_count - 1)]
        retry_after = min(retry_after, defaults.MAX_SITE_SUSPENSION_SECONDS)
        if (ends_at := now + max(seconds, retry_after)) <= site.backoff_ends_at:
            return
        site.backoff_ends_at, site.status, site.has_retry_after = ends_at, status, retry_after >= seconds
        site.is_suspended = is_exhausted or retry_after > defaults.MAX_RETRY_AFTER_SECONDS
        if site.has_retry_after:
            stored_end = self._backoffs.clock() + retry_after
            self._backoffs.save_backoff(SiteBackoff(key, stored_end, status, site.is_suspended))
