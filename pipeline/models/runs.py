"""A capture run, and the context in which a job executes."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from ..config import defaults
from ..config.profiles import BUILT_IN_PROFILES, Profile, Profiles
from ..errors import Failure, InvalidArgumentError
from ..url_authority import UrlAuthority
from .records import RunInput
from .requests import CaptureOptions, ClientOptions

_ENGINE_INTERVAL_VARIABLE = "LOCAL_SEARCH_ENGINE_INTERVAL"
_HOST_INTERVAL_VARIABLE = "LOCAL_SEARCH_HOST_INTERVAL"


class RunState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    DONE = "done"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class JobContext:
    """The browser and settings that a job was submitted with. The field names are stored in runs."""

    profile: Profile
    may_launch: bool
    """Launch the managed Chrome if it is not running, and close it when no job needs it."""
    timeout: float
    """Seconds for one page."""
    env: dict[str, str]
    run: Run | None = None
    """None for an interactive job."""
    authority: UrlAuthority = UrlAuthority.USER
    """Of the URLs that the caller names."""

    @classmethod
    def from_client_options(cls, options: ClientOptions, profiles: Profiles) -> JobContext:
        context = cls(
            _select_profile(options, profiles),
            options.managed,
            options.timeout,
            options.env,
            authority=UrlAuthority(options.authority),
        )
        context._validate_intervals()
        return context

    @classmethod
    def without_browser(cls, options: ClientOptions) -> JobContext:
        """Return the context of a run of local files. Its profile identifies no browser."""
        profile = Profile(BUILT_IN_PROFILES["endpoint"], "endpoint")
        return cls(profile, False, options.timeout, options.env, authority=UrlAuthority(options.authority))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> JobContext:
        context = cls(**stored)
        return replace(
            context, profile=Profile.from_json(stored["profile"]), authority=UrlAuthority(context.authority)
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"profile": self.profile.to_json(), "run": None}

    def with_instance(self, instance: str | None) -> JobContext:
        return replace(self, profile=replace(self.profile, instance=instance))

    def for_resume(self, env: dict[str, str]) -> JobContext:
        """`resume` requests the run's browser again, so a managed one may be launched. `env` is its client's."""
        may_launch = self.profile.mode == "managed"
        context = replace(self.with_instance(None), may_launch=may_launch, env=self.env | env)
        context._validate_intervals()
        return context

    @property
    def is_batch(self) -> bool:
        return self.run is not None

    @property
    def cache_namespace(self) -> str:
        """Identifies the browser's cookies. No cache entry or cooldown is shared between namespaces."""
        profile = self.profile
        return ascii((profile.name, profile.dir if profile.mode == "managed" else profile.instance))

    @property
    def engine_interval(self) -> float | None:
        """The user's override of every engine's interval, in seconds. NaN if it is not a number."""
        return self._parse_seconds(_ENGINE_INTERVAL_VARIABLE)

    @property
    def host_interval(self) -> float:
        """The minimum time between page requests to one site, in seconds."""
        seconds = self._parse_seconds(_HOST_INTERVAL_VARIABLE)
        return defaults.HOST_INTERVAL_SECONDS if seconds is None else seconds

    def _parse_seconds(self, variable: str) -> float | None:
        try:
            return float(self.env[variable]) if variable in self.env else None
        except ValueError:
            return math.nan

    def _validate_intervals(self) -> None:
        for variable in (_ENGINE_INTERVAL_VARIABLE, _HOST_INTERVAL_VARIABLE):
            if not 0 <= (self._parse_seconds(variable) or 0) <= defaults.MAX_TIMEOUT_SECONDS:
                raise InvalidArgumentError(
                    f"{variable} must be a number of seconds from 0 to {defaults.MAX_TIMEOUT_SECONDS}. "
                    "Change or unset it."
                )


@dataclass(frozen=True)
class Run:
    id: str
    wiki_directory: str
    source: RunInput
    options: CaptureOptions
    context: JobContext
    """Fixed at submission, so that a later `connect` does not change the run's browser."""
    created_at: float
    resumed_at: float
    state: RunState = RunState.RUNNING
    stop_reason: Failure | None = None
    """Why the run has stopped or is stopping."""
    tabs_opened: int = 0

    @property
    def job_context(self) -> JobContext:
        return replace(self.context, run=self)


def _select_profile(options: ClientOptions, profiles: Profiles) -> Profile:
    if options.cdp and (options.managed or options.profile):
        raise InvalidArgumentError("--cdp and --managed select different browsers. Omit one of them.")
    if options.cdp:
        return replace(
            profiles.get_profile(BUILT_IN_PROFILES["endpoint"]), endpoint=options.cdp, instance=None
        )
    if not options.managed:
        return profiles.get_profile(options.profile) if options.profile else profiles.get_current_profile()
    profile = (
        profiles.get_profile(options.profile) if options.profile else profiles.get_profile_for_mode("managed")
    )
    return replace(
        profile,
        browser_path=options.browser_path or profile.browser_path,
        headless=options.headless or profile.headless,
    )
