"""Build each post of a thread from its body: its author, its details and its comments."""

from dataclasses import dataclass, replace

from ..dom.node import Node, make_text_node
from .post_details import (
    find_author,
    find_date,
    find_permalink_date,
    find_plain_byline,
    find_score,
    get_date_text,
    is_accepted_answer,
    is_profile_link,
)
from .post_markers import get_body_marker, is_answer, is_comment, is_comment_item
from .post_structure import ThreadStructure


@dataclass(frozen=True, slots=True)
class Post:
    body: Node
    container: Node
    """The element that contains the body and the author details."""
    author: str
    details: list[str]
    """The date, the score and the acceptance, as far as they are known."""
    byline_nodes: set[Node]
    """The nodes that `author` and `details` were read from."""
    depth: int
    """The number of posts above this one in its chain of replies."""
    has_profile_link: bool
    is_comment: bool = False
    """The post is a comment on an answer or a question, which is no evidence of a thread."""

    def build_byline(self) -> Node:
        byline = Node("p", {}, None)
        if self.author:
            byline.children += [make_text_node("b", self.author), " · " if self.details else ""]
        byline.children.append(" · ".join(self.details))
        byline.finalize_children()
        return byline


def build_posts(bodies: list[Node], is_whole_post: bool) -> list[Post]:
    structure = ThreadStructure(bodies)
    posts: list[Post] = []
    for body, depth in zip(bodies, structure.compute_depths(), strict=True):
        post, detail_nodes = _build_post(structure, body, depth, is_whole_post)
        posts.append(post)
        if not is_whole_post and not is_comment(body):
            posts += [
                replace(comment, depth=depth + 1 + comment.depth) for comment in _find_comments(detail_nodes)
            ]
    return posts


def _build_post(
    structure: ThreadStructure, body: Node, depth: int, is_whole_post: bool
) -> tuple[Post, list[Node]]:
    """Return the post, and the nodes around its body."""
    excluded, has_comments = (None, False) if is_whole_post else (body, not is_comment(body))

    nodes_by_root: dict[Node, list[Node]] = {}

    def list_nodes(root: Node) -> list[Node]:
        if root not in nodes_by_root:
            nodes_by_root[root] = list(structure.iter_own_nodes(body, root, excluded))
        return _exclude_comments(nodes_by_root[root]) if has_comments else nodes_by_root[root]

    container, author, author_nodes = body, None, list[Node]()
    ancestors = structure.get_path(body)
    for container in [body] if is_whole_post else ancestors[1:]:
        author_nodes = [node for node in list_nodes(container) if node not in ancestors]
        if author := find_author(author_nodes):
            break
    path = [body] if is_whole_post else structure.get_own_path(body)
    # The score and the comments are beside the author details, but page furniture may be further up.
    path = path[: path.index(container) + 4] if container in path else path
    own_nodes = list_nodes(path[-1])
    date = find_date(author_nodes) or find_permalink_date(own_nodes)
    name, date_text = author.get_text() if author else "", get_date_text(date) if date and author else ""
    if not author and (byline := find_plain_byline(own_nodes)):
        name, date_text = byline
    score, score_node = find_score(path, own_nodes)
    details = [
        date_text,
        f"score {score}" if score and (score != "0" or is_answer(body)) else "",
        "accepted answer" if is_accepted_answer(path, own_nodes) else "",
    ]
    byline_nodes = {node for node in (author, date, score_node) if node}
    post = Post(
        body,
        container,
        name,
        list(filter(None, details)),
        byline_nodes,
        depth,
        bool(author and is_profile_link(author)),
    )
    return post, nodes_by_root[path[-1]]


def _exclude_comments(nodes: list[Node]) -> list[Node]:
    excluded = {part for node in nodes[1:] if is_comment_item(node) for part in node.iter_nodes()}
    return [node for node in nodes if node not in excluded] if excluded else nodes


def _find_comments(detail_nodes: list[Node]) -> list[Post]:
    """Return the comments on one post. Each has a marked body, or else is written whole."""
    own_nodes = set(detail_nodes)
    items = [
        node
        for node in detail_nodes[1:]
        if node.non_link_size and is_comment_item(node) and own_nodes.issuperset(node.iter_nodes())
    ]
    structure = ThreadStructure(items)
    comments: list[Post] = []
    for item, depth in zip(items, structure.compute_depths(), strict=True):
        comment, nodes = _build_post(structure, item, depth, is_whole_post=True)
        bodies = [
            node for node in nodes if node.text_size * 4 > item.non_link_size or node.non_link_size > 20
        ]
        if not any(node.tag == "textarea" for node in nodes):
            body = next(filter(get_body_marker, reversed(bodies)), item)
            details = [detail for detail in comment.details if detail.startswith("score ")]
            comments.append(replace(comment, body=body, details=details, is_comment=True))
    return comments
