"""Stores what a later refresh needs of each finished job."""

from msgspec import structs

from ...pipeline.models.jobs import CapturedPage, CaptureJob, NewJob
from ...pipeline.models.page_sources import PageSource
from ...pipeline.models.records import Record
from ...pipeline.models.runs import Run
from ...pipeline.store.database import Database
from ...pipeline.store.page_sources import PageSourceRepository, get_crawl_id
from ...pipeline.wiki.capture_log import is_page_record


def store_crawl_sources(database: Database, run: Run, jobs: list[NewJob]) -> None:
    """`jobs` are the first jobs of a run, so the caller named their crawls."""
    for job in jobs:
        if (crawl := job.payload.crawl) and not job.payload.query:
            source = PageSource(authority=run.context.authority)
            PageSourceRepository(database, run.wiki_directory).store_source(get_crawl_id(crawl.url), source)


def store_page_source(
    database: Database, run: Run, job: CaptureJob, record: Record | None, page: CapturedPage | None = None
) -> None:
    """`record` is None if the server reported the page unmodified. A failure does not count as a check."""
    sources = PageSourceRepository(database, run.wiki_directory)
    if job.refresh and (record is None or record["outcome"] not in ("failed", "blocked")):
        sources.mark_checked(job.refresh.page_id)
    if page and page.source and record and record["path"] and is_page_record(record):
        # Images that failed are requested again with their page.
        revalidation = None if "unsaved_images" in record else page.revalidation
        revalidation = revalidation and structs.replace(revalidation, version_id=record["id"])
        sources.store_source(record["page_id"], page.source, revalidation)
