"""The failures which show that a captured page no longer exists."""

from typing import cast

from ..errors import ErrorCode, Failure, LsearchError
from ..models.records import Record
from .catalog import Catalog
from .record_builder import Provenance

GONE_HTTP_STATUSES = (404, 410)


def build_landing_page_error(url: str) -> Failure:
    message = (
        f"The page now redirects to {url}, a home or section page. Look for its new address on the site."
    )
    return LsearchError(ErrorCode.PAGE_GONE, message).to_json()


def mark_if_gone(catalog: Catalog, record: Record, provenance: Provenance) -> Record:
    """Return the failure `record`, marked if it ends a captured page.

    For a refresh, its outcome is then `gone`, or `unchanged` if the page was already not current.
    """
    if not (
        provenance.url and _is_gone(record.get("error")) and (entry := catalog.find_entry(provenance.url))
    ):
        return record
    if entry.status == "current":
        record["status"], record["previous_page_id"] = "gone", entry.page_id
    if not provenance.is_refresh:
        return record
    return cast(Record, {**record, "outcome": "gone" if entry.status == "current" else "unchanged"})


def _is_gone(error: Failure | None) -> bool:
    return error is not None and (
        error["code"] in (ErrorCode.PARKED, ErrorCode.PAGE_GONE)
        or (error["code"] == ErrorCode.HTTP_ERROR and error.get("status") in GONE_HTTP_STATUSES)
    )
