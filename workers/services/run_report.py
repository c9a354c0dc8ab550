"""How a run ends: its final state, and the report from which its receipt is written."""

import platform
from collections import Counter
from importlib.metadata import version

from ...pipeline.config import defaults
from ...pipeline.error_mapping import USER_ACTION_CODES
from ...pipeline.errors import ErrorCode, Failure, LsearchError
from ...pipeline.models.jobs import JobState
from ...pipeline.models.records import RunReport, RunTeardown
from ...pipeline.models.runs import Run, RunState
from ...pipeline.models.timestamps import format_timestamp
from ...pipeline.replies import ItemFailure
from ...pipeline.store.runs import RunRepository

_MAX_LISTED_SITES = 3
_MAX_UNSTARTED_LINES = 1000


def determine_final_state(runs: RunRepository, run: Run) -> tuple[RunState, Failure | None]:
    """Return the state and stop reason of a run that has no queued or active job."""
    if run.stop_reason and run.stop_reason["code"] == ErrorCode.CANCELLED:
        return RunState.CANCELLED, run.stop_reason
    if run.stop_reason and runs.count_outcomes(run.id)["pending"]:
        return RunState.PAUSED, run.stop_reason
    failures = runs.list_failures(run.id, JobState.BLOCKED, JobState.HELD)
    user_action, rate_limit = _find_required_user_action(run, failures), _find_rate_limit(run, failures)
    reason = user_action or rate_limit
    if user_action and rate_limit:
        user_action["message"] += f" {rate_limit['message']}"
        user_action["until"] = rate_limit.get("until", "")
    return (RunState.PAUSED, reason) if reason else (RunState.DONE, None)


def build_run_report(runs: RunRepository, run: Run, state: RunState, teardown: RunTeardown) -> RunReport:
    package_versions = {name: version(name) for name in ("lsearch", "trafilatura")}
    counts, lines = runs.count_outcomes(run.id), runs.list_report_lines(run.id, _MAX_UNSTARTED_LINES)
    report: RunReport = {
        "id": run.id,
        "state": state,
        "created_at": format_timestamp(run.created_at),
        "finished_at": format_timestamp(),
        "connector": run.options.connector,
        "options": run.options.to_json(),
        "input": run.source,
        "versions": package_versions | {"python": platform.python_version()},
        "counts": counts,
        "teardown": teardown,
        "lines": lines,
    }
    if crawls := runs.list_crawl_summaries(run.id):
        report["crawls"] = crawls
    listed_counts = Counter(item["outcome"] for line in lines for item in line["items"])
    unchanged_count = counts["unchanged"] - listed_counts["unchanged"]
    if (omitted_line_count := runs.count_lines(run.id) - len(lines)) or unchanged_count:
        report["omitted"] = {
            "lines": omitted_line_count,
            "cancelled": counts["cancelled"] - listed_counts["cancelled"],
            "pending": counts["pending"] - listed_counts["pending"],
        }
        if unchanged_count:
            report["omitted"]["unchanged"] = unchanged_count
    return report


def _find_required_user_action(run: Run, all_failures: list[ItemFailure]) -> Failure | None:
    codes = (*USER_ACTION_CODES, ErrorCode.ENGINE_COOLDOWN)
    if not (failures := [failure for failure in all_failures if failure["code"] in codes]):
        return None
    urls = list(dict.fromkeys(str(failure.get("open") or failure.get("url")) for failure in failures))
    others = " and the other pages under `open`" if len(urls) > 1 else ""
    return LsearchError(
        ErrorCode.LOGIN_REQUIRED if failures[0]["code"] == ErrorCode.LOGIN_REQUIRED else ErrorCode.BLOCKED,
        f"A person must pass a check or sign in at {urls[0]}{others}. Run `lsearch resume {run.id} --open`, "
        "which shows the pages in this run's browser and then continues.",
        open=urls[: defaults.MAX_PAGES_TO_OPEN],
    ).to_json()


def _find_rate_limit(run: Run, failures: list[ItemFailure]) -> Failure | None:
    """The result's `until` is the latest of all suspended sites."""
    limited = sorted(
        (failure for failure in failures if "until" in failure), key=lambda failure: failure.get("until", "")
    )
    if not limited:
        return None
    messages = list({failure.get("site"): failure["message"] for failure in limited}.values())
    return LsearchError(
        ErrorCode.HTTP_ERROR,
        f"{' '.join(messages[-_MAX_LISTED_SITES:])} After that time, run `lsearch resume {run.id}`.",
        status=limited[-1].get("status", 0),
        until=limited[-1].get("until", ""),
    ).to_json()
