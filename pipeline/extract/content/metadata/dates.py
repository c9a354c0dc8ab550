"""The dates on which a page states that it was published and modified."""

import datetime
import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

from ...dom.node import HEADING_TAGS, Node, make_word_set
from .byline import Line, PageLayout
from .date_formats import format_date, iter_dates, normalize_date_text, parse_date
from .declarations import Declarations
from .publication import find_language

_PUBLISHED_KEYS = (
    "article:published_time", "citation_publication_date", "citation_date", "citation_online_date",
    "datepublished", "og:published_time", "og:article:published_time", "article:published", "dc.date.issued",
    "dcterms.issued", "dc.date.created", "dcterms.created", "prism.publicationdate", "pubdate", "publishdate",
    "publish_date", "publish-date", "published_time", "publication_date", "parsely-pub-date", "sailthru.date",
    "cxenseparse:publishtime", "cxenseparse:recs:publishtime", "og:pubdate", "datecreated",
)  # fmt: skip
# These do not name the event, and some sites set them to the time of the request.
_GENERIC_DATE_KEYS = ("dc.date", "dcterms.date", "date")
_MODIFIED_KEYS = (
    "article:modified_time", "datemodified", "og:updated_time", "dcterms.modified", "dc.date.modified",
)  # fmt: skip
_URL_DATE = re.compile(r"[/_-]((?:19|20)\d\d)([-/_])(\d\d?)\2(\d\d?)(?=[-/_.]|$)|/(20\d\d)(\d\d)(\d\d)/")
_URL_MONTH = re.compile(r"/((?:19|20)\d\d)/(\d\d)/")
_MODIFIED_LABEL = re.compile(
    r"updat|modifi|edited|revised|reviewed|aktualis|geändert|änderung|bearbeitet|\bstand\b|mise? à jour|\bmàj"
    r"|actuali[sz]|atualiz|aggiorna|bijgewerkt|gewijzigd|uppdater|opdater|oppdater|aktualiz|обновл|оновл"
    r"|更新|修改|수정"
)
_PUBLISHED_LABEL = re.compile(
    r"publish|publi[ée]|publica[dt]|pubblica|posted|written|created|\basked|veröffentlich|erschienen|erstellt"
    r"|gepostet|geschrieben|verfasst|publiziert|eingestellt|posté|mis en ligne|gepubliceerd|geplaatst"
    r"|publicer|publiser|opublikow|publikacj|dodano|julkaistu|опублик|опублік|发布|发表|發布|發佈|發表|公開|投稿"
    r"|掲載|配信|입력|등록|작성|게시"
)
_OTHER_LABEL = re.compile(
    r"©|copyright|accessed|retrieved|abgerufen|consulté|joined|member since|registriert|expires|deadline|\buntil"
    r"|\bbis\b|\bborn\b|geboren|received|accepted|\btoday\b|\bheute\b|version|effective|valid|gültig"
    r"|registered|\bevent\b|veranstaltung|\breleased?(?:s| date)|\bwhen:|\bstarts?\b|\bends?\b|\bdue\b|termin\b"
    r"|\b(?:since|seit|for) $"
)
_SELF_REFERENCE = re.compile(
    r"(?:this|diese[rs]?|cette|cet|ce|esta|este) (?:page|post|entry|arti|seite|beitrag|eintrag|pág|entrada)"
)
_DATE_TOKENS = make_word_set(
    "byline published publish pubdate dateline meta metadata date datum time timestamp posted postdate "
    "postmeta postmetadata created submitted"
)
_MODIFIED_TOKENS = make_word_set("updated update modified lastmod")
_DATELINE_PREFIX = re.compile(r"(?:(?:[\w./-]+,? ){0,2}[\w./-]+(?:, (?:den |le )?| \(| [-–—] )|\()?")
_DATELINE_END = re.compile(r"\)?(?: ?[-–—|/]|[.:] )")
_SENTENCE_END = re.compile(r"[^\W\d_]{2}[.!?。]$|[\d日][.。]$")

type _DateKind = Literal["published", "modified", "unlabelled"]


class _StatedDate(NamedTuple):
    value: str
    kind: _DateKind
    has_date_markup: bool
    block: Node


