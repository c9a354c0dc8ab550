"""Selection of the lines of a Markdown note that are input. The rest of a note is private."""

import re

lazy from markdown_it import MarkdownIt

from ..errors import InvalidArgumentError

_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd")

_FRONT_MATTER = re.compile(
    r"\A\s*+(?:---[ \t]*\n(?:[ \t]*+(?:#.*)?\n)*+[^\s:-][^:\n]*+:.*\n(?:.*\n)*?(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+)[ \t]*$",
    re.M,
)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->|(?<!\S)%%(?:(?!%%).)*+%%", re.S)  # HTML's and Obsidian's
_TYPOGRAPHIC_BULLET = re.compile(r"^([ \t]*+)[•◦▪–][ \t]", re.M)
_LIST_ITEM = re.compile(r"[ \t>]*+(?:[-*+•◦▪–]|\d{1,3}[.)])\s++[^\s*-]")
_HEADING = re.compile(r"#{1,6} |={3,}\s*$")
_CODE_FENCE = re.compile(r"\s*+(?:```|~~~)")
_SENTENCE = re.compile(r"(?:\S++\s++){3}.*?[^\W\d]{2}[.!][\"')*_]*(?:$| [A-Z]\w* \w+ \w)|.*(?:[。！]|\w:)$")
_TABLE_HEADER_CELL = re.compile(r"(?:search[ _]?)?(?:quer(?:y|ies)|keywords?)|search[ _]?terms?|urls?", re.I)
_REFERENCE_LABEL = re.compile(r"\[([^\[\]]++)\](?![(\[])")
_WEB_URL = re.compile(r"https?://", re.I)


def remove_private_text(text: str, source_name: str) -> str:
    """If `text` is a Markdown note, return only its list items and query tables, with line numbers unchanged."""
    if not source_name.lower().endswith(_MARKDOWN_SUFFIXES) and not _looks_like_note(text, source_name):
        return text
    for pattern in (_FRONT_MATTER, _COMMENT):
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    text = _TYPOGRAPHIC_BULLET.sub(r"\1- ", text.replace("\xa0", " ").replace("\ufeff", ""))
    lines = text.split("\n")
    items, tables, paragraph_indexes = _parse_blocks(text, lines)
    if items:
        tables = [table for table in tables if _has_query_header(lines[table.start])]
    if items or tables:
        selected_lines = items | {
            index: f"|{lines[index].strip().lstrip('|')}" for table in tables for index in table
        }
    elif paragraph_indexes:
        selected_lines = {index: lines[index] for index in paragraph_indexes}
        _reject_prose(selected_lines, source_name)
    else:
        return text  # A code block that is the only content wraps a plain list.
    return "\n".join(selected_lines.get(index, "") for index in range(len(lines)))


def _looks_like_note(text: str, source_name: str) -> bool:
    """Return whether `text` has a list, and other text that is evidently not a query."""
    lines = [line for line in text.split("\n") if line.strip()]
    other_lines = [line.strip() for line in lines if not _LIST_ITEM.match(line)]
    item_count = len(lines) - len(other_lines)
    if not item_count or not other_lines or source_name.lower().endswith((".csv", ".tsv")):
        return False
    fence_indexes = [index for index, line in enumerate(lines) if _CODE_FENCE.match(line)]
    if _FRONT_MATTER.match(text) or (fence_indexes and fence_indexes != [0, len(lines) - 1]):
        return True
    body_lines = [line for line in other_lines if not _HEADING.match(line)]
    has_heading = len(body_lines) < len(other_lines)
    if not body_lines or fence_indexes:
        return False
    if any(map(_SENTENCE.match, body_lines)):
        return has_heading or item_count > 1 or len(body_lines) <= 3
    # A `# ` line is a comment in a plain file, so a heading alone proves nothing for a `.txt` file.
    return has_heading and source_name == "standard input"


def _parse_blocks(text: str, lines: list[str]) -> tuple[dict[int, str], list[range], list[int]]:
    """Return the list items by line index, the line indexes of each table, and those of top-level paragraphs."""
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    environment: dict[str, dict[str, dict[str, str]]] = {}
    tokens = parser.parse(text, environment)
    references = {label: link["href"] for label, link in environment.get("references", {}).items()}
    items: dict[int, str] = {}
    tables: list[range] = []
    paragraph_indexes: list[int] = []
    last_item_number = 0
    for position, token in enumerate(tokens):
        indexes = range(*token.map or (0, 0))
        if token.type == "table_open":
            tables.append(indexes)
        elif token.type == "paragraph_open" and token.level == 0:
            paragraph_indexes += indexes
        elif token.type == "list_item_open" and tokens[position + 1].type == "paragraph_open":
            content = tokens[position + 2]
            # "1984. A novel" starts with a year, unless the numbering has reached that value.
            if (item_number := int(token.info or last_item_number)) > max(999, last_item_number + 1):
                paragraph_indexes.append(indexes.start)
                continue
            last_item_number = item_number
            item_text = _get_item_text(content.content, lines[slice(*content.map or (0, 0))], references)
            is_label = item_text.endswith(":") and tokens[position + 4].type.endswith("list_open")
            items[indexes.start] = "" if is_label else f"- {item_text}"
    return items, tables, paragraph_indexes


def _get_item_text(content: str, source_lines: list[str], references: dict[str, str]) -> str:
    """Return the item's first line, and any indented line with a URL. Other lines are notes about the item."""
    first_line = content.partition("\n")[0].strip()
    url_lines = [line for line in source_lines[1:] if line[:1].isspace() and _WEB_URL.search(line)]
    labels = (" ".join(label.split()).upper() for label in _REFERENCE_LABEL.findall(first_line))
    linked_urls = [f"<{references[label]}>" for label in labels if label in references]
    return " ".join([first_line, *url_lines, *filter(_WEB_URL.search, linked_urls)])


def _has_query_header(header_line: str) -> bool:
    return any(_TABLE_HEADER_CELL.fullmatch(cell.strip(" *`")) for cell in header_line.split("|"))


def _reject_prose(lines_by_index: dict[int, str], source_name: str) -> None:
    for index, line in lines_by_index.items():
        if _SENTENCE.match(line.strip()):
            raise InvalidArgumentError(
                f"{source_name} has prose (line {index + 1}) and no list. Nothing was sent. "
                'Start each query or URL with "- ", or rename the file to .txt to use every line.'
            )
