"""The Python API, sync and async, against a real Chromium."""

import asyncio
import subprocess
import sys

import pytest
from lsearch.pipeline import AsyncClient, LsearchError
from lsearch.pipeline.client.thread_pool import MAX_CONCURRENT_CALLS

from fake_web import HANG, build_article


@pytest.fixture
def client(lsearch, monkeypatch):
    monkeypatch.setenv("LOCAL_SEARCH_ENGINE_INTERVAL", "0")
    monkeypatch.delenv("LOCAL_SEARCH_CDP", raising=False)
    return AsyncClient(lsearch.state_directory)


def test_async_client_searches_reads_concurrently_and_captures(client, lsearch, web):
    async def run_scenario():
        results = (await client.search("tide gauge", limit=3))["search"]["results"]
        ids = [result["result_id"] for result in results]
        pages = await asyncio.gather(*(client.read(id) for id in ids * MAX_CONCURRENT_CALLS))
        assert [page["page"]["url"] for page in pages] == [
            result["url"] for result in results
        ] * MAX_CONCURRENT_CALLS
        assert len(web.get_requests("source")) == 3

        run = (await client.capture("\n".join(ids), lsearch.wiki_directory))["run"]
        assert run["counts"]["new"] == 3 and (await client.status(run["id"]))["run"] == run
        assert len((await client.find("ledger", out=lsearch.wiki_directory))["results"]) == 3
        [record] = await client.capture_sources(ids[0], lsearch.wiki_directory)
        assert (record["outcome"], record["query"]) == ("unchanged", "tide gauge")
        with pytest.raises(LsearchError) as exception_info:
            await client.read("https://harbour.test/missing")
        assert (exception_info.value.code, exception_info.value.details) == ("http_error", {"status": 404})

    asyncio.run(run_scenario())


def test_pending_waits_do_not_block_other_calls(client, lsearch, web):
    url = web.add_page("https://harbour.test/", build_article("tides"))

    async def run_scenario():
        run = (
            await client.capture(
                web.add_route("https://slow.test/", HANG), lsearch.wiki_directory, detach=True
            )
        )["run"]
        wait_tasks = [asyncio.create_task(client.wait(run["id"])) for _ in range(40)]
        assert "tides" in (await client.read(url))["page"]["text"]
        assert (await client.wait(run["id"], seconds=0))["run"]["state"] == "running"
        await client.cancel(run["id"])
        assert {response["run"]["state"] for response in await asyncio.gather(*wait_tasks)} == {"cancelled"}

    asyncio.run(run_scenario())


def test_wait_timeout_exits_process_and_leaves_run_active(lsearch, web):
    run = lsearch.run_capture([web.add_route("https://slow.test/", HANG)], "--detach", "--timeout", 600_000)
    program = f"""import asyncio
from lsearch.pipeline import AsyncClient
asyncio.run(asyncio.wait_for(AsyncClient().wait({run["id"]!r}), 0.2))"""
    try:
        command = [sys.executable, "-P", "-c", program]
        completed = subprocess.run(command, env=lsearch.env, capture_output=True, text=True, timeout=30)
        assert completed.stderr.endswith("TimeoutError\n")
        assert lsearch.create_client().status(run["id"])["run"]["state"] == "running"
    finally:
        lsearch.create_client().cancel(run["id"])
