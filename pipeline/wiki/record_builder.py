"""The fields of a record that do not depend on what the wiki directory holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from ..extract.markdown.escaping import sanitize_direction
from ..extract.markdown.page_markers import find_page_number
from ..models.page import Page, remove_title_heading
from ..models.records import PageRecord, Record, RecordOutcome
from ..urls import get_host, redact_url
from . import markdown
from .capture_log import compute_sha256, replace_surrogates
from .excerpts import find_excerpt
from .local_file_urls import is_local_file_url
from .passages import build_fragment_url
from .redaction import redact_json, redact_markdown

SCHEMA = "lsearch.record/1"
MAX_TITLE_CHARS = 1000
MAX_DESCRIPTION_CHARS = 1000


@dataclass(frozen=True, slots=True)
class Provenance:
    run_id: str
    item_id: str
    """Unique within the run. Storing the same item again returns the existing record."""
    url: str | None
    """The requested URL, or None for a query that produced no page."""
    query: str | None
    connector: str
    captured_at: str
    engine: str | None = None
    rank: int | None = None
    redirects: tuple[str, ...] = ()
    is_named: bool = False
    """The user or an agent named `url` in this run, which restores a removed page."""
    tags: Sequence[str] = ()
    is_refresh: bool = False
    """An outcome that changes nothing in the catalog is not appended to the log. Its record has `seq` 0."""
    linked_from: str | None = None


def build_base_record(outcome: RecordOutcome, url: str | None, provenance: Provenance) -> Record:
    record: Record = {
        "seq": 0,
        "schema": SCHEMA,
        "outcome": outcome,
        "url": url and redact_url(replace_surrogates(url)),
        "title": None,
        "excerpt": None,
        "captured_at": provenance.captured_at,
        "query": redact_json(provenance.query),
        "connector": replace_surrogates(provenance.connector),
        "path": None,
        "sha256": None,
        "run_id": provenance.run_id,
        "item": provenance.item_id,
    }
    requested_url = provenance.url and redact_url(replace_surrogates(provenance.url))
    if provenance.engine:
        record["engine"] = provenance.engine
    if provenance.rank is not None:
        record["rank"] = provenance.rank
    if requested_url and requested_url != record["url"]:
        record["requested_url"] = requested_url
    if provenance.linked_from:
        record["linked_from"] = redact_url(replace_surrogates(provenance.linked_from))
    if provenance.redirects:
        record["redirects"] = [redact_url(replace_surrogates(redirect)) for redirect in provenance.redirects]
    return record


def build_capture_record(page: Page, provenance: Provenance) -> tuple[PageRecord, bytes]:
    """Return the record fields that do not depend on the directory's contents, and the body of the file."""
    url = replace_surrogates(page.url)
    title = redact_json(sanitize_direction(page.title[:MAX_TITLE_CHARS]))
    title = title if markdown.sanitize_text(title).strip() else get_host(url)
    text = redact_markdown(markdown.sanitize_text(replace_surrogates(page.text)), url).strip("\n").rstrip()
    body = markdown.build_body(title, remove_title_heading(text, title) if page.is_pdf else text)
    content = body.encode()
    # `assign_version` sets the remaining keys: `id`, `page_id`, `path` and `file_sha256`.
    record = cast(PageRecord, build_base_record("new", url, provenance))
    record["title"] = title
    record["sha256"] = compute_sha256(content)
    record["capture_status"] = "partial" if page.warnings else "complete"
    record["rendered"] = page.rendered
    record = cast(PageRecord, {**record, **redact_json(page.build_citation())})
    if page.description:
        record["description"] = redact_json(page.description)[:MAX_DESCRIPTION_CHARS]
    set_excerpt(record, body, page, provenance.query)
    if page.extractor:
        record["extractor"] = page.extractor
    if page.warnings:
        record["warnings"] = redact_json(page.warnings)
    return record, content


def set_excerpt(record: PageRecord, body: str, page: Page, query: str | None) -> None:
    heading, _, text = body.partition("\n")
    excerpt = find_excerpt(text.strip("\n"), query, record["title"], record.get("authors", ()))
    record["excerpt"], record["excerpt_text"] = (
        excerpt if excerpt.markdown else (heading[2:], record["title"])
    )
    record.pop("excerpt_url", None)
    if page.is_pdf:
        # `body` may be of an earlier capture, with other page breaks or none.
        page_number = find_page_number(page.text, record["excerpt"]) or 1
        record["excerpt_url"] = f"{record['url'].partition('#')[0]}#page={page_number}"
    elif not is_local_file_url(record["url"]) and (
        excerpt_url := build_fragment_url(record["url"], record["excerpt"])
    ):
        record["excerpt_url"] = excerpt_url
