"""Edit a pptx package so that anydoc keeps its superscripts and symbols, and separates slides and notes."""

from lxml import etree

from .marks import (
    NOTES_LABEL,
    SUBSCRIPT,
    SUPERSCRIPT,
    SYMBOL_CODE,
    decode_symbols,
    is_symbol_font,
    mark_script,
)
from .package import Package, XmlElement, get_attribute, resolve_part_name
from .properties import Properties

_PRESENTATION = "ppt/presentation.xml"
_TITLE_SHAPE = (
    '<sp xmlns="{}" xmlns:a="{}"><nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr>'
    "<txBody><a:p><a:r><a:t>Slide {}</a:t></a:r></a:p></txBody></sp>"
)


def prepare_slides_package(package: Package, properties: Properties) -> None:
    for name in package.list_parts(r"ppt/(slides|notesSlides)/[^/]+\.xml"):
        root = package.parse_part(name)
        for run in root.iter("{*}r"):
            _edit_run(run)
        if root.find(".//{*}oleObj") is not None:
            properties.warnings.add("embedded_objects")
        if "notes" in name and (texts := _list_placeholder_texts(root, "body")):
            texts[0].text = f"{NOTES_LABEL}{texts[0].text}"
    targets = {
        link.get("Id"): link.get("Target", "")
        for link in package.parse_part("ppt/_rels/presentation.xml.rels")
    }
    slide_ids = package.parse_part(_PRESENTATION).findall("{*}sldIdLst/{*}sldId")
    properties.page_count = len(slide_ids)
    for number, slide_id in enumerate(slide_ids, 1):
        target = next((targets[value] for value in slide_id.values() if value in targets), "")
        slide = package.parse_part(resolve_part_name(_PRESENTATION, target))
        if (shapes := slide.find(".//{*}spTree")) is None:
            continue
        if title_shapes := _list_placeholders(slide, "title", "ctrTitle"):
            # Shapes are stored in stacking order, so the title may follow the text that it heads.
            shapes.insert(0, title_shapes[0])
            if number == 1:
                parts = title_shapes[0].iter("{*}t", "{*}br", "{*}p")
                properties.shown_title = "".join(part.text or " " for part in parts)
        elif (paragraph := slide.find(".//{*}p")) is not None:
            namespaces = etree.QName(shapes).namespace, etree.QName(paragraph).namespace
            shapes.insert(0, etree.fromstring(_TITLE_SHAPE.format(*namespaces, number)))


def _list_placeholders(root: XmlElement, *types: str) -> list[XmlElement]:
    return [
        shape
        for shape in root.iter("{*}sp")
        if get_attribute(shape.find(".//{*}ph"), "type") in types and "".join(shape.itertext()).strip()
    ]


def _list_placeholder_texts(root: XmlElement, placeholder_type: str) -> list[XmlElement]:
    return [
        text
        for shape in _list_placeholders(root, placeholder_type)
        for text in shape.iter("{*}t")
        if text.text
    ]


def _edit_run(run: XmlElement) -> None:
    run_format, element = run.find("{*}rPr"), run.find("{*}t")
    if run_format is None or element is None or not (text := element.text):
        return
    if is_symbol_font(font := get_attribute(run_format.find("{*}latin"), "typeface")):
        text = decode_symbols(text, font)
    symbol_font = get_attribute(run_format.find("{*}sym"), "typeface")
    text = SYMBOL_CODE.sub(lambda match: decode_symbols(match[0], symbol_font), text)
    baseline = run_format.get("baseline", "").strip("0%")
    element.text = mark_script(text, baseline and (SUBSCRIPT if baseline[0] == "-" else SUPERSCRIPT))
