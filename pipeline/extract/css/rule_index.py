"""Index a stylesheet, so that only the rules that a page can match are ever parsed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from .parser import Declarations, parse_declarations, parse_stylesheet
from .selectors import find_required_names
from .values import split_top_level

_LAST_PLAIN_NAME = re.compile(r"[^(\[\\]*([.#][\w-]++)(?![\\\x80-\U0010ffff])")
"""The last class or id before any bracket or escape."""


class CompiledSheet:
    """Indexes each selector by one class or id that it requires."""

    def __init__(self, css: str) -> None:
        parsed = parse_stylesheet(css)
        self.imports, self.layers, self.size = parsed.imports, parsed.layers, len(css) + 200
        self._rules = parsed.rules
        self._selectors_by_name: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for index, (selectors, _, _) in enumerate(parsed.rules):
            for selector in split_top_level(selectors, ",") if "," in selectors else (selectors,):
                match = _LAST_PLAIN_NAME.match(selector)
                name = match[1] if match else max(find_required_names(selector), key=len, default="")
                self._selectors_by_name[name].append((index, selector))

    @cached_property
    def fade_in_names(self) -> set[str]:
        """Classes and ids that a rule makes opaque or animates in some state, which a script may set."""
        names: set[str] = set()
        for selectors, text, _ in self._rules:
            if "opacity" not in text and "animation" not in text:
                continue
            values = {name: value for name, value, _ in parse_declarations(text)}
            is_shown = values.get("opacity") == "1" or "animation-name" in values
            for selector in (
                split_top_level(selectors, ",") if is_shown or values.get("opacity") == "0" else ()
            ):
                # The state class is either required to show the element, or negated to hide it.
                if len(find_required_names(selector)) > 1 if is_shown else ":not(." in selector:
                    names |= find_required_names(selector.rpartition(" ")[2])
        return names

    def select_rules(self, page_names: set[str]) -> Iterator[tuple[str, Declarations, str]]:
        """Yield the selector, declarations and layer of each rule that can match, in source order.

        `page_names` has the classes and ids of the page.
        """
        names = ("", *(self._selectors_by_name.keys() & page_names))
        for index, selector in sorted(
            entry for name in names for entry in self._selectors_by_name.get(name, ())
        ):
            rule = self._rules[index]
            if find_required_names(selector) <= page_names and (
                declarations := parse_declarations(rule.declarations)
            ):
                yield selector, declarations, rule.layer
