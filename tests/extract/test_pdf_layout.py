import re
import textwrap
from collections import Counter
from itertools import chain

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.formats.pdf.layout import convert_pages

from active_markup import find_active_markup
from pdf_pages import (
    APPLES,
    PEARS,
    build_document,
    draw_cells,
    draw_lines,
    draw_paragraph,
    draw_rule,
    draw_text,
)

BODY = [*draw_paragraph(72, 110, PEARS), *draw_paragraph(72, 170, APPLES)]
BODY_MARKDOWN = f"{PEARS}\n\n{APPLES}"
COLUMNS = (72, 200, 280, 360)
ROWS = [
    ["Variety", "Picked", "Stored", "Sold"],
    ["Bosc", "40", "", "31"],
    ["Comice", "", "22", "9"],
    ["Anjou", "18", "12", "6"],
]


def convert_document(*pages):
    with pypdfium2.PdfDocument(build_document(*pages)) as pdf:
        return convert_pages(pdf).markdown


def format_table(rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def test_headings_take_their_level_from_size_and_number():
    page = [
        draw_text(72, 80, "Storage Report", size=20, font="bold"),
        draw_text(72, 120, "2 Results", size=13, font="bold"),
        *draw_paragraph(72, 140, PEARS),
        draw_text(72, 200, "2.1 Apples", font="bold"),
        *draw_paragraph(72, 212, APPLES),
        draw_text(72, 280, "Figure 1: Racks", font="bold"),
    ]
    assert convert_document(page) == (
        f"# Storage Report\n\n## 2 Results\n\n{PEARS}\n\n### 2.1 Apples\n\n{APPLES}\n\nFigure 1: Racks"
    )


@pytest.mark.parametrize("stream_order", ["columns", "reversed", "rows"])
def test_columns_are_read_from_left_to_right(stream_order):
    left, right = draw_paragraph(72, 160, PEARS, 45), draw_paragraph(320, 160, APPLES, 45)
    rows = [*chain(*zip(left, right, strict=True))]
    columns = {"columns": left + right, "reversed": right + left, "rows": rows}[stream_order]
    page = [*draw_paragraph(72, 100, APPLES), *columns, *draw_paragraph(72, 280, PEARS)]
    assert convert_document(page) == f"{APPLES}\n\n{BODY_MARKDOWN}\n\n{PEARS}"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["the cali-", "bration"], "the calibration"),
        (["a web-", "based tool"], "a web-based tool"),
        (["the anti-", "Tory vote"], "the anti-Tory vote"),
        (["pages 10-", "20"], "pages 10-20"),
        (["the pre-", "and post-war years"], "the pre- and post-war years"),
        (["https://pears.test/cold-", "storage"], "https://pears.test/cold-storage"),
    ],
)
def test_hyphen_at_line_end(lines, expected):
    prefix = "This sentence is long enough to fill a line, and mentions "
    assert convert_document(draw_lines(72, 200, [prefix + lines[0], lines[1]])) == prefix + expected


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["Each held 10", ("6", 4), " spores."], "Each held 10^6 spores."),
        (["A rate of 10", ("-3", 4), " a day."], "A rate of 10^-3 a day."),
        (["Sales rose in 2019", ("12,13", 4), " again."], "Sales rose in 2019^(12,13) again."),
        (["It costs 3.", ("4", 4), "5 more were sold."], "It costs 3.^(4)5 more were sold."),
        (["Add H", ("2", -2), "O to 101", ("2", -2), " of x", ("i", -2), "."], "Add H2O to 101_2 of x_i."),
        (["On the 21", ("st", 4), " day."], "On the 21st day."),
    ],
)
def test_scripts_do_not_fuse_with_numbers(runs, expected):
    assert convert_document([draw_text(72, 200, *runs)]) == expected


