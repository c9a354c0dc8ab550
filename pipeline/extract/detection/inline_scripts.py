"""Detect inline scripts that redirect or write text, by patterns in their source."""

import re

from ..dom.builder import Dom
from ..dom.node import Node
from ..raw_document import PendingReason
from .placeholders import is_empty_container, is_in_content_flow
from .scripted_content import may_write_to_page

_MAX_WEAK_SIGNAL_SCRIPT_CHARS = 50_000
_DOM_MUTATION = re.compile(
    r"(?:innerHTML|outerHTML|textContent|innerText)['\"\]]*\s*(?:\+?=(?!=)|:)|insertAdjacent|replaceChildren|replaceWith"
    r"|\.(?:append(?:Child)?|prepend|insertBefore|mount|render)\(|\.(?:html|text)\((?!\))|\.load\((?!\s*(?:[{)]|function))"
)
_INDIRECT_MUTATION = re.compile(
    r"""(?:erHTML|textContent|innerText)(?:['"]\]|['"]?\s*:)|\.(?:mount|render|dispatchEvent)\(|\.click\(\)"""
    r"""|\.trigger\(|\.load\(\s*(?!function)\w"""
)
"""The analysis of script targets does not follow these writes and simulated events."""
_CODE_LOADER = re.compile(r"\bimport\b|(?:require|eval|Function|Worker|fetch|atob)\(|XMLHttpRequest")
_DOM_QUERY = re.compile(
    r"""(?:getElementById|getElementsBy\w+|querySelector(?:All)?|\$|jQuery|mount)\(\s*['"`]([^'"`]{1,80})['"`]"""
)
_GLOBAL_TARGET = re.compile(r"([\w$]{1,40}+)\.(?:innerHTML|textContent|innerText|insertAdjacent|append)")
_REDIRECT = re.compile(r"location(?:\.href)?\s*=(?!=)|location\.(?:replace|assign)\(")
_CONDITION = re.compile(r"\bif\b|&&|\?|click|submit|change|function \w|[,(] ?$|(var|let|const) $")
_DOCUMENT_WRITE = re.compile(r"""document\.write(ln)?\(\s*['"`]""")
_RESOURCE_LOADER = re.compile(
    r"""createElement\(\s*['"](script|link|img|iframe|style|meta)|<scr|<img|<link|<ifr|%3C|FullYear\("""
    r"|\.async ?=",
    re.I,
)
_UNCONDITIONAL_FETCH = re.compile(r"(?:(?!\bif\b|click|submit|change|function \w).){0,300}\bfetch\(", re.S)


def find_script_signal(
    dom: Dom, nodes: list[Node], external_scripts: list[str], *, uses_weak_signals: bool
) -> PendingReason | None:
    targets: set[str] = set()
    for script in dom.inline_scripts:
        # A long script is a library, which matches all of these patterns somewhere.
        if len(script) > (_MAX_WEAK_SIGNAL_SCRIPT_CHARS if uses_weak_signals else 3000):
            continue
        match = _REDIRECT.search(script) if "location" in script else None
        if match and (uses_weak_signals or not _CONDITION.search(script, 0, match.start())):
            return "script redirect"
        if "attachShadow" in script:
            return "shadow DOM"
        if _DOCUMENT_WRITE.search(script) and not _RESOURCE_LOADER.search(script):
            return "script writes text"
        if _DOM_MUTATION.search(script):
            if not _RESOURCE_LOADER.search(script):
                if _UNCONDITIONAL_FETCH.match(script):
                    return "script writes text"
                if uses_weak_signals:
                    if _INDIRECT_MUTATION.search(script) or may_write_to_page(dom, script, external_scripts):
                        return "script writes text"
                    continue
            targets.update(
                match.split()[-1].lstrip("#.") for match in _DOM_QUERY.findall(script) if match.strip()
            )
            targets.update(_GLOBAL_TARGET.findall(script))
    for node in nodes if targets else ():
        if node.text_size >= 60:
            continue
        is_target = node.get_attribute("id") in targets or not targets.isdisjoint(
            node.get_attribute("class").split()
        )
        if (
            is_target
            and (is_empty_container(node) or node.get_text().endswith(("...", "…")))
            and (uses_weak_signals or is_in_content_flow(node))
        ):
            return "script writes text"
    return None


def has_unanalysed_script(dom: Dom) -> bool:
    """If this is false, `find_script_signal` has seen every write."""
    return any(script.get("src") for script in dom.index.iter_attributes("script")) or any(
        len(script) > _MAX_WEAK_SIGNAL_SCRIPT_CHARS
        or _CODE_LOADER.search(script)
        or _RESOURCE_LOADER.search(script)
        for script in dom.inline_scripts
    )
