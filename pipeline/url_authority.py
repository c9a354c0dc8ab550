"""Who named a URL, and the properties of a URL that decide whether that authority is sufficient."""

import ipaddress
import re
from enum import StrEnum, auto
from functools import cache
from urllib.parse import unquote

lazy from publicsuffixlist import PublicSuffixList

from .urls import get_host, parse_url

# Reserved for private networks, or never delegated because routers and companies use them.
_LOCAL_HOSTNAME = re.compile(
    r"[^.]+|.*\.(localhost|localdomain|local|internal|intranet|private|corp|home|lan|home\.arpa)|(.*\.)?fritz\.box"
)
_RESERVED_TOP_LEVEL_DOMAINS = ("test", "example", "localhost", "local", "internal", "lan")
_RESOLVER_HOSTNAME = re.compile(r"((dx|www)\.)?doi\.org|hdl\.handle\.net|linkinghub\.elsevier\.com")
_SIGN_OUT = r"(?:log|sign)[-_ ]?(?:out|off)|deconnexion|abmelden|end[-_]?session"
SIGN_OUT_WORD = re.compile(rf"(?<![a-z])(?:{_SIGN_OUT})(?![a-z])", re.I)
_SIGN_OUT_ENDPOINT = re.compile(
    rf"[/:](?:(?:user|account|do|my)[-_]?)?(?:{_SIGN_OUT}|sessions?/(?:destroy|delete|end))"
    r"(?:[-_]?(?:all|user|now|everywhere|session))?(?:\.\w{1,6}|/(?:all|(?=\D*\d)\w+))?/?(?:[?;]|$)"
    rf"|[?&](?:(?:action|do|mode|op|cmd|act|a|task|title)=(?:\w+[.:](?:user)?)?)?(?:{_SIGN_OUT})(?:[=&]|$)",
    re.I,
)
_DOCUMENTATION_PATH = re.compile(
    r"/(docs?|documentation|reference|guides?|manual|help|blog|tags?|tagged|topics|dictionary|wiki)/(?!Special:)",
    re.I,
)


class UrlAuthority(StrEnum):
    """`workers.browser.request_policy` defines what each permits. The values are stored in runs."""

    USER = auto()
    LOCAL_AGENT = auto()
    """An agent whose server was started with `--allow-local`."""
    AGENT = auto()
    PAGE = auto()
    """Nobody named the URL: it is a search result or a link."""


def sort_authorities(*authorities: UrlAuthority) -> list[UrlAuthority]:
    """Return `authorities` from the lowest to the highest. `UrlAuthority` declares them in the reverse order."""
    return sorted(authorities, key=list(UrlAuthority).index, reverse=True)


def is_local_url(url: str) -> bool:
    """Return whether the host, as written, is this machine or in a private network. Performs no DNS lookup."""
    hostname = get_host(url)
    try:
        return is_local_address(hostname.strip("[]"))
    except ValueError:
        return bool(_LOCAL_HOSTNAME.fullmatch(hostname))


def is_local_address(text: str) -> bool:
    address = ipaddress.ip_address(text)
    return not (getattr(address, "ipv4_mapped", None) or address).is_global


def is_same_site(url: str, other_url: str) -> bool:
    return get_host(url) == get_host(other_url) or get_site(url) == get_site(other_url)


def is_resolver_url(url: str) -> bool:
    """Return whether the host only redirects an identifier to the URL that its publisher registered."""
    return bool(_RESOLVER_HOSTNAME.fullmatch(get_host(url)))


def is_sign_out_url(url: str) -> bool:
    """Return whether `url` is a sign-out endpoint, and not a page about signing out."""
    if not (parsed := parse_url(url)):
        return False
    path = unquote(parsed.pathname)
    return bool(
        _SIGN_OUT_ENDPOINT.search(unquote(parsed.search))
        or (_SIGN_OUT_ENDPOINT.search(path) and not _DOCUMENTATION_PATH.search(path))
    )


def get_site(url: str) -> str:
    """Return the registrable domain, as SameSite cookies define it: `a.github.io` and `b.github.io` differ."""
    hostname = get_host(url)
    is_address = hostname[-1:].isdigit() or hostname.startswith("[")
    return hostname if is_address else _load_public_suffixes().privatesuffix(hostname) or hostname


def has_known_suffix(hostname: str) -> bool:
    """Return whether `hostname` ends in a top-level domain that is delegated, or reserved for local use or tests."""
    top_level_domain = hostname.lower().rpartition(".")[2]
    return top_level_domain in _RESERVED_TOP_LEVEL_DOMAINS or bool(
        _load_public_suffixes().publicsuffix(hostname, accept_unknown=False)
    )


@cache
def _load_public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()
