"""Write the text of a line, and join lines into running text."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from ...encoding import sanitize_text
from .bidi import convert_to_logical_order
from .glyph_text import normalize_characters
from .model import CJK_CHARACTER, Line, Word

_MAX_DETACHED_SCRIPT_LENGTH = 10
_PLAIN_SUPERSCRIPT = re.compile(r"st|nd|rd|th|TM|[®™©°◦′″*∗†‡§¶,.]+")
_SIMPLE_SCRIPT = re.compile(r"[-+−]?\w+")
_WORD = re.compile(r"[^\W\d_]+(?:[-‐][^\W\d_]+)*")
_LAST_WORD = re.compile(r"[\w‐-]*$")
_FIRST_WORD = re.compile(r"[\w‐-]*")
_OPEN_URL = re.compile(r"(?:https?:|www\.|doi\.org|\b10\.\d{4,}/)\S*(?<=[/._=?&:-])$")
_COMPOUND_PREFIXES = frozenset(
    ["self", "well", "non", "cross", "high", "low", "long", "short", "half", "two", "three"]
)
_COMPOUND_SUFFIXES = frozenset(
    [
        "based",
        "related",
        "specific",
        "dependent",
        "driven",
        "oriented",
        "dimensional",
        "weighted",
        "adjusted",
        "induced",
        "mediated",
        "owned",
        "duty",
        "level",
    ]
)


def format_line(line: Line) -> str:
    """Return the plain text of `line`, with `^` before a superscript and `_` before a subscript."""
    if all(word.baseline == line.baseline for word in line.words):
        return clean_text(line.text)
    runs = [
        (marker, list(words))
        for marker, words in groupby(line.words, lambda word: _get_script_marker(word, line))
    ]
    text = ""
    for index, (marker, words) in enumerate(runs):
        content = "".join(" " * word.follows_space + word.text for word in words)
        if marker and not (words[0].follows_space and len(content) > _MAX_DETACHED_SCRIPT_LENGTH):
            following = runs[index + 1][1][0] if index + 1 < len(runs) else None
            is_followed = bool(following and not following.follows_space and following.text[0].isalnum())
            space = " " * words[0].follows_space
            content = space + _format_script(marker, content.strip(), text + space, is_followed)
        text += content
    return clean_text(convert_to_logical_order(text))


def format_code_line(line: Line, left: float) -> str:
    """Return the text of `line` with the spaces that keep its alignment. Its block starts at `left`."""
    longest = max(line.words, key=lambda word: len(word.text))
    pitch = max((longest.right - longest.left) / len(longest.text), 0.4 * line.size, 1)
    text = ""
    for word in line.words:
        text += " " * min(int((word.left - left) / pitch + 0.55), 120) + word.text
        left = word.right
    return " " * (len(text) - len(text.lstrip())) + clean_text(convert_to_logical_order(text))


def clean_text(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.strip()
    text = text[:-1] + "-" if text.endswith("\xad") else text
    return sanitize_text(normalize_characters(text)).strip()


def _get_script_marker(word: Word, line: Line) -> str:
    if word.font.is_invisible and (word.follows_space or not word.text.isdecimal()):
        return ""
    rise = (line.baseline - word.baseline) / line.size
    is_small = word.size < 0.9 * line.size
    if rise > (0.15 if is_small else 0.25) and (
        is_small or (not word.follows_space and word.text[-1].isdigit())
    ):
        return "^"
    return "_" if is_small and rise < -0.08 else ""


def _format_script(marker: str, script: str, before: str, is_followed: bool) -> str:
    if marker == "^" and _PLAIN_SUPERSCRIPT.fullmatch(script):
        return script.replace("◦", "°")
    if marker == "_" and script.isdecimal() and before[-1:].isalpha():
        return script  # As in H2O.
    if not before.strip() and _SIMPLE_SCRIPT.fullmatch(script):
        return marker + script + " " * is_followed
    return marker + (script if _SIMPLE_SCRIPT.fullmatch(script) and not is_followed else f"({script})")


class LineJoiner:
    """Decide by a document's own vocabulary whether a hyphen at the end of a line belongs to the word."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._counts = Counter[str]()
        for line in lines:
            self._counts.update(_WORD.findall(line.lower()))

    def join_lines(self, lines: list[str]) -> str:
        parts = lines[:1]
        for line in lines[1:]:
            parts[-1:] = [self.end_line(parts[-1], line), line]
        return "".join(parts)

    def end_line(self, line: str, following: str) -> str:
        """Return `line` with the space or hyphen that must precede `following`."""
        tail = line[-80:].rpartition(" ")[2]
        if _OPEN_URL.search(tail) and (tail[-1] == "-" or re.match(r"[a-z\d]\S*[/.\d]\w", following)):
            return line
        if len(tail) > 1 and tail[-1] in "-‐":
            if re.match(r"(?:and|or|und|oder|to) \S*(?:-|\w{7})", following) and self._is_suspended(
                tail, following
            ):
                return line + " "
            return line if self._is_compound(tail[:-1], following) else line[:-1]
        is_unspaced = CJK_CHARACTER.match(line[-1:]) and CJK_CHARACTER.match(following)
        return line if is_unspaced or (len(tail) > 1 and tail[-1] in "–—") else line + " "

    def _is_suspended(self, tail: str, following: str) -> bool:
        """Detect the first hyphen of "pre- and post-war"."""
        return not self._counts[tail[:-1].lower() + following.partition(" ")[0]]

    def _is_compound(self, head: str, following: str) -> bool:
        prefix = match[0] if (match := _LAST_WORD.search(head)) else ""
        suffix = match[0] if (match := _FIRST_WORD.match(following)) else ""
        if (
            not (prefix[-1:].isalpha() and suffix[:1].isalpha())
            or prefix[-1].isupper() != suffix[0].isupper()
        ):
            return True
        prefix, suffix = prefix.lower(), suffix.lower()
        joined_count, compound_count = self._counts[prefix + suffix], self._counts[f"{prefix}-{suffix}"]
        if joined_count or compound_count:
            return compound_count > joined_count
        if "-" in prefix + suffix:
            return not self._counts[prefix.rpartition("-")[2] + suffix.partition("-")[0]]
        return (
            len(prefix) == 1
            or suffix in _COMPOUND_SUFFIXES
            or (prefix in _COMPOUND_PREFIXES and len(suffix) > 3)
        )
