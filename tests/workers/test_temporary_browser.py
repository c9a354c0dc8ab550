"""A Chrome that was launched for a job is closed after it."""

import asyncio
import time

from lsearch.cdp.process.launcher import ManagedChrome
from lsearch.pipeline.config.profiles import Profile
from lsearch.pipeline.models.runs import JobContext
from lsearch.workers.browser.manager import BrowserManager

from harness import wait_until


def test_launch_that_outlasts_cancelled_job_is_closed(state, database, tmp_path, monkeypatch):
    events = []

    def launch_browser(*_, **__):
        events.append("launching")
        time.sleep(0.3)
        events.append("launched")

    async def close_browser(*_, **__):
        events.append("closed")
        return []

    async def run_scenario(browsers):
        profile = Profile("work", "managed", str(tmp_path / "chrome"))
        job = asyncio.create_task(browsers.ensure_connection(JobContext(profile, True, 15, {})))
        await asyncio.to_thread(wait_until, lambda: events)
        job.cancel()
        await browsers.release_browser(profile, "run")

    monkeypatch.setattr(ManagedChrome, "launch_browser", launch_browser)
    monkeypatch.setattr(ManagedChrome, "close_browser", close_browser)
    asyncio.run(run_scenario(BrowserManager(state, database)))
    assert events == ["launching", "launched", "closed"]
