"""`disconnect` has the same effect with and without a running worker."""

import pytest

from fake_web import HANG, build_article
from harness import is_alive, wait_until


def kill_worker(lsearch):
    worker = lsearch.get_worker_process()
    worker.kill()
    wait_until(lambda: not is_alive(worker))


@pytest.mark.parametrize("is_saved_browser", [True, False])
@pytest.mark.parametrize("worker_state", ["running", "stopped", "killed"])
def test_disconnect_removes_grants_and_work_tabs(fresh_lsearch, web, chrome, worker_state, is_saved_browser):
    url = web.add_page("https://mail.test/", build_article(1))
    if is_saved_browser:
        fresh_lsearch.run_json("connect", chrome.port)
    else:
        fresh_lsearch.env["LOCAL_SEARCH_CDP"] = str(chrome.port)
    fresh_lsearch.run_json("policy", "tabs", "own")
    with chrome.open_user_tab(url) as user_tab:
        initial_tabs = set(chrome.list_tabs())
        fresh_lsearch.run_json("tabs", "grant", user_tab.id)
        fresh_lsearch.run_json("snapshot", "--target", user_tab.id)
        fresh_lsearch.run_json("open", url)
        if worker_state == "stopped":
            fresh_lsearch.run_json("worker", "stop")
        elif worker_state == "killed":
            kill_worker(fresh_lsearch)
        assert fresh_lsearch.run_json("disconnect") == {
            "ok": True,
            "disconnected": True,
            "browserClosed": False,
        }
        assert user_tab.id in set(chrome.list_tabs()) <= initial_tabs
        fresh_lsearch.run_json("connect", chrome.port)
        error = fresh_lsearch.run_expecting_error("snapshot", "--target", user_tab.id)
        assert error["code"] == "tab_not_allowed"


def test_disconnect_pauses_run_of_killed_worker(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    run = fresh_lsearch.run_capture([web.add_route("https://slow.test/", HANG)], "--detach")
    wait_until(lambda: web.get_requests("slow.test"))
    kill_worker(fresh_lsearch)
    fresh_lsearch.run_json("disconnect")
    assert fresh_lsearch.run_json("status", run["id"])["run"]["paused"]["code"] == "browser_disconnected"


def test_disconnect_with_nothing_to_release_starts_no_worker(fresh_lsearch):
    fresh_lsearch.run_json("disconnect")
    assert not fresh_lsearch.get_worker_process()
