"""Parse HTML into the lxml tree that a browser would build."""

import re

from lxml import etree
from lxml.html import HtmlElement, HTMLParser
lazy from selectolax.lexbor import LexborHTMLParser

HTML_PARSER = HTMLParser(
    encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
)
# The default lookup would call back into Python for every element.
HTML_PARSER.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))

_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_DOCUMENT_END = re.compile(rb"</(?:body|html)\s*>", re.I)
_HEAD_END = re.compile(rb"(?=</head>|<body[\s>])", re.I)
_SCRIPT_ELEMENT = re.compile(rb"<script\b.*?(?:(?P<end></script)|\Z)", re.I | re.S)
_FORMATTING_TAG = re.compile(rb"<(?:[bisu]|big|code|em|font|nobr|small|strike|strong|tt)\s[^<>]*", re.I)
_MAX_REPAIR_COST = 500_000


def parse_tree(html: str, *, repairs_nesting: bool) -> tuple[HtmlElement, bool]:
    """Return the root, and whether the parser reached a resource limit before the end of `html`.

    libxml2 and browsers recover differently from misnested tags. With `repairs_nesting`, a document that has any
    goes through an HTML5 parser first.
    """
    markup = html.encode(errors="replace").translate(None, _CONTROL_BYTES)
    root, error_types = _parse_markup(markup)
    if "ERR_RESOURCE_LIMIT" in error_types:
        return root, True
    if _has_unterminated_script(root):
        markup = _SCRIPT_ELEMENT.sub(_terminate_script, markup)
        root, error_types = _parse_markup(markup)
    if (
        repairs_nesting
        and ("ERR_TAG_NAME_MISMATCH" in error_types or _has_nested_link(root))
        and _is_repair_affordable(markup)
    ):
        repaired_root, error_types = _parse_markup((LexborHTMLParser(markup).html or "").encode())
        if "ERR_RESOURCE_LIMIT" not in error_types:
            return repaired_root, False
    return root, False


def _parse_markup(markup: bytes) -> tuple[HtmlElement, set[str]]:
    # Browsers continue parsing after these end tags, but libxml2 does not.
    root = etree.fromstring(_DOCUMENT_END.sub(b"", markup) + b"<body>", HTML_PARSER)
    return root, {error.type_name for error in HTML_PARSER.error_log}


def _has_unterminated_script(root: HtmlElement) -> bool:
    """Return whether a script extends to the end of the document, including the tag that `_parse_markup` appends."""
    last = root
    while len(last):
        last = last[-1]
    return last.tag == "script" and (last.text or "").endswith("<body>")


def _terminate_script(script: re.Match[bytes]) -> bytes:
    """After `<!--` and `<script`, as in JSON with an article's HTML, the tokenizer skips a script's end tag."""
    if script["end"]:
        return script[0].replace(b"<!--", rb"\u003c!--")  # JSON and JavaScript strings keep their values.
    source, *remainder = _HEAD_END.split(script[0], maxsplit=1)
    return b"</script>".join([source.replace(b"<!--", b""), *remainder])


def _has_nested_link(root: HtmlElement) -> bool:
    return any(len(link) and next(link.iterdescendants("a"), None) is not None for link in root.iter("a"))


def _is_repair_affordable(markup: bytes) -> bool:
    """An HTML5 parser can reopen each distinct unclosed formatting element after every tag."""
    return markup.count(b"<") * (10 + len(set(_FORMATTING_TAG.findall(markup)))) <= _MAX_REPAIR_COST
