"""Identify PDF, Office and EPUB files by their first bytes. Has no slow imports, so the CLI can use it."""

import re

DOCUMENT_FILE_NAME = re.compile(r"\.(pdf|(doc|dot|ppt|pps|xls)[xm]?|od[tps]|rtf|epub)$", re.I)
ZIP_SIGNATURE = b"PK\x03\x04"
COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
"""Of doc, xls and ppt files, and of any Office file that is encrypted."""

_PDF_HEADER = re.compile(rb"[^<]{0,1024}?(?<![^\s\x00\xbf])%PDF-\d\.\d\s*[%\d]")
_RTF_HEADER = re.compile(rb"(\xef\xbb\xbf)?\s{0,16}\{\\rtf")


def has_pdf_signature(body: bytes) -> bool:
    # An archive can hold an uncompressed PDF near its start.
    return bool(_PDF_HEADER.match(body)) and not body.startswith(ZIP_SIGNATURE)


def has_office_signature(body: bytes) -> bool:
    """Return whether `body` is RTF, or a container of the type that Office, OpenDocument and EPUB use."""
    return body.startswith((ZIP_SIGNATURE, COMPOUND_FILE_SIGNATURE)) or bool(_RTF_HEADER.match(body))


def has_document_signature(body: bytes) -> bool:
    return has_pdf_signature(body) or has_office_signature(body)
