"""The threads in which asynchronous interfaces run the blocking `Client`."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from functools import cache
lazy import asyncio
lazy from concurrent.futures import Executor, ThreadPoolExecutor
lazy from threading import Event

MAX_CONCURRENT_CALLS = 128
"""A call only waits for the worker, but each holds a socket, and macOS allows 256 open files."""

_cancellation_check: ContextVar[Callable[[], bool]] = ContextVar("cancellation_check", default=lambda: False)


async def run_in_thread[**P, T](function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    context, abandoned = copy_context(), Event()
    context.run(_cancellation_check.set, abandoned.is_set)
    try:
        return await asyncio.wrap_future(
            _get_executor().submit(lambda: context.run(function, *args, **kwargs))
        )
    finally:
        abandoned.set()


def is_cancelled() -> bool:
    """Return whether the task that awaited this thread was cancelled. A long wait must poll this, or exit blocks."""
    return _cancellation_check.get()()


@cache
def _get_executor() -> Executor:
    return ThreadPoolExecutor(MAX_CONCURRENT_CALLS, "lsearch")
