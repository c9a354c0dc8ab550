"""Identifies the type of an asset by its bytes. No URL, header or name chooses a file's extension."""

import re

lazy import anydoc

from ..extract.signatures import has_document_signature, has_pdf_signature
from ..models.assets import Asset
from .capture_log import compute_sha256
lazy from .svg import sanitize_svg

_IMAGE_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<avif>....ftyp(?:....){0,8}?avi[fs])|(?P<bmp>BM....\0\0\0\0)|(?P<ico>\0\0\x01\0[^\0]\0)"
    rb"|(?P<jxl>\xff\x0a|\0\0\0\x0cJXL )",
    re.S,
)


def build_image_asset(content: bytes) -> Asset | None:
    """Return None unless `content` is in an image format that browsers display."""
    if signature := _IMAGE_SIGNATURE.match(content):
        return _build_asset(content, str(signature.lastgroup))
    svg = sanitize_svg(content)
    return _build_asset(svg, "svg") if svg else None


def build_document_asset(content: bytes) -> Asset | None:
    """Return None unless `content` is a PDF, Office or EPUB file."""
    if not has_document_signature(content):
        return None
    extension = "pdf" if has_pdf_signature(content) else anydoc.format_from_bytes(content)
    return _build_asset(content, extension) if extension else None


def _build_asset(content: bytes, extension: str) -> Asset:
    return Asset(content, extension, compute_sha256(content))
