import json
import os
import subprocess
import time
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.wiki.passages import (
    MAX_PASSAGE_CHARS,
    build_fragment_url,
    find_best_passage,
    select_passages,
)
from markdown_it import MarkdownIt
from websockets.sync.client import connect

from fake_web import FakeWeb

LEAD_PARAGRAPH = (
    "Tides are the rise and fall of the sea, which the moon and the sun cause between them twice a day."
)
GAUGE_PARAGRAPH = (
    "A tide gauge is calibrated against a staff, and the staff is levelled to a benchmark on land."
)
NEAP_PARAGRAPH = (
    "They come at the quarter moons, when the range between high and low water is at its smallest."
)
CODE_BLOCK = "```sh\n# gauge calibration\n\nrun --fast\n```"
ARTICLE = f"""[Home](https://t.example/) | [Gauge calibration](https://t.example/benchmark/zebra)

By the harbour office

{LEAD_PARAGRAPH}

## Instruments

{CODE_BLOCK}

{GAUGE_PARAGRAPH}

## Neaps

{NEAP_PARAGRAPH}"""


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (None, LEAD_PARAGRAPH),
        ("zebra", LEAD_PARAGRAPH),
        ("how to calibrate the gauges?", GAUGE_PARAGRAPH),
        ("gauge calibration", GAUGE_PARAGRAPH),
        ("benchmark -quarter -moons site:water.example", GAUGE_PARAGRAPH),
        ("neaps", NEAP_PARAGRAPH),
        ("run --fast", CODE_BLOCK),
    ],
)
def test_best_passage_matches_query_or_falls_back_to_lead(query, expected):
    assert find_best_passage(ARTICLE, query)[0] == expected


@pytest.mark.parametrize(
    ("other", "expected", "query"),
    [
        ("今日は晴れて、風も穏やかでした。", "東京湾の潮位は一日に二回上がります。", "潮位の変化"),
        ("今天的天气很好。", "月球的引力造成潮汐。", "潮"),
        ("오늘은 날씨가 좋다.", "인천의 조수간만은 크다.", "조수간만"),
        ("Сегодня тепло.", "Высоту приливов измеряют.", "ПРИЛИВЫ"),
        ("Il fait beau.", "La marée monte.", "marees"),
        ("आज मौसम अच्छा है।", "समुद्र में ज्वार आता है।", "ज्वार"),
        ("Nobody is going to the cargo bay.", "Go has channels.", "go"),
    ],
)
def test_best_passage_matches_in_any_language(other, expected, query):
    assert find_best_passage(f"{other}\n\n{expected}\n\n{other}", query)[0] == expected


def test_long_paragraph_is_split_at_sentences_and_outside_links():
    filler = "The sea is [calm. Very calm](https://t.example/calm) today. " * 40
    excerpt = find_best_passage(f"{filler}A seiche rocks the bay. {filler}", "seiche")[0]
    assert "A seiche rocks the bay." in excerpt
    assert len(excerpt) <= MAX_PASSAGE_CHARS
    assert excerpt.count("[") == excerpt.count("](https://t.example/calm)")


def test_short_label_is_extended_with_next_passage():
    assert (
        find_best_passage(f"{LEAD_PARAGRAPH}\n\nSlack water:\n\n{NEAP_PARAGRAPH}", "slack")[0]
        == f"Slack water:\n\n{NEAP_PARAGRAPH}"
    )


def test_selected_passages_are_in_document_order():
    assert (
        select_passages(ARTICLE, "quarter staff benchmark", 1000) == f"{GAUGE_PARAGRAPH}\n\n{NEAP_PARAGRAPH}"
    )
    assert select_passages(ARTICLE, "quarter staff benchmark", 120) == GAUGE_PARAGRAPH
    assert "benchmark" in select_passages(ARTICLE, "benchmark", 30)
    assert select_passages(f"{LEAD_PARAGRAPH}\n\n{GAUGE_PARAGRAPH}", "zebra", 120) == LEAD_PARAGRAPH


MARKDOWN_TEXT = st.lists(
    st.sampled_from(
        ["tide", "moon", "潮位", "İ", "x" * 300, "```", "# ", "](", "\n\n", *" \n.。[]()*|\r\xa0\ud800"]
    ),
    max_size=40,
).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(MARKDOWN_TEXT, MARKDOWN_TEXT, st.integers(0, 700))
def test_passages_are_verbatim_in_order_and_bounded(text, query, max_chars):
    excerpt = find_best_passage(text, query)[0]
    assert excerpt in text
    assert bool(excerpt) == bool(text.strip())
    assert len(excerpt) <= MAX_PASSAGE_CHARS
    assert (build_fragment_url("https://t.example/", excerpt) or "").isascii()
    selected, offset = select_passages(text, query, max_chars), 0
    assert len(selected) <= max_chars
    for part in selected.split("\n\n"):
        offset = text.index(part, offset) + len(part)


