"""The Markdown file of a capture: file name, front matter and body."""

import re
import unicodedata
from collections.abc import Iterator
from typing import cast

from ..extract.markdown.escaping import WORD_JOINER, format_heading, sanitize_direction
from ..models.records import PageRecord
from .capture_log import compute_sha256, to_json

SCHEMA = "lsearch.capture/1"

_REQUIRED_KEYS = (
    "id", "title", "source", "captured_at", "query", "connector", "excerpt", "sha256", "capture_status",
    "rendered", "run_id",
)  # fmt: skip
_OPTIONAL_KEYS = (
    "engine", "rank", "requested_url", "author", "authors", "published", "modified", "description", "site",
    "language", "doi", "journal", "page_count", "excerpt_url", "extractor", "warnings", "supersedes",
    "linked_from", "tags",
)  # fmt: skip
_MAX_SLUG_BYTES = 72
_FRONT_MATTER = re.compile(rb"---\r?\n.*?\n---\r?\n", re.S)
# The start of an HTML tag, a Templater command, a wikilink, a link target, a comment or a Dataview field,
# or a directional override.
_MARKUP_CHARACTER = re.compile(
    r"<(?=[A-Za-z/!?%])|(?<=\[)\[|(?<=\])\((?!https?://)|(?<=!)\[|(?<=%)%|(?<=:):|[\u202d\u202e]"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def build_body(title: str, text: str) -> str:
    heading = format_heading(1, sanitize_text(" ".join(title.split())))
    return f"{heading}\n\n{text}\n" if text else f"{heading}\n"


def sanitize_text(text: str) -> str:
    """Convert line endings to LF and remove control characters, so that every reader gets the same bytes."""
    return _CONTROL_CHARACTER.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n"))


def render_file(record: PageRecord, body: bytes) -> bytes:
    """Return the file content. It is deterministic, so a deleted file can be restored byte for byte."""
    values = {**record, "source": record["url"]}
    keys = [*_REQUIRED_KEYS, *(key for key in _OPTIONAL_KEYS if key in values)]
    # Strings are always quoted: YAML 1.1 and 1.2 resolve unquoted scalars differently.
    front_matter = "".join(f"{key}: {format_value(key, values.get(key))}\n" for key in keys)
    return f"---\nschema: {SCHEMA}\n{front_matter}---\n".encode() + body


def format_value(key: str, value: object) -> str:
    """Return `value` as YAML. Markup is written with `\\u` escapes, since plugins also scan the raw front matter."""
    if key in ("authors", "tags"):
        value = [_sanitize_property(name) for name in cast("list[str]", value)]
    elif isinstance(value, str) and key != "excerpt":  # An excerpt must remain a substring of the body.
        value = _sanitize_property(value)
    return _MARKUP_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", to_json(value))


def _sanitize_property(value: str) -> str:
    # Obsidian turns a property that consists of a wikilink into a link.
    return re.sub(r"\A\[(?=\[.*\]\]\Z)", "[" + WORD_JOINER, sanitize_direction(value))


def extract_body(content: bytes) -> bytes:
    """Return the bytes after the closing `---` line of the front matter."""
    front_matter = _FRONT_MATTER.match(content)
    return content[front_matter.end() :] if front_matter else content


def generate_file_names(record: PageRecord) -> Iterator[str]:
    """Yield candidate file names in order of preference. Lower case keeps them distinct on any file system."""
    # Case folding decomposes some letters, and git on macOS would commit the name recomposed.
    title = unicodedata.normalize("NFC", unicodedata.normalize("NFKC", record["title"][:200]).casefold())
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in title).split()
    slug = "-".join(words).encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").strip("-") or "page"
    date = re.sub(r"[^0-9-]", "", record["captured_at"][:10])
    # The suffix depends on the run, so that two git branches never add different files under one name.
    id_hex = compute_sha256(f"{record['id']}{record['run_id']}".encode())
    yield f"{date}-{slug}-{id_hex[:8]}.md"
    for suffix_number in range(2, 1 << 31):
        yield f"{date}-{slug}-{suffix_number}-{id_hex[:8]}.md"
