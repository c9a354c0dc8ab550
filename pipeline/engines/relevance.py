"""Detection of results that are unrelated to the query.

Bing sometimes serves a well-formed page for only the query's first word, or for another topic. Only term
comparison detects this. A false positive discards valid results, so ambiguous cases count as matches.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from urllib.parse import unquote

from ..config.site_policy import SitePolicy
from .base import Hit
from .query import Query
from .registry import find_opaque_link_engine

MIN_HITS = 3
MIN_HITS_FOR_PARTIAL_MATCH = 5
CHANCE_MATCH_RATIO = 0.1  # Fraction of unrelated results that may contain the query terms by chance.
LONG_QUERY_MIN_TERMS = 4
MAX_ABBREVIATION_LENGTH = 4  # Results may contain only the expansion of a term up to this length.
PROSE_MIN_DISTINCT_WORDS = 80  # English text with this many distinct words always has function words.

OPERATOR_PATTERN = re.compile(
    r'(?<![^\s(])(-"[^"]*"|-\S+|(site|filetype|ext|lang|language|loc|location|before|after|related):\S+'
    r"|(all)?in(title|url|text|body|page):)"
)
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul have no word separators, or attach particles to words.
UNSPACED_SCRIPT_RANGES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD_PATTERN = re.compile(rf"(?P<unspaced>[{UNSPACED_SCRIPT_RANGES}]+)|[^\W\d_{UNSPACED_SCRIPT_RANGES}]+")
FUNCTION_WORDS = {
    "en": "the and of with for how what why when where who which your you this that from are does can",
    "de": "der das und ist mit fur von wie ein eine nicht sie auf warum bei zu im",
    "es": "el los las del una con para por que como y es de la en cual",
    "fr": "le les des du une et est pour avec dans que sur de la en quel pourquoi",
    "it": "il gli della di che una con sono perche nel la delle",
    "nl": "het een van voor hoe wat niet zijn de en waarom",
    "pt": "uma para por que como nao em da dos das de qual sao",
}
FUNCTION_WORD_SETS = {language: frozenset(words.split()) for language, words in FUNCTION_WORDS.items()}
STOP_WORDS = frozenset[str]().union(*FUNCTION_WORD_SETS.values())


def matches_site_filters(query: Query, url: str) -> bool:
    """Return whether `url` passes the site filters. An encrypted link passes; recheck it once resolved."""
    return (
        SitePolicy(query.sites, query.exclude_sites).allows_url(url)
        or find_opaque_link_engine(url) is not None
    )


def is_off_topic(query: Query, hits: Sequence[Hit]) -> bool:
    """Return whether `hits`, taken together, match no query term or only the first one."""
    if len(hits) < MIN_HITS:
        return False
    query_text = OPERATOR_PATTERN.sub(" ", query.text)
    results_text = " ".join(f"{hit.title} {hit.snippet}" for hit in hits)
    terms = _get_comparable_terms(query_text, results_text, query.language_and_region[0])
    if len(terms) < 2:
        return False  # Results for a single term often contain only a synonym or its expansion.
    words_per_hit = [
        set(_tokenize_text(f"{hit.title} {hit.snippet} {'' if hit.opaque else unquote(hit.url)}"))
        for hit in hits
    ]
    vocabulary = set[str]().union(*words_per_hit)
    variants_per_term = [_find_term_variants(term, vocabulary) for term in terms]
    matches = [
        [not variants.isdisjoint(hit_words) for variants in variants_per_term] for hit_words in words_per_hit
    ]
    if len(hits) < MIN_HITS_FOR_PARTIAL_MATCH or re.search(r"\sOR\s|\|", query_text):
        return not any(map(any, matches))
    if len(terms) == 2:
        matches_first_term_only = len(terms[1]) > MAX_ABBREVIATION_LENGTH and not any(
            second for _, second in matches
        )
        return matches_first_term_only or sum(map(any, matches)) <= CHANCE_MATCH_RATIO * len(hits)
    relevant_count = sum(
        sum(match) > 1 if len(terms) >= LONG_QUERY_MIN_TERMS else any(match[1:]) for match in matches
    )
    return relevant_count <= CHANCE_MATCH_RATIO * len(hits)


def _tokenize_text(text: str) -> list[str]:
    """Return case-folded words without accents. Unspaced scripts yield character bigrams."""
    letters = (
        character
        for character in unicodedata.normalize("NFKD", text.casefold())
        if unicodedata.category(character)[0] != "M"
    )
    words: list[str] = []
    for word in WORD_PATTERN.finditer(unicodedata.normalize("NFC", "".join(letters))):
        token = word[0]
        words += [token[i : i + 2] for i in range(len(token) - 1)] if word["unspaced"] else [token]
    return words


def _get_comparable_terms(query_text: str, results_text: str, language: str) -> list[str]:
    """Return the query terms whose script and language also occur in `results_text`."""
    scripts = Counter(_get_unicode_script(word) for word in _tokenize_text(results_text))
    comparable_scripts = {script for script, count in scripts.items() if count > scripts.total() / 4}
    if not ({language} if language else _detect_languages(query_text)) & _detect_languages(results_text):
        comparable_scripts.discard("LATIN")
    words = [word for word in _tokenize_text(query_text) if len(word) > 2 or not word.isascii()]
    return list(
        dict.fromkeys(
            word
            for word in words
            if word not in STOP_WORDS and _get_unicode_script(word) in comparable_scripts
        )
    )


def _get_unicode_script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _detect_languages(text: str) -> set[str]:
    """Return the most likely languages of Latin-script `text`. Defaults to English absent other evidence."""
    words = _tokenize_text(text)
    scores = {
        language: sum(word in function_words for word in words)
        for language, function_words in FUNCTION_WORD_SETS.items()
    }
    best_score = max(scores.values())
    if best_score > len(words) / 50:
        return {language for language, score in scores.items() if score == best_score}
    accent_count = sum(character.isalpha() and not character.isascii() for character in text)
    return (
        set()
        if accent_count > len(words) / 20 or (len(set(words)) > PROSE_MIN_DISTINCT_WORDS and not best_score)
        else {"en"}
    )


def _find_term_variants(term: str, vocabulary: set[str]) -> set[str]:
    """Return the words in `vocabulary` that may be inflections, compounds or misspellings of `term`."""
    if re.match(f"[{UNSPACED_SCRIPT_RANGES}]", term):
        return {term}
    stem = term[: max(3 if len(term) == 4 and term.endswith("s") else 4, len(term) - 3)][:6]
    letters = sorted(term)
    return set(get_close_matches(term, vocabulary, n=20, cutoff=0.78)) | {
        word
        for word in vocabulary
        if word.startswith(stem)
        or (len(term) > 4 and term in word)
        or (len(term) == 4 and word.endswith(term))
        or (len(word) > 3 and (term.startswith(word) or term.endswith(word)))
        or (len(word) == len(term) and word[0] == term[0] and sorted(word) == letters)
    }
