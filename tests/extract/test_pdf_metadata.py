"""The title, authors, DOI, date and journal of a PDF are its own."""

import pytest

from document_files import build_pdf

TITLE = "Reading a Tide Gauge in Heavy Weather"
TITLE_LINES = [(18, 130, "Reading a Tide Gauge"), (18, 152, "in Heavy Weather")]
BODY = [
    (10, 300 + 12 * index, "The gauge was read at dawn and again at dusk, and both of the readings agreed.")
    for index in range(8)
]


@pytest.fixture
def read_pdf(extractor):
    return lambda lines, *pages, **properties: extractor.extract_page(
        build_pdf([*lines, *BODY], *pages, **properties)
    )


@pytest.mark.parametrize(
    "stated",
    [
        "",
        "PowerPoint Presentation",
        "Microsoft Word - final.doc",
        "Slide 1",
        "tide_v2",
        "Reading a Tide",
        "Last year's budget",
    ],
)
def test_shown_title_replaces_junk_truncated_or_inherited_property(read_pdf, stated):
    assert read_pdf(TITLE_LINES, Title=stated).title == TITLE


@pytest.mark.parametrize(
    "line",
    [
        "Published as a conference paper at TIDE 2025",
        "Journal of Harbour Studies",
        "RESEARCH ARTICLE",
        "TR-2025-0042",
    ],
)
def test_larger_venue_line_is_not_title(read_pdf, line):
    assert read_pdf([(22, 60, line), *TITLE_LINES]).title == TITLE


def test_running_header_is_not_title(read_pdf):
    header = (20, 40, "Harbour Board Quarterly")
    assert read_pdf([header, *TITLE_LINES], [header, *BODY]).title == TITLE


def test_property_is_title_of_pdf_that_shows_none(read_pdf):
    page = read_pdf([], BODY, Title="Gauge handbook")
    assert (page.title, page.page_count) == ("Gauge handbook", 2)


@pytest.mark.parametrize(
    ("byline", "stated", "expected"),
    [
        ("Ann Lee, Bo van Chan and C. D. Ruiz", "", "Ann Lee; Bo van Chan; C. D. Ruiz"),
        ("Ann Lee and Bo Chan", "Ann Lee", "Ann Lee; Bo Chan"),
        ("Ann Lee", "Eve Typist", "Ann Lee"),
        ("Harbour Research Institute", "Ann Lee, Bo Chan", "Ann Lee; Bo Chan"),
        ("Annual Report", "alee", None),
        ("", "Microsoft Office User", None),
        ("", "Toshiba", None),
    ],
)
def test_authors(read_pdf, byline, stated, expected):
    assert read_pdf([*TITLE_LINES, (12, 185, byline)], Author=stated).author == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([(8, 40, "https://doi.org/10.5555/tide.1")], "10.5555/tide.1"),
        ([(8, 200, "DOI: 10.5555/tide.1.")], "10.5555/tide.1"),
        ([(8, 760, "arXiv:2401.01234v2 [physics.ao-ph] 3 Feb 2024")], "10.48550/arXiv.2401.01234"),
        ([(10, 420, "The data are at https://doi.org/10.5555/data.2 and in arXiv:2401.01234v2.")], None),
        ([(8, 740, "Lee, A. (2019). Older tides."), (8, 750, "doi:10.5555/old.3")], None),
        ([(12, 500, "References"), (10, 520, "doi:10.5555/old.3")], None),
    ],
)
def test_doi_is_not_a_cited_one(read_pdf, lines, expected):
    assert read_pdf([*TITLE_LINES, *lines]).doi == expected


def test_date_and_journal_only_where_stated(read_pdf):
    lines = [
        (8, 40, "Harbour Studies 12 (2025) 1-9"),
        (8, 250, "Received 2 May 2024; Published online 3 June 2025"),
    ]
    page = read_pdf([*TITLE_LINES, *lines])
    assert (page.journal, page.published) == ("Harbour Studies", "2025-06-03")
    page = read_pdf(
        [*TITLE_LINES, (10, 420, "The tables were published on 3 June 2025.")], CreationDate="D:20250603"
    )
    assert (page.journal, page.published) == (None, None)
