"""Determine the text of each code that a document uses in a font."""

import re
import unicodedata
from functools import cached_property
from typing import Any

import pikepdf

from . import glyph_encodings as encodings
from .bidi import mark_ligature
from .glyph_cmap import parse_cmap
from .glyph_encodings import UNKNOWN, Encoding
from .glyph_names import (
    decode_adobe_private_use,
    decode_dingbat_name,
    decode_glyph_name,
    get_standard_text,
    is_valid_text,
)
from .glyph_programs import STANDARD_NAMES, read_builtin_names, read_truetype_names
lazy from .glyph_bitmap_fonts import identify_tex_encoding

# Fonts set with Advent 3B2, as in many journals, move some operators to the codes of Latin letters.
_ADVENT_SYMBOLS = encodings.OMS | {138: "]", 188: "=", 189: "[", 222: ")", 240: "(", 254: "+"}
_ENCODINGS_BY_FONT_NAME = {
    re.compile(pattern, re.IGNORECASE): encoding
    for pattern, encoding in {
        r"AdvP4C4E74|AdvMacMthSy|AdvMT_?SY|TeX_CM_Maths_Symbols|AdvTmath-sy": _ADVENT_SYMBOLS,
        r"CMB?SY\d|LMMathSymbols|[tp]xb?sy$|MTSYN?$": encodings.OMS,
        r"CMMIB?\d|LMMathItalic|AdvP4C4E51|TeX_CM_Maths_Italic": encodings.OML,
        r"CMEX\d|LMMathExtension|[tp]xb?ex$|AdvP4C4E46|TeX_CM_Maths_Extension": encodings.OMX,
        r"LASYB?\d": encodings.LASY,
        r"MSAM\d": encodings.MSAM,
        r"MSBM\d": encodings.MSBM,
        r"(Symbol(MT|PS|Std)?|StandardSym\w+)($|[-,])": encodings.SYMBOL,
        r"(ITC)?(Zapf)?Dingbats|D050000L": encodings.ZAPF_DINGBATS,
        r"Wingdings(-Regular)?($|,)": encodings.WINGDINGS,
        r"MathematicalPi-One|Universal-GreekwithMathPi": encodings.MATHEMATICAL_PI,
    }.items()
}
# LaTeX's picture environment and Xy-pic draw lines and curves with these.
_DRAWING_FONT = re.compile(
    r"(LINE|LCIRCLE)W?10|XY(DASH|[AB]TIP|CIRC|BSQL|LINE|QC|CM[AB]T|EU[AB]T)", re.IGNORECASE
)
_TEX_TEXT_FONT = re.compile(r"(Gen_)?CM(R|BX|TI|SL|SS|CSC)[A-Z]*\d", re.IGNORECASE)
_BASE_ENCODINGS = {"/WinAnsiEncoding": encodings.WIN_ANSI, "/MacRomanEncoding": encodings.MAC_ROMAN}
_FONT_NAME_AFFIX = re.compile(r"^/([A-Z]{6}\+)*|-Identity-[HV]$")
_NUMBERED_NAME = re.compile(r"(?:a|[cC]|char|MT)?(\d{1,3})|(?:G|x|#|c|C00)([0-9A-Fa-f]{2})")
_LIGATURE_NAME = re.compile(r"f(?:f|f?[il])|[A-Za-z](?:_[a-z]){1,2}")
_MAX_SPACE_GLYPHS = 3
_SYMBOL_AREA = range(0xF000, 0xF100)
# Word's list markers, which are recognizable even if the producer has replaced the font's name.
_LIST_MARKERS = {0x20: " ", 0x76: "❖", 0xA7: "▪", 0xB7: "•", 0xD8: "➢", 0xFC: "✓"}
_WINGDINGS_BY_GLYPH_INDEX = {3: " ", 57: "✓", 122: "●", 131: "▪", 132: "■", 137: "❑", 153: "❖", 190: "➢"}
# A glyph that is drawn is no soft hyphen, and later stages remove soft hyphens and control characters.
_REPLACEMENTS = str.maketrans({"\xad": "-", "\t": " ", "\n": " ", "\r": " "})


def get_code_length(font: Any) -> int | None:
    """Return the bytes per code, or None for a predefined CJK encoding, which PDFium decodes."""
    if font.get("/Subtype") != "/Type0":
        return 1
    if str(font.get("/Encoding")) not in ("/Identity-H", "/Identity-V"):
        return None
    ordering = font.DescendantFonts[0].get("/CIDSystemInfo", {}).get("/Ordering")
    return None if str(ordering) in ("GB1", "CNS1", "Japan1", "Korea1") else 2


