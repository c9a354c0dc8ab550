"""A page gets a new version when its content changes, and not when only its Markdown syntax does."""

import pytest
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.search import find_sources

from active_markup import PAYLOADS

TABLE = "| a | b |\n| --- | --- |\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("From $5-$9, #tag and std::map.", "From \\$5-\\$9, \\#tag and std:\\:map."),
        ("**$5**/**$9** and $HOME/#a/$PATH", "**\\$5**/**\\$9** and \\$HOME/#a/\\$PATH"),
        (f"{TABLE}| c | d |", "|  |  |\n| --- | --- |\n| a | b |\n| c | d |"),
        ("| a |  | b |\n| --- | --- | --- |", TABLE),
        ("```dataviewjs\n<%* a() %>\n```", "```text\n<\u2060%* a() %>\n```"),
        ("Use `=SUM(A1)`.\n\n```\n=A1*2\n```", "Use =SUM(A1).\n\n=A1\\*2"),
        ("So $[[a]]==b$.", "So $[ [a] ]= =b$."),
        ("[a](https://a.test/A::B) \u202eb", "[a](https://a.test/A:%3AB) b"),
        ("[Get](https://a.test/1) it", "Get [it](https://a.test/2)"),
        ("![a](https://a.test/1)\n\nText.", "![a](https://a.test/2)\n\nText.\n\n- ![b](https://a.test/3)"),
        ("Up[1](#fn1).\n\n## Notes\n\n1. By 5 m.\n\nEnd.", "Up[^1].\n\nEnd.\n\n## Notes\n\n[^1]: By 5 m."),
        ("Up [\\[1\\]](#a).\n\n> \\[[1](#b)\\]\n>\n> By 5 m.", "Up [^1].\n\n[^1]: By 5 m."),
        ("Cold^1^11Below four. air.", "Cold[^1] air.\n\n[^1]: Below four."),
        ("|  | $r=k\\|T\\|$ | (1) |\n| --- | --- | --- |", "$$r=k|T|$$\n\n(1)"),
        (f"{TABLE}| x | Pear Fig |", f"{TABLE}| x | Pear; Fig |"),
        ("- A\n- B\n\none\n\ntwo", "**A**\n\none\n\n**B**\n\ntwo"),
        ("果(か)樹(じゅ)園(えん)では", "果樹園では"),
        ("*class* lzma. File(*a*)[source]", "`class lzma.File(a)` [source]"),
        ("Text.", "![Chart](https://a.test/a.png)\n\nText."),
    ],
)
def test_syntax_change_keeps_the_version(wiki_fixture, old, new):
    first = wiki_fixture.store_page(old)
    files = wiki_fixture.read_markdown_files()
    for _ in range(2):
        record = wiki_fixture.store_page(new)
        assert record["outcome"] == "unchanged"
        assert all(record[key] == first[key] for key in ("id", "path", "sha256", "file_sha256", "excerpt"))
    assert wiki_fixture.read_markdown_files() == files


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("It is now here.", "It is nowhere."),
        ("It is -5.", "It is 5."),
        ("It is 1.5", "It is 15"),
        ("It is $5.", "It is 5."),
        ("So $a*b*c$.", "So $abc$."),
        ("So $\\{a\\}$.", "So ${a}$."),
        ("Run `a\\#b`.", "Run `a#b`."),
        ("Run `a = = b`.", "Run `a == b`."),
        ("```\nif a:\n  b\n```", "```\nif a:\nb\n```"),
        ("It costs ~~5~~ 4.", "It costs 5 4."),
        ("4. Stop", "5. Stop"),
        ("[Get 1](https://a.test/1)", "[Get 2](https://a.test/1)"),
        ("See [1](#a).", "See [2](#a)."),
        ("Up[1](#fn1).\n\n1. By 5 m.", "Up[^1].\n\n[^1]: By 6 m."),
        ("Up[1](#fn1).\n\n1. By 5 m at most.", "Up[^1].\n\n[^1]: By 5 m"),
        ("Up[1](#fn1).\n\n1. By 5 m.\n2. Or 6.", "Up[^1].\n\n[^1]: By 5 m."),
        ("Up[^1].\n\n[^1]: By 5 m.", "Up[^1].\n\n[^1]: By 5."),
        ("Up[^1].\n\n[^1]: 5", "Up[^1].\n\n[^1]: 6"),
        ("Up 5[^1].\n\n[^1]: Or 6.", "Up 6[^1].\n\n[^1]: Or 6."),
        ("- A\n- B\n\none\n\ntwo", "**B**\n\none\n\n**A**\n\ntwo"),
        ("![5 m](https://a.test/1)", "![6 m](https://a.test/1)"),
        (f"{TABLE}| x |  |", f"{TABLE}|  | x |"),
        (f"{TABLE}| x | y | 1 |", f"{TABLE}| x | y | 2 |"),
    ],
)
def test_content_change_creates_a_version(wiki_fixture, old, new):
    wiki_fixture.store_page(old)
    assert wiki_fixture.store_page(new)["outcome"] == "changed"


@pytest.mark.parametrize("payload", PAYLOADS)
def test_front_matter_contains_no_raw_markup(wiki_fixture, payload):
    page = Page("https://tides.example/", payload, f"```\n{payload}\n```", "test", author=payload)
    record = wiki_fixture.writer.store_page(page, wiki_fixture.build_provenance())
    raw_front_matter = (wiki_fixture.directory / record["path"]).read_text().split("---\n")[1]
    for markup in ("<script", "<iframe", "<%", "[[", "![", "](javascript", "%%", "::", "\u202e"):
        assert markup not in raw_front_matter
    title = wiki_fixture.read_capture(record)[0]["title"]
    assert title == {"[[note]]": "[\u2060[note]]"}.get(payload, payload.replace("\u202e", ""))


def test_find_matches_and_shows_unescaped_text(wiki_fixture):
    wiki_fixture.store_page("Use std:\\:map for \\$5-\\$9, \\#tides, `a\\*b` and $\\{c\\}$.")
    [source] = find_sources([wiki_fixture.directory], wiki_fixture.index_root, "std::map #tides")
    assert source["snippet"] == "Use std::map for $5-$9, #tides, `a\\*b` and $\\{c\\}$."
