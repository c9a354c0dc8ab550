"""The search handler's choice of engines, with a scripted loader and a fake clock."""

import asyncio
from dataclasses import replace

import pytest
from lsearch.cdp.errors import BrowserDisconnectedError, NavigationError
from lsearch.pipeline.config.defaults import (
    ENGINE_COOLDOWN_SECONDS,
    MAX_TOOL_WAIT_SECONDS,
    PAGE_TIMEOUT_SECONDS,
)
from lsearch.pipeline.config.profiles import ProfileCache
from lsearch.pipeline.engines.base import Hit
from lsearch.pipeline.errors import ErrorCode, LsearchError
from lsearch.pipeline.models.requests import SearchRequest
from lsearch.pipeline.store.cache import ResponseCache
from lsearch.pipeline.store.cooldowns import EngineCooldowns
from lsearch.pipeline.store.result_ids import ResultIdRepository
from lsearch.workers.handlers.search import SearchHandler
from lsearch.workers.handlers.search_plan import SearchJobWithDeadline, get_search_timeout
from lsearch.workers.handlers.serp_loader import UNCONFIRMED_EMPTY_WARNING, EngineResponse
from lsearch.workers.scheduling.rate_limiter import EngineRateLimiter

ENGINE_NAMES = ["google", "duckduckgo", "bing", "brave"]


class ScriptedEngines:
    """`behaviours` maps an engine to "blocked", "off_topic", "empty", "hang" or an exception.

    Other engines return one hit.
    """

    def __init__(self, state, database, clock, context):
        self.behaviours, self.queried, self.context = {}, [], context
        self._clock, self._cooldowns = clock, EngineCooldowns(database, clock)
        self._handler = SearchHandler(
            self,
            ProfileCache(state),
            ResponseCache(database),
            ResultIdRepository(database),
            self._cooldowns,
            EngineRateLimiter(clock),
        )

    def run_search(self, timeout=30, **arguments):
        async def handle_job():
            deadline = asyncio.get_running_loop().time() + timeout
            job = SearchJobWithDeadline(SearchRequest("tides", **arguments), deadline)
            return await self._handler.handle_job(self.context, job)

        self.queried.clear()
        self._clock.now += 30  # Longer than every engine's interval.
        return asyncio.run(handle_job())

    def list_cooldowns(self):
        return [cooldown.engine for cooldown in self._cooldowns.list_active()]

    def build_first_url(self, context, plan, engine):
        return engine.build_url(plan.query)

    async def load_results(self, context, plan, engine):
        self.queried.append(engine.name)
        url, behaviour = self.build_first_url(context, plan, engine), self.behaviours.get(engine.name)
        if behaviour == "blocked":
            self._cooldowns.start_cooldown(context.cache_namespace, engine.name, url)
            raise LsearchError(ErrorCode.BLOCKED, "Challenge.", open=url)
        if behaviour == "hang":
            await asyncio.Future()
        if behaviour == "empty":
            return EngineResponse(
                url, warnings=[UNCONFIRMED_EMPTY_WARNING] * engine.may_return_false_empty_page
            )
        if isinstance(behaviour, Exception):
            raise behaviour
        return EngineResponse(
            url, hits=[Hit("Tides", "https://tides.test/", "")], warnings=[behaviour] if behaviour else []
        )


@pytest.fixture
def engines(state, database, clock, interactive_context):
    return ScriptedEngines(state, database, clock, interactive_context)


def list_attempts(result):
    return [(attempt["engine"], attempt["code"]) for attempt in result.attempts]


def test_auto_falls_back_in_order_and_caches_result(engines):
    engines.behaviours = {"google": TimeoutError(), "duckduckgo": "off_topic"}
    result = engines.run_search()
    assert (result.engine, engines.queried) == ("bing", ENGINE_NAMES[:3])
    assert list_attempts(result) == [("google", "timeout"), ("duckduckgo", "off_topic")]
    assert (engines.run_search().is_cached, engines.queried) == (True, [])


def test_blocked_engine_is_skipped_until_cooldown_ends(engines, clock):
    engines.behaviours = {"google": "blocked"}
    assert list_attempts(engines.run_search(no_cache=True)) == [("google", "blocked")]
    engines.behaviours = {}
    assert list_attempts(engines.run_search(no_cache=True)) == [("google", "resting")]
    assert engines.queried == ["duckduckgo"]
    clock.now += ENGINE_COOLDOWN_SECONDS
    assert engines.run_search(no_cache=True).engine == "google"