class FontDecoder:
    """Compares the text that a font declares for `codes` with the other evidence in the font."""

    def __init__(self, font: Any, codes: set[int]) -> None:
        self._font = font
        self._codes = codes
        self._subtype = str(font.get("/Subtype"))
        self._is_composite = self._subtype == "/Type0"
        self._descriptor = (font.DescendantFonts[0] if self._is_composite else font).get(
            "/FontDescriptor", {}
        )
        self._font_name = _FONT_NAME_AFFIX.sub("", _decode_name(font.get("/BaseFont")))
        self._symbols: Encoding = next(
            (table for pattern, table in _ENCODINGS_BY_FONT_NAME.items() if pattern.match(self._font_name)),
            dict[int, str](),
        )
        cmap = font.get("/ToUnicode")
        self._declared = parse_cmap(cmap.read_bytes(), codes) if isinstance(cmap, pikepdf.Stream) else {}
        encoding = font.get("/Encoding")
        self._differences = _read_differences(encoding)
        base_name = encoding.get("/BaseEncoding") if isinstance(encoding, pikepdf.Dictionary) else encoding
        self._base_encoding = _BASE_ENCODINGS.get(str(base_name), {})

    def decode_codes(self) -> tuple[Encoding, bool]:
        """Return the text of each code, and whether a PDF reader would give any code a different text."""
        # Ghostscript takes the names of a bitmap font (a65) for those of Zapf Dingbats.
        ignores_cmap = self._is_bitmap_font and any("✀" <= text <= "➿" for text in self._declared.values())
        declared = {} if ignores_cmap else self._declared
        texts = {code: mark_ligature(self._decode_code(code, declared.get(code, ""))) for code in self._codes}
        return texts, any(text != self._get_default_text(code) for code, text in texts.items())

    def _get_default_text(self, code: int) -> str:
        if text := self._declared.get(code):
            return text
        if self._is_composite or self._subtype == "/Type3":
            return ""
        return self._get_base_text(code) or get_standard_text(self._get_name(code))

    def _decode_code(self, code: int, declared_text: str) -> str:
        if _DRAWING_FONT.match(self._font_name):
            return " "
        is_identity = declared_text == chr(code) and code < 32
        text = "" if is_identity else self._decode_private_use(declared_text.translate(_REPLACEMENTS))
        if is_valid_text(text):
            text = self._correct_declared_text(code, text)
        else:
            text = self._decode_undeclared_code(code).translate(_REPLACEMENTS)
        if not is_valid_text(text):
            return " " if declared_text.isspace() and code in (9, 10, 13) else UNKNOWN
        if self._is_composite:
            return text
        if code < 32 and text == "`":  # TeX's grave accent.
            return "ˋ"
        # A symbol font may name or map each glyph as the Latin character that has its code.
        if text == encodings.WIN_ANSI.get(code) and text not in self._symbols.values():
            is_ambiguous = self._symbols is encodings.SYMBOL and code > 127 and text in "µ·"
            return text if is_ambiguous and not self._base_encoding else self._symbols.get(code, text)
        return text

    def _correct_declared_text(self, code: int, text: str) -> str:
        """Return the text of the glyph's name where a producer is known to write a wrong ToUnicode entry."""
        if self._is_composite:
            # Word misaligns the glyphs and letters of justified Arabic, and maps some letters to spaces.
            if not (self._has_arabic_letters and re.fullmatch("[ \u0621-\u064a]", text)):
                return text
            letters = unicodedata.normalize("NFKC", decode_glyph_name(self._get_name(code)))
            if re.fullmatch("[\u0621-\u064a]+", letters):
                return letters
            return (
                UNKNOWN
                if len(self._space_codes) > _MAX_SPACE_GLYPHS and code in self._space_codes[1:]
                else text
            )
        # Some producers map a ligature to only one of its letters.
        name = self._differences.get(code, "")
        if len(text) == 1 and text in name and _LIGATURE_NAME.fullmatch(name):
            return decode_glyph_name(name)
        # Ghostscript maps ligatures, dashes and Greek letters to unrelated Latin letters.
        if (self._symbols or text >= "\xa1") and text <= "\u017f" and (named_text := decode_glyph_name(name)):
            is_equivalent = unicodedata.normalize("NFKC", text) == unicodedata.normalize("NFKC", named_text)
            if named_text >= "\u0370" and not is_equivalent:
                return named_text
        return text

    @cached_property
    def _has_arabic_letters(self) -> bool:
        return any("\u0621" <= text <= "\u064a" for text in self._declared.values())

    @cached_property
    def _space_codes(self) -> list[int]:
        return sorted(code for code, text in self._declared.items() if text == " ")

    def _decode_private_use(self, text: str) -> str:
        if len(text) != 1 or unicodedata.category(text) != "Co":
            return text
        if ord(text) in _SYMBOL_AREA:
            return (self._symbols or _LIST_MARKERS).get(ord(text) - _SYMBOL_AREA.start, "")
        return decode_adobe_private_use(text)

    def _decode_undeclared_code(self, code: int) -> str:
        if text := self._get_base_text(code):
            return text
        name = self._get_name(code)
        if self._is_bitmap_font:
            return self._numbered_encoding.get(code, "")
        if text := decode_glyph_name(name):
            return text
        if match := re.fullmatch(r"(?:u|uni)(F[0-9A-F]{3})", name):
            return self._decode_private_use(chr(int(match[1], 16)))
        if self._is_composite:
            return _WINGDINGS_BY_GLYPH_INDEX.get(code, "") if self._symbols is encodings.WINGDINGS else ""
        if self._symbols is encodings.ZAPF_DINGBATS and (text := decode_dingbat_name(name)):
            return text
        if (number := _parse_name_number(name, code)) is not None:
            return self._numbered_encoding.get(number, "")
        if name in ("", ".notdef") or self._subtype == "/TrueType":
            return self._fallback_encoding.get(code, "")
        return " " if code == 32 and self._has_latin_letters else ""

    def _get_base_text(self, code: int) -> str:
        return "" if code in self._differences else self._base_encoding.get(code, "")

    def _get_name(self, code: int) -> str:
        return self._differences.get(code) or self._builtin_names.get(code, "")

    @cached_property
    def _builtin_names(self) -> dict[int, str]:
        if self._is_composite or self._subtype == "/TrueType":
            return read_truetype_names(self._font, self._descriptor, self._codes)
        is_standard = not self._symbols and self._subtype != "/Type3"
        return read_builtin_names(self._descriptor) or (STANDARD_NAMES if is_standard else {})

    @cached_property
    def _has_latin_letters(self) -> bool:
        return any(self._get_default_text(code).isalpha() for code in self._codes)

    @cached_property
    def _is_bitmap_font(self) -> bool:
        """Whether this is a Type 3 font in which each glyph is named by its code."""
        return self._subtype == "/Type3" and all(
            _parse_name_number(name, code) == code or name == chr(code) != " "
            for code in self._codes
            if (name := self._differences.get(code, ".notdef")) != ".notdef"
        )

    @cached_property
    def _numbered_encoding(self) -> Encoding:
        """The encoding that the numbers in glyph names such as C65 refer to."""
        names = {code: self._get_name(code) for code in self._codes}
        if self._symbols:
            return self._symbols
        if self._is_bitmap_font:
            return identify_tex_encoding(self._font, names)
        if _TEX_TEXT_FONT.match(self._font_name):
            return encodings.OT1
        texts = [encodings.ASCII.get(_parse_name_number(name, code) or 0, "") for code, name in names.items()]
        return encodings.WIN_ANSI if sum(map(str.isalpha, texts)) > max(len(texts) / 2, 8) else {}

    @cached_property
    def _fallback_encoding(self) -> Encoding:
        """The encoding of a font without glyph names, unless its subset is numbered in order of use."""
        if self._declared or any(first in self._codes for first in (1, 2)):
            return {}
        is_sequential = len(self._codes) > 3 and self._codes == set(range(33, 33 + len(self._codes)))
        return {} if is_sequential else self._symbols or encodings.ASCII


def _parse_name_number(name: str, code: int) -> int | None:
    if name[:1] in "cx" and name[1:].lower() == f"{code:02x}":
        return code
    if re.fullmatch("[A-H][0-9A-Z]", name) and int(name, 36) - int("A0", 36) == code:  # As dvips names them.
        return code
    match = _NUMBERED_NAME.fullmatch(name)
    return match and (int(match[1]) if match[1] else int(match[2], 16))


def _decode_name(name: Any) -> str:
    if not isinstance(name, pikepdf.Name):
        return ""
    return re.sub(
        r"#([0-9a-fA-F]{2})", lambda match: chr(int(match[1], 16)), name.unparse().decode("latin-1")
    )


def _read_differences(encoding: Any) -> dict[int, str]:
    entries: Any = encoding.get("/Differences") if isinstance(encoding, pikepdf.Dictionary) else None
    names: dict[int, str] = {}
    code = 0
    for entry in entries if isinstance(entries, pikepdf.Array) else ():
        if isinstance(entry, pikepdf.Name):
            names[code] = _decode_name(entry)[1:]
            code += 1
        elif isinstance(entry, int):
            code = int(entry)
    return names
