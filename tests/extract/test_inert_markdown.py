"""Text from every format becomes Markdown that activates nothing and reads the same."""

import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.markdown.plain_text import markdown_to_plain_text
from lsearch.pipeline.extract.markdown.source import sanitize_markdown
from lsearch.pipeline.wiki.comparison import has_same_content
from lsearch.pipeline.wiki.markdown import build_body

from active_markup import EXECUTABLE_LANGUAGES, PAYLOADS, find_active_markup
from extract.test_files import build_pdf, build_text_content_stream

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=300, database=None)

BASE_URL = "https://example.org/docs/a.md"
FRAGMENTS = [*"ab1 *_`[]()<>!#-+|~&;:=%$^\\\u202e\u2067", "lt;", "#x202e;", " #a", "$=", *PAYLOADS]
TEXT = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join)
INLINE_TEMPLATES = ["{}", "<span>{}</span>", "<b>{}</b>", "<code>{}</code>", "<a href=/x>{}</a>"]
BLOCK_TEMPLATES = ["<p>{}</p>", "<h2>{}</h2>", "<ul><li>{}</ul>", "<table><tr><th>{}</table>"]
SOURCE_FRAGMENTS = [
    *FRAGMENTS, *["\n"] * 8, "\n\n", "\n> ", "\n- ", "\n1. ", "\n    ", "\t", "\n```", "\n~~~", "\n# ", "dataviewjs",
    "\n|a|b|\n|-|-|\n", "\n[a]: javascript:x\n", "\n[b]: /b\n", "[a]", "![b]", "[a][b]", "](", "](/x)", "\n$$\n", "$$",
    "<http://a>", "<javascript:x>", "\n---\n", "``", "[^1]", "\n[^1]: x\n", "= x", '"',
]  # fmt: skip


def get_visible_characters(text):
    return re.sub(r"[\s\u202e\u2067]", "", text)


@deterministic_settings
@given(
    st.lists(st.tuples(st.sampled_from(INLINE_TEMPLATES), TEXT), max_size=4), st.sampled_from(BLOCK_TEMPLATES)
)
def test_html_text_is_inert_and_reads_the_same(extractor, parts, block):
    text = "".join(text for _, text in parts)
    markdown = extractor.convert_markup(
        block.format("".join(tag.format(escape(text)) for tag, text in parts))
    )
    assert find_active_markup(markdown) == []
    if not re.search(r"\\[(\[]|\$\$", get_visible_characters(text)):  # These delimiters open a formula.
        assert get_visible_characters(markdown_to_plain_text(markdown)).removeprefix(
            "-" * ("<li>" in block)
        ) == get_visible_characters(text)


@deterministic_settings
@given(TEXT, st.sampled_from(["<p>So <script type=math/tex>{}</script> holds.</p>", "<p>\\[{}\\]</p>"]))
def test_formula_is_inert_without_a_math_parser(extractor, tex, template):
    markdown = extractor.convert_markup(
        template.format(tex.replace("</", "< /") if "script" in template else escape(tex))
    )
    assert find_active_markup(markdown) == []


@deterministic_settings
@given(st.lists(TEXT, min_size=1, max_size=3).map("\n".join))
def test_titles_plain_text_and_code_are_inert_and_read_the_same(extractor, text):
    text += "end"
    for markdown in (
        build_body(text, ""),
        extractor.extract_page(text, content_type="text/plain").text,
        extractor.convert_markup(f"<pre>{escape(text)}</pre>"),
    ):
        assert find_active_markup(markdown) == []
        assert get_visible_characters(markdown_to_plain_text(markdown)) == get_visible_characters(text)


@deterministic_settings
@given(st.lists(st.sampled_from(SOURCE_FRAGMENTS), max_size=16).map("".join))
def test_served_markdown_is_inert(source):
    assert find_active_markup(sanitize_markdown(source, BASE_URL)) == []


@pytest.mark.parametrize("payload", PAYLOADS)
def test_feeds_pdfs_and_link_targets_are_inert(extractor, payload):
    text = escape(f"See {payload}")
    feed = (
        f"<feed><entry><title>{text}</title><link href='/{text}'/><author><name>{text}</name></author>"
        f"<summary>{text}</summary></entry></feed>"
    )
    pdf_string = re.sub(r"[()]", r"\\\g<0>", f"See {payload}").encode("ascii", "ignore").decode()
    for markdown in (
        extractor.extract_page(feed, content_type="application/atom+xml").text,
        extractor.extract_page(
            build_pdf(build_text_content_stream(pdf_string)), content_type="application/pdf"
        ).text,
        extractor.convert_markup(f"<p>Go to <a href='/{text}'>See</a> now.</p>"),
    ):
        assert "See" in markdown
        assert find_active_markup(markdown) == []


