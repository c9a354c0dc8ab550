"""URL parsing compatible with Chrome: validation, and the page key, cache key and published form of a URL."""

import re
from functools import lru_cache
from urllib.parse import quote

from ada_url import URL

from .errors import ErrorCode, InvalidArgumentError, LsearchError
lazy from .url_secrets import remove_secrets

MAX_URL_CHARS = 8192
WEB_SCHEMES = ("http:", "https:")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.I)
_HOST_AND_PORT = re.compile(r"(localhost|[^:/]*\.[^:/]*):\d+([/?#]|$)", re.I)
_SCHEMELESS_URL = re.compile(
    r"(?://)?(?P<address>(?P<host>\[[^\]]+\]|[^\s/\\?#@:.][^\s/\\?#@:]*)(:\d+)?([/?#]\S*)?)"
)
_PERCENT_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.I)

_TRACKING_NAME = re.compile(
    r"utm_(?!(zone|band|grid|[xyen]|east(ing)?|north(ing)?)$)\w+"  # UTM is also a coordinate system.
    r"|mtm_\w+|pk_(campaign|kwd|source|medium|content)|(g|d|fb|y|tw|tt)clid|msclkid|gclsrc"
    r"|[gw]braid|gad_(source|campaignid)|srsltid|_ga|_gl|mc_[ce]id|_hs(enc|mi)|__hs(tc|sc|fp)|hsctatracking"
    r"|mkt_tok|igshid|igsh|msockid|li_fat_id|vero_id|oly_(anon|enc)_id|ref_src|s_kwcid|__cf_chl_\w+",
    re.I,
)
# A signed URL identifies the same file with a new signature on each request. Each entry has a pattern that
# identifies a signing scheme in a query string, and one for the names of the scheme's parameters.
_SIGNING_SCHEMES = [
    (re.compile(query_pattern, re.I), re.compile(name_pattern))
    for query_pattern, name_pattern in (
        (
            r".*&x-(amz|goog)-signature=",
            r"x-(amz|goog)-(algorithm|credential|date|expires|signedheaders|signature|security-token)",
        ),
        (
            r"(?=.*&signature=).*&(key-pair-id|awsaccesskeyid|googleaccessid)=",
            r"signature|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid|x-amz-security-token",
        ),
        (r"(?=.*&sig=)(?=.*&se=).*&sv=", r"sig|jwt|s[eprtv]|spr|sk(oid|tid|[estv])"),  # Azure
        (r"(?=.*&sig(nature)?=[^&]{16}).*&expires=\d", r"sig|signature|expires"),
    )
]


def parse_url(url: str, base: str | None = None) -> URL | None:
    """Parse `url` by the WHATWG rules that Chrome follows. Return None if it is invalid."""
    try:
        return URL(url, base)
    except ValueError:
        return None


def normalize_web_url(text: str) -> str:
    """Convert user input `text` to an http(s) URL, serialized as Chrome would serialize it."""
    text = text.strip()
    if len(text) > MAX_URL_CHARS:
        raise InvalidArgumentError(f"The URL is longer than {MAX_URL_CHARS:,} characters. Use a shorter URL.")
    if CONTROL_CHARACTER.search(text):
        raise InvalidArgumentError(
            "The URL contains a control character or a line break. Remove it and retry."
        )
    scheme = None if _HOST_AND_PORT.match(text) else _SCHEME.match(text)
    if scheme and scheme[0].lower() not in WEB_SCHEMES:
        raise build_scheme_error(scheme[0].lower())
    url = parse_url(text) if scheme else _parse_schemeless_url(text)
    if url is None or not has_host(url):
        redacted_text = re.split(r"[?#]", text.rpartition("@")[2])[0][:80]
        raise InvalidArgumentError(
            f"{redacted_text!r} is not a URL. Use an absolute URL such as https://example.com/page."
        )
    return url.href


def has_host(url: URL) -> bool:
    """Return whether the host is usable. WHATWG also accepts `http://./` and `http://a..b/`, which are not."""
    return bool(_normalize_hostname(url)) and ".." not in url.hostname


def build_scheme_error(scheme: str) -> LsearchError:
    return LsearchError(
        ErrorCode.SITE_BLOCKED,
        f"{scheme[:40]} URLs are not allowed. Use a URL that starts with http:// or https://.",
    )


def get_host(url: str) -> str:
    """Return the host in lower-case punycode without a trailing dot; IPv6 in brackets; empty if there is none."""
    parsed = parse_url(url)
    return _normalize_hostname(parsed) if parsed else ""


@lru_cache(maxsize=1024)  # Parsing the URLs of its results is a third of the work of a cached search.
def get_domain(url: str) -> str:
    return get_host(url).removeprefix("www.")


