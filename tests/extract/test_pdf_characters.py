"""A character of a PDF is never dropped or changed without a warning."""

from io import BytesIO

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.formats.pdf.bidi import convert_to_logical_order
from lsearch.pipeline.extract.formats.pdf.characters import prepare_pdf
from lsearch.pipeline.extract.formats.pdf.glyph_cmap import build_cmap, parse_cmap
from lsearch.pipeline.extract.formats.pdf.glyph_text import has_misplaced_marks, normalize_characters
from lsearch.pipeline.extract.formats.pdf.glyph_usage import iterate_shown_strings
from pikepdf import Dictionary, Name

from pdf_fonts import PROSE, build_bitmap_font, build_descriptor, build_font, build_text_pdf

DIGIT_BOXES = {48: (42, -2, 67), 49: (33, 0, 67)}


def build_type1_descriptor(pdf):
    program = b"/Encoding 256 array dup 65 /lessmuch put readonly def currentfile eexec"
    return Dictionary(Flags=4, FontFile=pikepdf.Stream(pdf, program))


def build_cid_font(pdf):
    """Return a font with no ToUnicode map, whose glyphs 1 to 3 are a micro sign, a bar and a nameless block."""
    descriptor = build_descriptor(pdf)
    descendant = Dictionary(
        Subtype=Name.CIDFontType2,
        BaseFont=Name.F1,
        DW=600,
        CIDToGIDMap=Name.Identity,
        FontDescriptor=descriptor,
    )
    return Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=Name.F1,
        Encoding=Name("/Identity-H"),
        DescendantFonts=[descendant],
    )


