"""Detection of memory growth in the browser process, as when it buffers an unbounded response body."""

import asyncio
from contextlib import suppress

import psutil

from ..connection import Connection
from ..errors import ProtocolError

_INITIAL_DELAY_SECONDS = 0.2
_POLL_INTERVAL_SECONDS = 0.03


async def wait_for_memory_growth(connection: Connection, growth_bytes: int) -> None:
    """Return when the browser's RSS has grown by `growth_bytes`.

    Never returns if the browser process is not accessible from this machine.
    """
    await asyncio.sleep(_INITIAL_DELAY_SECONDS)
    with suppress(ProtocolError, psutil.Error):
        processes = (await connection.root_session.send_command("SystemInfo.getProcessInfo"))["processInfo"]
        browser_process = psutil.Process(
            next(process["id"] for process in processes if process["type"] == "browser")
        )
        rss_limit = browser_process.memory_info().rss + growth_bytes
        while browser_process.memory_info().rss < rss_limit:
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        return
    await asyncio.Future()
