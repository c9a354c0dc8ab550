"""Detect and remove cookie consent prompts."""

import re

from ..dom.builder import Dom
from ..dom.node import HEADING_TAGS, Node, make_word_set

MAX_PROMPT_SIZE = 4000
MAX_BUTTONS = 5

CONSENT_TOKENS = make_word_set("cookie cookies consent gdpr onetrust cookiebot didomi usercentrics cky ccpa")
_CONTAINER_TOKENS = make_word_set("banner bar notice dialog modal popup wall overlay consent")
_COOKIE_TEXT = re.compile(
    r"cookie|çerez|куки|クッキー|쿠키|ciastecz|eväste|kakor|privacy|privacidad|datenschutz|vie privée|vos données",
    re.I,
)
_ACCEPT_LABEL = re.compile(
    r"accep|agree|allow|got it|^ok|akzept|zustimm|einverst|acept|aceit|accett|akcept|akkoord|godk|hyväksy"
    r"|прин|согла|同意|接受|동의|kabul",
    re.I,
)


def remove_consent_prompts(dom: Dom) -> None:
    """Remove blocks that mention cookies and have an accept button, or whose class or id marks a consent prompt.

    A prompt is removed regardless of its share of the page text, since it may be the only content loaded.
    """
    named_prompts = [
        node
        for node in dom.nodes
        if not CONSENT_TOKENS.isdisjoint(node.name_tokens) and _has_prompt_name(node)
    ]
    buttons = [node for node in dom.nodes if node.text_size < 40 and _is_button(node)]
    accept_buttons = [
        node for node in buttons if _ACCEPT_LABEL.search(node.get_text() + node.get_attribute("value"))
    ]
    if len(buttons) > 1 and dom.is_small and not any(node.tag in ("h1", "pre", "code") for node in dom.nodes):
        # Language-independent fallback: a minimal page with several buttons and cookie text is a prompt.
        accept_buttons = accept_buttons or [
            node for node in buttons if not any(map(is_dialog, node.iter_ancestors()))
        ]
    for prompt in filter(None, [*named_prompts, *map(_find_enclosing_prompt, accept_buttons[:MAX_BUTTONS])]):
        for part in prompt.get_child_nodes() if prompt is dom.body else [prompt]:
            part.remove_subtree()
        dom.has_consent_prompt = True


def _find_enclosing_prompt(button: Node) -> Node | None:
    for ancestor in list(button.iter_ancestors())[:10]:
        if ancestor.text_size > MAX_PROMPT_SIZE or ancestor.tag == "article":
            return None
        if is_dialog(ancestor):
            return ancestor
        paragraphs = [
            leaf.get_text()
            for leaf in ancestor.get_leaves()
            if leaf.text_size > 40 or _COOKIE_TEXT.search(leaf.get_text())
        ]
        if any(len(text) > 25 for text in paragraphs) and not any(map(is_dialog, ancestor.iter_ancestors())):
            cookie_paragraph_count = sum(bool(_COOKIE_TEXT.search(text)) for text in paragraphs)
            # If the block is the whole page, the other paragraphs are page content.
            required_count = len(paragraphs) // 2 + 1 if ancestor.tag in ("body", "main") else 1
            return (
                ancestor
                if cookie_paragraph_count >= required_count
                and (required_count > 1 or cookie_paragraph_count * 3 >= len(paragraphs))
                else None
            )
    return None


def is_dialog(node: Node) -> bool:
    return (
        node.tag == "dialog"
        or node.role in ("dialog", "alertdialog")
        or node.get_attribute("aria-modal") == "true"
    )


def _is_button(node: Node) -> bool:
    if node.tag == "input":
        return node.get_attribute("type") in ("submit", "button")
    return (
        node.tag == "button"
        or node.role == "button"
        or (node.tag == "a" and node.get_attribute("href") == "#")
    )


def _has_prompt_name(node: Node) -> bool:
    """Match by class or id, excluding a content section about consent that has such an id."""
    if (
        not node.is_block
        or node.tag in HEADING_TAGS
        or not node.name_tokens & _CONTAINER_TOKENS
        or not 0 < node.text_size < MAX_PROMPT_SIZE
    ):
        return False
    is_plain_section = node.tag == "section" and not node.get_attribute("class")
    return not is_plain_section and not any(
        descendant.tag in ("main", "article", "pre") for descendant in node.iter_blocks()
    )
