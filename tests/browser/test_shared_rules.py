"""A rule that is set without --profile applies to whichever browser is used."""

from fake_web import build_article


def test_rule_applies_to_every_later_browser(fresh_lsearch, web, chrome):
    blocked, unlisted, allowed = (
        web.add_page(f"https://{host}.test/", build_article(host)) for host in ("bank.docs", "other", "docs")
    )

    def assert_rules_apply(*options):
        for url in (blocked, unlisted):
            assert fresh_lsearch.run_expecting_error("read", url, *options)["code"] == "site_blocked"

    fresh_lsearch.run_json("policy", "block", "bank.docs.test")
    fresh_lsearch.run_json("policy", "allow", "docs.test")
    fresh_lsearch.run_json("policy", "tabs", "own")
    assert_rules_apply("--cdp", chrome.port)
    assert_rules_apply("--managed")
    assert (
        fresh_lsearch.run_expecting_error("connect", chrome.port, "--url", blocked)["code"] == "site_blocked"
    )
    fresh_lsearch.run_json("connect", chrome.port)
    assert_rules_apply()
    assert fresh_lsearch.read_page(allowed)["text"]
    assert fresh_lsearch.run_json("tabs", "list")["tabs"] == []
    fresh_lsearch.run_json("profile", "create", "work")
    assert fresh_lsearch.run_json("profile", "use", "work")["profile"]["policy"]["tabs"] == "own"
    assert_rules_apply("--managed")
    assert not web.get_requests(blocked) and not web.get_requests(unlisted)


def test_rule_survives_switch_of_browser(fresh_lsearch, web, chrome):
    url = web.add_page("https://bank.test/", build_article(1))
    fresh_lsearch.run_json("profile", "use", "agent")
    assert fresh_lsearch.run_json("policy", "block", "bank.test")["shared"]["block"] == ["bank.test"]
    fresh_lsearch.run_json("connect", chrome.port)
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "site_blocked"
    fresh_lsearch.run_json("policy", "remove", "bank.test")
    assert fresh_lsearch.read_page(url)["text"]


def test_shared_commands_do_not_loosen_rules_of_other_profiles(fresh_lsearch):
    def run_policy(*arguments):
        return fresh_lsearch.run_json("policy", *arguments)["policy"]

    fresh_lsearch.run_json("profile", "use", "custom")
    run_policy("allow", "custom.test", "--profile", "custom")
    run_policy("allow", "docs.test", "--profile", "agent")
    run_policy("block", "docs.test/private", "--profile", "agent")
    expected = run_policy("tabs", "own", "--profile", "agent")
    assert run_policy("allow", "mail.test")["allow"] == ["custom.test", "mail.test"]
    assert run_policy("show", "--profile", "everyday")["allow"] == ["mail.test"]
    assert run_policy("show", "--profile", "agent") == expected
    run_policy("tabs", "all")
    assert run_policy("reset") == {"tabs": "all"}
    assert run_policy("show", "--profile", "agent") == expected


def test_shared_rule_cannot_be_lifted_for_one_profile(fresh_lsearch):
    fresh_lsearch.run_json("policy", "block", "bank.test")
    expected = fresh_lsearch.run_json("policy", "tabs", "own")
    for arguments in (["remove", "bank.test"], ["tabs", "all"]):
        error = fresh_lsearch.run_expecting_error("policy", *arguments, "--profile", "agent")
        assert "without --profile" in error["message"]
    assert fresh_lsearch.run_json("policy", "reset", "--profile", "agent") == expected
