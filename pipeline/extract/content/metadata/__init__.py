"""Extract the title and the citation metadata that a page states. No value is inferred."""

import re
from dataclasses import dataclass

from ....models.page import AUTHOR_SEPARATOR
from ...dom.builder import Dom
from ...dom.node import Node
from .authors import find_authors
from .byline import PageLayout
from .dates import find_dates
from .declarations import Declarations, read_declarations
from .publication import find_doi, find_journal, find_language, find_site_name
from .title import MAX_TITLE_LENGTH as MAX_TITLE_LENGTH
from .title import find_title


@dataclass(frozen=True, slots=True)
class Metadata:
    title: str
    heading: Node | None
    """The page's main heading."""
    description: str | None
    author: str | None
    published: str | None
    modified: str | None
    site: str | None
    language: str | None
    doi: str | None
    journal: str | None
    schema_types: frozenset[str]
    """The schema.org types that the page declares."""
    is_product: bool
    """The page is a product page for a single product."""
    is_paywalled: bool


def extract_metadata(dom: Dom, url: str = "") -> Metadata:
    """Call this before boilerplate is removed from `dom`, since that includes bylines."""
    declarations = read_declarations(dom)
    site = find_site_name(declarations)
    title, heading = find_title(dom, declarations, site, url)
    layout = PageLayout(dom, heading, title)
    published, modified = find_dates(layout, declarations, url)
    schema_types = " ".join(str(entity.get("@type")) for entity in declarations.entities)
    return Metadata(
        title=title[:MAX_TITLE_LENGTH],
        heading=heading,
        description=next(declarations.iter_meta("description", "og:description"), None),
        author=AUTHOR_SEPARATOR.join(find_authors(layout, declarations, site)) or None,
        published=published,
        modified=modified,
        site=site,
        language=find_language(dom, declarations),
        doi=find_doi(layout, declarations, url),
        journal=find_journal(declarations),
        schema_types=frozenset(re.findall(r"\w+", schema_types)),
        is_product=_is_product_page(dom, declarations),
        is_paywalled=any(
            str(work.get("isAccessibleForFree")).lower() == "false" for work in declarations.works
        ),
    )


def _is_product_page(dom: Dom, declarations: Declarations) -> bool:
    types = [str(entity.get("@type")) for entity in declarations.entities]
    types += [node.attrs["itemtype"].rpartition("/")[2] for node in dom.nodes if "itemtype" in node.attrs]
    if any("Article" in type_name or "Posting" in type_name for type_name in types):
        return False  # This is an article about the product, so its review is the content.
    product_count = sum("Product" in type_name for type_name in types)
    return "product" in declarations.iter_meta("og:type") or 0 < product_count < 4
