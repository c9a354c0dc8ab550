"""`connect`, `launch` and `disconnect`."""

import sys
from typing import Any

import click
from click import Argument, Option

from ..config.profiles import BrowserMode, edit_profiles
from ..config.state_directory import resolve_path
from ..models.control_requests import ConnectRequest, DisconnectRequest
from .commands import CommandContext, CommandTable
from .options import PORT_TYPE, build_launch_options
lazy from ..store.status import has_browser_activity

COMMANDS = CommandTable()

_OPEN_TABS_WARNING = (
    "Chrome did not respond or would have asked for approval, so tabs that page commands opened may still be "
    "open. lsearch has released them. Close them in Chrome."
)
_CONNECT_OPTIONS = (
    Option(["--profile", "directory"], type=click.Path(), metavar="DIR", help="Chrome's data folder."),
    Option(
        ["--port"],
        type=PORT_TYPE,
        metavar="N",
        help="Open this debugging port in the managed Chrome. Every local user can reach it.",
    ),
    Option(["--url"], help="Open this page, for instance to sign in."),
    Option(
        ["--no-persist", "persist"], flag_value=False, default=True, help="Leave the saved choice as it is."
    ),
    *build_launch_options(),
)


@COMMANDS.register_command(
    "connect",
    Argument(["endpoint"], required=False),
    Option(["--existing"], is_flag=True, help="Your everyday Chrome. It asks you once."),
    Option(["--managed"], is_flag=True, help="A separate Chrome that lsearch starts."),
    *_CONNECT_OPTIONS,
)
def connect_browser(
    context: CommandContext, existing: bool, managed: bool, endpoint: str | None = None, **options: Any
) -> object:
    """Choose the browser. With no arguments, try the saved choice again.

    ENDPOINT is the port, http:// URL or ws:// URL of a Chrome started with --remote-debugging-port. For
    --existing, first switch on chrome://inspect/#remote-debugging in Chrome 144 or later.
    """
    if not existing and not managed:
        endpoint = endpoint or context.client.options.cdp
    if existing + managed + bool(endpoint) > 1:
        raise click.UsageError("Give only one of ENDPOINT, --existing and --managed.")
    if existing and sys.stderr.isatty():
        print("If Chrome asks whether to allow remote debugging, choose Allow.", file=sys.stderr)
    mode = "existing" if existing else "managed" if managed else "endpoint" if endpoint else None
    return _send_connect_request(context, mode, endpoint=endpoint, **options)


@COMMANDS.register_command("launch", *_CONNECT_OPTIONS)
def launch_browser(context: CommandContext, **options: Any) -> object:
    """Start lsearch's own Chrome and choose it."""
    return _send_connect_request(context, "managed", **options)


@COMMANDS.register_command("disconnect")
def disconnect_browser(context: CommandContext) -> object:
    """Let go of the browser and forget the choice. The browser stays open."""
    with edit_profiles(context.client.state) as profiles:
        name, profiles.current_name = profiles.current_name, None
    client, open_tab_count = context.client, 0
    if client.get_worker_status()["running"] or has_browser_activity(client.state):
        open_tab_count = client.send_request(DisconnectRequest(name))
    reply = {"ok": True, "disconnected": True, "browserClosed": False}
    return (
        reply | {"tabsLeftOpen": open_tab_count, "warning": _OPEN_TABS_WARNING} if open_tab_count else reply
    )


def _send_connect_request(
    context: CommandContext, mode: BrowserMode | None, directory: str | None = None, **options: Any
) -> object:
    return context.client.send_request(
        ConnectRequest(mode, directory=directory and resolve_path(directory), **options)
    )
