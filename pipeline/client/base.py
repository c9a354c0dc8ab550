"""The settings that `Client` and `AsyncClient` share."""

import os
from typing import Self

from ..config.os_compat import DESKTOP_VARIABLES
from ..config.state_directory import StateDirectory
from ..models.requests import ClientOptions
lazy from ..models.validation import validate_request

type StrPath = str | os.PathLike[str]

_FORWARDED_VARIABLES = (
    "LOCAL_SEARCH_ENGINE_INTERVAL",
    "LOCAL_SEARCH_HOST_INTERVAL",
    "LOCAL_SEARCH_LOG_LEVEL",
    "SEARXNG_BASE_URL",
    "PATH",
    "CHROME_CONFIG_HOME",
    "XDG_CONFIG_HOME",
    *DESKTOP_VARIABLES,
)


class BaseClient:
    def __init__(
        self,
        state_dir: StrPath | None = None,
        *,
        profile: str | None = None,
        managed: bool = False,
        cdp: str | None = None,
        browser_path: str | None = None,
        headless: bool = False,
        timeout: float = ClientOptions.timeout,
    ) -> None:
        """`managed` selects lsearch's own Chrome, launched and closed as needed. `cdp` selects a running
        Chrome. `timeout` is in seconds, for one page."""
        self.state = StateDirectory(state_dir)
        self.options = apply_environment(
            ClientOptions(profile, bool(managed), cdp, browser_path, bool(headless), timeout)
        )
        validate_request(self.options)

    @classmethod
    def from_options(cls, state: StateDirectory, options: ClientOptions) -> Self:
        """Create a client without importing the validator. The worker validates `options` in any case."""
        client = cls.__new__(cls)
        client.state, client.options = state, options
        return client


def apply_environment(options: ClientOptions) -> ClientOptions:
    """Fill in the settings that environment variables provide, and return `options`."""
    env = os.environ
    executable = options.browser_path or env.get("LOCAL_SEARCH_CHROME") or env.get("LOCAL_BROWSER_CHROME")
    is_path = executable and os.sep in str(executable)
    options.browser_path = os.path.abspath(os.path.expanduser(str(executable))) if is_path else executable
    if not (options.cdp or options.managed or options.profile):
        options.cdp = env.get("LOCAL_SEARCH_CDP")
    options.env = {name: env[name] for name in _FORWARDED_VARIABLES if env.get(name)}
    return options
