"""The capture log `_captures.jsonl`, which is the wiki's source of truth, and its crash-safe write protocol.

A capture is written in three steps under the directory lock: write the Markdown to a hidden pending file,
append the record, and rename the pending file. The append is the commit point: the next writer renames a
pending file that has a record, and deletes one that has none.
"""

import fcntl
import hashlib
import io
import json
import os
import re
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeGuard, cast

from ..errors import ErrorCode, LsearchError
from ..models.records import PageRecord, Record
from .errors import WikiLockedError

LOG_FILE_NAME = "_captures.jsonl"
PENDING_FILE_NAME = ".lsearch-pending"
STORED_OUTCOMES = ("new", "changed", "unchanged", "moved")
LOCK_TIMEOUT_SECONDS = 0.5

_LINE_JOURNAL_NAME = ".lsearch-erasure"
_LOCK_POLL_SECONDS = 0.005
_JOURNAL_ENTRY = re.compile(rb"^(\d{1,15}) (.+)$", re.M)
_ITEM_FIELDS = re.compile(rb', "run_id": "[^"]*", "item": "[^"]*"')
_RECORD_PREFIX = b'{"seq": '
_FILE_NAME = re.compile(r"[^/\\\x00.][^/\\\x00]*\.md")
_PAGE_RECORD_KEYS = (
    "path", "id", "page_id", "url", "title", "excerpt", "captured_at", "sha256", "file_sha256",
)  # fmt: skip
# JSON allows these characters unescaped, but YAML does not, or line readers and terminals interpret them.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BLOCK_BYTES = 4096
_TOKEN_BATCH_SIZE = 4096


def compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def compute_page_id(page_key: str) -> str:
    return compute_sha256(page_key.encode())[:16]


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which page scripts can produce and UTF-8 cannot encode, with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_json(value: object) -> str:
    """Serialize `value` as JSON that is also valid YAML, leaving printable non-ASCII text unescaped."""
    return _escape_unprintable(json.dumps(value, ensure_ascii=False))


def encode_json_file(value: object) -> bytes:
    """Like `to_json`, but indented. Encodes in batches, as `json.dumps` peaks at ten times the output size."""
    tokens = json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value)
    content = io.BytesIO()
    while text := "".join(islice(tokens, _TOKEN_BATCH_SIZE)):
        content.write(_escape_unprintable(text).encode())
    content.write(b"\n")
    return content.getvalue()


