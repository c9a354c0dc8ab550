"""Parse calendar dates in the common European and CJK formats. A date needs its day, month and year."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

# English, German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages, Polish, Czech, Romanian,
# Hungarian, Turkish, Finnish, Russian, Ukrainian, Greek, Arabic and Indonesian, in the grammatical case that
# follows a day.
_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene gennaio gen janeiro januari stycznia sty ledna ianuarie "
    "január ocak tammikuuta января янв січня ιανουαρίου"
    " يناير",
    "february feb februar février févr fév febrero febbraio fevereiro fev februari lutego lut února februarie "
    "február şubat helmikuuta февраля фев лютого φεβρουαρίου"
    " فبراير",
    "march mar märz maerz mär mrz mars marzo março maart mrt marts marca března martie március mart "
    "maaliskuuta марта мар березня μαρτίου"
    " مارس maret",
    "april apr avril avr abril abr aprile kwietnia kwi dubna aprilie április nisan huhtikuuta апреля апр "
    "квітня απριλίου"
    " أبريل",
    "may mai mayo maggio mag maio mei maj maja května május mayıs toukokuuta мая травня μαΐου مايو",
    "june jun juni juin junio giugno giu junho czerwca cze června iunie június haziran kesäkuuta июня червня "
    "ιουνίου"
    " يونيو",
    "july jul juli juillet juil julio luglio lug julho lipca lip července iulie július temmuz heinäkuuta июля "
    "липня ιουλίου"
    " يوليو",
    "august aug août aout agosto ago augustus augusti sierpnia sie srpna augusztus ağustos elokuuta августа "
    "авг серпня αυγούστου"
    " أغسطس agustus",
    "september sep sept septembre septiembre settembre set setembro września wrz září septembrie szeptember "
    "eylül syyskuuta сентября сен вересня σεπτεμβρίου"
    " سبتمبر",
    "october oct oktober okt octobre octubre ottobre ott outubro out października paź října octombrie október "
    "ekim lokakuuta октября окт жовтня οκτωβρίου"
    " أكتوبر",
    "november nov novembre noviembre novembro listopada lis listopadu noiembrie kasım marraskuuta ноября ноя "
    "листопада νοεμβρίου"
    " نوفمبر",
    "december dec dezember dez décembre déc diciembre dic dicembre dezembro desember des grudnia gru prosince "
    "decembrie aralık joulukuuta декабря дек грудня δεκεμβρίου"
    " ديسمبر",
)
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_DAY = r"(?P<day>\d\d?)(?: ?(?:st|nd|rd|th|er|º|°|o)\b)?"
_MONTH = r"(?P<month>[^\W\d_]{3,12})"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_DATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\d.]){_YEAR} ?(?P<separator>[-/.]) ?(?P<month>\d\d?) ?(?P=separator) ?(?P<day>\d\d?)(?!\d)",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]?",
        rf"(?<![\d:]){_DAY} ?[-./]? ?(?:de |of )?{_MONTH} ?[-.,/]{{0,2}} ?(?:del? )?{_YEAR}",
        rf"\b{_MONTH}\.? ?{_DAY}(?: ?[,.] ?| ){_YEAR}",
        rf"(?<!\d){_YEAR}\.? {_MONTH} (?P<day>\d\d?)(?![\d:])",
        r"(?<![\w.:/-])(?P<day>\d\d?) ?(?P<separator>[-/.]) ?(?P<month>\d\d?) ?(?P=separator) ?"
        r"(?P<year>[12]\d{3}|(?<=[./]\d\d[./])\d\d)(?!\w|[./]\d)",
    )
]
_COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?=T|$|\d{4}(?:\d\d)?$)")
_POSSIBLE_DATE = re.compile(r"\d{4}|\d[./]\d\d[./]\d")


class DateMatch(NamedTuple):
    start: int
    end: int
    value: str
    """In the format YYYY-MM-DD."""


def parse_date(text: str, language: str | None = None) -> str | None:
    """Return the first date in the attribute value `text`, as YYYY-MM-DD."""
    text = text[:100]
    if compact_date := _COMPACT_DATE.match(text):
        return format_date(*map(int, compact_date.groups()))
    return next((match.value for match in iter_dates(normalize_date_text(text), language)), None)


def normalize_date_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def iter_dates(text: str, language: str | None) -> Iterator[DateMatch]:
    """Yield the dates in `text`, a result of `normalize_date_text`, in order.

    `language` is a BCP 47 tag. A date such as 03/04/2025 is skipped unless it determines the field order.
    """
    if not _POSSIBLE_DATE.search(text):
        return
    end = 0
    matches = (match for pattern in _DATE_PATTERNS for match in pattern.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        if match.start() >= end and (value := _convert_match(match, language or "")):
            end = match.end()
            yield DateMatch(match.start(), end, value)


def _convert_match(match: re.Match[str], language: str) -> str | None:
    year, day = int(match["year"]), int(match["day"])
    month = int(match["month"]) if match["month"].isdecimal() else _MONTH_NUMBERS.get(match["month"], 0)
    if match.re is _DATE_PATTERNS[-1] and match["separator"] != "." and day <= 12 and day != month:
        if month > 12 or language == "en-US":
            day, month = month, day
        elif language in ("", "en", "en-CA") or language.startswith(("zh", "ja", "ko")):
            return None
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    return format_date(year, month, day)


def format_date(year: int, month: int, day: int) -> str | None:
    # Years up to 1000 and the Unix epoch are database placeholders for a missing date.
    if not 1000 < year < 2100 or (year, month, day) == (1970, 1, 1):
        return None
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None
