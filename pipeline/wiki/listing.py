"""`list`: the current version of each page, and the filters that it shares with `refresh`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import msgspec

from ..errors import InvalidArgumentError
from ..models.records import ListedPage
from ..models.timestamps import format_timestamp
from ..urls import get_domain, normalize_web_url
from .catalog import Catalog, open_catalog
from .removal import complete_removals

# One JSON text is decoded several times faster than a row for each page.
_LIST_SQL = """
SELECT json_group_array(json_object(
    'id', id, 'url', url, 'title', title, 'path', path, 'captured_at', captured_at, 'status', status
)) FROM (SELECT * FROM page WHERE alias_of IS NULL AND {} ORDER BY row)
"""
_IN_RUN_SQL = """page_id IN (
    SELECT coalesce(alias_of, page_id) FROM item JOIN page USING (page_id) WHERE run_id = ?
)"""


def list_pages(
    directory: Path,
    index_root: Path,
    sites: Sequence[str] = (),
    since: float | None = None,
    run_id: str | None = None,
) -> list[ListedPage]:
    """Return the pages in the order of their first capture. `since` is a Unix time."""
    condition, parameters = build_site_condition(sites)
    complete_removals([directory], index_root)
    with open_catalog(directory, index_root) as catalog:
        if since is not None:
            condition += " AND captured_at >= ?"
            parameters.append(format_timestamp(since))
        if run_id is not None:
            condition += f" AND {_IN_RUN_SQL}"
            parameters.append(resolve_run_id(catalog, run_id))
        [(listing,)] = catalog.fetch_rows(_LIST_SQL.format(condition), *parameters)
        pages = cast("list[ListedPage]", msgspec.json.decode(listing))
        _complete_pages(catalog, pages)
    return pages


def build_site_condition(sites: Sequence[str]) -> tuple[str, list[object]]:
    """Return an SQL condition for the catalog's pages on `sites` or their subdomains, and its parameters."""
    suffixes: list[object] = [f".{normalize_site(site)}" for site in sites]
    tests = " OR ".join(f"substr('.' || host, -{len(str(suffix))}) = ?" for suffix in suffixes)
    return f"({tests or 1})", suffixes


def normalize_site(site: str) -> str:
    try:
        return get_domain(normalize_web_url(site if "://" in site else f"https://{site}"))
    except InvalidArgumentError:
        raise InvalidArgumentError(
            f"--site must be a domain such as example.com, not {site[:60]!r}."
        ) from None


def resolve_run_id(catalog: Catalog, prefix: str) -> str:
    """Return the run id that starts with `prefix`. A run may have a receipt but no record."""
    sql = "SELECT DISTINCT run_id FROM item WHERE run_id >= ?1 AND run_id < ?1 || char(0x10FFFF) LIMIT 2"
    run_ids = {run_id for (run_id,) in catalog.fetch_rows(sql, prefix.encode(errors="replace").decode())}
    run_ids |= {
        path.stem for path in catalog.directory.glob("_receipts/*.json") if path.stem.startswith(prefix)
    }
    if prefix in run_ids:
        return prefix
    if len(run_ids) != 1:
        problem = "matches several runs" if run_ids else "matches no run"
        raise InvalidArgumentError(
            f"--run {prefix[:60]!r} {problem} of {catalog.directory}. Its _receipts directory has their ids."
        )
    return run_ids.pop()


def _complete_pages(catalog: Catalog, pages: list[ListedPage]) -> None:
    """Set the absolute path that each file has now, and the destination of each moved page."""
    prefix, file_names = os.path.join(catalog.directory, ""), set(os.listdir(catalog.directory))
    for page in pages:
        path = page["path"]
        if path not in file_names:
            if current_path := catalog.locate_file(page["id"], path):
                path = current_path
            else:
                page["missing"] = True
        page["path"] = prefix + path
    if moved_pages := [page for page in pages if page["status"] == "moved"]:
        destinations = dict(catalog.fetch_rows("SELECT url, moved_to FROM page WHERE status = 'moved'"))
        for page in moved_pages:
            page["moved_to"] = destinations.get(page["url"], page["url"])
