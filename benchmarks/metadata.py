"""Score the titles, authors and publication dates of saved articles.

    python benchmarks/metadata.py DATA_DIRECTORY [--held-out]

The directory contains `truth.jsonl` (`id`, `url`, `title`, `author`, `date`) and `html/<id>.html.gz`, with pages
and labels from trafilatura's evaluation set. A quarter of the hosts is held out: the rules were not tuned on it.
Each field is scored on the pages that have a label for it.
"""

import argparse
import gzip
import json
import re
import time
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import urlsplit

from lsearch.pipeline.extract.document import extract_document
from lsearch.pipeline.extract.raw_document import RawDocument


def is_held_out(url: str) -> bool:
    return zlib.crc32((urlsplit(url).hostname or "").encode()) % 4 == 0


def score_value(actual: str | None, expected: str | list[str]) -> str:
    """Compare the words of both values, ignoring case and punctuation."""
    if not actual:
        return "missing"
    expected_text = expected if isinstance(expected, str) else " ".join(expected)
    actual_words, expected_words = (re.findall(r"\w+", text.lower()) for text in (actual, expected_text))
    return "right" if actual_words == expected_words else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "--held-out", action="store_true", help="score the held-out hosts instead of the others"
    )
    arguments = parser.parse_args()
    lines = (arguments.directory / "truth.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if is_held_out(row["url"]) == arguments.held_out]
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    cpu_seconds = 0.0
    for row in rows:
        body = gzip.decompress((arguments.directory / "html" / f"{row['id']}.html.gz").read_bytes())
        document = RawDocument(row["url"], body, 200, {"content-type": "text/html"}, is_final=True)
        start = time.process_time()
        page = extract_document(document).page
        cpu_seconds += time.process_time() - start
        for label, field in (("title", "title"), ("author", "author"), ("date", "published")):
            if row[label]:
                counts[label][score_value(getattr(page, field, None), row[label])] += 1
    for label, outcomes in counts.items():
        shares = (f"{outcomes[name] / outcomes.total():.1%} {name}" for name in ("right", "wrong", "missing"))
        print(f"{label} ({outcomes.total()} pages): {', '.join(shares)}")
    print(f"extraction: {1000 * cpu_seconds / len(rows):.1f} ms of CPU time per page")


if __name__ == "__main__":
    main()
