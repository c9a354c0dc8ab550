"""What a crawl learns from one response."""

from msgspec import Struct


class Outlinks(Struct, omit_defaults=True):
    """The URLs that a response leads to. It is stored in the state directory, and has none of the page's text."""

    url: str
    """The final URL of the response."""
    page_urls: list[str] = []
    sitemap_urls: list[str] = []
    is_listing: bool = False
    """The response is a sitemap, a feed or `llms.txt`."""
    text_digest: str | None = None
    line_digests: list[int] = []
    """Of the lines of a page with a generated URL, without their numbers and dates."""


class CrawlVisit(Struct, omit_defaults=True):
    """The outcome of one job, as far as it affects the rest of its crawl."""

    url: str
    """The URL of the job."""
    requested_keys: list[str] = []
    """The crawl keys of `url` and its redirects."""
    outlinks: Outlinks | None = None
    is_page: bool = True
    """It counts against the page limit."""
