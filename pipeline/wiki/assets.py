"""The files in `_assets/`, and a page's links to them. A file is named by its hash, so pages share it."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..extract.markdown.escaping import CODE_SPAN_PATTERN
from ..models.assets import Asset, AssetEntry, PageAssets
from . import capture_log

ASSETS_DIRECTORY_NAME = "_assets"

_ASSET_PATH = re.compile(rf"{ASSETS_DIRECTORY_NAME}/[0-9a-f]{{24}}\.[a-z]{{3,4}}")
_ORIGINAL_LINK = "\n[Original file]({})\n"
# Escapes and code come first, so that an image's syntax inside them is not matched.
_IMAGE_OR_LITERAL = (
    r"(?m)\\.|^[ >]*+(?:(?:[-*+]|\d+[.)]) +)*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)^[ >]*(?P=fence)[`~]*$"
    rf"|{CODE_SPAN_PATTERN}|(?P<label>!\[(?:[^\[\]\\]|\\.)*+\]\()(?P<target>[^\s()]++)(?=\))"
)


def list_image_urls(text: str) -> list[str]:
    """Return the web URL of each image in the Markdown `text`, in order."""
    targets = (match["target"] or "" for match in re.finditer(_IMAGE_OR_LITERAL, text))
    return [url for url in targets if url.startswith(("http://", "https://"))]


def build_asset_entry(asset: Asset) -> AssetEntry:
    return {"path": f"{ASSETS_DIRECTORY_NAME}/{asset.sha256[:24]}.{asset.extension}", "sha256": asset.sha256}


def get_asset_entries(record: Mapping[str, object] | None) -> list[AssetEntry]:
    """Return the valid entries of a record or a receipt's file. Both are untrusted, as a wiki can be copied."""
    try:
        return [
            entry
            for entry in cast("list[AssetEntry]", (record or {}).get("assets", ()))
            if _ASSET_PATH.fullmatch(entry["path"]) and entry["sha256"] and str.strip(entry.get("url", "-"))
        ]
    except KeyError, TypeError:
        return []


def link_assets(body: bytes, entries: list[AssetEntry]) -> bytes:
    """Return `body` with relative links. `entries` has one item for each saved image, in order."""
    text = _replace_targets(body, [(entry["url"], entry["path"]) for entry in entries if "url" in entry])
    return text + _format_original_link(entries)


def unlink_assets(body: bytes, entries: list[AssetEntry]) -> bytes:
    """The inverse of `link_assets`."""
    text = body.removesuffix(_format_original_link(entries))
    return _replace_targets(text, [(entry["path"], entry["url"]) for entry in entries if "url" in entry])


def write_assets(directory: Path, entries: Iterable[AssetEntry], assets: PageAssets) -> None:
    """Write the files of `entries` that are missing or damaged. The caller must hold the directory lock."""
    paths = {entry["path"] for entry in entries}
    for asset in filter(None, (*assets.images.values(), assets.original)):
        path = directory / (name := build_asset_entry(asset)["path"])
        if name in paths and not (path.is_file() and path.read_bytes() == asset.content):
            capture_log.write_file_atomically(path, asset.content)


def delete_pending_asset(directory: Path) -> None:
    """Delete the incomplete file of a killed writer. The caller must hold the directory lock."""
    with suppress(FileNotFoundError, NotADirectoryError):
        (directory / ASSETS_DIRECTORY_NAME / capture_log.PENDING_FILE_NAME).unlink()


def _format_original_link(entries: list[AssetEntry]) -> bytes:
    return "".join(_ORIGINAL_LINK.format(entry["path"]) for entry in entries if "url" not in entry).encode()


def _replace_targets(body: bytes, replacements: list[tuple[str, str]]) -> bytes:
    remaining = deque(replacements)

    def replace_target(match: re.Match[str]) -> str:
        is_next = remaining and match["target"] == remaining[0][0]
        return match["label"] + remaining.popleft()[1] if is_next else match[0]

    if not remaining:
        return body
    text = re.sub(_IMAGE_OR_LITERAL, replace_target, body.decode(errors="surrogateescape"))
    return text.encode(errors="surrogateescape")
