"""Detection of a worker that does not respond, and the signals that end it."""

import os
from contextlib import suppress

lazy import psutil

from ..config import defaults
from ..config.state_directory import StateDirectory
lazy from ..errors import ErrorCode, LsearchError

WORKER_MODULE = "lsearch.workers"
POLL_SECONDS = 0.25


class WorkerWatchdog:
    """Bounds a wait for the worker. It sums poll intervals, so time in which this process is suspended is excluded."""

    def __init__(self, state: StateDirectory, timeout: float) -> None:
        self._state, self._timeout = state, timeout
        self._silent_seconds = 0.0
        self._next_check_seconds = timeout

    def record_activity(self) -> None:
        self._silent_seconds, self._next_check_seconds = 0, self._timeout

    def record_silence(self, seconds: float = POLL_SECONDS) -> None:
        """Raise after `timeout` if the worker is suspended. One that may only be busy gets longer."""
        self._silent_seconds += seconds
        if self._silent_seconds < min(self._next_check_seconds, defaults.MAX_TIMEOUT_SECONDS):
            return
        self._next_check_seconds += 1
        if self._silent_seconds >= defaults.WORKER_BUSY_TIMEOUT_SECONDS or any(
            map(_is_suspended, find_worker_processes(self._state))
        ):
            raise build_unresponsive_error(f"for {self._silent_seconds:.3g} s")


def build_unresponsive_error(detail: str) -> LsearchError:
    return LsearchError(
        ErrorCode.WORKER_UNRESPONSIVE,
        f"The worker has not responded {detail}: it is suspended or blocked. Run `lsearch worker stop`, then "
        "this command again, or `lsearch resume` if a capture was running.",
    )


def find_worker_processes(state: StateDirectory) -> list[psutil.Process]:
    """Match the command line. A stored pid could be reused, or belong to another pid namespace."""
    processes: list[psutil.Process] = []
    for process in psutil.process_iter():
        # On macOS, psutil raises the last three for a process that starts or exits while it is read.
        with suppress(psutil.Error, OSError, RuntimeError, SystemError):
            arguments = [argument for argument in process.cmdline() if argument != "--foreground"]
            if arguments[-3:] == ["-m", WORKER_MODULE, state.root] and process.uids().real == os.getuid():
                processes.append(process)
    return processes


def signal_worker(state: StateDirectory, signal_number: int) -> None:
    for process in find_worker_processes(state):
        with suppress(psutil.Error):
            process.send_signal(signal_number)


def _is_suspended(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    return False
