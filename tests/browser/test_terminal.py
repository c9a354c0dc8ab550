"""Terminal output: tables, the progress bar, and removal of escape sequences from page content."""

import json
import os
import pty
import subprocess
from contextlib import suppress

from fake_web import build_article
from harness import LSEARCH_EXECUTABLE


def run_with_pty(lsearch, stream, *arguments, **env):
    """Run lsearch with `stream` attached to a pty. Return the pty output and the other stream's output."""
    master_fd, slave_fd = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: slave_fd}
    env = lsearch.env | {"TERM": "xterm", "COLUMNS": "50"} | env
    with subprocess.Popen(
        [LSEARCH_EXECUTABLE, *arguments], cwd=lsearch.cwd, env=env, text=True, **streams
    ) as process:
        os.close(slave_fd)
        terminal_output = b""
        with open(master_fd, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                terminal_output += chunk
        return terminal_output.decode().replace("\r\n", "\n"), (process.stdout or process.stderr).read()


def test_terminal_output_is_hyperlinked_table_unless_plain_or_json(lsearch, web):
    web.engines.google.get_results = lambda _: [
        ("Tide \x1b[2Jgauge", "https://a.test/", "Tide gauge notes. " * 6)
    ]
    terminal_output, stderr = run_with_pty(lsearch, "stdout", "tide", "gauge")
    assert (
        "\x1b]8;;https://a.test/\x1b\\" in terminal_output and "\x1b[2J" not in terminal_output and not stderr
    )
    plain_output, _ = run_with_pty(lsearch, "stdout", "tide", "gauge", LOCAL_SEARCH_PLAIN="1")
    assert "\x1b" not in plain_output and max(map(len, plain_output.splitlines())) <= 50
    assert plain_output.startswith(" 1  Tide") and plain_output.endswith("1 result from google, cached\n")
    assert json.loads(run_with_pty(lsearch, "stdout", "tide", "gauge", "--json")[0])["ok"]


def test_capture_shows_progress_on_stderr_and_find_lists_source(lsearch, web):
    (lsearch.cwd / "urls.txt").write_text(web.add_page("https://notes.test/", build_article("zebrafish")))
    terminal_output, stdout = run_with_pty(lsearch, "stderr", "capture", "urls.txt")
    assert (
        "1/1" in terminal_output
        and "1 new" in terminal_output
        and json.loads(stdout)["run"]["state"] == "done"
    )
    find_output, _ = run_with_pty(
        lsearch, "stdout", "find", "zebrafish", "--out", "raw/lsearch", LOCAL_SEARCH_PLAIN="1"
    )
    assert find_output.startswith(" 1  Notes from the harbour\n    https://notes.test/\n")
    assert next(iter(lsearch.read_sources())) in find_output
