"""Tells the user's additions to a file's front matter from edits of what was captured."""

from contextlib import suppress
from typing import cast

import yaml

from ..models.records import PageRecord
from .markdown import extract_body, render_file

_USER_KEYS = ("tags",)
# An editor may write null, an empty list and a boolean in another way.
_EQUIVALENT_SCALARS = {"null": "", "~": "", "True": "true", "False": "false"}


def has_captured_values(content: bytes, file_record: PageRecord) -> bool:
    """Return whether every key that was written for `file_record` still has its value, in any order and style."""
    captured, actual = _parse_front_matter(render_file(file_record, b"")), _parse_front_matter(content)
    return bool(captured) and all(
        _normalize_value(actual.get(key, "")) == _normalize_value(value)
        for key, value in captured.items()
        if key not in _USER_KEYS
    )


def _parse_front_matter(content: bytes) -> dict[str, object]:
    """`BaseLoader` returns every scalar as a string, so quoting makes no difference."""
    front_matter = content.removesuffix(extract_body(content)).rstrip().removesuffix(b"---")
    with suppress(yaml.YAMLError, RecursionError):
        if isinstance(values := yaml.load(front_matter, yaml.BaseLoader), dict):
            return cast("dict[str, object]", values)
    return {}


def _normalize_value(value: object) -> object:
    if not isinstance(value, str):
        return value or ""
    return _EQUIVALENT_SCALARS.get(value, value)
