"""Convert the pages of a PDF to Markdown."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pypdfium2

from .blocks import build_blocks
from .margins import remove_margins
from .model import Block, Layer
from .structure import join_continued_blocks, mark_headings
from .text_layer import read_layers
from .writer import write_markdown

type _PageCallback = Callable[[int, list[Layer]], None]


class Conversion(NamedTuple):
    markdown: str
    has_unread_pages: bool
    """Whether a page is damaged, or has graphics and no text."""


def convert_pages(pdf: Any, on_page: _PageCallback | None = None) -> Conversion:
    """Convert the `pypdfium2.PdfDocument`. The geometry of a page is released once its blocks are built.

    `on_page` receives the index and the layers of each page before layout analysis modifies them.
    """
    unread_indices: list[int] = []
    blocks: list[Block] = []
    has_proportional_text = False
    for page_number, layers in enumerate(remove_margins(_read_pages(pdf, unread_indices, on_page)), 1):
        if layers and not has_proportional_text:
            fragments = layers[0].fragments
            has_proportional_text = sum(not line.is_monospace for line in fragments) > 0.1 * len(fragments)
        blocks += build_blocks(layers, page_number, has_proportional_text)
    mark_headings(blocks)
    return Conversion(write_markdown(join_continued_blocks(blocks), len(pdf)), bool(unread_indices))


def _read_pages(pdf: Any, unread_indices: list[int], on_page: _PageCallback | None) -> Iterator[list[Layer]]:
    for index in range(len(pdf)):
        try:
            page = pdf[index]
            layers = read_layers(page)
            is_unread = not layers and next(page.get_objects(), None) is not None
            page.close()
        except pypdfium2.PdfiumError:
            layers, is_unread = [], True
        if is_unread:
            unread_indices.append(index)
        if on_page:
            on_page(index, layers)
        yield layers
