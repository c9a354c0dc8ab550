"""Find the group of blocks that are the posts of a page."""

from collections import defaultdict
from itertools import islice, takewhile

from ..dom.node import Node, make_word_set
from .post_markers import POST_TOKENS, get_body_marker, is_answer, is_comment
from .posts import Post, build_posts

PERIPHERAL_TAGS = make_word_set("nav aside footer")
SIDEBAR_TOKENS = make_word_set("side sidebar")
_RELATED_TOKENS = make_word_set("related similar recommended")


def find_posts(body: Node) -> list[Post]:
    """Return the largest group of identically marked blocks of which most have an author or a score."""
    bodies: dict[str, list[Node]] = defaultdict(list)
    whole_posts: list[Node] = []

    def may_contain_posts(node: Node) -> bool:
        return not (
            node.is_leaf
            or node.tag in PERIPHERAL_TAGS
            or node.tag == "blockquote"
            or (node.name_tokens & _RELATED_TOKENS and node.text_size * 2 < body.text_size)
        )

    for node in body.iter_nodes(may_contain_posts):
        if not node.text_size or (not node.attrs and node.tag != "article") or node.tag in ("a", "ul", "ol"):
            continue
        if marker := get_body_marker(node):
            bodies[marker].append(node)
        elif node.tag == "article" or not POST_TOKENS.isdisjoint(node.get_attribute("class").split()):
            whole_posts.append(node)
    has_answers = any(is_answer(node) for group in bodies.values() for node in group)
    if has_answers:  # The comments may be longer than the answers that they belong to.
        bodies = {
            marker: [node for node in group if not is_comment(node, 12)] for marker, group in bodies.items()
        }
    max_size = max((_sum_non_link_size(group) for group in (*bodies.values(), whole_posts)), default=0)
    max_body_size = max(map(_sum_non_link_size, bodies.values()), default=0)
    # Among groups that cover nearly the same text, the smallest excludes signatures and buttons.
    ranked = sorted(
        bodies.values(), key=lambda group: (len(group) < 2, _get_group_sort_key(group, max_body_size))
    )
    for group, is_whole_post in [*((group, False) for group in ranked[:5]), (whole_posts, True)]:
        if _sum_non_link_size(group) * (30 if len(group) > 2 or has_answers else 10) <= max_size:
            continue
        if not is_whole_post:
            group = _select_bodies(group)
            group = _find_opening_body(body, group) + group
        posts = build_posts(group, is_whole_post)
        if sum(bool(post.author or post.details) for post in posts if not post.is_comment) * 2 > len(group):
            return posts
    return []


def _sum_non_link_size(group: list[Node]) -> int:
    members = set(group)
    return sum(node.non_link_size for node in group if members.isdisjoint(node.iter_ancestors()))


def _get_group_sort_key(group: list[Node], max_size: int) -> tuple[bool, int]:
    size = _sum_non_link_size(group)
    return (False, size) if size > max_size * 0.6 else (True, -size)


def _select_bodies(group: list[Node]) -> list[Node]:
    """Return the outermost nodes of `group`, without a sidebar's text in the markup of a post."""
    members = set(group)
    group = [node for node in group if members.isdisjoint(node.iter_ancestors())]
    is_first_in_sidebar = len(group) > 1 and any(
        ancestor.name_tokens & SIDEBAR_TOKENS and not group[1].is_within(ancestor)
        for ancestor in group[0].iter_ancestors()
    )
    return [_exclude_header(node) for node in group[is_first_in_sidebar:] if not _is_quote_preview(node)]


def _exclude_header(body: Node) -> Node:
    """Return the marked child of a `body` that starts with the header of its post, otherwise `body`."""
    children = [node for node in body.get_child_nodes() if node.text_size]
    marked = list(filter(get_body_marker, children)) if children and children[0].tag == "header" else []
    return marked[0] if len(marked) == 1 else body


def _is_quote_preview(body: Node) -> bool:
    """Return whether `body` only wraps the text of the post to which the next body replies."""
    return any(
        {"quote", "container"} <= node.name_tokens and node.text_size == body.text_size
        for node in body.get_child_nodes()
    )


def _find_opening_body(root: Node, bodies: list[Node]) -> list[Node]:
    """Return an earlier node with the class of `bodies`, since microdata may mark only the replies."""
    first = bodies[0]
    wrappers = (node for node in islice(first.iter_blocks(), 2) if node.text_size == first.text_size)
    class_name = next(filter(None, (node.get_attribute("class") for node in wrappers)), None)
    if "itemprop" not in first.attrs or not class_name:
        return []
    earlier_nodes = takewhile(lambda node: node is not first, root.iter_blocks())
    return [
        node
        for node in earlier_nodes
        if node.get_attribute("class") == class_name and node.non_link_size > 80 and not first.is_within(node)
    ][-1:]
