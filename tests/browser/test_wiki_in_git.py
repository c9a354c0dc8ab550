"""A wiki that is merged, rebased and cloned with git, and edited by hand."""

import json
import os
import subprocess

import pytest
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.writer import Provenance, WikiWriter

from fake_web import build_article

GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run_git(directory, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, cwd=directory, env=GIT_ENV, text=True)


def export_records(lsearch, since, *options, **env):
    completed = lsearch.run_command("export", "--since", since, *options, **env)
    assert (completed.returncode, completed.stderr) == (0, "")
    return [json.loads(line) for line in completed.stdout.splitlines()]


def get_items(records):
    return [(record["run_id"], record["item"]) for record in records]


@pytest.fixture
def commit_pages(lsearch, web):
    run_git(lsearch.cwd, "init", "-b", "main")

    def capture_and_commit(*names):
        run = lsearch.run_capture(
            [web.add_page(f"https://{name}.test/", build_article(name)) for name in names]
        )
        run_git(lsearch.cwd, "add", "-A")
        run_git(lsearch.cwd, "commit", "-m", "Capture")
        return run

    return capture_and_commit


@pytest.mark.parametrize(
    ("operation", "own_names"), [("merge", "cde"), ("merge", "cdefg"), ("merge", "c"), ("rebase", "cde")]
)
def test_branches_merge_cleanly_and_export_skips_nothing(lsearch, commit_pages, operation, own_names):
    runs = [commit_pages("a", "b")]
    run_git(lsearch.cwd, "switch", "-c", "other")
    runs.append(commit_pages("c", "x", "y"))
    other_records = lsearch.read_records()
    run_git(lsearch.cwd, "switch", "main")
    runs.append(commit_pages(*own_names))
    own_records = export_records(lsearch, 0)
    cursor = own_records[-1]["seq"]
    run_git(lsearch.cwd, operation, "other")

    exported = export_records(lsearch, cursor)
    if operation == "merge":
        assert get_items(exported) == get_items(other_records[2:])
    assert set(get_items(own_records + exported)) == set(get_items(lsearch.read_records()))
    without_state = {"LOCAL_SEARCH_CONFIG_DIR": str(lsearch.cwd / "no_state")}
    for known_records in (own_records, other_records):
        new_records = export_records(lsearch, known_records[-1]["seq"], **without_state)
        assert set(get_items(known_records + new_records)) == set(get_items(lsearch.read_records()))

    assert export_records(lsearch, exported[-1]["seq"]) == []
    runs.append(commit_pages("z"))
    assert export_records(lsearch, exported[-1]["seq"]) == lsearch.read_records()[-1:]
    assert [record["seq"] for record in export_records(lsearch, 0)] == list(range(1, 7 + len(own_names)))
    assert all(lsearch.run_json("verify", run["receipt"])["ok"] for run in runs)


@pytest.mark.parametrize("has_attributes", [True, False], ids=["current wiki", "wiki of 0.1.0"])
def test_autocrlf_clone_verifies_and_deduplicates(lsearch, commit_pages, tmp_path_factory, has_attributes):
    run = commit_pages("zebrafish")
    if not has_attributes:
        run_git(lsearch.cwd, "rm", "raw/lsearch/.gitattributes")
        run_git(lsearch.cwd, "commit", "-m", "Remove the attributes")
    clone = tmp_path_factory.mktemp("clone")
    run_git(clone, "clone", "-c", "core.autocrlf=true", lsearch.cwd, ".")
    wiki = clone / "raw/lsearch"
    [path] = wiki.glob("*.md")
    assert (b"\r\n" in path.read_bytes()) != has_attributes
    assert lsearch.run_json("verify", wiki / f"_receipts/{run['id']}.json")["ok"]
    assert export_records(lsearch, 0, "--out", wiki) == lsearch.read_records()
    second_run = lsearch.run_capture(["https://zebrafish.test/"], "--out", wiki)
    assert second_run["counts"]["unchanged"] == 1 and lsearch.run_json("verify", second_run["receipt"])["ok"]


def test_existing_git_attributes_are_kept(lsearch, commit_pages):
    lsearch.wiki_directory.mkdir(parents=True)
    (lsearch.wiki_directory / ".gitattributes").write_text("*.png binary")
    commit_pages("a")
    commit_pages("b")
    rules = (lsearch.wiki_directory / ".gitattributes").read_text().splitlines()
    assert (rules[0], len(rules)) == ("*.png binary", 5)


def test_find_ranks_all_pages_and_follows_edits(lsearch):
    with WikiWriter(lsearch.wiki_directory, lsearch.cwd / "index") as wiki:
        for index, text in enumerate(["Seiche. " * 9, *["A seiche is named here in passing."] * 2100]):
            url = f"https://tides.test/{index}"
            wiki.store_page(
                Page(url, "Notes", text, "test"),
                Provenance("run", str(index), url, None, "test", "2027-01-04"),
            )

    def find_urls(words):
        return [
            result["url"] for result in lsearch.run_json("find", words, "--out", wiki.directory)["results"]
        ]

    assert find_urls("seiche")[0] == "https://tides.test/0"
    path = wiki.directory / lsearch.read_records()[0]["path"]
    original_stat = path.stat()
    path.write_text(path.read_text().replace("Seiche", "Ripple"))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert find_urls("ripple") == ["https://tides.test/0"]
    assert "https://tides.test/0" not in find_urls("seiche")
    path.rename(lsearch.cwd / "backup")
    assert find_urls("ripple") == []
    (lsearch.cwd / "backup").rename(path)
    assert find_urls("ripple") == ["https://tides.test/0"]