@pytest.mark.parametrize(
    "unit", ["x", "[", "](", "[a](b ", "`", "```\n", "\n", " ", "# a\n", "潮", "a\n\n", "\n "]
)
def test_repeated_markup_takes_linear_time(unit):
    text = f"a {unit * (200_000 // len(unit))} tide"
    start = time.process_time()
    assert "tide" in find_best_passage(text, "tide")[0]
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("url", "passage", "expected"),
    [
        (
            "https://t.example/#/a",
            "- **Ebb**-tide, [now](https://t.example/)",
            "#/a:~:text=Ebb%2Dtide%2C%20now",
        ),
        ("https://t.example/#:~:text=old", "Ebb & flow", "#:~:text=Ebb%20%26%20flow"),
        ("https://t.example/", "![map](https://t.example/m.png)\n\n---", None),
    ],
)
def test_fragment_url_encodes_visible_text(url, passage, expected):
    assert build_fragment_url(url, passage) == (expected and f"https://t.example/{expected}")


PASSAGES = [
    GAUGE_PARAGRAPH,
    "The **well-known** [rule, of twelfths](https://t.example/r) & `a_b*c` is 100% \\*true\\* &lt;here&gt;.",
    "> 1. First, read the staff\n> 2. Then note the time of the reading in the log",
    "| Port | Range |\n|---|---|\n| Bay of Fundy, on the Atlantic coast | 16 m |",
    "```python\ndef __init__(self,   height):\n    pass\n```",
    "Look ![a map](/m.png) at the chart before you leave the harbour.",
    "The\xa0spring range at Brest is “très” large — l’eau monte vite.",
    "東京湾の**潮位**は一日に二回上がり、二回下がります。" * 6,
    "อิทธิพลของดวงจันทร์ทำให้เกิดน้ำขึ้นน้ำลง",
    "يحدث المد والجزر بسبب جاذبية القمر والشمس.",
]


@pytest.fixture
def browser_tab(tmp_path):
    """Yield the fake web and a function that sends CDP commands to a Chromium tab restricted to it."""
    with FakeWeb() as web:
        flags = ["--headless", "--remote-debugging-port=0", f"--user-data-dir={tmp_path / 'profile'}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        chrome = subprocess.Popen(
            [web.write_chrome_wrapper(tmp_path), *flags], stderr=subprocess.PIPE, text=True
        )
        try:
            websocket_url = next(line.split()[-1] for line in chrome.stderr if "ws://" in line)
            with connect(websocket_url, proxy=None) as socket:
                message_ids = count(1)

                def send_command(method, session=None, **params):
                    message = {"id": next(message_ids), "method": method, "params": params}
                    socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
                    replies = (json.loads(socket.recv(30)) for _ in count())
                    return next(reply for reply in replies if reply.get("id") == message["id"]).get("result")

                target = send_command("Target.createTarget", url="about:blank")
                session = send_command("Target.attachToTarget", **target, flatten=True)["sessionId"]
                yield web, lambda method, **params: send_command(method, session, **params)
        finally:
            chrome.terminate()
            chrome.communicate()


def test_fragment_urls_scroll_to_passage_in_chromium(browser_tab):
    web, send_command = browser_tab
    spacer = "<div style='height:5000px'>The spring menu</div>"
    in_viewport_script = (
        "location.pathname == '/%d' && Math.abs(mark.getBoundingClientRect().top) < innerHeight"
    )
    for number, passage in enumerate(PASSAGES):
        html = MarkdownIt().enable("table").render(passage)
        url = f"https://tides.test/{number}"
        web.add_page(url, f"<!doctype html><meta charset=utf-8>{spacer}<div id=mark>{html}</div>{spacer}")
        send_command(
            "Page.navigate", url=build_fragment_url(url + ("#/route" if number % 2 else ""), passage)
        )
        deadline = time.monotonic() + 20
        while not send_command("Runtime.evaluate", expression=in_viewport_script % number)["result"].get(
            "value"
        ):
            assert time.monotonic() < deadline, passage
            time.sleep(0.05)
