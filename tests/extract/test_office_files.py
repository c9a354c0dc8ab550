"""Office, OpenDocument, RTF and EPUB files keep their numbers, and fail with a typed error."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.formats.office import package
from lsearch.pipeline.extract.raw_document import should_fetch_body
from lsearch.pipeline.extract.signatures import COMPOUND_FILE_SIGNATURE

from document_files import (
    CORE_PROPERTIES,
    WORD_NAMESPACE,
    build_archive,
    build_docx,
    build_epub,
    build_opendocument,
    build_pptx,
    build_relationships,
    build_run,
    build_xlsx,
)

SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'
WORD_STYLES = (
    f'<w:styles {WORD_NAMESPACE}><w:style w:styleId="Up"><w:rPr>{SUPERSCRIPT}</w:rPr></w:style>'
    '<w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style></w:styles>'
)
OPENDOCUMENT_STYLES = "".join(
    f'<style:style style:name="{name}" style:family="text"><style:text-properties {value}/></style:style>'
    for name, value in (("up", 'style:text-position="super 58%"'), ("hidden", 'text:display="none"'))
)
FILES = {
    "docx": build_docx(build_run("10") + build_run("6", SUPERSCRIPT) + build_run("secret", "<w:vanish/>")),
    "odt": build_opendocument(
        "text",
        '<text:p>10<text:span text:style-name="up">6</text:span>'
        '<text:span text:style-name="hidden">secret</text:span></text:p>',
        OPENDOCUMENT_STYLES,
    ),
    "rtf": rb"{\rtf1{\colortbl;\red255\green255\blue255;}10{\super 6}{\v secret}{\cf1 white}\par}",
    "epub": build_epub("<p>10<sup>6</sup><span hidden=''>secret</span></p>"),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("content_type", ["text/html", "application/pdf"])
def test_superscript_is_kept_and_hidden_text_is_not(extractor, name, content_type):
    page = extractor.extract_page(FILES[name], content_type=content_type)
    assert (page.text, page.warnings) == ("10^6", [])


@pytest.mark.parametrize(
    ("runs", "expected", "warnings"),
    [
        (build_run("−3", '<w:rStyle w:val="Power"/>'), "10^−3", []),
        (build_run("2", '<w:vertAlign w:val="subscript"/>'), "10₂", []),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>' + build_run("2"), "10±2", []),
        (build_run(" m", '<w:rFonts w:ascii="Symbol"/>') + build_run("g"), "10 μg", []),
        ("<w:r><w:noBreakHyphen/><w:t>12</w:t></w:r>", "10-12", []),
        (f"<w:del><w:r><w:delText>1</w:delText></w:r></w:del><w:ins>{build_run('2')}</w:ins>", "102", []),
        (build_run("secret", '<w:color w:val="FFFFFF"/>'), "10", []),
        (build_run(" shown", '<w:color w:val="FFFFFF"/><w:highlight w:val="black"/>'), "10 shown", []),
        (build_run(" &lt;b&gt; [[note]]"), r"10 \<b> \[\[note\]\]", []),
        ('<w:r><w:sym w:font="Webdings" w:char="F061"/></w:r>', "10\ufffd", ["unmapped_symbols"]),
        (
            '<w:r><w:object><OLEObject ProgID="Equation.3"/></w:object></w:r>',
            "10(equation omitted)",
            ["embedded_objects"],
        ),
    ],
)
def test_word_runs(extractor, runs, expected, warnings):
    page = extractor.extract_page(build_docx(build_run("10") + runs, parts={"word/styles.xml": WORD_STYLES}))
    assert (page.text, page.warnings) == (expected, warnings)


def test_word_footnote(extractor):
    parts = {
        "word/_rels/document.xml.rels": build_relationships(("footnotes", "footnotes.xml")),
        "word/footnotes.xml": f'<w:footnotes {WORD_NAMESPACE}><w:footnote w:id="5"><w:p>{build_run("At noon.")}</w:p>'
        "</w:footnote></w:footnotes>",
    }
    runs = f'{build_run("It was 10")}<w:r><w:rPr>{SUPERSCRIPT}</w:rPr><w:footnoteReference w:id="5"/></w:r>'
    assert extractor.extract_page(build_docx(runs, parts=parts)).text == "It was 10[^1]\n\n[^1]: At noon."


@pytest.mark.parametrize(
    ("title", "creator", "expected"),
    [
        ("Gauges", "Ann Lee; Bo Chan", ("Gauges", "Ann Lee; Bo Chan")),
        ("Document1", "alee", ("Tide notes", None)),
    ],
)
def test_properties(extractor, title, creator, expected):
    parts = {"docProps/core.xml": CORE_PROPERTIES.format(title, creator)}
    page = extractor.extract_page(build_docx("Tide notes", "The tide rose.", parts=parts))
    assert (page.title, page.author, page.published, page.modified) == (*expected, "2024-03-04", "2024-05-06")


@pytest.mark.parametrize(
    ("cell", "number_format", "expected", "warnings"),
    [
        ('<c s="1"><v>0.256</v></c>', "0.0%", "25.6%", []),
        ('<c s="1"><v>45355</v></c>', "dd/mm/yyyy", "2024-03-04", []),
        ('<c s="1"><v>-1.5</v></c>', "0.0;[Red]0.0", "-1.5", []),
        ('<c s="1"><v>-1.5</v></c>', "0.0_);[Red](0.0)", "(1.5)", []),
        ("<c><f>1+1</f><v>2</v></c>", "General", "2", []),
        ("<c><f>1+1</f><v/></c>", "General", "=1+1", ["formulas_not_calculated"]),
    ],
)
def test_sheet_values(extractor, cell, number_format, expected, warnings):
    page = extractor.extract_page(build_xlsx([cell], number_format))
    assert (page.text.split("\n")[-1], page.warnings) == (f"| row | {expected} |", warnings)


def test_opendocument_sheet_values(extractor):
    cells = (
        '<table:table-cell office:value-type="float" office:value="-1.5"><text:p>1.5</text:p></table:table-cell>'
        '<table:table-cell office:value-type="date" office:date-value="2024-03-04"><text:p>04/03/24</text:p>'
        "</table:table-cell>"
    )
    body = build_opendocument(
        "spreadsheet", f"<table:table><table:table-row>{cells}</table:table-row></table:table>"
    )
    assert "| -1.5 | 2024-03-04 |" in extractor.extract_page(body).text


def test_slides_are_separated_and_counted(extractor):
    power = '<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'
    page = extractor.extract_page(build_pptx("<a:r><a:t>It rose.</a:t></a:r>", power))
    assert (page.text, page.page_count, page.is_pdf) == (
        "## Slide 1\n\nIt rose.\n\n## Slide 2\n\n10^6",
        2,
        False,
    )


def test_epub_note_in_another_chapter(extractor):
    page = extractor.extract_page(
        build_epub('<p id="a">It rose.<sup><a href="1.xhtml#a">1</a></sup></p>', '<p id="a">At noon.</p>')
    )
    assert (page.title, page.author, page.published) == ("Tides", "Pytheas", "2020-01-02")
    assert page.text == "It rose.[^1]\n\n[^1]: At noon."


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (FILES["docx"][:-40], "damaged"),
        (FILES["rtf"][:-8], "damaged"),
        (build_docx("<w:r>"), "damaged"),
        (build_archive({"notes.txt": "tides"}), "an archive"),
        (COMPOUND_FILE_SIGNATURE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (build_opendocument("text", "", parts={"META-INF/manifest.xml": "<encryption-data/>"}), "encrypted"),
        (
            build_epub("x", parts={"META-INF/encryption.xml": '<e><CipherReference URI="b/0.xhtml"/></e>'}),
            "encrypted",
        ),
    ],
    ids=range(7),
)
def test_unreadable_file_names_cause(extractor, body, cause):
    error = extractor(body).error
    assert (error.code, cause in error.message) == ("unsupported", True)


def test_expansion_is_limited(extractor, monkeypatch):
    monkeypatch.setattr(package, "MAX_EXPANDED_BYTES", 10_000)
    assert extractor.extract_error_code(build_docx("x" * 10_000)) == "too_large"
    assert (
        extractor.extract_page(build_docx("Tides.", parts={"word/media/a.png": "x" * 10_000})).text
        == "Tides."
    )


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(list(FILES.values())), st.integers(6, 2000), st.binary(max_size=3))
def test_corrupted_file_gives_page_or_typed_error(extractor, body, offset, replacement):
    offset %= len(body)
    result = extractor(body[:offset] + replacement + body[offset + len(replacement) :], is_final=True)
    assert bool(result.page) != bool(result.error)


@pytest.mark.parametrize(
    ("headers", "name", "expected"),
    [
        ({"content-type": "application/epub+zip"}, "a.zip", True),
        ({"content-type": "application/zip"}, "export", True),
        ({"content-type": "image/png"}, "a.docx", True),
        ({"content-type": "application/zip", "content-length": "9000"}, "a.zip", True),
        ({"content-type": "application/zip", "content-length": "90000000"}, "a.zip", False),
        ({"content-type": "video/mp4"}, "a", False),
    ],
)
def test_body_is_fetched_if_it_may_be_a_document(headers, name, expected):
    assert should_fetch_body(headers, f"https://example.org/{name}") is expected


def test_epub_keeps_short_section_before_its_note(extractor):
    section = '<section><h2>Coda</h2><p>It rose.<sup><a href="#n">1</a></sup></p></section>'
    page = extractor.extract_page(build_epub(f'{section}<aside id="n"><p>At noon.</p></aside>'))
    assert page.text == "## Coda\n\nIt rose.[^1]\n\n[^1]: At noon."
