"""`worker.log`, which the worker and every process that reports an internal error append to."""

import logging
import traceback
from collections.abc import Mapping
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from typing import Any, override

from .config.os_compat import open_owner_only
from .config.state_directory import StateDirectory
from .errors import InvalidArgumentError, LsearchError

LOG_FILE = "worker.log"
_LEVEL_VARIABLE = "LOCAL_SEARCH_LOG_LEVEL"
_LEVELS = ("debug", "info", "warning", "error")
_MAX_LOG_BYTES = 1 << 20
_MAX_ENTRY_CHARS = 1000
"""For one frame or exception message of a traceback. A message can quote a whole page."""


class _LogFileHandler(RotatingFileHandler):
    """Opens the file for each record, because another process may have rotated it."""

    def __init__(self, state: StateDirectory) -> None:
        super().__init__(state.get_path(LOG_FILE), maxBytes=_MAX_LOG_BYTES, backupCount=1, delay=True)
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    @override
    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        with suppress(OSError):
            self.close()

    @override
    def handleError(self, record: logging.LogRecord) -> None:
        """Ignore the failure: a full disk must not mask the error that is being logged."""

    def _open(self) -> Any:
        return open(
            self.baseFilename, "a", encoding="utf-8", errors="backslashreplace", opener=open_owner_only
        )


def configure_worker_logging(state: StateDirectory) -> None:
    handler = _LogFileHandler(state)
    handler.addFilter(logging.Filter("lsearch"))  # The messages of libraries can quote pages.
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("lsearch").setLevel(logging.INFO)


def apply_log_level(env: Mapping[str, str]) -> None:
    """Set the level that a client's environment names. It applies until the worker exits or gets another."""
    if (level := env.get(_LEVEL_VARIABLE)) is None:
        return
    if level.lower() not in _LEVELS:
        raise InvalidArgumentError(
            f"{_LEVEL_VARIABLE} must be one of {', '.join(_LEVELS)}, not {level[:40]!r}."
        )
    logging.getLogger("lsearch").setLevel(level.upper())


def log_internal_error(error: BaseException, state: StateDirectory) -> None:
    """Append the traceback, the message and the chain of causes of `error`."""
    try:
        lines = traceback.format_exception(error)
    except (
        ImportError
    ):  # To describe a missing submodule, `traceback` imports its parent, which may be broken too.
        lines = [*traceback.format_tb(error.__traceback__), repr(error)]
    entries = (entry.rstrip()[:_MAX_ENTRY_CHARS] for entry in lines)
    record = logging.makeLogRecord({"levelname": "ERROR", "msg": "\n".join(["Internal error", *entries])})
    with suppress(LsearchError):
        state.create_root()
        _LogFileHandler(state).handle(record)
