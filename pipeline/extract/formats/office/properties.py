"""The title, authors and dates that a file's properties state."""

from dataclasses import dataclass, field

from ...content.metadata.date_formats import parse_date
from ..properties import normalize_property
from .package import XmlElement, get_attribute

# Files keep the creation time of the blank template of python-docx, python-pptx or Office 2007.
_TEMPLATE_TIMESTAMPS = (
    "2013-12-23T23:15:00",
    "2013-01-27T09:1",
    "2006-08-16T00:00:00",
    "2006-09-16T00:00:00",
)


@dataclass(slots=True)
class Properties:
    title: str = ""
    shown_title: str = ""
    """The text that has the Title style, or the title of the first slide."""
    authors: list[str] = field(default_factory=list[str])
    published: str | None = None
    modified: str | None = None
    description: str | None = None
    language: str | None = None
    page_count: int | None = None
    warnings: set[str] = field(default_factory=set[str])


def read_properties(root: XmlElement) -> Properties:
    """Read the Dublin Core elements that Office, OpenDocument and EPUB files share."""

    def list_values(name: str) -> list[str]:
        return [
            value
            for element in root.iter(f"{{*}}{name}")
            if (value := normalize_property(element.text or ""))
        ]

    def get_date(*values: str) -> str | None:
        return next(
            (parse_date(value) for value in values if not value.startswith(_TEMPLATE_TIMESTAMPS)), None
        )

    # In OpenDocument, `creator` and `date` describe the last edit.
    is_opendocument = root.find("{*}meta") is not None and root.find("{*}metadata") is None
    dates = [
        element.text or ""
        for element in root.iter("{*}date")
        if get_attribute(element, "event") in ("", "publication")
    ]
    epub_modified = [
        meta.text or "" for meta in root.iter("{*}meta") if meta.get("property") == "dcterms:modified"
    ]
    description = next(iter(list_values("description")), "")
    return Properties(
        title=next(iter(list_values("title")), ""),
        authors=list_values("initial-creator") or list_values("creator"),
        published=get_date(
            *list_values("created"), *list_values("creation-date"), *([] if is_opendocument else dates)
        ),
        modified=get_date(*list_values("modified"), *(dates if is_opendocument else epub_modified)),
        description=None if description.startswith(("generated ", "<")) else description or None,
        language=next((tag for tag in list_values("language") if 1 < len(tag) < 12 and tag != "und"), None),
    )
