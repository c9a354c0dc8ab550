"""Make page text inert: every string that is written as Markdown passes through this module.

Inert text renders as the page displayed it, and activates nothing in CommonMark, Obsidian, Dataview or Templater.
Prose takes two passes. `escape_markdown` handles one text node. `escape_extensions` handles the assembled block,
because a construct such as `%%` or `$…$` can span several nodes.
"""

import re
from functools import cache
from urllib.parse import quote

lazy from pygments.lexers import get_all_lexers

FORMULA_DELIMITER = "\x01"
"""Stands for a formula's `$` until `escape_extensions`. Page text contains no control characters."""
WORD_JOINER = "\u2060"
"""An invisible separator, for contexts in which a backslash is not an escape."""
CODE_SPAN_PATTERN = r"(?<!(?<!\\)`)(?P<ticks>`++)(?s:.*?)(?<!`)(?P=ticks)(?!`)"

_SPECIAL_HINT = re.compile(r"[`*\\_<&~\[\]]")
"""A search for one character class is ten times as fast as a search for `_SPECIAL_CHARACTER`."""
_SPECIAL_CHARACTER = re.compile(
    r"[`*]|\\(?=[^\w\s]|_|\s*$)|(?<![^\W_])_|_(?![^\W_])|<(?![\s=]|\d(?![^\s<>@]*@))|&(?=#?\w+;)|~(?=~)|[\[\]]",
    re.M,
)
_BLOCK_MARKER = re.compile(
    r"^(?:(\d{1,9})(?=[.)](?: |$))|(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=|:][-=|: ]*$|~~~))", re.M
)
_CLOSING_HASHES = re.compile(r"(?<![^ ])#+$")

_EXTENSION_HINT = re.compile(r"\x01|\$|\^|#(?<![^\W_]#)|%%|<%|==|::|&#?\w+;")
_VERBATIM_PATTERN = rf"\\[^\x01]|{CODE_SPAN_PATTERN}|\]\([^\s()]*\)|\x01+[^\x01]*\x01+"
_EXTENSION_MARKER = re.compile(
    r"(?=[\\`\]\x01$#%=:^&])(?:"  # This test rejects most offsets before the alternatives are tried.
    rf"(?P<verbatim>{_VERBATIM_PATTERN})|\$"
    r"|(?<![^\W_])(?<!/)#(?=\d*+(?:[\w/-]|[^\x00-\xbf\s\u2000-\u206f\u3000-\u303f]))"  # tag
    r"|(?<=[%<])%|(?<==)=|(?<=:):"  # comment, Templater command, highlight, Dataview field
    r"|(?<![^\s>])\^(?=[A-Za-z0-9-]+[ \t\\]*$)|\^(?=\[)"  # block id, inline footnote
    r"|&(?=#?\w+;))",
    re.M,
)
_MATH_CLOSER = re.compile(r"(?<=\S)[$\x01]")
# TeX between single dollar signs, which many sites typeset with a script. Prices and variables do not match.
_DOLLAR_SPAN = re.compile(r"(?<![\w$\\])\$(?!\s)([^$\x01`\n]{1,500})(?<![\s\\/(,–-])\$(?![\w$])")
_TEX_SIGN = re.compile(r"\\[A-Za-z]|[\^_=]|^(?!.*[^\W\d]{3}).*\w")

# Templater evaluates `<% … %>` in the raw file, code included, and `<%+ … %>` in the rendered text.
_DYNAMIC_COMMAND = re.compile(r"<(?=\\?%[-\\_]*\s*[\\*~]*[+&])")
# ERB, EJS and JSP tags stay as they are if JavaScript cannot parse them, or if they contain only names.
_COMMAND_IN_CODE = re.compile(
    r"<(?=%)(?!%(?:[=#@%]|--\s|[-_]?\s*+(?:\}|(?:if|else|for|while)[\s(]"
    r"|(?!.{0,200}?\b(?:tp|app|window|this|new|delete)\b)[\w .@|:,]{1,200}-?%>)))"
)
# Dataview evaluates inline code and code blocks that start with `=` or `$=`. `==` and `=>` start no expression.
_DATAVIEW_QUERY = re.compile(r"\s*+(?:\$=\s*+\S|=\s*+[^\s=>~])")
_UNLISTED_LANGUAGES = (
    "adoc asciidoc astro atom cjs cmd conf csv curl ejs env gradle h jinja2 json5 jsonc log mdx mjs patch plaintext "
    "powershell-session prisma ps rss sh-session svelte svg terminal tsv txt xhtml yml"
)

