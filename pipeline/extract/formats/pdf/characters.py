"""Prepare a PDF so that its text layer has the characters that its pages show."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

import re
from collections import Counter
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, cast

import pikepdf
import pypdfium2
import pypdfium2.raw

from ....errors import ErrorCode, LsearchError
from ...timeout import get_remaining_seconds
from .glyph_encodings import UNKNOWN
from .glyph_names import is_valid_text
from .glyph_text import has_misplaced_marks, is_implausible_text, measure_unknown_share
from .glyphs import MALFORMED_OBJECT_ERRORS, count_page_characters, repair_fonts
from .ocr_engine import OcrEngine
from .ocr_glyphs import identify_glyphs, save_pdf
from .ocr_layer import write_text_layer
from .ocr_pages import RecognizedPage, is_scanned_page, recognize_page

# The rest of the extraction timeout is for the layout of the recognized pages.
_OCR_TIMEOUT_SHARE = 0.85
_MAX_STAMP_LENGTH = 600
_GARBLED_UNKNOWN_SHARE = 0.3
_UNREADABLE_SHARE = 0.5
_MIN_GARBLED_LENGTH = 20
_INSTALL_HINT = (
    "OCR needs Tesseract's language data: install tesseract-ocr-eng (Debian, Ubuntu), tesseract-langpack-eng "
    "(Fedora), tesseract-data-eng (Arch) or tesseract (Homebrew), or set TESSDATA_PREFIX"
)


@dataclass(slots=True)
class PreparedPdf:
    body: bytes
    ocr_page_indices: set[int] = field(default_factory=set[int])
    warnings: set[str] = field(default_factory=set[str])
    is_garbled: bool = False
    """Whether most of the text layer is undecoded, or implausible and not confirmed by OCR."""

    def get_extractor_name(self, layout_extractor: str) -> str:
        return f"{layout_extractor}+tesseract" if self.ocr_page_indices else layout_extractor

    def collect_warnings(self, text: str, has_unread_pages: bool) -> list[str]:
        conditions = {
            "pdf_unmapped_glyphs": UNKNOWN in text,
            "pdf_pages_without_text": has_unread_pages,
            "pdf_garbled_text": has_misplaced_marks(text),
        }
        return sorted(self.warnings.union(name for name, is_met in conditions.items() if is_met))

    def check_text(self, url: str, text: str) -> None:
        """Raise `empty` if the extracted `text` is empty or garbled."""
        if text.strip() and not self.is_garbled:
            return
        cause = (
            "whose fonts do not map their glyphs to characters" if self.is_garbled else "with no text layer"
        )
        if "ocr_unavailable" in self.warnings:
            hint = _INSTALL_HINT
        elif "ocr_limit" in self.warnings:
            hint = "OCR exceeded the extraction timeout. Try again when the computer is less busy"
        elif self.is_garbled or self.warnings:
            hint = (
                "OCR recognized no text in the installed languages. "
                "Install Tesseract's data for its language (tesseract-ocr-LANGUAGE), or open it in Chrome"
            )
        else:
            hint = "Open it in Chrome to see what it shows"
        raise LsearchError(ErrorCode.EMPTY, f"{url} is a PDF {cause}. {hint}.")


def prepare_pdf(body: bytes) -> PreparedPdf:
    """Repair the fonts of the PDF `body`, and replace its scanned and garbled pages by their recognized text.

    A file that cannot be opened is returned unchanged, for the text extractor to read or reject.
    """
    try:
        with pikepdf.open(BytesIO(body)) as pdf, pypdfium2.PdfDocument(body) as document:
            engine = OcrEngine(_OCR_TIMEOUT_SHARE * get_remaining_seconds())
            return _PdfPreparer(body, pdf, document, engine).prepare_document()
    except (*MALFORMED_OBJECT_ERRORS, pikepdf.PasswordError):
        return PreparedPdf(body)


class _PdfPreparer:
    def __init__(self, body: bytes, pdf: pikepdf.Pdf, document: Any, engine: OcrEngine) -> None:
        self._result = PreparedPdf(body)
        self._pdf = pdf
        self._document = document
        self._engine = engine
        self._rotation = 0
        self._undecoded_indices: set[int] = set()
        self._unverified_indices: set[int] = set()

    def prepare_document(self) -> PreparedPdf:
        result, fonts = self._result, repair_fonts(self._pdf)
        counts = count_page_characters(fonts, len(self._pdf.pages))
        for index, characters in enumerate(counts[: len(self._document)]):
            try:
                self._prepare_page(index, characters)
            except pypdfium2.PdfiumError:
                result.warnings.add("pdf_pages_without_text")
        remaining = [index for index in range(len(counts)) if index not in result.ocr_page_indices]
        if indices := [index for index in remaining if counts[index][UNKNOWN]]:
            identify_glyphs(
                self._pdf, fonts, sorted(indices, key=lambda index: -counts[index][UNKNOWN]), self._engine
            )
            counts = count_page_characters(fonts, len(counts))
        if not result.ocr_page_indices:
            garbled_length = sum(counts[index][UNKNOWN] for index in self._undecoded_indices)
            garbled_length += sum(counts[index].total() for index in self._unverified_indices)
            result.is_garbled = garbled_length > _UNREADABLE_SHARE * sum(map(Counter[str].total, counts))
        if result.ocr_page_indices or any(font.is_repaired for font in fonts):
            result.body = save_pdf(self._pdf)
        return result

    def _prepare_page(self, index: int, characters: Counter[str]) -> None:
        is_undecoded = (
            characters[UNKNOWN] >= _MIN_GARBLED_LENGTH
            and measure_unknown_share(characters) > _GARBLED_UNKNOWN_SHARE
        )
        is_implausible = not is_undecoded and is_implausible_text(characters)
        if not (is_undecoded or is_implausible or characters.total() < _MAX_STAMP_LENGTH):
            return
        page = self._document[index]
        try:
            if is_undecoded and _has_undecoded_text(page):
                self._undecoded_indices.add(index)
                self._replace_page(index, self._recognize_page(page))
            elif is_implausible:
                self._verify_page(index, page)
            elif is_scanned_page(page):
                recognized = self._recognize_page(page)
                if not self._replace_page(index, recognized) and (
                    recognized or not self._engine.is_available
                ):
                    self._result.warnings.add("pdf_pages_without_text")
        finally:
            page.close()

    def _verify_page(self, index: int, page: Any) -> None:
        """Replace `page` unless OCR confirms its text layer."""
        if (recognized := self._recognize_page(page)) and recognized.is_readable:
            layer = "".join(page.get_textpage().get_text_range().split())
            words = [match for word in recognized.words for match in re.findall(r"\w{3,}", word.text)]
            if sum(word in layer for word in words) < 0.2 * len(words):
                self._replace_page(index, recognized)
        else:
            self._unverified_indices.add(index)
            self._result.warnings.add("pdf_garbled_text")

    def _recognize_page(self, page: Any) -> RecognizedPage | None:
        if not self._engine.is_available:
            self._result.warnings.add("ocr_unavailable")
        elif "ocr_limit" not in self._result.warnings:
            try:
                return recognize_page(self._engine, page, self._rotation)
            except TimeoutError:
                self._result.warnings.add("ocr_limit")
        return None

    def _replace_page(self, index: int, recognized: RecognizedPage | None) -> bool:
        if not (recognized and recognized.is_readable):
            return False
        write_text_layer(
            self._pdf, self._pdf.pages[index], recognized.lines, recognized.size, recognized.scale
        )
        self._rotation = recognized.rotation
        self._result.ocr_page_indices.add(index)
        if recognized.is_uncertain:
            self._result.warnings.add("ocr_uncertain")
        return True


def _has_undecoded_text(page: Any) -> bool:
    """Return False if the page supplies the text of its undecoded glyphs as ActualText."""
    text_page, pdfium = page.get_textpage(), cast(Any, pypdfium2.raw)
    text = "".join(text_page.get_text_range().split())
    error_count = sum(
        pdfium.FPDFText_HasUnicodeMapError(text_page, index) == 1 for index in range(text_page.count_chars())
    )
    invalid_count = sum(not is_valid_text(character) for character in text)
    return max(error_count, invalid_count) >= _GARBLED_UNKNOWN_SHARE / 2 * len(text)
