"""The replies of the page commands. Values that a page's script or Chrome produced are passed through."""

from typing import Any, NotRequired, TypedDict

from ..errors import Failure


class PageInfo(TypedDict):
    url: str
    title: str
    readyState: str


class TabInfo(TypedDict):
    targetId: str
    type: str
    title: str
    url: str
    attached: bool
    current: NotRequired[bool]


class HttpResponse(TypedDict):
    url: str
    status: int
    statusText: str
    headers: dict[str, str]
    text: str


class PageLinks(TypedDict):
    url: str
    title: str
    links: list[dict[str, str]]


class FailedLink(TypedDict):
    url: str
    error: Failure


class SiteMap(TypedDict):
    url: str
    origin: str
    pages: list[PageLinks]
    blockedPages: int
    failedPages: NotRequired[list[FailedLink]]
    truncated: NotRequired[bool]
    """`limit` ended the map while it had unvisited links."""


class PageCommandReply(TypedDict, total=False):
    """`docs/page-commands.md` lists the keys of each command."""

    page: PageInfo
    status: int
    targetId: str
    result: Any
    value: Any
    snapshot: Any
    records: list[Any]
    waitedMs: int
    html: str
    data: str
    """Base64."""
    har: Any
    eventCount: int
    response: HttpResponse
    cookies: dict[str, list[Any]]
    tab: TabInfo
    tabs: list[TabInfo]
    hiddenTabs: int
    profile: str
    granted: bool
    dialogs: list[Any]
