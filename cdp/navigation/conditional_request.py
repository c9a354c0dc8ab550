"""Conditional requests with the headers of Chrome's own revalidation, in the same order.

Chrome's HTTP cache revalidates only what it still holds, and never a response with a certificate error. An override
is sent in the order given, but the network stack appends its own headers after it. Listing those too keeps their
positions, and the stack replaces the values of `Sec-Fetch-*` and `Cookie`.
"""

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ..connection import Json

_ADDED_HEADERS = (
    "Sec-Fetch-Site", "Sec-Fetch-Mode", "Sec-Fetch-User", "Sec-Fetch-Dest", "Accept-Encoding", "Accept-Language",
)  # fmt: skip
_ORDERED_HEADERS = (
    "Upgrade-Insecure-Requests", "User-Agent", "Accept", *_ADDED_HEADERS, "Cookie",
    "If-None-Match", "If-Modified-Since",
)  # fmt: skip
_HEADER_RANKS = {name.lower(): rank for rank, name in enumerate(_ORDERED_HEADERS, 1)}


class NotModified(Exception):
    """The server answered a conditional request with HTTP 304."""


def build_conditional_headers(sent: Mapping[str, str], received: Mapping[str, str]) -> dict[str, str] | None:
    """Return the headers to add to a later request for the same response, or None if it has no reliable validator.

    `sent` is what Chrome sent, and `received` has lower-case names.
    """
    validators: dict[str, str] = {}
    if etag := received.get("etag"):
        validators["If-None-Match"] = etag
    # The date has a resolution of one second, so it would miss a second edit within that of the response.
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        if parsedate_to_datetime(received["last-modified"]) < parsedate_to_datetime(received["date"]):
            validators["If-Modified-Since"] = received["last-modified"]
    sent = {name.title(): value for name, value in sent.items()}
    if not (validators and sent) or "no-store" in received.get("cache-control", "").lower():
        return None
    return {name: sent[name] for name in _ADDED_HEADERS if name in sent} | validators


def order_headers(request_headers: Mapping[str, str], conditional_headers: Mapping[str, str]) -> list[Json]:
    """Return the `headers` of `Fetch.continueRequest`. Client hints and other optional headers come first."""
    present_names = set(map(str.title, request_headers))
    added = [(name, value) for name, value in conditional_headers.items() if name not in present_names]
    headers = sorted(
        [*request_headers.items(), *added], key=lambda header: _HEADER_RANKS.get(header[0].lower(), 0)
    )
    return [{"name": name, "value": value} for name, value in headers]
