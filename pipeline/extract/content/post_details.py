"""Find a post's author, date and score, and whether it is the accepted answer."""

import re
from itertools import islice

from ..dom.node import Node, make_word_set

_AUTHOR_TOKENS = make_word_set("author username user poster creator nickname hnuser bigusername byline")
_NON_AUTHOR_TOKENS = make_word_set("avatar title rank stats count action flair badge mention extras")
_PROFILE_URL = re.compile(
    r"/(u|user|users|members?|memberlist|profile|people)[/.?](?!(log_?in|sign_?in|register)\b)"
    r"|[?;&]action=profile|/@|/~[^/]+/?$"
)
_DATE = (
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}|\d\d?\.? [^\W\d]{3,9}\.? \d{4})"
    r"(?:,? (?:at )?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)?"
)
_DATE_TEXT = re.compile(_DATE)
_PLAIN_BYLINE = re.compile(rf"(\S.{{1,29}}?) [·•|] ({_DATE})")
_DATE_TOKENS = make_word_set("date time timestamp age")
_SHORT_DATE_TOKENS = make_word_set("short relative compact mobile")
_OTHER_DATE_LABEL = re.compile("edit|joined|registered", re.I)
_PROFILE_COLUMN_TOKENS = make_word_set("postleft postprofile")
_SCORE_TOKENS = make_word_set("score vote votes upvote upvotes points")
_NON_SCORE_TOKENS = make_word_set("reputation karma dislikes likes down downvote downvotes bounty")
_USER_TOKENS = make_word_set("user author profile postprofile")
_SCORE = re.compile(
    r"(?:\(?score:? ?)?\+?([-−]?\d[\d,.]{0,8}k?)(?: ?(?:points?|(?:up)?votes?)|(?:(?<!,), \w+)?\))?", re.I
)
_ACCEPTED_CLASS = re.compile(
    r"(?<!\S)(?!(has|not?|can)[-_])(\S*[-_])?(accepted(-?answer)?|best[-_]?answer|(is|-)-solution)(?!\S)",
    re.I,
)
_ACCEPTED_LABEL = re.compile(
    r"\W*((accepted|best) (answer|solution)|accepted|marked as (the )?(answer|solution))\W*", re.I
)


def find_author(detail_nodes: list[Node]) -> Node | None:
    best = max(detail_nodes, key=_get_author_rank, default=None)
    if not best or not _get_author_rank(best):
        return None
    # A block with the name may also hold the author's rank.
    links = (node for node in best.iter_nodes() if node.tag == "a" and _get_author_rank(node))
    return next(links, best)


def find_date(detail_nodes: list[Node]) -> Node | None:
    dates = (
        node
        for node in detail_nodes
        if (node.tag == "time" or node.name_tokens & _DATE_TOKENS)
        and node.is_leaf
        and 0 < node.text_size < 35
    )
    return next(
        (node for node in dates if node.parent and not _OTHER_DATE_LABEL.search(node.parent.get_text()[:40])),
        None,
    )


def find_permalink_date(detail_nodes: list[Node]) -> Node | None:
    """Return a link whose text is a date. A date of registration is not linked."""
    links = (node for node in detail_nodes if node.tag == "a" and 5 < node.text_size < 30)
    return next((node for node in links if _DATE_TEXT.fullmatch(node.get_text())), None)


def get_date_text(date: Node) -> str:
    """Return the long form of a date that has a long and a short form, of which a stylesheet shows one."""
    forms = [node for node in date.get_child_nodes() if node.text_size]
    has_two_forms = len(forms) == 2 and any(node.name_tokens & _SHORT_DATE_TOKENS for node in forms)
    return (max(forms, key=lambda node: node.text_size) if has_two_forms else date).get_text()


def find_plain_byline(detail_nodes: list[Node]) -> tuple[str, str] | None:
    """Return the author and the date of a block such as `name · 2024-05-01`, which has no marker."""
    blocks = (node for node in detail_nodes if node.is_block and node.is_leaf and 10 < node.text_size < 60)
    matches = (_PLAIN_BYLINE.fullmatch(node.get_text()) for node in blocks)
    return next(((match[1], match[2]) for match in matches if match), None)


def is_profile_link(node: Node) -> bool:
    return node.tag == "a" and bool(_PROFILE_URL.search(node.get_attribute("href")))


def find_score(path: list[Node], detail_nodes: list[Node]) -> tuple[str, Node | None]:
    """Return the score, or an empty string, and the node that shows it. `path` has the post's own ancestors."""
    score_node = next(filter(_is_score, detail_nodes), None)
    declared = (node.get_attribute(name) for node in path for name in ("data-score", "score"))
    matches = map(_SCORE.fullmatch, (score_node.get_text() if score_node else "", *declared))
    return next((match[1] for match in matches if match), ""), score_node


def is_accepted_answer(path: list[Node], detail_nodes: list[Node]) -> bool:
    """Sites put a hidden check mark in every answer, so only the answer's own class or a label counts."""
    return any(
        "acceptedAnswer" in node.get_attribute("itemprop")
        or _ACCEPTED_CLASS.search(node.get_attribute("class"))
        for node in path
    ) or any(
        7 < node.text_size < 22
        and not node.link_size
        and node.tag in ("span", "div")
        and (node.parent or node).tag != "button"
        and node.is_leaf
        and _ACCEPTED_LABEL.fullmatch(node.get_text())
        for node in detail_nodes
    )


def _is_score(node: Node) -> bool:
    if not 0 < node.text_size < 25:
        return False
    if node.get_attribute("itemprop") != "upvoteCount" and (
        node.name_tokens.isdisjoint(_SCORE_TOKENS)
        or node.name_tokens & (_NON_SCORE_TOKENS | _USER_TOKENS)
        or any(ancestor.name_tokens & _USER_TOKENS for ancestor in islice(node.iter_ancestors(), 3))
    ):
        return False
    return bool(_SCORE.fullmatch(node.get_text()))


def _get_author_rank(node: Node) -> int:
    """Return a higher rank for stronger evidence. Editors and quoted or mentioned users are also linked."""
    if not 1 < node.text_size < 40 or node.name_tokens & _NON_AUTHOR_TOKENS:
        return 0
    has_author_marker = (
        bool(node.name_tokens & _AUTHOR_TOKENS)
        or node.get_attribute("itemprop") in ("author", "name")
        or node.get_attribute("rel") == "author"
        or (
            node.tag == "dt"
            and any(
                ancestor.name_tokens & _PROFILE_COLUMN_TOKENS for ancestor in islice(node.iter_ancestors(), 2)
            )
        )
    )
    links_to_profile = is_profile_link(node)
    if not has_author_marker and not links_to_profile:
        return 0
    ancestors = list(node.iter_ancestors())
    if any(ancestor.tag == "blockquote" for ancestor in ancestors) or (
        not has_author_marker and ancestors[0].tag == "p" and ancestors[0].non_link_size > 80
    ):
        return 0
    has_author_microdata = any(
        ancestor.get_attribute("itemprop") == "author" for ancestor in ancestors[:3]
    ) and not any("comment" in ancestor.get_attribute("itemprop") for ancestor in ancestors[:6])
    return (
        4 * has_author_microdata
        + 2 * links_to_profile
        + has_author_marker
        + (has_author_marker and not node.is_block)
    )
