"""Only the list items of a Markdown note are input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.inputs.query_file import parse_lines, parse_query_file

URL = "https://a.test/x_(y)"
PRIVATE_BLOCKS = [
    "PRIVATE",
    f"I told PRIVATE about {URL}, and she agreed.",
    "# PRIVATE",
    "PRIVATE\n---",
    "> PRIVATE",
    "```sh\n- PRIVATE\n```",
    "~~~\n1. PRIVATE\n~~~",
    "Code:\n\n    - PRIVATE",
    "<!--\n- PRIVATE\n-->",
    "%%\n- PRIVATE\n%%",
    "| Topic | Who |\n|--|--|\n| PRIVATE | PRIVATE |",
    "2024. PRIVATE",
    "[^1]: PRIVATE",
]
FRONT_MATTERS = ["", "---\n# c\nmy tags:\n- PRIVATE\n\nx: 1\n---\n", '+++\ntitle = "PRIVATE"\n+++\n']
ITEM_TEMPLATES = [
    "- {}",
    "* [x] {}\nPRIVATE",
    "1. {}\n   PRIVATE\n\n   PRIVATE",
    "• {} <!-- PRIVATE -->",
    "> - {}",
    "- PRIVATE:\n\t- {}",
    "+ {}\n  ```\n  - PRIVATE\n  ```",
]


def parse_texts(content, name="note.md"):
    return [line.text for line in parse_query_file(content.encode(), name)]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.sampled_from(FRONT_MATTERS),
    st.lists(
        st.tuples(st.sampled_from(PRIVATE_BLOCKS), st.sampled_from(ITEM_TEMPLATES)), min_size=1, max_size=4
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_only_list_items_are_read(front_matter, sections, line_break):
    content = front_matter + "".join(
        f"Section\n\n{block}\n\nList\n\n{item.format(f'tide {index}')}\n\n"
        for index, (block, item) in enumerate(sections)
    )
    lines = parse_query_file(content.replace("\n", line_break).encode(), "Note.MD")
    assert [line.text for line in lines] == [f"tide {index}" for index in range(len(sections))]
    assert all(line.text in content.split("\n")[line.number - 1] for line in lines)


@pytest.mark.parametrize(
    "item",
    [
        *(
            f"see {URL}",
            f"see {URL}.",
            f"{URL} from Dana",
            f"a guide ({URL}), long",
            f"**{URL}**",
            f"try `{URL}`",
        ),
        *(
            f"[{URL}]({URL}) again",
            f"[ ] read <{URL}>!",
            f"a guide\n  {URL}",
            f"[a guide][1]\n\n[1]: <{URL}>",
        ),
    ],
)
def test_item_with_url_is_that_url(item):
    assert parse_texts(f"- {item}") == [URL]


def test_search_operator_with_host_is_a_query():
    assert parse_texts("- tides site:www.a.test") == ["tides site:www.a.test"]


@pytest.mark.parametrize("name", ["note.txt", "standard input"])
def test_note_is_recognized_without_its_suffix(name):
    content = f"# Plan\n\nI have not told Dana yet.\n\n- tides\n- see {URL}\n"
    assert parse_texts(content, name) == ["tides", URL]
    assert [line.text for line in parse_lines(content.split("\n"), "the input")] == ["tides", URL]


@pytest.mark.parametrize("name", ["queries.md", "queries.txt"])
def test_plain_lines_without_a_list_are_queries(name):
    queries = ["spring tides", "what causes a neap tide?", f"reviews of {URL}"]
    assert parse_texts("# Tides\n" + "\n".join(queries), name) == queries


def test_table_with_query_column_is_read_without_the_prose():
    assert parse_texts("Ask Dana\n\n| Query | Why |\n|--|--|\n| tides | Dana |\n\n- ebb") == ["tides", "ebb"]


def test_note_with_prose_and_no_list_is_rejected():
    with pytest.raises(LsearchError, match=r"note.md has prose \(line 3\) and no list"):
        parse_texts("# Plan\n\nI have not told Dana yet.\n")
