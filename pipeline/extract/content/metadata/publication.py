"""The site name, language, DOI and journal of a page."""

import re
from itertools import chain
from urllib.parse import unquote

from ...dom.builder import Dom
from .byline import PageLayout
from .declarations import Declarations, filter_objects

MAX_NAME_LENGTH = 300

_LANGUAGE_TAG = re.compile(r"(?!und)([a-z]{2,3})((?:[-_][a-z\d]{2,8}){0,3})", re.I | re.A)
_DOI_PATTERN = r"(10\.\d{4,9}/[^\s\"?#]{1,200})"
_DECLARED_DOI = re.compile(rf"(?:(?:info:)?doi[:/] ?|https?://(?:dx\.)?doi\.org/)?{_DOI_PATTERN}", re.I)
_LABELLED_DOI = re.compile(
    rf"(?:(?:^|[|·•] )doi:? ?|(?:^|\bdoi:? ?)https?://(?:dx\.)?doi\.org/){_DOI_PATTERN}", re.I
)
_URL_DOI = re.compile(rf"/doi/(?:abs/|full/)?{_DOI_PATTERN}")
_DOI_KEYS = (
    "citation_doi", "bepress_citation_doi", "prism.doi", "doi", "dc.identifier.doi", "dc.identifier",
    "dcterms.identifier",
)  # fmt: skip
_JOURNAL_KEYS = (
    "citation_journal_title", "bepress_citation_journal_title", "prism.publicationname",
    "citation_conference_title",
)  # fmt: skip


def find_site_name(declarations: Declarations) -> str | None:
    websites = [entity for entity in declarations.entities if entity.get("@type") == "WebSite"]
    names = chain(
        declarations.iter_meta("og:site_name"),
        declarations.resolve_names(websites),
        declarations.iter_work_values("publisher"),
        declarations.iter_meta("application-name"),
    )
    return next((name for name in names if len(name) <= MAX_NAME_LENGTH and "://" not in name), None)


def find_language(dom: Dom, declarations: Declarations) -> str | None:
    """Return the declared language as a BCP 47 tag."""
    tags = chain(
        (dom.root.get("lang", ""), dom.root.get("xml:lang", "")),
        declarations.iter_meta("citation_language", "content-language", "dc.language", "og:locale"),
        declarations.iter_work_values("inLanguage"),
    )
    if not (match := next(filter(None, (_LANGUAGE_TAG.fullmatch(tag.strip()) for tag in tags)), None)):
        return None
    subtags = [part.upper() if len(part) == 2 else part for part in re.split("[-_]", match[2])[1:]]
    return "-".join([match[1].lower(), *subtags])


def find_doi(layout: PageLayout, declarations: Declarations, url: str) -> str | None:
    """Return the page's own DOI. One in a sentence or a reference list identifies another work."""
    identifiers = [*declarations.iter_meta(*_DOI_KEYS)]
    for work in declarations.works:
        values = [item.get("value") for item in filter_objects(work.get("identifier"))]
        for value in (values, *map(work.get, ("identifier", "sameAs", "@id"))):
            identifiers += declarations.resolve_names(value)
    matches = chain(
        map(_DECLARED_DOI.fullmatch, identifiers),
        [_URL_DOI.search(unquote(url))],
        (_LABELLED_DOI.search(line.text) for line in layout.byline_lines),
    )
    return next((match[1].rstrip(".,;") for match in matches if match), None)


def find_journal(declarations: Declarations) -> str | None:
    names = list(declarations.iter_meta(*_JOURNAL_KEYS))
    containers = declarations.works
    for _ in ("issue", "volume", "periodical"):
        containers = [parent for child in containers for parent in filter_objects(child.get("isPartOf"))]
        names += declarations.resolve_names(
            [item for item in containers if "Periodical" in str(item.get("@type"))]
        )
    return next((name for name in names if len(name) <= MAX_NAME_LENGTH), None)
