"""Converts the arguments of `refresh` to the request that the worker receives."""

import os
from pathlib import Path

from ..errors import InvalidArgumentError
from ..models.control_requests import SubmitRefreshRequest
from ..models.records import LineKind
from ..models.requests import CaptureOptions
from ..models.timestamps import parse_past_time
from ..models.wiki_requests import RefreshRequest
from ..wiki.capture_log import compute_sha256, replace_surrogates
from ..wiki.catalog import open_catalog
from ..wiki.crawls import CRAWLS_FILE_NAME
from ..wiki.listing import normalize_site
from ..wiki.local_file_urls import is_local_file_url
from ..wiki.removal import complete_removals


def build_refresh_request(
    run_id: str, request: RefreshRequest, index_root: Path, *, may_name_files: bool
) -> SubmitRefreshRequest:
    """Without `request.urls`, the run has one line. Its kind is `file` if it needs no browser."""
    directory = Path(os.path.abspath(os.path.expanduser(request.out)))
    sites = list(map(normalize_site, request.sites))
    checked_before = (
        None if request.older_than is None else parse_past_time(request.older_than, "--older-than")
    )
    if not all(map(str.strip, request.urls)):
        raise InvalidArgumentError("A URL is empty. Omit all URLs to refresh every page.")
    complete_removals([directory], index_root)
    with open_catalog(directory, index_root) as catalog:
        has_web_pages = catalog.fetch_rows("SELECT 1 FROM page WHERE url NOT LIKE 'local://%' LIMIT 1")
    lines: list[tuple[LineKind, str]] = [
        _classify_target(text, may_name_files) for text in dict.fromkeys(request.urls)
    ]
    if not lines:
        needs_browser = has_web_pages or (directory / CRAWLS_FILE_NAME).exists()
        lines = [("url" if needs_browser else "file", " ".join(sites) or "*")]
    text = replace_surrogates("\n".join(text for _, text in lines))
    return SubmitRefreshRequest(
        run_id,
        [(number, kind, text) for number, (kind, text) in enumerate(lines, 1)],
        {"name": "refresh", "sha256": compute_sha256(text.encode()), "lines": len(lines)},
        str(directory),
        CaptureOptions(),
        names_pages=bool(request.urls),
        sites=sites,
        checked_before=checked_before,
    )


def _classify_target(text: str, may_name_files: bool) -> tuple[LineKind, str]:
    if may_name_files and os.path.isfile(text):
        return "file", Path(text).resolve().as_uri()
    return "file" if is_local_file_url(text) else "url", text.strip()
