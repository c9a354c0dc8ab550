"""The MCP client, the Agents SDK runner, curl and direct Toolbox calls, against a real Chromium."""

import asyncio
import json
from itertools import pairwise
from pathlib import Path

import pytest
from lsearch.pipeline.agents import Toolbox, build_agent_tools
from lsearch.pipeline.agents.toolbox import UNTRUSTED_NOTICE
lazy from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from api_clients import build_long_article, create_mcp_client, run_http_server
from fake_web import HANG, Response, build_article, build_redirect
lazy from agents import Agent, RunConfig, Runner

ARTICLE_URL = "https://harbour.test/ledger"
SEARCH_KEYS = {"query", "search_id", "count", "results", "suggestions", "answers", "cache_hit", "warnings"}
RESULT_KEYS = {
    *("result_id", "search_id", "position", "title", "url", "snippet", "site_links", "source", "engines"),
    *("score", "full_text_available", "full_text_command", "full_text_command_text", "metadata"),
}
FETCH_KEYS = {
    *("success", "result_id", "url", "title", "content", "start", "end", "total_chars", "has_more"),
    *("next_fetch_command", "next_fetch_command_text", "cache_hit", "error", "metadata"),
}


class PagingAgent:
    """An agent that searches, then follows `next_fetch_command` until the first result is fully read."""

    def __init__(self, web):
        self.web, self.responses = web, []
        page, self.paragraphs = build_long_article(300_000)
        web.add_page(ARTICLE_URL, page)
        web.engines.google.get_results = lambda _: [
            ("The tide ledger", ARTICLE_URL, "A ledger of each tide.")
        ]

    def get_next_call(self):
        if not self.responses:
            return "web_search", {"query": "tide ledger"}
        last_response = self.responses[-1]
        if "results" in last_response:
            return "web_fetch", last_response["results"][0]["full_text_command"]["arguments"] | {
                "max_chars": 20_000
            }
        command = last_response["next_fetch_command"]
        return command and (command["tool"], command["arguments"])

    def assert_responses(self, *, expect_untrusted):
        assert {response.pop("untrusted", None) for response in self.responses} == {
            UNTRUSTED_NOTICE if expect_untrusted else None
        }
        search, *slices = self.responses
        assert set(search) == SEARCH_KEYS and set(search["results"][0]) == RESULT_KEYS
        assert all(
            set(text_slice) == FETCH_KEYS and len(json.dumps(text_slice, ensure_ascii=False)) < 21_000
            for text_slice in slices
        )
        assert {text_slice["result_id"] for text_slice in slices} == {search["results"][0]["result_id"]}
        text = "".join(text_slice["content"] for text_slice in slices)
        assert text.strip() == "\n\n".join(self.paragraphs)
        assert len(text) == slices[-1]["end"] == slices[-1]["total_chars"] > 300_000
        assert [text_slice["has_more"] for text_slice in slices] == [True] * (len(slices) - 1) + [False]
        assert len(self.web.get_requests(ARTICLE_URL)) == 1


@pytest.fixture
def toolbox(lsearch):
    return Toolbox(lsearch.create_client(), lsearch.wiki_directory)


