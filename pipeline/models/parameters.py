"""The parameters of an operation, read from the fields of its request dataclass.

Command-line options, validation and tool schemas are all generated from `Parameter` objects. msgspec is
imported lazily, because a command that only sends a request to the worker does not need it.
"""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache, cached_property
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, TypedDict, Union, get_args, get_origin

lazy from msgspec import Meta, defstruct

_REQUIRED = sentinel("_REQUIRED")


class ParameterSpec(TypedDict, total=False):
    """The `metadata` of a request's field. The keys are attributes of `Parameter`."""

    help: str
    flag: str
    metavar: str
    show_default: bool
    minimum: int
    exclusive_minimum: int
    maximum: int
    error_message: str


@dataclass(eq=False, repr=False)
class Parameter:
    name: str
    annotation: Any
    default: Any = _REQUIRED
    help: str | None = None
    """On the command line, a parameter with `help` is an option and one without is positional."""
    flag: str | None = None
    """The option, if it is not derived from `name`."""
    metavar: str | None = None
    show_default: bool = True
    minimum: int | None = None
    exclusive_minimum: int | None = None
    maximum: int | None = None
    error_message: str | None = None
    """Replaces the generated message for an invalid value."""

    @property
    def is_required(self) -> bool:
        return self.default is _REQUIRED

    @property
    def option_name(self) -> str:
        return self.flag or f"--{self.name.replace('_', '-')}"

    @cached_property
    def value_type(self) -> Any:
        """The annotation, without `| None` and without an alias."""
        annotation = self.annotation
        if get_origin(annotation) is Union:
            annotation = next(member for member in get_args(annotation) if member is not NoneType)
        return annotation.__value__ if isinstance(annotation, TypeAliasType) else annotation

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.value_type) if get_origin(self.value_type) is Literal else ()

    @property
    def is_list(self) -> bool:
        return self.value_type == Sequence[str]

    @property
    def constrained_type(self) -> Any:
        """`value_type` with the bounds, in the form that msgspec validates and converts to JSON Schema."""
        if self.exclusive_minimum is None:
            bounds = Meta(ge=self.minimum, le=self.maximum)
        else:
            bounds = Meta(gt=self.exclusive_minimum, le=self.maximum)
        return Annotated[self.value_type, bounds]

    @cached_property
    def validator_type(self) -> Any:
        """A one-field struct. msgspec compiles a struct once, but any other type on every conversion."""
        return defstruct("Argument", [("value", self.constrained_type)], array_like=True)


@cache
def get_parameters(request_type: type[Any]) -> dict[str, Parameter]:
    """Return the parameters of a request dataclass by name, in the order of its fields."""
    return {
        field.name: Parameter(
            field.name, field.type, _REQUIRED if field.default is MISSING else field.default, **field.metadata
        )
        for field in fields(request_type)
    }
