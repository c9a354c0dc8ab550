import subprocess
import sys

import pytest
from lsearch.pipeline.extract.markdown.plain_text import markdown_to_plain_text
from lsearch.pipeline.extract.raw_document import MAX_BODY_BYTES, is_supported_type
from lsearch.pipeline.models.page import remove_title_heading

IMAGE_CONTENT_STREAM = b"0 0 100 100 re f"


def build_text_content_stream(text):
    return b"BT /F 12 Tf 72 720 Td (%s) Tj ET" % text.encode()


def build_pdf(*pages):
    page_references = b" ".join(b"%d 0 R" % (3 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (page_references, len(pages)),
    ]
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for content in pages:
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]%s/Contents %d 0 R>>" % (font, len(objects) + 2)
        )
        objects.append(b"<</Length %d>>stream\n%s\nendstream" % (len(content), content))
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF"


@pytest.mark.parametrize("content_type", ["application/pdf", "application/octet-stream", "", "text/html"])
def test_pdf_is_detected_regardless_of_content_type(extractor, content_type):
    page = extractor(
        build_pdf(build_text_content_stream("First page."), build_text_content_stream("Second page.")),
        content_type=content_type,
    ).page
    assert page.text == "<!-- page 1 -->\n\nFirst page.\n\n<!-- page 2 -->\n\nSecond page."
    assert (page.title, page.warnings) == ("First page.", [])
    assert (page.author, page.published) == (None, None)


def test_image_only_pdf_pages_produce_error_or_warning(extractor):
    assert (
        extractor.extract_error_code(build_pdf(IMAGE_CONTENT_STREAM), content_type="application/pdf")
        == "empty"
    )
    assert extractor.extract_page(
        build_pdf(build_text_content_stream("One."), IMAGE_CONTENT_STREAM)
    ).warnings == ["pdf_pages_without_text"]
    assert extractor.extract_page(build_pdf(build_text_content_stream("One."), b"")).warnings == []


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"%PDF-1.4\n1 0 obj nonsense", "application/pdf"),
        (b"nonsense", "application/pdf"),
        (b"PK\x03\x04\x00\x00", "application/octet-stream"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "text/html"),
        (b"<svg/>", "image/svg+xml"),
    ],
)
def test_binary_content_is_unsupported(extractor, body, content_type):
    assert extractor.extract_error_code(body, content_type=content_type) == "unsupported"


def test_oversized_body_is_rejected(extractor):
    assert extractor.extract_error_code(bytes(MAX_BODY_BYTES + 1)) == "too_large"


@pytest.mark.parametrize(
    ("headers", "path", "expected"),
    [
        ({"content-type": "Text/HTML; charset=x"}, "a.zip", True),
        ({"content-type": "application/atom+xml"}, "feed", True),
        ({"content-type": "application/octet-stream"}, "paper", True),
        ({}, "notes.md", True),
        ({"content-type": "application/zip"}, "a", False),
        ({"content-type": "video/mp4"}, "a", False),
        ({"content-type": "application/octet-stream"}, "a.ZIP?x=1", False),
        ({"content-disposition": 'attachment; filename="a.exe"'}, "get", False),
    ],
)
def test_supported_type_detection(headers, path, expected):
    assert is_supported_type(headers, f"https://example.org/{path}") is expected


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("Shift_JIS", "cp932", "潮位の記録①"),
        ("euc-kr", "euc-kr", "조위 기록"),
        ("gb2312", "gbk", "潮位记录"),
        ("windows-1251", "cp1251", "Уровень прилива"),
        ("iso-8859-1", "cp1252", "Marée “haute” à 5 €"),
        ("iso-2022-jp", "iso-2022-jp", "潮位の記録"),
    ],
)
def test_declared_encoding_is_decoded(extractor, label, codec, text):
    html_with_charset = f"<meta charset={label}><p>{text}</p>"
    assert extractor.extract_page(html_with_charset.encode(codec), content_type="text/html").text == text
    assert (
        extractor.extract_page(text.encode(codec), content_type=f"text/plain; charset={label}").text == text
    )
    assert extractor.extract_page(html_with_charset.encode("utf-16"), content_type="text/html").text == text
    assert (
        extractor.extract_page(
            html_with_charset, content_type=f"text/html; charset={label}", rendered=True
        ).text
        == text
    )


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("High water\r\nat noon.\r\n", "text/plain", "High water\nat noon."),
        ("<b>a</b>\n    b", "text/plain", "```text\n<b>a</b>\n    b\n```"),
        ('{"a": 1.10, "b": "<i>"}', "application/json", '```json\n{"a": 1.10, "b": "<i>"}\n```'),
        ("[1, 2]", "text/plain", "```json\n[1, 2]\n```"),
        ("<a><b/></a>", "application/xml", "```xml\n<a><b/></a>\n```"),
    ],
)
def test_text_format_detection(extractor, body, content_type, text):
    result = extractor(body, content_type=content_type)
    assert (result.page.text, result.pending_reason) == (text, None)


