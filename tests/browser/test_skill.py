"""The examples in SKILL.md and docs/agents.md run, and every command, tool and route is documented."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from lsearch.pipeline.agents.bridge import BRIDGE_OPERATIONS
from lsearch.pipeline.agents.tools import TOOLS
from lsearch.pipeline.models.page_commands import PAGE_COMMANDS

from fake_web import Response, build_article
from fake_web.pages import build_document
from harness import LSEARCH_EXECUTABLE

ROOT = Path(__file__).parents[2]
SKILL_TEXT = (ROOT / "SKILL.md").read_text()
AGENTS_DOC_TEXT = (ROOT / "docs/agents.md").read_text()
FORM = '<form action="/times"><input name="port" aria-label="Port"><button type="submit">Show</button></form>'


def extract_code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


@pytest.fixture
def example_site(web):
    def handle_times(request):
        return Response(
            build_document(
                "Times", f"<h1>High water</h1><ul><li>{request.query_params['port']} 06:12</li></ul>"
            )
        )

    web.add_page("https://example.org/guide", build_article("tides"))
    web.add_page("https://example.org/tides", build_document("Tides", FORM))
    web.add_route("https://example.org/times", handle_times)


def run_shell_examples(lsearch, blocks):
    """Run each line of `blocks` in a shell, substituting ids from earlier output, and return the outputs."""
    env = lsearch.env | {"PATH": f"{Path(LSEARCH_EXECUTABLE).parent}{os.pathsep}{lsearch.env['PATH']}"}
    outputs, ids = [], {}
    for line in "".join(blocks).splitlines():
        line = re.sub("RESULT_ID|RUN_ID", lambda name: ids[name[0]], line)
        completed = subprocess.run(line, shell=True, cwd=lsearch.cwd, env=env, capture_output=True, text=True)
        assert (completed.returncode, completed.stderr) == (0, ""), line
        for name, pattern in (("RESULT_ID", r'"(res_\w+)"'), ("RUN_ID", r'"(run_\d\w+)"')):
            if match := re.search(pattern, completed.stdout):
                ids.setdefault(name, match[1])
        outputs.append(json.loads(completed.stdout) if completed.stdout.startswith("{") else completed.stdout)
    return outputs


def test_skill_file_is_short_and_has_standard_front_matter():
    front_matter = yaml.safe_load(SKILL_TEXT.split("---\n")[1])
    assert front_matter["name"] == "lsearch" and 0 < len(front_matter["description"]) <= 1024
    assert set(front_matter) <= {"name", "description", "license", "compatibility"}
    assert len(SKILL_TEXT.splitlines()) < 150


def test_every_page_command_tool_and_route_is_documented():
    assert [name for name in PAGE_COMMANDS if f"`{name.split()[0]}" not in SKILL_TEXT] == []
    routes = [route for operation in (*TOOLS, *BRIDGE_OPERATIONS) for route in operation.routes]
    names = [part.name for operation in TOOLS for part in (operation, *operation.arguments)]
    assert [name for name in routes + names if f"`{name}`" not in AGENTS_DOC_TEXT] == []


def test_search_read_and_capture_examples_run(lsearch, example_site):
    outputs = run_shell_examples(lsearch, extract_code_blocks(SKILL_TEXT, "sh")[:-1])
    (
        plain,
        filtered,
        with_content,
        focused,
        first_slice,
        second_slice,
        captured,
        status,
        resumed,
        find_output,
        overview,
    ) = outputs
    assert len(plain["search"]["results"]) == 5
    assert {result["domain"] for result in filtered["search"]["results"]} == {"example.org"}
    assert ["harbour office" in page["text"] for page in with_content["search"]["contents"]] == [True] * 3
    assert "The differences came with the weather." in focused
    assert (
        first_slice["page"]["has_more"],
        first_slice["page"]["end"],
        second_slice["page"]["has_more"],
    ) == (True, 400, False)
    assert captured == status == resumed and captured["run"]["counts"]["new"] == 3
    assert len(find_output["results"]) == 3 and overview["runs"][0] == captured["run"]


def test_page_command_examples_run(lsearch, example_site):
    *_, extracted, _ = run_shell_examples(lsearch, extract_code_blocks(SKILL_TEXT, "sh")[-1:])
    assert extracted["records"] == [{"index": 0, "time": "Dover 06:12"}]
    assert (lsearch.cwd / "tides.png").read_bytes().startswith(b"\x89PNG")


def test_python_examples_in_agents_doc_run(lsearch, example_site):
    command = [sys.executable, "-P", "-c", "\n".join(extract_code_blocks(AGENTS_DOC_TEXT, "python"))]
    completed = subprocess.run(command, cwd=lsearch.cwd, env=lsearch.env, capture_output=True, text=True)
    assert (completed.returncode, completed.stderr) == (0, "")
    assert "The differences came with the weather." in completed.stdout and len(lsearch.read_sources()) == 3
