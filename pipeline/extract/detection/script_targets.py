"""Find the CSS selectors of the elements whose text a script writes without user input.

This is an approximate data-flow analysis with regular expressions. Parsing JavaScript would cost more than the
extraction of the page.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lxml.html import HtmlElement

_MAX_WRITES = 200
_MAX_EXPRESSION_CHARS = 200
_MAX_BINDING_DISTANCE = 4000
"""How many characters before its use a variable's binding is searched for."""
_MAX_BINDING_DEPTH = 4
_MAX_SHORT_SCRIPT_CHARS = 3000
"""If a shorter script computes a selector, each of its string literals is a candidate."""
_MIN_BUNDLE_CHARS = 30_000

_WRITE = re.compile(
    r"\.(?:(?:(?:inner|outer)(?:HTML|Text)|textContent|nodeValue)\s*\+?=(?!=)"
    r"|(?:insertAdjacent(?:HTML|Text|Element)\([^,()]{1,20},"
    r"|(?:append(?:Child)?|prepend|insertBefore|before|after|replace(?:Child(?:ren)?|With)|html|text|setHTML\w*)\("
    r"|(?P<reversed>(?:appendTo|prependTo|insertAfter)\()|load\((?=\s*['\"`]))(?!\s*\)))\s*"
)
_USER_EVENTS = (
    r"(?:click|dblclick|submit|change|input|key\w+|mouse\w+|pointer\w+|touch\w+|drag\w*|drop|focus\w*|blur"
    r"|hover|copy|paste|resize|error)"
)
_USER_EVENT_HANDLER = re.compile(
    rf"\.(?:(?:addEventListener|on|one|bind|live)(?=\(\s*['\"`]{_USER_EVENTS}\b)|{_USER_EVENTS}(?=\()"
    rf"|on{_USER_EVENTS}\s*=[^;{{}}\n]{{0,60}}(?=\{{))"
)
_FUNCTION_DECLARATION = re.compile(r"function\s+([\w$]{3,60})\s*\([^()]{0,200}\)\s*(?=\{)")
_CLASS_GUARD = re.compile(
    r"""if\s*\([\w$.\[\]]{1,60}\.(?:className\s*===?|(?:classList\.contains|hasClass)\()"""
    r"""\s*['"]([\w-]+)['"]\s*\)?\s*\)\s*(?=\{)"""
)
_CLASS_ASSIGNMENT = re.compile(
    r"""\.(?:add|toggle|replace|setAttribute)(?:Class)?\([^()]{0,60}|className\s*\+?=\s*['"`][\w -]{0,60}"""
)
_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+')"""
_BRACKET_OR_STRING = re.compile(rf"[(){{}}]|{_STRING}")
_COMMENT_LINE = re.compile(r"\n[ \t]*+//[^\n]*")
_SELECTOR_LITERAL = re.compile(r"""(['"`])([#.]?[A-Za-z][\w-]{1,60})\1""")
_QUERY = re.compile(
    r"(?<![\w$])(?P<function>[\w$]{1,30})"
    r"""\(\s*(?:(?P<quote>['"`])(?P<literal>(?:(?!(?P=quote)|\$\{).){0,120})(?P<end>(?P=quote)\s*[),])?)?"""
)
_QUERY_FUNCTION = re.compile(r"getElement|querySelector|find$|closest$|jQuery$|\$")
_IDENTIFIER = re.compile(r"(?:(?:\$|jQuery)\(\s*)?((?:this\.|window\.)?[A-Za-z_$][\w$]*)")
_REVERSED_CHAIN = re.compile(
    r"(?:\s*(?:\.\??)\s*|[\w$]+|\][^\[\]]*+\[|\)(?:[^()]|\)[^()]*+\()*+\()*+",
)
"""A member and call chain, such as `a.b('c')[0]`, in reversed text."""
_ASSIGNMENT = re.compile(r"(?:\s*=(?![=>])|\s+of\b)\s*((?:[^;,\n()]|\n\s*\.|\((?:[^()]|\([^()]*+\))*+\))*+)")
_LOOP_START = re.compile(r"\.(?:forEach|each|map)\(\s*(?:async\s*)?(?:function\s*)?\(?\s*(?:\w+,\s*)?$")
_PARAMETER_END = re.compile(r"\s*(?:[,)]|=>)")
_WRAPPED_HTML = re.compile(r"""(['"])<[^<>]*>\1\s*\+\s*[\w$]+\.(?:inner|outer)HTML\s*\+\s*['"]</""")
_NON_TEXT_TAGS = (
    "script|link|style|meta|img|iframe|button|input|select|option|textarea|form|canvas|svg|video|ins"
)
_NON_TEXT_VALUE = re.compile(
    rf"""(['"`])\s*(?:\1\s*[;,)}}\n]|<(?:{_NON_TEXT_TAGS})\b)|[\w$.]*createElement\(\s*['"`](?:{_NON_TEXT_TAGS})['"`]"""
    r"|new Image",
    re.I,
)


