"""Index the elements of a parsed page in one traversal.

A dict lookup is several times as fast as `HtmlElement.get`, and each `root.iter(tag)` visits the whole tree.
"""

from collections import defaultdict
from collections.abc import Iterator

from lxml.html import HtmlElement

type Attributes = dict[str, str]


class ElementIndex:
    """Includes hidden elements. The tree must not change after it is indexed."""

    def __init__(self, root: HtmlElement) -> None:
        self.root = root
        self.attributes: dict[HtmlElement, Attributes] = {}
        """In document order. A `Node` shares the dict of its element."""
        self._elements_by_tag: dict[object, list[HtmlElement]] = defaultdict(list)
        for element in root.iter():
            self.attributes[element] = dict(element.items())
            self._elements_by_tag[element.tag].append(element)

    def get_elements(self, tag: str) -> list[HtmlElement]:
        """Return the elements with `tag` in document order. The caller must not modify the list."""
        return self._elements_by_tag[tag]

    def iter_attributes(self, tag: str) -> Iterator[Attributes]:
        """Yield the attributes of each element with `tag`."""
        return map(self.attributes.__getitem__, self._elements_by_tag[tag])

    def collect_names(self) -> set[str]:
        """Return the classes and ids of all elements, with their selector prefixes."""
        attribute_dicts = self.attributes.values()
        classes = " ".join({attrs["class"] for attrs in attribute_dicts if "class" in attrs}).split()
        identifiers = {"#" + attrs["id"] for attrs in attribute_dicts if "id" in attrs} - {"#"}
        return identifiers | {"." + name for name in set(classes)}


def get_element_names(attrs: Attributes) -> list[str]:
    """Return the classes and the id, with their selector prefixes."""
    names = ["." + name for name in attrs["class"].split()] if "class" in attrs else []
    return [*names, f"#{identifier}"] if (identifier := attrs.get("id")) else names
