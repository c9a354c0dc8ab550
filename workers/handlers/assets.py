"""Downloads the images of a captured page through the browser, for `--save-assets`."""

import asyncio
import time
from collections import OrderedDict
from contextlib import AsyncExitStack
from functools import partial

from ...cdp.errors import NavigationError
from ...cdp.subresource_request import LOCAL_DOCUMENT_URL, PUBLIC_DOCUMENT_URL, SubresourceResponse
from ...cdp.tab import Tab
from ...pipeline.config import defaults
from ...pipeline.config.profiles import ProfileCache
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.subresources import resolve_subresource_url
from ...pipeline.models.assets import Asset, PageAssets
from ...pipeline.models.results import FetchedPage
from ...pipeline.models.runs import JobContext
from ...pipeline.url_authority import UrlAuthority, is_local_url, is_same_site, is_sign_out_url
from ...pipeline.urls import get_host
from ...pipeline.wiki.asset_types import build_document_asset, build_image_asset
from ...pipeline.wiki.assets import list_image_urls
from ..browser.document_loader import open_text_navigation, parse_retry_after
from ..browser.manager import BrowserManager
from ..browser.request_policy import RequestPolicy
from ..browser.subresources import MAX_REDIRECTS, REDIRECT_STATUSES
from ..scheduling.site_permit import acquire_site_permit

_MAX_CACHE_BYTES = 32 << 20
_RATE_LIMIT_STATUSES = (429, 503)
_REFUSAL_STATUSES = (401, 403, 404)

type _CacheKey = tuple[object, ...]


class AssetDownloader:
    def __init__(self, browsers: BrowserManager, profiles: ProfileCache) -> None:
        self._browsers, self._profiles = browsers, profiles
        self._recent_images = OrderedDict[_CacheKey, Asset]()
        """The pages of a site often share images, which a run then requests once."""

    async def download_assets(
        self, context: JobContext, fetched: FetchedPage, authority: UrlAuthority
    ) -> PageAssets:
        """`authority` is that of the page's URL. An image that fails is listed in `unsaved_images`."""
        assert context.run
        assets = PageAssets(original=await asyncio.to_thread(build_document_asset, fetched.original or b""))
        loader = _ImageLoader(self._browsers, self._profiles, context, fetched, authority)
        deadline, total_bytes = time.monotonic() + defaults.PAGE_IMAGES_TIMEOUT_SECONDS, 0
        for url in dict.fromkeys(list_image_urls(fetched.page.text)):
            key = context.run.id, context.run.resumed_at, get_host(fetched.page.url), authority, url
            try:
                if len(assets.images) >= defaults.MAX_PAGE_IMAGES:
                    raise _build_limit_error(f"{defaults.MAX_PAGE_IMAGES} files")
                if total_bytes >= defaults.MAX_PAGE_IMAGE_BYTES:
                    raise _build_limit_error(f"{defaults.MAX_PAGE_IMAGE_BYTES >> 20} MB")
                if time.monotonic() >= deadline:
                    raise _build_limit_error(f"{defaults.PAGE_IMAGES_TIMEOUT_SECONDS} seconds")
                loader.check_url(url)  # A new rule also applies to a recent image.
                async with asyncio.timeout_at(deadline):
                    image = self._recent_images.pop(key, None) or await loader.load_image(url)
            except TimeoutError:
                assets.unsaved_images.append({"url": url, "reason": "The download exceeded the timeout."})
            except LsearchError as error:
                assets.unsaved_images.append({"url": url, "reason": error.message})
            else:
                assets.images[url], total_bytes = image, total_bytes + len(image.content)
                self._retain_image(key, image)
        return assets

    def _retain_image(self, key: _CacheKey, image: Asset) -> None:
        self._recent_images[key] = image
        while (
            len(self._recent_images) > defaults.MAX_PAGE_IMAGES
            or sum(len(other.content) for other in self._recent_images.values()) > _MAX_CACHE_BYTES
        ):
            self._recent_images.popitem(last=False)


