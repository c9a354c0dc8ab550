"""Validation of arguments against their `Parameter`, with messages that name the parameter and the value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any, cast

import msgspec

from ..errors import InvalidArgumentError
from .parameters import Parameter, get_parameters

_TYPE_DESCRIPTIONS: dict[object, str] = {
    str: "a string",
    bool: "true or false",
    Sequence[str]: "a list of strings",
}


def validate_argument(parameter: Parameter, value: object, label: str | None = None) -> Any:
    """Return the converted `value`. None selects the default. `label` names the parameter in an error."""
    if value is None and not parameter.is_required:
        return parameter.default
    if label is None and parameter.value_type is bool and value in (0, 1):
        return bool(value)
    try:
        return msgspec.convert([value], parameter.validator_type).value
    except msgspec.ValidationError:
        if not (parameter.error_message or describe_expected_value(parameter)):
            raise  # The client builds structured values itself, so this is a protocol error.
        raise InvalidArgumentError(
            parameter.error_message or _describe_error(parameter, value, label)
        ) from None


def validate_request(request: object) -> None:
    """Validate the fields of a request that is not sent to the worker."""
    for name, parameter in get_parameters(type(request)).items():
        setattr(request, name, validate_argument(parameter, getattr(request, name)))


def decode_request[Request](request_type: type[Request], arguments: Mapping[str, Any]) -> Request:
    """Build a request from its JSON form. Raises LookupError, TypeError or ValueError for a shape that no client sends.

    An omitted field gets its default, as from a client that was started before an upgrade.
    """
    parameters = get_parameters(request_type)
    values: dict[str, object] = {}
    for name, value in arguments.items():
        nested_type: type[object] = parameters[name].value_type
        if not is_dataclass(parameters[name].value_type):
            values[name] = validate_argument(parameters[name], value)
        elif value:
            values[name] = decode_request(nested_type, value)
    return request_type(**values)


def check_argument_names(
    operation: str, parameters: Mapping[str, Parameter], names: Iterable[str], present_names: Iterable[str]
) -> None:
    """Raise if one of `names` is unknown, or a required parameter is not among `present_names`."""
    if unknown := sorted(set(names) - parameters.keys()):
        expected = ", ".join(parameters) or "no arguments"
        raise InvalidArgumentError(f"{operation} has no argument {unknown[0][:40]!r}. It takes {expected}.")
    present = set(present_names)
    for name, parameter in parameters.items():
        if parameter.is_required and name not in present:
            raise InvalidArgumentError(f"{name} is missing. Give {describe_expected_value(parameter)}.")


def describe_expected_value(parameter: Parameter) -> str | None:
    """Return None for a structured type."""
    if parameter.choices:
        return f"one of {', '.join(parameter.choices)}"
    if parameter.value_type is not int:
        return _TYPE_DESCRIPTIONS.get(parameter.value_type)
    if parameter.maximum is None:
        return f"a whole number of at least {parameter.minimum}"
    return f"a whole number from {parameter.minimum} to {parameter.maximum}"


def _describe_error(parameter: Parameter, value: object, label: str | None) -> str:
    expected = describe_expected_value(parameter)
    if parameter.value_type is int or (parameter.choices and isinstance(value, str)):
        # A command line can cause these two errors, so they name the option.
        label = label or (parameter.option_name if parameter.help else parameter.name)
        return f"{label} must be {expected}, not {repr(value)[:40]}."
    if parameter.is_list and isinstance(value, list):
        item = next(item for item in cast("list[object]", value) if not isinstance(item, str))
        label = f"Each item of {label}" if label else parameter.option_name.removeprefix("--")
        return f"{label} must be a string, not {type(item).__name__}."
    expected = "a string" if parameter.choices else expected
    return f"{label or parameter.name} must be {expected}, not {type(value).__name__}."
