"""Convert Markdown to plain text, for `--format text`."""

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from .escaping import WORD_JOINER
from .page_markers import remove_page_markers

MARKDOWN_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(
    ["table", "strikethrough"]
)
MARKDOWN_PARSER.use(footnote_plugin, inline=False, move_to_end=False)


def markdown_to_plain_text(markdown: str) -> str:
    """Strip the markup and the images. List markers are preserved, and table cells are separated by tabs."""
    parts: list[str] = []
    markers: list[str] = []
    separator = item_prefix = ""
    tokens = _remove_empty_headers(MARKDOWN_PARSER.parse(remove_page_markers(markdown)))
    for index, token in enumerate(tokens):
        if token.type == "list_item_open":
            markers.append(f"{token.info}. " if token.info else "- ")
            item_prefix = (item_prefix or " " * sum(map(len, markers[:-1]))) + markers[-1]
        elif token.type == "footnote_reference_open":
            item_prefix = f"[{token.meta['label']}] "
        elif token.type == "list_item_close":
            markers.pop()
            separator, item_prefix = "\n", ""
        elif token.type in ("inline", "fence", "code_block"):
            text = get_inline_text(token) if token.type == "inline" else token.content.removesuffix("\n")
            if not text and token.content and tokens[index - 1].type == "paragraph_open":
                continue  # The paragraph holds only images.
            indent = " " * sum(map(len, markers))
            line_prefix = "" if separator == "\t" else item_prefix or indent
            parts += [
                "\n" if item_prefix and markers[1:] else separator,
                line_prefix,
                text.replace("\n", "\n" + indent),
            ]
            separator, item_prefix = "\n\n", ""
        elif token.type in ("td_close", "th_close"):
            separator = "\t"
        elif token.type == "tr_close":
            separator = "\n"
        elif token.type in ("table_close", "bullet_list_close", "ordered_list_close") and not markers:
            separator = "\n\n"
    return "".join(parts[1:]).replace(f"<{WORD_JOINER}%", "<%")


def _remove_empty_headers(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    header_index = 0
    for token in tokens:
        if token.type == "thead_open":
            header_index = len(kept)
        kept.append(token)
        if token.type == "thead_close" and not any(part.content for part in kept[header_index:]):
            del kept[header_index:]
    return kept


def get_inline_text(token: Token) -> str:
    parts = token.children or []
    text = "".join(map(_get_part_text, parts))
    return text.strip() if any(part.type == "image" for part in parts) else text


def _get_part_text(part: Token) -> str:
    if part.type == "footnote_ref":
        return f"[{part.meta['label']}]"
    return "\n" if part.type.endswith("break") else "" if part.type == "image" else part.content
