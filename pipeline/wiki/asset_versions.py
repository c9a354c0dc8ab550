"""Versions that link to saved assets.

`VersionResolver` compares texts with absolute URLs, so assets never make equal texts differ. A text that the wiki
holds gets a new version only if that adds assets, and keeps its assets when it is captured without any.
"""

from ..models.assets import AssetEntry, PageAssets
from ..models.page import Page
from ..models.records import PageRecord
from ..urls import get_page_key
from .assets import build_asset_entry, get_asset_entries, link_assets, list_image_urls, write_assets
from .capture_log import compute_sha256
from .catalog import Catalog
from .record_builder import set_excerpt
from .redaction import redact_json


def attach_assets(
    catalog: Catalog, record: PageRecord, page: Page, assets: PageAssets | None, new_body: bytes, body: bytes
) -> bytes:
    """Complete `record`, write the assets that it needs, and return the body of its file.

    `new_body` is built from `page`. `body` is that of the version which `VersionResolver` has assigned.
    """
    version = catalog.get_file_record(record["id"])
    entries = get_asset_entries(version)
    is_new_version = False
    if assets:
        current = catalog.get_entry(record["page_id"])
        previous = version or (current and catalog.read_page_record(current.offset))
        new_entries = _list_entries(page, new_body, assets, get_asset_entries(previous))
        if is_new_version := _has_new_assets(new_entries, entries):
            entries, body = new_entries, new_body
            set_excerpt(record, body.decode(), page, record["query"])
        write_assets(catalog.directory, entries, assets)
        if assets.unsaved_images:
            record["unsaved_images"] = redact_json(assets.unsaved_images)
    if not entries:
        return body
    record["assets"], record["text_sha256"] = entries, compute_sha256(body)
    body = link_assets(body, entries)
    record["sha256"] = compute_sha256(body)
    if is_new_version:
        _assign_new_version(record, version)
    return body


def _assign_new_version(record: PageRecord, version: PageRecord | None) -> None:
    """`version` has the same text and fewer assets."""
    record["id"] = "cap_" + compute_sha256(f"{record['page_id']}{record['sha256']}".encode())[:16]
    if version and record["outcome"] in ("unchanged", "moved"):
        record["outcome"], record["supersedes"] = "changed", version["id"]
    # The URL that has the assets now represents the article.
    if "alias_of" in record and "previous_page_id" not in record:
        record["previous_page_id"] = record.pop("alias_of")


def _list_entries(
    page: Page, body: bytes, assets: PageAssets, previous_entries: list[AssetEntry]
) -> list[AssetEntry]:
    """An image that failed keeps its file in `previous_entries`."""
    previous_images = _index_images(previous_entries)
    entries: list[AssetEntry] = []
    # The body has the same images in the same order, with the secrets of their URLs removed.
    for url, published_url in zip(list_image_urls(page.text), list_image_urls(body.decode()), strict=False):
        image = assets.images.get(url)
        if entry := build_asset_entry(image) if image else previous_images.get(get_page_key(published_url)):
            entries.append({**entry, "url": published_url})
    return [*entries, build_asset_entry(assets.original)] if assets.original else entries


def _has_new_assets(entries: list[AssetEntry], stored_entries: list[AssetEntry]) -> bool:
    """Return whether `entries` has more files, or another image at the same URL.

    A rotating image has another URL each time, and a watermarked document other bytes. Neither counts.
    """
    stored_images = _index_images(stored_entries)
    return len(entries) > len(stored_entries) or any(
        stored_images.get(key, entry)["path"] != entry["path"]
        for key, entry in _index_images(entries).items()
    )


def _index_images(entries: list[AssetEntry]) -> dict[str, AssetEntry]:
    return {get_page_key(entry["url"]): entry for entry in entries if "url" in entry}
