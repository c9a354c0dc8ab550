"""Builders of PDFs with unusual fonts, and of scans."""

import zlib
from io import BytesIO

import pikepdf
import pypdfium2
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from pikepdf import Dictionary, Name

PROSE = [
    "The harbour gauge has recorded the height of the water since 1987.",
    "Spring tides follow the new and the full moon by about two days.",
    "A strong wind from the south can add 45 centimetres to a prediction.",
    "The pilots compare the tables with the live readings every morning.",
]


def build_descriptor(pdf):
    """Return the descriptor of an embedded font program. PDFium skips a string that draws nothing."""
    extents = {".notdef": (0, 700), "micro": (-200, 500), "bar": (240, 300), "block": (0, 600)}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(extents))
    builder.setupCharacterMap({0xB5: "micro"})
    glyphs = {}
    for name, (bottom, top) in extents.items():
        pen = TTGlyphPen(None)
        pen.moveTo((30, bottom))
        for point in ((30, top), (560, top), (560, bottom)):
            pen.lineTo(point)
        pen.closePath()
        glyphs[name] = pen.glyph()
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 30)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupPost(keepGlyphNames=False)
    builder.save(program := BytesIO())
    return Dictionary(Flags=4, Ascent=800, Descent=-200, FontFile2=pikepdf.Stream(pdf, program.getvalue()))


def build_font(name="Helvetica", glyph_names=None, texts=None, **entries):
    """Return a function that builds a simple font with `glyph_names` and a ToUnicode map `texts`, both by code."""

    def build_dictionary(pdf):
        font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name(f"/{name}"))
        if glyph_names:
            differences = [item for code, glyph in glyph_names.items() for item in (code, Name(f"/{glyph}"))]
            font.Encoding = Dictionary(Differences=differences)
        if name != "Helvetica":
            font.FontDescriptor = build_descriptor(pdf)
            font.FirstChar, font.LastChar, font.Widths = 0, 255, [560] * 256
        if texts:
            pairs = "".join(
                f"<{code:02x}> <{text.encode('utf-16-be').hex()}>\n" for code, text in texts.items()
            )
            font.ToUnicode = pikepdf.Stream(pdf, f"{len(texts)} beginbfchar\n{pairs}endbfchar".encode())
        for key, value in entries.items():
            font[f"/{key}"] = value(pdf) if callable(value) else value
        return font

    return build_dictionary


def build_bitmap_font(boxes):
    """Return a Type 3 font as pdfTeX writes it, with `boxes` of width, bottom and top in hundredths of an em."""

    def build_dictionary(pdf):
        procedures = {
            f"/a{code}": pikepdf.Stream(
                pdf,
                f"{width + 5} 0 0 {bottom} {width} {top} d1 0 {bottom} {width} {top - bottom} re f".encode(),
            )
            for code, (width, bottom, top) in boxes.items()
        }
        return Dictionary(
            Type=Name.Font,
            Subtype=Name.Type3,
            FontMatrix=[0.01, 0, 0, 0.01, 0, 0],
            FontBBox=[0, -25, 100, 75],
            CharProcs=procedures,
            Encoding=Dictionary(Differences=[item for code in boxes for item in (code, Name(f"/a{code}"))]),
            FirstChar=0,
            LastChar=255,
            Widths=[boxes.get(code, (0,))[0] + 5 for code in range(256)],
        )

    return build_dictionary


def build_text_pdf(*lines, font=None):
    """Return a page of `lines`. In a line, `str` is in Helvetica, `bytes` is in `font`, and a number moves left."""
    pdf = pikepdf.new()
    page = pdf.add_blank_page()
    fonts = Dictionary(T=build_font()(pdf), F=pdf.make_indirect((font or build_font())(pdf)))
    page.Resources = Dictionary(Font=fonts)
    operators = ["BT 72 700 Td"]
    for line in lines:
        for run in line if isinstance(line, list) else [line]:
            match run:
                case str():
                    operators.append(f"/T 12 Tf <{run.encode().hex()}> Tj")
                case bytes():
                    operators.append(f"/F 12 Tf <{run.hex()}> Tj")
                case _:
                    operators.append(f"[{run}] TJ")
        operators.append("0 -15 Td")
    page.Contents = pikepdf.Stream(pdf, "\n".join([*operators, "ET"]).encode())
    return save_pdf(pdf)


def build_scan(body, rotation=0, stamp=None):
    """Return the top of the first page of `body` as an image, turned by `rotation` degrees."""
    image = pypdfium2.PdfDocument(body)[0].render(scale=3, crop=(40, 560, 100, 40)).to_pil().convert("L")
    image = image.rotate(rotation, expand=True, fillcolor=255)
    width, height = image.width / 3, image.height / 3
    pdf = pikepdf.new()
    page = pdf.add_blank_page(page_size=(width, height))
    stream = pikepdf.Stream(pdf, zlib.compress(image.tobytes()), Filter=Name.FlateDecode, Subtype=Name.Image)
    stream.Width, stream.Height = image.size
    stream.ColorSpace, stream.BitsPerComponent = Name.DeviceGray, 8
    page.Resources = Dictionary(XObject=Dictionary(I=stream), Font=Dictionary(T=build_font()(pdf)))
    content = f"q {width} 0 0 {height} 0 0 cm /I Do Q" + (
        f" BT /T 8 Tf 9 5 Td ({stamp}) Tj ET" if stamp else ""
    )
    page.Contents = pikepdf.Stream(pdf, content.encode())
    return save_pdf(pdf)


def concatenate_pdfs(*bodies):
    pdf, sources = pikepdf.new(), [pikepdf.open(BytesIO(body)) for body in bodies]
    for source in sources:
        pdf.pages.extend(source.pages)
    return save_pdf(pdf)


def save_pdf(pdf):
    output = BytesIO()
    pdf.save(output)
    return output.getvalue()
