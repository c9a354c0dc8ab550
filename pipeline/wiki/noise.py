"""Masks the parts of a page that change between requests while its content does not.

The result is only compared, never stored. A missed edit costs more than a needless version, so a time or a count is
masked only where the words around it are those of a byline. Headings, code and sentences are content.
"""

import re

from ..urls import get_page_key

_MAX_LINE_CHARS = 400
"""Of a byline or a sponsor line, without its link targets."""
_MAX_NAME_WORDS = 4
_MASK = "\ue000"

_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|w(?:ee)?k|mo(?:nth)?|y(?:ea)?r)s?\.?|[smhdwy]"
_AMOUNT = r"(?:\d{1,3}|an?|one|a few|few)"
_FOREIGN_DURATION = (
    r"(?:\d{1,3}|eine[mr]|un[ae]?|uma?) (?:se[ckg]|min|stund|std|heure|hora|tag|jour|d[ií]a|woche|sema[in]"
    r"|monat|mois|m[eê]s|jahr|an|año)\w{0,5}"
)
_RELATIVE_TIME = (
    rf"(?:(?:about|over|almost|less than) )?(?:{_AMOUNT} ?(?:{_UNIT})(?:,| and)? ){{1,3}}ago"
    r"|just now|(?:moments|seconds) ago|a moment ago|last (?:week|month|year)"
    r"|(?:today|yesterday)(?:,?(?: at)? \d\d?:\d\d(?: ?[ap]m)?)?"
    rf"|(?:vor|il y a|hace|há) {_FOREIGN_DURATION}|\d{{1,3}} \w{{3,7}} (?:назад|geleden|fa)"
    r"|\d{1,3} ?(?:秒|分钟?|分鐘|小[时時]|時間|[天日]|周|週間?|초|분|시간|일) ?[前전]"
)
_COUNT = r"(?:\d{1,3}(?:[ ,.\u202f\xa0]\d{3}){1,4}|\d{1,12}(?:[.,]\d\d?)?) ?[km万]?\+?"
_COUNTER_NAME = (
    r"(?:(?:page|post|total) ?)?views?|readers|reads?|hits?|visits?|likes?|shares?|comments?|repl(?:y|ies)|reactions?"
    r"|claps?|aufrufe|vues|vistas|visitas|visualiza\w+|просмотр\w*|次?(?:阅读|浏览|観看|閲覧)[量数]?|조회수?"
)
_COUNTER = (
    rf"(?:viewed|read|accessed|seen|shared) {_COUNT} ?times?|👁\ufe0f? ?{_COUNT}|you are visitor (?:number |#)?{_COUNT}"
    rf"|{_COUNT} ?(?:people|readers|users|visitors) (?:are |have )?(?:online|reading|viewing|(?:read|viewed) this)"
    rf"|(?:{_COUNT}|no|one)[* ]*(?:{_COUNTER_NAME})|(?:{_COUNTER_NAME})(?: count)?[*:：( ]*{_COUNT}\)?"
    r"|(?:generated|rendered|served) in [\d.,]+ ?(?:ms|s|sec(?:ond)?s?)"
    r"|page (?:generated|rendered|served) (?:at|on) [\dTZ:. +-]{8,32}(?:UTC|GMT)?|(?:request|ray) id: [\da-f-]{12,40}"
)
# These are results or statistics, unless the line also has a relative time or a counter.
_SCORE = re.compile(
    r"(?<![\d.,])(?![0-5](?:[.,]\d)? ?stars?)"  # A rating is content.
    rf"{_COUNT} ?(?:points?|(?:up)?votes?|stars?|downloads?|followers?|subscribers?)\b",
    re.I,
)
_POST_SCORE = re.compile(r"^([ >]*\*\*[^*]+\*\*(?: · [^·]+)?) · score -?[\d.,]+k?$", re.I)
"""The header of a post, as extraction writes it for a thread."""
_BARE_COUNT = re.compile(rf"[* ]*{_COUNT}[* ]*", re.I)
_COUNTER_LABEL = re.compile(rf"[* ]*(?:{_COUNTER_NAME})[*: ]*", re.I)
_VOLATILE_VALUE = re.compile(
    rf"(?:(?<![a-z\d])|(?<=[a-z]{{3}})(?=\d))(?<!\d[.,])(?:(?P<time>{_RELATIVE_TIME})|{_COUNTER})(?![a-z])",
    re.I,
)
_LONG_PERIOD = re.compile(r"\b(?:y|jahr|an[os]|año|mo|mois|m[eê]s|год|лет|мес|jaar|ann)|\d(?:y|mo)", re.I)
_EVENT_WORDS = frozenset(
    """posted published updated edited modified revised asked answered commented replied wrote said submitted uploaded
    active reviewed aktualisiert veröffentlicht publié modifié jour publicado actualizado atualizado обновлено
    опубликовано 更新 发布于 发表于 更新于 投稿""".split()  # noqa: SIM905
)
_BYLINE_WORDS = _EVENT_WORDS | frozenset(
    """by on in at and last first this page article post story was has been is now right so far min mins minute
    minutes read reply share edit permalink am pm von par mis à por""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[^\W\d_][\w'’-]*")
_SEGMENT_SEPARATOR = re.compile(r"[·•|]| [-–—/] ")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?] )|(?<=[。！？])")
_AUTHOR = re.compile(
    rf"\b(?i:by|von|par|por) \S+|\[[^\[\]{_MASK}]{{1,40}}\]|\*\*[^*:{_MASK}]{{1,40}}\*\*|@\w+"
)
_LINK_TARGET = re.compile(r"(?<=\])\([^\s()]*+(?:\([^\s()]*+\)[^\s()]*+)*\)")
_IMAGE = re.compile(r"!\[[^\[\]]*\]\([^\s()]*\)")
_LIST_MARKER = re.compile(r"[ >]*(?:[-*+]|\d+[.)]) ")
_FENCE = re.compile(r"[ >]*(?:(?:[-*+]|\d+[.)]) +)*(`{3,}|~{3,})")
_NUMERIC_FIELD = re.compile(r"[-* ]*[A-Z][\w ]{1,30}\**:\** [$€£]?\d[\d,.]*%?[\\ ]*")
_CLOCK_TIME = re.compile(r"\d:\d\d")
_FIELD = re.compile(r"[* ]*[A-Z][\w ]{1,30}\**:\** \S")

_PUBLICATION = (
    r"(?:this|today's|our) (?:\w+'s )?(?:newsletter|issue|edition|episode|post|article|page|site|blog)"
)
_SPONSOR_LABEL = (
    r"sponsor(?: this \w+| of the \w+)?|sponsored|(?:sponsored|sponsor|partner) (?:link|content|message|post)"
    r"|advertisement|promoted|(?-i:Ad)|anzeige|publicité|publicidad"
)
_SPONSOR_LINE = re.compile(
    rf"\W*(?:{_PUBLICATION} (?:is |was )?(?:sponsored|supported|presented|brought to you) by\W"
    rf"|(?:sponsored|brought to you) by\W|thanks to .{{1,80}} for sponsoring {_PUBLICATION}"
    r"|(?:thanks to|an? (?:\w+ )?(?:message|word) from) (?:our|today's) sponsors?\W"
    r"|(?:today's|this \w+'s) sponsor is\W"
    rf"|(?:(?:our|today's|this \w+'s|featured) )?(?:{_SPONSOR_LABEL})(?:\\?[*\])]++(?! (?-i:[a-z]))| ?[:·•|–—-]\W))",
    re.I,
)
_SPONSOR_AS_CONTENT = re.compile(
    r"\b(?:sen\.|rep\.|senator|representative|bill\b|trial\b(?<!free trial)|study|grant\b|universit|institut|ministry"
    r"|foundation\b|department\b|council\b|(?:award|contract) (?:no\b|number|\S*\d))"
    r"|, (?:this|these|it) ",  # "Sponsored by Acme, this race is..."
    re.I,
)
_PROTECTED_EMAIL = re.compile(
    r"\[(?:\\?\[)?email\sprotected(?:\\?\])?\]\([^\s()#]*/cdn-cgi/l/email-protection#((?:[0-9a-f]{2}){2,255})\)"
)
_EMAIL_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_VISIBLE_URL = re.compile(r"`[^`]*`|(?<!\]\()(?P<url>https?://[^\s<>()\[\]]+)")
_NONCE_PARAMETER = re.compile(
    r"(?<=[?&])(\w*nonce|\w*(?:csrf|xsrf)\w*|(?:php|j)?sess(?:ion)?id|cb|cachebust(?:er)?|_|token|sig(?:nature)?)"
    r"=[\w%+/=-]{6,}",
    re.I,
)


def mask_noise(markdown: str) -> str:
    """Return `markdown` without its relative times, counters, sponsor lines, and the nonces of its visible URLs."""
    lines = markdown.split("\n")
    masked_lines: list[str] = []
    fence = previous_text = ""
    for index, line in enumerate(lines):
        marker = _FENCE.match(line)
        if fence or marker:
            is_closing = marker and fence and marker[1].startswith(fence) and marker.end() == len(line)
            fence = "" if is_closing else fence or (marker[1] if marker else "")
        elif line and not line.lstrip(" >").startswith("#"):
            is_item = bool(_LIST_MARKER.match(line))
            neighbors = [*lines[max(0, index - 2) : index], *lines[index + 1 : index + 3]]
            if not is_item and _is_sponsor_line(line, neighbors):
                continue
            if _BARE_COUNT.fullmatch(line) and any(map(_COUNTER_LABEL.fullmatch, neighbors)):
                continue
            # What follows "The video has reached:" is data.
            is_introduced = is_item and previous_text.rstrip("*").endswith(":")
            previous_text = previous_text if is_item else line
            line = _POST_SCORE.sub(r"\1", _normalize_addresses(line))
            line = line if is_introduced or _is_statistic(line, neighbors) else _mask_line(line, is_item)
        masked_lines.append(line)
    return "\n".join(masked_lines)


def _is_sponsor_line(line: str, neighbors: list[str]) -> bool:
    """The sponsor of a bill or a trial is content, and so is one field among others."""
    text = _LINK_TARGET.sub("", line).replace("’", "'")
    if len(text) > _MAX_LINE_CHARS or text.startswith("|") or not _SPONSOR_LINE.match(text):
        return False
    is_field = re.match(r"\W*sponsor\b", text, re.I) and any(
        _FIELD.match(other) and not _VOLATILE_VALUE.search(other) for other in neighbors
    )
    return not is_field and not _SPONSOR_AS_CONTENT.search(text)


def _is_statistic(line: str, neighbors: list[str]) -> bool:
    """`Hits: 9` next to `Runs: 3` is content."""
    return bool(_NUMERIC_FIELD.fullmatch(line)) and any(
        _NUMERIC_FIELD.fullmatch(other) and not _VOLATILE_VALUE.search(other) for other in neighbors
    )


def _normalize_addresses(line: str) -> str:
    if "email-protection#" in line:
        line = _PROTECTED_EMAIL.sub(_decode_email, line)
    return _VISIBLE_URL.sub(_remove_nonces, line) if "?" in line else line


def _decode_email(link: re.Match[str]) -> str:
    """Cloudflare XORs an address with a new key for each response. A rendered page shows the address."""
    key, *encoded = bytes.fromhex(link[1])
    address = "".join(chr(byte ^ key) for byte in encoded)
    return address.replace("_", "\\_") if _EMAIL_ADDRESS.fullmatch(address) else link[0]


def _remove_nonces(match: re.Match[str]) -> str:
    if "?" not in (match["url"] or ""):
        return match[0]
    url, separator, fragment = match["url"].replace("\\", "").partition("#")
    return _NONCE_PARAMETER.sub(r"\1=", get_page_key(url)) + separator + fragment


def _mask_line(line: str, is_item: bool) -> str:
    if not _VOLATILE_VALUE.search(line):
        return line
    if line.lstrip(" >").startswith("|"):
        return "|".join(map(_mask_cell, line.split("|")))
    sentences = _SENTENCE_END.split(_LINK_TARGET.sub("(#)", _IMAGE.sub("", line)))
    masked = ""
    for sentence in sentences:
        masked += _mask_sentence(
            sentence, is_item, is_in_paragraph=len(sentences) > 1 and _MASK not in masked
        )
    if _MASK not in masked:
        return line
    # A counter may be absent until it is above zero.
    return masked if re.search(r"[^\W_]", masked) else ""


def _mask_cell(cell: str) -> str:
    """A count in a table is data."""
    value = _VOLATILE_VALUE.fullmatch(_LINK_TARGET.sub("", cell).strip(" *[]"))
    time = value and value["time"]
    return f" {_MASK} " if time and not (_LONG_PERIOD.search(time) or _CLOCK_TIME.search(time)) else cell


def _mask_sentence(sentence: str, is_item: bool, is_in_paragraph: bool) -> str:
    if len(sentence) > _MAX_LINE_CHARS or "`" in sentence or not _VOLATILE_VALUE.search(sentence):
        return sentence
    times = [value["time"] for value in _VOLATILE_VALUE.finditer(sentence) if value["time"]]
    masked = _SCORE.sub(_MASK, _VOLATILE_VALUE.sub(_MASK, sentence))
    return masked if _is_byline(masked, times, is_item, is_in_paragraph) else sentence


def _is_byline(masked: str, times: list[str], is_item: bool, is_in_paragraph: bool) -> bool:
    """`masked` is a sentence with `_MASK` for each counter and each of `times`."""
    words = {word.lower() for word in _WORD.findall(masked)}
    segments = _SEGMENT_SEPARATOR.split(masked)
    has_event = not words.isdisjoint(_EVENT_WORDS)
    if is_in_paragraph and not (has_event or len(segments) > 1 or "this" in words):
        return False
    # Next to a time, a link or bold text is an author. Next to a count alone, it names what was counted.
    if not (names := _list_names(_AUTHOR.sub("", masked) if times or "by" in words else masked)):
        return True
    is_old = any(map(_LONG_PERIOD.search, times))
    has_byline_marks = has_event or masked.count(_MASK) > 1 or "by" in words
    if not has_byline_marks and any(map(_CLOCK_TIME.search, times)):
        return False  # "Deadline: today at 10:30"
    if not _list_names(" ".join(segment for segment in segments if _MASK in segment)):
        # "Jane Doe · 5 minutes ago", but not "50 years ago - the first landing" or "- Intro - 1,200 views".
        is_data = is_old or (is_item and not times)
        return (has_byline_marks or not is_data) and max(
            len(_list_names(part)) for part in segments
        ) <= _MAX_NAME_WORDS
    is_recent = not is_old and any(time.lower() not in ("today", "yesterday") for time in times)
    if has_event and is_recent and masked.count(_MASK) == 1 and not _list_names(masked.partition(_MASK)[0]):
        return True  # "Updated 5 minutes ago by the harbour office."
    # "Jane Doe 5 minutes ago", but not "Founded 5 years ago" or "The dam broke 2 days ago".
    is_user_name = len(names) == 1 and words.isdisjoint({"was", "is"})
    return (
        (is_user_name or (len(names) <= _MAX_NAME_WORDS and all(name[0].isupper() for name in names)))
        and not any(name.endswith("ed") for name in names)
        and (not masked.rstrip("* ").endswith(".") or (has_event and not is_old))
        and (has_byline_marks or is_recent)
    )


def _list_names(text: str) -> list[str]:
    """Return the words that are not part of a byline's fixed wording."""
    return [word for word in _WORD.findall(text) if word.lower() not in _BYLINE_WORDS]
