"""The lines that `capture` reads from workbooks, bookmarks, OneTab and lsearch's own JSON."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.inputs.query_file import parse_query_file
from openpyxl import Workbook

from document_files import build_archive

URLS = ["https://a.test/one?a=1&copy=2", "https://b.test/two,(2)"]


def parse_texts(content, name="list"):
    return [
        line.text
        for line in parse_query_file(content.encode() if isinstance(content, str) else content, name)
    ]


def build_xlsx(*sheets, edit=lambda workbook: None):
    workbook = Workbook()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet() if index else workbook.active
        for row in rows:
            sheet.append(row)
    edit(workbook)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_ods(*sheets):
    """A cell is the XML of its paragraph. Each sheet ends in the empty rows that LibreOffice writes."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    padding = (
        '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
    )
    tables = "".join(
        f'<table:table table:name="{index}">'
        + "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
        + f"{padding}</table:table>"
        for index, rows in enumerate(sheets)
    )
    content = (
        f'<office:document-content {namespaces} xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>'
        f"<office:spreadsheet>{tables}</office:spreadsheet></office:body></office:document-content>"
    )
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return build_archive(
        {"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


@pytest.mark.parametrize("build_workbook", [build_xlsx, build_ods])
def test_workbook_gives_the_query_columns_of_its_sheets(build_workbook):
    plan = [
        ["Plan"],
        [""],
        ["Owner", "Keyword", "Volume"],
        ["Kim", "tides", 10],
        ["Kim", 1984, 5],
        ["Total", 2, 15],
    ]
    content = build_workbook([["PRIVATE notes"]], plan, [["url"], ["a.test/b"]])
    assert [(line.number, line.kind, line.text) for line in parse_query_file(content, "plan")] == [
        (4, "query", "tides"),
        (5, "query", "1984"),
        (7, "url", "a.test/b"),
    ]
    assert parse_texts(build_workbook([["tides"], ["waves"], ["Total"]], [])) == ["tides", "waves"]
    with pytest.raises(LsearchError, match="2 sheets and none with a header"):
        parse_texts(build_workbook([["tides"]], [["PRIVATE"]]))


def test_linked_cell_is_its_url_except_in_a_query_column():
    def add_links(workbook):
        for sheet in workbook:
            sheet["B2"].hyperlink = "https://a.test/linked"
        workbook.worksheets[2].sheet_state = "hidden"

    sheets = [
        [["No", header], [1, text]]
        for header, text in (("Link", "PDF"), ("Query", "tides"), ("Query", "HIDDEN"))
    ]
    assert parse_texts(build_xlsx(*sheets, edit=add_links)) == ["https://a.test/linked", "tides"]
    link = '<text:a xlink:href="https://a.test/linked">The <text:span>paper</text:span></text:a>'
    assert parse_texts(build_ods([["URL"], [link]])) == ["https://a.test/linked"]


def test_damaged_or_sparse_workbook_is_refused():
    with pytest.raises(LsearchError, match="damaged"):
        parse_texts(build_xlsx([["tides"]])[:-200])
    with pytest.raises(LsearchError, match="too many cells"):
        parse_texts(
            build_xlsx([["tides"]], edit=lambda workbook: workbook.active.cell(1_000_000, 16_000, "x"))
        )


@pytest.mark.parametrize(
    "rows",
    [
        "a,1|b,2|Total,3",
        "a,1|b,2||TOTAL:,|Average,1.5",
        "a,1|b,2|**Grand Total**,",
        "Total,3|a,1|b,2",
        "a,1|Subtotal,1|b,2|Total: Search terms,3",
        'a,"1,000"|b,"2,000"|Tides Total,"3,000"|Summe,9',
        "a,1|b,2|Sum,3",
    ],
)
def test_summary_rows_are_skipped(rows):
    assert parse_texts(f"query,clicks|{rows}".replace("|", "\n"), "q.csv") == ["a", "b"]


def test_queries_that_resemble_summary_rows_are_kept():
    queries = ["a", "b", "total eclipse", "Total", "sum", "running total", "total recall"]
    assert (
        parse_texts("query,rank\n" + "".join(f"{text},{n}\n" for n, text in enumerate(queries, 1)), "q.csv")
        == queries
    )
    assert parse_texts("company,query\nShell,a\nTotal,b\n", "q.csv") == ["a", "b"]
    assert parse_texts("a\nsum\n", "q.csv") == ["a", "sum"]
    assert parse_texts("Shell\nTotal\n", "q.txt") == ["Shell", "Total"]


BOOKMARK_EXPORT = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1>
<TITLE>Bookmarks</TITLE><H1>Bookmarks</H1>
<DL><p><DT><H3>PRIVATE</H3>
    <DL><p>
        <DT><A HREF="{URLS[0]}" ICON="data:image/png;base64,{"A" * 9000}">PRIVATE https://c.test/</A>
        <DT><A HREF="javascript:void(0)">Bookmarklet</A>
    </DL><p>
    <DT><A HREF="{URLS[1]}">Two</A><DT><A HREF="{URLS[0].replace("&", "&amp;")}">Again</A>
</DL><p>"""
PAGES = [{"url": url, "title": "PRIVATE", "links": [{"url": "https://c.test/"}]} for url in URLS]
ROOTS = {
    "bar": {"children": [{"children": PAGES[:1]}, {"url": "chrome://flags"}]},
    "other": {"children": PAGES},
}


@pytest.mark.parametrize(
    "content",
    [
        BOOKMARK_EXPORT,
        json.dumps({"checksum": "0", "roots": ROOTS}, indent=3),
        f"{URLS[0]} | PRIVATE. A | B, https://c.test/\nchrome://newtab/ | New Tab\n\n{URLS[1]} | query\n{URLS[0]}\n",
        "```json\n// saved\n" + json.dumps({"ok": True, "url": "https://c.test/", "pages": PAGES}) + "\n```",
        json.dumps({"ok": True, "results": [*PAGES, {"url": "local://0/paper.pdf"}]}),
        "\n".join(json.dumps({"tabs": [{"url": "about:blank"}, page]}) for page in PAGES),
    ],
    ids=["export", "Bookmarks", "OneTab", "map", "find", "tabs"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_export_gives_only_its_web_pages(content, encoding):
    assert parse_texts(content.replace("\n", "\r\n").encode(encoding)) == URLS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"ok": true, "pages": [{"url": "https://a.test/"', "incomplete or invalid JSON"),
        ('{"ok": false, "error": {}}', "failed command"),
        ('{"ok": true, "results": []}', "no web page"),
        ('{"ok": true, "pages": ["tides"]}', "neither"),
    ],
)
def test_unusable_json_is_refused_with_its_cause(content, cause):
    with pytest.raises(LsearchError, match=cause):
        parse_texts(content)


JSON_KEYS = st.sampled_from(
    ["roots", "children", "url", "search", "results", "pages", "query", "engine", "rank"]
)
JSON_VALUES = st.recursive(
    st.sampled_from([None, 1, "tides", URLS[0]]),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(JSON_KEYS, values, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(JSON_KEYS, JSON_VALUES, min_size=1, max_size=3))
def test_json_never_gives_a_query(document):
    try:
        assert parse_texts(json.dumps(document)) == URLS[:1]
    except LsearchError as error:
        assert error.code == "invalid_argument"


def test_code_block_of_a_note_is_not_part_of_a_tab_list():
    assert parse_texts(f"# Tabs\n\n{URLS[0]} | One\n```\nhttps://private.test/\n```\n", "note.md") == URLS[:1]
