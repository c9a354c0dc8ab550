"""Builders of small PDF and Office files."""

import io
import zipfile
import zlib

_OOXML = "http://schemas.openxmlformats.org"
_RELATIONSHIPS = f"{_OOXML}/officeDocument/2006/relationships"
WORD_NAMESPACE = f'xmlns:w="{_OOXML}/wordprocessingml/2006/main"'
CORE_PROPERTIES = (
    '<coreProperties xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:t="http://purl.org/dc/terms/">'
    "<dc:title>{}</dc:title><dc:creator>{}</dc:creator><t:created>2024-03-04T10:00:00Z</t:created>"
    "<t:modified>2024-05-06T10:00:00Z</t:modified></coreProperties>"
)


def build_archive(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


def build_relationships(*links):
    """Each link is a type and a target. Their ids are r0, r1, and so on."""
    items = "".join(
        f'<Relationship Id="r{index}" Type="{_RELATIONSHIPS}/{kind}" Target="{target}"/>'
        for index, (kind, target) in enumerate(links)
    )
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{items}</Relationships>'


def build_ooxml_package(main_name, parts):
    return build_archive({"_rels/.rels": build_relationships(("officeDocument", main_name)), **parts})


def build_run(text, run_format=""):
    return f'<w:r><w:rPr>{run_format}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_docx(*paragraphs, parts=None):
    """A paragraph is plain text, or the XML of its content."""
    body = "".join(f"<w:p>{text if text.startswith('<') else build_run(text)}</w:p>" for text in paragraphs)
    document = f"<w:document {WORD_NAMESPACE}><w:body>{body}</w:body></w:document>"
    return build_ooxml_package("word/document.xml", {"word/document.xml": document, **(parts or {})})


def build_xlsx(cells, number_format="General"):
    """Each of `cells` is the XML of a value in column B. Style 1 has `number_format`."""
    namespaces = f'xmlns="{_OOXML}/spreadsheetml/2006/main" xmlns:r="{_RELATIONSHIPS}"'
    rows = "".join(f'<row><c t="inlineStr"><is><t>row</t></is></c>{cell}</row>' for cell in cells)
    parts = {
        "xl/workbook.xml": f'<workbook {namespaces}><sheets><sheet name="A" sheetId="1" r:id="r0"/>'
        "</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": build_relationships(
            ("worksheet", "worksheets/a.xml"), ("styles", "styles.xml")
        ),
        "xl/worksheets/a.xml": f"<worksheet {namespaces}><sheetData>{rows}</sheetData></worksheet>",
        "xl/styles.xml": f'<styleSheet {namespaces}><numFmts><numFmt numFmtId="164" formatCode="{number_format}"/>'
        '</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>',
    }
    return build_ooxml_package("xl/workbook.xml", parts)


def build_pptx(*slides):
    """Each slide is the XML of the runs of one text box."""
    namespaces = f'xmlns="{_OOXML}/presentationml/2006/main" xmlns:a="{_OOXML}/drawingml/2006/main"'
    namespaces += f' xmlns:r="{_RELATIONSHIPS}"'
    slide_ids = "".join(f'<sldId id="{256 + index}" r:id="r{index}"/>' for index in range(len(slides)))
    parts = {
        f"ppt/slides/{index}.xml": f"<sld {namespaces}><cSld><spTree><sp><txBody><a:p>{runs}</a:p></txBody></sp>"
        "</spTree></cSld></sld>"
        for index, runs in enumerate(slides)
    }
    links = [("slide", name.removeprefix("ppt/")) for name in parts]
    parts["ppt/_rels/presentation.xml.rels"] = build_relationships(*links)
    parts["ppt/presentation.xml"] = (
        f"<presentation {namespaces}><sldIdLst>{slide_ids}</sldIdLst></presentation>"
    )
    return build_ooxml_package("ppt/presentation.xml", parts)


def build_opendocument(kind, body, styles="", parts=None):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "style", "table")
    )
    content = (
        f"<office:document-content {namespaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return build_archive(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content, **(parts or {})}
    )


def build_epub(*chapters, parts=None):
    items = "".join(
        f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in range(len(chapters))
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(chapters)))
    return build_archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="b/book.opf"/>'
            "</rootfiles></container>",
            "b/book.opf": '<package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata><dc:title>Tides</dc:title>'
            "<dc:creator>Pytheas</dc:creator><dc:date>2020-01-02</dc:date></metadata>"
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"b/{n}.xhtml": f"<html><body>{chapter}</body></html>" for n, chapter in enumerate(chapters)},
            **(parts or {}),
        }
    )


def build_pdf(*pages, **properties):
    """A page is a content stream, or a list of lines: font size, distance from the top, and text."""
    info = "".join(f"/{key}({value})" for key, value in properties.items())
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode(),
        f"<<{info}>>".encode(),
    ]
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for page in pages:
        content = (
            page
            if isinstance(page, bytes)
            else "".join(
                f"BT /F {size} Tf 72 {792 - top} Td ({text}) Tj ET\n" for size, top, text in page
            ).encode()
        )
        stream = zlib.compress(content, 1)
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]%s/Contents %d 0 R>>" % (font, len(objects) + 2)
        )
        objects.append(b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream))
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R/Info 3 0 R>>\n%%EOF"
