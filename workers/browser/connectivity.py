"""Distinguishes a lost network connection from a site that is down."""

import asyncio
import time
from urllib.parse import urljoin

from ...cdp.errors import NavigationError
from ...cdp.navigation.navigation import Navigation
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.runs import JobContext
from ...pipeline.store.runs import RunRepository
from ...pipeline.url_authority import is_local_url
from .manager import BrowserManager, StalledJobError
from .request_policy import RequestPolicy

_OFFLINE_REASONS = (
    "INTERNET_DISCONNECTED",
    "NETWORK_IO_SUSPENDED",
    "PROXY_CONNECTION_FAILED",
    "PROXY_AUTH_REQUESTED",
)
_MAX_PROBES = 3
_PROBE_TIMEOUT_SECONDS = 5
_RESULT_TTL_SECONDS = 1


class ConnectivityChecker:
    """After a network error, probes the last sites that responded. If none responds now, the network is down."""

    def __init__(self, browsers: BrowserManager, runs: RunRepository, profiles: ProfileCache) -> None:
        self._browsers, self._runs, self._profiles = browsers, runs, profiles
        self._checked_at, self._was_down = 0.0, False
        self._probe_lock = asyncio.Lock()

    async def is_network_down(self, context: JobContext, error: LsearchError) -> bool:
        if error.details.get("reason", "").endswith(_OFFLINE_REASONS):
            return True
        if error.code not in (ErrorCode.NETWORK_ERROR, ErrorCode.TIMEOUT) or not context.run:
            return False
        reached_urls = (url for url in self._runs.list_reached_urls(context.run.id) if not is_local_url(url))
        probe_urls = list(dict.fromkeys(urljoin(url, "/robots.txt") for url in reached_urls))[:_MAX_PROBES]
        if not probe_urls:
            return False
        async with self._probe_lock:
            if time.monotonic() - self._checked_at > _RESULT_TTL_SECONDS:
                self._was_down = not await self._is_any_reachable(context, probe_urls)
                self._checked_at = time.monotonic()
            return self._was_down

    async def _is_any_reachable(self, context: JobContext, urls: list[str]) -> bool:
        for url in urls:
            policy = RequestPolicy(lambda: self._profiles.get_policy(context.profile), skip_allow_rules=True)
            try:
                async with (
                    self._browsers.acquire_tab(context) as tab,
                    Navigation.open_in_tab(tab, policy.check_request, revalidate=True) as navigation,
                ):
                    await asyncio.wait_for(navigation.request_url(url), _PROBE_TIMEOUT_SECONDS)
            except NavigationError, TimeoutError:
                continue
            except StalledJobError:
                pass  # The probe shows nothing about the network.
            except LsearchError as error:
                if error.code != ErrorCode.SITE_BLOCKED:
                    raise
            return True
        return False
