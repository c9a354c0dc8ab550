"""Reading the later pages of a multi-page article, and joining them to the first."""

import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ...pipeline.config import defaults
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.extract.markdown.escaping import format_heading
from ...pipeline.models.page import Page
from ...pipeline.urls import get_page_key, redact_url

logger = logging.getLogger(__name__)

PAGE_FAILED_WARNING = "next_page_failed"
PAGE_LIMIT_WARNING = "page_limit"

_PAGE_NUMBER = re.compile(
    r"\b(page|seite|p[aá]gina|strona|страница)\s*\d+(\s*(of|/|von|sur|de|di|van|z|из)\s*\d+)?|\(\d+(/\d+)?\)",
    re.I,
)
_PAGER_REMAINDER = re.compile(r"([\W\d]|pages?|next|prev(ious)?|first|last)*", re.I)
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_FENCED_CODE = r"^(?P<fence>`{3,}).*\n(?s:.*?)^(?P=fence)$"
_BLOCK = re.compile(rf"{_FENCED_CODE}|.+(?:\n.+)*", re.M)
_FOOTNOTE_DEFINITION = re.compile(r"^\[\^([\w-]+)\]:", re.M)
_CODE_OR_FOOTNOTE = re.compile(rf"{_FENCED_CODE}|`[^`\n]+`|(?<!\\)\[\^(?P<label>[\w-]+)\]", re.M)


async def append_later_pages(first: Page, load_page: Callable[[str], Awaitable[Page]]) -> Page:
    """Return `first` with the pages that follow it. `load_page` raises `TimeoutError` after the job's deadline."""
    pages, warnings = [first], list[str]()
    visited_keys = {get_page_key(first.url)}
    while (link := pages[-1].next_page) and get_page_key(link.url) not in visited_keys:
        if link.evidence == "sequential" and len(pages) == 1:
            break
        if len(pages) == defaults.MAX_ARTICLE_PAGES:
            warnings.append(PAGE_LIMIT_WARNING)
            break
        try:
            page = await load_page(link.url)
        except (LsearchError, TimeoutError) as error:
            if isinstance(error, LsearchError) and _affects_all_pages(error):
                raise
            logger.debug("A later page failed: url=%s error=%r", redact_url(link.url), error)
            warnings.append(PAGE_FAILED_WARNING)
            break
        is_same_article = _has_same_title(first, page)
        is_redirected = get_page_key(page.url).rstrip("/") != get_page_key(link.url).rstrip("/")
        if is_redirected and (not is_same_article or get_page_key(page.url) in visited_keys):
            warnings.append(PAGE_FAILED_WARNING)
            break
        is_duplicate = any(page.text == earlier.text for earlier in pages)
        # Titles are no evidence in an article whose earlier pages already differ in title.
        requires_same_title = link.evidence != "explicit" and _has_same_title(first, pages[-1])
        if is_duplicate or (requires_same_title and not is_same_article):
            break
        pages.append(page)
        visited_keys |= {get_page_key(link.url), get_page_key(page.url)}
    warnings = [*(warning for page in pages for warning in page.warnings), *warnings]
    joined = join_pages(pages) if len(pages) > 1 else first
    return replace(joined, warnings=list(dict.fromkeys(warnings)), next_page=None)


def join_pages(pages: list[Page]) -> Page:
    """Concatenate the texts, without pagers and the blocks that each page repeats at its start or end."""
    first = pages[0]
    texts: list[str] = []
    seen_blocks: set[str] = set()
    for page_number, page in enumerate(pages, 1):
        text = _rename_footnotes(page.text, page_number) if page_number > 1 else page.text
        blocks = [block for block in _BLOCK.finditer(text) if not _is_pager(block[0])]
        new_indexes = [index for index, block in enumerate(blocks) if block[0] not in seen_blocks]
        seen_blocks.update(block[0] for block in blocks)
        if page.title != page.url.partition("?")[0] and not _has_same_title(first, page):
            texts.append(format_heading(2, page.title))
        if new_indexes:
            text = text[blocks[new_indexes[0]].start() : blocks[new_indexes[-1]].end()]
            texts.append(_BLOCK.sub(lambda block: "\0" if _is_pager(block[0]) else block[0], text))
    headings = [
        heading
        for page in pages
        for heading in page.headings
        if page is first or heading["text"] != page.title
    ]
    links = {link["url"]: link for page in pages for link in page.links}
    return replace(
        first,
        text="\n\n".join(texts).replace("\0\n\n", ""),
        rendered=any(page.rendered for page in pages),
        headings=headings[:50],
        links=list(links.values())[:100],
        omitted_blocks=[digest for page in pages for digest in page.omitted_blocks],
    )


def _affects_all_pages(error: LsearchError) -> bool:
    return error.code.startswith("browser_") or error.code in (ErrorCode.NETWORK_LOST, ErrorCode.CANCELLED)


def _has_same_title(first: Page, page: Page) -> bool:
    first_words, words = (
        re.findall(r"\w+", _PAGE_NUMBER.sub("", item.title).casefold()) for item in (first, page)
    )
    return first_words == words


def _is_pager(block: str) -> bool:
    if len(block) > 2000 or (not _PAGE_NUMBER.search(block) and "](" not in block):
        return False
    labels = _LINK_TARGET.sub("", block)
    return bool(
        re.search(r"(?i)page|next|prev", labels) and _PAGER_REMAINDER.fullmatch(_PAGE_NUMBER.sub("", labels))
    )


def _rename_footnotes(text: str, page_number: int) -> str:
    """Each page numbers its footnotes from 1, so prefix their labels with `page_number`."""
    labels = set(_FOOTNOTE_DEFINITION.findall(text))
    return _CODE_OR_FOOTNOTE.sub(
        lambda match: f"[^{page_number}-{match['label']}]" if match["label"] in labels else match[0], text
    )
