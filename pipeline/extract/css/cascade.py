"""Find the winning declarations of each element."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from lxml.html import HtmlElement

from ..element_index import ElementIndex, get_element_names
from .parser import Declarations, join_layers, parse_declarations
from .selectors import Selector, SelectorMatcher, UnsupportedSelectorError, parse_selector
from .sheets import PageSheets

GENERATED_BACKGROUND = "generated-background"
"""A pseudo-property: the element's `::before` or `::after` has a background."""

_MAX_RULES_PER_KEY = 1000
_HIDING_VALUES = {"display": ("none",), "visibility": ("hidden", "collapse"), "opacity": ("0",)}


class _Entry(NamedTuple):
    selector: Selector
    declarations: Declarations
    layer_rank: tuple[float, ...]
    lineage_names: frozenset[str]
    """The classes and ids that a matching element and its ancestors must have."""


@dataclass(slots=True, eq=False)
class ElementPath:
    """Shared by elements that have the same tag and names as each other, and whose ancestors also do."""

    lineage_names: frozenset[str] = frozenset()
    """The classes and ids of the element and its ancestors that some rule requires."""
    matched_indexes: tuple[int, ...] = ()
    structural_indexes: tuple[int, ...] = ()
    """The rules that must be matched for each element."""


class Cascade:
    def __init__(self, elements: ElementIndex, page_sheets: PageSheets) -> None:
        self._matcher = SelectorMatcher(elements)
        self._entries: list[_Entry] = []
        self._indexes_by_key: dict[str, list[int]] = defaultdict(list)
        self._paths: dict[tuple[object, ...], ElementPath] = {}
        self._layer_indexes: dict[str, int] = {}
        self._required_names: set[str] = set()
        self._resolved_declarations: dict[tuple[tuple[int, ...], str], dict[str, str]] = {}
        self._is_complete = page_sheets.is_complete
        page_names = elements.collect_names() if page_sheets.sheets else set[str]()
        for layer in page_sheets.layers:
            self._rank_layer(layer)
        id_selectors: list[str] = []
        for sheet, outer_layer in page_sheets.sheets:
            for text, declarations, layer in sheet.select_rules(page_names):
                if selector := parse_selector(text):
                    self._add_rule(selector, declarations, join_layers(outer_layer, layer))
                    id_selectors += [text] * ("#" in text)
        self._id_selectors = " ".join(id_selectors)

    @property
    def is_complete(self) -> bool:
        """Every rule of the page was available and was evaluated."""
        return self._is_complete and not self._matcher.is_exhausted

    def match_rules(
        self, element: HtmlElement, attrs: dict[str, str], parent_path: ElementPath
    ) -> tuple[ElementPath, tuple[int, ...]]:
        """Return the path of `element`, and the indexes of the rules that match it."""
        if not self._entries:
            return parent_path, ()
        identifier = attrs.get("id")
        if identifier and identifier not in self._id_selectors and "\\" not in self._id_selectors:
            identifier = None
        signature = (parent_path, element.tag, attrs.get("class"), identifier, *attrs)
        if (path := self._paths.get(signature)) is None:
            path = self._paths[signature] = self._create_path(element, attrs, parent_path)
        if not path.structural_indexes or self._matcher.is_exhausted:
            return path, path.matched_indexes
        indexes = [index for index in path.structural_indexes if self._matches_rule(index, element)]
        return path, (*path.matched_indexes, *indexes)

    def resolve_declarations(self, indexes: tuple[int, ...], inline_style: str) -> dict[str, str]:
        """The caller must not modify the result."""
        if (resolved := self._resolved_declarations.get((indexes, inline_style))) is not None:
            return resolved
        candidates: list[tuple[tuple[object, ...], str, str]] = []
        for index in indexes:
            selector, declarations, rank, _ = self._entries[index]
            for name, value, is_important in declarations:
                layer_rank = tuple(-part for part in rank) if is_important else rank
                candidates.append(
                    ((is_important, False, layer_rank, selector.specificity, index), name, value)
                )
        for name, value, is_important in parse_declarations(inline_style):
            candidates.append(((is_important, True), name, value))
        candidates.sort(key=lambda candidate: candidate[0])
        resolved = {name: value for _, name, value in candidates}
        self._resolved_declarations[indexes, inline_style] = resolved
        return resolved

    def _add_rule(self, selector: Selector, declarations: Declarations, layer: str) -> None:
        if selector.pseudo_element:
            has_background = any(name.startswith("background-") for name, _, _ in declarations)
            if selector.pseudo_element not in ("before", "after") or not has_background:
                return
            declarations = ((GENERATED_BACKGROUND, "yes", False),)
        indexes = self._indexes_by_key[selector.get_index_key()]
        if len(indexes) < _MAX_RULES_PER_KEY:
            indexes.append(len(self._entries))
            names = selector.get_lineage_names()
            self._required_names |= names
            self._entries.append(_Entry(selector, declarations, self._rank_layer(layer), names))
        else:
            self._is_complete = False

    def _rank_layer(self, layer: str) -> tuple[float, ...]:
        """A later layer outranks an earlier one, and a layer's own rules outrank those of its sublayers."""
        if not layer:
            return (math.inf,)
        parts = layer.split(".")[:8]
        names = (".".join(parts[: index + 1]) for index in range(len(parts)))
        return (*[self._layer_indexes.setdefault(name, len(self._layer_indexes)) for name in names], math.inf)

    def _create_path(
        self, element: HtmlElement, attrs: dict[str, str], parent_path: ElementPath
    ) -> ElementPath:
        if self._matcher.is_exhausted:
            return ElementPath()
        element_names = get_element_names(attrs)
        names = self._required_names.intersection(element_names)
        lineage_names = parent_path.lineage_names | names if names else parent_path.lineage_names
        matched: list[int] = []
        structural: list[int] = []
        for key in ("*", str(element.tag), *dict.fromkeys(element_names), *[f"[{name}" for name in attrs]):
            for index in self._indexes_by_key.get(key, ()):
                selector, _, _, required_names = self._entries[index]
                if not required_names <= lineage_names:
                    continue
                if selector.is_structural:
                    structural.append(index)
                elif self._matches_rule(index, element):
                    matched.append(index)
        return ElementPath(lineage_names, tuple(matched), tuple(structural))

    def _matches_rule(self, index: int, element: HtmlElement) -> bool:
        selector, declarations, _, _ = self._entries[index]
        try:
            return self._matcher.matches_selector(selector, element)
        except UnsupportedSelectorError:  # Apply the rule only if it can show text.
            shows_text = [
                value not in _HIDING_VALUES[name] for name, value, _ in declarations if name in _HIDING_VALUES
            ]
            return bool(shows_text) and all(shows_text)
