"""Make a served Markdown document inert, and leave the rest of its source as written."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference, unescapeAll
from markdown_it.rules_block import StateBlock, reference
from markdown_it.token import Token

from . import escaping
from .inline import resolve_url

MAX_NESTING_DEPTH = 100
MAX_PASSES = 4

_INLINE_TOKEN = re.compile(
    r"\\[!-/:-@\[-`{-~]|`+"
    r"|\$\$(?P<display>(?:[^$\\`]|\\.){1,5000}+)\$\$"
    r"|(?<![\w$])\$(?!\s)(?P<formula>(?:[^$\\`\n]|\\.){1,1000}+)(?<![\s/(,–])\$(?![\d$A-Z_a-z{])"
    r"|<(?P<autolink>(?:https?://|mailto:)[^\s<>]+|[\w.+-]+@[\w.-]+)>|<(?![\s=]|\d(?![^\s<>@]*@))"
    r"|!?\[|\]|&#?\w{1,32};",
    re.S,
)
_DESTINATION = re.compile(
    r"\(\s*+(?:<(?P<enclosed>[^<>\n]*+)>|(?P<bare>(?:[^\s()\\]|\\\S|\([^\s()]*+\))*+))"
    r"""(?:\s++(?:"[^"]{0,1000}+"|'[^']{0,1000}+'|\([^()]*+\)))?\s*+\)"""
)
_DEFINITION_TAIL = re.compile(r""":\s*+(?:>\s*+)*\S*+[ \t]*+(?:$|["'(])""", re.M)
_REFERENCE_LABEL = re.compile(r"\[([^\[\]]{0,999})\]")
_CONTAINER_PREFIX = re.compile(r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])(?=[ \t]))*")
_CELL_SEPARATOR = re.compile(r"(?<!\\)\|")


def sanitize_markdown(source: str, base_url: str) -> str:
    """Return `source` with active markup escaped, links made absolute and inline, and images turned into links."""
    text = "\n".join(map(escaping.sanitize_direction, source.split("\n")))
    # An edit can change how the following lines parse, so only a text that needs no edit is known to be inert.
    for _ in range(MAX_PASSES):
        environment: dict[str, Any] = {}
        tokens = _BLOCK_PARSER.parse(text, environment)
        if any(token.level >= MAX_NESTING_DEPTH - 2 for token in tokens):
            break
        edited = _SourceEditor(text, base_url, environment.get("references", {})).edit_blocks(tokens)
        if edited == text:
            return re.sub(r"\A---", "***", text)  # The same thematic break, but it opens no front matter.
        text = edited
    return escaping.format_code_block(source, "markdown")


class _SourceEditor:
    def __init__(self, source: str, base_url: str, references: dict[str, dict[str, str]]) -> None:
        self._lines = source.split("\n")
        self._base_url = base_url
        self._references = references
        self._remaining_reference_chars = 100_000 + 10 * len(source)
        """Keeps the output size linear when many links refer to one long definition."""

    def edit_blocks(self, tokens: list[Token]) -> str:
        output: list[str] = []
        offset = 0
        for token in tokens:
            if token.map and token.map[0] >= offset and (edit_block := self._get_block_editor(token)):
                start, end = token.map
                output += [*self._lines[offset:start], edit_block(token, "\n".join(self._lines[start:end]))]
                offset = end
        return "\n".join(output + self._lines[offset:]).strip("\n").rstrip()

    def _get_block_editor(self, token: Token) -> Callable[[Token, str], str] | None:
        match token.type:
            case "inline":
                return lambda _, text: self._edit_inline(text)
            case "tr_open":
                return lambda _, text: "|".join(map(self._edit_inline, _CELL_SEPARATOR.split(text)))
            case "definition":
                return lambda _, text: _get_container_prefix(text).rstrip()
            case "math_block":
                return lambda _, text: "$$".join(map(_escape_math_block, text.split("$$")))
            case "fence" | "code_block":
                return _edit_code_block
            case _:
                return None

    def _edit_inline(self, text: str) -> str:
        parts: list[str] = []
        openers: list[
            tuple[int, int]
        ] = []  # For each unclosed `[`, its index in `parts` and its end in `text`.
        last_link_index = -1
        offset = 0
        last_tick_offsets = {len(run[0]): run.start() for run in re.finditer(r"`+", text)}
        while token := _INLINE_TOKEN.search(text, offset):
            parts.append(text[offset : token.start()])
            markup, offset = token[0], token.end()
            if markup[0] == "`":
                markup, offset = _edit_code_span(text, token, last_tick_offsets)
            elif markup[0] == "$":
                markup = escaping.format_formula(token["display"] or token["formula"], bool(token["display"]))
            elif token["autolink"]:
                markup = self._edit_autolink(token["autolink"])
            elif markup[0] in "<&":
                markup = _edit_character(markup)
            elif markup in ("[", "!["):
                openers.append((len(parts), offset))
                markup = markup.replace("[", "\\[") if text.startswith("[", offset) else markup
            elif markup == "]":
                index, label_start = openers.pop() if openers else (-1, 0)
                link = self._parse_link(text, label_start, offset) if index >= 0 else None
                if link:
                    href, offset = link
                    is_image = parts[index][0] == "!"
                    is_nested = last_link_index > index or (is_image and bool(openers))
                    target = None if is_nested else self._resolve_target(href)
                    if is_image and target and not any(parts[index + 1 :]):
                        parts.append("image")
                    parts[index], markup = ("[", f"]({target})") if target else ("", "")
                    last_link_index = index if target else last_link_index
                elif text.startswith("(", offset) or (
                    index >= 0 and _is_definition(text, label_start - 1, offset)
                ):
                    markup, offset = "]\\" + text[offset], offset + 1
            parts.append(markup)
        return escaping.escape_extensions("".join(parts) + text[offset:], keep_entities=True)

    def _parse_link(self, text: str, label_start: int, offset: int) -> tuple[str, int] | None:
        """Return the destination and end offset of the link whose label ends at `offset`, or None if it is no link."""
        if destination := _DESTINATION.match(text, offset):
            return unescapeAll(destination["enclosed"] or destination["bare"] or ""), destination.end()
        suffix = _REFERENCE_LABEL.match(text, offset)
        label = suffix[1] if suffix and suffix[1] else text[label_start : min(offset - 1, label_start + 1000)]
        if not (definition := self._references.get(normalizeReference(label))):
            return None
        self._remaining_reference_chars -= len(definition["href"])
        return definition["href"] * (self._remaining_reference_chars > 0), suffix.end() if suffix else offset

    def _resolve_target(self, href: str) -> str | None:
        if re.fullmatch(r"#[\w.-]+", href):
            return href
        url = resolve_url(self._base_url, href) if href else None
        return url and escaping.escape_link_target(url)

    def _edit_autolink(self, address: str) -> str:
        target = self._resolve_target(address if ":" in address else f"mailto:{address}")
        if target in (address, f"mailto:{address}") and not re.search(r"[$\[\]]|==|::|(?<!\w)#", address):
            return f"<{address}>"
        label = escaping.escape_markdown(address)
        return f"[{label}]({target})" if target else label