class ScriptTarget(NamedTuple):
    selector: str
    """Empty if the analysis cannot determine the element."""
    function_name: str
    """If not empty, the write happens only if another script calls this function."""
    required_class: str
    """If not empty, the write happens only on a page that has this class."""


def find_automatic_selectors(scripts: list[str], callers: list[str], root: HtmlElement) -> set[str]:
    """Return the selectors that `scripts` write to on the page `root`. `callers` may call their functions."""
    return {
        selector
        for script in scripts
        for selector, function_name, required_class in find_script_targets(script)
        if (not function_name or any(function_name in other for other in callers if other is not script))
        and (not required_class or _has_class(root, callers, script, required_class))
    }


def _has_class(root: HtmlElement, scripts: list[str], checking_script: str, name: str) -> bool:
    """Another script that mentions the class may add it."""
    return any(name in script for script in scripts if script is not checking_script) or any(
        name in element.get("class", "").split() for element in root.iter()
    )


@lru_cache(maxsize=64)
def find_script_targets(source: str) -> frozenset[ScriptTarget]:
    if not _WRITE.search(source):
        return frozenset()
    source = _remove_user_event_handlers(_COMMENT_LINE.sub("", f"\n{source}"))
    writes = list(_WRITE.finditer(source))[:_MAX_WRITES]
    uncalled_functions = list(_iter_uncalled_functions(source)) if writes else []
    guards = list(_iter_class_guards(source)) if writes else []
    targets: set[ScriptTarget] = set()
    for write in writes:
        receiver = _get_chain_before(source, write.start())
        value = source[write.end() : write.end() + _MAX_EXPRESSION_CHARS]
        if write["reversed"]:
            receiver, value = f"$({value.partition(')')[0]})", receiver.removeprefix("$(")
        if not (_WRAPPED_HTML.match(value) or _is_non_text_value(source, value, write.start())):
            name = next((name for name, span in uncalled_functions if write.start() in span), "")
            required_class = next((name for name, span in guards if write.start() in span), "")
            selectors = _resolve_selectors(source, receiver, write.start())
            if not selectors and not _is_new_element(source, receiver, write.start()):
                selectors = [""]
            targets.update(ScriptTarget(selector, name, required_class) for selector in selectors)
    # A bundle has generic code for every table or code block, whose conditions are not analysed.
    is_bundle = len(source) > _MIN_BUNDLE_CHARS
    return frozenset(target for target in targets if not (is_bundle and target.selector.isalnum()))


def _remove_user_event_handlers(source: str) -> str:
    parts: list[str] = []
    position = 0
    while handler := _USER_EVENT_HANDLER.search(source, position):
        parts.append(source[position : handler.start()])
        position = _find_bracket_end(source, handler.end())
    return "".join([*parts, source[position:]])


def _iter_uncalled_functions(source: str) -> Iterator[tuple[str, range]]:
    position = 0
    for _ in range(_MAX_WRITES):
        if not (declaration := _FUNCTION_DECLARATION.search(source, position)):
            return
        position = declaration.end()
        prefix = (
            source[max(0, declaration.start() - 40) : declaration.start()].removesuffix("async ").rstrip()
        )
        is_expression = prefix.endswith(("(", "=", ",", ":", "!", "default"))
        if not is_expression and source.count(declaration[1]) == 1:
            position = _find_bracket_end(source, position)
            yield declaration[1], range(declaration.start(), position)


def _iter_class_guards(source: str) -> Iterator[tuple[str, range]]:
    """Yield the class and the block of each `if` that tests an element for a class that `source` never adds."""
    if not _CLASS_GUARD.search(source):
        return
    assignments = set(_CLASS_ASSIGNMENT.findall(source))
    for guard in islice(_CLASS_GUARD.finditer(source), _MAX_WRITES):
        if not any(guard[1] in assignment for assignment in assignments):
            yield guard[1], range(guard.end(), _find_bracket_end(source, guard.end()))


def _is_new_element(source: str, expression: str, position: int) -> bool:
    """Text in a new element appears only through another write, which inserts that element."""
    binding = _find_binding(source, expression, position)[0] if expression.isidentifier() else ""
    return binding.startswith("document.createElement(")