def test_markdown_source_is_preserved(extractor):
    page = extractor.extract_page(
        "# Tide *notes*\n\n## Use\n\n    code\n", url="https://example.org/a.md", content_type="text/plain"
    )
    assert (page.title, page.text) == ("Tide notes", "## Use\n\n    code")


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><title>Tides</title><item><title>Ebb</title><link>/1</link>"
        "<description>&lt;p>Low &lt;b>water&lt;/b></description></item></channel></rss>",
        "<?xml version='1.0'?><feed xmlns='http://www.w3.org/2005/Atom'><title>Tides</title><entry>"
        "<title>Ebb</title><link href='/1'/><content type='xhtml'>"
        "<div xmlns='http://www.w3.org/1999/xhtml'>Low <b>water</b></div></content></entry></feed>",
    ],
)
def test_feed_entries_become_sections(extractor, feed):
    page = extractor.extract_page(feed, content_type="application/xml")
    assert (page.title, page.text) == ("Tides", "## [Ebb](https://example.org/1)\n\nLow **water**")


def test_feed_external_entities_are_not_resolved(extractor, tmp_path):
    (tmp_path / "secret").write_text("MARK")
    feed = (
        f"<!DOCTYPE rss [<!ENTITY x SYSTEM '{(tmp_path / 'secret').as_uri()}'>]><rss><item><title>a &x;</title>"
        f"</item></rss>"
    )
    assert "MARK" not in extractor.extract_page(feed, content_type="application/rss+xml").text


def test_markdown_to_plain_text():
    markdown = (
        "## A \\*b\\*\n\n[c](http://d) **e**\n\n4. f\n   - g\n5. h\n\n```py\n  i\n```\n\n| j | k |\n|-|-|\n| l | m "
        "|\n\n> n"
    )
    assert markdown_to_plain_text(markdown) == "A *b*\n\nc e\n\n4. f\n   - g\n5. h\n\n  i\n\nj\tk\nl\tm\n\nn"


def test_imports_defer_heavy_modules_and_emit_no_warnings():
    program = (
        "import sys, lsearch.pipeline.extract.raw_document, lsearch.pipeline.extract.markdown.plain_text\n"
        "assert not {'lxml', 'trafilatura', 'pypdfium2'} & set(sys.modules)\n"
        "import lsearch.pipeline.extract.document"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")


def test_dehyphenation_preserves_compound_words(extractor):
    lines = ["The cali-", "bration is state-of-", "the-art, a self-", "test beside a self-test."]
    page = extractor(
        build_pdf(build_text_content_stream(") Tj 0 -14 Td (".join(lines))), content_type="application/pdf"
    ).page
    assert page.text == "The calibration is state-of-the-art, a self-test beside a self-test."


def test_title_is_removed_only_where_it_is_the_first_heading():
    text = "Workshop paper\n\n# Tides\\: a survey\n\nBody\n\n# Tides\n\nEnd"
    assert remove_title_heading(text, "Tides: a survey") == "Workshop paper\n\nBody\n\n# Tides\n\nEnd"
    assert remove_title_heading(text, "Tides") == text
