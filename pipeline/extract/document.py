"""Dispatch a response to the extractor for its format, returning a page or a typed error."""

import gc
import re

from ..errors import ErrorCode, LsearchError
from .detection.scripted_content import list_script_requests
from .encoding import decode_body, sanitize_text
from .errors import make_blocked_error, make_empty_error, make_status_error, make_unsupported_error
from .formats.html import extract_html
from .raw_document import (
    GENERIC_MEDIA_TYPES,
    MAX_BODY_BYTES,
    ExtractionResult,
    RawDocument,
    get_media_type,
    has_challenge_header,
    is_supported_type,
)
from .signatures import has_office_signature, has_pdf_signature
from .subresources import MissingSubresourcesError

# Most processes never need PDFium, anydoc or the Markdown parser, which are slow to import.
lazy from .formats.office import extract_office_document
lazy from .formats.pdf import extract_pdf
lazy from .formats.text import extract_text

_HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?"
    rb"<(!doctype html|!--|html|head|body|script|title|meta|h1|div|p|main|article)\b",
    re.I,
)
_RATE_LIMIT_PHRASE = re.compile("too many requests", re.I)
_BINARY_CHARACTER = re.compile("[\x00-\x06\x0e-\x19]")


def extract_document(document: RawDocument) -> ExtractionResult:
    """Extract a page from `document`. Invalid content never raises; it sets the result's `error`."""
    # The DOM tree stays alive until the end, so garbage collection would repeatedly scan it and free nothing.
    gc.disable()
    try:
        if has_challenge_header(document.headers):
            error = make_blocked_error(document)
            raise LsearchError(error.code, error.message, status=document.status)
        if document.status >= 400:
            raise make_status_error(document, _find_interstitial_error(document))
        return _extract_by_format(document)
    except LsearchError as error:
        return ExtractionResult(error=error)
    except MissingSubresourcesError as error:
        # Scripts are fetched in the same round as stylesheets.
        requests = dict.fromkeys([*error.requests, *list_script_requests(document)])
        return ExtractionResult(missing_subresources=tuple(requests))
    finally:
        gc.enable()


def _find_interstitial_error(document: RawDocument) -> LsearchError | None:
    if not _is_html(document) or len(document.body) >= MAX_BODY_BYTES:
        return None
    html = decode_body(document)
    # The reason phrase of HTTP 429 indicates a block only under another status.
    return extract_html(document, _RATE_LIMIT_PHRASE.sub("", html) if document.status == 429 else html).error


def _extract_by_format(document: RawDocument) -> ExtractionResult:
    if len(document.body) > MAX_BODY_BYTES:
        raise LsearchError(
            ErrorCode.TOO_LARGE,
            f"{document.url} exceeds the size limit of {MAX_BODY_BYTES // 2**20} MB. Download it in Chrome instead.",
        )
    if document.status in (204, 205):
        raise make_empty_error(document)
    if not document.rendered and has_pdf_signature(document.body):
        return ExtractionResult(extract_pdf(document))
    if not document.rendered and has_office_signature(document.body):
        return ExtractionResult(extract_office_document(document))
    if not document.rendered and not is_supported_type(document.headers, document.url):
        raise make_unsupported_error(
            document,
            f"a file of type {get_media_type(document.headers) or 'unknown'}, not text or a readable document",
        )
    text = decode_body(document)
    if len(_BINARY_CHARACTER.findall(text, 0, 2048)) > len(text[:2048]) // 50:
        raise make_unsupported_error(document, "a binary file, not text or a readable document")
    if _is_html(document):
        return extract_html(document, text)
    if "pdf" in get_media_type(document.headers) and text.strip():
        raise make_unsupported_error(document, "a damaged PDF")
    if not (text := sanitize_text(text)).strip():
        raise make_empty_error(document)
    return ExtractionResult(extract_text(document, text))


def _is_html(document: RawDocument) -> bool:
    content_type = get_media_type(document.headers)
    if document.rendered or content_type in ("text/html", "application/xhtml+xml"):
        return True
    # A response declared as a PDF may be an HTML login page.
    return (content_type in GENERIC_MEDIA_TYPES or "pdf" in content_type) and bool(
        _HTML_START.match(document.body[:1024])
    )
