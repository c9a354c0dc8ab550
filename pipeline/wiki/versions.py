"""Decides what a capture is: a new page, a new or known version, another URL of a page, or a page that moved."""

from collections.abc import Iterator

from ..extract.markdown.escaping import sanitize_direction
from ..models.page import Page
from ..models.records import PageOutcome, PageRecord
from . import capture_log, markdown
from .assets import get_asset_entries, list_image_urls, unlink_assets
from .capture_log import compute_sha256, replace_surrogates
from .catalog import MAX_CANDIDATES, Catalog, CatalogEntry
from .page_identity import compute_page_ids, may_be_record_of
from .record_builder import Provenance, set_excerpt
from .url_variants import get_variant_key, has_same_site, is_home_url, is_landing_url
lazy from .comparison import has_same_content  # imports the Markdown parser

_IS_LISTED = "alias_of IS NULL AND status = 'current'"
# Unrelated URLs are compared beyond their hashes only if they share a distinctive title and have enough text.
_MAX_PAGES_WITH_TITLE = 3
_MIN_COMPARED_WORDS = 150


class VersionResolver:
    """Completes one `record`. The caller must hold the directory lock."""

    def __init__(
        self, catalog: Catalog, page: Page, provenance: Provenance, record: PageRecord, body: bytes
    ) -> None:
        self._catalog, self._page, self._record, self._body = catalog, page, record, body
        self._query = provenance.query
        page_id, legacy_id = compute_page_ids(
            replace_surrogates(page.url), catalog.index_root, rendered=page.rendered
        )
        self._entry = (legacy_id != page_id and catalog.get_entry(legacy_id)) or catalog.get_entry(page_id)
        record["page_id"] = self._entry.page_id if self._entry else page_id
        record["id"] = "cap_" + compute_sha256(f"{record['page_id']}{record['sha256']}".encode())[:16]
        self._variant_key = get_variant_key(record["url"])
        self._requested_entry = self._find_redirected_entry(provenance.url)
        self._predecessor = self._find_predecessor()
        self._is_move = bool(
            self._predecessor
            and self._predecessor == self._requested_entry
            and not self._is_variant(self._predecessor)
        )

    def is_landing_page(self) -> bool:
        """Return whether a captured page redirected to a home or section page that does not continue it."""
        entry = self._requested_entry
        if (
            not (entry and is_landing_url(self._page.url, entry.url))
            or entry.sha256 == self._record["sha256"]
        ):
            return False
        # Many sites give every page the title of their home page.
        if is_home_url(self._page.url):
            return self._read_equivalent_body(entry) is None
        return entry.title != self._record["title"]

    def assign_version(self) -> bytes:
        """Set the outcome of the record, its version and its relations to other pages. Return the version's body."""
        record, entry, predecessor = self._record, self._entry, self._predecessor
        is_known_text = any(known and self._adopt_if_equivalent(known) for known in (entry, predecessor))
        original = self._find_original(is_known_text)
        if original:
            record["id"], record["alias_of"] = original.id, original.page_id
        elif not is_known_text:
            self._adopt_earlier_file()
        if predecessor and predecessor != original:
            record["previous_page_id"] = predecessor.page_id
            if self._is_move:
                record["moved_from"], record["supersedes"] = predecessor.url, predecessor.id
        if entry and entry.status != "current":
            record["previous_status"] = entry.status
        record["outcome"] = self._determine_outcome(original, is_known_text)
        if record["outcome"] == "changed" and (previous := predecessor or entry):
            record["supersedes"] = previous.id
        return self._body

    def is_known_state(self) -> bool:
        """Return whether the catalog already says all that the completed record does."""
        record, entry = self._record, self._entry
        return (
            entry is not None
            and "previous_page_id" not in record
            and (entry.id, entry.alias_of, entry.status) == (record["id"], record.get("alias_of"), "current")
        )

    def _determine_outcome(self, original: CatalogEntry | None, is_known_text: bool) -> PageOutcome:
        entry = self._entry
        if is_known_text:
            return "moved" if self._is_move else "unchanged"
        if not (previous := self._predecessor or entry):
            return "unchanged" if self._catalog.get_file_record(self._record["id"]) else "new"
        # Another URL of the article has already reported this change.
        if original and not self._is_move and (previous.alias_of or original.supersedes == previous.id):
            return "unchanged"
        return "changed"

    def _is_variant(self, entry: CatalogEntry) -> bool:
        return get_variant_key(entry.url) == self._variant_key

    def _find_redirected_entry(self, requested_url: str | None) -> CatalogEntry | None:
        if not requested_url or requested_url == self._page.url:
            return None
        entry = self._catalog.find_entry(requested_url)
        return entry if entry and entry.page_id != self._record["page_id"] else None

    def _find_predecessor(self) -> CatalogEntry | None:
        """Return the page that redirected here, or of which this URL is a known variant."""
        if (entry := self._requested_entry) and not entry.alias_of and entry.status != "moved":
            return entry
        original = self._catalog.get_entry(self._entry and self._entry.alias_of)
        if original is None or may_be_record_of(
            self._page.url, self._catalog.read_page_record(original.offset)
        ):
            return original
        # URLs that differ in a secret have one variant key, but are separate pages.
        return original if self._is_variant(original) and self._page.url == self._record["url"] else None

    def _find_original(self, is_known_text: bool) -> CatalogEntry | None:
        """Return the first page of the site that has the same text, unless that is this page."""
        for entry in self._select_site_entries("sha256 = ?", self._record["sha256"]):
            return None if entry == self._entry else entry
        # The page that this URL is an alias of may have a newer version with the same text.
        if is_known_text and not (self._entry and self._entry.alias_of):
            return None
        return next(filter(self._adopt_if_equivalent, self._iter_similar_entries()), None)

    def _iter_similar_entries(self) -> Iterator[CatalogEntry]:
        """Yield the pages whose text may be equivalent: links resolve differently under another host or path."""
        variants = self._select_site_entries("variant_key = ?", self._variant_key)
        yield from (entry for entry in variants if entry != self._entry)
        if self._body.count(b" ") >= _MIN_COMPARED_WORDS:
            namesakes = self._select_site_entries("title = ?", self._record["title"])
            if len(namesakes) <= _MAX_PAGES_WITH_TITLE:
                others = (entry for entry in namesakes if entry not in (self._entry, *variants))
                yield from filter(self._has_same_images, others)

    def _has_same_images(self, entry: CatalogEntry) -> bool:
        """The pages of a gallery differ only in their images, which the comparison of texts ignores."""
        stored_names, new_names = (
            [url.rpartition("/")[2] for url in list_image_urls(body.decode())]
            for body in (self._read_stored_body(entry) or b"", self._body)
        )
        return stored_names == new_names

    def _select_site_entries(self, condition: str, value: str) -> list[CatalogEntry]:
        entries = self._catalog.select_entries(f"{condition} AND {_IS_LISTED}", value, limit=MAX_CANDIDATES)
        return [
            entry
            for entry in entries
            if has_same_site(entry.url, self._record["url"])
            and not (self._is_move and entry == self._predecessor)
        ]

    def _adopt_earlier_file(self) -> None:
        """Share the file of a superseded version of another page of the site, unless this page has its own."""
        sql = "SELECT offset FROM file WHERE sha256 = ? AND NOT EXISTS (SELECT 1 FROM file WHERE id = ?) LIMIT ?"
        for (offset,) in self._catalog.fetch_rows(
            sql, self._record["sha256"], self._record["id"], MAX_CANDIDATES
        ):
            file_record = self._catalog.read_page_record(offset)
            if has_same_site(file_record["url"], self._record["url"]):
                self._record["id"] = file_record["id"]
                return

    def _adopt_if_equivalent(self, entry: CatalogEntry) -> bool:
        """If the version of `entry` has the same text, make the record a capture of that version."""
        record = self._record
        if entry.sha256 != record["sha256"]:
            if (stored_body := self._read_equivalent_body(entry)) is None:
                return False
            self._body = stored_body
            set_excerpt(record, stored_body.decode(), self._page, self._query)
        record["id"], record["sha256"] = entry.id, entry.sha256
        return True

    def _read_equivalent_body(self, entry: CatalogEntry) -> bytes | None:
        """Return the body of the version of `entry` if it differs from the new one only in Markdown syntax."""
        if sanitize_direction(entry.title) != self._record["title"]:
            return None
        if (stored_body := self._read_stored_body(entry)) is None:
            return None
        old_text, new_text = (content.decode().partition("\n")[2] for content in (stored_body, self._body))
        is_equivalent = has_same_content(old_text, new_text, self._record["url"], self._page.omitted_blocks)
        return stored_body if is_equivalent else None

    def _read_stored_body(self, entry: CatalogEntry) -> bytes | None:
        """Return the body of the version of `entry` without links to assets, or None unless it is as captured."""
        if not (path := self._catalog.locate_file(entry.id, entry.path)):
            return None
        try:
            stored_body = markdown.extract_body(capture_log.read_capture_file(self._catalog.directory / path))
        except OSError:
            return None
        stored_body = unlink_assets(stored_body, get_asset_entries(self._catalog.get_file_record(entry.id)))
        return stored_body if compute_sha256(stored_body) == entry.sha256 else None
