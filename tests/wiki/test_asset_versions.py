"""Saved assets in the wiki writer: their links, when they make a new version, and inert SVG."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsearch.pipeline.models.assets import PageAssets
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.asset_types import build_document_asset, build_image_asset
from lsearch.pipeline.wiki.assets import build_asset_entry, link_assets, list_image_urls, unlink_assets
from lsearch.pipeline.wiki.listing import list_pages
from lsearch.pipeline.wiki.verify import verify_receipt
from lxml import etree

from document_files import build_docx, build_pdf

URL, CHART_URL, MAP_URL = (f"https://tides.example/{name}" for name in ("notes", "chart.gif", "map.gif"))
TEXT = f"The moon pulls the sea into two bulges.\n\n![Chart]({CHART_URL})\n\n[![Map]({MAP_URL})]({URL}/map)"
CHART, NEW_CHART, MAP = (build_image_asset(b"GIF89a" + name) for name in (b"chart", b"new", b"map"))


def store_page(wiki_fixture, assets, text=TEXT, url=URL):
    page = Page(url, "Tide notes", text, "test")
    record = wiki_fixture.writer.store_page(page, wiki_fixture.build_provenance(url), assets)
    wiki_fixture.assert_matches_schema("record", record)
    return record


def test_a_known_text_gets_a_new_version_only_for_more_or_redrawn_images(wiki_fixture):
    steps = [
        (None, "new"),
        (PageAssets(), "unchanged"),
        (PageAssets({CHART_URL: CHART}), "changed"),
        (None, "unchanged"),
        (PageAssets({CHART_URL: CHART}), "unchanged"),
        (PageAssets({MAP_URL: MAP}), "changed"),
        (PageAssets(), "unchanged"),
        (PageAssets({CHART_URL: NEW_CHART, MAP_URL: MAP}), "changed"),
    ]
    records = [store_page(wiki_fixture, assets) for assets, _ in steps]
    assert [record["outcome"] for record in records] == [outcome for _, outcome in steps]
    assert (records[2]["supersedes"], records[3]["path"]) == (records[0]["id"], records[2]["path"])
    chart_path, map_path = (build_asset_entry(image)["path"] for image in (CHART, MAP))
    expected_text = TEXT.replace(CHART_URL, chart_path).replace(MAP_URL, map_path)
    assert wiki_fixture.read_capture(records[6])[1].decode() == f"# Tide notes\n\n{expected_text}\n"
    assert len(wiki_fixture.read_markdown_files()) == 4
    assert verify_receipt(wiki_fixture.write_receipt())["differences"] == []


def test_rotating_image_edited_note_and_alias_make_no_version(wiki_fixture):
    first = store_page(wiki_fixture, PageAssets({CHART_URL: CHART}))
    other_url = f"{URL}/chart-2.gif"
    records = [
        store_page(wiki_fixture, PageAssets({other_url: NEW_CHART}), TEXT.replace(CHART_URL, other_url))
    ]
    with (wiki_fixture.directory / first["path"]).open("a") as file:
        file.write("My note.\n")
    records += [store_page(wiki_fixture, None), store_page(wiki_fixture, None, url=f"{URL}/print")]
    assert {(record["outcome"], record["path"]) for record in records} == {("unchanged", first["path"])}
    assert len(list(wiki_fixture.directory.glob("_assets/*"))) == 1


def test_assets_saved_under_an_alias_replace_the_listed_version(wiki_fixture):
    store_page(wiki_fixture, None)
    record = store_page(wiki_fixture, PageAssets({CHART_URL: CHART}), url=f"{URL}/print")
    assert store_page(wiki_fixture, None)["id"] == record["id"]
    assert [page["id"] for page in list_pages(wiki_fixture.directory, wiki_fixture.index_root)] == [
        record["id"]
    ]


def test_deleted_note_and_damaged_asset_are_restored(wiki_fixture):
    assets = PageAssets({CHART_URL: CHART}, build_document_asset(build_pdf([])))
    record = store_page(wiki_fixture, assets)
    receipt_path = wiki_fixture.write_receipt()
    (wiki_fixture.directory / record["path"]).unlink()
    (wiki_fixture.directory / record["assets"][0]["path"]).write_bytes(b"GIF89acharx")
    store_page(wiki_fixture, assets)
    assert verify_receipt(receipt_path)["differences"] == []


def test_document_type_comes_from_its_bytes():
    assert [build_document_asset(content).extension for content in (build_pdf([]), build_docx())] == [
        "pdf",
        "docx",
    ]
    assert build_document_asset(b"<html>%PDF-1.4\n1") is None


@pytest.mark.parametrize(
    "text",
    ["`{}`", "``a ` {}``", "```md\n{}\n```", "- ~~~\n  {}\n  ~~~", "> ````\n> ```\n> {}\n> ````", "\\{}"],
)
def test_image_syntax_in_code_is_not_an_image(text):
    assert list_image_urls(text.format(f"![a]({CHART_URL})") + f"\n\n![b \\[1\\]]({MAP_URL})") == [MAP_URL]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.sampled_from([f"![a]({CHART_URL})", f"![]({MAP_URL})", "`", "```\n", "\n", "\\", "é", "!["]))
)
def test_unlinking_restores_the_body(parts):
    body = "".join(parts)
    entries = [{**build_asset_entry(CHART), "url": url} for url in list_image_urls(body)]
    linked_body = link_assets(body.encode(), [*entries, build_asset_entry(MAP)])
    assert list_image_urls(linked_body.decode()) == []
    assert unlink_assets(linked_body, [*entries, build_asset_entry(MAP)]) == body.encode()


@pytest.mark.parametrize(
    "markup",
    [
        "<script>ACTIVE()</script>",
        '<h:script xmlns:h="http://www.w3.org/1999/xhtml" src="//ACTIVE.example/a.js"/>',
        '<g onclick="ACTIVE()" ONLOAD="ACTIVE()" xml:base="//ACTIVE.example/"/>',
        '<a x:href=" javascript:ACTIVE()" ping="//ACTIVE.example/"><text>link</text></a>',
        '<a><set attributeName="href" to="javascript:ACTIVE()"/></a>',
        '<image href="https://ACTIVE.example/a.png"/><use href="data:image/svg+xml,ACTIVE#a"/>',
        '<style>@import "//ACTIVE.example/a"; g{fill:u\\72l(//ACTIVE.example/)}</style>',
        '<style>@media all{g{cursor:image-set("//ACTIVE.example/" 1x)}}</style>',
        "<g style=\"fill:URL( '//ACTIVE.example/')\" filter='url(//ACTIVE.example/#a)'/>",
        '<foreignObject><iframe xmlns="http://www.w3.org/1999/xhtml" srcdoc="ACTIVE"/></foreignObject>',
    ],
)
def test_svg_keeps_its_drawing_and_loses_active_content(markup):
    svg = (
        '<?xml-stylesheet href="//ACTIVE.example/a.css"?>'
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" onload="ACTIVE()">{markup}'
        '<use x:href="#a" fill="url(#b)" transform="scale(2)"/>'
        '<foreignObject><p xmlns="http://www.w3.org/1999/xhtml">Label</p></foreignObject></svg>'
    )
    content = build_image_asset(svg.encode()).content
    assert not re.search(b"ACTIVE|script|foreignObject", content)
    use, label = etree.fromstring(content)[-2:]
    assert (dict(use.attrib), label.text) == (
        {"href": "#a", "fill": "url(#b)", "transform": "scale(2)"},
        "Label",
    )


@pytest.mark.parametrize("content", [b"", b"<html><svg/></html>", b"<svg", b"MZ\x90\0", b"BM is a prefix"])
def test_other_content_is_not_an_image(content):
    assert build_image_asset(content) is None
