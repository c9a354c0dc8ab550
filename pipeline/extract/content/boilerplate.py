"""Remove boilerplate around the main content: menus, banners, promotions and controls."""

import re
from collections import Counter
from itertools import islice

from ..dom.builder import Dom
from ..dom.node import (
    ANONYMOUS_BLOCK_TAG,
    HEADING_TAGS,
    PRICE_PATTERN,
    Node,
    is_in_sentence,
    is_note,
    make_word_set,
    tokenize_names,
)
from .consent import CONSENT_TOKENS, is_dialog, remove_consent_prompts

_BOILERPLATE_TAGS = make_word_set("nav search")
_BOILERPLATE_ROLES = make_word_set(
    "navigation banner contentinfo complementary search menu menubar toolbar tooltip"
)
_FOOTNOTE_TOKENS = make_word_set("footnote footnotes sidenote endnotes")
_COMMENT_TOKENS = make_word_set("comments comment commentlist disqus respond")
_READER_TOKENS = make_word_set("author user username avatar reply respond")
_STRONG_TOKENS = (
    CONSENT_TOKENS
    | _COMMENT_TOKENS
    | make_word_set(
        "nav navbar navigation navbox subnav topnav sidenav megamenu submenu breadcrumb breadcrumbs pagination "
        "pager footer topbar toolbar sidebar toc sharedaddy newsletter related recommendations ad ads advert "
        "advertisement outbrain taboola popup popover tooltip flyout minicart author modal filters facets"
    )
)
_WEAK_TOKENS = make_word_set(
    "menu masthead share sharing social subscribe signup recommended sponsored promo drawer dropdown skip "
    "login feedback facet filter tags byline meta noprint cta paywall"
)
"""These tokens mark boilerplate only on a block with no long paragraph, code block or table."""
_PROSELESS_TOKENS = make_word_set(
    "ad ads advert advertisement toc nav navigation toolbar filters facets pagination"
)
"""What these name has no paragraphs, so on a block that consists of paragraphs they mean something else."""
_BOILERPLATE_TOKENS = _STRONG_TOKENS | _WEAK_TOKENS
_SECTION_CLASS = re.compile(r"section|(section )?level\d( .*)?")


def is_main_landmark(node: Node) -> bool:
    return node.tag == "main" or node.role == "main"


def remove_boilerplate(dom: Dom, heading: Node | None, posts: set[Node]) -> list[Node]:
    """Remove nodes marked as boilerplate unless they contain the content, since layouts misuse tags and names.

    Return the blocks that were removed only for their names, which the classifier may restore.
    """
    body = dom.body
    remove_consent_prompts(dom)
    content_roots = [
        node
        for node in body.iter_blocks()
        if node.text_size and (is_main_landmark(node) or node.get_attribute("itemprop") == "articleBody")
    ]
    protected = {
        ancestor for node in (body, *content_roots, *posts) for ancestor in (node, *node.iter_ancestors())
    }
    heading_path = {heading, *heading.iter_ancestors()} if heading else set[Node]()
    total_size = body.non_link_size
    for node in body.iter_nodes(lambda node: node not in posts):
        contains_content = node in protected or (
            node in heading_path and node.non_link_size > total_size * 0.4
        )
        if not contains_content and is_semantic_boilerplate(node):
            node.remove_subtree()
    _remove_pagination(dom)
    total_size = body.non_link_size
    candidates: set[Node] = set()
    retained = posts | {node for node in body.iter_blocks() if _is_index_page_toc(node, body)}
    for node in body.iter_nodes(lambda node: node not in retained and node not in candidates):
        if (
            node.name_tokens.isdisjoint(_BOILERPLATE_TOKENS)
            and node.tag != "form"
            and "aria-hidden" not in node.attrs
        ):
            continue
        if (
            node in protected
            or node in retained
            or (
                node.non_link_size > total_size * (0.2 if node in heading_path else 0.6)
                and not _is_teaser_sidebar(node, heading)
            )
        ):
            continue
        if (
            dom.is_small
            and any(ancestor.name_tokens & _COMMENT_TOKENS for ancestor in (node, *node.iter_ancestors()))
            and node.tag != "form"
        ):
            continue  # A small page has few comments, and they may be replies that belong to the content.
        if (
            _is_decorative(node, dom)
            or _has_boilerplate_name(node)
            or (node.tag == "form" and node.non_link_size < min(500, total_size * 0.2))
        ):
            candidates.add(node)
    # Blocks that share a class and together contain much of the text are list entries, so keep them.
    size_by_class = Counter[str]()
    for node in candidates:
        size_by_class[node.get_attribute("class")] += (
            node.text_size if node.name_tokens.isdisjoint(_STRONG_TOKENS) else 0
        )
    max_class_size = body.text_size * 0.3
    removed = [
        node
        for node in candidates - _find_misnamed_content(body, heading, candidates)
        if not node.get_attribute("class")
        or size_by_class[node.get_attribute("class")] - node.text_size <= max_class_size
    ]
    for node in removed:
        node.remove_subtree()
    return [node for node in removed if node.is_block and node.text_size and "aria-hidden" not in node.attrs]


