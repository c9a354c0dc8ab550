"""Access to a page's stylesheets and scripts in an extraction process.

Extraction has no network. It raises `MissingSubresourcesError`, and the worker fetches the texts and repeats the
call. The process retains recent texts by digest, so later pages of a site need one call, which contains no text.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

from ..urls import parse_url
from .raw_document import RawDocument, Subresource, SubresourceRequest

_MAX_RETAINED_CHARS = 8 << 20

_texts_by_digest = OrderedDict[bytes, str]()


class MissingSubresourcesError(Exception):
    def __init__(self, requests: list[SubresourceRequest]) -> None:
        self.requests = requests


def resolve_subresource_url(reference: str, base_url: str) -> str | None:
    """Return the absolute URL without its fragment, or None unless it is an HTTP URL without credentials."""
    url = parse_url(reference, base_url) if reference.strip() else None
    if url is None or url.protocol not in ("http:", "https:") or url.username or url.password:
        return None
    return url.href.partition("#")[0]


def require_subresources(
    document: RawDocument, requests: Iterable[SubresourceRequest]
) -> dict[SubresourceRequest, Subresource]:
    """Return each available subresource with its text. One that failed to load is omitted.

    Raises `MissingSubresourcesError` if the worker can still supply any. Request all that are needed in one call.
    """
    available: dict[SubresourceRequest, Subresource] = {}
    missing: list[SubresourceRequest] = []
    for request in dict.fromkeys(requests):
        if subresource := document.subresources.get(request):
            text = _texts_by_digest.get(subresource.digest, subresource.text)
            if text is None:
                missing.append(request)
            else:
                _retain_text(subresource.digest, text)
                available[request] = replace(subresource, text=text)
        elif request not in document.subresources:
            missing.append(request)
    if missing and document.can_fetch_subresources:
        raise MissingSubresourcesError([*missing, *available])
    return available


def _retain_text(digest: bytes, text: str) -> None:
    if digest in _texts_by_digest:
        _texts_by_digest.move_to_end(digest)
        return
    _texts_by_digest[digest] = text
    while sum(map(len, _texts_by_digest.values())) > _MAX_RETAINED_CHARS:
        _texts_by_digest.popitem(last=False)
