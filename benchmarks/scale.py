"""Measure throughput and memory over 10,000 pages, with 100,000 existing records, and with slow sites.

    python benchmarks/scale.py DATA_DIRECTORY [--pages 10000] [--records 100000]

corpus.py describes the directory. Its articles are served repeatedly under new URLs on 500 sites.
"""

import itertools
import time
from pathlib import Path

import bench
from corpus import load_samples
from find import populate_wiki

SITE_COUNT = 500
SAMPLE_SIZE = 500
_page_counter = itertools.count()


def add_sample_pages(web, samples, page_count, slow_every=0):
    urls = []
    for n in itertools.islice(_page_counter, page_count):
        delay = 3 if slow_every and n % slow_every == 0 else 0
        urls.append(
            web.add_page(
                f"https://site{n % SITE_COUNT}.test/{n}", samples[n % len(samples)].html, delay=delay
            )
        )
    return urls


def measure_capture_rate(lsearch, urls):
    return f"{len(urls) / bench.measure_seconds(lambda: lsearch.run_capture(urls)):.1f}"


def measure_long_run(lsearch, urls):
    client, worker = lsearch.create_client(), lsearch.get_worker_process()
    run_id, step = lsearch.run_capture(urls, "--detach")["id"], len(urls) // 10
    bench.print_row("Pages done", "Pages a second", "Peak resident MB, worker and extractors", heading=True)
    done_count = 0
    for target_count in range(step, len(urls) + 1, step):
        start, initial_count, peak_megabytes = time.perf_counter(), done_count, 0
        while done_count < target_count:
            time.sleep(0.5)
            done_count = len(urls) - client.status(run_id)["run"]["counts"]["pending"]
            peak_megabytes = max(
                peak_megabytes, bench.get_memory_megabytes(bench.get_process_tree(worker), "rss")
            )
        bench.print_row(
            f"{target_count:,}",
            f"{(done_count - initial_count) / (time.perf_counter() - start):.1f}",
            f"{peak_megabytes:.0f}",
        )
    print(client.wait(run_id)["run"]["counts"])


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--pages", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=100_000)
    args = parser.parse_args()
    articles = [sample for sample in load_samples(args.data_directory) if sample.type == "article"]
    with bench.start_fake_web() as web, bench.create_connected_lsearch(web) as lsearch:
        measure_capture_rate(lsearch, add_sample_pages(web, articles, 50))  # Starts the extractors.
        bench.print_row(f"{SAMPLE_SIZE} pages", "Pages a second", heading=True)
        bench.print_row(
            "Into a new wiki", measure_capture_rate(lsearch, add_sample_pages(web, articles, SAMPLE_SIZE))
        )
        bench.print_row(
            "One response in ten takes 3 s",
            measure_capture_rate(lsearch, add_sample_pages(web, articles, SAMPLE_SIZE, slow_every=10)),
        )
        populate_wiki(lsearch.wiki_directory, lsearch.state_directory / "wiki", args.records)
        lsearch.run_json("find", "tide", timeout=900)  # Builds the index, which a wiki in use would have.
        bench.print_row(
            f"Into a wiki of {args.records:,} records",
            measure_capture_rate(lsearch, add_sample_pages(web, articles, SAMPLE_SIZE)),
        )
        print()
        measure_long_run(lsearch, add_sample_pages(web, articles, args.pages))


if __name__ == "__main__":
    main()
