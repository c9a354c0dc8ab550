"""The self-check of `doctor`: one job through a temporary queue, an extraction process and a temporary wiki.

It runs in its own process and imports lazily, so that it also reports a dependency that fails on import.
"""

import asyncio
import importlib
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from ..pipeline.config.state_directory import StateDirectory
from ..pipeline.error_mapping import convert_exception
from ..pipeline.errors import ErrorCode
from ..pipeline.extract.raw_document import RawDocument
from ..pipeline.models.timestamps import format_timestamp
lazy from ..pipeline.engines.registry import DEFAULT_ENGINES
lazy from ..pipeline.models.jobs import Job, JobKind
lazy from ..pipeline.store.cache import ResponseCache
lazy from ..pipeline.store.database import Database
lazy from ..pipeline.store.jobs import JobRepository
lazy from ..pipeline.store.queue import JobQueue
lazy from ..pipeline.wiki.writer import Provenance, WikiWriter
lazy from .extraction.pool import ExtractionPool
lazy from .scheduling.concurrency_keys import UNLIMITED_KEY
lazy from .scheduling.dispatcher import Dispatcher

# The modules of the main job that the check does not otherwise import.
_REQUIRED_MODULES = ("lsearch.workers.server", "lsearch.pipeline.cli.progress")
_URL = "https://lsearch.invalid/self-check"
_TEXT = "This document verifies that lsearch can extract text."
# Each format loads its own libraries.
_DOCUMENTS = {
    "text/html": f"<title>Self-check</title><article>{f'<p>{_TEXT}</p>' * 10}</article>",
    "text/markdown": _TEXT,
    "application/pdf": "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
    "2 0 obj<</Type/Pages/Count 1/Kids[<</Type/Page/MediaBox[0 0 612 792]/Contents 3 0 R"
    "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>]>>endobj\n"
    f"3 0 obj<<>>stream\nBT /F 12 Tf 72 400 Td ({_TEXT}) Tj ET\nendstream endobj\ntrailer<</Root 1 0 R>>",
}


class _SelfCheckRunner:
    def __init__(self, state: StateDirectory, database: Database, extraction: ExtractionPool) -> None:
        self._state, self._cache, self._extraction = state, ResponseCache(database), extraction
        self._error: BaseException | None = None
        self._finished = asyncio.Event()

    async def run_job(self, job: Job) -> None:
        DEFAULT_ENGINES[0].parse_results(_DOCUMENTS["text/html"], _URL, 200)
        with WikiWriter(Path(self._state.get_path("sources")), self._state.wiki_index_root) as wiki:
            for media_type, body in _DOCUMENTS.items():
                document = RawDocument(
                    _URL, body.encode(), headers={"content-type": media_type}, is_final=True
                )
                result = await self._extraction.extract_document(document, is_interactive=True)
                if not result.page or _TEXT not in result.page.text:
                    raise RuntimeError(f"Extraction lost the text of a {media_type} document: {result}")
                self._cache.set_entry("check", media_type, result.page)
                wiki.store_page(
                    result.page, Provenance("check", media_type, _URL, None, "check", format_timestamp())
                )
        await self._extraction.refresh_search_index(wiki.directory, self._state.wiki_index_root)

    def store_outcome(self, job: Job, outcome: BaseException | None, *, can_retry: bool) -> None:
        self._error = outcome

    def on_job_finished(self, job: Job) -> None:
        self._finished.set()

    def on_fatal_error(self, error: BaseException) -> None:
        self._error = error
        self._finished.set()

    async def wait_for_job(self) -> None:
        await self._finished.wait()
        if self._error:
            raise self._error


async def _run_self_check(state: StateDirectory) -> None:
    for module in _REQUIRED_MODULES:
        importlib.import_module(module)
    with closing(Database.open_for_writing(state)) as database:
        queue, jobs, extraction = JobQueue("self-check", database), JobRepository(database), ExtractionPool()
        runner = _SelfCheckRunner(state, database, extraction)
        dispatcher = Dispatcher(queue, jobs, runner, runner.on_fatal_error, slot_count=1)
        queue.enqueue_jobs([jobs.add_interactive_job(JobKind.READ, UNLIMITED_KEY)])
        try:
            dispatcher.dispatch_jobs()
            await runner.wait_for_job()
        finally:
            await dispatcher.close()
            await extraction.close()


def main() -> None:
    """On failure, exit with status 1 and the cause as the last line of stderr."""
    try:
        with tempfile.TemporaryDirectory(prefix="lsearch-") as directory:
            asyncio.run(_run_self_check(StateDirectory(directory)))
    except Exception as exception:
        error = convert_exception(exception)
        if error.code == ErrorCode.INSTALLATION_BROKEN:
            cause = error.message.partition("Cause: ")[2]
        else:
            cause = error.message if error is exception else f"{exception}. {error.message}"
        sys.exit(" ".join(cause.split()))


if __name__ == "__main__":
    main()
