"""What a refresh needs to know about a captured page, and the wiki directory must not hold or cannot prove."""

from msgspec import Struct

from ..url_authority import UrlAuthority
from .crawls import Outlinks


class PageSource(Struct, frozen=True):
    url: str | None = None
    """The URL to request, with its secrets, or a `file:` URI. None if this state directory never stored the page."""
    authority: UrlAuthority = UrlAuthority.PAGE
    """The highest with which the page was captured."""
    may_be_local: bool = False
    """A crawl that the user started on its host has led to it."""
    checked_at: float = 0


class Revalidation(Struct, frozen=True, omit_defaults=True):
    """How to tell that the source of a version is unchanged without reading it."""

    validators: dict[str, str]
    """The headers of a conditional request, or the size and times of a local file."""
    version_id: str = ""
    outlinks: Outlinks | None = None
    """What a crawl found on the page."""
