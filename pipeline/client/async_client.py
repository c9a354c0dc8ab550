"""`Client` for asyncio."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate

from .base import BaseClient
from .client import Client
from .thread_pool import run_in_thread


def _make_async[**P, Reply](
    method: Callable[Concatenate[Client, P], Reply],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, Reply]]:
    async def call_in_thread(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> Reply:
        return await run_in_thread(method, Client.from_options(self.state, self.options), *args, **kwargs)

    wraps(method)(call_in_thread)
    return call_in_thread


class AsyncClient(BaseClient):
    """Cancelling a task ends its wait, not its search, read or run. `on_progress` is called in a thread."""

    search = _make_async(Client.search)
    read = _make_async(Client.read)
    page = _make_async(Client.page)
    capture = _make_async(Client.capture)
    capture_sources = _make_async(Client.capture_sources)
    preview_capture = _make_async(Client.preview_capture)
    wait = _make_async(Client.wait)
    resume = _make_async(Client.resume)
    cancel = _make_async(Client.cancel)
    status = _make_async(Client.status)
    find = _make_async(Client.find)
    list = _make_async(Client.list)
    refresh = _make_async(Client.refresh)
    export = _make_async(Client.export)
    diff = _make_async(Client.diff)
    remove = _make_async(Client.remove)
    verify = _make_async(Client.verify)
