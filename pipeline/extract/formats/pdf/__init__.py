"""Extract a page from a PDF."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

from functools import partial
from typing import Any, cast

import pypdfium2
import pypdfium2.raw

from ....models.page import Page
from ...encoding import sanitize_text
from ...errors import make_unsupported_error
from ...raw_document import RawDocument, get_file_name
from ...timeout import extend_timeout
from .characters import prepare_pdf
from .layout import convert_pages
from .metadata import collect_opening_page, extract_pdf_metadata
from .opening_lines import OpeningLine


def extract_pdf(document: RawDocument) -> Page:
    with _open_pdf(document, document.body) as pdf:
        extend_timeout(len(pdf))
    prepared = prepare_pdf(document.body)
    with _open_pdf(document, prepared.body) as pdf:
        opening_pages: list[list[OpeningLine]] = []
        text, has_unread_pages = convert_pages(pdf, partial(collect_opening_page, opening_pages))
        metadata = extract_pdf_metadata(pdf, opening_pages)
    prepared.check_text(document.url, text)
    title = sanitize_text(get_file_name(document.headers, document.url)) or document.fallback_title
    extractor, warnings = (
        prepared.get_extractor_name("pdfium"),
        prepared.collect_warnings(text, has_unread_pages),
    )
    return metadata.apply_to_page(Page(document.url, title, text, extractor, warnings=warnings))


def _open_pdf(document: RawDocument, body: bytes) -> Any:
    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if cast(Any, error).err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise make_unsupported_error(
                document, "a PDF that needs a password", "Save a copy without one"
            ) from error
        raise make_unsupported_error(document, "a damaged PDF", "Download or save it again") from error
