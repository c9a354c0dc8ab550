"""Give each deficient font a ToUnicode map, so that a text extractor reads every glyph or U+FFFD."""

import logging
import struct
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pikepdf

from .glyph_cmap import build_cmap
from .glyph_encodings import Encoding
from .glyph_fonts import FontDecoder, get_code_length
from .glyph_usage import iterate_shown_strings

# pikepdf raises any of these for an object that is damaged or has an unexpected type.
MALFORMED_OBJECT_ERRORS = (
    pikepdf.PikepdfError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)

logging.getLogger("fontTools").setLevel(logging.CRITICAL)


@dataclass(slots=True)
class UsedFont:
    dictionary: Any
    code_length: int | None
    codes_by_page: dict[int, Counter[int]] = field(default_factory=dict[int, Counter[int]])
    texts: Encoding = field(default_factory=dict[int, str])
    is_repaired: bool = False

    def write_cmap(self, pdf: pikepdf.Pdf, texts: Encoding) -> None:
        self.dictionary.ToUnicode = pikepdf.Stream(pdf, build_cmap(texts, self.code_length or 1))


def repair_fonts(pdf: pikepdf.Pdf) -> list[UsedFont]:
    """Repair the fonts of `pdf` in place, and return all fonts that show text."""
    fonts = _collect_fonts(pdf)
    for font in fonts:
        if font.code_length is None:
            continue
        try:
            decoder = FontDecoder(font.dictionary, set[int]().union(*font.codes_by_page.values()))
            font.texts, font.is_repaired = decoder.decode_codes()
        except MALFORMED_OBJECT_ERRORS:
            continue
        if font.is_repaired:
            font.write_cmap(pdf, font.texts)
    return fonts


def count_page_characters(fonts: list[UsedFont], page_count: int) -> list[Counter[str]]:
    """Count the texts of the glyphs on each page. A glyph that PDFium decodes counts as an empty string."""
    counts = [Counter[str]() for _ in range(page_count)]
    for font in fonts:
        for page_index, codes in font.codes_by_page.items():
            for code, count in codes.items():
                counts[page_index][font.texts.get(code, "")] += count
    return counts


def _collect_fonts(pdf: pikepdf.Pdf) -> list[UsedFont]:
    fonts: dict[object, UsedFont] = {}
    for page_index, page in enumerate(pdf.pages):
        try:
            for dictionary, shown in iterate_shown_strings(page):
                key = dictionary.objgen if dictionary.is_indirect else len(fonts)
                if key not in fonts:
                    fonts[key] = UsedFont(dictionary, get_code_length(dictionary))
                font = fonts[key]
                codes = struct.unpack_from(f">{len(shown) // 2}H", shown) if font.code_length == 2 else shown
                font.codes_by_page.setdefault(page_index, Counter[int]()).update(codes)
        except MALFORMED_OBJECT_ERRORS:
            continue
    return list(fonts.values())
