"""A message for the user from a process that has no terminal. The next client that finishes a request shows it."""

import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
lazy import logging

from .state_directory import StateDirectory
lazy from ..errors import LsearchError

_NOTICE_FILE = "notice.txt"


def post_notice(state: StateDirectory, message: str) -> None:
    """The caller must hold the worker's lease."""
    state.write_file(_NOTICE_FILE, message)


@contextmanager
def deliver_notice(state: StateDirectory) -> Generator[None]:
    """Append a pending notice to the block's error, or else log it as a warning, which defaults to stderr."""
    try:
        yield
    except LsearchError as error:
        if notice := _take_notice(state):
            error.message += f" {notice}"
        raise
    if notice := _take_notice(state):
        logging.getLogger("lsearch").warning(notice)


def _take_notice(state: StateDirectory) -> str | None:
    with suppress(OSError), open(state.get_path(_NOTICE_FILE), encoding="utf-8", errors="replace") as file:
        os.unlink(file.name)  # Succeeds for only one of several clients.
        return file.read()
    return None