def _escape_unprintable(json_text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", replace_surrogates(json_text))


def is_capture_file_name(path: object) -> bool:
    """Return whether `path` names a Markdown file directly in the wiki directory.

    Logs and receipts are copied along with a wiki, so their paths are untrusted.
    """
    return (
        isinstance(path, str)
        and bool(_FILE_NAME.fullmatch(path))
        and len(replace_surrogates(path).encode()) < 256
    )


def is_capture_path(path: object) -> bool:
    """Like `is_capture_file_name`, but also true in a subdirectory. Only `FileLocator` may resolve such a path."""
    if not isinstance(path, str):
        return False
    *parents, name = path.split("/")
    return is_capture_file_name(name) and all(is_capture_file_name(f"{parent}.md") for parent in parents)


def is_page_record(record: Record) -> TypeGuard[PageRecord]:
    return record["outcome"] in STORED_OUTCOMES


def parse_record(line: bytes) -> Record | None:
    """Return the record on `line`, or None for any other content, such as a merge conflict marker."""
    try:
        value = json.loads(line, parse_constant=int)  # Rejects NaN.
        if b"\\ud" in line.lower():
            json.dumps(value, ensure_ascii=False).encode()  # Rejects a lone surrogate.
    except ValueError, RecursionError:
        return None
    if not isinstance(value, dict):
        return None
    fields = cast("dict[str, object]", value)
    is_stored = fields.get("outcome") in STORED_OUTCOMES
    string_keys = ("outcome", "run_id", "item", *(_PAGE_RECORD_KEYS if is_stored else ()))
    has_valid_seq = isinstance(seq := fields.get("seq"), int) and 0 < seq < 1 << 53
    if not has_valid_seq or not all(isinstance(fields.get(key), str) for key in string_keys):
        return None
    has_valid_path = is_capture_path(fields["path"]) if is_stored else fields.get("path") is None
    return cast(Record, fields) if has_valid_path else None


def read_capture_file(path: Path) -> bytes:
    """Return the content with LF line endings. A capture has no CR, but a git checkout may add them."""
    return path.read_bytes().replace(b"\r\n", b"\n")


@contextmanager
def lock_directory(
    directory: Path, mode: int = fcntl.LOCK_EX, deadline: float | None = None
) -> Generator[None]:
    """Lock `directory` itself: this needs no lock file, and the OS releases the lock when its process exits.

    Raises `WikiLockedError` at `deadline`, a value of `time.monotonic`.
    """
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        while True:
            try:
                fcntl.flock(descriptor, mode if deadline is None else mode | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if deadline is None or time.monotonic() >= deadline:
                    raise WikiLockedError(directory) from None
                time.sleep(_LOCK_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def open_for_reading(
    directory: Path, lock_timeout: float = LOCK_TIMEOUT_SECONDS
) -> Generator[tuple[BinaryIO, int]]:
    """Yield the log file and the end offset of its last complete capture. Does not block writers while open."""
    try:
        with ExitStack() as stack:
            # A writer that exceeds the timeout is stalled, and its partial write is excluded as after a crash.
            with suppress(WikiLockedError):
                stack.enter_context(lock_directory(directory, fcntl.LOCK_SH, time.monotonic() + lock_timeout))
            log_file = (directory / LOG_FILE_NAME).open("rb")
            start, line = _read_last_line(log_file)
            is_incomplete = _is_truncated_record(line) or _get_pending_target_name(directory, line)
    except FileNotFoundError, NotADirectoryError:
        raise LsearchError(
            ErrorCode.IO_ERROR,
            f"{directory} holds no captures ({LOG_FILE_NAME} does not exist). Specify the wiki directory with --out.",
        ) from None
    except OSError as error:
        raise LsearchError(
            ErrorCode.IO_ERROR, f"{directory} cannot be read: {error.strerror}. Check its permissions."
        ) from None
    with log_file:
        yield log_file, start if is_incomplete else start + len(line)


def iter_lines(log_file: BinaryIO, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield `(offset, line)` for each line between the offsets `start` and `end`."""
    log_file.seek(start)
    while start < end and (line := log_file.readline()):
        yield start, line
        start += len(line)


def scan_run_records(
    directory: Path, run_id: str, lock_timeout: float = LOCK_TIMEOUT_SECONDS
) -> list[Record]:
    """Return the records of a run by reading the whole log."""
    encoded_run_id = to_json(run_id).encode()
    with open_for_reading(directory, lock_timeout) as (log_file, end):
        records = (parse_record(line) for _, line in iter_lines(log_file, 0, end) if encoded_run_id in line)
        return [record for record in records if record and record["run_id"] == run_id]


def read_record_at(log_file: BinaryIO, offset: int) -> Record | None:
    log_file.seek(offset)
    return parse_record(log_file.readline())


def recover_interrupted_write(directory: Path, log_file: BinaryIO) -> None:
    """Complete or roll back the capture of a crashed writer. The caller must hold the directory lock."""
    replay_line_journal(directory, log_file)
    start, line = _read_last_line(log_file)
    if _is_truncated_record(line):
        os.ftruncate(log_file.fileno(), start)
    elif line and not line.endswith(b"\n"):
        _write_and_sync(directory, log_file.fileno(), b"\n")
    if file_name := _get_pending_target_name(directory, line):
        (directory / PENDING_FILE_NAME).rename(directory / file_name)
    (directory / PENDING_FILE_NAME).unlink(missing_ok=True)


def append_record(directory: Path, log_file: BinaryIO, record: Record, content: bytes | None = None) -> None:
    """Append `record` and create its file from `content`, or fail and leave neither.

    The caller must hold the directory lock.
    """
    original_size = os.fstat(log_file.fileno()).st_size
    try:
        if content is not None:
            write_pending_file(directory, content)
        _write_and_sync(directory, log_file.fileno(), to_json(record).encode() + b"\n")
        log_file.seek(
            0, os.SEEK_END
        )  # The write has moved the descriptor, which invalidates the read buffer.
        if content is not None and is_page_record(record):
            (directory / PENDING_FILE_NAME).rename(directory / record["path"])
    except OSError:
        os.ftruncate(log_file.fileno(), original_size)
        with suppress(OSError):
            (directory / PENDING_FILE_NAME).unlink()
        raise


def write_line_journal(directory: Path, log_file: BinaryIO, records: Mapping[int, Record]) -> None:
    """Prepare to replace the line at each offset with a shorter record. The caller must hold the directory lock.

    A line keeps its length, so no offset changes. The journal repairs a line that a crash leaves half-written.
    """
    entries: list[bytes] = []
    for offset, record in records.items():
        log_file.seek(offset)
        length = len(log_file.readline().rstrip(b"\r\n"))
        if len(line := to_json(record).encode()) > length:
            raise LsearchError(
                ErrorCode.JSON_ERROR,
                f"Record {record['seq']} of {directory / LOG_FILE_NAME} lacks its hashes. Delete that line.",
            )
        entries.append(b"%d %b}\n" % (offset, line[:-1].ljust(length - 1)))
    write_file_atomically(directory / _LINE_JOURNAL_NAME, b"".join(entries))


def has_line_journal(directory: Path) -> bool:
    return os.path.isfile(directory / _LINE_JOURNAL_NAME)


def replay_line_journal(directory: Path, locked_log: BinaryIO) -> None:
    """Skips a line that has moved, since git may have replaced the log after a crash."""
    if not has_line_journal(directory):
        return
    # `locked_log` can only append.
    with open(directory / LOG_FILE_NAME, "r+b") as log_file:
        for offset, line in _JOURNAL_ENTRY.findall((directory / _LINE_JOURNAL_NAME).read_bytes()):
            log_file.seek(int(offset))
            old_line = log_file.readline().rstrip(b"\r\n")
            records = filter(None, map(parse_record, (old_line, line)))  # A half-written line is no record.
            if len(old_line) == len(line) and len({(item["run_id"], item["item"]) for item in records}) == 1:
                log_file.seek(int(offset))
                log_file.write(line)
        log_file.flush()
        os.fsync(log_file.fileno())
    (directory / _LINE_JOURNAL_NAME).unlink()
    locked_log.seek(0, os.SEEK_END)  # Discards the old lines in its read buffer.


def get_record_key(line: bytes) -> bytes:
    """Return the part of a log line that identifies its record, and that a removal does not change."""
    item = _ITEM_FIELDS.search(line)
    return line[: line.find(b",")] + item[0] if item else line


def write_pending_file(directory: Path, content: bytes | bytearray, name: str = PENDING_FILE_NAME) -> Path:
    descriptor = os.open(directory / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        _write_and_sync(directory, descriptor, content)
    finally:
        os.close(descriptor)
    return directory / name


def write_file_atomically(
    path: Path, content: bytes | bytearray, pending_name: str = PENDING_FILE_NAME
) -> None:
    """Create or replace `path`, and create its directory. Concurrent writers need distinct `pending_name`s."""
    path.parent.mkdir(exist_ok=True)
    pending_path = path.with_name(pending_name)
    pending_path.unlink(missing_ok=True)
    try:
        write_pending_file(path.parent, content, pending_name).replace(path)
    finally:
        pending_path.unlink(missing_ok=True)


class LogCheckpoint(NamedTuple):
    """The offset that an index has reached, with metadata to distinguish an appended log from a replaced one."""

    offset: int = 0
    size: int = 0
    inode: str = ""
    modified_ns: int = 0
    boundary_hash: str = ""

    @classmethod
    def from_log(cls, log_file: BinaryIO, offset: int) -> LogCheckpoint:
        file_stat = os.fstat(log_file.fileno())
        block_size = min(offset, _BLOCK_BYTES)
        first_block = os.pread(log_file.fileno(), block_size, 0)
        last_block = os.pread(log_file.fileno(), block_size, offset - block_size)
        boundary_hash = compute_sha256(first_block + last_block)
        return cls(offset, file_stat.st_size, str(file_stat.st_ino), file_stat.st_mtime_ns, boundary_hash)

    def is_valid_for(self, log_file: BinaryIO) -> bool:
        current = LogCheckpoint.from_log(log_file, self.offset)
        is_edited = current.size == self.size and current.modified_ns != self.modified_ns
        return (current.inode, current.boundary_hash) == (self.inode, self.boundary_hash) and not is_edited


def _write_and_sync(directory: Path, descriptor: int, data: bytes | bytearray) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        os.fsync(descriptor)
    except OSError as error:
        error.filename = str(directory)  # The error has no path, and the user needs one to identify the disk.
        raise


def _read_last_line(log_file: BinaryIO) -> tuple[int, bytes]:
    size = os.fstat(log_file.fileno()).st_size
    read_size = _BLOCK_BYTES
    while True:
        start = max(0, size - read_size)
        tail = os.pread(log_file.fileno(), size - start, start)
        line_start = tail.rfind(b"\n", 0, -1) + 1
        if line_start or not start:
            return start + line_start, tail[line_start:]
        read_size *= 4


def _is_truncated_record(line: bytes) -> bool:
    """Return whether `line` is an incomplete record. After a power failure it may consist of NUL bytes."""
    has_record_prefix = _RECORD_PREFIX.startswith(line.rstrip(b"\0")[: len(_RECORD_PREFIX)])
    return bool(line) and not line.endswith(b"\n") and has_record_prefix and parse_record(line) is None


def _get_pending_target_name(directory: Path, line: bytes) -> str | None:
    """Return the final name of the pending file if `line` is its record, else None."""
    pending_path = directory / PENDING_FILE_NAME
    record = parse_record(line) if pending_path.is_file() else None
    if record is None or not is_page_record(record) or not is_capture_file_name(record["path"]):
        return None
    if os.path.lexists(directory / record["path"]):
        return None
    return record["path"] if compute_sha256(pending_path.read_bytes()) == record["file_sha256"] else None
