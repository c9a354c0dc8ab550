"""`lsearch profile` and `lsearch policy`."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import click
from click import Argument, Option

from ..config.profiles import BUILT_IN_PROFILES, Profile, Profiles, edit_profiles, load_profiles
from ..config.site_policy import SitePolicy, TabAccess, normalize_rule
from ..config.state_directory import resolve_path
from ..errors import InvalidArgumentError
from .commands import CommandContext, CommandTable
from .options import PORT_TYPE
lazy from ...cdp.process.launcher import DEFAULT_PORT, is_port_free

COMMANDS = CommandTable()
_PROFILE_COMMANDS = COMMANDS.add_group(
    "profile", "Keep several browsers, each with its own logins and rules."
)
_POLICY_COMMANDS = COMMANDS.add_group("policy", "Limit the sites and tabs that lsearch may touch.")

_NAME_ARGUMENT = Argument(["name"])
_SITES_ARGUMENT = Argument(["sites"], nargs=-1, required=True)
_PROFILE_OPTION = Option(
    ["--profile", "name"], metavar="NAME", help="Only this profile.  [default: every profile]"
)
_TARGET_PROFILE_OPTION = Option(
    ["--profile", "name"], metavar="NAME", help="[default: the current one, and shared rules]"
)


@_PROFILE_COMMANDS.register_command("list")
def list_profiles(context: CommandContext) -> object:
    """Show every profile."""
    profiles = load_profiles(context.client.state)
    entries = [
        _describe_profile(profiles, name) | {"current": name == profiles.current_name}
        for name in profiles.by_name
    ]
    return {"ok": True, "current": profiles.current_name, "profiles": entries}


@_PROFILE_COMMANDS.register_command(
    "create",
    _NAME_ARGUMENT,
    Option(["--existing"], is_flag=True, help="An everyday Chrome, whose data folder --dir names."),
    Option(["--dir", "directory"], type=click.Path(), metavar="DIR", help="Chrome's data folder."),
    Option(["--port"], type=PORT_TYPE, metavar="N", help="Always open this debugging port."),
    Option(["--browser-path"], metavar="PATH", help="The Chrome program to start."),
)
def create_profile(
    context: CommandContext,
    name: str,
    existing: bool,
    directory: str | None = None,
    port: int | None = None,
    browser_path: str | None = None,
) -> object:
    """Add a profile."""
    state, directory = context.client.state, directory and resolve_path(directory)
    if existing and not directory:
        raise InvalidArgumentError("--existing needs --dir, the user data directory of that Chrome.")
    with edit_profiles(state) as profiles:
        profiles.check_new_name(name)
        if existing:
            profile = Profile(name, "existing", directory)
        else:
            is_port_explicit = port is not None
            used_ports = {other.port for other in profiles.by_name.values()}
            port = port or next(
                number
                for number in count(DEFAULT_PORT + 1)
                if number not in used_ports and is_port_free(number)
            )
            # A symbolic link is kept: the snap launcher selects its program by the name of the link.
            executable = (
                os.path.abspath(os.path.expanduser(browser_path))
                if browser_path and "/" in browser_path
                else browser_path
            )
            profile = Profile(
                name,
                "managed",
                directory or state.get_path("profiles", name),
                port,
                executable,
                is_port_explicit=is_port_explicit,
            )
        profiles.set_profile(profile)
    return {"ok": True, "profile": _describe_profile(profiles, name)}


@_PROFILE_COMMANDS.register_command("use", _NAME_ARGUMENT)
def select_profile(context: CommandContext, name: str) -> object:
    """Choose a profile for later commands. `lsearch connect` then starts or connects its browser."""
    with edit_profiles(context.client.state) as profiles:
        profiles.current_name = profiles.get_profile(name).name
    return {"ok": True, "current": name, "profile": _describe_profile(profiles, name)}


@_PROFILE_COMMANDS.register_command("remove", _NAME_ARGUMENT)
def remove_profile(context: CommandContext, name: str) -> object:
    """Forget a profile. Its data folder stays."""
    if name in BUILT_IN_PROFILES.values():
        raise InvalidArgumentError(
            f"{name} is built in. `lsearch policy reset --profile {name}` clears its rules."
        )
    with edit_profiles(context.client.state) as profiles:
        removed = profiles.by_name.pop(profiles.get_profile(name).name)
        if profiles.current_name == name:
            profiles.current_name = None
    return {"ok": True, "removed": name, "dir": removed.dir and resolve_path(removed.dir)}


@_POLICY_COMMANDS.register_command("show", _TARGET_PROFILE_OPTION)
def show_policy(context: CommandContext, name: str | None = None) -> object:
    """Show the rules."""
    return _build_policy_reply(load_profiles(context.client.state), name)


@_POLICY_COMMANDS.register_command("block", _SITES_ARGUMENT, _PROFILE_OPTION)
def block_sites(context: CommandContext, sites: tuple[str, ...], name: str | None = None) -> object:
    """Never open these: example.com, *.example.com or example.com/path."""
    with edit_profiles(context.client.state) as profiles:
        _update_policy(profiles, name, lambda policy: replace(policy, block=_add_rules(policy.block, sites)))
    return _build_policy_reply(profiles, name)


@_POLICY_COMMANDS.register_command("allow", _SITES_ARGUMENT, _PROFILE_OPTION)
def allow_sites(context: CommandContext, sites: tuple[str, ...], name: str | None = None) -> object:
    """Open only allowed sites, and the search engines. A block beats an allow."""
    with edit_profiles(context.client.state) as profiles:
        _update_policy(
            profiles,
            name,
            lambda policy: replace(policy, allow=_add_rules(policy.allow, sites)),
            # The profile's own allow list takes precedence over the shared one.
            include_current=bool(_get_target_profile(profiles, name).policy.allow),
        )
    return _build_policy_reply(profiles, name)


@_POLICY_COMMANDS.register_command("remove", _SITES_ARGUMENT, _TARGET_PROFILE_OPTION)
def remove_rules(context: CommandContext, sites: tuple[str, ...], name: str | None = None) -> object:
    """Lift the rules for these sites."""
    removed = set(map(normalize_rule, sites))

    def filter_rules(policy: SitePolicy) -> SitePolicy:
        allow, block = (
            tuple(rule for rule in rules if rule not in removed) for rules in (policy.allow, policy.block)
        )
        return replace(policy, allow=allow, block=block)

    with edit_profiles(context.client.state) as profiles:
        own, shared = _get_target_profile(profiles, name).policy, profiles.shared_policy
        not_own = removed - {*own.allow, *own.block}
        if unknown := not_own - {*shared.allow, *shared.block}:
            raise InvalidArgumentError(f"There is no rule {min(unknown)}. `lsearch policy show` lists them.")
        if name and not_own:
            raise _build_shared_rule_error(min(not_own))
        _update_policy(profiles, name, filter_rules, include_current=True)
    return _build_policy_reply(profiles, name)


@_POLICY_COMMANDS.register_command(
    "tabs", Argument(["access"], type=click.Choice(["all", "own"])), _PROFILE_OPTION
)
def set_tab_access(context: CommandContext, access: TabAccess, name: str | None = None) -> object:
    """Let page commands use all tabs, or only lsearch's own and granted ones."""
    with edit_profiles(context.client.state) as profiles:
        _update_policy(
            profiles, name, lambda policy: replace(policy, tabs=access), include_current=access == "all"
        )
        if name and profiles.get_policy(name).tabs != access:
            raise _build_shared_rule_error("`tabs own`")
    return _build_policy_reply(profiles, name)


