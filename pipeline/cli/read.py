"""`lsearch read`."""

import sys
from typing import Any

import click
from click import Argument, Option

from ..models.requests import ReadRequest
from .commands import CommandContext, CommandTable
from .options import build_managed_options, build_options
from .output import strip_control_characters
lazy from ..models.page import remove_title_heading

COMMANDS = CommandTable()

_SELECTION_OPTIONS = ("start", "max_chars", "focus")


@COMMANDS.register_command(
    "read",
    Argument(["url"], metavar="[URL|RESULT_ID]", required=False),
    Option(
        ["--format", "output_format"],
        type=click.Choice(["markdown", "text", "json"]),
        help="[default: markdown]",
    ),
    *build_options(ReadRequest, *_SELECTION_OPTIONS, "render", "no_cache"),
    *build_managed_options(),
    uses_browser=True,
)
def read_page(
    context: CommandContext, url: str | None = None, output_format: str = "markdown", **options: Any
) -> object:
    """Read a page, PDF or Office file as Markdown. With no URL, read the work tab as it stands.

    \b
    lsearch read https://example.com/guide --focus "how are tides predicted?"
    """
    is_plain = output_format == "text"
    if url is None:
        selection = {name: options.get(name) for name in _SELECTION_OPTIONS}
        reply = context.client.page("read", target=context.target, plain=is_plain, **selection)
    else:
        reply = context.client.read(url, plain=is_plain, **options)
    if context.is_json or output_format == "json":
        return reply
    page = reply["page"]
    heading = "" if is_plain else f"# {page['title']}\n\n<{page['url']}>\n\n"
    text = remove_title_heading(page["text"], page["title"]) if "page_count" in page else page["text"]
    print(strip_control_characters(heading + text))
    if page["warnings"]:
        print(f"Partial: {', '.join(page['warnings'])}.", file=sys.stderr)
    if page.get("has_more"):
        print(f"More follows: --start {page.get('end')} (of {page.get('total_chars')}).", file=sys.stderr)
    return None
