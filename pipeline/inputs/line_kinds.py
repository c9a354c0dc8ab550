"""Whether a text is a query or names a page: by a URL, a host with a path, a DOI or a result id."""

import re
lazy from urllib.parse import quote

from ..models.records import LineKind
lazy from ..url_authority import has_known_suffix
lazy from ..urls import normalize_web_url

_RESULT_ID = re.compile(r"res_[0-9a-f]+")
# Other schemes classify as URLs so that they are rejected, not searched for. `data: a history` is a query.
_URL = re.compile(
    r"https?://|file:[/\\]|(?:file|data|javascript|vbscript|blob|view-source):\S"
    r"|(?:www\.|[a-z][a-z0-9+.-]*://|(?:https?|about|mailto|chrome):)\S+$",
    re.I,
)
_DOI = re.compile(r"(?:(?:urn:)?doi(?:: ?| ))?(10\.\d{4,9}(?:\.\d+)*/\S*[^\s.,;])[.,;]?", re.I)
_HOST_WITH_PATH = re.compile(
    r"(?:(?:localhost|\[[0-9a-f:]+\]|\d{1,3}(?:\.\d{1,3}){3}(?!/\d\d?$))"  # `10.0.0.0/8` is an address range.
    r"|(?P<hostname>(?:[^\W_][\w-]*+\.)++[^\W\d_][\w-]*+))(?::\d{1,5})?/\S*",
    re.I,
)
# Two names with a slash between them, the first of which happens to end in a top-level domain.
_ALTERNATIVE_NAMES = re.compile(
    r"\w+\.(?!(?i:com|org|edu|gov)/)[A-Z]\w*/[^/]*"  # ASP.NET/MVC, B.Sc/M.Sc
    r"|[\w-]+\.(?:py|md|rs|sh|so|cc|pl|tf|zip|java)/[\w-]+\.(?!html?|php|aspx?|pdf|xml|rss|txt)[a-z]+"  # a.py/b.cfg
)
# `/etc/hosts permission denied` and `~/.bashrc` are queries.
_LOCAL_PATH = re.compile(
    r"""["'“]?(?:(?:(?:~\w*|\.\.?|[a-z]:|\$HOME|%\w+%)[/\\]|/\w|\\\\\w)(?:[^:]*[^\s:])?"""
    r"\.(?:pdf|(?:doc|ppt|xls)[xm]?|od[tps]|rtf|epub|md|txt|[ct]sv|html?)"
    r"|(?:~[/\\](?!\.)|/(?:home|Users|Volumes)/|[a-z]:[/\\]Users[/\\])[^\s:]+)"
    r"""["'”]?""",
    re.I,
)


def is_local_path(text: str) -> bool:
    """Return whether all of `text` is the path of a document, or a path in a user's home directory."""
    return bool(_LOCAL_PATH.fullmatch(text))


def classify_line(text: str) -> LineKind:
    text = text.strip()
    if _RESULT_ID.fullmatch(text):
        return "result"
    return "url" if _URL.match(text) or _DOI.fullmatch(text) or _is_host_with_path(text) else "query"


def resolve_line_url(text: str) -> str:
    """Return the http(s) URL that a line of kind `url` names. Raises if it is invalid or has another scheme."""
    doi = _DOI.fullmatch(text.strip())
    return normalize_web_url(
        f"https://doi.org/{quote(doi[1], safe='/:;()%', errors='replace')}" if doi else text
    )


def _is_host_with_path(text: str) -> bool:
    """`arxiv.org/abs/1` is one. `node.js/express` is not, because `js` is not a top-level domain."""
    if not (match := _HOST_WITH_PATH.fullmatch(text)) or _ALTERNATIVE_NAMES.fullmatch(text):
        return False
    return not match["hostname"] or has_known_suffix(match["hostname"])
