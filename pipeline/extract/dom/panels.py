"""Determine whether a control opens a hidden element, as for an inactive tab or a collapsed section."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from lxml.html import HtmlElement

from ..element_index import ElementIndex
from .node import HEADING_TAGS, make_word_set, tokenize_names
from .styles import PageStyles

_TAB_TOKENS = make_word_set("tab tabs tabcontent tabpanel tabbed pane")
_DISCLOSURE_TOKENS = make_word_set(
    "accordion collapse collapsed collapsible faq spoiler answer expandable toggle"
)
_PANEL_TOKENS = _TAB_TOKENS | _DISCLOSURE_TOKENS
_CONTROL_TOKENS = make_word_set("toggle toggler trigger question btn button switch tablinks")
_TITLE_TOKENS = make_word_set("title header heading head label summary")
_PANEL_TAGS = make_word_set("div section pre li dd p ul table")
_TARGET_ATTRIBUTES = ("aria-controls", "popovertarget", "commandfor", "data-target", "data-bs-target")
_CONTROL_ATTRIBUTES = make_word_set("aria-expanded aria-controls onclick data-toggle data-bs-toggle")
OVERLAY_TOKENS = make_word_set("modal dialog popup popover dropdown menu drawer offcanvas tooltip")
_REFERENCE_ATTRIBUTES = frozenset((*_TARGET_ATTRIBUTES, "onclick", "data-tab"))
_STRING_ARGUMENT = re.compile(r"""\w\(\s*['"]\.?([\w-]+)['"]""")
_ID_REFERENCE = re.compile(r"[\w:.-]+")
_MAX_SIBLINGS = 30
_MAX_LEVELS = 4
_MAX_WIDGET_ELEMENTS = 1000
_MAX_CANDIDATES = 300


class PanelFinder:
    def __init__(self, index: ElementIndex, styles: PageStyles, has_scripts: bool) -> None:
        self._attributes, self._styles, self._has_scripts = index.attributes, styles, has_scripts
        self._group_controls: dict[HtmlElement, dict[str, HtmlElement]] = {}
        self._control_results: dict[HtmlElement, bool] = {}

    def has_control(self, element: HtmlElement, *, is_animated: bool) -> bool:
        """`is_animated` means that a transition expands `element`, which marks it as a panel as a class can."""
        tokens, parent = _get_tokens(element), element.getparent()
        if element.tag in _PANEL_TAGS and parent is not None:
            tokens |= _get_tokens(parent) & _PANEL_TOKENS
        role = element.get("role")
        is_panel = role == "tabpanel" or is_animated or not _PANEL_TOKENS.isdisjoint(tokens)
        is_overlay = role in ("dialog", "menu") or not OVERLAY_TOKENS.isdisjoint(tokens)
        if not is_panel and (is_overlay or next(element.iterdescendants("h1"), None) is not None):
            return False
        for control in islice(self._iter_named_controls(element), _MAX_SIBLINGS):
            if (is_panel or control.tag != "a" or _has_control_attribute(control)) and self._is_usable(
                control
            ):
                return True
        if role == "tabpanel" and parent is not None and _has_tab_for_each_panel(parent):
            return True
        previous = element.getprevious()
        if not is_panel:
            return self._is_alternative_sample(element) or (
                previous is not None and self._is_adjacent_toggle(previous, element)
            )
        if previous is not None and (is_animated or tokens & _DISCLOSURE_TOKENS):
            is_title = (
                previous.tag in HEADING_TAGS or previous.tag == "dt" or _get_tokens(previous) & _TITLE_TOKENS
            )
            if is_title and self._has_scripts and self._is_usable(previous):
                return True
        labels = (self._elements_by_id.get(name) for name in element.get("aria-labelledby", "").split())
        if any(label is not None and self._is_control(label) and self._is_usable(label) for label in labels):
            return True
        return self._is_alternative_sample(element) or any(
            map(self._contains_control, _iter_neighbors(element))
        )

    def _iter_named_controls(self, element: HtmlElement) -> Iterator[HtmlElement]:
        """Yield the controls that name `element` by its id, or by a class of a group of sibling rows."""
        if identifier := element.get("id"):
            yield from self._controls_by_target.get(identifier, ())
        if (classes := element.get("class")) and (parent := element.getparent()) is not None:
            if parent not in self._group_controls:
                self._group_controls[parent] = _find_group_controls(parent)
            controls = self._group_controls[parent]
            yield from (controls[name] for name in classes.split() if name in controls)

    @cached_property
    def _elements_by_id(self) -> dict[str, HtmlElement]:
        return {attrs["id"]: element for element, attrs in self._attributes.items() if "id" in attrs}

    @cached_property
    def _controls_by_target(self) -> dict[str, list[HtmlElement]]:
        controls: dict[str, list[HtmlElement]] = defaultdict(list)
        for element, attrs in self._attributes.items():
            if (
                not _REFERENCE_ATTRIBUTES.isdisjoint(attrs)
                or ("href" in attrs and attrs["href"].startswith(("#", "javascript:")))
                or element.tag == "button"
            ):
                for target in self._get_targets(element):
                    controls[target].append(element)
        return controls

    def _get_targets(self, control: HtmlElement) -> list[str]:
        """Return the ids of the page that the attributes of `control` name."""
        references: list[str] = []
        for name, value in self._attributes[control].items():
            if (
                name in _TARGET_ATTRIBUTES
                or name == "onclick"
                or (name == "href" and value.startswith("javascript:"))
            ):
                references += _ID_REFERENCE.findall(value, 0, 500)
            elif name == "href" and value.startswith("#"):
                references.append(value[1:])
            elif name.startswith("data-") and (
                value.startswith("#") or control.tag == "button" or "tab" in name
            ):
                references.append(value.removeprefix("#"))
        return [
            name for name in references if name and self._elements_by_id.get(name, control) is not control
        ]

    def _is_usable(self, control: HtmlElement) -> bool:
        """A tab list is often hidden until its script starts, so only the control's own style counts."""
        attrs = self._attributes[control]
        return not (
            "disabled" in attrs
            or "hidden" in attrs
            or self._styles.get_style(control).concealment == "display"
        )

    def _is_control(self, element: HtmlElement) -> bool:
        if element.tag in ("button", "label", "summary", "select") or element.get("role") in (
            "tab",
            "button",
        ):
            return "copy" not in _get_tokens(element)
        if _has_control_attribute(element) or (
            element.tag == "a" and element.get("href", "#").startswith("#")
        ):
            return True
        if not self._has_scripts or "href" in element.attrib:
            return False
        tokens, parent = _get_tokens(element), element.getparent()
        is_tab = tokens & _TAB_TOKENS or (
            element.tag == "li" and parent is not None and _get_tokens(parent) & _TAB_TOKENS
        )
        is_short_label = len(element) < 3 and len(element.text or "") < 40 and element.find("p") is None
        return bool(
            tokens & _CONTROL_TOKENS
            or (is_tab and is_short_label and not tokens & {"pane", "panel", "content"})
        )

    def _contains_control(self, container: HtmlElement) -> bool:
        """A control that names its target opens no other element."""
        if container not in self._control_results:
            self._control_results[container] = any(
                self._is_control(element)
                and not any(map(self._get_targets, islice(element.iter(), 3)))
                and self._is_usable(element)
                for element in islice(container.iter(), _MAX_CANDIDATES)
            )
        return self._control_results[container]

    def _is_adjacent_toggle(self, previous: HtmlElement, element: HtmlElement) -> bool:
        if element.tag not in _PANEL_TAGS:
            return False
        if previous.tag in ("label", "input"):
            inputs = (previous, previous.getprevious())
            return any(item is not None and item.get("type") in ("checkbox", "radio") for item in inputs)
        control = previous[0] if previous.tag in HEADING_TAGS and len(previous) else previous
        is_toggle = "aria-expanded" in control.attrib or "onclick" in control.attrib
        is_toggle = is_toggle or (control.tag == "button" and self._has_scripts)
        return is_toggle and "aria-haspopup" not in control.attrib and self._contains_control(control)

    def _is_alternative_sample(self, element: HtmlElement) -> bool:
        """Return whether `element` is a code sample in another language, for which a script may add the tabs."""
        if not self._has_scripts or not _contains_code(element):
            return False
        return any(
            sibling is not None
            and sibling.tag == element.tag
            and _contains_code(sibling)
            and _get_tokens(element) & _get_tokens(sibling)
            for sibling in (element.getprevious(), element.getnext())
        )


def _find_group_controls(parent: HtmlElement) -> dict[str, HtmlElement]:
    """Return the children of `parent` and their first children, by the string that their `onclick` passes."""
    return {
        argument[1]: control
        for child in parent
        for control in (child, *child[:1])
        if (handler := control.get("onclick")) and (argument := _STRING_ARGUMENT.search(handler, 0, 500))
    }


def _has_tab_for_each_panel(container: HtmlElement) -> bool:
    """Some frameworks serve tabs whose `aria-controls` are wrong until their script starts."""
    outer = container.getparent()
    elements = islice((container if outer is None else outer).iter(), _MAX_WIDGET_ELEMENTS)
    roles = [element.get("role") for element in elements]
    return roles.count("tab") >= max(1, roles.count("tabpanel"))


def _iter_neighbors(panel: HtmlElement) -> Iterator[HtmlElement]:
    """Yield the elements in which the control of `panel` can be: those before it, within the same widget."""
    for element in islice((panel, *islice(panel.iterancestors(), _MAX_LEVELS)), _MAX_LEVELS):
        parent = element.getparent()
        is_in_widget = parent is not None and parent.tag not in ("body", "main", "article")
        other_count = 0
        for sibling in islice(element.itersiblings(preceding=True), _MAX_SIBLINGS):
            yield sibling
            other_count += sibling.tag != element.tag or sibling.tag == "p"
            if other_count >= (3 if is_in_widget else 1):
                break
        if element is panel and (following := element.getnext()) is not None and following.tag == "button":
            yield following
        if not is_in_widget:
            return


def _get_tokens(element: HtmlElement) -> frozenset[str]:
    return tokenize_names(element.get("class", "")) | tokenize_names(element.get("id", ""))


def _has_control_attribute(element: HtmlElement) -> bool:
    return not _CONTROL_ATTRIBUTES.isdisjoint(element.keys())


def _contains_code(element: HtmlElement) -> bool:
    return next(element.iter("pre"), None) is not None
