"""Detect the text that scripts change on a page that appears complete."""

import re
from collections.abc import Iterator, Set
from itertools import chain

from ..dom.builder import Dom
from ..dom.node import Node, make_word_set
from ..raw_document import PendingReason, RawDocument, SubresourceRequest
from ..subresources import require_subresources
from .placeholders import NON_TEXT_TOKENS
from .script_targets import find_automatic_selectors
from .script_urls import select_own_script_urls

type _Selector = list[list[re.Match[str]]]
"""The simple selectors of each compound selector."""

_MAX_VALUE_SIZE = 40
_MAX_INLINE_SCRIPT_CHARS = 50_000
_MAX_EXTERNAL_SCRIPT_CHARS = 300_000
"""A script above its limit is a library or data."""

_NON_PROSE_TAGS = make_word_set("pre code button form input select textarea img iframe")
_CURRENCY = r"(?:[$€£¥₹%]|[A-Z]{3}|kr|zł)?"
_ZERO_AMOUNT = re.compile(rf"(?:[^\d:]{{1,25}}: ?)?{_CURRENCY} ?(?:0+[.,]00|[-–—]+[.,][-–—]+) ?{_CURRENCY}")
_EMPTY_VALUE = re.compile(
    rf"{_CURRENCY} ?(?:0+(?:[.,:]0+)*|[-–—]+(?:[.,:/][-–—]+)*|\?+|…|\.\.\.|[Nn]/[Aa]|NaN|null|undefined) ?{_CURRENCY}"
)
_TEMPLATE_VALUE = re.compile(r"\{\{[^{}]+\}\}|\$\{[\w.]+\}")
_VALUE_ATTRIBUTE = re.compile(r"id$|aria-live$|data-.*(?:count|target|value|number|price|bind|field|end|to$)")
_BINDING_ATTRIBUTES = frozenset({"x-text", "x-html", "v-text", "v-html", "ng-bind", "ng-bind-html"})
_COMPOUND_SELECTOR = re.compile(r"(?:[^\s>+~\[(]|\[[^\]]*\]|\([^)]*\))+")
_SIMPLE_SELECTOR = re.compile(
    r"""(?P<prefix>[#.:]*)(?P<name>[\w-]+)(?:\([^)]*\))?|\[\s*(?P<attribute>[\w:-]+)\s*(?:(?P<operator>\W?)=\s*['"]?"""
    r"""(?P<value>[^'"\]]*))?[^\]]*\]"""
)


def list_script_requests(document: RawDocument) -> list[SubresourceRequest]:
    if document.rendered or document.is_final:
        return []
    return [SubresourceRequest(url, "script") for url in select_own_script_urls(document.body, document.url)]


def require_own_scripts(document: RawDocument) -> list[str]:
    """Return the sources of the external scripts to analyse. Raises `MissingSubresourcesError`."""
    scripts = require_subresources(document, list_script_requests(document))
    sources = (script.text or "" for script in scripts.values())
    return [source for source in sources if len(source) <= _MAX_EXTERNAL_SCRIPT_CHARS]


def has_placeholder_value(content: list[Node]) -> bool:
    return any(map(_is_placeholder_value, _iter_prose_nodes(content)))


def find_scripted_content(
    dom: Dom, region: Node, content: list[Node], external_scripts: list[str]
) -> PendingReason | None:
    """Return a reason to render if a script probably changes `content`, the nodes that were selected as the text."""
    if not dom.has_scripts:
        return None
    if has_placeholder_value(content):
        return "placeholder value"
    scripts = [
        script for script in dom.inline_scripts if len(script) <= _MAX_INLINE_SCRIPT_CHARS
    ] + external_scripts
    if not (
        selectors := _index_selectors(
            find_automatic_selectors(scripts, _list_callers(dom, external_scripts), dom.root)
        )
    ):
        return None
    nodes = list(_iter_prose_nodes(content))
    # Text that is appended to a wrapper of the content can also be selected.
    wrappers = {
        ancestor for part in content for ancestor in part.iter_ancestors() if ancestor.is_within(region)
    }
    for node in chain(nodes, wrappers, [dom.body], _iter_hidden_slots(dom, nodes, selectors.keys())):
        if any(
            _matches_selector(node, selector)
            for key in _list_keys(node.tag, node.attrs)
            for selector in selectors.get(key, ())
        ) and (dom.is_small if node is dom.body else _may_hold_text(node)):
            return "script writes text"
    return None


def may_write_to_page(dom: Dom, script: str, external_scripts: list[str]) -> bool:
    """Return whether `script` may write, without user input, to any element that the page has."""
    texts = find_automatic_selectors([script], _list_callers(dom, external_scripts), dom.root)
    if "" in texts:
        return True
    # Ancestors are not compared, and hidden elements count.
    subjects = [selector[-1] for group in _index_selectors(texts).values() for selector in group]
    nodes = (Node(str(element.tag), attrs, None) for element, attrs in dom.index.attributes.items())
    return bool(subjects) and any(_matches_compound(node, subject) for node in nodes for subject in subjects)


