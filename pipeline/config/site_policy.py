"""The site policy: rules that determine which URLs the browser may load.

`example.com` includes its subdomains, `*.example.com` matches only the subdomains, and `example.com/path`
matches whole path segments. Block rules override allow rules. If any allow rule exists, URLs that match none
are denied.
"""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, TypedDict, cast
from urllib.parse import unquote

from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..urls import (
    CONTROL_CHARACTER,
    MAX_URL_CHARS,
    WEB_SCHEMES,
    build_scheme_error,
    get_host,
    has_host,
    parse_url,
)

_RULE_SYNTAX = re.compile(r"(?:https?://)?(?P<wildcard>\*\.)?\.?(?P<address>[^\s/\\].*)", re.I)
_HOSTNAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]")
_IP_ADDRESS = re.compile(r"[0-9.]+|\[.*")
_OTHER_SCHEME = re.compile(r"[^/\[?#@]*:(?!\d+([/?#]|$))")
_MAX_DECODING_PASSES = 3

type PathSegments = tuple[str, ...]
type TabAccess = Literal["all", "own"]


class StoredPolicy(TypedDict, total=False):
    """The `policy` of a profile in `profiles.json`. An empty rule list is omitted."""

    allow: list[str]
    block: list[str]
    tabs: TabAccess


def normalize_rule(text: str) -> str:
    """Convert user input to the stored form of a rule: no scheme, port, query or fragment; host in punycode."""
    text = text.strip()
    rule = (
        None if len(text) > MAX_URL_CHARS or CONTROL_CHARACTER.search(text) else _RULE_SYNTAX.fullmatch(text)
    )
    url = (
        parse_url(f"http://{rule['address']}") if rule and not _OTHER_SCHEME.match(rule["address"]) else None
    )
    if rule and url:
        hostname = _get_canonical_host(url.href)
        path = re.sub(r"/+", "/", url.pathname).removesuffix("/*").rstrip("/")
        # An IP address has no subdomains, and `192.168.1` would parse as 192.168.0.1, not as a range.
        is_invalid_ip_rule = _IP_ADDRESS.fullmatch(hostname) and (
            rule["wildcard"] or not rule["address"].startswith((hostname, "["))
        )
        if has_host(url) and _HOSTNAME.fullmatch(hostname) and "*" not in path and not is_invalid_ip_rule:
            return f"{rule['wildcard'] or ''}{hostname}{path}"
    raise InvalidArgumentError(
        f"{text[:80]!r} is not a site. Use the form example.com, *.example.com or example.com/path."
    )


@dataclass(frozen=True)
class SitePolicy:
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    tabs: TabAccess = "all"

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> SitePolicy:
        """Parse a stored policy. An invalid one raises, because treating it as empty would allow every site."""
        data = stored or {}
        if not isinstance(cast("object", data), dict) or data.keys() - {"allow", "block", "tabs"}:
            raise _build_invalid_policy_error("the only valid keys are allow, block and tabs")
        tabs = data.get("tabs", "all")
        if tabs not in ("all", "own"):
            raise _build_invalid_policy_error("tabs must be all or own")
        return cls(
            _parse_stored_rules(data.get("allow", [])), _parse_stored_rules(data.get("block", [])), tabs
        )

    def to_json(self) -> StoredPolicy:
        stored: StoredPolicy = {}
        if self.allow:
            stored["allow"] = list(self.allow)
        if self.block:
            stored["block"] = list(self.block)
        stored["tabs"] = self.tabs
        return stored

    def allows_url(self, url: str, *, skip_allow_rules: bool = False) -> bool:
        """Return whether the policy allows `url`.

        With `skip_allow_rules`, as for a search engine's own page, only block rules apply.
        """
        return self._find_violation(url, skip_allow_rules) is None

    def check_url(self, url: str, *, skip_allow_rules: bool = False) -> None:
        if error := self._find_violation(url, skip_allow_rules):
            raise error

    def _find_violation(self, url: str, skip_allow_rules: bool) -> LsearchError | None:
        parsed = parse_url(url)
        if parsed and parsed.protocol == "blob:":
            parsed = parse_url(parsed.origin) or parsed
        if parsed is None:
            return LsearchError(ErrorCode.SITE_BLOCKED, "The URL is invalid. Use an http:// or https:// URL.")
        if parsed.protocol not in WEB_SCHEMES:
            return build_scheme_error(parsed.protocol)
        hostname, path = _get_canonical_host(parsed.href), parsed.pathname
        # Servers normalize paths differently: one matching variant blocks, and all variants must be allowed.
        if self.block and any(
            _get_rule_index(self.block, ignore_case=True).match_path_variants(hostname, path)
        ):
            return LsearchError(
                ErrorCode.SITE_BLOCKED,
                f"A site rule blocks this page on {hostname}. "
                "List the rules with `lsearch policy show`, and remove one with `lsearch policy remove SITE`.",
            )
        if (
            self.allow
            and not skip_allow_rules
            and not all(_get_rule_index(self.allow, ignore_case=False).match_path_variants(hostname, path))
        ):
            return LsearchError(
                ErrorCode.SITE_BLOCKED,
                f"No site rule allows this page on {hostname}. "
                "List the rules with `lsearch policy show`, and add one with `lsearch policy allow SITE`.",
            )
        return None


