"""What a site receives from captures and `map`: the interval, the backoff, and no request while it is held."""

import time
from datetime import datetime
from itertools import pairwise

import pytest

from fake_web import Response, build_article
from harness import wait_until

CHALLENGE = "<title>One moment</title><p>Confirm you are human to continue.</p>"


def list_gaps(requests):
    return [later.start_time - earlier.start_time for earlier, later in pairwise(requests)]


def test_captures_and_map_share_default_interval(lsearch, web):
    links = "".join(f"<a href=/map/{n}>Page {n}</a>" for n in range(4))
    web.add_page("https://paced.test/*", build_article("PACED").replace("</article>", f"{links}</article>"))
    default = {"LOCAL_SEARCH_HOST_INTERVAL": ""}
    runs = [
        lsearch.run_capture([f"https://paced.test/{name}/{n}" for n in range(5)], "--detach", **default)
        for name in "ab"
    ]
    assert len(lsearch.run_json("map", "https://paced.test/", **default)["pages"]) == 5
    client = lsearch.create_client()
    assert [client.wait(run["id"])["run"]["counts"]["pending"] for run in runs] == [0, 0]
    gaps = list_gaps(web.get_requests("paced.test"))
    # The requests are for 15 pages and robots.txt.
    assert len(gaps) == 15 and min(gaps) > 0.2 and sum(gaps) >= 15 * 0.25


def test_interval_delays_neither_other_sites_nor_read(lsearch, web):
    web.add_page("https://waiting.test/*", build_article("WAITING"))
    urls = [f"https://waiting.test/{n}" for n in range(40)]
    urls += [web.add_page(f"https://other{n}.test/", build_article(n)) for n in range(3)]
    lsearch.env["LOCAL_SEARCH_HOST_INTERVAL"] = "600"
    try:
        run = lsearch.run_capture(urls, "--detach")
        wait_until(lambda: len(lsearch.read_records()) == 4)
        assert "WAITING" in lsearch.read_page("https://waiting.test/read")["text"]
    finally:
        lsearch.env["LOCAL_SEARCH_HOST_INTERVAL"] = "0"
    assert lsearch.run_json("cancel", run["id"])["run"]["counts"]["cancelled"] == 39
    assert len(web.get_requests("waiting.test")) == 2


@pytest.mark.parametrize("value", ["fast", "-1", "inf"])
def test_invalid_interval_is_rejected(lsearch, value):
    error = lsearch.run_expecting_error("capture", "-", stdin="tides", LOCAL_SEARCH_HOST_INTERVAL=value)
    assert error["code"] == "invalid_argument" and "LOCAL_SEARCH_HOST_INTERVAL" in error["message"]


def test_rate_limit_without_retry_after_backs_off_whole_site(lsearch, web):
    def handle_request(request):
        is_limited = request.start_time - web.get_requests("limited.test")[0].start_time < 2.9
        return Response("Slow down", 429) if is_limited else Response(build_article(request.url))

    web.add_route("https://limited.test/*", handle_request)
    run = lsearch.run_capture([f"https://limited.test/{n}" for n in range(60)])
    assert run["counts"]["new"] == 60
    assert len(web.get_requests("limited.test")) <= 63


def test_long_retry_after_holds_site_and_reports_time(lsearch, web):
    web.add_route("https://suspended.test/*", Response("Slow down", 429, {"Retry-After": "3600"}))
    urls = [f"https://suspended.test/{n}" for n in range(12)]
    run = lsearch.run_capture(
        [*urls, web.add_page("https://free.test/", build_article(1))], expected_status=3
    )
    assert (run["state"], run["counts"]["new"], run["counts"]["pending"]) == ("paused", 1, 12)
    until = run["paused"]["until"]
    assert datetime.fromisoformat(until).timestamp() == pytest.approx(time.time() + 3600, abs=30)
    assert until in run["paused"]["message"] and "suspended.test" in run["paused"]["message"]
    request_count = len(web.get_requests("suspended.test"))
    assert lsearch.run_expecting_error("map", urls[0])["site"] == "suspended.test"
    lsearch.run_json("worker", "stop")
    resumed = lsearch.run_json("resume", expected_status=3)["run"]
    assert (resumed["state"], resumed["counts"]) == ("paused", run["counts"])
    assert len(web.get_requests("suspended.test")) == request_count <= 2


def test_challenge_holds_site_and_resume_tries_held_pages_first(lsearch, web):
    web.add_page("https://guarded.test/*", CHALLENGE, 403)
    urls = [f"https://guarded.test/{n}" for n in range(12)]
    options = {"expected_status": 3}
    run = lsearch.run_capture(
        [*urls, web.add_page("https://free.test/", build_article(1))], "--render", "never", **options
    )
    counts = run["counts"]
    assert (run["state"], counts["new"], counts["blocked"] + counts["pending"]) == ("paused", 1, 12)
    assert len(web.get_requests("guarded.test")) == counts["blocked"] <= 2
    assert f"`lsearch resume {run['id']} --open`" in run["paused"]["message"]
    for url in urls[2:]:
        web.add_page(url, build_article(url))
    assert lsearch.run_json("resume", **options)["run"]["counts"]["new"] == 11
    assert lsearch.run_json("verify", run["receipt"])["ok"]
