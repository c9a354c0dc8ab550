"""`resume --open`, in a headed Chromium. A page's own script stands in for the user."""

import json
import signal
from contextlib import contextmanager

import pytest
from PIL import ImageGrab

from fake_web import Response, build_article, build_redirect
from fake_web.pages import build_document
from harness import Chrome, find_processes, wait_until

SIGN_IN_FORM = "<h1>Sign in</h1><form><input name=user><input type=password></form>"


class GuardedSite:
    """Serves `wall` without the session cookie. The wall sets it and reloads once `is_passed` is true."""

    def __init__(self, web, host, wall="<p>Confirm you are human to continue.</p>", status=403):
        self.is_passed, self.poll_count = False, 0
        self.urls = [f"https://{host}/{n}" for n in range(5)]
        script = """<script>setInterval(async () => {
          if ((await fetch("/state")).ok) { document.cookie = "passed=1"; location.reload(); }
        }, 200)</script>"""
        self._wall = Response(build_document("One moment", wall + script), status)
        web.add_route(f"https://{host}/state", self._report_state)
        web.add_route(f"https://{host}/*", self._serve_page)

    def _report_state(self, _):
        self.poll_count += 1
        return Response(status=200 if self.is_passed else 409)

    def _serve_page(self, request):
        has_cookie = "passed=1" in request.headers.get("Cookie", "")
        return Response(build_article(request.url)) if has_cookie else self._wall


@pytest.fixture(scope="module")
def headed_chrome(chrome_executable, display, tmp_path_factory):
    with Chrome(chrome_executable, tmp_path_factory.mktemp("headed"), display=display) as chrome:
        yield chrome


def capture_until_paused(lsearch, lines, *options):
    run = lsearch.run_capture(lines, "--render", "never", *options, expected_status=3)
    assert run["state"] == "paused"
    return run


@contextmanager
def start_resume(lsearch, *arguments, **env):
    """Without --timeout the command waits indefinitely, so it is killed when the test fails."""
    with lsearch.start_command("resume", *arguments, "--open", **env) as process:
        try:
            yield process
        finally:
            process.kill()


def read_run(process):
    stdout, stderr = process.communicate(timeout=60)
    assert stderr == ""
    return json.loads(stdout)["run"]


def test_managed_chrome_is_launched_with_window_and_run_completes(fresh_lsearch, web, display, tmp_path):
    site = GuardedSite(web, "guarded.test")
    run = capture_until_paused(fresh_lsearch, site.urls, "--managed", "--headless")
    error = fresh_lsearch.run_expecting_error("resume", "--open")
    assert error["code"] == "unsupported" and "DISPLAY" in error["message"]
    assert (
        "--managed to this command" not in fresh_lsearch.run_expecting_error("open", site.urls[0])["message"]
    )
    site.poll_count = 0
    with start_resume(fresh_lsearch, DISPLAY=display) as process:
        try:
            wait_until(lambda: site.poll_count >= 8, 60)
            ImageGrab.grab(xdisplay=display).save(tmp_path / "challenge.png")
            assert process.poll() is None
        finally:
            site.is_passed = True
        resumed = read_run(process)
    assert (resumed["state"], resumed["counts"]["new"]) == ("done", 5)
    assert not find_processes(f"--user-data-dir={fresh_lsearch.state_directory}")
    assert fresh_lsearch.run_json("verify", run["receipt"])["ok"]


def test_timeout_skips_pages_that_have_not_cleared(lsearch, web, headed_chrome):
    passed, unanswered = GuardedSite(web, "passed.test"), GuardedSite(web, "unanswered.test")
    initial_tabs = headed_chrome.list_tabs()
    capture_until_paused(lsearch, [passed.urls[0], unanswered.urls[0]], "--cdp", headed_chrome.port)
    passed.is_passed = True
    run = lsearch.run_json("resume", "--open", "--timeout", 5000, expected_status=3)["run"]
    assert (run["state"], run["counts"]["new"]) == ("paused", 1)
    wait_until(lambda: headed_chrome.list_tabs() == initial_tabs)


def test_interrupt_keeps_run_and_closed_tab_is_skipped(lsearch, web, headed_chrome):
    members, skipped = GuardedSite(web, "members.test", SIGN_IN_FORM, 200), GuardedSite(web, "skipped.test")
    initial_tabs = headed_chrome.list_tabs()
    urls = {members.urls[0], skipped.urls[0]}
    run = capture_until_paused(lsearch, urls, "--cdp", headed_chrome.port)
    with start_resume(lsearch) as process:
        wait_until(lambda: urls <= set(headed_chrome.list_tabs().values()))
        process.send_signal(signal.SIGINT)
        assert "`lsearch resume --open`" in process.communicate(timeout=20)[1]
    assert process.returncode == 130
    wait_until(lambda: headed_chrome.list_tabs() == initial_tabs)
    assert lsearch.run_json("status", run["id"])["run"] == run

    def list_opened_tabs():
        return dict(headed_chrome.list_tabs().items() - initial_tabs.items())

    members.is_passed = True
    with start_resume(lsearch, run["id"]) as process:
        wait_until(lambda: list(list_opened_tabs().values()) == [skipped.urls[0]])
        [tab_id] = list_opened_tabs()
        headed_chrome.request_devtools(f"/json/close/{tab_id}")
        resumed = read_run(process)
    assert (resumed["counts"]["new"], resumed["paused"]["open"]) == (1, [skipped.urls[0]])
    assert headed_chrome.list_tabs() == initial_tabs


def test_site_rules_apply_to_opened_pages(lsearch, web, headed_chrome):
    denied, redirecting = GuardedSite(web, "denied.test"), GuardedSite(web, "redirecting.test")
    capture_until_paused(lsearch, [denied.urls[0], redirecting.urls[0]], "--cdp", headed_chrome.port)
    lsearch.run_json("policy", "block", "denied.test")
    web.add_route(redirecting.urls[0], build_redirect(denied.urls[1]))
    web.requests.clear()
    run = lsearch.create_client().resume(open_pages=True)["run"]
    assert [error["code"] for error in run["errors"]] == ["site_blocked"] * 2
    assert not web.get_requests("denied.test")


def test_engine_challenge_is_opened(lsearch, web, headed_chrome):
    web.engines.bing.mode = "blocked"
    capture_until_paused(
        lsearch, ["tide gauge"], "--engine", "bing", "--limit", 1, "--cdp", headed_chrome.port
    )
    web.engines.bing.mode = "results"
    assert lsearch.run_json("resume", "--open")["run"]["counts"]["new"] == 1
    assert len(web.engines.bing.received_queries) == 3


def test_headless_chrome_is_rejected(lsearch, web):
    run = capture_until_paused(lsearch, GuardedSite(web, "headless.test").urls)
    error = lsearch.run_expecting_error("resume", "--open")
    assert error["code"] == "unsupported" and "without --headless" in error["message"]
    assert lsearch.run_json("status", run["id"])["run"] == run
