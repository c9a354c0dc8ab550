"""DOM and URL helpers for parsing results pages."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..invisible_characters import remove_invisible_characters
from ..urls import CONTROL_CHARACTER, get_host, parse_url

# Lexbor misses matches when `:is()` is in the middle of a selector, so keep it at the end.
type HtmlDocument = LexborHTMLParser
type Node = LexborNode

BLOCK_SELECTOR = "br, div, p, li, td"
# Prevents padding a block once per enclosing result when results are nested.
PADDED_ATTRIBUTE = "data-spaced"


def extract_text(node: Node | None, exclude_selector: str = "") -> str:
    """Return the text of `node` on one line. Removes descendants that match `exclude_selector`."""
    if node is None:
        return ""
    remove_elements(node, ", ".join(filter(None, ("script, style, svg", exclude_selector))))
    for block in node.css(f":is({BLOCK_SELECTOR}):not([{PADDED_ATTRIBUTE}])"):
        block.attrs[PADDED_ATTRIBUTE] = ""
        block.insert_before(" ")
        block.insert_after(" ")
    words = remove_invisible_characters(node.text()).split()
    return " ".join(filter(None, (CONTROL_CHARACTER.sub("", word) for word in words)))


def extract_first_text(node: Node, *selectors: str, exclude_selector: str = "") -> str:
    """Return the text of the first of `selectors` that matches a non-empty element."""
    return next(
        filter(None, (extract_text(node.css_first(selector), exclude_selector) for selector in selectors)), ""
    )


def remove_elements(root: HtmlDocument | Node, selector: str) -> None:
    for node in reversed(root.css(f":is({selector})")):
        node.decompose(recursive=False)


def iter_ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent


def find_heading_link(heading: Node) -> Node | None:
    """Return the link that encloses `heading`, or else the first link inside it."""
    enclosing_links = (node for node in iter_ancestors(heading) if node.tag == "a")
    return next(enclosing_links, None) or heading.css_first("a[href]")


def has_script_containing(document: HtmlDocument, substring: str) -> bool:
    return any(substring in script.text() for script in document.css("script"))


def can_replace_itself(document: HtmlDocument) -> bool:
    """Return whether `document` can change or navigate without input."""
    return bool(document.css_first('script, body[onload], meta[http-equiv="refresh" i]'))


def get_path_on_host(host_pattern: re.Pattern[str], url: str) -> str:
    """Return the path of `url` if its host matches `host_pattern`, else an empty string."""
    parsed = parse_url(url)
    return parsed.pathname if parsed and host_pattern.fullmatch(get_host(url)) else ""


def get_query_parameter(url: str, name: str) -> str:
    parsed = parse_url(url)
    return dict(parse_qsl(parsed.search[1:])).get(name, "") if parsed else ""


def get_page_offset(url: str, name: str) -> int:
    """Return the value of the pagination parameter `name`, or 0 if it is missing or invalid."""
    value = get_query_parameter(url, name)
    return int(value) if re.fullmatch(r"[0-9]{1,6}", value) else 0


def has_next_page_link(document: HtmlDocument, url: str, name: str) -> bool:
    """Detect a link to a later page by the pagination parameter `name`, since link labels are localized."""
    links = document.css(f'a[href*="{name}="]:not([disabled=true], [aria-disabled=true])')
    targets = (parse_url(link.attributes.get("href") or "", url) for link in links)
    current_offset = get_page_offset(url, name)
    return any(
        target and target.pathname == "/search" and get_page_offset(target.href, name) > current_offset
        for target in targets
    )
