"""Text that stands for what anydoc's document model lacks: superscripts, subscripts and symbol fonts."""

import re
import unicodedata

# Unicode reserves these noncharacters for internal use.
SUPERSCRIPT, SUBSCRIPT, SCRIPT_END = "\ufdd0", "\ufdd1", "\ufdd2"
MARK = re.compile(f"([{SUPERSCRIPT}-{SCRIPT_END}])")
SYMBOL_CODE = re.compile("[\uf020-\uf0ff]")
"""A character whose meaning depends on its symbol font."""
EQUATION_PLACEHOLDER = "(equation omitted)"
NOTES_LABEL = "Speaker notes: "

# Codes 0x20 to 0x7E and 0xA0 to 0xF2 of the Symbol font.
_SYMBOL_CHARACTERS = dict(
    enumerate(
        " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
        0x20,
    )
) | dict(
    enumerate(
        "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\ufffd⟩∫", 0xA0
    )
)
_WINGDINGS_CHARACTERS = dict(
    zip(b" JLlnoq\x9f\xa7\xa8\xd8\xdf\xe0\xe1\xe2\xe8\xfb\xfc\xfd\xfe", " ☺☹●■□❑•▪☐➢←→↑↓➔✗✓☒☑", strict=True)
)


def mark_script(text: str, mark: str) -> str:
    return f"{mark}{text}{SCRIPT_END}" if mark and text.strip() else text


def is_symbol_font(font: str) -> bool:
    return font.lower() in ("symbol", "webdings", "mt extra") or font.lower().startswith("wingdings")


def decode_symbols(text: str, font: str) -> str:
    """Convert the codes of a symbol font, which may be offset by 0xF000. An unknown code becomes U+FFFD."""
    table = {"symbol": _SYMBOL_CHARACTERS, "wingdings": _WINGDINGS_CHARACTERS}.get(font.lower(), {0x20: " "})
    return "".join(
        table.get(ord(character) & 0xFF, "\ufffd")
        if " " <= character <= "\xff" or unicodedata.category(character) == "Co"
        else character
        for character in text
    )
