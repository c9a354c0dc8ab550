"""Signs of whether a response body arrived whole. `Fetch` returns a body that was cut off with no error."""

import re
from collections.abc import Mapping

CUT_OFF_ERROR = "net::ERR_CONNECTION_CLOSED"

_TAIL_BYTES = 1 << 16
_HTML_TRAILER = re.compile(rb"(?:\s|<!--.*?-->|<script\b.*?</script>)*+", re.S)
_CONTAINER_TAGS = (b"article", b"main")
_TEXT_TAGS = (b"div", b"section", b"p", b"li", b"td", b"pre", b"script")


def has_verifiable_length(headers: Mapping[str, str]) -> bool:
    """Return whether `Content-Length` is the length of the decoded body."""
    return headers.get("content-length", "").isdecimal() and "content-encoding" not in headers


def _is_pdf(body: bytes) -> bool:
    return body[:1024].lstrip().startswith(b"%PDF-")


def has_end_marker(body: bytes) -> bool:
    tail = body[-_TAIL_BYTES:].lower()
    if _is_pdf(body):
        return b"%%eof" in tail[-2048:]
    if tail.rstrip().endswith((b"</rss>", b"</feed>", b"</urlset>", b"</sitemapindex>")):
        return True
    _, end_tag, trailer = tail.rpartition(b"</html>")
    return bool(end_tag and _HTML_TRAILER.fullmatch(trailer))


def may_be_truncated_stream(body: bytes, headers: Mapping[str, str]) -> bool:
    """Return whether `body`, which has no end marker, was compressed and does not end as such a text usually does."""
    if "content-encoding" not in headers:
        return False
    if "html" in headers.get("content-type", "").lower():
        return b"</body>" not in body.lower()
    return not body.endswith((b"\n", b"}", b"]"))


def ends_abruptly(body: bytes, headers: Mapping[str, str]) -> bool:
    """Return whether the format shows that `body` was cut off.

    This is the only sign for a response that ends when its connection closes, or that a server always compresses.
    """
    text, content_type = body.strip().lower(), headers.get("content-type", "").lower()
    if _is_pdf(body):
        return not has_end_marker(body)
    if re.match(r"[^;]*[/+]json\b", content_type):
        return text.startswith((b"{", b"[")) and not text.endswith((b"}", b"]"))
    if "html" not in content_type or b"</body>" in text or b"</html>" in text:
        return False
    if any(text.count(b"<" + tag) > text.count(b"</" + tag) for tag in _CONTAINER_TAGS):
        return True
    # HTML may omit some end tags, so only a tag that the document closes elsewhere is evidence.
    return not text.endswith(b">") and (
        text.rfind(b"<") > text.rfind(b">")
        or any(
            len(re.findall(rb"<%b[\s>]" % tag, text)) > text.count(b"</%b>" % tag) > 0 for tag in _TEXT_TAGS
        )
    )