def test_single_engine_ignores_cooldown_except_within_run(engines, stored_run, clock):
    engines.behaviours = {"bing": "blocked"}
    assert [list_attempts(engines.run_search(engine="bing")) for _ in range(2)] == [[("bing", "blocked")]] * 2
    engines.context = stored_run.job_context
    assert list_attempts(engines.run_search(engine="bing")) == [("bing", "resting")]
    engines.context = replace(stored_run, resumed_at=clock.now).job_context
    assert list_attempts(engines.run_search(engine="bing")) == [("bing", "blocked")]


def test_all_fuses_responding_engines_and_does_not_cache_partial_result(engines):
    engines.behaviours = {"duckduckgo": TimeoutError()}
    [hit] = engines.run_search(engine="all").hits
    assert hit.engines == ["google", "bing", "brave"]
    assert not engines.run_search(engine="all").is_cached


def test_only_off_topic_results_are_returned_with_warning(engines):
    engines.behaviours = dict.fromkeys(ENGINE_NAMES, "off_topic")
    result = engines.run_search()
    assert (result.engine, result.warnings, len(result.attempts)) == ("google", ["off_topic"], 3)
    assert not engines.run_search().is_cached


def test_failure_of_every_engine_is_blocked_or_error(engines):
    engines.behaviours = dict.fromkeys(ENGINE_NAMES, TimeoutError())
    with pytest.raises(LsearchError) as raised:
        engines.run_search()
    assert (raised.value.code, len(raised.value.details["attempts"])) == ("timeout", 4)
    engines.behaviours["bing"] = "blocked"
    result = engines.run_search()
    assert (result.is_blocked, result.engine, result.hits) == (True, "bing", [])


@pytest.mark.parametrize(
    ("behaviours", "expected"),
    [
        ({"bing": "empty", "brave": "empty"}, ("brave", False, [])),
        ({"bing": "off_topic", "brave": "empty"}, ("brave", False, [])),
        ({"bing": "empty", "brave": TimeoutError()}, ("bing", False, [UNCONFIRMED_EMPTY_WARNING])),
        ({"bing": "empty", "brave": "blocked"}, ("brave", True, [])),
    ],
)
def test_most_reliable_response_is_selected_without_hits(engines, behaviours, expected):
    engines.behaviours = behaviours
    result = engines.run_search(engine="bing,brave")
    assert ((result.engine, result.is_blocked, result.warnings), result.hits) == (expected, [])


@pytest.mark.parametrize("selection", ["auto", "all"])
def test_unreachable_engine_is_skipped_until_cooldown_ends(engines, clock, selection):
    engines.behaviours = {"google": NavigationError("net::ERR_CONNECTION_RESET")}
    assert list_attempts(engines.run_search(engine=selection, no_cache=True)) == [("google", "network_error")]
    engines.behaviours = {}
    assert list_attempts(engines.run_search(engine=selection, no_cache=True)) == [("google", "resting")]
    assert "google" not in engines.queried
    clock.now += ENGINE_COOLDOWN_SECONDS
    assert not engines.run_search(engine=selection, no_cache=True).attempts


def test_unreachable_engine_is_last_resort_also_within_run(engines, stored_run):
    engines.context, engines.behaviours = stored_run.job_context, {"google": TimeoutError()}
    engines.run_search(no_cache=True)
    engines.behaviours = dict.fromkeys(ENGINE_NAMES[1:], "blocked")
    assert engines.run_search(no_cache=True).engine == "google"
    assert engines.queried == [*ENGINE_NAMES[1:], "google"]


def test_deadline_ends_fallback_without_cooldown(engines):
    engines.behaviours = {"google": "off_topic", "duckduckgo": "hang"}
    result = engines.run_search(timeout=0.3)
    assert list_attempts(result) == [(name, "timeout") for name in ENGINE_NAMES[1:]]
    assert (result.engine, engines.queried, engines.list_cooldowns()) == ("google", ENGINE_NAMES[:2], [])


def test_default_search_timeout_is_tool_wait_limit(interactive_context):
    assert (
        get_search_timeout(replace(interactive_context, timeout=PAGE_TIMEOUT_SECONDS))
        == MAX_TOOL_WAIT_SECONDS
    )


def test_lost_browser_stops_fallback(engines):
    engines.behaviours = {"google": BrowserDisconnectedError()}
    with pytest.raises(BrowserDisconnectedError):
        engines.run_search()
    assert engines.queried == ["google"]
