"""Edit an OpenDocument package so that anydoc keeps its superscripts, symbols and signs, and omits hidden text."""

import re
from functools import cache

from lxml import etree

from .marks import NOTES_LABEL, SUBSCRIPT, SUPERSCRIPT, decode_symbols, is_symbol_font, mark_script
from .package import EncryptedFileError, Package, XmlElement, get_attribute, get_local_name
from .properties import Properties

_MAX_STYLE_DEPTH = 20
_FORMAT_KEYS = ("text-position", "display", "font-name", "color", "background-color", "fill-color")
_NAMESPACE = "{{urn:oasis:names:tc:opendocument:xmlns:{}:1.0}}"
_DRAW, _PRESENTATION, _TEXT = map(_NAMESPACE.format, ("drawing", "presentation", "text"))
_UNSIGNED_NUMBER = re.compile(r"[^-−–(△▲]*[1-9][^-−–(]*")
_NUMERIC_DATE = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")

type _Style = dict[str, str]


def prepare_opendocument_package(package: Package, properties: Properties) -> None:
    if b"encryption-data" in package.parts.get("META-INF/manifest.xml", b""):
        raise EncryptedFileError
    content = package.parse_part("content.xml")
    styles = {
        get_attribute(style, "name"): style
        for root in (package.parse_part("styles.xml"), content)
        for style in root.iter("{*}style")
    }

    @cache
    def resolve_style(name: str, depth: int = 0) -> _Style:
        if not name or (style := styles.get(name)) is None or depth > _MAX_STYLE_DEPTH:
            return {}
        values = {
            key: value for group in style for key in _FORMAT_KEYS if (value := get_attribute(group, key))
        }
        inherited = resolve_style(get_attribute(style, "parent-style-name"), depth + 1)
        return inherited | values | ({"role": "title"} if name == "Title" else {})

    def edit_element(element: XmlElement, inherited: _Style) -> None:
        name = get_local_name(element)
        # A note does not inherit the format of its marker.
        style = {} if name == "note" else inherited
        if name in ("p", "h", "span", "a", "table"):
            style = style | resolve_style(get_attribute(element, "style-name"))
        if name == "table":
            style = style | {"background-color": "unknown"}
        elif name == "section" and get_attribute(element, "display") == "none":
            style = style | {"display": "none"}
        if (name, style.get("display")) == ("table", "false") or (
            name == "table-row" and get_attribute(element, "visibility") in ("collapse", "filter")
        ):
            element.clear()
        element.text = _edit_text(element.text, style)
        for child in element:
            edit_element(child, style)
            child.tail = _edit_text(child.tail, style)
        if name == "table-cell":
            _edit_cell(element)
        elif name == "p" and style.get("role") == "title":
            properties.shown_title = properties.shown_title or "".join(element.itertext())

    slides = content.findall("{*}body/{*}presentation/{*}page")
    has_backdrop = slides or content.find(f".//{_DRAW}*") is not None
    for body in content.iterfind("{*}body"):
        edit_element(body, {"background-color": "unknown"} if has_backdrop else {})
    for number, slide in enumerate(slides, 1):
        _edit_slide(slide, number)
    properties.page_count = len(slides)
    # anydoc reads the embedded objects that are formulas.
    object_names = (
        get_attribute(item, "href").strip("./") for item in content.iter("{*}object", "{*}object-ole")
    )
    if any(
        b"MathML" not in package.parts.get(f"{name}/content.xml", b"")[:300] for name in object_names if name
    ):
        properties.warnings.add("embedded_objects")


def _edit_text(text: str | None, style: _Style) -> str | None:
    if not text or not style:
        return text
    is_white = style.get("color", "").lower() == "#ffffff" and not style.keys() & {
        "background-color",
        "fill-color",
    }
    if is_white or style.get("display") == "none":
        return None
    if is_symbol_font(font := style.get("font-name", "").rstrip("123456789")):
        text = decode_symbols(text, font)
    offset = style.get("text-position", "").partition(" ")[0].strip("0%.")
    return mark_script(text, offset and (SUBSCRIPT if offset.startswith(("sub", "-")) else SUPERSCRIPT))


def _edit_cell(cell: XmlElement) -> None:
    """Write the sign of a number that shows it only by its color, and a date in an unambiguous order."""
    if (paragraph := cell.find("{*}p")) is None or not (text := paragraph.text):
        return
    if get_attribute(cell, "value").startswith("-") and _UNSIGNED_NUMBER.fullmatch(text):
        paragraph.text = f"-{text.lstrip()}"
    elif (match := _NUMERIC_DATE.match(text)) and (date := get_attribute(cell, "date-value")):
        paragraph.text = date[:10] + text[match.end() :]


def _edit_slide(slide: XmlElement, number: int) -> None:
    for notes in slide.iterfind("{*}notes"):
        notes[:] = [frame for frame in notes if get_attribute(frame, "class") in ("notes", "")]
        if (paragraph := notes.find(".//{*}p")) is not None and "".join(notes.itertext()).strip():
            paragraph.text = NOTES_LABEL + (paragraph.text or "")
    if not any(get_attribute(frame, "class") == "title" and "".join(frame.itertext()) for frame in slide):
        frame = etree.Element(f"{_DRAW}frame", {f"{_PRESENTATION}class": "title"})
        etree.SubElement(etree.SubElement(frame, f"{_DRAW}text-box"), f"{_TEXT}p").text = f"Slide {number}"
        slide.insert(0, frame)
