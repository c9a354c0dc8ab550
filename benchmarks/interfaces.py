"""Measure the latency of a search and a read through each interface.

    python benchmarks/interfaces.py [--repeats 9]

A real Chromium loads the fake web with no added latency, so the times are those of lsearch and Chromium. Each is
a median of wall-clock milliseconds, with the worker and the servers running and the interfaces interleaved. A
command starts a new process each time; HTTP reuses its connection. A fresh call uses a new query or URL, and the
cached call repeats it. A slice is the first 20,000 characters.
"""

import asyncio
import json
import time
from collections import defaultdict
from http.client import HTTPConnection
from itertools import count
from statistics import median

import bench

# isort: split
from api_clients import build_long_article, create_mcp_client, run_http_server

SLICE_CHARS = 20_000
RESULT_COUNTS = (2, 20)
PAGE_SIZES = (30_000, 300_000, 3_000_000)


def create_interfaces(lsearch, mcp, server):
    """Return, for each interface, a function from a tool name and its arguments to the results or text."""
    client, connection = lsearch.create_client(), HTTPConnection("127.0.0.1", server.port)

    async def call_cli(tool, tool_arguments):
        if tool == "search":
            return lsearch.run_json(
                "search", tool_arguments["query"], "--limit", tool_arguments["max_results"]
            )["search"]["results"]
        return lsearch.read_page(tool_arguments["url"], "--max-chars", tool_arguments["max_chars"])["text"]

    async def call_python(tool, tool_arguments):
        if tool == "search":
            return client.search(tool_arguments["query"], tool_arguments["max_results"])["search"]["results"]
        return client.read(tool_arguments["url"], max_chars=tool_arguments["max_chars"])["page"]["text"]

    async def call_mcp(tool, tool_arguments):
        return parse_payload(tool, (await mcp.call_tool(f"web_{tool}", tool_arguments)).content[0].text)

    async def call_http(tool, tool_arguments):
        # The server closes a connection that has been idle for five seconds.
        if time.monotonic() - last_used_time[0] > 4:
            connection.close()
        connection.request(
            "POST", f"/{tool}", json.dumps(tool_arguments), {"Authorization": f"Bearer {server.token}"}
        )
        response, last_used_time[0] = connection.getresponse().read(), time.monotonic()
        return parse_payload(tool, response)

    def parse_payload(tool, response):
        return json.loads(response)["results" if tool == "search" else "content"]

    last_used_time = [0]
    return {"Command": call_cli, "Python": call_python, "MCP": call_mcp, "HTTP": call_http}


def generate_cases(web):
    """Yield (name, tool, argument factory, expected result length) for each case."""
    counter = count()
    for result_count in RESULT_COUNTS:

        def build_search_arguments(result_count=result_count):
            query = f"tide gauge {next(counter)}"
            web.engines.get_default_results(query)
            return {"query": query, "max_results": result_count}

        yield f"Search, {result_count} results", "search", build_search_arguments, result_count
    for page_size in PAGE_SIZES:
        web.add_page(f"https://harbour.test/{page_size}/*", build_long_article(page_size)[0])

        def build_fetch_arguments(page_size=page_size):
            return {"url": f"https://harbour.test/{page_size}/{next(counter)}", "max_chars": SLICE_CHARS}

        yield f"Slice of {page_size:,} characters", "fetch", build_fetch_arguments, SLICE_CHARS


async def measure_interfaces(web, lsearch, server, repeats):
    async with create_mcp_client(lsearch) as mcp:
        interfaces = create_interfaces(lsearch, mcp, server)
        print(f"| ms | | {' | '.join(interfaces)} |\n|---|---|{'--:|' * len(interfaces)}")
        for case, tool, build_arguments, expected_length in generate_cases(web):
            times = defaultdict(list)
            for name, call_interface in [*interfaces.items()] * (repeats + 1):
                tool_arguments = build_arguments()
                for cache_state in ("fresh", "cached"):
                    await asyncio.sleep(0.1)  # Chromium is still closing the previous call's tab.
                    start_time = time.perf_counter()
                    payload = await call_interface(tool, tool_arguments)
                    times[cache_state, name].append((time.perf_counter() - start_time) * 1000)
                    assert len(payload) == expected_length, (case, name, len(payload))
            for cache_state in ("fresh", "cached"):
                cells = " | ".join(f"{median(times[cache_state, name][1:]):.1f}" for name in interfaces)
                print(f"| {case} | {cache_state} | {cells} |", flush=True)


def main():
    parser = bench.create_argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with (
        bench.start_fake_web() as web,
        bench.create_connected_lsearch(web) as lsearch,
        run_http_server(lsearch) as server,
    ):
        web.latency = 0
        asyncio.run(measure_interfaces(web, lsearch, server, repeats))


if __name__ == "__main__":
    main()
