"""Write inline elements as Markdown."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from ...url_authority import is_local_url
from ..dom.images import is_content_image
from ..dom.node import STRUCK_ATTRIBUTE, Node, make_word_set
from ..encoding import sanitize_text
from .escaping import (
    FORMULA_DELIMITER,
    ends_with_code_span,
    escape_link_target,
    escape_markdown,
    format_formula,
    format_image,
    format_inline_code,
    has_stray_bidi_controls,
    is_tex,
    remove_bidi_controls,
)

MAX_URL_LENGTH = 4096
MAX_ALT_LENGTH = 500

_DELIMITED_TEX = re.compile(
    r"(\\\((?:(?!\\[()]).){1,500}\\\)|\\\[(?:(?!\\[\[\]]).){1,2000}\\\]|\$\$[^$]{1,2000}\$\$)"
)
_WHITESPACE = re.compile(r"[ \t\n\r\f\xa0\u2028\u2029]+")
_SPACE_RUN = re.compile(r"   *")
_LINE_BREAKS = re.compile(r" ?\n[ \n]*")
_CANONICAL_URL = re.compile(r"https?://[\w.-]++/[\w./%~,+=-]*+(?:\?[\w./%&=+,-]++)?", re.A)
"""Matches most absolute URLs, and none that `resolve_url` would change."""
_URL_UNSAFE = re.compile(r"[\s()<>\\|`\"\x00-\x1f\u202a-\u202e\u2066-\u2069]")
_EMPHASIS_MARKERS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE_TAGS = make_word_set("code kbd samp tt")
_STANDALONE_TAGS = make_word_set("a button label time")
_FLEX_STYLE = re.compile(r"display: ?(inline-)?(flex|grid)")
_FLEX_CLASSES = make_word_set("flex inline-flex grid d-flex")
_BLOCK_STYLE = re.compile(r"display: ?(block|flex|grid)")
_BADGE_CLASS = re.compile(r"label|badge|chip|pill")
_FOOTNOTE_MARKER_END = re.compile(r"\[\^[\w-]+\]\Z")
_WORD_BOUNDARY = re.compile(r"[a-z.:!?)][A-Z]|[a-z][\d$€£]|\d[A-Z$€£]")


def resolve_url(base_url: str, href: str) -> str | None:
    """Return the absolute URL without credentials, or None if it is malformed, too long or of an unsupported scheme."""
    if len(href) <= MAX_URL_LENGTH and _CANONICAL_URL.fullmatch(href):
        return href
    try:
        parts = urlsplit(urljoin(base_url, href.strip()))
    except ValueError:
        return None
    url = (parts._replace(netloc=parts.netloc.rpartition("@")[2]) if "@" in parts.netloc else parts).geturl()
    if parts.scheme not in ("http", "https", "mailto", "ftp") or len(url) > MAX_URL_LENGTH:
        return None
    return _URL_UNSAFE.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), url)


class InlineWriter:
    def __init__(self, base_url: str, page_url: str) -> None:
        self.base_url = base_url
        self.footnotes: dict[str, list[Node]] = {}
        """The blocks of the note for each marker written so far."""
        self._allows_local_images = bool(page_url) and is_local_url(page_url)
        self._images_by_url: dict[str, Node] = {}
        self.links: dict[str, str] = {}
        """The link text for each URL written so far."""
        self._keep_embeddings = True

    def write_inline(self, node: Node, open_markers: str = "") -> str:
        """Return a leaf's content, with a newline for one line break and a blank line for several.

        `open_markers` lists the constructs that must not be nested: `*`, `~`, `[` (link) and `#` (heading).
        The caller passes the complete block through `escape_extensions`.
        """
        text = self._write_children(node, open_markers)
        if has_stray_bidi_controls(text):
            # Removing the controls from `text` could join its fragments into markup, so write it again.
            self._keep_embeddings = False
            text = self._write_children(node, open_markers)
            self._keep_embeddings = True
        text = _SPACE_RUN.sub(" ", text)
        if "\n" in text:
            text = _LINE_BREAKS.sub(lambda match: "\n\n" if match[0].count("\n") > 1 else "\n", text)
        return text.strip()

    def write_link(self, node: Node, text: str) -> str:
        url = (
            resolve_url(self.base_url, node.get_attribute("href"))
            if node.get_attribute("href") not in ("", "#")
            else None
        )
        if not url or not text.strip():
            return text
        if url not in self.links:
            self.links[url] = node.get_text()
        return _wrap_text(text.replace("\n", " "), "[", f"]({escape_link_target(url)})")

    def write_textless(self, node: Node) -> list[str]:
        """Return the images and footnote markers in `node`, which has no text."""
        parts = (
            self._write_marker(part.footnote) if part.footnote else self._write_image(part)
            for part in node.iter_nodes(lambda part: not part.footnote)
            if part.footnote or part.tag in ("img", "math")
        )
        return list(filter(None, parts))

    def _write_marker(self, footnote: tuple[str, list[Node]]) -> str:
        label, blocks = footnote
        if not any(block.text_size for block in blocks):
            return ""
        self.footnotes[label] = blocks
        return f"[^{label}]"

    def _write_image(self, node: Node) -> str:
        """Write each URL once. A `math` node has a `src` if it is the image of a formula without TeX."""
        source = node.get_attribute("src")
        if not (source if node.tag == "math" else is_content_image(node)):
            return ""
        url = resolve_url(self.base_url, source)
        if not url or not url.startswith(("http://", "https://")):
            return ""
        if not self._allows_local_images and _is_local_origin("/".join(url.split("/", 3)[:3])):
            return ""
        if self._images_by_url.setdefault(url, node) is not node and node.tag == "img":
            return ""
        return format_image(sanitize_text(node.get_attribute("alt")[:MAX_ALT_LENGTH]), url)

    def _write_children(self, node: Node, open_markers: str) -> str:
        if STRUCK_ATTRIBUTE in node.attrs and "~" not in open_markers:
            return _apply_emphasis(self._write_children(node, open_markers + "~"), "~~")
        parts: list[str] = []
        previous: Node | None = None
        for child in node.children:
            if isinstance(child, str):
                text, previous = _escape_text_node(remove_bidi_controls(child, self._keep_embeddings)), None
            elif child.is_removed:
                continue
            else:
                text = self._write_element(child, open_markers)
                if text and previous and _needs_separator(previous, child):
                    parts.append(" ")
                previous = child if text else previous
            if text and parts:
                _append_fragment(parts, text)
            elif text:
                parts.append(text)
        return "".join(parts)

    def _write_element(self, node: Node, open_markers: str) -> str:
        tag = node.tag
        if tag == "br":
            return "\n"
        if node.footnote:
            return self._write_marker(node.footnote)
        if tag in ("rt", "rtc"):  # A reading between the characters of a word would prevent a search for it.
            return ""
        if not node.text_size:
            # An image in a heading or beside the text of a link is an icon or a thumbnail.
            if "#" not in open_markers and "[" not in open_markers and (parts := self.write_textless(node)):
                return " ".join(parts)
            is_checkbox = (
                tag == "input" and node.get_attribute("type") == "checkbox" and "disabled" in node.attrs
            )
            return (
                ("☑ " if "checked" in node.attrs else "☐ ")
                if is_checkbox
                else " " * bool(node.get_raw_text())
            )
        if tag == "math":
            return format_formula(node.get_text())
        if tag in _CODE_TAGS and not node.link_size:
            code = _collapse_whitespace(sanitize_text(node.get_raw_text()))
            return f"{' ' * code[:1].isspace()}{format_inline_code(code)}{' ' * code[-1:].isspace()}"
        if tag in _EMPHASIS_MARKERS and _EMPHASIS_MARKERS[tag][0] not in open_markers:
            return _apply_emphasis(
                self._write_children(node, open_markers + _EMPHASIS_MARKERS[tag][0]), _EMPHASIS_MARKERS[tag]
            )
        if (
            tag == "a"
            and "[" not in open_markers
            and not ("#" in open_markers and node.get_attribute("href").startswith("#"))
        ):
            return self.write_link(node, self._write_children(node, open_markers + "["))
        text = self._write_children(node, open_markers)
        if (
            tag == "sup"
            and not node.link_size
            and text.strip() not in ("st", "nd", "rd", "th", "®", "™", "©", "TM")
        ):
            return (
                _wrap_text(text, "^", "")
                if re.fullmatch(r"\s*[-+−]?\w+\s*", text)
                else _wrap_text(text, "^(", ")")
            )
        return _wrap_text(text, "“", "”") if tag == "q" else text


@lru_cache(maxsize=256)
def _is_local_origin(origin: str) -> bool:
    return is_local_url(origin)


def _collapse_whitespace(text: str) -> str:
    # The space is the only printable whitespace character.
    return text if text.isprintable() and "  " not in text else _WHITESPACE.sub(" ", text)


def _escape_text_node(text: str) -> str:
    """Escape `text`, except delimited TeX that the page typesets with a script."""
    text = _collapse_whitespace(sanitize_text(text))
    if "\\" not in text and "$$" not in text:
        return escape_markdown(text)
    parts = _DELIMITED_TEX.split(text)
    for index, part in enumerate(parts):
        is_formula = index % 2 and (part[0] != "$" or is_tex(part[2:-2]))
        parts[index] = (
            format_formula(part[2:-2].strip(), part[1] != "(") if is_formula else escape_markdown(part)
        )
    return "".join(parts)


def _append_fragment(parts: list[str], text: str) -> None:
    """Append `text` to `parts` without forming new markup at the boundary."""
    last = parts[-1]
    if last[-1] + text[0] == "![" or (last[-1] + text[0] == "~~" and last[-2:] not in ("~~", "\\~")):
        parts[-1] = f"{last[:-1]}\\{last[-1]}"
    elif last[-1] == "]" and text[0] in "(:" and _FOOTNOTE_MARKER_END.search(last[-30:]):
        parts.append("\\")
    elif (
        last[-1] + text[:2] in ("[[^", ")![")
        or last[-1] == text[0] == FORMULA_DELIMITER
        or (text[0] == "`" and ends_with_code_span(last))
    ):
        parts.append(" ")
    elif last[-1] == text[0] == "*" and not last.endswith("\\*"):
        marker = "**" if text.startswith("**") else "*"
        if last.endswith("**") == (marker == "**"):
            parts[-1], text = last.removesuffix(marker), text.removeprefix(marker)
        else:
            parts.append(" ")
    parts.append(text)


def _apply_emphasis(text: str, marker: str) -> str:
    """Wrap `text` in `marker`. Punctuation stays outside, where it cannot prevent the delimiters from pairing."""
    if "\n" in text:
        return "\n".join(_apply_emphasis(line, marker) for line in text.split("\n"))
    stripped = text.strip()
    if not any(character.isalnum() for character in stripped):
        return text
    if not stripped[0].isalnum() or not stripped.rstrip(".,:;!?。、：")[-1].isalnum():
        return _wrap_text(text, marker, marker) if marker == "~~" else text
    end = len(text.rstrip().rstrip(".,:;!?。、："))
    return _wrap_text(text[:end], marker, marker) + text[end:]


def _wrap_text(text: str, opening: str, closing: str) -> str:
    stripped = text.strip()
    if not stripped:
        return text
    return f"{' ' * text[0].isspace()}{opening}{stripped}{closing}{' ' * text[-1].isspace()}"


def _needs_separator(first: Node, second: Node) -> bool:
    """Return whether two elements that are adjacent in the markup are displayed as separate words."""
    if second.footnote or not (first.text_size and second.text_size):
        return False
    if first.tag in _STANDALONE_TAGS and second.tag in _STANDALONE_TAGS:
        return True
    if first.get_attribute("class") == second.get_attribute("class") and _BADGE_CLASS.search(
        first.get_attribute("class")
    ):
        return True
    if _are_separate_boxes(first, second):
        return True
    if "class" not in first.attrs and "class" not in second.attrs:
        return False
    return (
        first.text_size > 1
        and second.tag != "sup"
        and bool(_WORD_BOUNDARY.match(first.get_raw_text()[-1:] + second.get_raw_text()[:1]))
    )


def _are_separate_boxes(first: Node, second: Node) -> bool:
    """Detect words or numbers laid out as blocks or flex/grid items. Single letters are a drop cap or an animation."""
    parent = first.parent or first
    is_flex_item = _FLEX_STYLE.search(parent.get_attribute("style")) or not _FLEX_CLASSES.isdisjoint(
        parent.get_attribute("class").split()
    )
    if not (
        is_flex_item or any(_BLOCK_STYLE.search(node.get_attribute("style")) for node in (first, second))
    ):
        return False
    left, right = first.get_raw_text(), second.get_raw_text()
    return (left[-1:] + right[:1]).isalnum() and not any(
        len(text) == 1 and text.isalpha() for text in (left, right)
    )
