"""The `page_id` of a URL. It is published with the wiki, so it must not let a reader recover a secret."""

import hmac
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ..models.records import PageRecord
from ..url_secrets import remove_secrets, replace_parameter_values
from ..urls import get_page_key, redact_url
from .capture_log import compute_page_id, compute_sha256

_HMAC_KEY_FILE_NAME = "page_id.key"
_URL_DELIMITER = re.compile(r"[?&;#]")
_EMPTY_PARAMETER = re.compile(r"(?:;|(?<=[?&]))[^?&;#=]+=(?=[?&;#]|$)")

# Release 0.1.0 replaced these values with a digest before it hashed the page key. Stored ids depend on the patterns.
_DIGESTED_NAME = re.compile(
    r".*(token|secret)|auth|authkey|authcode|sig|hmac|jwt|otp|pwd|passcode|rlkey|resourcekey|sessionkey"
)
_DIGESTED_IF_RANDOM_NAME = re.compile(r"key|code|sid|session|sessionstate|ticket|pass|appid|appkey")
_RANDOM_VALUE = re.compile(r"(?=.*\d|.*[a-z][A-Z])(?=.*[A-Za-z])[\w%.~+/=*!-]{16,}")
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")


def compute_page_ids(url: str, index_root: Path, *, rendered: bool) -> tuple[str, str]:
    """Return the id of the page at `url`, and the id that it has if release 0.1.0 captured it first."""
    page_key = get_page_key(url, rendered=rendered)
    legacy_id = compute_page_id(replace_parameter_values(page_key, _get_legacy_digest))
    if has_guessable_secret(page_key):
        page_key = hmac.digest(_load_hmac_key(index_root), page_key.encode(), "sha256").hex()
    return compute_page_id(page_key), legacy_id


def has_guessable_secret(url: str) -> bool:
    return any(secret.is_guessable for secret in remove_secrets(url)[1])


def matches_published_url(url: str, published_url: str, *, rendered: bool) -> bool:
    """Return whether `published_url` may be a redacted form of `url`. An empty value in it matches any value."""
    parts, published_parts = (
        _URL_DELIMITER.split(unquote(get_page_key(redact_url(text), rendered=rendered)))
        for text in (url, published_url)
    )
    return len(parts) == len(published_parts) and all(
        part == published or (published.endswith("=") and part.startswith(published))
        for part, published in zip(parts, published_parts, strict=True)
    )


def may_be_record_of(url: str, record: PageRecord) -> bool:
    """Return whether `url` may have led to `record`, although its `page_id` is not one of `compute_page_ids`."""
    rendered = bool(record.get("rendered"))
    if matches_published_url(url, str(record.get("requested_url")), rendered=rendered):
        return True
    if not matches_published_url(url, record["url"], rendered=rendered):
        return False
    # Another secret means another page, unless release 0.1.0 computed the id without the redacted parameters.
    legacy_key = get_page_key(_EMPTY_PARAMETER.sub("", record["url"]), rendered=rendered)
    return redact_url(url) == url or record["page_id"] == compute_page_id(legacy_key)


def _get_legacy_digest(name: str, value: str, _url: str) -> str | None:
    is_digested = (
        _DIGESTED_NAME.fullmatch(name)
        or _JWT.fullmatch(value)
        or (_DIGESTED_IF_RANDOM_NAME.fullmatch(name) and _RANDOM_VALUE.fullmatch(value))
    )
    return f"~{compute_sha256(value.encode())[:16]}" if is_digested else None


def _load_hmac_key(index_root: Path) -> bytes:
    """Return the random key in the state directory. Of several processes that create it, the first wins."""
    path = index_root / _HMAC_KEY_FILE_NAME
    if not path.exists():
        index_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=index_root, buffering=0) as file, suppress(FileExistsError):
            file.write(os.urandom(32))
            os.fsync(file.fileno())
            os.link(file.name, path)
    return path.read_bytes()
