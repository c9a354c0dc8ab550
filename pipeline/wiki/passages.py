"""Selection of the passages that match a query, and text fragment URLs that scroll to them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote

lazy from markdown_it import MarkdownIt  # slow to import, and `find` does not need it

from ..extract.markdown.escaping import CODE_SPAN_PATTERN, WORD_JOINER
from ..extract.markdown.page_markers import PAGE_MARKER, remove_page_markers

MAX_PASSAGE_CHARS = 500
MIN_PASSAGE_CHARS = 80
MAX_TERMS = 32
_MAX_LEAD_PASSAGES = 30
PASSAGE_SEPARATOR = "\n\n"

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not delimit words.
_UNSPACED_CHARACTERS = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
UNSPACED_RUN = re.compile(f"[{_UNSPACED_CHARACTERS}]+")
# `\w` excludes the vowel signs of Indic scripts.
WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")
_DIACRITIC = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad]")
_INFLECTION_SUFFIX = re.compile(r"(?<=\w{4})(?:ations?|ing|ies|e[sd]|[aeiosyаеиоуыья])$")
_SEARCH_OPERATOR = re.compile(r'(?<!\S)(?:-|(?:site|filetype|inurl|before|after|lang):)(?:"[^"]*"|\S+)')
_STOP_WORD = re.compile(
    "a|an|and|are|as|at|be|by|can|do|does|for|from|how|i|in|is|it|of|on|or|that|the|to|was"
    "|what|when|where|which|who|why|with"
)

_BLOCK = re.compile(
    r"(?P<code>(?P<fence>`{3,}+|~{3,}+)[^\n`]*\n(?:.*\n)*?(?:[ \t]*(?P=fence)[`~]*|.*\Z))"
    r"|(?P<heading>#{1,6} .*)|\S.*(?:\n[ \t]*+(?!```|~~~|#{1,6} )\S.*)*"
)
_LINK_TARGET_PATTERN = r"\]\((?:[^()\n]|\([^()\n]*\))*+\)"
LINK_TARGET = re.compile(_LINK_TARGET_PATTERN)
_IMAGE = re.compile(rf"(?<!\\)!\[(?:[^\[\]\\]|\\.)*+{_LINK_TARGET_PATTERN} ?")
_LINK = re.compile(rf"\[[^\[\]]*{_LINK_TARGET_PATTERN}")
# Each pattern matches up to the last boundary of its type in a window, in order of preference.
_SPLIT_PATTERNS = [
    re.compile(f".*{boundary}", re.S)
    for boundary in (r"(?:\n|[.!?।؟][\"”’)]?(?=\s)|[。！？]」?)", r"[\s、，；]", ".")
]
_SENTENCE_END = re.compile(r"[.!?।؟](?!\w)|[。！？]")
_ESCAPE = re.compile(rf"\\(?P<character>[!-/:-@\[-`{{-~])|{CODE_SPAN_PATTERN}|\$(?!\s)[^$\n]+(?<![\s\\])\$")
_NON_WHITESPACE = re.compile(r"\S")

_MAX_FRAGMENT_WORDS = 12
# Formulas, footnote markers, table cells and whitespace differ between the page and its Markdown.
_MARKDOWN_ONLY_TEXT = re.compile(r"\$[^$\n]*\$|\[\^[\w-]+\]:?|\[\d+\]|\^\S*|[|\n\t]| {2,}")
_CLAUSE = re.compile(r".{12,}?(?=[。、，！？；])")


class _Passage(NamedTuple):
    start: int
    end: int
    heading: str
    is_code: bool


def find_snippet(text: str, query: str) -> str:
    """Return the passage of `find_best_passage`, without the backslash escapes of its prose."""
    passage, is_code = find_best_passage(text, query)
    passage = passage if is_code else _IMAGE.sub("", passage)
    snippet = passage if is_code else _ESCAPE.sub(lambda match: match["character"] or match[0], passage)
    return snippet.replace(f"<{WORD_JOINER}%", "<%")


def find_best_passage(
    text: str, query: str | None, get_weight: Callable[[str, str], float] = lambda _passage, _heading: 1
) -> tuple[str, bool]:
    """Return the passage of Markdown `text` that best matches `query`, or the lead, and whether it is code.

    `get_weight` returns a factor from 0 to 1 for a passage and its heading. A passage with 0 is never returned.
    """
    passages = list(_split_passages(text, MAX_PASSAGE_CHARS))
    if not passages:
        return text.strip()[:MAX_PASSAGE_CHARS], False

    def get_passage_weight(passage: _Passage) -> float:
        return get_weight(text[passage.start : passage.end], passage.heading)

    def find_best_index(scores: list[float]) -> int | None:
        best_score, best_index = 0.0, None
        for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
            if scores[index] <= best_score:  # A weight can only lower a score.
                break
            if (score := scores[index] * get_passage_weight(passages[index])) > best_score:
                best_score, best_index = score, index
        return best_index

    best_index = find_best_index(_score_passages(text, passages, _compile_terms(query or "")))
    if best_index is None:
        best_index = find_best_index(
            [
                _get_prose_weight(text, passage) - 0.01 * index
                for index, passage in enumerate(passages[:_MAX_LEAD_PASSAGES])
            ]
        )
    if best_index is None:
        return "", False
    start, end = passages[best_index][:2]
    for next_passage in passages[best_index + 1 : best_index + 9]:
        is_complete = end - start >= MIN_PASSAGE_CHARS or _SENTENCE_END.match(text, end - 1)
        is_separate = passages[best_index].is_code or text[end : next_passage.start].strip()
        is_too_long = next_passage.end - start > MAX_PASSAGE_CHARS
        if is_complete or is_separate or is_too_long or not get_passage_weight(next_passage):
            break
        end = next_passage.end
    return text[start:end], passages[best_index].is_code


def select_passages(text: str, query: str, max_chars: int) -> str:
    """Return the best matches for `query`, verbatim and in order; without a match, the start of `text`."""
    passages = list(_split_passages(text, max(1, min(max_chars, MAX_PASSAGE_CHARS))))
    scores = _score_passages(text, passages, _compile_terms(query))
    if not any(scores):
        end_offsets = [passage.end for passage in passages if passage.end <= max_chars]
        return text[
            : max(end_offsets) if end_offsets and len(text) > max_chars else max(max_chars, 0)
        ].strip()
    selected: list[_Passage] = []
    remaining_chars = max_chars + len(PASSAGE_SEPARATOR)
    for score, passage in sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0]):
        size = passage.end - passage.start + len(PASSAGE_SEPARATOR)
        if score and size <= remaining_chars:
            selected.append(passage)
            remaining_chars -= size
    parts: list[str] = []
    end = 0
    for passage in sorted(selected):
        gap = text[end : passage.start]
        is_adjacent = len(gap) <= len(PASSAGE_SEPARATOR) and not gap.strip()
        parts += [gap if is_adjacent else PASSAGE_SEPARATOR, text[passage.start : passage.end]]
        end = passage.end
    return "".join(parts[1:])


def build_fragment_url(url: str, passage: str) -> str | None:
    """Return a text fragment URL that scrolls to `passage`, or None if `passage` has no words."""
    phrases = [
        phrase
        for part in _MARKDOWN_ONLY_TEXT.split(_extract_visible_text(passage))
        if WORD.search(phrase := _get_leading_words(part))
    ]
    if not phrases:
        return None
    # A short phrase may also occur earlier in the page, such as in a menu.
    words = next(
        (phrase for phrase in phrases if len(phrase.encode(errors="replace")) >= 30), max(phrases, key=len)
    )
    base_url, _, anchor = url.partition("#")
    directive = quote(words, safe="", errors="replace").replace("-", "%2D")
    return f"{base_url}#{anchor.partition(':~:')[0]}:~:text={directive}"


def count_matching_terms(text: str, query: str) -> int:
    """Return the number of terms of `query` that occur in Markdown `text`, outside link targets."""
    folded_text = fold_text(LINK_TARGET.sub("]", text))
    return sum(bool(pattern.search(folded_text)) for _, pattern in _compile_terms(query))


def fold_text(text: str) -> str:
    """Normalize the case, diacritics and character width of `text`."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _DIACRITIC.sub("", unicodedata.normalize("NFKD", text))).casefold()


