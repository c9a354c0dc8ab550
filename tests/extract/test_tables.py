"""Cells stay in their columns for any span, and only a header row becomes the header."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

CELL_SPANS = st.tuples(
    st.sampled_from([1, 1, 1, 2, 3, 0, 40, 10**9]), st.sampled_from([1, 1, 1, 2, 3, 0, 40])
)
ROW_GROUPS = st.lists(
    st.lists(st.lists(CELL_SPANS, min_size=2, max_size=4), min_size=1, max_size=5), min_size=1, max_size=3
)


def convert_table(extractor, rows_html):
    """Return the header and the body rows of the table, as lists of cell texts."""
    lines = extractor.convert_markup(f"<table>{rows_html}</table>").split("\n")
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return header, rows


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(ROW_GROUPS)
def test_cells_are_placed_as_in_the_html_table_model(extractor, groups):
    html, expected_rows = "", []
    for group in groups:
        html += "<tbody>"
        occupied, texts = set(), [{} for _ in group]
        for row_index, row in enumerate(group):
            html += "<tr>"
            column = 0
            for row_span, column_span in row:
                while (row_index, column) in occupied:
                    column += 1
                text = f"c{len(html)}"
                html += f"<td rowspan={row_span} colspan={column_span}>{text}"
                for index in range(row_index, min(len(group), row_index + (row_span or len(group)))):
                    texts[index][column] = text
                    occupied |= {(index, column + offset) for offset in range(column_span or 1)}
                column += column_span or 1
        expected_rows += texts
    columns = sorted({column for row in expected_rows for column in row})
    header, rows = convert_table(extractor, html)
    assert header == [""] * len(columns)
    assert [{columns[index]: text for index, text in enumerate(row) if text} for row in rows] == expected_rows


@pytest.mark.parametrize("row_span", ["32", "' +32px'", "0", "9" * 5000], ids=lambda value: value[:8])
def test_long_row_span_keeps_columns_aligned(extractor, row_span):
    html = f"<tr><td rowspan={row_span}>Hull<td>0" + "".join(f"<tr><td>{index}" for index in range(1, 32))
    assert convert_table(extractor, html)[1] == [["Hull", str(index)] for index in range(32)]


@pytest.mark.parametrize(
    ("first_row", "expected_header"),
    [
        ("<tr><th>Port<th>Height", ["Port", "Height"]),
        ("<thead><tr><td>Port<td>Height</thead>", ["Port", "Height"]),
        ("<tr><td><b>Port</b><td><p><strong>Height</strong></p>", ["Port", "Height"]),
        ("<tr style='font-weight: 700'><td>Port<td>Height", ["Port", "Height"]),
        ("<tr class=header-row><td>Port<td>Height", ["Port", "Height"]),
        ("<tr><td><th>Height", ["", "Height"]),
        ("<tr><th colspan=2>Tides", ["Tides", ""]),
        ("<tr><td>Leith<td>5", ["", ""]),
        ("<tr><th>Leith<td>5", ["", ""]),
        ("<tr><th>Leith<td>", ["", ""]),
        ("<tr><td><b>Leith</b><td><b>5</b> metres", ["", ""]),
    ],
)
def test_only_evident_header_row_becomes_the_header(extractor, first_row, expected_header):
    header, rows = convert_table(extractor, f"{first_row}<tr><th>Hull<td>4")
    assert [cell.strip("*") for cell in header] == expected_header
    assert len(rows) == (1 if any(expected_header) else 2)
