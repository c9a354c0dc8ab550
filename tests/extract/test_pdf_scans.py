"""Scanned pages and unusable text layers are read by OCR."""

import signal
import time

import pytest
from lsearch.pipeline.extract.formats.pdf.characters import prepare_pdf
from lsearch.pipeline.extract.formats.pdf.ocr_engine import OcrEngine, find_language_data
from pikepdf import Dictionary, Name, Stream

from pdf_fonts import PROSE, build_bitmap_font, build_font, build_scan, build_text_pdf, concatenate_pdfs

TEXT_PDF = build_text_pdf(*PROSE)
PRINTABLE_CODES = range(33, 127)
SHIFTED_FONT = build_font(texts={code: chr(code + 3) for code in range(33, 123)})
SHIFTED_PDF = build_text_pdf(*map(str.encode, PROSE), font=SHIFTED_FONT)


def build_unmapped_ligature_font(pdf):
    """Return a Type 3 font whose only glyph has a meaningless name and draws the letters f and i."""
    font = build_bitmap_font({1: (45, 0, 72)})(pdf)
    font.Encoding.Differences = [1, Name.g7]
    font.CharProcs = Dictionary(g7=Stream(pdf, b"50 0 0 0 50 72 d1 BT /T 100 Tf (fi) Tj ET"))
    font.Resources = Dictionary(Font=Dictionary(T=build_font()(pdf)))
    return font


@pytest.fixture
def missing_language_data(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))


@pytest.mark.parametrize("rotation", [0, 2, 180, 270])
def test_scan_is_recognized_in_any_orientation(extractor, rotation):
    page = extractor.extract_page(build_scan(TEXT_PDF, rotation))
    assert (page.text.split(), page.warnings) == (" ".join(PROSE).split(), [])
    assert page.extractor.endswith("+tesseract")


def test_stamped_scan_inside_text_pdf_is_recognized(extractor):
    scan = build_scan(TEXT_PDF, stamp="Downloaded from the county archive on 3 May")
    page = extractor.extract_page(concatenate_pdfs(build_text_pdf("The cover letter."), scan))
    assert "The cover letter." in page.text and PROSE[2] in page.text


def test_garbled_text_layer_is_replaced(extractor):
    page = extractor.extract_page(SHIFTED_PDF)
    assert PROSE[2] in page.text and page.extractor.endswith("+tesseract")


def test_unmapped_ligature_is_identified_from_rendered_words(extractor):
    body = build_text_pdf(
        *PROSE, ["The first of", b"\1", "cial pro", b"\1", "le."], font=build_unmapped_ligature_font
    )
    page = extractor.extract_page(body)
    assert "The first official profile." in page.text and page.warnings == []


def test_unusual_but_correct_text_layer_is_kept(extractor):
    sequence = "MKTWFGHCDNPQRSVLMKTWFGHCDNPQRSVLAMKTWFGHCDNPQRSV"
    lines = [
        " ".join(sequence[start + index : start + index + 4] for index in range(0, 40, 4))
        for start in range(5)
    ]
    page = extractor.extract_page(build_text_pdf(*lines))
    assert lines[0] in page.text and (page.warnings, "tesseract" in page.extractor) == ([], False)


@pytest.mark.usefixtures("missing_language_data")
def test_missing_language_data_is_reported(extractor):
    undecoded_font = build_font("Unknown", {code: f"g{code + 7}" for code in PRINTABLE_CODES})
    for body in (
        build_scan(TEXT_PDF),
        build_text_pdf(*map(str.encode, PROSE), font=undecoded_font),
        SHIFTED_PDF,
    ):
        error = extractor(body, is_final=True).error
        assert error.code == "empty" and "tesseract-ocr-eng" in error.message
    page = extractor.extract_page(concatenate_pdfs(TEXT_PDF, build_scan(TEXT_PDF)))
    assert page.warnings == ["ocr_unavailable", "pdf_pages_without_text"]
    page = extractor.extract_page(concatenate_pdfs(TEXT_PDF, TEXT_PDF, SHIFTED_PDF))
    assert page.warnings == ["ocr_unavailable", "pdf_garbled_text"]


def test_ocr_limit_keeps_recognized_pages(extractor, monkeypatch):
    recognize_lines = OcrEngine.recognize_lines

    def recognize_and_expire(engine, *arguments):
        lines = recognize_lines(engine, *arguments)
        engine._deadline = 0
        return lines

    monkeypatch.setattr(OcrEngine, "recognize_lines", recognize_and_expire)
    scan = build_scan(TEXT_PDF)
    page = extractor.extract_page(concatenate_pdfs(scan, scan, build_text_pdf("The last page.")))
    assert page.text.count(PROSE[2]) == 1 and "The last page." in page.text and "ocr_limit" in page.warnings


def test_installed_languages_are_selected(monkeypatch, tmp_path):
    for language in ("ara", "eng", "osd"):
        (tmp_path / f"{language}.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    assert [path.stem for path in find_language_data()] == ["eng", "ara"]
    assert "ocr_unavailable" in prepare_pdf(build_scan(TEXT_PDF)).warnings  # The files are damaged.


def test_ocr_timeout_grows_with_page_count(extractor, monkeypatch):
    remaining_seconds = []

    def record_deadline(engine, *_):
        remaining_seconds.append(engine._deadline - time.monotonic())
        raise TimeoutError

    monkeypatch.setattr(OcrEngine, "recognize_lines", record_deadline)
    body = concatenate_pdfs(TEXT_PDF, *[build_scan(TEXT_PDF)] * 30)
    signal.alarm(120)
    try:
        extractor.extract_page(body)
    finally:
        signal.alarm(0)
    assert 500 < remaining_seconds[0] < 120 + 31 * 20