def _edit_character(markup: str) -> str:
    """Escape `<`, and decode a character reference if its rendered character could be active."""
    character = escaping.remove_bidi_controls(unescapeAll(markup))
    return {"<": "\\<", "%": "%", "": ""}.get(character, markup)


def _edit_code_span(text: str, opener: re.Match[str], last_tick_offsets: dict[int, int]) -> tuple[str, int]:
    """Return the replacement for the code span that starts with `opener`, and its end offset."""
    ticks, start = opener[0], opener.end()
    has_closer = last_tick_offsets.get(len(ticks), 0) > start
    if not (closer := has_closer and re.compile(f"(?<!`){ticks}(?!`)").search(text, start)):
        return "\\`" * len(ticks), start
    code = text[start : closer.start()]
    if escaping.is_dataview_query(single_line := re.sub(r"\n[ \t>]*", " ", code)):
        return escaping.format_inline_code(single_line), closer.end()
    return f"{ticks}{escaping.escape_code(code)}{ticks}", closer.end()


def _edit_code_block(token: Token, text: str) -> str:
    language = re.sub(r"[\s,:{].*", "", token.info.strip()) or ("text" if token.info.strip() else "")
    if escaping.is_dataview_query(token.content):
        block = escaping.format_code_block(token.content.removesuffix("\n"), language)
        prefix = _get_container_prefix(text)
        prefix = prefix if token.markup else re.sub(r"( {4}|\t)$", "", prefix)
        indent = re.sub(r"[^>\s]", " ", prefix)
        return prefix + f"\n{block}\n".replace("\n", "\n" + indent).removeprefix("\n" + indent)
    if token.info:
        first_line, newline, rest = text.partition("\n")
        opening = first_line.rstrip().removesuffix(token.info.strip())
        text = opening + escaping.get_inert_language(language) + newline + rest
    return escaping.escape_code(text)


def _escape_math_block(tex: str) -> str:
    return escaping.escape_tex(escaping.remove_bidi_controls(tex))


def _get_container_prefix(text: str) -> str:
    """Return the block quote and list markers at the start of `text`."""
    return prefix[0] if (prefix := _CONTAINER_PREFIX.match(text)) else ""


def _is_definition(text: str, label_start: int, label_end: int) -> bool:
    """Return whether a parser without footnotes could read the label at these offsets as a reference definition."""
    line_prefix = text[max(0, label_start - 200) : label_start].rpartition("\n")[2]
    return bool(_CONTAINER_PREFIX.fullmatch(line_prefix) and _DEFINITION_TAIL.match(text, label_end))


def _iter_block_lines(state: StateBlock, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the index and text of each line, up to a blank line or the end of the enclosing container."""
    for index in range(start, end):
        if state.isEmpty(index) or state.sCount[index] < state.blkIndent:
            return
        yield index, state.src[state.bMarks[index] + state.tShift[index] : state.eMarks[index]].rstrip()


def _parse_math_block(state: StateBlock, start: int, end: int, _silent: bool) -> bool:
    """Parse a formula between two `$$` lines, whose lines may resemble list items or heading underlines."""
    lines = _iter_block_lines(state, start, end)
    if next(lines, None) != (start, "$$"):
        return False
    index, line = next((item for item in lines if "$$" in item[1]), (start, ""))
    if line != "$$":
        return False
    state.line = index + 1
    state.push("math_block", "", 0).map = [start, state.line]
    return True


def _parse_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a link reference definition. A footnote has the same form, but its text is content."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


class _BlockParser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accept every definition, so that one with an unsafe scheme is removed like the others."""
        return True


_BLOCK_PARSER = _BlockParser(
    "commonmark", {"html": False, "maxNesting": MAX_NESTING_DEPTH, "inline_definitions": True}
)
_BLOCK_PARSER.enable("table").disable("inline")
_BLOCK_PARSER.block.ruler.at("reference", _parse_definition)
_BLOCK_PARSER.block.ruler.after("fence", "math_block", _parse_math_block)
