"""Capture runs: provenance, counts, retries, pauses and recapture."""

import json
import shutil
import signal
import tracemalloc
from importlib.resources import files
from pathlib import Path

import jsonschema
from lsearch.pipeline.wiki.receipt import write_receipt
from lsearch.pipeline.wiki.writer import WikiWriter

from fake_web import HANG, RESET, Response, build_article, build_redirect
from harness import wait_until


def get_nonzero_counts(run):
    assert sum(run["counts"].values()) == 2 * run["counts"]["total"]
    return {name: count for name, count in run["counts"].items() if count and name != "total"}


def respond_in_sequence(*responses):
    """Return a handler that serves `responses` in order and then repeats the last one."""
    remaining = list(responses)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def load_schema(name):
    return json.loads((files("lsearch.pipeline.wiki") / "schemas" / f"{name}.json").read_text())


def test_queries_urls_and_result_ids_become_sources_with_provenance(lsearch, web, chrome):
    result = lsearch.run_json("search", "harbour pilots", "--engine", "bing")["search"]["results"][4]
    direct_url = web.add_page("https://direct.test/page", build_article("DIRECT"))
    (lsearch.cwd / "queries.txt").write_text(
        f"# Tides\n\n- tide gauge\ntide gauge\n{direct_url}\n{result['result_id']}\n"
    )
    initial_tabs = set(chrome.list_tabs())
    run = lsearch.run_json("capture", "queries.txt", "--limit", 2, "--connector", "my.connector")["run"]

    assert (run["state"], get_nonzero_counts(run), run["out"]) == (
        "done",
        {"new": 4},
        str(lsearch.wiki_directory),
    )
    assert set(chrome.list_tabs()) <= initial_tabs
    sources = lsearch.read_sources().values()
    result_urls = [url for _, url, _ in web.engines.get_default_results("tide gauge")]
    assert {
        front_matter["source"]: (front_matter["query"], front_matter.get("engine"), front_matter.get("rank"))
        for front_matter, _ in sources
    } == {
        result_urls[0]: ("tide gauge", "google", 1),
        result_urls[1]: ("tide gauge", "google", 2),
        direct_url: (None, None, None),
        result["url"]: ("harbour pilots", "bing", 5),
    }
    for front_matter, body in sources:
        assert (front_matter["connector"], front_matter["run_id"], front_matter["rendered"]) == (
            "my.connector",
            run["id"],
            False,
        )
        assert front_matter["excerpt"] in body
        jsonschema.validate(front_matter, load_schema("capture"))
    for record in lsearch.read_records():
        jsonschema.validate(record, load_schema("record"))
    receipt = json.loads(Path(run["receipt"]).read_text())
    jsonschema.validate(receipt, load_schema("receipt"))
    assert [line["line"] for line in receipt["lines"]] == [3, 5, 6]
    assert receipt["teardown"]["tabs_left"] == 0 < receipt["teardown"]["tabs_opened"]
    assert lsearch.run_json("verify", run["receipt"])["ok"]
    assert lsearch.run_json("status", run["id"])["run"] == run


def test_page_failures_are_isolated_and_counted(lsearch, web):
    valid_urls = [web.add_page(f"https://good{n}.test/", build_article(f"GOOD-{n}")) for n in range(3)]
    failing_urls = ["https://gone.test/", web.add_route("https://reset.test/", RESET), "file:///etc/hostname"]
    for engine in web.engines:
        engine.mode = "empty"
    run = lsearch.run_capture(
        [*valid_urls, *failing_urls, valid_urls[0], "nothing matches this"], expected_status=3
    )
    assert (run["state"], get_nonzero_counts(run)) == (
        "done",
        {"new": 3, "failed": 2, "blocked": 1, "skipped": 1},
    )
    assert [error["code"] for error in run["errors"]] == ["http_error", "network_error", "site_blocked"]
    assert len(web.get_requests("gone.test")) == 1
    assert (len(lsearch.read_sources()), len(lsearch.read_records())) == (3, 7)
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_files_match_their_urls_and_site_concurrency_is_two(lsearch, web):
    urls = [
        web.add_page(f"https://one.test/p/{n}", build_article(f"MARK-{n}-END"), delay=n * 7 % 10 / 100)
        for n in range(20)
    ]
    web.add_route(urls[7], Response(status=204))
    assert get_nonzero_counts(lsearch.run_capture(urls, expected_status=3)) == {"new": 19, "failed": 1}
    for front_matter, body in lsearch.read_sources().values():
        assert f"MARK-{urls.index(front_matter['source'])}-END" in body and front_matter["source"] != urls[7]
    assert web.peak_concurrency["one.test"] == 2


