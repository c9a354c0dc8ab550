"""Read the chapters of an EPUB as HTML, which keeps their superscripts, formulas and footnotes."""

import re

from w3lib.encoding import html_to_unicode

from ...dom.builder import parse_html
from ...dom.footnotes import attach_footnotes
from ...dom.node import Node
from ...raw_document import RawDocument
from .package import DamagedFileError, EncryptedFileError, Package, get_attribute, resolve_part_name
from .properties import Properties, read_properties

_STYLESHEET_LINK = re.compile(r"""<link\b[^<>]*?\bhref=["']([^"'<>]+\.css)["'][^<>]*>""", re.I)
_SUPERSCRIPT_RULE = re.compile(r"\.([\w-]+)\s*\{[^{}]*vertical-align:\s*super")
_XHTML_HEADERS = {"content-type": "application/xhtml+xml"}


def read_epub(package: Package) -> tuple[list[Node], Properties]:
    manifest_name = get_attribute(
        package.parse_part("META-INF/container.xml").find(".//{*}rootfile"), "full-path"
    )
    manifest = package.parse_part(manifest_name)
    properties = read_properties(manifest)
    part_names = {
        item.get("id"): resolve_part_name(manifest_name, item.get("href", ""))
        for item in manifest.iter("{*}item")
        if "html" in item.get("media-type", "")
    }
    names = dict.fromkeys(
        filter(None, (part_names.get(item.get("idref")) for item in manifest.iter("{*}itemref")))
    )
    references = package.parse_part("META-INF/encryption.xml").iter("{*}CipherReference")
    if any(resolve_part_name("", reference.get("URI", "")) in names for reference in references):
        raise EncryptedFileError
    if not any(name in package.parts for name in names):
        raise DamagedFileError
    bodies: list[Node] = []
    nodes: list[Node] = []
    for name in names:
        html = _inline_stylesheets(package, name)
        dom = parse_html(html, False, RawDocument("", b"", headers=_XHTML_HEADERS, is_final=True))
        if dom.is_truncated or name not in package.parts:
            properties.warnings.add("truncated")
        superscript_classes = set(_SUPERSCRIPT_RULE.findall(html))
        for node in dom.nodes:
            _resolve_references(node, name)
            if node.tag == "span" and not superscript_classes.isdisjoint(node.get_attribute("class").split()):
                node.tag = "sup"
        bodies.append(dom.body)
        nodes += dom.nodes
    attach_footnotes(nodes, "")
    return bodies, properties


def _inline_stylesheets(package: Package, name: str) -> str:
    def read_stylesheet(link: re.Match[str]) -> str:
        return f"<style>{package.parts.get(resolve_part_name(name, link[1]), b'').decode(errors='replace')}</style>"

    html = html_to_unicode(None, package.parts.get(name, b""))[1]
    return _STYLESHEET_LINK.sub(read_stylesheet, html, count=16)


def _resolve_references(node: Node, part_name: str) -> None:
    """Make ids unique in the book, since a note may be in another chapter than its marker."""
    attrs = node.attrs
    if "id" in attrs:
        attrs["id"] = f"{part_name}/{attrs['id']}"
    if node.tag == "a" and ":" not in attrs.get("href", ":"):
        path, _, fragment = attrs["href"].partition("#")
        attrs["href"] = f"#{resolve_part_name(part_name, path) if path else part_name}/{fragment}"
