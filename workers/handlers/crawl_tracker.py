"""The state of a run's crawls. It is derived from the run's job rows and visits, so it survives any crash."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec import structs

from ...pipeline.crawl.frontier import Frontier, UrlStatus
from ...pipeline.crawl.scope import determine_scope, get_crawl_key, resolve_in_scope
from ...pipeline.models.crawls import CrawlVisit
from ...pipeline.models.jobs import CapturePageJob, Crawl, NewJob
from ...pipeline.models.records import CrawlSummary
from ...pipeline.models.runs import Run
from ...pipeline.store.crawl_visits import CrawlVisitRepository
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository
from ...pipeline.urls import redact_url
from ..scheduling.concurrency_keys import get_site_key
from .page_visit import UrlClaims
from .robots import RobotsRules


@dataclass
class _CrawlProgress:
    crawl: Crawl
    line: int | None
    frontier: Frontier


class RunCrawls:
    def __init__(self, run_id: str, jobs: JobRepository, visits: CrawlVisitRepository) -> None:
        self._run_id, self._jobs, self._visits = run_id, jobs, visits
        self.claims, self.robots, self.seen_keys = UrlClaims(), RobotsRules(), set[str]()
        self._progress_by_url: dict[str, _CrawlProgress] = {}
        self._unstored_urls: list[str] = []
        self._last_job_id = self._last_visit_id = 0
        self._load_changes()

    def store_visit(self, crawl: Crawl, visit: CrawlVisit) -> None:
        self._visits.add_visit(self._run_id, crawl.url, visit)

    def plan_jobs(self, get_status: Callable[[Crawl, str], UrlStatus]) -> list[NewJob]:
        """Return the next batch of each crawl that has no held job. Call it while the run has no active job."""
        self._load_changes()
        held_urls = self._jobs.list_held_crawl_urls(self._run_id)
        return [
            NewJob(
                CapturePageJob(
                    url=link.url,
                    linked_from=link.linked_from,
                    crawl=progress.crawl,
                    is_sitemap=link.is_sitemap,
                ),
                get_site_key(link.url),
                progress.line,
            )
            for url, progress in self._progress_by_url.items()
            if url not in held_urls
            for link in progress.frontier.take_batch(partial(get_status, progress.crawl))
        ]

    def pop_unstored_crawls(self) -> list[Crawl]:
        """Return the crawls whose first response has since proved to be a page or a listing."""
        urls, self._unstored_urls = self._unstored_urls, []
        return [self._progress_by_url[url].crawl for url in urls]

    def list_summaries(self) -> list[CrawlSummary]:
        return [
            {
                "url": redact_url(url),
                "pages": progress.frontier.page_count,
                "max_pages": progress.crawl.max_pages,
                "unvisited_links": progress.frontier.unvisited_count,
                "truncated": progress.frontier.is_truncated,
            }
            for url, progress in self._progress_by_url.items()
        ]

    def _load_changes(self) -> None:
        jobs = self._jobs.list_crawl_jobs(self._run_id, self._last_job_id)
        for _, line, job in jobs:
            assert job.crawl
            if job.crawl.url not in self._progress_by_url:
                frontier = Frontier(job.crawl.max_pages, job.crawl.scope, self.seen_keys)
                self._progress_by_url[job.crawl.url] = _CrawlProgress(job.crawl, line, frontier)
        # The visits precede the jobs, because a job takes its rank from the visit that found it.
        for visit_id, crawl_url, visit in self._visits.list_visits(self._run_id, self._last_visit_id):
            self._add_visit(self._progress_by_url[crawl_url], visit)
            self._last_visit_id = visit_id
        for job_id, _, job in jobs:
            self._last_job_id = job_id
            assert job.crawl and job.url
            self._progress_by_url[job.crawl.url].frontier.mark_scheduled(job.url)

    def _add_visit(self, progress: _CrawlProgress, visit: CrawlVisit) -> None:
        own_key, crawl = get_crawl_key(visit.url), progress.crawl
        for key in visit.requested_keys:
            self.claims.owners.setdefault(key, own_key)
        if (outlinks := visit.outlinks) and own_key == get_crawl_key(crawl.url):
            self._unstored_urls.append(crawl.url)
            if not (outlinks.is_listing or (crawl.scope and resolve_in_scope(outlinks.url, crawl.scope))):
                progress.frontier.scope = determine_scope(crawl.url, outlinks.url, outlinks.page_urls)
                progress.crawl = structs.replace(crawl, scope=progress.frontier.scope)
        progress.frontier.add_visit(visit)


class CrawlTracker:
    def __init__(self, database: Database) -> None:
        self._jobs, self.visits = JobRepository(database), CrawlVisitRepository(database)
        self._runs: dict[str, RunCrawls] = {}

    def get_run_crawls(self, run: Run) -> RunCrawls:
        if run.id not in self._runs:
            self._runs[run.id] = RunCrawls(run.id, self._jobs, self.visits)
        return self._runs[run.id]

    def release_run(self, run_id: str) -> None:
        self._runs.pop(run_id, None)
