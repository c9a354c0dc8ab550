"""The conditions of a wiki directory that stop a run."""

from pathlib import Path

from ..errors import ErrorCode, Failure, LsearchError

_LOCKED_REASON = "wiki_locked"


class WikiLockedError(LsearchError):
    def __init__(self, directory: Path) -> None:
        super().__init__(
            ErrorCode.IO_ERROR,
            f"Another process holds the lock on {directory}. Let it finish or end it, then run `lsearch resume`.",
            reason=_LOCKED_REASON,
        )


class WikiChangedError(LsearchError):
    """The directory or its log is no longer the one that the run wrote to."""

    def __init__(self, directory: Path, run_id: str) -> None:
        super().__init__(
            ErrorCode.IO_ERROR,
            f"{directory} or its _captures.jsonl was moved, deleted or replaced during this run. Move it back (or "
            f"check out the run's git branch), then run `lsearch resume {run_id}`. If it is lost, "
            f"`lsearch resume {run_id} --recapture` captures the missing items again, to the same path.",
            reason="wiki_changed",
        )


def is_lock_failure(failure: Failure | None) -> bool:
    return failure is not None and failure.get("reason") == _LOCKED_REASON
