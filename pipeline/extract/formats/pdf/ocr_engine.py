"""Tesseract, with the language data that is installed on the system. Nothing is downloaded."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import tesserocr
lazy from PIL.Image import Image

_DATA_DIRECTORIES = (
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
    "/opt/local/share/tessdata",
    "/home/linuxbrew/.linuxbrew/share/tessdata",
)
_NON_LANGUAGE_MODELS = ("osd", "equ", "snum")
# Each language adds to the time per page. If more are installed, these have priority.
_MAX_LANGUAGE_COUNT = 6
_PREFERRED_LANGUAGES = ("eng", "deu", "fra", "spa", "rus", "chi_sim")


@dataclass(frozen=True, slots=True)
class OcrWord:
    text: str
    """From left to right, also in Arabic and Hebrew."""
    confidence: float
    """From 0 to 100."""
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels."""


@dataclass(frozen=True, slots=True)
class OcrLine:
    words: list[OcrWord]
    baseline: tuple[tuple[int, int], tuple[int, int]]
    height: float
    """From descender to ascender, in pixels."""


def find_language_data() -> list[Path]:
    """Return the language files to use. `TESSDATA_PREFIX` replaces the system's directories."""
    prefix = os.environ.get("TESSDATA_PREFIX")
    for directory in (prefix, f"{prefix}/tessdata") if prefix else _DATA_DIRECTORIES:
        paths = {path.stem: path for path in sorted(Path(directory).glob("*.traineddata"))}
        languages = dict.fromkeys((*_PREFERRED_LANGUAGES, *paths))
        if selected := [
            paths[name] for name in languages if name in paths and name not in _NON_LANGUAGE_MODELS
        ]:
            return selected[:_MAX_LANGUAGE_COUNT]
    return []


class OcrEngine:
    """Recognizes text for at most `timeout` seconds from its creation, and loads its data on first use."""

    def __init__(self, timeout: float) -> None:
        self._deadline = time.monotonic() + timeout
        self._api: Any = None
        self._is_loaded = False

    @property
    def is_available(self) -> bool:
        if not self._is_loaded:
            self._is_loaded = True
            self._api = _load_tesseract()
        return self._api is not None

    def recognize_lines(self, image: Image, dpi: float, *, is_single_line: bool = False) -> list[OcrLine]:
        """Return the lines of the grayscale `image`. Raises `TimeoutError` after the deadline."""
        api = self._api
        api.SetPageSegMode(tesserocr.PSM.SINGLE_LINE if is_single_line else tesserocr.PSM.AUTO)
        api.SetImageBytes(image.tobytes(), image.width, image.height, 1, image.width)
        api.SetSourceResolution(round(dpi))
        remaining_ms = int((self._deadline - time.monotonic()) * 1000)
        is_recognized = remaining_ms > 0 and api.Recognize(remaining_ms)
        if not is_recognized and time.monotonic() >= self._deadline - 0.1:
            raise TimeoutError
        return _collect_lines(api.GetIterator()) if is_recognized else []


def _load_tesseract() -> Any:
    if not (paths := find_language_data()):
        return None
    try:
        return tesserocr.PyTessBaseAPI(
            str(paths[0].parent), "+".join(path.stem for path in paths), variables={"debug_file": os.devnull}
        )
    except RuntimeError:  # The language data is damaged.
        return None


def _collect_lines(iterator: Any) -> list[OcrLine]:
    lines: list[OcrLine] = []
    word_level, line_level = tesserocr.RIL.WORD, tesserocr.RIL.TEXTLINE
    while iterator is not None and not (iterator.Empty(word_level) and not iterator.Next(word_level)):
        if iterator.Empty(word_level):
            continue
        if not lines or iterator.IsAtBeginningOf(line_level):
            lines.append(OcrLine([], iterator.Baseline(line_level), iterator.RowAttributes()["row_height"]))
        try:
            text = iterator.GetUTF8Text(word_level).strip()
        except RuntimeError:  # The word has no text.
            text = ""
        if text:
            lines[-1].words.append(
                OcrWord(text, iterator.Confidence(word_level), iterator.BoundingBox(word_level))
            )
        if not iterator.Next(word_level):
            break
    return [_restore_bullet(line) for line in lines if line.words and line.baseline]


def _restore_bullet(line: OcrLine) -> OcrLine:
    """Tesseract reads a bullet as a round letter, but a letter would touch the baseline."""
    first = line.words[0]
    _, top, _, bottom = first.box
    if (
        first.text in ("e", "o", "¢", "©", "°", "«", "@")
        and line.baseline[0][1] - bottom > (bottom - top) / 10
    ):
        line.words[0] = OcrWord("•", 100, first.box)
    return line
