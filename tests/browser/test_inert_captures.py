"""Captured pages activate nothing in a wiki, read the same, and keep their tables aligned."""

from html import escape

from active_markup import PAYLOADS, find_active_markup
from fake_web import build_article

TEXT = " and ".join(PAYLOADS)


def test_captured_files_are_inert_and_read_the_same(lsearch, web):
    markup = f"<p>{escape(TEXT)}</p><pre class=language-dataviewjs>dv.run()</pre></article>"
    source = f"# ![[a]] <%* b %>\n\n{TEXT}\n\n```dataviewjs\ndv.run()\n```\n"
    urls = ["https://files.test/page", "https://files.test/notes.md"]
    web.add_page(urls[0], build_article("BODY-MARK").replace("</article>", markup))
    web.add_page(urls[1], source, content_type="text/markdown; charset=utf-8")
    lsearch.run_capture(urls)
    assert [find_active_markup(body) for _, body in lsearch.read_sources().values()] == [[], []]
    assert TEXT.replace("\u202e", "") in lsearch.read_page(urls[0], "--format", "text")["text"]
    assert "field:: value" in lsearch.read_page(urls[0], "--format", "text", "--focus", "field::")["text"]


def test_table_with_long_row_span_and_no_header_stays_aligned(lsearch, web):
    rows = "".join(f"<tr><td>{index}" for index in range(1, 32))
    table = f"<table><tr><td rowspan=32>Hull<td>0{rows}<tr><td>Leith<td>32</table></article>"
    web.add_page("https://files.test/table", build_article("BODY-MARK").replace("</article>", table))
    expected_rows = [f"| Hull | {index} |" for index in range(32)]
    expected = "\n".join(["|  |  |", "| --- | --- |", *expected_rows, "| Leith | 32 |"])
    assert expected in lsearch.read_page("https://files.test/table")["text"]
