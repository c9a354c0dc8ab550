from contextlib import closing

import pytest
from lsearch.pipeline.config.profiles import Profile
from lsearch.pipeline.config.state_directory import StateDirectory
from lsearch.pipeline.models.jobs import CapturePageJob, NewJob
from lsearch.pipeline.models.requests import CaptureOptions
from lsearch.pipeline.models.runs import JobContext, Run
from lsearch.pipeline.store.database import Database
from lsearch.pipeline.store.jobs import JobRepository
from lsearch.pipeline.store.queue import JobQueue
from lsearch.pipeline.store.runs import RunRepository
from lsearch.pipeline.store.site_backoffs import SiteBackoffRepository
from lsearch.workers.scheduling.site_limiter import SiteLimiter


class FakeClock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_SEARCH_CONFIG_DIR", str(tmp_path))  # For the log of internal errors.
    return StateDirectory(tmp_path)


@pytest.fixture
def database(state):
    with closing(Database.open_for_writing(state)) as database:
        yield database


@pytest.fixture
def interactive_context():
    return JobContext(Profile("agent", "managed", "profile"), False, 15, {})


@pytest.fixture
def stored_run(database, interactive_context, clock, tmp_path):
    source = {"name": "lines.txt", "sha256": "0", "lines": 0}
    run = Run(
        "run", str(tmp_path / "sources"), source, CaptureOptions(), interactive_context, clock(), clock()
    )
    RunRepository(database).add_run(run, [])
    return run


@pytest.fixture
def batch_queue(database, clock):
    return JobQueue("batch", database, retries=2, clock=clock)


@pytest.fixture
def enqueue_pages(database, batch_queue, stored_run):
    """Adds one job for each host, and returns the job ids."""

    def enqueue_hosts(hosts, priority=None):
        jobs = [NewJob(CapturePageJob(url=f"https://{host}.test/"), f"site {host}", line=1) for host in hosts]
        job_ids = JobRepository(database).add_run_jobs(stored_run.id, jobs)
        batch_queue.enqueue_jobs(job_ids, priority)
        return job_ids

    return enqueue_hosts


@pytest.fixture
def site_limiter(database, clock):
    return SiteLimiter(SiteBackoffRepository(database, clock), clock)
