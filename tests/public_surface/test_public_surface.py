"""Snapshots of what programs depend on: help texts, tool schemas, Python signatures and JSON keys.

After an intended change, run this file with UPDATE_SNAPSHOTS=1 and review the diff.
"""

import asyncio
import inspect
import json
import os
from pathlib import Path

import click
import pytest
from lsearch.pipeline import AsyncClient, Client, LsearchError, replies
from lsearch.pipeline.agents import Toolbox, build_agent_tools
from lsearch.pipeline.cli.root import root_command

from api_clients import create_mcp_client, run_http_server
from fake_web import build_article

CLIENT_METHODS = [
    "search",
    "read",
    "capture",
    "capture_sources",
    "status",
    "wait",
    "resume",
    "cancel",
    "find",
    "page",
    "export",
    "diff",
    "verify",
]


def assert_matches_snapshot(name, lines):
    path, text = Path(__file__).with_name(f"{name}.txt"), "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()


def iterate_help_texts(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"{command.get_help(context)}\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from iterate_help_texts(command.get_command(context, child), child, context)


def format_signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"]))


def iterate_key_paths(value, path=""):
    """Yield `path:type` for each scalar of a JSON value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from iterate_key_paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from iterate_key_paths(item, f"{path}[]")
    if not (value and isinstance(value, dict | list)):
        yield f"{path}:{type(value).__name__}"


def format_keys(label, value):
    return f"{label}\n    " + "\n    ".join(sorted(set(iterate_key_paths(value))))


def test_help_texts():
    assert_matches_snapshot("help", iterate_help_texts(root_command, "lsearch"))


def test_tool_schemas(fresh_lsearch):
    async def list_mcp_tools():
        async with create_mcp_client(fresh_lsearch) as client:
            return [tool.model_dump(exclude_none=True) for tool in (await client.list_tools()).tools]

    toolbox = Toolbox(fresh_lsearch.create_client(), fresh_lsearch.wiki_directory)
    schemas = [tool for api in ("responses", "chat", "anthropic") for tool in toolbox.schemas(api)]
    schemas += asyncio.run(list_mcp_tools())
    assert_matches_snapshot("tool_schemas", (json.dumps(schema, sort_keys=True) for schema in schemas))


def test_python_signatures():
    functions = [Client, AsyncClient, LsearchError, Toolbox, build_agent_tools]
    functions += [getattr(Toolbox, name) for name in ("schemas", "call", "answer", "answer_async")]
    lines = [function.__qualname__ + format_signature(function) for function in functions]
    for name in CLIENT_METHODS:
        lines.append(f"Client.{name}{format_signature(getattr(Client, name))}")
        assert inspect.iscoroutinefunction(getattr(AsyncClient, name))
        assert inspect.signature(getattr(AsyncClient, name)) == inspect.signature(getattr(Client, name))
    for name in sorted(dir(replies)):
        if keys := getattr(getattr(replies, name), "__required_keys__", None):
            lines.append(f"replies.{name}: {' '.join(sorted(keys))}")
    assert_matches_snapshot("python_signatures", lines)


@pytest.fixture
def page_url(web):
    controls = '<input id="name"><select><option>one</select><button>Go</button><a href="/next">Next</a>'
    web.add_page("https://notes.test/next", build_article("NEXT"))
    return web.add_page(
        "https://notes.test/", build_article("NOTES").replace("</main>", f"{controls}</main>")
    )


def test_command_json_keys(fresh_lsearch, web, chrome, page_url):
    lines = []

    def record_command(*arguments, label=None):
        process = fresh_lsearch.run_command(*arguments, "--json")
        reply = json.loads((process.stdout or process.stderr).splitlines()[0])
        lines.append(format_keys(f"{label or arguments[0]} (exit {process.returncode})", reply))
        return reply

    record_command("connect", chrome.port)
    record_command("search", "tide gauge", "--limit", 2, "--with-content")
    record_command("search", "tide gauge", "--limit", 2, label="cached search")
    web.engines.bing.mode = "blocked"
    record_command("search", "tide gauge", "--engine", "all", label="search all")
    record_command("search", "tide gauge", "--engine", "bing", label="blocked search")
    record_command("read", page_url)
    record_command("read", page_url, "--max-chars", 10, label="cached slice")
    record_command("read", page_url, "--focus", "wind", label="focus")
    record_command("read", "https://gone.test/", label="failed read")
    web.add_page("https://members.test/", "Sign in", 401)
    (fresh_lsearch.cwd / "lines.txt").write_text(
        f"tides\n{page_url}\nhttps://gone.test/\nhttps://members.test/\n"
    )
    run = record_command("capture", "lines.txt", "--limit", 1)["run"]
    lines.append(format_keys("records", fresh_lsearch.read_records()))
    lines.append(format_keys("receipt", json.loads(Path(run["receipt"]).read_text())))
    for command in (
        *("status", "resume", f"cancel {run['id']}", f"verify {run['receipt']}", "find harbour"),
        *(f"diff {page_url}", f"open {page_url}", "read", "snapshot", "extract a --field url=href", "eval 1"),
        *("click button", "hover button", "fill #name x", "type #name y", "select select one", "press Tab"),
        *("scroll", "wait --ms 1", "wait --text Go", "reload", "back", "forward", "screenshot a.png"),
        *("pdf a.pdf", "mhtml a.mhtml", "html a.html", f"record {page_url} --har a.har --duration 0"),
        *(f"map {page_url}", f"cookies set a b --url {page_url}", f"cookies delete a --url {page_url}"),
        *(
            "tabs new",
            "tabs list",
            "tabs close",
            "profile create work",
            "profile list",
            "policy block a.test",
        ),
        *("profile remove work", "worker status", "cleanup", "disconnect"),
    ):
        words = command.split()
        record_command(*words, label=" ".join(word for word in words[:2] if word.isalpha()))
    assert_matches_snapshot("command_keys", lines)


def test_http_json_keys(fresh_lsearch, chrome, page_url):
    fresh_lsearch.run_json("connect", chrome.port)
    requests = [
        ("/search", {"query": "tides"}),
        ("/fetch", {"url": page_url, "max_chars": 10}),
        ("/fetch", {"url": "https://gone.test/"}),
        ("/capture", {"lines": [page_url]}),
        ("/find", {"query": "harbour"}),
        ("/find", {}),
        ("/status", None),
        ("/health", None),
        ("/api/search", {"query": "tides"}),
        ("/api/search/content", {"url": page_url}),
        ("/api/page/navigate", {"url": page_url}),
        *((f"/api/page/{name}", {}) for name in ("screenshot", "content", "text")),
    ]
    with run_http_server(fresh_lsearch) as server:
        responses = [(path, *server.send_request(path, body)) for path, body in requests]
    fresh_lsearch.run_json("disconnect")
    assert_matches_snapshot(
        "http_keys", (format_keys(f"{p} ({status})", body) for p, status, body in responses)
    )
