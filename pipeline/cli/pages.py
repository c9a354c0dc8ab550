"""The page commands, generated from their dataclasses. Output files are written here, never by the worker."""

import os
from functools import partial
from typing import Any
lazy from binascii import a2b_base64
lazy from tempfile import NamedTemporaryFile

import click
from click import Argument, Option

from ..models.page_commands import PAGE_COMMANDS
from ..models.parameters import get_parameters
from .commands import CommandContext, CommandTable
from .options import build_option
from .output import format_json, strip_control_characters

COMMANDS = CommandTable()

_GROUPS = {
    "cookies": COMMANDS.add_group("cookies", "List, set or delete cookies."),
    "tabs": COMMANDS.add_group("tabs", "List, open, choose, close or grant tabs."),
}
_FILE_TYPE = click.Path(dir_okay=False, readable=False)
_OUTPUT_PARAMETERS: dict[str, list[click.Parameter]] = {
    **{name: [Argument(["path"], type=_FILE_TYPE)] for name in ("screenshot", "pdf", "mhtml")},
    "html": [Argument(["path"], type=_FILE_TYPE, required=False)],
    "record": [
        Option(["--har"], type=_FILE_TYPE, required=True, metavar="PATH", help="Where to save the traffic."),
        Option(["--mhtml"], type=_FILE_TYPE, metavar="PATH", help="Also save the page there as MHTML."),
    ],
}


def _run_page_command(
    name: str,
    context: CommandContext,
    /,
    path: str | None = None,
    har: str | None = None,
    mhtml: str | None = None,
    **arguments: Any,
) -> object:
    reply = context.client.page(
        name, target=context.target, **arguments, **({"mhtml": True} if mhtml else {})
    )
    if har is not None:
        _write_output_file(har, format_json(reply["har"], is_pretty=True).encode())
        reply["har"] = har
        if mhtml:
            _write_output_file(mhtml, a2b_base64(reply.pop("data")))
            reply["mhtml"] = mhtml
    elif path is not None:
        content = reply.pop("html").encode() if "html" in reply else a2b_base64(reply.pop("data"))
        _write_output_file(path, content)
        reply |= {"path": path, "bytes": len(content)}
    elif name == "html":
        return print(strip_control_characters(reply["html"]))
    return reply


def _write_output_file(path: str, content: bytes) -> None:
    """Write atomically and with mode 0600, because the page may be private."""
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device must not be replaced.
        with open(path, "wb") as stream:
            stream.write(content)
        return
    directory = os.path.dirname(path := os.path.realpath(path))
    os.makedirs(directory, exist_ok=True)
    with NamedTemporaryFile(dir=directory, prefix=".lsearch-", delete=False) as file:
        try:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            os.replace(file.name, path)
        except BaseException:
            os.unlink(file.name)
            raise


def _build_parameters(name: str) -> list[click.Parameter]:
    outputs = _OUTPUT_PARAMETERS.get(name, [])
    replaced_names = {output.name for output in outputs}
    parameters = get_parameters(PAGE_COMMANDS[name]).values()
    return [
        *outputs,
        *(build_option(parameter) for parameter in parameters if parameter.name not in replaced_names),
    ]


for _full_name, _command_type in PAGE_COMMANDS.items():
    _group_name, _, _name = _full_name.rpartition(" ")
    _GROUPS.get(_group_name, COMMANDS).add_command(
        _name,
        partial(_run_page_command, _full_name),
        _command_type.__doc__,
        partial(_build_parameters, _full_name),
        uses_browser=True,
    )
