"""Detection of secrets in URLs. The parameter name sets how random a value must be to count as one."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

PLACEHOLDER = "REDACTED"

_MAX_NESTING_DEPTH = 6  # of URLs in parameter values; any deeper value is treated as a secret
# Thresholds for `_count_random_characters`.
_MIN_TOKEN_CHARS = 6
_MIN_KEY_CHARS = 12
_MIN_UNGUESSABLE_CHARS = 16

_USERINFO = re.compile(r"\A(\s*(?:https?:[/\\]*+|[a-z][a-z0-9+.-]*+://))([^/\\?#]*)@", re.I)
_PATH_PARAMETER = re.compile(r"(?<=;)([^;/=]+)=([^;/]*)")
_QUERY_PARAMETER = re.compile(r"(?<=[?&;#])([^?&;#=]+)=((?:[^&;#]|;(?![\w-]+=))*)")

# The `_NAME` patterns match a parameter name in lower case, without punctuation.
_PASSWORD_NAME = re.compile(r".*(password|passwd|passphrase|passcode|pwd)(\d|confirm(ation)?)?|otp|userpass")
_SHORT_PASSWORD_NAME = re.compile(r"pass|pw|pin")
_USER_PARAMETER = re.compile(r"[?&;](u|user(_?(name|id))?|login|e?mail|account)=", re.I)
# Any value but a flag is a secret.
_CREDENTIAL_NAME = re.compile(
    r".*((access|refresh|auth|bearer|session|security|private|api|authenticity|verification|feed|rss)token"
    r"|(api|access|secret|private|subscription|auth|sess|pass|feed|rss)key(id)?|[cx]srf(middleware)?(token|key)?"
    r"|secret|(wp|ajax)nonce|sessid|jsessionid|(amz|goog)(signature|credential))"
    r"|idtoken|authorization|keypairid|googleaccessid|samlresponse|cfid|cftoken|rlkey|resourcekey|formkey|fbdtsg"
)
# `token=ETH` and `session_id=101` name a page, so the value must look generated.
_TOKEN_NAME = re.compile(
    r".*(token|signature|credentials?|sessionid|nonce|(session|logout|post)(key|hash))"
    r"|auth|authcode|sig|hmac|jwt|crumb|fkey|sesc"
)
# These often hold a product code or another short identifier, so the value must also be long.
_KEY_NAME = re.compile(
    r"(app|user|atom|ical|license|share|reset|login|invite|activation|unsubscribe)?key|(access|invite|reset)?code"
    r"|sid|session|sessionstate|ticket|appid|feed|private"
)
_FEED_KEY_NAME = re.compile(r".*key|k|hash|uid")
_FEED_PATH = re.compile(r"\b(feeds?|rss|atom|ical|ics)\b", re.I)

_FLAG_VALUE = re.compile(r"[01]|true|false|yes|no|on|off", re.I)
# Not a number, a lower-case word, source code, or a URL in base64 (`aHR0c` is `http`).
_KEY_VALUE = re.compile(r"(?!aHR0c)(?=.*[A-Za-z])(?=.*[A-Z\d])[\w.~+/=*!:-]+")
_BLOCKCHAIN_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]+")
_CASE_TRANSITION = re.compile(r"[a-z\d][A-Z]|[A-Z](?=\d)")
_READABLE_RUN = re.compile(
    r"\d{1,11}|[a-z]\d{0,2}|[A-Z]{1,8}|[A-Z]{1,4}\d{1,5}|[a-z]{1,3}[A-Z]{3,4}"
    r"|(?!.*[b-df-hj-np-tv-xz]{5})[A-Z]?[a-z]{2,15}([A-Z][a-z]{3,12}){0,2}((19|20)\d\d)?"
)
# A JWT, and the keys whose issuers give them a prefix. These are secrets under any name.
_KNOWN_TOKEN = (
    r"eyJ[\w-]++\.[\w-]++\.[\w-]*+|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|[sr]k_live_\w{16,}|xox[abprs]-[\w-]{20,}|AIza[\w-]{35}"
)
_KNOWN_TOKEN_VALUE = re.compile(_KNOWN_TOKEN)
_PATH_SECRET = re.compile(
    r"(/(?:(?i:(?:\w{1,12}[-_])?(?:token|key)|secret|sesskey|auth|feeds?|rss|atom|ical|magic(?:-link)?)/"
    r"|(?i:private|(?:password[-_])?reset(?:[-_]password)?|unsubscribe|invite|confirm|verify|activate)"
    r"/(?:[\w-]{1,15}/)?"
    # Google Calendar, Slack, Discord, Telegram and ASP.NET
    r"|private-|services/T\w++/B\w++/|webhooks/\d++/|bot\d++:|\(S\("
    rf"|(?={_KNOWN_TOKEN})))"
    rf"({_KNOWN_TOKEN}|[\w=~-]{{16,}})",
    re.A,
)


class Secret(NamedTuple):
    value: str
    is_password: bool = False

    @property
    def is_guessable(self) -> bool:
        """Whether a brute-force search could recover the value from its hash."""
        return self.is_password or _count_random_characters(unquote(self.value)) < _MIN_UNGUESSABLE_CHARS


def remove_secrets(url: str) -> tuple[str, list[Secret]]:
    """Return `url` without its user name, password and secret values, and the secrets that were removed."""
    secrets: list[Secret] = []
    if "=" not in url and "@" not in url and not _PATH_SECRET.search(url):  # Most links of a page.
        return url, secrets

    def remove_userinfo(match: re.Match[str]) -> str:
        secrets.append(Secret(match[2], is_password=True))
        return match[1]

    def remove_path_secret(match: re.Match[str]) -> str:
        if not _is_long_random_value(match[2]):
            return match[0]
        secrets.append(Secret(match[2]))
        return match[1] + PLACEHOLDER

    def remove_from_address(text: str) -> str:
        text = _USERINFO.sub(remove_userinfo, text) if "@" in text else text
        return _PATH_SECRET.sub(remove_path_secret, text)

    def remove_value(name: str, value: str, enclosing_url: str) -> str | None:
        if secret := _find_parameter_secret(name, value, enclosing_url):
            secrets.append(secret)
            return ""
        return None

    return replace_parameter_values(url, remove_value, remove_from_address), secrets


def replace_parameter_values(
    url: str,
    get_replacement: Callable[[str, str, str], str | None],
    transform_url: Callable[[str], str] = str,
    depth: int = 0,
) -> str:
    """Replace each value for which `get_replacement(normalized name, value, enclosing URL)` is not None.

    A value may be another URL, as in `?next=…`. `transform_url` is applied first to `url` and to each such URL.
    """

    def replace_parameter(parameter: re.Match[str]) -> str:
        name, value = parameter.groups()
        if not value or depth == _MAX_NESTING_DEPTH:
            return f"{name}="
        if (replacement := get_replacement(_normalize_name(name), value, url)) is not None:
            return f"{name}={replacement}"
        decoded = unquote(value)
        replaced = replace_parameter_values(decoded, get_replacement, transform_url, depth + 1)
        return parameter[0] if replaced == decoded else f"{name}={quote(replaced, safe='')}"

    url = transform_url(url)
    if "=" not in url:
        return url
    path = re.split(r"[?#]", url, maxsplit=1)[0]
    return _PATH_PARAMETER.sub(replace_parameter, path) + _QUERY_PARAMETER.sub(
        replace_parameter, url[len(path) :]
    )


@lru_cache(maxsize=1024)
def _normalize_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unquote(name.rpartition("/")[2]).lower())


@lru_cache(maxsize=1024)  # The links of a site repeat a few names, and matching one is most of the work.
def _may_name_secret(name: str) -> bool:
    patterns = (
        _PASSWORD_NAME,
        _SHORT_PASSWORD_NAME,
        _CREDENTIAL_NAME,
        _TOKEN_NAME,
        _FEED_KEY_NAME,
        _KEY_NAME,
    )
    return any(pattern.fullmatch(name) for pattern in patterns)


def _find_parameter_secret(name: str, value: str, url: str) -> Secret | None:
    decoded = unquote(value)
    if _KNOWN_TOKEN_VALUE.fullmatch(decoded):
        return Secret(value)
    if not _may_name_secret(name):
        return None
    if _PASSWORD_NAME.fullmatch(name):
        is_flag = _FLAG_VALUE.fullmatch(decoded) and not _PASSWORD_NAME.fullmatch(name[:8])  # show_password=1
        return None if is_flag else Secret(value, is_password=True)
    if _SHORT_PASSWORD_NAME.fullmatch(name):  # `pass=stelvio` and `pin=13` are not passwords.
        is_password = _USER_PARAMETER.search(url) or not re.fullmatch(r"[A-Z]?[a-z-]{1,15}|\d{1,3}", decoded)
        return Secret(value, is_password=True) if is_password else None
    if _CREDENTIAL_NAME.fullmatch(name):
        is_secret = not _FLAG_VALUE.fullmatch(decoded)
    elif _TOKEN_NAME.fullmatch(name) or (_FEED_KEY_NAME.fullmatch(name) and _FEED_PATH.search(url)):
        is_secret = _count_random_characters(decoded) >= _MIN_TOKEN_CHARS
    else:
        is_secret = _KEY_NAME.fullmatch(name) and _is_long_random_value(decoded)
    return Secret(value) if is_secret else None


def _is_long_random_value(value: str) -> bool:
    min_chars = max(_MIN_KEY_CHARS, len(value) // 3)
    return bool(_KEY_VALUE.fullmatch(value)) and _count_random_characters(value) >= min_chars


def _count_random_characters(value: str) -> int:
    """Return the number of characters in `value` that are not part of a word, an acronym or a short number."""
    if _BLOCKCHAIN_ADDRESS.fullmatch(value):
        return 0
    if _UUID.fullmatch(value):
        return len(value)
    random_runs = [run for run in _ALPHANUMERIC_RUN.findall(value) if not _READABLE_RUN.fullmatch(run)]
    # The `-` and `_` of base64url split a token into runs, some of which read as words by chance.
    if len(value) >= _MIN_UNGUESSABLE_CHARS and len(_CASE_TRANSITION.findall("".join(random_runs))) > 2:
        return max(sum(map(len, random_runs)), len(value) * 2 // 3)
    return sum(map(len, random_runs))
