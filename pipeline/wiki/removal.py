"""`remove`: finds the pages that URLs, ids and paths name, and erases them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..models.records import RemovedPage
from .capture_log import has_line_journal
from .removed_pages import load_removed_pages
lazy from ..inputs.line_kinds import resolve_line_url
lazy from ..urls import redact_url
lazy from .catalog import Catalog, open_catalog
lazy from .erasure import erase_articles, list_unerased_page_ids, load_articles
lazy from .local_file_urls import build_local_file_url, is_local_file_url
lazy from .url_variants import get_variant_key
lazy from .writer import WikiWriter

_ID = re.compile(r"(cap_)?[0-9a-f]{16}")
_LOCK_TIMEOUT_SECONDS = 30

type CachePurger = Callable[[list[str], list[str]], object]
"""Receives the URLs and the titles of the pages."""


def remove_pages(
    directory: Path, index_root: Path, targets: Sequence[str], purge_cache: CachePurger
) -> list[RemovedPage]:
    """Remove all the pages that `targets` name, or none if one of them is unknown."""
    with open_catalog(directory, index_root) as catalog:
        page_ids = [page_id for target in targets for page_id in _resolve_target(catalog, target)]
        articles = load_articles(catalog, page_ids)
    # Before the erasure, after which a repeated command could not find the titles.
    urls = {url for article in articles for url in article.list_urls()}
    titles = {record["title"] for article in articles for record in article.records.values()}
    if articles:
        purge_cache(sorted(urls), sorted(titles))
    try:
        with (
            WikiWriter(directory, index_root, creates_on_write=False) as writer,
            writer.open_for_writing(_LOCK_TIMEOUT_SECONDS) as log_file,
        ):
            articles = load_articles(catalog := writer.get_catalog(log_file), page_ids)
            erase_articles(catalog, log_file, articles)
    except OSError as error:
        raise LsearchError(
            ErrorCode.IO_ERROR,
            f"{error.filename or directory} cannot be changed: {error.strerror}. "
            "Fix the cause, then repeat the command.",
        ) from error
    return [page for article in articles for page in article.list_pages()]


def complete_removals(directories: Iterable[Path], index_root: Path) -> None:
    """Call before reading a wiki directory, in which a crash or a git merge may have left a removed page.

    A directory that cannot be written is read as it is.
    """
    for directory in filter(load_removed_pages, directories):
        with (
            suppress(OSError, LsearchError),
            WikiWriter(directory, index_root, creates_on_write=False) as writer,
        ):
            with open_catalog(directory, index_root) as catalog:
                is_incomplete = has_line_journal(directory) or list_unerased_page_ids(catalog)
            if is_incomplete:
                writer.complete_removals()


def _resolve_target(catalog: Catalog, target: str) -> list[str]:
    """Return the `page_id`s that `target` names. The list is empty if its page is already removed."""
    removed_pages = load_removed_pages(catalog.directory)
    if _ID.fullmatch(target):
        page_ids = _find_by_id(catalog, target)
        is_removed = target in removed_pages.markers_by_page_id
    else:
        url = _convert_to_url(catalog, target)
        page_ids, is_removed = _find_by_url(catalog, url), removed_pages.has_url(url)
    if not (page_ids or is_removed):
        raise LsearchError(
            ErrorCode.TARGET_NOT_FOUND,
            f"{catalog.directory} has no page {redact_url(target)}, so nothing was removed. "
            "`lsearch list` shows each page's URL and id, and --out selects another directory.",
        )
    return page_ids


def _convert_to_url(catalog: Catalog, target: str) -> str:
    if is_local_file_url(target):
        return target
    path = os.path.expanduser(target)
    with suppress(OSError, ValueError):
        file_url = build_local_file_url(Path(path), catalog.directory)
        # The document may have been deleted since its capture.
        if os.path.isfile(path) or catalog.find_entry(file_url):
            return file_url
    try:
        return resolve_line_url(target)
    except LsearchError:
        raise InvalidArgumentError(
            f"{redact_url(target)[:80]!r} is neither a URL nor an id (cap_…). `lsearch list` shows both for each page."
        ) from None


def _find_by_id(catalog: Catalog, target: str) -> list[str]:
    sql = "SELECT DISTINCT page_id FROM reference WHERE name = ?1 OR page_id = ?1"
    return [page_id for (page_id,) in catalog.fetch_rows(sql, target)]


def _find_by_url(catalog: Catalog, url: str) -> list[str]:
    """Prefer the page at `url`, then the one that `url` last redirected to, then the only variant of `url`."""
    if entry := catalog.find_entry(url):
        return [entry.page_id]
    key = get_variant_key(redact_url(url))
    if rows := catalog.fetch_rows("SELECT page_id FROM reference WHERE name = ? ORDER BY offset DESC", key):
        return [rows[0][0]]
    variants = catalog.select_entries("variant_key = ?", key)
    if len({entry.alias_of or entry.page_id for entry in variants}) > 1:
        raise InvalidArgumentError(
            f"{redact_url(url)} matches several pages, so nothing was removed. Specify an id: "
            + ", ".join(f"{entry.id} ({entry.url})" for entry in variants[:5])
        )
    return [entry.page_id for entry in variants]
