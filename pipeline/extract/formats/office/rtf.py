"""Edit an RTF file so that anydoc keeps its superscripts and symbols, and omits its hidden text."""

import re
from typing import NamedTuple

import anydoc

from ...content.metadata.date_formats import format_date
from ..properties import normalize_property
from .marks import SCRIPT_END, SUBSCRIPT, SUPERSCRIPT, decode_symbols, is_symbol_font
from .package import DamagedFileError
from .properties import Properties

_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}]++|\\'..|\\u-?\d+ ?|\\[\\{}~_-]|\\e[nm]dash ?)++)"
    rb"|\\(?P<word>[a-zA-Z]+|\*)(?P<value>-?\d{1,10})? ?|\\?.",
    re.S,
)
_FONT_DEFINITION = re.compile(rb"\\f(\d+)(?:\\\w+ ?|\{[^{}]*\})+ ?([\w ]+)(?:\{[^{}]*\})?;")
_SYMBOL_CODE = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'..|\?)?|\\'([0-9a-fA-F]{2})|\\?([^\r\n])")
_BACKGROUND = re.compile(rb"\\(?:\w*cbpat|cb|highlight)[1-9]|\\(?:shp|background)\b")
_MIN_SCRIPT_OFFSET = 6
"""In half-points. Smaller offsets only align text."""
_DATA_DESTINATIONS = (b"*", b"pict", b"fonttbl", b"stylesheet", b"info", b"fldinst")


class _State(NamedTuple):
    mark: str = ""
    is_hidden: bool = False
    font: str = ""
    color: int = 0
    is_data: bool = False


def prepare_rtf(body: bytes) -> tuple[bytes, Properties]:
    body = body[body.index(b"{") :]
    fonts = {
        int(number): name.decode().strip() for number, name in _FONT_DEFINITION.findall(body, 0, 200_000)
    }
    properties = _read_properties(body)
    invisible_colors = _find_invisible_colors(body)
    parts: list[bytes] = []
    stack, offset = [_State()], 0
    while token := _TOKEN.match(body, offset):
        offset, state, part = token.end(), stack[-1], token[0]
        if token["text"]:
            if part.strip() and not state.is_data:
                part = (
                    b"{}" if state.is_hidden or state.color in invisible_colors else _edit_text(part, state)
                )
        elif token["word"] == b"bin":
            offset += max(0, int(token["value"] or 0))
            part = body[token.start() : offset]
        elif token["word"]:
            stack[-1] = _apply_control_word(
                state, token["word"], int(token["value"] or _MIN_SCRIPT_OFFSET), fonts
            )
            if token["word"] == b"objdata":
                properties.warnings.add("embedded_objects")
        elif part == b"{":
            stack.append(state)
        elif part == b"}" and len(stack) > 1:
            stack.pop()
        parts.append(part)
    if len(stack) > 1 and not body.rstrip(b"\0\r\n ").endswith(b"}"):
        raise DamagedFileError
    return b"".join(parts), properties


def _find_invisible_colors(body: bytes) -> set[int]:
    """Return the indexes of white in the color table, unless anything in the file has a background."""
    if not (table := re.search(rb"\\colortbl([^{}]*)", body)) or _BACKGROUND.search(body):
        return set()
    return {index for index, color in enumerate(table[1].split(b";")) if color.count(b"255") >= 3}


def _apply_control_word(state: _State, word: bytes, value: int, fonts: dict[int, str]) -> _State:
    match word:
        case b"plain":
            return _State(is_data=state.is_data)
        case b"footnote" | b"shptxt":
            return _State()
        case b"super" | b"sub" | b"nosupersub":
            return state._replace(
                mark={b"super": SUPERSCRIPT, b"sub": SUBSCRIPT}.get(word, "") if value else ""
            )
        case b"up" | b"dn":
            mark = SUPERSCRIPT if word == b"up" else SUBSCRIPT
            return state._replace(mark=mark if value >= _MIN_SCRIPT_OFFSET else "")
        case b"v" | b"deleted":
            return state._replace(is_hidden=bool(value))
        case b"cf":
            return state._replace(color=value)
        case b"f":
            return state._replace(font=fonts.get(value, ""))
        case _:
            return state._replace(is_data=True) if word in _DATA_DESTINATIONS else state


def _edit_text(text: bytes, state: _State) -> bytes:
    if is_symbol_font(state.font):
        codes = (
            int(decimal) & 0xFFFF if decimal else int(hexadecimal, 16) if hexadecimal else literal[0]
            for decimal, hexadecimal, literal in _SYMBOL_CODE.findall(text)
        )
        text = _encode_text(decode_symbols("".join(map(chr, codes)), state.font))
    return _encode_text(state.mark) + text + _encode_text(SCRIPT_END) if state.mark else text


def _encode_text(text: str) -> bytes:
    return b"{\\uc0%s}" % b"".join(b"\\u%d " % ord(character) for character in text)


def _read_properties(body: bytes) -> Properties:
    code_page = re.search(rb"\\ansicpg\d+", body[:1000])

    def read_text(name: bytes) -> str:
        if not (match := re.search(rb"\{\\%s\b ?((?:[^\\{}]|\\.){1,5000})\}" % name, body)):
            return ""
        fragment = b"{\\rtf1\\ansi%s %s}" % (code_page[0] if code_page else b"", match[1])
        blocks = anydoc.to_document(fragment, "rtf").blocks
        return normalize_property(
            "".join(inline.text or "" for block in blocks for inline in block.content or ())
        )

    def read_date(name: bytes) -> str | None:
        match = re.search(rb"\\%s ?\\yr(\d{4}) ?\\mo(\d\d?) ?\\dy(\d\d?)" % name, body)
        return match and format_date(*map(int, match.groups()))

    return Properties(
        read_text(b"title"),
        authors=[read_text(b"author")],
        published=read_date(b"creatim"),
        modified=read_date(b"revtim"),
    )