_UNSAFE_TEX = re.compile(
    r"<(?=[A-Za-z/!?%]|[^\s<>@]{1,64}@)|\](?=[(:\]])|\[(?=\[)|([%=:~])(?=\1)|&(?=#?\w+;)|\^(?=\[)"
)
_TEX_TOKEN = re.compile(
    r"\\(?P<command>href|url|require|style|class|cssId|includegraphics|html[A-Z][a-z]+)(?![A-Za-z])"
    r"|\\[^`]|\$(?P<nested>[^$`]+)(?<!\\)\$|\\?`|\$|\\\Z|(?<!\S)#(?!\d+\b)"
)
_TEX_REPLACEMENTS = {"`": "'", "\\`": "\\'", "$": "\\$", "#": "\\#", "\\": "\\ {}"}
_NON_WEB_SCHEME = re.compile(r"(?!https?:)[a-z][a-z\d+.-]*:\S", re.I)
_UNSAFE_IN_TARGET = re.compile(r"\[(?<=\[\[)|\](?<=\]\])|%(?=%)|:(?<=::)(?![\da-fA-F:.]*\])")

_BIDI_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")
_BIDI_OVERRIDE = re.compile("[\u202d\u202e]([^\u202a-\u202e]*)\u202c?")
_RTL_LETTER = re.compile(
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)


def remove_bidi_controls(text: str, keep_embeddings: bool = False) -> str:
    """Remove directional overrides, and also embeddings and isolates unless `keep_embeddings`. Marks always stay."""
    if text.isascii():
        return text
    return _BIDI_OVERRIDE.sub(r"\1", text) if keep_embeddings else _BIDI_CONTROL.sub("", text)


def has_stray_bidi_controls(block: str) -> bool:
    """Return whether `block` has directional controls but no right-to-left text that could need them."""
    return not block.isascii() and bool(_BIDI_CONTROL.search(block)) and not _RTL_LETTER.search(block)


def sanitize_direction(block: str) -> str:
    return remove_bidi_controls(block, keep_embeddings=not has_stray_bidi_controls(block))


def escape_markdown(text: str) -> str:
    """Escape the inline syntax of CommonMark."""
    return _SPECIAL_CHARACTER.sub(r"\\\g<0>", text) if _SPECIAL_HINT.search(text) else text


def escape_line_starts(text: str) -> str:
    """Prevent each line from being parsed as a heading, block quote, list item or thematic break."""
    return _BLOCK_MARKER.sub(lambda match: f"{match[1] or ''}\\", text)


def escape_closing_hashes(heading: str) -> str:
    return _CLOSING_HASHES.sub(r"\\\g<0>", heading) if heading.endswith("#") else heading


def escape_extensions(block: str, keep_entities: bool = False) -> str:
    """Escape Obsidian, Dataview and Templater syntax in inline Markdown, outside code, formulas and link targets."""
    if not _EXTENSION_HINT.search(block):
        return block
    formula_offsets = {
        offset
        for span in (_DOLLAR_SPAN.finditer(block) if "$" in block else ())
        if is_tex(span[1])
        for offset in (span.start(), span.end() - 1)
    }
    can_form_math = "$" in block and (
        FORMULA_DELIMITER in block or bool(_MATH_CLOSER.search(block, block.find("$") + 1))
    )
    can_form_highlight = block.count("==") > 1 or bool(re.search(r"==[^\s=]", block))

    def escape_marker(match: re.Match[str]) -> str:
        marker = match[0]
        is_inert = (
            match["verbatim"]
            or (marker == "$" and (not can_form_math or match.start() in formula_offsets))
            or (marker == "&" and keep_entities)
            or (marker == "=" and not can_form_highlight)
        )
        return marker if is_inert else "\\" + marker

    escaped = _EXTENSION_MARKER.sub(escape_marker, block).replace(FORMULA_DELIMITER, "$")
    return _DYNAMIC_COMMAND.sub("<" + WORD_JOINER, escaped)


def escape_paragraph(text: str) -> str:
    return escape_line_starts(escape_extensions(escape_markdown(sanitize_direction(text))))


