"""The timeout of the current extraction, which its process enforces with SIGALRM."""

import signal

from ..config import defaults


def extend_timeout(page_count: int) -> None:
    """Add the time for `page_count` pages, including OCR. Does nothing if no timeout is set."""
    if remaining_seconds := signal.alarm(0):
        signal.alarm(
            min(
                remaining_seconds + page_count * defaults.DOCUMENT_PAGE_SECONDS, defaults.MAX_DOCUMENT_SECONDS
            )
        )


def get_remaining_seconds() -> float:
    """Return the time until the timeout, or the longest timeout if none is set."""
    return signal.getitimer(signal.ITIMER_REAL)[0] or defaults.MAX_DOCUMENT_SECONDS
