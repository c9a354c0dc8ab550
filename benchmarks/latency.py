"""Measure search latency: cached, uncached, with content, and during a large batch.

    python benchmarks/latency.py DATA_DIRECTORY

corpus.py describes the directory; search results link to its articles. Figures are medians.
"""

import itertools
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import bench
from corpus import load_samples
from scale import add_sample_pages

BASELINE_COMMAND = [sys.executable, "-c", "import click, json, socket"]


def format_milliseconds(seconds):
    return f"{seconds * 1000:.{2 if seconds < 0.01 else 0}f} ms"


def print_comparison(label, measured, baseline):
    bench.print_row(
        label,
        f"{format_milliseconds(measured)} against {format_milliseconds(baseline)}: {measured / baseline:.2f}x",
    )


def measure_cached_search(lsearch):
    def run_search():
        lsearch.run_json("search", "tide gauge")

    run_search()
    command_seconds, baseline_seconds = bench.measure_median_seconds(
        60, run_search, lambda: subprocess.run(BASELINE_COMMAND, capture_output=True)
    )
    print_comparison(
        "Cached `lsearch search`, against Python importing click, json and socket",
        command_seconds,
        baseline_seconds,
    )
    client = lsearch.create_client()
    bench.print_row(
        "Cached search from Python",
        format_milliseconds(*bench.measure_median_seconds(500, lambda: client.search("tide gauge"))),
    )


def measure_search_with_content(lsearch, web, articles):
    """Each round uses new pages and queries, so that there are no cache hits."""
    url_iterator, round_counter = iter(add_sample_pages(web, articles, 200)), itertools.count()

    def run_search(*options):
        urls = list(itertools.islice(url_iterator, 5))
        web.engines.google.get_results = lambda query: [(query, url, query) for url in urls]
        return lsearch.run_json("search", f"tide gauge {next(round_counter)}", "--limit", 5, *options)[
            "search"
        ]

    def read_sequentially():
        for result in run_search()["results"]:
            lsearch.run_command("read", result["url"])

    combined_seconds, sequential_seconds = bench.measure_median_seconds(
        20, lambda: run_search("--with-content"), read_sequentially
    )
    print_comparison(
        "`search --with-content` for 5 results, against a search and 5 reads",
        combined_seconds,
        sequential_seconds,
    )


def measure_search_during_batch(lsearch, web, articles):
    web.engines.google.get_results = web.engines.get_default_results

    def time_uncached_search():
        time.sleep(0.5)
        return bench.measure_seconds(lambda: lsearch.run_json("search", "tide gauge", "--no-cache"))

    idle_seconds = median(time_uncached_search() for _ in range(15))
    lines, runs = add_sample_pages(web, articles, 10_000), []
    enqueue_seconds = bench.measure_seconds(lambda: runs.append(lsearch.run_capture(lines, "--detach")))
    time.sleep(3)
    print_comparison(
        "Fresh search with 10,000 pages queued, against idle",
        median(time_uncached_search() for _ in range(15)),
        idle_seconds,
    )
    bench.print_row("Queueing 10,000 lines, whole process", format_milliseconds(enqueue_seconds))
    bench.print_row(
        "Cancelling them, whole process",
        format_milliseconds(bench.measure_seconds(lambda: lsearch.run_json("cancel", runs[0]["id"]))),
    )


def measure_idle_cpu(lsearch):
    time.sleep(8)
    processes = bench.get_process_tree(lsearch.get_worker_process())
    initial_cpu_seconds = bench.get_cpu_seconds(processes)
    time.sleep(20)
    bench.print_row(
        "CPU of an idle worker in 20 s",
        f"{(bench.get_cpu_seconds(processes) - initial_cpu_seconds) * 1000:.0f} ms",
    )


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    articles = [
        sample for sample in load_samples(parser.parse_args().data_directory) if sample.type == "article"
    ]
    bench.print_row("Measure", "Result", heading=True)
    with bench.start_fake_web() as web, bench.create_connected_lsearch(web) as lsearch:
        measure_cached_search(lsearch)
        measure_search_with_content(lsearch, web, articles)
        measure_search_during_batch(lsearch, web, articles)
        measure_idle_cpu(lsearch)


if __name__ == "__main__":
    main()
