"""An extracted page. The cache stores it by field name."""

import re
import zlib
from dataclasses import dataclass, field
from typing import Literal, TypedDict, cast

AUTHOR_SEPARATOR = "; "
_MAX_TITLE_OFFSET = 2000


def compute_block_digest(text: str) -> int:
    """Only letters and digits count, so that a block has one digest as HTML text and as Markdown text."""
    return zlib.crc32("".join(filter(str.isalnum, text)).encode())


def remove_title_heading(text: str, title: str) -> str:
    """A PDF's `text` has its title where the page shows it. Remove it for an output that starts with the title."""
    heading = re.search(r"^# (.+)\n\n", text[:_MAX_TITLE_OFFSET], re.M)
    is_title = heading and compute_block_digest(heading[1]) == compute_block_digest(title)
    return text[: heading.start()] + text[heading.end() :] if heading and is_title else text


class Citation(TypedDict, total=False):
    """The metadata that a page states about itself. A key is absent if its value is unknown."""

    author: str
    """The names in `authors`, separated by `; `."""
    authors: list[str]
    published: str
    modified: str
    site: str
    language: str
    """A BCP 47 tag."""
    doi: str
    journal: str
    page_count: int
    """The number of pages of a PDF, or of slides of a presentation."""


@dataclass(frozen=True, slots=True)
class NextPage:
    url: str
    evidence: Literal["explicit", "probable", "sequential"]
    """`explicit`: the URL or the label names it a page of this article. `probable`: its title must confirm that.
    `sequential`: only a number in the URL increases, which counts only after an earlier page was followed."""


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    """The final URL of the navigation."""
    title: str
    text: str
    """Markdown, without the title as its first heading."""
    extractor: str
    rendered: bool = False
    description: str | None = None
    author: str | None = None
    """Names separated by `AUTHOR_SEPARATOR`."""
    published: str | None = None
    headings: list[dict[str, str]] = field(default_factory=list[dict[str, str]])
    """`{level, text}`, with level `h1`, `h2` or `h3`; at most 50."""
    links: list[dict[str, str]] = field(default_factory=list[dict[str, str]])
    """`{text, url}`; at most 100."""
    warnings: list[str] = field(default_factory=list[str])
    """Each names a way in which the text is known to be incomplete, which makes a capture `partial`."""
    modified: str | None = None
    site: str | None = None
    language: str | None = None
    doi: str | None = None
    journal: str | None = None
    next_page: NextPage | None = None
    """The link to the rest of a multi-page article."""
    omitted_blocks: list[int] = field(default_factory=list[int])
    """Digests of the blocks that are on the page but that the classifier left out. Their absence is not an edit."""
    page_count: int | None = None

    @property
    def is_pdf(self) -> bool:
        return bool(self.page_count) and not self.extractor.startswith("anydoc")

    def build_citation(self) -> Citation:
        values = {key: getattr(self, key, None) for key in Citation.__annotations__}
        values["authors"] = self.author and self.author.split(AUTHOR_SEPARATOR)
        return cast(Citation, {key: value for key, value in values.items() if value})
