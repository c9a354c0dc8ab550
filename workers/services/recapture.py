"""When a sample shows that a site needs rendering, the pages that the run stored unrendered are captured again."""

from collections import Counter

from ...pipeline.models.jobs import CapturedPage, Job, NewJob
from ...pipeline.store.jobs import JobRepository
from ...pipeline.wiki.writer import WikiWriter

_HTML_EXTRACTORS = ("structure", "trafilatura")


class RecapturePlanner:
    def __init__(self, jobs: JobRepository) -> None:
        self._jobs = jobs
        self._rendered_sites: set[tuple[str, str]] = set()
        """Pairs of a run id and a concurrency key."""

    def plan_jobs(self, job: Job, outcome: CapturedPage, wiki: WikiWriter) -> list[NewJob]:
        """Return the jobs to add to the run. Call after `outcome` is stored as the outcome of `job`."""
        assert job.run_id
        site = job.run_id, job.concurrency_key
        # Plan at the site's first rendered page, and at each page that was still in progress at that time.
        if outcome.site_needs_rendering == (site in self._rendered_sites):
            return []
        self._rendered_sites.add(site)
        unrendered_seqs = {
            record["seq"]
            for record in wiki.get_run_records(job.run_id)
            if not record.get("rendered") and record.get("extractor", "").startswith(_HTML_EXTRACTORS)
        }
        site_jobs = self._jobs.list_site_jobs(*site)
        job_counts = Counter(site_job for site_job, _ in site_jobs)
        return [
            site_job for site_job, seq in site_jobs if seq in unrendered_seqs and job_counts[site_job] == 1
        ]
