"""Names, landmarks and adverts must not cost a page its article."""

import pytest

MENU = "<nav><ul>" + "".join(f"<li><a href=/{n}>Section {n}</a></li>" for n in range(120)) + "</ul></nav>"


def build_paragraphs(name, count=3):
    sentence = (
        "the gauge on the pier was read at dawn and again at dusk, and the two readings agreed closely."
    )
    return "".join(f"<p>In entry {name}{number}, {sentence}</p>" for number in range(count))


@pytest.mark.parametrize(
    "attribute",
    [
        "class='part part--has-ads'",
        "class=textWithToc",
        "class=ads",
        "class=related-text",
        "class=comment-piece",
    ],
)
def test_sections_with_a_boilerplate_word_in_their_name_are_kept(extractor, attribute):
    sections = "".join(f"<div {attribute}>{build_paragraphs(name)}</div>" for name in "ABC")
    text = extractor.extract_page(f"{MENU}<h1>Tide notes</h1>{sections}<p>Printed at the harbour.</p>").text
    assert all(f"entry {name}2" in text for name in "ABC")


def test_longer_comments_in_a_second_landmark_do_not_replace_the_article(extractor):
    replies = "".join(f"<li>{build_paragraphs('REPLY')}</li>" for _ in range(8))
    article = f"<div role=main><h1>Tide notes</h1>{build_paragraphs('STORY')}</div>"
    text = extractor.extract_page(f"{MENU}{article}<div role=main><ul>{replies}</ul></div>").text
    assert "STORY2" in text and "REPLY" not in text


def test_opening_before_an_advert_is_kept(extractor):
    opening, rest = (
        f"<div class=row><div class=story-body>{paragraphs}</div><div><a href=/x>Elsewhere</a></div></div>"
        for paragraphs in (build_paragraphs("OPENING"), build_paragraphs("REST", 30))
    )
    header = "<div class=story-meta><h1>Tide notes</h1></div>"
    html = f"{MENU}<article>{header}{opening}<div class=ad>Advertisement</div>{rest}</article>"
    text = extractor.extract_page(html).text
    assert "OPENING0" in text and "REST29" in text and "Advertisement" not in text


def test_reference_list_of_links_is_kept(extractor):
    references = (
        "<div><ol><li><cite><a href=https://journal.test/1>Tides of a shallow estuary</a></cite></ol></div>"
    )
    page = extractor.extract_page(extractor.build_large_page(f"<div><h2>References</h2></div>{references}"))
    assert "[Tides of a shallow estuary](https://journal.test/1)" in page.text


@pytest.mark.parametrize(
    ("byline", "is_kept"), [("<time>12:00</time>", True), ("<b class=author>ebb</b>", False)]
)
def test_comments_without_authors_are_a_live_report(extractor, byline, is_kept):
    entries = "".join(
        f"<div class=live-comment>{byline}{build_paragraphs(f'E{n}.', 1)}</div>" for n in range(20)
    )
    score = "<ul><li>Harbour 1</li><li>Estuary 1</li></ul>"
    text = extractor.extract_page(f"{MENU}<main><h1>Harbour derby</h1>{score}{entries}</main>").text
    assert ("E19.0" in text) == is_kept


def test_trafilatura_replaces_a_selection_that_misses_the_topic(extractor):
    notice = "<main><h1>Gauge readings agreed</h1><p>Our shop opens at nine on weekdays.</p></main>"
    html = f"{MENU}{notice}<div role=complementary class=post-content>{build_paragraphs('STORY', 12)}</div>"
    page = extractor.extract_page(html)
    assert "STORY11" in page.text and page.extractor.startswith("trafilatura ")


def test_provenance_names_trafilatura_only_if_it_changed_the_text(extractor):
    article = f"<div class=post-content><h1>Tide notes</h1>{build_paragraphs('STORY', 12)}</div>"
    extra = "<div><div>Weather</div><div>Shipping</div></div>"
    assert extractor.extract_page(MENU + article).extractor == "structure"
    assert extractor.extract_page(MENU + article + extra).extractor.startswith("structure + trafilatura ")
