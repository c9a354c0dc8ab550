"""Find scanned pages, and recognize a page in whichever orientation it has."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

import math
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw

from .ocr_engine import OcrEngine, OcrLine, OcrWord

POINTS_PER_INCH = 72

_DPI = 300
_MAX_PIXELS = 12_000_000
_SAMPLE_SIZE_PIXELS = 700
_MIN_SCAN_COVERAGE = 0.6
# A library's stamp or a page number lies within this fraction of the page from an edge.
_MARGIN_FRACTION = 0.1
_MAX_WATERMARK_LENGTH = 20
_RELIABLE_CONFIDENCE = 60
_MIN_READABLE_SHARE = 0.5
_UPRIGHT_SHARE = 0.75
_MAX_UNCERTAIN_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class RecognizedPage:
    lines: list[OcrLine]
    size: tuple[int, int]
    """In pixels."""
    scale: float
    """Pixels per point."""
    rotation: int

    @property
    def words(self) -> list[OcrWord]:
        return [word for line in self.lines for word in line.words]

    @property
    def reliable_length(self) -> int:
        """The number of characters in horizontal words that were recognized with confidence."""
        return sum(
            len(word.text)
            for line in self.lines
            if abs(line.baseline[1][0] - line.baseline[0][0]) > abs(line.baseline[1][1] - line.baseline[0][1])
            for word in line.words
            if word.confidence >= _RELIABLE_CONFIDENCE
        )

    @property
    def reliable_share(self) -> float:
        return self.reliable_length / max(sum(len(word.text) for word in self.words), 1)

    @property
    def is_readable(self) -> bool:
        """False for a photograph, and for a script whose language data is not installed."""
        return self.reliable_length >= 3 and self.reliable_share >= _MIN_READABLE_SHARE

    @property
    def is_uncertain(self) -> bool:
        return self.reliable_share < 1 - _MAX_UNCERTAIN_SHARE or any(
            word.confidence < _RELIABLE_CONFIDENCE and any(map(str.isdigit, word.text)) for word in self.words
        )


def is_scanned_page(page: Any) -> bool:
    """Return whether `page` has graphics and no text, or is an image with no text except stamps."""
    text_page = page.get_textpage()
    if not text_page.get_text_range().strip():
        return any(item.type != pypdfium2.raw.FPDF_PAGEOBJ_TEXT for item in page.get_objects())
    left, bottom, right, top = page.get_bbox()
    width, height = right - left, top - bottom
    margin_x, margin_y = width * _MARGIN_FRACTION, height * _MARGIN_FRACTION
    body_text = text_page.get_text_bounded(
        left + margin_x, bottom + margin_y, right - margin_x, top - margin_y
    )
    if len(body_text.strip()) > _MAX_WATERMARK_LENGTH:
        return False
    images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    return sum(map(_measure_image_area, images)) > _MIN_SCAN_COVERAGE * width * height


def _measure_image_area(item: Any) -> float:
    area = 1
    while item is not None:
        a, b, c, d, _, _ = item.get_matrix().get()
        area *= abs(a * d - b * c)
        item = item.container
    return area


def recognize_page(engine: OcrEngine, page: Any, expected_rotation: int) -> RecognizedPage | None:
    """Recognize `page` in its best orientation, trying `expected_rotation` first. Return None if it is blank."""
    width, height = page.get_size()
    scale = min(_DPI / POINTS_PER_INCH, math.sqrt(_MAX_PIXELS / max(width * height, 1)))
    image = page.render(scale=scale, grayscale=True).to_pil().convert("L")
    darkest, lightest = image.getextrema()
    if darkest == lightest:
        return None

    def recognize_image(image: Any, rotation: int) -> RecognizedPage:
        rotated = image.rotate(rotation, expand=True)
        return RecognizedPage(
            engine.recognize_lines(rotated, scale * POINTS_PER_INCH), rotated.size, scale, rotation
        )

    first = recognize_image(image, expected_rotation)
    if first.reliable_share >= _UPRIGHT_SHARE:
        return first
    sample = _crop_sample(image, first)
    probes = [recognize_image(sample, rotation) for rotation in (0, 90, 180, 270)]
    best = max(probes, key=lambda probe: probe.reliable_length)
    if best.rotation == expected_rotation or not best.is_readable:
        return first
    return max(first, recognize_image(image, best.rotation), key=lambda result: result.reliable_length)


def _crop_sample(image: Any, recognized: RecognizedPage) -> Any:
    """Return a square of `image` around the middle word of `recognized`, which is cheap to try in each orientation."""
    if not (words := recognized.words):
        return image.reduce(2)
    x, y, _, _ = words[len(words) // 2].box
    (width, height), radius = recognized.size, _SAMPLE_SIZE_PIXELS // 2
    box = (max(x - radius, 0), max(y - radius, 0), min(x + radius, width), min(y + radius, height))
    return image.rotate(recognized.rotation, expand=True).crop(box).rotate(-recognized.rotation, expand=True)
