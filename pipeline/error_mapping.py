"""Conversion of any exception to an `LsearchError`, and classification of errors for retries and pauses."""

import errno
import sqlite3

from ..cdp.errors import ChromeError, NavigationError
from .config.state_directory import StateDirectory
from .errors import ErrorCode, LsearchError
from .log import LOG_FILE, log_internal_error
from .network_errors import PROXY_AUTHENTICATION_ADVICE, PROXY_AUTHENTICATION_ERRORS, describe_network_error

USER_ACTION_CODES = (ErrorCode.BLOCKED, ErrorCode.LOGIN_REQUIRED)
"""Errors that only the user can resolve, in the browser."""

_NEXT_STEPS = {
    ErrorCode.BROWSER_DISCONNECTED: "Run `lsearch connect` to reconnect.",
    ErrorCode.BROWSER_UNRESPONSIVE: "Let it continue or restart it, and try again.",
    ErrorCode.BROWSER_APPROVAL_DENIED: "Run the `lsearch connect` command again and choose Allow.",
    ErrorCode.BROWSER_APPROVAL_TIMEOUT: "Run the `lsearch connect` command again and choose Allow in Chrome.",
    ErrorCode.NETWORK_ERROR: "Check the address and your connection.",
}
_TRANSIENT_HTTP_STATUSES = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_PERMANENT_NETWORK_ERRORS = (
    "net::ERR_CERT_",
    "net::ERR_UNSAFE_",
    "net::ERR_TOO_MANY_REDIRECTS",
    "net::ERR_BLOCKED_",
    *PROXY_AUTHENTICATION_ERRORS,
)


def convert_exception(error: BaseException, state: StateDirectory | None = None) -> LsearchError:
    """An unexpected exception is logged in `state`, which defaults to the directory that the environment names."""
    match error:
        case LsearchError(code=ErrorCode.HTTP_ERROR, details={"status": 407}):
            return LsearchError(error.code, PROXY_AUTHENTICATION_ADVICE, **error.details)
        case LsearchError():
            return error
        case NavigationError(reason=reason):
            return LsearchError(
                ErrorCode.NETWORK_ERROR, f"{error} {describe_network_error(reason)}", reason=reason
            )
        case ChromeError():
            code = ErrorCode(error.code)
            return LsearchError(code, f"{error} {_NEXT_STEPS.get(code, '')}".strip())
        case TimeoutError():
            return LsearchError(
                ErrorCode.TIMEOUT, "The page exceeded the timeout. Try again, or increase --timeout."
            )
        case OSError() | sqlite3.OperationalError():
            is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "is full" in str(error)
            subject = "a file" if isinstance(error, OSError) else "a database in the state directory"
            hint = "Free some disk space" if is_full else "Fix the cause"
            return LsearchError(
                ErrorCode.IO_ERROR, f"I/O error on {subject}: {error}. {hint}, then try again or resume."
            )
        case _:
            state = state or StateDirectory()
            log_internal_error(error, state)
            log_path = state.get_path(LOG_FILE)
            if isinstance(error, ImportError):
                return build_installation_error(f"{error}. The traceback is in {log_path}")
            return LsearchError(
                ErrorCode.INTERNAL_ERROR,
                f"lsearch failed with {type(error).__name__}. Please report it, with the traceback in {log_path}",
            )


def build_installation_error(cause: str) -> LsearchError:
    return LsearchError(
        ErrorCode.INSTALLATION_BROKEN,
        f"This installation cannot run a job. Reinstall lsearch in a new environment. Cause: {cause}",
    )


def should_pause_run(error: LsearchError) -> bool:
    """Return whether every other job would fail in the same way, so that retries would be wasted."""
    return error.code.startswith("browser_") or error.code in (
        ErrorCode.NETWORK_LOST,
        ErrorCode.IO_ERROR,
        ErrorCode.JSON_ERROR,
        ErrorCode.DATABASE_CORRUPT,
        ErrorCode.PROFILE_NOT_FOUND,
        ErrorCode.INSTALLATION_BROKEN,
    )


def is_transient(error: LsearchError) -> bool:
    if error.code == ErrorCode.HTTP_ERROR:
        return error.details.get("status") in _TRANSIENT_HTTP_STATUSES
    if error.code == ErrorCode.NETWORK_ERROR:
        return not error.details.get("reason", "").startswith(_PERMANENT_NETWORK_ERRORS)
    return error.code in (
        ErrorCode.TIMEOUT,
        ErrorCode.TARGET_NOT_FOUND,
        ErrorCode.PROTOCOL_ERROR,
        ErrorCode.EXTRACTION_FAILED,
    )


def should_retry_on_resume(error: LsearchError) -> bool:
    if error.details.get("reason", "").startswith(PROXY_AUTHENTICATION_ERRORS):
        return True
    return is_transient(error) or error.code in (
        ErrorCode.EMPTY,
        ErrorCode.FILE_UNREADABLE,
        ErrorCode.LAYOUT_CHANGED,
        ErrorCode.OFF_TOPIC,
        ErrorCode.INTERNAL_ERROR,
    )
