"""The two channels that carry DevTools messages. Sending never blocks, even if Chrome has stopped reading."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Protocol

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from .errors import ChromeError

_UNLIMITED_BYTES = 1 << 40


class Transport(Protocol):
    async def send_message(self, text: str) -> None:
        """Discard `text` if the channel is closed."""

    async def receive_message(self) -> str | None:
        """Return None when the channel is closed."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class WebSocketTransport:
    socket: ClientConnection

    @classmethod
    async def open_url(cls, url: str, *, timeout: float) -> WebSocketTransport:
        """Connect without retrying: in the user's own Chrome, each handshake shows an approval prompt."""
        try:
            socket = await connect(
                url,
                open_timeout=timeout,
                max_size=None,
                write_limit=_UNLIMITED_BYTES,
                ping_interval=None,
                proxy=None,
                compression=None,
            )
        except TimeoutError:
            raise ChromeError(
                "browser_approval_timeout", f"Chrome's approval prompt was not answered within {timeout:g} s."
            ) from None
        except (OSError, WebSocketException, ValueError) as error:
            if isinstance(error, InvalidStatus) and error.response.status_code in (401, 403):
                raise ChromeError("browser_approval_denied", "Chrome refused the connection.") from None
            raise ChromeError("browser_connection_failed", f"Could not connect to {url}: {error}.") from None
        return cls(socket)

    async def send_message(self, text: str) -> None:
        with suppress(ConnectionClosed):
            await self.socket.send(text)

    async def receive_message(self) -> str | None:
        with suppress(ConnectionClosed):
            return await self.socket.recv(decode=True)
        return None

    def close(self) -> None:
        self.socket.transport.abort()


@dataclass(frozen=True)
class ChromePipes:
    """The parent's ends of `--remote-debugging-pipe`. Chrome exits when they close."""

    commands: IO[bytes]
    replies: IO[bytes]


@dataclass(frozen=True)
class PipeTransport:
    """Each message ends with a null byte."""

    reader: asyncio.StreamReader
    read_transport: asyncio.ReadTransport
    write_transport: asyncio.WriteTransport

    @classmethod
    async def open_pipes(cls, pipes: ChromePipes) -> PipeTransport:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_UNLIMITED_BYTES)
        read_transport, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), pipes.replies
        )
        write_transport, _ = await loop.connect_write_pipe(asyncio.Protocol, pipes.commands)
        return cls(reader, read_transport, write_transport)

    async def send_message(self, text: str) -> None:
        if not self.write_transport.is_closing():
            self.write_transport.write(text.encode() + b"\0")

    async def receive_message(self) -> str | None:
        with suppress(asyncio.IncompleteReadError, OSError):
            return (await self.reader.readuntil(b"\0"))[:-1].decode(errors="replace")
        return None

    def close(self) -> None:
        if not self.write_transport.is_closing():
            self.write_transport.abort()
        self.read_transport.close()
