"""The comments that mark where each page of a PDF starts. They are positions, not content."""

import re

from .escaping import CODE_SPAN_PATTERN

PAGE_MARKER = re.compile(r"<!-- page (\d{1,7}) -->")

_MARKER_OR_LITERAL = re.compile(
    r"(?P<literal>^(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)(?:^(?P=fence)|\Z)"
    rf"|\\.|{CODE_SPAN_PATTERN})"
    rf"|^(?:{PAGE_MARKER.pattern}(?: |\n*))+| ?{PAGE_MARKER.pattern}(?=[ \u2e80-\u9fff]|$)|{PAGE_MARKER.pattern}",
    re.M,
)
_MAX_SEARCHED_WORDS = 12


def remove_page_markers(markdown: str) -> str:
    """Return `markdown` as it would be without page breaks. Code that contains such a comment keeps it."""
    if "<!-- page " not in markdown:
        return markdown
    return _MARKER_OR_LITERAL.sub(lambda match: match["literal"] or "", markdown)


def find_page_number(markdown: str, passage: str) -> int | None:
    """Return the page on which `passage` starts, or None if `markdown` does not have its first words."""
    if (offset := markdown.find(passage)) < 0:
        words = re.findall(r"\w+", passage)[:_MAX_SEARCHED_WORDS]
        if not (match := re.search(rf"(?:{PAGE_MARKER.pattern}|\W)++".join(words), markdown)):
            return None
        offset = match.start()
    numbers = re.findall(rf"(?<!\\){PAGE_MARKER.pattern}", markdown[:offset])
    return int(numbers[-1]) if numbers else 1
