"""Detect interstitials served instead of the content: bot challenges, login forms and error pages.

Each is identified by having almost no text of its own, together with a signal in its markup or text.
"""

import re

from ...errors import LsearchError
from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, PRICE_PATTERN, Node, compute_text_size
from ..errors import make_blocked_error, make_empty_error, make_login_required_error
from ..raw_document import RawDocument
from . import phrases

MAX_INTERSTITIAL_SIZE = 700
"""A page with more text than this outside its forms and menus has its own content."""
MAX_NOTICE_SIZE = 350
MAX_SHORT_NOTICE_SIZE = 200
MAX_REMAINING_TEXT_SIZE = 30

_CHALLENGE_MARKUP = re.compile(
    r"captcha|turnstile|challenge-(form|stage|running|container|error)|cf[-_]chl|cf-browser-verification"
    r"|challenges\.cloudflare|_incapsula_resource|anubis_challenge|sec-if-cpt|ddos-guard",
    re.I,
)
_LOGIN_URL = re.compile(
    r"[/.](log[-_]?[io]n|sign[-_]?in|sso|auth(?=/?$)|authorize|oauth2?|saml2?|authwall)\b", re.I
)
_DOCUMENTATION_URL = re.compile(r"/(docs?|guides?|help|blog|reference)/")
_TITLE_SEPARATOR = re.compile(r" [-–—|·] ")
_PRICE = re.compile(r"[A-Z]{0,3} ?[$€£¥₹] ?\d[\d.,]*|\d[\d., ]*[$€£¥₹]")
"""A page that shows a price is a product page, whose CAPTCHA belongs to one of its forms."""
_QUOTED_TEXT = re.compile(r'["“«„「][^"“”«»„「」]{1,200}["”»“」]')


def detect_interstitial(document: RawDocument, dom: Dom, title: str) -> LsearchError | None:
    fields = [
        node
        for node in dom.nodes
        if node.tag in ("input", "textarea") and node.get_attribute("type") != "hidden"
    ]
    has_password = any(node.get_attribute("type").lower() == "password" for node in fields)
    is_login_url = _is_login_url(document.url)
    redirected_to_login = is_login_url and not _is_login_url(document.requested_url or document.url)
    if redirected_to_login and has_password:
        return make_login_required_error(document)
    if dom.body.non_link_size > 3 * MAX_INTERSTITIAL_SIZE:
        return None
    leaves = dom.body.get_leaves()
    if any(leaf.tag == "pre" for leaf in leaves):
        return None
    content_leaves = [leaf for leaf in leaves if not _is_in_form(leaf)]
    size = sum(leaf.non_link_size for leaf in content_leaves)
    if size > MAX_INTERSTITIAL_SIZE:
        return None
    # A notice is the page's only text. A short article may quote one or have an adjacent form.
    has_article = any(node.tag == "article" and node.non_link_size > 100 for node in dom.nodes)
    has_error_status = document.status >= 400
    paragraph_count = sum(leaf.non_link_size > 60 for leaf in content_leaves)
    is_notice = has_error_status or (
        not has_article and paragraph_count < (3 if size < MAX_NOTICE_SIZE else 2)
    )
    is_short_notice = is_notice and size < MAX_SHORT_NOTICE_SIZE
    texts = [title, *(leaf.get_text() for leaf in leaves[:50])]
    unquoted_text = _QUOTED_TEXT.sub("", "\n".join(texts))
    fields = [node for node in fields if not _is_peripheral(node)]
    field_types = [node.get_attribute("type").lower() for node in fields]
    labels = [*_TITLE_SEPARATOR.split(title), *texts[1:2]]
    if has_password and not size:
        return make_login_required_error(document)
    is_publicly_readable = phrases.LOGIN_TO_INTERACT_PATTERN.search(unquoted_text)
    if not is_publicly_readable and any(map(_is_credential_field, fields)):
        has_login_title = not has_article and any(map(phrases.LOGIN_TITLE_PATTERN.fullmatch, labels))
        if has_login_title or is_notice:
            return make_login_required_error(document)
    if phrases.CHALLENGE_PATTERN.search(unquoted_text) and (
        is_notice or (len(content_leaves) < 5 and _has_challenge_markup(dom))
    ):
        return make_blocked_error(document)
    has_no_heading = all(leaf.tag not in HEADING_TAGS for leaf in leaves)
    if (
        is_short_notice
        and has_no_heading
        and phrases.VERIFY_PATTERN.search(unquoted_text)
        and phrases.HUMAN_OR_BOT_PATTERN.search(unquoted_text)
    ):
        return make_blocked_error(document)
    has_textarea = any(node.tag == "textarea" for node in fields)
    if (
        is_notice
        and len(field_types) < 2
        and not has_textarea
        and (has_error_status or not any(map(_PRICE.fullmatch, texts)))
        and _has_challenge_markup(dom, include_scripts=has_error_status or size < 30)
    ):
        return make_blocked_error(document)
    if (
        is_short_notice
        and [field_type for field_type in field_types if field_type != "submit"] == ["checkbox"]
        and any(node.tag == "form" for node in dom.nodes)
        and not PRICE_PATTERN.search(unquoted_text)
    ):
        return make_blocked_error(document)
    if is_notice and is_login_url and (field_types or redirected_to_login):
        return make_login_required_error(document)
    if (
        is_short_notice
        and not is_publicly_readable
        and _is_login_prompt_only(dom, content_leaves, unquoted_text, labels)
    ):
        return make_login_required_error(document)
    if is_notice and any(map(phrases.NOT_FOUND_PATTERN.fullmatch, labels)):
        return make_empty_error(document, "reports that the page was not found")
    if is_short_notice and any(map(phrases.SERVICE_ERROR_PATTERN.match, texts[1:2])):
        return make_empty_error(document, "shows only an error notice")
    if is_short_notice and any(
        phrases.JAVASCRIPT_REQUIRED_PATTERN.search(text) and len(text) * 2 > size for text in texts[1:]
    ):
        return make_empty_error(document, "shows only a notice that JavaScript is required")
    return None


