"""Convert WebVTT and SubRip captions to paragraphs of plain text."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

_PARAGRAPH_PAUSE_SECONDS = 2
_TARGET_PARAGRAPH_CHARS = 400
_MAX_PARAGRAPH_CHARS = 900
"""Automatic captions have no punctuation at which to end a paragraph."""

_TIMESTAMP = r"((?:\d{1,4}:)?\d\d?:\d\d[.,]\d{1,3})"
_TIMING_LINE = re.compile(rf"\s*{_TIMESTAMP}\s*-->\s*{_TIMESTAMP}")
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)\]]?$")


class _CaptionLine(NamedTuple):
    start_seconds: float
    end_seconds: float
    speaker: str
    text: str


def parse_captions(source: str) -> list[str]:
    """Return the spoken text. A change of speaker or a pause after a sentence starts a paragraph."""
    paragraphs: list[str] = []
    previous: _CaptionLine | None = None
    speaker = ""
    for line in _iter_caption_lines(source):
        pause_seconds = line.start_seconds - previous.end_seconds if previous else 0
        is_new_speaker = line.speaker not in ("", speaker)
        if previous and line.text == previous.text and pause_seconds < 0.1 and not is_new_speaker:
            previous = line  # Roll-up captions repeat the last line of the previous cue.
            continue
        if is_new_speaker:
            speaker = line.speaker
            paragraphs.append(f"{speaker}: {line.text}")
        elif not paragraphs or line.text.startswith(">>") or _ends_paragraph(paragraphs[-1], pause_seconds):
            paragraphs.append(line.text.removeprefix(">>").lstrip())
        else:
            paragraphs[-1] += f" {line.text}"
        previous = line
    return paragraphs


def split_transcript(transcript: str) -> list[str]:
    """Return the paragraphs of a transcript in plain text or in a caption format."""
    if paragraphs := parse_captions(transcript):
        return paragraphs
    for block in re.split(r"\n\s*\n|</?p>|<br ?/?>", transcript):
        for index, sentence in enumerate(re.split(r"(?<=[.!?]) ", " ".join(unescape(block).split()))):
            if index and not _ends_paragraph(paragraphs[-1], 0):
                paragraphs[-1] += f" {sentence}"
            elif sentence:
                paragraphs.append(sentence)
    return paragraphs


def _ends_paragraph(paragraph: str, pause_seconds: float) -> bool:
    is_due = pause_seconds >= _PARAGRAPH_PAUSE_SECONDS or len(paragraph) > _TARGET_PARAGRAPH_CHARS
    return len(paragraph) > _MAX_PARAGRAPH_CHARS or (is_due and bool(_SENTENCE_END.search(paragraph[-2:])))


def _iter_caption_lines(source: str) -> Iterator[_CaptionLine]:
    """Yield the lines between each timing line and the next empty line, which excludes ids, notes and styles."""
    timing: re.Match[str] | None = None
    lines = source.splitlines()
    for line, next_line in zip(lines, [*lines[1:], ""], strict=False):
        if not line or "-->" in line:
            timing = _TIMING_LINE.match(line)
        elif timing and not (line.strip().isdecimal() and "-->" in next_line):
            voice = _VOICE_TAG.search(line)
            if text := " ".join(unescape(_MARKUP.sub("", line)).split()):
                speaker = unescape(voice[1]).strip() if voice else ""
                yield _CaptionLine(_parse_seconds(timing[1]), _parse_seconds(timing[2]), speaker, text)


def _parse_seconds(timestamp: str) -> float:
    parts = reversed(timestamp.replace(",", ".").split(":"))
    return sum(float(part) * 60**exponent for exponent, part in enumerate(parts))
