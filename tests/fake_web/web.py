"""URL routing, the request log, and the flags that direct Chromium to the fake web."""

import asyncio
import inspect
import shlex
import shutil
import time
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from aiohttp import web

from .engines import FakeEngines
from .messages import HANG, HTML_CONTENT_TYPE, RESET, Request, Response
from .server import LoopbackServer, reset_connection

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
CHROME_ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


class FakeWeb:
    """Routes requests by host and path, ignoring the scheme. Unmatched URLs go to `fallback_handler`.

    `latency` is the delay of every response in seconds. `peak_concurrency[host]` is the maximum number of
    concurrent requests to `host`. Chromium reaches plain HTTP on port 80 only; all other ports use TLS.
    """

    def __init__(self):
        self._server = LoopbackServer(self._handle_request)
        self._hosts_by_task = {}
        self.engines = FakeEngines(self)
        self._clear_state()

    def __enter__(self):
        self._server.start_thread()
        return self

    def __exit__(self, *_):
        self._server.stop_thread()

    def add_page(self, url, body, status=200, headers=None, content_type=HTML_CONTENT_TYPE, delay=0):
        return self.add_route(url, Response(body, status, headers, content_type, delay))

    def add_route(self, url, handler):
        """Register `handler` for `url` and return `url`.

        `handler` is a Response, or a sync or async function from Request to Response. A route that matches the
        exact query takes precedence over one without a query. A path ending in `*` is a prefix, and the longest
        matching prefix is used.
        """
        host, path, query = _get_route_key(url)
        if path.endswith("*"):
            self._prefix_routes[host, path[:-1]] = handler
        else:
            self._routes[host, path, query] = handler
        return url

    def has_route(self, url):
        return self._find_handler(url) is not None

    def get_requests(self, url_prefix):
        """Return the requests whose URL starts with `url_prefix`, which may omit the scheme."""
        prefixes = (url_prefix, f"http://{url_prefix}", f"https://{url_prefix}")
        return [request for request in self.requests if request.url.startswith(prefixes)]

    def reset_state(self):
        """Cancel in-flight requests, clear all routes and recorded requests, and go online."""
        self._server.cancel_tasks(self._hosts_by_task)
        self._clear_state()
        self.go_online()

    def go_offline(self):
        self._server.close_listeners()

    def go_online(self):
        self._server.open_listeners()

    @property
    def ports_by_scheme(self):
        """The loopback port numbers, keyed by "http" and "https"."""
        return self._server.ports_by_scheme

    @property
    def chrome_flags(self):
        http, https = self.ports_by_scheme["http"], self.ports_by_scheme["https"]
        return [
            f"--host-resolver-rules=MAP *:80 127.0.0.1:{http},MAP * 127.0.0.1:{https}",
            "--ignore-certificate-errors",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
        ]

    def write_chrome_wrapper(self, directory):
        """Write a script to `directory` that execs the real Chromium with `chrome_flags`, and return its path."""
        chromium = next(filter(None, map(shutil.which, (*CHROMIUM_NAMES, CHROME_ON_MACOS))), None)
        if chromium is None:
            raise FileNotFoundError(
                "No Chromium on PATH. Install it, for example with `apt install chromium`."
            )
        wrapper = Path(directory) / "fake-web-chromium"
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([chromium, *self.chrome_flags])} "$@"\n')
        wrapper.chmod(0o755)
        return wrapper

    def _clear_state(self):
        self._routes, self._prefix_routes = {}, {}
        self.requests, self.peak_concurrency, self.latency = [], Counter(), 0
        self.fallback_handler = Response(status=404)
        self.engines.reset_state()

    def _find_handler(self, url):
        host, path, query = _get_route_key(url)
        if exact_handler := self._routes.get((host, path, query)) or self._routes.get((host, path, ())):
            return exact_handler
        prefixes = [
            prefix
            for prefix_host, prefix in list(self._prefix_routes)
            if prefix_host == host and path.startswith(prefix)
        ]
        return self._prefix_routes[host, max(prefixes, key=len)] if prefixes else None

    async def _handle_request(self, raw_request):
        request = Request(
            f"{raw_request.scheme}://{raw_request.host}{raw_request.raw_path}",
            raw_request.method,
            raw_request.headers,
            time.monotonic(),
        )
        self.requests.append(request)
        task = asyncio.current_task()
        self._hosts_by_task[task] = host = request.url_host
        self.peak_concurrency[host] = max(
            self.peak_concurrency[host], list(self._hosts_by_task.values()).count(host)
        )
        try:
            request.body = await raw_request.content.read()
            response = await self._call_handler(request)
            await asyncio.sleep(self.latency + response.delay)
            return await _send_response(raw_request, response)
        finally:
            request.end_time = time.monotonic()
            del self._hosts_by_task[task]

    async def _call_handler(self, request):
        handler = self._find_handler(request.url) or self.fallback_handler
        if isinstance(handler, Response):
            return handler
        if inspect.iscoroutinefunction(handler):
            return await handler(request)
        response = await asyncio.to_thread(handler, request)
        return await response if inspect.isawaitable(response) else response


def _get_route_key(url):
    parts = urlsplit(url)
    host = parts.hostname.encode("idna").decode().rstrip(".")
    return host, unquote(parts.path) or "/", tuple(sorted(parse_qsl(parts.query, keep_blank_values=True)))


async def _send_response(raw_request, response):
    if response is RESET:
        reset_connection(raw_request.transport)
    if response in (RESET, HANG):
        await asyncio.Future()  # Cancelled when the connection closes.
    if response.is_websocket:
        await (websocket := web.WebSocketResponse()).prepare(raw_request)
        await websocket.send_str(response.body)
        await websocket.close()
        return websocket
    body = response.body.encode() if isinstance(response.body, str) else response.body
    aiohttp_response = web.Response(body=body, status=response.status, headers=response.headers)
    if not response.headers or "content-type" not in map(str.lower, dict(response.headers)):
        aiohttp_response.headers["Content-Type"] = response.content_type
    return aiohttp_response
