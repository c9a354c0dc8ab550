"""Convert formulas to TeX from MathML, KaTeX, MathJax or an image's alt text."""

import re
from urllib.parse import unquote, unquote_plus

from lxml.html import HtmlElement

from .images import get_declared_size
from .node import make_word_set

FORMULA_TAGS = make_word_set("math mjx-container script img")
FORMULA_TOKENS = make_word_set("katex latex math tex equation formula")

_WRAPPER_CLASSES = make_word_set("katex katex-display mwe-math-element")
_TEX_TEMPLATES = {
    "msup": "{0}^{1}",
    "mover": "{0}^{1}",
    "msub": "{0}_{1}",
    "munder": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munderover": "{0}_{1}^{2}",
}
_TEX_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ", "}
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_IMAGE_CLASS = re.compile(
    r"(?<!\S)(?:katex|latex|math|tex|equation|formula(?:Inl|Dsp)?|ltx_Math|mwe-math-\S+)(?!\S)"
)
_TEX_SOURCE = re.compile(r"\$.+\$$|\\[(\[]|(?!.*\w:\\|.*\.[a-zA-Z]{3,4}$).*(?:\\[a-zA-Z]{2,}|[\^_]\{)", re.S)
_TEX_DELIMITERS = re.compile(r"^(?:\$+|\\[(\[])|(?:\$+|\\[)\]])$")
_TEX_SERVICE = re.compile("tex|math|cht=|codecogs")
_TEX_IN_URL = re.compile(
    r"(?:codecogs\.com/[\w.]+|/m(?:ime|ath)tex\.cgi)\?(?P<path>.+)|(?:[?&](?:latex|tex|math)|cht=tx.*&chl)=(?P<query>[^&]+)"
)
_FORMULA_FILE = re.compile(
    r"/(?:_images/math|latex|equations)/[^/]+$|/(?:eqn?|equation|formula)[-_]?\d+\.(?:png|gif|svg)$"
)
_GENERIC_ALT = re.compile(r"(?:math(?:ematical)? )?(?:equation|formula)(?: \d+)?", re.I)
MAX_INLINE_FORMULA_HEIGHT = 30
MAX_DEPTH = 40


def extract_formula(element: HtmlElement, tag: str, attrs: dict[str, str]) -> tuple[str, bool] | None:
    """Return `(tex, is_display)`, or None if `element` is not a formula. Unrecoverable TeX is an empty string."""
    classes = attrs.get("class", "").split()
    if tag == "script":
        script_type = attrs.get("type", "")
        return (element.text or "", "display" in script_type) if script_type.startswith("math/") else None
    if tag == "img":
        return _extract_image_formula(element, attrs)
    if tag not in ("math", "mjx-container") and _WRAPPER_CLASSES.isdisjoint(classes):
        return None
    math = next(element.iter("math"), None)
    if math is None:
        return element.get("aria-label") or element.text_content(), False
    is_display = (
        math.get("display") == "block" or attrs.get("display") == "true" or "katex-display" in classes
    )
    tex_source = math.findtext(".//annotation[@encoding='application/x-tex']") or math.get("alttext")
    return tex_source or _convert_mathml(math, 0).translate(_INVISIBLE_OPERATORS), is_display


def _extract_image_formula(image: HtmlElement, attrs: dict[str, str]) -> tuple[str, bool] | None:
    alt, source = attrs.get("alt", "").strip(), attrs.get("src", "")
    # Sphinx puts the class of a displayed formula on the grandparent of its image.
    container = image.getparent()
    container = container.getparent() if container is not None and container.tag == "p" else container
    is_display = (
        container is not None and container.tag == "div" and container.get("class") in ("math", "equation")
    )
    is_marked = is_display or bool(_IMAGE_CLASS.search(attrs.get("class", "")))
    has_generic_alt = bool(_GENERIC_ALT.fullmatch(alt))
    tex = attrs.get("data-tex") or attrs.get("data-latex") or attrs.get("data-formula")
    tex = tex or next((text for text in (alt, attrs.get("title", "")) if _is_tex_source(text)), "")
    if not tex and _TEX_SERVICE.search(source) and (match := _TEX_IN_URL.search(source)):
        tex = (
            unquote(match["path"]).replace("&space;", " ") if match["path"] else unquote_plus(match["query"])
        )
    if tex or (is_marked and alt and not has_generic_alt):
        return _TEX_DELIMITERS.sub("", tex or alt).strip(), is_display
    is_lost = (
        is_marked
        or has_generic_alt
        or (not alt and (_FORMULA_FILE.search(source) or _replaces_word(image, attrs)))
    )
    return ("", is_display) if is_lost else None


def _is_tex_source(text: str) -> bool:
    return ("\\" in text or "$" in text or "{" in text) and bool(_TEX_SOURCE.match(text, 0, 2000))


def _replaces_word(image: HtmlElement, attrs: dict[str, str]) -> bool:
    """Return whether `image` is as high as a line, wider than an icon, and in the middle of a sentence."""
    parent = image.getparent()
    if parent is None or not (image.tail or "").lstrip()[:1].islower():
        return False
    previous, size = image.getprevious(), get_declared_size(attrs)
    return bool(((parent.text if previous is None else previous.tail) or "").strip()) and (
        8 < size.get("height", 0) <= min(MAX_INLINE_FORMULA_HEIGHT, size.get("width", 0) / 2)
    )


def is_mathjax_output(element: HtmlElement) -> bool:
    """MathJax 2 inserts the rendered formula before the script element that contains its source."""
    next_element = element.getnext()
    return next_element is not None and next_element.get("type", "").startswith("math/")


def _convert_mathml(element: HtmlElement, depth: int) -> str:
    tag = str(element.tag)
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    if len(element) == 0 or depth > MAX_DEPTH:
        text = element.text_content().strip()
        return rf"\text{{{text}}}" if tag == "mtext" and text else f"{text} " if text[1:].isalpha() else text
    parts = [_convert_mathml(child, depth + 1) for child in element]
    if tag in _TEX_TEMPLATES and len(parts) == _TEX_TEMPLATES[tag].count("{"):
        base = parts[0] if parts[0].strip().isalnum() or len(element[0]) == 0 else f"{{{parts[0]}}}"
        return _TEX_TEMPLATES[tag].format(
            base, *(part if len(part) == 1 else f"{{{part}}}" for part in parts[1:])
        )
    if tag == "mfrac" and len(parts) == 2:
        return rf"\frac{{{parts[0]}}}{{{parts[1]}}}"
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    content = _TEX_SEPARATORS.get(tag, "").join(parts)
    return {
        "msqrt": rf"\sqrt{{{content}}}",
        "mtable": rf"\begin{{matrix}}{content}\end{{matrix}}",
        "mfenced": f"{element.get('open', '(')}{content}{element.get('close', ')')}",
    }.get(tag, content)
