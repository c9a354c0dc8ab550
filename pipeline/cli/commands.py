"""The registration of commands, and the context that each one receives."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from ..client.base import apply_environment
from ..client.client import Client
from ..config.state_directory import StateDirectory
from ..models.requests import ClientOptions
from .options import SHARED_OPTIONS_KEY, build_global_options
from .output import format_json
lazy from ..errors import ErrorCode, LsearchError

type CommandFunction = Callable[..., object]


class CommandContext:
    """The values of the shared options. It is the first argument of every command function."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.is_pretty: bool = values.get("pretty", False)
        self.is_json: bool = self.is_pretty or values.get("json", False)
        self.is_terminal_output = not self.is_json and sys.stdout.isatty()
        self.target: str | None = values.get("target")
        if values.get("browser") == "safari":
            raise LsearchError(
                ErrorCode.UNSUPPORTED, "Safari has no DevTools protocol. Use Chrome or Chromium."
            )
        if sys.getfilesystemencoding() != "utf-8":
            raise LsearchError(
                ErrorCode.UNSUPPORTED,
                "A wiki's file names are UTF-8. Unset PYTHONUTF8, or use a UTF-8 locale.",
            )
        options = ClientOptions(
            **{
                name: values[name]
                for name in ("cdp", "managed", "browser_path", "headless")
                if name in values
            }
        )
        self.explicit_timeout: float | None = values["timeout"] / 1000 if "timeout" in values else None
        options.timeout = self.explicit_timeout or options.timeout
        self.client = Client.from_options(StateDirectory(), apply_environment(options))

    def print_json(self, reply: object) -> None:
        print(format_json(reply, is_pretty=self.is_pretty))


class CommandTable:
    """The commands of one module or group. Each is built when it is requested, which shortens start-up."""

    def __init__(self) -> None:
        self._factories: dict[str, Callable[[], click.Command]] = {}

    def build_command(self, name: str) -> click.Command:
        return self._factories[name]()

    def add_command(
        self,
        name: str,
        function: CommandFunction,
        help_text: str | None,
        build_parameters: Callable[[], Iterable[click.Parameter]],
        *,
        uses_browser: bool = False,
    ) -> None:
        """`function` receives a `CommandContext` and the options that were given, so defaults are the library's.

        Its return value is printed as JSON. The global options are in the help only if it `uses_browser`.
        """

        def invoke_function(**values: Any) -> None:
            context = CommandContext(click.get_current_context().meta.get(SHARED_OPTIONS_KEY, {}))
            reply = function(context, **{key: value for key, value in values.items() if value is not None})
            if reply is not None:
                context.print_json(reply)

        self._factories[name] = lambda: click.Command(
            name,
            callback=invoke_function,
            params=[*build_parameters(), *build_global_options(is_hidden=not uses_browser)],
            help=help_text,
        )

    def register_command(
        self, name: str, *parameters: click.Parameter, uses_browser: bool = False
    ) -> Callable[[CommandFunction], CommandFunction]:
        """`add_command` as a decorator. The function's docstring is the help text."""

        def register_function(function: CommandFunction) -> CommandFunction:
            self.add_command(name, function, function.__doc__, lambda: parameters, uses_browser=uses_browser)
            return function

        return register_function

    def add_group(self, name: str, help_text: str) -> CommandTable:
        """Return the table for the group's subcommands."""
        table = CommandTable()
        self._factories[name] = lambda: click.Group(
            name,
            [factory() for factory in table._factories.values()],
            help=help_text,
            params=build_global_options(is_hidden=True),
        )
        return table
