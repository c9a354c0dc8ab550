"""The names of a page's authors."""

import re
from collections.abc import Iterator
from itertools import islice

from ...dom.node import Node, is_in_sentence, make_word_set
from .byline import PageLayout, get_separated_text
from .declarations import Declarations, normalize_text

MAX_AUTHOR_COUNT = 100

_MAX_NAME_LENGTH = 100
_AUTHOR_KEYS = (
    "author", "article:author", "dc.creator", "dcterms.creator", "parsely-author", "sailthru.author",
    "cxenseparse:author", "byl",
)  # fmt: skip
_AUTHOR_TOKENS = make_word_set("author authors autor autoren auteur byline")
_OTHER_FIELD_TOKENS = make_word_set(
    "bio description role job position date time avatar image photo affiliation label social"
)
_LABEL_PATTERN = (
    r"(?:(?:written|posted|published|words|story|text|geschrieben|verfasst|veröffentlicht|écrit|publié|escrito"
    r"|ein beitrag|ein artikel) )?(?:by|von|par|por|door|بقلم|记者|記者)(?: ?:|(?= |$))"
    r"|(?:authors?|autor(?:in|en|e)?|auteurs?|text|автор|作者|著者|執筆者?|文) ?[:：/]"
)
_LABEL = re.compile(rf"^(?:{_LABEL_PATTERN}) ?", re.I)
_LABELLED_FIELD = re.compile(rf"(?:^|(?<=[|·•\d,–\u3400-\u9fff-] ))(?:{_LABEL_PATTERN}) ?(.*)", re.I)
# The start of the next field of a byline.
_NAME_END = re.compile(
    r" ?[|·•(@]| [-–—/] | (?:on|am|le|el|in|at|for|für|um|vom)(?: |$)|,? \d"
    r"|,? (?:(?:last )?updated|published|posted|veröffentlicht|aktualisiert|follow|view|share"
    r"|publié|mis à jour|publicado|actualizado|pubblicato|aggiornato"
    r"|(?:over |about )?an? \w+ ago)\b"
    r"|,? (?:jan|feb|m[aä]r|apr|ma[yi]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.? \d",
    re.I,
)
_CONJUNCTION = re.compile(r",? (?:and|und|et|&) ")
_NOT_A_NAME = re.compile(
    r"(?:posted|published|written|publiziert|veröffentlicht|on|by|von|the|authors?|autor(?:in)?|name"
    r"|admin(?:istrator)?|(?:super )?user|unknown|anonymous|null|none|undefined|n/a|\W*|\d+|[a-z]"
    r"|mon|tue|wed|thu|fri|sat|sun|(?:mon|tues|wednes|thurs|fri|satur|sun|yester|to)day)$"
    r"|(?:last|updated|last (?:updated|modified)|.* date|입력|등록|수정)$|\d{1,4}[-./年]\d"
    r"|(?:about|more|view|read|see|all|über|mehr|alle) |.*(?:://|www\.|[{}<>]|\bago$)",
    re.I,
)
_ROLE = re.compile(
    r"(?:.* )?(?:editor|writer|reporter|correspondent|contributor|director|manager|engineer|founder|ceo"
    r"|redakteur(?:in)?|ph\.?d\.?|m\.?d\.?|mba|rdn?)",
    re.I,
)
_FULL_NAME = re.compile(" |[\u3040-\ud7a3]")
_DOMAIN = re.compile(r"\w\.[a-z]{2,3}$")
_ORGANIZATION = re.compile(
    r"\b(?:of|for|für|inc|ltd|llc|gmbh|co|institute?|department|office|university)\b", re.I
)


def find_authors(layout: PageLayout, declarations: Declarations, site: str | None) -> list[str]:
    """Return the names from the most reliable source that has any. The `site` itself is the last choice."""
    # Each of these tags holds one name, often as "Surname, Given names".
    if names := [
        name.replace(";", ",")
        for name in declarations.iter_meta("citation_author", "bepress_citation_author")
    ]:
        return [name[:_MAX_NAME_LENGTH] for name in dict.fromkeys(names)][:MAX_AUTHOR_COUNT]
    site_names: list[str] = []
    for texts in _iter_author_fields(layout, declarations):
        names = list(dict.fromkeys(name for text in texts for name in split_names(text)))
        if any(name.lower() != (site or "").lower() and not _DOMAIN.search(name) for name in names):
            return names[:MAX_AUTHOR_COUNT]
        site_names = site_names or names[:1]
    return site_names


