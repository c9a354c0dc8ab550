"""`doctor` and `worker.log`: broken dependencies, and the absence of private data."""

import json
import re
from pathlib import Path

import pytest

from fake_web import build_article, build_redirect

FAULTS = {
    "huey": "import huey; huey.Huey.dequeue = raise_error",
    "trafilatura": "import trafilatura; trafilatura.bare_extraction = raise_error",
    "missing trafilatura": "sys.modules['trafilatura'] = None",
    "missing pypdfium2": "sys.modules['pypdfium2'] = None",
    "missing sqlite_utils": "sys.modules['sqlite_utils'] = None",
    "missing rich": "sys.modules['rich.progress'] = None",
    "missing psutil": "sys.modules['psutil'] = None",
    "missing lxml": "sys.modules['lxml'] = None",
    "selectolax": "import selectolax.lexbor; selectolax.lexbor.LexborHTMLParser = raise_error",
    "command": "import click; click.Group.main = raise_error",
}


def inject_fault(command, name):
    """Break a dependency in every process that `command` starts."""
    directory = command.cwd / "fault"
    directory.mkdir()
    (directory / "sitecustomize.py").write_text(f"""import sys, warnings
warnings.simplefilter("ignore")
def raise_error(*_, **__):
    raise ValueError("injected " + "message" + "x" * 5000) from KeyError("injected " + "cause")
{FAULTS[name]}
""")
    command.env["PYTHONPATH"] = str(directory)


def test_doctor_passes_without_starting_worker(fresh_lsearch):
    assert fresh_lsearch.run_json("doctor")["worker"] == {"running": False, "pid": None}
    assert not (fresh_lsearch.state_directory / "lsearch.db").exists()


@pytest.mark.parametrize("fault", sorted(FAULTS.keys() - {"command"}))
def test_doctor_fails_on_broken_dependency(fresh_lsearch, fault):
    inject_fault(fresh_lsearch, fault)
    error = fresh_lsearch.run_expecting_error("doctor")
    assert (
        error["code"] == "installation_broken"
        and str(fresh_lsearch.state_directory / "worker.log") in error["message"]
    )
    expected = fault.removeprefix("missing ") if fault.startswith("missing") else "injected message"
    assert expected in (fresh_lsearch.state_directory / "worker.log").read_text()


@pytest.mark.parametrize("fault", ["huey", "trafilatura", "command"])
def test_internal_error_logs_message_and_cause(fresh_lsearch, web, chrome, fault):
    inject_fault(fresh_lsearch, fault)
    error = fresh_lsearch.run_expecting_error(
        "read", web.add_page("https://notes.test/", build_article(1)), "--cdp", chrome.port
    )
    assert (
        error["code"] == "internal_error"
        and str(fresh_lsearch.state_directory / "worker.log") in error["message"]
    )
    log = (fresh_lsearch.state_directory / "worker.log").read_text()
    assert "ValueError: injected message" in log and "KeyError: 'injected cause'" in log
    assert "x" * 1000 not in log


def test_debug_log_has_job_events_and_no_page_data(fresh_lsearch, web, chrome):
    url = web.add_page(
        "https://notes.test/PRIVATE", build_article("PRIVATE"), headers={"Set-Cookie": "a=PRIVATE"}
    )
    fresh_lsearch.read_page(url, "--cdp", chrome.port)
    log_path = fresh_lsearch.state_directory / "worker.log"
    assert "DEBUG" not in log_path.read_text()
    run = fresh_lsearch.run_capture([url], "--cdp", chrome.port, LOCAL_SEARCH_LOG_LEVEL="debug")
    log = log_path.read_text()
    assert re.search(
        rf"Job (\d+) started: queue=batch run={run['id']} .*\n.*Job \1 finished: .*duration_ms=\d+", log
    )
    assert "PRIVATE" not in log
    error = fresh_lsearch.run_expecting_error("read", url, LOCAL_SEARCH_LOG_LEVEL="loud")
    assert error["message"].startswith("LOCAL_SEARCH_LOG_LEVEL must be one of debug")


def test_wiki_record_omits_home_directory(fresh_lsearch, web, chrome):
    inject_fault(fresh_lsearch, "trafilatura")
    fresh_lsearch.env["HOME"] = str(fresh_lsearch.state_directory.parent)
    fresh_lsearch.run_capture(
        [web.add_page("https://notes.test/", build_article(1))], "--cdp", chrome.port, expected_status=3
    )
    assert fresh_lsearch.read_records()[0]["error"]["message"].endswith(" ~/state/worker.log")


def test_live_report_reads_pages_and_has_no_private_data(fresh_lsearch, web, chrome):
    web.add_page("https://en.wikipedia.org/wiki/Tide", build_article("Moon PRIVATE"))
    web.add_page("https://docs.python.org/3/library/json.html", build_article("another subject"))
    web.add_route("https://www.rfc-editor.org/*", build_redirect("https://sso.private.test/in?token=PRIVATE"))
    web.add_page("https://searx.private.test/*", "Forbidden", 403)
    web.engines.bing.mode = "blocked"
    fresh_lsearch.run_json("connect", chrome.port)
    report = fresh_lsearch.run_json("doctor", "--live", SEARXNG_BASE_URL="https://searx.private.test/PRIVATE")
    assert {page["kind"]: page["status"] for page in report["pages"]} == {
        "html": "ok",
        "rendered": "unexpected_text",
        "text": "http_error",
        "pdf": "http_error",
    }
    assert "message" in report["engines"][-1] and report["endpoints"] and report["system"]["chrome"]
    assert report.keys() >= fresh_lsearch.run_json("doctor").keys()
    text = json.dumps(report).lower()
    private_values = ["private", "devtools/browser", fresh_lsearch.cwd.parent.name, str(Path.home())]
    private_values.append(fresh_lsearch.env["LOCAL_SEARCH_CHROME"])
    assert [value for value in private_values if value.lower() in text] == []
