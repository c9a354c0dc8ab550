"""Find the authors' names below a PDF's title."""

import re

from ...content.metadata.authors import MAX_AUTHOR_COUNT
from ...dom.node import make_word_set
from .opening_lines import OpeningLine

_MAX_LINE_COUNT = 40
_END = re.compile(r"(?:\d\.? )?(?:abstract|a b s t|summary|introduction|contents|keywords)", re.I)
_LABEL = re.compile(r"^(?:(?:written |prepared |edited )?by:?|authors?:|von) ", re.I)
_SEPARATOR = re.compile(r"[,;·•|&*∗†‡§¶⋆\d]|(?:^| )(?:and|AND|und|et)(?: |$)|\([^)]*\)?|\S+@\S+")
_SPACING_ACCENT = re.compile(" ?[¨´`˘ˇ˜¸˚˝]")
_NAME_WORD = re.compile(r"(?:[^\W\d_]+[.'’-]{0,2})+")
_PARTICLES = make_word_set("van von de der den del della di da dos du la le ten ter bin al el y")
_NON_NAME_WORDS = re.compile(
    r"\b(?:univ|institu|depart|dept|school|college|facult|laborator|cent(?:er|re)|research|scien|technolog"
    r"|foundation|hospital|clinic|academy|society|associat|corporat|compan|division|ministry|agency|council"
    r"|committee|national|international|engineering|statisti|mathemati|software|system|develop|service"
    r"|version|edition|volume|manual|guide|reference|report|paper|draft|document|overview|notes|introduc"
    r"|tutorial|annual|quarter|review|summary|project|program|workshop|conference|meeting|lecture|thesis"
    r"|prof\b|chapter|section|member|fellow|professor|student|director|editor|author|street|road|avenue|united)"
    r"|\b(?:the|of|for|in|on|with|to|an|new|labs?|team|group|inc|ltd|llc|gmbh|ai|usa|uk|ieee|press|office"
    r"|january|february|march|july|september|october|november|december)\b"
    r"|\w{3}(?:tions?|ments?|ysis|ities|ology|ics)\b",
    re.I,
)


def find_byline_names(
    lines: list[OpeningLine], title_lines: list[OpeningLine], opening_text: str
) -> list[str]:
    """Return the names in the first line of names below `title_lines`, and in the later lines of that style."""
    # A word that the text also has in lower case is part of a subtitle or a heading.
    common_words = set(re.findall(r"(?<!\S)[a-z]{3,}(?=[,.]?\s)", re.sub(r".*@.*", "", opening_text)))
    following = [line for line in lines if line.top > title_lines[-1].top + 1 and not line.is_rotated]
    names: list[str] = []
    byline: list[OpeningLine] = []
    for index, line in enumerate(following[:_MAX_LINE_COUNT]):
        if _END.match(line.text) or _is_prose(line) or (not names and index > 9):
            break
        if byline and abs(line.size - byline[0].size) > 0.3:
            continue
        parts = _split_parts(line)
        if parts and names and byline[-1] is following[index - 1] and _is_wrapped_name(byline[-1], parts):
            given_names = _split_parts(byline[-1])[-1]
            names = [name for name in names if name != given_names]
            parts[0] = f"{given_names} {parts[0]}"
        if parts and parts[0].isupper() and _is_name(parts[0], common_words):  # The rest is the affiliation.
            parts = [part for part in parts if part.isupper() and " " in part]
        line_names = [part for part in parts if _is_name(part, common_words)]
        if not parts or parts[0] not in line_names or 2 * len(line_names) < len(parts):
            continue
        if byline and _follows_affiliation(line, following[index - 1], byline):
            continue
        if not byline and _is_heading(line, line_names, following[index + 1 : index + 2]):
            break
        names += line_names
        byline.append(line)
    return list(dict.fromkeys(names))[:MAX_AUTHOR_COUNT]


def _split_parts(line: OpeningLine) -> list[str]:
    texts = (_SPACING_ACCENT.sub("", _LABEL.sub("", text)) for text in line.fields)
    return [part for text in texts for part in map(str.strip, _SEPARATOR.split(text)) if len(part) > 1]


def _is_wrapped_name(previous: OpeningLine, parts: list[str]) -> bool:
    """Return whether a list of names breaks within a name, between `previous` and the line of `parts`."""
    previous_parts = _split_parts(previous)
    return (
        len(previous_parts) > 2
        and (len(parts) > 1 or previous.text.endswith(f" and {previous_parts[-1]}"))
        and previous_parts[-1].isupper() == parts[0].isupper()
        and previous.text.endswith(previous_parts[-1])
        and not (" " in previous_parts[-1] and " " in parts[0])
        and _is_name(f"{previous_parts[-1]} {parts[0]}", set())
    )


def _is_prose(line: OpeningLine) -> bool:
    return sum(word.isalpha() and word.islower() for word in line.text.split()) > 7


def _follows_affiliation(line: OpeningLine, previous: OpeningLine, byline: list[OpeningLine]) -> bool:
    """Return whether `line` continues an address. The next row of authors starts after a gap."""
    return previous not in byline and line.top - previous.top < 1.6 * line.size


def _is_heading(line: OpeningLine, names: list[str], next_lines: list[OpeningLine]) -> bool:
    """Return whether `line` is a capitalized phrase directly above a paragraph."""
    return (
        names == [line.text]
        and "." not in line.text
        and any(_is_prose(other) and other.top - line.top < 2.2 * line.size for other in next_lines)
    )


def _is_name(text: str, common_words: set[str]) -> bool:
    words = [word for word in text.split() if word not in _PARTICLES]
    return (
        2 <= len(words) <= 4
        and all(word[0].isupper() and _NAME_WORD.fullmatch(word) for word in words)
        and len(words[-1].strip(".")) > 1
        and not _NON_NAME_WORDS.search(text)
        and (
            common_words.isdisjoint(map(str.lower, words))
            or any(len(word) == 2 and "." in word for word in words)
        )
    )
