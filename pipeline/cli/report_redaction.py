"""Removal of private data from the messages of a report that the user may publish."""

import getpass
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from ..client.client import Client
from ..config.profiles import BUILT_IN_PROFILES, Profiles

# A redirect can lead to a private host or carry a token, so no part of any URL is kept.
_URL_PATTERN = re.compile(r"\b(?:https?|wss?)://\S*[^\s.,;)`]")
_PATH_PATTERN = re.compile(r"(?<![\w>:/])~?/\S*[^\s.,;)`]")
_IP_ADDRESS_PATTERN = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f:]+\]")


class ReportRedactor:
    def __init__(self, client: Client, profiles: Profiles) -> None:
        placeholders: dict[str | None, str] = {}
        with suppress(OSError):
            placeholders[getpass.getuser()] = "<user>"
        addresses = [client.options.env.get("SEARXNG_BASE_URL"), client.options.cdp]
        paths = [os.path.expanduser("~"), client.options.browser_path]
        for profile in profiles.by_name.values():
            addresses.append(profile.endpoint)
            paths += [profile.dir, profile.browser_path]
            if profile.name not in BUILT_IN_PROFILES.values():
                placeholders[profile.name] = "<profile>"
        for address in filter(None, addresses):
            placeholders[address] = "<address>"
            with suppress(ValueError):
                placeholders[urlsplit(address if "://" in address else f"//{address}").hostname] = "<address>"
        placeholders |= dict.fromkeys(paths, "<path>") | {client.state.root: "<state>"}
        self._placeholders = sorted(
            ((value, placeholder) for value, placeholder in placeholders.items() if value),
            key=lambda item: -len(item[0]),
        )

    def redact_message(self, message: str) -> str:
        message = _URL_PATTERN.sub("<url>", message)
        # Known values precede `_PATH_PATTERN`, which would end a path at its first space.
        for value, placeholder in self._placeholders:
            suffix = r"(?:/\S*[^\s.,;)`])?" if placeholder == "<path>" else ""
            message = re.sub(rf"(?i)(?<![\w<]){re.escape(value)}(?!\w){suffix}", placeholder, message)
        return _IP_ADDRESS_PATTERN.sub("<address>", _PATH_PATTERN.sub("<path>", message))
