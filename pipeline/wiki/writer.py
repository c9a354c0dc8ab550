"""The wiki writer: it locks the directory, and appends one record for each capture."""

import os
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Self

from ..errors import ErrorCode, LsearchError
from ..models.assets import PageAssets
from ..models.page import Page
from ..models.records import Failure, FailureOutcome, Record
from . import capture_log
from .asset_versions import attach_assets
from .assets import delete_pending_asset
from .catalog import Catalog, create_catalog_index
from .errors import WikiLockedError
from .file_locator import FileLocator
from .git_attributes import ensure_git_attributes
from .index import LogIndex, ensure_index_directory
from .page_identity import compute_page_ids
from .page_status import build_landing_page_error, mark_if_gone
from .record_builder import Provenance as Provenance
from .record_builder import build_base_record, build_capture_record
from .redaction import redact_json
from .removed_pages import REMOVED_FAILURE, load_removed_pages
from .tags import add_file_tags, assign_tags
from .version_files import assign_file
from .versions import VersionResolver
lazy from .erasure import erase_articles


class WikiWriter:
    """Writes to a wiki directory. Safe for concurrent use by any number of threads and processes."""

    def __init__(
        self, directory: Path, index_root: Path, *, creates_on_write: bool = True, lock_timeout: float = 60
    ) -> None:
        """Without `creates_on_write`, only `recover_directory` creates the directory and the log."""
        self._creates_on_write, self._lock_timeout = creates_on_write, lock_timeout
        self.directory = directory.absolute()
        self._index_root = index_root
        self._index: LogIndex | None = None
        self._locator = FileLocator(self.directory)
        self._lock = threading.RLock()
        self._locked_log: BinaryIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            if self._index:
                self._index.close()

    def recover_directory(self) -> None:
        """Create the directory, check that it is writable, and complete or roll back an interrupted write."""
        try:
            self._create_log()
            ensure_index_directory(self.directory, self._index_root)
            # If the directory is locked, the first write recovers it.
            with suppress(WikiLockedError), self.open_for_writing():
                ensure_git_attributes(self.directory)
                capture_log.write_pending_file(self.directory, b"").unlink()
                delete_pending_asset(self.directory)
                self.complete_removals()
        except OSError as error:
            cause = "a file with that name exists" if isinstance(error, FileExistsError) else error.strerror
            raise LsearchError(
                ErrorCode.IO_ERROR,
                f"{error.filename or self.directory} cannot be written: {cause}. "
                "Fix the cause, or specify another directory with --out.",
            ) from error

    def store_page(self, page: Page, provenance: Provenance, assets: PageAssets | None = None) -> Record:
        """Append a capture record for `page`, and write its file unless this version already has one."""
        record, body = build_capture_record(page, provenance)
        with self.open_for_writing() as log_file:
            catalog = self.get_catalog(log_file)
            if existing_record := catalog.get_item_record(record):
                add_file_tags(self.directory, existing_record, provenance.tags)
                return existing_record
            if self._find_removal_markers(catalog, page):
                if provenance.is_refresh or not provenance.is_named:
                    return self.record_failure("skipped", REMOVED_FAILURE, replace(provenance, url=page.url))
                self.complete_removals()
                for marker in self._find_removal_markers(catalog := self.get_catalog(log_file), page):
                    marker.unlink(missing_ok=True)
            resolver = VersionResolver(catalog, page, provenance, record, body)
            if resolver.is_landing_page():
                return self.record_failure("failed", build_landing_page_error(record["url"]), provenance)
            body = attach_assets(catalog, record, page, assets, body, resolver.assign_version())
            assign_tags(catalog, record, provenance.tags)
            content = assign_file(catalog, record, body)
            if provenance.is_refresh and resolver.is_known_state():
                record["outcome"] = "unchanged"
                return record
            record["seq"] = catalog.get_last_seq() + 1
            capture_log.append_record(self.directory, log_file, record, content)
            add_file_tags(self.directory, record, provenance.tags)
        return record

    def record_failure(self, outcome: FailureOutcome, error: Failure, provenance: Provenance) -> Record:
        """Append a record for an item that produced no page."""
        record = build_base_record(outcome, provenance.url, provenance)
        record["error"] = redact_json(error)
        with self.open_for_writing() as log_file:
            catalog = self.get_catalog(log_file)
            if existing_record := catalog.get_item_record(record):
                return existing_record
            record = mark_if_gone(catalog, record, provenance)
            if record["outcome"] != "unchanged":
                record["seq"] = catalog.get_last_seq() + 1
                capture_log.append_record(self.directory, log_file, record)
        return record

    def complete_removals(self) -> None:
        """Erase what a crash or a git merge has left of removed pages."""
        if load_removed_pages(self.directory):
            with self.open_for_writing() as log_file:
                erase_articles(self.get_catalog(log_file), log_file, [])

    def has_log(self) -> bool:
        return os.path.isfile(self.directory / capture_log.LOG_FILE_NAME)

    def has_record(self, record: Record) -> bool:
        with self.open_for_writing() as log_file:
            return self.get_catalog(log_file).get_item_record(record) is not None

    def is_locked(self) -> bool:
        """Return whether another writer or reader holds the directory lock. Does not wait."""
        try:
            with suppress(OSError), capture_log.lock_directory(self.directory, deadline=0):
                pass
        except WikiLockedError:
            return True
        return False

    def get_run_records(self, run_id: str) -> list[Record]:
        """Never creates the directory, and works while another process holds its lock."""
        if not self.has_log():
            return []
        try:
            with self.open_for_writing(capture_log.LOCK_TIMEOUT_SECONDS) as log_file:
                return self.get_catalog(log_file).list_run_records(run_id)
        except WikiLockedError:
            return capture_log.scan_run_records(self.directory, run_id, lock_timeout=0)

    @contextmanager
    def open_for_writing(self, lock_timeout: float | None = None) -> Generator[BinaryIO]:
        """Lock the directory and yield the recovered log, reopened each time because git may replace it.

        Reentrant. Raises `WikiLockedError` if another process holds the lock for `lock_timeout` seconds.
        """
        # The deadline precedes the thread lock, so that the timeouts of waiting threads do not add up.
        deadline = time.monotonic() + (lock_timeout or self._lock_timeout)
        with self._lock:
            if self._locked_log:
                yield self._locked_log
                return
            if self._creates_on_write:
                self._create_log()
            with (
                capture_log.lock_directory(self.directory, deadline=deadline),
                open(self.directory / capture_log.LOG_FILE_NAME, "a+b", opener=_open_existing) as log_file,
            ):
                capture_log.recover_interrupted_write(self.directory, log_file)
                self._locked_log = log_file
                try:
                    yield log_file
                finally:
                    self._locked_log = None

    def _find_removal_markers(self, catalog: Catalog, page: Page) -> set[Path]:
        """A variant of a removed URL that the wiki holds as a separate page is not removed."""
        if not (removed_pages := load_removed_pages(self.directory)):
            return set()
        url = capture_log.replace_surrogates(page.url)
        markers = removed_pages.list_markers(compute_page_ids(url, self._index_root, rendered=page.rendered))
        return {*markers, *(() if catalog.find_entry(url) else removed_pages.list_url_markers(url))}

    def _create_log(self) -> None:
        if not self.has_log():
            self.directory.mkdir(parents=True, exist_ok=True)
            (self.directory / capture_log.LOG_FILE_NAME).touch()

    def get_catalog(self, log_file: BinaryIO) -> Catalog:
        """Return the catalog of the log as it is now."""
        self._index = self._index or create_catalog_index(self.directory, self._index_root)
        return Catalog(self._index, log_file, os.fstat(log_file.fileno()).st_size, self._locator)


def _open_existing(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)
