"""PDFium functions that are called for every word or path.

They take addresses and keep the GIL, which makes a call several times faster than through pypdfium2's prototypes.
"""

# pypdfium2 ships no type information.
# pyright: reportMissingTypeStubs=false

from ctypes import PYFUNCTYPE, c_int, c_uint, c_void_p, cast
from typing import Any

import pypdfium2.raw

Matrix: Any = pypdfium2.PdfMatrix


def get_address(pointer: Any) -> int:
    return cast(pointer, c_void_p).value or 0


def _bind_function(name: str, result_type: Any, *argument_types: Any) -> Any:
    return PYFUNCTYPE(result_type, *argument_types)(get_address(getattr(pypdfium2.raw, name)))


get_text = _bind_function("FPDFText_GetText", c_int, c_void_p, c_int, c_int, c_void_p)
get_unicode = _bind_function("FPDFText_GetUnicode", c_uint, c_void_p, c_int)
get_text_object = _bind_function("FPDFText_GetTextObject", c_void_p, c_void_p, c_int)
get_character_box = _bind_function("FPDFText_GetLooseCharBox", c_int, c_void_p, c_int, c_void_p)
get_character_origin = _bind_function("FPDFText_GetCharOrigin", c_int, c_void_p, c_int, c_void_p, c_void_p)
get_character_matrix = _bind_function("FPDFText_GetMatrix", c_int, c_void_p, c_int, c_void_p)
get_font = _bind_function("FPDFTextObj_GetFont", c_void_p, c_void_p)
get_font_size = _bind_function("FPDFTextObj_GetFontSize", c_int, c_void_p, c_void_p)
get_render_mode = _bind_function("FPDFTextObj_GetTextRenderMode", c_int, c_void_p)
get_font_name = _bind_function("FPDFFont_GetBaseFontName", c_uint, c_void_p, c_void_p, c_void_p)
get_font_flags = _bind_function("FPDFFont_GetFlags", c_int, c_void_p)
count_marks = _bind_function("FPDFPageObj_CountMarks", c_int, c_void_p)
get_mark = _bind_function("FPDFPageObj_GetMark", c_void_p, c_void_p, c_void_p)
get_mark_name = _bind_function("FPDFPageObjMark_GetName", c_int, c_void_p, c_void_p, c_void_p, c_void_p)
count_page_objects = _bind_function("FPDFPage_CountObjects", c_int, c_void_p)
get_page_object = _bind_function("FPDFPage_GetObject", c_void_p, c_void_p, c_int)
count_form_objects = _bind_function("FPDFFormObj_CountObjects", c_int, c_void_p)
get_form_object = _bind_function("FPDFFormObj_GetObject", c_void_p, c_void_p, c_void_p)
get_object_type = _bind_function("FPDFPageObj_GetType", c_int, c_void_p)
get_object_matrix = _bind_function("FPDFPageObj_GetMatrix", c_int, c_void_p, c_void_p)
get_object_bounds = _bind_function("FPDFPageObj_GetBounds", c_int, *[c_void_p] * 5)
get_draw_mode = _bind_function("FPDFPath_GetDrawMode", c_int, c_void_p, c_void_p, c_void_p)
count_segments = _bind_function("FPDFPath_CountSegments", c_int, c_void_p)
get_segment = _bind_function("FPDFPath_GetPathSegment", c_void_p, c_void_p, c_int)
get_segment_type = _bind_function("FPDFPathSegment_GetType", c_int, c_void_p)
get_segment_point = _bind_function("FPDFPathSegment_GetPoint", c_int, c_void_p, c_void_p, c_void_p)
