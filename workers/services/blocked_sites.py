"""The sites that showed a challenge in a run. Their other pages are held, unrequested, until `resume`."""

from ...pipeline.engines.registry import find_opaque_link_engine
from ...pipeline.errors import ErrorCode, LsearchError, SiteHeldError
from ...pipeline.models.jobs import Job
from ...pipeline.urls import redact_url
from ..scheduling.concurrency_keys import get_site_key, get_site_name, list_responsible_keys


class BlockedSites:
    def __init__(self) -> None:
        self._urls_by_run: dict[str | None, dict[str, str]] = {}
        """The first blocked URL, by run id and site key."""

    def record_failure(self, job: Job, error: LsearchError) -> None:
        url = job.payload and job.payload.url
        # The host of an engine's encrypted link does not identify the site.
        if error.code == ErrorCode.BLOCKED and url and not find_opaque_link_engine(url):
            for key in list_responsible_keys(get_site_key(url), error):
                self._urls_by_run.setdefault(job.run_id, {}).setdefault(key, redact_url(url))

    def check_job(self, job: Job) -> None:
        """Raises `SiteHeldError` if the job's site is blocked in its run."""
        urls = self._urls_by_run.get(job.run_id)
        if urls and job.payload and job.payload.url and (key := get_site_key(job.payload.url)) in urls:
            site = get_site_name(key)
            message = f"Not requested, because {site} shows a bot challenge at {urls[key]}."
            raise SiteHeldError(ErrorCode.BLOCKED, message, open=urls[key], site=site)

    def clear_run(self, run_id: str) -> None:
        self._urls_by_run.pop(run_id, None)
