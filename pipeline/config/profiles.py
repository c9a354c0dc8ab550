"""Browser profiles and the selection of the current one, stored in `profiles.json`."""

import json
import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal
lazy import ast

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from .site_policy import SitePolicy
from .state_directory import StateDirectory

type BrowserMode = Literal["existing", "managed", "endpoint"]

PROFILES_FILE = "profiles.json"
BUILT_IN_PROFILES: dict[BrowserMode, str] = {"existing": "everyday", "managed": "agent", "endpoint": "custom"}
_ASSIGNED_PORTS = range(9323, 9423)
"""`profile create` assigns these. Release 0.1.0 did not store whether the user chose a port."""
CONNECT_HINT = (
    "Run `lsearch connect --existing` for your everyday Chrome or `lsearch connect --managed` for a "
    "separate one."
)


@dataclass(frozen=True)
class Profile:
    """One browser and its site policy. The field names are stored keys."""

    name: str
    mode: BrowserMode
    dir: str | None = None
    """Chrome's user data directory."""
    port: int | None = None
    browser_path: str | None = None
    headless: bool = False
    endpoint: str | None = None
    """The port or URL that the user gave."""
    instance: str | None = None
    """Identifies the browser process that was connected. Another process at `endpoint` is another browser."""
    policy: SitePolicy = field(default_factory=SitePolicy)
    """Only the profile's own rules. `Profiles.get_policy` returns the rules in effect."""
    is_port_explicit: bool = False

    @property
    def required_port(self) -> int | None:
        """The port that the user chose. An assigned port is opened only where no other user can reach it."""
        is_assigned = self.port in _ASSIGNED_PORTS and self.name not in BUILT_IN_PROFILES.values()
        return self.port if self.is_port_explicit or not is_assigned else None

    @property
    def browser_key(self) -> str:
        """Profiles with equal keys share one connection."""
        return ascii((self.mode, self.endpoint if self.mode == "endpoint" else self.dir))

    @classmethod
    def from_browser_key(cls, browser_key: str) -> Profile:
        """Return a profile that locates the browser, which no saved profile does after `--cdp`."""
        mode, address = ast.literal_eval(browser_key)
        name = BUILT_IN_PROFILES[mode]
        return cls(name, mode, endpoint=address) if mode == "endpoint" else cls(name, mode, address)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Profile:
        return replace(cls(**stored), policy=SitePolicy.from_json(stored.get("policy")))

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value} | {"policy": self.policy.to_json()}


@dataclass
class Profiles:
    current_name: str | None
    by_name: dict[str, Profile]
    shared_policy: SitePolicy = field(default_factory=SitePolicy)
    """The rules that were set without `--profile`. They apply to every profile."""

    def get_policy(self, name: str) -> SitePolicy:
        """Return the rules in effect for a profile. A shared rule never extends the profile's own allow list."""
        own, shared = self.get_profile(name).policy, self.shared_policy
        return SitePolicy(
            own.allow or shared.allow,
            tuple(dict.fromkeys(own.block + shared.block)),
            "own" if "own" in (own.tabs, shared.tabs) else "all",
        )

    def get_profile(self, name: str) -> Profile:
        if name not in self.by_name:
            raise LsearchError(
                ErrorCode.PROFILE_NOT_FOUND,
                f"There is no profile {name[:40]!r}. `lsearch profile list` shows them.",
            )
        return self.by_name[name]

    def set_profile(self, profile: Profile) -> None:
        self.by_name[profile.name] = profile

    def check_new_name(self, name: str) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
            raise InvalidArgumentError(
                "A profile name is 1 to 32 of a-z, 0-9, - and _, and starts with a letter or digit."
            )
        if name in self.by_name:
            raise InvalidArgumentError(f"The profile {name} exists. Choose another name.")

    def get_current_profile(self) -> Profile:
        if self.current_name is None:
            raise LsearchError(ErrorCode.BROWSER_NOT_CONFIGURED, f"No browser is chosen. {CONNECT_HINT}")
        return self.get_profile(self.current_name)

    def get_profile_for_mode(self, mode: BrowserMode) -> Profile:
        """Return the current profile if it has `mode`, else the built-in profile of `mode`."""
        current = self.by_name.get(self.current_name or "")
        return current if current and current.mode == mode else self.get_profile(BUILT_IN_PROFILES[mode])


def load_profiles(state: StateDirectory) -> Profiles:
    profiles = Profiles(None, {name: Profile(name, mode) for mode, name in BUILT_IN_PROFILES.items()})
    profiles.set_profile(Profile(BUILT_IN_PROFILES["managed"], "managed", state.get_path("chrome-profile")))
    path = state.get_path(PROFILES_FILE)
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        for name, profile in stored["profiles"].items():
            profiles.set_profile(Profile.from_json({**profile, "name": name}))
        profiles.current_name = stored["current"]
        profiles.shared_policy = SitePolicy.from_json(stored.get("policy"))
    except FileNotFoundError:
        pass
    except (ValueError, TypeError, LookupError, AttributeError, LsearchError) as error:
        # Falling back to the defaults would drop the site rules.
        raise LsearchError(
            ErrorCode.JSON_ERROR, f"{path} is damaged ({error}). Fix it, or delete it and connect again."
        ) from None
    return profiles


@contextmanager
def edit_profiles(state: StateDirectory) -> Generator[Profiles]:
    """Yield the profiles under a lock, and save them if the block succeeds."""
    with state.acquire_lock("profiles"):
        profiles = load_profiles(state)
        yield profiles
        stored = {
            "current": profiles.current_name,
            "policy": profiles.shared_policy.to_json(),
            "profiles": {name: profile.to_json() for name, profile in profiles.by_name.items()},
        }
        state.write_file(PROFILES_FILE, json.dumps(stored, indent=2))


class ProfileCache:
    """The current content of `profiles.json`, parsed again only when the file has changed."""

    def __init__(self, state: StateDirectory) -> None:
        self._state = state
        self._loaded: tuple[object, Profiles] | None = None
        self._policies_by_name: dict[str, SitePolicy] = {}

    def get_profiles(self) -> Profiles:
        try:
            status = os.stat(self._state.get_path(PROFILES_FILE))
            version = (status.st_ino, status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            version = None
        if self._loaded is None or self._loaded[0] != version:
            self._loaded = (version, load_profiles(self._state))
            self._policies_by_name = {}
        return self._loaded[1]

    def get_policy(self, profile: Profile) -> SitePolicy:
        """Return the policy as it is now, so that a new rule also applies to jobs that are already queued."""
        profiles = self.get_profiles()
        if profile.name not in self._policies_by_name:
            self._policies_by_name[profile.name] = profiles.get_policy(profile.name)
        return self._policies_by_name[profile.name]
