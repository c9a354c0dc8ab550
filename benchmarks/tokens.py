"""Measure the token cost of a search result for an agent.

    pip install "tokenizers>=1"
    python benchmarks/tokens.py DATA_DIRECTORY [--tokenizer NAME]

The directory contains gzipped results pages and a `manifest.json` that gives each one's `file`, `engine`, `kind` and
`query`. The fake web serves each page to a real Chromium, and the tokens are counted in lsearch's output
for ten results: the whole response, divided by its result count. NAME is a model on the Hugging Face Hub.
"""

import gzip
import json
from collections import defaultdict
from pathlib import Path

from lsearch.pipeline.agents import Toolbox
lazy from tokenizers import Tokenizer

import bench

RUST_KEYS = ("rank", "title", "url", "domain", "snippet")


def dump_compact_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def collect_responses(lsearch, query, engine):
    """Return the text and results of each response format, or None if lsearch cannot parse the page."""
    stdout = lsearch.run_command("search", query, "--engine", engine, "--no-cache").stdout.strip()
    if not stdout:
        return None
    response = json.loads(stdout)
    results = response["search"]["results"]
    response["search"]["results"] = [{key: result[key] for key in RUST_KEYS} for result in results]
    arguments = {"query": query, "engines": engine, "max_results": len(results)}
    full_text, compact_text = (
        Toolbox(lsearch.create_client(), compact=compact).answer("web_search", arguments).text
        for compact in (False, True)
    )
    return {
        "Default JSON": (stdout, results),
        "The same with only the Rust tool's five keys": (dump_compact_json(response), results),
        "`web_search`": (full_text, json.loads(full_text)["results"]),
        "`web_search`, compact": (compact_text, json.loads(compact_text)["results"]),
    }


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--tokenizer", default="openai-community/gpt2", metavar="NAME")
    options = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained(options.tokenizer).compile()
    pages = [
        p
        for p in json.loads((options.data_directory / "manifest.json").read_text())
        if p["kind"] == "results"
    ]

    def count_tokens(text):
        return len(tokenizer.encode(text, add_special_tokens=False).ids)

    # Encrypted links cannot be resolved offline and are much longer than the URLs that they resolve to.
    totals = defaultdict(lambda: [0, 0, 0])
    with bench.start_fake_web() as web, bench.create_connected_lsearch(web) as lsearch:
        for page in pages:
            engine = web.engines[page["engine"]]
            web.add_page(engine.url, gzip.decompress((options.data_directory / page["file"]).read_bytes()))
            responses = collect_responses(lsearch, page["query"], page["engine"])
            if not responses:
                print(f"Left out, since lsearch cannot read it: {page['file']}")
                continue
            unresolved = any("url_resolved" in result for result in responses["Default JSON"][1])
            for response_format, (text, results) in responses.items():
                total = totals["unresolved" if unresolved else "ordinary", response_format]
                total[:] = total[0] + 1, total[1] + len(results), total[2] + count_tokens(text)
        toolbox = Toolbox(lsearch.create_client(), lsearch.wiki_directory)

    print(f"Tokenizer: {options.tokenizer}\n")
    print("| Reply | Links | Pages | Results | Tokens a result |\n|---|---|--:|--:|--:|")
    for (link_state, response_format), (page_count, results, tokens) in sorted(
        totals.items(), key=lambda row: row[0][0]
    ):
        print(f"| {response_format} | {link_state} | {page_count} | {results} | {tokens / results:.0f} |")
    schemas = toolbox.schemas("anthropic")
    skill = (Path(__file__).parents[1] / "SKILL.md").read_text()
    print(
        f"\nThe two web tools' schemas take {count_tokens(dump_compact_json(schemas[:2]))} tokens, "
        f"all {len(schemas)} take {count_tokens(dump_compact_json(schemas))}, and SKILL.md takes {count_tokens(skill)}."
    )


if __name__ == "__main__":
    main()
