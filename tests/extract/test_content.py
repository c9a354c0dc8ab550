import pytest

LINKS = "".join(f"<li><a href=/{index}>Another story, number {index}</a></li>" for index in range(6))
POSTS = [("ebb", "Why is my gauge ten centimetres off?"), ("flood", "Check the datum."), ("ebb", "Thanks!")]


def test_boilerplate_around_article_is_removed(extractor):
    html = (
        f"<header><a href=/>Site</a><nav><ul>{LINKS}</ul></nav></header><div class=sidebar><p>About this site.</p>"
        f"</div>"
        f"<article>{extractor.article_html}<div class=share-bar><a href=/s>Share</a></div></article>"
        f"<div><ul>{LINKS}</ul></div>"
        "<div id=comments><div class=comment><b class=author>ebb</b><p>Nice.</p></div><div class=comment>"
        "<b class=author>flood</b><p>Yes.</p></div></div>"
        "<footer>© 2019</footer>"
    )
    page = extractor.extract_page(html + f"<nav><ul>{LINKS * 20}</ul></nav>")
    assert (page.title, page.text, page.author, page.published) == (
        "Tide notes",
        extractor.article_markdown,
        None,
        None,
    )


@pytest.mark.parametrize(
    "wrapper", ["form", "div class=has-sidebar", "div class=sidebar-layout", "header", "x-page"]
)
def test_wrapper_with_boilerplate_name_keeps_content(extractor, wrapper):
    assert (
        extractor.extract_page(f"<title>Tide notes</title><{wrapper}>{extractor.article_html}").text
        == extractor.article_markdown
    )


def test_link_list_is_kept_on_index_page(extractor):
    assert (
        extractor.extract_page(f"<h1>Index</h1><div><ul>{LINKS}</ul></div>").text.count("- [Another story")
        == 6
    )


@pytest.mark.parametrize("url", ["https://example.org/forum/1", "https://example.org/1"])
@pytest.mark.parametrize(
    "post",
    [
        "<div class=post><span class=author>{}</span><p>{}</p></div>",
        "<article><header><a href=/u/x>{}</a></header><p>{}</p><button>Like</button></article>",
        "<div><div class=user><a class=username href=/members/1>{}</a> Posts: 12</div>"
        "<div class=message-body>{}<div class=signature>Sent by boat</div></div></div>",
        "<table><tr><td><a href='user?id=1' class=hnuser>{}</a><tr><td><div class=comment-text>{}</div></table>",
    ],
)
def test_forum_posts_keep_their_authors(extractor, post, url):
    html = f"<h1>Gauge drift</h1><form>{''.join(post.format(*fields) for fields in POSTS)}</form>"
    assert extractor.extract_page(html, url=url).text == "\n\n".join(
        f"**{name}**\n\n{text}" for name, text in POSTS
    )


def test_nested_replies_are_not_duplicated(extractor):
    html = "<h1>Drift</h1>" + "".join(
        f"<div class=comment><a class=author>{name}</a><p>{text}</p>" for name, text in POSTS
    )
    lines = [line.lstrip("> ") for line in extractor.extract_page(html).text.splitlines()]
    assert list(filter(None, lines)) == [line for name, text in POSTS for line in (f"**{name}**", text)]


def test_post_editor_is_not_reported_as_author(extractor):
    post = (
        "<div><div class=post-body>{}</div><div>edited <a href=/users/9>tidy</a></div>"
        "<div itemprop=author><a href=/users/1>{}</a></div></div>"
    )
    text = extractor.extract_page(
        "<h1>Drift</h1>" + "".join(post.format(text, name) for name, text in POSTS)
    ).text
    assert text.startswith("**ebb**\n\nWhy")


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ("", "Tide notes"),
        ("<title>Tide notes | Harbour office</title>", "Tide notes"),
        ('<title>Tides: a "guide" #1</title>', 'Tides: a "guide" #1'),
        ("<title>\n null\x1b </title>", "null"),
        ("<title>Tables - Acme</title><meta property=og:site_name content=Acme>", "Tables"),
    ],
)
def test_title_selection(extractor, head, title):
    page = extractor.extract_page(head + extractor.article_html)
    assert page.title == title
    assert page.text == (
        extractor.article_markdown
        if title == "Tide notes"
        else f"# Tide notes\n\n{extractor.article_markdown}"
    )
    assert page.headings == [{"level": "h1", "text": "Tide notes"}]


