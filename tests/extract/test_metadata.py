"""Titles, authors, dates and other citation metadata of HTML pages."""

import datetime
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.extract.content.metadata.authors import split_names
from lsearch.pipeline.extract.content.metadata.date_formats import parse_date


def extract_with_byline(extractor, byline, head="", trailer="", **options):
    html = f"{head}<article><h1>Tide notes</h1>{byline}{extractor.paragraphs_html}</article>{trailer}"
    return extractor.extract_page(html, **options)


@pytest.mark.parametrize(
    "byline",
    [
        "<p class=byline>By <a rel=author>Harbour Office</a> · Published March 4, 2025</p>",
        "<p>Tue, Mar. 4th, 2025 · 5 min read</p>",
        "<p>Veröffentlicht am 4. März 2025</p>",
        "<div><span>04.03.2025</span><span>12:30 Uhr</span></div>",
        "<p>Publié le 4 mars 2025, mis à jour le 9 avril 2025</p>",
        "<p>4 de marzo de 2025</p>",
        "<p>4 marca 2025</p>",
        "<p>4 марта 2025 г.</p>",
        "<p>２０２５年３月４日</p>",
        "<p>입력 2025년 3월 4일</p>",
        "<dl><dt>Updated<dd>9 April 2025<dt>Published<dd>4 March 2025</dl>",
        "<aside class=meta><time datetime=2025-03-04>Tuesday</time></aside>",
        "<meta property=article:published_time content=2025-03-05T01:00Z><p class=date>4 March 2025</p>",
    ],
)
def test_byline_date_is_reported(extractor, byline):
    assert extract_with_byline(extractor, byline).published == "2025-03-04"


@pytest.mark.parametrize(
    "markup",
    [
        "<p>© 4 March 2025</p>",
        "<p>March 2025</p>",
        "<p>03/04/2025</p>",
        "<p>The pier was closed on 4 March 2025.</p>",
        "<p>Deadline: 4 March 2025</p>",
        "<p>Updated 4 March 2025</p>",
        "<div class=comment><time datetime=2025-03-04>4 March 2025</time></div>",
        "<div><h3><a href=/other>Another story about the harbour</a></h3><p class=date>4 March 2025</p></div>",
        "<figure><figcaption>The pier, 4 March 2025</figcaption></figure>",
        "".join(f"<p class=date>{day} March 2025</p>" for day in range(1, 6)),
    ],
)
def test_other_date_is_not_reported_as_published(extractor, markup):
    assert extract_with_byline(extractor, markup).published is None
    assert extract_with_byline(extractor, "", trailer=markup).published is None


@pytest.mark.parametrize(("path", "expected"), [("2025/03/04/tides", "2025-03-04"), ("2025/03/tides", None)])
def test_url_date_requires_a_day(extractor, path, expected):
    assert extract_with_byline(extractor, "", url=f"https://example.org/{path}").published == expected


@pytest.mark.parametrize(
    ("language", "expected"), [("en-US", "2025-03-04"), ("fr", "2025-04-03"), ("en", None)]
)
def test_language_determines_numeric_date_order(language, expected):
    assert parse_date("03/04/2025", language) == expected


@settings(derandomize=True, deadline=None)
@given(
    st.dates(datetime.date(1971, 1, 1), datetime.date(2068, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%dT10:00Z", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%B %d, %Y", "%a, %d %b %Y", "%Y年%m月%d日"]
    ),
)
def test_formatted_date_round_trips(date, date_format):
    assert parse_date(date.strftime(date_format)) == date.isoformat()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["By", "and", "Gauge", "港", "4", "2025", "May", *" ,;./|²٣"])).map("".join))
