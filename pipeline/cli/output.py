"""What commands print: JSON on stdout, and one JSON error on stderr."""

import json
import os
import re
import sys
from typing import TextIO

lazy import msgspec

lazy from ..errors import LsearchError

# JSON does not escape DEL and the C1 controls, but a terminal acts on them.
_C1_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}
_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(0x7F, 0xA0)])


def format_json(value: object, *, is_pretty: bool = False) -> str:
    text = json.dumps(
        value,
        ensure_ascii=False,
        indent=2 if is_pretty else None,
        separators=None if is_pretty else (",", ":"),
    )
    return text if text.isprintable() else text.translate(_C1_ESCAPES)


def print_large_json(value: object) -> None:
    """Print what `format_json` returns, several times faster. Importing the encoder costs more than a small reply."""
    content = msgspec.json.encode(value).replace(b"\x7f", b"\\u007f")
    content = re.sub(rb"\xc2[\x80-\x9f]", lambda match: _C1_ESCAPES[match[0][1]].encode(), content)
    sys.stdout.buffer.writelines((content, b"\n"))


def strip_control_characters(text: str) -> str:
    """Remove the characters that a terminal would act on. Tabs and line feeds stay."""
    return text.translate(_CONTROL_CHARACTERS)


def print_error(error: LsearchError) -> None:
    print(format_json({"ok": False, "error": error.to_json()}), file=sys.stderr)


def supports_styling(stream: TextIO) -> bool:
    """Return whether to use colour, hyperlinks and animation."""
    return stream.isatty() and not os.environ.get("LOCAL_SEARCH_PLAIN")
