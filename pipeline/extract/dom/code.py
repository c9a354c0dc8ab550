"""Detect code blocks and extract their exact lines and language."""

import re
from typing import Protocol

from lxml.html import HtmlElement

from ..encoding import sanitize_text
from .node import Node, make_word_set, tokenize_names

_GUTTER_CLASS = re.compile(
    r"\b(line-?nos?|linenodiv|gutter|ln|lnt|line-?num(ber)?|line-numbers-rows|ln-numbers)(?![\w-])"
)
CODE_TAGS = make_word_set("pre xmp listing code div table")
_LISTING_TOKENS = make_word_set("fragment code codeblock highlight listing cm")
_LINE_TAGS = make_word_set("div p li tr pre")
_LINE_CLASSES = make_word_set("line code-line token-line cm-line ec-line")
_NON_CODE_TAGS = make_word_set("button script style svg template")
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush:\s*|sourceCode )([\w+#.-]+)"
)
_NON_LANGUAGE_NAMES = make_word_set(
    "none default plain plaintext nohighlight auto undefined wrapper container notranslate"
)
_LINE_CELL_CLASS = re.compile(
    r"blob-code|ln-code|lines-code|code-?line|line-?(?:content|code)|file-line", re.I
)
_LINE_TABLE_TOKENS = make_word_set("code codeblock highlight hljs syntax sourcecode")
_PREFORMATTED_STYLE = re.compile(r"white-space\s*:\s*pre")


class CodeVisibility(Protocol):
    def is_hidden(self, element: HtmlElement) -> bool: ...
    def shows_text(self, element: HtmlElement) -> bool: ...
    def is_laid_out_as_block(self, element: HtmlElement, *, in_code: bool) -> bool: ...


def is_code_block(element: HtmlElement, node: Node) -> bool:
    tag = node.tag
    if tag == "code":
        parent = element.getparent()
        is_only_child = (
            parent is not None and len(parent) == 1 and not f"{parent.text or ''}{element.tail or ''}".strip()
        )
        has_line_breaks = element.find(".//br") is not None or element.find("div") is not None
        return has_line_breaks or (is_only_child and "\n" in element.text_content().strip())
    if tag == "table":
        return _is_line_table(element, node)
    if tag != "div":
        return True
    if "style" in node.attrs and _PREFORMATTED_STYLE.search(node.attrs["style"]):
        return "mono" in node.attrs["style"].lower() or "code" in node.name_tokens
    return not _LISTING_TOKENS.isdisjoint(node.name_tokens) and _has_line_elements(element)


def _is_line_table(table: HtmlElement, node: Node) -> bool:
    """Return whether each row of `table` is one line of code, after cells that hold only its number."""
    cells: list[HtmlElement] = []
    for row in table.iter("tr"):
        if len(row) == 0 or any(
            cell.tag != "td" or cell.text_content().strip(" \t\n\xa00123456789") for cell in row[:-1]
        ):
            return False
        cells.append(row[-1])
    if not cells or any(cell.tag != "td" or "\n" in cell.text_content().strip() for cell in cells):
        return False
    if all(_LINE_CELL_CLASS.search(cell.get("class", "")) for cell in cells):
        return True
    if len(cells) < 2 or table.find(".//table") is not None:
        return False
    tokens = node.name_tokens | tokenize_names((node.parent or node).get_attribute("class"))
    return (
        not _LINE_TABLE_TOKENS.isdisjoint(tokens)
        or all(_PREFORMATTED_STYLE.search(cell.get("style", "")) for cell in cells)
        or (
            all(cell.xpath("code|pre") or "code" in cell.get("class", "") for cell in cells)
            and any(cell.text_content().startswith(("  ", "\t", "\xa0")) for cell in cells)
        )
    )


def _has_line_elements(element: HtmlElement) -> bool:
    first = next(iter(element), None)
    return (
        first is not None
        and first.tag == "div"
        and _is_line_element(first)
        and element.find(".//pre") is None
    )


def _is_line_element(element: HtmlElement) -> bool:
    return not _LINE_CLASSES.isdisjoint(element.get("class", "").split())


def is_gutter_class(classes: str) -> bool:
    return ("ln" in classes or "line" in classes or "gutter" in classes) and bool(
        _GUTTER_CLASS.search(classes)
    )


def is_gutter(element: HtmlElement, classes: str) -> bool:
    """Return whether `element` is a column of line numbers."""
    return is_gutter_class(classes) and not re.search(r"[^\d\s.:]", element.text_content())


def extract_code_text(element: HtmlElement, visibility: CodeVisibility) -> str:
    """Return the lines as displayed, whether delimited by newlines, `<br>` or one element per line."""
    if element.tag == "table":
        rows = (
            row
            for row in element.iter("tr")
            if not (visibility.is_hidden(row) or visibility.is_hidden(row[-1]))
        )
        return "\n".join(extract_code_text(row[-1], visibility) for row in rows).strip("\n")
    parts: list[str] = []
    pending_break = False
    stack: list[HtmlElement | str | None] = [element]
    if element.tag == "div" and _has_line_elements(element):
        # Content between the line elements is source formatting or a tooltip.
        stack = [
            line
            for line in element[::-1]
            if _is_line_element(line) or line.find("div[@class='line']") is not None
        ]
    while stack:
        item = stack.pop()
        if item is None:
            pending_break = bool(parts) and not parts[-1].endswith("\n")
        elif isinstance(item, str):
            parts.append("\n" + item if pending_break and not item.startswith("\n") else item)
            pending_break = False
        elif item.tag == "br":
            stack.append("\n")
        elif item is element or not (item.tag in _NON_CODE_TAGS or visibility.is_hidden(item)):
            contents = [part for child in item for part in (child, child.tail) if part is not None]
            contents = [item.text, *contents] if item.text else contents
            line = item.tag in _LINE_TAGS or _is_line_element(item)
            line = line or (bool(contents) and visibility.is_laid_out_as_block(item, in_code=True))
            if not visibility.shows_text(item):
                contents = [part for part in contents if not isinstance(part, str) or part.isspace()]
            if line and not contents and not (item.tail or "").startswith("\n"):
                contents = ["\n\n" if pending_break else "\n"]
            stack += [None, *contents[::-1], None] if line else contents[::-1]
    return re.sub(r"\A(?:[ \t]*\n)+", "", sanitize_text("".join(parts)).replace("\xa0", " ")).rstrip()


def detect_language(element: HtmlElement, node: Node) -> str:
    code_element = element.find("code")
    attribute_sets = [
        node.attrs,
        *(ancestor.attrs for ancestor, _ in zip(node.iter_ancestors(), range(3), strict=False)),
    ]
    for attrs in attribute_sets if code_element is None else [dict(code_element.items()), *attribute_sets]:
        declared = attrs.get("data-language") or attrs.get("data-lang") or attrs.get("data-code-language")
        declared = declared or attrs.get("data-tagsearch-lang")
        declared = declared or (attrs.get("lang") if attrs is node.attrs else None)
        for name in [declared] if declared else _LANGUAGE_CLASS.findall(attrs.get("class", "")):
            if name.lower() not in _NON_LANGUAGE_NAMES and re.fullmatch(r"[\w+#.-]{1,30}", name):
                return name.lower()
    return ""
