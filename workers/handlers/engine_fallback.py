"""Which engines one search queries, and in what order, given their cooldowns, rate limits and failures."""

import asyncio
import math
from contextlib import suppress
from typing import Protocol

from ...cdp.errors import ChromeError
from ...pipeline.engines.base import Engine
from ...pipeline.error_mapping import convert_exception, should_pause_run
from ...pipeline.errors import ErrorCode, Failure, LsearchError
from ...pipeline.models.runs import JobContext
from ...pipeline.store.cooldowns import EngineCooldowns
from ..scheduling.rate_limiter import EngineRateLimiter
from .search_plan import EngineMode, SearchPlan, build_deadline_error
from .serp_loader import UNCONFIRMED_EMPTY_WARNING, EngineResponse

_UNREACHABLE_CODES = (ErrorCode.NETWORK_ERROR, ErrorCode.TIMEOUT)
_RESPONSE_ERROR_CODES = (
    ErrorCode.BLOCKED,
    ErrorCode.HTTP_ERROR,
    ErrorCode.LAYOUT_CHANGED,
    ErrorCode.UNSUPPORTED,
)
"""Failures of a query that prove that the engine responded."""


class ResultsLoader(Protocol):
    """The methods of `SerpLoader` that a search needs."""

    def build_first_url(self, context: JobContext, plan: SearchPlan, engine: Engine) -> str: ...

    async def load_results(self, context: JobContext, plan: SearchPlan, engine: Engine) -> EngineResponse: ...


