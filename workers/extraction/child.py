"""The worker's handle on one extraction process. Every wait for that process has a limit."""

import asyncio
import pickle
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from typing import Any

import psutil

from ...pipeline.client.transport import PYTHON_COMMAND
from ...pipeline.config import defaults
from ...pipeline.errors import ErrorCode, LsearchError
from .process import LENGTH_BYTES

_MAX_RESIDENT_BYTES = 110 << 20
"""A process never returns the memory that a huge page needed, so one above this size is replaced."""
_MAX_STALL_SECONDS = 10
"""A process that uses no CPU time for this long during a call is stopped or deadlocked."""
_EXIT_TIMEOUT_SECONDS = 5
_POLLS_PER_SECOND = 10
"""A compressed stream can expand by a gigabyte a second."""


class ExtractionProcess:
    def __init__(self) -> None:
        self._process: Process | None = None

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.returncode is None

    async def ensure_running(self) -> Process:
        if self._process is None or not self.is_running:
            try:
                self._process = await asyncio.create_subprocess_exec(
                    *PYTHON_COMMAND,
                    "lsearch.workers.extraction.process",
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                    limit=1 << 20,
                )
            except (OSError, MemoryError, RuntimeError) as error:  # RuntimeError: no thread can start.
                raise LsearchError(
                    ErrorCode.EXTRACTION_FAILED,
                    f"An extraction process could not start ({getattr(error, 'strerror', None) or repr(error)}). "
                    "Free memory or raise the limits on open files and processes, then try again.",
                ) from None
        return self._process

    async def run_call(self, frame: bytes, timeout: int) -> Any:
        """Return the call's result. After any failure the process is killed, and the next call starts another."""
        process = await self.ensure_running()
        exchange = asyncio.create_task(_exchange_frames(process, frame))
        try:
            await _wait_while_progressing(exchange, process, timeout)
            return exchange.result()
        except BaseException:
            exchange.cancel()
            await self.kill_process()
            raise

    def get_resident_bytes(self) -> int:
        with suppress(psutil.Error, OSError):
            return psutil.Process(self._process.pid).memory_info().rss if self._process else 0
        return 0

    async def enforce_memory_limit(self) -> None:
        if self.get_resident_bytes() > _MAX_RESIDENT_BYTES:
            await self.kill_process()

    async def kill_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError, TimeoutError):
                process.kill()
                await asyncio.wait_for(process.wait(), _EXIT_TIMEOUT_SECONDS)


async def _exchange_frames(process: Process, frame: bytes) -> Any:
    assert process.stdin and process.stdout
    try:
        process.stdin.write(frame)
        length = int.from_bytes(await process.stdout.readexactly(LENGTH_BYTES))
        return pickle.loads(await process.stdout.readexactly(length))
    except asyncio.IncompleteReadError, ConnectionError:
        if await process.wait() == -signal.SIGALRM:
            raise _build_timeout_error() from None
        raise LsearchError(
            ErrorCode.EXTRACTION_FAILED, "The extraction process exited during this page. Try again."
        ) from None


async def _wait_while_progressing(exchange: asyncio.Task[Any], process: Process, timeout: int) -> None:
    """Count polls, not clock time, so that a suspension of the worker is not taken for a stall."""
    last_cpu_seconds, stalled_polls = None, 0
    for _ in range((timeout + _MAX_STALL_SECONDS) * _POLLS_PER_SECOND):
        await asyncio.wait([exchange], timeout=1 / _POLLS_PER_SECOND)
        if exchange.done():
            return
        with suppress(psutil.Error, OSError):
            usage = psutil.Process(process.pid)
            if usage.memory_info().rss > defaults.MAX_EXTRACTION_BYTES:
                raise LsearchError(
                    ErrorCode.TOO_LARGE,
                    f"Extraction exceeded the memory limit of {defaults.MAX_EXTRACTION_BYTES >> 20} MB. "
                    "The file is damaged, or must be split into smaller files.",
                )
            cpu_seconds = sum(usage.cpu_times()[:2])
            stalled_polls = stalled_polls + 1 if cpu_seconds == last_cpu_seconds else 0
            last_cpu_seconds = cpu_seconds
        if stalled_polls >= _MAX_STALL_SECONDS * _POLLS_PER_SECOND:
            raise LsearchError(
                ErrorCode.EXTRACTION_FAILED,
                f"The extraction process made no progress for {_MAX_STALL_SECONDS} seconds. Try again.",
            )
    raise _build_timeout_error()


def _build_timeout_error() -> LsearchError:
    return LsearchError(ErrorCode.TOO_LARGE, "Extraction exceeded its timeout. Read a smaller page.")
