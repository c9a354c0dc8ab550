"""The title and the main heading of a page."""

import re
from functools import lru_cache

from ...dom.builder import Dom
from ...dom.node import Node, make_word_set
from ..consent import CONSENT_TOKENS, is_dialog
from .declarations import Declarations, normalize_text

MAX_TITLE_LENGTH = 1000

_TITLE_SEPARATOR = re.compile(r" (?:[-|–—·•»/]|::) |｜")
_HOME_PAGE_URL = re.compile(r"https?://[^/]+/?(?:[a-z]{2}/?)?(?:index\.\w+)?(?:#.*)?")
_MENU_TOKENS = make_word_set("menu navbar topbar toolbar sidebar")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.? ")


def find_title(dom: Dom, declarations: Declarations, site: str | None, url: str) -> tuple[str, Node | None]:
    """Return the title and the main heading.

    A heading that matches `<title>` is preferred, since it omits the site name. Otherwise `<title>` is used.
    """
    title_element = next(
        (
            element
            for element in dom.index.get_elements("title")
            if next(element.iterancestors("svg"), None) is None
        ),
        None,
    )
    declared_titles = [
        text[:MAX_TITLE_LENGTH]
        for text in (
            normalize_text(title_element.text or "") if title_element is not None else "",
            *declarations.meta.get("og:title", ())[:1],
        )
        if text
    ]
    candidates = [
        node for node in dom.nodes if node.tag in ("h1", "h2") and 0 < node.text_size < MAX_TITLE_LENGTH
    ]
    headings = [node for node in candidates if node.tag == "h1"][:20]
    subheadings = [node for node in candidates if node.tag == "h2"][:10]
    if not declared_titles:
        heading = next((node for node in headings if not _is_site_heading(node)), None)
        heading = heading or next(iter(headings + subheadings), None)
        return heading.get_text() if heading else "", heading
    segments = _TITLE_SEPARATOR.split(declared_titles[0])
    content_headings = [node for node in headings if not _is_site_heading(node)]
    section_headings = _find_section_headings(content_headings)
    matching = [
        node
        for node in headings + subheadings
        if any(_matches_title(node, title, is_exact=node in section_headings) for title in declared_titles)
    ]
    is_home_page = _HOME_PAGE_URL.fullmatch(url) or segments[0].lower() in ("home", "startseite", "accueil")
    site_headings = [] if is_home_page else _find_site_name_headings(matching, segments, site)
    matching = [node for node in matching if node not in site_headings]
    heading = max(
        matching,
        key=lambda node: (node.tag == "h1", not _is_site_heading(node), node.text_size),
        default=None,
    )
    if heading and (not _is_site_heading(heading) or len(segments) == 1):
        return heading.get_text(), heading
    heading = next((node for node in content_headings if node not in site_headings + section_headings), None)
    site_names = [
        *declarations.meta.get("og:site_name", ())[:1],
        *(node.get_text() for node in site_headings),
    ]
    title = declared_titles[0]
    if title in site_names and not is_home_page:
        title = heading.get_text() if heading else declared_titles[-1]
    site_pattern = "|".join(map(re.escape, site_names))
    if site_headings:
        title = re.sub(f"^(?:{site_pattern})(?:{_TITLE_SEPARATOR.pattern})", "", title)
    return re.sub(f"(?:{_TITLE_SEPARATOR.pattern})(?:{site_pattern})$", "", title), heading


def _find_section_headings(headings: list[Node]) -> list[Node]:
    """Return the `h1` elements that divide a document into sections. Sharing words with the title is no match."""
    numbered_headings = [node for node in headings if _SECTION_NUMBER.match(node.get_text())]
    if len(numbered_headings) > 1:
        return numbered_headings
    class_names = {
        tuple(part.get_attribute("class") for part in (node, node.parent or node)) for node in headings
    }
    return headings[1:] if len(headings) > 2 and len(class_names) == 1 else []


def _find_site_name_headings(matching: list[Node], segments: list[str], site: str | None) -> list[Node]:
    """Return the headings in `matching` that repeat the name of the site or book from the title `segments`."""
    texts = {node: node.get_text().lower() for node in matching}
    if len(segments) == 1:
        return [node for node in matching if texts[node] == (site or "").lower() and not _is_in_content(node)]
    if site and site.lower() in (segment.lower() for segment in segments):
        return [node for node in matching if texts[node] == site.lower()]
    last_headings = [node for node in matching if texts[node] == segments[-1].lower()]
    first_headings = [node for node in matching if node not in last_headings]
    if not (last_headings and first_headings):
        return [node for node in last_headings if _is_in_menu(node)]
    # Either order of segments occurs, but the site's heading precedes the page's and is outside the content.
    last, first = last_headings[0], first_headings[0]
    if _is_site_heading(first) or (_is_in_content(last) and not _is_in_content(first)):
        return []
    if _is_in_page_header(last) or (_is_in_content(first) and not _is_in_content(last)):
        return last_headings
    return last_headings if matching.index(last) < matching.index(first) and last.tag == first.tag else []


def _is_in_menu(node: Node) -> bool:
    parts = (node, node.parent or node)
    return not _is_in_content(node) and any(part.name_tokens & _MENU_TOKENS for part in parts)


def _is_in_content(node: Node) -> bool:
    return any(
        ancestor.tag in ("main", "article") or ancestor.role == "main" for ancestor in node.iter_ancestors()
    )


def _is_site_heading(heading: Node) -> bool:
    """Return whether `heading` names the site instead of the page."""
    has_home_link = any(
        node.tag == "a" and re.fullmatch(r"(https?://[^/]+|\.)?/?(index\.\w+)?", node.attrs.get("href", "#"))
        for node in heading.iter_nodes()
    )
    return (
        has_home_link
        or not heading.name_tokens.isdisjoint(("logo", "site", "brand"))
        or any(
            ancestor.tag in ("nav", "aside", "footer")
            or is_dialog(ancestor)
            or ancestor.name_tokens & CONSENT_TOKENS
            for ancestor in heading.iter_ancestors()
        )
    )


def _is_in_page_header(node: Node) -> bool:
    ancestor_tags = {ancestor.tag for ancestor in node.iter_ancestors()}
    return "header" in ancestor_tags and "article" not in ancestor_tags


@lru_cache(maxsize=64)
def _split_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))


def _matches_title(heading: Node, title: str, *, is_exact: bool) -> bool:
    if (text := heading.get_text()) == title:
        return True
    words = _split_words(text)
    if words and words in map(_split_words, (title, *_TITLE_SEPARATOR.split(title))):
        return True
    if is_exact:
        return False
    common_words = set(words).intersection(_split_words(title))
    return heading.tag == "h1" and len(common_words) >= 3 and len(common_words) * 2 >= len(set(words))
