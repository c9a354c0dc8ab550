"""A capture records how the characters of a PDF were obtained."""

from pdf_fonts import PROSE, build_font, build_scan, build_text_pdf


def test_capture_records_recovered_unknown_and_recognized_characters(lsearch, web):
    tex_font = build_font("CMSY10", {3: "minus", 54: "negationslash"})
    bodies = {
        "tex": build_text_pdf(*PROSE, ["So x ", b"6", 560, "= ", b"\3", "1 holds."], font=tex_font),
        "unknown": build_text_pdf(*PROSE, [b"\3", "1.5 degrees."], font=build_font("Unknown", {3: "C0"})),
        "scan": build_scan(build_text_pdf(*PROSE), rotation=90),
    }
    lsearch.run_capture(
        [
            web.add_page(f"https://papers.test/{name}.pdf", body, content_type="application/pdf")
            for name, body in bodies.items()
        ]
    )
    sources = {metadata["source"]: (metadata, text) for metadata, text in lsearch.read_sources().values()}
    tex, unknown, scan = (sources[f"https://papers.test/{name}.pdf"] for name in bodies)
    assert "x ≠ −1 holds" in tex[1] and tex[0]["capture_status"] == "complete"
    assert "\ufffd1.5" in unknown[1]
    assert (unknown[0]["capture_status"], unknown[0]["warnings"]) == ("partial", ["pdf_unmapped_glyphs"])
    assert PROSE[2] in scan[1] and scan[0]["extractor"].endswith("+tesseract")
