"""Parse a stylesheet into the rules that can affect visibility.

A general CSS parser tokenizes every value, which takes many times as long as extracting the page.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from .conditions import matches_feature_query, matches_media_query
from .values import split_top_level

type Declarations = tuple[tuple[str, str, bool], ...]
"""The name, the value and whether it is `!important`."""

_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
_TEXT_AND_COMMENT = re.compile(
    rf"""((?:[^/"'\\(]++|{_STRING}|(?<=url)\([^()'"]*+\)|\\.|["'\\(]|/(?!\*))*+)(?:/\*.*?(?:\*/|\Z))?""", re.S
)
_CHUNK = re.compile(rf"""((?:[^{{}}"'\\]++|{_STRING}|\\.|["'\\])*+)([{{}}]|\Z)""", re.S)
_STATEMENT = re.compile(rf"""(?:[^;"'\\(]++|{_STRING}|\\.|\([^()]*+\)|["'\\(])++""", re.S)
_IMPORT = re.compile(
    r"""@import\s*(?:url\(\s*)?(?:"([^"]*)"|'([^']*)'|([^\s)]+))\s*\)?\s*(layer\b(?:\(([^)]*)\))?)?"""
    r"\s*(?:supports(\((?:[^()]|\([^()]*\))*\)))?(.*)",
    re.I | re.S,
)
_AT_RULE = re.compile(r"@([\w-]*)(.*)", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|(.))", re.S)
_PROPERTIES = frozenset(
    re.findall(
        r"\S+",
        """display visibility content-visibility opacity filter position float z-index top right bottom left width
        height max-width max-height min-height overflow-x overflow-y clip clip-path transform scale translate
        margin-top margin-left padding-top padding-bottom padding-left text-indent font-size color color-scheme
        -webkit-text-fill-color -webkit-text-stroke-width text-shadow box-shadow mix-blend-mode background-color
        background-image background-clip animation-name transition-duration transition-property generated-background
        text-decoration-line""",
    )
)
_SHORTHANDS = {
    "background": ("background-color", "background-image"),
    "-webkit-background-clip": ("background-clip",),
    "-webkit-text-stroke": ("-webkit-text-stroke-width",),
    "animation": ("animation-name",),
    "transition": ("transition-duration", "transition-property"),
    "text-decoration": ("text-decoration-line",),
    "overflow": ("overflow-x", "overflow-y"),
}
_BOX_SHORTHANDS = {"inset": "", "margin": "margin-", "padding": "padding-"}
_RELEVANT_NAMES = _PROPERTIES | {"font", *_SHORTHANDS, *_BOX_SHORTHANDS}
_FONT_SIZE = re.compile(r"(?:^|\s)(0|[\d.]+[a-z%]+)(?=[\s/])")
_MAX_SELECTOR_CHARS = 4000
_MAX_DEPTH = 32


class Rule(NamedTuple):
    """Its parts remain text, because a page uses few of a sheet's rules."""

    selectors: str
    declarations: str
    layer: str
    """The dotted name of the cascade layer, or an empty string."""


class Import(NamedTuple):
    url: str
    layer: str


@dataclass(slots=True)
class ParsedSheet:
    rules: list[Rule] = field(default_factory=list[Rule])
    imports: list[Import] = field(default_factory=list[Import])
    layers: list[str] = field(default_factory=list[str])
    """In order of declaration."""


class _Block(NamedTuple):
    selectors: str
    layer: str
    is_active: bool


def parse_stylesheet(css: str) -> ParsedSheet:
    sheet = ParsedSheet()
    stack = [_Block("", "", is_active=True)]
    for text, delimiter in _CHUNK.findall(_remove_comments(css).replace("<!--", "").replace("-->", "")):
        block, prelude = stack[-1], ""
        if delimiter == "{":
            *statements, prelude = _STATEMENT.findall(text + " ") if ";" in text else (text,)
            text = ";".join(statements)
        if block.is_active and block.selectors:
            if text:
                sheet.rules.append(Rule(block.selectors, text, block.layer))
        elif block.is_active and "@" in text:
            for statement in _STATEMENT.findall(text):
                _add_statement(sheet, statement.strip(), block.layer)
        if delimiter == "{":
            is_active = block.is_active and len(stack) < _MAX_DEPTH
            stack.append(_open_block(sheet, block, prelude.strip()) if is_active else _Block("", "", False))
        elif len(stack) > 1:
            stack.pop()
    return sheet


@lru_cache(maxsize=4096)
def parse_declarations(text: str) -> Declarations:
    declarations: list[tuple[str, str, bool]] = []
    for statement in _STATEMENT.findall(_remove_comments(text)):
        declarations += _parse_declaration(statement)
    return tuple(declarations)


@lru_cache(maxsize=8192)
def _parse_declaration(statement: str) -> Declarations:
    name, _, value = statement.partition(":")
    name = unescape_identifier(name.strip())
    is_variable = name.startswith("--")
    if not is_variable and name.lower() not in _RELEVANT_NAMES:
        return ()
    value, _, priority = value.partition("!")
    value, is_important = value.strip(), "important" in priority.lower()
    if is_variable:
        return ((name, value[:200], is_important),)
    if not value or value.endswith("\\9"):  # This suffix addresses Internet Explorer.
        return ()
    longhands = _expand_shorthand(name.lower(), unescape_identifier(value[:400]))
    return tuple([(*longhand, is_important) for longhand in longhands if longhand[0] in _PROPERTIES])


def unescape_identifier(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda match: match[2] or chr(min(int(match[1], 16), 0x10FFFF)), text)


def join_layers(outer: str, inner: str) -> str:
    return f"{outer}.{inner}" if outer and inner else outer or inner


def _remove_comments(css: str) -> str:
    return "".join(_TEXT_AND_COMMENT.findall(css)) if "/*" in css else css


def _expand_shorthand(name: str, value: str) -> list[tuple[str, str]]:
    if name in _BOX_SHORTHANDS and (parts := split_top_level(value, " ")):
        sides = (*parts, parts[1]) if len(parts) == 3 else parts * 4
        names = (_BOX_SHORTHANDS[name] + side for side in ("top", "right", "bottom", "left"))
        return list(zip(names, sides, strict=False))
    if name == "font":
        return [("font-size", size[1] if (size := _FONT_SIZE.search(value)) else value)]
    return [(longhand, value) for longhand in _SHORTHANDS.get(name, (name,))]


def _add_statement(sheet: ParsedSheet, statement: str, layer: str) -> None:
    if statement.lower().startswith("@layer"):
        sheet.layers += [join_layers(layer, name) for name in split_top_level(statement[6:], ",")]
    elif (match := _IMPORT.match(statement)) and not sheet.rules:
        url = match[1] or match[2] or match[3] or ""
        if matches_media_query(match[7]) and matches_feature_query(match[6] or ""):
            sheet.imports.append(Import(url, (match[5] or f"#{hash(url)}").strip() if match[4] else ""))


def _open_block(sheet: ParsedSheet, parent: _Block, prelude: str) -> _Block:
    if not (at_rule := prelude[:1] == "@" and _AT_RULE.match(prelude)):
        if parent.selectors:
            nested = (part if "&" in part else f"& {part}" for part in split_top_level(prelude, ","))
            is_compound = not re.search(r"[\s,>+~]", parent.selectors) and parent.selectors[0] in ".#[:"
            reference = parent.selectors if is_compound else f":is({parent.selectors})"
            prelude = ",".join(nested)[:_MAX_SELECTOR_CHARS].replace("&", reference[:_MAX_SELECTOR_CHARS])
            return _Block(prelude, parent.layer, len(prelude) < _MAX_SELECTOR_CHARS)
        return _Block(prelude, parent.layer, bool(prelude))
    condition = at_rule[2].strip()
    match at_rule[1].lower():
        case "media":
            return parent._replace(is_active=matches_media_query(condition))
        case "container":  # The size of the container is unknown, so the viewport stands in for it.
            return parent._replace(
                is_active=matches_media_query(re.sub(r"^(?!not\b)[\w-]+\s", "", condition))
            )
        case "supports":
            return parent._replace(is_active=matches_feature_query(condition))
        case "scope" if root := re.fullmatch(r"\(([^()]+)\)", condition):
            return parent._replace(selectors=f":where({root[1]})")
        case "layer":
            sheet.layers.append(join_layers(parent.layer, condition or f"#{len(sheet.layers)}"))
            return parent._replace(layer=sheet.layers[-1])
        case _:
            return parent._replace(is_active=False)
