"""Read what an embedded font program knows about its glyphs. A damaged program knows nothing."""

# fontTools ships no type information.
# pyright: reportMissingTypeStubs=false

import re
from contextlib import suppress
from io import BytesIO
from typing import Any, cast

import pikepdf
from fontTools.encodings.StandardEncoding import StandardEncoding
lazy from fontTools.cffLib import CFFFontSet
lazy from fontTools.ttLib import TTFont

STANDARD_NAMES: dict[int, str] = dict(enumerate(StandardEncoding))

_TYPE1_ENCODING_ENTRY = re.compile(rb"dup\s+(\d+)\s*/([^\s/]+)\s+put")
_SYMBOL_CMAP_OFFSET = 0xF000


def read_builtin_names(descriptor: Any) -> dict[int, str]:
    """Return the glyph name of each code in the Type 1 or CFF program of the font `descriptor`."""
    with suppress(Exception):
        if "/FontFile" in descriptor:
            header = descriptor.FontFile.read_bytes().partition(b"eexec")[0]
            entries = _TYPE1_ENCODING_ENTRY.findall(header)
            return {int(code): name.decode("latin-1") for code, name in entries} or STANDARD_NAMES
        if "/FontFile3" in descriptor:
            font_set: Any = CFFFontSet()
            font_set.decompile(BytesIO(descriptor.FontFile3.read_bytes()), None)
            encoding = cast(str | list[str], font_set[0].Encoding)
            if isinstance(encoding, str):
                return STANDARD_NAMES if encoding == "StandardEncoding" else {}
            return dict(enumerate(encoding))
    return {}


def read_truetype_names(font: Any, descriptor: Any, codes: set[int]) -> dict[int, str]:
    """Return a name for each of `codes` from the `cmap` and `post` tables of a TrueType or OpenType program."""
    with suppress(Exception):
        stream = descriptor.FontFile2 if "/FontFile2" in descriptor else descriptor.FontFile3
        program: Any = TTFont(BytesIO(stream.read_bytes()))
        tables: Any = program["cmap"].tables if "cmap" in program else []
        unicode_tables = [table for table in tables if table.isUnicode() or table.isSymbol()]
        if font.Subtype == "/Type0":
            names = _map_cids_to_names(font.DescendantFonts[0], program.getGlyphOrder(), codes)
        elif "post" in program and program["post"].formatType == 2:
            names = {
                code % _SYMBOL_CMAP_OFFSET: name
                for table in tables
                if not table.isUnicode()
                for code, name in table.cmap.items()
            }
        else:
            return {}  # Without stored names, fontTools derives them from the codes.
        unicode_names = {
            name: f"u{code:04X}"
            for table in unicode_tables
            if table.isUnicode() or font.Subtype == "/Type0"
            for code, name in sorted(table.cmap.items(), reverse=True)
            if code >= 0x20
        }
        return {code: unicode_names.get(name, name) for code, name in names.items()}
    return {}


def _map_cids_to_names(cid_font: Any, glyph_order: list[str], cids: set[int]) -> dict[int, str]:
    indices = {cid: cid for cid in cids}
    if isinstance(stream := cid_font.get("/CIDToGIDMap"), pikepdf.Stream):
        table = stream.read_bytes()
        indices = {cid: int.from_bytes(table[2 * cid : 2 * cid + 2]) for cid in cids}
    return {cid: glyph_order[index] for cid, index in indices.items() if 0 < index < len(glyph_order)}
