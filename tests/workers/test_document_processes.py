"""A document that takes long or expands without bound affects no other extraction."""

import asyncio
import signal

import pytest
from lsearch.pipeline import LsearchError
from lsearch.pipeline.config import defaults
from lsearch.pipeline.extract.document import extract_document
from lsearch.pipeline.extract.raw_document import RawDocument
from lsearch.workers.extraction.pool import ExtractionPool

from document_files import build_docx, build_pdf

URL = "https://example.org/file"
LINES = [(10, 100 + 12 * index, "The gauge was read at dawn and again at dusk.") for index in range(50)]


def run_with_pool(scenario):
    async def run_scenario():
        pool = ExtractionPool()
        try:
            await scenario(
                lambda body: pool.extract_document(
                    RawDocument(URL, body, is_final=True), is_interactive=False
                )
            )
        finally:
            await pool.close()

    asyncio.run(run_scenario())


def test_long_document_blocks_no_other_call(monkeypatch):
    monkeypatch.setattr(defaults, "EXTRACTION_PROCESSES", 1)

    async def scenario(extract):
        long_call = asyncio.create_task(extract(build_pdf(*[LINES] * 2000)))
        await asyncio.sleep(0)
        results = await asyncio.gather(extract(b"<p>Tides.</p>"), extract(build_docx("Tides.")))
        assert [result.page.text for result in results] == ["Tides.", "Tides."]
        assert long_call.cancel()
        await asyncio.wait([long_call])

    run_with_pool(scenario)


def test_document_over_memory_limit_fails_alone(monkeypatch):
    monkeypatch.setattr(defaults, "EXTRACTION_PROCESSES", 0)
    monkeypatch.setattr(defaults, "MAX_EXTRACTION_BYTES", 150 << 20)

    async def scenario(extract):
        with pytest.raises(LsearchError, match="memory limit"):
            await extract(build_pdf(b"BT /F 9 Tf 72 700 Td (tide) Tj ET\n" * 1_000_000))
        assert (await extract(build_docx("Tides."))).page.text == "Tides."

    run_with_pool(scenario)


def test_timeout_grows_with_page_count():
    signal.alarm(defaults.EXTRACTION_TIMEOUT_SECONDS)
    try:
        extract_document(RawDocument(URL, build_pdf(*[LINES] * 10)))
    finally:
        remaining_seconds = signal.alarm(0)
    assert remaining_seconds > 10 * defaults.DOCUMENT_PAGE_SECONDS