def test_lists_and_code():
    page = [
        *draw_paragraph(72, 100, PEARS),
        draw_text(72, 150, "• Pick the fruit"),
        draw_text(90, 162, "• by hand"),
        draw_text(72, 174, "• Store it"),
        *draw_lines(72, 200, ["1. Open the door", "2. Air the shed"]),
        *draw_lines(72, 240, ["if ripe:", "    sell(pears)   # *all*"], font="code"),
    ]
    assert convert_document(page).removeprefix(PEARS) == (
        "\n\n- Pick the fruit\n  - by hand\n- Store it\n\n1. Open the door\n2. Air the shed"
        "\n\n```\nif ripe:\n    sell(pears)   # *all*\n```"
    )


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [draw_rule(70, y, 400, y) for y in (288, 304, 348)],
        [draw_rule(70, y, 400, y) for y in (304, 348)],
        [draw_rule(70, y, 400, y) for y in range(290, 347, 14)]
        + [draw_rule(x, 290, x, 346) for x in (70, 195, 275, 355, 400)],
    ],
    ids=["unruled", "three rules", "no top rule", "grid"],
)
def test_table_keeps_empty_cells(rules):
    page = [*BODY, *draw_cells(COLUMNS, 300, ROWS), *rules, *draw_paragraph(72, 380, PEARS)]
    assert convert_document(page) == f"{BODY_MARKDOWN}\n\n{format_table(ROWS)}\n\n{PEARS}"


def test_table_with_spanning_heading_and_wrapped_label():
    rows = [ROWS[0], ["Winter pears from", "", "", ""], ["the valley", "1", "2", "3"], ROWS[3]]
    page = [
        *BODY,
        draw_text(265, 286, "Crates"),
        *draw_cells(COLUMNS, 300, rows),
        draw_rule(198, 290, 400, 290),
        *(draw_rule(70, y, 400, y) for y in (274, 304, 348)),
    ]
    expected = [
        ["Variety", *["Crates"] * 3],
        ROWS[0],
        ["Winter pears from the valley", "1", "2", "3"],
        ROWS[3],
    ]
    assert convert_document(page) == f"{BODY_MARKDOWN}\n\n{format_table(expected)}"


@pytest.mark.parametrize("is_centered", [False, True])
def test_unruled_table_with_wrapped_cells(is_centered):
    rows = [
        ["Study", "Setting", "Mean", "Result"],
        ["Smith and Lopez Garcia (2010)", "Three sheds", "45.2 (3.1)", "Fewer bruises"],
        ["Chen", "One shed in Kent", "12", "None"],
        ["Lee", "Cellar", "9", "Mould on Bosc"],
    ]
    page, y = [*BODY], 300
    for row in rows:
        cells = [textwrap.wrap(cell, 9) for cell in row]
        line_count = max(map(len, cells))
        for x, lines in zip(COLUMNS, cells, strict=True):
            page += draw_lines(x, y + 6 * is_centered * (line_count - len(lines)), lines)
        y += 12 * line_count + 4
    assert convert_document(page) == f"{BODY_MARKDOWN}\n\n{format_table(rows)}"


def test_grid_with_rotated_heading_and_row_span():
    page = [
        *BODY,
        *draw_cells(COLUMNS[:2], 314, [["Fruit", "Variety"], ["Pear", "Bosc"], ["", "Anjou"]]),
        draw_text(290, 314, "Sold", angle=90),
        *draw_cells([280], 328, [["31"], ["6"]]),
        *(draw_rule(70, y, 320, y) for y in (280, 318, 346)),
        draw_rule(195, 332, 320, 332),
        *(draw_rule(x, 280, x, 346) for x in (70, 195, 275, 320)),
    ]
    expected = [["Fruit", "Variety", "Sold"], ["Pear", "Bosc", "31"], ["Pear", "Anjou", "6"]]
    assert convert_document(page) == f"{BODY_MARKDOWN}\n\n{format_table(expected)}"


@pytest.mark.parametrize(
    "margin_text",
    [
        [draw_text(300, 740, "17")],
        [draw_text(280, 750, "Page 3 of 12")],
        [draw_text(280, 720, "ES-2")],
        [draw_text(72, 70, "214"), draw_text(400, 70, "Cold Storage of Pears")],
        [draw_text(72, 50, "Journal of Orchards 12 (2025) 210-219", size=8)],
        draw_lines(
            72, 750, ["This content downloaded from 192.0.2.1", "All use subject to the terms"], size=8
        ),
        [draw_text(30, 500, "arXiv:2501.00001v1 [cs.CL] 1 Jan 2025", size=18, angle=90)],
        [draw_text(200, 600, "DRAFT", size=70, angle=45)],
    ],
)
def test_single_page_loses_its_margin_text(margin_text):
    assert convert_document([*margin_text, *BODY]) == BODY_MARKDOWN


