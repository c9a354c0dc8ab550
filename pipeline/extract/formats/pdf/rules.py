"""Read the horizontal and vertical lines that a page draws."""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

from collections.abc import Iterator
from ctypes import addressof, c_float, c_int
from itertools import islice, pairwise
from typing import Any

import pypdfium2.raw

from . import pdfium_calls as pdfium
from .model import Rule

type Point = tuple[float, float]
type Segment = tuple[Point, Point]

_MAX_THICKNESS = 3.5
_MAX_FORM_DEPTH = 8
# Beyond these counts, the paths are a drawing.
_MAX_PATH_COUNT = 6000
_MAX_SEGMENT_COUNT = 600
_MAX_RULE_COUNT = 600


def read_segments(page: Any) -> list[Segment]:
    """Return the strokes and thin filled shapes of `page`, in page space."""
    address = pdfium.get_address(page.raw)
    objects = (pdfium.get_page_object(address, index) for index in range(pdfium.count_page_objects(address)))
    paths = islice(_iterate_paths(objects, pdfium.Matrix(), 0), _MAX_PATH_COUNT)
    return [segment for path, matrix in paths for segment in _read_path(path, matrix)]


def build_rules(segments: list[Segment], matrix: Any) -> tuple[list[Rule], list[Rule]]:
    """Return the horizontal and the vertical rules among `segments`, transformed by `matrix`."""
    horizontal: list[Rule] = []
    vertical: list[Rule] = []
    for start, end in segments:
        (x1, y1), (x2, y2) = matrix.on_point(*start), matrix.on_point(*end)
        width, height = abs(x2 - x1), abs(y2 - y1)
        if height <= _MAX_THICKNESS and width > height:
            horizontal.append(Rule((y1 + y2) / 2, min(x1, x2), max(x1, x2)))
        elif width <= _MAX_THICKNESS:
            vertical.append(Rule((x1 + x2) / 2, min(y1, y2), max(y1, y2)))
    return _merge_rules(horizontal, 2), _merge_rules(vertical, _MAX_THICKNESS)


def _iterate_paths(objects: Iterator[int], matrix: Any, depth: int) -> Iterator[tuple[int, Any]]:
    for item in objects:
        kind = pdfium.get_object_type(item)
        if kind == pypdfium2.raw.FPDF_PAGEOBJ_PATH:
            yield item, matrix
        elif kind == pypdfium2.raw.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
            children = (
                pdfium.get_form_object(item, index) for index in range(pdfium.count_form_objects(item))
            )
            yield from _iterate_paths(children, _read_matrix(item).multiply(matrix), depth + 1)


def _read_matrix(item: int) -> Any:
    values = (c_float * 6)()
    pdfium.get_object_matrix(item, addressof(values))
    return pdfium.Matrix(*values)


def _read_path(path: int, parent_matrix: Any) -> list[Segment]:
    values = (c_float * 4)()
    address = addressof(values)
    pdfium.get_object_bounds(path, address, address + 4, address + 8, address + 12)
    left, bottom, right, top = values
    start, end = parent_matrix.on_point(left, bottom), parent_matrix.on_point(right, top)
    thickness, length = sorted((abs(end[0] - start[0]), abs(end[1] - start[1])))
    if thickness <= _MAX_THICKNESS:
        return [(start, end)] if length > _MAX_THICKNESS else []
    if length < 8 or (count := pdfium.count_segments(path)) > _MAX_SEGMENT_COUNT:
        return []
    modes = (c_int * 2)()
    pdfium.get_draw_mode(path, addressof(modes), addressof(modes) + 4)
    is_stroked = bool(modes[1])
    if not is_stroked and count <= 5:
        return []
    matrix = _read_matrix(path).multiply(parent_matrix)
    subpaths: list[list[Point]] = []
    for index in range(count):
        segment = pdfium.get_segment(path, index)
        kind = pdfium.get_segment_type(segment)
        if kind == pypdfium2.raw.FPDF_SEGMENT_BEZIERTO:
            return []
        if kind == pypdfium2.raw.FPDF_SEGMENT_MOVETO or not subpaths:
            subpaths.append([])
        pdfium.get_segment_point(segment, address, address + 4)
        subpaths[-1].append(matrix.on_point(values[0], values[1]))
    if is_stroked:
        edges = (edge for points in subpaths for edge in pairwise(points))
        return [(a, b) for a, b in edges if min(abs(a[0] - b[0]), abs(a[1] - b[1])) < 0.3]
    return [(points[0], points[2]) for points in subpaths if len(points) in (4, 5)]


def _merge_rules(rules: list[Rule], max_gap: float) -> list[Rule]:
    """Join collinear pieces up to `max_gap` apart, and the two lines of a double rule."""
    groups: list[list[Rule]] = []
    for rule in sorted(rules):
        if groups and rule.position - groups[-1][0].position < 2.6:
            groups[-1].append(rule)
        else:
            groups.append([rule])
    merged: list[Rule] = []
    for group in groups:
        first, *others = sorted(group, key=lambda rule: rule.start)
        merged.append(first)
        for rule in others:
            if rule.start > merged[-1].end + max_gap:
                merged.append(rule)
            elif rule.end > merged[-1].end:
                merged[-1] = merged[-1]._replace(end=rule.end)
    merged = [rule for rule in merged if rule.end - rule.start > 6]
    return sorted(merged) if len(merged) <= _MAX_RULE_COUNT else []
