"""Compute how an element is displayed, from its declarations and its parent's style."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from .cascade import GENERATED_BACKGROUND
from .values import (
    DEFAULT_FONT_SIZE,
    TRANSPARENT,
    UNKNOWN_COLOR,
    VIEWPORT_WIDTH,
    Color,
    blend_colors,
    parse_color,
    parse_length,
    split_top_level,
)

type Concealment = Literal["", "display", "opacity", "collapse", "position"]

_MAX_INVISIBLE_ALPHA = 0.05
_MAX_INVISIBLE_COLOR_DISTANCE = 0.07
_MAX_UNREADABLE_FONT_SIZE = 2
_OFFSCREEN_PIXELS = 900
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_IMAGE = re.compile(r"url\(|gradient\(|image|paint\(|var\(")
_EMPTY_CLIP_PATH = re.compile(
    r"inset\((50|[5-9]\d|100)%( \1%)*\)|(circle|ellipse)\(0(px|%)?[ )].*|polygon\([0px%, ]*\)"
)
_TRANSFORM = re.compile(r"(matrix|scale|translate)(?:[xy]|3d)?\(([^()]*)\)")
_ZERO_DURATION = re.compile(r"(none|0m?s|[, ])*")
_LARGE_LENGTH = re.compile(r"-|[1-9]\d")
"""Matches every value that can be an offset beyond the viewport."""
_OFFSET_PROPERTIES = frozenset(
    ("margin-left", "margin-top", "transform", "translate", "left", "top", "right")
)
_OPACITY_PROPERTIES = frozenset(("opacity", "filter", "transform", "scale"))
_PAINT_PROPERTIES = frozenset((
    "background-color", "background-image", "background-clip", "box-shadow", "color-scheme", "mix-blend-mode",
    "text-shadow", "-webkit-text-stroke-width",
))  # fmt: skip
_INHERITING_KEYWORDS = ("inherit", "unset", "revert", "revert-layer")


@dataclass(slots=True, eq=False)
class Style:
    """Shared by many elements, so it is never modified after `compute_style` returns."""

    # Inherited.
    variables: dict[str, str] = field(default_factory=dict[str, str])
    is_visible: bool = True
    font_size: float = DEFAULT_FONT_SIZE
    root_font_size: float = DEFAULT_FONT_SIZE
    color: Color = (0, 0, 0, 1)
    fill_color: Color | None = None
    backdrop: Color = (1, 1, 1, 1)
    """The result of the backgrounds of the element and its ancestors."""
    has_outline: bool = False
    """A shadow, a stroke or a background clipped to the text shows its glyphs, whatever their colour."""
    is_indented_offscreen: bool = False
    # Not inherited.
    values: dict[str, str] = field(default_factory=dict[str, str])
    display: str = ""
    background: Color = TRANSPARENT
    concealment: Concealment = ""
    """What hides the element with all its descendants."""
    text_concealment: Literal["", "visibility", "size", "color"] = ""
    """What hides the element's own text. A descendant can override it."""

    def create_child(self, values: dict[str, str], variables: dict[str, str]) -> Style:
        """Copy the inherited fields. This is ten times as fast as `dataclasses.replace`."""
        return Style(
            variables, self.is_visible, self.font_size, self.root_font_size, self.color, self.fill_color,
            self.backdrop, self.has_outline, self.is_indented_offscreen, values, values.get("display", ""),
        )  # fmt: skip

    def get_length(self, name: str, percentage_basis: float = math.nan) -> float:
        value = self.values.get(name)
        return (
            parse_length(value, self.font_size, self.root_font_size, percentage_basis) if value else math.nan
        )

    def has_value(self, name: str) -> bool:
        return self.values.get(name, "none") not in ("none", "normal", "initial", "unset")

    def has_transition(self, *names: str) -> bool:
        properties = self.values.get("transition-property", "all")
        is_implicitly_all = not re.search(r"\b(?!ease|linear|cubic|bezier|in\b|out\b)[a-z]{3,}", properties)
        return not _ZERO_DURATION.fullmatch(self.values.get("transition-duration", "")) and (
            is_implicitly_all or any(name in properties for name in ("all", "var(", *names))
        )

    @property
    def is_out_of_flow(self) -> bool:
        return self.values.get("position") in ("absolute", "fixed")

    @property
    def is_block_level(self) -> bool:
        return (
            self.display.startswith(("block", "flex", "grid", "list-item", "flow-root"))
            or self.display == "table"
        )

    @property
    def is_flex_or_grid(self) -> bool:
        return self.display.endswith(("flex", "grid"))


