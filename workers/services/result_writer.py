"""Stores the outcome of a run's job: first in the wiki directory, then in the job's row."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ...cdp.errors import BrowserDisconnectedError
from ...pipeline.config import defaults
from ...pipeline.error_mapping import (
    USER_ACTION_CODES,
    convert_exception,
    is_transient,
    should_pause_run,
    should_retry_on_resume,
)
from ...pipeline.errors import ErrorCode, Failure, LsearchError, SiteHeldError
from ...pipeline.models.jobs import (
    CapturedPage,
    CaptureFileJob,
    CapturePageJob,
    CaptureResult,
    ChildJobs,
    Job,
    JobState,
    NewJob,
    Skipped,
    UnmodifiedPage,
    Unrecorded,
)
from ...pipeline.models.records import FailureOutcome, Record
from ...pipeline.models.runs import Run
from ...pipeline.models.tags import merge_tags
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository, format_item_id
from ...pipeline.store.queue import JobQueue
from ...pipeline.store.runs import RunRepository
from ...pipeline.wiki.capture_log import LOCK_TIMEOUT_SECONDS
from ...pipeline.wiki.errors import WikiChangedError, WikiLockedError
from ...pipeline.wiki.writer import Provenance, WikiWriter
from ..scheduling.dispatcher import Backoff
from .recapture import RecapturePlanner
from .run_wiki import RunWiki
from .source_recorder import store_page_source


class ResultWriter:
    def __init__(self, database: Database, queue: JobQueue, wiki_index_root: Path) -> None:
        self._database, self._queue, self._wiki_index_root = database, queue, wiki_index_root
        self._jobs, self._runs = JobRepository(database), RunRepository(database)
        self._recapture_planner = RecapturePlanner(self._jobs)
        self._wikis: dict[str, WikiWriter] = {}
        self._run_wikis: dict[str, RunWiki] = {}
        self._deferred_pages: dict[str, dict[int, CapturedPage]] = {}
        """By run and job: the pages that were read while the wiki was locked."""
        # Held across the wiki write and the row update, so that a cancellation cannot come between them.
        # The event loop takes it, so no thread may wait for a wiki's lock while it holds this one.
        self._lock = threading.RLock()

    def get_wiki(self, directory: str) -> WikiWriter:
        writer = WikiWriter(
            Path(directory), self._wiki_index_root, creates_on_write=False, lock_timeout=LOCK_TIMEOUT_SECONDS
        )
        return self._wikis.setdefault(directory, writer)

    def get_run_wiki(self, run: Run) -> RunWiki:
        return self._run_wikis.setdefault(
            run.id, RunWiki(self.get_wiki(run.wiki_directory), run.id, self._jobs)
        )

    def pop_deferred_page(self, job: Job) -> CapturedPage | None:
        return self._deferred_pages.get(job.run_id or "", {}).pop(job.id, None)

    def release_run(self, run_id: str) -> None:
        self._run_wikis.pop(run_id, None)
        self._deferred_pages.pop(run_id, None)

    def stop_run(self, run_id: str, reason: Failure) -> None:
        with self._lock, self._database.begin_transaction():
            self._queue.delete_run_messages(run_id)
            self._runs.stop_run(run_id, reason)

    def store_outcome(
        self, job: Job, outcome: CaptureResult | BaseException, *, can_retry: bool
    ) -> Backoff | None:
        if not self._jobs.is_unfinished(job):
            return None
        run = self._runs.get_run(job.run_id)
        try:
            try:
                return self._store_in_run(run, job, outcome, can_retry)
            except OSError, WikiChangedError, WikiLockedError:
                raise
            except Exception as error:  # No content of a page may fail more than its own job.
                self._record_failure(run, job, "failed", convert_exception(error).to_json())
        except (OSError, WikiChangedError, WikiLockedError) as error:
            if isinstance(error, WikiLockedError) and isinstance(outcome, CapturedPage):
                self._deferred_pages.setdefault(run.id, {})[job.id] = outcome
            self.stop_run(run.id, convert_exception(error).to_json())
        return None

    def _store_in_run(
        self, run: Run, job: Job, outcome: CaptureResult | BaseException, can_retry: bool
    ) -> Backoff | None:
        match outcome:
            case CapturedPage(page=page):
                provenance = _build_provenance(run, job, outcome.captured_at, outcome.redirects)
                self._finish_job(
                    run, job, lambda wiki: wiki.store_page(page, provenance, outcome.assets), outcome
                )
                self._add_recapture_jobs(run, job, outcome)
            case ChildJobs(jobs=[]):
                reason = LsearchError(ErrorCode.NO_RESULTS, "The page lists nothing to capture.")
                self._record_failure(run, job, "skipped", reason.to_json())
            case ChildJobs():
                self._expand_job(job, outcome)
            case Unrecorded():
                self._jobs.set_outcome(job, JobState.EXPANDED)
            case UnmodifiedPage():
                self._store_outcome_row(run, job, None)
            case Skipped() if job.payload and job.payload.refresh:
                self._jobs.set_outcome(job, JobState.SKIPPED, job.payload.url, error=outcome.reason)
            case Skipped():
                self._record_failure(run, job, "skipped", outcome.reason)
            case asyncio.CancelledError():
                self._jobs.set_outcome(job, JobState.HELD)
            case BaseException():
                return self._handle_exception(run, job, outcome, can_retry)
        return None

    def _add_recapture_jobs(self, run: Run, job: Job, outcome: CapturedPage) -> None:
        if jobs := self._recapture_planner.plan_jobs(job, outcome, self.get_wiki(run.wiki_directory)):
            with self._database.begin_transaction():
                self.add_jobs(run.id, jobs)

    def add_jobs(self, run_id: str | None, jobs: Iterable[NewJob]) -> None:
        run = self._runs.get_run(run_id)
        state = JobState.HELD if run.stop_reason else JobState.QUEUED
        self._queue.enqueue_jobs(self._jobs.add_run_jobs(run.id, jobs, state))

    def _expand_job(self, job: Job, children: ChildJobs) -> None:
        with self._database.begin_transaction():
            if self._jobs.set_outcome(job, JobState.EXPANDED, children.source_url):
                self.add_jobs(job.run_id, (replace(child, line=job.line) for child in children.jobs))

    def _handle_exception(
        self, run: Run, job: Job, exception: BaseException, can_retry: bool
    ) -> Backoff | None:
        error = convert_exception(exception)
        failure = error.to_json()
        if should_pause_run(error):
            if isinstance(exception, BrowserDisconnectedError):
                self._jobs.increment_crash_count(job.id)
            if "resume" not in error.message:
                failure["message"] += " Then run `lsearch resume`."
            self.stop_run(run.id, failure)
            return None
        # The item only has to wait, so there is nothing to record.
        if error.code == ErrorCode.ENGINE_COOLDOWN or isinstance(error, SiteHeldError):
            self._jobs.set_outcome(job, JobState.HELD, error=failure)
            return None
        retry_after = error.details.get("retry_after", 0)
        needs_backoff = is_transient(error) and retry_after <= defaults.MAX_RETRY_AFTER_SECONDS
        if not (needs_backoff and can_retry):
            if should_retry_on_resume(error):
                failure["retryable"] = True
            is_blocked = error.code in (*USER_ACTION_CODES, ErrorCode.SITE_BLOCKED)
            self._record_failure(run, job, "blocked" if is_blocked else "failed", failure)
        return Backoff(retry_after, should_retry=can_retry) if needs_backoff else None

    def _record_failure(self, run: Run, job: Job, outcome: FailureOutcome, failure: Failure) -> None:
        # A wiki may be published, and the path of the home directory contains the user's name.
        failure = {**failure, "message": failure["message"].replace(f" {os.path.expanduser('~')}/", " ~/")}
        provenance = _build_provenance(run, job, format_timestamp())
        self._finish_job(run, job, lambda wiki: wiki.record_failure(outcome, failure, provenance))

    def _finish_job(
        self,
        run: Run,
        job: Job,
        write_record: Callable[[WikiWriter], Record],
        page: CapturedPage | None = None,
    ) -> None:
        """After a crash, the wiki returns the record that it already has for this job, and that one counts."""
        run_wiki = self.get_run_wiki(run)
        with run_wiki.lock_directory() as wiki, self._lock:
            if self._jobs.is_unfinished(job):
                record = write_record(wiki)
                if record["seq"]:
                    run_wiki.last_record = record
                self._store_outcome_row(run, job, record, page)

    def _store_outcome_row(
        self, run: Run, job: Job, record: Record | None, page: CapturedPage | None = None
    ) -> None:
        """An unchanged page of a refresh has no `record`, or one with `seq` 0, which is not in the log."""
        assert job.payload
        with self._database.begin_transaction():
            if record and record["seq"]:
                # The page of a job that runs again after a crash may have been removed since.
                state = JobState("skipped" if record["outcome"] == "removed" else record["outcome"])
                self._jobs.set_outcome(job, state, record["url"], record["seq"], record.get("error"))
            else:
                self._jobs.set_outcome(job, JobState.UNCHANGED, job.payload.url)
            store_page_source(self._database, run, job.payload, record, page)


def _build_provenance(run: Run, job: Job, captured_at: str, redirects: tuple[str, ...] = ()) -> Provenance:
    assert job.payload
    crawl = job.payload.crawl
    return Provenance(
        run.id,
        format_item_id(job.id, job.attempt),
        job.payload.url,
        job.payload.query,
        run.options.connector,
        captured_at,
        job.payload.engine,
        job.payload.rank,
        redirects,
        is_named=isinstance(job.payload, CaptureFileJob)
        or (isinstance(job.payload, CapturePageJob) and job.payload.is_user_supplied),
        is_refresh=job.payload.is_refresh,
        tags=merge_tags(crawl.tags)
        if crawl and crawl.is_refresh and not job.payload.refresh
        else run.options.tags,
        linked_from=job.payload.linked_from,
    )