def _find_bracket_end(source: str, start: int) -> int:
    """Return the index after the bracket that closes the one at `start`."""
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(source, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth <= 0:
            return token.end()
    return len(source)


def _get_chain_before(source: str, end: int) -> str:
    chain = _REVERSED_CHAIN.match(source[max(0, end - _MAX_EXPRESSION_CHARS) : end][::-1].lstrip("? \t\r\n"))
    return chain[0][::-1] if chain else ""


def _is_non_text_value(source: str, value: str, position: int) -> bool:
    if variable := re.match(r"([\w$]+)\s*(?:[,);]|$)", value):
        value = _find_binding(source, variable[1], position)[0].removeprefix("$(")
    return bool(_NON_TEXT_VALUE.match(value))


def _resolve_selectors(source: str, expression: str, position: int, depth: int = 0) -> list[str]:
    """Return the selectors of the elements to which `expression`, at `position`, may refer.

    An empty selector among them means that the others are only guesses.
    """
    if "createElement" in expression or depth > _MAX_BINDING_DEPTH:
        return []
    queries = [
        query
        for query in _QUERY.finditer(expression)
        if _QUERY_FUNCTION.match(query["function"])
        or (query.start() == 0 and query["end"] and len(source) <= _MIN_BUNDLE_CHARS)
    ]
    if queries and queries[-1]["literal"]:
        scope = expression[: queries[-1].start()].rstrip("?. \t\r\n")
        is_scoped = scope not in ("", "document") and queries[-1]["function"] not in (
            "getElementById",
            "closest",
        )
        selectors = _build_selectors(queries[-1])
        if not is_scoped:
            return selectors
        parents = _resolve_selectors(source, scope, position, depth + 1)
        scoped_selectors = [f"{parent} {selector}" for parent in parents if parent for selector in selectors]
        return scoped_selectors or [selector for selector in selectors if not selector.isalnum()]
    if expression.startswith("document.body"):
        return ["body"]
    identifier = _IDENTIFIER.match(expression)
    if identifier and identifier[1] != "document":
        name = identifier[1].removeprefix("window.")
        binding, binding_position = _find_binding(source, name, position)
        if binding and (selectors := _resolve_selectors(source, binding, binding_position, depth + 1)):
            return selectors
        if binding and not binding.startswith(("'", '"')):
            return []
        if not queries:
            return [f"#{name}", ""]  # An element's id is also a global variable.
    if queries and len(source) < _MAX_SHORT_SCRIPT_CHARS:
        literals = (text for _, text in _SELECTOR_LITERAL.findall(source))
        return [*(text if text[0] in "#." else f"#{text}" for text in literals), ""]
    return []


def _build_selectors(query: re.Match[str]) -> list[str]:
    function, literal = query["function"], query["literal"].strip()
    if literal.startswith("<"):
        return []
    if not query["end"]:  # The literal is a prefix, as in `'price-' + id`.
        is_id = function == "getElementById" or literal.startswith("#")
        return [f"[id^={literal.removeprefix('#')}]"] if is_id and len(literal) > 2 else []
    if function == "getElementById":
        return [f"#{literal}"]
    if function == "getElementsByClassName":
        return ["".join(f".{name}" for name in literal.split())]
    selectors = [selector.strip() for selector in literal.split(",")]
    # A helper function takes either a selector or an id.
    is_helper = not function.startswith(("getElement", "querySelector"))
    return [*selectors, f"#{literal}"] if is_helper and literal[:1].isalpha() else selectors


def _find_binding(source: str, name: str, position: int) -> tuple[str, int]:
    """Return the expression, and its index, from which the variable `name` last got its value before `position`."""
    start = max(0, position - _MAX_BINDING_DISTANCE)
    search_text = ".each(" if name == "this" else name
    while (position := source.rfind(search_text, start, position)) >= 0:
        if name == "this":
            return _get_chain_before(source, position), position
        before = source[max(0, position - 40) : position]
        if before[-1:].isalnum() or before.endswith(("_", "$", ".")):
            continue
        after = source[position + len(name) : position + len(name) + _MAX_EXPRESSION_CHARS]
        if assignment := _ASSIGNMENT.match(after):
            return assignment[1], position
        if _PARAMETER_END.match(after) and (loop := _LOOP_START.search(before)):
            loop_position = position - len(before) + loop.start()
            return _get_chain_before(source, loop_position), loop_position
    return "", 0
