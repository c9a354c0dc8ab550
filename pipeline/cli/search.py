"""`lsearch search`."""

from typing import Any

import click
from click import Argument, Option

from ..models.requests import SearchFilters, SearchRequest
from .commands import CommandContext, CommandTable
from .options import build_managed_options, build_options
lazy from .table import print_search_results

COMMANDS = CommandTable()


@COMMANDS.register_command(
    "search",
    Argument(["words"], nargs=-1, required=True, metavar="QUERY"),
    *build_options(SearchRequest, "limit"),
    *build_options(SearchFilters),
    *build_options(SearchRequest, "with_content", "content_chars", "snippet_chars", "cache_ttl", "no_cache"),
    Option(
        ["--format", "output_format"],
        type=click.Choice(["auto", "json", "table"]),
        help="auto is a table on a terminal.",
    ),
    # The Rust lsearch has this option. Here every search has its own tab.
    Option(["--new-tab"], is_flag=True, hidden=True, expose_value=False),
    *build_managed_options(),
    uses_browser=True,
)
def search_web(
    context: CommandContext, words: tuple[str, ...], output_format: str = "auto", **options: Any
) -> object:
    """Search the web.

    \b
    lsearch search "tide gauge calibration" --limit 5 --with-content
    """
    reply = context.client.search(" ".join(words), **options)
    if (
        context.is_json
        or output_format == "json"
        or (output_format == "auto" and not context.is_terminal_output)
    ):
        return reply
    return print_search_results(reply)
