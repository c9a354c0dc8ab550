"""Identify undecoded glyphs from the rendered words that contain them.

OCR reads an unfamiliar symbol as a similar letter (µ as u), so a single glyph is accepted only as a ligature,
a minus sign or a bullet.
Any letter is accepted in a text font that is undecoded throughout.
"""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

import re
from collections import Counter, defaultdict
from contextlib import suppress
from io import BytesIO
from typing import Any, cast

import pikepdf
import pypdfium2
lazy from PIL import ImageOps

from .glyph_encodings import UNKNOWN
from .glyphs import UsedFont
from .ocr_engine import OcrEngine
from .ocr_pages import POINTS_PER_INCH

_PLACEHOLDER_CODES = range(0xE000, 0xF000)
_PLACEHOLDER = re.compile("[\ue000-\uefff]")
_LINE_START_PLACEHOLDER = re.compile(f"^{_PLACEHOLDER.pattern}", re.M)
_LIGATURES = "ffi|ffl|fft|tti|ff|fi|fl|fj|fk|fb|ft|tt|ti|tf|tz|st|ct|Th|Qu"
_MIN_TEXT_FONT_GLYPHS = 10
_MIN_CONFIDENCE = 85
_SAMPLES_PER_GLYPH = 3
_MAX_SAMPLES = 60
_MAX_PAGES = 12
_SAMPLE_HEIGHT_PIXELS = 48

type _Box = tuple[float, float, float, float]


def identify_glyphs(
    pdf: pikepdf.Pdf, fonts: list[UsedFont], page_indices: list[int], engine: OcrEngine
) -> None:
    """Update the maps of `fonts` with the undecoded glyphs that can be identified on the pages `page_indices`."""
    unknown = [
        (font, code) for font in fonts for code, text in font.texts.items() if text == UNKNOWN and code
    ]
    glyphs = dict(zip(map(chr, _PLACEHOLDER_CODES), unknown, strict=False))
    if not glyphs:
        return
    affected_fonts = list({id(font): font for font, _ in glyphs.values()}.values())
    # A unique placeholder for each glyph shows where PDFium draws it.
    for placeholder, (font, code) in glyphs.items():
        font.texts[code] = placeholder
    cipher_glyphs: set[str] = set()
    for font in affected_fonts:
        font.write_cmap(pdf, font.texts)
        placeholders = glyphs.keys() & font.texts.values()
        if len(placeholders) >= max(_MIN_TEXT_FONT_GLYPHS, 0.9 * len(font.texts)):
            cipher_glyphs |= placeholders
    sampler = _GlyphSampler(engine, cipher_glyphs)
    try:
        with suppress(TimeoutError, pypdfium2.PdfiumError), pypdfium2.PdfDocument(save_pdf(pdf)) as document:
            for index in page_indices[:_MAX_PAGES]:
                sampler.sample_page(document[index])
    finally:
        for placeholder, (font, code) in glyphs.items():
            votes = sampler.votes[placeholder]
            font.texts[code] = next((text for text in votes if votes[text] > votes.total() * 0.6), UNKNOWN)
        for font in affected_fonts:
            font.write_cmap(pdf, font.texts)


def save_pdf(pdf: pikepdf.Pdf) -> bytes:
    """Serialize `pdf` without recompressing its streams."""
    output = BytesIO()
    pdf.save(
        output,
        compress_streams=False,
        stream_decode_level=pikepdf.StreamDecodeLevel.none,
        object_stream_mode=pikepdf.ObjectStreamMode.disable,
        fix_metadata_version=False,
    )
    return output.getvalue()


