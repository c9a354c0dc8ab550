"""Content images are written with absolute URLs, and the images of formulas as TeX."""

import pytest
from lsearch.pipeline.extract.markdown.plain_text import markdown_to_plain_text
from lsearch.pipeline.wiki.passages import find_snippet
from lsearch.pipeline.wiki.redaction import redact_markdown

IMAGE = "![Tides](https://example.org/a.png)"


@pytest.mark.parametrize(
    "markup",
    [
        "<img alt=Tides src=../a.png>",
        "<a href=/large><img alt=Tides src=/a.png></a>",
        "<img alt=Tides src='data:image/gif;base64,AA' data-src=/a.png style=opacity:0>",
        "<img alt=Tides src=/s.png srcset='/w_1,h_1/s.png 400w,/a.png 1200w, /m.png 800w'>",
        "<img alt=Tides src=/blank.gif data-srcset='/s.png, /a.png 2x'>",
        "<picture><source srcset=/a.png><source srcset=/b.png><img alt=Tides></picture>",
        "<picture><source srcset=/a.webp><img alt=Tides src=/a.png></picture>",
        "<img alt=Tides src=/blur.png><noscript><img alt=Tides src=/a.png></noscript>",
        "<noscript><img alt=Tides src=/a.png></noscript>",
        "<noscript>&lt;img alt=Tides src=/a.png></noscript>",
        "<img alt=Tides src=/a.png><img alt=Tides src=/a.png>",
    ],
)
def test_content_image_precedes_its_caption(extractor, markup):
    markdown = extractor.convert_markup(f"<figure>{markup}<figcaption>Figure 1.</figcaption></figure>")
    assert markdown == f"{IMAGE}\n\nFigure 1."


@pytest.mark.parametrize(
    "attributes",
    [
        "src=/a.png width=1 height=1",
        "src=/a.png style='width: 24px'",
        "src=/a.png class=user-avatar",
        "src=/a.png hidden",
        "src=/icons/a.png",
        "src=/site-logo.png",
        "src='data:image/png;base64,AA'",
        "src=javascript:alert(1)",
        "src=http://192.168.1.1/a.png",
        "src=http://2130706433/a.png",
        "src=//localhost:8080/a.png",
    ],
)
def test_other_images_are_omitted(extractor, attributes):
    assert extractor.convert_markup(f"<p><img alt=Tides {attributes}></p>") == ""


def test_only_a_local_page_keeps_local_images(extractor):
    html = f"<base href=http://localhost/><article>{extractor.article_html}<img src=a.png></article>"
    assert "![" not in extractor.extract_page(html).text
    assert extractor.extract_page(html, url="http://localhost/").text.endswith("![](http://localhost/a.png)")


def test_alt_text_is_escaped(extractor):
    markdown = extractor.convert_markup("<img src='/a (1).png' alt='a](x) <b> #tag'>")
    assert markdown == "![a\\](x) \\<b> \\#tag](https://example.org/a%20%281%29.png)"


def test_image_url_stays_out_of_text_and_snippets_and_is_redacted():
    markdown = f"{IMAGE}\n\n{IMAGE} Tides rise twice a day."
    assert markdown_to_plain_text(markdown) == find_snippet(markdown, "tides") == "Tides rise twice a day."
    assert "s3cret" not in redact_markdown(
        "![a](https://a.test/a.png?access_token=s3cret)", "https://a.test/"
    )


@pytest.mark.parametrize(
    "attributes",
    [
        "src=/a.svg alt='\\frac{a}{b}'",
        "src=/a.svg alt='$\\frac{a}{b}$' class=formulaInl",
        "src=/a.svg data-latex='\\frac{a}{b}'",
        "src='https://s0.wp.com/latex.php?latex=%5Cfrac%7Ba%7D%7Bb%7D&bg=fff'",
        "src='https://latex.codecogs.com/svg.image?\\frac{a}{b}'",
    ],
)
def test_formula_image_becomes_tex(extractor, attributes):
    assert extractor.convert_markup(f"<p>So <img {attributes}> holds.</p>") == "So $\\frac{a}{b}$ holds."


@pytest.mark.parametrize(
    ("attributes", "warnings"),
    [
        ("src=/a.svg class=math", ["formula_lost"]),
        ("src=/a.svg alt=equation", ["formula_lost"]),
        ("src=/a.svg width=60 height=18", ["formula_lost"]),
        ("src=/formula-one.jpg alt='Formula 1 car'", []),
        ("src=/a.png alt='C:\\Users\\chart.png'", []),
    ],
)
def test_formula_image_without_tex_is_kept_with_a_warning(extractor, attributes, warnings):
    page = extractor.extract_page(
        f"<article>{extractor.article_html}<p>So <img {attributes}> holds.</p></article>"
    )
    assert page.warnings == warnings
    assert "So ![" in page.text