def find_dates(layout: PageLayout, declarations: Declarations, url: str) -> tuple[str | None, str | None]:
    """Return the publication date and the modification date, as YYYY-MM-DD."""
    language = find_language(layout.dom, declarations)

    def parse_first(*values: str) -> str | None:
        return next(filter(None, (parse_date(value, language) for value in values)), None)

    published = parse_first(
        *declarations.iter_work_values("datePublished"), *declarations.iter_meta(*_PUBLISHED_KEYS)
    )
    modified = parse_first(
        *declarations.iter_work_values("dateModified"), *declarations.iter_meta(*_MODIFIED_KEYS)
    )
    dates = list(_iter_stated_dates(layout.byline_lines, language))
    published = (
        _convert_to_displayed_date(published, dates)
        or _select_date(dates, "published")
        or _find_url_date(url)
        or _select_byline_date(dates, url, layout, language)
        or _find_dateline_date(layout.lead_texts, language)
        or parse_first(
            *declarations.iter_meta(*_GENERIC_DATE_KEYS), *declarations.iter_work_values("dateCreated")
        )
    )
    modified = modified or _select_date(dates, "modified")
    if not published:
        dates = list(_iter_stated_dates(layout.later_lines, language))
        published = _select_only_date(dates, url)
        modified_values = {date.value for date in dates if date.kind == "modified"}
        modified = modified or (modified_values.pop() if len(modified_values) == 1 else None)
    return published, None if published and modified and modified < published else modified


def _convert_to_displayed_date(declared: str | None, dates: list[_StatedDate]) -> str | None:
    """Return the byline's date if it is within a day of `declared`, which is often in UTC instead of local time."""
    values = [stated.value for stated in dates if stated.kind != "modified"]
    if not declared or declared in values:
        return declared
    day = datetime.date.fromisoformat(declared)
    return next(
        (value for value in values if abs(datetime.date.fromisoformat(value) - day).days == 1), declared
    )


def _find_dateline_date(lead_texts: list[str], language: str | None) -> str | None:
    """Return the date of a lead such as "Berlin, 4 March 2025 - The …". Several dates indicate a timeline."""
    values = {
        match.value
        for text in map(normalize_date_text, lead_texts)
        for match in iter_dates(text, language)
        if _DATELINE_PREFIX.fullmatch(text, 0, match.start) and _DATELINE_END.match(text, match.end)
    }
    return values.pop() if len(values) == 1 else None


def _find_url_date(url: str) -> str | None:
    match = _URL_DATE.search(re.split("[?#]", url)[0])
    return match and format_date(*(int(part) for part in match.groups() if part and part.isdecimal()))


def _select_date(dates: list[_StatedDate], kind: _DateKind) -> str | None:
    values = list(dict.fromkeys(date.value for date in dates if date.kind == kind))
    return values[0] if 0 < len(values) < 3 else None


def _filter_by_url_month(dates: list[_StatedDate], url: str) -> list[_StatedDate]:
    match = _URL_MONTH.search(url)
    return [date for date in dates if match and date.value.startswith(f"{match[1]}-{match[2]}")]


def _select_byline_date(
    dates: list[_StatedDate], url: str, layout: PageLayout, language: str | None
) -> str | None:
    """Return the unlabelled date nearest to the heading, unless the page is a list of dated entries."""
    dates = [date for date in dates if date.kind == "unlabelled"]
    if matching_dates := _filter_by_url_month(dates, url):
        return matching_dates[0].value
    dates = [date for date in dates if date.has_date_markup] or dates
    if not (dates and layout.has_prose):
        return None
    markup = _get_markup_key(dates[0].block)
    similar_lines = [line for line in layout.later_lines if _get_markup_key(line.node) == markup]
    is_list = len({date.block for date in _iter_stated_dates(similar_lines, language)}) > 3
    return None if is_list else _select_date(dates, "unlabelled")


def _get_markup_key(block: Node) -> list[tuple[str, str]]:
    return [(node.tag, node.get_attribute("class")) for node in (block, block.parent or block)]


def _select_only_date(dates: list[_StatedDate], url: str) -> str | None:
    """Return the publication date from outside the byline, where it must be marked and have no competitor."""
    dates = [date for date in dates if date.kind != "modified"]
    candidates = (
        _filter_by_url_month(dates, url)
        or [date for date in dates if date.kind == "published"]
        or [date for date in dates if date.has_date_markup]
    )
    return candidates[0].value if len({date.value for date in candidates}) == 1 else None