def _is_teaser_sidebar(node: Node, heading: Node | None) -> bool:
    """Return whether `node` is a sidebar of teasers beside the column that has `heading` and a short text."""
    column = heading.parent if heading else None
    if not (heading and column and column.parent is node.parent and "sidebar" in node.name_tokens):
        return False
    if column is node or column.tag == "header" or column.non_link_size - heading.text_size < 100:
        return False
    return sum(leaf.tag in HEADING_TAGS and not leaf.non_link_size for leaf in node.get_leaves()) > 2


def _find_misnamed_content(body: Node, heading: Node | None, candidates: set[Node]) -> set[Node]:
    """Return the `candidates` that are the article, although their names suggest boilerplate."""
    articles = {node for node in candidates if _consists_of_paragraphs(node)}
    if not articles:
        return _find_commentary(body, candidates)
    misnamed = {node for node in articles if node.name_tokens & _STRONG_TOKENS <= _PROSELESS_TOKENS}
    # The first paragraphs after the main heading are the article, whatever their container is called.
    is_after_heading = False
    for node in body.iter_nodes(lambda node: not node.is_leaf and node not in candidates):
        is_after_heading = is_after_heading or bool(
            heading and node in candidates and heading.is_within(node)
        )
        is_after_heading |= node is heading
        if is_after_heading and node in articles:
            name = node.get_attribute("class")
            return misnamed | {
                other for other in articles if other is node or other.get_attribute("class") == name != ""
            }
        if is_after_heading and node.is_leaf and node.is_prose and node not in candidates:
            break
    return misnamed


def _find_commentary(body: Node, candidates: set[Node]) -> set[Node]:
    """Return the comments if they name no author and are the page's only prose, as in a live report."""
    blocks = [node for node in candidates if node.name_tokens & _COMMENT_TOKENS]
    if sum(node.non_link_size for node in blocks) < 1000 or any(
        node.name_tokens & _READER_TOKENS for block in blocks for node in block.iter_nodes()
    ):
        return set()
    remaining = body.iter_nodes(lambda node: not node.is_leaf and node not in candidates)
    prose_size = sum(node.non_link_size for node in remaining if node.is_leaf and node.is_prose)
    return set(blocks) if prose_size < 200 else set()


def _consists_of_paragraphs(node: Node) -> bool:
    """Return False for comments and teasers, which have one container for each paragraph or two."""
    paragraphs = [leaf for leaf in node.get_leaves() if leaf.is_prose]
    size_by_parent = Counter[Node | None]()
    for paragraph in paragraphs:
        size_by_parent[paragraph.parent] += paragraph.non_link_size
    return len(paragraphs) > 1 and max(size_by_parent.values()) > node.text_size * 0.7


def _remove_pagination(dom: Dom) -> None:
    """Remove the next, previous and parent links of a documentation page."""
    for link in dom.nodes:
        if link.tag == "a" and link.get_attribute("accesskey").lower() in ("n", "p", "u") and link.parent:
            ancestors = list(islice(link.iter_ancestors(), 4))
            pagination = next((ancestor for ancestor in ancestors if ancestor.tag == "table"), ancestors[0])
            if (
                pagination.text_size < 250
                and pagination.parent
                and not any(block.tag in HEADING_TAGS for block in pagination.iter_blocks())
            ):
                pagination.remove_subtree()


def _is_index_page_toc(node: Node, body: Node) -> bool:
    """Return whether `node` is a table of contents that links to other pages, on a page with little other text."""
    if "toc" not in node.name_tokens or node.text_size * 5 < body.text_size or body.non_link_size > 1000:
        return False
    hrefs = [descendant.get_attribute("href") for descendant in node.iter_nodes() if descendant.tag == "a"]
    return sum(link.startswith("#") for link in hrefs) * 2 < len(hrefs)


def is_semantic_boilerplate(node: Node) -> bool:
    tag = node.tag
    if tag == "footer":
        is_attribution = node.parent is not None and node.parent.tag in ("blockquote", "figure")
        return not is_attribution and not any(
            descendant.name_tokens & _FOOTNOTE_TOKENS for descendant in node.iter_blocks()
        )
    if tag in _BOILERPLATE_TAGS or node.role in _BOILERPLATE_ROLES or is_dialog(node):
        return True
    if tag == "header":
        return not any(
            is_main_landmark(ancestor) or ancestor.tag in ("article", "section")
            for ancestor in node.iter_ancestors()
        ) and (
            node.link_size * 3 > node.text_size
            or any(descendant.tag in ("nav", "form") for descendant in node.iter_blocks())
        )
    if tag == "aside":
        return not _is_content_aside(node)
    if tag == "button" or node.role == "button" or "copybutton" in node.name_tokens:
        return _is_ui_control(node)
    return False


def _is_content_aside(aside: Node) -> bool:
    if is_note(aside) or aside.name_tokens & _FOOTNOTE_TOKENS or "quote" in aside.name_tokens:
        return True
    is_inline_aside = (
        aside.parent is not None and aside.parent.tag != "body" and aside.link_size * 4 < aside.text_size
    )
    return (
        is_inline_aside
        and aside.parent is not None
        and any(isinstance(sibling, Node) and sibling.tag == "p" for sibling in aside.parent.children[:50])
    )


