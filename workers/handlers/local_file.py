"""The handler that captures a local document. It uses no browser."""

import asyncio
import os
import stat
from pathlib import Path

from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.errors import make_unsupported_error
from ...pipeline.extract.raw_document import MAX_BODY_BYTES, RawDocument
from ...pipeline.extract.signatures import has_document_signature
from ...pipeline.models.assets import PageAssets
from ...pipeline.models.jobs import CapturedPage, CaptureFileJob
from ...pipeline.models.runs import JobContext
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.wiki.asset_types import build_document_asset
from ..extraction.pool import ExtractionPool


async def capture_file(extraction: ExtractionPool, context: JobContext, job: CaptureFileJob) -> CapturedPage:
    document = RawDocument(job.url, await asyncio.to_thread(_read_file, job), is_final=True)
    if not has_document_signature(document.body):
        description = "not a PDF, Office or EPUB file, despite its name" if document.body else "an empty file"
        raise make_unsupported_error(document, description, "Download or save it again")
    result = await extraction.extract_document(document, is_interactive=False)
    if result.error:
        raise result.error
    assert result.page
    assets = None
    if context.run and context.run.options.save_assets:
        assets = PageAssets(original=await asyncio.to_thread(build_document_asset, document.body))
    return CapturedPage(result.page, format_timestamp(), assets=assets)


def _read_file(job: CaptureFileJob) -> bytes:
    """Errors name `job.url`, because they are written to the wiki."""
    try:
        # Opening a FIFO that has replaced the file must not block.
        with open(os.open(Path.from_uri(job.file_uri), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            file_stat = os.fstat(file.fileno())
            if file_stat.st_size > MAX_BODY_BYTES:
                raise LsearchError(
                    ErrorCode.TOO_LARGE,
                    f"{job.url} exceeds the size limit of {MAX_BODY_BYTES >> 20} MB. Split it into smaller files.",
                )
            return file.read(MAX_BODY_BYTES + 1) if stat.S_ISREG(file_stat.st_mode) else b""
    except OSError as error:
        raise LsearchError(
            ErrorCode.FILE_UNREADABLE,
            f"{job.url} cannot be read: {error.strerror}. Restore the file, then run `lsearch resume`.",
        ) from None