def format_heading(level: int, text: str, url: str | None = None) -> str:
    label = escape_markdown(" ".join(sanitize_direction(text).split()))
    content = f"[{label}]({escape_link_target(url)})" if url else escape_closing_hashes(label)
    return f"{'#' * level} {escape_extensions(content)}"


def format_image(alt: str, url: str) -> str:
    """Return an image for `escape_extensions` to finish. `url` is a result of `resolve_url`."""
    label = escape_markdown(" ".join(remove_bidi_controls(alt).split()))
    return f"![{label}]({escape_link_target(url)})"


def format_footnote(label: str, blocks: list[str]) -> str:
    text = "\n\n".join(blocks)
    # A parser without footnotes reads a note of one word as a link definition, which must have no active scheme.
    prefix = WORD_JOINER * bool(_NON_WEB_SCHEME.match(text))
    return f"[^{label}]: {prefix}" + re.sub(r"\n(?=.)", "\n    ", text)


def escape_link_target(url: str) -> str:
    """Percent-encode what a plugin would find in the raw text of a link to `url`, a result of `resolve_url`."""
    return _UNSAFE_IN_TARGET.sub(lambda match: quote(match[0]), url)


def is_tex(text: str) -> bool:
    """Return whether the `text` between dollar signs is a formula, rather than the words between two prices."""
    return bool(_TEX_SIGN.search(text))


def format_formula(tex: str, is_display: bool = False) -> str:
    """Return a formula for `escape_extensions` to finish."""
    delimiter = FORMULA_DELIMITER * (1 + is_display)
    tex = remove_bidi_controls(tex)
    return f"{delimiter}{escape_tex(tex if is_display else tex.strip())}{delimiter}" if tex.strip() else ""


def escape_tex(tex: str) -> str:
    """Keep `tex` inside its delimiters, and break up other markup with spaces, which TeX ignores."""

    def replace_token(token: re.Match[str]) -> str:
        if token["command"]:  # These commands load resources or emit HTML.
            return rf"\mathrm{{{token['command']}}}"
        if token["nested"]:
            return rf"\({_TEX_TOKEN.sub(replace_token, token['nested'])}\)"
        return _TEX_REPLACEMENTS.get(token[0], token[0])

    return _TEX_TOKEN.sub(replace_token, _UNSAFE_TEX.sub(r"\g<0> ", tex))


def escape_code(code: str) -> str:
    return _COMMAND_IN_CODE.sub("<" + WORD_JOINER, remove_bidi_controls(code))


def is_dataview_query(code: str) -> bool:
    return bool(_DATAVIEW_QUERY.match(remove_bidi_controls(code)))


def ends_with_code_span(markdown: str) -> bool:
    if not markdown.endswith("\\`"):
        return markdown.endswith("`")
    return [*_EXTENSION_MARKER.finditer(markdown)][-1][0] != "\\`"


def format_inline_code(code: str) -> str:
    """Return a code span for `escape_extensions` to finish. Code that Dataview would evaluate becomes prose."""
    code = remove_bidi_controls(code).strip()
    if not code or is_dataview_query(code):
        return escape_markdown(code)
    fence, padding = _make_code_fence(code, 1), " " * ("`" in code)
    return f"{fence}{padding}{escape_code(code)}{padding}{fence}"


def format_code_block(code: str, language: str) -> str:
    """Return a fenced block. Leading lines that Dataview would evaluate precede it as prose."""
    code = remove_bidi_controls(code)
    blocks: list[str] = []
    start = 0
    while query := _DATAVIEW_QUERY.match(code, start):
        end = code.find("\n", query.end()) + 1 or len(code)
        blocks.append(escape_paragraph(" ".join(code[start:end].split())))
        start = end
    if code[start:].strip():
        fence = _make_code_fence(code, 3)
        blocks.append(f"{fence}{get_inert_language(language)}\n{escape_code(code[start:])}\n{fence}")
    return "\n\n".join(blocks)


def get_inert_language(language: str) -> str:
    """Return `language` if it is known, or else `text`: a plugin can claim any other name and run the block."""
    return language if not language or language.lower() in _load_language_names() else "text"


@cache
def _load_language_names() -> frozenset[str]:
    aliases = (alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)
    return frozenset([*aliases, *_UNLISTED_LANGUAGES.split()])


def _make_code_fence(code: str, min_length: int) -> str:
    return "`" * max(min_length, max(map(len, re.findall(r"`+", code)), default=0) + 1)
