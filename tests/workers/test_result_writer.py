"""What each type of outcome stores in the wiki and in the job's row."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from lsearch.cdp.errors import BrowserDisconnectedError, NavigationError
from lsearch.pipeline.errors import ErrorCode, LsearchError
from lsearch.pipeline.models.jobs import CapturedPage, CapturePageJob, ChildJobs, NewJob, Skipped
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.store.jobs import JobRepository
from lsearch.pipeline.store.runs import RunRepository
from lsearch.workers.scheduling.dispatcher import Backoff
from lsearch.workers.services.result_writer import ResultWriter

PAGE = CapturedPage(Page("https://a.test/", "Tides", "The text.", "test"), "2027-01-01T00:00:00Z")


class WriterFixture:
    def __init__(self, database, queue, run, index_root):
        self.writer, self._jobs, self._run = (
            ResultWriter(database, queue, index_root),
            JobRepository(database),
            run,
        )

    def store_outcome(self, outcome, *, can_retry=False):
        """Store it for job 1."""
        return self.writer.store_outcome(self._jobs.get_job(1), outcome, can_retry=can_retry)

    def get_state(self, job_id=1):
        return self._jobs.get_job(job_id).state

    def read_records(self):
        path = Path(self._run.wiki_directory, "_captures.jsonl")
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def results(database, batch_queue, stored_run, enqueue_pages, state):
    enqueue_pages("ab")
    fixture = WriterFixture(database, batch_queue, stored_run, state.wiki_index_root)
    with fixture.writer.get_wiki(stored_run.wiki_directory) as wiki:
        wiki.recover_directory()
        yield fixture


def test_page_is_stored_once_after_crash_between_wiki_and_row(results, database):
    results.store_outcome(PAGE)
    database.execute_statement("UPDATE job SET state = 'queued'")
    results.store_outcome(LsearchError(ErrorCode.EMPTY, "Empty."))
    results.store_outcome(PAGE)
    assert results.get_state() == "new"
    assert [(record["outcome"], record["captured_at"]) for record in results.read_records()] == [
        ("new", PAGE.captured_at)
    ]


@pytest.mark.parametrize(
    ("is_stopped", "expected_state", "message_count"), [(False, "queued", 3), (True, "held", 0)]
)
def test_child_jobs_inherit_run_and_line(results, database, is_stopped, expected_state, message_count):
    if is_stopped:
        results.writer.stop_run("run", {"code": "worker_stopped", "message": "Stopped."})
    payload = CapturePageJob(url="https://c.test/", query="tides", engine="bing", rank=2)
    results.store_outcome(ChildJobs("https://engine.test/", [NewJob(payload, "site c")]))
    child = JobRepository(database).get_job(3)
    assert (results.get_state(), results.read_records()) == ("expanded", [])
    assert (child.payload, child.run_id, child.line, child.state) == (payload, "run", 1, expected_state)
    assert database.count_rows("message") == message_count


def test_job_without_children_is_skipped(results):
    results.store_outcome(ChildJobs("https://engine.test/", []))
    assert results.get_state() == "skipped"
    assert [record["error"]["code"] for record in results.read_records()] == ["no_results"]


@pytest.mark.parametrize(
    ("outcome", "expected_state", "is_retryable"),
    [
        (Skipped({"code": "no_results", "message": "Nothing."}), "skipped", False),
        (LsearchError(ErrorCode.LOGIN_REQUIRED, "Sign in."), "blocked", False),
        (LsearchError(ErrorCode.SITE_BLOCKED, "Denied."), "blocked", False),
        (LsearchError(ErrorCode.HTTP_ERROR, "Gone.", status=404), "failed", False),
        (LsearchError(ErrorCode.HTTP_ERROR, "Busy.", status=429, retry_after=601), "failed", True),
        (LsearchError(ErrorCode.OFF_TOPIC, "Unrelated."), "failed", True),
        (NavigationError("net::ERR_CERT_DATE_INVALID"), "failed", False),
        (ZeroDivisionError(), "failed", True),
    ],
)
def test_permanent_failure_is_recorded_without_retry(results, outcome, expected_state, is_retryable):
    assert results.store_outcome(outcome, can_retry=True) is None
    [record] = results.read_records()
    assert (results.get_state(), record["outcome"]) == (expected_state, expected_state)
    assert record["error"].get("retryable", False) == is_retryable


def test_transient_failure_is_recorded_only_after_last_retry(results):
    error = LsearchError(ErrorCode.HTTP_ERROR, "Busy.", status=503, retry_after=30)
    assert results.store_outcome(error, can_retry=True) == Backoff(30, should_retry=True)
    assert (results.get_state(), results.read_records()) == ("queued", [])
    assert results.store_outcome(error) == Backoff(30, should_retry=False)
    assert (results.get_state(), results.read_records()[0]["error"]["retryable"]) == ("failed", True)


@pytest.mark.parametrize(
    "outcome", [asyncio.CancelledError(), LsearchError(ErrorCode.ENGINE_COOLDOWN, "Wait.")]
)
def test_job_that_did_not_run_is_held_without_record(results, outcome):
    results.store_outcome(outcome)
    assert (results.get_state(), results.get_state(2), results.read_records()) == ("held", "queued", [])


def test_lost_browser_pauses_run_without_using_retries(results, database):
    assert results.store_outcome(BrowserDisconnectedError(), can_retry=True) is None
    assert (results.get_state(), results.get_state(2), database.count_rows("message")) == ("held", "held", 0)
    assert RunRepository(database).get_run("run").stop_reason["message"].endswith("`lsearch resume`.")


def test_unwritable_wiki_pauses_run(results, database, stored_run):
    shutil.rmtree(stored_run.wiki_directory)
    Path(stored_run.wiki_directory).write_text("a file")
    results.store_outcome(PAGE)
    assert (results.get_state(), RunRepository(database).get_run("run").stop_reason["code"]) == (
        "held",
        "io_error",
    )


def test_outcome_after_cancellation_is_discarded(results):
    results.writer.stop_run("run", {"code": "cancelled", "message": "Cancelled."})
    results.store_outcome(PAGE)
    assert (results.get_state(), results.read_records()) == ("cancelled", [])
