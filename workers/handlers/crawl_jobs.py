"""The first jobs of a crawl. `CrawlScheduler` adds the others, whenever the run has no queued job."""

from dataclasses import replace

import msgspec

from ...pipeline.crawl.scope import get_crawl_key, resolve_in_scope
from ...pipeline.models.jobs import CapturePageJob, Crawl, NewJob
from ...pipeline.models.requests import CaptureOptions
from ..scheduling.concurrency_keys import get_site_key


def start_crawls(jobs: list[NewJob], options: CaptureOptions) -> list[NewJob]:
    """Make each page job of `jobs` the start of a crawl."""
    return [
        _attach_crawl(
            job,
            Crawl(
                job.payload.url,
                options.max_pages,
                tags=tuple(options.tags),
                save_assets=options.save_assets,
                render=options.render,
            ),
        )
        if isinstance(job.payload, CapturePageJob)
        else job
        for job in jobs
    ]


def repeat_crawls(jobs: list[NewJob], crawls: list[Crawl]) -> list[NewJob]:
    """Return the page jobs of a refresh with `crawls` attached, followed by new jobs for the other start URLs.

    The new jobs have no `line`. A job with a crawl also yields links: those of its response or, after HTTP 304, the
    stored ones. Of the linked pages, only those that the wiki directory lacks get a job, so none is requested twice.
    """
    crawls = [msgspec.structs.replace(crawl, is_refresh=True) for crawl in crawls]
    sections = sorted((crawl for crawl in crawls if crawl.scope), key=lambda crawl: len(crawl.scope or ""))
    unstarted = {get_crawl_key(crawl.url): crawl for crawl in crawls}
    attached_jobs: list[NewJob] = []
    for job in jobs:
        crawl = None
        if crawls and isinstance(job.payload, CapturePageJob):
            url = job.payload.url
            own_crawl = unstarted.pop(get_crawl_key(url), None)
            crawl = next((item for item in sections if resolve_in_scope(url, item.scope or "")), own_crawl)
        attached_jobs.append(_attach_crawl(job, crawl) if crawl else job)
    return attached_jobs + [
        NewJob(CapturePageJob(url=crawl.url, is_user_supplied=True, crawl=crawl), get_site_key(crawl.url))
        for crawl in unstarted.values()
    ]


def _attach_crawl(job: NewJob, crawl: Crawl) -> NewJob:
    return replace(job, payload=msgspec.structs.replace(job.payload, crawl=crawl))