def test_slow_site_does_not_block_other_sites(lsearch, web):
    slow_urls = [web.add_route(f"https://slow.test/{n}", HANG) for n in range(40)]
    fast_urls = [web.add_page(f"https://quick{n}.test/", build_article(n)) for n in range(5)]
    run = lsearch.run_capture(slow_urls + fast_urls, "--detach", "--timeout", 60000)
    wait_until(lambda: len(lsearch.read_records()) == 5)
    assert lsearch.run_json("search", "tide gauge")["search"]["results"]
    cancelled = lsearch.run_json("cancel", run["id"])["run"]
    assert (cancelled["state"], get_nonzero_counts(cancelled)) == ("cancelled", {"new": 5, "cancelled": 40})
    assert len(web.get_requests("slow.test")) == 2
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_retry_respects_retry_after_header(lsearch, web):
    unavailable_response = Response("Busy", 503, {"Retry-After": "2"})
    url = web.add_route(
        "https://busy.test/", respond_in_sequence(unavailable_response, Response(build_article("AT LAST")))
    )
    assert get_nonzero_counts(lsearch.run_capture([url])) == {"new": 1}
    first, second = web.get_requests(url)
    assert second.start_time - first.end_time >= 2


def test_resume_retries_only_transient_failures(lsearch, web):
    flaky_url = web.add_route("https://flaky.test/", Response("Busy", 500))
    run = lsearch.run_capture([flaky_url, "https://gone.test/"], expected_status=3)
    web.add_page(flaky_url, build_article("BACK"))
    assert get_nonzero_counts(lsearch.run_json("resume", expected_status=3)["run"]) == {"new": 1, "failed": 1}
    assert len(web.get_requests("gone.test")) == 1
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_blocked_engine_pauses_run_and_resume_completes_it(lsearch, web):
    engine = web.engines.duckduckgo
    engine.block_after = 3
    run = lsearch.run_capture(
        [f"tide gauge {n}" for n in range(8)], "--engine", "duckduckgo", "--limit", 1, expected_status=3
    )
    assert (run["state"], get_nonzero_counts(run)) == ("paused", {"new": 3, "blocked": 1, "pending": 4})
    assert run["paused"]["open"][0].startswith("https://html.duckduckgo.com/html/?q=")
    assert len(engine.received_queries) == 4
    engine.block_after = None
    resumed = lsearch.run_json("resume", run["id"])["run"]
    assert (resumed["state"], get_nonzero_counts(resumed), len(engine.received_queries)) == (
        "done",
        {"new": 8},
        9,
    )
    assert lsearch.run_json("verify", run["receipt"])["ok"]


def test_other_engines_are_used_during_cooldown(lsearch, web):
    web.engines.google.block_after = 2
    run = lsearch.run_capture([f"tide gauge {n}" for n in range(6)], "--limit", 1)
    assert get_nonzero_counts(run) == {"new": 6}
    assert (len(web.engines.google.received_queries), len(web.engines.duckduckgo.received_queries)) == (3, 4)


def test_queries_are_distributed_across_listed_engines(lsearch, web):
    web.latency = 0.2
    lsearch.run_capture([f"tide gauge {n}" for n in range(6)], "--limit", 1, "--engine", "google,bing")
    assert {record["engine"] for record in lsearch.read_records()} == {"google", "bing"}
    assert web.peak_concurrency["www.google.com"] == web.peak_concurrency["www.bing.com"] == 1


def test_login_requirement_pauses_run_and_reports_url(lsearch, web):
    form = "<title>Sign in</title><h1>Sign in</h1><form><input name=user><input type=password></form>"
    web.add_page("https://members.test/login", form)
    protected_url = web.add_route("https://members.test/doc", build_redirect("/login?next=/doc"))
    run = lsearch.run_capture(
        [protected_url, web.add_page("https://open.test/", build_article("OPEN"))], expected_status=3
    )
    assert (run["state"], run["paused"]["code"], run["paused"]["open"]) == (
        "paused",
        "login_required",
        [protected_url],
    )
    web.add_page(protected_url, build_article("MEMBERS"))
    assert get_nonzero_counts(lsearch.run_json("resume")["run"]) == {"new": 2}


