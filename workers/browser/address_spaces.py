"""Whether a public host name led to this machine or a private network."""

import asyncio
import re
from weakref import WeakKeyDictionary

from ...cdp.connection import Connection
from ...cdp.navigation.interceptor import InterceptedRequest
from ...pipeline.url_authority import is_local_address

_LOCAL_SPACES = frozenset({"Loopback", "Local"})
"""Chrome reports `Unknown` for a response from a proxy."""
_MAPS_EVERY_NAME = re.compile(r"--host(-resolver)?-rules=.*\bMAP \*[ :]", re.I)
_REFERENCE_HOSTNAME = "www.google.com"
"""Certainly public. The tested name is not looked up again, since its owner could answer differently."""

_web_spaces_by_connection: WeakKeyDictionary[Connection, frozenset[str]] = WeakKeyDictionary()


async def has_local_address(connection: Connection, page: InterceptedRequest) -> bool:
    if page.address_space not in _LOCAL_SPACES:
        return False
    if connection not in _web_spaces_by_connection:
        _web_spaces_by_connection[connection] = await _find_web_spaces(connection)
    return page.address_space not in _web_spaces_by_connection[connection]


async def _find_web_spaces(connection: Connection) -> frozenset[str]:
    """Return the local spaces from which the whole web answers: a stand-in web, or a VPN that maps every name."""
    command_line = (await connection.root_session.send_command("SystemInfo.getInfo"))["commandLine"]
    if _MAPS_EVERY_NAME.search(command_line):
        return frozenset(() if "--ip-address-space-overrides=" in command_line else ["Loopback"])
    try:
        addresses = await asyncio.get_running_loop().getaddrinfo(_REFERENCE_HOSTNAME, 443)
    except OSError:
        return frozenset()
    return _LOCAL_SPACES if is_local_address(str(addresses[0][4][0])) else frozenset()