class _GlyphSampler:
    def __init__(self, engine: OcrEngine, cipher_glyphs: set[str]) -> None:
        self.votes = defaultdict[str, Counter[str]](Counter)
        self._engine = engine
        self._cipher_glyphs = cipher_glyphs
        self._sample_counts = Counter[str]()
        self._sampled_words: set[str] = set()

    def sample_page(self, page: Any) -> None:
        page.set_rotation(0)
        text_page = page.get_textpage()
        get_unicode = cast(Any, pypdfium2.raw).FPDFText_GetUnicode
        characters = [chr(get_unicode(text_page, index)) for index in range(text_page.count_chars())]
        for match in _PLACEHOLDER.finditer("".join(characters)):
            if text := self._classify_shape(text_page, match.start(), match[0]):
                self.votes[match[0]][text] += 1
                characters[match.start()] = text
        self._sample_bullets(page, text_page, "".join(characters))
        for match in re.finditer(r"[A-Za-z\ue000-\uefff]{3,}", "".join(characters)):
            placeholders = _PLACEHOLDER.findall(match[0])
            if (
                any(self._sample_counts[placeholder] < _SAMPLES_PER_GLYPH for placeholder in placeholders)
                and match[0] not in self._sampled_words
                and len(self._sampled_words) < _MAX_SAMPLES
                and self._engine.is_available
            ):
                self._sampled_words.add(match[0])
                self._sample_counts.update(set(placeholders))
                boxes = [text_page.get_charbox(index) for index in range(*match.span())]
                self._align_word(match[0], self._recognize_word(page, boxes))

    def _sample_bullets(self, page: Any, text_page: Any, text: str) -> None:
        """Identify the solid shapes that occur only at the start of lines, and not only directly before numbers."""
        starts = {
            match[0]: match.start()
            for match in _LINE_START_PLACEHOLDER.finditer(text)
            if not text[match.end() : match.end() + 1].isdigit()
        }
        others = _PLACEHOLDER.findall(_LINE_START_PLACEHOLDER.sub("", text))
        for placeholder in starts.keys() - others - self._cipher_glyphs:
            if not self.votes[placeholder] and _is_solid_shape(
                page, text_page.get_charbox(starts[placeholder])
            ):
                self.votes[placeholder]["•"] += 1

    def _classify_shape(self, text_page: Any, index: int, placeholder: str) -> str:
        """Return a dash for a horizontal bar at the height of one, and a space for a text font's blank glyph."""
        left, bottom, right, top = text_page.get_charbox(index)
        _, line_bottom, _, line_top = text_page.get_charbox(index, loose=True)
        width, height, line_height = right - left, top - bottom, line_top - line_bottom
        if height < 0.01 * line_height:
            return " " if placeholder in self._cipher_glyphs else ""
        if width < 5 * height or not 0.3 < (bottom - line_bottom) / max(line_height, 0.01) < 0.6:
            return ""
        return "−" if 0.4 < width / line_height < 0.8 and placeholder not in self._cipher_glyphs else ""

    def _recognize_word(self, page: Any, boxes: list[_Box]) -> str:
        lefts, bottoms, rights, tops = zip(*boxes, strict=True)
        width, height = max(rights) - min(lefts), max(tops) - min(bottoms)
        if not 1 < height < width < 40 * height:
            return ""
        image = _render_box(page, (min(lefts), min(bottoms), max(rights), max(tops)), height / 12)
        if image is None:
            return ""
        scale = _SAMPLE_HEIGHT_PIXELS / height
        image = ImageOps.expand(image, _SAMPLE_HEIGHT_PIXELS // 2, image.getpixel((0, 0)))
        lines = self._engine.recognize_lines(image, scale * POINTS_PER_INCH, is_single_line=True)
        words = [word for line in lines for word in line.words]
        return (
            "".join(word.text for word in words)
            if all(word.confidence >= _MIN_CONFIDENCE for word in words)
            else ""
        )

    def _align_word(self, word: str, recognized: str) -> None:
        pattern = _PLACEHOLDER.sub(
            lambda match: "(.)" if match[0] in self._cipher_glyphs else f"({_LIGATURES})", word
        )
        if match := re.fullmatch(pattern, recognized):
            for placeholder, text in zip(_PLACEHOLDER.findall(word), match.groups(), strict=True):
                self.votes[placeholder][text] += 1


def _render_box(page: Any, box: _Box, padding: float) -> Any:
    """Return a grayscale image of `box`, or None if `box` is at the edge of `page`."""
    left, bottom, right, top = page.get_bbox()
    crop = (box[0] - left, box[1] - bottom, right - box[2], top - box[3])
    if min(crop) < 1:
        return None
    scale = _SAMPLE_HEIGHT_PIXELS / (box[3] - box[1])
    return (
        page.render(scale=scale, crop=[margin - padding for margin in crop], grayscale=True)
        .to_pil()
        .convert("L")
    )


def _is_solid_shape(page: Any, box: _Box) -> bool:
    """Return whether `box` shows a filled disc, square, diamond or arrowhead, and not a letter or an operator."""
    width, height = box[2] - box[0], box[3] - box[1]
    if not (height > 1 and 0.45 < width / height < 1.5) or (image := _render_box(page, box, 0)) is None:
        return False
    pixels = image.point([ord("#" if value < 200 else " ") for value in range(256)]).tobytes()
    rows = [pixels[start : start + image.width] for start in range(0, len(pixels), image.width)]
    columns = [pixels[start :: image.width] for start in range(image.width)]
    return pixels.count(b"#") > 0.45 * len(pixels) and all(len(line.split()) < 2 for line in rows + columns)
