import csv
import io
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.inputs.line_kinds import classify_line
from lsearch.pipeline.inputs.lines import MAX_FILE_BYTES, MAX_LINES, InputLine
from lsearch.pipeline.inputs.query_file import parse_lines, parse_query_file

QUERIES = ["spring tides", '"neap tide" -surf site:noaa.gov', "C# async, await", "#marées", '"slack water"']
ITEMS = [*QUERIES, "https://example.com/a_(b)?c=1,2#d", "res_0a1b2c"]
PLAIN_CONTENT = "\n".join(ITEMS) + "\n"


def parse_texts(content, name="queries.txt"):
    return [
        line.text
        for line in parse_query_file(content.encode() if isinstance(content, str) else content, name)
    ]


def build_csv(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def test_lines_keep_their_numbers_and_kinds():
    content = "# Tides\n\nspring tides\nwww.example.com\nspring  tides\nres_0a1b\n"
    expected = [
        InputLine(3, "query", "spring tides"),
        InputLine(4, "url", "www.example.com"),
        InputLine(6, "result", "res_0a1b"),
    ]
    assert parse_query_file(content.encode(), "q") == parse_lines(content.split("\n"), "q") == expected


@pytest.mark.parametrize(
    "content",
    [
        PLAIN_CONTENT,
        PLAIN_CONTENT.encode("utf-8-sig"),
        PLAIN_CONTENT.replace("\n", "\r\n").encode("utf-16"),
        PLAIN_CONTENT.encode("utf-16-be"),
        PLAIN_CONTENT.replace("\n", "\r"),
        PLAIN_CONTENT.replace("é", "e\u0301"),
        PLAIN_CONTENT + "\ufeff" + PLAIN_CONTENT,
        "".join(f"\t {item.replace(' ', chr(0xA0) + ' ')} \u200b\t\n\n" for item in ITEMS),
        "---\ntags:\n  - sea\n---\n# Tides\n\n## Open\n" + "".join(f"- {item}\n" for item in ITEMS),
        "Tides\n=====\n<!-- ask\nlater -->\n"
        + "".join(f"{n}. {item}\n---\n" for n, item in enumerate(ITEMS, 1)),
        "".join(f"  * [ ] `{item}`\n" for item in ITEMS),
        f"```text\n{PLAIN_CONTENT}```\n",
        "# Tides\n\n| # | Query |\n|--|:--|\n" + "".join(f"| 1 | {item} |\n" for item in ITEMS),
        f"Query\n{PLAIN_CONTENT}",
        build_csv([item] for item in ITEMS),
        build_csv([["id", "query"], *enumerate(ITEMS)], delimiter="\t"),
    ],
)
@pytest.mark.parametrize("name", ["queries.txt", "standard input"])
def test_list_formats_and_encodings_are_parsed(content, name):
    assert parse_texts(content, name) == ITEMS


@pytest.mark.parametrize(
    "content",
    [
        build_csv([item] for item in ITEMS),
        build_csv([item, "", ""] for item in ITEMS),
        build_csv([item] for item in ["Keyword", *ITEMS]).encode("utf-8-sig"),
        build_csv([item] for item in ["Topic", *ITEMS]),
        "#TYPE Selected.String\n" + build_csv(([item] for item in ["Query", *ITEMS]), quoting=csv.QUOTE_ALL),
        "```csv\n" + build_csv([item] for item in ["query", *ITEMS]) + "```",
        build_csv([["Reading list", ""], ["", ""], ["No", "Search term"], *enumerate(ITEMS)], delimiter=";"),
        "sep=;\n"
        + build_csv([["url", "query"], *(["https://x.example", item] for item in ITEMS)], delimiter=";"),
    ],
)
def test_spreadsheet_exports_are_parsed(content):
    assert parse_texts(content, "Queries.CSV") == ITEMS


def test_invalid_csv_quoting_is_kept_literally():
    assert parse_texts('"neap tide" height\nebb\n', "q.csv") == ['"neap tide" height', "ebb"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- [Guide [1]](https://example.com/a_(b))", "https://example.com/a_(b)"),
        ('1. Read [this](https://example.com/ "Title") first', "https://example.com/"),
        ("- <https://example.com/>", "https://example.com/"),
        ("- https://example.com/ — a good start", "https://example.com/"),
        ("[1]: https://example.com/", "https://example.com/"),
        ("- [[Spring tides|tides]]", "Spring tides"),
        ("- [Spring tides](notes/tides.md)", "Spring tides"),
        ("-surf tides # weekly", None),
        ("1984. A novel", None),
        ("3.5 mm jack", None),
        ("handlers[0](event) is not a function", None),
        ("[Errno 2] No such file", None),
        ("<div> or <span>", None),
        ("tides, currents, waves", None),
        ('"error": "" in reply', None),
    ],
)
def test_markdown_is_stripped_and_queries_are_unchanged(line, expected):
    assert parse_texts(line) == [expected or line]


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        (
            "query",
            [
                "node.js",
                "site:example.com",
                "res_publica",
                "std::vector",
                "data: a history",
                "www.a.org review",
            ],
        ),
        (
            "url",
            ["HTTPS://example.com", "www.example.com/a", "https://example.com/a b.pdf", "ftp://example.com"],
        ),
        ("url", ["file:///a b.txt", "FILE:/etc/x", "data:text/html,<p>a b", " javascript:alert(1); x"]),
        ("result", ["res_0a1b2c3d"]),
    ],
)
def test_line_kind_classification(kind, lines):
    assert [classify_line(line) for line in lines] == [kind] * len(lines)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "q.txt", "empty"),
        ("# Only a heading\n\n", "q.md", "empty"),
        ("query\n", "q.csv", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "q.png", "binary"),
        (b"PK\x03\x04\x14\0\x06\0", "q.xlsx", "binary"),
        ("ebb\nmarées".encode("cp1252"), "q.txt", r"not UTF-8 text \(line 2\)"),
        ('{"queries": ["ebb"]}', "q.json", "JSON"),
        ("{\\rtf1\\ansi ebb}", "q.rtf", "RTF"),
        ("ebb\n\x1b[31mflood", "q.txt", "Line 2 .* control"),
        ("name,city\nPier,Brest\n", "q.csv", "several columns"),
        ("name,city\nPier,Brest\n", "standard input", "several columns"),
        ("name\tcity\nPier\tBrest\n", "q.txt", "several columns"),
        ("site,home\nhttps://a.example,x\nhttps://b.example,y\n", "standard input", "several columns"),
        ("id,query\n1,ebb, flood\n", "q.csv", "Line 2 .* more columns"),
        ('ebb\n"flood\nslack\n', "q.csv", "Line 2 .* quote"),
        ("[a](https://a.example) [b](https://b.example)", "q.md", "2 links"),
        pytest.param("x" * 200_000, "q.csv", "Line 1 .* longer", id="long line"),
        pytest.param("x\n" * (MAX_LINES + 1), "q.txt", "more than 200,000 lines", id="many lines"),
        pytest.param(b"x" * (MAX_FILE_BYTES + 1), "q.txt", "larger than 32 MB", id="large"),
    ],
)
def test_invalid_file_is_rejected_with_cause(content, name, cause):
    with pytest.raises(LsearchError, match=cause) as exc_info:
        parse_texts(content, name)
    assert exc_info.value.code == "invalid_argument"
    assert name in exc_info.value.message


