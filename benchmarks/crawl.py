"""Crawl a static site while the command, the worker, an extractor and Chrome are killed at random.

    python benchmarks/crawl.py /usr/share/doc/python3/html [--kills 20] [--seed 1]

The directory is served on the fake web. Exits with 1 if a page that links lead to is missing or stored twice, or if
more pages were requested again than were in progress at the kills.
"""

import json
import random
import re
from collections import Counter
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from lsearch.pipeline.config.defaults import PAGES_PER_SITE
from lxml import html

import bench
from fault_injection import inject_kills
from real_sites import serve_file

SITE_URL = "https://docs.test/"


def get_file_path(url):
    return re.sub(r"/$", "/index.html", unquote(urlsplit(url).path)).lstrip("/")


def list_linked_files(directory):
    """Return the HTML files that links lead to from index.html. This shares no code with the crawler."""
    paths, pending_paths = {"index.html"}, ["index.html"]
    while pending_paths:
        path = pending_paths.pop()
        for target in html.parse(directory / path).xpath("//a/@href"):
            url = urljoin(SITE_URL + path, target)
            is_page = url.startswith(SITE_URL) and (linked_path := get_file_path(url)).endswith(".html")
            if is_page and linked_path not in paths and (directory / linked_path).is_file():
                paths.add(linked_path)
                pending_paths.append(linked_path)
    return paths


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    expected_paths = list_linked_files(arguments.directory)
    command = "capture", SITE_URL, "--crawl", "--max-pages", 2 * len(expected_paths), "--managed"
    with bench.FakeWeb() as web, bench.create_lsearch(web) as lsearch:
        web.add_route(f"{SITE_URL}*", partial(serve_file, arguments.directory))
        rng = random.Random(arguments.seed)
        kill_counts, run = inject_kills(lsearch, command, len(expected_paths), arguments.kills, rng)
        is_verified = lsearch.run_command("verify", run["receipt"]).returncode == 0
        records = lsearch.read_records()
        request_counts = Counter(get_file_path(request.url) for request in web.get_requests(SITE_URL))
    record_counts = Counter(get_file_path(record["url"]) for record in records if record["path"])
    skipped = {
        get_file_path(record["url"]): record["error"]["code"] for record in records if not record["path"]
    }
    report = {
        "linked_pages": len(expected_paths),
        "kills": kill_counts,
        "counts": run["counts"],
        "skipped": skipped,
        "missing": sorted(
            path for path in expected_paths if not record_counts[path] and skipped.get(path) != "empty"
        ),
        "stored_twice": sorted(path for path, count in record_counts.items() if count > 1),
        "repeated_requests": sum(max(0, request_counts[path] - 1) for path in expected_paths),
        "verified": is_verified,
    }
    print(json.dumps(report))
    max_repeats = PAGES_PER_SITE * (arguments.kills - kill_counts.get("command", 0))
    has_defect = report["missing"] or report["stored_twice"] or report["repeated_requests"] > max_repeats
    raise SystemExit(bool(has_defect) or not is_verified)


if __name__ == "__main__":
    main()
