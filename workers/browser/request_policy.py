"""What one navigation may do, given the site rules and the authority of its URL.

| Authority   | SameSite=Strict cookies | Local address | Sign-out URL | Ends on another site with cookies |
|-------------|-------------------------|---------------|--------------|-----------------------------------|
| user        | the named site          | yes           | named site   | yes                               |
| local agent | the named site          | yes           | no           | no                                |
| agent       | the named site          | no            | no           | no                                |
| page        | never                   | no            | no           | no                                |
"""

from collections.abc import Callable

from ...cdp.connection import Connection
from ...cdp.navigation.interceptor import InterceptedRequest
from ...cdp.tab import Tab
from ...pipeline.config.site_policy import SitePolicy
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.url_authority import (
    UrlAuthority,
    is_local_url,
    is_resolver_url,
    is_same_site,
    is_sign_out_url,
)
from ...pipeline.urls import get_host, redact_url
from .address_spaces import has_local_address
from .cookies import AnonymousCookies, list_site_cookies

_AUTHORITIES_WITH_LOCAL_ACCESS = (UrlAuthority.USER, UrlAuthority.LOCAL_AGENT)


class RequestPolicy:
    def __init__(
        self,
        get_policy: Callable[[], SitePolicy],
        url: str | None = None,
        authority: UrlAuthority = UrlAuthority.PAGE,
        *,
        skip_allow_rules: bool = False,
        follows_sign_out: bool = False,
        anonymous_cookies: AnonymousCookies | None = None,
        local_host: str | None = None,
        check_page_url: Callable[[str], None] | None = None,
    ) -> None:
        """`authority` says who named `url`. Set `follows_sign_out` for a tab in which the caller clicks.

        A crawl permits the `local_host` that its caller named, and adds `check_page_url` for the main frame.
        """
        self._check_page_url = check_page_url
        self._follows_sign_out = follows_sign_out
        self._get_policy = get_policy
        self._skip_allow_rules = skip_allow_rules
        # A URL that somebody named can be a sign-in link, so no other navigation learns from its cookies.
        shared_cookies = anonymous_cookies if authority is UrlAuthority.PAGE else None
        self._anonymous_cookies = shared_cookies or AnonymousCookies()
        self._has_sent_user_cookies = False
        self.authority = authority
        self._named_url = None if self.authority is UrlAuthority.PAGE else url
        has_local_access = url and authority in _AUTHORITIES_WITH_LOCAL_ACCESS
        self._permitted_local_host = get_host(url) if url and has_local_access else local_host
        self._were_earlier_pages_local = bool(has_local_access)
        self._current_page: InterceptedRequest | None = None

    @property
    def has_block_rules(self) -> bool:
        return bool(self._get_policy().block)

    def should_type_url(self, url: str, is_reached_by_typing: bool) -> bool:
        """Return whether to request `url` as a typed address, instead of as a link on another site."""
        if self._named_url is None:
            return False
        return url == self._named_url or (is_reached_by_typing and is_same_site(url, self._named_url))

    def check_site_rules(self, request: InterceptedRequest) -> None:
        # A page's scripts and styles come from many hosts, so they need no allow rule.
        skip_allow_rules = self._skip_allow_rules or request.kind == "resource"
        self._get_policy().check_url(request.url, skip_allow_rules=skip_allow_rules)

    def check_request(self, request: InterceptedRequest) -> None:
        """Raises if `request` must not be sent."""
        self.check_site_rules(request)
        previous = self._current_page
        # A page that has no address space yet was checked again, or was replaced before its response.
        is_from_local_page = self._were_earlier_pages_local and (
            previous is None
            or is_local_url(previous.url)
            or previous.address_space == "Local"
            or (previous.address_space is None and previous.url == request.url)
        )
        if is_local_url(request.url) and not is_from_local_page:
            self._check_local_host(request.url)
        if (
            request.kind != "resource"
            and is_sign_out_url(request.url)
            and not self._may_sign_out(request.url)
        ):
            raise LsearchError(
                ErrorCode.SITE_BLOCKED,
                f"{redact_url(request.url)} would sign you out, so it was not requested. "
                "If it is an ordinary page, give that URL to `lsearch read`.",
            )
        if request.kind == "page":
            if self._check_page_url:
                self._check_page_url(request.url)
            if previous:
                self._record_cookies(previous)
            self._were_earlier_pages_local, self._current_page = is_from_local_page, request
        elif request.kind == "frame" and previous:
            request.is_readable = not self._is_private_on_other_site(request, previous)

    async def check_addresses(self, connection: Connection, pages: list[InterceptedRequest]) -> bool:
        """Raises if a public name had a local address that is not permitted. Return whether any page was local."""
        were_all_local = self._permitted_local_host is not None and self.authority is not UrlAuthority.PAGE
        was_any_local = False
        for page in pages:
            is_local = is_local_url(page.url) or await has_local_address(connection, page)
            if is_local and not were_all_local:
                self._check_local_host(page.url)
            were_all_local &= is_local
            was_any_local |= is_local
        return was_any_local

    async def check_destination(
        self, tab: Tab, pages: list[InterceptedRequest], *, is_rendered: bool
    ) -> None:
        """Raises if the redirects `pages` led to what another site may show only to the signed-in user."""
        sites = [page for page in pages[:-1] if not is_resolver_url(page.url)] + pages[-1:]
        first, last = sites[0], sites[-1]
        self._record_cookies(last)
        if self.authority is UrlAuthority.USER or is_same_site(last.url, first.url):
            return
        if any(self._is_private_on_other_site(page, first) for page in sites) or (
            is_rendered and await self._could_scripts_be_signed_in(tab, last.url)
        ):
            raise LsearchError(
                ErrorCode.SITE_BLOCKED,
                f"{get_host(first.url)} redirects to {redact_url(last.url)}, another site, to which you may be "
                "signed in. The page may be private, so it was not read. To read it, give that URL yourself.",
                destination=redact_url(last.url),
            )

    async def _could_scripts_be_signed_in(self, tab: Tab, url: str) -> bool:
        """A page's own requests carry cookies that its navigation did not, and tokens from its storage."""
        cookies = await list_site_cookies(tab.session.connection, url)
        return self._anonymous_cookies.has_user_cookies(url, cookies) or await tab.run_script("has_storage")

    def _record_cookies(self, page: InterceptedRequest) -> None:
        """After a request with the user's cookies, single sign-on can create a session on any later site."""
        self._has_sent_user_cookies |= self._anonymous_cookies.has_user_cookies(page.url, page.sent_cookies)
        if not self._has_sent_user_cookies:
            self._anonymous_cookies.record_response(page)

    def _is_private_on_other_site(self, request: InterceptedRequest, source: InterceptedRequest) -> bool:
        return (
            self.authority is not UrlAuthority.USER
            and self._anonymous_cookies.has_user_cookies(request.url, request.sent_cookies)
            and not is_same_site(request.url, source.url)
        )

    def _may_sign_out(self, url: str) -> bool:
        """A site can redirect an expired session to its own sign-out URL, and from there to its sign-in form."""
        is_user_site = self.authority is UrlAuthority.USER and is_same_site(url, self._named_url or "")
        return is_user_site or self._follows_sign_out

    def _check_local_host(self, url: str) -> None:
        if (hostname := get_host(url)) == self._permitted_local_host:
            return
        if self.authority is UrlAuthority.AGENT:
            message = (
                f"{hostname} is a local address, which agents may not read. "
                "To permit it, start the server with `--allow-local`, or pass allow_local=True in Python."
            )
        else:
            message = (
                f"A public site or a search led to the local address {hostname}. "
                "To read it, give that address yourself."
            )
        raise LsearchError(ErrorCode.SITE_BLOCKED, message)


def depends_on_authority(pages: list[InterceptedRequest], frames: list[InterceptedRequest]) -> bool:
    """Return whether another authority could have sent other cookies, or have been refused."""
    return not is_same_site(pages[0].url, pages[-1].url) or any(
        request.has_strict_cookies
        or is_sign_out_url(request.url)
        or (request.sent_cookies and not is_same_site(request.url, pages[0].url))
        for request in (*pages, *frames)
    )