def compute_style(declared: dict[str, str], parent: Style, tag: str) -> Style:
    variables = parent.variables
    if not (declared or tag):
        style = parent.create_child({}, variables)
        style.text_concealment = parent.text_concealment
        return style
    values = {name: value for name, value in declared.items() if name[:2] != "--"}
    if len(values) < len(declared) and not declared.items() - values.items() <= variables.items():
        variables = variables | {name: value for name, value in declared.items() if name not in values}
    for name, value in values.items():
        values[name] = (_substitute_variables(value, variables) if "var(" in value else value).lower()
    style = parent.create_child(values, variables)
    if (visibility := values.get("visibility", "inherit")) not in _INHERITING_KEYWORDS:
        style.is_visible = visibility not in ("hidden", "collapse")
    if (font_size := values.get("font-size", "inherit")) not in _INHERITING_KEYWORDS:
        style.font_size = parse_length(font_size, parent.font_size, parent.root_font_size, parent.font_size)
    if "text-indent" in values:
        is_clipped = values.get("overflow-x") == "hidden" and values["text-indent"] == "100%"
        style.is_indented_offscreen = is_clipped or abs(style.get_length("text-indent")) > _OFFSCREEN_PIXELS
    _compute_colors(style)
    style.concealment = _find_concealment(style)
    if tag in ("html", "body"):  # A hidden page is only waiting for fonts or scripts.
        style.is_visible, style.concealment = True, ""
        style.root_font_size = style.font_size if tag == "html" else style.root_font_size
    style.text_concealment = _find_text_concealment(style)
    return style


def reveal_style(style: Style) -> Style:
    """Return the style that the element has once a control or a script shows it."""
    revealed = replace(style, is_visible=True, concealment="")
    revealed.text_concealment = _find_text_concealment(revealed)
    return revealed


def _substitute_variables(value: str, variables: dict[str, str]) -> str:
    """An undefined variable remains, which makes the value unknown: a script may define it."""
    for _ in range(8):
        previous = value
        value = _VARIABLE.sub(lambda match: variables.get(match[1]) or (match[2] or match[0]).strip(), value)[
            :400
        ]
        if value == previous:
            break
    return value


def _compute_colors(style: Style) -> None:
    values = style.values
    if (color := values.get("color", "inherit")) not in (*_INHERITING_KEYWORDS, "currentcolor"):
        style.color = parse_color(color) or UNKNOWN_COLOR
    if "-webkit-text-fill-color" in values:
        style.fill_color = parse_color(values["-webkit-text-fill-color"])
    if _PAINT_PROPERTIES.isdisjoint(values):
        return
    style.background = _parse_background(style)
    style.backdrop = blend_colors(style.background, style.backdrop)
    is_dark = "dark" in (scheme := values.get("color-scheme", "")) and "light" not in scheme
    if style.has_value("mix-blend-mode") or (is_dark and not style.background[3]):
        style.backdrop = UNKNOWN_COLOR
    if "text" in values.get("background-clip", "") or values.get("background-image", "").endswith(" text"):
        style.has_outline = True
    elif style.has_value("text-shadow") or style.has_value("-webkit-text-stroke-width"):
        style.has_outline = (
            style.has_value("text-shadow") or style.get_length("-webkit-text-stroke-width") != 0
        )


def _parse_background(style: Style) -> Color:
    values = style.values
    if _IMAGE.search(values.get("background-image", "")) or "inset" in values.get("box-shadow", ""):
        return UNKNOWN_COLOR
    for part in split_top_level(values.get("background-color", ""), " "):
        if color := style.color if part == "currentcolor" else parse_color(part):
            return color
        if "(" in part:
            return UNKNOWN_COLOR
    return TRANSPARENT


def has_paint(style: Style) -> bool:
    return style.background[3] > 0 or GENERATED_BACKGROUND in style.values


def _find_text_concealment(style: Style) -> Literal["", "visibility", "size", "color"]:
    if not style.is_visible:
        return "visibility"
    if style.font_size <= _MAX_UNREADABLE_FONT_SIZE or style.is_indented_offscreen:
        return "size"
    color = style.fill_color or style.color
    return "color" if not style.has_outline and _is_invisible_color(color, style.backdrop) else ""