def split_names(text: str) -> list[str]:
    """Return the names in an author field, without labels, roles and dates. "Surname, Given name" is one name."""
    text = _LABEL.sub("", normalize_text(text[:5000]))
    if "://" in text:
        return []
    fields = [_NAME_END.split(field, maxsplit=1)[0].strip(" ,:-–") for field in text.split(";")]
    names = [name for field in fields for name in _split_field(field)]
    return [name for name in names if len(name) <= _MAX_NAME_LENGTH and not _NOT_A_NAME.match(name)]


def _split_field(field: str) -> list[str]:
    if _ORGANIZATION.search(field):
        return [field]
    parts = [part.strip() for part in re.split(rf"{_CONJUNCTION.pattern}|[,、，]", field)]
    parts = [part for part in parts if part and not _ROLE.fullmatch(part)] or parts
    if len(parts) == 1 or all(map(_FULL_NAME.search, parts)):
        return parts
    groups = _CONJUNCTION.split(field)
    if all(group.count(",") == 1 for group in groups):
        return groups  # Each is "Surname, Given name".
    return parts if len(parts) > 2 else [field]


def _iter_author_fields(layout: PageLayout, declarations: Declarations) -> Iterator[list[str]]:
    for work in declarations.works:
        yield declarations.resolve_names(work.get("author"))
    for key in _AUTHOR_KEYS:
        yield list(declarations.iter_meta(key))
    author_nodes = (
        node
        for node in layout.dom.nodes
        if 0 < node.text_size < 150
        and _has_author_markup(node)
        and layout.is_in_main_work(node)
        and not _is_citation(node)
    )
    for node in islice(author_nodes, 6):
        # Coauthors have sibling elements with the same markup.
        siblings = node.parent.get_child_nodes() if node.parent and node.parent.is_leaf else [node]
        texts = [
            text for sibling in siblings if _has_author_markup(sibling) for text in _get_name_texts(sibling)
        ]
        yield [text for text in texts if all(len(name.split()) < 6 for name in split_names(text))]
    for line in layout.byline_lines:
        if match := _LABELLED_FIELD.search(
            f"{line.previous_text} {line.text}" if _LABEL.fullmatch(line.previous_text) else line.text
        ):
            yield [name for name in split_names(match[1]) if _is_personal_name(name)]


def _has_author_markup(node: Node) -> bool:
    if not _AUTHOR_TOKENS.isdisjoint(node.name_tokens):
        return _OTHER_FIELD_TOKENS.isdisjoint(node.name_tokens)
    return "author" in (node.attrs.get("rel"), node.attrs.get("itemprop"))


def _is_citation(node: Node) -> bool:
    """Return whether the name is in a sentence or a bibliography, without a byline word such as "by"."""
    return is_in_sentence(node) and not re.search(
        r"\b(by|von|par|por)\b", (node.parent or node).get_text(), re.I
    )


def _get_name_texts(node: Node) -> list[str]:
    """Return the text of the innermost elements that are marked as names, or else of the first block."""
    marked_nodes = [
        descendant
        for descendant in node.iter_nodes()
        if descendant is not node
        and descendant.text_size
        and (
            descendant.get_attribute("itemprop") == "name"
            or not descendant.name_tokens.isdisjoint(("name", "fn"))
            or (
                descendant.tag == "a"
                and re.search("/(?:auth?ors?|profile|people)/", descendant.get_attribute("href"))
            )
            or _has_author_markup(descendant)
        )
    ]
    ancestors = {ancestor for marked in marked_nodes for ancestor in marked.iter_ancestors()}
    if innermost_nodes := [marked for marked in marked_nodes if marked not in ancestors]:
        return [get_separated_text(marked) for marked in innermost_nodes]
    return [text for leaf in node.get_leaves() if not _LABEL.fullmatch(text := get_separated_text(leaf))][:1]


def _is_personal_name(name: str) -> bool:
    """Return whether `name` is capitalized like one, which excludes sentences such as "By default, …"."""
    words = name.split()
    is_capitalized = not (words[0][0].islower() or words[-1][0].islower())
    return (
        is_capitalized and len(words) < 5 and not re.search(r"\w{3}[.!?:]| (?:bis|to|nach|zu[mr]?) |\d", name)
    )
