"""Determine which text a reader can see, or can reach by scrolling or by opening a tab or a collapsed section."""

import re
from functools import lru_cache
from itertools import islice

from lxml.html import HtmlElement

from ..css.cascade import GENERATED_BACKGROUND
from ..css.style import Style, has_paint, reveal_style
from ..element_index import ElementIndex
from .code import is_gutter, is_gutter_class
from .formulas import is_mathjax_output
from .node import Node, compute_text_size, make_word_set, tokenize_names
from .panels import OVERLAY_TOKENS, PanelFinder
from .styles import PageStyles

_NON_VISUAL_CLASSES = make_word_set(
    "show-for-sr element-invisible a-offscreen MathJax_Preview headerlink hash-link mw-editsection "
    "material-icons material-symbols-outlined"
)
_SCREEN_READER_CLASS = re.compile(
    r"sr(?<!not-sr)-?only|visually(?<!--label-visually)[-_]?hidden|screen-?reader"
)
"""A modifier such as Drupal's `field--label-visually_hidden` hides only the label of its element."""
_HIDING_CLASSES = make_word_set("hidden d-none is-hidden hide u-hidden")
_RESPONSIVE_DISPLAY_CLASS = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table|contents)")
_FADE_IN_TOKENS = make_word_set(
    "fade fadein reveal animate animated animation anim aos wow scroll appear motion lazy"
)
_FADE_IN_ATTRIBUTE = re.compile(
    r"data-(aos|sal|sr|w-id|framer|.*(anim|scroll|reveal|fade|motion|appear|settings))"
)
_VARIANT_TOKENS = OVERLAY_TOKENS | make_word_set("overlay hover mobile tablet phone print")
"""These mark content for another device or for an interaction, which a script does not show on load."""
_MEDIA_TAGS = make_word_set("img picture video svg canvas iframe")
_MIN_FADING_SECTION_SIZE = 1000
_MAX_COVERED_SIZE = 1000
_MAX_BACKDROP_LEVELS = 8
_MAX_BACKDROP_CANDIDATES = 40
_SCRIPTING_ATTRIBUTE = "has-scripts"
"""`snapshot.js` omits scripts, and sets this attribute of the root instead."""


