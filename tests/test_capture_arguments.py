"""Which arguments and lines of `capture` name a page, a file or a query."""

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.inputs.line_kinds import classify_line, resolve_line_url
from lsearch.pipeline.inputs.query_file import parse_lines, parse_query_file
from lsearch.pipeline.inputs.sources import (
    merge_inputs,
    parse_python_sources,
    parse_queries,
    parse_source_arguments,
)

PAGE_URLS = {
    "arxiv.org/abs/1706.03762": "https://arxiv.org/abs/1706.03762",
    "En.Wikipedia.org/wiki/Tide_(sea)?a=1#b": "https://en.wikipedia.org/wiki/Tide_(sea)?a=1#b",
    "ARXIV.ORG/abs/1": "https://arxiv.org/abs/1",
    "docs.rs/serde": "https://docs.rs/serde",
    "example.pl/index.html": "https://example.pl/index.html",
    "docs.test/llms.txt": "https://docs.test/llms.txt",
    "example.co.uk/": "https://example.co.uk/",
    "пример.рф/a": "https://xn--e1afmkfd.xn--p1ai/a",
    "localhost:8000/docs": "http://localhost:8000/docs",
    "127.0.0.1:8000/1": "http://127.0.0.1:8000/1",
    "www.example.com": "https://www.example.com/",
    "10.1038/nature14539": "https://doi.org/10.1038/nature14539",
    "doi:10.1000/a.b.": "https://doi.org/10.1000/a.b",
    "DOI: 10.1000/x": "https://doi.org/10.1000/x",
    "10.1002/(SICI)1(19)4:5<6::A>3.0.CO;2-#": "https://doi.org/10.1002/(SICI)1(19)4:5%3C6::A%3E3.0.CO;2-%23",
}
QUERIES = [
    *("node.js/express", "ASP.NET/MVC", "B.Sc/M.Sc", "setup.py/setup.cfg", "main.rs/lib.rs", "TCP/IP", "U.S./China"),
    *("10.0.0.0/8", "3.5/4", "10.5/12", "socket.io", "notes.md", "data/queries.txt", "site:arxiv.org/abs"),
    *("arxiv.org/abs/1 critique", "who cites 10.1038/nature14539", "me@example.com/x", "node.js - a history"),
]  # fmt: skip


def list_lines(inputs):
    return [(line.number, line.kind, line.text) for line in merge_inputs(inputs).lines]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("text", "expected_url"), PAGE_URLS.items())
def test_page_forms_are_the_same_in_arguments_and_lines(text, expected_url):
    assert list_lines(parse_source_arguments([text])) == [(1, "url", text)]
    for line in (text, f"- {text} — a private note", f"{text} | Title"):
        if "<" not in text or line == text:
            assert [(item.kind, item.text) for item in parse_lines([line], "q")] == [("url", text)]
    assert resolve_line_url(text) == expected_url


@pytest.mark.parametrize("text", QUERIES)
def test_query_on_a_line_is_an_error_as_an_argument(text):
    assert [(line.kind, line.text) for line in parse_lines([text], "q")] == [("query", text)]
    with pytest.raises(LsearchError, match=r"No such file.*--query"):
        parse_source_arguments([text])


def test_mistyped_path_in_the_form_of_a_url_is_an_error(tmp_path):
    (tmp_path / "project.ai").mkdir()
    (tmp_path / "project.ai/queries.txt").write_text("tides")
    assert classify_line("project.ai/querys.txt") == classify_line("www.txt") == "url"
    with pytest.raises(LsearchError, match=r"Did you mean project\.ai/queries\.txt\?"):
        parse_source_arguments(["project.ai/querys.txt"])
    with pytest.raises(LsearchError, match="No such file"):
        parse_source_arguments(["www.txt"])


def test_files_pages_and_queries_are_numbered_in_order(tmp_path):
    (tmp_path / "www.example.com").write_text("tides\nres_0a1b\n")
    inputs = parse_source_arguments(["www.example.com", "res_0a1b", "a.test/b"])
    assert list_lines([*inputs, *parse_queries(["a.test/b", "#  tides", "tides"])]) == [
        (1, "query", "tides"),
        (2, "result", "res_0a1b"),
        (4, "url", "a.test/b"),
        (5, "query", "a.test/b"),
        (6, "query", "# tides"),
    ]


def test_path_of_a_list_in_a_python_string_is_not_searched_for():
    with pytest.raises(LsearchError, match="Pass it as a Path"):
        parse_python_sources("./queries.txt", may_name_files=True)
    assert list_lines(parse_python_sources("robots.txt", may_name_files=True)) == [(1, "query", "robots.txt")]


LOCAL_PATHS = (
    "/home/me/paper.pdf", "~/x.docx", r"C:\Users\me\a.pdf", r'"D:\Tax returns\2026 draft.xlsx"', "../notes/plan.md",
    r"\\server\share\a.pptx", "/Users/me/Desktop/scan.png", "~/Documents", "- /srv/reports/a b.pdf",
)  # fmt: skip
QUERIES_WITH_PATHS = (
    "/etc/hosts permission denied", "~/.bashrc", "./configure", "/r/python", "robots.txt", "convert ~/a.pdf",
    "/home/me/bin/python: bad interpreter", r"C:\Windows\System32", "/usr/bin/ld: cannot open a.txt",
)  # fmt: skip


def test_local_path_on_a_line_is_refused():
    for path in LOCAL_PATHS:
        with pytest.raises(LsearchError, match=r"Line 2 .* is the path of a local file"):
            parse_python_sources(["tides", path], may_name_files=False)
    assert [line.kind for line in parse_lines(QUERIES_WITH_PATHS, "list")] == ["query"] * len(
        QUERIES_WITH_PATHS
    )


@pytest.mark.parametrize("name", ["tabs.txt", "tabs.md", "tabs.csv"])
def test_onetab_export_as_a_table_yields_only_its_urls(name):
    for template in (
        "| {} | Private |\n| {} | Title |",
        "URL | Title\n{} | Private | Site\n{} | Title",
        "URL | Title\n---|---\n{} | Private\n{} | Title",
        '"{} | Private, too"\n{} | Title',
        "{} | Private\nfile:///home/me/a b.pdf | Private\n{} | Title",
    ):
        urls = ["https://a.test/1", "https://b.test/2"]
        assert [line.text for line in parse_query_file(template.format(*urls).encode(), name)] == urls


def test_dry_run_refuses_a_crawl_of_only_queries(fresh_lsearch):
    error = fresh_lsearch.run_expecting_error("capture", "--query", "tides", "--crawl", "--dry-run")
    assert "--crawl needs the URL" in error["message"]
