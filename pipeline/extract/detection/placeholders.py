"""Detect placeholders for content that has not loaded: loading messages, skeletons and empty containers."""

import re

from ..dom.node import ANONYMOUS_BLOCK_TAG, HEADING_TAGS, Node, make_word_set

_LOADING_TEXT = re.compile(
    r"(still |now )?(loading|fetching|please wait|one moment|redirecting|wird geladen|lädt|laden|chargement|cargando"
    r"|carregando|caricamento|ładowanie|загрузка|завантаження|yükleniyor|laddar|جار[يٍ]? التحميل)"
    r"(\W*|(,? [\w']+){1,4} ?(\.\.\.|…))|(\w+ ){1,3}(loading|w[ie]rde?n? geladen) ?(\.\.\.|…)"
    r"|.{0,10}(読み込み中|読み込んでいます|加载中|正在加载|載入中|로딩 ?중|불러오는 중).{0,6}",
    re.I,
)
_SKELETON_TOKENS = make_word_set("skeleton shimmer spinner pulse")
_PLACEHOLDER_TOKENS = _SKELETON_TOKENS | make_word_set("loading loader placeholder")
_MEDIA_TOKENS = make_word_set(
    "img image video media thumbnail thumb photo avatar icon lazy lazyload player btn button gallery logo"
)
NON_TEXT_TOKENS = _MEDIA_TOKENS | make_word_set(
    "ad ads gpt dfp adslot advert banner slot map chart canvas captcha recaptcha error errors form modal overlay "
    "progress anchor top year clock spacer hbspt"
)
CONTENT_TOKENS = make_word_set(
    "content article main post story body replies answers comments results thread docs"
)
_CONTAINER_TAGS = make_word_set("div section main article ul ol tbody table p pre span dl")


def is_placeholder(node: Node) -> bool:
    if node.attrs.get("aria-busy") == "true":
        return node.tag not in ("button", "input", "a", "img")
    if node.text_size > 60 or node.tag in (
        "img",
        "input",
        "textarea",
        "td",
        "th",
        "code",
        "pre",
        "a",
        "button",
    ):
        return False
    if node.text_size and node.is_leaf and node.is_block:
        is_label = node.tag in HEADING_TAGS or node.tag in ("li", "dt", "summary")
        text = node.get_text()
        has_ellipsis = text.endswith(("...", "…"))
        if _LOADING_TEXT.fullmatch(text):
            return has_ellipsis or not is_label
        # Language-independent rule: a few words with an ellipsis, alone in a container that a script can
        # select.
        container = (
            node.parent
            if node.parent and node.parent.text_size == node.text_size and not node.get_attribute("id")
            else node
        )
        is_selectable = (
            container.get_attribute("id")
            or container.role == "status"
            or container.name_tokens & _PLACEHOLDER_TOKENS
        )
        return (
            has_ellipsis
            and not is_label
            and not node.link_size
            and text.count(" ") < 4
            and bool(is_selectable)
        )
    has_loading_marker = node.name_tokens & _PLACEHOLDER_TOKENS or (
        node.role == "progressbar" and "aria-valuenow" not in node.attrs
    )
    return bool(has_loading_marker) and not node.text_size and _may_contain_text(node)


def is_content_placeholder(node: Node) -> bool:
    parent = node.parent or node
    if node.get_attribute("aria-busy") == "true":
        return True
    return (
        (is_in_content_flow(node) and bool(node.text_size or node.name_tokens & _SKELETON_TOKENS))
        or node.get_attribute("id") in CONTENT_TOKENS
        or parent.get_attribute("id") in CONTENT_TOKENS
    )


def _may_contain_text(node: Node) -> bool:
    parent = node.parent or node
    return not (node.name_tokens | parent.name_tokens) & NON_TEXT_TOKENS and not any(
        descendant.tag in ("img", "iframe", "input") for descendant in node.iter_nodes()
    )


def is_empty_container(node: Node) -> bool:
    return not node.text_size and (node.tag in _CONTAINER_TAGS or "-" in node.tag) and _may_contain_text(node)


def is_in_content_flow(node: Node) -> bool:
    return (
        node.is_block
        and node.parent is not None
        and (node.parent.tag in ("main", "article") or has_paragraph_siblings(node))
    )


def has_paragraph_siblings(node: Node) -> bool:
    parent = node.parent or node
    if parent.tag == ANONYMOUS_BLOCK_TAG and not parent.text_size:
        parent = parent.parent or parent
    return not parent.is_leaf and any(
        isinstance(sibling, Node) and sibling.tag in ("p", "article") and sibling.text_size > 60
        for sibling in parent.children[:50]
    )