@_POLICY_COMMANDS.register_command("reset", _TARGET_PROFILE_OPTION)
def reset_policy(context: CommandContext, name: str | None = None) -> object:
    """Lift every rule."""
    with edit_profiles(context.client.state) as profiles:
        _update_policy(profiles, name, lambda _: SitePolicy(), include_current=True)
    return _build_policy_reply(profiles, name)


def _describe_profile(profiles: Profiles, name: str) -> dict[str, object]:
    return replace(profiles.get_profile(name), policy=profiles.get_policy(name)).to_json()


def _get_target_profile(profiles: Profiles, name: str | None) -> Profile:
    return profiles.get_profile(name or profiles.current_name or BUILT_IN_PROFILES["managed"])


def _add_rules(rules: tuple[str, ...], sites: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*rules, *map(normalize_rule, sites)]))


def _update_policy(
    profiles: Profiles,
    name: str | None,
    update: Callable[[SitePolicy], SitePolicy],
    *,
    include_current: bool = False,
) -> None:
    """Update the rules of profile `name`, or else the shared rules and, if `include_current`, the current profile's."""
    if not name:
        profiles.shared_policy = update(profiles.shared_policy)
    if name or include_current:
        profile = _get_target_profile(profiles, name)
        profiles.set_profile(replace(profile, policy=update(profile.policy)))


def _build_shared_rule_error(rule: str) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"The rule {rule} is shared by every profile. Repeat the command without --profile, then set the rule "
        "with --profile for each profile that needs it."
    )


def _build_policy_reply(profiles: Profiles, name: str | None) -> object:
    name = _get_target_profile(profiles, name).name
    reply = {"ok": True, "profile": name, "policy": profiles.get_policy(name).to_json()}
    shared = profiles.shared_policy
    return reply if shared == SitePolicy() else reply | {"shared": shared.to_json()}
