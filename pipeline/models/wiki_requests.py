"""The operations on a wiki directory. They run in the client, with no worker or browser."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..config import defaults
from .parameters import ParameterSpec

_ANY_WIKI_SPEC = ParameterSpec(help="The wiki folder.  [default: every known one]", metavar="DIR")
_WIKI_SPEC = ParameterSpec(help="The wiki folder.", metavar="DIR")
_RUN_SPEC = ParameterSpec(help="Only what this run captured.", metavar="RUN")
_SITES_SPEC = ParameterSpec(
    help="Only this domain and its subdomains. Repeatable.", metavar="DOMAIN", flag="--site"
)


@dataclass(eq=False, repr=False)
class ListRequest:
    out: str = field(default=defaults.WIKI_DIRECTORY, metadata=_WIKI_SPEC)
    sites: Sequence[str] = field(default=(), metadata=_SITES_SPEC)
    since: str | None = field(
        default=None,
        metadata=ParameterSpec(help="Only versions captured since an age (7d) or a date.", metavar="WHEN"),
    )
    run: str | None = field(default=None, metadata=_RUN_SPEC)


@dataclass(eq=False, repr=False)
class RefreshRequest:
    """The client converts it to a `SubmitRefreshRequest`."""

    urls: Sequence[str] = ()
    out: str = field(default=defaults.WIKI_DIRECTORY, metadata=_WIKI_SPEC)
    older_than: str | None = field(
        default=None,
        metadata=ParameterSpec(help="Only pages last checked before an age (7d) or a date.", metavar="AGE"),
    )
    sites: Sequence[str] = field(default=(), metadata=_SITES_SPEC)


@dataclass(eq=False, repr=False)
class FindRequest:
    words: str
    limit: int = field(
        default=defaults.FIND_LIMIT, metadata=ParameterSpec(help="How many results.", metavar="N", minimum=1)
    )
    out: str | None = field(default=None, metadata=_ANY_WIKI_SPEC)


@dataclass(eq=False, repr=False)
class ExportRequest:
    out: str = field(default=defaults.WIKI_DIRECTORY, metadata=_WIKI_SPEC)
    since: int = field(
        default=0, metadata=ParameterSpec(help="Only records after this one.", metavar="SEQ", minimum=0)
    )
    run: str | None = field(default=None, metadata=_RUN_SPEC)


@dataclass(eq=False, repr=False)
class DiffRequest:
    url: str
    out: str | None = field(default=None, metadata=_ANY_WIKI_SPEC)


@dataclass(eq=False, repr=False)
class VerifyRequest:
    receipt: str


@dataclass(eq=False, repr=False)
class RemoveRequest:
    pages: list[str]
    out: str = field(
        default=defaults.WIKI_DIRECTORY, metadata=ParameterSpec(help="The wiki folder.", metavar="DIR")
    )
