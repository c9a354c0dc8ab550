"""The format of times in replies and wiki files."""

import re
import time
lazy from datetime import UTC, datetime

from ..errors import InvalidArgumentError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}
_NAMED_AGES = {"hour": "1h", "day": "1d", "week": "1w", "month": "31d", "year": "1y"}


def format_timestamp(seconds: float | None = None) -> str:
    """Format a Unix time, by default the current one, as ISO 8601 in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_past_time(text: str, label: str) -> float:
    """Convert an age such as `7d` or `week`, or an ISO 8601 date, to a Unix time. `label` names it in an error."""
    if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdwy])|0", _NAMED_AGES.get(text, text)):
        return max(0, time.time() - float(age[1] or 0) * _UNIT_SECONDS[age[2] or "s"])
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidArgumentError(
            f"{label} must be an age such as 12h, 7d or 2w, or a date such as 2026-05-31, not {text[:40]!r}."
        ) from None
    return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp())
