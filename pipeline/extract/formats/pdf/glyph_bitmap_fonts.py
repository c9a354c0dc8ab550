"""Identify the TeX encoding of a Type 3 font that has neither a font name nor glyph names."""

import math
import re
from statistics import fmean
from typing import Any

import pikepdf

from . import glyph_boxes
from .glyph_boxes import GlyphBox
from .glyph_encodings import MSAM, MSBM, OML, OMS, OMX, OT1, OT1_TYPEWRITER, T1, T2A, TS1, Encoding

_GLYPH_HEADER = re.compile(rb"\s*" + rb"(-?[\d.]+)\s+" * 6 + rb"d1")
_MATH_ENCODINGS = (
    (OML, glyph_boxes.OML_BOXES),
    (OMS, glyph_boxes.OMS_BOXES),
    (OMX, glyph_boxes.OMX_BOXES),
    (MSAM, glyph_boxes.MSAM_BOXES),
    (MSBM, glyph_boxes.MSBM_BOXES),
)
_MAX_MATH_ERROR = 0.13
_MAX_TEXT_ERROR = 0.2
_LETTER_MARGIN = 0.15
"""How much better a math font must fit than a text font, if all codes are those of letters."""
_LETTERS = frozenset(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")
_TS1_LOW_CODES = frozenset(b"$'*=`")
# The codes at which T1 and OT1 differ in height: T1's glyph, in hundredths of an em.
_T1_BOXES: dict[int, GlyphBox] = {
    16: (32, 39, 69), 17: (32, 39, 69), 18: (32, -19, 11), 19: (40, 0, 48), 20: (40, 0, 48),
    21: (50, 25, 28), 22: (100, 25, 28), 25: (21, 0, 44), 27: (60, 0, 70), 28: (50, 0, 70),
    29: (50, 0, 70), 30: (78, 0, 70), 31: (78, 0, 70), 60: (61, -4, 54), 62: (61, -4, 54),
    92: (39, -25, 75), 95: (66, -14, -10), 123: (36, -25, 75), 124: (4, -25, 75), 125: (36, -25, 75),
}  # fmt: skip


def identify_tex_encoding(font: Any, names: dict[int, str]) -> Encoding:
    """Return the encoding whose glyph boxes fit the glyphs `names` of `font`, or an empty one."""
    codes = names.keys()
    boxes, advances = _read_glyph_metrics(font, names)
    low_boxes = {code: box for code, box in boxes.items() if code < 128}
    # pdfTeX scales glyph space to the em. Other producers leave it in pixels.
    em = 1 / scale if 0.002 < (scale := abs(float(font.FontMatrix[0]))) < 0.05 else 0
    ot1_error = fmean(_measure_errors(low_boxes, glyph_boxes.OT1_BOXES, em))
    t1_error = fmean(_measure_errors(low_boxes, glyph_boxes.OT1_BOXES | _T1_BOXES, em))
    if boxes and max(codes) < 128:
        fits = [(_measure_errors(boxes, reference, em), encoding) for encoding, reference in _MATH_ENCODINGS]
        errors, encoding = min(fits, key=lambda fit: sum(fit[0]))
        margin = _LETTER_MARGIN if codes <= _LETTERS else 0
        if max(errors) < _MAX_MATH_ERROR and fmean(errors) < min(ot1_error, t1_error) - margin:
            return encoding
    if codes >= {1, 2, 3, 4}:  # The producer has numbered the glyphs in order of use.
        return {}
    high_count = sum(code >= 192 for code in codes)
    if high_count > max(len(codes & _LETTERS), 2):
        return T2A
    if all(code in TS1 and (code >= 128 or code in _TS1_LOW_CODES) for code in codes):
        return TS1
    if min(ot1_error, t1_error) > _MAX_TEXT_ERROR:
        return {}
    if max(codes) >= 128:
        return T1
    if len(advances) == 1 and len(codes & _LETTERS) > 3:
        return OT1_TYPEWRITER if codes & {13, 18} and ot1_error <= t1_error else T1
    # Boxes cannot tell a ligature of one encoding from a capital of the other (ffi, Œ), and ligatures are commoner.
    ot1_advantage = (t1_error - ot1_error) * len(low_boxes)
    return OT1 if ot1_advantage > (-0.15 if codes & {11, 12, 13, 14, 15} else 0.15) else T1


def _read_glyph_metrics(font: Any, names: dict[int, str]) -> tuple[dict[int, GlyphBox], set[float]]:
    boxes: dict[int, GlyphBox] = {}
    advances: set[float] = set()
    for code, name in names.items():
        procedure = font.CharProcs.get(f"/{name}")
        if isinstance(procedure, pikepdf.Stream) and (header := _GLYPH_HEADER.match(procedure.read_bytes())):
            advance, _, left, bottom, right, top = map(float, header.groups())
            advances.add(advance)
            if right > left:
                boxes[code] = (right - left, bottom, top)
    return boxes, advances


def _measure_errors(boxes: dict[int, GlyphBox], reference: dict[int, GlyphBox], em: float) -> list[float]:
    """Return each glyph's distance from `reference`, in ems. If `em` is 0, it is estimated from the heights."""
    if not em:
        height = sum(top - bottom for _, bottom, top in boxes.values())
        em = 100 * height / (sum(reference[code][2] - reference[code][1] for code in boxes) or 1) or 1

    def measure_distance(box: GlyphBox, expected: GlyphBox) -> float:
        width, bottom, top = (100 * value / em - other for value, other in zip(box, expected, strict=True))
        return math.hypot(width / 2, bottom, top) / 100  # Widths vary with the size, weight and style.

    upright = [measure_distance(box, reference[code]) for code, box in boxes.items()]
    flipped = [
        measure_distance((width, -top, -bottom), reference[code])
        for code, (width, bottom, top) in boxes.items()
    ]
    return min(upright, flipped, key=sum) or [0]
