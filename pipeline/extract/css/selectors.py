"""Parse selectors, and match them against a page on which the user has not interacted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from lxml.html import HtmlElement

from ..element_index import ElementIndex, get_element_names
from .parser import unescape_identifier
from .values import split_top_level

_IDENTIFIER = r"(?:[\w\x80-\U0010ffff-]|\\[0-9a-fA-F]{1,6}\s?|\\.)++"
_TOKEN = re.compile(
    rf"""\s*+(?P<combinator>[>+~])\s*|(?P<space>\s+)|(?P<prefix>::?|[.#]|)(?P<name>{_IDENTIFIER}|\*)
    |\[\s*(?P<attribute>{_IDENTIFIER})\s*
    (?:(?P<operator>[~|^$*]?=)\s*(?P<value>"[^"]*"|'[^']*'|[^\]\s]+)\s*(?P<flag>[isIS])?\s*)?\]""",
    re.X,
)
_NAME = re.compile(rf"[.#]{_IDENTIFIER}")
_INNERMOST_GROUP = re.compile(r"(?<!\\)(?:\[[^\[\]]*\]|\([^()]*\))")
_NTH_EXPRESSION = re.compile(r"(?:([-+]?)(\d{0,6})n)?([-+]?\d{1,6})?")
_INACTIVE_PSEUDO_CLASSES = re.compile(
    "hover|active|focus.*|target.*|visited|fullscreen|modal|popover-open|(user-)?invalid|indeterminate|host.*|-.*"
)
_ATTRIBUTE_PSEUDO_CLASSES = {
    "checked": "checked", "disabled": "disabled", "open": "open", "link": "href", "any-link": "href",
}  # fmt: skip
_MAX_TOKENS = 40
_MAX_RELATIVES = 300
"""Bounds the siblings or descendants that one pseudo-class examines."""
_MAX_STEPS = 1_000_000


class UnsupportedSelectorError(Exception):
    """Whether the selector matches is unknown."""


@dataclass(slots=True, eq=False)
class Selector:
    """A compound selector, and the selector to the left of its combinator."""

    left: Selector | None = None
    combinator: str = ""
    tag: str = ""
    names: tuple[str, ...] = ()
    """Classes and ids, with their prefixes."""
    attributes: tuple[tuple[str, re.Pattern[str]], ...] = ()
    pseudo_classes: tuple[tuple[str, str, list[Selector]], ...] = ()
    pseudo_element: str = ""
    specificity: int = 0
    is_structural: bool = False
    """The match depends on more than the tags, classes and ids of the element and its ancestors."""

    def get_lineage_names(self) -> frozenset[str]:
        """Return the classes and ids that a match and its ancestors must have."""
        names, compound = set(self.names), self
        while compound.left:
            if compound.combinator in " >":
                names.update(compound.left.names)
            compound = compound.left
        return frozenset(names)

    def get_index_key(self) -> str:
        """Return a class, id, attribute or tag that every match has, or `*`."""
        if self.names:
            return self.names[0]
        keys = [self.tag, *(f"[{name}" for name, _ in self.attributes)]
        for name, _, options in self.pseudo_classes:
            if name in ("is", "where") and len(options) == 1:
                keys.append(options[0].get_index_key().strip("*"))
        return next(filter(None, keys), "*")


@lru_cache(maxsize=16384)
def find_required_names(selector: str) -> frozenset[str]:
    """Return classes and ids without which `selector` matches nothing. This is much faster than parsing it."""
    count = "(" in selector or "[" in selector
    for _ in range(4 if count else 0):
        selector, count = _INNERMOST_GROUP.subn(" ", selector)
    return frozenset(() if count else map(unescape_identifier, _NAME.findall(selector)))


@lru_cache(maxsize=16384)
def parse_selector(text: str, depth: int = 0) -> Selector | None:
    """Return None if `text` is invalid or too complex."""
    selector, position = Selector(), 0
    for _ in range(_MAX_TOKENS if depth < 6 else 0):
        if position == len(text):
            return selector
        if not (token := _TOKEN.match(text, position)):
            break
        position = token.end()
        prefix, name = token["prefix"], unescape_identifier(token["name"] or "")
        if prefix in (".", "#"):
            selector.names += (prefix + name,)
            selector.specificity += 1 << (10 if prefix == "." else 20)
        elif token["combinator"] or token["space"]:
            combinator = token["combinator"] or " "
            is_structural = selector.is_structural or combinator in "+~"
            selector = Selector(
                selector, combinator, specificity=selector.specificity, is_structural=is_structural
            )
        elif token["attribute"]:
            selector.attributes += ((token["attribute"].lower(), _compile_attribute_test(token)),)
            selector.specificity += 1 << 10
            selector.is_structural |= token["attribute"] != "class"
        elif prefix == "::" or (prefix and name in ("before", "after", "first-letter", "first-line")):
            selector.pseudo_element = name
        elif prefix:
            argument = _read_argument(text, position)
            position += len(argument)
            _add_pseudo_class(selector, name.lower(), argument[1:-1].strip(), depth)
        elif name != "*":
            selector.tag = name.lower()
            selector.specificity += 1
    return None


def _read_argument(text: str, start: int) -> str:
    depth = 0
    for end in range(start, len(text) if text.startswith("(", start) else 0):
        if not (depth := depth + (text[end] == "(") - (text[end] == ")")):
            return text[start : end + 1]
    return ""


def _compile_attribute_test(token: re.Match[str]) -> re.Pattern[str]:
    templates = {"=": r"\A{}\Z", "~=": r"(?<!\S){}(?!\S)", "|=": r"\A{}(-|\Z)", "^=": r"\A{}", "$=": r"{}\Z"}
    value = re.escape(unescape_identifier((token["value"] or "").strip("\"'")))
    if not value and token["operator"] not in (None, "="):
        value = "(?!)"
    flags = re.I if token["flag"] in ("i", "I") else re.NOFLAG
    return re.compile(templates.get(token["operator"], "{}").format(value), flags)


def _add_pseudo_class(selector: Selector, name: str, argument: str, depth: int) -> None:
    options: list[Selector] = []
    if name in ("is", "where", "not", "has"):
        options = [
            option for part in split_top_level(argument, ",") if (option := parse_selector(part, depth + 1))
        ]
        selector.specificity += (
            0 if name == "where" else max((option.specificity for option in options), default=0)
        )
        selector.is_structural |= name == "has" or any(option.is_structural for option in options)
    else:
        selector.specificity += 1 << 10
        selector.is_structural |= name != "root" and not _INACTIVE_PSEUDO_CLASSES.fullmatch(name)
    if name == "root":
        selector.tag = "html"
    else:
        selector.pseudo_classes += ((name, argument, options),)


class SelectorMatcher:
    """Serves one page. After `_MAX_STEPS` steps, every selector is unsupported."""

    def __init__(self, index: ElementIndex) -> None:
        self._attributes = index.attributes
        self._step_count = 0
        self._names_by_element: dict[HtmlElement, frozenset[str]] = {}
        self._chain_results: dict[tuple[Selector, HtmlElement], bool] = {}

    @property
    def is_exhausted(self) -> bool:
        return self._step_count > _MAX_STEPS

    def matches_selector(self, selector: Selector, element: HtmlElement) -> bool:
        self._step_count += 1
        if self._step_count > _MAX_STEPS:
            raise UnsupportedSelectorError
        if selector.tag and selector.tag != element.tag:
            return False
        if selector.names:
            if (names := self._names_by_element.get(element)) is None:
                names = self._names_by_element[element] = frozenset(
                    get_element_names(self._attributes[element])
                )
            if not names.issuperset(selector.names):
                return False
        for name, pattern in selector.attributes:
            if (value := self._attributes[element].get(name)) is None or not pattern.search(value):
                return False
        if selector.left and not self._matches_left(selector, selector.left, element):
            return False
        for name, argument, options in selector.pseudo_classes:
            if not self._matches_pseudo_class(element, name, argument, options):
                return False
        return True

    def _matches_left(self, selector: Selector, left: Selector, element: HtmlElement) -> bool:
        get_relative = HtmlElement.getparent if selector.combinator in " >" else HtmlElement.getprevious
        relative = get_relative(element)
        if selector.combinator in ">+":
            return relative is not None and self.matches_selector(left, relative)
        # Memoisation keeps matching linear on long chains of ancestors and siblings.
        visited: list[HtmlElement] = []
        is_match = False
        while relative is not None and not is_match:
            if (known := self._chain_results.get((selector, relative))) is not None:
                is_match = known
                break
            visited.append(relative)
            is_match = self.matches_selector(left, relative)
            relative = get_relative(relative)
        for relative in visited:
            self._chain_results[selector, relative] = is_match
        return is_match

    def _matches_pseudo_class(
        self, element: HtmlElement, name: str, argument: str, options: list[Selector]
    ) -> bool:
        if name in ("is", "where", "not"):
            return any(self.matches_selector(option, element) for option in options) != (name == "not")
        if name == "has":
            return any(self._has_relative(element, option) for option in options)
        if name in _ATTRIBUTE_PSEUDO_CLASSES:
            return _ATTRIBUTE_PSEUDO_CLASSES[name] in self._attributes[element]
        if name == "empty":
            return not (len(element) or element.text)
        if name.endswith(("-child", "-of-type")):
            return self._matches_position(element, name, argument)
        if _INACTIVE_PSEUDO_CLASSES.fullmatch(name):
            return False
        if name == "defined":  # A script is assumed to define each custom element.
            return True
        raise UnsupportedSelectorError

    def _has_relative(self, element: HtmlElement, option: Selector) -> bool:
        relatives: Iterable[HtmlElement] = element.iterdescendants()
        if left := option.left:
            if left.left or left.specificity:
                raise UnsupportedSelectorError
            siblings = element.itersiblings()
            relatives = {">": iter(element), "+": islice(siblings, 1), "~": siblings}.get(
                option.combinator, relatives
            )
        return any(self.matches_selector(option, relative) for relative in islice(relatives, _MAX_RELATIVES))

    def _matches_position(self, element: HtmlElement, name: str, argument: str) -> bool:
        tag = None if name.endswith("-child") else str(element.tag)
        if not name.startswith("nth-"):
            directions = (True, False) if name.startswith("only") else (name.startswith("first"),)
            siblings = (element.itersiblings(tag, preceding=direction) for direction in directions)
            return all(next(iterator, None) is None for iterator in siblings)
        expression = _NTH_EXPRESSION.fullmatch(
            {"odd": "2n+1", "even": "2n"}.get(argument, argument.replace(" ", ""))
        )
        index = 1 + len(list(islice(element.itersiblings(tag, preceding="last" not in name), _MAX_RELATIVES)))
        self._step_count += index // 10
        if not expression or index > _MAX_RELATIVES:
            raise UnsupportedSelectorError
        step = 0 if expression[1] is None else int(expression[1] + (expression[2] or "1"))
        distance = index - int(expression[3] or 0)
        return distance % step == 0 and distance // step >= 0 if step else distance == 0
