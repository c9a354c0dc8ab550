"""Find the strings that a page shows in each font.

A regular expression skips the other operators, at about a tenth of the cost of pikepdf's content stream parser.
"""

import re
from collections.abc import Iterator
from typing import Any

import pikepdf

_TOKEN = re.compile(
    rb"""(?=[(</qQB])(?:
        \(((?:[^()\\]++|\\.|\((?:[^()\\]++|\\.)*+\))*+)\)
        | <([0-9A-Fa-f\s]++)>
        | (/[^\s/\[\]()<>]*+)\s++(?:[-+.\d]++\s++(Tf)|Do)
        | (?<![^\s\])>])([qQ])(?![^\s\[(</])
        | <<(?:[^<>()]++|<[0-9A-Fa-f\s]*+>|\((?:[^()\\]++|\\.)*+\))*+>>
        | (?<!\S)BI\s*+/.*?(?:\sEI(?!\S)|\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|\r\n?|\n|(.))", re.DOTALL)
_NAME_ESCAPE = re.compile(rb"#([0-9A-Fa-f]{2})")
_ESCAPED_BYTES = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}


def iterate_shown_strings(page: pikepdf.Page) -> Iterator[tuple[pikepdf.Object, bytes]]:
    """Yield each font dictionary of `page` and of its form XObjects, with the concatenated strings shown in it."""
    contents: Any = page.obj.get("/Contents")
    streams: Any = contents if isinstance(contents, pikepdf.Array) else [contents]
    content = b"\n".join(stream.read_bytes() for stream in streams if isinstance(stream, pikepdf.Stream))
    pending: list[tuple[bytes, Any]] = [(content, page.obj.get("/Resources"))]
    visited_forms: set[tuple[int, int]] = set()
    while pending:
        content, resources = pending.pop()
        if b"Tf" not in content and b"Do" not in content:
            continue
        strings_by_font, xobject_names = _scan_content(content)
        for name, strings in strings_by_font.items():
            if strings and isinstance(font := _get_resource(resources, "/Font", name), pikepdf.Dictionary):
                yield font, b"".join(strings)
        for name in xobject_names:
            form = _get_resource(resources, "/XObject", name)
            is_form = isinstance(form, pikepdf.Stream) and form.get("/Subtype") == "/Form"
            if is_form and form.objgen not in visited_forms:
                visited_forms.add(form.objgen)
                pending.append((form.read_bytes(), form.get("/Resources", resources)))


def _scan_content(content: bytes) -> tuple[dict[bytes, list[bytes]], set[bytes]]:
    strings_by_font: dict[bytes, list[bytes]] = {}
    xobject_names: set[bytes] = set()
    strings: list[bytes] = []
    saved_strings: list[list[bytes]] = []
    for literal, hexadecimal, name, font_operator, state_operator in _TOKEN.findall(content):
        if literal:
            strings.append(_ESCAPE.sub(_decode_escape, literal) if b"\\" in literal else literal)
        elif hexadecimal:
            digits = b"".join(hexadecimal.split())
            strings.append(bytes.fromhex(digits + b"0" * (len(digits) % 2)))
        elif font_operator:
            strings = strings_by_font.setdefault(name, [])
        elif name:
            xobject_names.add(name)
        elif state_operator == b"q":
            saved_strings.append(strings)
        elif state_operator and saved_strings:
            strings = saved_strings.pop()
    return strings_by_font, xobject_names


def _decode_escape(match: re.Match[bytes]) -> bytes:
    octal, character = match.groups(b"")
    return bytes([int(octal, 8) % 256]) if octal else _ESCAPED_BYTES.get(character, character)


def _get_resource(resources: Any, category: str, name: bytes) -> Any:
    entries = resources.get(category) if isinstance(resources, pikepdf.Dictionary) else None
    key = _NAME_ESCAPE.sub(lambda match: bytes.fromhex(match[1]), name).decode(errors="replace")
    return entries.get(key) if isinstance(entries, pikepdf.Dictionary) and len(key) > 1 else None
