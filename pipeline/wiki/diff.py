"""The difference between the last two versions of a page."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import Match, SequenceMatcher
from pathlib import Path

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..extract.markdown.page_markers import remove_page_markers
from ..models.records import DiffResult, PageRecord, PageVersion
from ..url_secrets import PLACEHOLDER
from ..urls import get_host, get_page_key, normalize_web_url, redact_url
from . import capture_log
from .catalog import RenamedFiles, get_text_field
from .local_file_urls import build_local_file_url, is_local_file_url
from .markdown import extract_body
from .page_identity import compute_page_ids, may_be_record_of

_WINDOW_LINES = 500
_REDACTED_VALUE = re.compile(rf"=(&|#|$)|{PLACEHOLDER}")


def diff_page_versions(
    directories: Path | Iterable[Path], source: str | Path, index_root: Path
) -> DiffResult:
    """Compare the last two versions of a URL or a local file, in the directory that captured it most recently."""
    url = str(source) if isinstance(source, Path) or is_local_file_url(source) else normalize_web_url(source)
    histories = [
        (directory, records)
        for directory in ([directories] if isinstance(directories, Path) else directories)
        if (
            records := _read_page_history(
                directory,
                build_local_file_url(source, directory) if isinstance(source, Path) else url,
                index_root,
            )
        )
    ]
    if not histories:
        raise LsearchError(
            ErrorCode.TARGET_NOT_FOUND,
            f"{redact_url(url)} has not been captured. Capture it first, or specify its directory with --out.",
        )
    directory, records = max(histories, key=lambda history: history[1][-1]["captured_at"])
    versions = [
        record
        for index, record in enumerate(records)
        if index == 0 or records[index - 1]["id"] != record["id"]
    ]
    files = RenamedFiles(directory, index_root)
    for version in versions[-2:]:
        version["path"] = _locate_version(files, version)
    old, new = versions[-2] if len(versions) > 1 else None, versions[-1]
    diff_lines = (
        _format_unified_diff(
            _read_body_lines(directory, old), _read_body_lines(directory, new), old["path"], new["path"]
        )
        if old
        else ()
    )
    return {
        "url": records[-1]["url"],
        "changed": old is not None,
        "versions": len(versions),
        "old": _describe_version(directory, old) if old else None,
        "new": _describe_version(directory, new),
        "diff": "".join(diff_lines),
    }


class _BisectingMatcher(SequenceMatcher[str]):
    """Prefers a match near the middle of a long text; always taking the first longest one is quadratic."""

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        longest = super().find_longest_match(alo, ahi, blo, bhi)
        if ahi is None or ahi - alo <= 2 * _WINDOW_LINES:
            return longest
        start = (alo + ahi - _WINDOW_LINES) // 2
        middle_match = super().find_longest_match(start, start + _WINDOW_LINES, blo, bhi)
        return middle_match if 2 * middle_match.size > longest.size else longest


def _format_unified_diff(old: list[str], new: list[str], old_name: str, new_name: str) -> Iterator[str]:
    """Equivalent to `difflib.unified_diff`, which does not accept a custom matcher."""

    def format_range(start: int, end: int) -> str:
        return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"

    for hunk_index, hunk in enumerate(_BisectingMatcher(None, old, new).get_grouped_opcodes()):
        if hunk_index == 0:
            yield f"--- {old_name}\n+++ {new_name}\n"
        yield f"@@ -{format_range(hunk[0][1], hunk[-1][2])} +{format_range(hunk[0][3], hunk[-1][4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in hunk:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_start:old_end])
            yield from (f"+{line}" for line in new[new_start:new_end] if tag != "equal")


def _read_page_history(directory: Path, url: str, index_root: Path) -> list[PageRecord]:
    """Return the records of the page that most recently had `url` as its final or requested URL."""
    redacted_url = redact_url(url)
    last_segment = re.split(r"[?;]", get_page_key(redacted_url))[0].rpartition("/")[2].encode()
    host_bytes = get_host(url).encode()
    with capture_log.open_for_reading(directory) as (log_file, end):

        def read_records_containing(*substrings: bytes) -> list[PageRecord]:
            # A substring test is much faster than parsing every line.
            lines = (
                line
                for _, line in capture_log.iter_lines(log_file, 0, end)
                if substrings[0] in line and substrings[-1] in line
            )
            return [
                record
                for record in map(capture_log.parse_record, lines)
                if record and capture_log.is_page_record(record)
            ]

        def read_page_records(page_id: str) -> list[PageRecord]:
            return _follow_history(page_id, lambda other_id: read_records_containing(other_id.encode()))

        for page_id in dict.fromkeys(compute_page_ids(url, index_root, rendered=True)):
            if history := read_page_records(page_id):
                return history
        matches = [
            record
            for record in read_records_containing(last_segment, host_bytes)
            if may_be_record_of(url, record)
        ]
        texts_by_page = {record["page_id"]: record["id"] for record in matches}
        if len(set(texts_by_page.values())) > 1 and (redacted_url != url or _REDACTED_VALUE.search(url)):
            raise InvalidArgumentError(
                f"{redacted_url} matches {len(texts_by_page)} pages whose URLs differ only in a secret value. "
                "Specify the complete URL of the page, as it was after any redirect."
            )
        return read_page_records(matches[-1]["page_id"]) if matches else []


def _follow_history(page_id: str, read_mentions: Callable[[str], list[PageRecord]]) -> list[PageRecord]:
    """Return the versions of a page from before and after it moved. `read_mentions` finds an id in any key."""
    mentions = read_mentions(page_id)
    history = [record for record in mentions if record["page_id"] == page_id]
    if not history:
        return []
    visited_ids = {page_id}
    while True:
        # The latest record of a page may make it an alias, or a later record may replace it.
        latest = next(record for record in reversed(mentions) if page_id in _list_page_ids(record))
        next_id = latest["page_id"] if latest["page_id"] != page_id else get_text_field(latest, "alias_of")
        if next_id is None or next_id in visited_ids:
            break
        mentions = read_mentions(next_id)
        if not (records := [record for record in mentions if record["page_id"] == next_id]):
            break
        page_id, history = next_id, records
        visited_ids.add(page_id)
    visited_ids = {page_id}
    while (page_id := get_text_field(history[0], "previous_page_id") or page_id) not in visited_ids:
        visited_ids.add(page_id)
        first_seq = history[0]["seq"]
        history[:0] = (
            record
            for record in read_mentions(page_id)
            if record["page_id"] == page_id and record["seq"] < first_seq
        )
    return history


def _list_page_ids(record: PageRecord) -> tuple[str, str | None]:
    return record["page_id"], get_text_field(record, "previous_page_id")


def _locate_version(files: RenamedFiles, record: PageRecord) -> str:
    """Return the path that the file has now, or else its recorded name."""
    return files.locate_file(record["id"], record["path"]) or record["path"].rpartition("/")[2]


def _describe_version(directory: Path, record: PageRecord) -> PageVersion:
    path = str(directory.absolute() / record["path"])
    return {
        "id": record["id"],
        "path": path,
        "captured_at": record["captured_at"],
        "sha256": record["sha256"],
    }


def _read_body_lines(directory: Path, record: PageRecord) -> list[str]:
    path = directory / record["path"]
    try:
        body = extract_body(capture_log.read_capture_file(path))
    except OSError as error:
        raise LsearchError(
            ErrorCode.IO_ERROR, f"{path} cannot be read: {error.strerror}. Restore it to compare."
        ) from None
    text = remove_page_markers(body.decode(errors="replace"))
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