@pytest.mark.parametrize(
    ("markup", "author", "published"),
    [
        ("<footer>© 2019 <time datetime=2019-01-01>2019</time></footer>", None, None),
        ("<p>The pier opened on <time datetime=1990-05-01>1 May 1990</time>.</p>", None, None),
        ("<p class=meta>Updated <time datetime=2024-05-01>1 May</time></p>", None, None),
        (
            "<meta property=article:modified_time content=2024-05-01><meta name=date content=2024-13-45>",
            None,
            None,
        ),
        (
            "<meta name=author content='Harbour Office'>"
            "<meta property=article:published_time content=2024-05-01T10:00Z>",
            "Harbour Office",
            "2024-05-01",
        ),
        (
            "<p class=byline>By <a rel=author>Harbour Office</a>, <time datetime=2024-05-01>1 May</time></p>",
            "Harbour Office",
            "2024-05-01",
        ),
        (
            '<script type=application/ld+json>{"@graph": [{"@type": "Article", "author": {"@id": "#a"}, '
            '"datePublished": "2024-05-01"}, {"@id": "#a", "name": "港務所"}]}</script>',
            "港務所",
            "2024-05-01",
        ),
        (
            '<script type=application/ld+json>{"@type": "Article", "author": [null, 3], "datePublished": {}}</script>',
            None,
            None,
        ),
    ],
)
def test_author_and_date_require_explicit_metadata(extractor, markup, author, published):
    page = extractor.extract_page(extractor.article_html + markup, url="https://example.org/2020/02/tides")
    assert (page.author, page.published) == (author, published)


@pytest.mark.parametrize("wrapper", ["article", "main", "div"])
@pytest.mark.parametrize(
    "reply", ["<p>{}</p>", "<div id=comments><div class=comment>{}</div></div>", "<ul><li>{}</ul>"]
)
def test_small_page_keeps_text_after_article(extractor, wrapper, reply):
    html = f"<{wrapper}>{extractor.article_html}</{wrapper}>{reply.format('REPLY-MARK')}"
    assert extractor.extract_page(html, rendered=True).text.endswith("REPLY-MARK")


def test_non_title_heading_and_summary_are_kept(extractor):
    html = f"<title>Acme</title><h1>Manual</h1><p>In short.</p><article>{extractor.paragraphs_html}</article>"
    assert extractor.extract_page(html).text == f"# Manual\n\nIn short.\n\n{extractor.article_markdown}"


def test_text_derived_id_is_not_boilerplate(extractor):
    operation = (
        "<div id=operations-post_user_login><button aria-expanded=false><b>POST</b> <div>"
        "<a href=#/l>/user/login</a></div></button></div>"
    )
    assert "/user/login" in extractor.extract_page(extractor.build_large_page(operation), rendered=True).text


def test_title_outside_article_is_not_repeated(extractor):
    assert (
        extractor.extract_page(f"<h1>Manual</h1><article>{extractor.paragraphs_html}</article>").text
        == extractor.article_markdown
    )


def test_small_page_keeps_text_around_posts(extractor):
    posts = "".join(f"<div class=post><b class=author>{name}</b><p>{text}</p></div>" for name, text in POSTS)
    text = extractor.extract_page(f"<h1>Drift</h1><p>Opening.</p>{posts}<p>Closed.</p>").text
    assert text.startswith("Opening.\n\n**ebb**")
    assert text.endswith("Thanks!\n\nClosed.")


def test_link_list_is_kept_and_menu_is_removed(extractor):
    def extract_text(label):
        links = "".join(f"<div><a href=/{index}>{label} {index}</a></div>" for index in range(120))
        return extractor.extract_page(f"<div>{links}</div><div>{extractor.article_html}</div>").text

    assert extract_text("Readings of the harbour gauge in the week numbered").count("in the week") == 120
    assert extract_text("Section") == extractor.article_markdown
