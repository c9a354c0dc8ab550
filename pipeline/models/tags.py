"""The tags of a capture."""

import unicodedata
from collections.abc import Iterable

from ..errors import InvalidArgumentError

_MAX_TAG_CHARS = 100


def normalize_tags(values: Iterable[object]) -> list[str]:
    """A value may hold several tags, separated by commas. A leading `#` and repeated tags are dropped."""
    tags: list[str] = []
    for value in values:
        for part in value.split(",") if isinstance(value, str) else [""]:
            tag = unicodedata.normalize("NFC", " ".join(part.split()).removeprefix("#"))
            if not (0 < len(tag) <= _MAX_TAG_CHARS and tag.isprintable()):
                raise InvalidArgumentError(
                    f"--tag must be a name of 1 to {_MAX_TAG_CHARS} printable characters, not {repr(value)[:40]}."
                )
            tags.append(tag)
    return merge_tags(tags)


def merge_tags(*tag_lists: Iterable[str]) -> list[str]:
    """Tags that differ only in case are one, in its first spelling."""
    tags: dict[str, str] = {}
    for tag_list in tag_lists:
        for tag in tag_list:
            tags.setdefault(tag.casefold(), tag)
    return list(tags.values())
