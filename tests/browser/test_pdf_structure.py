from pdf_pages import APPLES, PEARS, build_document, draw_cells, draw_paragraph, draw_text


def test_read_returns_the_structure_of_a_pdf(lsearch, web):
    left, right = draw_paragraph(72, 140, PEARS, 45), draw_paragraph(320, 140, APPLES, 45)
    rows = [["Variety", "Stored", "Sold"], ["Bosc", "", "31"], ["Anjou", "12", "6"]]
    contents = [
        [
            draw_text(72, 110, "2 Results", size=14, font="bold"),
            *(line for pair in zip(left, right, strict=True) for line in pair),
            *draw_cells((72, 280, 400), 280, rows),
            draw_text(72, 700, "At the end of the first week in the shed, each crate held"),
        ],
        [draw_text(72, 110, "about 10", ("6", 4), " spores.")],
    ]
    pages = [
        [draw_text(72, 50, "Orchard notes"), *content, draw_text(300, 760, str(number))]
        for number, content in enumerate(contents, 1)
    ]
    url = web.add_page(
        "https://papers.test/structure.pdf", build_document(*pages), content_type="application/pdf"
    )
    assert lsearch.read_page(url)["text"].split("\n\n") == [
        "<!-- page 1 -->",
        "## 2 Results",
        PEARS,
        APPLES,
        "| Variety | Stored | Sold |\n| --- | --- | --- |\n| Bosc |  | 31 |\n| Anjou | 12 | 6 |",
        "At the end of the first week in the shed, each crate held <!-- page 2 --> about 10^6 spores.",
    ]
