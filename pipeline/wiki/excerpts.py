"""Selection of a capture's excerpt: a literal substring of its content, without link syntax."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..extract.markdown.escaping import CODE_SPAN_PATTERN
from ..extract.markdown.page_markers import PAGE_MARKER
from .passages import (
    LINK_TARGET,
    MIN_PASSAGE_CHARS,
    WORD,
    count_matching_terms,
    find_best_passage,
)
lazy from ..extract.markdown.plain_text import markdown_to_plain_text  # imports the Markdown parser

_LINK_SYNTAX = re.compile(
    rf"(?P<literal>\\.|{CODE_SPAN_PATTERN})|\[\^[^\[\]\s]++\]"
    rf"|(?P<image>!)?\[(?P<label>(?:\\.|[^\[\]\\]|\[[^\[\]]*\])*+){LINK_TARGET.pattern}"
    rf"|{LINK_TARGET.pattern}|<(?:https?|mailto|ftp):[^\s<>]+>"
)
_BLOCK_OR_LINK_SYNTAX = re.compile(
    r"(?=[\\`\[\]!<~])"  # This lookahead rejects most offsets before any alternative is tried.
    r"(?:(?P<fence>^~~~(?s:.*?)(?:^~~~|\Z))|(?P<definition>^\[\^[^\[\]\s]++\]:.*(?:\n+(?: {4}|\t).*)*)"
    rf"|{_LINK_SYNTAX.pattern}|{PAGE_MARKER.pattern})",
    re.M,
)
_EMPTY_LINK = "[](#)"
_SENTENCE_BOUNDARY = re.compile(r"[.!?।؟][\"”’)*]*(?:\[\^[^\[\]\s]++\])*\s+(?![a-z])|[。！？]」?|\n")
_NOTICE = re.compile(
    r"^\W*(?:©|\(c\) ?\d{4}|copyright(?: ?[©:]| \(c\)| \d{4}))|© ?(?:copyright|\d{4})"
    r"|all rights reserved|alle rechte vorbehalten|tous droits réservés|todos los derechos reservados"
    r"|^\W*(?:created using|built with|powered by|last updated on) \W?(?:sphinx|mkdocs|wordpress|\w+ \d)"
    r"|(?:may|might|can) (?:earn|receive) (?:an? )?(?:small |affiliate )?commission|contains? affiliate links",
    re.I,
)
_BIOGRAPHY_HEADING = re.compile(
    r"\W*(?:(?:about|meet) (?:the|our|your) (?:author|writer|expert)s?|author bio|über (?:den|die) autor(?:in|en)?"
    r"|zu[mr] autor(?:in)?|à propos de l.auteur|sobre (?:el|la|o|a) autora?)\b",
    re.I,
)
_BIOGRAPHY_VERB = re.compile(r" (?:is|was|has|writes|covers|reports|joined|ist|schreibt|arbeitet|est|es)\b|,")
_BIOGRAPHY = re.compile(
    r"\W*(?P<name>(?:[A-ZÀ-Þ][\w.'’-]* ){1,3}[A-ZÀ-Þ][\w'’-]+)\W* (?:writes (?:about|on|for)|reports on|schreibt"
    r"|(?:is|ist) (?:[\w'’-]+ ){0,5}(?i:writer|editor|reporter|journalist|correspondent|columnist|redakteur))"
)


class Excerpt(NamedTuple):
    markdown: str
    """Empty if the text has no suitable passage."""
    plain_text: str
    """The same words without markup, extended to whole sentences if links interrupt them."""


def find_excerpt(text: str, query: str | None, title: str, authors: Sequence[str] = ()) -> Excerpt:
    """Return the part of Markdown `text` that best matches `query`, or else its lead."""

    def get_weight(passage: str, heading: str) -> float:
        visible_text = _LINK_SYNTAX.sub(_get_visible_text, passage)
        if not WORD.search(visible_text) or _is_boilerplate(visible_text, heading, title, authors):
            return 0
        longest_size = max(
            (len(passage[start:end].encode()) for start, end in _split_at_links(passage)), default=0
        )
        return (
            1
            if longest_size == len(passage.encode())
            else 0.85 + 0.15 * min(1, longest_size / MIN_PASSAGE_CHARS)
        )

    passage, is_code = find_best_passage(_BLOCK_OR_LINK_SYNTAX.sub(_shorten_syntax, text), query, get_weight)
    if not WORD.search(passage):
        return Excerpt("", "")
    if is_code and passage in text:
        return Excerpt(passage, re.sub(r"\A(?:```|~~~).*\n|\n *[`~]{3,}\Z", "", passage))
    start, end = _select_span(passage, query or "")
    boundaries = _list_sentence_boundaries(passage)
    sentences = passage[max(b for b in boundaries if b <= start) : min(b for b in boundaries if b >= end)]
    sentences = _LINK_SYNTAX.sub(
        lambda match: match[0] if match["literal"] else _get_visible_text(match), sentences
    )
    sentences = re.sub(
        r"(?<=\S)  (?=\S)", " ", sentences
    )  # An image or a page marker was between the spaces.
    return Excerpt(passage[start:end], markdown_to_plain_text(sentences).strip() or sentences.strip())


def _shorten_syntax(match: re.Match[str]) -> str:
    """Return a replacement that is too short to be split between passages, and that no excerpt can include."""
    if match["definition"]:
        return "# "
    if match["literal"] or match["fence"] or (match["label"] is None and match[0].startswith("[^")):
        return match[0]
    if match["image"] or not (label := match["label"]):
        return _EMPTY_LINK
    if len(label) < MIN_PASSAGE_CHARS and "[" not in label:
        return f"[{label}](#)"
    return _EMPTY_LINK + _BLOCK_OR_LINK_SYNTAX.sub(_shorten_syntax, label) + _EMPTY_LINK


def _get_visible_text(match: re.Match[str]) -> str:
    if match["literal"]:
        return match[0]
    label = "" if match["image"] else match["label"] or ""
    return _LINK_SYNTAX.sub(_get_visible_text, label)


def _is_boilerplate(text: str, heading: str, title: str, authors: Sequence[str]) -> bool:
    """Return whether `text` is a legal notice or an author's biography, unless `title` makes that the subject."""
    if len(text) < 300 and _NOTICE.search(text):
        return True
    if _BIOGRAPHY_HEADING.match(heading) or _BIOGRAPHY_HEADING.match(text):
        return not _BIOGRAPHY_HEADING.match(title)
    opening = text[:150].replace("*", "").lstrip("> ")
    names = [
        name
        for name in authors
        if " " in name and opening.startswith(name) and _BIOGRAPHY_VERB.match(opening, len(name))
    ]
    if match := _BIOGRAPHY.match(opening):
        names.append(match["name"])
    return any(name.split()[0] not in title or name.split()[-1] not in title for name in names)


