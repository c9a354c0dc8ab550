"""URLs that may name one article, and URLs to which a site sends the readers of a deleted one."""

import re

from ..url_authority import is_same_site
from ..urls import get_page_key
from .local_file_urls import is_local_file_url

_URL_PARTS = re.compile(r"(?:\w+://)?(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)(?P<route>.*)", re.S)
_HOST_PREFIX = re.compile(r"^(www\d?|m|mobile|amp)\.(?=.*\.)|(?<=\.)m\.(?=.*\.)")
_PATH_AFFIX = re.compile(r"^/amp(?=/.)|(/amp|/index\.(html?|php))?/*$|\.amp(?=(\.html?)?$)")
_AMP_PARAMETER = re.compile(r"amp(=.*)?|output(type)?=amp|m=1", re.I)
_HOME_PATH = re.compile(r"(/[a-z]{2}([-_][a-z]{2})?)?(/(home|index|default)(\.\w+)?)?", re.I)
_PAGE_PARAMETER = re.compile(r"(^|&)(p|\w*id|page|title|article|post|q)=", re.I)


def get_variant_key(url: str) -> str:
    """Return a key that ignores the scheme, `www.`, `m.`, AMP, a trailing slash and the order of parameters."""
    host, path, query, route = _split_url(url)
    return f"{host}{path}?{query}{route}"


def has_same_site(url: str, other_url: str) -> bool:
    """All local files count as one site."""
    if is_local_file_url(url) or is_local_file_url(other_url):
        return is_local_file_url(url) and is_local_file_url(other_url)
    return is_same_site(url, other_url)


def is_home_url(url: str) -> bool:
    _, path, query, route = _split_url(url)
    return bool(_HOME_PATH.fullmatch(path)) and not (route or _PAGE_PARAMETER.search(query))


def is_landing_url(url: str, old_url: str) -> bool:
    """Return whether `url` is a home page or a parent section of `old_url`, which is not a home page itself."""
    (host, path, query, route), (old_host, old_path, _, _) = _split_url(url), _split_url(old_url)
    if route or _PAGE_PARAMETER.search(query) or is_home_url(old_url):
        return False
    return is_home_url(url) or (host == old_host and old_path.startswith(f"{path}/"))


def _split_url(url: str) -> tuple[str, str, str, str]:
    parts = _URL_PARTS.fullmatch(get_page_key(url, rendered=True) if "?" in url or "#" in url else url)
    assert parts
    parameters = (pair for pair in parts["query"].split("&") if not _AMP_PARAMETER.fullmatch(pair))
    return (
        _HOST_PREFIX.sub("", parts["host"]),
        _PATH_AFFIX.sub("", parts["path"]),
        "&".join(sorted(parameters)),
        parts["route"],
    )
