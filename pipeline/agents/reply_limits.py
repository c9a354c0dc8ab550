"""Limits that keep a reply within a model's context, whatever a page contains."""

import json
from typing import Any, cast

from ..urls import MAX_URL_CHARS

MAX_TITLE_CHARS = 300
"""For a title or a snippet."""
_MAX_LIST_CHARS = 20_000
_TITLE_KEYS = ("title", "author", "published")
_MAX_STRING_CHARS = MAX_URL_CHARS + MAX_TITLE_CHARS  # A message may contain a whole URL.


def truncate_strings(value: Any, key: str = "") -> Any:
    """Return the JSON `value` with its long strings truncated. A page controls even the length of its URL."""
    if isinstance(value, dict):
        return {name: truncate_strings(item, name) for name, item in cast("dict[str, Any]", value).items()}
    if isinstance(value, list):
        return [truncate_strings(item) for item in cast("list[Any]", value)]
    if not isinstance(value, str) or key == "content":  # `max_chars` limits the content.
        return value
    if key in _TITLE_KEYS:
        return value[:MAX_TITLE_CHARS]
    return (
        value
        if len(value) <= _MAX_STRING_CHARS
        else f"{value[:MAX_TITLE_CHARS]} […] {value[-MAX_TITLE_CHARS:]}"
    )


def truncate_list[T](items: list[T], warnings: list[str]) -> list[T]:
    """Return as many leading items as fit one reply, and add a warning if that omits any."""
    size = 0
    for count, item in enumerate(items):
        size += len(json.dumps(truncate_strings(item), ensure_ascii=False))
        if size > _MAX_LIST_CHARS:
            warnings.append(f"The last {len(items) - count} of {len(items)} entries did not fit this reply.")
            return items[:count]
    return items
