"""Resolves an engine's encrypted link without sending a request to its destination."""

import asyncio
from collections import OrderedDict
from contextlib import suppress

from ...cdp.errors import NavigationError
from ...cdp.navigation.interceptor import InterceptedRequest, InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.config.defaults import CHALLENGE_TIMEOUT_SECONDS
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.engines.base import Engine
from ...pipeline.models.runs import JobContext
from ...pipeline.urls import WEB_SCHEMES
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy

_SCRIPT_REDIRECT_TIMEOUT_SECONDS = 2
_MAX_LINK_PAGE_BYTES = 4 << 20
_MAX_REMEMBERED_LINKS = 2000
_CHALLENGE_STATUSES = (403, 429)


class ChallengeError(Exception):
    """The engine responded to a link with a challenge, so no further link should be resolved."""


class _DestinationFound(Exception):
    """Aborts the navigation at the first request that leaves the engine. The argument is its URL."""


class LinkResolver:
    def __init__(self, browsers: BrowserManager, profiles: ProfileCache) -> None:
        self._browsers, self._profiles = browsers, profiles
        self._referrers: OrderedDict[tuple[str, str], str] = OrderedDict()

    def record_referrer(self, context: JobContext, link: str, results_url: str) -> None:
        """Remember that this browser found `link` on `results_url`, which a click would send as `Referer`."""
        self._referrers[context.cache_namespace, link] = results_url
        if len(self._referrers) > _MAX_REMEMBERED_LINKS:
            self._referrers.popitem(last=False)

    async def resolve_link(self, context: JobContext, engine: Engine, link: str) -> str | None:
        policy = RequestPolicy(lambda: self._profiles.get_policy(context.profile), skip_allow_rules=True)

        def check_request(request: InterceptedRequest) -> None:
            if request.kind == "page" and not engine.is_opaque_link(request.url):
                raise (
                    ChallengeError if engine.is_challenge_url(request.url) else _DestinationFound(request.url)
                )
            policy.check_request(request)

        referrer = self._referrers.get((context.cache_namespace, link))
        resolver_urls = engine.get_resolver_urls(link)
        for url in resolver_urls:
            async with (
                self._browsers.acquire_tab(context) as tab,
                Navigation.open_in_tab(tab, check_request) as navigation,
            ):
                try:
                    with suppress(NavigationError, TimeoutError):
                        async with asyncio.timeout(context.timeout):
                            response = await navigation.request_url(url, referrer=referrer)
                            html = await _read_html(navigation, response)
                        response, html = await _wait_for_interstitial(
                            context, engine, navigation, response, html
                        )
                        if response.status != 200 or not response.is_renderable:
                            continue
                        # For a link that this browser did not find, that page asks the user to confirm.
                        if referrer and (stated_url := engine.parse_destination(html)):
                            return stated_url
                        if url == resolver_urls[-1]:
                            await navigation.continue_response(response)
                            await asyncio.wait_for(
                                navigation.wait_for_response(), _SCRIPT_REDIRECT_TIMEOUT_SECONDS
                            )
                except _DestinationFound as destination:
                    return str(destination) if str(destination).startswith(WEB_SCHEMES) else None
        return None


async def _read_html(navigation: Navigation, response: InterceptedResponse) -> str:
    body = await navigation.read_body(response, _MAX_LINK_PAGE_BYTES) if response.is_html else None
    return (body or b"").decode(errors="replace")


def _is_interstitial(engine: Engine, response: InterceptedResponse, html: str) -> bool:
    return bool(html) and engine.parse_results(html, response.url, response.status).kind == "interstitial"


async def _wait_for_interstitial(
    context: JobContext, engine: Engine, navigation: Navigation, response: InterceptedResponse, html: str
) -> tuple[InterceptedResponse, str]:
    """Let a challenge run, and return the response and HTML that follow it. Raises if it persists."""
    try:
        async with asyncio.timeout(min(CHALLENGE_TIMEOUT_SECONDS, context.timeout)):
            while _is_interstitial(engine, response, html):
                await navigation.continue_response(response)
                response = await navigation.wait_for_response()
                html = await _read_html(navigation, response)
    except TimeoutError:
        raise ChallengeError from None
    if response.status in _CHALLENGE_STATUSES:
        raise ChallengeError
    return response, html
