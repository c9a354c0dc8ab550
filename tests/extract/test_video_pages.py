"""A video page gives its captions or a warning, and an article that embeds a video gives neither."""

import hashlib
import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st
from lsearch.pipeline.extract.content.captions import parse_captions
from lsearch.pipeline.extract.raw_document import Subresource, SubresourceRequest

DESCRIPTION = "<h1>Reading the gauge</h1><p>Filmed on the pier in March.</p>"
WEBVTT = """WEBVTT

NOTE checked by hand

intro
00:00.000 --> 00:02.000 align:start
<v Pilot>Read the <i>staff</i>

00:02.000 --> 00:04.000
Read the staff
at dawn &amp; dusk.

00:09.000 --> 00:10.000
Then log it.

00:10.000 --> 00:11.000
<v.loud Mate>Why?
"""


def build_tracks(**texts):
    return {
        SubresourceRequest(url := f"https://example.org/{name}", "track"): text
        and Subresource(url, hashlib.sha256(text.encode()).digest(), text)
        for name, text in texts.items()
    }


def test_webvtt_becomes_paragraphs():
    assert parse_captions(WEBVTT) == ["Pilot: Read the staff at dawn & dusk.", "Then log it.", "Mate: Why?"]


@seed(1)
@given(st.lists(st.text("abc .", min_size=1, max_size=300).filter(str.strip), max_size=20))
def test_subrip_keeps_every_word_in_order(texts):
    source = "".join(
        f"{index}\r\n00:{index:02}:00,000 --> 00:{index:02}:01,000\r\n{text}\r\n\r\n"
        for index, text in enumerate(texts)
    )
    assert " ".join(parse_captions(source)).split() == " ".join(texts).split()


def test_track_in_page_language_is_requested_first(extractor):
    tracks = "<track kind=chapters src=/c><track srclang=de src=/de><track srclang=en-GB src=/en>"
    html = f"<html lang=en><video>{tracks}</video>{DESCRIPTION}"
    assert extractor(html, can_fetch_subresources=True).missing_subresources == (*build_tracks(en=None),)
    page = extractor.extract_page(html, subresources=build_tracks(en=None, de="0:01.0 --> 0:02.0\n[[Pegel]]"))
    assert page.text.endswith("## Transcript\n\n\\[\\[Pegel\\]\\]")
    assert page.warnings == []


def test_declared_transcript_is_read(extractor):
    video = {"@type": "VideoObject", "name": "Reading the gauge", "transcript": "First.\n\nSecond."}
    page = extractor.extract_page(
        f"<script type=application/ld+json>{json.dumps(video)}</script>{DESCRIPTION}"
    )
    assert page.text.endswith("## Transcript\n\nFirst.\n\nSecond.")


@pytest.mark.parametrize(
    "player",
    [
        "<video controls src=/v.mp4></video>",
        "<video><track src=/missing.vtt></video>",
        "<iframe src=https://www.youtube.com/embed/abc></iframe>",
        "<meta property=og:type content=video.other>",
    ],
)
def test_video_without_captions_has_a_warning(extractor, player):
    assert extractor.extract_page(player + DESCRIPTION).warnings == ["video_without_captions"]


@pytest.mark.parametrize(
    "template",
    [
        "{article}<video controls><track src=/en></video>",
        "<video controls src=/v.mp4></video>{article}",
        f"<h1>News</h1><p>{'The new gauge is in service. ' * 6}</p><video controls src=/v.mp4></video>",
        "<video autoplay muted loop src=/v.mp4></video>" + DESCRIPTION,
        "<meta property=og:type content=video.other>" + DESCRIPTION + "<h2>Transcript</h2>{article}",
    ],
)
def test_page_with_its_own_text_is_complete(extractor, template):
    result = extractor(template.format(article=extractor.article_html), can_fetch_subresources=True)
    assert result.page.warnings == []
