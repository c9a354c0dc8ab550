"""`capture` with pages as arguments, with the JSON of other commands, with open tabs, and as a dry run."""

import json

from fake_web import build_article, build_redirect

WATCH_EVENTS = """window.events = [];
for (const name of ['focus', 'blur', 'visibilitychange', 'scroll', 'beforeunload'])
  addEventListener(name, () => events.push(name), true);
new MutationObserver(() => events.push('mutation')).observe(document, {subtree: true, attributes: true});"""


def test_dry_run_names_each_destination_and_writes_nothing(fresh_lsearch, web):
    (fresh_lsearch.cwd / "paper.pdf").write_bytes(b"%PDF-1.7\n%")
    arguments = ("capture", "a.test/b", "10.1000/x", "paper.pdf", "-", "--query", "a.test/b", "--dry-run")
    reply = fresh_lsearch.run_json(*arguments, "--engine", "bing,brave", "--managed", stdin="file:///x")
    assert [(line["kind"], line["sent_to"], "error" in line) for line in reply["lines"]] == [
        ("url", ["a.test"], False),
        ("url", ["doi.org"], False),
        ("file", [], False),
        ("url", [], True),
        ("query", ["www.bing.com", "search.brave.com"], False),
    ]
    assert "Did you mean paper.pdf?" in fresh_lsearch.run_expecting_error("capture", "papr.pdf")["message"]
    assert not fresh_lsearch.state_directory.exists()
    assert not fresh_lsearch.wiki_directory.parent.exists()
    assert not web.requests


def test_arguments_and_search_json_keep_their_provenance(lsearch, web):
    web.add_route(
        "https://doi.org/10.1000/x",
        build_redirect(web.add_page("https://journal.test/x", build_article("X"))),
    )
    web.add_page("https://a.test/b", build_article("B"))
    client = lsearch.create_client()
    search = client.search("tide gauge", limit=1)
    (lsearch.cwd / "search.json").write_text(json.dumps(search))
    [found], [other] = search["search"]["results"], client.search("pilots", limit=1)["search"]["results"]
    assert client.preview_capture(other["result_id"])["lines"][0]["url"] == other["url"]
    lsearch.run_json(
        "capture", "a.test/b", "doi:10.1000/x", "search.json", other["result_id"], "--tag", "sea"
    )
    assert [front_matter["tags"] for front_matter, _ in lsearch.read_sources().values()] == [["sea"]] * 4
    assert {(record["url"], record["query"], record.get("rank")) for record in lsearch.read_records()} == {
        ("https://a.test/b", None, None),
        ("https://journal.test/x", None, None),
        (found["url"], "tide gauge", 1),
        (other["url"], "pilots", 1),
    }


def test_open_tabs_are_captured_as_they_stand_under_the_rules(lsearch, chrome, web):
    frame_urls = [
        web.add_page(f"https://{name}.test/frame", build_article(name)) for name in ("appendix", "bank")
    ]
    frames = "".join(f'<iframe width=600 height=400 src="{url}"></iframe>' for url in frame_urls)
    urls = [
        web.add_page(
            "https://open.test/a", build_article("SERVED").replace("</article>", f"{frames}</article>")
        ),
        web.add_page("https://open.test/b.txt", "A plain text about tides.", content_type="text/plain"),
        web.add_page("https://bank.test/account", build_article("BALANCE")),
    ]
    lsearch.run_json("policy", "block", "bank.test")
    with (
        chrome.open_user_tab(urls[0]) as evaluate,
        chrome.open_user_tab(urls[1]),
        chrome.open_user_tab(urls[2]),
    ):
        evaluate(f"document.querySelector('p').firstChild.data += ' EXPANDED'; {WATCH_EVENTS}")
        tabs_before, client = chrome.list_tabs(), lsearch.create_client()
        assert {line["text"] for line in client.preview_capture(tabs=True)["lines"]} >= set(urls[:2])
        lsearch.run_json("capture", "--tabs")
        assert evaluate("events") == []
        assert tabs_before.items() <= chrome.list_tabs().items()
        lsearch.run_json("policy", "tabs", "own")
        error = lsearch.run_command("capture", "--tabs", "--dry-run")
        assert "open.test" not in error.stdout
    bodies = {front_matter["source"]: body for front_matter, body in lsearch.read_sources().values()}
    assert "EXPANDED" in bodies[urls[0]]
    assert "notes on appendix" in bodies[urls[0]]
    assert "notes on bank" not in bodies[urls[0]]
    assert "plain text" in bodies[urls[1]]
    assert urls[2] not in bodies
    assert len(web.get_requests(urls[0])) == 1
