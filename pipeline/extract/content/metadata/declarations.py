"""The machine-readable metadata of a page: `<meta>` elements and JSON-LD."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from itertools import islice
from typing import cast

from lxml.html import HtmlElement

from ...dom.builder import Dom
from ...encoding import sanitize_text

_CREATIVE_WORK_TYPE = re.compile(r"Article|Posting|Report|WebPage|QAPage|Question|Recipe|Review|HowTo|Book")
_OTHER_WORK_TYPE = re.compile(r"/(?:Comment|UserComments|Answer|Review|ImageObject|VideoObject|ListItem)$")

type JsonLdObject = dict[str, object]
"""An object of the page's JSON-LD, whose values may have any type."""


@dataclass(frozen=True, slots=True)
class Declarations:
    meta: dict[str, list[str]]
    """The `content` values of `<meta>` elements, by lower-case property, name, itemprop or http-equiv."""
    entities: list[JsonLdObject]
    works: list[JsonLdObject]
    """The entities that describe the page or its content, articles first."""

    def iter_meta(self, *keys: str) -> Iterator[str]:
        for key in keys:
            yield from self.meta.get(key, ())

    def iter_work_values(self, key: str) -> Iterator[str]:
        for work in self.works:
            yield from self.resolve_names(work.get(key))

    def resolve_names(self, value: object) -> list[str]:
        """Return the strings in `value`, and the `name` of each object or `@id` reference in it."""
        names = [self._resolve_name(item) for item in _ensure_list(value)[:1000]]
        return [text for name in names if isinstance(name, str) and (text := normalize_text(unescape(name)))]

    def _resolve_name(self, item: object) -> object:
        for entity in filter_objects(item):
            targets = (other for other in self.entities[:200] if other.get("@id") == entity.get("@id", ""))
            return entity.get("name") or next(targets, entity).get("name")
        return item


def read_declarations(dom: Dom) -> Declarations:
    meta: dict[str, list[str]] = {}
    for element in dom.index.get_elements("meta"):
        attrs = dom.index.attributes[element]
        key = next(filter(None, map(attrs.get, ("property", "name", "itemprop", "http-equiv"))), "")
        if (content := normalize_text(attrs.get("content", ""))) and not _describes_other_work(element):
            meta.setdefault(key.lower(), []).append(content)
    entities = list(iter_json_ld(dom))
    works = [entity for entity in entities if _CREATIVE_WORK_TYPE.search(str(entity.get("@type")))]
    works.sort(key=lambda work: not re.search("Article|Posting", str(work.get("@type"))))
    return Declarations(meta, entities, works)


def _describes_other_work(element: HtmlElement) -> bool:
    """Return whether `element` is microdata of a comment, a review or an embedded medium."""
    return "itemprop" in element.attrib and any(
        _OTHER_WORK_TYPE.search(ancestor.get("itemtype", ""))
        for ancestor in islice(element.iterancestors(), 8)
    )


def iter_json_ld(dom: Dom) -> Iterator[JsonLdObject]:
    for script in dom.index.get_elements("script"):
        if script.get("type") != "application/ld+json":
            continue
        source = (script.text or "").strip().removeprefix("//").removeprefix("<![CDATA[")
        try:
            # Unlike `loads`, this ignores trailing characters such as a semicolon.
            data, _ = json.JSONDecoder(strict=False).raw_decode(source.lstrip())
        except ValueError, RecursionError:
            continue
        for entity in filter_objects(data):
            yield from (
                entity,
                *filter_objects(entity.get("@graph")),
                *filter_objects(entity.get("mainEntity")),
            )


def _ensure_list(value: object) -> list[object]:
    return cast("list[object]", value) if isinstance(value, list) else [value]


def filter_objects(value: object) -> list[JsonLdObject]:
    return [cast(JsonLdObject, item) for item in _ensure_list(value) if isinstance(item, dict)]


def normalize_text(text: str) -> str:
    return " ".join(sanitize_text(text).split())
