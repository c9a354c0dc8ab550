"""Replies are quoted under their parents, and answers keep their scores, acceptance and comments."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

URL = "https://example.org/forum/thread/1"
POST = "<a class=author>user{0}</a><div class=comment-body>Reading number {0} of the gauge.</div>"
FLAT_TEMPLATES = [
    "<div class=comment data-depth={depth}>{post}</div>",
    "<div class='comment depth-{level}'>{post}</div>",
    "<div class=comment style='margin-left: {pixels}px'>{post}</div>",
    "<table><tr><td indent={depth}></td><td>{post}</td></tr></table>",
    "<table><tr><td><img height=1 width={pixels}></td><td>{post}</td></tr></table>",
    "<div class=comment id=c{index} data-parent-id={parent}>{post}</div>",
]
NESTED_TEMPLATES = [
    "<div class=thing><div class=entry>{post}</div><div><div class=listing>{replies}</div></div></div>",
    "<li><article>{post}</article><ol>{replies}</ol></li>",
    "<div class=comment>{post}{replies}</div>",
    "<div class=comment>{post}</div><div class=children>{replies}</div>",
]


@st.composite
def generate_depths(draw):
    depths = [0]
    for _ in range(draw(st.integers(1, 7))):
        depths.append(draw(st.integers(0, depths[-1] + 1)))
    return depths


def find_parent(depths, index):
    return next((other for other in reversed(range(index)) if depths[other] < depths[index]), None)


def read_depths(extractor, markup):
    text = extractor.extract_page(f"<h1>Drift</h1><div>{markup}</div>", url=URL).text
    return [prefix.count(">") for prefix in re.findall(r"^([> ]*)Reading number", text, re.M)]


@pytest.mark.parametrize("template", FLAT_TEMPLATES)
@seed(1)
@settings(max_examples=25, deadline=None)
@given(depths=generate_depths())
def test_flat_markup_keeps_reply_depths(extractor, template, depths):
    markup = "".join(
        template.format(
            post=POST.format(index),
            index=index,
            parent=find_parent(depths, index),
            depth=depth,
            level=depth + 1,
            pixels=depth * 40,
        )
        for index, depth in enumerate(depths)
    )
    assert read_depths(extractor, markup) == depths


@pytest.mark.parametrize("template", NESTED_TEMPLATES)
@seed(1)
@settings(max_examples=40, deadline=None)
@given(depths=generate_depths())
def test_nested_markup_keeps_reply_depths(extractor, template, depths):
    def build_replies(parent):
        return "".join(
            template.format(post=POST.format(index), replies=build_replies(index))
            for index in range(len(depths))
            if find_parent(depths, index) == parent
        )

    assert read_depths(extractor, build_replies(None)) == depths


def test_list_of_all_replies_is_not_quoted(extractor):
    first, *others = (f"<div class=post>{POST.format(index)}</div>" for index in range(4))
    assert read_depths(extractor, f"{first}<div class=replies>{''.join(others)}</div>") == [0, 0, 0, 0]


@pytest.mark.parametrize(
    "comment",
    [
        "<ul class=comments><li><span class=comment-copy>{}</span> – <a href=/users/5>critic</a></li></ul>",
        "<div itemprop=comment><a href=/users/5>critic</a><div itemprop=text>{}</div></div>",
        "<div class=comment><a class=author>critic</a><p>{}</p></div>",
    ],
)
def test_answers_keep_score_acceptance_and_comments(extractor, comment):
    post = (
        "<div class='{}'><div class=vote-count>{}</div><div itemprop=text>{}</div>"
        "<div class=user-card><a href=/users/1>{}</a><span class=score>9000</span></div>{}</div>"
    )
    correction = extractor.paragraphs[0]
    html = (
        "<h1>Drift</h1>"
        + post.format("question has-accepted-answer", 3, "Why does the gauge drift?", "ebb", "")
        + post.format(
            "answer accepted-answer", 0, "The float is fouled.", "flood", comment.format(correction)
        )
        + post.format("answer", -7, "The moon has moved.", "neap", "")
    )
    assert extractor.extract_page(html, url=URL).text == (
        "**ebb** · score 3\n\nWhy does the gauge drift?\n\n"
        "**flood** · score 0 · accepted answer\n\nThe float is fouled.\n\n"
        f"> **critic**\n>\n> {correction}\n\n"
        "**neap** · score -7\n\nThe moon has moved."
    )


def test_only_quotes_of_earlier_posts_are_shortened(extractor):
    post = "<div class=post><a class=author>{}</a><div class=post-body>{}</div></div>"
    repeated, external = extractor.paragraphs[1:]
    quotes = f"<blockquote><p>ebb said:</p><p>{repeated}</p></blockquote><blockquote>{external}</blockquote>"
    text = extractor.extract_page(post.format("ebb", repeated) + post.format("flood", quotes), url=URL).text
    assert text.count(repeated) == text.count(external) == 1
    assert re.search(r"> ebb said:\n>\n> Spring tides follow .* …\n", text)


def test_comments_do_not_make_an_article_a_thread(extractor):
    comments = "".join(f"<li class=comment>{POST.format(index)}</li>" for index in range(2))
    article = f"<a class=author>ebb</a><div class=post-content>{extractor.paragraphs_html * 9}</div>"
    text = extractor.extract_page(f"<h1>Drift</h1><div>{article}<ol>{comments}</ol></div>").text
    assert "> **user0**" not in text
