"""The worker replaces failed extraction processes, restarts after a source change, and limits its cache."""

import random
import shutil
from pathlib import Path

import lsearch.pipeline
import pytest

from fake_web import build_article
from harness import is_alive, wait_until

FAILING_SPAWN = """import errno, os
def fail_spawn(event, arguments):
    if event == "subprocess.Popen" and "extraction" in str(arguments[1]) and os.path.exists({marker!r}):
        raise OSError(errno.{name}, os.strerror(errno.{name}))
sys.addaudithook(fail_spawn)"""


def find_extraction_processes(runner):
    children = filter(is_alive, runner.get_worker_process().children())
    return [child for child in children if "lsearch.workers.extraction.process" in child.cmdline()]


@pytest.mark.parametrize("errno_name", ["EMFILE", "ENOMEM"])
def test_spawn_failure_is_reported_and_retried(fresh_lsearch, web, chrome, tmp_path, errno_name):
    url, marker = web.add_page("https://notes.test/", build_article("NOTES")), tmp_path / "fail"
    fresh_lsearch.env |= fresh_lsearch.write_sitecustomize(
        FAILING_SPAWN.format(marker=str(marker), name=errno_name)
    )
    fresh_lsearch.run_json("connect", chrome.port)
    for _ in range(2):  # The first start, then a replacement.
        marker.touch()
        for child in find_extraction_processes(fresh_lsearch):
            child.kill()
        wait_until(lambda: not find_extraction_processes(fresh_lsearch))
        error = fresh_lsearch.run_expecting_error("read", url, "--no-cache")
        assert error["code"] == "extraction_failed" and "could not start" in error["message"]
        marker.unlink()
        assert "NOTES" in fresh_lsearch.read_page(url, "--no-cache")["text"]


def test_stopped_extraction_process_is_replaced(fresh_lsearch, web, chrome):
    url = web.add_page("https://notes.test/", build_article("NOTES"))
    fresh_lsearch.run_json("connect", chrome.port)
    fresh_lsearch.read_page(url)
    children = find_extraction_processes(fresh_lsearch)
    for child in children:
        child.suspend()
    error = fresh_lsearch.run_expecting_error("read", url, "--no-cache", "--timeout", 60_000)
    assert error["code"] == "extraction_failed" and "no progress" in error["message"]
    survivors = list(filter(is_alive, children))
    assert len(survivors) == len(children) - 1
    for child in survivors:
        child.resume()
    for _ in children:
        assert "NOTES" in fresh_lsearch.read_page(url, "--no-cache")["text"]


def test_worker_restarts_after_source_change(fresh_lsearch, web, chrome, tmp_path):
    root = tmp_path / "checkout/lsearch"
    for package in ("cdp", "pipeline", "workers"):
        shutil.copytree(Path(lsearch.pipeline.__file__).parents[1] / package, root / package)
    (root / "__init__.py").touch()
    fresh_lsearch.env["PYTHONPATH"] = str(root.parent)
    fresh_lsearch.run_json("connect", chrome.port)

    def get_serving_pid():
        fresh_lsearch.run_json("tabs", "list")
        return fresh_lsearch.run_json("worker", "status")["worker"]["pid"]

    pids = [get_serving_pid()]
    (root / "workers/server.py").touch()
    (root / "workers/.#server.py").symlink_to("an editor's lock")
    assert get_serving_pid() == pids[0]
    for path in (root / "workers/server.py", next(root.glob("cdp/scripts/*.js")), root / "pipeline/added.py"):
        with path.open("a") as file:
            file.write("\n")
        pids.append(get_serving_pid())
    assert len(set(pids)) == 4


def test_cache_limit_keeps_page_that_is_read_in_slices(fresh_lsearch, web, chrome):
    max_bytes = 4 << 20
    fresh_lsearch.env |= fresh_lsearch.write_sitecustomize(
        f"from lsearch.pipeline.config import defaults\ndefaults.MAX_CACHE_BYTES = {max_bytes}"
    )
    fresh_lsearch.run_json("connect", chrome.port)
    first_url, *other_urls = (
        web.add_page(
            f"https://large.test/{seed}",
            random.Random(seed).randbytes(1 << 20).hex("\n", 30),
            content_type="text/plain",
        )
        for seed in range(8)
    )
    fresh_lsearch.read_page(first_url, "--max-chars", 100)
    for index, url in enumerate(other_urls, 1):
        fresh_lsearch.read_page(url, "--max-chars", 100)
        assert fresh_lsearch.read_page(first_url, "--start", 100 * index, "--max-chars", 100)["cached"]
    assert len(web.get_requests(first_url)) == 1
    fresh_lsearch.run_json("worker", "stop")
    assert (fresh_lsearch.state_directory / "lsearch.db").stat().st_size < max_bytes
