"""Evidence that a server generates URLs without end: their shapes, and pages that add no text."""

import hashlib
import re
import zlib
from collections import Counter
from datetime import date
from typing import Literal, NamedTuple
from urllib.parse import unquote_plus

_MAX_SEGMENT_COUNT = 3
"""How often one segment can occur in a real path."""
_MAX_PATH_SEGMENTS = 20
_MAX_PARAMETERS = 8
_MAX_LINE_DIGESTS = 2000
_MONTH = (
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    r"|dec(ember)?"
)
_DATE = rf"(19|20)\d\d([-/_]?(w?\d\d?|{_MONTH})){{0,2}}"
_DATE_AT_END_OF_PATH = re.compile(rf"[/_-]{_DATE}(/|\.\w+)?$", re.I)
_DATE_PARAMETER = re.compile(r"(^|&)[^=&]*(date|year|month|week|day)[^=&]*=|=(19|20)\d\d-\d\d?\b", re.I)
_CALENDAR_OR_PAGER_PATH = re.compile(r"/(?:(?P<calendar>\w*[ck]alend\w+|agenda)/.*\d|page/\d+/?$)", re.I)
_NUMBER_OR_TOKEN = re.compile(rf"[0-9a-f-]{{16,}}|-?\d+|\b({_MONTH})\b", re.I)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_WORD = re.compile(r"\w+")
_DATA_CELL = re.compile(r"(?<=\| )[-−$€£]?(?:\d+[.,]\d+(?:,\d{3})*|(?!(?:19|20)\d\d )\d{3,})%?(?= \|)")
"""A number that fills a table cell, and is no day, week or year."""
_VARIABLE_WORD = re.compile(
    rf"[a-z_]*\d[a-z\d_]*|{_MONTH}|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
)


class UrlShape(NamedTuple):
    kind: Literal["plain", "query", "date", "repeating", "endless"]
    """All but `plain` count as generated. A pager's path counts as a `query`. An `endless` URL is never requested."""
    template: str
    """The path without its numbers, which the URLs of one calendar or list share."""
    parameter_names: frozenset[str]


def classify_url(url: str) -> UrlShape:
    address, _, query = url.partition("?")
    path = "/" + address.partition("://")[2].partition("/")[2]
    names = [pair.partition("=")[0] for pair in query.split("&") if pair]
    segments = [segment for segment in path.split("/") if segment and not segment.isdecimal()]
    repeats = sorted(Counter(segments).values(), reverse=True)
    shape = UrlShape("plain", _NUMBER_OR_TOKEN.sub("0", path), frozenset(names))
    if (
        (repeats and repeats[0] > _MAX_SEGMENT_COUNT)
        or path.count("/") > _MAX_PATH_SEGMENTS
        or len(names) > _MAX_PARAMETERS
    ):
        return shape._replace(kind="endless")
    if len(segments) - len(repeats) >= 2:
        return shape._replace(kind="repeating", template="")
    special_path = _CALENDAR_OR_PAGER_PATH.search(path)
    if (
        _DATE_AT_END_OF_PATH.search(path)
        or _DATE_PARAMETER.search(query)
        or (special_path and special_path[1])
    ):
        return shape._replace(kind="date")
    return shape._replace(kind="query") if query or special_path else shape


def is_distant_date(url: str) -> bool:
    """Return whether `url` names a month that is over a year ahead or before the web, as only a calendar does."""
    match = re.search(rf"(?<!\d)(?P<year>(19|20)\d\d)([-/]|&month=)(\d\d?|{_MONTH})\b", url, re.I)
    return bool(match) and not 1990 <= int(match["year"]) <= date.today().year + 1


def compute_text_digest(markdown: str) -> str:
    """Link targets do not count, since those of relative links depend on the page's URL."""
    return hashlib.sha256(_LINK_TARGET.sub("]", markdown).encode(errors="replace")).hexdigest()[:16]


def compute_line_digests(markdown: str, url: str) -> list[int]:
    """Digest each line without link targets, dates, words from `url`, and numbers other than a table's data."""
    url_words = set(_WORD.findall(unquote_plus(url).casefold()))
    digests: set[int] = set()
    for line in _LINK_TARGET.sub("]", markdown).casefold().splitlines()[:_MAX_LINE_DIGESTS]:
        words = {
            word for word in _WORD.findall(line) if not (word in url_words or _VARIABLE_WORD.fullmatch(word))
        }
        words.update(set(_DATA_CELL.findall(line)) - url_words)
        digests.add(zlib.crc32(" ".join(sorted(words)).encode(errors="replace")))
    return sorted(digests)
