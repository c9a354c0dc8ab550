"""Site rules, profile isolation and state directory permissions."""

import stat

import pytest

from fake_web import Response, build_article, build_redirect
from harness import Chrome

BLOCKED_URL = "https://secret.test/inbox?id=7"
REDIRECT_RESPONSES = {
    "redirect": build_redirect("https://hop.test/"),
    "script": Response(f"<script>location.replace('{BLOCKED_URL}')</script>"),
    "refresh": Response(f"<meta http-equiv=refresh content='0;url={BLOCKED_URL}'>Moved"),
    "form": Response(
        f"<form action='{BLOCKED_URL}' method=post></form><script>document.forms[0].submit()</script>"
    ),
}


@pytest.mark.parametrize("redirect_method", REDIRECT_RESPONSES)
def test_blocked_site_receives_no_request(lsearch, web, redirect_method):
    web.add_page(BLOCKED_URL, build_article("SECRET"))
    web.add_route("https://hop.test/", build_redirect(BLOCKED_URL))
    lsearch.run_json("policy", "block", "secret.test")
    error = lsearch.run_expecting_error(
        "read", web.add_route("https://open.test/", REDIRECT_RESPONSES[redirect_method]), "--render", "always"
    )
    assert error["code"] == "site_blocked"
    assert "secret.test" in error["message"] and "inbox" not in str(error)
    assert not web.get_requests("secret.test")


def test_site_rules_apply_to_nested_frames(lsearch, web):
    build_iframe = "<iframe width=800 height=600 src='{}'></iframe>".format
    script = f"<script>fetch('{BLOCKED_URL}'); new Image().src = '{BLOCKED_URL}'</script>"
    web.add_page("https://other.test/", build_article("INNER") + build_iframe(BLOCKED_URL) + script)
    url = web.add_page(
        "https://open.test/",
        build_article("OUTER") + build_iframe(BLOCKED_URL) + build_iframe("https://other.test/") + script,
    )
    lsearch.run_json("policy", "block", "secret.test")
    assert "OUTER" in lsearch.read_page(url, "--render", "always")["text"]
    assert web.get_requests("other.test") and not web.get_requests("secret.test")


def test_site_rules_apply_to_cache_hits(lsearch, web):
    web.add_page(BLOCKED_URL, build_article("SECRET"))
    url = web.add_route("https://open.test/", build_redirect(BLOCKED_URL))
    lsearch.read_page(url), lsearch.read_page(BLOCKED_URL), lsearch.run_json("search", "tide gauge")
    assert lsearch.read_page(url)["cached"]
    lsearch.run_json("policy", "block", "secret.test", "google.com")
    assert (
        lsearch.run_expecting_error("read", url)["code"]
        == lsearch.run_expecting_error("read", BLOCKED_URL)["code"]
        == "site_blocked"
    )
    assert lsearch.run_json("search", "tide gauge")["engine"] == "duckduckgo"


def test_allowlist_blocks_other_sites_except_engines(lsearch, web):
    first_url = web.engines.get_default_results("tide gauge")[0][1]
    lsearch.run_json("policy", "allow", first_url)
    allowed, blocked = lsearch.run_json("search", "tide gauge", "--limit", 2, "--with-content")["search"][
        "contents"
    ]
    assert allowed["url"] == first_url and blocked["blocked"] and "text" not in blocked
    assert not web.get_requests("source2")


def test_non_http_schemes_are_blocked(lsearch, web, tmp_path):
    (tmp_path / "note.html").write_text(build_article("LOCAL FILE"))
    file_url = (tmp_path / "note.html").as_uri()
    redirect_urls = [
        web.add_route(f"https://open.test/{n}", build_redirect(location))
        for n, location in enumerate([file_url, "mailto:a@b.test"])
    ]
    for url in [file_url, "data:text/html,<p>hi", "javascript:alert(1)", "chrome://version", *redirect_urls]:
        assert lsearch.run_expecting_error("read", url)["code"] == "site_blocked"


def test_local_address_is_read_only_when_user_supplied(lsearch, web):
    local_url = web.add_page(
        f"https://127.0.0.1:{web.ports_by_scheme['https']}/status", build_article("LOCAL")
    )
    assert (
        lsearch.run_expecting_error("read", web.add_route("https://open.test/", build_redirect(local_url)))[
            "code"
        ]
        == "site_blocked"
    )
    assert not web.get_requests(local_url)
    assert "LOCAL" in lsearch.read_page(local_url)["text"]


