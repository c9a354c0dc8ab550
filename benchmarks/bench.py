"""Shared benchmark helpers: the tests' fake web and harness, replay of saved pages, and measurement."""

import argparse
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
from lsearch.pipeline.urls import normalize_web_url

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fake_web import FakeWeb, Response
from fault_injection import run_with_faults
from harness import Chrome, LsearchRunner

__all__ = ["FakeWeb", "Response", "run_with_faults"]

LATENCY_SECONDS = 0.08


def create_argument_parser(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


@contextmanager
def start_fake_web():
    """Start a fake web with 80 ms latency. Unregistered URLs, such as scripts and styles, return an empty body."""
    with FakeWeb() as web:
        web.engines.install_routes()
        web.engines.google.links = "direct"  # Excludes link resolution from the timings.
        web.latency, web.fallback_handler = LATENCY_SECONDS, Response(content_type="text/plain")
        yield web


def serve_samples(web, samples):
    """Serve each sample at its original URL over HTTPS. Return the samples keyed by that URL."""
    return {
        web.add_page(
            normalize_web_url(s.url).replace("http://", "https://", 1), s.html, content_type=s.content_type
        ): s
        for s in samples
    }


@contextmanager
def create_lsearch(web):
    """Yield a runner with a new state directory and no browser configured."""
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(LsearchRunner(directory, web.write_chrome_wrapper(directory))) as lsearch,
    ):
        yield lsearch


@contextmanager
def launch_chrome(web):
    """Launch a headless Chromium and yield it after its startup has finished."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory,
        Chrome(web.write_chrome_wrapper(directory), Path(directory, "profile")) as chrome,
    ):
        time.sleep(2)
        yield chrome


@contextmanager
def create_connected_lsearch(web):
    with launch_chrome(web) as chrome, create_lsearch(web) as lsearch:
        lsearch.run_json("connect", chrome.port)
        yield lsearch


def get_captured_texts(lsearch):
    """Return the body of each source, keyed by requested URL."""
    return {
        front_matter.get("requested_url", front_matter["source"]): body
        for front_matter, body in lsearch.read_sources().values()
    }


def measure_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def measure_median_seconds(repeats, *functions):
    """Return the median seconds of each of `functions`. Calls are interleaved so that load affects all equally."""
    rounds = [[measure_seconds(function) for function in functions] for _ in range(repeats)]
    return [median(times) for times in zip(*rounds, strict=True)]


def get_process_tree(*roots):
    processes = set()
    for root in filter(None, roots):
        with suppress(psutil.Error):
            processes |= {root, *root.children(recursive=True)}
    return processes


def get_cpu_seconds(processes):
    """Return the total CPU seconds of `processes`, including their reaped children."""
    return _sum_over_processes(processes, lambda process: sum(process.cpu_times()[:4]))


def get_memory_megabytes(processes, memory_metric):
    """`memory_metric` is "rss", or "pss" (Linux), which counts shared pages once."""
    return (
        _sum_over_processes(processes, lambda process: getattr(process.memory_full_info(), memory_metric))
        / 2**20
    )


def _sum_over_processes(processes, get_value):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += get_value(process)
    return total


@contextmanager
def sample_periodically(get_value):
    """Yield a list to which a background thread appends `get_value()` once per second."""
    values, stop_event = [], threading.Event()

    def collect_samples():
        while not stop_event.wait(1):
            values.append(get_value())

    thread = threading.Thread(target=collect_samples)
    thread.start()
    try:
        yield values
    finally:
        stop_event.set()
        thread.join()


def print_row(*cells, heading=False):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if heading:
        print("|---" * len(cells) + "|")
