"""`map`: a crawl that lists pages instead of capturing them. Each page is an interactive job."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from ada_url import URL
from msgspec import structs

from ...pipeline.crawl.frontier import Candidate, Frontier
from ...pipeline.crawl.scope import determine_scope
from ...pipeline.error_mapping import convert_exception, should_pause_run
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.crawls import CrawlVisit, Outlinks
from ...pipeline.models.jobs import JobKind, JobPayload, ReadJob
from ...pipeline.models.page_commands import MapCommand
from ...pipeline.models.page_replies import FailedLink, PageLinks, SiteMap
from ...pipeline.models.runs import JobContext
from ..extraction.pool import ExtractionPool
from .load_observer import LINKS_ONLY_CODES
from .page_visit import DuplicateVisitError, PageVisit, UrlClaims, build_file_error, get_permitted_local_host
from .read import ReadHandler
from .robots import RobotsRules

type _MappedPage = tuple[PageLinks, CrawlVisit]

_UNLISTED_CODES = (ErrorCode.UNSUPPORTED, ErrorCode.TOO_LARGE, ErrorCode.OUT_OF_SCOPE)
_BLOCKED_CODES = (ErrorCode.SITE_BLOCKED, ErrorCode.ROBOTS_DISALLOWED)


@dataclass
class _MapState:
    command: MapCommand
    scope: str | None = None
    claims: UrlClaims = field(default_factory=UrlClaims)
    robots: RobotsRules = field(default_factory=RobotsRules)

    def check_link(self, url: str) -> None:
        if URL(url).origin != URL(self.scope or url).origin:
            raise LsearchError(ErrorCode.OUT_OF_SCOPE, "`map` stays in the origin of its first page.")
        self.robots.check_url(url)


class LinksJob(JobPayload[_MappedPage], frozen=True):
    """One page of `map`."""

    kind = JobKind.LINKS

    url: str
    state: _MapState
    link: Candidate | None = None
    """None for the first page."""


async def map_site(run_job: Callable[[LinksJob], Awaitable[_MappedPage]], command: MapCommand) -> SiteMap:
    state = _MapState(command)
    first_page, visit = await run_job(LinksJob(command.url, state))
    assert visit.outlinks
    origin = URL(first_page["url"]).origin
    state.scope = (
        f"{origin}/"
        if visit.outlinks.is_listing
        else determine_scope(command.url, visit.outlinks.url, visit.outlinks.page_urls)
    )
    frontier = Frontier(command.limit, state.scope, set(), command.depth)
    frontier.mark_scheduled(command.url)
    frontier.add_visit(structs.replace(visit, is_page=True))
    pages, failures, blocked_count = [first_page], list[FailedLink](), 0
    while batch := frontier.take_batch():
        jobs = (run_job(LinksJob(link.url, state, link)) for link in batch)
        for link, outcome in zip(batch, await asyncio.gather(*jobs, return_exceptions=True), strict=True):
            if not isinstance(outcome, BaseException):
                frontier.add_visit(outcome[1])
                pages += [outcome[0]] if outcome[1].is_page else []
                continue
            error = None if isinstance(outcome, DuplicateVisitError) else convert_exception(outcome)
            if error and should_pause_run(error):
                raise error
            if error and error.code not in (*_UNLISTED_CODES, *_BLOCKED_CODES):
                failures.append({"url": link.url, "error": error.to_json()})
            else:
                blocked_count += bool(error and error.code in _BLOCKED_CODES)
                frontier.add_visit(CrawlVisit(link.url, is_page=False))
    site_map: SiteMap = {"url": command.url, "origin": origin, "pages": pages, "blockedPages": blocked_count}
    if failures:
        site_map["failedPages"] = failures
    if frontier.is_truncated:
        site_map["truncated"] = True
    return site_map


async def load_links(
    read_handler: ReadHandler, extraction: ExtractionPool, context: JobContext, job: LinksJob
) -> _MappedPage:
    state, is_linked = job.state, job.link is not None
    visit = PageVisit(
        job.url,
        state.claims,
        extraction,
        is_linked,
        state.scope,
        get_permitted_local_host(context, state.command.url, state.scope) if is_linked else None,
        accepts_listing=not job.link or job.link.is_sitemap,
        accepts_documents=False,
        check_link=state.check_link,
    )
    if is_linked:
        state.check_link(job.url)
        await state.robots.wait_for_permission(read_handler, context, job.url, visit.local_host)
    read_job = ReadJob(job.url, not is_linked, state.command.render)
    try:
        load = partial(read_handler.fetch_page, context, read_job, observer=visit)
        fetched = await visit.load_once(load, context.host_interval)
    except LsearchError as error:
        if not (error.code in LINKS_ONLY_CODES and (links := await visit.extract_links(""))):
            raise
    else:
        links = await visit.extract_links(fetched.page.text) if fetched else None
    links = _describe_listing(visit.listing) if visit.listing else links
    if not links:
        raise build_file_error()
    return links[0], CrawlVisit(job.url, visit.requested_keys, links[1], is_page=not visit.listing)


def _describe_listing(listing: Outlinks) -> tuple[PageLinks, Outlinks]:
    links = [{"url": url, "text": ""} for url in (*listing.sitemap_urls, *listing.page_urls)]
    return {"url": listing.url, "title": "", "links": links}, listing
