"""The pool of extraction processes. A process that dies, hangs or cannot start fails only one call."""

import asyncio
import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...pipeline.config import defaults
from ...pipeline.error_mapping import convert_exception
from ...pipeline.errors import LsearchError
from ...pipeline.extract.raw_document import ExtractionResult, RawDocument
from ...pipeline.extract.signatures import has_document_signature
from ...pipeline.models.crawls import Outlinks
from ...pipeline.models.page_replies import PageLinks
from .child import ExtractionProcess
from .document_pool import DocumentPool
from .process import encode_frame

_RESPAWN_DELAY_SECONDS = 1
_LARGE_CALL_BYTES = 2 << 20
_CALLS_PER_MEMORY_CHECK = 50


class _Call(NamedTuple):
    """Ordered by its first two fields."""

    is_batch: bool
    sequence_number: int
    frame: bytes
    timeout: int
    future: asyncio.Future[Any]


class ExtractionPool:
    """Functions are named by strings, so that the worker does not import their libraries."""

    def __init__(self) -> None:
        self._pending_calls: asyncio.PriorityQueue[_Call] = asyncio.PriorityQueue()
        self._children = [ExtractionProcess() for _ in range(defaults.EXTRACTION_PROCESSES)]
        self._document_pool = DocumentPool()
        self._sequence = itertools.count()
        self._consumer_tasks: list[asyncio.Task[None]] = []

    def start_processes(self) -> None:
        """Call this before a page loads, so that the processes' imports overlap with the load."""
        self._consumer_tasks = self._consumer_tasks or [
            asyncio.create_task(self._consume_calls(child)) for child in self._children
        ]

    async def close(self) -> None:
        for task in self._consumer_tasks:
            task.cancel()
        await asyncio.gather(*self._consumer_tasks, return_exceptions=True)
        await self._document_pool.close()

    async def extract_document(self, document: RawDocument, *, is_interactive: bool) -> ExtractionResult:
        name = "extract.document:extract_document"
        if document.rendered or not has_document_signature(document.body):
            return await self._call_function(name, document, is_interactive=is_interactive)
        frame = _encode_call(name, (document,), defaults.EXTRACTION_TIMEOUT_SECONDS)
        return _unwrap_result(await self._document_pool.run_call(frame, is_interactive=is_interactive))

    async def extract_links(self, documents: list[RawDocument], text: str) -> tuple[PageLinks, Outlinks]:
        return await self._call_function("crawl.page_links:extract_links", documents, text)

    async def parse_listing(self, url: str, body: bytes) -> Outlinks:
        return await self._call_function("crawl.listings:parse_listing", url, body, is_interactive=False)

    async def convert_to_plain_text(self, markdown: str) -> str:
        return await self._call_function("extract.markdown.plain_text:markdown_to_plain_text", markdown)

    async def refresh_search_index(self, wiki_directory: Path, index_root: Path) -> None:
        await self._call_function(
            "wiki.search:refresh_search_index",
            wiki_directory,
            index_root,
            is_interactive=False,
            timeout=defaults.INDEX_TIMEOUT_SECONDS,
        )

    async def _call_function(
        self,
        name: str,
        *arguments: object,
        is_interactive: bool = True,
        timeout: int = defaults.EXTRACTION_TIMEOUT_SECONDS,
    ) -> Any:
        """Call `module:function` of `lsearch.pipeline` in a child. Interactive calls run first."""
        self.start_processes()
        future: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        frame = _encode_call(name, arguments, timeout)
        self._pending_calls.put_nowait(
            _Call(not is_interactive, next(self._sequence), frame, timeout, future)
        )
        return _unwrap_result(await future)

    async def _consume_calls(self, child: ExtractionProcess) -> None:
        try:
            with suppress(LsearchError):  # The first call repeats and reports a failed start.
                await child.ensure_running()
            for call_count in itertools.count(1):
                call = await self._pending_calls.get()
                if call.future.done():
                    continue
                await self._run_call(child, call)
                if call_count % _CALLS_PER_MEMORY_CHECK == 0 or len(call.frame) > _LARGE_CALL_BYTES:
                    await child.enforce_memory_limit()
        finally:
            await child.kill_process()

    async def _run_call(self, child: ExtractionProcess, call: _Call) -> None:
        try:
            try:
                await child.ensure_running()
            except LsearchError:
                if not any(other.is_running for other in self._children):
                    raise
                self._pending_calls.put_nowait(call)  # For a process that runs.
                await asyncio.sleep(_RESPAWN_DELAY_SECONDS)
                return
            result = await child.run_call(call.frame, call.timeout)
        except Exception as error:
            result = convert_exception(error)
        if not call.future.done():
            call.future.set_result(result)


def _encode_call(name: str, arguments: tuple[object, ...], timeout: int) -> bytes:
    return encode_frame((f"lsearch.pipeline.{name}", arguments, timeout))


def _unwrap_result(result: Any) -> Any:
    if isinstance(result, LsearchError):
        raise result
    return result
