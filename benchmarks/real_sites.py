"""Capture whole sites with default settings and with `--render always`, and compare the texts.

    python benchmarks/real_sites.py DIRECTORY [SITE ...] [--sample 30] [--diffs]

Each subdirectory of DIRECTORY is a static site with its own scripts and stylesheets, such as the HTML manual of a
Debian package. It is served on the fake web at https://NAME.test/. Exits with 1 if under 99% of a site's pages have
the same text. A page that fails in both modes with the same error counts as the same.
"""

import difflib
import mimetypes
import random
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

import psutil

from bench import (
    Response,
    create_argument_parser,
    create_lsearch,
    get_cpu_seconds,
    get_process_tree,
    launch_chrome,
    print_row,
    start_fake_web,
)

MIN_SAME_SHARE = 0.99
MAX_DIFF_LINES = 12
CAPTURE_TIMEOUT_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Capture:
    texts: dict[str, str]
    """The latest text or error code of each requested URL."""
    rendered_count: int
    cpu_seconds: float


def serve_file(site_directory, request):
    path = site_directory / unquote(request.url_path).lstrip("/")
    path = path / "index.html" if path.is_dir() else path
    if not path.is_file():
        return Response(status=404)
    content_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return Response(path.read_bytes(), headers={"Cache-Control": "max-age=600"}, content_type=content_type)


def list_page_urls(site_directory, sample_size, seed):
    paths = sorted(path.relative_to(site_directory).as_posix() for path in site_directory.rglob("*.html"))
    if sample_size and sample_size < len(paths):
        paths = sorted(random.Random(seed).sample(paths, sample_size))
    return [f"https://{site_directory.name}.test/{quote(path)}" for path in paths]


def capture_urls(web, urls, *options):
    """Capture `urls` with a new browser and state directory. The CPU time excludes their startup."""
    with launch_chrome(web) as chrome, create_lsearch(web) as lsearch:
        lsearch.run_json("connect", chrome.port)
        lsearch.read_page(web.add_page("https://warm-up.test/", "<p>This starts the extraction processes."))
        roots = psutil.Process(chrome.process.pid), lsearch.get_worker_process()
        cpu_seconds = -get_cpu_seconds(get_process_tree(*roots))
        lsearch.run_command("capture", "-", *options, stdin="\n".join(urls), timeout=CAPTURE_TIMEOUT_SECONDS)
        cpu_seconds += get_cpu_seconds(get_process_tree(*roots))
        records = {record.get("requested_url", record["url"]): record for record in lsearch.read_records()}
        sources = lsearch.read_sources()
    texts = {
        url: sources[record["path"]][1] if record["path"] else f"error: {record['error']['code']}"
        for url, record in records.items()
    }
    return Capture(texts, sum(bool(record.get("rendered")) for record in records.values()), cpu_seconds)


def print_diff(url, default_text, rendered_text):
    lines = difflib.unified_diff(default_text.splitlines(), rendered_text.splitlines(), n=0, lineterm="")
    print(url, *(f"    {line[:200]}" for line in list(lines)[2 : 2 + MAX_DIFF_LINES]), sep="\n")


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("sites", nargs="*", help="names of subdirectories (default: all)")
    parser.add_argument("--sample", type=int, help="pages for each site (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="seed of the sample")
    parser.add_argument("--diffs", action="store_true", help="print how the rendered texts differ")
    arguments = parser.parse_args()
    names = arguments.sites or sorted(path.name for path in arguments.directory.iterdir() if path.is_dir())
    columns = "Site", "Pages", "Same text", "Errors", "Rendered", "CPU ms a page", "With --render always"
    print_row(*columns, heading=True)
    failed = False
    with start_fake_web() as web:
        web.fallback_handler = Response(status=404)
        for name in names:
            site_directory = arguments.directory / name
            if not (urls := list_page_urls(site_directory, arguments.sample, arguments.seed)):
                parser.error(f"{site_directory} has no .html file")
            web.add_route(f"https://{name}.test/*", partial(serve_file, site_directory))
            default, always = capture_urls(web, urls), capture_urls(web, urls, "--render", "always")
            different_urls = [
                url for url in urls if url not in default.texts or default.texts[url] != always.texts.get(url)
            ]
            same_share = 1 - len(different_urls) / len(urls)
            print_row(
                name,
                len(urls),
                f"{same_share:.1%}",
                sum(text.startswith("error: ") for text in default.texts.values()),
                f"{default.rendered_count / len(urls):.1%}",
                *(f"{1000 * capture.cpu_seconds / len(urls):.0f}" for capture in (default, always)),
            )
            for url in different_urls if arguments.diffs else ():
                print_diff(url, *(capture.texts.get(url, "no record") for capture in (default, always)))
            failed |= same_share < MIN_SAME_SHARE
    return failed


if __name__ == "__main__":
    sys.exit(main())
