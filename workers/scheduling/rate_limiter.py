"""The rate limit of the search engines: one search at a time on each, with an interval between searches."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from ...pipeline.config.defaults import ENGINE_INTERVAL_JITTER, INTERACTIVE_ENGINE_INTERVAL_SECONDS
from ...pipeline.engines.base import Engine
from ...pipeline.models.runs import JobContext


class EngineRateLimiter:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._active_counts: Counter[tuple[str, bool]] = Counter()
        """By engine name and `JobContext.is_batch`."""
        self._last_searches: dict[str, tuple[float, float]] = {}
        """By engine name: the end time, and the jitter factor of the following interval."""
        self._released = asyncio.Event()

    @asynccontextmanager
    async def acquire_engine(self, engines: Sequence[Engine], context: JobContext) -> AsyncGenerator[Engine]:
        """Wait for the first of `engines` to become available, and hold it for one search."""
        while True:
            delays = {engine: self.get_delay(engine, context) for engine in engines}
            engine = min(delays, key=delays.__getitem__)
            if delays[engine] <= 0:
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    self._released.wait(), None if math.isinf(delays[engine]) else delays[engine]
                )
        self._active_counts[engine.name, context.is_batch] += 1
        try:
            yield engine
        finally:
            self._active_counts[engine.name, context.is_batch] -= 1
            self._last_searches[engine.name] = (self._clock(), 1 + random.uniform(0, ENGINE_INTERVAL_JITTER))
            self._released.set()
            self._released = asyncio.Event()

    def get_delay(self, engine: Engine, context: JobContext) -> float:
        """Return the seconds until `engine` is available, or infinity if a running search must end first.

        An interactive search does not wait for a batch's running search.
        """
        interval = context.engine_interval
        if interval is None:
            interval = (
                engine.batch_interval_seconds if context.is_batch else INTERACTIVE_ENGINE_INTERVAL_SECONDS
            )
        interactive_count, batch_count = (
            self._active_counts[engine.name, False],
            self._active_counts[engine.name, True],
        )
        if (batch_count or interactive_count) if context.is_batch else (interactive_count and interval):
            return math.inf
        if engine.name not in self._last_searches:
            return 0
        ended_at, jitter_factor = self._last_searches[engine.name]
        return max(0, ended_at + interval * jitter_factor - self._clock())


async def wait_between_pages(context: JobContext) -> None:
    override = context.engine_interval
    await asyncio.sleep(min(INTERACTIVE_ENGINE_INTERVAL_SECONDS, math.inf if override is None else override))
