"""Mistyped commands and the prose of a note never reach a search engine."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (["fil", "@e2", "PASSWORD"], "fill"),
        (["--json", "clik", "#PASSWORD"], "click"),
        (["staus"], "status"),
        (["help"], "--help"),
        (["remvoe", "https://a.test/PASSWORD"], "remove"),
    ],
)
def test_mistyped_command_is_a_usage_error(lsearch, web, arguments, suggestion):
    completed = lsearch.run_command(*arguments)
    assert (completed.returncode, completed.stdout) == (2, "")
    assert f"{suggestion}`?" in completed.stderr
    assert "PASSWORD" not in completed.stderr
    assert not web.get_requests("https://www.google.com/search")


def test_ordinary_words_are_a_search(lsearch):
    assert lsearch.run_json("real", "estate", "prices", "--limit", 1)["query"] == "real estate prices"


def test_only_list_items_of_a_note_are_captured(lsearch, web):
    note = "# PRIVATE\n\nPRIVATE thoughts\n\n- tide gauge\n- see https://direct.test/page, PRIVATE\n"
    (lsearch.cwd / "note.md").write_text(note)
    web.add_page("https://direct.test/page", "Direct page.", content_type="text/plain")
    assert lsearch.run_json("capture", "note.md", "--limit", 1)["run"]["counts"]["new"] == 2
    requested_urls = [request.url for request in web.get_requests("https://")]
    assert "https://direct.test/page" in requested_urls
    assert "PRIVATE" not in "".join(requested_urls)
