"""Load a directory of labelled pages: `truth.jsonl` or `truth.jsonl.gz`, and `html/<id>.html.gz`.

A row has `id`, `url`, and either `type` and `text`, as in WCXB, the Web Content eXtraction Benchmark by Murrough Foley
(CC BY 4.0), or the snippets `with` and `without`, as in trafilatura's evaluation set (Apache-2.0).
"""

import gzip
import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from lsearch.pipeline.extract.raw_document import RawDocument
from publicsuffixlist import PublicSuffixList

FOLD_COUNT = 4


@dataclass(frozen=True)
class Sample:
    id: str
    url: str
    site: str
    type: str
    """`snippets` for a page without a true text."""
    truth: str
    required_snippets: tuple[str, ...]
    junk_snippets: tuple[str, ...]
    html: bytes

    @property
    def fold(self) -> int:
        """All pages of a site are in one fold."""
        return zlib.crc32(self.site.encode()) % FOLD_COUNT

    @property
    def content_type(self) -> str:
        return "text/html; charset=utf-8" if self.truth else "text/html"

    def build_document(self, is_final: bool) -> RawDocument:
        return RawDocument(
            self.url, self.html, headers={"content-type": self.content_type}, is_final=is_final
        )


def load_samples(directory: Path) -> list[Sample]:
    [truth_path] = directory.glob("truth.jsonl*")
    suffixes = PublicSuffixList()
    with (gzip.open if truth_path.suffix == ".gz" else open)(truth_path, "rb") as lines:
        rows = list(map(json.loads, lines))
    for row in rows:
        row["url"] = row["url"].replace(
            "//hard::", "//"
        )  # Some rows have a label and a file name as their URL.
    return [
        Sample(
            row["id"],
            row["url"],
            suffixes.privatesuffix(urlsplit(row["url"]).hostname or "") or row["id"],
            row.get("type", "snippets"),
            row.get("text", ""),
            tuple(row["with"]),
            tuple(row["without"]),
            gzip.decompress((directory / "html" / f"{row['id']}.html.gz").read_bytes()),
        )
        for row in rows
    ]


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def normalize_snippet(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
