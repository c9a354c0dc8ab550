"""Comparison of two versions of a page by their content, independent of Markdown syntax."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from ..extract.markdown.escaping import WORD_JOINER, remove_bidi_controls
from ..extract.markdown.page_markers import remove_page_markers
from ..models.page import compute_block_digest
from .noise import mask_noise

MAX_LABEL_CHARS = 80

# In a formula, `*`, `_` and `\` are content. An escaped `$` delimits one too, so that both versions split alike.
_FORMULA = re.compile(r"\\?\$(?!\s)(?:(?!\]\()[^$`\n]){1,2000}+(?<!\s)(?<!\s\\)\$(?!\d)")
_ESCAPE_IN_FORMULA = re.compile(r"\\(?=[$#%=:^<])")
# The spaces that `escape_tex` inserts.
_SEPARATING_SPACE = re.compile(r"(?<=([\[\]%=:~$])) (?=\1)|(?<=<) (?=[^\W\d]|[/!?%])|(?<=\]) (?=[(:])")
_WORD = re.compile(r"[^\W_]+")
# Syntax that can add words: images, link targets, footnote labels and code languages.
_SYNTAX_WITH_WORDS = re.compile(
    r"(?:!\[(?:[^\[\]\\]|\\.)*+|\[image)?\]\([^\s()]*\)|\[\^[\w-]+\]|(?:```|~~~) *[\w+#.-]+"
)
_RUBY_READING = re.compile(r"(?<=[\u3005\u3400-\u9fff])\([\u3041-\u30ff\u3105-\u312fˊˇˋ˙]+\)")
_LABEL = r"(?:(?:[A-Za-z]{1,8} ?)?\d{1,4}|[a-zA-Z]|[ivx]{1,5}|[*†‡§]{1,3})"
_MARKER_LABEL = re.compile(rf"(?:\^\(?)?[\[(]?\s*{_LABEL}\s*[\]).:]*")
_FOOTNOTE_DEFINITION = re.compile(r"^\[\^[\w-]+\]: ", re.M)
_MARKER = "\x02"
"""Stands for a footnote marker, or for a link within the page that may be one."""
_MARKERS = re.compile(rf"\[{_MARKER}\]|\({_MARKER}\)|{_MARKER}")
# What surrounds a note that is not in footnote syntax: its number and its backlinks.
_NOTE_PREFIX = re.compile(rf"\W*(?:{_LABEL}[\]).:]*)?\W*")
_NOTE_SUFFIX = re.compile(r"\W*(?:(?:back|return)\b[a-z ]{0,20}\W*)?", re.I)
_INLINE_NOTE_PREFIX = re.compile(r"\^(\d+) ?\^\1 ?(?:footnote(?:text)?: ?)?\1 ?\Z|\Z")
_EQUATION_CELL = re.compile(r"\$.+\$|\([\w.]{1,10}\)|")
_DISPLAY_FORMULA = re.compile(r"\$\$?(.+?)\$?\$")


class _Block(NamedTuple):
    text: str
    kind: Literal["prose", "bold", "code"] = "prose"
    number: str = ""
    """The number of the list item that starts with this block."""


@dataclass(slots=True)
class _Content:
    blocks: list[_Block] = field(default_factory=list[_Block])
    notes: list[list[_Block]] = field(default_factory=list[list[_Block]])
    alt_texts: dict[str, str] = field(default_factory=dict[str, str])


def has_same_content(old: str, new: str, page_url: str, omitted_blocks: Collection[int] = ()) -> bool:
    """Return whether two Markdown texts have the same words, code, list numbers and table cells.

    Ignored are escapes, emphasis, line wrapping, page markers, code languages, empty table rows or columns, link
    targets, added or removed images, and the position and syntax of footnotes, tab labels and equation numbers.
    So are the blocks of `old` with a digest in `omitted_blocks`, which are still on the page, and noise.
    """
    if _has_same_blocks(old, new, page_url, omitted_blocks):
        return True
    masked_texts = mask_noise(old), mask_noise(new)
    return masked_texts != (old, new) and _has_same_blocks(*masked_texts, page_url, omitted_blocks)


def _has_same_blocks(old: str, new: str, page_url: str, omitted_blocks: Collection[int]) -> bool:
    old, new = (
        remove_bidi_controls(remove_page_markers(text)).replace(WORD_JOINER, "").replace("\u200d", "")
        for text in (old, new)
    )
    old = _RUBY_READING.sub(lambda reading: reading[0] * (reading[0] in new), old)
    if _has_new_word(old, new):  # Most edits add a word, and this test is much faster than parsing.
        return False
    old_tokens, new_tokens = _parse_completely(old), _parse_completely(new)
    if old_tokens is None or new_tokens is None:
        return False
    # Only a text from before footnote syntax has links as its markers.
    marker_url = (
        page_url if _FOOTNOTE_DEFINITION.search(new) and not _FOOTNOTE_DEFINITION.search(old) else None
    )
    old_content, new_content = (_read_content(tokens, marker_url) for tokens in (old_tokens, new_tokens))
    if any(new_content.alt_texts.get(url, alt) != alt for url, alt in old_content.alt_texts.items()):
        return False
    old_content.blocks = _remove_omitted_blocks(old_content.blocks, new_content.blocks, set(omitted_blocks))
    # The images of a served Markdown document are now written as links.
    return _are_equivalent(old_content, new_content) or (
        bool(old_content.alt_texts)
        and _are_equivalent(_read_content(old_tokens, marker_url, images_as_links=True), new_content)
    )


def _remove_omitted_blocks(old: list[_Block], new: list[_Block], omitted: set[int]) -> list[_Block]:
    """A text can occur both in the content and in an omitted block, so only unmatched occurrences are removed."""
    if not omitted:
        return old
    old_digests, new_digests = (
        [compute_block_digest(block.text) for block in blocks] for blocks in (old, new)
    )
    matches = SequenceMatcher(None, old_digests, new_digests).get_matching_blocks()
    matched = {index for start, _, size in matches for index in range(start, start + size)}
    return [block for index, block in enumerate(old) if index in matched or old_digests[index] not in omitted]


def _has_new_word(old: str, new: str) -> bool:
    """A word that only joins or splits the words of `old` is not new."""
    words = set(_WORD.findall(_SYNTAX_WITH_WORDS.sub(" ", new))) - set(_WORD.findall(old))
    letters = "".join(_WORD.findall(_SYNTAX_WITH_WORDS.sub(" ", old))) if words else ""
    return any(word not in letters for word in words)


def _are_equivalent(old: _Content, new: _Content) -> bool:
    old_blocks, new_blocks = old.blocks, new.blocks
    if old.notes or not new.notes:
        old_blocks, new_blocks = (
            [*content.blocks, *(block for note in content.notes for block in note)] for content in (old, new)
        )
    else:
        old_blocks = list(old_blocks)
        if not all(_remove_note(old_blocks, note) for note in reversed(new.notes)):
            return False
    # Tab labels are bold, and they and the heading of the notes have moved.
    labels = {block.text for block in new_blocks if block.kind == "bold"}
    labels -= {block.text for block in old_blocks if block.kind == "bold"}
    (old_texts, old_labels), (new_texts, new_labels) = (
        _separate_labels(blocks, labels) for blocks in (old_blocks, new_blocks)
    )
    if new.notes and not old.notes and new_texts and old_texts != new_texts and new_texts[-1] in old_texts:
        del old_texts[-1 - old_texts[::-1].index(new_texts.pop())]
    return old_texts == new_texts and old_labels == new_labels


def _remove_note(blocks: list[_Block], note: list[_Block]) -> bool:
    """Remove the text of `note` from `blocks`, where it is a block or part of a sentence. Return whether it is."""
    end, is_separate = len(blocks), False
    for part in reversed(note):
        text = " ".join(_MARKERS.sub("", part.text).split())
        candidates = [
            (index, before, after)
            for index in range(end - 1, -1, -1)
            if text[:10] in blocks[index].text or _MARKER in part.text
            for before, found, after in [
                " ".join(_MARKERS.sub("", blocks[index].text).split()).partition(text or "\0")
            ]
            if found
        ]
        if not candidates:
            return False
        whole_blocks = (
            index
            for index, before, after in candidates
            if _NOTE_PREFIX.fullmatch(before) and _NOTE_SUFFIX.fullmatch(after)
        )
        if (index := next(whole_blocks, None)) is not None:
            del blocks[index]
            end, is_separate = index, True
        else:
            index, before, after = candidates[0]
            blocks[index] = blocks[index]._replace(text=_INLINE_NOTE_PREFIX.sub("", before) + after)
    if is_separate and end and _MARKER_LABEL.fullmatch(blocks[end - 1].text):
        del blocks[end - 1]  # The number was a block of its own.
    return True


def _separate_labels(blocks: list[_Block], labels: set[str]) -> tuple[list[str], str]:
    """Return the normalized blocks that do not consist of `labels`, and the letters of those that do."""
    short_labels = sorted(
        (label.replace(" ", "") for label in labels if len(label) < MAX_LABEL_CHARS), key=len
    )
    pattern = re.compile(f"(?:{'|'.join(map(re.escape, reversed(short_labels)))})++")
    texts: list[str] = []
    label_texts: list[str] = []
    for block in blocks:
        if block.kind == "code":
            texts.append(block.text)
        elif text := _normalize_spaces(_MARKERS.sub("", block.text)):
            if not block.number and pattern.fullmatch(compact := text.replace(" ", "")):
                label_texts.append(compact)
            else:
                texts.append(block.number + text)
    return texts, "".join(label_texts)


def _normalize_spaces(text: str) -> str:
    """Remove the spaces that an image or a footnote marker leaves behind, or that separated the parts of a name."""
    return re.sub(r" (?=[.,;:!?)](?!\w)|\[)|(?<=[.:]) (?=[^\W\d])", "", " ".join(text.split()))


def _parse_completely(markdown: str) -> list[Token] | None:
    """Return None if the parser drops content: blocks nested too deeply, or cells beyond a table's header."""
    tokens = _PARSER.parse(markdown)
    lines = markdown.split("\n")
    column_count = 0
    for token in tokens:
        column_count = 0 if token.type == "table_open" else column_count + (token.type == "th_open")
        is_body_row = token.type == "tr_open" and column_count
        row = lines[token.map[0]].replace("\\|", "").strip(" >|") if is_body_row and token.map else ""
        if token.level >= _PARSER.options["maxNesting"] - 2 or (row and row.count("|") >= column_count):
            return None
    return tokens