def test_parsers_return_valid_values_for_any_text(text):
    assert all(name and ";" not in name for name in split_names(text))
    assert (value := parse_date(text)) is None or datetime.date.fromisoformat(value)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<meta name=citation_author content='Ebb, A'><meta name=citation_author content='Flood, B'>",
            "Ebb, A; Flood, B",
        ),
        ("<meta name=author content='Ebb, A. and Flood, B.'>", "Ebb, A.; Flood, B."),
        ("<meta name=author content='Office of Ports and Harbours'>", "Office of Ports and Harbours"),
        ("<p>By Ebb Tide, Neap Tide and Spring Tide | 4 March 2025</p>", "Ebb Tide; Neap Tide; Spring Tide"),
        ("<div class=byline><p>By</p><p>Ebb Tide, Staff Writer</p></div>", "Ebb Tide"),
        ("<p><a rel=author>Ebb Tide</a> and <a rel=author>Neap Tide</a></p>", "Ebb Tide; Neap Tide"),
        ("<div itemprop=author>ebb <time>Over a year ago</time></div>", "ebb"),
        ("<div class=comments><div itemprop=author>ebb</div></div>", None),
        ("<p class=byline>By</p><p>By default, the gauge is read hourly.</p>", None),
    ],
)
def test_authors_are_names_only(extractor, markup, expected):
    assert extract_with_byline(extractor, markup).author == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<title>Tide notes - The Harbour Book</title><h1>The Harbour Book</h1><main><h2>Tide notes</h2>",
        "<title>Tide notes — The Harbour Book</title><h1>The Harbour Book</h1><h1>Tide notes</h1>",
        "<title>Tide notes - The Harbour Book</title><h1 class=menu-title>The Harbour Book</h1><main>",
        "<title>The Harbour Book | Tide notes</title><meta property=og:site_name content='The Harbour Book'>"
        "<h1>The Harbour Book</h1><h2>Tide notes</h2>",
        "<title>Harbour</title><meta property=og:site_name content=Harbour><h1>Tide notes</h1>",
        "<title>Harbour | Tide notes</title><main><h1>Tide notes</h1><h2>Harbour</h2>",
    ],
)
def test_title_is_not_the_site_name(extractor, markup):
    assert extractor.extract_page(markup + extractor.paragraphs_html).title == "Tide notes"


@pytest.mark.parametrize(
    "headings",
    [("1. Overview", "2. Using tide gauge support"), ("Overview", "Using tide gauge support", "Limits")],
)
def test_title_is_not_a_section_heading(extractor, headings):
    sections = "".join(f"<h1>{heading}</h1>{extractor.paragraphs_html}" for heading in headings)
    page = extractor.extract_page(f"<title>Harbour tide gauge support</title>{sections}")
    assert page.title == "Harbour tide gauge support"
    assert all(heading in page.text.replace("\\", "") for heading in headings)


def test_json_ld_supplies_citation(extractor):
    article = {
        "@type": "ScholarlyArticle",
        "dateModified": "2025-04-09",
        "inLanguage": "pt_br",
        "publisher": {"name": "Harbour Press"},
        "sameAs": "https://doi.org/10.5555/tide.1",
        "isPartOf": {"@type": "PublicationIssue", "isPartOf": {"@type": "Periodical", "name": "Tides"}},
    }
    page = extract_with_byline(
        extractor, "", f"<script type=application/ld+json>{json.dumps(article)};</script>"
    )
    assert page.build_citation() == {
        "modified": "2025-04-09",
        "site": "Harbour Press",
        "language": "pt-BR",
        "doi": "10.5555/tide.1",
        "journal": "Tides",
    }


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p>DOI: 10.5555/tide.1</p>", "10.5555/tide.1"),
        ("<p>See https://doi.org/10.5555/other for more.</p>", None),
    ],
)
def test_doi_identifies_the_page_itself(extractor, markup, expected):
    assert extract_with_byline(extractor, markup).doi == expected


@pytest.mark.parametrize(
    ("byline", "author", "published"),
    [
        ("Last updated: 9 April 2025", None, None),
        ("Event date: 4 March 2025", None, None),
        ("4.3.2025", None, "2025-03-04"),
        ("Par Léa Dubois, publié le 4 mars 2025", "Léa Dubois", "2025-03-04"),
        ("2025年3月4日 著者：山田太郎", "山田太郎", "2025-03-04"),
        ("2025-03-04 10:00 来源：新华网 记者 李四", "李四", "2025-03-04"),
        ("بقلم أحمد علي 4 مارس 2025", "أحمد علي", "2025-03-04"),
    ],
)
def test_dates_and_their_labels_in_a_byline_are_not_authors(extractor, byline, author, published):
    page = extractor.extract_page(
        f"<h1>Tides</h1><div class=byline>{byline}</div>{extractor.paragraphs_html}"
    )
    assert (page.author, page.published) == (author, published)
