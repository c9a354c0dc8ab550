"""The pages of one article are joined. Other pages that a "next" link leads to are not."""

import asyncio

import pytest
from lsearch.pipeline.config.defaults import MAX_ARTICLE_PAGES
from lsearch.pipeline.errors import ErrorCode, LsearchError
from lsearch.pipeline.models.page import NextPage, Page
from lsearch.workers.handlers.article_pages import append_later_pages

SITE = "https://example.org"


@pytest.mark.parametrize(
    ("path", "pager", "expected"),
    [
        ("/", "<nav>Page 1 of 2: <a rel=next href=/2>Next</a></nav>", "explicit"),
        ("/tides/", "<p>Pages: 1 <a href=/tides/2/>2</a> <a href=/tides/3/>3</a></p>", "explicit"),
        ("/a?id=7", "<a href='?id=7&page=2'>Next »</a>", "explicit"),
        ("/a?page=2", "<a href=?page=1>1</a><a href=?page=3>3</a>", "explicit"),
        ("/tides-17.html", "<a href=/tides-17-2.html>Next page</a>", "explicit"),
        ("/tides", "<link rel=next href=/tides/page/2>", "explicit"),
        ("/tides", "<a href=/tides/seite-2>Weiter</a>", "explicit"),
        ("/tides", "<link rel=next href=/tides/2>", "probable"),
        ("/tides", "<p>Page 1 of 3 <a href=/gauges>Next</a></p>", "probable"),
        ("/posts/41", "<a rel=next href=/posts/42>Next</a>", "sequential"),
        ("/manual/intro", "<a rel=next href=/manual/setup>Next page</a>", None),
        ("/manual/", "<link rel=next href=2.html><a href=2.html>Next: Chapter 2</a>", None),
        ("/tides", "<a rel=next href=/tides-2>Next post</a>", None),
        ("/tides/", "<a rel=next href=comment-page-2/>Next</a>", None),
        ("/tides", "<div id=comments><a rel=next href=?page=2>Next</a></div>", None),
        ("/", "<a rel=next href=/page/2>Older posts</a>", None),
        ("/tag/tides", "<a rel=next href=?page=2>Next</a>", None),
        ("/tides", "<a rel=next href=https://other.example/tides?page=2>Next</a>", None),
        ("/tides/2", "<p>Page 2 of 2 <a rel=next href=/gauges>Next</a></p>", None),
    ],
)
def test_next_link_is_classified(extractor, path, pager, expected):
    page = extractor.extract_page(f"<article>{extractor.article_html}</article>{pager}", url=SITE + path)
    assert (page.next_page and page.next_page.evidence) == expected


@pytest.mark.parametrize(
    "entry",
    [
        "<article><h2>Entry {0}</h2><p>{1}</p></article>",
        "<h2><a href=/entry-{0}>Entry number {0}</a></h2><p>{1}</p>",
        "<li><a href=/entry-{0}>Entry number {0}</a> {1}</li>",
        "<div><b>Entry {0}</b><p>{1}</p><a href=/entry-{0}>More</a></div>" * 2,
        "<div class=post><a class=author>user{0}</a><div class=post-body>{1}</div></div>",
    ],
)
def test_listing_has_no_next_page(extractor, entry):
    entries = "".join(entry.format(*item) for item in enumerate(extractor.paragraphs))
    assert (
        extractor.extract_page(f"<h1>News</h1>{entries}<a rel=next href=?page=2>Next</a>").next_page is None
    )


def build_page(number, text=None, evidence=None, title="Tides"):
    next_page = evidence and NextPage(f"{SITE}/{number + 1}", evidence)
    return Page(f"{SITE}/{number}", title, text or f"Text {number}.", "structure", next_page=next_page)


def read_article(first, *later_outcomes):
    outcomes = iter(later_outcomes)

    async def load_page(_):
        if isinstance(outcome := next(outcomes), Exception):
            raise outcome
        return outcome

    page = asyncio.run(append_later_pages(first, load_page))
    return page.text, page.warnings


def test_repeated_blocks_and_pagers_are_removed():
    code = "```\na\n\nPage 1 of 2\n\nb[^1]\n```"
    first = build_page(1, f"Summary.\n\nOne[^1].\n\nPage 1 of 2 [Next]({SITE}/2)\n\n[^1]: A", "explicit")
    second = build_page(2, f"Summary.\n\nTwo[^1].\n\n{code}\n\n[^1]: B\n\nPage 2 of 2")
    assert read_article(first, second) == (
        f"Summary.\n\nOne[^1].\n\n[^1]: A\n\nTwo[^2-1].\n\n{code}\n\n[^2-1]: B",
        [],
    )


@pytest.mark.parametrize(
    ("evidence", "outcome", "expected"),
    [
        ("probable", build_page(2, title="Tides - Page 2"), ("Text 1.\n\nText 2.", [])),
        ("probable", build_page(2, title="Gauges"), ("Text 1.", [])),
        ("explicit", build_page(2, title="[[Gauges]]"), ("Text 1.\n\n## \\[\\[Gauges\\]\\]\n\nText 2.", [])),
        ("sequential", build_page(2), ("Text 1.", [])),
        ("explicit", build_page(2, "Text 1.", "explicit"), ("Text 1.", [])),
        ("explicit", build_page(9, title="Subscribe"), ("Text 1.", ["next_page_failed"])),
        ("explicit", TimeoutError(), ("Text 1.", ["next_page_failed"])),
        ("explicit", LsearchError(ErrorCode.SITE_BLOCKED, "Denied."), ("Text 1.", ["next_page_failed"])),
    ],
)
def test_second_page_is_verified(evidence, outcome, expected):
    assert read_article(build_page(1, evidence=evidence), outcome) == expected


def test_page_limit_adds_a_warning():
    text, warnings = read_article(*(build_page(number, evidence="explicit") for number in range(1, 99)))
    assert (text.count("Text"), warnings) == (MAX_ARTICLE_PAGES, ["page_limit"])


def test_browser_failure_fails_the_job():
    with pytest.raises(LsearchError):
        read_article(
            build_page(1, evidence="explicit"), LsearchError(ErrorCode.BROWSER_DISCONNECTED, "Closed.")
        )