def get_page_key(url: str, *, rendered: bool = False) -> str:
    """Return the page identity: `url` without tracking parameters, an expiring signature or a plain anchor.

    The key keeps every other value, secrets included, so it must never be published. If `rendered` is true,
    fragments such as `#inbox/2` and `#page=2` also count as routes.
    """
    parsed = parse_url(url)
    if parsed is None or parsed.protocol not in WEB_SCHEMES:
        return url
    userinfo = f"{parsed.username}:{parsed.password}@" if "@" in url and _has_userinfo(parsed) else ""
    hostname, port = _normalize_hostname(parsed), f":{parsed.port}" if parsed.port else ""
    path_and_query = _canonicalize_path(parsed.pathname + parsed.search)
    route = _canonicalize_path(_get_route(parsed))
    if rendered and not route and re.search("[/=]", (fragment := _get_fragment(parsed)).strip("#/!")):
        route = _canonicalize_path(f"?{fragment[1:]}").replace("?", "#", 1)
    return f"{parsed.protocol}//{userinfo}{hostname}{port}{path_and_query}{route}"


def get_url_cache_key(url: str) -> str:
    """Return a key that two URLs share only if they differ in nothing but tracking parameters or an anchor.

    It is stricter than the page key: one signature may be valid where another is not.
    """
    parsed = parse_url(url)
    return _remove_tracking_parameters(parsed.href.partition("#")[0]) + _get_route(parsed) if parsed else url


def redact_url(url: str) -> str:
    """Return `url` for publishing, without its user name, password and secret values. It is not an identity."""
    return remove_secrets(url)[0]


def _remove_tracking_parameters(url: str) -> str:
    address, separator, query = url.partition("?")
    parameters = [pair for pair in query.split("&") if not _is_tracking_parameter(pair)]
    return address + separator + "&".join(parameters) if parameters else address


def _has_userinfo(url: URL) -> bool:
    return bool(url.username or url.password)


def _get_fragment(url: URL) -> str:
    """Return the fragment with its `#`, without a text directive."""
    return url.hash.partition(":~:")[0]


def _get_route(url: URL) -> str:
    """Return the fragment if it selects the page, or else an empty string."""
    if not (fragment := _get_fragment(url)):
        return ""
    is_route = fragment.startswith(("#/", "#!")) and fragment.strip("#/!") != ""
    # Brave's encrypted links differ only in the fragment.
    is_encrypted_link = _normalize_hostname(url) == "search.brave.com" and url.pathname.startswith("/go/")
    return fragment if is_route or is_encrypted_link else ""


def _normalize_hostname(url: URL) -> str:
    return url.hostname.lower().rstrip(".")


def _is_localhost(hostname: str) -> bool:
    return hostname in ("localhost", "localhost.localdomain", "ip6-localhost") or hostname.endswith(
        ".localhost"
    )


def _parse_schemeless_url(text: str) -> URL | None:
    match = _SCHEMELESS_URL.fullmatch(text)
    url = parse_url(f"http://{match['address']}") if match else None
    if match is None or url is None:
        return None
    hostname = _normalize_hostname(url)
    if hostname.startswith("[") or _is_localhost(hostname):
        return url
    if hostname.replace(".", "").isdigit():
        return url if hostname == match["host"] else None  # "3.14" is a number, though it parses as 3.0.0.14
    return parse_url(f"https://{match['address']}") if "." in hostname else None


def _canonicalize_path(path_and_query: str) -> str:
    """Remove the parameters that do not identify the page from a path or hash route and its query string."""
    path, _, query = _PERCENT_ESCAPE.sub(_normalize_escape, path_and_query).partition("?")
    if not query:
        return path
    parameters = [pair for pair in query.split("&") if pair and not _is_tracking_parameter(pair)]
    for query_pattern, signing_name in _SIGNING_SCHEMES:
        if query_pattern.match(f"&{query}"):
            parameters = [
                pair for pair in parameters if not signing_name.fullmatch(_get_parameter_name(pair))
            ]
    return f"{path}?{'&'.join(parameters)}" if parameters else path


def _normalize_escape(escape: re.Match[str]) -> str:
    return quote(bytes.fromhex(escape[0][1:]), safe="()!*")


def _is_tracking_parameter(pair: str) -> bool:
    return bool(_TRACKING_NAME.fullmatch(_get_parameter_name(pair)))


def _get_parameter_name(pair: str) -> str:
    """Return the name in lower case. A pair with `;` has none, since a server may read it as two parameters."""
    return "" if ";" in pair else pair.partition("=")[0].lower()
