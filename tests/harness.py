"""Drivers for the installed `lsearch` executable and a real Chromium, shared by the tests and the benchmarks."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml
from lsearch.pipeline import Client
from lsearch.pipeline.config.os_compat import DESKTOP_VARIABLES
from websockets.sync.client import connect

LSEARCH_EXECUTABLE = str(Path(sys.executable).with_name("lsearch"))
_NO_PROXY_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# `pytest &` in a script ignores SIGINT, and the commands that tests interrupt would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


def wait_until(condition, timeout=20):
    """Poll `condition()` for up to `timeout` seconds and return its first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition is still false after the timeout of {timeout} s"
        time.sleep(0.02)
    return value


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def suspend_process(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def find_processes(cmdline_substring):
    processes = psutil.process_iter(["cmdline"])
    return [
        process
        for process in processes
        if cmdline_substring in " ".join(process.info["cmdline"] or ()) and is_alive(process)
    ]


class LsearchRunner:
    """Runs the `lsearch` executable with its own state directory and working directory."""

    def __init__(self, directory, chrome_executable, executable=LSEARCH_EXECUTABLE):
        self.executable = str(executable)
        self.state_directory, self.cwd = Path(directory, "state"), Path(directory, "project")
        self.cwd.mkdir(parents=True)
        self.wiki_directory = self.cwd / "raw/lsearch"
        # lsearch looks for a desktop session in the runtime directory, so an empty one hides the real session.
        self.runtime_directory = Path(directory, "runtime")
        self.runtime_directory.mkdir(mode=0o700, exist_ok=True)
        # Without cached bytecode, each process would compile its modules again, which no installation does.
        excluded_prefixes = ("LOCAL_SEARCH_", "SEARXNG_", "NO_COLOR", "PYTHONDONTWRITE", *DESKTOP_VARIABLES)
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
        } | {
            "LOCAL_SEARCH_CONFIG_DIR": str(self.state_directory),
            "LOCAL_SEARCH_CHROME": str(chrome_executable),
            "LOCAL_SEARCH_ENGINE_INTERVAL": "0",
            "LOCAL_SEARCH_HOST_INTERVAL": "0",
            "XDG_RUNTIME_DIR": str(self.runtime_directory),
        }

    def start_command(self, *arguments, **env):
        pipe = subprocess.PIPE
        command = [self.executable, *map(str, arguments)]
        return subprocess.Popen(
            command, cwd=self.cwd, env=self.env | env, text=True, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def run_command(self, *arguments, stdin="", timeout=120, **env):
        with self.start_command(*arguments, **env) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run_json(self, *arguments, expected_status=0, **run_options):
        """Return the command's parsed stdout. Assert that it exits with `expected_status` and that stderr is empty."""
        completed = self.run_command(*arguments, **run_options)
        assert (completed.returncode, completed.stderr) == (expected_status, ""), (
            completed.returncode,
            completed.stdout,
            completed.stderr,
        )
        return json.loads(completed.stdout)

    def run_expecting_error(self, *arguments, **run_options):
        completed = self.run_command(*arguments, **run_options)
        assert (completed.returncode, completed.stdout) == (1, ""), (
            completed.returncode,
            completed.stdout,
            completed.stderr,
        )
        return json.loads(completed.stderr)["error"]

    def read_page(self, url, *options):
        return self.run_json("read", url, "--json", *options)["page"]

    def run_capture(self, lines, *options, **run_options):
        return self.run_json("capture", "-", *options, stdin="\n".join(lines), **run_options)["run"]

    def create_client(self, **options):
        client = Client(self.state_directory, browser_path=self.env["LOCAL_SEARCH_CHROME"], **options)
        client.options.env = {
            name: self.env[name]
            for name in (
                "PATH",
                "LOCAL_SEARCH_ENGINE_INTERVAL",
                "LOCAL_SEARCH_HOST_INTERVAL",
            )
        } | {"XDG_RUNTIME_DIR": str(self.runtime_directory)}
        return client

    def write_sitecustomize(self, source):
        """Return the variables with which every process runs `source`. It may call `deny()` to raise EPERM."""
        directory = self.cwd / "sitecustomize"
        directory.mkdir(exist_ok=True)
        prelude = 'def deny(*_, **__):\n    raise PermissionError(1, "Operation not permitted")\n'
        (directory / "sitecustomize.py").write_text(f"import socket, sys\n{prelude}{source}\n")
        return {"PYTHONPATH": str(directory)}

    def read_records(self):
        log_path = self.wiki_directory / "_captures.jsonl"
        return (
            [json.loads(line) for line in log_path.read_text().split("\n")[:-1]] if log_path.exists() else []
        )

    def read_sources(self):
        """Return the front matter and body of each Markdown file, keyed by file name."""
        parts = {path.name: path.read_text().split("---\n", 2) for path in self.wiki_directory.glob("*.md")}
        return {name: (yaml.safe_load(front_matter), body) for name, (_, front_matter, body) in parts.items()}

    def get_worker_process(self):
        """Return the worker process, or None if no worker is running."""
        pid = self.create_client().get_worker_status()["pid"]
        return pid and psutil.Process(pid)

    def close(self):
        self.create_client().stop_worker()
        if find_processes(f"--user-data-dir={self.state_directory}"):
            self.run_json("cleanup", "--kill", "--force")


def simulate_accounts(lsearch, *accounts):
    """Return the variables with which the machine has only `accounts`, each a uid and a shell, besides the user's."""
    entries = [("user", "x", uid, uid, "", "/", shell) for uid, shell in accounts]
    return lsearch.write_sitecustomize(
        f"import pwd\npwd.getpwall = lambda: list(map(pwd.struct_passwd, {entries}))"
    )


class Chrome:
    """A Chromium process that lsearch did not launch, like the user's own browser."""

    def __init__(self, executable, user_data_directory, *flags, display=None, debugging=True, port=0):
        self.user_data_directory = Path(user_data_directory)
        port_file = self.user_data_directory / "DevToolsActivePort"
        port_file.unlink(missing_ok=True)
        command = [str(executable), f"--user-data-dir={user_data_directory}", "--no-first-run"]
        command += [f"--remote-debugging-port={port}"] * debugging + ["--headless"] * (display is None)
        command += ["--no-sandbox"] * (os.geteuid() == 0)
        devnull = subprocess.DEVNULL
        env = {name: value for name, value in os.environ.items() if name not in DESKTOP_VARIABLES}
        env |= {"DISPLAY": display} if display else {}
        self.process = subprocess.Popen(
            [*command, *flags, "about:blank"], stdout=devnull, stderr=devnull, env=env
        )
        self.port = port or int(
            wait_until(lambda: port_file.exists() and port_file.read_text().split(), 60)[0]
        )
        if debugging:
            wait_until(self._is_ready, 60)

    def _is_ready(self):
        with suppress(OSError):
            return self.list_tabs()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.Error):
            descendants = psutil.Process(self.process.pid).children(recursive=True)
            self.process.terminate()
            psutil.wait_procs(descendants, 10)
        self.process.wait()

    def close_gracefully(self):
        """Exit as from the menu, which flushes the profile's databases. SIGTERM does not."""
        endpoint = json.loads(self.request_devtools("/json/version"))["webSocketDebuggerUrl"]
        with connect(endpoint, proxy=None) as socket:
            socket.send(json.dumps({"id": 1, "method": "Browser.close"}))
            self.process.wait(30)

    def request_devtools(self, path, method="GET"):
        with _NO_PROXY_OPENER.open(
            urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", method=method)
        ) as response:
            return response.read()

    def list_tabs(self):
        """Return the URL of each tab, keyed by target id."""
        return {
            tab["id"]: tab["url"]
            for tab in json.loads(self.request_devtools("/json/list"))
            if tab["type"] == "page"
        }

    @contextmanager
    def open_user_tab(self, url):
        """Open `url` in a foreground tab and yield a function that evaluates an expression in it."""
        tab = json.loads(self.request_devtools(f"/json/new?{url}", "PUT"))
        with connect(tab["webSocketDebuggerUrl"], proxy=None) as socket:

            def evaluate_expression(expression):
                params = {"expression": expression, "returnByValue": True, "userGesture": True}
                socket.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": params}))
                return json.loads(socket.recv(20)).get("result", {}).get("result", {}).get("value")

            evaluate_expression.id = tab["id"]
            wait_until(lambda: evaluate_expression("location.href + document.readyState") == f"{url}complete")
            try:
                yield evaluate_expression
            finally:
                self.request_devtools(f"/json/close/{tab['id']}")
                wait_until(lambda: tab["id"] not in self.list_tabs())


@contextmanager
def start_virtual_display(*arguments):
    """Start Xvfb and yield its DISPLAY value."""
    command = ["Xvfb", *arguments, "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
