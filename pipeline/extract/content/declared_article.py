"""Read the text of an article from the JSON-LD of a page that does not show it."""

import re
from html import escape, unescape

from ..dom.builder import Dom, parse_html
from ..dom.node import Node
from .metadata.declarations import JsonLdObject, filter_objects, iter_json_ld

DECLARED_EXTRACTOR_NAME = "JSON-LD"
_MIN_ARTICLE_SIZE = 400
_MAX_STEP_DEPTH = 3
_BLOCK_MARKUP = re.compile(r"</(?:p|div|li|h[1-6])>|<br\s*/?>", re.I)
_INLINE_MARKUP = re.compile(r"</(?:a|b|i|em|strong|span)>", re.I)
_EXCERPT_END = re.compile(r"(?:…|\.\.\.)\W*(?:read more\W*)?$", re.I)


def read_declared_articles(dom: Dom) -> list[Node]:
    """Return each `articleBody`, and the steps of each `HowTo`, unless it is an excerpt."""
    sources = (
        "".join(map(_convert_to_html, _list_texts(entity)))
        for entity in iter_json_ld(dom)
        if str(entity.get("isAccessibleForFree")).lower() != "false"
    )
    bodies = (parse_html(source, rendered=False).body for source in sources if source)
    return [
        body
        for body in bodies
        if body.text_size >= _MIN_ARTICLE_SIZE and not _EXCERPT_END.search(body.get_text()[-30:])
    ]


def _list_texts(entity: JsonLdObject) -> list[str]:
    if isinstance(text := entity.get("articleBody"), str):
        return [text]
    steps = _list_step_texts(entity.get("step"), 0)
    description = entity.get("description")
    return [description, *steps] if steps and isinstance(description, str) else steps


def _list_step_texts(steps: object, depth: int) -> list[str]:
    """A step has its own text or a list of directions, and a section has a list of steps."""
    texts: list[str] = []
    for step in filter_objects(steps) if depth < _MAX_STEP_DEPTH else ():
        name, text = step.get("name"), step.get("text")
        if isinstance(name, str) and not (isinstance(text, str) and text.startswith(name.rstrip(".…"))):
            texts.append(f"<h2>{escape(unescape(name))}</h2>")
        texts += [text] if isinstance(text, str) else _list_step_texts(step.get("itemListElement"), depth + 1)
    return texts


def _convert_to_html(text: str) -> str:
    """`text` may be HTML, escaped HTML, or plain text with one paragraph on each line."""
    if _BLOCK_MARKUP.search(text):
        return f"<div>{text}</div>"
    if _BLOCK_MARKUP.search(unescaped := unescape(text)):
        return f"<div>{unescaped}</div>"
    markup = text if _INLINE_MARKUP.search(text) else escape(unescaped)
    return "".join(f"<p>{line}</p>" for line in markup.splitlines())