@pytest.mark.parametrize("language", EXECUTABLE_LANGUAGES)
def test_executable_fence_becomes_text(extractor, language):
    assert sanitize_markdown(f"> ~~~ {language}\n> run()\n> ~~~", BASE_URL) == "> ~~~ text\n> run()\n> ~~~"
    markdown = extractor.convert_markup(f"<pre data-lang='{language}'>run()</pre>")
    assert markdown in ("```text\nrun()\n```", "```\nrun()\n```")


@pytest.mark.parametrize(
    "text",
    [
        "C# and F#, issue #12, 50% of 60%, a == b, 10:30, x^2, https://a.test/#top",
        "It costs $5, or $9 with tax.",
        "Let $x^2$ equal $\\alpha$ and $n$.",
        "مرحبا \u2066Acme Inc.\u2069 بالعالم \u200f(1)",
        "שלום \u202bעולם\u202c",
    ],
)
def test_harmless_text_gets_no_escapes(extractor, text):
    assert extractor.convert_markup(f"<p>{text}</p>") == text


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>From $5-$9, see \\(a==b\\).</p>", "From \\$5-\\$9, see $a= =b$."),
        ("<p>\\(\\text{if $x$}\\) holds</p>", "$\\text{if \\(x\\)}$ holds"),
        ("<p>\\(\\href{javascript:x}{y}\\) holds</p>", "$\\mathrm{href}{javascript:x}{y}$ holds"),
        (
            "<p>Use <code>=SUM(A1)</code>, <code>==</code> or <code>[[a::b]]</code>.</p>",
            "Use =SUM(A1), `==` or `[[a::b]]`.",
        ),
        ("<pre>$= dv.run(\n  1)</pre>", "$= dv.run(\n\n```\n  1)\n```"),
        ("<pre>&lt;% if a %>&lt;%= f(b) %>&lt;% end %></pre>", "```\n<% if a %><%= f(b) %><% end %>\n```"),
        ("<p>Cost: $$ for one, $$, or $$–$$$</p>", "Cost: \\$\\$ for one, \\$\\$, or \\$\\$–\\$\\$\\$"),
        ("<p>שלום \u202eabc\u202c</p>", "שלום abc"),
    ],
)
def test_markup_is_neutralized(extractor, markup, expected):
    assert extractor.convert_markup(markup) == expected


def test_inert_markdown_source_is_unchanged():
    source = (
        "Title\n=====\n\n- [ ] _one_ [two](#two) <https://a.test/b>\n* `<b>` and $a_1 * b$[^1]\n\n> [!NOTE]\n> a < b"
        "\n\n"
        "$$\na\n+ b\n=\nc\n$$\n\n|a|b|\n|:-|-:|\n|`x\\|y`|2|\n\n```html\n<script>[[x]]</script>\n```\n\n    <b>"
    )
    assert sanitize_markdown(source, BASE_URL) == source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<b>a</b> [b](javascript:x()) ![c](data:image/png;base64,AA)", "\\<b>a\\</b> b c"),
        (
            "![Map](m.png 'Title') ![](/n.png)",
            "[Map](https://example.org/docs/m.png) [image](https://example.org/n.png)",
        ),
        ("[![CI](/ci.svg)](/ci)", "[CI](https://example.org/ci)"),
        ("[a][one], [two]\n\n[one]: /1\n[two]: javascript:x", "[a](https://example.org/1), two"),
        ("---\n\ntags: a\n\n---", "***\n\ntags: a\n\n---"),
        ("- `= this.a` #b c:: d ==e== $5-$9", "- = this.a \\#b c:\\: d =\\=e=\\= \\$5-\\$9"),
        ("&copy; &lt;%+ a %>", "&copy; \\<\u2060\\%+ a %>"),
        ("```js title=a.js\nrun()\n```", "```js\nrun()\n```"),
        ("a[^1]\n\n[^1]: A <b> note", "a[^1]\n\n[^1]: A \\<b> note"),
    ],
)
def test_served_markdown_is_neutralized_with_the_same_content(source, expected):
    assert sanitize_markdown(source, BASE_URL) == expected
    assert has_same_content(source, expected, BASE_URL)


def test_markdown_nested_beyond_the_parser_limit_is_fenced():
    assert find_active_markup(sanitize_markdown("> " * 150 + "<script>", BASE_URL)) == []
