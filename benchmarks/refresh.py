"""Measure `list` and the start of `refresh` on a wiki of 100,000 captures, through the installed command.

    python benchmarks/refresh.py SCRATCH_DIRECTORY [--captures 100000]

The directory is that of find.py, and is not changed: the commands run on a copy with hard links. The worker is
running, the catalog is built, and the fake web never answers. Exits 1 if a command takes a second or more.
"""

import json
import os
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import bench
from fake_web import HANG
from find import populate_wiki
from harness import wait_until


def measure_command(lsearch, *arguments):
    """Return the median wall and CPU seconds of the command."""
    samples = []
    for _ in range(5):
        started_at, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        assert lsearch.run_command(*arguments).returncode == 0
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        samples.append((time.monotonic() - started_at, sum(after[:2]) - sum(before[:2])))
    wall, cpu = (round(statistics.median(values), 2) for values in zip(*samples, strict=True))
    return {"wall": wall, "cpu": cpu}


def measure_refresh_start(lsearch, web, directory):
    """Return the wall seconds until the run is queued, and until its first request."""
    web.fallback_handler, started_at = HANG, time.monotonic()
    run = lsearch.run_json("refresh", "--out", directory, "--detach")["run"]
    queued_at = time.monotonic()
    requested_at = wait_until(lambda: web.get_requests("site"))[0].start_time
    lsearch.run_json("cancel", run["id"])
    return {"wall": round(queued_at - started_at, 2), "first_request": round(requested_at - started_at, 2)}


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--captures", type=int, default=100_000)
    options = parser.parse_args()
    original = options.work_directory / "wiki"
    if not original.exists():
        populate_wiki(original, options.work_directory / "index", options.captures)
    with (
        tempfile.TemporaryDirectory(dir=options.work_directory) as directory,
        bench.FakeWeb() as web,
        bench.create_lsearch(web) as lsearch,
    ):
        for path in original.glob("*.md"):
            os.link(path, Path(directory, path.name))
        shutil.copy(original / "_captures.jsonl", directory)
        lsearch.run_json("connect", "--managed", "--headless")
        started_at = time.monotonic()
        lsearch.run_json("list", "--out", directory, "--since", "0", timeout=600)
        catalog_seconds = round(time.monotonic() - started_at, 1)
        report = {
            "list": measure_command(lsearch, "list", "--out", directory),
            "list --site": measure_command(lsearch, "list", "--out", directory, "--site", "site7.example"),
            "refresh": measure_refresh_start(lsearch, web, directory),
        }
    print(json.dumps({"catalog_build": catalog_seconds, **report}, indent=2))
    return any(seconds["wall"] >= 1 for seconds in report.values())


if __name__ == "__main__":
    sys.exit(main())
