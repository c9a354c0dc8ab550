"""Loads one engine's results pages (SERPs) as ordinary, rendered visits."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypedDict

from ...cdp.errors import NavigationError, ProtocolError
from ...cdp.navigation.interceptor import InterceptedResponse
from ...cdp.navigation.navigation import Navigation
from ...pipeline.config.defaults import CHALLENGE_TIMEOUT_SECONDS
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.config.state_directory import StateDirectory
from ...pipeline.engines.base import Engine, Hit, ResultsPage
from ...pipeline.engines.pagination import SeenHits
from ...pipeline.engines.relevance import is_off_topic, matches_site_filters
from ...pipeline.error_mapping import convert_exception
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.runs import JobContext
from ...pipeline.store.cooldowns import EngineCooldowns
from ...pipeline.url_authority import UrlAuthority
from ...pipeline.urls import get_page_key
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy
from ..scheduling.rate_limiter import wait_between_pages
from .link_resolver import ChallengeError, LinkResolver
from .search_plan import SearchPlan

UNCONFIRMED_EMPTY_WARNING = "unconfirmed_empty"

_RESULTS_TIMEOUT_SECONDS = 3
"""How long the scripts of a parsed page get to replace it with results."""
_POLL_SECONDS = 0.2
_MARKUP_TIMEOUT_MS = 1000
_MAX_PAGES = 12
_CONCURRENT_LINKS = 3
_DEADLINE_MARGIN_SECONDS = 1.5
"""Later pages and links are abandoned this long before the search's deadline, to return the hits so far."""


@dataclass
class EngineResponse:
    url: str
    """The first results page."""
    title: str = ""
    hits: list[Hit] = field(default_factory=list[Hit])
    has_more: bool = False
    warnings: list[str] = field(default_factory=list[str])

    @property
    def is_off_topic(self) -> bool:
        return ErrorCode.OFF_TOPIC in self.warnings

    @property
    def is_usable(self) -> bool:
        return bool(self.hits) and not self.is_off_topic


class _Markup(TypedDict):
    """The result of `markup.js`."""

    url: str
    title: str
    html: str
    parsed: bool


@dataclass(frozen=True)
class _EngineSearch:
    context: JobContext
    plan: SearchPlan
    engine: Engine

    @property
    def partial_result_deadline(self) -> float | None:
        return self.plan.deadline and self.plan.deadline - _DEADLINE_MARGIN_SECONDS

    def iter_page_numbers(self) -> Iterator[int]:
        """Yield the pages to load, including those that only lead to the requested page or verify it."""
        first_page = self.plan.request.page
        if self.engine.next_page_selector:
            yield from range(1, first_page)
        elif self.engine.may_repeat_first_page and first_page > 1:
            yield 1
        yield from range(first_page, first_page + _MAX_PAGES)


@dataclass
class _PageLoad:
    """The state of one results page, across the reloads of an interstitial."""

    challenge_deadline: float | None = None
    pending_error: Callable[[], LsearchError] | None = None
    """Builds the error for the current document, if it is parsed and has no results yet."""