def test_jobs_and_caches_are_isolated_per_profile(fresh_lsearch, web, chrome, chrome_executable, tmp_path):
    def echo_cookie(request):
        return Response(build_article(request.headers.get("Cookie", "nobody")), delay=0.2)

    urls = [web.add_route(f"https://who.test/{n}", echo_cookie) for n in range(8)]
    fresh_lsearch.run_json("connect", chrome.port)
    fresh_lsearch.read_page(
        web.add_page("https://who.test/in", build_article("IN"), headers={"Set-Cookie": "user=first"})
    )
    run = fresh_lsearch.run_capture(urls, "--detach")
    with Chrome(chrome_executable, tmp_path / "second") as second_chrome:
        fresh_lsearch.run_json("connect", second_chrome.port)
        fresh_lsearch.run_json("resume", run["id"])
        assert all("user=first" in body for _, body in fresh_lsearch.read_sources().values())
        assert "nobody" in fresh_lsearch.read_page(urls[0])["text"]
    assert "nobody" in fresh_lsearch.read_page(urls[0], "--managed")["text"]


def test_state_is_owner_only_and_worker_has_no_tcp_listener(fresh_lsearch, web, chrome):
    fresh_lsearch.run_json("connect", chrome.port)
    url = web.add_page(
        "https://notes.test/", build_article("PRIVATE-TEXT"), headers={"Set-Cookie": "session=PRIVATE-COOKIE"}
    )
    fresh_lsearch.run_capture([url])
    fresh_lsearch.run_json("find", "harbour")
    non_private_paths = [
        path
        for path in [fresh_lsearch.state_directory, *fresh_lsearch.state_directory.rglob("*")]
        if path.stat().st_mode & 0o077
    ]
    assert non_private_paths == []
    assert stat.S_ISSOCK((fresh_lsearch.state_directory / "worker.sock").stat().st_mode)
    assert not [
        connection
        for connection in fresh_lsearch.get_worker_process().net_connections("inet")
        if connection.status == "LISTEN"
    ]
    assert "PRIVATE" not in (fresh_lsearch.state_directory / "worker.log").read_text()


def test_profile_and_policy_commands_update_configuration(fresh_lsearch, tmp_path):
    assert fresh_lsearch.run_json("profile", "create", "work")["profile"]["port"] > 9322
    fresh_lsearch.run_json("profile", "use", "work")
    fresh_lsearch.run_json("policy", "block", "HTTPS://Bücher.example:8443/Private/?x=1", "*.ads.test")
    fresh_lsearch.run_json("policy", "tabs", "own")
    assert fresh_lsearch.run_json("policy", "remove", "*.ads.test")["policy"] == {
        "block": ["xn--bcher-kva.example/Private"],
        "tabs": "own",
    }
    assert fresh_lsearch.run_json("policy", "show", "--profile", "agent")["policy"]["tabs"] == "own"
    assert fresh_lsearch.run_json("policy", "reset")["policy"] == {"tabs": "all"}
    assert fresh_lsearch.run_expecting_error("profile", "use", "play")["code"] == "profile_not_found"
    for invalid_arguments in (
        ["create", "../up"],
        ["create", "work"],
        ["create", "mine", "--existing"],
        ["remove", "agent"],
    ):
        assert fresh_lsearch.run_expecting_error("profile", *invalid_arguments)["code"] == "invalid_argument"
    fresh_lsearch.run_json("profile", "remove", "work")
    listing = fresh_lsearch.run_json("profile", "list")
    assert (listing["current"], [p["name"] for p in listing["profiles"]]) == (
        None,
        ["everyday", "agent", "custom"],
    )


def test_corrupt_profiles_file_fails_closed(lsearch, web):
    (lsearch.state_directory / "profiles.json").write_text('{"current": "custom", "profiles": {')
    assert (
        lsearch.run_expecting_error("read", web.add_page("https://open.test/", build_article("OPEN")))["code"]
        == "json_error"
    )
    assert not web.get_requests("open.test")
