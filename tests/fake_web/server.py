"""One HTTP and one HTTPS listener on loopback, served by a background thread."""

import asyncio
import socket
import ssl
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import trustme
from aiohttp import web


class LoopbackServer:
    def __init__(self, handler):
        self.ports_by_scheme = {"http": 0, "https": 0}
        self._handler = handler
        self._listeners = []
        self._tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert("fake-web.test").configure_cert(self._tls_context)

    def start_thread(self):
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(64))  # Many sync handlers may sleep concurrently.
        self._thread = threading.Thread(target=self._loop.run_forever, name="fake-web", daemon=True)
        self._thread.start()
        self.open_listeners()

    def stop_thread(self):
        self.close_listeners()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def open_listeners(self):
        self._run_coroutine(self._open_listeners())

    def close_listeners(self):
        """Stop listening and reset every open connection."""
        self._run_coroutine(self._close_listeners())

    def cancel_tasks(self, tasks):
        self._run_coroutine(_cancel_tasks(tasks))

    def _run_coroutine(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(10)

    async def _open_listeners(self):
        if self._listeners:
            return
        self._http_server = web.Server(
            self._handler, handler_cancellation=True, access_log=None, max_line_size=2**17
        )
        for scheme, tls_context in (("http", None), ("https", self._tls_context)):
            listener = await self._loop.create_server(
                self._http_server, "127.0.0.1", self.ports_by_scheme[scheme], ssl=tls_context, backlog=512
            )
            self.ports_by_scheme[scheme] = listener.sockets[0].getsockname()[1]
            self._listeners.append(listener)

    async def _close_listeners(self):
        while self._listeners:
            self._listeners.pop().close()
        for connection in self._http_server.connections:
            reset_connection(connection.transport)
        await _cancel_tasks(asyncio.all_tasks() - {asyncio.current_task()})


async def _cancel_tasks(tasks):
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def reset_connection(transport):
    """Abort the connection of `transport` with a TCP reset."""
    if transport and not transport.is_closing():
        no_linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        transport.abort()
