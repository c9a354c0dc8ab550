"""Project rules: import direction, modules loaded by the CLI, and documentation coverage."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import click
import pytest
from lsearch.pipeline.cli.root import root_command
from lsearch.pipeline.errors import ErrorCode

from harness import LSEARCH_EXECUTABLE

ROOT = Path(__file__).parents[1]
MARKDOWN_PATHS = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
DOCS_TEXT = "\n".join(page.read_text() for page in ROOT.glob("docs/*.md"))
LAYERS = ["cdp", "pipeline", "workers"]
SOURCE_PATHS = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
PACKAGES = [path.parent.relative_to(ROOT) for path in SOURCE_PATHS if path.name == "__init__.py"]


def iter_imported_paths(path):
    """Yield each name that the module imports from lsearch, as a path relative to the repository."""
    package = ".".join(["lsearch", *path.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            module = getattr(node, "module", None) or ""
            base = resolve_name("." * getattr(node, "level", 0) + module, package)
            for alias in node.names:
                for name in re.findall(r"^\.?lsearch\.(.+)", f"{base}.{alias.name}"):
                    yield Path(*name.split("."))


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_imports_only_itself_and_lower_layers(layer):
    paths = (ROOT / layer).rglob("*.py")
    imported_layers = {imported.parts[0] for path in paths for imported in iter_imported_paths(path)}
    assert imported_layers == set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("package", sorted(PACKAGES), ids=str)
def test_members_of_package_have_no_import_cycle(package):
    dependencies = defaultdict(set)
    for path in (ROOT / package).rglob("*.py"):
        member = path.relative_to(ROOT / package).with_suffix("").parts[0]
        siblings = (name for name in iter_imported_paths(path) if name.is_relative_to(package))
        dependencies[member] |= {name.relative_to(package).parts[0] for name in siblings} - {member}
    assert set(dependencies) <= set(TopologicalSorter(dependencies).static_order())


@pytest.mark.parametrize("layer", LAYERS)
def test_layer_has_at_most_ten_top_level_modules(layer):
    assert len(list((ROOT / layer).glob("*.py"))) <= 10


def test_only_storage_and_migrations_use_message_table():
    users = {
        path.name
        for path in SOURCE_PATHS
        if re.search(r"(FROM|INTO|UPDATE|TABLE) message\b", path.read_text())
    }
    assert users == {"queue_storage.py", "migrations.py"}


def test_search_command_imports_no_dependency_except_click():
    code = """import sys
before = set(sys.modules)
import lsearch.pipeline.cli.search
print(*{name.partition(".")[0] for name in set(sys.modules) - before})"""
    loaded_modules = set(subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split())
    assert loaded_modules - sys.stdlib_module_names <= {"click", "lsearch"}
    assert not loaded_modules & {"asyncio", "sqlite3", "logging", "subprocess"}


def iter_commands(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from iter_commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def test_docs_cover_every_command_and_option():
    commands_by_name = dict(iter_commands(root_command))
    assert [name for name in commands_by_name if not re.search(rf"(`|lsearch ){name}\b", DOCS_TEXT)] == []
    visible_options = [
        p for c in commands_by_name.values() for p in c.params if isinstance(p, click.Option) and not p.hidden
    ]
    assert {option.opts[0] for option in visible_options} - set(re.findall(r"--[\w-]+", DOCS_TEXT)) == set()


def test_docs_cover_every_error_code():
    public_codes = set(ErrorCode) - {ErrorCode.WORKER_RESTARTING}
    assert {code for code in public_codes if f"`{code}`" not in DOCS_TEXT} == set()


def test_cdp_error_codes_are_members_of_error_code():
    source = "".join(path.read_text() for path in (ROOT / "cdp").rglob("*.py"))
    codes = set(re.findall(r'(?:ChromeError|__init__)\(\s*"(\w+)"', source))
    assert codes and codes <= set(ErrorCode)


@pytest.mark.parametrize("markdown_path", MARKDOWN_PATHS, ids=lambda markdown_path: markdown_path.name)
def test_relative_markdown_links_resolve(markdown_path):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", markdown_path.read_text())
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (markdown_path.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("partial_input", "expected_completion"),
    [("cap", "capture"), ("search --sin", "--since"), ("read --render al", "always"), ("policy bl", "block")],
)
def test_bash_completion_completes_commands_and_options(partial_input, expected_completion):
    completion_env = {"COMP_WORDS": f"lsearch {partial_input}", "COMP_CWORD": str(len(partial_input.split()))}
    stdout = subprocess.check_output(
        [LSEARCH_EXECUTABLE], env={"_LSEARCH_COMPLETE": "bash_complete", **completion_env}, text=True
    )
    assert stdout == f"plain,{expected_completion}\n"
