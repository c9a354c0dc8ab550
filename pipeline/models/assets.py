"""The images and the original document that `--save-assets` stores with a page."""

from dataclasses import dataclass, field
from typing import NotRequired, TypedDict


class AssetEntry(TypedDict):
    """A file in `_assets/`, as records and receipts list it."""

    path: str
    """Relative to the wiki directory."""
    sha256: str
    url: NotRequired[str]
    """The source of an image. Absent for the original of a document, and in receipts."""


class UnsavedImage(TypedDict):
    url: str
    reason: str


@dataclass(frozen=True, slots=True)
class Asset:
    content: bytes
    extension: str
    sha256: str


@dataclass(frozen=True, slots=True)
class PageAssets:
    images: dict[str, Asset] = field(default_factory=dict[str, Asset])
    """By the URL in the page's text."""
    original: Asset | None = None
    unsaved_images: list[UnsavedImage] = field(default_factory=list[UnsavedImage])
