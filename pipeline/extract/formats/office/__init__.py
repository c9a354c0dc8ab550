"""Extract Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files."""

from importlib.metadata import version

import anydoc

from ....errors import ErrorCode, LsearchError
from ....models.page import AUTHOR_SEPARATOR, Page
from ...content.metadata import MAX_TITLE_LENGTH
from ...dom.node import HEADING_TAGS, Node
from ...errors import make_empty_error, make_unsupported_error
from ...markdown.blocks import MarkdownWriter
from ...raw_document import RawDocument, get_file_name
from ...signatures import COMPOUND_FILE_SIGNATURE, ZIP_SIGNATURE
from ..properties import is_placeholder_title, normalize_property, parse_author_property
from .epub import read_epub
from .marks import MARK, SUPERSCRIPT
from .nodes import NodeConverter
from .opendocument import prepare_opendocument_package
from .package import DamagedFileError, EncryptedFileError, ExpansionLimitError, Package
from .properties import Properties, read_properties
from .rtf import prepare_rtf
from .sheets import prepare_sheets_package
from .slides import prepare_slides_package
from .word import prepare_word_package

_SHEET_FORMATS = ("xlsx", "ods")
_MAX_OPENING_TITLE_LENGTH = 120


def extract_office_document(document: RawDocument) -> Page:
    try:
        return _build_page(document, *_read_file(document.body))
    except EncryptedFileError, anydoc.EncryptedError:
        raise make_unsupported_error(document, "encrypted", "Save a copy without a password or DRM") from None
    except ExpansionLimitError, anydoc.ResourceLimitError, RecursionError:
        raise LsearchError(
            ErrorCode.TOO_LARGE,
            f"{document.url} expands beyond the size limit for documents. Split it into smaller files.",
        ) from None
    except anydoc.UnsupportedError:
        raise make_unsupported_error(document, "an archive or a file of an unsupported format") from None
    except DamagedFileError, anydoc.ConvertError:
        raise make_unsupported_error(document, "damaged", "Download or save it again") from None


def _read_file(body: bytes) -> tuple[str | None, list[Node], Properties]:
    """Return the format, the content and the properties."""
    if body.startswith(ZIP_SIGNATURE):
        package = Package(body)
        if (file_format := anydoc.format_from_bytes(body)) == "epub":
            return file_format, *read_epub(package)
        properties = read_properties(
            package.parse_part("meta.xml" if "meta.xml" in package.parts else "docProps/core.xml")
        )
        match file_format:
            case "docx":
                prepare_word_package(package, properties)
            case "pptx":
                prepare_slides_package(package, properties)
            case "xlsx":
                prepare_sheets_package(package, properties)
            case _:
                prepare_opendocument_package(package, properties)
        body = package.build_archive()
    elif body.startswith(COMPOUND_FILE_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in body:
            raise EncryptedFileError
        file_format, properties = anydoc.format_from_bytes(body), Properties(warnings={"legacy_format"})
    else:
        file_format, (body, properties) = "rtf", prepare_rtf(body)
    model = anydoc.to_document(body, file_format)
    return file_format, NodeConverter(model).convert_blocks(model.blocks), properties


def _build_page(
    document: RawDocument, file_format: str | None, nodes: list[Node], properties: Properties
) -> Page:
    leaves = [leaf for node in nodes[:50] for leaf in node.get_leaves()[:3]]
    title = _select_title(properties, [] if file_format in _SHEET_FORMATS else leaves)
    headings = [
        {"level": block.tag, "text": block.get_text()}
        for node in nodes
        for block in node.iter_blocks()
        if block.tag in ("h1", "h2", "h3") and block.text_size
    ]
    if len(leaves) > 1 and leaves[0].get_text() == title and leaves[0].tag not in ("td", "th"):
        leaves[0].remove_subtree()
    # A relative link in a document does not refer to the site that serves it.
    writer = MarkdownWriter("")
    if not (text := writer.write_nodes([node for node in nodes if not node.is_removed])):
        raise make_empty_error(document)
    opening_text = "\n".join(leaf.get_text() for leaf in leaves)
    # The creators of a book are entered by its publisher, and may have a single name.
    authors = (
        [name.replace(";", ",") for name in properties.authors if name.lower() != "unknown"]
        if file_format == "epub"
        else parse_author_property("; ".join(properties.authors), opening_text)
    )
    title = title or normalize_property(get_file_name(document.headers, document.url))
    return Page(
        url=document.url,
        title=title[:MAX_TITLE_LENGTH] or document.fallback_title,
        text=text,
        extractor="epub" if file_format == "epub" else f"anydoc {version('firecrawl-anydoc')}",
        description=properties.description,
        author=AUTHOR_SEPARATOR.join(authors) or None,
        published=properties.published,
        modified=properties.modified,
        language=properties.language,
        headings=headings[:50],
        links=[
            {"text": label[:120], "url": url} for url, label in list(writer.inline_writer.links.items())[:100]
        ],
        warnings=sorted(properties.warnings | ({"unmapped_symbols"} if "\ufffd" in text else set[str]())),
        page_count=properties.page_count or None,
    )


def _select_title(properties: Properties, leaves: list[Node]) -> str:
    """Return the Title property, or else the title that the first lines show. Empty if there is none."""
    candidates = [properties.title, MARK.sub("", properties.shown_title.replace(SUPERSCRIPT, "^"))]
    for index, leaf in enumerate(leaves[:2]):
        text = leaf.get_text()
        is_title_line = (
            index == 0 and leaf.tag == "p" and not leaf.parent and not text.endswith(tuple(".,:;。"))
        )
        if (leaf.tag in HEADING_TAGS or is_title_line) and len(text) <= _MAX_OPENING_TITLE_LENGTH:
            candidates.append(text)
    return next(
        (title for title in map(normalize_property, candidates) if not is_placeholder_title(title)), ""
    )
