"""The query or URL on each line of a list, without its Markdown syntax."""

import re
from collections.abc import Iterator

from ..errors import InvalidArgumentError
from .line_kinds import classify_line
from .lines import NumberedText, check_line, normalize_text

CODE_FENCE = re.compile(r"^(?:```|~~~)[`~]*+ ?\w*$", re.M)
_MARKUP_ONLY_LINE = re.compile(rf"#+(?: .*)?|(?:[-*_=] ?){{3,}}|{CODE_FENCE.pattern}|<!--.*-->|[-*+•>]|=+")
_LIST_MARKER = re.compile(r"(?:> )*(?:[-*+•◦▪–] |(?P<number>\d{1,9})[.)] )?(?:\[[ xX]\](?: |$))?")
_INLINE_MARKUP = re.compile(
    r"`([^`]+)`|\*\*([^*]+)\*\*|\[\[([^\]|]+)(?:\|[^\]]*)?\]\]|<([a-zA-Z]+:[^\s<>]+)>"
)
_LINK = re.compile(
    r"\[(?P<label>(?:[^\[\]]|\[[^\[\]]*\])*+)\]"
    r"\(<?(?P<target>(?:[^\s()<>]|\([^\s()]*\))++)>?(?: (?:\"[^\"]*\"|'[^']*'))?\)"
)
# The value of a search operator, as in `site:www.example.com`, is part of a query.
_EMBEDDED_URL = re.compile(
    r"(?<![A-Za-z0-9./@-])(?<!site:)(?<!inurl:)(?:[a-z][a-z0-9+]{1,15}://|www\.)[\w\[/][^\s<>\"`“”«»，。、；）]*",
    re.I,
)
_TITLE_WITH_URL = re.compile(r".+ \| (https?://\S+)")
_LINK_DEFINITION = re.compile(r"\[[^\]]+\]: <?(https?://[^\s>]+)>?(?: \".*\")?")
_URL_WITH_COMMENT = re.compile(r"<?((?:(?i:doi): )?[^\s<>]++)>? (?:[-–—#|,;] .*|\||\(.*\))")


def parse_list_items(texts: list[str], source_name: str) -> Iterator[NumberedText]:
    """Yield each line without its Markdown syntax. Skip headings, thematic breaks and comments."""
    lines = [normalize_text(text) for text in texts]
    last_item_number = 0
    for line_number, (line, next_line) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1):
        if (
            not line
            or _MARKUP_ONLY_LINE.fullmatch(line)
            or (next_line.startswith("===") and not next_line.strip("="))
        ):
            continue
        check_line(line, line_number, source_name)
        is_list_item = False
        if marker := _LIST_MARKER.match(line):
            item_number = int(marker["number"] or last_item_number)
            # "1984. A novel" starts with a year, not a list marker, unless the numbering has reached that value.
            if item_number < 1000 or item_number <= last_item_number + 1:
                line, last_item_number = line[marker.end() :], item_number
                is_list_item = bool(marker[0].strip("> "))
        url = _find_item_url(line, line_number, source_name) if is_list_item else None
        yield line_number, url or strip_markdown(line, line_number, source_name)


def strip_markdown(line: str, line_number: int, source_name: str) -> str:
    if (match := _URL_WITH_COMMENT.fullmatch(line)) and classify_line(match[1]) != "query":
        return match[1]
    if (
        match := _INLINE_MARKUP.fullmatch(line)
        or _LINK_DEFINITION.fullmatch(line)
        or _TITLE_WITH_URL.fullmatch(line)
    ):
        line = match[match.lastindex or 0].strip()
    if "](" not in line or classify_line(line) == "url":
        return line
    targets = {link["target"] for link in _LINK.finditer(line) if classify_line(link["target"]) != "query"}
    if target := _get_only_url(targets, line_number, source_name):
        return target
    link = _LINK.fullmatch(line)
    return link["label"].strip() if link else line


def _find_item_url(item: str, line_number: int, source_name: str) -> str | None:
    """Return the URL anywhere in a list item. The words around it are a note, not a query."""
    if "://" not in item and "www." not in item:
        return None
    urls = {link["target"] for link in _LINK.finditer(item) if classify_line(link["target"]) == "url"}
    urls.update(map(_trim_url, _EMBEDDED_URL.findall(_LINK.sub(" ", item))))
    if item in _EMBEDDED_URL.findall(item) and len(urls) == 1 and item[-1] not in ".,;":
        return item
    return _get_only_url(urls, line_number, source_name)


def _trim_url(url: str) -> str:
    """Remove the punctuation and emphasis of the enclosing sentence from the end of `url`."""
    unmatched_counts = {")": url.count(")") - url.count("("), "]": url.count("]") - url.count("[")}
    end = len(url)
    while (character := url[end - 1]) in ".,;:!?'*~" or unmatched_counts.get(character, 0) > 0:
        unmatched_counts[character] = unmatched_counts.get(character, 0) - 1
        end -= 1
    return url[:end]


def _get_only_url(urls: set[str], line_number: int, source_name: str) -> str | None:
    if len(urls) > 1:
        raise InvalidArgumentError(
            f"Line {line_number} of {source_name} contains {len(urls)} links. Write one per line."
        )
    return next(iter(urls), None)
