"""Tool schemas, argument validation, and Python API behaviour that needs no browser."""

import json
import subprocess
import sys
from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from lsearch.pipeline import Client, LsearchError
from lsearch.pipeline.agents import Toolbox
from lsearch.pipeline.agents.tools import TOOLS
from lsearch.pipeline.models.requests import CaptureOptions
from lsearch.pipeline.replies import CaptureArguments

ARGUMENTS = list({argument: None for operation in TOOLS for argument in operation.arguments})
SCALARS = (
    st.sampled_from([None, True, False, "day", "auto", "x", 5.0, 0.5]) | st.integers(-2, 60) | st.integers()
)


@pytest.fixture
def toolbox(tmp_path):
    toolbox = Toolbox(Client(tmp_path / "state"), tmp_path / "wiki")
    yield toolbox
    assert not toolbox.client.get_worker_status()["running"]


def run_python(code):
    return subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)


def test_wiki_tools_require_output_directory(toolbox):
    web_tools = ["web_search", "web_fetch"]
    assert [tool["name"] for tool in Toolbox(toolbox.client).schemas()] == web_tools
    assert [tool["name"] for tool in toolbox.schemas()] == [
        *web_tools,
        "capture",
        "status",
        "resume",
        "cancel",
        "find",
        "list",
        "refresh",
    ]


def test_schemas_are_valid_in_each_api_format(toolbox):
    for responses, chat, anthropic in zip(
        *map(toolbox.schemas, ("responses", "chat", "anthropic")), strict=True
    ):
        assert responses == {"type": chat["type"], **chat["function"]}
        strict_schema, non_strict_schema = responses["parameters"], anthropic["input_schema"]
        Draft202012Validator.check_schema(strict_schema)
        Draft202012Validator.check_schema(non_strict_schema)
        assert (
            strict_schema["required"]
            == list(strict_schema["properties"])
            == list(non_strict_schema["properties"])
        )
        assert set(non_strict_schema["required"]) <= {"query", "lines", "run_id"}
    with pytest.raises(LsearchError, match="responses, chat or anthropic"):
        toolbox.schemas("other")


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(SCALARS | st.lists(SCALARS, max_size=2))
def test_argument_validation_accepts_schema_values_and_warns_on_others(value):
    for argument in ARGUMENTS:
        validator, warnings = Draft202012Validator(argument.build_schema(strict=True)), []
        try:
            validated_value = argument.validate_value(value, warnings)
        except LsearchError as error:
            assert not validator.is_valid(value) and argument.name in error.message
        else:
            assert validator.is_valid(value) != bool(warnings)
            assert value is None or validator.is_valid(validated_value)


@pytest.mark.parametrize(
    ("name", "arguments", "expected_message"),
    [
        ("browse", {}, "Use web_search, web_fetch"),
        ("web_search", {}, "query is missing"),
        ("web_search", "{", "not a JSON object"),
        ("web_search", "[1]", "not a JSON object"),
        pytest.param("web_search", "[" * 100_000, "not a JSON object", id="deep"),
        ("web_search", {"query": "x", "max_results": "5"}, "max_results must be a whole number from 1 to 20"),
        ("web_search", {"query": "x", "time_range": "decade"}, "one of day, week, month, year"),
        ("web_search", {"query": "x", "safesearch": 2}, "safesearch cannot be set"),
        ("capture", {"lines": ["x"], "out": "elsewhere"}, "no argument 'out'"),
        ("capture", {"lines": []}, "holds no query or URL"),
        ("status", {"run_id": "../../run"}, "no run"),
    ],
)
def test_invalid_tool_call_returns_actionable_error(toolbox, name, arguments, expected_message):
    tool_result = toolbox.answer(name, arguments)
    assert tool_result.failed
    assert expected_message in json.loads(tool_result.text)["error"]["message"]


def test_fetch_error_names_tool_arguments_and_has_bounded_size(toolbox):
    tool_result = toolbox.answer("web_fetch", {"url": "x" * 500_000, "focus": "tides", "start": 5})
    assert tool_result.failed and len(tool_result.text) < 10_000
    assert (
        json.loads(tool_result.text)["error"] == "focus picks passages from the whole page. Leave out start."
    )


def test_find_returns_no_results_before_first_capture(toolbox, tmp_path):
    assert toolbox.call("find", {"query": "tides"})["results"] == []
    (tmp_path / "wiki").mkdir()
    assert toolbox.call("find", {"query": "tides"})["results"] == []


def test_capture_argument_types_match_capture_options():
    assert set(CaptureArguments.__annotations__) == {field.name for field in fields(CaptureOptions)}


def test_capture_rejects_non_string_line(toolbox):
    with pytest.raises(LsearchError, match="must be a string"):
        toolbox.client.capture(["tides", 5])


def test_client_and_toolbox_import_no_slow_or_optional_modules():
    code = """import sys, lsearch.pipeline
print(*{"asyncio", "concurrent.futures", "sqlite3", "subprocess"} & set(sys.modules))
import lsearch.pipeline.agents
print(*{"agents", "mcp", "pydantic", "starlette", "uvicorn"} & set(sys.modules))"""
    assert run_python(code).stdout == "\n\n"


@pytest.mark.parametrize(
    ("extra", "module", "code"),
    [
        ("mcp", "mcp", "sys.argv[1:] = ['mcp']; from lsearch.pipeline.cli import main; main()"),
        (
            "serve",
            "uvicorn",
            "sys.argv[1:] = ['serve', '--port=0']; from lsearch.pipeline.cli import main; main()",
        ),
        ("agents", "agents", "from lsearch.pipeline.agents import build_agent_tools; build_agent_tools()"),
    ],
)
def test_missing_extra_error_includes_install_command(extra, module, code):
    completed = run_python(f"import sys; sys.modules[{module!r}] = None; {code}")
    assert (completed.returncode, completed.stdout) == (1, "")
    assert f"-m pip install 'lsearch[{extra}]'" in completed.stderr
