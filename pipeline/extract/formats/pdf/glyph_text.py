"""Judge extracted text, and join the glyphs that together form one character."""

import re
import unicodedata
from collections import Counter

from .glyph_encodings import NEGATION_SLASH, UNKNOWN

# Presentation forms of Latin, Hebrew and Arabic letters, and the radicals that fonts map ideographs to.
_PRESENTATION_FORM = re.compile("[\ufb00-\ufdef\ufe70-\ufefc\u2f00-\u2fd5]")
_UNDECODED = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\U000f0000-\U0010ffff]")
_RELATIONS = "=<>≤≥≡∼≃≅≈≍∈∋⊂⊃⊆⊇⊑⊒≺≻⪯⪰≪≫|∣∥‖⊢⊨⊥∃←→↔⇐⇒⇔"
# TeX draws the slash before the relation, but Unicode's combining mark follows it.
_NEGATION = re.compile(f"(?<![{_RELATIONS}])( ?){NEGATION_SLASH} ?([{_RELATIONS}])")
_COMPOSITES = {
    "/∈": "∉", "∈/": "∉", "/ ∈": "∉", "∈ /": "∉", "↦→": "↦", "↦−→": "⟼", "↪→": "↪", "←↩": "↩", "=⇒": "⟹", "⇐=": "⟸",
    "⇐⇒": "⟺", "−→": "⟶", "←−": "⟵", "←→": "⟷", "∼=": "≅", "c◯": "©", "◯c": "©", "R◯": "®", "◯R": "®",
}  # fmt: skip
_COMPOSITE = re.compile("|".join(_COMPOSITES))
_RARE_PUNCTUATION = frozenset("!\"#$%&'*+;<=>?@^`{|}~")
_MIN_JUDGED_CHARACTERS = 150
_INDIC_WORD = re.compile("[\u0900-\u0963\u0970-\u0dff]+")
# A letter that no virama joins to the previous one.
_INDIC_SYLLABLE = re.compile("(?<![\u094d\u09cd\u0a4d\u0acd\u0b4d\u0c4d\u0ccd\u0d4d\u0dca])\\w")
_VOCALIZED_WORD = re.compile(r"[\u05b0-\u05bc\u064b-\u0652]\S{0,30}[\u05b0-\u05bc\u064b-\u0652]")
_MIN_MISPLACED_MARK_COUNT = 5


def normalize_characters(text: str) -> str:
    """Expand ligatures and compose symbols. Undecoded codes become U+FFFD."""
    text = _UNDECODED.sub(UNKNOWN, text)
    text = _PRESENTATION_FORM.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _NEGATION.sub(lambda match: match[1] + match[2].replace("|", "∣") + NEGATION_SLASH, text)
    text = _COMPOSITE.sub(lambda match: _COMPOSITES[match[0]], text)
    return unicodedata.normalize("NFC", text)


def measure_unknown_share(characters: Counter[str]) -> float:
    return characters[UNKNOWN] / max(characters.total() - characters[" "], 1)


def has_misplaced_marks(text: str) -> bool:
    """Detect vowel marks that PDFium misplaces: in Indic words that it splits, or in vocalized Arabic or Hebrew."""
    if text.isascii():
        return False
    words = _INDIC_WORD.findall(text)
    leading_count = sum(unicodedata.category(word[0])[0] == "M" for word in words)
    syllable_count = sum(len(_INDIC_SYLLABLE.findall(word)) == 1 for word in words)
    return max(
        leading_count, len(_VOCALIZED_WORD.findall(text))
    ) >= _MIN_MISPLACED_MARK_COUNT or syllable_count > max(0.6 * len(words), 10)


def is_implausible_text(characters: Counter[str]) -> bool:
    """Return whether the frequencies of `characters` suggest a font that maps its glyphs to the wrong characters."""
    total = characters.total() - characters[" "]
    # Leader dots and repeated abbreviations have unusual frequencies too, but few distinct characters.
    if total < _MIN_JUDGED_CHARACTERS or sum(count > 0.01 * total for count in characters.values()) < 15:
        return False

    def count_matches(pattern: str) -> int:
        return sum(count for text, count in characters.items() if re.fullmatch(pattern, text))

    letter_count = count_matches("[A-Za-z]")
    distinct_letters = {text.lower() for text in characters if text.isascii() and text.isalpha()}
    has_few_vowels = count_matches("[aeiouyAEIOUYÀ-ž]") < 0.24 * letter_count
    # These letters make up at least half of the text in European languages.
    has_few_common_letters = count_matches("[eaiotnrsEAIOTNRSÀ-ž]") < 0.42 * letter_count
    return (
        (
            letter_count > 0.6 * total
            and len(distinct_letters) > 15
            and (has_few_vowels or has_few_common_letters)
        )
        or count_matches("[¡-ÿ]") > 0.5 * total
        or (
            sum(characters[mark] for mark in _RARE_PUNCTUATION) > 0.3 * total
            and sum(characters[mark] > 0.01 * total for mark in _RARE_PUNCTUATION) > 5
            and count_matches("[a-z]") < 0.15 * total
        )
    )