def _is_credential_field(field: Node) -> bool:
    return field.get_attribute("type").lower() == "password" or "username" in field.get_attribute(
        "autocomplete"
    )


def _is_login_prompt_only(
    dom: Dom, content_leaves: list[Node], unquoted_text: str, labels: list[str]
) -> bool:
    if phrases.LOGIN_PROMPT_PATTERN.search(unquoted_text):
        return True
    has_login_control = any(
        (node.tag == "button" or _is_login_url(f":/{node.get_attribute('href')}"))
        and not _is_peripheral(node)
        for node in dom.nodes
    )
    if not phrases.LOGIN_SENTENCE_PATTERN.search(unquoted_text):
        return has_login_control and any(map(phrases.LOGIN_TITLE_PATTERN.fullmatch, labels))
    remaining_text = phrases.LOGIN_SENTENCE_PATTERN.sub(
        "",
        "\n".join(
            leaf.get_text() for leaf in content_leaves if leaf.non_link_size and leaf.tag not in HEADING_TAGS
        ),
    )
    return has_login_control or compute_text_size(remaining_text) < MAX_REMAINING_TEXT_SIZE


def _is_login_url(url: str) -> bool:
    host_and_path = url.partition("?")[0].partition(":/")[2]
    return bool(_LOGIN_URL.search(host_and_path)) and not _DOCUMENTATION_URL.search(host_and_path)


def _has_challenge_markup(dom: Dom, include_scripts: bool = False) -> bool:
    fingerprints = [
        " ".join(map(node.get_attribute, ("id", "class", "src", "action", "name")))
        for node in dom.nodes
        if node.tag in ("div", "form", "iframe", "img", "input")
        and "badge" not in node.name_tokens
        and "size=invisible" not in node.get_attribute("src")
        and not _is_peripheral(node)
    ]
    if include_scripts:
        fingerprints += [
            f"{script.get('src', '')} {script.get('id', '')} {(script.text or '')[:500]}"
            for script in dom.index.get_elements("script")
            if "recaptcha" not in script.get("src", "")
        ]
    return any(_CHALLENGE_MARKUP.search(fingerprint) for fingerprint in fingerprints)


def _is_in_form(node: Node) -> bool:
    return any(
        ancestor.tag == "form" and ancestor.text_size < MAX_INTERSTITIAL_SIZE
        for ancestor in (node, *node.iter_ancestors())
    )


def _is_peripheral(node: Node) -> bool:
    return any(
        ancestor.tag in ("header", "nav", "aside", "footer")
        or not ancestor.name_tokens.isdisjoint(("header", "sidebar", "navbar", "newsletter", "comments"))
        for ancestor in node.iter_ancestors()
        if ancestor.parent
    )
