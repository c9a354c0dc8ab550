"""Command-line options: those generated from a request's parameters, and those that commands share."""

from typing import Any

import click

from ..config import defaults
from ..models.parameters import Parameter, get_parameters

SHARED_OPTIONS_KEY = "lsearch.shared_options"
PORT_TYPE = click.IntRange(1, 65535)


def build_options(request_type: type, *names: str) -> list[click.Parameter]:
    """Return the command-line form of the named fields of a request dataclass, or of all its fields."""
    parameters = get_parameters(request_type)
    return [build_option(parameters[name]) for name in names or parameters]


def build_option(parameter: Parameter) -> click.Parameter:
    """An omitted option is None, so that the request supplies the default. The bounds are validated there too."""
    if parameter.choices:
        value_type = click.Choice(parameter.choices)
    else:
        value_type = (
            click.Path() if parameter.metavar == "DIR" else int if parameter.value_type is int else str
        )
    if parameter.help is None:
        return click.Argument([parameter.name], type=value_type, required=parameter.is_required)
    declarations = [parameter.option_name, parameter.name]
    if parameter.value_type is bool:
        return click.Option(declarations, is_flag=True, help=parameter.help)
    has_default = parameter.show_default and not parameter.is_required and parameter.default
    return click.Option(
        declarations,
        type=value_type,
        metavar=parameter.metavar,
        multiple=parameter.is_list,
        required=parameter.is_required,
        help=f"{parameter.help}  [default: {parameter.default}]" if has_default else parameter.help,
    )


def build_wiki_option(help_text: str, *, file_okay: bool = True) -> click.Option:
    return click.Option(
        ["--out"],
        type=click.Path(file_okay=file_okay),
        default=defaults.WIKI_DIRECTORY,
        show_default=True,
        metavar="DIR",
        help=help_text,
    )


def build_global_options(*, is_hidden: bool) -> list[click.Parameter]:
    timeout_help = f"Time for one page.  [default: {defaults.PAGE_TIMEOUT_SECONDS * 1000}]"
    return [
        _build_shared_option(
            "--json", is_flag=True, hidden=is_hidden, help="Print JSON, also on a terminal."
        ),
        _build_shared_option("--pretty", is_flag=True, hidden=is_hidden, help="Print indented JSON."),
        _build_shared_option(
            "--timeout", type=click.IntRange(1), metavar="MS", hidden=is_hidden, help=timeout_help
        ),
        _build_shared_option(
            "--cdp", metavar="PORT|URL", hidden=is_hidden, help="Use this running Chrome for this command."
        ),
        _build_shared_option("--target", metavar="ID", hidden=True),
        _build_shared_option("--browser", type=click.Choice(["auto", "chromium", "safari"]), hidden=True),
    ]


def build_launch_options() -> list[click.Parameter]:
    headless_help = "Start Chrome without a window. Engines block that more often."
    return [
        _build_shared_option("--browser-path", metavar="PATH", help="The Chrome program to start."),
        _build_shared_option("--headless", is_flag=True, help=headless_help),
    ]


def build_managed_options() -> list[click.Parameter]:
    help_text = "Use lsearch's own Chrome. If it is not running, it is started, and closed afterwards."
    return [_build_shared_option("--managed", is_flag=True, help=help_text), *build_launch_options()]


def _build_shared_option(name: str, **settings: Any) -> click.Option:
    """Its value goes to the `CommandContext`, not to the command function."""

    def store_value(ctx: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            ctx.meta.setdefault(SHARED_OPTIONS_KEY, {})[option.name] = value

    return click.Option([name], expose_value=False, callback=store_value, **settings)
