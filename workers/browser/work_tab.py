"""A tab that page commands act on, restricted by the site policy."""

from dataclasses import replace

from ...cdp.attached_tab import AttachedTab
from ...cdp.browser import Browser
from ...cdp.navigation.interceptor import InterceptedRequest
from ...cdp.tab import Tab
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.config.site_policy import SitePolicy
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.runs import JobContext
from ...pipeline.store.tabs import PageTabRepository
from ...pipeline.url_authority import UrlAuthority
from ...pipeline.urls import get_host, parse_url
from .request_policy import RequestPolicy

BLANK_URL = "about:blank"


class WorkTab(AttachedTab):
    def __init__(
        self,
        browser: Browser,
        tab: Tab,
        context: JobContext,
        profiles: ProfileCache,
        repository: PageTabRepository,
    ) -> None:
        row = repository.get_tab(tab.id, context.profile.browser_key)
        super().__init__(browser, tab, self._check_tab_request, is_owned=row.is_owned)
        self.context = context
        """The context of the latest command, whose profile supplies the policy."""
        self._profiles, self._repository = profiles, repository
        self._named_url = row.user_origin
        self._request_policy = self._create_request_policy(self._named_url)

    def get_policy(self) -> SitePolicy:
        return self._profiles.get_policy(self.context.profile)

    def authorize_url(self, url: str) -> None:
        """Treat `url` as named by the caller, so that it may be a local address. Raises if it is denied."""
        request_policy = self._create_request_policy(url)
        if url != BLANK_URL:
            request_policy.check_request(InterceptedRequest(url, "page"))
        self._named_url, self._request_policy = url, request_policy
        parsed = parse_url(url)
        self._repository.set_user_origin(self.id, parsed.origin if parsed and url != BLANK_URL else None)

    async def check_current_page(self) -> None:
        """A page can change its URL without a request, and a rule can be newer than the page."""
        if self._request_policy.authority != self.context.authority:
            self._request_policy = self._create_request_policy(self._named_url)
        if (url := await self.get_url()).partition("#")[0] != BLANK_URL:
            loaded = (page for page in reversed(self.page_requests) if get_host(page.url) == get_host(url))
            current = next(loaded, InterceptedRequest(url, "page"))
            self._request_policy.check_request(replace(current, url=url))
            if self.context.authority is UrlAuthority.AGENT:
                await self._request_policy.check_addresses(self.session.connection, [current])

    async def check_frames(self) -> None:
        """For commands whose output includes frames, which may have loaded before the rule or the attachment."""
        if (policy := self.get_policy()).allow or policy.block:
            for url in await self.get_frame_urls():
                if url.startswith(("http", "blob:")) and not policy.allows_url(url):
                    raise LsearchError(
                        ErrorCode.SITE_BLOCKED,
                        f"The page has a frame from {get_host(url)} that the site rules deny. "
                        "Run `lsearch reload` to load the page without it.",
                    )

    def _create_request_policy(self, url: str | None) -> RequestPolicy:
        return RequestPolicy(self.get_policy, url, self.context.authority, follows_sign_out=True)

    def _check_tab_request(self, request: InterceptedRequest) -> None:
        if request.kind == "resource" and not request.url.startswith("http"):
            return  # A file of an extension.
        if self.is_owned or self.is_command_running:
            self._request_policy.check_request(request)
        else:  # The user may have started this navigation, and may open a local address.
            self.get_policy().check_url(request.url, skip_allow_rules=request.kind == "resource")
