"""Selection of the column of a table that holds the queries or URLs."""

import re

from ..errors import InvalidArgumentError
from .lines import NumberedRow, NumberedText
from .summary_rows import remove_summary_rows

QUERY_HEADER = re.compile(r"(?:search[ _]?|top )?(?:quer(?:y|ies)|keywords?)|search[ _]?terms?", re.I)
URL_HEADER = re.compile(r"urls?", re.I)
# In a plain list these could be queries, so they count as column headers only in a table.
_AMBIGUOUS_HEADER = re.compile(r"q|questions?|search(?:es)?|terms?|topics?|links?|address(?:es)?", re.I)
MAX_HEADER_ROWS = 10


def select_query_column(rows: list[NumberedRow], source_name: str) -> list[NumberedText]:
    rows = [(number, row) for number, row in rows if any(row) and not row[0].startswith("# ")]
    for header_pattern in (QUERY_HEADER, URL_HEADER, _AMBIGUOUS_HEADER):
        # Only a multi-column row can be a header below a title: in one column, earlier rows may be queries.
        for row_index, (_, row) in enumerate(rows[:MAX_HEADER_ROWS]):
            matching_columns = [index for index, cell in enumerate(row) if header_pattern.fullmatch(cell)]
            is_header_position = row_index == 0 or (
                header_pattern is not _AMBIGUOUS_HEADER
                and _is_header_below_title(rows[:row_index], rows[row_index])
            )
            if len(matching_columns) == 1 and is_header_position:
                return _read_column(rows[row_index:], matching_columns[0], source_name)
    rows = remove_summary_rows(rows)
    nonempty_columns = sorted({index for _, row in rows for index, cell in enumerate(row) if cell})
    if len(nonempty_columns) > 1:
        number = next(number for number, row in rows if any(row[nonempty_columns[0] + 1 :]))
        raise InvalidArgumentError(
            f"{source_name} has several columns (line {number}) and no unambiguous query column. "
            'Add the header "query" to that column, or save it as a separate file.'
        )
    return [(number, row[nonempty_columns[0]]) for number, row in rows]


def _is_header_below_title(preceding_rows: list[NumberedRow], header: NumberedRow) -> bool:
    number, row = header
    return sum(map(bool, row)) > 1 or preceding_rows[-1][0] < number - 1


def _read_column(rows: list[NumberedRow], column_index: int, source_name: str) -> list[NumberedText]:
    header, body = rows[0][1], remove_summary_rows(rows[1:], column_index)
    for number, row in body:
        if any(row[len(header) :]):
            raise InvalidArgumentError(
                f"Line {number} of {source_name} has more columns than the header. Quote the query."
            )
    return [(number, row[column_index]) for number, row in body if column_index < len(row) and row != header]
