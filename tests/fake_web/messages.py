"""Request and response types of the route handlers."""

from collections.abc import AsyncIterable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

HTML_CONTENT_TYPE = "text/html; charset=utf-8"


@dataclass
class Request:
    """A received request. Times are `time.monotonic()`; `end_time` is None until it completes or is aborted."""

    url: str
    method: str
    headers: Mapping[str, str]
    start_time: float
    body: bytes = b""
    end_time: float | None = None

    @property
    def url_host(self):
        return urlsplit(self.url).hostname

    @property
    def url_path(self):
        return urlsplit(self.url).path

    @property
    def query_params(self):
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def form_fields(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass(eq=False)
class Response:
    """`body` may be an async generator of bytes, which is streamed. `headers` is a dict or a list of pairs."""

    body: str | bytes | AsyncIterable[bytes] = b""
    status: int = 200
    headers: Mapping[str, str] | list[tuple[str, str]] | None = None
    content_type: str = HTML_CONTENT_TYPE
    delay: float = 0
    is_websocket: bool = False  # Accepts the upgrade and sends `body` as one message.


RESET = Response()  # Resets the connection without sending a response.
HANG = Response()  # Keeps the connection open and never responds.


def build_redirect(location, status=302):
    return Response(status=status, headers={"Location": location})