@pytest.mark.parametrize(
    ("edge_text", "expected"),
    [
        ([draw_text(72, 60, "3 Results", font="bold")], "3 Results"),
        ([draw_text(72, 60, "until the spring.")], "until the spring."),
        ([draw_text(72, 60, "Table 2: Crates sold", size=8)], "Table 2: Crates sold"),
        ([draw_text(72, 750, ("1", 3), "See https://pears.test", size=8)], "^1 See https://pears.test"),
        (draw_cells(COLUMNS, 30, [["", *ROWS[0][1:]], *ROWS[1:]], 20), "|  | Picked | Stored | Sold |"),
        ([draw_text(72, 750, "Lee, A. (2020). Pears. Journal of Orchards, 12(3)")], "Journal of Orchards"),
        ([draw_text(250, 750, "F = ma"), draw_text(500, 750, "(3)")], "F = ma (3)"),
        ([draw_text(72, 730, "(4) https://pears.test", size=8)], "(4) https://pears.test"),
        ([draw_text(72, 750, "Total due"), draw_text(450, 750, "$1,200")], "$1,200"),
        (draw_cells(COLUMNS, 700, ROWS, 20), "| Anjou | 18 | 12 | 6 |"),
    ],
)
def test_body_text_at_the_page_edge_stays(edge_text, expected):
    assert expected in convert_document([*edge_text, *BODY])


def test_line_numbers_are_removed():
    lines = textwrap.wrap(PEARS + " " + APPLES, 36)
    numbers = [str(number) for number in range(1, len(lines) + 1)]
    page = [*chain(*zip(draw_lines(40, 200, numbers), draw_lines(72, 200, lines), strict=True))]
    assert convert_document(page).split() == BODY_MARKDOWN.split()


def test_paragraph_continues_across_pages_and_footnote_stays_on_its_page():
    head, tail = PEARS.replace("slatted", "slat-|ted").split("|")
    lines = [head, *textwrap.wrap(tail, 107)]
    contents = [
        [draw_text(72, 700, lines[0]), draw_text(72, 730, ("1", 3), "A note.", size=8)],
        draw_lines(72, 100, lines[1:]),
        [],
        draw_paragraph(72, 100, APPLES),
    ]
    pages = [
        [draw_text(72, 50, "Orchard notes"), *content, draw_text(300, 760, str(number))] if content else []
        for number, content in enumerate(contents, 1)
    ]
    continued = PEARS.replace("slatted", "slatted <!-- page 2 -->")
    assert (
        convert_document(*pages)
        == f"<!-- page 1 -->\n\n^1 A note.\n\n{continued}\n\n<!-- page 4 -->\n\n{APPLES}"
    )


def test_numbered_headings_at_the_same_position_are_not_running_headers():
    markdown = convert_document(*([draw_text(72, 85, f"Question {number}"), *BODY] for number in range(1, 7)))
    assert re.findall(r"Question (\d)", markdown) == list("123456")


def test_repeated_heading_is_not_a_running_header():
    page = [draw_text(72, 85, "Summary", font="bold"), *BODY]
    assert convert_document(page, page, page).count("## Summary") == 3


def test_page_text_cannot_forge_a_page_marker():
    assert convert_document([draw_text(72, 200, "<!-- page 9 -->")]) == "\\<!-- page 9 -->"


@st.composite
def generate_page(draw, texts):
    """Return text and rules at arbitrary positions of a coarse grid, so that columns and tables form."""
    xs, ys = st.integers(1, 7).map(lambda step: 70 * step), st.integers(14, 30).map(lambda step: 13 * step)
    styles = st.fixed_dictionaries(
        {
            "size": st.sampled_from([10, 10, 10, 7, 14]),
            "font": st.sampled_from(["regular", "regular", "bold", "code"]),
            "angle": st.sampled_from([0] * 12 + [90]),
        }
    )
    items = draw(st.dictionaries(st.tuples(xs, ys), st.tuples(texts, styles), min_size=10, max_size=50))
    horizontal, vertical = draw(st.sets(ys, max_size=6)), draw(st.sets(xs, max_size=4))
    return [text for text, _ in items.values()], [
        *(draw_text(x, y, text, **style) for (x, y), (text, style) in items.items()),
        *(draw_rule(60, y + 3, 560, y + 3) for y in horizontal),
        *(draw_rule(x - 4, 170, x - 4, 400) for x in vertical),
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    generate_page(
        st.sampled_from(["Pears", "rest on", "12", "0.75", "(3)", "• Air", "4. Sell", "so far.", "x"])
    )
)
def test_no_body_word_is_lost(page):
    texts, operators = page
    expected = Counter(re.findall(r"\w+", " ".join(texts)))
    assert not expected - Counter(re.findall(r"[^\W_]+", convert_document(operators)))


