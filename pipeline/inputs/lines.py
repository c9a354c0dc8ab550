"""The input lines of a run, and the limits and normalization that every format shares."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import InvalidArgumentError, LsearchError
from ..models.control_requests import LineOrigin
from ..models.records import LineKind
from .line_kinds import classify_line, is_local_path

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_LINES = 200_000
MAX_LINE_CHARS = 8192

type NumberedText = tuple[int, str]
type NumberedRow = tuple[int, list[str]]

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_INVISIBLE_CHARACTER = re.compile("[\ufeff\u200b\u2060\u200e\u200f\u202a-\u202e\u00ad]")


@dataclass(frozen=True, slots=True)
class InputLine:
    number: int
    kind: LineKind
    text: str
    origin: LineOrigin | None = None


def build_unique_lines(items: Iterable[NumberedText], source_name: str) -> list[InputLine]:
    lines: dict[str, InputLine] = {}
    for number, text in items:
        check_line(text, number, source_name)
        if is_local_path(text):
            raise InvalidArgumentError(
                f"Line {number} of {source_name} is the path of a local file, which is never searched for. "
                "Pass the file as an argument of `lsearch capture`, or search for the text with --query."
            )
        if text and text not in lines:
            lines[text] = InputLine(number, classify_line(text), text)
    if not lines:
        raise InvalidArgumentError(f"{source_name} is empty: it holds no query or URL. Write one per line.")
    return list(lines.values())


def normalize_text(text: str) -> str:
    if text.isascii():
        return " ".join(text.split())
    text = " ".join(_INVISIBLE_CHARACTER.sub("", text).split())
    # Normalizing a sequence of combining marks takes quadratic time, and an overlong line is rejected later.
    return text if len(text) > MAX_LINE_CHARS else unicodedata.normalize("NFC", text)


def check_line(text: str, line_number: int, source_name: str) -> None:
    if len(text) > MAX_LINE_CHARS:
        raise InvalidArgumentError(
            f"Line {line_number} of {source_name} is longer than {MAX_LINE_CHARS:,} characters. "
            "Write one query or URL per line."
        )
    if _CONTROL_CHARACTER.search(text):
        raise InvalidArgumentError(
            f"Line {line_number} of {source_name} contains a control character. Remove it."
        )


def check_line_count(line_count: int, source_name: str) -> None:
    if line_count > MAX_LINES:
        raise InvalidArgumentError(
            f"{source_name} has more than {MAX_LINES:,} lines. Split it into smaller files."
        )


def build_format_error(source_name: str, cause: str) -> LsearchError:
    return InvalidArgumentError(
        f"{source_name} {cause}. Save it as UTF-8 text or CSV, with one query or URL per line."
    )