class Visibility:
    """The one model for served and rendered pages. Ask about an element before its descendants."""

    def __init__(
        self, index: ElementIndex, styles: PageStyles, rendered: bool, has_scripts: bool, is_small: bool
    ) -> None:
        self._attributes, self.styles = index.attributes, styles
        self.ignores_text_style = False
        """Keep text that its colour or size appears to hide."""
        self.unreadable_size = 0
        self.ignores_body_colors = False
        """Keep text that only the colours of the body appear to hide."""
        self.body_color_sizes: list[int] = []
        """The size of each such text."""
        self.doubtful_elements: list[HtmlElement] = []
        """Elements of a served page whose visibility only rendering can decide."""
        self._has_scripts = has_scripts or _SCRIPTING_ATTRIBUTE in index.root.attrib
        # A large page without scripts is usually a saved copy, whose widgets and effects had them.
        self._is_dynamic = self._has_scripts or not is_small
        # A class such as `hidden` is trusted only if the rule for it may be unavailable.
        self._trusts_class_names = not rendered and not (styles.has_external_sheet and styles.is_complete)
        self._panels = PanelFinder(index, styles, self._is_dynamic)
        self._backdrop_results: dict[HtmlElement, bool] = {}

    def is_hidden(self, element: HtmlElement) -> bool:
        """Return whether a reader can reach nothing in `element`."""
        tag, attrs = element.tag, self._attributes[element]
        classes = attrs.get("class", "")
        is_non_visual, conventionally_hidden, may_be_gutter = _get_class_hints(classes)
        if is_non_visual or (may_be_gutter and is_gutter(element, classes)):
            return True
        if "MathJax" in classes and is_mathjax_output(element):
            return True
        if tag == "dialog" and "open" not in attrs:
            return True
        style = self.styles.get_style(element)
        has_attribute = "hidden" in attrs and attrs["hidden"] != "until-found"
        if has_attribute or (conventionally_hidden and self._trusts_class_names):
            return not self._reveal_panel(element, style)
        if tag == "img":  # Its size and opacity may depend on whether it has loaded.
            return style.display == "none" or not style.is_visible
        if "ltx_note_" in classes:  # LaTeXML shows a footnote when its marker has the focus.
            self.reveal_element(element)
            return False
        if not style.concealment and style.is_visible:
            if "position" in style.values and _may_overlap_text(element, style):
                self.doubtful_elements.append(element)
            return False
        if self._is_temporarily_hidden(element, style):
            self.reveal_element(element)
            return False
        if self._reveal_panel(element, style):
            return False
        if not style.concealment and any(
            self.styles.get_style(item).is_visible for item in element.iterdescendants()
        ):
            return False
        self._record_hidden_prose(element)
        return True

    def shows_text(self, element: HtmlElement) -> bool:
        """Return whether the text directly in `element`, which is not hidden, is readable."""
        style = self.styles.get_style(element)
        if not style.text_concealment:
            return True
        if style.text_concealment == "visibility":
            return False
        text_size = compute_text_size("".join([element.text or "", *(child.tail or "" for child in element)]))
        if not text_size or self.ignores_text_style:
            return True
        if style.text_concealment == "color" and self._may_have_contrast(element, style):
            return True
        is_self_contained = (
            "color" in style.values and style.background[3]
            if style.text_concealment == "color"
            else ("font-size" in style.values or "text-indent" in style.values)
        )
        is_transparent = style.text_concealment == "color" and not style.color[3] and "color" in style.values
        if not (self.styles.is_complete or is_self_contained or is_transparent):
            self.doubtful_elements.append(element)
            return True
        if self._has_body_colors(element, style):
            if self.ignores_body_colors:
                return True
            self.body_color_sizes.append(text_size)
        self.unreadable_size += text_size
        self._record_hidden_prose(element)
        return False

    def reveal_element(self, element: HtmlElement) -> None:
        self.styles.replace_style(element, reveal_style(self.styles.get_style(element)))

    def is_laid_out_as_block(self, element: HtmlElement, *, in_code: bool = False) -> bool:
        """In code, the items of a flex container are tokens of one line."""
        style, parent = self.styles.get_style(element), element.getparent()
        if parent is not None and self.styles.get_style(parent).is_flex_or_grid:
            return not in_code
        return style.is_block_level and not style.is_out_of_flow and not style.has_value("float")

    def _has_body_colors(self, element: HtmlElement, style: Style) -> bool:
        body_style = self.styles.get_style(next(element.iterancestors("body"), element))
        return style.text_concealment == body_style.text_concealment == "color" and (
            (style.color, style.fill_color, style.backdrop)
            == (body_style.color, body_style.fill_color, body_style.backdrop)
        )

    def _record_hidden_prose(self, element: HtmlElement) -> None:
        """A script may show what a stylesheet hides."""
        if (
            self._has_scripts
            and "none" not in element.get("style", "")
            and not _get_tokens(element) & _VARIANT_TOKENS
        ):
            self.doubtful_elements += [element] * (next(element.iter("p", "pre", "table"), None) is not None)

    def _reveal_panel(self, element: HtmlElement, style: Style) -> bool:
        is_animated = style.concealment == "collapse" and style.has_transition("height", "width")
        if is_panel := self._panels.has_control(element, is_animated=is_animated):
            self.reveal_element(element)
        return is_panel

    def _is_temporarily_hidden(self, element: HtmlElement, style: Style) -> bool:
        """Return whether `element` is about to fade in, or is the track of a carousel."""
        if style.concealment == "position":
            return len(element) > 2 and not style.is_out_of_flow and not style.has_value("clip-path")
        if style.concealment in ("display", "collapse"):
            return False
        is_transparent = style.concealment == "opacity"
        if style.has_value("animation-name") or (
            is_transparent and style.is_visible and style.has_transition("opacity")
        ):
            return True
        if not self._is_dynamic:
            return False
        if _get_tokens(element) & _FADE_IN_TOKENS or any(map(_FADE_IN_ATTRIBUTE.match, element.keys())):
            return not _get_tokens(element) & OVERLAY_TOKENS
        is_displaced = style.has_value("transform") and "opacity" in style.values
        return (
            is_transparent
            and style.is_visible
            and (is_displaced or _is_section(element) or self.styles.has_fade_in_rule(element))
        )

    def _may_have_contrast(self, element: HtmlElement, style: Style) -> bool:
        """Return whether something other than the ancestors' background colours can make the text readable."""
        if "spoiler" in _get_tokens(element) or (
            self._has_scripts and _get_tokens(element) & _FADE_IN_TOKENS
        ):
            return True
        if (style.fill_color or style.color)[3] < 0.1:
            return style.has_value("animation-name")
        is_displaced = False
        for ancestor in (element, *islice(element.iterancestors(), _MAX_BACKDROP_LEVELS)):
            ancestor_style = self.styles.get_style(ancestor)
            if GENERATED_BACKGROUND in ancestor_style.values or "data-bg" in "".join(ancestor.keys()):
                return True
            if ancestor is not element and self._has_painted_layer(
                ancestor, is_displaced or ancestor_style.display.endswith("grid")
            ):
                return True
            if ancestor_style.background[3] == 1:
                break
            is_displaced = (
                is_displaced or ancestor_style.is_out_of_flow or ancestor_style.get_length("margin-top") < -8
            )
        return False

    def _has_painted_layer(self, container: HtmlElement, includes_flow: bool) -> bool:
        """Return whether an image or a background in `container` can lie under its other content."""
        for child in islice(container, _MAX_BACKDROP_CANDIDATES):
            is_layer = includes_flow or any(
                self.styles.get_style(item).is_out_of_flow for item in (child, *islice(child, 1))
            )
            if not is_layer:
                continue
            if child not in self._backdrop_results:
                self._backdrop_results[child] = any(
                    item.tag in _MEDIA_TAGS or has_paint(self.styles.get_style(item))
                    for item in islice(child.iter(), _MAX_BACKDROP_CANDIDATES)
                )
            if self._backdrop_results[child]:
                return True
        return False


