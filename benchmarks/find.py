"""Measure `store`, `find`, `export` and `diff` on a wiki of 100,000 captures.

    python benchmarks/find.py SCRATCH_DIRECTORY [--captures 100000]

The pages are seeded and synthetic: 300 words each with Zipf frequencies, every tenth in Han characters.
The directory is populated through `WikiWriter.store_page` on the first run and reused after that. Times are CPU times.
Exits 1 if a search takes 100 ms or more.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections import deque
from itertools import accumulate
from pathlib import Path

from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.diff import diff_page_versions
from lsearch.pipeline.wiki.export import export_records
from lsearch.pipeline.wiki.search import find_sources, refresh_search_index
from lsearch.pipeline.wiki.writer import Provenance, WikiWriter

TARGET_MS = 100
VOCABULARY_SIZE = 30_000
CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, VOCABULARY_SIZE + 1)))


def generate_vocabulary(letters, min_length, max_length):
    rng = random.Random(1)
    return [
        "".join(rng.choices(letters, k=rng.randint(min_length, max_length))) for _ in range(VOCABULARY_SIZE)
    ]


LATIN_WORDS = generate_vocabulary("abcdefghiklmnoprstu", 4, 8)
HAN_WORDS = generate_vocabulary([chr(0x4E00 + code) for code in range(3000)], 2, 2)
SEARCHES = {
    "rare word": LATIN_WORDS[20_000],
    "word in 10% of pages": LATIN_WORDS[240],
    "word in every page": LATIN_WORDS[0],
    "rare and common words": f"{LATIN_WORDS[0]} {LATIN_WORDS[1]} {LATIN_WORDS[5000]}",
    "three middling words": " ".join(LATIN_WORDS[100:103]),
    "five commonest words": " ".join(LATIN_WORDS[:5]),
    "phrase of the two commonest": f"{LATIN_WORDS[0]}.{LATIN_WORDS[1]}",
    "common Han character": HAN_WORDS[0][0],
    "common Han phrase": HAN_WORDS[0] + HAN_WORDS[1],
    "no match": f"{LATIN_WORDS[0]} zzzz",
}


def generate_page(number):
    rng = random.Random(number)
    words, separator, terminator = (HAN_WORDS, "", "。") if number % 10 == 9 else (LATIN_WORDS, " ", ".")
    title, *paragraphs = (
        separator.join(rng.choices(words, cum_weights=CUMULATIVE_WEIGHTS, k=k)) for k in [6] + [50] * 6
    )
    text = "\n\n".join(paragraph + terminator for paragraph in paragraphs)
    return Page(f"https://site{number % 500}.example/{number}", title, text, "benchmark")


def measure_cpu_ms(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return round((time.process_time() - start) * 1000, 2)


def populate_wiki(wiki_directory, index_directory, capture_count):
    """Store pages until the wiki has `capture_count` captures. Return the CPU milliseconds of each store."""
    times = []
    with WikiWriter(wiki_directory, index_directory) as wiki:
        wiki.recover_directory()
        for number in range(sum(1 for _ in export_records(wiki_directory)), capture_count):
            page = generate_page(number)
            provenance = Provenance(
                "bench", str(number), page.url, page.title, "bench", "2027-01-04T00:00:00Z"
            )
            times.append(measure_cpu_ms(wiki.store_page, page, provenance))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--captures", type=int, default=100_000)
    options = parser.parse_args()
    wiki_directory, index_directory = options.work_directory / "wiki", options.work_directory / "index"
    report = {"captures": options.captures}
    if times := populate_wiki(wiki_directory, index_directory, options.captures):
        report["store_ms"] = {
            "first 1,000": statistics.median(times[:1000]),
            "last 1,000": statistics.median(times[-1000:]),
        }
    report["index_ms"] = measure_cpu_ms(refresh_search_index, wiki_directory, index_directory)
    report["find_ms"] = {
        name: statistics.median(
            measure_cpu_ms(find_sources, [wiki_directory], index_directory, words) for _ in range(7)
        )
        for name, words in SEARCHES.items()
    }
    report["export_last_100_ms"] = measure_cpu_ms(
        deque, export_records(wiki_directory, options.captures - 100)
    )
    report["diff_ms"] = measure_cpu_ms(
        diff_page_versions, wiki_directory, generate_page(0).url, index_directory
    )
    print(json.dumps(report, indent=2))
    return max(report["find_ms"].values()) >= TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
