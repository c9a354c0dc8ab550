"""The receipt of a run: its input, the outcome of each line, and the hash of every file."""

import re
from pathlib import Path
from typing import cast

from ..errors import InvalidArgumentError
from ..models.records import ItemOutcome, PageRecord, Receipt, ReceiptFile, ReceiptItem, RunReport
from . import capture_log
from .assets import get_asset_entries
from .errors import WikiChangedError
from .receipt_files import RECEIPTS_DIRECTORY_NAME, remove_receipt_files
from .removed_pages import load_removed_pages
lazy from .page_identity import has_guessable_secret
lazy from .redaction import redact_json

# Lazy: `verify` imports this module, and needs neither SQLite nor the URL parser.
lazy from .writer import WikiWriter

SCHEMA = "lsearch.receipt/1"
# In order of precedence: a line's outcome is the first that one of its items has, so problems come first.
OUTCOMES: tuple[ItemOutcome, ...] = (
    "pending", "blocked", "failed", "cancelled", "new", "changed", "moved", "gone", "unchanged", "skipped",
)  # fmt: skip


def get_receipt_path(directory: Path, run_id: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", run_id):
        raise InvalidArgumentError(f"{run_id!r} is not a run id. `lsearch status` lists the recent runs.")
    return directory / RECEIPTS_DIRECTORY_NAME / f"{run_id}.json"


def get_line_outcome(items: list[ReceiptItem]) -> ItemOutcome:
    item_outcomes = {item["outcome"] for item in items}
    for outcome in OUTCOMES:
        if outcome in item_outcomes:
            return outcome
    return "skipped"


def write_receipt(writer: WikiWriter, report: RunReport) -> Path:
    """Write the receipt for `report`, atomically replacing any previous receipt of the run.

    Raises `WikiChangedError` if the log lacks a record of `report`. Only the run's worker writes its receipt, so
    this needs no directory lock.
    """
    if not writer.has_log():
        raise WikiChangedError(writer.directory, report["id"])
    # The keys that `report` lacks are set below.
    receipt = cast(Receipt, {"schema": SCHEMA, **redact_json(report)})
    records = {(record["seq"], record["url"]): record for record in writer.get_run_records(report["id"])}
    line_pairs = zip(report["lines"], receipt["lines"], strict=True)
    if any(
        line["text"] != redacted["text"] and has_guessable_secret(line["text"])
        for line, redacted in line_pairs
    ):
        # The hash of the original input would confirm a guess of the secret.
        redacted_input = "\n".join(line["text"] for line in receipt["lines"])
        receipt["input"]["sha256"] = capture_log.compute_sha256(redacted_input.encode())
    files: dict[str, ReceiptFile] = {}
    for line, report_line in zip(receipt["lines"], report["lines"], strict=True):
        line["outcome"] = get_line_outcome(line["items"])
        for item, report_item in zip(line["items"], report_line["items"], strict=True):
            item["path"] = None
            if (seq := item.get("seq")) is None:
                continue
            if (record := records.get((seq, report_item["url"]))) is None:
                raise WikiChangedError(writer.directory, report["id"])
            if capture_log.is_page_record(record):
                file_name = item["path"] = record["path"]
                files[file_name] = {
                    "path": file_name,
                    "sha256": record["sha256"],
                    "file_sha256": record["file_sha256"],
                }
                if entries := get_asset_entries(record):
                    files[file_name]["assets"] = [
                        {"path": entry["path"], "sha256": entry["sha256"]} for entry in entries
                    ]
    receipt["files"] = list(files.values())
    content = capture_log.encode_json_file(receipt)
    path = get_receipt_path(writer.directory, report["id"])
    pending_name = f"{capture_log.PENDING_FILE_NAME}-{report['id']}"
    capture_log.write_file_atomically(path, content, pending_name)
    # A concurrent removal may have passed this receipt before it existed.
    if removed_records := list(filter(load_removed_pages(writer.directory).has_record, records.values())):
        remove_receipt_files(writer.directory, cast("list[PageRecord]", removed_records), pending_name)
    return path
