"""Recognise post bodies, comments and answers by their classes and microdata."""

from functools import lru_cache
from itertools import islice

from ..dom.node import Node, make_word_set, tokenize_names

POST_TOKENS = make_word_set("post message comment reply answer msg question topic usertext")
_BODY_TOKENS = make_word_set("body content text message msg copy")
_BODY_CLASSES = make_word_set("bbWrapper cooked commtext postbody posttext postcontent postmsg userContent")
_ALL_BODY_TOKENS = _BODY_TOKENS | tokenize_names(" ".join(_BODY_CLASSES))
_NON_BODY_TOKENS = make_word_set(
    "meta header footer info author user signature actions form title count preview excerpt parent quote"
)
SIGNATURE_TOKENS = make_word_set("signature signatures sig postsignature usersig")
_COMMENT_TOKENS = make_word_set("comment comments")


def get_body_marker(node: Node) -> str | None:
    """Return the marker that identifies `node` as a post body, or None."""
    attrs = node.attrs
    if attrs.get("itemprop") in ("text", "commentText"):
        return "itemprop"
    roles = [attrs[name] for name in ("data-role", "component") if name in attrs]
    if not roles and node.name_tokens.isdisjoint(_ALL_BODY_TOKENS):
        return None
    if node.name_tokens & SIGNATURE_TOKENS:
        return None
    for name in (*attrs.get("class", "").split(), attrs.get("id", ""), *roles):
        if (marker := _get_name_marker(name)) is not None:
            return marker
        if name in _BODY_TOKENS and _is_in_post(node):
            return name
    return None


@lru_cache(maxsize=1024)
def _get_name_marker(name: str) -> str | None:
    """Return the marker if the class or id `name` alone identifies a post body."""
    tokens = tokenize_names(name)
    is_body = name in _BODY_CLASSES or (
        len(tokens & (POST_TOKENS | _BODY_TOKENS)) > 1
        and tokens & POST_TOKENS
        and tokens & _BODY_TOKENS
        and not tokens & _NON_BODY_TOKENS
    )
    return " ".join(sorted(tokens)) if is_body else None


def _is_in_post(node: Node) -> bool:
    return any(
        ancestor.name_tokens & POST_TOKENS
        for ancestor, _ in zip(node.iter_ancestors(), range(4), strict=False)
    )


def _has_comment_marker(node: Node) -> bool:
    return bool(node.name_tokens & _COMMENT_TOKENS) or node.get_attribute("itemprop") == "comment"


def _has_answer_marker(node: Node) -> bool:
    return "answer" in node.name_tokens or node.get_attribute("itemtype").endswith("/Answer")


def is_comment(node: Node, max_distance: int = 3) -> bool:
    """Return whether `node` is in a comment, and not in an answer or a question inside that comment."""
    for ancestor in (node, *islice(node.iter_ancestors(), max_distance)):
        if _has_comment_marker(ancestor):
            return True
        if _has_answer_marker(ancestor) or "question" in ancestor.name_tokens:
            break
    return False


def is_answer(node: Node) -> bool:
    return not is_comment(node) and any(map(_has_answer_marker, (node, *islice(node.iter_ancestors(), 4))))


def is_comment_item(node: Node) -> bool:
    return node.is_block and (
        "comment" in node.get_attribute("class").split()
        or node.get_attribute("itemprop") == "comment"
        or (
            node.tag == "li"
            and bool((node.parent or node).name_tokens & _COMMENT_TOKENS)
            and node.non_link_size > 20
        )
    )