def _iter_stated_dates(lines: list[Line], language: str | None) -> Iterator[_StatedDate]:
    for line in lines:
        text = normalize_date_text(line.text)
        matches = list(iter_dates(text, language))
        time_nodes = [node for node in line.node.iter_nodes() if _get_machine_date(node)]
        if not (matches or time_nodes):
            continue
        # Each date is (start, end, value, node). An attribute takes precedence over the text of its element.
        spans: list[tuple[int, int, str, Node]] = []
        for node in time_nodes:
            if value := parse_date(_get_machine_date(node), language):
                node_text = normalize_date_text(node.get_text())
                start = max(0, text.find(node_text[:6], spans[-1][1] if spans else 0))
                inner_match = next((m for m in matches if start <= m.start < start + len(node_text)), None)
                end = start + len(node_text)
                spans.append((inner_match.start if inner_match else start, end, value, node))
        spans += [
            (match.start, match.end, match.value, line.node)
            for match in matches
            if not any(start <= match.start < end for start, end, *_ in spans)
        ]
        previous_end = 0
        for start, end, value, node in sorted(spans, key=lambda span: span[0]):
            label = text[previous_end:start] or ("" if previous_end else _get_label_line(line))
            if date := _classify_date(value, label, text[end:], node, line):
                yield date
            previous_end = end


def _get_machine_date(node: Node) -> str:
    if node.tag == "time" or node.tag.endswith("-time") or node.get_attribute("itemprop").startswith("date"):
        return node.get_attribute("datetime") or node.get_attribute("content")
    return "" if _DATE_TOKENS.isdisjoint(node.name_tokens) else node.get_attribute("title")


def _get_label_line(line: Line) -> str:
    return "" if re.search(r"\d", line.previous_text) else normalize_date_text(line.previous_text)


def _classify_date(value: str, label: str, suffix: str, node: Node, line: Line) -> _StatedDate | None:
    """Return None if the date belongs to a sentence or to another event. `label` is the text before it."""
    if len(suffix) < 6 or suffix.endswith(("geändert.", "bearbeitet.", "aktualisiert.")):
        label += suffix  # Japanese and Korean labels, and German participles, follow the date.
    parent = line.node.parent or line.node
    nodes = list(chain(line.node.iter_nodes(), [parent] if parent.text_size < 200 else []))
    has_date_markup = any(part.tag == "time" or part.name_tokens & _DATE_TOKENS for part in nodes)
    item_property = node.get_attribute("itemprop")
    label_matches = [
        (match.end(), kind)
        for pattern, kind in (
            (_OTHER_LABEL, "other"),
            (_MODIFIED_LABEL, "modified"),
            (_PUBLISHED_LABEL, "published"),
        )
        for match in pattern.finditer(label[-60:])
    ]
    label_kind = max(label_matches, default=(0, None))[1]
    if "datePublished" in item_property or "pubdate" in node.attrs or "published" in node.name_tokens:
        return _StatedDate(value, "modified" if label_kind == "modified" else "published", True, line.node)
    word_count = len(re.findall(r"[^\W\d_]{2,}", line.text))
    is_sentence = word_count > 2 and _SENTENCE_END.search(line.node.get_text()) is not None
    starts_with_label = bool(label_matches) and min(label_matches)[0] < 35 and len(label) < 60
    if label_kind == "other" or (is_sentence and not starts_with_label and not _SELF_REFERENCE.match(label)):
        return None
    if label_kind == "modified" or (
        not label_kind
        and (
            "dateModified" in item_property
            or (node.name_tokens & _MODIFIED_TOKENS and "date" not in node.name_tokens)
        )
    ):
        return _StatedDate(value, "modified", True, line.node) if word_count < 20 else None
    if label_kind:
        return _StatedDate(value, "published", True, line.node)
    max_word_count = 20 if has_date_markup else 2 if line.node.tag in (*HEADING_TAGS, "td") else 8
    return (
        _StatedDate(value, "unlabelled", has_date_markup, line.node) if word_count <= max_word_count else None
    )
