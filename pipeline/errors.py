"""The error that users see: a stable code, and a message that names the cause and the next step."""

from enum import StrEnum, auto
from typing import Any, TypedDict, Unpack, cast


class ErrorCode(StrEnum):
    """Each value is the lower-case name. The values are public; `docs/commands.md` explains them."""

    BROWSER_NOT_CONFIGURED = auto()
    BROWSER_NOT_FOUND = auto()
    BROWSER_DISCONNECTED = auto()
    BROWSER_UNRESPONSIVE = auto()
    BROWSER_CONNECTION_FAILED = auto()
    BROWSER_APPROVAL_DENIED = auto()
    BROWSER_APPROVAL_TIMEOUT = auto()

    SITE_BLOCKED = auto()
    TAB_NOT_ALLOWED = auto()
    PROFILE_NOT_FOUND = auto()

    BLOCKED = auto()
    LOGIN_REQUIRED = auto()
    HTTP_ERROR = auto()
    NETWORK_ERROR = auto()
    URL_ERROR = auto()
    TIMEOUT = auto()
    EMPTY = auto()
    PARKED = auto()
    REMOVED = auto()
    PAGE_GONE = auto()
    OUT_OF_SCOPE = auto()
    ROBOTS_DISALLOWED = auto()
    TOO_LARGE = auto()
    UNSUPPORTED = auto()
    EXTRACTION_FAILED = auto()
    FILE_UNREADABLE = auto()

    LAYOUT_CHANGED = auto()
    ENGINE_COOLDOWN = "resting"
    NO_RESULTS = auto()
    OFF_TOPIC = auto()
    CRASHED = auto()
    CANCELLED = auto()
    NETWORK_LOST = auto()

    TARGET_NOT_FOUND = auto()
    JAVASCRIPT_ERROR = auto()
    PROTOCOL_ERROR = auto()

    WORKER_FAILED = auto()
    WORKER_STOPPED = auto()
    WORKER_UNRESPONSIVE = auto()
    WORKER_OUTDATED = auto()
    WORKER_RESTARTING = "worker_making_way"
    """Sent by an idle worker of another installation, which then exits. The transport retries."""

    MISSING_EXTRA = auto()
    PORT_IN_USE = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    NOT_FOUND = auto()
    METHOD_NOT_ALLOWED = auto()
    REQUEST_TOO_LARGE = auto()

    INVALID_ARGUMENT = auto()
    IO_ERROR = auto()
    JSON_ERROR = auto()
    DATABASE_CORRUPT = auto()
    VERIFY_FAILED = auto()
    INSTALLATION_BROKEN = auto()
    INTERNAL_ERROR = auto()

    def __repr__(self) -> str:
        return repr(self.value)


class ErrorDetails(TypedDict, total=False):
    status: int
    """The HTTP status."""
    reason: str
    """Chrome's name for a network error."""
    retry_after: float
    """Seconds, from the `Retry-After` header."""
    site: str
    """The site whose pages are held."""
    until: str
    """The UTC timestamp before which the held pages are not requested."""
    redirects: list[str]
    destination: str
    """The URL on another site at which a refused redirect ended."""
    retryable: bool
    """`resume` retries the item."""
    engine: str
    open: str | list[str]
    """The URL or URLs that the user must open to pass a challenge or sign in."""
    page: str
    """The path of a saved results page that could not be parsed."""
    attempts: list[Any]
    """The `Failure` of each engine that was tried."""
    run_id: str


class Failure(ErrorDetails):
    """The JSON form of an `LsearchError`."""

    code: str
    message: str


class LsearchError(Exception):
    """A failure with a stable `code`. `details` holds further JSON keys, such as an HTTP `status`."""

    def __init__(self, code: ErrorCode, message: str, **details: Unpack[ErrorDetails]) -> None:
        super().__init__(str(code), message)
        self.code = code
        self.message = message
        self.details = details

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return LsearchError.from_json, (self.to_json(),)

    @staticmethod
    def from_json(failure: Failure) -> LsearchError:
        details = {key: value for key, value in failure.items() if key not in ("code", "message")}
        return LsearchError(ErrorCode(failure["code"]), failure["message"], **cast("ErrorDetails", details))

    def to_json(self) -> Failure:
        return {"code": str(self.code), "message": self.message, **self.details}


class InvalidArgumentError(LsearchError):
    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.INVALID_ARGUMENT, message)


class SiteHeldError(LsearchError):
    """The page's site is rate limited or shows a challenge. A run holds the item, and writes no record."""
