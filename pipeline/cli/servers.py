"""`lsearch mcp` and `lsearch serve`."""

import signal
import sys

import click
from click import Option

from ..config import defaults
from .commands import CommandContext, CommandTable
from .options import build_managed_options, build_wiki_option
lazy from ..agents import Toolbox
lazy from ..agents.access import AccessControl, create_listener, get_authority, load_token
lazy from ..agents.extras import require_extra
lazy from ..agents.http_server import run_http_server
lazy from ..agents.mcp_server import run_mcp_server
lazy from ..models.validation import validate_request

COMMANDS = CommandTable()

_WIKI_OPTION = build_wiki_option(
    "The one wiki folder that callers can capture to and find in.", file_okay=False
)
_ALLOW_LOCAL_OPTION = Option(
    ["--allow-local"], is_flag=True, help="Let callers name this machine and private networks."
)


@COMMANDS.register_command(
    "mcp",
    _WIKI_OPTION,
    Option(["--compact"], is_flag=True, help="Halve a search's tokens: leave out empty and repeated keys."),
    _ALLOW_LOCAL_OPTION,
    *build_managed_options(),
    uses_browser=True,
)
def serve_mcp(context: CommandContext, out: str, compact: bool, allow_local: bool) -> None:
    """Run an MCP server on standard input and output.

    \b
    lsearch mcp --compact --out ~/wiki/raw/lsearch
    """
    validate_request(context.client.options)
    with require_extra("mcp"):
        run_server = run_mcp_server  # The first use performs the import.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A graceful exit would wait for one more line of input.
    run_server(Toolbox(context.client, out, compact=compact, allow_local=allow_local))


@COMMANDS.register_command(
    "serve",
    Option(
        ["--port"],
        type=click.IntRange(0, 65535),
        default=defaults.HTTP_PORT,
        metavar="N",
        help=f"0 takes a free one.  [default: {defaults.HTTP_PORT}]",
    ),
    Option(["--host"], default="127.0.0.1", show_default=True, help="A loopback address."),
    _WIKI_OPTION,
    Option(["--no-token"], is_flag=True, help="Let every program and user on this machine use your browser."),
    _ALLOW_LOCAL_OPTION,
    *build_managed_options(),
    uses_browser=True,
)
def serve_http(
    context: CommandContext, port: int, host: str, out: str, no_token: bool, allow_local: bool
) -> None:
    """Run an HTTP server on loopback.

    It prints its address and where its bearer token is kept. LOCAL_SEARCH_TOKEN sets a token of your own.

    \b
    lsearch serve --out ~/wiki/raw/lsearch
    """
    validate_request(context.client.options)
    toolbox = Toolbox(context.client, out, allow_local=allow_local)
    with require_extra("serve"):
        run_server = run_http_server  # The first use performs the import.
    listener = create_listener(host, port)
    token, token_file = (None, None) if no_token else load_token(context.client.state)
    authority = get_authority(listener)
    context.print_json(
        {"ok": True, "url": f"http://{authority}", "token_file": token_file, "out": toolbox.wiki_directory}
    )
    sys.stdout.flush()
    run_server(toolbox, listener, AccessControl(authority, token))
