"""Parse HTML into a tree of the visible elements."""

import re
from dataclasses import dataclass, field

from lxml.html import HtmlElement

from ..element_index import ElementIndex
from ..raw_document import RawDocument, get_media_type
from .code import CODE_TAGS, detect_language, extract_code_text, is_code_block
from .footnotes import has_footnotes
from .formulas import FORMULA_TAGS, FORMULA_TOKENS, extract_formula
from .images import resolve_image_sources
from .node import STRUCK_ATTRIBUTE, Node, compute_text_size, make_word_set, tokenize_names
from .styles import PageStyles
from .tabs import is_tab_bar
from .tree import parse_tree
from .visibility import Visibility, has_non_visual_class

MAX_SMALL_PAGE_ELEMENTS = 200
MAX_DEPTH = 120
"""Deeper elements are flattened into a sequence of paragraphs, which keeps every later step linear."""

_MIN_DOMINANT_SIZE = 2000
_MIN_BODY_COLOR_SIZE = 500
_IGNORED_TAGS = make_word_set(
    "applet area audio base canvas datalist link map meta noembed noframes optgroup option rp source style svg "
    "title video wbr"
)
_NAVIGATION_TAGS = make_word_set("nav footer header")
_OPAQUE_TAGS = make_word_set("embed frame iframe input object select textarea")
_CHECK_MARK_TOKENS = make_word_set("check checkmark tick")
_CROSS_MARK_TOKENS = make_word_set("cross times xmark x")
_METADATA_TAGS = make_word_set("base link meta noscript script style template title")
_PERMALINK = re.compile(r"[#¶§🔗◆⚓↩↑\ufe0e\uf0c1]+")
_SCRIPT_TYPE = re.compile(r"|module|.*(java|ecma)script|text/babel", re.I)


@dataclass(slots=True)
class Dom:
    root: HtmlElement
    """The parsed lxml tree, used for metadata."""
    index: ElementIndex
    body: Node
    is_small: bool
    """The page has too few elements to contain the menus, teasers and idle widgets of a large site."""
    nodes: list[Node] = field(default_factory=list[Node])
    """Every visible element, in document order."""
    screen_reader_parents: set[Node] = field(default_factory=set[Node])
    """The parents of screen-reader-only elements."""
    inline_scripts: list[str] = field(default_factory=list[str])
    has_scripts: bool = False
    has_revealed_content: bool = False
    """The full text was served, but hidden until scripts run, and the builder included it."""
    has_streamed_content: bool = False
    """Text was streamed out of order, for React's inline scripts to insert."""
    doubtful_parents: list[Node] = field(default_factory=list[Node])
    """The parents of text that a script may show or that another element may cover. Only rendering can tell."""
    has_consent_prompt: bool = False
    is_truncated: bool = False
    """The parser reached a resource limit before the end of the document."""


def parse_html(html: str, rendered: bool, document: RawDocument | None = None) -> Dom:
    """`document` supplies the external stylesheets. Raises `MissingSubresourcesError` if it lacks any."""
    is_xhtml = document is not None and get_media_type(document.headers).endswith("xml")
    root, is_truncated = parse_tree(html, repairs_nesting=not (rendered or is_xhtml))
    resolve_image_sources(root)
    builder = _DomBuilder(root, rendered, document, set())
    dom = builder.dom
    is_last_attempt = rendered or document is None or document.is_final
    min_dominant_size = max(_MIN_DOMINANT_SIZE, 2 * dom.body.non_link_size)
    if not rendered and (hidden_content := _find_hidden_content(builder.hidden_elements, dom)):
        dom = _DomBuilder(root, rendered, document, hidden_content).dom
        dom.has_revealed_content = True
    elif len(sizes := builder.visibility.body_color_sizes) > 3 and sum(sizes) > _MIN_BODY_COLOR_SIZE:
        # No page hides its running text like this. The sheet with the background of its column is missing.
        dom = _DomBuilder(root, rendered, document, set(), ignores_body_colors=True).dom
    elif is_last_attempt:
        # If most of the text appears hidden, it is more likely an article that the model misjudged.
        doubtful = set[HtmlElement]() if rendered else set(builder.visibility.doubtful_elements)
        dominant = {
            item for size, item in builder.hidden_elements if size > min_dominant_size and item in doubtful
        }
        is_unreadable = builder.visibility.unreadable_size > min_dominant_size
        if dominant or is_unreadable:
            dom = _DomBuilder(root, rendered, document, dominant, ignores_text_style=is_unreadable).dom
    dom.is_truncated = is_truncated
    return dom


def _is_small_page(index: ElementIndex, rendered: bool) -> bool:
    """`snapshot.js` omits scripts, SVG contents and hidden menus, and states the page's count on the root."""
    element_count = index.root.get("element-count", "")
    if rendered and element_count.isdecimal() and int(element_count) > MAX_SMALL_PAGE_ELEMENTS:
        return False
    return len(index.attributes) <= MAX_SMALL_PAGE_ELEMENTS