class _ImageLoader:
    """Requests the images of one page as that page would."""

    def __init__(
        self,
        browsers: BrowserManager,
        profiles: ProfileCache,
        context: JobContext,
        fetched: FetchedPage,
        authority: UrlAuthority,
    ) -> None:
        self._browsers, self._context, self._authority = browsers, context, authority
        self._get_site_policy = partial(profiles.get_policy, context.profile)
        self._page_url = fetched.page.url.partition("#")[0]
        self._is_page_local = is_local_url(self._page_url) or fetched.address_space == "Local"
        self._has_local_address = self._is_page_local or fetched.address_space == "Loopback"
        self._anonymous_url = LOCAL_DOCUMENT_URL if self._has_local_address else PUBLIC_DOCUMENT_URL
        self._is_open_tab = fetched.address_space is None and authority is UrlAuthority.USER

    async def load_image(self, reference: str) -> Asset:
        url = resolve_subresource_url(reference, self._page_url)
        for _ in range(MAX_REDIRECTS + 1):
            if url is None:
                break
            self.check_url(url)
            response = await self._request_image(url)
            if response.status not in REDIRECT_STATUSES:
                return await _convert_response(response)
            url = resolve_subresource_url(response.headers.get("location", ""), url)
        raise LsearchError(
            ErrorCode.URL_ERROR, f"The URL is invalid, or redirects over {MAX_REDIRECTS} times."
        )

    def check_url(self, url: str) -> None:
        """An image is stored like a page, so it needs an allow rule, unlike a stylesheet."""
        self._get_site_policy().check_url(url)
        if is_local_url(url) and not self._is_page_local:
            raise LsearchError(
                ErrorCode.SITE_BLOCKED, f"A public page led to the local address {get_host(url)}."
            )
        if is_sign_out_url(url):
            raise LsearchError(ErrorCode.SITE_BLOCKED, "The URL would sign you out.")

    async def _request_image(self, url: str) -> SubresourceResponse:
        """Another site gets cookies only if it refuses an anonymous request and the user named the page."""
        if is_same_site(url, self._page_url):
            response = await self._request_from_page_site(url)
        else:
            response = await self._send_request(url, self._anonymous_url)
            if response and self._authority is UrlAuthority.USER and response.status in _REFUSAL_STATUSES:
                document_url = None if self._has_local_address else self._page_url
                response = await self._send_request(url, document_url) or response
        if response is None:
            raise LsearchError(ErrorCode.NETWORK_ERROR, "The request failed with a network error.")
        return response

    async def _request_from_page_site(self, url: str) -> SubresourceResponse | None:
        """Chrome denies a copy of the page every local address but its own secure origin. A navigation has access."""
        is_page_host, is_page_secure = (
            get_host(url) == get_host(self._page_url),
            self._page_url.startswith("https:"),
        )
        if self._has_local_address and not (is_page_host and is_page_secure and url.startswith("https:")):
            return await self._send_request(url, None)
        if response := await self._send_request(url, self._page_url):
            return response
        if self._is_open_tab and is_page_host:  # Its address is unknown.
            return await self._send_request(url, None)
        # Chrome has upgraded the insecure image of a secure page, which its host may not support.
        is_mixed_content = is_page_secure and url.startswith("http:")
        return await self._send_request(url, self._anonymous_url) if is_mixed_content else None

    async def _send_request(
        self, url: str, document_url: str | None, *, may_retry: bool = True
    ) -> SubresourceResponse | None:
        """Request `url` from a document at `document_url`, or without one as a navigation.

        Waits for the site's interval and backoff. A rate limit starts a backoff, and is retried once.
        """
        connection, timeout = await self._browsers.ensure_connection(self._context), self._context.timeout
        async with AsyncExitStack() as stack:
            if document_url:
                target = stack.enter_context(
                    connection.tab_pool.subresource_targets.acquire_target(document_url)
                )
                request = partial(target.request_url, url, "image", defaults.MAX_IMAGE_BYTES, timeout)
            else:
                tab = await stack.enter_async_context(self._browsers.acquire_tab(self._context))
                request = partial(self._navigate_to_image, tab, url)
            async with (
                acquire_site_permit(url, self._context.host_interval) as permit,
                asyncio.timeout(timeout),
            ):
                response = await request()
                is_rate_limited = response is not None and response.status in _RATE_LIMIT_STATUSES
                if permit and response and is_rate_limited:
                    permit.record_failure(_build_status_error(response))
        # The job must run again, or the page would be stored without the images that it could have.
        if close_error := connection.browser.connection.root_session.close_error:
            raise close_error
        if is_rate_limited and may_retry:
            return await self._send_request(url, document_url, may_retry=False)
        return response

    async def _navigate_to_image(self, tab: Tab, url: str) -> SubresourceResponse | None:
        """Another site gets the cookies of a link. A redirect to another host is returned, not followed."""

        def check_host(next_url: str) -> None:
            if get_host(next_url) != get_host(url):
                raise LsearchError(
                    ErrorCode.SITE_BLOCKED, "The image is on another host.", destination=next_url
                )

        authority = UrlAuthority.LOCAL_AGENT if is_same_site(url, self._page_url) else UrlAuthority.PAGE
        policy = RequestPolicy(
            self._get_site_policy, url, authority, local_host=get_host(url), check_page_url=check_host
        )
        try:
            async with open_text_navigation(tab, policy, revalidate=False) as navigation:
                response, body = await navigation.request_url(url), None
                if response.status == 200:
                    body = await navigation.read_body(response, defaults.MAX_IMAGE_BYTES, may_render=False)
                    if not response.is_displayed_text:  # Confirming text would run its scripts.
                        await navigation.confirm_complete_body()
                return SubresourceResponse(response.status, response.headers, body)
        except NavigationError:
            return None
        except LsearchError as error:
            if destination := error.details.get("destination"):
                return SubresourceResponse(302, {"location": destination})
            raise


async def _convert_response(response: SubresourceResponse) -> Asset:
    if response.status != 200:
        raise _build_status_error(response)
    if response.body is None:
        message = f"The file is incomplete, or exceeds the limit of {defaults.MAX_IMAGE_BYTES >> 20} MB."
        raise LsearchError(ErrorCode.TOO_LARGE, message)
    if image := await asyncio.to_thread(build_image_asset, response.body):
        return image
    raise LsearchError(ErrorCode.UNSUPPORTED, "The response is not an image.")


def _build_status_error(response: SubresourceResponse) -> LsearchError:
    error = LsearchError(
        ErrorCode.HTTP_ERROR, f"The server returned HTTP {response.status}.", status=response.status
    )
    if retry_after := parse_retry_after(response.headers):
        error.details["retry_after"] = retry_after
    return error


def _build_limit_error(limit: str) -> LsearchError:
    return LsearchError(ErrorCode.TOO_LARGE, f"The page's images exceed the limit of {limit}.")
