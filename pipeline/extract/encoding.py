"""Decode response bytes and sanitise text."""

import re

from w3lib.encoding import html_to_unicode

from ..invisible_characters import remove_invisible_characters
from .raw_document import RawDocument

_NON_PRINTING_CHARACTER = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffe\uffff\ud800-\udfff]"
)


def decode_body(document: RawDocument) -> str:
    """Decode by the byte order mark, the Content-Type header or the in-document declaration, as a browser does."""
    content_type = "text/html; charset=utf-8" if document.rendered else document.headers.get("content-type")
    return html_to_unicode(content_type, document.body, url=document.url)[1]


def sanitize_text(text: str) -> str:
    """Remove control characters, which a terminal could interpret, and invisible characters, which split words."""
    text = remove_invisible_characters(text)
    if text.isprintable():
        return text
    return _NON_PRINTING_CHARACTER.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
