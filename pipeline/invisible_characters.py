"""Remove characters that display as nothing, in which a page can encode text that only a model reads."""

import re

_JOINERS = "\u200c\u200d\u200e\u200f\u061c\u034f\u180b-\u180f\u115f\u1160\u17b4\u17b5"
"""Scripts and emoji need these, but only next to other non-ASCII characters, and not in long runs."""
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_UNUSED = "\u200b\ufeff\u2060-\u2065\u206a-\u206f\u3164\uffa0\ufff0-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
_INVISIBLE_RUN = re.compile(f"[{_JOINERS}{_SELECTORS}{_UNUSED}]+")
_FLAG_TAGS = re.compile(
    "[\U000e0061-\U000e007a]{2}[\U000e0030-\U000e0039\U000e0061-\U000e007a]{1,3}\U000e007f"
)
_MEANINGFUL_RUN = re.compile(f"(?P<selector>[{_SELECTORS}]?)(?P<joiners>[{_JOINERS}]{{0,2}})")
_DIRECTIONAL_MARKS = ("\u200e", "\u200f", "\u061c")
_BLACK_FLAG = "\U0001f3f4"


def remove_invisible_characters(text: str) -> str:
    return text if text.isascii() else _INVISIBLE_RUN.sub(_filter_run, text)


def _filter_run(run: re.Match[str]) -> str:
    before, after = run.string[max(0, run.start() - 1) : run.start()], run.string[run.end() : run.end() + 1]
    if before == _BLACK_FLAG and (flag := _FLAG_TAGS.match(run[0])):
        return flag[0]
    parts = _MEANINGFUL_RUN.match(run[0])
    assert parts
    selector, joiners = parts["selector"], parts["joiners"]
    is_ideographic = selector > "\uffff"
    has_base = (
        before >= "\u3400" and before.isalpha()
        if is_ideographic
        else not before.isascii() or after == "\u20e3"
    )
    # A directional mark can be separated from its right-to-left word by a space or punctuation.
    distance = 3 if joiners in _DIRECTIONAL_MARKS else 1
    context = (
        run.string[max(0, run.start() - distance) : run.start()]
        + run.string[run.end() : run.end() + distance]
    )
    needs_joiners = parts.end() == len(run[0]) and any(
        not (c.isascii() or _INVISIBLE_RUN.match(c)) for c in context
    )
    return (selector if has_base else "") + (joiners if needs_joiners else "")
