"""Score extraction of saved pages against plain trafilatura.

    python benchmarks/extraction.py DATA_DIRECTORY [--fold-models DIRECTORY] [--in-process]

corpus.py describes the directory. The script scores the files of `lsearch capture`, whose search results link to
those pages. --in-process uses no browser and reports the CPU time of extraction.

The shipped classifier was trained on these pages. With the --fold-models of train_classifier.py, each page is read
by a model that never saw its site: each replaces the package's model in turn, which is restored at the end.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import lxml.html
from lsearch.pipeline.extract.content.classifier.model import MODEL_PATH, load_model
from lsearch.pipeline.extract.document import extract_document
from lsearch.pipeline.extract.markdown.plain_text import MARKDOWN_PARSER
from lsearch.pipeline.urls import redact_url
lazy import trafilatura

import bench
from corpus import FOLD_COUNT, Sample, load_samples, normalize_snippet, split_words

STRUCTURE_XPATHS = {
    "code": "//pre[not(.//pre)]",
    "headings": "//h2|//h3|//h4|//h5|//h6",
    "rows": "//tr[not(.//tr)][count(td|th)>1]",
    "items": "//li[not(.//li)]",
}
RESULTS_PER_QUERY = 5


@dataclass(frozen=True)
class ExtractedPage:
    markdown: str
    """Empty if extraction rejected the page."""
    rendered: bool = False
    partial: bool = False


type Row = tuple[Sample, ExtractedPage, float]
"""A sample, its extraction, and the CPU time in milliseconds."""


def strip_metadata(markdown: str) -> str:
    """Remove the front matter, images and link targets from `markdown`."""
    text = re.sub(r"\A---\n.*?\n---\n|!\[[^\]]*\]\([^)\s]*\)", "", markdown, flags=re.S)
    return re.sub(r"\]\([^)\s]*\)", "]", text)


def compute_word_f1(markdown: str, truth: str) -> float:
    actual, expected = Counter(split_words(strip_metadata(markdown))), Counter(split_words(truth))
    return 2 * (actual & expected).total() / ((actual.total() + expected.total()) or 1)


def count_preserved_structures(markdown: str, html: bytes, truth: str) -> dict[str, tuple[int, int]]:
    """Return (number preserved in `markdown`, number in the content) for each kind of structure.

    An element is content if its text has at least two words and occurs in `truth`. A heading or list item must
    match a whole line of `truth`.
    """
    tree = lxml.html.document_fromstring(html, lxml.html.HTMLParser(encoding="utf-8"))
    lines = [_normalize_text(re.sub(r"^\s*\d+[.)] ", "", line)) for line in truth.splitlines()]
    lines += map(_normalize_text, truth.splitlines())
    normalized_truth = _normalize_text(truth)
    markdown_structures = _parse_markdown_structures(markdown)
    headings = {
        _normalize_text(element.text_content())
        for element in tree.xpath("//h1|" + STRUCTURE_XPATHS["headings"])
    }
    counts = {}
    for kind, xpath in STRUCTURE_XPATHS.items():
        texts = {
            _normalize_text(text)
            for element in tree.xpath(xpath)
            if len(split_words(text := " ".join(element.itertext()))) > 1
        }
        expected = [
            text
            for text in texts
            if (text in lines if kind in ("headings", "items") else text in normalized_truth)
        ]
        if kind == "items":
            # A table of contents repeats the headings' text but is not part of the ground truth.
            expected = [text for text in expected if text not in headings]
        counts[kind] = (sum(text in markdown_structures[kind] for text in expected), len(expected))
    return counts


def _normalize_text(text: str) -> str:
    return "".join(split_words(text))


def _parse_markdown_structures(markdown: str) -> dict[str, str]:
    """Return the normalized text of each kind of structure in the parsed `markdown`, one structure per line."""
    kinds = {"heading": "headings", "tr": "rows", "list_item": "items"}
    markdown_structures: dict[str, list[str]] = {kind: [] for kind in STRUCTURE_XPATHS}
    nesting_depth: Counter[str] = Counter()
    for token in MARKDOWN_PARSER.parse(markdown):
        if kind := kinds.get(token.type.rpartition("_")[0]):
            nesting_depth[kind] += token.nesting
            markdown_structures[kind].append("\n")
        text = _normalize_text("".join(child.content for child in token.children or [token]))
        if token.type == "fence":
            markdown_structures["code"] += [text, "\n"]
        for kind in +nesting_depth:
            markdown_structures[kind].append(text)
    return {kind: "".join(parts) for kind, parts in markdown_structures.items()}


def read_with_command(samples: list[Sample]) -> Callable[[Sample], ExtractedPage]:
    with (
        bench.start_fake_web() as web,
        bench.launch_chrome(web) as chrome,
        bench.create_lsearch(web) as lsearch,
    ):
        pages, tabs = bench.serve_samples(web, samples), chrome.list_tabs()
        urls, ids = list(pages), {redact_url(url): sample.id for url, sample in pages.items()}
        results = {
            f"topic {n}": urls[n : n + RESULTS_PER_QUERY] for n in range(0, len(urls), RESULTS_PER_QUERY)
        }
        web.engines.google.get_results = lambda query: [(query, url, query) for url in results[query]]
        options = ["--cdp", chrome.port, "--limit", RESULTS_PER_QUERY, "--engine", "google"]
        start = time.perf_counter()
        completed = lsearch.run_command("capture", "-", *options, stdin="\n".join(results), timeout=3600)
        pages_per_second = len(urls) / (time.perf_counter() - start)
        counts = json.loads(completed.stdout)["run"]["counts"]
        print(f"{len(results)} searches, {pages_per_second:.1f} pages a second: {counts}")
        print(f"Chrome's tabs are as they were: {chrome.list_tabs() == tabs}\n")
        extracted_by_id = {
            ids[front_matter.get("requested_url", front_matter["source"])]: ExtractedPage(
                body, front_matter["rendered"], front_matter["capture_status"] == "partial"
            )
            for front_matter, body in lsearch.read_sources().values()
        }
    return lambda sample: extracted_by_id.get(sample.id, ExtractedPage(""))


def read_in_process(sample: Sample) -> ExtractedPage:
    result = extract_document(sample.build_document(is_final=False))
    needs_rendering = bool(result.pending_reason)
    page = extract_document(sample.build_document(is_final=True)).page if needs_rendering else result.page
    return ExtractedPage(
        f"# {page.title}\n\n{page.text}" if page else "", needs_rendering, bool(page and page.warnings)
    )


def read_with_trafilatura(sample: Sample) -> ExtractedPage:
    return ExtractedPage(
        trafilatura.extract(sample.html, url=sample.url, output_format="markdown", with_metadata=True) or ""
    )


def read_samples(samples: list[Sample], read_sample: Callable[[Sample], ExtractedPage]) -> list[Row]:
    rows = []
    for sample in samples:
        start = time.process_time()
        extracted = read_sample(sample)
        rows.append((sample, extracted, (time.process_time() - start) * 1000))
    return rows


def iter_folds(samples: list[Sample], model_directory: Path | None) -> Iterator[list[Sample]]:
    """Yield the samples of each fold while the model that was trained without them is installed."""
    if not model_directory:
        yield samples
        return
    shipped_model = MODEL_PATH.read_bytes()
    try:
        for fold in range(FOLD_COUNT):
            (model_directory / f"{fold}.npz").copy(MODEL_PATH)
            load_model.cache_clear()
            yield [sample for sample in samples if sample.fold == fold]
    finally:
        MODEL_PATH.write_bytes(shipped_model)


def compute_snippet_metrics(rows: list[Row]) -> dict[str, str]:
    required, junk, lost_ids = [], [], []
    for sample, extracted, _ in rows:
        text = normalize_snippet(strip_metadata(extracted.markdown))
        required += (found := [normalize_snippet(snippet) in text for snippet in sample.required_snippets])
        junk += [normalize_snippet(snippet) in text for snippet in sample.junk_snippets]
        lost_ids += [sample.id] * bool(text and not extracted.partial and not any(found))
    return {
        "Required snippets kept": f"{mean(required):.1%}",
        "Junk snippets kept": f"{mean(junk):.1%}",
        "Silently lost": f"{len(lost_ids)} {lost_ids}",
    }


def compute_text_metrics(rows: list[Row]) -> dict[str, str]:
    groups = {"all types": rows} | {
        kind: [r for r in rows if r[0].type == kind] for kind in sorted({r[0].type for r in rows})
    }
    metrics = {
        f"Word F1, {name}": f"{mean(compute_word_f1(r.markdown, s.truth) for s, r, _ in group):.3f}"
        for name, group in groups.items()
    }
    structures = [
        count_preserved_structures(extracted.markdown, sample.html, sample.truth)
        for sample, extracted, _ in rows
    ]
    for kind in STRUCTURE_XPATHS:
        preserved, total = (sum(counts[kind][index] for counts in structures) for index in (0, 1))
        metrics[f"Kept: {kind}"] = f"{preserved / (total or 1):.1%} of {total}"
    return metrics


def compute_metrics(rows: list[Row]) -> dict[str, str]:
    metrics = compute_text_metrics(rows) if rows[0][0].truth else compute_snippet_metrics(rows)
    metrics["Refused"] = f"{sum(not extracted.markdown for _, extracted, _ in rows)} of {len(rows)}"
    metrics["Partial"] = f"{sum(extracted.partial for _, extracted, _ in rows)} of {len(rows)}"
    metrics["Rendered"] = f"{sum(extracted.rendered for _, extracted, _ in rows)} of {len(rows)}"
    times = [cpu_ms for _, _, cpu_ms in rows]
    metrics["CPU ms, mean / median"] = f"{mean(times):.1f} / {median(times):.1f}"
    return metrics


def main() -> None:
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--in-process", action="store_true")
    parser.add_argument("--fold-models", type=Path)
    args = parser.parse_args()
    samples, rows = load_samples(args.data_directory), []
    with closing(iter_folds(samples, args.fold_models)) as folds:
        for fold in folds:
            rows += read_samples(fold, read_in_process if args.in_process else read_with_command(fold))
    columns = [compute_metrics(rows), compute_metrics(read_samples(samples, read_with_trafilatura))]
    bench.print_row("", "lsearch", "trafilatura", heading=True)
    for name in columns[0]:
        if args.in_process or not name.startswith("CPU"):
            bench.print_row(name, *(metrics[name] for metrics in columns))


if __name__ == "__main__":
    main()