def split_bigrams(text: str) -> list[str]:
    """Return the overlapping character bigrams of `text`, which replace words in unspaced scripts."""
    return [first + second for first, second in pairwise(text)] or [text]


def _compile_terms(query: str) -> list[tuple[str, re.Pattern[str]]]:
    """Return each term of `query` as a substring for prefiltering and a pattern that counts its occurrences."""
    query = fold_text(_SEARCH_OPERATOR.sub(" ", query))
    words = WORD.findall(UNSPACED_RUN.sub(" ", query))
    words = [word for word in words if not _STOP_WORD.fullmatch(word)] or words
    patterns: dict[str, str] = {}
    for word in words:
        stem = _INFLECTION_SUFFIX.sub("", word)
        # A literal prefix lets `re` use its fast substring search.
        patterns[stem] = rf"{stem}(?<![^\W_]{stem})" + (r"s?(?![^\W_])" if len(stem) < 4 else "")
    patterns |= {bigram: bigram for run in UNSPACED_RUN.findall(query) for bigram in split_bigrams(run)}
    return [(stem, re.compile(pattern)) for stem, pattern in list(patterns.items())[:MAX_TERMS]]


def _split_passages(text: str, max_chars: int) -> Iterator[_Passage]:
    heading = ""
    for block in _BLOCK.finditer(text):
        if block["heading"]:
            heading = block[0][:MAX_PASSAGE_CHARS]
            continue
        is_image = block[0].startswith("![") and not _IMAGE.sub("", block[0]).strip()
        if is_image or PAGE_MARKER.fullmatch(block[0]):
            continue
        start, block_end = block.start(), block.start() + len(block[0].rstrip())
        while first_character := _NON_WHITESPACE.search(text, start, block_end):
            start = first_character.start()
            end = block_end if block_end - start <= max_chars else _find_split_offset(text, start, max_chars)
            yield _Passage(start, start + len(text[start:end].rstrip()), heading, bool(block["code"]))
            start = end


