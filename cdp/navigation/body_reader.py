"""The two ways to read the body of a paused response."""

import asyncio
import base64
from typing import Any

from ..connection import Json, Session
from ..process.memory import wait_for_memory_growth
from .interceptor import InterceptedResponse

_CHUNK_BYTES = 1 << 20


async def read_buffered_body(session: Session, response: InterceptedResponse, max_bytes: int) -> bytes | None:
    """Read the body with `Fetch.getResponseBody`, the only method that still allows rendering.

    Chrome buffers the whole body, of any size, and reports no progress. Return None if its memory grows by
    `max_bytes` during the call.
    """
    body_task = asyncio.create_task(
        session.send_command("Fetch.getResponseBody", requestId=response.request_id)
    )
    memory_task = asyncio.create_task(wait_for_memory_growth(session.connection, max_bytes))
    is_read = await wait_for_first(body_task, memory_task) is body_task
    return _decode_payload(body_task.result(), "body") if is_read else None


async def stream_body(session: Session, response: InterceptedResponse, max_bytes: int) -> bytes:
    """Stop at the first chunk that exceeds `max_bytes`."""
    stream = (await session.send_command("Fetch.takeResponseBodyAsStream", requestId=response.request_id))[
        "stream"
    ]
    body = bytearray()
    try:
        while len(body) <= max_bytes:
            chunk = await session.send_command("IO.read", handle=stream, size=_CHUNK_BYTES)
            body += _decode_payload(chunk, "data")
            if chunk["eof"]:
                break
    finally:
        session.send_command_nowait("IO.close", handle=stream)
    return bytes(body)


async def wait_for_first(*tasks: asyncio.Task[Any]) -> asyncio.Task[Any]:
    """Return the first task to finish and cancel the others."""
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done())
    finally:
        for task in tasks:
            if not task.cancel() and not task.cancelled():
                task.exception()  # Mark the exception as retrieved, so that asyncio does not log it.


def _decode_payload(reply: Json, key: str) -> bytes:
    return base64.b64decode(reply[key]) if reply.get("base64Encoded") else reply[key].encode()
