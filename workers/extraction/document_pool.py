"""The processes for PDF, Office and EPUB files. One can take minutes, so no other call waits in its process."""

import asyncio
from typing import Any

from ...pipeline.config import defaults
from .child import ExtractionProcess


class DocumentPool:
    """A process starts when a call finds none idle, and exits after `IDLE_DOCUMENT_PROCESS_SECONDS`."""

    def __init__(self) -> None:
        self._interactive_slots = asyncio.Semaphore(defaults.CONCURRENT_DOCUMENTS)
        self._batch_slots = asyncio.Semaphore(defaults.CONCURRENT_DOCUMENTS)
        self._expiry_tasks: dict[ExtractionProcess, asyncio.Task[None]] = {}
        """Of the idle processes, the most recently used last."""

    async def run_call(self, frame: bytes, *, is_interactive: bool) -> Any:
        """Cancellation kills the process."""
        async with self._interactive_slots if is_interactive else self._batch_slots:
            child = self._take_idle_process() if self._expiry_tasks else ExtractionProcess()
            try:
                return await child.run_call(frame, defaults.MAX_DOCUMENT_SECONDS)
            finally:
                if child.is_running:
                    self._expiry_tasks[child] = asyncio.create_task(self._expire_process(child))

    async def close(self) -> None:
        while self._expiry_tasks:
            await self._take_idle_process().kill_process()

    def _take_idle_process(self) -> ExtractionProcess:
        child, expiry_task = self._expiry_tasks.popitem()
        expiry_task.cancel()
        return child

    async def _expire_process(self, child: ExtractionProcess) -> None:
        if child.get_resident_bytes() < defaults.MAX_EXTRACTION_BYTES // 4:
            await asyncio.sleep(defaults.IDLE_DOCUMENT_PROCESS_SECONDS)
        del self._expiry_tasks[child]
        await child.kill_process()