def _list_callers(dom: Dom, external_scripts: list[str]) -> list[str]:
    """A script's URL may name a callback."""
    script_urls = " ".join(script.get("src", "") for script in dom.index.iter_attributes("script"))
    return [*dom.inline_scripts, *external_scripts, script_urls]


def _iter_prose_nodes(content: list[Node]) -> Iterator[Node]:
    for part in content:
        yield from part.iter_nodes(lambda node: node.tag not in ("pre", "code", "button", "math"))


def _may_hold_text(node: Node) -> bool:
    return node.tag not in _NON_PROSE_TAGS and (
        node.text_size > 0 or node.name_tokens.isdisjoint(NON_TEXT_TOKENS)
    )


def _is_placeholder_value(node: Node) -> bool:
    """Return whether `node` is a value such as `0.00` or `--`, with an attribute by which a script can find it."""
    if not node.attrs or node.text_size > _MAX_VALUE_SIZE or not node.is_leaf or node.tag in _NON_PROSE_TAGS:
        return False
    if not _BINDING_ATTRIBUTES.isdisjoint(node.attrs):
        return not node.text_size or bool(_EMPTY_VALUE.fullmatch(node.get_text()))
    if not node.text_size:
        return False
    text = node.get_text()
    if _ZERO_AMOUNT.fullmatch(text) and not node.name_tokens.isdisjoint(("price", "amount", "total", "rate")):
        return True
    return any(map(_VALUE_ATTRIBUTE.match, node.attrs)) and any(
        pattern.fullmatch(text) for pattern in (_ZERO_AMOUNT, _EMPTY_VALUE, _TEMPLATE_VALUE)
    )


def _index_selectors(texts: set[str]) -> dict[str, list[_Selector]]:
    """Return the selectors `texts`, each under one of the keys that a matching element has."""
    index: dict[str, list[_Selector]] = {}
    for text in texts:
        selector = [list(_SIMPLE_SELECTOR.finditer(part)) for part in _COMPOUND_SELECTOR.findall(text)]
        for part in selector[-1] if selector else ():
            if not part[0].startswith(":"):
                index.setdefault(f"[{part['attribute']}" if part["attribute"] else part[0], []).append(
                    selector
                )
                break
    return index


def _list_keys(tag: str, attrs: dict[str, str]) -> list[str]:
    """Return `tag`, `#id`, each `.class` and each `[attribute`."""
    if not attrs:
        return [tag]
    classes = [f".{name}" for name in attrs.get("class", "").split()]
    return [tag, f"#{attrs.get('id', '')}", *classes, *[f"[{name}" for name in attrs]]


def _iter_hidden_slots(dom: Dom, nodes: list[Node], keys: Set[str]) -> Iterator[Node]:
    """Yield a node for each hidden, empty child of `nodes` that has one of `keys`. A script may fill and show it."""
    for element in dom.root.iter("p", "div", "span", "aside", "section"):
        if len(element) or (element.text or "").strip():
            continue
        attrs, parent = dict(element.items()), element.getparent()
        if parent is None or keys.isdisjoint(_list_keys("", attrs)):
            continue
        # Nodes do not refer to their elements, so the parent must be recognizable by its tag and attributes.
        if not (parent_attrs := dict(parent.items())) and parent.tag not in ("main", "article", "body"):
            continue
        for node in nodes:
            if node.tag == parent.tag and node.attrs == parent_attrs:
                if all(descendant.attrs != attrs for descendant in node.iter_nodes()):
                    yield Node(str(element.tag), attrs, node)
                break


def _matches_selector(node: Node, compounds: _Selector) -> bool:
    """Every combinator counts as a descendant combinator, and every pseudo-class matches."""
    if not _matches_compound(node, compounds[-1]):
        return False
    ancestors = node.iter_ancestors()
    return all(any(_matches_compound(ancestor, part) for ancestor in ancestors) for part in compounds[-2::-1])


def _matches_compound(node: Node, compound: list[re.Match[str]]) -> bool:
    return all(_matches_simple_selector(node, part) for part in compound)


def _matches_simple_selector(node: Node, selector: re.Match[str]) -> bool:
    if attribute := selector["attribute"]:
        value, expected = node.attrs.get(attribute), selector["value"] or ""
        return value is not None and (value == expected if selector["operator"] == "" else expected in value)
    match selector["prefix"]:
        case "#":
            return node.get_attribute("id") == selector["name"]
        case ".":
            return selector["name"] in node.get_attribute("class").split()
        case "":
            return node.tag == selector["name"].lower()
        case _:
            return True
