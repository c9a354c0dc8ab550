"""Evaluate media queries and feature queries for the desktop viewport in which pages are rendered."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from .values import VIEWPORT_HEIGHT, VIEWPORT_WIDTH, parse_length

_INNERMOST_GROUP = re.compile(r"([\w-]*)\(([^()]*)\)")
_COMPARISON = re.compile(r"\s*([<>]=?|=)\s*")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIMENSIONS = {"width": VIEWPORT_WIDTH, "inline-size": VIEWPORT_WIDTH, "height": VIEWPORT_HEIGHT}
_DISCRETE_FEATURE = re.compile(
    r"(any-)?(hover(:hover)?|pointer(:fine)?)|color|orientation:landscape|prefers-color-scheme:light"
    r"|prefers-[\w-]+:no-preference|scripting(:enabled)?|forced-colors:none|display-mode:browser"
    r"|(-webkit-)?min-(device-pixel-ratio|resolution):(0[.\w]*|1(x|dppx)?|96dpi)"
)
_FOREIGN_FEATURE = re.compile("-moz-|-ms-|-webkit-touch-callout")
_MAX_CONDITION_CHARS = 1000


@lru_cache(maxsize=1024)
def matches_media_query(media: str) -> bool:
    queries = media.lower().split(",")
    return not media.strip() or any(_evaluate_condition(query, _matches_media_feature) for query in queries)


def matches_feature_query(condition: str) -> bool:
    """Assume that Chrome supports every feature except those of other engines."""
    return _evaluate_condition(condition.lower(), lambda feature: not _FOREIGN_FEATURE.search(feature))


def _evaluate_condition(condition: str, matches_feature: Callable[[str], bool]) -> bool:
    """Replace each parenthesised group with `all` or `none`, from the innermost outwards."""

    def replace_group(group: re.Match[str]) -> str:
        if group[1] == "calc":
            return re.split(r"\s[-+]\s", group[2])[0]
        is_compound = not {"all", "none"}.isdisjoint(group[2].split()) and ":" not in group[2]
        is_match = _evaluate_words(group[2]) if is_compound else matches_feature(group[2].strip())
        return f" {group[1] if group[1] in ('and', 'or', 'not') else ''} {'all' if is_match else 'none'} "

    condition, count = condition[:_MAX_CONDITION_CHARS], 1
    while count:
        condition, count = _INNERMOST_GROUP.subn(replace_group, condition)
    return _evaluate_words(condition)


def _evaluate_words(text: str) -> bool:
    words = text.split()
    operands = [word in ("all", "screen") for word in words if word not in ("and", "or", "not", "only")]
    return (any(operands) if "or" in words else all(operands)) != (words[:1] == ["not"])


def _matches_media_feature(feature: str) -> bool:
    if _DISCRETE_FEATURE.fullmatch(feature.replace(" ", "")):
        return True
    feature = re.sub(r"^min-([\w-]+)\s*:", r"\1>=", re.sub(r"^max-([\w-]+)\s*:", r"\1<=", feature))
    parts = _COMPARISON.split(feature.replace("device-", ""))
    values = [_DIMENSIONS.get(part) or parse_length(part) for part in parts[::2]]
    return len(parts) > 1 and all(
        _OPERATORS[name](left, right)
        for name, left, right in zip(parts[1::2], values, values[1:], strict=False)
    )