class SerpLoader:
    def __init__(
        self,
        state: StateDirectory,
        browsers: BrowserManager,
        profiles: ProfileCache,
        cooldowns: EngineCooldowns,
        link_resolver: LinkResolver,
    ) -> None:
        self._state, self._browsers, self._profiles = state, browsers, profiles
        self._cooldowns, self._link_resolver = cooldowns, link_resolver

    def build_first_url(self, context: JobContext, plan: SearchPlan, engine: Engine) -> str:
        """Raises if the engine cannot apply a filter, or a site rule blocks it."""
        url = engine.build_url(plan.query, 1 if engine.next_page_selector else plan.request.page)
        self._profiles.get_policy(context.profile).check_url(url, skip_allow_rules=True)
        return url

    async def load_results(self, context: JobContext, plan: SearchPlan, engine: Engine) -> EngineResponse:
        """For a challenge, starts the engine's cooldown and raises `blocked` with the URL to `open`."""
        search = _EngineSearch(context, plan, engine)
        response = EngineResponse(self.build_first_url(context, plan, engine))
        policy = RequestPolicy(
            lambda: self._profiles.get_policy(context.profile),
            plan.query.base_url,
            UrlAuthority.USER,
            skip_allow_rules=True,
        )
        async with (
            self._browsers.acquire_tab(context, plan.result_limit if plan.request.with_content else 0) as tab,
            Navigation.open_in_tab(
                tab, policy.check_request, intercept_all_requests=policy.has_block_rules
            ) as navigation,
        ):
            await self._collect_hits(search, navigation, response)
        if not response.hits and engine.may_return_false_empty_page:
            response.warnings.append(UNCONFIRMED_EMPTY_WARNING)
        elif engine.may_return_unrelated_results and is_off_topic(plan.query, response.hits):
            response.warnings.append(ErrorCode.OFF_TOPIC)
        else:
            await self._resolve_links(search, response)
        return response

    async def _collect_hits(
        self, search: _EngineSearch, navigation: Navigation, response: EngineResponse
    ) -> None:
        request, engine = search.plan.request, search.engine
        seen_hits = SeenHits()
        for index, page_number in enumerate(search.iter_page_numbers()):
            try:
                async with asyncio.timeout_at(search.partial_result_deadline if response.hits else None):
                    if index:
                        await wait_between_pages(search.context)
                    page, response.title = await self._load_page(search, navigation, page_number)
            except (LsearchError, NavigationError, TimeoutError) as error:
                if not response.hits:
                    raise
                response.warnings.append(f"next_page_{convert_exception(error).code}")
                return
            if seen_hits.is_repeated_page(page.hits):
                if page_number <= request.page:
                    raise _build_repeated_page_error(engine, page_number)
                if response.hits:
                    response.warnings.append("next_page_repeated")
                return
            if not page.hits and response.hits and engine.may_return_false_empty_page:
                response.warnings.append(f"next_page_{ErrorCode.NO_RESULTS}")
                return
            new_hits = seen_hits.add_hits(page.hits)
            response.has_more = page.has_next
            if page_number >= request.page:
                response.hits += (hit for hit in new_hits if matches_site_filters(search.plan.query, hit.url))
                if len(response.hits) >= (request.limit or 0):
                    return
            if not page.has_next:
                return

    async def _load_page(
        self, search: _EngineSearch, navigation: Navigation, page_number: int
    ) -> tuple[ResultsPage, str]:
        """Return the parsed page and its title."""
        engine, tab, load = search.engine, navigation.tab, _PageLoad()
        try:
            async with asyncio.timeout(search.context.timeout):
                if page_number == 1 or not engine.next_page_selector:
                    outcome = await navigation.request_url(engine.build_url(search.plan.query, page_number))
                else:
                    tab.session.connection.spawn_task(tab.run_script("submit", engine.next_page_selector))
                    outcome = await navigation.wait_for_response()
                while isinstance(outcome, InterceptedResponse):
                    if not outcome.is_renderable:
                        raise self._build_page_error(search, ResultsPage("unknown"), outcome.status, "")
                    await navigation.continue_response(outcome)
                    outcome = await navigation.run_unless_navigated(
                        self._wait_for_results(search, navigation, outcome.status, load)
                    )
                return outcome
        except TimeoutError:
            if load.pending_error:  # The engine responded, so it is not unreachable.
                raise load.pending_error() from None
            raise

    async def _wait_for_results(
        self, search: _EngineSearch, navigation: Navigation, status: int, load: _PageLoad
    ) -> tuple[ResultsPage, str]:
        """Let the document's own scripts run, with no input, until it shows results or its time is over."""
        await navigation.wait_until_committed()
        parsed_at = None
        while True:
            try:
                markup: _Markup = await navigation.tab.run_script("markup", _MARKUP_TIMEOUT_MS)
            except ProtocolError:  # The document is being replaced.
                await asyncio.sleep(_POLL_SECONDS)
                continue
            page = search.engine.parse_results(markup["html"], markup["url"], status)
            build_error = partial(self._build_page_error, search, page, status, markup["html"])
            load.pending_error = build_error if page.kind in ("blocked", "interstitial") else None
            # On any other URL, a document that is still loading may contain a script that reloads it.
            if search.engine.is_challenge_url(markup["url"]):
                raise build_error()
            if markup["parsed"]:
                if page.kind in ("results", "empty"):
                    self._record_results(search, page, markup["url"])
                    return page, markup["title"]
                load.pending_error, now = build_error, time.monotonic()
                parsed_at = parsed_at or now
                if page.kind == "interstitial" or page.is_placeholder:
                    deadline = load.challenge_deadline = (
                        load.challenge_deadline or now + CHALLENGE_TIMEOUT_SECONDS
                    )
                elif page.kind == "blocked" or status >= 500:
                    deadline = now
                else:
                    deadline = parsed_at + _RESULTS_TIMEOUT_SECONDS
                if now >= deadline:
                    raise build_error()
            await asyncio.sleep(_POLL_SECONDS)

    def _record_results(self, search: _EngineSearch, page: ResultsPage, url: str) -> None:
        self._cooldowns.clear_cooldowns(search.context.cache_namespace, search.engine.name)
        for hit in page.hits:
            if hit.opaque:
                self._link_resolver.record_referrer(search.context, hit.url, url)

    def _build_page_error(
        self, search: _EngineSearch, page: ResultsPage, status: int, html: str
    ) -> LsearchError:
        name = search.engine.name
        if page.kind != "unknown" or status in search.engine.blocked_statuses:
            url = self._start_cooldown(search)
            message = f"{name} asks for a person. Open {url} in that browser and pass its check."
            return LsearchError(ErrorCode.BLOCKED, message, open=url)
        if status >= 400:
            message = f"{name} returned HTTP {status}. Try again later, or use another --engine."
            return LsearchError(ErrorCode.HTTP_ERROR, message, status=status)
        path = self._state.write_file(f"layouts/{name}.html", html)
        return LsearchError(
            ErrorCode.LAYOUT_CHANGED,
            f"{name} returned a page that is neither results nor a challenge. It is saved at {path}. "
            "Use another --engine, and look for a newer lsearch.",
            page=path,
        )

    def _start_cooldown(self, search: _EngineSearch) -> str:
        """Return the URL at which the user can pass the challenge."""
        url = search.engine.build_url(search.plan.query)
        self._cooldowns.start_cooldown(search.context.cache_namespace, search.engine.name, url)
        return url

    async def _resolve_links(self, search: _EngineSearch, response: EngineResponse) -> None:
        """Resolve only the links that are returned, a few at a time, because engines count these requests."""
        limit = search.plan.result_limit
        hits_by_key: dict[str, Hit] = {}
        pending, should_resolve = response.hits, True
        while pending and len(hits_by_key) < limit:
            count = min(_CONCURRENT_LINKS, limit - len(hits_by_key))
            hits, pending = pending[:count], pending[count:]
            if should_resolve:
                outcomes = await asyncio.gather(
                    *(self._resolve_hit(search, hit) for hit in hits), return_exceptions=True
                )
                for outcome in outcomes:
                    if isinstance(outcome, ChallengeError):
                        self._start_cooldown(search)
                    elif isinstance(outcome, BaseException):
                        raise outcome
                hits = [new if isinstance(new, Hit) else old for old, new in zip(hits, outcomes, strict=True)]
                was_challenged = any(isinstance(outcome, ChallengeError) for outcome in outcomes)
                should_resolve = not was_challenged and not all(hit.opaque for hit in hits)
            for hit in hits:
                if matches_site_filters(search.plan.query, hit.url):
                    hits_by_key.setdefault(get_page_key(hit.url), hit)
        extra_hits = [hit for hit in pending if get_page_key(hit.url) not in hits_by_key]
        if any(hit.opaque for hit in extra_hits):
            response.has_more, extra_hits = True, []
        response.hits = [*hits_by_key.values(), *extra_hits]

    async def _resolve_hit(self, search: _EngineSearch, hit: Hit) -> Hit:
        if hit.opaque:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(search.partial_result_deadline):
                    if url := await self._link_resolver.resolve_link(search.context, search.engine, hit.url):
                        return replace(hit, url=url, opaque=False)
        return hit


def _build_repeated_page_error(engine: Engine, page_number: int) -> LsearchError:
    return LsearchError(
        ErrorCode.UNSUPPORTED,
        f"{engine.name} repeated earlier results instead of page {page_number}. "
        "Try again later, or use another --engine.",
        retryable=True,
    )
