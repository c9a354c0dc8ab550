"""Check saved search results pages through the real CLI and a real Chromium.

    python benchmarks/results_pages.py SERP_DIRECTORY

The directory contains `manifest.json` (`file`, `engine`, `kind`, `query`, `page_url`, `expected`, `optional`)
and the gzipped pages. Pages from other sites are served as Bing's. lsearch never requests DuckDuckGo's
JavaScript site, so its results pages are skipped.
"""

import gzip
import json
from pathlib import Path
from urllib.parse import urlsplit

import bench
from bench import Response

ENGINES = ("google", "bing", "brave", "duckduckgo")


def find_mismatch(entry, search):
    if search["blocked"] != (entry["kind"] not in ("results", "no_results")):
        return f"blocked is {search['blocked']}"
    results = [result for result in search["results"] if result["url"] not in entry.get("optional", ())]
    if [result["url"] for result in results] != [expected["url"] for expected in entry["expected"]]:
        return f"other URLs: {[result['url'] for result in results]}"
    for result, expected in zip(results, entry["expected"], strict=True):
        if (
            result["title"].split() != expected["title"].split()
            or expected["snippet_start"] not in result["snippet"]
        ):
            return f"result {result['rank']} has another title or snippet"
        if result.get("url_resolved", True) == expected.get("url_opaque", False):
            return f"result {result['rank']} is marked wrongly"
    return "off_topic" in search.get("warnings", ()) and "flagged off_topic"


def check_saved_page(lsearch, web, entry, html):
    engine = entry["engine"] if entry["engine"] in ENGINES else "bing"
    web.reset_state()
    web.add_route(web.engines[engine].url, Response(html))
    options = ("--engine", engine, "--limit", 30, "--snippet-chars", 1000, "--no-cache")
    completed = lsearch.run_command("search", entry.get("query") or "tide gauge", *options)
    return (
        find_mismatch(entry, json.loads(completed.stdout)["search"]) if completed.stdout else completed.stderr
    )


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("serp_directory", type=Path)
    directory = parser.parse_args().serp_directory
    failures = []
    with bench.FakeWeb() as web, bench.create_connected_lsearch(web) as lsearch:
        for entry in json.loads((directory / "manifest.json").read_text()):
            if (entry["kind"], urlsplit(entry["page_url"]).hostname) != ("results", "duckduckgo.com"):
                failures.append(
                    check_saved_page(
                        lsearch, web, entry, gzip.decompress((directory / entry["file"]).read_bytes())
                    )
                )
                print(f"{entry['file']}: {failures[-1] or 'right'}")
    print(f"{sum(not failure for failure in failures)} of {len(failures)} right")
    raise SystemExit(any(failures))


if __name__ == "__main__":
    main()
