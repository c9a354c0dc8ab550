"""Export of the capture log's records, for incremental compilation of a wiki.

A git merge leaves records of two branches with the same `seq`, so the export numbers each record above its
predecessor. A cursor from before the merge is exact only if the merge appended to the log that the cursor came from.
A checksum of each export proves that; without the proof, the export starts where the branches diverged.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ..errors import ErrorCode, LsearchError
from ..models.records import Record
from . import capture_log
from .catalog import RenamedFiles, open_catalog
from .index import get_index_directory
from .removal import complete_removals
lazy from .listing import resolve_run_id

_SEQ_PREFIX = re.compile(rb'\{"seq": (\d{1,18}),')
_HISTORY_FILE_NAME = "exports"
_HISTORY_ENTRY = re.compile(rb"(\d+) (\d+)\n")


@dataclass
class _LogScan:
    entries: list[tuple[int, int, int]] = field(default_factory=list[tuple[int, int, int]])
    """The exported `seq`, offset and line number of each record."""
    checksums: dict[int, int] = field(default_factory=dict[int, int])
    """By exported `seq`: the checksum of the records up to that one."""
    renumberings: list[tuple[int, int]] = field(default_factory=list[tuple[int, int]])
    """The stored and the exported `seq` of each record for which they differ."""
    invalid_line_numbers: list[int] = field(default_factory=list[int])


def export_records(
    directory: Path, since: int = 0, index_root: Path | None = None, run_id: str | None = None
) -> Iterator[Record]:
    """Yield the records after the cursor `since`, oldest first. Then raise if any line was invalid.

    With `index_root`, `path` is where the file is now, and `run_id` may be a prefix.
    """
    files = index_root and RenamedFiles(directory, index_root)
    if index_root and run_id is not None:
        with open_catalog(directory, index_root) as catalog:
            run_id = resolve_run_id(catalog, run_id)
    if index_root:
        complete_removals([directory], index_root)
    history_path = index_root and get_index_directory(directory, index_root) / _HISTORY_FILE_NAME
    with capture_log.open_for_reading(directory) as (log_file, end):
        scan, history = _scan_log(log_file, end), _read_history(history_path)
        if not _is_cursor_exact(since, scan, history):
            since = _rewind_cursor(since, scan)
        if (
            history_path
            and (last_entry := max(scan.checksums.items(), default=None))
            and last_entry not in history
        ):
            _append_history(history_path, *last_entry)
        invalid_line_numbers = scan.invalid_line_numbers
        for seq, offset, line_number in scan.entries:
            if seq <= since:
                continue
            if not (record := capture_log.read_record_at(log_file, offset)):
                invalid_line_numbers.append(line_number)
            elif run_id in (None, record["run_id"]):
                record["seq"] = seq
                if files and capture_log.is_page_record(record):
                    record["path"] = files.locate_file(record["id"], record["path"]) or record["path"]
                yield record
    if invalid_line_numbers:
        raise LsearchError(
            ErrorCode.JSON_ERROR,
            f"Line {min(invalid_line_numbers)} of {directory / capture_log.LOG_FILE_NAME} is not a record "
            f"({len(invalid_line_numbers)} invalid in total). "
            "All valid records were exported. Fix or delete the line.",
        )


def _scan_log(log_file: BinaryIO, end: int) -> _LogScan:
    """Number the records. A line that starts with a higher `seq` is not parsed, which keeps this fast."""
    scan, seq, checksum = _LogScan(), 0, 0
    seen_lines: set[int] = set()
    previous_line, previous_stored_seq = b"", 0
    for line_number, (offset, raw_line) in enumerate(capture_log.iter_lines(log_file, 0, end), 1):
        if not (line := raw_line.rstrip()):
            continue
        # Merges in both directions can repeat a line, and one of the copies may be erased.
        line_hash = hash(key := capture_log.get_record_key(line))
        if line_hash in seen_lines and capture_log.parse_record(line):
            continue
        if (seq_match := _SEQ_PREFIX.match(line)) and int(seq_match[1]) > seq and line.endswith(b"}"):
            stored_seq = int(seq_match[1])
        elif record := capture_log.parse_record(line):
            stored_seq = record["seq"]
        else:
            scan.invalid_line_numbers.append(line_number)
            continue
        if (
            previous_line
            and stored_seq <= previous_stored_seq
            and not capture_log.parse_record(previous_line)
        ):
            # Writers reuse the `seq` of a damaged line, which is no sign of a merge.
            scan.invalid_line_numbers.append(scan.entries.pop()[2])
            del scan.checksums[seq]
            seq, checksum = next(reversed(scan.checksums.items()), (0, 0))
        seen_lines.add(line_hash)
        previous_line, previous_stored_seq = line, stored_seq
        seq = max(seq + 1, stored_seq)
        scan.entries.append((seq, offset, line_number))
        checksum = scan.checksums[seq] = zlib.crc32(key, checksum)
        if stored_seq != seq:
            scan.renumberings.append((stored_seq, seq))
    return scan


def _is_cursor_exact(since: int, scan: _LogScan, history: set[tuple[int, int]]) -> bool:
    """Return whether the log starts with the records of the exports that `since` may come from."""
    export_end = min((seq for seq, _ in history if seq >= since), default=None)
    return export_end is not None and all(
        scan.checksums.get(seq) == checksum for seq, checksum in history if seq == export_end
    )


def _rewind_cursor(since: int, scan: _LogScan) -> int:
    """Return the last `seq` at or before `since` that names the same records in every merged branch."""
    for stored_seq, seq in reversed(scan.renumberings):
        if stored_seq <= since < seq:
            since = stored_seq - 1
    return since


def _read_history(path: Path | None) -> set[tuple[int, int]]:
    """Return the last `seq` and the checksum of each earlier export."""
    with suppress(OSError):
        if path:
            return {(int(seq), int(checksum)) for seq, checksum in _HISTORY_ENTRY.findall(path.read_bytes())}
    return set()


def _append_history(path: Path, seq: int, checksum: int) -> None:
    """The history is optional, so a missing or read-only state directory is no error."""
    with suppress(OSError):
        for index_directory in (path.parent.parent, path.parent):
            index_directory.mkdir(mode=0o700, exist_ok=True)
        with path.open("a") as file:
            file.write(f"{seq} {checksum}\n")
