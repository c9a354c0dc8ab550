"""An operation that agents call, with its JSON Schema and the validation of its arguments."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import msgspec

from ..client.client import Client
from ..errors import InvalidArgumentError
from ..models.parameters import Parameter, get_parameters
from ..models.validation import check_argument_names, validate_argument

type JsonObject = dict[str, Any]
"""JSON from or for a model: arguments before validation, a schema, or a reply after truncation."""

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Argument:
    name: str
    """The name that callers use. The operation's function receives the value as `parameter.name`."""
    parameter: Parameter
    is_clamped: bool = False
    """A number above the maximum is reduced to it, with a warning, instead of being rejected."""

    def build_schema(self, *, strict: bool) -> JsonObject:
        """A `strict` schema has no optional argument and no default, so null selects the default."""
        parameter = self.parameter
        constraints = msgspec.json.schema(parameter.constrained_type)
        json_type, is_nullable = constraints.pop("type", "string"), strict and not parameter.is_required
        if parameter.choices:  # msgspec sorts them.
            constraints["enum"] = [*parameter.choices, *[None] * is_nullable]
        default = f" Default {parameter.default}." if parameter.default and not parameter.is_required else ""
        return {
            "type": [json_type, "null"] if is_nullable else json_type,
            "description": f"{parameter.help or ''}{default}",
            **constraints,
        }

    def validate_value(self, value: object, warnings: list[str]) -> Any:
        if type(value) is float and value.is_integer():  # JSON does not distinguish 5.0 from 5.
            value = int(value)
        maximum = self.parameter.maximum
        if self.is_clamped and type(value) is int and maximum and value > maximum:
            warnings.append(f"{self.name} was lowered to {maximum}, the most that one reply holds.")
            return maximum
        return validate_argument(self.parameter, value, self.name)

    def parse_query_values(self, texts: list[str]) -> object:
        """Convert the values of a URL's query parameter. An invalid one is returned as is, for validation."""
        if self.parameter.is_list or len(texts) > 1:
            return texts
        [text] = texts
        if self.parameter.value_type is bool:
            return _BOOLEANS.get(text.lower(), text)
        return int(text) if self.parameter.value_type is int and text.isdecimal() and len(text) < 20 else text


def derive_argument(
    request_type: type,
    field_name: str,
    alias: str | None = None,
    *,
    is_clamped: bool = False,
    **overrides: Any,
) -> Argument:
    """Expose a field of a request dataclass. `overrides` replace attributes of its `Parameter`."""
    return Argument(
        alias or field_name, replace(get_parameters(request_type)[field_name], **overrides), is_clamped
    )


def define_argument(name: str, annotation: Any, **attributes: Any) -> Argument:
    """Define an argument that no request dataclass has."""
    return Argument(name, Parameter(name, annotation, **attributes))


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Mapping[str, object]]
    """Receives a `CallContext` and the validated arguments."""
    routes: tuple[str, ...]
    """Each has the form `METHOD /path`."""
    arguments: tuple[Argument, ...] = ()
    description: str = ""
    is_read_only: bool = True

    def build_schema(self, *, strict: bool = False) -> JsonObject:
        return {
            "type": "object",
            "properties": {
                argument.name: argument.build_schema(strict=strict) for argument in self.arguments
            },
            "required": [
                argument.name for argument in self.arguments if strict or argument.parameter.is_required
            ],
            "additionalProperties": False,
        }

    def validate_arguments(self, values: Mapping[str, object], warnings: list[str]) -> JsonObject:
        """Return the keyword arguments of `function`."""
        # Models fill an argument that they do not need with null or an empty string.
        present = {name: value for name, value in values.items() if value is not None and value != ""}
        parameters = {argument.name: argument.parameter for argument in self.arguments}
        check_argument_names(self.name, parameters, values, present)
        return {
            argument.parameter.name: argument.validate_value(present.get(argument.name), warnings)
            for argument in self.arguments
        }

    def replace_option_names(self, message: str) -> str:
        """Replace the command-line options in `message` with the names of this operation's arguments."""
        names = {argument.parameter.option_name: argument.name for argument in self.arguments}
        return re.sub(r"(?<!\S)--[\w-]+", lambda option: names.get(option[0], option[0]), message)


@dataclass(frozen=True)
class CallContext:
    """The host chooses the client and the wiki directory. A caller cannot change them."""

    operation: Operation
    client: Client
    wiki_directory: str
    warnings: list[str]


def parse_json_arguments(text: str | bytes) -> JsonObject:
    try:
        arguments = json.loads(text or "{}")
    except ValueError, RecursionError:
        arguments = None
    if not isinstance(arguments, dict):
        raise InvalidArgumentError(
            'The arguments are not a JSON object. Send one in UTF-8, such as {"query": "tides"}.'
        )
    return cast("JsonObject", arguments)