def test_mcp_client_pages_through_result_then_captures_and_finds(lsearch, web):
    paging_agent = PagingAgent(web)

    async def run_session():
        async with create_mcp_client(lsearch) as client:

            async def call_tool(name, arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result
                [content] = result.content
                return json.loads(content.text)

            tools = (await client.list_tools()).tools
            read_only_tools = {tool.name for tool in tools if tool.annotations.read_only_hint}
            assert read_only_tools == {"web_search", "web_fetch", "status", "find", "list"}
            while step := paging_agent.get_next_call():
                paging_agent.responses.append(await call_tool(*step))
            paging_agent.assert_responses(expect_untrusted=True)

            capture_response = await call_tool("capture", {"lines": [paging_agent.responses[1]["result_id"]]})
            [source] = capture_response["sources"]
            source_text = Path(source["path"]).read_text()
            assert (
                'query: "tide ledger"' in source_text and "\n\n".join(paging_agent.paragraphs) in source_text
            )
            assert (await call_tool("status", {"run_id": capture_response["run"]["id"]}))["run"][
                "state"
            ] == "done"
            assert (await call_tool("find", {"query": "harbour café"}))["results"][0]["path"] == source[
                "path"
            ]
            assert (await client.call_tool("capture", {"lines": [ARTICLE_URL], "out": "elsewhere"})).is_error

    asyncio.run(run_session())
    assert [path.name for path in lsearch.cwd.iterdir()] == ["raw"]


def test_agents_sdk_runner_pages_through_result(lsearch, web):
    paging_agent, model = PagingAgent(web), ScriptedModel()

    def generate_model_output(call):
        if output := call.input[-1].get("output"):
            paging_agent.responses.append(json.loads(output))
        if not (step := paging_agent.get_next_call()):
            return [assistant_message("Read.")]
        model.enqueue(ModelStep.respond(generate_model_output))
        name, arguments = step
        # With a strict schema, the model sends every argument.
        [schema] = [tool.params_json_schema for tool in call.tools if tool.name == name]
        return [
            function_call(name, dict.fromkeys(schema["required"]) | arguments, call_id=str(len(call.input)))
        ]

    model.enqueue(ModelStep.respond(generate_model_output))
    agent = Agent("reader", model=model, tools=build_agent_tools(lsearch.create_client()))
    run = Runner.run(agent, "Read the ledger.", max_turns=30, run_config=RunConfig(tracing_disabled=True))
    assert asyncio.run(run).final_output == "Read."
    paging_agent.assert_responses(expect_untrusted=True)


def test_http_client_pages_through_result_then_captures_and_finds(lsearch, web):
    paging_agent = PagingAgent(web)
    with run_http_server(lsearch, "--out", "notes") as server:
        while step := paging_agent.get_next_call():
            paging_agent.responses.append(server.request_json(step[0].replace("web_", "/"), step[1]))
        paging_agent.assert_responses(expect_untrusted=False)
        assert server.request_json("/search?q=tide+ledger&max_results=1")["cache_hit"]
        server.request_json("/search?q=tide+ledger&sites=a.test&sites=harbour.test&refresh=true")
        assert web.engines.google.received_queries[-1] == "tide ledger (site:a.test OR site:harbour.test)"

        run = server.request_json("/capture", {"lines": [ARTICLE_URL], "wait_seconds": 0})["run"]
        [source] = server.request_json(f"/runs/{run['id']}?wait_seconds=30")["sources"]
        assert Path(source["path"]).parent == (lsearch.cwd / "notes").resolve()
        assert server.request_json("/find?q=harbour")["results"][0]["path"] == source["path"]


def test_mcp_stdout_has_only_protocol_messages_on_first_run_with_failing_page(fresh_lsearch):
    initialize_params = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    fetch_params = {"name": "web_fetch", "arguments": {"url": "https://harbour.test/missing"}}
    with fresh_lsearch.start_command("mcp", "--compact", "--managed", "--headless") as server:

        def send_message(method, params, **id):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=server.stdin)
            server.stdin.flush()
            return id and json.loads(server.stdout.readline())["result"]

        assert "untrusted" in send_message("initialize", initialize_params, id=1)["instructions"]
        send_message("notifications/initialized", {})
        result = send_message("tools/call", fetch_params, id=2)
        assert (*server.communicate(timeout=30), server.returncode) == ("", "", 0)
    assert result["isError"]
    assert json.loads(result["content"][0]["text"])["metadata"] == {"code": "http_error", "status": 404}


def test_compact_responses_keep_required_fields(lsearch, web):
    toolbox = Toolbox(lsearch.create_client(), compact=True)
    search_response = toolbox.call("web_search", {"query": "tide gauge"})
    assert set(search_response) == {"query", "results", "cache_hit"}
    assert set(search_response["results"][0]) == {"result_id", "title", "url", "snippet", "source"}
    page = toolbox.call(
        "web_fetch", {"result_id": search_response["results"][0]["result_id"], "max_chars": 500}
    )
    next_page = toolbox.call("web_fetch", page["next_fetch_command"]["arguments"])
    assert (page["start"], next_page["start"], next_page["has_more"]) == (0, 500, False)
    web.engines.bing.mode = "empty"
    assert toolbox.call("web_search", {"query": "tide gauge", "engines": "bing"})["results"] == []


def test_blocked_search_is_error_not_empty_result(toolbox, web):
    web.engines.google.mode = "blocked"
    tool_result = toolbox.answer("web_search", {"query": "tide gauge", "engines": "google"})
    assert tool_result.failed and json.loads(tool_result.text)["blocked"]
    search_response = toolbox.call("web_search", {"query": "tide gauge"})
    assert (
        search_response["results"][0]["source"] == "duckduckgo"
        and "google (resting)" in search_response["warnings"][0]
    )


