"""SQLite indexes of a wiki directory. They are stored in the state directory and can be rebuilt from the log."""

import errno
import fcntl
import os
import sqlite3
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ..errors import ErrorCode, LsearchError
from ..models.records import Record
from .capture_log import LOG_FILE_NAME, LogCheckpoint, compute_sha256, iter_lines, parse_record
from .sqlite_erasure import erase_unused_space

_WIKI_PATH_FILE_NAME = "folder"
_BATCH_LINE_COUNT = 10_000

type RecordIndexer = Callable[[sqlite3.Connection, int, Record], None]


def list_indexed_directories(index_root: Path) -> list[Path]:
    """Return the wiki directories that have an index under `index_root` and still exist."""
    directories = (
        Path(os.fsdecode(path_file.read_bytes()))
        for path_file in index_root.glob(f"*/{_WIKI_PATH_FILE_NAME}")
    )
    return sorted(
        directory
        for directory in directories
        if directory.is_absolute() and os.access(directory / LOG_FILE_NAME, os.R_OK)
    )


def get_index_directory(directory: Path, index_root: Path) -> Path:
    return index_root / compute_sha256(os.fsencode(directory.resolve()))[:16]


def ensure_index_directory(directory: Path, index_root: Path) -> Path:
    """Return the private directory for the indexes of `directory`, creating it if necessary."""
    encoded_path = os.fsencode(directory.resolve())
    index_directory = get_index_directory(directory, index_root)
    index_root.mkdir(mode=0o700, parents=True, exist_ok=True)
    index_directory.mkdir(mode=0o700, exist_ok=True)
    path_file = index_directory / _WIKI_PATH_FILE_NAME
    if not path_file.exists() or path_file.read_bytes() != encoded_path:
        path_file.touch(0o600)
        path_file.write_bytes(encoded_path)
    return index_directory


