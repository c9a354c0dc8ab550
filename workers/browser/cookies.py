"""What the browser's cookies indicate about a page. Only digests are kept."""

import hashlib
from collections.abc import Iterable, Iterator

from ...cdp.connection import Connection
from ...cdp.navigation.interceptor import InterceptedRequest
from ...pipeline.url_authority import get_site
from ...pipeline.urls import get_host

_MAX_ANONYMOUS_COOKIES = 20_000


class AnonymousCookies:
    """Cookies that sites set in response to requests with no cookie of the user. They cannot be a sign-in."""

    def __init__(self) -> None:
        self._digests: dict[int, None] = {}

    def record_response(self, request: InterceptedRequest) -> None:
        self._digests |= dict.fromkeys(_hash_cookies(request.url, request.received_cookies))
        while len(self._digests) > _MAX_ANONYMOUS_COOKIES:
            del self._digests[next(iter(self._digests))]

    def has_user_cookies(self, url: str, cookies: Iterable[str]) -> bool:
        return any(digest not in self._digests for digest in _hash_cookies(url, cookies))


def _hash_cookies(url: str, cookies: Iterable[str]) -> Iterator[int]:
    return (hash((get_site(url), cookie)) for cookie in cookies)


async def list_site_cookies(connection: Connection, url: str) -> list[str]:
    """Return the `name=value` of each cookie of the site of `url`, for any host and path."""
    suffix = f".{get_site(url)}"
    reply = await connection.root_session.send_command("Storage.getCookies")
    return [f"{c['name']}={c['value']}" for c in reply["cookies"] if f".{c['domain']}".endswith(suffix)]


async def compute_cookie_digest(connection: Connection, urls: Iterable[str]) -> str:
    """Return a value that changes when the user signs in to or out of the host of any of `urls`."""
    hostnames = {f".{get_host(url)}" for url in urls}
    reply = await connection.root_session.send_command("Storage.getCookies")
    cookies = sorted(
        (cookie["domain"], cookie["path"], cookie["name"], cookie["value"])
        for cookie in reply["cookies"]
        if any(hostname.endswith(f".{cookie['domain'].lstrip('.')}") for hostname in hostnames)
    )
    return hashlib.sha256(ascii(cookies).encode()).hexdigest()
