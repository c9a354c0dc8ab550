"""Rewrites an SVG image so that opening it as a document runs no script and requests nothing."""

import re
from collections.abc import Iterable
from typing import cast

import tinycss2
from lxml import etree
from tinycss2.ast import AtKeywordToken, FunctionBlock, LiteralToken, Node, URLToken

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_SVG = f"{{{_SVG_NAMESPACE}}}"
_HREF_NAMES = ("href", "{http://www.w3.org/1999/xlink}href")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# Animation elements are absent, since they can set any attribute.
_ALLOWED_TAG = re.compile(
    re.escape(_SVG) + "(svg|g|a|defs|symbol|use|switch|title|desc|style|image|path|rect|circle|ellipse|line"
    "|polyline|polygon|text|tspan|textPath|marker|pattern|clipPath|mask|filter|fe[A-Z][A-Za-z]+"
    "|linearGradient|radialGradient|stop|view)"
)
_ALLOWED_ATTRIBUTE = re.compile(r"(?!on|ping$|src$)[a-z][a-z0-9-]*", re.I)
_EMBEDDED_REFERENCE = re.compile(
    r"\s*(#|data:(image/(png|jpe?g|gif|webp|avif)|(application/(x-)?)?font[\w/-]*)[;,])", re.I
)
# These functions take a URL as a string.
_URL_FUNCTIONS = ("url", "src", "image", "image-set", "-webkit-image-set")
_LENGTH = re.compile(r"-?\d+(\.\d+)?")


def sanitize_svg(content: bytes) -> bytes | None:
    """Return the image with only static elements and embedded references, or None if `content` is not SVG."""
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content.lstrip(b" \t\r\n"), parser)
        if root.tag != f"{_SVG}svg":
            return None
        # A new root has no DOCTYPE.
        clean_root = etree.Element(root.tag, nsmap=cast("dict[str, str]", {None: _SVG_NAMESPACE}))
        _copy_element(root, clean_root)
    except etree.XMLSyntaxError, RecursionError:
        return None
    return etree.tostring(clean_root, encoding="utf-8") + b"\n"


def _copy_element(source: etree._Element, target: etree._Element) -> None:  # pyright: ignore[reportPrivateUsage]
    for name, value in source.items():
        if name in _HREF_NAMES:
            if _EMBEDDED_REFERENCE.match(value):
                target.set("href", value)
        elif name == _XML_SPACE or _ALLOWED_ATTRIBUTE.fullmatch(name):
            target.set(name, _sanitize_css(value) if "(" in value else value)
    if source.tag == f"{_SVG}style":
        target.text = _sanitize_css("".join(source.itertext()))
        return
    target.text = source.text
    for child in source:
        if _ALLOWED_TAG.fullmatch(str(child.tag)):
            _copy_element(child, copy := etree.SubElement(target, child.tag))
            copy.tail = child.tail
        elif child.tag == f"{_SVG}foreignObject" and source.tag != f"{_SVG}switch":
            _convert_label(child, target)


def _convert_label(source: etree._Element, parent: etree._Element) -> None:  # pyright: ignore[reportPrivateUsage]
    """Diagram tools write labels as HTML. Keep their words as SVG text, centred in the label's box."""
    etree.strip_elements(source, "{*}script", "{*}style", with_tail=False)
    if text := " ".join(" ".join(source.itertext()).split()):
        x, y, width, height = (
            float(match[0]) if (match := _LENGTH.match(source.get(name, ""))) else 0
            for name in ("x", "y", "width", "height")
        )
        position = {"x": str(x + width / 2), "y": str(y + height / 2)}
        alignment = {"text-anchor": "middle", "dominant-baseline": "central"}
        etree.SubElement(parent, f"{_SVG}text", position | alignment).text = text


def _sanitize_css(css: str) -> str:
    return tinycss2.serialize(
        _remove_references(tinycss2.parse_component_value_list(css, skip_comments=True))
    )


def _remove_references(tokens: Iterable[Node]) -> list[Node]:
    """Return `tokens` without `@import` rules, external URLs and parse errors."""
    kept: list[Node] = []
    is_in_import = False
    for token in tokens:
        if is_in_import or (isinstance(token, AtKeywordToken) and token.lower_value == "import"):
            is_in_import = not (isinstance(token, LiteralToken) and token.value == ";")
            continue
        if isinstance(token, URLToken):
            is_allowed = bool(_EMBEDDED_REFERENCE.match(token.value))
        elif isinstance(token, FunctionBlock) and token.lower_name in _URL_FUNCTIONS:
            reference = tinycss2.serialize(token.arguments).strip().lstrip("\"'")
            is_allowed = token.lower_name == "url" and bool(_EMBEDDED_REFERENCE.match(reference))
        else:
            is_allowed = token.type != "error"
        for attribute in ("arguments", "content"):
            if children := getattr(token, attribute, None):
                setattr(token, attribute, _remove_references(children))
        if is_allowed:
            kept.append(token)
    return kept
