"""Clients for `lsearch serve` and `lsearch mcp`, shared by the tests and the benchmarks."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

lazy from mcp import Client, StdioServerParameters

from fake_web.pages import build_document
from harness import LSEARCH_EXECUTABLE


class HttpServerProcess:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.startup_info = json.loads(line)
        self.url, token_file = self.startup_info["url"], self.startup_info["token_file"]
        self.port = int(self.url.rpartition(":")[2])
        self.token = token_file and Path(token_file).read_text()

    def send_request(self, path, body=None, *headers, token=...):
        """Return the status code and JSON body of the curl response. The method is POST if `body` is given."""
        token = self.token if token is ... else token
        command = [
            "curl",
            "-q",
            "-sSg",
            "--noproxy",
            "*",
            "-m",
            "60",
            "-w",
            "\n%{http_code}",
            self.url + path,
        ]
        for header in (*headers, *[f"Authorization: Bearer {token}"] * bool(token)):
            command += ["-H", header]
        if body is not None:
            command += ["--data-binary", "@-"]
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        stdout = subprocess.run(command, input=body, capture_output=True, check=True).stdout
        response, _, status = stdout.rpartition(b"\n")
        return int(status), json.loads(response)

    def request_json(self, path, body=None):
        status, response = self.send_request(path, body)
        assert status == 200, response
        return response


@contextmanager
def run_http_server(lsearch, *options, **env):
    with lsearch.start_command("serve", "--port", 0, *options, **env) as process:
        try:
            yield HttpServerProcess(process)
        finally:
            process.terminate()


def create_mcp_client(lsearch, *options):
    """Return an MCP SDK client, which starts the server when its context is entered."""
    arguments = ["mcp", *map(str, options)]
    return Client(
        StdioServerParameters(command=LSEARCH_EXECUTABLE, args=arguments, env=lsearch.env, cwd=lsearch.cwd)
    )


def build_long_article(min_chars):
    """Return an HTML page and its paragraphs, which are unique and use UTF-8 characters of 1 to 4 bytes."""
    sentence = (
        "Entry {}: the gauge at the harbour café read high water, or 満潮 🌊, as the tables had promised. "
    )
    paragraph_count = min_chars // (4 * len(sentence)) + 1
    paragraphs = [
        "".join(sentence.format(f"{n}.{k}") for k in range(4)).strip() for n in range(paragraph_count)
    ]
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return build_document("The tide ledger", f"<main><article>{body}</article></main>"), paragraphs
