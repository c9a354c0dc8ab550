"""Read and write ToUnicode CMaps."""

import re
from collections.abc import Set
from itertools import batched

from .glyph_encodings import Encoding

_SECTION = re.compile(rb"beginbf(char|range)(.*?)(?:endbf|\Z)", re.DOTALL)
_HEX_STRING = re.compile(rb"<([0-9A-Fa-f]*)>")
_CHARACTER = re.compile(rb"<([0-9A-Fa-f]+)><([0-9A-Fa-f]*)>")
_RANGE = re.compile(rb"<([0-9A-Fa-f]+)><([0-9A-Fa-f]+)>(?:<([0-9A-Fa-f]*)>|\[([^\[\]]*)\])")
_MAX_SECTION_ENTRIES = 100


def parse_cmap(cmap: bytes, codes: Set[int]) -> Encoding:
    """Return the text that `cmap` gives to each of `codes` that it maps."""
    texts: Encoding = {}
    for kind, section in _SECTION.findall(b"".join(cmap.split())):
        if kind == b"char":
            for source, target in _CHARACTER.findall(section):
                if (code := int(source, 16)) in codes:
                    texts[code] = _decode_target(target)
            continue
        for first, last, target, array in _RANGE.findall(section):
            span = range(int(first, 16), min(int(last, 16), 0xFFFF) + 1)
            targets = _HEX_STRING.findall(array)
            for code in span if len(span) < len(codes) else codes:
                if code not in codes or code not in span:
                    continue
                offset = code - span.start
                if target:
                    texts[code] = _decode_target(b"%0*x" % (len(target), int(target, 16) + offset))
                elif offset < len(targets):
                    texts[code] = _decode_target(targets[offset])
    return texts


def _decode_target(digits: bytes) -> str:
    if len(digits) % 4 and len(digits) <= 6:  # Some producers write a bare code point.
        return chr(min(int(digits, 16), 0x10FFFF))
    return bytes.fromhex(digits[: len(digits) // 4 * 4]).decode("utf-16-be", "replace")


def build_cmap(texts: Encoding, code_length: int) -> bytes:
    """Return a CMap for codes of `code_length` bytes."""
    lines = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapType 2 def",
        f"1 begincodespacerange <{'00' * code_length}> <{'ff' * code_length}> endcodespacerange",
    ]
    for entries in batched(sorted(texts.items()), _MAX_SECTION_ENTRIES, strict=False):
        lines.append(f"{len(entries)} beginbfchar")
        lines += (
            f"<{code:0{2 * code_length}x}> <{text.encode('utf-16-be', 'replace').hex()}>"
            for code, text in entries
        )
        lines.append("endbfchar")
    lines.append("endcmap CMapName currentdict /CMap defineresource pop end end")
    return "\n".join(lines).encode()