@pytest.mark.parametrize(
    ("font", "runs", "expected"),
    [
        (build_font("Serif", {1: "f_f_i"}), ["coe", b"\1", "cient"], "coefficient"),
        (
            build_font("Serif", {1: "fi", 2: "T_h"}, texts={1: "i", 2: "h"}),
            [b"\2", "e ", b"\1", "t"],
            "The fit",
        ),
        (build_font("Wingdings-Regular-Identity-H", texts={1: "\uf06e"}), [b"\1"], "■"),
        (build_font(), ["7", -278, "6", 834, ".", -556], "7.6"),
        (build_font(), ["140,000", 3614, "140", -278, "000"], "140,000"),
        (build_font(), ["ni ", 278, "trite"], "nitrite"),
        (build_font("Serif", {1: "seven.oldstyle", 2: "eightoldstyle"}), [b"\1\2"], "78"),
        (build_font("Pi", {1: "H11002", 2: "H9262"}), [b"\1", "4 ", b"\2", "g"], "−4 μg"),
        (
            build_font("ABCDEF+AdvP4C4E74", {3: "C0", 188: "onequarter"}),
            ["r ", b"\xbc", " ", b"\3", "2"],
            "r = −2",
        ),
        (build_font("MathematicalPi-One", Encoding=Name.WinAnsiEncoding), ["3 ", b"6", " 1"], "3 ± 1"),
        (build_font("CMSY10", FontDescriptor=build_type1_descriptor), ["a ", b"A", " b"], "a ≪ b"),
        (build_font("CMSY10", {54: "negationslash"}), ["a ", b"6", 560, "= b"], "a ≠ b"),
        (build_font("CMSY10", texts={54: "6", 50: "2"}), ["a ", b"6", 560, b"2", " B"], "a ∉ B"),
        (build_font("LMMathItalic10", {12: "beta"}, texts={12: "´"}), [b"\x0c"], "β"),
        (build_font("LMRoman10", {21: "endash"}, texts={21: "Ű"}), ["3", b"\x15", "4"], "3–4"),
        (build_font("CMR10", {19: "acute"}), ["it", b"\x13", "s"], "it´s"),
        (build_font("CMEX10", {80: "summationtext"}), [b"P", " x"], "∑ x"),
        (build_font("MSBM10", {82: "R"}), [b"R"], "ℝ"),
        (build_font("SymbolMT", texts={1: "\uf06d", 2: "\uf0b3"}), [b"\2", "5 ", b"\1", "m"], "≥5 μm"),
        (build_font("SymbolMT", Encoding=Name.WinAnsiEncoding), ["5 ", b"m", "m"], "5 μm"),
        (build_font("Wingdings", texts={1: "\uf0fc"}), [b"\1"], "✓"),
        (build_font(texts={45: "\xad"}), ["3", b"-", "4"], "3-4"),
        (build_font("CMR10", {127: "dieresis"}), ["M", b"\x7f", 560, "uller"], "Müller"),
        (build_bitmap_font(DIGIT_BOXES | {21: (50, 25, 28)}), [b"0\x151"], "0–1"),
        (build_bitmap_font(DIGIT_BOXES | {123: (50, 25, 28)}), [b"0{1"], "0–1"),
        (build_bitmap_font({0: (61, 23, 27), 20: (61, -14, 64)}), ["x ", b"\x14", " ", b"\0", "1"], "x ≤ −1"),
        (build_bitmap_font({11: (56, -1, 44), 58: (11, 0, 11)}), [b"\x0b", " is 0", b":", "05"], "α is 0.05"),
        (build_bitmap_font({176: (25, 42, 68)}), ["20", b"\xb0"], "20°"),
        (build_cid_font, [b"\0\2", "5 ", b"\0\1", "m"], "−5 µm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_glyphs_are_recovered(extractor, font, runs, expected):
    page = extractor.extract_page(build_text_pdf(*PROSE, ["It was ", *runs, " then."], font=font))
    assert (page.text.rpartition("It was ")[2], page.warnings) == (f"{expected} then.", [])


@pytest.mark.parametrize(
    ("font", "code"),
    [
        (build_font("Unknown", {3: "C0"}), b"\3"),
        (build_font("Unknown", {50: "g17"}), b"2"),
        (build_font("Unknown", {50: "g17"}, texts={50: "\ue123"}), b"2"),
        (build_cid_font, b"\0\3"),
    ],
)
def test_unidentified_glyph_is_marked(extractor, font, code):
    page = extractor.extract_page(build_text_pdf(*PROSE, ["It was ", code, "1.5 degrees."], font=font))
    assert "was \ufffd1.5 degrees" in page.text and page.warnings == ["pdf_unmapped_glyphs"]


@pytest.mark.parametrize(
    ("glyphs", "expected"),
    [
        ([*"ءاتشلا ل", "لا", *"خ"], "خلال الشتاء"),
        ([*"ءاتشلا ل", "ال", *"خ"], "خلال الشتاء"),
        ([*"ءاتشلا \ufedd\ufefc\ufea7"], "خلال الشتاء"),
        ([*".(نط 12.5) وحن"], "نحو (12.5 طن)."),
        ([*".)نط 12.5( وحن"], "نحو (12.5 طن)."),
        ([*"ةديدجلا Python 3 ةغل"], "لغة Python 3 الجديدة"),
        ([*"40%-ב ,2019-2020 םינשב"], "בשנים 2019-2020, ב-40%"),
        ([*"It says םלוע םולש (a greeting) here."], "It says שלום עולם (a greeting) here."),
    ],
)
def test_right_to_left_text_is_in_logical_order(extractor, glyphs, expected):
    """`glyphs` are in the order of their positions from left to right."""
    texts = dict(enumerate(glyphs, 65))
    font = build_font("Naskh", texts=texts)
    page = extractor.extract_page(build_text_pdf(*PROSE, [], bytes(texts), font=font))
    assert page.text.endswith(expected) and page.warnings == []


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("אבג ابت abc 12.-%"))
def test_reordering_preserves_characters(line):
    assert sorted(convert_to_logical_order(line)) == sorted(line)


def test_accent_is_not_attached_to_another_line(extractor):
    font = build_font("CMR10", {126: "tilde"})
    page = extractor.extract_page(
        build_text_pdf(*PROSE, "under the sum", [b"~", 560, "n is small."], font=font)
    )
    assert "under the sum" in page.text and "ñ is small." in page.text


def test_pdf_with_correct_fonts_is_not_rewritten():
    body = build_text_pdf(*PROSE)
    assert prepare_pdf(body).body is body


@pytest.mark.parametrize(
    "text", ["it´s", "`code`", "example.org/˜user", "x^2 ~y", "a ≠ = b", "10 µm, 5 m², ½"]
)
def test_normalization_preserves_correct_text(text):
    assert normalize_characters(text) == text


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.dictionaries(st.integers(0, 0xFFFF), st.text(min_size=1, max_size=3), max_size=150))
def test_cmap_round_trip(texts):
    assert parse_cmap(build_cmap(texts, 2), texts.keys()) == texts


def test_cmap_ranges():
    cmap = b"2 beginbfrange <0001> <0003> <0041> <0005><0006>[<00660069> <2212>] endbfrange"
    assert parse_cmap(cmap, {1, 3, 4, 5, 6}) == {1: "A", 3: "C", 5: "fi", 6: "−"}


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.binary(min_size=1) | st.text("()\\ qQ/Tf1<>\r\n", min_size=1).map(str.encode), min_size=1))
def test_shown_strings_survive_escaping_and_state_changes(strings):
    with pikepdf.open(BytesIO(build_text_pdf())) as pdf:
        shown = b" q /T 9 Tf Q /Span <</Lang (en)>> BDC ".join(
            pikepdf.String(text).unparse() + b" Tj" for text in strings
        )
        pdf.pages[0].Contents = pikepdf.Stream(pdf, b"/F 9 Tf " + shown)
        assert [text for _, text in iterate_shown_strings(pdf.pages[0])] == [b"".join(strings)]


@pytest.mark.parametrize(("code", "is_bullet"), [(b"\0\3", True), (b"\0\0", False)])
def test_unidentified_solid_shape_at_line_start_is_bullet(extractor, code, is_bullet):
    page = extractor.extract_page(build_text_pdf(*PROSE, [code, " High water"], font=build_cid_font))
    assert (page.text.endswith("\n- High water"), page.warnings == []) == (is_bullet, is_bullet)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("भारत एक विशाल देश है ", False),
        ("भा रत एक वि शा ल देश है ", True),
        ("भारत एक िवशाल देश है ", True),
        ("ذهب الطالب مبكراً ", False),
        ("ذَ هبََ الطَ اّلبُِ ", True),
    ],
)
def test_misplaced_vowel_marks_are_detected(text, expected):
    assert has_misplaced_marks(text * 5) == expected


def test_password_and_damage_have_different_errors(extractor):
    body = build_text_pdf(*PROSE)
    pikepdf.open(BytesIO(body)).save(
        encrypted := BytesIO(), encryption=pikepdf.Encryption(user="u", owner="o")
    )
    assert "needs a password" in extractor(encrypted.getvalue()).error.message
    assert "damaged" in extractor(body[:60]).error.message
