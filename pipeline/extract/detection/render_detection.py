"""Detect incomplete content and report reasons to render, reasons to wait, and warnings."""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import urlsplit

from ..dom.builder import Dom
from ..dom.node import Node, make_word_set, tokenize_names
from ..markdown.inline import resolve_url
from ..raw_document import PendingReason, RawDocument
from .inline_scripts import find_script_signal, has_unanalysed_script
from .placeholders import (
    CONTENT_TOKENS,
    NON_TEXT_TOKENS,
    has_paragraph_siblings,
    is_content_placeholder,
    is_empty_container,
    is_in_content_flow,
    is_placeholder,
)
from .virtual_lists import has_virtual_list

SHORT_TEXT_SIZE = 400
"""Below this text size, any script may be about to load the main content."""
WEAK_SIGNAL_TEXT_SIZE = 800
"""Below this text size, or on a small page, a weak signal is sufficient to render.

Large pages have many idle spinners and empty containers, and are the most expensive to render.
"""
MAX_REFRESH_DELAY_SECONDS = 15

_PAYWALL_TOKENS = make_word_set("paywall regwall restricted barrier")
_APP_ROOT_IDS = make_word_set("root app __next __nuxt ___gatsby svelte application swagger-ui redoc")
_SIDEBAR_TOKENS = make_word_set("aside sidebar toc")
_TEMPLATE_EXPRESSION = re.compile(r"\{\{ ?[\w.$]+ ?\}\}")
_REFRESH_VALUE = re.compile(r"\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.I)
_WIDGET_URL = re.compile(
    r"embed|player|video|/maps|widget|captcha|doubleclick|/ads?[/.]|plugins/|forms?\b", re.I
)


def has_pending_refresh(document: RawDocument, dom: Dom) -> bool:
    """Return whether a refresh to another URL is imminent. Reloads and session-expiry refreshes are ignored."""
    values = [document.headers.get("refresh", "")] + [
        meta.get("content", "")
        for meta in dom.index.get_elements("meta")
        if dom.index.attributes[meta].get("http-equiv", "").lower() == "refresh"
        and next(meta.iterancestors("noscript"), None) is None
    ]
    matches = filter(None, map(_REFRESH_VALUE.match, values))
    return any(
        int(match[1]) <= MAX_REFRESH_DELAY_SECONDS
        and resolve_url(document.url, match[2]) not in (None, document.url)
        for match in matches
    )


class RenderSignals:
    """Signals of incomplete content in the main region of a page, after boilerplate removal."""

    def __init__(self, document: RawDocument, dom: Dom, region: Node, external_scripts: list[str]) -> None:
        self.external_scripts = external_scripts
        self.document = document
        self.dom = dom
        self.region = region
        self.nodes = list(dom.body.iter_nodes(lambda node: node.tag not in ("button", "a", "pre", "code")))
        self.placeholders = [node for node in self.nodes if is_placeholder(node)]
        self.text_size = dom.body.text_size - sum(
            node.text_size for node in self.placeholders if node.is_leaf and node.text_size <= 60
        )
        self.uses_weak_signals = (
            self.text_size < WEAK_SIGNAL_TEXT_SIZE or dom.is_small
        ) and not dom.has_revealed_content

    def get_render_reason(self) -> PendingReason | None:
        if any(self._iter_content_frames()):
            return "content frame"
        if (
            any(
                "shadowrootmode" in template.attrib and next(template.iter("slot"), None) is not None
                for template in self.dom.index.get_elements("template")
            )
            and self.uses_weak_signals
        ):
            return "shadow DOM"
        if not self.dom.has_scripts:
            return None
        if self.text_size < SHORT_TEXT_SIZE:
            return "little text"
        if self.dom.has_revealed_content:
            return None
        if self.dom.has_streamed_content:
            return "streamed text"
        return (
            self.get_wait_reason()
            or find_script_signal(
                self.dom, self.nodes, self.external_scripts, uses_weak_signals=self.uses_weak_signals
            )
            or self._get_markup_signal()
            or ("virtual list" if has_virtual_list(self.nodes) else None)
        )

    def get_wait_reason(self) -> PendingReason | None:
        return (
            "placeholder"
            if any(self._iter_pending_placeholders())
            else "empty app"
            if self.has_empty_app_root(SHORT_TEXT_SIZE)
            else None
        )

    def has_empty_app_root(self, max_text_size: int) -> bool:
        """Return whether the app root is empty, and the other text is under `max_text_size` or is a modal over it."""
        return self.text_size < 2 * WEAK_SIGNAL_TEXT_SIZE and any(
            (
                self.text_size < max_text_size
                or node.get_attribute("aria-hidden") == "true"
                or "inert" in node.attrs
            )
            and is_empty_container(node)
            for node in self.nodes
            if node.tag == "main" or node.get_attribute("id") in _APP_ROOT_IDS
        )

    def collect_warnings(self, is_paywalled: bool) -> list[str]:
        conditions = {
            "still_loading": bool(self.get_wait_reason())
            and (self.document.rendered or self.dom.has_scripts),
            "unread_frame": any(self._iter_content_frames()),
            "virtual_list": has_virtual_list(self.nodes),
            "formula_lost": any(node.tag == "math" and not node.text_size for node in self.nodes),
            "paywall": is_paywalled
            and self.text_size < 5 * WEAK_SIGNAL_TEXT_SIZE
            and any(node.text_size and node.name_tokens & _PAYWALL_TOKENS for node in self.dom.nodes),
            "truncated": self.dom.is_truncated,
        }
        return [name for name, is_present in conditions.items() if is_present]

    def _iter_pending_placeholders(self) -> Iterator[Node]:
        """Yield placeholders for text content. Long pages often keep an idle spinner for a later action."""
        for node in self.placeholders:
            if node.is_within(self.region):
                if self.uses_weak_signals or is_content_placeholder(node):
                    yield node
            elif self.dom.is_small or (
                self.uses_weak_signals and (node.text_size or self.region.text_size < SHORT_TEXT_SIZE)
            ):
                yield node

    def _iter_content_frames(self) -> Iterator[Node]:
        """Yield frames that may contain text, excluding adverts, trackers, players and other widgets."""
        hostname = urlsplit(self.document.url).hostname
        for node in self.nodes:
            if (
                node.tag not in ("iframe", "frame")
                or _is_small_frame(node)
                or node.name_tokens & NON_TEXT_TOKENS
            ):
                continue
            url = (
                resolve_url(self.document.url, node.get_attribute("src"))
                if node.get_attribute("src")
                else None
            )
            if "srcdoc" in node.attrs:
                yield node
            elif url:
                is_same_host = urlsplit(url).hostname == hostname
                is_widget = "allowfullscreen" in node.attrs or _WIDGET_URL.search(url)
                if (is_same_host and self.text_size < SHORT_TEXT_SIZE) or (
                    not is_widget and (is_same_host or self.uses_weak_signals)
                ):
                    yield node

    @cached_property
    def _has_unanalysed_script(self) -> bool:
        return has_unanalysed_script(self.dom)

    def _get_markup_signal(self) -> PendingReason | None:
        for node in self.nodes:
            is_custom_element = "-" in node.tag
            if self.uses_weak_signals and is_custom_element:
                return "custom element"
            if (
                self.uses_weak_signals
                and node.is_leaf
                and node.is_block
                and node.tag != "pre"
                and any(
                    isinstance(child, str) and _TEMPLATE_EXPRESSION.search(child) for child in node.children
                )
            ):
                return "template"
            if node.text_size or not is_empty_container(node):
                continue
            if (
                node.tag == "main"
                or node.get_attribute("id") in _APP_ROOT_IDS
                or node.get_attribute("hx-trigger") in ("load", "revealed")
            ):
                return "empty container"
            if (
                self.uses_weak_signals
                and node.is_block
                and (
                    node.get_attribute("id")
                    or node.tag in ("article", "section", "tbody")
                    or node.name_tokens & CONTENT_TOKENS
                )
                and node.name_tokens.isdisjoint(_SIDEBAR_TOKENS)
                and self._has_unanalysed_script
                and not _had_boilerplate(node)
            ):
                return "empty container"
            if (
                node.get_attribute("id") in CONTENT_TOKENS
                and node.get_attribute("id") != "comments"
                and is_in_content_flow(node)
            ):
                return "empty container"
            if (
                is_custom_element
                and tokenize_names(node.tag) & CONTENT_TOKENS
                and has_paragraph_siblings(node)
            ):
                return "custom element"
        return None


def _had_boilerplate(node: Node) -> bool:
    """Return whether `node` is empty only because its text was removed."""
    return any(
        isinstance(child, Node)
        and (bool(child.get_raw_text().strip()) if child.is_removed else _had_boilerplate(child))
        for child in node.children
    )


def _is_small_frame(frame: Node) -> bool:
    dimensions = [
        frame.get_attribute("width"),
        frame.get_attribute("height"),
        *re.findall(r"(?<!-)(?:width|height): ?(\w+)", frame.get_attribute("style")),
    ]
    return any(re.fullmatch(r"[0-9]{1,2}(px)?", size) for size in dimensions)
