"""The `read` operation: a page from the cache or from a job, reduced to the requested text."""

import asyncio
import time

import msgspec

from ...pipeline.config import defaults
from ...pipeline.errors import InvalidArgumentError
from ...pipeline.inputs.line_kinds import classify_line
from ...pipeline.models.jobs import ReadJob
from ...pipeline.models.requests import ReadRequest, TextSelection
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.replies import PageText, ReadReply
from ...pipeline.store.result_ids import ResultIdRepository
from ...pipeline.urls import normalize_web_url
from ...pipeline.wiki.passages import select_passages
from ..browser.manager import BrowserManager
from ..extraction.pool import ExtractionPool
from ..handlers.page_cache import build_page_cache_key, is_valid_copy
from ..handlers.read import ReadHandler
from .interactive_jobs import InteractiveJobRunner
from .slice_versions import SliceVersions


class ReadService:
    def __init__(
        self,
        jobs: InteractiveJobRunner,
        handler: ReadHandler,
        browsers: BrowserManager,
        result_ids: ResultIdRepository,
        extraction: ExtractionPool,
    ) -> None:
        self._jobs, self._handler, self._browsers = jobs, handler, browsers
        self._result_ids, self._extraction = result_ids, extraction
        self._slice_versions = SliceVersions()

    async def read_page(self, context: JobContext, request: ReadRequest) -> ReadReply:
        is_result_id = classify_line(request.url) == "result"
        url = (
            self._result_ids.get_origin(request.url.strip()).url
            if is_result_id
            else normalize_web_url(request.url)
        )
        max_age = defaults.CACHE_RETENTION_SECONDS if request.start else defaults.CACHE_TTL_SECONDS
        newer_than = None if request.no_cache else time.time() - max_age
        job = ReadJob(url, not is_result_id, request.render, newer_than, is_continuation=bool(request.start))
        context = await self._browsers.bind_context(context)
        slice_key = (context.cache_namespace, build_page_cache_key(context, job), request.plain)
        fetched = None if request.no_cache else self._slice_versions.find_version(slice_key, request.start)
        if fetched and is_valid_copy(fetched, job, self._handler.create_request_policy(context, job)):
            fetched = msgspec.structs.replace(fetched, is_cached=True, requested_url=url)
        else:
            fetched = await self.get_page(context, job)
        reply = await self.build_reply(fetched, request)
        if reply["page"].get("has_more"):
            self._slice_versions.record_slice(slice_key, reply["page"].get("end", 0), fetched)
        return reply

    async def get_page(self, context: JobContext, job: ReadJob) -> FetchedPage:
        cached = await self._handler.get_cached_page(context, job)
        return cached or await self._jobs.submit_and_wait(context, job)

    async def build_reply(self, fetched: FetchedPage, selection: TextSelection) -> ReadReply:
        page = build_page_text(fetched)
        if selection.plain:
            page["text"] = await self._extraction.convert_to_plain_text(page["text"])
        text = page["text"]
        if selection.focus:
            max_chars = selection.max_chars or defaults.FOCUS_CHARS
            page["text"] = await asyncio.to_thread(select_passages, text, selection.focus, max_chars)
            page["total_chars"] = len(text)
        elif selection.start > len(text):
            raise InvalidArgumentError(
                f"--start {selection.start} is past the end: the text has {len(text)} characters."
            )
        elif selection.start or selection.max_chars:
            page = slice_page_text(page, selection.start, selection.max_chars)
        return {"ok": True, "page": page}


def build_page_text(fetched: FetchedPage) -> PageText:
    page = fetched.page
    page_text: PageText = {
        "description": page.description,
        "url": page.url,
        "title": page.title,
        "text": page.text,
        "rendered": page.rendered,
        "headings": page.headings,
        "links": page.links,
        "warnings": page.warnings,
        "requested_url": fetched.requested_url,
        "captured_at": fetched.captured_at,
        **page.build_citation(),
    }
    if fetched.is_cached:
        page_text["cached"] = True
    return page_text


def slice_page_text(page: PageText, start: int, max_chars: int | None) -> PageText:
    total = len(page["text"])
    end = total if max_chars is None else min(total, start + max_chars)
    return {
        **page,
        "text": page["text"][start:end],
        "start": start,
        "end": end,
        "total_chars": total,
        "has_more": end < total,
    }
