"""Choose the external scripts that are worth fetching for a served page. Has no slow imports."""

import re
from html import unescape

from ...urls import get_domain
from ..subresources import resolve_subresource_url

MAX_FETCHED_SCRIPTS = 3
_MAX_HEAD_BYTES = 20_000

_BASE_HREF = re.compile(rb"""<base\s+href\s*=\s*["']?([^"'\s>]{1,500})""", re.I)
_SCRIPT_SOURCE = re.compile(rb"""<script\s(?:[^<>]{0,500}?\s)?src\s*=\s*["']?([^"'\s>]{1,500})""", re.I)
# These scripts name no element of a particular page: libraries, plugins, trackers and the chunks of frameworks.
_GENERIC_SCRIPT_PATH = re.compile(
    r"jquery|bootstrap|modernizr|polyfill|underscore|lodash|popper|require|runtime|webpack|chunk|vendor|framework"
    r"|analytics|gtag|gtm|matomo|piwik|track|pixel|beacon|consent|cookie|captcha|lazy|slick|swiper|carousel|lightbox"
    r"|fontawesome|highlight|prism|clipboard|search|/(?:wp-includes|plugins|libs?|node_modules|cdn-cgi|_next|_nuxt)/",
    re.I,
)


def list_script_sources(body: bytes) -> list[str]:
    return [unescape(source.decode(errors="replace")) for source in _SCRIPT_SOURCE.findall(body)]


def select_own_script_urls(body: bytes, page_url: str) -> list[str]:
    """Return the last scripts of the site's own, since a page loads its specific code after the shared code."""
    page_domain = get_domain(page_url)
    base = _BASE_HREF.search(body, 0, _MAX_HEAD_BYTES)
    base_url = (base and resolve_subresource_url(base[1].decode(errors="replace"), page_url)) or page_url
    urls: list[str] = []
    for source in reversed(dict.fromkeys(list_script_sources(body))):
        url = None if _GENERIC_SCRIPT_PATH.search(f"/{source}") else resolve_subresource_url(source, base_url)
        if url and _is_same_site(get_domain(url), page_domain):
            urls.append(url)
            if len(urls) == MAX_FETCHED_SCRIPTS:
                break
    return urls


def _is_same_site(script_domain: str, page_domain: str) -> bool:
    """`static.example.org` belongs to `example.org` and to `shop.example.org`."""
    parent_domain = page_domain.partition(".")[2]
    return f".{script_domain}".endswith(f".{parent_domain if '.' in parent_domain else page_domain}")
