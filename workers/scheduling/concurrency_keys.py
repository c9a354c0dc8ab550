"""Concurrency keys. Jobs with the same key share a limit on how many run at once."""

import math

from ...pipeline.config import defaults
from ...pipeline.errors import LsearchError
from ...pipeline.models.jobs import CRASH_ISOLATION_KEY
from ...pipeline.urls import get_domain

UNLIMITED_KEY = "unlimited"
LOCAL_FILE_KEY = "file"
_LIMITS = {
    LOCAL_FILE_KEY: defaults.CONCURRENT_DOCUMENTS,
    UNLIMITED_KEY: math.inf,
    CRASH_ISOLATION_KEY: 1,
    "tab": 1,
    "site": defaults.PAGES_PER_SITE,
}
_REDIRECT_SERVICES = frozenset(
    {"doi.org", "dx.doi.org", "hdl.handle.net", "purl.org", "bit.ly", "t.co", "tinyurl.com", "lnkd.in"}
)
"""Their URLs lead to unrelated sites."""


def get_site_key(url: str) -> str:
    return f"site {get_domain(url)}"


def is_site_key(key: str) -> bool:
    return key.startswith("site ")


def get_site_name(key: str) -> str:
    return key.removeprefix("site ")


def list_responsible_keys(requested_key: str, error: LsearchError) -> list[str]:
    """Return the keys of the site that sent `error` and of the site that redirected to it."""
    redirects = error.details.get("redirects")
    final_key = get_site_key(redirects[-1]) if redirects else requested_key
    if final_key == requested_key or get_site_name(requested_key) in _REDIRECT_SERVICES:
        return [final_key]
    return [final_key, requested_key]


def get_search_key(engine_names: list[str]) -> str:
    """The limit is the number of engines, each of which can take one query."""
    return f"search {','.join(engine_names)}"


def get_tab_key(tab_id: str) -> str:
    """The commands of one tab run one at a time, in order."""
    return f"tab {tab_id}"


def get_concurrency_limit(key: str) -> float:
    kind, _, name = key.partition(" ")
    return name.count(",") + 1 if kind == "search" else _LIMITS.get(kind, 1)