def test_response_size_is_bounded_for_oversized_content(toolbox, web):
    links = [f"https://harbour.test/{n}{'x' * 7000}" for n in range(10)]
    web.engines.google.get_results = lambda _: [("tide " * 2000, link, "tide " * 2000) for link in links]
    for link, next_link in pairwise(links):
        web.add_route(link, build_redirect(next_link))
    web.add_page(ARTICLE_URL, build_long_article(30_000)[0].replace("The tide ledger", "tide " * 20_000))
    search = toolbox.call("web_search", {"query": "tide", "max_results": 10})
    page = toolbox.call("web_fetch", {"url": ARTICLE_URL, "max_chars": 10**6})
    failure = toolbox.call("web_fetch", {"url": links[0]})
    assert 0 < search["count"] == len(search["results"]) < 10 and "did not fit" in search["warnings"][0]
    assert page["end"] == 20_000 and "lowered" in page["metadata"]["warnings"][0]
    assert failure["metadata"]["code"] == "http_error"
    assert all(len(json.dumps(response, ensure_ascii=False)) < 22_000 for response in (search, page, failure))


def test_long_redirect_url_is_truncated_in_responses(toolbox, web):
    web.add_page(ARTICLE_URL, build_article("tides"))
    web.add_page(f"{ARTICLE_URL}/members", "Sign in", status=401)
    urls = [
        web.add_route(f"https://harbour.test/{n}", build_redirect(f"{target}#{'x' * 100_000}"))
        for n, target in enumerate([ARTICLE_URL, f"{ARTICLE_URL}/members"])
    ]
    success_response, error_response = (toolbox.call("web_fetch", {"url": url}) for url in urls)
    assert success_response["url"].startswith(ARTICLE_URL) and " […] " in success_response["url"]
    assert error_response["metadata"]["code"] == "login_required" and "Sign in" in error_response["error"]
    capture_response = toolbox.call("capture", {"lines": urls})
    assert all(
        len(json.dumps(response)) < 5000 for response in (success_response, error_response, capture_response)
    )


def test_focus_returns_matching_passage(toolbox, web):
    web.add_page(ARTICLE_URL, build_long_article(30_000)[0].replace("Entry 40.1:", "A walrus came ashore."))
    page = toolbox.call(
        "web_fetch", {"url": ARTICLE_URL, "focus": "When did the walrus come?", "max_chars": 500}
    )
    assert "A walrus came ashore." in page["content"] and len(page["content"]) <= 500


def test_capture_run_can_be_polled_resumed_and_cancelled(toolbox, web):
    web.add_page(ARTICLE_URL, "Sign in", status=401)
    paused_response = toolbox.call("capture", {"lines": [ARTICLE_URL]})
    assert paused_response["run"]["paused"]["open"] == [ARTICLE_URL] and "resume" in paused_response["next"]
    web.add_route(ARTICLE_URL, Response(build_article("tides")))
    assert toolbox.call("resume", {"run_id": paused_response["run"]["id"]})["sources"][0]["outcome"] == "new"

    running_response = toolbox.call(
        "capture", {"lines": [web.add_route("https://slow.test/", HANG)], "wait_seconds": 1}
    )
    assert running_response["run"]["state"] == "running" and "status" in running_response["next"]
    assert toolbox.call("cancel", {"run_id": running_response["run"]["id"]})["run"]["state"] == "cancelled"


def test_tools_cannot_access_paths_outside_output_directory(toolbox, lsearch, web, tmp_path):
    other_run_id = lsearch.create_client().capture(
        web.add_page(ARTICLE_URL, build_article("walrus")), tmp_path / "other"
    )["run"]["id"]
    for tool in ("status", "resume", "cancel"):
        assert "another wiki folder" in toolbox.answer(tool, {"run_id": other_run_id}).text
    private_file = tmp_path / "private.html"
    private_file.write_text(build_article("walrus"))
    assert toolbox.call("web_fetch", {"url": private_file.as_uri()})["metadata"]["code"] == "site_blocked"

    traversal_url = web.add_page("https://harbour.test/up", build_article("tides", title="../../escaped"))
    capture_response = toolbox.call("capture", {"lines": [private_file.as_uri(), traversal_url]})
    assert [Path(source["path"]).parent for source in capture_response["sources"]] == [
        lsearch.wiki_directory.resolve()
    ]
    assert toolbox.call("find", {"query": "walrus"})["results"] == []
    assert [run["id"] for run in toolbox.call("status", {})["runs"]] == [capture_response["run"]["id"]]
