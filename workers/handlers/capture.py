"""The handlers of a run's jobs. Each returns a `CaptureResult`, which `ResultWriter` stores."""

from ...pipeline.config import defaults
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.jobs import (
    CapturedPage,
    CapturePageJob,
    CaptureQueryJob,
    CaptureResult,
    ChildJobs,
    NewJob,
    ReadJob,
    SearchJob,
    Skipped,
)
from ...pipeline.models.page_sources import Revalidation
from ...pipeline.models.parameters import get_parameters
from ...pipeline.models.requests import CaptureOptions, SearchFilters, SearchRequest
from ...pipeline.models.runs import JobContext
from ..browser.site_sampler import SiteSampler
from ..scheduling.concurrency_keys import get_site_key
from .assets import AssetDownloader
from .load_observer import LoadObserver
from .read import ReadHandler
from .search import SearchHandler
from .serp_loader import UNCONFIRMED_EMPTY_WARNING


def build_search_request(query: str, options: CaptureOptions) -> SearchRequest:
    filters = {name: getattr(options, name) for name in get_parameters(SearchFilters)}
    cache_ttl = 0 if options.refresh else defaults.CACHE_TTL_SECONDS
    return SearchRequest(query, options.limit, cache_ttl=cache_ttl, **filters)


async def capture_query(
    search_handler: SearchHandler, context: JobContext, job: CaptureQueryJob
) -> CaptureResult:
    assert context.run
    options = context.run.options
    result = await search_handler.handle_job(context, SearchJob(build_search_request(job.query, options)))
    if result.is_blocked:
        # Without a new block, every engine is in its cooldown.
        with_url = (attempt for attempt in result.attempts if "open" in attempt)
        raise LsearchError.from_json(min(with_url, key=lambda attempt: attempt["code"] != ErrorCode.BLOCKED))
    if ErrorCode.OFF_TOPIC in result.warnings:
        raise LsearchError(
            ErrorCode.OFF_TOPIC, "The results did not match the query. Reword it, or use another --engine."
        )
    if UNCONFIRMED_EMPTY_WARNING in result.warnings:
        raise LsearchError(
            ErrorCode.NO_RESULTS,
            f"{result.engine} found nothing, which it sometimes reports falsely. "
            "Run `lsearch resume` later, or use another --engine.",
            retryable=True,
        )
    if not result.hits:
        return Skipped(
            LsearchError(ErrorCode.NO_RESULTS, "The search found nothing. Try other words.").to_json()
        )
    return ChildJobs(
        result.url,
        [
            NewJob(
                CapturePageJob(url=hit.url, query=job.query, engine=hit.engine, rank=hit.rank),
                get_site_key(hit.url),
            )
            for hit in result.hits[: options.limit]
        ],
    )


async def capture_page(
    read_handler: ReadHandler,
    sampler: SiteSampler,
    downloader: AssetDownloader,
    context: JobContext,
    job: CapturePageJob,
    observer: LoadObserver | None = None,
) -> CaptureResult:
    assert context.run
    site_key = get_site_key(job.url)
    sample = sampler.get_sample(context.run, site_key) if context.run.options.render == "auto" else None
    needs_rendering = bool(sample and sample.needs_rendering)
    render = "always" if needs_rendering else context.run.options.render
    # A page that several queries find is fetched once in a run.
    saves_assets = context.run.options.save_assets
    read_job = ReadJob(job.url, job.is_user_supplied, render, newer_than=0, keeps_original=saves_assets)
    if sample and job.crawl:  # Sampling from the first page on spares the crawl a second request of each.
        sample.expected_page_count = max(sample.expected_page_count, job.crawl.max_pages)
    fetched = await (
        read_handler.fetch_page(context, read_job, sample, observer)
        if observer
        else read_handler.handle_job(context, read_job, sample)
    )
    if sample and sample.needs_rendering and fetched.page.rendered and not needs_rendering:
        sampler.store_rendering_need(context.run, site_key)
        needs_rendering = True
    authority = read_handler.create_request_policy(context, read_job).authority
    assets = await downloader.download_assets(context, fetched, authority) if saves_assets else None
    revalidation = Revalidation(fetched.conditional_headers) if fetched.conditional_headers else None
    return CapturedPage(
        fetched.page,
        fetched.captured_at,
        tuple(fetched.redirects),
        needs_rendering,
        assets,
        revalidation=revalidation,
    )
