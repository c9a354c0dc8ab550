"""Compare lsearch with Playwright, Crawl4AI and one tab, run sequentially on the same Chromium and saved pages.

    python benchmarks/speed.py DATA_DIRECTORY [--chart docs/speed.svg]

corpus.py describes the directory. The peers are installed into .venv-peers on the first run. Each tool gets a
new Chromium, and is timed from launch to exit: for lsearch that includes starting the worker.
"""

import json
import resource
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

import lxml.html
import psutil

import bench
from chart import render_bar_chart
from corpus import load_samples
from extraction import compute_word_f1

BENCHMARKS_DIRECTORY = Path(__file__).parent
PEER_PACKAGES = ["playwright==1.66.1", "crawl4ai==0.9.6", "trafilatura==2.4.0"]
PEERS = ["Playwright", "Crawl4AI", "One tab"]
LSEARCH_OPTIONS = {"lsearch": [], "lsearch --render always": ["--render", "always"]}
APP_SHELL_TEMPLATE = """<!doctype html><title>App</title><div id=root></div><script>
fetch("/content/{}").then((reply) => reply.text()).then((html) => (root.innerHTML = html));
</script>"""


@dataclass(frozen=True)
class Result:
    pages_per_second: float
    cpu_ms: float
    peak_megabytes: float
    f1: float
    failure_count: int


def create_static_setup(*types):
    return lambda web, samples: bench.serve_samples(web, [s for s in samples if not types or s.type in types])


def serve_as_app_shells(web, samples):
    """Serve each article as an empty app shell that fetches its body."""
    articles = [s for s in samples if s.type == "article"]
    pages = bench.serve_samples(web, [replace(s, html=APP_SHELL_TEMPLATE.format(s.id)) for s in articles])
    for url, sample in zip(pages, articles, strict=True):
        tree = lxml.html.document_fromstring(sample.html, lxml.html.HTMLParser(encoding="utf-8"))
        web.add_page(f"https://{url.split('/')[2]}/content/{sample.id}", lxml.html.tostring(tree.body))
    return pages


PAGE_SETS = {
    "articles": ("Articles and docs", create_static_setup("article", "documentation")),
    "all": ("All seven page types", create_static_setup()),
    "scripted": ("Pages that need scripts", serve_as_app_shells),
}


def prepare_peer_python():
    venv_directory = BENCHMARKS_DIRECTORY.parent / ".venv-peers"
    if not (venv_directory / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", venv_directory], check=True)
        subprocess.run(
            [venv_directory / "bin/pip", "install", "-q", *PEER_PACKAGES], check=True, stdout=sys.stderr
        )
        (venv_directory / "installed").touch()
    return venv_directory / "bin/python"


def measure_tool(web, tool, pages, scripted):
    with bench.launch_chrome(web) as chrome, bench.create_lsearch(web) as lsearch:
        urls_path = lsearch.cwd / "urls.txt"
        urls_path.write_text("\n".join(pages))
        command = tool in PEERS and [
            prepare_peer_python(),
            BENCHMARKS_DIRECTORY / "peers.py",
            tool,
            str(chrome.port),
            urls_path,
        ]

        def get_measured_processes():
            return bench.get_process_tree(psutil.Process(), lsearch.get_worker_process()) - {psutil.Process()}

        def get_total_cpu_seconds():
            return bench.get_cpu_seconds(get_measured_processes()) + sum(
                resource.getrusage(resource.RUSAGE_CHILDREN)[:2]
            )

        with bench.sample_periodically(
            lambda: bench.get_memory_megabytes(get_measured_processes(), "pss")
        ) as memory_samples:
            cpu_before, start = get_total_cpu_seconds(), time.perf_counter()
            if command:
                env = lsearch.env | {"CRAWL4_AI_BASE_DIRECTORY": str(lsearch.cwd)}
                completed = subprocess.run(
                    command + ["--scripted"] * scripted, capture_output=True, text=True, env=env
                )
            else:
                completed = lsearch.run_command(
                    "capture", urls_path, "--cdp", chrome.port, *LSEARCH_OPTIONS[tool], timeout=3600
                )
            elapsed_seconds, cpu_seconds = time.perf_counter() - start, get_total_cpu_seconds() - cpu_before
        assert completed.stdout, completed.stderr
        texts = json.loads(completed.stdout) if command else bench.get_captured_texts(lsearch)
    web.requests.clear()
    return Result(
        len(pages) / elapsed_seconds,
        cpu_seconds / len(pages) * 1000,
        max(memory_samples),
        mean(compute_word_f1(texts.get(url, ""), sample.truth) for url, sample in pages.items()),
        sum(not texts.get(url) for url in pages),
    )


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--sets", nargs="+", choices=PAGE_SETS, default=list(PAGE_SETS))
    parser.add_argument("--tools", nargs="+", choices=[*LSEARCH_OPTIONS, *PEERS])
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    samples, rates = load_samples(args.data_directory), {}
    for name in args.sets:
        title, serve_pages = PAGE_SETS[name]
        tools = args.tools or ["lsearch", *["lsearch --render always"] * (name == "articles"), *PEERS]
        with bench.start_fake_web() as web:
            pages = serve_pages(web, samples)
            results = {tool: measure_tool(web, tool, pages, name == "scripted") for tool in tools}
        rates[title] = {tool: result.pages_per_second for tool, result in results.items()}
        fastest_peer_rate = max(
            (results[peer].pages_per_second for peer in PEERS if peer in results), default=None
        )
        print()
        columns = (
            "Pages a second",
            "Against the fastest peer",
            "CPU ms a page",
            "Peak MB",
            "Word F1",
            "No text",
        )
        bench.print_row(f"{title} ({len(pages)})", *columns, heading=True)
        for tool, result in results.items():
            ratio = f"{result.pages_per_second / fastest_peer_rate:.1f}x" if fastest_peer_rate else ""
            bench.print_row(
                tool,
                f"{result.pages_per_second:.1f}",
                ratio,
                f"{result.cpu_ms:.0f}",
                f"{result.peak_megabytes:.0f}",
                f"{result.f1:.3f}",
                result.failure_count,
            )
    if args.chart:
        args.chart.write_text(render_bar_chart("Pages a second, with text extraction", rates))


if __name__ == "__main__":
    main()
