"""The citation metadata that a PDF states about itself, in its properties or on its first page."""

import re
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from typing import Any

from ....models.page import AUTHOR_SEPARATOR, Page
from ...content.metadata import MAX_TITLE_LENGTH
from ...content.metadata.date_formats import iter_dates, normalize_date_text
from ..properties import normalize_property, parse_author_property
from .byline import find_byline_names
from .model import Layer
from .opening_lines import OpeningLine, build_page_lines
from .title import Title, compute_key, find_title

_OPENING_PAGE_COUNT = 3
_DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"]{1,200}(?<![.,;])")
_DOI_PREFIX = re.compile(
    r"(?:(?:doi|digital object identifier)\W*)?(?:(?:https?://)?(?:dx\.)?doi\.org/)?", re.I
)
_SELF_REFERENCE = re.compile(
    r"©|copyright|\bcite (?:this|as)|citation:|to link to this|reference format|isbn|issn|published online",
    re.I,
)
_CITATION = re.compile(
    r"\((?:19|20)\d\d[a-z]?\)|\bet al\b|\bpp\. \d|(?:available|see|at|from|in):?$|^\^\{", re.I
)
_REFERENCES_HEADING = re.compile(r"(?:\d+\.? )?(?:references|bibliography|literatur\w*|works cited)", re.I)
_ARXIV_STAMP = re.compile(r"arXiv:(\d{4}\.\d{4,5}|[a-z.-]+/\d{7})v\d+ ?(?:\[[\w.-]+\])? ?(\d\d? \w+ \d{4})")
_PUBLICATION_LABEL = re.compile(
    r"(?:\b(?:published(?: online| on)?|available online|publication date|date of publication)|^date)\W*$"
)
_JOURNAL_LINE = re.compile(
    r"(?P<name>[A-Z][^\W\d]*\.?(?: (?:[^\W\d][^\s\d,]*|&)){0,9}?),? "
    r"(?:\d{1,4} ?\((?:19|20)\d\d\)|\((?:19|20)\d\d\),? \d+[:,]|(?:19|20)\d\d[,;] ?\d+[,(:]|(?i:vol\.|volume) ?\d+,)"
)


@dataclass(frozen=True, slots=True)
class PdfMetadata:
    """The fields are those of `Page`. A value is None if the document does not state it."""

    title: str | None
    author: str | None
    published: str | None
    doi: str | None
    journal: str | None
    page_count: int

    def apply_to_page(self, page: Page) -> Page:
        """Return `page` with the values that the document states."""
        return replace(page, **{name: value for name, value in asdict(self).items() if value})


def collect_opening_page(pages: list[list[OpeningLine]], index: int, layers: list[Layer]) -> None:
    """Append the lines of the page at `index` to `pages` if it is one of the first pages with text."""
    if (
        index <= _OPENING_PAGE_COUNT
        and len(pages) < _OPENING_PAGE_COUNT
        and (lines := build_page_lines(layers))
    ):
        pages.append(lines)


def extract_pdf_metadata(pdf: Any, pages: list[list[OpeningLine]]) -> PdfMetadata:
    """`pdf` is a `pypdfium2.PdfDocument`, and `pages` is from `collect_opening_page`."""
    lines = pages[0] if pages else []
    title = find_title(pages, _get_property(pdf, "Title"))
    subject = _get_property(pdf, "Subject")
    stamp = next(filter(None, (_ARXIV_STAMP.fullmatch(line.text) for line in lines)), None)
    doi = _find_doi([_get_property(pdf, "doi"), subject, _get_property(pdf, "Title")], pages)
    return PdfMetadata(
        title=title and title.text[:MAX_TITLE_LENGTH],
        author=AUTHOR_SEPARATOR.join(_find_authors(_get_property(pdf, "Author"), pages, title)) or None,
        published=_find_publication_date(lines, title) or (stamp and _parse_whole_date(stamp[2])),
        doi=doi or (stamp and f"10.48550/arXiv.{stamp[1]}"),
        journal=_find_journal(subject, lines, title),
        page_count=len(pdf),
    )