def test_network_loss_pauses_run_without_failing_jobs(lsearch, web):
    web.latency = 0.1
    urls = [web.add_page(f"https://site{n % 4}.test/{n}", build_article(n)) for n in range(60)]
    with lsearch.start_command("capture", "-") as capture_process:
        capture_process.stdin.write("\n".join(urls))
        capture_process.stdin.close()
        wait_until(lambda: len(lsearch.read_records()) >= 5)
        web.go_offline()
        run = json.loads(capture_process.stdout.read())["run"]
    assert (run["state"], run["paused"]["code"], set(get_nonzero_counts(run))) == (
        "paused",
        "network_lost",
        {"new", "pending"},
    )
    offline_run = lsearch.run_json("resume", expected_status=3)["run"]
    assert (offline_run["state"], get_nonzero_counts(offline_run)) == ("paused", get_nonzero_counts(run))
    web.go_online()
    assert get_nonzero_counts(lsearch.run_json("resume")["run"]) == {"new": 60}


def test_sigint_does_not_cancel_run(lsearch, web):
    url = web.add_page("https://slow.test/", build_article("SLOW"), delay=1)
    (lsearch.cwd / "urls.txt").write_text(url)
    with lsearch.start_command("capture", "urls.txt") as capture_process:
        wait_until(lambda: web.get_requests(url))
        capture_process.send_signal(signal.SIGINT)
        stderr = capture_process.stderr.read()
    assert capture_process.returncode == 130 and "lsearch cancel run_" in stderr and "Traceback" not in stderr
    assert get_nonzero_counts(lsearch.run_json("resume")["run"]) == {"new": 1}


def test_recapture_writes_no_file_until_text_changes(lsearch, web):
    cache_headers = {"Cache-Control": "max-age=3600"}
    url = web.add_page("https://notes.test/", build_article("FIRST"), headers=cache_headers)
    lsearch.run_capture([url])
    [first_path] = lsearch.wiki_directory.glob("*.md")
    initial_file_state = (first_path.read_bytes(), first_path.stat().st_mtime_ns)
    assert get_nonzero_counts(lsearch.run_capture([f"{url}?utm_source=x#top"])) == {"unchanged": 1}
    web.add_page(url, build_article("SECOND"), headers=cache_headers)
    assert get_nonzero_counts(lsearch.run_capture([url])) == {"changed": 1}
    assert (first_path.read_bytes(), first_path.stat().st_mtime_ns) == initial_file_state
    [new_front_matter] = [
        front_matter for name, (front_matter, _) in lsearch.read_sources().items() if name != first_path.name
    ]
    assert new_front_matter["supersedes"] == lsearch.read_sources()[first_path.name][0]["id"]
    assert "SECOND" in lsearch.run_json("diff", url)["diff"]
    exported = lsearch.run_command("export", "--since", 2).stdout.splitlines()
    assert [json.loads(line)["outcome"] for line in exported] == ["changed"]


def test_page_shared_by_two_queries_is_fetched_once_and_recorded_twice(lsearch, web):
    url = web.add_page("https://both.test/", build_article("BOTH"))
    web.engines.google.get_results = lambda query: [(query, url, query)]
    assert get_nonzero_counts(lsearch.run_capture(["tide gauge", "harbour ledger"])) == {
        "new": 1,
        "unchanged": 1,
    }
    assert {record["query"] for record in lsearch.read_records()} == {"tide gauge", "harbour ledger"}
    assert len(web.get_requests(url)) == 1


def test_concurrent_runs_share_output_directory(lsearch, web):
    urls = [web.add_page(f"https://site{n}.test/", build_article(n)) for n in range(12)]
    runs = [lsearch.run_capture(urls, "--detach") for _ in range(2)]
    for run in runs:
        assert lsearch.run_json("resume", run["id"])["run"]["state"] == "done"
        assert lsearch.run_json("verify", run["receipt"])["ok"]
    assert len(lsearch.read_sources()) == 12
    assert [record["seq"] for record in lsearch.read_records()] == list(range(1, 25))


