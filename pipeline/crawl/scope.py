"""The scope of a crawl, which is the URL of a directory, and the key under which a crawl requests a page once."""

import re

from ada_url import URL

from ..urls import MAX_URL_CHARS, WEB_SCHEMES, get_page_key, parse_url

_INDEX_FILE = re.compile(r"/(index\.(x?html?|php)|(index|default)\.aspx?)$", re.I)
_SCHEME_AND_WWW = re.compile(r"^https?://(www\.)?")
_SESSION_PATH_PARAMETER = re.compile(r";jsessionid=[^/?#]*", re.I)
_SESSION_PARAMETER = re.compile(
    r"(phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken)=.*|sid=[0-9a-f]{32}", re.I
)


def get_crawl_key(url: str) -> str:
    """Return the page key without its scheme, `www.`, index file name, trailing slash, session or parameter order."""
    address, _, route = _SESSION_PATH_PARAMETER.sub("", get_page_key(url)).partition("#")
    path, _, query = _SCHEME_AND_WWW.sub("", address).partition("?")
    parameters = sorted(pair for pair in query.split("&") if not _SESSION_PARAMETER.fullmatch(pair))
    key = f"{_INDEX_FILE.sub('', path).rstrip('/')}?{'&'.join(parameters)}".rstrip("?")
    return f"{key}#{route}" if route else key


def resolve_link(target: str, base_url: str) -> URL | None:
    """Return the web URL of a link, without credentials or a plain anchor."""
    url = parse_url(target, base_url)
    if not url or url.protocol not in WEB_SCHEMES or len(target) > MAX_URL_CHARS:
        return None
    url.username = url.password = ""
    if not url.hash.startswith(("#/", "#!")):
        url.hash = ""
    return url


def determine_scope(requested_url: str, final_url: str, links: list[str]) -> str:
    """Return the directory of `final_url`, or the requested directory if it redirected to itself or below."""
    requested, final = URL(requested_url), URL(final_url)
    directory = final.pathname.rpartition("/")[0] + "/"
    requested_directory = _INDEX_FILE.sub("", requested.pathname).rstrip("/") + "/"
    is_slash_removed = requested.pathname != final.pathname and f"{final.pathname}/" == requested_directory
    if is_slash_removed or final.pathname.startswith(requested_directory):
        return final.origin + requested_directory
    # Many servers answer `/docs` without a redirect to `/docs/`.
    own_directory = f"{final.origin}{final.pathname}/"
    if directory == "/" and any(link.startswith(own_directory) and link != own_directory for link in links):
        return own_directory
    return final.origin + directory


def resolve_in_scope(url: str, scope: str) -> str | None:
    """Return `url` with the origin of `scope`, or None if it is outside. The scheme and `www.` may differ."""
    if url.startswith(scope):
        return url
    parsed, directory = parse_url(url), URL(scope)
    if not parsed or parsed.host.removeprefix("www.") != directory.host.removeprefix("www."):
        return None
    if not f"{parsed.pathname}/".startswith(directory.pathname):
        return None
    return directory.origin + parsed.pathname + parsed.search + parsed.hash
