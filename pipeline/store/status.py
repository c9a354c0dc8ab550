"""The reply to `status`: from the worker or, if none runs, directly from the database."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...cdp.process.headless import is_process_headless
from ..config import defaults
from ..config.notices import deliver_notice
from ..config.profiles import Profile, Profiles, load_profiles
from ..config.state_directory import StateDirectory
from ..errors import ErrorCode, LsearchError
from ..models.jobs import JobState
from ..models.runs import Run, RunState
from ..models.timestamps import format_timestamp
from ..replies import BrowserStatus, Overview, RunReply, RunStatus, WorkerStatus
from ..wiki.receipt import get_receipt_path
from .cooldowns import EngineCooldowns
from .database import Database
from .runs import RunRepository
from .tabs import PageTabRepository

WORKER_STOPPED = LsearchError(
    ErrorCode.WORKER_STOPPED, "The worker stopped. Continue with `lsearch resume`."
).to_json()
_RECENT_RUN_COUNT = 5
_MAX_LISTED_ERRORS = 10


def build_run_status(runs: RunRepository, run: Run, *, is_worker_running: bool = True) -> RunStatus:
    if run.state == RunState.RUNNING and not is_worker_running:
        run = replace(run, state=RunState.PAUSED, stop_reason=WORKER_STOPPED)
    counts = runs.count_outcomes(run.id)
    status: RunStatus = {
        "id": run.id,
        "state": run.state.value,
        "counts": counts,
        "out": run.wiki_directory,
        "receipt": str(get_receipt_path(Path(run.wiki_directory), run.id)),
    }
    if crawls := runs.list_crawl_summaries(run.id):
        status["crawls"] = crawls[:_MAX_LISTED_ERRORS]
    if truncated_crawls := [crawl for crawl in crawls if crawl["truncated"]]:
        status["warnings"] = [
            f"The crawl of {crawl['url']} stopped at its limit of {crawl['max_pages']} pages, and has more. "
            "Capture it again with --crawl and a higher --max-pages."
            for crawl in truncated_crawls[:_MAX_LISTED_ERRORS]
        ]
    if run.state == RunState.PAUSED and run.stop_reason:
        status["paused"] = run.stop_reason
    if run.state != RunState.RUNNING and counts["blocked"] + counts["failed"]:
        status["errors"] = runs.list_failures(
            run.id, JobState.BLOCKED, JobState.FAILED, limit=_MAX_LISTED_ERRORS
        )
    return status


def build_status_reply(
    database: Database, profiles: Profiles, run_id: str | None, worker: WorkerStatus, *, is_connected: bool
) -> Overview | RunReply:
    runs, is_running = RunRepository(database), worker["running"]
    if run_id is not None:
        return {"ok": True, "run": build_run_status(runs, runs.get_run(run_id), is_worker_running=is_running)}
    profile = profiles.by_name.get(profiles.current_name or "")
    return {
        "ok": True,
        "browser": _build_browser_status(profile, is_connected) if profile else None,
        "worker": worker,
        "resting": [
            {
                "engine": cooldown.engine,
                "until": format_timestamp(cooldown.started_at + defaults.ENGINE_COOLDOWN_SECONDS),
                "url": cooldown.url,
            }
            for cooldown in EngineCooldowns(database).list_active()
        ],
        "runs": [
            build_run_status(runs, run, is_worker_running=is_running)
            for run in runs.list_recent_runs(_RECENT_RUN_COUNT)
        ],
    }


def _build_browser_status(profile: Profile, is_connected: bool) -> BrowserStatus:
    is_headless = is_process_headless(profile.dir or "") if profile.mode == "managed" else profile.headless
    return {"profile": profile.name, "mode": profile.mode, "connected": is_connected, "headless": is_headless}


def has_browser_activity(state: StateDirectory) -> bool:
    """Return whether the last worker left page tabs, grants or a run that the next worker would continue."""
    with closing(Database.open_for_reading(state)) as database:
        return bool(
            PageTabRepository(database).list_browser_keys() or RunRepository(database).list_running_runs()
        )


def read_status_without_worker(state: StateDirectory, run_id: str | None) -> Overview | RunReply:
    with deliver_notice(state), closing(Database.open_for_reading(state)) as database:
        worker: WorkerStatus = {"running": False, "pid": None}
        return build_status_reply(database, load_profiles(state), run_id, worker, is_connected=False)