def _is_ui_control(button: Node) -> bool:
    """Return False for a button that is a heading, a question, a tab label or a word in a sentence."""
    parent = button.parent or button
    if parent.tag in HEADING_TAGS or parent.tag == "dt":
        return parent.text_size > button.text_size
    if button.role == "tab" or (parent.tag == "p" and parent.text_size > button.text_size + 30):
        return False
    is_question = "aria-expanded" in button.attrs and button.get_text().endswith(("?", "？"))
    if is_question or button.tag == "summary" or is_in_sentence(button):
        return False
    return button.text_size < (12 if "aria-expanded" in button.attrs else 25) and button.is_leaf


def _is_decorative(node: Node, dom: Dom) -> bool:
    """Return whether `node` is `aria-hidden`, except a number (such as a price) with a screen reader variant."""
    if node.get_attribute("aria-hidden") != "true" or (node.is_block and not 0 < node.text_size < 40):
        return False
    if node.parent and node.parent.tag == "td" and node.parent.text_size == node.text_size < 4:
        return False  # A check mark is the only content of the cell.
    text = node.get_text()
    has_accessible_variant = PRICE_PATTERN.search(text) or not dom.screen_reader_parents.isdisjoint(
        islice(node.iter_ancestors(), 2)
    )
    return not (has_accessible_variant and any(map(str.isdigit, text)))


def _has_boilerplate_name(node: Node) -> bool:
    has_strong_token = not _STRONG_TOKENS.isdisjoint(node.name_tokens)
    if not has_strong_token and _WEAK_TOKENS.isdisjoint(node.name_tokens):
        return False
    parent = node.parent or node
    if node.tag in HEADING_TAGS or node.tag in ("pre", "code", "table", "td", "th", "tr", "dt"):
        return False
    if not node.is_block:
        return (
            parent.text_size < node.text_size + 30
            and parent.tag not in HEADING_TAGS
            and parent.tag not in ("td", "th", "dt")
            and not is_in_sentence(node)
        )
    if not has_strong_token and any(
        leaf.non_link_size > 120 or leaf.tag in ("pre", "th") for leaf in node.get_leaves()
    ):
        return False
    return not _has_heading_derived_id(node) and not _has_text_derived_id(node)


def _has_heading_derived_id(node: Node) -> bool:
    """Documentation derives a section's id from its heading or term, which may mention menus, cookies or comments."""
    heading = _find_leading_heading(node)
    if (
        not heading
        or node.link_size * 2 > node.text_size
        or not _BOILERPLATE_TOKENS.isdisjoint(tokenize_names(node.get_attribute("class")))
    ):
        return False
    if not tokenize_names(node.get_attribute("id")) & _BOILERPLATE_TOKENS <= tokenize_names(
        heading.get_text().lower()
    ):
        return False
    parent = node.parent or node
    if heading.tag not in HEADING_TAGS or _SECTION_CLASS.fullmatch(node.get_attribute("class")):
        return True
    return (parent.tag in ("section", "article") and not node.get_attribute("class")) or any(
        sibling.get_attribute("id")
        and sibling.name_tokens.isdisjoint(_BOILERPLATE_TOKENS)
        and (sibling.tag, sibling.get_attribute("class"), (_find_leading_heading(sibling) or sibling).tag)
        == (node.tag, node.get_attribute("class"), heading.tag)
        for sibling in parent.children[:50]
        if isinstance(sibling, Node)
    )


def _find_leading_heading(node: Node) -> Node | None:
    """Return the heading, or the term in code or bold, at the start of `node`."""
    heading = next((child for child in node.get_child_nodes()[:3] if child.tag != ANONYMOUS_BLOCK_TAG), None)
    if heading and heading.tag in HEADING_TAGS:
        return heading
    first = next(
        (descendant for descendant in islice(node.iter_nodes(), 1, 4) if not descendant.is_block), None
    )
    return first if first and first.tag in ("code", "b", "strong") and first.text_size < 30 else None


def _has_text_derived_id(node: Node) -> bool:
    """A long id that repeats words of the block, such as `operation-post-user-login`, does not indicate a role."""
    id_tokens, class_tokens = (
        tokenize_names(node.get_attribute("id")),
        tokenize_names(node.get_attribute("class")),
    )
    if len(id_tokens) < 3 or class_tokens & _BOILERPLATE_TOKENS or node.text_size > 2000:
        return False
    return id_tokens & _BOILERPLATE_TOKENS <= tokenize_names(_get_context_text(node).lower())


def _get_context_text(node: Node) -> str:
    """Return the text of `node` and of the first-child headings of its nearest ancestors."""
    first_children = [ancestor.children[0] for ancestor in list(node.iter_ancestors())[:5]]
    headings = [
        first.get_text() for first in first_children if isinstance(first, Node) and first.tag in HEADING_TAGS
    ]
    return " ".join([node.get_text(), *headings])
