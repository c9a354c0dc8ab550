"""The main job from a user's installation: outside the checkout, with no constraints file and no compiler."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness import LsearchRunner

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run_installer(*command, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_CONSTRAINT")}
    subprocess.run(command, env=inherited | variables, cwd="/", check=True)


def install_with_pip(requirement, directory):
    run_installer(sys.executable, "-m", "venv", directory)
    run_installer(directory / "bin/pip", "install", "--quiet", "--only-binary", ":all:", requirement)


def install_with_uv_tool(requirement, directory):
    run_installer(
        *(UV, "tool", "install", "--quiet", "--python", sys.executable, requirement),
        UV_TOOL_DIR=str(directory / "tools"),
        UV_TOOL_BIN_DIR=str(directory / "bin"),
    )


@pytest.fixture(scope="module", params=["wheel", "git"])
def requirement(request, tmp_path_factory):
    if request.param == "git":
        return f"git+{ROOT.as_uri()}"
    output_directory = tmp_path_factory.mktemp("dist")
    run_installer(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", output_directory, ROOT)
    return next(output_directory.glob("*.whl"))


@pytest.mark.parametrize("install", [install_with_pip, install_with_uv_tool])
def test_installed_command_runs_main_job(install, requirement, web, chrome_executable, tmp_path):
    install(requirement, tmp_path / "installation")
    with closing(
        LsearchRunner(tmp_path, chrome_executable, tmp_path / "installation/bin/lsearch")
    ) as installed:
        assert installed.run_json("doctor")["ok"]
        (installed.cwd / "queries.txt").write_text("tide gauge\nharbour pilots\n")
        run = installed.run_json("capture", "queries.txt", "--managed")["run"]
        assert (run["state"], run["counts"]["new"], len(installed.read_sources())) == ("done", 6, 6)
        assert installed.run_json("verify", run["receipt"])["ok"]
        search = installed.run_json("search", "lighthouse", "--limit", 2, "--with-content", "--managed")[
            "search"
        ]
        assert ["harbour office" in page["text"] for page in search["contents"]] == [True, True]
        assert installed.get_worker_process().cmdline()[0].startswith(str(tmp_path))
