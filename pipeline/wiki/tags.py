"""The tags of a page. `tags` is the one front matter key that the user and a later capture may both edit."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

lazy import yaml

from ..models.records import PageRecord, Record
from ..models.tags import merge_tags
from . import capture_log, markdown
from .catalog import Catalog

_PENDING_FILE_NAME = ".lsearch-tags"
_TAGS_ENTRY = re.compile(
    r"""^["']?tags["']?[ \t]*:.*\n(?:(?:[ \t]*(?:#.*)?\r?\n)*+(?:[ \t\]]|-[ \r\n]).*\n)*""", re.M
)


def assign_tags(catalog: Catalog, record: PageRecord, tags: Sequence[str]) -> None:
    """Give `record` the tags that its page already has, then `tags`. A new version takes those of the last file."""
    page_tags: list[str] = []
    for page_id in (record.get("previous_page_id"), record["page_id"]):
        if entry := page_id and catalog.get_entry(page_id):
            entry_tags = catalog.read_page_record(entry.offset).get("tags", [])
            if entry.id != record["id"] and (path := catalog.locate_file(entry.id, entry.path)):
                with suppress(OSError, ValueError):
                    entry_tags = _parse_tags(_split_file(catalog.directory / path)[0])
            page_tags += entry_tags
    if merged_tags := merge_tags(page_tags, tags):
        record["tags"] = merged_tags


def add_file_tags(directory: Path, record: Record, tags: Sequence[str]) -> None:
    """Add `tags` to the file of `record`, and change no other byte. The caller must hold the directory lock.

    A file whose front matter the user has removed or broken is left as it is.
    """
    if not (tags and record["path"]) or (path := directory / record["path"]).is_symlink():
        return
    with suppress(FileNotFoundError, ValueError):
        front_matter, body = _split_file(path)
        if (merged_tags := merge_tags(file_tags := _parse_tags(front_matter), tags)) == file_tags:
            return
        line_end = "\r\n" if front_matter.endswith("\r\n") else "\n"
        line = f"tags: {markdown.format_value('tags', merged_tags)}{line_end}"
        entry, end = _TAGS_ENTRY.search(front_matter), front_matter.rindex("---")
        start, end = entry.span() if entry else (end, end)
        mode = path.stat().st_mode
        content = (front_matter[:start] + line + front_matter[end:]).encode() + body
        capture_log.write_file_atomically(path, content, _PENDING_FILE_NAME)
        path.chmod(mode)


def _split_file(path: Path) -> tuple[str, bytes]:
    """Return the front matter, with its delimiters, and the body."""
    content = path.read_bytes()
    body = markdown.extract_body(content)
    return content.removesuffix(body).decode(), body


def _parse_tags(front_matter: str) -> list[str]:
    """Raises `ValueError` unless the tags are absent, a list of names, or names separated by commas."""
    if not (entry := _TAGS_ENTRY.search(front_matter)):
        return []
    try:
        value = yaml.load(entry[0], yaml.BaseLoader)["tags"]
    except yaml.YAMLError, RecursionError, TypeError:
        raise ValueError("tags is not valid YAML") from None
    if isinstance(value, str):
        return [tag.strip() for tag in value.split(",") if tag.strip() not in ("", "null", "~")]
    if isinstance(value, dict) or not all(isinstance(tag, str) for tag in value):
        raise ValueError("tags is not a list of names")
    return list(filter(None, value))