def _get_property(pdf: Any, key: str) -> str:
    try:
        return normalize_property(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _find_authors(author_property: str, pages: list[list[OpeningLine]], title: Title | None) -> list[str]:
    """The property may name only the first author, or whoever made the file, so a byline can replace it."""
    text = "\n".join(line.text for lines in pages for line in lines)
    stated = parse_author_property(author_property, text)
    shown = find_byline_names(pages[0], title.lines, text) if title and title.lines else []
    if not (stated and shown):
        return stated or shown
    surname = compute_key(stated[0].partition(",")[0].split()[-1])
    if surname in compute_key(" ".join(shown)):
        return shown if len(shown) > len(stated) else stated
    return stated if surname in compute_key(text) else shown


def _find_doi(properties: list[str], pages: list[list[OpeningLine]]) -> str | None:
    if match := next(filter(None, map(_DOI.search, properties)), None):
        return _trim_doi(match[0])
    lines = list(
        takewhile(lambda line: not _REFERENCES_HEADING.fullmatch(line.text), pages[0] if pages else [])
    )
    later_margins = " ".join(line.text for page in pages[1:] for line in page if line.is_in_margin)
    dois: list[str] = []
    for index, line in enumerate(lines):
        if not (match := _DOI.search(line.text)) or match[0].endswith(("-", "/")):
            continue
        doi = _trim_doi(match[0])
        if doi in later_margins:
            return doi
        context = [
            other.text
            for other in lines[:index]
            if line.top - other.top < 4 * line.size and other.size == line.size
        ]
        prefixes = [text[: found.start()] for text in line.fields if (found := _DOI.search(text))]
        is_alone = any(map(_DOI_PREFIX.fullmatch, prefixes)) and not line.text.startswith("^{")
        if (
            any(map(_SELF_REFERENCE.search, [*context, line.text]))
            or (line.is_in_margin and (index < 3 or _JOURNAL_LINE.match(line.text)))
            or (
                is_alone
                and not any(_CITATION.search(text) and not _JOURNAL_LINE.match(text) for text in context)
            )
        ):
            dois.append(doi)
    # A wrapped DOI is a prefix of the whole one.
    longest = max(dois, key=len, default=None)
    return longest if longest and all(map(longest.startswith, dois)) else None


def _trim_doi(doi: str) -> str:
    return doi.rstrip(")]") if doi.count("(") + doi.count("[") < doi.count(")") + doi.count("]") else doi


def _parse_whole_date(text: str) -> str | None:
    text = normalize_date_text(text).strip(" ()")
    return next((date.value for date in iter_dates(text, None) if date.end - date.start == len(text)), None)


def _find_publication_date(lines: list[OpeningLine], title: Title | None) -> str | None:
    """Return a date that is labelled as such, or else one that is a line of the title block."""
    for line in lines:
        text = normalize_date_text(line.text)
        for date in iter_dates(text, None):
            label = _PUBLICATION_LABEL.search(text, 0, date.start)
            if label and not re.search(r"[a-z] $", text[: label.start()].removesuffix("first ")):
                return date.value
    below = [line for line in lines if title and title.lines and line.top > title.lines[-1].top]
    title_block = takewhile(lambda line: len(line.text) < 75, below[:12])
    return next(filter(None, (_parse_whole_date(line.text) for line in title_block)), None)


def _find_journal(subject: str, lines: list[OpeningLine], title: Title | None) -> str | None:
    """Return the name in a line such as "Tidal Studies 12 (2025) 1-9", in a margin or above the title."""
    title_top = title.lines[0].top if title and title.lines else 0
    edges = [line for line in (*lines[:3], *lines[-1:]) if line.is_in_margin or line.top < title_top]
    texts = [subject, *(text for line in edges if not line.text.startswith("^{") for text in line.fields)]
    return next((match["name"] for match in map(_JOURNAL_LINE.match, texts) if match), None)
