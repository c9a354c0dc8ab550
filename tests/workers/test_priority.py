"""When batch jobs pause for an interactive request, and when they continue."""

import asyncio

from lsearch.workers.scheduling.priority import CpuSlot, PriorityGate


async def is_blocked(coroutine):
    task = asyncio.ensure_future(coroutine)
    for _ in range(3):
        await asyncio.sleep(0)
    return task.cancel()


def test_batch_pauses_until_last_interactive_request_ends():
    async def run_scenario():
        gate, states = PriorityGate(), []
        for step in [gate.begin_interactive_request] * 2 + [gate.end_interactive_request] * 2:
            step()
            states.append(await is_blocked(gate.wait_for_interactive_jobs()))
        return states

    assert asyncio.run(run_scenario()) == [True, True, True, False]


def test_continuous_interactive_requests_do_not_starve_batch():
    async def run_scenario():
        gate = PriorityGate()
        gate.begin_interactive_request()
        await asyncio.wait_for(gate.wait_for_interactive_jobs(), 30)
        gate.begin_interactive_request()
        return await is_blocked(gate.wait_for_interactive_jobs())

    assert asyncio.run(run_scenario()) is False


def test_cpu_slot_expires_and_is_released_once():
    async def run_scenario():
        slots = asyncio.Semaphore(1)
        first, second = CpuSlot(slots), CpuSlot(slots)
        await first.acquire(60)
        assert await is_blocked(second.acquire(60))
        first.renew(0.01)
        await asyncio.wait_for(second.acquire(60), 30)
        first.renew(0)
        first.release()
        assert await is_blocked(CpuSlot(slots).acquire(60))
        second.release()
        assert not await is_blocked(CpuSlot(slots).acquire(60))

    asyncio.run(run_scenario())
