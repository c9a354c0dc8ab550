"""A run's access to its wiki directory, which must remain the one that holds the run's records."""

import os
from collections.abc import Generator
from contextlib import contextmanager

from ...pipeline.models.records import Record, RunReport
from ...pipeline.store.jobs import JobRepository
from ...pipeline.wiki.errors import WikiChangedError
from ...pipeline.wiki.receipt import write_receipt
from ...pipeline.wiki.writer import WikiWriter


class RunWiki:
    """Lives from the submission or resumption of a run to its receipt. Every method blocks."""

    def __init__(self, writer: WikiWriter, run_id: str, jobs: JobRepository) -> None:
        self.writer, self._run_id, self._jobs = writer, run_id, jobs
        self._directory_stat: os.stat_result | None = None
        self._is_checked = False
        self.last_record: Record | None = None
        """The log is append-only, so it holds all the run's records if it holds this one."""

    def create_directory(self) -> None:
        self.writer.recover_directory()
        self._directory_stat = self.writer.directory.stat()

    def reopen_directory(self, recapture: bool) -> list[int]:
        """Return the ids of the jobs whose records are lost. Without `recapture`, a loss raises `WikiChangedError`."""
        if not recapture:
            self.check_directory()
        self.create_directory()
        self.last_record, self._is_checked = None, False
        return self._find_lost_jobs() if recapture else []

    def check_directory(self) -> None:
        """Raise `WikiChangedError` unless the log exists and holds every record of the run."""
        if not self.writer.has_log() or self._find_lost_jobs():
            raise WikiChangedError(self.writer.directory, self._run_id)

    def write_receipt(self, report: RunReport) -> None:
        self._check_identity()
        write_receipt(self.writer, report)

    @contextmanager
    def lock_directory(self) -> Generator[WikiWriter]:
        """Raises `WikiChangedError` or `WikiLockedError` before anything is written."""
        try:
            with self.writer.open_for_writing():
                self._check_identity()
                # A refresh may finish many jobs before its first record, and has nothing to lose until then.
                if not (self.writer.has_record(self.last_record) if self.last_record else self._is_checked):
                    self.check_directory()
                    self._is_checked = True
                yield self.writer
        except FileNotFoundError, NotADirectoryError:
            raise WikiChangedError(self.writer.directory, self._run_id) from None

    def _check_identity(self) -> None:
        """Detect a replaced directory, which the log cannot show before the run's first record."""
        current_stat = self.writer.directory.stat() if self.writer.has_log() else None
        self._directory_stat = self._directory_stat or current_stat
        if not (
            current_stat and self._directory_stat and os.path.samestat(self._directory_stat, current_stat)
        ):
            raise WikiChangedError(self.writer.directory, self._run_id)

    def _find_lost_jobs(self) -> list[int]:
        recorded_items = self._jobs.list_recorded_items(self._run_id)
        stored_items = {record["item"] for record in self.writer.get_run_records(self._run_id)}
        return [job_id for job_id, item_id in recorded_items if item_id not in stored_items]