def _split_at_links(passage: str) -> list[tuple[int, int]]:
    """Return the spans of `passage` between links, images and footnote markers, and those of link labels."""
    spans: list[tuple[int, int]] = []
    offset = 0
    for match in _LINK_SYNTAX.finditer(passage):
        if not match["literal"]:
            spans.append((offset, match.start()))
            if match["label"] and not match["image"]:
                spans.append(match.span("label"))
            offset = match.end()
    return [*spans, (offset, len(passage))]


def _list_sentence_boundaries(passage: str) -> list[int]:
    links = [match.span() for match in _LINK_SYNTAX.finditer(passage)]
    offsets = (match.end() for match in _SENTENCE_BOUNDARY.finditer(passage))
    return [0, *(offset for offset in offsets if not any(a < offset < b for a, b in links)), len(passage)]


def _select_span(passage: str, query: str) -> tuple[int, int]:
    """Return the best span without link syntax: it matches `query`, consists of whole sentences and is long."""
    spans = _split_at_links(passage)
    if len(spans) == 1:
        return spans[0]
    sentences = list(pairwise(_list_sentence_boundaries(passage)))
    candidates: list[tuple[int, int, int]] = []
    for start, end in spans:
        # A sentence counts as whole without its trailing footnote markers.
        whole = [
            (a, min(b, end))
            for a, b in sentences
            if start <= a < end and (b <= end or passage.startswith("[^", end))
        ]
        if whole and whole[-1][1] - whole[0][0] >= MIN_PASSAGE_CHARS // 2:
            candidates.append((3 * (whole[-1][1] - whole[0][0]), whole[0][0], whole[-1][1]))
        candidates.append((end - start, start, end))

    def score_span(candidate: tuple[int, int, int]) -> tuple[bool, int, int]:
        size, start, end = candidate
        # The terms of the surrounding sentence count too, since the plain text includes them.
        context = "".join(passage[a:b] for a, b in sentences if a < end and start < b)
        term_count = sum(count_matching_terms(part, query) for part in (context, passage[start:end]))
        return bool(WORD.search(passage, start, end)), term_count, size

    _, start, end = max(candidates, key=score_span)
    trimmed_text = passage[start:end].lstrip(" \n\t.,;:!?)|、。，")
    start = end - len(trimmed_text)
    return start, start + len(trimmed_text.rstrip(" \n\t(|"))
