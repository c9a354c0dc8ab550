PRODUCT_JSON_LD = '<script type=application/ld+json>{"@type": "Product"}</script>'
PRODUCT_CARDS = "".join(
    f"<div class=card><img src=/{index}.png><a href=/p/{index}>Staff {index}</a>"
    f"<p>Painted steel, from ${index}0.00</p></div>"
    for index in range(1, 4)
)


def test_product_grid_is_kept_when_it_is_main_content(extractor):
    assert (
        extractor.extract_page(f"{PRODUCT_JSON_LD}<h1>Staffs</h1><div>{PRODUCT_CARDS}</div>").text.count(
            "Painted steel"
        )
        == 3
    )


def test_price_with_screen_reader_variant_is_not_duplicated(extractor):
    price = "<p>Now <span aria-hidden=true>$21.00</span><span class=u-sr-only>21 dollars</span></p>"
    assert extractor.convert_markup(price) == "Now $21.00"


def test_duplicates_are_removed_within_but_not_across_cards(extractor):
    card = (
        "<li><div class=front><h3>Tide staff {0}</h3></div>"
        "<div class=back><h3>Tide staff {0}</h3><p>Ships within a week</p></div></li>"
    )
    text = extractor.extract_page(
        extractor.build_large_page(f"<ul>{card.format(1)}{card.format(2)}</ul>")
    ).text
    assert [text.count(phrase) for phrase in ("Tide staff 1", "Tide staff 2", "within a week")] == [1, 1, 2]


def test_pricing_plans_keep_shared_features(extractor):
    feature = "<ul><li>Readings from every gauge on the coast, every six minutes</ul>"
    plans = f"<div class=plan><h2>Basic</h2>{feature}</div><div class='plan best'><h2>Pro</h2>{feature}</div>"
    assert (
        extractor.extract_page(extractor.build_large_page(f"<div>{plans}</div>")).text.count(
            "every gauge on the coast"
        )
        == 2
    )


def test_only_paragraphs_are_kept_before_heading(extractor):
    preamble = "<div><a href=/>Home</a> / Notes</div><p>Read this first.</p><h1>"
    text = extractor.extract_page(extractor.build_large_page().replace("<h1>", preamble)).text
    assert text.startswith(f"Read this first.\n\n{extractor.article_markdown}")