def _find_hidden_content(hidden_elements: list[tuple[int, HtmlElement]], dom: Dom) -> set[HtmlElement]:
    """Return the elements with the page's full text if it is in `<noscript>` or hidden until scripts start."""
    noscripts = dom.index.get_elements("noscript")
    texts = [paragraph.text_content() for noscript in noscripts for paragraph in noscript.iter("p")]
    if sum(compute_text_size(text) for text in texts if "javascript" not in text.lower()) > max(
        300, dom.body.text_size
    ):
        return set(noscripts)
    if (dom.body.text_size and not dom.has_scripts) or any(
        node.tag in ("h1", "main") and node.text_size for node in dom.nodes
    ):
        return set()
    candidates = [
        (size, element)
        for size, element in hidden_elements
        if size > max(3000, 4 * dom.body.non_link_size)
        and ("visibility" in element.get("style", "") or next(element.iter("h1", "main"), None) is not None)
    ]
    return {max(candidates, key=lambda candidate: candidate[0])[1]} if candidates else set()


class _DomBuilder:
    def __init__(
        self,
        root: HtmlElement,
        rendered: bool,
        document: RawDocument | None,
        forced_visible: set[HtmlElement],
        *,
        ignores_text_style: bool = False,
        ignores_body_colors: bool = False,
    ) -> None:
        self.forced_visible = forced_visible
        self.doubt_count = 0
        self.hidden_elements: list[tuple[int, HtmlElement]] = []
        index = ElementIndex(root)
        self.dom = Dom(
            root,
            index,
            Node("body", {}, None),
            is_small=_is_small_page(index, rendered),
        )
        for script in index.get_elements("script"):
            if _SCRIPT_TYPE.fullmatch(script.get("type", "").strip()):
                self.dom.has_scripts = True
                self.dom.inline_scripts.append(script.text or "")
        for body in index.get_elements("body"):
            self.dom.inline_scripts += filter(None, [body.get("onload")])
        self.dom.has_scripts = self.dom.has_scripts or bool(self.dom.inline_scripts)
        self.attributes = index.attributes
        self.styles = PageStyles(index, rendered, document)
        self.visibility = Visibility(index, self.styles, rendered, self.dom.has_scripts, self.dom.is_small)
        self.visibility.ignores_text_style = ignores_text_style
        self.visibility.ignores_body_colors = ignores_body_colors
        for element in forced_visible:
            self.visibility.reveal_element(element)
        self.add_children(self.dom.body, root, 0)
        self.dom.body.finalize_children()

    def add_children(self, node: Node, element: HtmlElement, depth: int) -> None:
        shows_text = self.visibility.shows_text(element)
        doubtful_elements = self.visibility.doubtful_elements
        if len(doubtful_elements) > self.doubt_count:
            self.record_doubt(node)
        if text := element.text:
            node.children.append(text if shows_text else _keep_separator(text))
        for child in element:
            self.add_element(node, child, depth + 1)
            if len(doubtful_elements) > self.doubt_count:
                self.record_doubt(node)
            if text := child.tail:
                node.children.append(text if shows_text else _keep_separator(text))

    def record_doubt(self, parent: Node) -> None:
        """Attribute to `parent` the doubtful elements that `visibility` found since the last call."""
        self.doubt_count = len(self.visibility.doubtful_elements)
        self.dom.doubtful_parents.append(parent)

    def add_element(self, parent: Node, element: HtmlElement, depth: int) -> None:
        tag = str(element.tag)
        if tag in ("svg", "img", "i", "input") and (label := _get_cell_icon_label(element, parent)):
            hidden = self.visibility.is_hidden(element)
            parent.children.append("" if hidden else label)
            return
        if tag in _IGNORED_TAGS:
            return
        attrs = self.attributes[element]
        if tag == "template" or tag == "noscript":
            if element in self.forced_visible or "shadowrootmode" in attrs:
                self.add_children(parent, element, depth)
            return
        if tag == "head" or tag == "body":
            # Unknown elements at the start of a page are parsed into its head. A hidden body is only waiting
            # for fonts or scripts.
            self.add_children(parent, element, depth)
            return
        node = Node(tag, attrs, parent)
        if "hidden" in attrs and node.get_attribute("id").startswith("S:"):
            self.dom.has_streamed_content = self.dom.has_streamed_content or len(element.text_content()) > 200
        elif tag != "script" and self.visibility.is_hidden(element) and element not in self.forced_visible:
            if has_non_visual_class(node):
                self.dom.screen_reader_parents.add(parent)
            self.hidden_elements += [(len(element.text_content()), element)] if len(element) else []
            return
        if (tag in _NAVIGATION_TAGS or node.role == "navigation") and _is_navigation_only(element):
            return
        if (tag in FORMULA_TAGS or not FORMULA_TOKENS.isdisjoint(node.name_tokens)) and (
            formula := extract_formula(element, tag, attrs)
        ):
            node.tag, node.is_block = "math", formula[1]
            node.children.append(" ".join(formula[0].split()))
        elif tag == "script":
            return
        elif tag in CODE_TAGS and is_code_block(element, node):
            node.tag, node.is_block = "pre", True
            node.attrs["language"] = detect_language(element, node)
            node.children.append(extract_code_text(element, self.visibility))
        elif "readonly" in attrs and (snippet := _get_readonly_text(element)):
            node.tag, node.is_block = ("pre", True) if tag == "textarea" else ("code", False)
            node.children.append(snippet)
        self.dom.nodes.append(node)
        if tag == "img" and "emoji" in node.name_tokens and not attrs.get("alt", "").isascii():
            node.children.append(attrs["alt"])
        elif depth >= MAX_DEPTH and not node.children:
            self.add_flattened_children(node, element)
        elif not node.children and tag not in _OPAQUE_TAGS:
            self.add_children(node, element, depth)
        node.finalize_children()
        if "line-through" in self.styles.get_style(element).values.get("text-decoration-line", ""):
            for leaf in node.get_leaves():
                leaf.attrs[STRUCK_ATTRIBUTE] = ""
        if not (
            tag == "a"
            and 0 < node.text_size < 6
            and "#" in node.get_attribute("href")
            and _PERMALINK.fullmatch(node.get_text())
        ):
            is_separate = (
                not node.is_block and node.text_size and self.visibility.is_laid_out_as_block(element)
            )
            parent.children += (" ", node, " ") if is_separate else (node,)

    def add_flattened_children(self, node: Node, element: HtmlElement) -> None:
        stack: list[HtmlElement | str] = [element]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                node.children.append(item)
                continue
            descendant = Node(str(item.tag), self.attributes[item], node)
            if (
                descendant.tag in _IGNORED_TAGS
                or descendant.tag in _METADATA_TAGS
                or self.visibility.is_hidden(item)
            ):
                continue
            get_text = str if self.visibility.shows_text(item) else _keep_separator
            if descendant.tag == "pre" or (len(item) == 0 and descendant.tag not in _OPAQUE_TAGS):
                descendant.children.append(
                    extract_code_text(item, self.visibility)
                    if descendant.tag == "pre"
                    else get_text(item.text or "")
                )
                descendant.finalize_children()
                node.children.append(descendant)
                continue
            if descendant.is_block:
                node.children.append(Node("div", {}, node))
            stack += [part for child in item[::-1] for part in (get_text(child.tail or ""), child)]
            stack.append(get_text(item.text or ""))


