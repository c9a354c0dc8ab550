"""Convert Arabic and Hebrew from the order on the page (visual) to the order of reading (logical)."""

import re
import unicodedata

_RTL = "\u0590-\u065f\u066a\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RTL_CHARACTER = re.compile(f"[{_RTL}]")
LIGATURE_START = "\u200f"
"""Precedes the letters of one glyph in a ToUnicode map, because PDFium reverses them in some lines only."""

_LTR_LETTER = rf"[^\W\d_{_RTL}]"
_RTL_WORD = re.compile(f"[{_RTL}]+")
_LTR_WORD = re.compile(f"{_LTR_LETTER}+")
_RTL_RUN = re.compile(rf"[{_RTL}](?:(?:(?!{_LTR_LETTER}).)*[{_RTL}])?")
_ARABIC_LETTER = re.compile("[\u0620-\u064a]")
_LTR_PHRASE = rf"[\^_]?\d*{_LTR_LETTER}(?:[^{_RTL}]*[^\W_{_RTL}])?[+#\u0300-\u036f]*"
_SIGN = r"(?:(?<![^\s(])[-+−$€£₪]|[\^_])?"
# After Arabic letters, a hyphen separates two numbers. After Hebrew letters, it is part of one.
_ARABIC_LTR_RUN = re.compile(rf"{_LTR_PHRASE}|{_SIGN}\d+(?:[.,:/٫٬]\d+)*%?")
_HEBREW_LTR_RUN = re.compile(rf"{_LTR_PHRASE}|{_SIGN}\d+(?:[-.,:/]\d+)*%?")
_BRACKET = re.compile(r"[()\[\]{}«»]")
_BRACKET_PAIRS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}


def mark_ligature(text: str) -> str:
    """Return the ToUnicode entry for a glyph with `text`."""
    if not RTL_CHARACTER.search(text):
        return text
    text = unicodedata.normalize("NFKC", text).strip()
    if re.fullmatch("[اأإآ]ل", text):  # Alef does not join to the left, so this is lam-alef in visual order.
        text = text[::-1]
    return LIGATURE_START + text if len(text) > 1 else text


def convert_to_logical_order(line: str) -> str:
    """Reorder `line`, whose characters are in the order of their positions from left to right."""
    if line.isascii() or not (rtl_word_count := len(_RTL_WORD.findall(line))):
        return line
    ltr_word_count = len(_LTR_WORD.findall(line))
    has_rtl_ends = not _LTR_WORD.search(_RTL_RUN.sub("", _get_outer_letters(line)))
    if has_rtl_ends or rtl_word_count >= ltr_word_count:
        return _orient_brackets(_reverse_characters(line))
    return _orient_brackets(_RTL_RUN.sub(lambda match: _reverse_characters(match[0]), line))


def _get_outer_letters(line: str) -> str:
    letters = [character for character in line if character.isalpha()]
    return "".join(letters[:1] + letters[-1:])


def _reverse_characters(text: str) -> str:
    """Reverse `text`, except within numbers and phrases that run from left to right."""
    pattern = _ARABIC_LTR_RUN if _ARABIC_LETTER.search(text) else _HEBREW_LTR_RUN
    return pattern.sub(lambda match: match[0][::-1], text)[::-1]


def _orient_brackets(text: str) -> str:
    """Decide from its neighbors whether each bracket opens or closes: producers and PDFium may each mirror it."""
    open_pairs: set[str] = set()

    def orient_bracket(match: re.Match[str]) -> str:
        pair = _BRACKET_PAIRS[match[0]]
        starts_word = not text[match.start() - 1 : match.start()].strip()
        ends_word = not text[match.end() : match.end() + 1].strip(" .,:;،؛؟")
        is_closing = ends_word if starts_word != ends_word else pair in open_pairs
        (open_pairs.discard if is_closing else open_pairs.add)(pair)
        return pair[is_closing]

    return re.sub(r"(?<=[(\[«]) | (?=[)\]»])", "", _BRACKET.sub(orient_bracket, text))