class EngineFallback:
    def __init__(
        self,
        context: JobContext,
        plan: SearchPlan,
        loader: ResultsLoader,
        cooldowns: EngineCooldowns,
        rate_limiter: EngineRateLimiter,
    ) -> None:
        self.attempts: list[Failure] = []
        """Why each engine that is not in the result was skipped or failed."""
        self._context, self._plan = context, plan
        self._loader, self._cooldowns, self._rate_limiter = loader, cooldowns, rate_limiter
        self._deferred_engines: list[Engine] = []
        """Engines that were recently unreachable. They are queried only if no other returns a page."""
        self._should_defer = True
        self._new_outages: list[str] = []
        self._has_reached_engine = False

    async def query_engines(self) -> dict[str, EngineResponse]:
        """Return the usable responses by engine name; if none is usable, the most reliable; if all failed, none."""
        try:
            responses = await self._query_all(
                [engine for engine in self._plan.engines if self._supports_query(engine)]
            )
            if not responses:
                engines, self._deferred_engines, self._should_defer = self._deferred_engines, [], False
                responses = await self._query_all(engines)
        finally:
            if not self._has_reached_engine:  # The network may be down, which says nothing about an engine.
                for name in self._new_outages:
                    self._cooldowns.clear_outage_cooldown(self._context.cache_namespace, name)
        for engine in self._deferred_engines:
            message = f"{engine.name} is resting because it was unreachable. No action is needed."
            self._record_attempt(engine.name, LsearchError(ErrorCode.ENGINE_COOLDOWN, message))
        return self._select_responses(responses)

    def _select_responses(self, responses: dict[str, EngineResponse]) -> dict[str, EngineResponse]:
        selected = {name: response for name, response in responses.items() if response.is_usable}
        if responses and not selected:
            name, response = min(responses.items(), key=lambda item: _rank_unusable_response(item[1]))
            # An empty page that may be false must not hide a challenge that the user can pass.
            has_challenge = any("open" in attempt for attempt in self.attempts)
            if not (UNCONFIRMED_EMPTY_WARNING in response.warnings and has_challenge):
                selected = {name: response}
        for name, response in responses.items():
            if name not in selected:
                error = (
                    LsearchError(ErrorCode.OFF_TOPIC, f"The results of {name} did not match the query.")
                    if response.is_off_topic
                    else LsearchError(ErrorCode.NO_RESULTS, f"{name} returned no results.")
                )
                self._record_attempt(name, error)
        return selected

    def _record_attempt(self, engine_name: str, error: LsearchError) -> None:
        self.attempts.append({"engine": engine_name, **error.to_json()})

    def _supports_query(self, engine: Engine) -> bool:
        try:
            self._loader.build_first_url(self._context, self._plan, engine)
        except LsearchError as error:
            self._record_attempt(engine.name, error)
            return False
        return True

    def _exclude_engines_in_cooldown(self, engines: list[Engine]) -> list[Engine]:
        """An engine that is named alone is queried anyway, because the user may have passed its challenge.

        In a run, that holds only for a cooldown from before the last `resume`.
        """
        run = self._context.run
        earliest = 0 if self._plan.mode is not EngineMode.SINGLE else run.resumed_at if run else math.inf
        cooldowns = {
            cooldown.engine: cooldown
            for cooldown in self._cooldowns.list_active(self._context.cache_namespace)
        }
        available_engines: list[Engine] = []
        for engine in engines:
            cooldown = cooldowns.get(engine.name)
            if cooldown and cooldown.is_block and cooldown.started_at > earliest:
                url = cooldown.url
                message = f"{engine.name} is resting after a block. Open {url} in that browser to pass it."
                self._record_attempt(engine.name, LsearchError(ErrorCode.ENGINE_COOLDOWN, message, open=url))
            elif cooldown and not cooldown.is_block and self._should_defer:
                self._deferred_engines.append(engine)
            else:
                available_engines.append(engine)
        return available_engines

    async def _query_all(self, engines: list[Engine]) -> dict[str, EngineResponse]:
        query = self._query_concurrently if self._plan.mode is EngineMode.ALL else self._query_sequentially
        return await query(self._exclude_engines_in_cooldown(engines)) if engines else {}

    async def _query_sequentially(self, engines: list[Engine]) -> dict[str, EngineResponse]:
        responses: dict[str, EngineResponse] = {}
        accepts_any = self._plan.mode is EngineMode.LIST and self._context.is_batch
        while engines:
            engine, response = await self._query_before_deadline(engines if accepts_any else engines[:1])
            if response:
                responses[engine.name] = response
                if response.is_usable:
                    break
            engines = self._exclude_engines_in_cooldown([other for other in engines if other is not engine])
        return responses

    async def _query_concurrently(self, engines: list[Engine]) -> dict[str, EngineResponse]:
        outcomes = await asyncio.gather(*(self._query_before_deadline([engine]) for engine in engines))
        return {engine.name: response for engine, response in outcomes if response}

    async def _query_before_deadline(self, engines: list[Engine]) -> tuple[Engine, EngineResponse | None]:
        """An engine that is interrupted by the search's deadline gets no cooldown."""
        deadline = self._plan.deadline
        if deadline is None or asyncio.get_running_loop().time() < deadline:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    return await self._query_first_available(engines)
        self._record_attempt(engines[0].name, build_deadline_error(self._context))
        return engines[0], None

    async def _query_first_available(self, engines: list[Engine]) -> tuple[Engine, EngineResponse | None]:
        async with self._rate_limiter.acquire_engine(engines, self._context) as engine:
            if not self._exclude_engines_in_cooldown(
                [engine]
            ):  # It may have failed another search during the wait.
                return engine, None
            try:
                response = await self._loader.load_results(self._context, self._plan, engine)
            except (LsearchError, ChromeError, TimeoutError) as exception:
                if should_pause_run(error := convert_exception(exception)):
                    raise
                self._record_failure(engine, error)
                return engine, None
            self._has_reached_engine = True
            return engine, response

    def _record_failure(self, engine: Engine, error: LsearchError) -> None:
        self._record_attempt(engine.name, error)
        self._has_reached_engine |= error.code in _RESPONSE_ERROR_CODES
        # The cooldown starts now, so that the searches that wait for this engine do not time out in turn.
        if error.code in _UNREACHABLE_CODES and self._cooldowns.start_outage_cooldown(
            self._context.cache_namespace, engine.name
        ):
            self._new_outages.append(engine.name)


def _rank_unusable_response(response: EngineResponse) -> tuple[bool, bool]:
    """Order a reliable empty page first, then off-topic results, then an empty page that may be false."""
    return UNCONFIRMED_EMPTY_WARNING in response.warnings, response.is_off_topic
