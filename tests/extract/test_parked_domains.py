"""A parking or for-sale page is an error, and a page that only mentions parking is content."""

import pytest

URL = "https://www.tides.example/notes/gauge"
ADVICE = "<p>A domain that nobody renews is auctioned, and its buyer often fills the domain with advertisements.</p>"


@pytest.mark.parametrize(
    "html",
    [
        "<title>tides.example</title><h1>tides.example</h1><p>This domain is for sale!</p>",
        "<header><a href=/buy>Buy this domain</a></header><h2>Related searches</h2><a href=/1>Boats</a>",
        "<title>Tides.example is for sale | Market</title><p>Make an offer today.</p>" + ADVICE * 4,
        "<p>The domain tides.example may be for sale. Click here to inquire.</p>",
        "<h1>tides.example</h1><p>is parked free, courtesy of a registrar.</p><a href=/x>Get This Domain</a>",
        "<p>This web page is parked free, courtesy of a registrar.</p>",
        "<p>This domain has expired. If you own it, renew it now.</p>",
        "<p>Diese Domain steht zum Verkauf!</p>",
        "<div id=target></div><script>window.park = 'abc'</script>",
    ],
)
def test_parking_page_is_an_error(extractor, html):
    assert extractor(html, url=URL).error.code == "parked"


def test_redirect_to_a_marketplace_is_an_error(extractor):
    html = f"<h1>Tides.example is for sale</h1>{extractor.paragraphs_html * 6}"
    assert extractor(html, url="https://market.example/offer", requested_url=URL).error.code == "parked"


@pytest.mark.parametrize(
    "html",
    [
        f"<article><h1>This domain is for sale</h1>{ADVICE}</article>",
        f"<h1>This domain is for sale: how parking works</h1>{ADVICE * 3}",
        '<h1>Parking</h1><p>Such a page says "This domain is for sale".</p>',
        "<h1>Parking</h1><p>A typical notice:</p><blockquote>Buy this domain.</blockquote>",
        "<h1>News</h1><p>other.example is for sale.</p>",
        "<h1>Boat</h1><p>This boat is for sale. The trailer is parked outside.</p>",
        "<h1>Example Domain</h1><p>This domain is for use in documentation examples.</p>",
    ],
)
def test_page_about_parking_is_content(extractor, html):
    assert extractor.extract_page(html, url=URL).text


def test_sale_banner_does_not_hide_an_article(extractor):
    page = extractor.extract_page(f"<div>tides.example is for sale</div>{extractor.article_html}", url=URL)
    assert extractor.article_markdown in page.text