def test_ten_thousand_numbered_lines_parse_within_time_limit():
    content = "".join(f"{number}. tide table {number}\n" for number in range(1, 10_001))
    start = time.process_time()
    assert parse_texts(content) == [f"tide table {number}" for number in range(1, 10_001)]
    assert time.process_time() - start < 0.5


@pytest.mark.parametrize(
    "unit", ["[", "[a](", "](", "<!--\n", " ", "\n", "- ", "> ", "|-", '"', "`", "a: b\n", "(", "= "]
)
def test_repeated_markup_takes_linear_time(unit):
    content = "---\n" + f"{unit * (8000 // len(unit))}x](\n" * 20
    start = time.process_time()
    assert isinstance(parse_or_capture_error(content.encode(), "q.md"), list | LsearchError)
    assert time.process_time() - start < 1


def parse_or_capture_error(data, name):
    try:
        return parse_query_file(data, name)
    except LsearchError as error:
        return error


INPUT_TOKENS = ["query", "url", "a", "é", "https://a.b", "|-|", "---", "sep=", *'\n\n\r\t ,;|"#-[]()`\0\x01']


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.binary(max_size=20)
    | st.lists(st.sampled_from(INPUT_TOKENS), max_size=20).map(lambda p: "".join(p).encode()),
    st.sampled_from(["q.txt", "q.csv"]),
)
def test_any_bytes_produce_normalized_lines_or_error(data, name):
    lines = parse_or_capture_error(data, name)
    if not isinstance(lines, LsearchError):
        assert lines
        assert all(line.text and line.text == " ".join(line.text.split()) for line in lines)
        assert len({line.text for line in lines}) == len({line.number for line in lines}) == len(lines)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(
        st.from_regex(r'[a-c"é][a-c"é,;:#|-]{0,5}( [a-c"-]{1,4})?', fullmatch=True), min_size=1, unique=True
    ),
    st.sampled_from(",;\t"),
)
def test_any_exported_column_round_trips(queries, delimiter):
    assert (
        parse_texts(build_csv([["id", "query"], *enumerate(queries)], delimiter=delimiter), "q.csv")
        == queries
    )


def test_long_combining_mark_sequence_is_rejected_within_time_limit():
    start = time.process_time()
    with pytest.raises(LsearchError, match=r"Line 2 of .* is longer than"):
        parse_texts("tides\na" + "\u0301\u0316" * 50_000)
    assert time.process_time() - start < 1
