"""A normalized search query with its filters."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast, get_args

from ..config.site_policy import normalize_rule
from ..errors import InvalidArgumentError
from ..models.requests import SearchFilters, TimeRange
from ..urls import CONTROL_CHARACTER, normalize_web_url

MAX_QUERY_CHARS = 2000
MAX_SITES = 50
LANGUAGE_TAG_PATTERN = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|[0-9]{3}))?")


@dataclass(frozen=True)
class Query:
    """A search query. `build_query` creates one from user input. Its fields are the cache key."""

    text: str
    sites: tuple[str, ...] = ()
    exclude_sites: tuple[str, ...] = ()
    since: TimeRange | None = None
    language: str | None = None
    base_url: str | None = None

    @property
    def language_and_region(self) -> tuple[str, str]:
        """The lower-case language and region subtags. Either may be empty."""
        language, *subtags = (self.language or "").lower().split("-")
        region = next((part for part in subtags if len(part) == 2), "tw" if "hant" in subtags else "")
        return language, region

    @property
    def operators(self) -> list[str]:
        alternatives = " OR ".join(f"site:{site}" for site in self.sites)
        grouped = [f"({alternatives})" if len(self.sites) > 1 else alternatives] if alternatives else []
        return grouped + [f"-site:{site}" for site in self.exclude_sites]


def build_filtered_query(text: str, filters: SearchFilters, base_url: str | None) -> Query:
    return build_query(text, filters.sites, filters.exclude_sites, filters.since, filters.language, base_url)


def build_query(
    text: str,
    sites: Iterable[str] = (),
    exclude_sites: Iterable[str] = (),
    since: str | None = None,
    language: str | None = None,
    base_url: str | None = None,
) -> Query:
    """Return a validated, normalized `Query`, so that equivalent searches compare equal."""
    if since is not None and since not in get_args(TimeRange.__value__):
        raise InvalidArgumentError(f"--since cannot be {since[:40]!r}. Use day, week, month or year.")
    included_sites, excluded_sites = _normalize_sites(sites), _normalize_sites(exclude_sites)
    if conflicts := [site for site in included_sites if site in excluded_sites]:
        raise InvalidArgumentError(
            f"{conflicts[0]} is in both --site and --exclude-site. Remove it from one of them."
        )
    return Query(
        normalize_query_text(text),
        included_sites,
        excluded_sites,
        cast("TimeRange | None", since),
        _normalize_language(language) if language else None,
        normalize_web_url(base_url) if base_url else None,
    )


def normalize_query_text(text: str) -> str:
    if len(text) > MAX_QUERY_CHARS:
        raise InvalidArgumentError(f"The query is longer than {MAX_QUERY_CHARS:,} characters. Shorten it.")
    text = " ".join(text.split())
    if not text:
        raise InvalidArgumentError("The query is empty. Specify at least one search term.")
    if CONTROL_CHARACTER.search(text):
        raise InvalidArgumentError(
            "The query contains a control character or bytes that are not UTF-8. Remove them."
        )
    return text


def _normalize_sites(values: Iterable[str]) -> tuple[str, ...]:
    entries = [
        site for entry in ([values] if isinstance(values, str) else values) for site in entry.split(",")
    ]
    if len(entries) > MAX_SITES:
        raise InvalidArgumentError(
            f"A search accepts at most {MAX_SITES} sites. Split it into several searches."
        )
    # Treat www.example.com and *.example.com as the whole site.
    rules = (normalize_rule(entry.strip().removeprefix("site:")) for entry in entries)
    return tuple(sorted({re.sub(r"^(\*\.|www\.(?=[^/]+\.))", "", rule) for rule in rules}))


def _normalize_language(value: str) -> str:
    match = LANGUAGE_TAG_PATTERN.fullmatch(value.strip().lower().replace("_", "-"))
    if match is None:
        raise InvalidArgumentError(f"{value[:40]!r} is not a language tag. Use one such as en, de or pt-BR.")
    language, script, region = match.groups("")
    return "-".join(filter(None, (language, script.title(), region.upper())))
