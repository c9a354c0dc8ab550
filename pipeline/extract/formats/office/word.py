"""Edit a docx package so that anydoc keeps its superscripts and symbols, and omits its hidden text."""

import re
from functools import cache

from .marks import EQUATION_PLACEHOLDER, SUBSCRIPT, SUPERSCRIPT, decode_symbols, is_symbol_font, mark_script
from .package import Package, XmlElement, add_child, get_attribute, get_local_name
from .properties import Properties

_OFF = ("0", "false", "off")
_MAX_STYLE_DEPTH = 20
_MIN_SCRIPT_OFFSET = 6
"""In half-points. Smaller offsets only align text."""
_MAX_UNREADABLE_SIZE = 4
"""In half-points."""
_CHARACTER_CODE = re.compile("(?!00[01]|d[89a-f]|fff)[0-9a-f]{4}", re.I)

type _RunFormat = dict[str, str]


def prepare_word_package(package: Package, properties: Properties) -> None:
    styles = {get_attribute(style, "styleId"): style for style in package.parse_part("word/styles.xml")}

    @cache
    def resolve_style(style_id: str, depth: int = 0) -> _RunFormat:
        if not style_id or (style := styles.get(style_id)) is None or depth > _MAX_STYLE_DEPTH:
            return {}
        return (
            resolve_style(_get_value(style, "basedOn"), depth + 1)
            | _read_paragraph_format(style)
            | _read_format(style)
        )

    for name in package.list_parts(r"word/(document\d*|footnotes|endnotes)\.xml"):
        root = package.parse_part(name)
        has_backdrop = any(marker in package.parts[name] for marker in (b":background", b":anchor", b":pict"))
        for paragraph in root.iter("{*}p"):
            style_id = _get_value(paragraph, "pPr/{*}pStyle")
            inherited = resolve_style(style_id) | _read_paragraph_format(paragraph)
            if has_backdrop or next(paragraph.iterancestors("{*}tc"), None) is not None:
                inherited["shd"] = "unknown"
            for run in list(paragraph.iter(str(paragraph.tag)[:-1] + "r")):
                if next(run.iterancestors("{*}p")) is paragraph:  # A text box has paragraphs of its own.
                    direct = _read_format(run)
                    _edit_run(run, inherited | resolve_style(direct.get("rStyle", "")) | direct, properties)
            if not properties.shown_title and _get_value(styles.get(style_id), "name").lower() == "title":
                properties.shown_title = "".join(
                    element.text or " " for element in paragraph.iter("{*}t", "{*}br")
                )
        if root.find(".//{*}altChunk") is not None:
            properties.warnings.add("embedded_objects")


def _get_value(element: XmlElement | None, path: str) -> str:
    return "" if element is None else get_attribute(element.find("{*}" + path), "val")


def _read_paragraph_format(owner: XmlElement) -> _RunFormat:
    return {} if owner.find("{*}pPr/{*}shd") is None else {"shd": "paragraph"}


def _read_format(owner: XmlElement) -> _RunFormat:
    return {
        (name := get_local_name(element)): get_attribute(element, "ascii" if name == "rFonts" else "val")
        for group in owner.iterchildren("{*}rPr")
        for element in group
    }


def _is_hidden(run_format: _RunFormat) -> bool:
    size = run_format.get("sz", "")
    is_white = run_format.get("color", "").upper() == "FFFFFF" and not run_format.keys() & {
        "shd",
        "highlight",
    }
    is_tiny = size.isdecimal() and 0 < int(size) <= _MAX_UNREADABLE_SIZE
    return run_format.get("vanish", "0") not in _OFF or is_white or is_tiny


def _get_script_mark(run_format: _RunFormat) -> str:
    position = run_format.get("position", "")
    if run_format.get("vertAlign") == "superscript" or (
        position.isdecimal() and int(position) >= _MIN_SCRIPT_OFFSET
    ):
        return SUPERSCRIPT
    return SUBSCRIPT if run_format.get("vertAlign") == "subscript" else ""


def _edit_run(run: XmlElement, run_format: _RunFormat, properties: Properties) -> None:
    is_hidden, mark, font = _is_hidden(run_format), _get_script_mark(run_format), run_format.get("rFonts", "")
    for element in list(run):
        name, text = get_local_name(element), element.text or ""
        if name == "object":
            properties.warnings.add("embedded_objects")
            if get_attribute(element.find("{*}OLEObject"), "ProgID").startswith("Equation"):
                add_child(run, "t", EQUATION_PLACEHOLDER)
            continue
        if name == "sym":
            code = get_attribute(element, "char")
            text = chr(int(code, 16)) if _CHARACTER_CODE.fullmatch(code) else "\ufffd"
            if is_symbol_font(symbol_font := get_attribute(element, "font")) or text >= "\uf000":
                text = decode_symbols(text, symbol_font)
        elif name == "noBreakHyphen":
            text = "-"
        elif name != "t":
            continue
        elif is_symbol_font(font):
            text = decode_symbols(text, font)
        element.tag = str(element.tag).removesuffix(name) + "t"
        element.text = " " * text.isspace() if is_hidden else mark_script(text, mark)
