"""Priority of interactive requests over batch jobs. Chrome has one task queue for all tabs, so it is kept short."""

import asyncio
import time
from typing import Self

from ...pipeline.config import defaults
from .site_permit import record_page_request, record_page_response

_STEP_SECONDS = 1.5
"""How long a CPU slot stays valid for one step of a read."""
_RESPONSE_SECONDS = 0.5
"""How long a CPU slot stays valid while the server has not responded."""


class PriorityGate:
    """Pauses batch jobs for at most `MAX_BATCH_PAUSE_SECONDS` when an interactive request starts.

    An equal interval without a pause follows, which prevents starvation.
    """

    def __init__(self) -> None:
        self.interactive_count = 0
        self.cpu_slots = asyncio.Semaphore(defaults.BATCH_CPU_SLOTS)
        self.render_slots = asyncio.Semaphore(defaults.BATCH_RENDER_SLOTS)
        self._resumed = asyncio.Event()
        self._resumed.set()
        self._timer: asyncio.TimerHandle | None = None
        self._paused_at = self._next_pause_at = 0.0

    def begin_interactive_request(self) -> None:
        self.interactive_count += 1
        if self._timer is None and time.monotonic() >= self._next_pause_at:
            self._paused_at = time.monotonic()
            self._resumed.clear()
            self._timer = asyncio.get_running_loop().call_later(
                defaults.MAX_BATCH_PAUSE_SECONDS, self._end_pause
            )

    def end_interactive_request(self) -> None:
        self.interactive_count -= 1
        if not self.interactive_count:
            self._end_pause()

    async def wait_for_interactive_jobs(self) -> None:
        await self._resumed.wait()

    def _end_pause(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._next_pause_at = 2 * time.monotonic() - self._paused_at
            self._resumed.set()


class CpuSlot:
    """A lease on one of the batch's CPU slots. It expires, so that a slow server does not leave a core idle."""

    def __init__(self, slots: asyncio.Semaphore) -> None:
        self._slots = slots
        self._timer: asyncio.TimerHandle | None = None

    async def acquire(self, seconds: float) -> None:
        await self._slots.acquire()
        self._timer = asyncio.get_running_loop().call_later(seconds, self.release)

    def renew(self, seconds: float) -> None:
        """Expire `seconds` from now, unless the lease has already expired."""
        if self._timer:
            self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_later(seconds, self.release)

    def release(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._slots.release()


class BatchThrottle:
    """The limits on one batch read, as an async context manager."""

    def __init__(self, gate: PriorityGate) -> None:
        self._gate = gate
        self._cpu_slot = CpuSlot(gate.cpu_slots)
        self._has_render_slot = False

    async def __aenter__(self) -> Self:
        await self._cpu_slot.acquire(_STEP_SECONDS)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._cpu_slot.release()
        if self._has_render_slot:
            self._gate.render_slots.release()

    async def wait_before_step(self) -> None:
        record_page_response()  # Every step but the request itself follows the response.
        self._cpu_slot.renew(_STEP_SECONDS)
        await self._gate.wait_for_interactive_jobs()

    async def wait_before_request(self) -> None:
        await self.wait_before_step()
        self._cpu_slot.renew(_RESPONSE_SECONDS)
        record_page_request()

    async def wait_before_render(self) -> None:
        self._cpu_slot.release()
        if not self._has_render_slot:
            await self._gate.render_slots.acquire()
            self._has_render_slot = True
        await self._gate.wait_for_interactive_jobs()
