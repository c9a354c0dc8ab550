"""Find the publication details that a journal prints above an article's title."""

import re

from .model import Layer, Line

# Fractions of the page height.
_MASTHEAD_ZONE = 0.2
_TITLE_ZONE = 0.4
_MAX_MASTHEAD_LENGTH = 400
_DETAIL = re.compile(
    r"^©|\bdoi\b\W{0,6}(?:org/)?10\.|\b[ep]?-?issn\b|\bvol(?:ume|\.) ?\d|\b(?:19|20)\d\d; ?\d+"
    r"|^journal home ?page|^contents lists available|^available online at",
    re.I,
)


def find_masthead(layer: Layer, body_size: float) -> list[Line]:
    """Return the details above a title, and the small lines aligned with them. Large text stays."""
    large = [line for line in layer.fragments if line.size > 1.3 * body_size and len(line.text) > 3]
    details = [
        line
        for line in layer.fragments
        if line.baseline < _MASTHEAD_ZONE * layer.height and line not in large and _DETAIL.search(line.text)
    ]
    if not details:
        return []
    top, bottom = min(line.top for line in details), max(line.bottom for line in details)
    title_size = max(
        (line.size for line in large if bottom < line.top < _TITLE_ZONE * layer.height), default=0
    )
    above = [line for line in layer.fragments if line.top < bottom and line not in large]
    if (
        not title_size
        or any(line.top < bottom and line.size > 1.1 * title_size for line in large)
        or sum(len(line.text) for line in above) > _MAX_MASTHEAD_LENGTH
    ):
        return []
    if any(line.bottom < top for line in large):  # The lines between may be a byline.
        return details
    return [
        line
        for line in above
        if any(line.left < other.right and other.left < line.right for other in details)
    ]
