"""Run a capture while killing its processes at random, then audit its output and leaked resources."""

import json
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from fake_web import build_article
from harness import find_processes, is_alive, wait_until

KILL_TARGETS = ("command", "worker", "extractor", "chrome")
_STALL_TIMEOUT_SECONDS = 120
_SCRIPTED_PAGE_TEMPLATE = "<div id=root></div><script>root.innerHTML = {}</script>"


def run_with_faults(lsearch, web, *, pages, kills, seed):
    """Capture `pages` pages with `kills` kills, running `resume` as a user would. Every 20th page needs rendering."""
    rng = random.Random(seed)
    urls = [f"https://site{n % 97}.test/page/{n}" for n in range(pages)]
    for n, url in enumerate(urls):
        page = build_article(f"MARK-{n}-END", title=f"Page {n}")
        web.add_page(
            url,
            page if n % 20 else _SCRIPTED_PAGE_TEMPLATE.format(json.dumps(page)),
            delay=rng.uniform(0.02, 0.15),
        )
    (lsearch.cwd / "urls.txt").write_text("\n".join(urls))
    lsearch.env["TMPDIR"] = tempfile.mkdtemp(prefix="lsearch-")  # Short: it holds a Chrome socket.

    kill_counts, run = inject_kills(lsearch, ("capture", "urls.txt", "--managed"), pages, kills, rng)
    return {"kills": kill_counts, **_audit_run(lsearch, urls, run)}


def inject_kills(lsearch, arguments, pages, kills, rng):
    """Run the capture command `arguments` of about `pages` pages. Return the kills by target, and the finished run."""
    kill_targets = [KILL_TARGETS[n % len(KILL_TARGETS)] for n in range(kills)]
    rng.shuffle(kill_targets)
    kill_thresholds = sorted(rng.sample(range(1, int(pages * 0.7)), kills))
    kill_counts = Counter()
    command = lsearch.start_command(*arguments)
    for kill_target, threshold in zip(kill_targets, kill_thresholds, strict=True):
        deadline = time.monotonic() + _STALL_TIMEOUT_SECONDS
        while True:
            assert time.monotonic() < deadline, (
                f"the run made no progress in {_STALL_TIMEOUT_SECONDS} s: {lsearch.run_command('status').stdout}"
            )
            if command.poll() is not None:
                assert _count_stored_pages(lsearch) < pages, "the run finished before all kills were injected"
                command.communicate()
                command = lsearch.start_command("resume")
            time.sleep(rng.uniform(0, 0.05))
            if _count_stored_pages(lsearch) >= threshold and _kill_process(
                lsearch, command, kill_target, rng
            ):
                kill_counts[kill_target] += 1
                break
    command.communicate()
    run = wait_until(
        lambda: (completed := lsearch.run_command("resume", timeout=900)).returncode == 0 and completed, 900
    )
    return dict(kill_counts), json.loads(run.stdout)["run"]


def _count_stored_pages(lsearch):
    log_path = lsearch.wiki_directory / "_captures.jsonl"
    return log_path.read_bytes().count(b'"new"') if log_path.exists() else 0


def _kill_process(lsearch, command, kill_target, rng):
    with suppress(psutil.Error):
        workers = find_processes(f"lsearch.workers {lsearch.state_directory}")
        children = [child for worker in workers for child in worker.children()]
        browsers = find_processes(f"--user-data-dir={lsearch.state_directory}")
        candidates = {
            "command": [psutil.Process(command.pid)],
            "worker": workers,
            "extractor": [
                child for child in children if "lsearch.workers.extraction.process" in child.cmdline()
            ],
            "chrome": [process for process in browsers if "--type=" not in " ".join(process.cmdline())],
        }[kill_target]
        if candidates := list(filter(is_alive, candidates)):
            rng.choice(candidates).kill()
            return True
    return False


def _audit_run(lsearch, urls, run):
    verified = lsearch.run_command("verify", run["receipt"]).returncode == 0
    leaked_processes = find_processes(f"--user-data-dir={lsearch.state_directory}")
    lsearch.create_client().stop_worker()
    time.sleep(0.5)
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("TMPDIR") == lsearch.env["TMPDIR"] and is_alive(process):
            leaked_processes.append(process)
    temporary_directory = Path(lsearch.env.pop("TMPDIR"))
    unexpected_files = [
        path
        for path in lsearch.wiki_directory.iterdir()
        if not re.fullmatch(r"[^.].*\.md|_captures.jsonl|_receipts|.gitattributes", path.name)
    ]
    leaked_resources = [
        *map(str, leaked_processes),
        *map(str, temporary_directory.iterdir()),
        *map(str, unexpected_files),
    ]
    with suppress(OSError):
        temporary_directory.rmdir()

    sources = lsearch.read_sources().values()
    file_counts = Counter(front_matter["source"] for front_matter, _ in sources)
    record_counts = Counter(record["url"] for record in lsearch.read_records() if record["path"])
    index_by_url = {url: n for n, url in enumerate(urls)}
    return {
        "lost": sum(not file_counts[url] or not record_counts[url] for url in urls),
        "doubled": sum(file_counts[url] > 1 or record_counts[url] > 1 for url in urls),
        "misplaced": sum(
            f"MARK-{index_by_url.get(front_matter['source'])}-END" not in body
            for front_matter, body in sources
        ),
        "left_behind": leaked_resources,
        "verified": verified,
    }