def _is_section(element: HtmlElement) -> bool:
    return next(element.iterdescendants("h1", "main", "article", "section"), None) is not None or (
        len(element) > 0 and len(element.text_content()) > _MIN_FADING_SECTION_SIZE
    )


def _may_overlap_text(element: HtmlElement, style: Style) -> bool:
    """Return whether `element` may be text under another box, or an opaque box over a short text."""
    if style.get_length("z-index") < 0:
        return 0 < len(element.text_content().strip()) < _MAX_COVERED_SIZE
    parent = element.getparent()
    if parent is None or style.values["position"] != "absolute" or style.background[3] < 1:
        return False
    is_wide = style.get_length("width", 1000) >= 100 or style.get_length("left") == style.get_length("right")
    is_tall = style.get_length("height", 1000) >= 16 or style.get_length("top") == style.get_length("bottom")
    return (
        is_wide
        and is_tall
        and 0 < len(parent.text_content().strip()) - len(element.text_content().strip()) < _MAX_COVERED_SIZE
    )


def _get_tokens(element: HtmlElement) -> frozenset[str]:
    return tokenize_names(element.get("class", ""))


def has_non_visual_class(node: Node) -> bool:
    """Return whether a class marks `node` as screen-reader-only text or an icon."""
    return _get_class_hints(node.get_attribute("class"))[0]


@lru_cache(maxsize=8192)
def _get_class_hints(classes: str) -> tuple[bool, bool, bool]:
    """Return whether `classes` mark screen reader text, hide by convention, and may mark line numbers."""
    names = classes.split()
    is_non_visual = not _NON_VISUAL_CLASSES.isdisjoint(names) or (
        bool(_SCREEN_READER_CLASS.search(classes.lower()))
        and any(":" not in name and _SCREEN_READER_CLASS.search(name.lower()) for name in names)
    )
    has_hiding_class = not _HIDING_CLASSES.isdisjoint(names) and not _RESPONSIVE_DISPLAY_CLASS.search(classes)
    return is_non_visual, has_hiding_class, is_gutter_class(classes)