def test_copied_wiki_directory_is_self_contained(lsearch, fresh_lsearch, web):
    url = web.add_page("https://notes.test/", build_article("zebrafish"))
    receipt = Path(lsearch.run_capture([url])["receipt"]).name
    shutil.copytree(lsearch.wiki_directory, fresh_lsearch.wiki_directory)
    assert [match["url"] for match in fresh_lsearch.run_json("find", "zebrafish")["results"]] == [url]
    assert fresh_lsearch.run_json("verify", fresh_lsearch.wiki_directory / "_receipts" / receipt)["ok"]
    assert not fresh_lsearch.get_worker_process()
    [source] = fresh_lsearch.wiki_directory.glob("*.md")
    source.write_text(source.read_text() + "My note.\n")
    assert get_nonzero_counts(fresh_lsearch.run_capture([url], "--managed")) == {"unchanged": 1}
    verify_result = fresh_lsearch.run_command("verify", fresh_lsearch.wiki_directory / "_receipts" / receipt)
    assert (
        verify_result.returncode == 1 and source.name in json.loads(verify_result.stderr)["error"]["message"]
    )
    assert source.read_text().endswith("My note.\n")


def test_capture_sources_returns_records(lsearch, web):
    records = lsearch.create_client().capture_sources(
        "tide gauge", lsearch.wiki_directory, limit=2, connector="wiki.test"
    )
    assert [(r["outcome"], r["query"], r["connector"]) for r in records] == [
        ("new", "tide gauge", "wiki.test")
    ] * 2
    assert records == lsearch.read_records()


def test_invalid_input_enqueues_no_jobs(lsearch, web):
    initial_runs = lsearch.run_json("status")["runs"]
    (lsearch.cwd / "taken").write_text("")
    for arguments, lines, code, expected_message in [
        (["-"], "tide gauge\nres_0123456789", "invalid_argument", "line 2"),
        (["-", "--engine", "altavista"], "tide gauge", "invalid_argument", "altavista"),
        (["-", "--limit", 0], "tide gauge", "invalid_argument", "--limit"),
        (["-", "--out", "taken"], "tide gauge", "io_error", "--out"),
        (["-"], "\n# only a comment\n", "invalid_argument", "empty"),
        (["missing.txt"], "", "invalid_argument", "missing.txt"),
    ]:
        error = lsearch.run_expecting_error("capture", *arguments, stdin=lines)
        assert error["code"] == code and expected_message in error["message"]
    assert lsearch.run_json("status")["runs"] == initial_runs
    assert not web.engines.google.received_queries


def test_receipt_peak_memory_is_proportional_to_size(tmp_path):
    item = {"outcome": "cancelled", "url": None, "seq": None}
    lines = [{"line": n, "kind": "query", "text": f"marée {n}", "items": [item]} for n in range(3000)]
    with WikiWriter(tmp_path / "wiki", tmp_path / "index") as wiki:
        wiki.recover_directory()
        tracemalloc.start()
        try:
            path = write_receipt(wiki, {"id": "run_1", "lines": lines})
            peak_bytes = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak_bytes < 6 * path.stat().st_size
    assert json.loads(path.read_bytes())["lines"][-1]["text"] == "marée 2999"


def test_hash_routes_are_read_as_separate_pages(lsearch, web):
    script = "root.innerHTML = `<h1>Mail</h1><p>This is the view ${location.hash.slice(1)}.</p>`"
    app_url = web.add_page("https://mail.test/", f"<div id=root></div><script>{script}</script>")
    for view in ("inbox", "sent"):
        assert lsearch.read_page(f"{app_url}#{view}")["text"] == f"This is the view {view}."
    assert lsearch.run_capture([f"{app_url}#page=a", f"{app_url}#page=b"])["counts"]["new"] == 2
    views = {
        front_matter["source"]: body.split()[-1] for front_matter, body in lsearch.read_sources().values()
    }
    assert views == {f"{app_url}#page=a": "page=a.", f"{app_url}#page=b": "page=b."}


def test_capture_works_in_non_utf8_locale(fresh_lsearch, web, chrome):
    fresh_lsearch.env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}
    url = web.add_page("https://tides.test/", "<meta charset=utf-8><h1>Marée</h1><p>La mer monte.</p>")
    run = fresh_lsearch.run_capture([url], "--cdp", chrome.port)
    assert fresh_lsearch.run_json("verify", run["receipt"])["ok"]
    assert [match["title"] for match in fresh_lsearch.run_json("find", "marée")["results"]] == ["Marée"]
    assert (
        "Unset PYTHONUTF8"
        in fresh_lsearch.run_expecting_error("verify", run["receipt"], PYTHONUTF8="0")["message"]
    )
