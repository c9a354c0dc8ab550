"""Write recognized lines into a PDF page as text, so that one layout analysis serves scans and text."""

import math
from statistics import median

import pikepdf

from .glyph_cmap import build_cmap
from .model import OCR_FONT_NAME
from .ocr_engine import OcrLine

_FONT_NAME = f"/{OCR_FONT_NAME}"
_GLYPH_WIDTH = 0.5
_SIZE_TOLERANCE = 1.25


def write_text_layer(
    pdf: pikepdf.Pdf, page: pikepdf.Page, lines: list[OcrLine], size: tuple[int, int], scale: float
) -> None:
    """Replace `page` by `lines`, which were recognized in an image of `size` pixels, at `scale` pixels per point."""
    width, height = size
    characters = sorted({" ", *"".join(word.text for line in lines for word in line.words)})
    codes = {character: code for code, character in enumerate(characters, 1)}
    body_height = median(line.height for line in lines for _ in line.words)
    skew = median(_measure_slope(line) for line in lines for _ in line.words)
    operators = [f"{1 / scale:.6f} 0 0 {1 / scale:.6f} 0 0 cm"]
    for line in lines:
        # Measured heights vary, and layout analysis would take the variation for headings.
        is_body = 1 / _SIZE_TOLERANCE < line.height / body_height < _SIZE_TOLERANCE
        font_size = max(body_height if is_body else line.height, 1)
        (x1, y1), (x2, y2) = line.baseline
        baseline = (y1 + y2) / 2 - skew * ((x1 + x2) / 2 - width / 2)
        shift = skew * (baseline - height / 2)
        operators.append(f"BT {_FONT_NAME} {font_size:.2f} Tf")
        words = sorted(line.words, key=lambda word: word.box[0])
        for word, next_word in zip(words, [*words[1:], None], strict=True):
            left, _, right, _ = word.box
            text = word.text
            if next_word:
                right = min(right, next_word.box[0] - font_size / 5)
            stretch = 100 * max(right - left, 1) / (len(text) * _GLYPH_WIDTH * font_size)
            glyphs = "".join(f"{codes[character]:04x}" for character in text)
            operators.append(
                f"{stretch:.2f} Tz 1 0 0 1 {left + shift:.2f} {height - baseline:.2f} Tm <{glyphs}> Tj"
            )
            if next_word:
                operators.append(f"35 Tz <{codes[' ']:04x}> Tj")
        operators.append("ET")
    font = _build_font(pdf, dict(enumerate(characters, 1)))
    page.obj.Resources = pikepdf.Dictionary(Font={_FONT_NAME: font})
    page.obj.Contents = pikepdf.Stream(pdf, "\n".join(operators).encode())
    page.obj.MediaBox = page.obj.CropBox = [0, 0, width / scale, height / scale]
    page.obj.Rotate = 0
    page.obj.Annots = pikepdf.Array()


def _measure_slope(line: OcrLine) -> float:
    (x1, y1), (x2, y2) = line.baseline
    return (y2 - y1) / (x2 - x1) if x2 > x1 else 0


def _build_font(pdf: pikepdf.Pdf, texts: dict[int, str]) -> pikepdf.Object:
    name = pikepdf.Name
    descriptor = pikepdf.Dictionary(
        Type=name.FontDescriptor,
        FontName=name(_FONT_NAME),
        Flags=32,
        Ascent=780,
        Descent=-220,
        ItalicAngle=0,
        StemV=80,
    )
    cid_font = pikepdf.Dictionary(
        Type=name.Font,
        Subtype=name.CIDFontType2,
        BaseFont=name(_FONT_NAME),
        DW=math.floor(_GLYPH_WIDTH * 1000),
        FontDescriptor=descriptor,
    )
    return pdf.make_indirect(
        pikepdf.Dictionary(
            Type=name.Font,
            Subtype=name.Type0,
            BaseFont=name(_FONT_NAME),
            Encoding=name("/Identity-H"),
            DescendantFonts=[cid_font],
            ToUnicode=pikepdf.Stream(pdf, build_cmap(texts, 2)),
        )
    )
