"""The style of each element of a page. A served page's comes from the cascade, a rendered page's from Chrome."""

from itertools import takewhile

from lxml.html import HtmlElement

from ..css.cascade import Cascade, ElementPath
from ..css.parser import parse_declarations
from ..css.sheets import collect_sheets
from ..css.style import Style, compute_style
from ..element_index import ElementIndex, get_element_names
from ..raw_document import RawDocument

COMPUTED_STYLE_ATTRIBUTE = "computed-style"
"""`snapshot.js` writes the declarations that Chrome computed to this attribute."""

_CONTROL_DEFAULTS = {"font-size": "13px", "color": "black", "background-color": "#efefef"}
_DEFAULT_DECLARATIONS = {
    "a": {"color": "#00e"},
    "mark": {"color": "black", "background-color": "yellow"},
    "button": _CONTROL_DEFAULTS,
    "input": _CONTROL_DEFAULTS,
    "textarea": _CONTROL_DEFAULTS,
}
_TAGS_WITH_DEFAULTS = frozenset((*_DEFAULT_DECLARATIONS, "html", "body"))
_PRESENTATIONAL_TAGS = frozenset(("body", "font", "table", "tbody", "tr", "td", "th"))
_PRESENTATIONAL_ATTRIBUTES = {"color": "color", "text": "color", "bgcolor": "background-color"}


class PageStyles:
    def __init__(self, index: ElementIndex, rendered: bool, document: RawDocument | None) -> None:
        self._attributes = index.attributes
        self._is_computed = rendered and COMPUTED_STYLE_ATTRIBUTE in index.root.attrib
        sheets = collect_sheets(index.root, document)
        self._cascade = Cascade(index, sheets)
        self._sheets = [sheet for sheet, _ in sheets.sheets]
        self.has_external_sheet = sheets.has_external_sheet
        # The key None stands for the parent of the root.
        self._styles: dict[HtmlElement | None, Style] = {None: _compute_initial_style(index)}
        self._paths: dict[HtmlElement | None, ElementPath] = {None: ElementPath()}
        self._shared_styles: dict[tuple[object, ...], Style] = {}

    @property
    def is_complete(self) -> bool:
        return self._cascade.is_complete

    def has_fade_in_rule(self, element: HtmlElement) -> bool:
        names = get_element_names(self._attributes[element])
        return any(not sheet.fade_in_names.isdisjoint(names) for sheet in self._sheets)

    def get_style(self, element: HtmlElement) -> Style:
        styles = self._styles
        if element in styles:
            return styles[element]
        parent = element.getparent()
        if parent not in styles:
            ancestors = takewhile(lambda ancestor: ancestor not in styles, element.iterancestors())
            for ancestor in reversed(list(ancestors)):
                self.get_style(ancestor)
        style = styles[element] = self._compute_style(element, styles[parent], self._paths[parent])
        return style

    def replace_style(self, element: HtmlElement, style: Style) -> None:
        """The descendants of `element` inherit from `style` from now on."""
        previous, self._styles[element] = self._styles[element], style
        if previous.is_visible != style.is_visible:
            for descendant in element.iterdescendants():
                self._styles.pop(descendant, None)

    def _compute_style(self, element: HtmlElement, parent: Style, parent_path: ElementPath) -> Style:
        tag, attrs = str(element.tag), self._attributes[element]
        self._paths[element], rule_indexes = self._cascade.match_rules(element, attrs, parent_path)
        inline_style = attrs.get(COMPUTED_STYLE_ATTRIBUTE if self._is_computed else "style", "")
        hints = (
            _get_presentational_hints(attrs) if tag in _PRESENTATIONAL_TAGS and not self._is_computed else ""
        )
        tag = tag if tag in _TAGS_WITH_DEFAULTS else ""
        if not (tag or rule_indexes or inline_style or hints or parent.values):
            return parent
        key = (parent, tag, rule_indexes, inline_style, hints)
        if (style := self._shared_styles.get(key)) is None:
            declared = {name: value for name, value, _ in parse_declarations(hints)}
            declared |= {} if self._is_computed else _DEFAULT_DECLARATIONS.get(tag, {})
            declared |= self._cascade.resolve_declarations(rule_indexes, inline_style)
            style = self._shared_styles[key] = compute_style(declared, parent, tag)
        return style


def _compute_initial_style(index: ElementIndex) -> Style:
    for meta in index.get_elements("meta"):
        attrs, parent = index.attributes[meta], meta.getparent()
        if attrs.get("name") == "color-scheme" and parent is not None and parent.tag == "head":
            return compute_style({"color-scheme": attrs.get("content", "")}, Style(), "")
    return Style()


def _get_presentational_hints(attrs: dict[str, str]) -> str:
    hints = ""
    for attribute, value in attrs.items():
        if name := _PRESENTATIONAL_ATTRIBUTES.get(attribute):
            is_bare_hex = len(value) == 6 and not value.lower().strip("0123456789abcdef")
            hints += f"{name}:{'#' * is_bare_hex}{value};"
        elif attribute == "background":
            hints += "background-image:url();"
    return hints
