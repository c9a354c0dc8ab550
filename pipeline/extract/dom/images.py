"""Find the source of each image, and tell content images from icons, avatars and tracking pixels.

Only the markup counts. A page is rendered without its images, so their displayed sizes are unknown.
"""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree
from lxml.html import HtmlElement, HTMLParser

from .node import Node, make_word_set, tokenize_names

MAX_ICON_PIXELS = 64
MAX_PORTRAIT_PIXELS = 200
"""An image of this width or more is content, even if its names suggest an author's portrait or a logo."""

_SRCSET_ATTRIBUTES = ("data-srcset", "data-lazy-srcset", "srcset")
_LAZY_ATTRIBUTES = make_word_set(
    "data-src data-lazy-src data-original data-lazy data-lazyload data-actualsrc data-original-src data-echo "
    "data-cfsrc data-url nitro-lazy-src"
)
_SRCSET_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<!,)\s+(\d+(?:\.\d+)?)[wx])?")
_PLACEHOLDER_FILE = re.compile(
    r"placeholder|spacer|1x1\b|(?:blank|transparent|clear|empty|pixel|gr[ae]y|lazy|loading|loader|spinner)\."
)
_NON_CONTENT_URL = re.compile(
    r"\.(?:gravatar\.com|shields\.io|doubleclick\.net|facebook\.com/tr\b)"
    r"|/(?:/(?:gravatar|pixel|stats|ad|avatars?\d*)\.|(?:user_)?(?:avatars?|emojis?|emoticons|smilies|icons?|badges?)/"
    r"|(?:pixel|beacon|track|tracking|collect)(?:\.gif|\.php)?(?:\?|$)|(?:favicon|badge)\.)"
)
_NON_CONTENT_TOKENS = make_word_set("avatar gravatar icon favicon emoji emoticon smiley smilie spinner")
_SMALL_IMAGE_TOKENS = make_word_set(
    "logo logos badge author authors byline profile headshot arrow star stars rating divider separator"
)
_PIXEL_COUNT = re.compile(r"\s*(\d{1,5})(?:\.\d*)?(?:px)?\s*")
_STYLE_SIZE = re.compile(r"(?<![\w-])(width|height)\s*:\s*(\d{1,5})(?:\.\d*)?px")
_FRAGMENT_PARSER = HTMLParser(encoding="utf-8")


def resolve_image_sources(root: HtmlElement) -> None:
    """Set the `src` of each `<img>` to the image that scripts and `srcset` would load, or to an empty string."""
    elements = list(root.iter("picture", "img", "noscript"))
    for element in elements:
        if element.tag == "picture":  # libxml2 parses the siblings that follow a `<source>` as its children.
            element.extend(element.findall("source//img"))
        elif element.tag == "img":
            element.set("src", _select_source(element))
    for element in elements:
        if element.tag == "noscript":
            _apply_fallback(element)


def _select_source(image: HtmlElement) -> str:
    return next((url for url in map(str.strip, _iter_sources(image)) if not _is_placeholder(url)), "")


def _is_placeholder(url: str) -> bool:
    if not url or url.startswith(("data:", "blob:", "about:", "#")):
        return True
    file_name = url.rpartition("/")[2].lower()
    return "placeholder." in file_name or bool(_PLACEHOLDER_FILE.match(file_name))


def _iter_sources(image: HtmlElement) -> Iterator[str]:
    """Yield URLs by preference. The first is the same before and after a script copies `data-src` to `src`."""
    yield from _iter_largest_candidates(image)
    yield from (value for name, value in image.items() if name in _LAZY_ATTRIBUTES and "." in value)
    yield image.get("src", "")
    if (parent := image.getparent()) is not None and parent.tag == "picture":
        for source in parent.iter("source"):
            yield from _iter_largest_candidates(source)


def _iter_largest_candidates(element: HtmlElement) -> Iterator[str]:
    for name in _SRCSET_ATTRIBUTES:
        if (srcset := element.get(name)) and (candidates := _SRCSET_CANDIDATE.findall(srcset, 0, 20_000)):
            yield max(candidates, key=lambda candidate: float(candidate[1] or 1))[0].rstrip(",")


def _apply_fallback(noscript: HtmlElement) -> None:
    """Give the image in `noscript` to the adjacent lazy image, or insert it if there is none."""
    # In a rendered page, the content of `noscript` is text.
    is_text = len(noscript) == 0 and "<img" in (noscript.text or "")
    content = etree.fromstring((noscript.text or "").encode(), _FRAGMENT_PARSER) if is_text else noscript
    fallback = content.find(".//img")
    if fallback is None or not (source := _select_source(fallback)):
        return
    for sibling in (noscript.getprevious(), noscript.getnext()):
        if sibling is None or sibling.tag == "noscript" or len(sibling) > 5:
            continue
        image = next(sibling.iter("img"), None)
        if image is not None and (not image.get("src") or image.get("alt") == fallback.get("alt")):
            image.set("src", source)
            return
    if fallback.get("alt") or fallback.get("width"):  # A tracking pixel often has neither.
        names = ("alt", "width", "height", "class")
        attributes = {name: value for name in names if (value := fallback.get(name, "")).isprintable()}
        if source.isprintable():
            noscript.addprevious(noscript.makeelement("img", {**attributes, "src": source}))


def get_declared_size(attrs: dict[str, str]) -> dict[str, int]:
    """Return the `width` and `height` in pixels, where an attribute or the inline style states them."""
    matches = ((name, _PIXEL_COUNT.fullmatch(attrs.get(name, ""))) for name in ("width", "height"))
    size = {name: int(match[1]) for name, match in matches if match}
    return size | {name: int(value) for name, value in _STYLE_SIZE.findall(attrs.get("style", ""))}


def is_content_image(image: Node) -> bool:
    source = image.get_attribute("src")
    if not source or image.role in ("presentation", "none") or _NON_CONTENT_URL.search(source):
        return False
    size = get_declared_size(image.attrs)
    if size and (max(size.values()) <= MAX_ICON_PIXELS or min(size.values()) <= MAX_ICON_PIXELS // 2):
        return False
    tokens = image.name_tokens.union(*(node.name_tokens for node in islice(image.iter_ancestors(), 2)))
    if not tokens.isdisjoint(_NON_CONTENT_TOKENS):
        return False
    if size.get("width", 0) >= MAX_PORTRAIT_PIXELS or any(
        node.tag == "figure" and node.text_size for node in islice(image.iter_ancestors(), 3)
    ):
        return True
    alt = image.get_attribute("alt").lower()
    tokens |= tokenize_names(" ".join(re.split("[/_]", "/".join(source.partition("?")[0].split("/")[-2:]))))
    tokens |= set(alt.replace("'", " ").split() if len(alt) < 40 else ())
    return tokens.isdisjoint(_NON_CONTENT_TOKENS) and tokens.isdisjoint(_SMALL_IMAGE_TOKENS)
