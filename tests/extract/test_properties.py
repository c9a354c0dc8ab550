import re
import time
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.markdown.plain_text import MARKDOWN_PARSER, markdown_to_plain_text

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=200, database=None)

SPECIAL_TEXT = st.lists(
    st.sampled_from([*"ab1 *_`[]()<>!#-+.|~&;:=潮\\", "amp;", "    ", "1. ", "http://a"]), max_size=12
).map("".join)
TAGS = (
    "p div span a b em code pre ul ol li table tr td th h1 h2 blockquote math msup form nav main article x-a br "
    "iframe style script title noscript template sup button details"
)
ATTRIBUTES = [
    "", "", " hidden", " href=//[", " href=/a", " class=post", " class=author", " class=post-body", " start=-3", " "
    "colspan=99999",
    " rowspan=²", " aria-setsize=9", " id=root", " role=row", " src=http://[", " style=display:none", " "
    "class=katex", " itemprop=text",
]  # fmt: skip
START_TAGS = st.builds("<{}{}>".format, st.sampled_from(TAGS.split()), st.sampled_from(ATTRIBUTES))
MALFORMED_HTML = st.lists(
    START_TAGS | st.sampled_from(TAGS.split()).map("</{}>".format) | SPECIAL_TEXT | st.text(max_size=5),
    max_size=40,
).map("".join)
CONTENT_TYPES = [
    "text/html",
    "text/plain",
    "text/markdown",
    "application/pdf",
    "application/json",
    "application/rss+xml",
    "",
]


@deterministic_settings
@given(MALFORMED_HTML, st.booleans(), st.booleans())
def test_arbitrary_markup_gives_one_deterministic_result(extractor, html, rendered, is_final):
    result = extractor(html, rendered=rendered, is_final=is_final)
    assert (result.page is None) != (result.error is None) or (result.pending_reason and not is_final)
    assert extractor(html, rendered=rendered, is_final=is_final).page == result.page
    if result.page:
        assert result.page.text.strip()
        assert not re.search("[\x00-\x08\x1b\x7f-\x9f]", result.page.title + result.page.text)


@deterministic_settings
@given(
    st.sampled_from([b"", b"%PDF-1.4\n%", b"<rss>", b"<feed><entry>", b"\xff\xfe", b"---\n"]),
    st.binary(max_size=60),
    st.sampled_from(CONTENT_TYPES),
)
def test_arbitrary_bytes_give_page_or_error(extractor, prefix, suffix, content_type):
    result = extractor(prefix + suffix, content_type=content_type, is_final=True)
    assert (result.page is None) != (result.error is None)


@deterministic_settings
@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                ["{}", "<span>{}</span>", "<b>{}</b>", "<em>{}</em>", "<code>{}</code>", "<a href=/x>{}</a>"]
            ),
            SPECIAL_TEXT,
        ),
        max_size=3,
    ),
    st.sampled_from(["<p>{}</p>", "<h2>{}</h2>", "<blockquote>{}</blockquote>", "<table><tr><th>{}</table>"]),
)
def test_page_text_is_not_parsed_as_markdown(extractor, parts, block):
    text = "".join(text for _, text in parts)
    if not re.search(r"\\[(\[]", text):  # These delimiters open a formula.
        markdown = extractor.convert_markup(
            block.format("".join(inline.format(escape(text)) for inline, text in parts))
        )
        assert "".join(markdown_to_plain_text(markdown).split()) == "".join(text.split())


@deterministic_settings
@given(
    st.lists(SPECIAL_TEXT, min_size=1, max_size=5),
    st.sampled_from(["{}", "<ol><li>{}</ol>", "<blockquote>{}</blockquote>"]),
)
def test_code_blocks_round_trip(extractor, lines, wrapper):
    code = "\n".join(["start", *lines, "end"])
    markdown = extractor.convert_markup(wrapper.format(f"<pre>{escape(code)}</pre>"))
    assert [token.content for token in MARKDOWN_PARSER.parse(markdown) if token.type == "fence"] == [
        code + "\n"
    ]


LARGE_PAGE_BUILDERS = {
    "paragraphs": lambda count: "<p>The tide came in and went out again, as it does twice a day.</p>" * count,
    "nesting": lambda count: (
        ("<div><blockquote><ul><li>x" * 100 + "</li></ul></blockquote></div>" * 100) * (count // 200)
    ),
    "rows": lambda count: "<table>" + "<tr><td rowspan=999 colspan=999>a<td>b" * count + "</table>",
    "posts": lambda count: "<div><a class=author>ebb</a><div class=post-body>Text</div></div>" * count,
    "placeholders": lambda count: (
        "<div class=skeleton></div><x-a></x-a><span class=meta><time>1</time></span>" * count
    ),
    "css_rules": lambda count: (
        "<style>"
        + "".join(f".a{index} ~ p {{display:none}}" for index in range(count))
        + "</style>"
        + "<p>x</p>" * count
    ),
    "duplicates": lambda count: (
        "<div><p class=a>The same words again</p><div class=b>The same words again</div></div>" * count
    ),
    "cards": lambda count: (
        "<meta property=og:type content=product>"
        + "<div class=c><img><p><a href=/p accesskey=n>Staff</a> $5</p></div>" * count
    ),
    "sections": lambda count: (
        "<ul>"
        + "<li><h2>Tides</h2><div class=toc><a href=/a>More on the tides</a></div><pre>x</pre>" * count
        + "</ul>"
    ),
    "icons": lambda count: (
        "<table><tr><td><span>"
        + "<img alt=Yes>x" * count
        + "</span><td>"
        + "<b><img alt=No></b>" * count
        + "</table>"
    ),
    "special_characters": lambda count: "<p>" + "\\( $$ [ * ` <a> </a>" * count + "</p>",
    "spaces": lambda count: (
        "<pre>a" + " \n" * 20 * count + "b</pre><p class='" + "a" * 20 * count + "'>" + "<br> " * count
    ),
}


@pytest.mark.parametrize("case_name", LARGE_PAGE_BUILDERS)
def test_cpu_time_and_output_size_scale_linearly(extractor, case_name):
    def measure_cpu_time(count):
        markup = LARGE_PAGE_BUILDERS[case_name](count)
        html = f"<script src=a.js></script>{extractor.article_html}{markup}<p>END-MARK</p>"
        start_time = time.process_time()
        text = extractor.extract_page(html).text
        assert text.endswith("END-MARK")
        assert len(text) < 20 * len(html)
        return time.process_time() - start_time

    assert measure_cpu_time(8000) < 20 * max(measure_cpu_time(1000), 0.02)
