"""The commands that work on a wiki directory, with no browser or worker. `refresh` is with the runs."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click import Argument, Option

from ..errors import ErrorCode, LsearchError
from ..models.parameters import get_parameters
from ..models.wiki_requests import DiffRequest, ExportRequest, FindRequest, ListRequest, RemoveRequest
from .commands import CommandContext, CommandTable
from .options import build_options
from .output import format_json, print_large_json, strip_control_characters
lazy from ..wiki.export import export_records
lazy from .table import print_found_sources, print_listed_pages

COMMANDS = CommandTable()

_SINCE = get_parameters(ExportRequest)["since"]


@COMMANDS.register_command(
    "find", Argument(["words"], nargs=-1, required=True), *build_options(FindRequest, "limit", "out")
)
def find_sources(context: CommandContext, words: tuple[str, ...], **options: Any) -> object:
    """Search past captures, offline."""
    reply = context.client.find(" ".join(words), **options)
    return print_found_sources(reply) if context.is_terminal_output else reply


@COMMANDS.register_command("list", *build_options(ListRequest))
def list_pages(context: CommandContext, **options: Any) -> object:
    """List the captured pages, and whether each is current, moved or gone."""
    reply = context.client.list(**options)
    if context.is_terminal_output:
        return print_listed_pages(reply)
    with suppress(UnicodeEncodeError):  # Only `format_json` accepts a directory whose name is not UTF-8.
        if not context.is_pretty:
            return print_large_json(reply)
    return reply


@COMMANDS.register_command(
    "export",
    *build_options(ExportRequest, "out", "run"),
    Option(
        [_SINCE.option_name], type=click.IntRange(_SINCE.minimum), metavar=_SINCE.metavar, help=_SINCE.help
    ),
)
def print_records(context: CommandContext, **options: Any) -> None:
    """Print capture records as JSON Lines."""
    request = ExportRequest(**options)
    for record in export_records(
        Path(request.out).expanduser(), request.since, context.client.state.wiki_index_root, request.run
    ):  # Client.export builds a list.
        print(format_json(record))


@COMMANDS.register_command("diff", *build_options(DiffRequest))
def show_diff(context: CommandContext, **options: Any) -> object:
    """Show what changed between a page's last two versions."""
    reply = context.client.diff(**options)
    if not context.is_terminal_output:
        return reply
    return print(strip_control_characters(reply["diff"]).rstrip("\n") or "The page has not changed.")


@COMMANDS.register_command("verify", Argument(["receipt"], type=click.Path(readable=False)))
def verify_run(context: CommandContext, receipt: str) -> None:
    """Check a run's files against its receipt."""
    report = context.client.verify(receipt)
    context.print_json(report)
    if not report["ok"]:
        messages = " ".join(difference["message"] for difference in report["differences"])
        raise LsearchError(ErrorCode.VERIFY_FAILED, messages)


@COMMANDS.register_command(
    "remove",
    Argument(["pages"], nargs=-1, required=True, metavar="URL|ID..."),
    *build_options(RemoveRequest, "out"),
)
def remove_pages(context: CommandContext, pages: tuple[str, ...], **options: Any) -> object:
    """Delete pages from the wiki, with every version and copy.

    Queries, crawls and refreshes then skip them. Capturing a page's URL restores it.
    """
    return context.client.remove(pages, **options)
