"""Verification of a receipt against its wiki directory. Needs no browser and no database."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Unpack

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..models.records import (
    Difference,
    DifferenceKind,
    DifferenceLocation,
    PageRecord,
    Receipt,
    ReceiptFile,
    ReceiptItem,
    Record,
    VerifyReply,
)
from . import capture_log
from .assets import get_asset_entries
from .capture_log import compute_sha256
from .file_locator import FileLocator
from .markdown import extract_body
from .receipt import OUTCOMES, SCHEMA, get_line_outcome
from .receipt_files import RECEIPTS_DIRECTORY_NAME
from .removed_pages import load_removed_pages
lazy from .front_matter import has_captured_values
lazy from .redaction import redact_json

_VERSION_ID = re.compile(rb'"id": "(cap_[0-9a-f]{16})"')


def verify_receipt(receipt_path: Path) -> VerifyReply:
    """Compare the receipt at `receipt_path` with its own counts, the capture log and the files."""
    receipt = _load_receipt(receipt_path)
    receipt_directory = receipt_path.absolute().parent
    directory = (
        receipt_directory.parent if receipt_directory.name == RECEIPTS_DIRECTORY_NAME else receipt_directory
    )
    try:
        items = [item for line in receipt["lines"] for item in line["items"]]
        records, differences = _read_run_records(directory, receipt["id"])
        differences += _check_counts(receipt, items)
        items, receipt["files"] = _exclude_removed_pages(directory, items, receipt["files"], records or {})
        differences += _check_assets(directory, receipt["files"])
        differences += _check_items(items, {file["path"]: file for file in receipt["files"]}, records)
        differences += _check_files(directory, receipt["files"], list((records or {}).values()))
    except KeyError, TypeError, AttributeError:
        raise InvalidArgumentError(
            f"{receipt_path} is damaged: required fields are missing. Restore it from a backup."
        ) from None
    return {
        "ok": not differences,
        "run_id": receipt["id"],
        "files": len(receipt["files"]),
        "records": len(records or {}),
        "differences": differences,
    }


def _load_receipt(path: Path) -> Receipt:
    hint = f"Specify a file in the wiki's {RECEIPTS_DIRECTORY_NAME} directory."
    try:
        receipt = json.loads(path.read_bytes())
        if receipt["schema"] == SCHEMA:
            return receipt
    except OSError as error:
        raise LsearchError(ErrorCode.IO_ERROR, f"{path} cannot be read: {error.strerror}. {hint}") from None
    except ValueError, KeyError, TypeError, RecursionError:
        pass
    raise InvalidArgumentError(f"{path} is not a receipt ({SCHEMA}). {hint}")


def _build_difference(
    kind: DifferenceKind, message: str, **location: Unpack[DifferenceLocation]
) -> Difference:
    return {"kind": kind, **location, "message": message}


def _read_run_records(directory: Path, run_id: str) -> tuple[dict[int, Record] | None, list[Difference]]:
    try:
        records = capture_log.scan_run_records(directory, run_id)
    except LsearchError:
        return None, [
            _build_difference(
                "missing", f"{capture_log.LOG_FILE_NAME} is missing.", path=capture_log.LOG_FILE_NAME
            )
        ]
    return {record["seq"]: record for record in records}, []


def _exclude_removed_pages(
    directory: Path, items: list[ReceiptItem], files: list[ReceiptFile], records: dict[int, Record]
) -> tuple[list[ReceiptItem], list[ReceiptFile]]:
    """After a git merge or a crash, the receipt or the log may still list a removed page."""
    removed_pages = load_removed_pages(directory)
    removed_seqs = {
        seq
        for seq, record in records.items()
        if record["outcome"] == "removed" or removed_pages.has_record(record)
    }
    kept_items = [item for item in items if item.get("seq") not in removed_seqs]
    removed_paths = {item["path"] for item in items} - {item["path"] for item in kept_items}
    return kept_items, [file for file in files if file["path"] and file["path"] not in removed_paths]


def _check_assets(directory: Path, files: list[ReceiptFile]) -> Iterator[Difference]:
    hashes = {entry["path"]: entry["sha256"] for file in files for entry in get_asset_entries(file)}
    for path, sha256 in hashes.items():
        if not (os.path.isfile(directory / path) and os.access(directory / path, os.R_OK)):
            yield _build_difference("missing", f"{path} is missing or cannot be read.", path=path)
        elif compute_sha256((directory / path).read_bytes()) != sha256:
            yield _build_difference("edited", f"{path} is not as captured.", path=path)


def _check_counts(receipt: Receipt, items: list[ReceiptItem]) -> Iterator[Difference]:
    actual_counts = Counter[str](item["outcome"] for item in items) + Counter(total=len(items))
    if omitted := receipt.get("omitted"):
        omitted_counts = Counter[str]({name: omitted.get(name, 0) for name in OUTCOMES})
        actual_counts += omitted_counts + Counter(total=omitted_counts.total())
        if (line_count := len(receipt["lines"]) + omitted["lines"]) != receipt["input"]["lines"]:
            message = f"The input has {receipt['input']['lines']} lines, but the receipt lists or omits {line_count}."
            yield _build_difference("count", message, count="lines")
    for name in ("total", *OUTCOMES):
        if (declared_count := receipt["counts"].get(name, 0)) != actual_counts[name]:
            message = f"The receipt counts {declared_count} {name}, but its lines hold {actual_counts[name]}."
            yield _build_difference("count", message, count=name)
    for line in receipt["lines"]:
        if line["outcome"] != (outcome := get_line_outcome(line["items"])):
            message = f"Line {line['line']} is marked {line['outcome']}, but its items make it {outcome}."
            yield _build_difference("count", message, line=line["line"])


def _check_items(
    items: list[ReceiptItem], files: dict[str | None, ReceiptFile], records: dict[int, Record] | None
) -> Iterator[Difference]:
    if records is None:
        return
    for item in items:
        seq, path = item.get("seq"), item["path"]
        record = None if seq is None else records.get(seq)
        if record is None:
            if seq is not None or item["outcome"] in capture_log.STORED_OUTCOMES:
                message = f"{capture_log.LOG_FILE_NAME} has no record {seq} of this run ({path or item.get('url')})."
                yield _build_difference("record", message, seq=seq, path=path)
            continue
        declared = {**item, **files[path]} if path in files else item
        keys = ("outcome", "path", "sha256", "file_sha256")
        mismatched_keys = [key for key in keys if record.get(key) != declared.get(key)]
        # A receipt's URLs are redacted a second time.
        if record.get("url") != item["url"] and redact_json(record.get("url")) != redact_json(item["url"]):
            mismatched_keys.append("url")
        if mismatched_keys:
            message = (
                f"Record {seq} ({path or item.get('url')}) and the receipt "
                f"differ in {', '.join(mismatched_keys)}."
            )
            yield _build_difference("record", message, seq=seq, path=path)


def _read_file_records(directory: Path, version_ids: set[str]) -> dict[str, PageRecord]:
    """Return the records that wrote the files of `version_ids`, in any run, by `file_sha256`."""
    records: dict[str, PageRecord] = {}
    with capture_log.open_for_reading(directory) as (log_file, end):
        for _, line in capture_log.iter_lines(log_file, 0, end):
            id_match = _VERSION_ID.search(line)
            record = (
                capture_log.parse_record(line) if id_match and id_match[1].decode() in version_ids else None
            )
            if record and capture_log.is_page_record(record):
                records.setdefault(record["file_sha256"], record)
    return records


def _check_files(directory: Path, files: list[ReceiptFile], records: list[Record]) -> Iterator[Difference]:
    paths_by_hash = {file["file_sha256"]: file["path"] for file in files}
    records_by_path: dict[str | None, list[Record]] = {}
    for record in records:
        records_by_path.setdefault(record.get("path"), []).append(record)
    ids_by_path = {record["path"]: record["id"] for record in records if capture_log.is_page_record(record)}
    locator = FileLocator(directory)
    get_file_records = cache(lambda: _read_file_records(directory, set(ids_by_path.values())))
    for file in files:
        file_name = file["path"]
        version_id = ids_by_path.get(file_name, "")
        path = locator.locate_file(version_id, file_name, ids_by_path.keys)
        if not (path and os.path.isfile(directory / path)):
            yield _build_difference("missing", f"{file_name} is missing.", path=file_name)
            continue
        try:
            content = capture_log.read_capture_file(directory / path)
        except OSError as error:
            yield _build_difference(
                "missing", f"{file_name} cannot be read: {error.strerror}.", path=file_name
            )
            continue
        body, actual_hash = extract_body(content), compute_sha256(content)
        if paths_by_hash.get(actual_hash, file_name) != file_name and actual_hash != file["file_sha256"]:
            yield _build_difference(
                "swapped", f"{file_name} holds the content of {paths_by_hash[actual_hash]}.", path=file_name
            )
        elif compute_sha256(body) != file["sha256"]:
            yield _build_difference("edited", f"The text of {path} is not as captured.", path=file_name)
        elif actual_hash != file["file_sha256"] and not (
            version_id
            and (file_record := get_file_records().get(file["file_sha256"]))
            and has_captured_values(content, file_record)
        ):
            yield _build_difference(
                "edited", f"The front matter of {path} is not as captured.", path=file_name
            )
        else:
            text = body.decode(errors="replace")
            for record in records_by_path.get(file_name, []):
                if not record["excerpt"] or record["excerpt"] not in text:
                    message = f"The excerpt of record {record['seq']} is not in {file_name}."
                    yield _build_difference("excerpt", message, seq=record["seq"], path=file_name)
