"""Constructors of the typed errors that extraction reports."""

from ..errors import ErrorCode, LsearchError
from .raw_document import RawDocument

_STATUSES_BY_INTERSTITIAL_CODE = {"blocked": (403, 405, 429, 503), "login_required": (401, 403)}


def make_status_error(document: RawDocument, interstitial_error: LsearchError | None) -> LsearchError:
    status = document.status
    if status == 401:
        interstitial_error = make_login_required_error(document)
    if interstitial_error and status in _STATUSES_BY_INTERSTITIAL_CODE.get(interstitial_error.code, ()):
        return LsearchError(interstitial_error.code, interstitial_error.message, status=status)
    hint = "Try again later." if status in (408, 429) or status >= 500 else "Check the URL in Chrome."
    return LsearchError(ErrorCode.HTTP_ERROR, f"{document.url} returned HTTP {status}. {hint}", status=status)


def make_blocked_error(document: RawDocument) -> LsearchError:
    return LsearchError(
        ErrorCode.BLOCKED,
        f"{document.url} shows a bot challenge. Open it in Chrome, complete the challenge, and try again.",
    )


def make_login_required_error(document: RawDocument) -> LsearchError:
    return LsearchError(
        ErrorCode.LOGIN_REQUIRED, f"{document.url} requires a login. Sign in with Chrome, and try again."
    )


def make_empty_error(document: RawDocument, cause: str = "has no text") -> LsearchError:
    return LsearchError(ErrorCode.EMPTY, f"{document.url} {cause}. Open it in Chrome to see what it shows.")


def make_unsupported_error(
    document: RawDocument, description: str, next_step: str = "Open it in Chrome instead"
) -> LsearchError:
    return LsearchError(ErrorCode.UNSUPPORTED, f"{document.url} is {description}. {next_step}.")
