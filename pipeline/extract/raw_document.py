"""Input and output types of extraction. Has no slow imports, so the worker's main process can use it."""

import re
from dataclasses import dataclass, field
from email.message import Message
from pathlib import PurePosixPath
from typing import Literal, NamedTuple
from urllib.parse import unquote

from ..errors import LsearchError
from ..models.page import Page
from .signatures import DOCUMENT_FILE_NAME

MAX_BODY_BYTES = 64 * 1024 * 1024
"""The maximum body size. Long pages are under 20 MB, and papers with many figures under 50 MB."""

GENERIC_MEDIA_TYPES = frozenset(
    {
        "",
        "*/*",
        "application/binary",
        "application/download",
        "application/force-download",
        "application/octet-stream",
        "application/unknown",
        "application/x-download",
        "binary/octet-stream",
        "unknown/unknown",
    }
)
"""Media types that do not identify the body's format."""

_TEXT_SUBTYPE = re.compile(
    r"(.*\+|x-)?(pdf|acrobat|(nd)?jsonl?|xml|(java|ecma|shell)script|yaml|toml|sh|sql|(la|bib)?tex|markdown|csv)"
)
_BINARY_FILE_NAME = re.compile(
    r"\.(7z|apk|avi|bz2|deb|dmg|exe|gif|t?gz|iso|jar|jpe?g|mkv|mov|mp[34]|msi|pkg|png|rar|rpm"
    r"|tar|wav|web[mp]|whl|xz|zip|zst)$",
    re.I,
)
_DOCUMENT_SUBTYPE = re.compile(r"officedocument|opendocument|ms-?(word|excel|powerpoint)|epub|rtf")
_MAX_SNIFFED_BYTES = 4 << 20
"""A response up to this size is fetched under any type and name, since it may be a mislabelled document."""

type PendingReason = Literal[
    "consent only",
    "content frame",
    "custom element",
    "empty",
    "empty app",
    "empty container",
    "hidden text",
    "little text",
    "missing article",
    "placeholder",
    "placeholder value",
    "refresh",
    "script redirect",
    "script writes text",
    "shadow DOM",
    "streamed text",
    "template",
    "virtual list",
]


class SubresourceRequest(NamedTuple):
    url: str
    """A result of `resolve_subresource_url`."""
    destination: Literal["style", "script", "track"]


@dataclass(frozen=True, slots=True)
class Subresource:
    url: str
    """The final URL, after redirects."""
    digest: bytes
    """Identifies the text, so it can be the key of anything that is computed from it."""
    text: str | None
    """None if the worker omitted it because the extraction process may already have it."""


@dataclass(frozen=True, slots=True)
class RawDocument:
    url: str
    """The final URL of the navigation."""
    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict[str, str])
    """Header names are lower-case."""
    requested_url: str | None = None
    rendered: bool = False
    """The body is the browser's serialised DOM in UTF-8 instead of the response bytes."""
    is_final: bool = False
    """This is the last extraction attempt for the page, so the result must have a page or an error."""
    subresources: dict[SubresourceRequest, Subresource | None] = field(
        default_factory=dict[SubresourceRequest, Subresource | None]
    )
    """Read these with `require_subresources`. A value is None if the request failed."""
    can_fetch_subresources: bool = False
    """The caller handles `ExtractionResult.missing_subresources`."""

    @property
    def fallback_title(self) -> str:
        """The URL without its query and fragment, used as a stable title for a page that has none."""
        return re.split(r"[?#]", self.url, maxsplit=1)[0]


@dataclass(frozen=True, slots=True)
class ExtractionResult:
    """A page or an error. Both may be None if `pending_reason` is set and the document is not final."""

    page: Page | None = None
    error: LsearchError | None = None
    pending_reason: PendingReason | None = None
    """Why running the page's scripts, or waiting longer for them, could change the result."""
    missing_subresources: tuple[SubresourceRequest, ...] = ()
    """If not empty, the other fields are unset, and extraction must be repeated with these."""


def get_media_type(headers: dict[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].partition(",")[0].strip().lower()


def get_file_name(headers: dict[str, str], url: str) -> str:
    """Return the file name under which a browser would save the response."""
    message = Message()
    message["content-disposition"] = headers.get("content-disposition", "").replace("\n", " ")
    path = url.partition("#")[0].partition("?")[0].partition("://")[2].partition("/")[2]
    return PurePosixPath(message.get_filename() or unquote(path)).name


def is_supported_type(headers: dict[str, str], url: str) -> bool:
    """Return whether the declared type and name allow the response to be text or a PDF."""
    content_type = get_media_type(headers)
    if content_type in GENERIC_MEDIA_TYPES:
        return not _BINARY_FILE_NAME.search(get_file_name(headers, url))
    main_type, _, subtype = content_type.partition("/")
    return main_type == "text" or (main_type == "application" and bool(_TEXT_SUBTYPE.fullmatch(subtype)))


def should_fetch_body(headers: dict[str, str], url: str) -> bool:
    """Return False if the response is too unlikely to be text or a document for its size."""
    if is_supported_type(headers, url):
        return True
    media_type, file_name = get_media_type(headers), get_file_name(headers, url)
    length = headers.get("content-length", "")
    return bool(
        _DOCUMENT_SUBTYPE.search(media_type)
        or DOCUMENT_FILE_NAME.search(file_name)
        or (media_type.startswith("application/") and not _BINARY_FILE_NAME.search(file_name))
        or (re.fullmatch("[0-9]{1,9}", length) and int(length) <= _MAX_SNIFFED_BYTES)
    )


def has_challenge_header(headers: dict[str, str]) -> bool:
    waf_action = headers.get("x-amzn-waf-action")
    return headers.get("cf-mitigated") == "challenge" or waf_action in ("challenge", "captcha")