def _keep_separator(hidden_text: str) -> str:
    return " " if hidden_text.isspace() else ""


def _get_cell_icon_label(icon: HtmlElement, parent: Node) -> str:
    """Return the label of an icon that is the only content of its cell, such as a check mark in a comparison."""
    if len(parent.children) > 1 or "td" not in (parent.tag, (parent.parent or parent).tag):
        return ""
    label = (
        _get_icon_symbol(icon)
        if icon.tag == "input"
        else (
            icon.get("alt")
            or icon.get("aria-label")
            or icon.get("title")
            or icon.findtext("title")
            or _get_icon_symbol(icon)
        )
    )
    if not 0 < len(label) < 30 or not FORMULA_TOKENS.isdisjoint(icon.get("class", "").split()):
        return ""
    cell = next(icon.iterancestors("td"), icon)
    is_only_child = cell is not icon and cell[0].getnext() is None
    return label if is_only_child and cell.text_content().strip() in ("", label.strip()) else ""


def _get_readonly_text(control: HtmlElement) -> str:
    """Return the copyable text of a read-only field. A single token (such as a URL) or a form value is excluded."""
    is_text_input = control.tag == "input" and control.get("type", "text") == "text"
    text = (
        control.text if control.tag == "textarea" else control.get("value") if is_text_input else None
    ) or ""
    in_form = next(control.iterancestors("form"), None) is not None
    return "" if in_form or len(text.split()) < 2 else text.strip("\n")


def _get_icon_symbol(icon: HtmlElement) -> str:
    if icon.tag == "input":
        is_disabled_checkbox = icon.get("type") == "checkbox" and "disabled" in icon.attrib
        return ("☑" if "checked" in icon.attrib else "☐") if is_disabled_checkbox else ""
    class_tokens = tokenize_names(icon.get("class", ""))
    return "✓" if class_tokens & _CHECK_MARK_TOKENS else "✗" if class_tokens & _CROSS_MARK_TOKENS else ""


def _is_navigation_only(element: HtmlElement) -> bool:
    """Return whether `element` is only navigation, which is skipped because it is often most of the markup."""
    parent = element.getparent()
    if (element.tag == "footer" and has_footnotes(element)) or (element.tag == "nav" and is_tab_bar(element)):
        return False
    if element.tag == "footer" and parent is not None and parent.tag in ("blockquote", "figure", "article"):
        return False
    if element.tag == "header" and (
        next(element.iterdescendants("nav"), None) is None
        or element.find(".//input[@type='password']") is not None
        or next(element.iterancestors("main", "article", "section"), None) is not None
    ):
        return False
    return next(element.iter("h1", "main", "article", "time"), None) is None
