"""Score PDFs that `lsearch capture` reads, beside liteparse alone.

    python benchmarks/documents.py DATA_DIRECTORY

The directory contains PDFs at any depth. A PDF with a `.md` file of the same name is scored against that file; all are
timed, except scans, whose names contain "ocr". The comparison needs `pip install liteparse`.

A heading counts if the output has a heading with 80% of its words, and no more than twice as many. A table counts if
one table of the output has 80% of its distinct cells, compared by their words.
"""

import argparse
import re
import time
import unicodedata
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

import liteparse
import pypdfium2

import bench

MATCH_THRESHOLD = 0.8
REPEAT_COUNT = 5


def list_words(markdown):
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", re.sub(r"<!--.*?-->", "", markdown)).lower())


def list_headings(markdown):
    return [set(list_words(text)) for text in re.findall(r"(?m)^#+ (.*)", markdown)]


def list_tables(markdown):
    tables = re.findall(r"(?m)(?:^\|.*\n?){2,}", markdown)
    return [{" ".join(list_words(cell)) for cell in table.split("|")} - {""} for table in tables]


def count_matches(expected_sets, actual_sets, max_size_ratio):
    return sum(
        any(
            len(expected & actual) >= MATCH_THRESHOLD * len(expected)
            and len(actual) <= max_size_ratio * len(expected)
            for actual in actual_sets
        )
        for expected in expected_sets
    )


def score_texts(texts):
    """Return the recall of words, headings and tables, for a dictionary of Markdown by PDF path."""
    found, total = Counter(), Counter()
    for path, actual in texts.items():
        if not path.with_suffix(".md").exists():
            continue
        expected = path.with_suffix(".md").read_text(encoding="utf-8")
        words, headings, tables = (
            Counter(list_words(expected)),
            list_headings(expected),
            list_tables(expected),
        )
        total.update(words=words.total(), headings=len(headings), tables=len(tables))
        found.update(
            words=(words & Counter(list_words(actual))).total(),
            headings=count_matches(headings, list_headings(actual), 2),
            tables=count_matches(tables, list_tables(actual), 4),
        )
    return (
        f"{found['words'] / total['words']:.3f}",
        *(f"{found[name]} of {total[name]}" for name in ("headings", "tables")),
    )


def run_lsearch(paths, has_ocr_data):
    """Return the texts, and the CPU seconds that a running worker and its child processes spend on a capture."""
    with bench.start_fake_web() as web, bench.create_lsearch(web) as lsearch:
        if not has_ocr_data:
            lsearch.env["TESSDATA_PREFIX"] = str(lsearch.runtime_directory)
        lsearch.run_json("capture", *map(str, paths))
        sources = {
            metadata["source"].rpartition("/")[2]: text for metadata, text in lsearch.read_sources().values()
        }
        worker = lsearch.get_worker_process()
        seconds = []
        for index in range(REPEAT_COUNT):
            start = bench.get_cpu_seconds(bench.get_process_tree(worker))
            lsearch.run_json("capture", *map(str, paths), "--out", f"wiki-{index}")
            seconds.append(bench.get_cpu_seconds(bench.get_process_tree(worker)) - start)
    return {path: sources.get(path.name, "") for path in paths}, median(seconds)


def run_liteparse(paths):
    parser = liteparse.LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
    seconds = []
    for _ in range(REPEAT_COUNT):
        start = time.process_time()
        texts = {path: parser.parse(str(path)).text for path in paths}
        seconds.append(time.process_time() - start)
    return texts, median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    paths = sorted(
        path for path in parser.parse_args().directory.resolve().rglob("*.pdf") if "ocr" not in path.name
    )
    page_count = sum(len(pypdfium2.PdfDocument(path)) for path in paths)
    label = f"{len(paths)} PDFs, {page_count} pages"
    bench.print_row(label, "Word recall", "Headings", "Tables", "CPU ms a page", heading=True)
    tools = {
        "lsearch, no OCR": partial(run_lsearch, has_ocr_data=False),
        "lsearch, OCR of unmapped glyphs": partial(run_lsearch, has_ocr_data=True),
        "liteparse, no OCR": run_liteparse,
    }
    for name, run_tool in tools.items():
        texts, seconds = run_tool(paths)
        bench.print_row(name, *score_texts(texts), f"{1000 * seconds / page_count:.0f}")


if __name__ == "__main__":
    main()
