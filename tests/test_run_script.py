"""How `./run` selects a Python interpreter."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_script(tmp_path):
    """Runs a copy of the script with only the given fake interpreters, by name and shell code, on PATH."""
    (tmp_path / ".ci").mkdir()
    (tmp_path / "bin").mkdir()
    for name in ("run", "pyproject.toml", ".ci/constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("cat", "cksum", "dirname", "grep", "rm", "tr"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))

    def run_with_interpreters(interpreters):
        for name, code in interpreters.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#!/bin/sh\n{code}\n")
            path.chmod(0o755)
        environment = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path)}
        return subprocess.run([tmp_path / "run", "doctor"], env=environment, capture_output=True, text=True)

    return run_with_interpreters


def test_missing_python_prints_install_commands(run_script):
    process = run_script({"bin/python3": "exit 1"})
    assert (process.returncode, process.stdout) == (1, "")
    assert "uv python install 3.15" in process.stderr


def test_missing_venv_module_names_package(run_script):
    process = run_script({"bin/python3.15": '[ "$2" != "import ensurepip" ]'})
    assert process.returncode == 1 and "python3.15-venv" in process.stderr


@pytest.mark.parametrize("interpreter", ["bin/python3.15", "bin/python3", ".local/bin/python3.15"])
def test_outdated_virtual_environment_is_recreated(run_script, interpreter):
    process = run_script({".venv/bin/python": "exit 1", interpreter: '[ "$1" = -c ] || echo "$*"'})
    assert process.stderr.startswith("-m venv --clear ")


def test_stamp_of_another_revision_forces_reinstall(run_script, tmp_path):
    interpreters = {".venv/bin/python": "exit 0", ".venv/bin/lsearch": "exit 0"}
    assert ["Installing" in run_script(interpreters).stderr for _ in range(2)] == [True, False]
    (tmp_path / ".venv/installed-1-2").touch()
    assert ["Installing" in run_script(interpreters).stderr for _ in range(2)] == [True, False]


def test_failed_ocr_data_installation_is_attempted_once_and_is_not_fatal(run_script, tmp_path):
    (tmp_path / "bin/sh").symlink_to(shutil.which("sh"))
    programs = {
        ".venv/bin/python": 'case "$*" in *find_language_data*) exit 1 ;; esac',
        ".venv/bin/lsearch": "echo started",
        "bin/id": "echo 0",
        "bin/apt-get": "exit 100",
    }
    first, second = run_script(programs), run_script(programs)
    assert (first.returncode, first.stdout) == (0, "started\n") and "tesseract-ocr-eng" in first.stderr
    assert (second.stdout, second.stderr) == ("started\n", "")


def test_failed_chrome_installation_is_fatal(run_script):
    programs = {
        ".venv/bin/python": 'case "$*" in *find_chrome*) exit 1 ;; esac',
        ".venv/bin/lsearch": "echo started",
    }
    process = run_script(programs)
    assert (process.returncode, process.stdout) == (1, "") and "Chromium is missing" in process.stderr
