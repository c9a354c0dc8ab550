"""The rows of a table that add up other rows."""

import re
from collections import Counter

from .lines import NumberedRow

_TOTAL = r"(?:total(?:s|es?|t)?|totaal|gesamt(?:summe|ergebnis)?|summe|итого|всего|合[計计]|总计|総計|합계)"
_CERTAIN_LABEL = re.compile(
    rf"(?:grand |sub[ -]?)totals?:?|total g[eé]n[eé]ral|zwischensumme|{_TOTAL} ?:(?: .*)?", re.I
)
# These can also be queries: Total is a company, and `sum` is a function.
_TOTAL_LABEL = re.compile(rf"{_TOTAL}(?: \(.*\)| (?:queries|keywords|urls|rows|result))?", re.I)
_AGGREGATE_LABEL = re.compile(r"(?:sum|suma|somme|average):?", re.I)
_GROUP_LABEL = re.compile(rf".+ {_TOTAL}", re.I)
_ANY_LABEL = re.compile(f"{_TOTAL}|{_AGGREGATE_LABEL.pattern}", re.I)
_NUMBER = re.compile(r"[$€£]? ?(\d[\d,. ']{0,30}+)[%€]?")
_QUERY_TEXT = re.compile(r"(?!\d+ \w+$).*[^\W\d]")


def remove_summary_rows(rows: list[NumberedRow], column_index: int | None = None) -> list[NumberedRow]:
    """`rows` are the nonempty rows below the header, and `column_index` is that of the queries, if known.

    A `Total` row is a summary at the end of the table or of a group, or if a number in it is the sum of its column.
    Only a sum proves that `Tides total` is one.
    """
    if not _ANY_LABEL.search("\n".join(cell for _, row in rows for cell in row)):
        return rows
    labels = [_get_label(row, column_index) for _, row in rows]
    numbers = [_parse_numbers(row) for _, row in rows]
    end = len(rows)
    while end > 1 and _is_footer(labels[end - 1], numbers[end - 1]):
        end -= 1
    table_sums, group_sums, group_size = Counter[int](), Counter[int](), 0
    for row_numbers in numbers[1:end]:
        table_sums.update(dict(row_numbers))
    kept_rows: list[NumberedRow] = []
    for index, (number, row) in enumerate(rows[:end]):
        label = labels[index]
        # A report may have its total in the first row.
        sums = group_sums if group_size > 1 else table_sums if index == 0 and end > 2 else Counter[int]()
        has_sum = any(value and value == sums[column] for column, value in numbers[index])
        ends_group = (
            group_size > 1
            and rows[index - 1][0] == number - 1
            and rows[min(index + 1, end - 1)][0] > number + 1
        )
        if (
            _CERTAIN_LABEL.fullmatch(label)
            or (_TOTAL_LABEL.fullmatch(label) and (has_sum or ends_group))
            or (_GROUP_LABEL.fullmatch(label) and has_sum)
        ):
            group_sums, group_size = Counter[int](), 0
        else:
            kept_rows.append((number, row))
            group_sums.update(dict(numbers[index]))
            group_size += 1
    return kept_rows


def _get_label(row: list[str], column_index: int | None) -> str:
    """Return the query cell or, if that is empty or a count, the first cell with text."""
    cells = row if column_index is None else [*row[column_index : column_index + 1], *row]
    return next(filter(_QUERY_TEXT.match, cells), "").strip("*_ ")


def _is_footer(label: str, numbers: list[tuple[int, int]]) -> bool:
    is_aggregate = numbers and _AGGREGATE_LABEL.fullmatch(label)
    return bool(is_aggregate or _TOTAL_LABEL.fullmatch(label) or _CERTAIN_LABEL.fullmatch(label))


def _parse_numbers(row: list[str]) -> list[tuple[int, int]]:
    """Return each number with its column index. Separators are ignored, since a column has one format."""
    matches = enumerate(map(_NUMBER.fullmatch, row))
    return [(index, int(re.sub(r"\D", "", match[1]))) for index, match in matches if match]