class _RuleIndex:
    """Rules indexed by host and path, so that lookup time is independent of the rule count."""

    def __init__(self, rules: tuple[str, ...], ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._entries: set[tuple[str, int, PathSegments]] = set()
        self._path_depths: dict[str, set[int]] = {}
        for rule in rules:
            pattern, _, path = normalize_rule(rule).partition("/")
            for variant_index, segments in enumerate(_get_path_variants(path, ignore_case)):
                self._entries.add((pattern, variant_index, segments))
                self._path_depths.setdefault(pattern, set()).add(len(segments))
        self._max_pattern_length = max(map(len, self._path_depths))

    def match_path_variants(self, hostname: str, path: str) -> list[bool]:
        """Return, for each variant of `path`, whether a rule matches it."""
        suffix = hostname[-self._max_pattern_length - 1 :]
        parent_domains = [suffix[dot.end() :] for dot in re.finditer(r"\.", suffix)]
        patterns = [hostname, *parent_domains, *(f"*.{parent_domain}" for parent_domain in parent_domains)]
        candidates = [
            (pattern, depth) for pattern in patterns for depth in self._path_depths.get(pattern, ())
        ]
        return [
            any((pattern, variant_index, segments[:depth]) in self._entries for pattern, depth in candidates)
            for variant_index, segments in enumerate(_get_path_variants(path, self._ignore_case))
        ]


_get_rule_index = lru_cache(maxsize=32)(_RuleIndex)


def _get_path_variants(path: str, ignore_case: bool) -> list[PathSegments]:
    """Return the segments of `path` as Chrome sends them, then after each possible server decoding pass."""
    variants = [[unquote(segment) for segment in path.split("/") if segment]]
    for _ in range(_MAX_DECODING_PASSES):
        path = unquote(path)
        segments: list[str] = []
        for part in re.split(r"[/\\]", path):
            segment = part.partition(";")[0]
            if segment == "..":
                del segments[-1:]
            elif segment not in ("", "."):
                segments.append(segment)
        variants.append(segments)
    return [tuple(map(str.casefold, variant) if ignore_case else variant) for variant in variants]


def _get_canonical_host(url: str) -> str:
    """Return the host of `url`, with an IPv4-mapped IPv6 address converted to IPv4."""
    hostname = get_host(url)
    ipv4_address = ipaddress.IPv6Address(hostname[1:-1]).ipv4_mapped if hostname.startswith("[") else None
    return str(ipv4_address or hostname)


def _parse_stored_rules(value: object) -> tuple[str, ...]:
    if isinstance(value, list) and all(isinstance(rule, str) for rule in cast("list[object]", value)):
        return tuple(cast("list[str]", value))
    raise _build_invalid_policy_error("allow and block must be lists of sites")


def _build_invalid_policy_error(reason: str) -> LsearchError:
    return InvalidArgumentError(f"The saved site policy is damaged: {reason}. Run `lsearch policy reset`.")
