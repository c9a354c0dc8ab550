"""The root command. A subcommand's module is imported only when that subcommand runs."""

import os
import sys
from importlib import import_module

import click

from .output import print_error
lazy from ..error_mapping import convert_exception
lazy from ..errors import LsearchError
lazy from .mistyped_commands import reject_mistyped_command

HELP_SECTIONS = {
    "Search, read and capture": {
        "search": ["search"],
        "read": ["read"],
        "runs": ["capture", "refresh", "status", "resume", "cancel"],
    },
    "Captured sources": {"wiki": ["list", "find", "export", "diff", "verify", "remove"]},
    "Act on pages": {
        "pages": [
            *("open", "back", "forward", "reload", "snapshot", "extract", "map", "eval"),
            *("click", "hover", "fill", "type", "select", "press", "scroll", "wait"),
            *("screenshot", "pdf", "mhtml", "html", "request", "record", "cookies", "tabs"),
        ]
    },
    "For agents": {"servers": ["mcp", "serve"]},
    "Browser": {
        "browser": ["connect", "launch", "disconnect"],
        "profiles": ["profile", "policy"],
        "maintenance": ["doctor", "cleanup", "worker"],
    },
}
"""The command names, by help section and by the module that defines them."""
_MODULES_BY_COMMAND = {
    name: module for section in HELP_SECTIONS.values() for module, names in section.items() for name in names
}

_GLOBAL_OPTIONS_WITH_VALUES = ("--cdp", "--browser", "--target", "--timeout")
_WELCOME_TEXT = """lsearch searches the web, reads pages and fills a wiki with sources, through your own Chrome.

  lsearch connect --existing     use your everyday Chrome (or --managed, for a separate one)
  lsearch search "tide tables"   search
  lsearch read URL               read a page as Markdown
  lsearch capture queries.txt    save sources to raw/lsearch/

`lsearch --help` lists every command."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES_BY_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES_BY_COMMAND:
            return None
        return import_module(f"{__package__}.{_MODULES_BY_COMMAND[cmd_name]}").COMMANDS.build_command(
            cmd_name
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Global options may precede the command. Other words are a search, unless they resemble a command."""
        index = 0
        while index < len(args) and args[index].startswith("-"):
            if args[index] in ("-h", "--help", "--version"):
                return super().parse_args(ctx, args[index : index + 1])
            index += 2 if args[index] in _GLOBAL_OPTIONS_WITH_VALUES else 1
        if index < len(args):
            options, (name, *rest) = args[:index], args[index:]
            is_command = name in _MODULES_BY_COMMAND
            if not is_command and not ctx.resilient_parsing:
                reject_mistyped_command(ctx, self, args)
            args = [name, *options, *rest] if is_command else ["search", *args]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in HELP_SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for names in modules.values() for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(name, command.get_short_help_str(200)) for name, command in commands.items() if command]
                )


@click.group(
    "lsearch",
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="lsearch", message="lsearch %(version)s")
@click.pass_context
def root_command(ctx: click.Context) -> None:
    """Search the web, read pages and fill a wiki with sources, through your own Chrome.

    Results are JSON on stdout, except for read and for tables on a terminal. An error is JSON on stderr.
    """
    if ctx.invoked_subcommand is None:
        click.echo(_WELCOME_TEXT)


def run_root_command() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # pyright: ignore
    try:
        exit_status = root_command.main(prog_name="lsearch", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as usage_error:
        usage_error.show()
        exit_status = usage_error.exit_code
    except click.Abort, KeyboardInterrupt:
        exit_status = 130
    except BrokenPipeError:
        exit_status = 141
    except Exception as error:
        print_error(error if isinstance(error, LsearchError) else convert_exception(error))
        exit_status = 1
    sys.stderr.flush()
    os._exit(exit_status)  # Interpreter shutdown would add a tenth to the time of a cached search.
