"""Continues the crawls of a run whenever it has no queued job, and stores them in the wiki directory."""

import asyncio
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from ...pipeline.crawl.frontier import UrlStatus
from ...pipeline.error_mapping import convert_exception
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.jobs import Crawl, NewJob
from ...pipeline.models.runs import Run
from ...pipeline.store.database import Database
from ...pipeline.store.runs import RunRepository
from ...pipeline.wiki.catalog import open_catalog
from ...pipeline.wiki.crawls import store_crawl
from ...pipeline.wiki.removed_pages import load_removed_pages
from ..handlers.crawl_tracker import CrawlTracker, RunCrawls
from .result_writer import ResultWriter


class CrawlScheduler:
    def __init__(
        self, database: Database, tracker: CrawlTracker, writer: ResultWriter, index_root: Path
    ) -> None:
        self._database, self._tracker, self._writer, self._index_root = database, tracker, writer, index_root
        self._runs = RunRepository(database)

    async def schedule_jobs(self, run_id: str) -> bool:
        """Return whether the run has changed. The new jobs of a stopped run are held, so that it is not done."""
        if not self._tracker.visits.has_visits(run_id) or _is_cancelled(run := self._runs.get_run(run_id)):
            return False
        run_crawls = self._tracker.get_run_crawls(run)
        try:
            jobs = await asyncio.to_thread(self._plan_jobs, run, run_crawls)
        except (OSError, LsearchError) as error:
            self._writer.stop_run(run_id, convert_exception(error).to_json())
            self._tracker.release_run(run_id)
            run_crawls = self._tracker.get_run_crawls(run)
            jobs = run_crawls.plan_jobs(lambda _crawl, _url: "new")
        with self._database.begin_transaction():
            self._runs.set_crawl_summaries(run_id, run_crawls.list_summaries())
            if not _is_cancelled(self._runs.get_run(run_id)):
                self._writer.add_jobs(run_id, jobs)
        return bool(jobs) or self._runs.get_run(run_id).stop_reason != run.stop_reason

    def _plan_jobs(self, run: Run, run_crawls: RunCrawls) -> list[NewJob]:
        directory = Path(run.wiki_directory)
        removed_pages = load_removed_pages(directory)
        with ExitStack() as stack:
            get_catalog = cache(lambda: stack.enter_context(open_catalog(directory, self._index_root)))

            def get_status(crawl: Crawl, url: str) -> UrlStatus:
                if removed_pages.has_url(url):
                    return "removed"
                entry = get_catalog().find_entry(url) if crawl.is_refresh else None
                return "stored" if entry and entry.status != "gone" else "new"

            jobs = run_crawls.plan_jobs(get_status)
        if crawls := run_crawls.pop_unstored_crawls():
            with self._writer.get_run_wiki(run).lock_directory():
                for crawl in crawls:
                    store_crawl(directory, self._index_root, crawl)
        return jobs


def _is_cancelled(run: Run) -> bool:
    return bool(run.stop_reason and run.stop_reason["code"] == ErrorCode.CANCELLED)