def _find_split_offset(text: str, start: int, max_chars: int) -> int:
    """Return the end offset for a passage that exceeds `max_chars`: after a sentence and outside a link."""
    end = next(
        match.end()
        for pattern in _SPLIT_PATTERNS
        if (match := pattern.match(text, start + max_chars // 5, start + max_chars))
    )
    if end - start > 1 and text[end - 1] == "\\":  # Keep an escape with its character.
        end -= 1
    if (
        marker := PAGE_MARKER.match(text, max(0, text.rfind("<", start + 1, end)))
    ) and start < marker.start() < end < marker.end():
        end = marker.start()
    bracket_offset = text.rfind("[", start, end)
    link = _LINK.match(text, bracket_offset, end + MAX_PASSAGE_CHARS) if bracket_offset > start else None
    end = bracket_offset if link and link.end() > end else end
    return end - 1 if end - start > 1 and text.startswith("![", end - 1) else end


def _score_passages(
    text: str, passages: list[_Passage], terms: list[tuple[str, re.Pattern[str]]]
) -> list[float]:
    """Score with BM25, using `passages` as the corpus. A match in the preceding heading has a lower weight."""
    scores = [0.0] * len(passages)
    if not terms:
        return scores
    bodies = [
        fold_text(LINK_TARGET.sub("]", remove_page_markers(text[start:end]))) for start, end, _, _ in passages
    ]
    headings = {
        heading: fold_text(LINK_TARGET.sub("]", heading)) for heading in {p.heading for p in passages}
    }
    for stem, pattern in terms:
        counts: dict[int, float] = {
            index: count
            for index, body in enumerate(bodies)
            if stem in body and (count := len(pattern.findall(body)))
        }
        idf = math.log(1 + (len(passages) + 1) / (len(counts) + 1))
        if matching_headings := {heading for heading, folded in headings.items() if pattern.search(folded)}:
            counts |= {
                index: counts.get(index, 0) + 0.3
                for index, p in enumerate(passages)
                if p.heading in matching_headings
            }
        for index, count in counts.items():
            scores[index] += idf * count / (count + 0.4)
    return [score and score * _get_prose_weight(text, p) for score, p in zip(scores, passages, strict=True)]


def _get_prose_weight(text: str, passage: _Passage) -> float:
    """Return a weight of up to 1 for full sentences, and less for labels, link lists, captions and code."""
    markdown = text[passage.start : passage.end]
    text_without_links = _LINK.sub("", markdown)
    # Measure bytes: one character of an unspaced script carries the information of about three letters.
    length_ratio = min(1, len(text_without_links.encode(errors="replace")) / MIN_PASSAGE_CHARS)
    is_sentence = not passage.is_code and _SENTENCE_END.search(text_without_links)
    return (0.5 + 0.5 * length_ratio) * (1 if is_sentence else 0.75)


@cache
def _get_markdown_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("reference")


def _extract_visible_text(markdown: str) -> str:
    """Return the text of `markdown`, with a line break wherever the page may contain other content."""
    parts: list[str] = []
    for block in _get_markdown_parser().parse(markdown):
        for token in block.children or [block]:
            if token.type in ("text", "code_inline", "fence", "code_block"):
                parts.append(token.content)
            elif token.type in ("image", "softbreak", "hardbreak"):
                parts.append("\n")
        parts.append("\n")
    return "".join(parts).replace(f"<{WORD_JOINER}%", "<%")


def _get_leading_words(line: str) -> str:
    """Return the first words of `line`. Chrome matches only whole words, so unspaced text ends at punctuation."""
    words = " ".join(line.strip().split(" ")[:_MAX_FRAGMENT_WORDS])
    clause = _CLAUSE.match(words)
    return clause[0] if clause else words