class LogIndex:
    """A SQLite index of the capture log. Queries of all processes take turns."""

    def __init__(
        self,
        directory: Path,
        index_root: Path,
        schema: str,
        index_record: RecordIndexer,
        on_rebuild: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        """`on_rebuild` is called after the log has been indexed from its start."""
        self._on_rebuild = on_rebuild
        self.directory, self.index_root = directory, index_root
        # The file name is a hash of the schema, so another version of lsearch never opens this file.
        self.path = (
            ensure_index_directory(directory, index_root) / f"{compute_sha256(schema.encode())[:16]}.db"
        )
        self._schema = schema
        self._index_record = index_record
        self._connection: sqlite3.Connection | None = None

    def run_query[T](self, log_file: BinaryIO, end: int, query: Callable[[sqlite3.Connection], T]) -> T:
        """Index the log up to offset `end`, then return the result of `query`. A corrupt index is rebuilt."""
        with self._lock_index():
            try:
                with _convert_disk_errors():
                    return query(self._sync_with_log(log_file, end))
            except sqlite3.DatabaseError:
                self._delete_database()
            with _convert_disk_errors():
                return query(self._sync_with_log(log_file, end))

    def run_repeat_query[T](
        self, log_file: BinaryIO, end: int, query: Callable[[sqlite3.Connection], T]
    ) -> T:
        """Like `run_query`, and faster if that was already called with the same `log_file` and `end`."""
        if self._connection:
            with suppress(sqlite3.DatabaseError):
                return query(self._connection)
        return self.run_query(log_file, end, query)

    @contextmanager
    def edit_with_log(self, log_file: BinaryIO) -> Generator[None]:
        """Enclose an edit of the log that moves no line. The caller updates the index with `erase_rows`."""
        with self._lock_index(), closing(self), _convert_disk_errors():
            try:
                checkpoint = self._read_checkpoint()
            except sqlite3.DatabaseError:
                checkpoint = LogCheckpoint()
            if not checkpoint.is_valid_for(log_file):
                self._delete_database()
            yield
            if self._connection and checkpoint.offset:
                with self._connection:
                    self._write_checkpoint(LogCheckpoint.from_log(log_file, checkpoint.offset))
                # The checkpoint then covers the removal's record, so it is invalid if git undoes the removal.
                self._sync_with_log(log_file, os.fstat(log_file.fileno()).st_size)

    def erase_rows(self, delete_rows: Callable[[sqlite3.Connection], bool]) -> None:
        """Run `delete_rows`, and leave no copy of them. If it returns False, delete the whole index."""
        with suppress(sqlite3.DatabaseError):
            if connection := self._connection:
                with connection:
                    is_deleted = delete_rows(connection)
                if is_deleted:
                    erase_unused_space(connection)
                    return
        self._delete_database()

    def _read_checkpoint(self) -> LogCheckpoint:
        return LogCheckpoint(*self._open_connection().execute("SELECT * FROM position").fetchone() or ())

    def _write_checkpoint(self, checkpoint: LogCheckpoint) -> None:
        assert self._connection
        self._connection.execute("DELETE FROM position")
        self._connection.execute("INSERT INTO position VALUES (?, ?, ?, ?, ?)", checkpoint)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _lock_index(self) -> Generator[None]:
        if not self.path.exists():
            ensure_index_directory(
                self.directory, self.index_root
            )  # The state directory may have been deleted.
        descriptor = os.open(f"{self.path}.lock", os.O_RDONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _sync_with_log(self, log_file: BinaryIO, end: int) -> sqlite3.Connection:
        connection, checkpoint = self._open_connection(), self._read_checkpoint()
        if checkpoint.offset and not checkpoint.is_valid_for(log_file):
            self._delete_database()
            connection, checkpoint = self._open_connection(), LogCheckpoint()
        new_lines = iter_lines(log_file, checkpoint.offset, end)
        while batch := list(islice(new_lines, _BATCH_LINE_COUNT)):
            with connection:
                for offset, line in batch:
                    if record := parse_record(line):
                        if checkpoint.offset and _is_unapplied_removal(connection, record):
                            raise sqlite3.DatabaseError("Indexed lines were erased.")  # Forces a rebuild.
                        self._index_record(connection, offset, record)
                self._write_checkpoint(LogCheckpoint.from_log(log_file, batch[-1][0] + len(batch[-1][1])))
        if self._on_rebuild and not checkpoint.offset:
            with connection:
                self._on_rebuild(connection)
        return connection

    def _open_connection(self) -> sqlite3.Connection:
        if self._connection and not self.path.exists():
            self.close()
        if self._connection is None:
            self.path.touch(0o600)
            self._connection = sqlite3.connect(self.path, check_same_thread=False)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;"
                "PRAGMA secure_delete = ON; BEGIN;"
                "CREATE TABLE IF NOT EXISTS position (offset, size, inode, modified, ends);"
                f"{self._schema} COMMIT;"
            )
        return self._connection

    def _delete_database(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)


def _is_unapplied_removal(connection: sqlite3.Connection, record: Record) -> bool:
    """Return whether `record` removes a page that the index still has, as when another machine removed it."""
    sql = "SELECT 1 FROM page WHERE page_id = ?"
    return "removed_ids" in record and bool(connection.execute(sql, [str(record.get("page_id"))]).fetchone())


def delete_other_indexes(*indexes: LogIndex) -> None:
    """Delete the indexes of the same wiki directory that other releases of lsearch built."""
    names = tuple(index.path.name for index in indexes)
    for path in indexes[0].path.parent.glob("*.db*"):
        if not path.name.startswith(names):
            path.unlink(missing_ok=True)


def delete_orphaned_indexes(index_root: Path) -> None:
    """Delete the indexes of paths that have no log now. Those of a renamed wiki directory still hold its text."""
    for path_file in index_root.glob(f"*/{_WIKI_PATH_FILE_NAME}"):
        encoded_path = path_file.read_bytes()
        if encoded_path and not os.path.exists(Path(os.fsdecode(encoded_path), LOG_FILE_NAME)):
            for path in path_file.parent.glob("*.db*"):
                path.unlink(missing_ok=True)


@contextmanager
def convert_index_errors(index_root: Path) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise LsearchError(
            ErrorCode.IO_ERROR,
            f"The index in {index_root} cannot be written: {error.strerror}. Fix the cause and retry.",
        ) from error


@contextmanager
def _convert_disk_errors() -> Generator[None]:
    """Convert SQLite's disk-full and I/O errors to OSError, as raised for the wiki's own files."""
    try:
        yield
    except sqlite3.OperationalError as error:
        errno_by_sqlite_code = {sqlite3.SQLITE_FULL: errno.ENOSPC, sqlite3.SQLITE_IOERR: errno.EIO}
        errno_by_sqlite_code |= {sqlite3.SQLITE_CANTOPEN: errno.EACCES}
        if error_number := errno_by_sqlite_code.get(error.sqlite_errorcode & 0xFF):
            raise OSError(error_number, f"{error} (wiki index in the state directory)") from error
        raise
