"""`doctor`, `cleanup` and `worker`."""

import os
import sys

import click
from click import Option

from ..client.transport import WORKER_COMMAND
from ..config.state_directory import resolve_path
from .commands import CommandContext, CommandTable
from .options import PORT_TYPE, build_managed_options
lazy from .diagnostics import build_doctor_report, build_live_report
lazy from .process_cleanup import clean_up_browsers

COMMANDS = CommandTable()
_WORKER_COMMANDS = COMMANDS.add_group("worker", "Look at, stop or run the background worker.")


@COMMANDS.register_command(
    "doctor",
    Option(
        ["--live"],
        is_flag=True,
        help="Also test each engine and a few pages. Omits private data.",
    ),
    *build_managed_options(),
)
def run_diagnostics(context: CommandContext, live: bool) -> object:
    """Test the installation, and say what is chosen and reachable. Never prompts."""
    return build_live_report(context.client) if live else build_doctor_report(context.client)


@COMMANDS.register_command(
    "cleanup",
    Option(["--kill"], is_flag=True, help="Close it, keeping its cookies, and remove what a crash left."),
    Option(["--force", "-f"], is_flag=True, help="With --kill: kill it if it does not close."),
    Option(
        ["--profile", "directory"],
        type=click.Path(),
        metavar="DIR",
        help="Only the Chrome with this data folder.",
    ),
    Option(["--port"], type=PORT_TYPE, metavar="N", help="Only the Chrome on this port."),
)
def run_cleanup(
    context: CommandContext, kill: bool, force: bool, directory: str | None = None, port: int | None = None
) -> object:
    """Report or close the Chrome that lsearch started."""
    return clean_up_browsers(
        context.client, directory and resolve_path(directory), port, kill=kill, force=force
    )


@_WORKER_COMMANDS.register_command("status")
def show_worker_status(context: CommandContext) -> object:
    """Say whether it runs."""
    return {"ok": True, "worker": context.client.get_worker_status()}


@_WORKER_COMMANDS.register_command("stop")
def stop_worker(context: CommandContext) -> object:
    """Stop it gracefully. Its runs pause until `lsearch resume`."""
    context.client.stop_worker()
    return show_worker_status(context)


@_WORKER_COMMANDS.register_command("run")
def run_worker(context: CommandContext) -> None:
    """Run it in the foreground."""
    os.execv(sys.executable, [*WORKER_COMMAND, context.client.state.root, "--foreground"])
