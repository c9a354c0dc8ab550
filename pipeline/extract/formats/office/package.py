"""The ZIP container of an Office, OpenDocument or EPUB file, read within a size limit."""

import io
import posixpath
import re
import zipfile
import zlib
from urllib.parse import unquote

from lxml import etree
from lxml.etree import _Element  # pyright: ignore[reportPrivateUsage]

type XmlElement = _Element

MAX_EXPANDED_BYTES = 128 << 20
"""For the parts other than media. The XML of a 2,000-page report has about 30 MB."""

_MAX_PART_COUNT = 20_000
_MEDIA_PART = re.compile(
    r"\.(png|jpe?g|gif|bmp|tiff?|webp|svg|[ew]mf|wdp|mp[34]|m4[av]|mov|wm[av]|wav|avi|[ot]tf|odttf|woff2?|fntdata)$"
    r"|(^|/)(media|embeddings|Pictures|pivotCache|model)/(?!.*\.(x?html?|xml|css|opf)$)",
    re.I,
)


class DamagedFileError(Exception):
    pass


class EncryptedFileError(Exception):
    pass


class ExpansionLimitError(Exception):
    pass


class Package:
    """Parts can be edited in place through `parse_part`. Media parts are read as empty."""

    def __init__(self, body: bytes) -> None:
        self._trees: dict[str, XmlElement] = {}
        try:
            with zipfile.ZipFile(io.BytesIO(body)) as archive:
                entries = [entry for entry in archive.infolist() if not _MEDIA_PART.search(entry.filename)]
                # `ZipExtFile.read` expands no more than the size that it is asked for.
                size = sum(entry.file_size for entry in entries)
                if size > MAX_EXPANDED_BYTES or len(archive.infolist()) > _MAX_PART_COUNT:
                    raise ExpansionLimitError
                if any(entry.flag_bits & 1 for entry in entries):
                    raise EncryptedFileError
                if any(
                    entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
                ):
                    raise DamagedFileError
                self.parts = dict.fromkeys(archive.namelist(), b"")
                self.parts |= {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}
        except zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError:
            raise DamagedFileError from None

    def list_parts(self, pattern: str) -> list[str]:
        return [name for name in self.parts if re.fullmatch(pattern, name)]

    def parse_part(self, name: str) -> XmlElement:
        """Return the root of an XML part, or an empty element if the part is absent."""
        if not self.parts.get(name):
            return etree.Element("absent")
        if name not in self._trees:
            parser = etree.XMLParser(
                resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
            )
            try:
                self._trees[name] = etree.fromstring(self.parts[name], parser)
            except etree.XMLSyntaxError:
                raise DamagedFileError from None
        return self._trees[name]

    def build_archive(self) -> bytes:
        """Return the package with its edits."""
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, content in self.parts.items():
                tree = self._trees.pop(name, None)
                archive.writestr(
                    name or "_", content if tree is None else etree.tostring(tree, encoding="utf-8")
                )
        return output.getvalue()


def resolve_part_name(base_name: str, href: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(base_name), unquote(href))).lstrip("/")


def get_attribute(element: XmlElement | None, local_name: str) -> str:
    """Ignore the attribute's namespace, which differs between the strict and the transitional format."""
    items = () if element is None else element.items()
    return next((value for name, value in items if name.rpartition("}")[2] == local_name), "")


def get_local_name(element: XmlElement) -> str:
    return str(element.tag).rpartition("}")[2]


def add_child(parent: XmlElement, local_name: str, text: str | None = None) -> XmlElement:
    """Append an element in the namespace of `parent`."""
    child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, local_name))
    child.text = text
    return child
