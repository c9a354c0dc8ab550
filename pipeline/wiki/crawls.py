"""`_crawls.jsonl`: the crawls and feeds that `refresh` repeats. The last line of a URL counts, so git can merge it."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ..models.jobs import Crawl
from ..urls import redact_url
from . import capture_log

CRAWLS_FILE_NAME = "_crawls.jsonl"
_SECRET_URLS_DIRECTORY_NAME = "crawl_urls"


def list_crawls(directory: Path, index_root: Path) -> list[Crawl]:
    """A URL has its secrets, such as a private feed's key, if this state directory started the crawl."""
    crawls: list[Crawl] = []
    for crawl in _read_crawls(directory).values():
        try:
            urls = _get_secret_urls_path(directory, index_root, crawl.url).read_text().split()
        except OSError:
            urls = [crawl.url]
        crawls += (msgspec.structs.replace(crawl, url=url) for url in urls)
    return crawls


def store_crawl(directory: Path, index_root: Path, crawl: Crawl) -> None:
    """The caller must hold the directory lock. Storing a crawl again changes nothing."""
    published = msgspec.structs.replace(
        crawl, url=redact_url(crawl.url), scope=crawl.scope and redact_url(crawl.scope), is_refresh=False
    )
    if published.url != crawl.url:
        path = _get_secret_urls_path(directory, index_root, published.url)
        index_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        urls = {crawl.url, *(path.read_text().split() if path.exists() else ())}
        capture_log.write_file_atomically(path, "\n".join(sorted(urls)).encode())
    crawls = _read_crawls(directory)
    if crawls.get(published.url) != published:
        lines = (msgspec.json.encode(item) + b"\n" for item in (crawls | {published.url: published}).values())
        capture_log.write_file_atomically(directory / CRAWLS_FILE_NAME, b"".join(lines), ".lsearch-crawls")


def _read_crawls(directory: Path) -> dict[str, Crawl]:
    crawls: dict[str, Crawl] = {}
    with suppress(FileNotFoundError):
        for line in (directory / CRAWLS_FILE_NAME).read_bytes().splitlines():
            with suppress(msgspec.DecodeError, UnicodeError):
                crawl = msgspec.json.decode(line, type=Crawl)
                crawls[crawl.url] = crawl
    return crawls


def _get_secret_urls_path(directory: Path, index_root: Path, published_url: str) -> Path:
    name = capture_log.compute_page_id(ascii((str(directory.resolve()), published_url)))
    return index_root / _SECRET_URLS_DIRECTORY_NAME / name