MARKUP = [
    "[a](b)",
    "![",
    "](x)",
    "<b>",
    "# a",
    "a | b",
    "```",
    "%%",
    "$x",
    "<% a",
    "[[a]]",
    "=a",
    "• ",
    "1. >",
    ".",
]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(generate_page(st.sampled_from(MARKUP)))
def test_page_text_is_inert(page):
    assert find_active_markup(convert_document(page[1])) == []


def test_invisible_glyph_inventory_is_removed():
    assert (
        convert_document([*BODY, "3 Tr", draw_text(72, 300, "zyxwvutsrqponmlkjihgfedcba")]) == BODY_MARKDOWN
    )


def test_unrepeated_margin_line_of_first_page_stays():
    assert "Valid from March" in convert_document(
        [draw_text(72, 50, "Valid from March", size=8), *BODY], BODY
    )


def test_running_title_is_removed_above_continued_sentence_or_rule():
    title, rest = draw_text(72, 60, "Cold Storage", size=12, font="bold"), PEARS.removeprefix("Pears ")
    page = [*draw_paragraph(72, 85, rest), *draw_paragraph(72, 170, APPLES)]
    assert convert_document([title, *page]) == f"{rest}\n\n{APPLES}"
    page = [*draw_paragraph(72, 82, PEARS), *draw_paragraph(72, 170, APPLES)]
    assert "Cold Storage" in convert_document([title, *page])
    header = [draw_text(72, 60, "Cold Storage"), draw_text(72, 68, "_" * 80)]
    assert convert_document([*header, *page]) == BODY_MARKDOWN


@pytest.mark.parametrize("title_baseline", [40, 150])
def test_masthead_is_removed_only_above_title(title_baseline):
    page = [
        *draw_lines(72, 100, ["Orchard Science", "2009; 39 (3): 361-365", "doi:10.1000/pears"], size=9),
        draw_text(72, title_baseline, "Storage Report", size=20),
        *draw_paragraph(72, 200, PEARS),
    ]
    assert (convert_document(page) == f"# Storage Report\n\n{PEARS}") == (title_baseline > 100)


def test_chart_labels_are_no_table():
    rows = [
        ["80", "71", "", ""],
        ["60", "", "", ""],
        ["40", "", "38", "43"],
        ["20", "", "", ""],
        ["0", "3", "2", ""],
    ]
    markdown = convert_document([*BODY, *draw_cells(COLUMNS, 300, rows)])
    assert "|" not in markdown and "38" in markdown


def test_grid_with_title_row_and_periods_as_subheadings():
    page = [
        *BODY,
        draw_text(100, 274, "Crates sold at the market", size=13),
        draw_text(222, 292, "Crates of pears sold"),
        draw_text(72, 299, "Variety"),
        *draw_cells(
            COLUMNS[:3], 306, [["", "2023-24", "2024-25"], ["Bosc", "40", "31"], ["Anjou", "18", "6"]]
        ),
        *(draw_rule(70, y, 340, y) for y in (260, 280, 310, 324, 338)),
        *(draw_rule(x, top, x, 338) for x, top in ((70, 260), (195, 280), (275, 296), (340, 260))),
    ]
    expected = [
        ["Variety", *["Crates of pears sold"] * 2],
        ["Variety", "2023-24", "2024-25"],
        ["Bosc", "40", "31"],
    ]
    assert f"Crates sold at the market\n\n{format_table(expected)}" in convert_document(page)


def test_grid_with_thick_rules_and_wrapped_rotated_heading():
    page = [
        *BODY,
        draw_text(72, 314, "Variety"),
        draw_text(210, 314, "Sold", angle=90),
        draw_text(222, 311, "in spring", angle=90),
        *draw_cells(COLUMNS[:2], 332, [["Bosc", "31"], ["Anjou", "6"], ["Comice", "9"]], 18),
        *(draw_rule(70, y, 260, y) for y in (266, 319, 337, 355, 373)),
        *(
            draw_rule(x, y, x, end)
            for x in (70, 195, 260)
            for y, end in ((266, 317), (320, 335), (338, 353), (356, 373))
        ),
    ]
    expected = [["Variety", "Sold in spring"], ["Bosc", "31"], ["Anjou", "6"], ["Comice", "9"]]
    assert convert_document(page) == f"{BODY_MARKDOWN}\n\n{format_table(expected)}"
