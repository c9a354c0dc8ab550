"""The intervals between searches, with a fake clock."""

import asyncio
import math
from dataclasses import replace

import pytest
from lsearch.pipeline.engines.registry import ENGINES
from lsearch.workers.scheduling.rate_limiter import EngineRateLimiter

GOOGLE, BING = ENGINES["google"], ENGINES["bing"]


@pytest.fixture
def limiter(clock):
    return EngineRateLimiter(clock)


def run_search(limiter, engines, context, during_search=lambda: None):
    """Return the selected engine and the result of `during_search`."""

    async def acquire_and_release():
        async with asyncio.timeout(5), limiter.acquire_engine(engines, context) as engine:
            return engine, during_search()

    return asyncio.run(acquire_and_release())


def test_interval_has_jitter_and_depends_on_caller(limiter, clock, stored_run, interactive_context):
    delays = set()
    for _ in range(50):
        run_search(limiter, [GOOGLE], stored_run.job_context)
        delays.add(delay := limiter.get_delay(GOOGLE, stored_run.job_context))
        assert 15 <= delay <= 21 and 1 <= limiter.get_delay(GOOGLE, interactive_context) <= 1.4
        assert limiter.get_delay(BING, stored_run.job_context) == 0
        clock.now += 21
    assert len(delays) > 1


def test_first_available_engine_is_selected(limiter, clock, stored_run):
    selected = []
    for elapsed_seconds in (0, 0, 6, 21):
        clock.now += elapsed_seconds
        selected.append(run_search(limiter, [GOOGLE, BING], stored_run.job_context)[0])
    assert selected == [GOOGLE, BING, BING, GOOGLE]


def test_only_interactive_search_overlaps_batch_search(limiter, clock, stored_run, interactive_context):
    def get_delays():
        return [
            limiter.get_delay(GOOGLE, context) for context in (stored_run.job_context, interactive_context)
        ]

    assert run_search(limiter, [GOOGLE], stored_run.job_context, get_delays)[1] == [math.inf, 0]
    clock.now += 60
    assert run_search(limiter, [GOOGLE], interactive_context, get_delays)[1] == [math.inf, math.inf]


def test_release_wakes_waiting_search(limiter, stored_run):
    context, events = replace(stored_run.job_context, env={"LOCAL_SEARCH_ENGINE_INTERVAL": "0"}), []

    async def record_search(name):
        async with limiter.acquire_engine([GOOGLE], context):
            events.append(f"start {name}")
            await asyncio.sleep(0)
            events.append(f"end {name}")

    async def run_scenario():
        await asyncio.wait_for(asyncio.gather(record_search("a"), record_search("b")), 5)

    asyncio.run(run_scenario())
    assert events == ["start a", "end a", "start b", "end b"]
