"""Extract forum threads: the content is the posts, each under its byline, with replies quoted."""

import re

from ..dom.builder import Dom
from ..dom.node import ATOMIC_TAGS, HEADING_TAGS, Node, make_word_set
from .consent import CONSENT_TOKENS
from .post_cleanup import clean_post_body
from .post_quotes import shorten_repeated_quotes
from .post_search import PERIPHERAL_TAGS, SIDEBAR_TOKENS, find_posts
from .posts import Post

_FORUM_TYPES = make_word_set("DiscussionForumPosting QAPage")
_FORUM_URL = re.compile(
    r"forum|thread|topic[/.=]|discuss|/(t|questions|comments)/|/(issues|pull)/\d|/item\?", re.I
)
_MAX_OPENING_SIZE = 1500
"""More prose than this outside the posts may be an article."""
_MAX_QUOTE_DEPTH = 10
"""Deeper replies are quoted at this depth, which leaves the Markdown writer room for their lists."""


def find_thread_posts(body: Node, url: str, schema_types: frozenset[str]) -> list[Post]:
    """Return the posts if they are the page's main content. Comments under an article are not."""
    posts = find_posts(body)
    return posts if posts and _is_main_content(body, url, schema_types, posts) else []


def _is_main_content(body: Node, url: str, schema_types: frozenset[str], posts: list[Post]) -> bool:
    containers = {post.container for post in posts}
    total_size = sum(post.body.non_link_size for post in posts)
    posts = [post for post in posts if not post.is_comment]
    # The nearest author of an FAQ entry or a testimonial is that of the article around it.
    if posts[0].container.non_link_size > max(
        2 * _MAX_OPENING_SIZE, 3 * total_size
    ) and not _FORUM_URL.search(url):
        return False
    is_declared_forum = bool(schema_types & _FORUM_TYPES) or any(
        node.get_attribute("itemtype").rpartition("/")[2] in _FORUM_TYPES for node in body.iter_blocks()
    )
    if is_declared_forum:
        return True
    if (
        posts[0].body.non_link_size > 400
        and any(node.tag == "h1" for node in posts[0].container.iter_blocks())
        and not _FORUM_URL.search(url)
    ):
        return False
    outer_nodes = body.iter_nodes(
        lambda node: (
            not node.is_leaf
            and node not in containers
            and node.tag not in PERIPHERAL_TAGS
            and not node.name_tokens & CONSENT_TOKENS
        )
    )
    other_leaves = [node for node in outer_nodes if node.is_leaf and node not in containers]
    paragraph_size = sum(node.non_link_size for node in other_leaves if node.non_link_size > 80)
    post_size = sum(post.body.non_link_size for post in posts)
    if _FORUM_URL.search(url):
        return len(posts) > 1 and paragraph_size < max(_MAX_OPENING_SIZE, post_size // 2)
    if paragraph_size < min(_MAX_OPENING_SIZE, post_size) and _is_member_discussion(posts, schema_types):
        return True
    teaser_count = sum(
        any(node.tag in HEADING_TAGS and node.link_size for node in post.container.iter_blocks())
        for post in posts
    )
    return (
        len(posts) > 1
        and paragraph_size < 400
        and sum(node.text_size for node in other_leaves) < max(post_size // 2, 400)
        and teaser_count * 2 < len(posts)
    )


def _is_member_discussion(posts: list[Post], schema_types: frozenset[str]) -> bool:
    """Return whether members reply to each other, as on a link aggregator, under a text that is not an article."""
    return (
        not any("Article" in name or "BlogPosting" in name for name in schema_types)
        and any(post.depth for post in posts)
        and sum(post.has_profile_link for post in posts) * 2 > len(posts)
    )


def build_thread_nodes(dom: Dom, heading: Node | None, posts: list[Post]) -> list[Node]:
    """Return the opening text, then each post's byline and body. A reply is quoted under its parent."""
    containers = {post.container for post in posts}
    ancestors = {ancestor for container in containers for ancestor in container.iter_ancestors()}

    def is_atomic(node: Node) -> bool:
        return node in containers or (node not in ancestors and (node.is_leaf or node.tag in ATOMIC_TAGS))

    def is_sidebar(node: Node) -> bool:
        return bool(node.name_tokens & SIDEBAR_TOKENS) and node not in ancestors

    blocks = [
        node
        for node in dom.body.iter_nodes(lambda node: not is_atomic(node) and not is_sidebar(node))
        if is_atomic(node) or node is heading
    ]
    post_indexes = [index for index, node in enumerate(blocks) if node in containers] or [0]
    start = blocks.index(heading) if heading and heading in blocks else 0 if dom.is_small else post_indexes[0]
    leading_blocks = _select_opening_blocks(blocks[start : post_indexes[0]])
    trailing_blocks = [
        node for node in blocks[post_indexes[-1] + 1 :] if dom.is_small and _is_text_block(node)
    ]
    for post in reversed(posts):
        clean_post_body(post.body, post.byline_nodes)
        post.body.remove_subtree()
    shorten_repeated_quotes([post.body for post in posts])
    return leading_blocks + _build_post_nodes(posts, 0) + trailing_blocks


def _select_opening_blocks(blocks: list[Node]) -> list[Node]:
    """Return the text blocks, and the headings, lists and links between two paragraphs of the same parent."""
    paragraph_indexes: dict[Node | None, list[int]] = {}
    for index, node in enumerate(blocks):
        if node.tag == "p" and node.is_prose:
            paragraph_indexes.setdefault(node.parent, []).append(index)
    return [
        node
        for index, node in enumerate(blocks)
        if _is_text_block(node)
        or ((indexes := paragraph_indexes.get(node.parent)) and indexes[0] < index < indexes[-1])
    ]


def _build_post_nodes(posts: list[Post], depth: int) -> list[Node]:
    """Return the posts at `depth`, each followed by one quote for each of its replies."""
    branches: list[list[Post]] = []
    for post in posts:
        if branches and post.depth > depth and depth < _MAX_QUOTE_DEPTH:
            branches[-1].append(post)
        else:
            branches.append([post])
    nodes: list[Node] = []
    for post, *replies in branches:
        reply_nodes = _build_post_nodes(replies, depth + 1)
        if depth == 0:
            nodes += [post.build_byline(), post.body, *reply_nodes]
        else:
            # The body is marked as removed from the page, so a parent node would skip it.
            body = _build_block(
                "div",
                [child for child in post.body.children if isinstance(child, str) or not child.is_removed],
            )
            nodes.append(_build_block("blockquote", [post.build_byline(), body, *reply_nodes]))
    return nodes


def _build_block(tag: str, children: list[Node | str]) -> Node:
    block = Node(tag, {}, None)
    block.children = children
    block.finalize_children()
    return block


def _is_text_block(node: Node) -> bool:
    return (node.tag in ("p", "pre") or node.non_link_size > 80) and node.non_link_size > node.link_size