def _read_content(tokens: list[Token], marker_url: str | None, images_as_links: bool = False) -> _Content:
    content = _Content()
    blocks = content.blocks
    rows: list[list[str]] = []
    number = ""
    for token in tokens:
        if token.type in ("fence", "code_block"):
            lines = token.content.removesuffix("\n").split("\n")
            blocks += [_Block(line, "code") for line in [number] * bool(number) + lines]
            number = ""
        elif token.type in ("list_item_open", "list_item_close"):
            number = f"{number}{int(token.info)}. " if token.info else ""
        elif token.type == "footnote_reference_open":
            content.notes.append(blocks := [])
        elif token.type == "footnote_reference_close":
            blocks = content.blocks
        elif token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            blocks += _convert_table(rows)
            rows = []
        elif token.type == "inline":
            children = [child for child in token.children or () if child.type != "text" or child.content]
            content.alt_texts |= {
                str(child.attrs["src"]): child.content for child in children if child.type == "image"
            }
            text = "".join(_iter_inline_content(children, marker_url, images_as_links)).strip()
            if rows:
                rows[-1].append(text)
            elif text:
                formula = _DISPLAY_FORMULA.fullmatch(text)
                is_bold = (children[0].type, children[-1].type) == ("strong_open", "strong_close")
                blocks.append(
                    _Block(f"${formula[1]}$" if formula else text, "bold" if is_bold else "prose", number)
                )
                number = ""
    return content


