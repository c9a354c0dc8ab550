"""Access control of the HTTP server. It acts with a signed-in browser, and any web page can reach a loopback port."""

import errno
import hmac
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..config.state_directory import StateDirectory
from ..errors import ErrorCode, InvalidArgumentError, LsearchError

TOKEN_VARIABLE = "LOCAL_SEARCH_TOKEN"

_TOKEN_FILE = "serve.token"
_TOKEN_SYNTAX = re.compile(r"[!-~]{1,1000}")


def create_listener(host: str, port: int) -> socket.socket:
    """`host` must be a loopback literal or localhost. No name is resolved, because it could resolve to anything."""
    address = None
    with suppress(ValueError):
        address = ipaddress.ip_address("127.0.0.1" if host.lower() == "localhost" else host.strip("[]"))
    if address is None or not address.is_loopback:
        raise InvalidArgumentError(
            f"{host[:60]!r} is not a loopback address, and this server acts with your signed-in browser. "
            "Leave out --host, and reach it from another machine through an SSH tunnel."
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {port} is in use. Stop what listens there, or choose another with --port."
            raise LsearchError(ErrorCode.PORT_IN_USE, message) from None
        cause = os.strerror(error.errno or 0)
        raise LsearchError(
            ErrorCode.IO_ERROR,
            f"Cannot listen on {address}, port {port}: {cause}. Choose another --host or --port.",
        ) from None
    # Connections inherit this. Without it, a response's body is delayed 40 ms after its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_authority(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def load_token(state: StateDirectory) -> tuple[str, str | None]:
    """Return the token and its file, which is None if the environment supplies the token."""
    if token := os.environ.get(TOKEN_VARIABLE):
        if not _TOKEN_SYNTAX.fullmatch(token):
            raise InvalidArgumentError(
                f"{TOKEN_VARIABLE} must be up to 1,000 ASCII characters with no space. Change or unset it."
            )
        return token, None
    file = Path(state.get_path(_TOKEN_FILE))
    with state.acquire_lock("token"):
        stored_token = file.read_text(errors="replace").strip() if file.exists() else ""
        token = stored_token if _TOKEN_SYNTAX.fullmatch(stored_token) else secrets.token_urlsafe(32)
        return token, state.write_file(_TOKEN_FILE, token)


class AccessControl:
    def __init__(self, authority: str, token: str | None) -> None:
        """`authority` is the server's `host:port`."""
        self._authority = authority
        # Host may have any port, because a tunnel has its own. DNS rebinding changes only the name.
        names = ("localhost", "127.0.0.1", "[::1]", authority.rpartition(":")[0])
        self._host_pattern = re.compile(rf"(?:{'|'.join(map(re.escape, names))})(?::[0-9]+)?", re.I)
        self._token = (token or "").encode()

    def check_headers(self, headers: Mapping[str, str]) -> None:
        host = headers.get("host", "")
        if not self._host_pattern.fullmatch(host):
            raise LsearchError(
                ErrorCode.FORBIDDEN, f"The Host header is not a loopback name. Use http://{self._authority}."
            )
        is_foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
        # A page's image or link sends no Origin, but it does send Sec-Fetch-Site.
        if is_foreign or headers.get("sec-fetch-site", "none") != "none":
            raise LsearchError(
                ErrorCode.FORBIDDEN, "Web pages may not call this server. Call it from a program."
            )
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and hmac.compare_digest(credentials.strip().encode(), self._token)
        ):
            raise LsearchError(
                ErrorCode.UNAUTHORIZED,
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, with the server's "
                f"{TOKEN_VARIABLE} or what is in the token_file that it named when it started.",
            )
