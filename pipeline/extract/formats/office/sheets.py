"""Edit an xlsx package so that anydoc keeps its superscripts, negative signs and formulas without a value."""

import re

from .marks import SUBSCRIPT, SUPERSCRIPT, mark_script
from .package import Package, XmlElement, add_child, get_attribute
from .properties import Properties

_SCRIPT_MARKS = {"superscript": SUPERSCRIPT, "subscript": SUBSCRIPT}
_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)\s*+(?!<(?:\w+:)?v>[^<])")
_NUMBER_SECTION = re.compile(r"[^;]*[0#?]")
_FORMAT_DECORATION = re.compile(r"\[[^\]]*\]|[_*].|[eE][-+]")


def prepare_sheets_package(package: Package, properties: Properties) -> None:
    for number_format in package.parse_part("xl/styles.xml").iter("{*}numFmt"):
        number_format.set("formatCode", _add_negative_sign(number_format.get("formatCode", "")))
    for name in package.list_parts(r"xl/(sharedStrings|worksheets/[^/]+)\.xml"):
        # Most sheets need no edit, and a large one is slow to parse.
        if b"vertAlign" in package.parts[name]:
            for run in package.parse_part(name).iter("{*}r"):
                mark = _SCRIPT_MARKS.get(get_attribute(run.find("{*}rPr/{*}vertAlign"), "val"), "")
                for element in run.iterfind("{*}t"):
                    element.text = mark_script(element.text or "", mark)
        if _FORMULA_WITHOUT_VALUE.search(package.parts[name]):
            for cell in package.parse_part(name).iterfind(".//{*}c[{*}f]"):
                if not cell.findtext("{*}v") and cell.get("t") not in ("str", "inlineStr"):
                    _write_formula(cell)
                    properties.warnings.add("formulas_not_calculated")


def _add_negative_sign(format_code: str) -> str:
    """Add a minus sign to a format that shows negative numbers only by their color."""
    sections = format_code.split(";")
    if len(sections) < 2 or not _NUMBER_SECTION.match(sections[1]) or re.search(r"\[[<>=]", format_code):
        return format_code
    positive, negative = (_FORMAT_DECORATION.sub("", section).strip() for section in sections[:2])
    if positive == negative:
        sections[1] = re.sub(r"^(?:\[(?!\$)[^\]]*\])*", r"\g<0>-", sections[1])
    return ";".join(sections)


def _write_formula(cell: XmlElement) -> None:
    formula = cell.findtext("{*}f") or "…"
    del cell[:]
    cell.set("t", "inlineStr")
    add_child(add_child(cell, "is"), "t", f"={formula}")