def _convert_table(rows: list[list[str]]) -> Iterator[_Block]:
    rows = [row for row in rows if any(row)]
    cells = [cell for row in rows for cell in row]
    if all(map(_EQUATION_CELL.fullmatch, cells)):
        for row in rows:
            if formulas := [cell[1:-1] for cell in row if cell.startswith("$")]:
                yield _Block(f"${' '.join(formulas)}$")
            yield from (_Block(cell) for cell in row if cell.startswith("("))
    elif all(len(row) == 2 and _MARKERS.fullmatch(row[0]) for row in rows):
        yield from (_Block(row[1]) for row in rows)  # docutils lays out a note as a table.
    else:
        columns = [column for column in zip_longest(*rows, fillvalue="") if any(column)]
        # Semicolons separate the items of a list in a cell.
        yield from (
            _Block(" \x03 ".join(row).replace("; ", " ") + " \x03") for row in zip(*columns, strict=True)
        )


def _iter_inline_content(tokens: list[Token], marker_url: str | None, images_as_links: bool) -> Iterator[str]:
    label: list[str] | None = None
    href = ""
    for token in tokens:
        if token.type == "link_open":
            label, href = [], str(token.attrs["href"])
        elif token.type == "link_close":
            text = "".join(label or ())
            yield _MARKER if marker_url and _is_marker_link(text, href, marker_url) else text
            label = None
        else:
            text = _get_token_text(token)
            if token.type == "image" and images_as_links:
                text = "".join(map(_get_token_text, token.children or ())) or "image" * (label is None)
            if label is None:
                yield text
            else:
                label.append(text)


def _is_marker_link(text: str, href: str, page_url: str) -> bool:
    path, _, fragment = href.partition("#")
    is_internal = fragment and unquote(path).partition("?")[0] in ("", re.split("[?#]", unquote(page_url))[0])
    return bool(is_internal and _MARKER_LABEL.fullmatch(text))


def _get_token_text(token: Token) -> str:
    match token.type:
        case "image":
            return ""
        case "footnote_ref":
            return _MARKER
        case "softbreak" | "hardbreak":
            return " "
        case "s_open" | "s_close":  # Struck text has a different meaning.
            return "\0"
        case "formula":
            return _SEPARATING_SPACE.sub("", _ESCAPE_IN_FORMULA.sub("", token.content))
        case _:
            return token.content


def _parse_formula(state: StateInline, silent: bool) -> bool:
    if not (formula := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("formula", "", 0).content = formula[0]
    state.pos = formula.end()
    return True


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True


_PARSER = _Parser("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
_PARSER.inline.ruler.before("escape", "formula", _parse_formula)
_PARSER.use(footnote_plugin, inline=False, move_to_end=False)