@lru_cache(maxsize=1024)
def _is_invisible_color(color: Color, backdrop: Color) -> bool:
    distance = math.dist(blend_colors(color, backdrop)[:3], backdrop[:3])
    return color[3] <= _MAX_INVISIBLE_ALPHA or distance <= _MAX_INVISIBLE_COLOR_DISTANCE


def _find_concealment(style: Style) -> Concealment:
    values = style.values
    if style.display == "none" or values.get("content-visibility") == "hidden":
        return "display"
    if ("clip" in values or "clip-path" in values) and _is_clipped(style):
        return "position"
    offsets = [values[name] for name in _OFFSET_PROPERTIES.intersection(values)]
    if offsets and _LARGE_LENGTH.search(" ".join(offsets)) and _is_offscreen(style):
        return "position"
    if ("overflow-x" in values or "overflow-y" in values) and _is_collapsed(style):
        return "collapse"
    if _OPACITY_PROPERTIES.isdisjoint(values):
        return ""
    opacity_filter = re.search(r"opacity\(([^()]*)\)", values.get("filter", ""))
    opacities = (values.get("opacity", ""), opacity_filter[1] if opacity_filter else "")
    is_transparent = any(
        parse_length(value, percentage_basis=1) <= _MAX_INVISIBLE_ALPHA for value in opacities
    )
    return "opacity" if is_transparent or _is_scaled_to_zero(style) else ""


def _parse_transforms(style: Style, kind: Literal["scale", "translate"]) -> list[float]:
    """Return the horizontal and vertical arguments of each transform of `kind`."""
    arguments = style.values.get(kind, "").split()[:2]
    for name, text in _TRANSFORM.findall(style.values.get("transform", "")):
        parts = [part.strip() for part in text.split(",")]
        if name == kind:
            arguments += parts[:2]
        elif name == "matrix" and len(parts) == 6 and parts[1:3] == ["0", "0"]:
            arguments += parts[0:4:3] if kind == "scale" else parts[4:]
    return [parse_length(argument, style.font_size, style.root_font_size) for argument in arguments]


def _is_scaled_to_zero(style: Style) -> bool:
    return any(abs(factor) <= _MAX_INVISIBLE_ALPHA for factor in _parse_transforms(style, "scale"))


def _is_clipped(style: Style) -> bool:
    if _EMPTY_CLIP_PATH.fullmatch(style.values.get("clip-path", "")):
        return not (style.has_transition("clip-path") or style.has_value("animation-name"))
    edges = [parse_length(edge) for edge in re.findall(r"[^\s,()]+", style.values.get("clip", ""))[1:]]
    return style.is_out_of_flow and len(edges) == 4 and (edges[2] - edges[0] <= 1 or edges[1] - edges[3] <= 1)


def _is_offscreen(style: Style) -> bool:
    """Scrolling reaches a moderate offset to the right or the bottom. Padding or a width can compensate for one."""
    offsets = [
        style.get_length("margin-left") + max(0, style.get_length("padding-left")),
        style.get_length("margin-top") + max(0, style.get_length("padding-top")),
        *_parse_transforms(style, "translate"),
    ]
    if style.is_out_of_flow or style.values.get("position") == "relative":
        left = style.get_length("left", VIEWPORT_WIDTH if style.is_out_of_flow else math.nan)
        offsets += [left, style.get_length("top"), -style.get_length("right") / 2, -abs(left) / 5]
    return any(offset < -max(_OFFSCREEN_PIXELS, style.get_length("width") - 1) for offset in offsets)


def _is_collapsed(style: Style) -> bool:
    def is_clipped_to_zero(axis: str, dimension: str) -> bool:
        return style.values.get(f"overflow-{axis}", "visible") != "visible" and (
            style.get_length(dimension) <= 1 or style.get_length(f"max-{dimension}") <= 1
        )

    # Vertical padding gives a box of zero height its aspect ratio.
    names = ("padding-top", "padding-bottom", "min-height")
    has_height = any(name in style.values and not style.get_length(name) <= 1 for name in names)
    return is_clipped_to_zero("x", "width") or (is_clipped_to_zero("y", "height") and not has_height)
