"""Threads keep their authors' text, without what the forum software adds."""

import pytest

URL = "https://example.org/forum/thread/1"
FIRST_POST = "The gauge at the pier reads ten centimetres too high since the storm."
REPLY = "Check the staff beside it before you change the offset."


def build_post(text, byline="<a class=author>ada</a>", extra=""):
    return f"<div class=post>{byline}<div class=postmsg>{text}</div>{extra}</div>"


def extract_reply(extractor, markup="", **options):
    posts = build_post(FIRST_POST) + build_post(f"<p>{REPLY}</p>{markup}", **options)
    text = extractor.extract_page(f"<h1>Drift</h1><div>{posts}</div>", url=URL).text
    return text.partition(FIRST_POST)[2].strip()


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Code: <a href=#>Select all</a></p>",
        "<div><a>Click to expand...</a></div>",
        "<div>Advertisement - Members don't see this ad</div>",
        "<p><em>Last edited by ada (2024-08-08 07:50:08)</em></p>",
        "<div>Last edited by ada on Sat Feb 24, 2024 5:12 pm, edited 1 time in total.</div>",
        "<div>Last edited: Jul 25, 2024</div>",
        "<span><b>Edited October 30, 2025 by ada</b> (see edit history)</span>",
        "<p>Edited 2 hours ago by ada</p>",
    ],
)
def test_generated_labels_are_removed(extractor, markup):
    assert extract_reply(extractor, markup) == f"**ada**\n\n{REPLY}"


@pytest.mark.parametrize(
    "text",
    ["Edited 3 photos by hand", "Edited to add: it works", "Last edited 3 files", "Advertisements pay"],
)
def test_similar_sentences_are_kept(extractor, text):
    assert extract_reply(extractor, f"<p>{text}</p>").endswith(text)


def test_signature_with_the_class_of_a_body_is_removed(extractor):
    signature = "<div class='postsignature postmsg'>Fair winds</div>"
    assert extract_reply(extractor, extra=signature) == f"**ada**\n\n{REPLY}"


def test_link_preview_becomes_its_link(extractor):
    card = "<div class=onebox><div>tides.test</div><h3><a href=https://tides.test/>Tables</a></h3><p>Buy!</p></div>"
    assert extract_reply(extractor, card).endswith(f"{REPLY}\n\n[Tables](https://tides.test/)")


@pytest.mark.parametrize(
    "markup", ["<div class=bbcode_quote>Too high</div>", "<div><div>Quote:</div><div>Too high</div></div>"]
)
def test_quote_without_a_blockquote_is_quoted(extractor, markup):
    assert extract_reply(extractor, markup).endswith(f"{REPLY}\n\n> Too high")


@pytest.mark.parametrize(
    "byline",
    [
        "<a class=author>ada</a><time><span>April 2, 2024</span><span class=time-short>1 yr</span></time>",
        "<a class=author>ada</a><ul><li><a href=/post/2>April 2, 2024</a></li></ul>",
        "<div>ada · April 2, 2024</div>",
    ],
)
def test_byline_has_one_date(extractor, byline):
    assert extract_reply(extractor, byline=byline) == f"**ada** · April 2, 2024\n\n{REPLY}"


def test_sidebar_and_related_threads_are_excluded(extractor):
    sidebar = "<div class=side><p>Repeat offenders will be banned.</p></div>"
    related = f"<div class=related-threads>{build_post('Which boat?')}</div>"
    posts = build_post(FIRST_POST) + build_post(REPLY)
    page = extractor.extract_page(f"<h1>Drift</h1>{sidebar}<div>{posts}</div>{related}", url=URL)
    assert page.text == f"**ada**\n\n{FIRST_POST}\n\n**ada**\n\n{REPLY}"


@pytest.mark.parametrize("schema_type", ["WebPage", "NewsArticle"])
def test_discussion_of_members_is_a_thread_unless_it_follows_an_article(extractor, schema_type):
    comment = (
        "<li><a href=/~ada>ada</a> <span class=score>(Score:5, Funny)</span><div class=commentBody>{}</div>"
    )
    comments = f"{comment.format(REPLY * 3)}<ul>{comment.format(FIRST_POST * 3)}</li></ul></li>" * 3
    first, second, third = extractor.paragraphs
    html = (
        f'<script type=application/ld+json>{{"@type": "{schema_type}"}}</script><h1>Drift</h1>'
        f"<div><p>{first}</p><ul><li>Offset fixed</li></ul><p>{second}</p><p>{third}</p></div><ul>{comments}</ul>"
    )
    text = extractor.extract_page(html).text
    assert "- Offset fixed" in text
    assert ("> **ada** · score 5" in text) == (schema_type == "WebPage")
