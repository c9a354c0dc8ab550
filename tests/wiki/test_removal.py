"""Removing pages: what is erased and what stays, after a crash and after a git merge."""

import itertools
import json
import os
import shutil
import subprocess
from functools import partial

import pytest
from lsearch.pipeline.errors import LsearchError
from lsearch.pipeline.models.assets import PageAssets
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.asset_types import build_image_asset
from lsearch.pipeline.wiki.export import export_records
from lsearch.pipeline.wiki.index import get_index_directory
from lsearch.pipeline.wiki.listing import list_pages
from lsearch.pipeline.wiki.local_file_urls import build_local_file_url
from lsearch.pipeline.wiki.removal import remove_pages
from lsearch.pipeline.wiki.search import find_sources
from lsearch.pipeline.wiki.verify import verify_receipt

URL, OTHER_URL = "https://leaks.example/post", "https://tides.example/notes"
# The stemmer changes none of these words.
TITLE, SECRET_WORDS = "Zqxtitl", ("zqxtitl", "zqxfirst", "zqxsecond", "zqxauthor", "zqxsummari", "zqxedit")


def store_secret_page(wiki_fixture, word="zqxfirst", url=URL, images=(), **provenance_fields):
    figures = "".join(f"\n\n![](https://cdn.example/{name})" for name in images)
    text = f"A report about {word}, in one full sentence.{figures}"
    page = Page(url, TITLE, text, "test", description="zqxsummari", author="Zqxauthor")
    assets = {f"https://cdn.example/{name}": build_image_asset(b"GIF89a" + name.encode()) for name in images}
    provenance = wiki_fixture.build_provenance(
        provenance_fields.pop("requested_url", url), **provenance_fields
    )
    return wiki_fixture.writer.store_page(page, provenance, PageAssets(assets))


def remove_targets(wiki_fixture, *targets):
    return remove_pages(wiki_fixture.directory, wiki_fixture.index_root, targets, lambda _urls, _titles: None)


def find_urls(wiki_fixture, words):
    return [
        result["url"] for result in find_sources([wiki_fixture.directory], wiki_fixture.index_root, words)
    ]


def list_urls(wiki_fixture):
    return [page["url"] for page in list_pages(wiki_fixture.directory, wiki_fixture.index_root)]


def assert_erased(wiki_fixture):
    for path in (*wiki_fixture.directory.rglob("*"), *wiki_fixture.index_root.rglob("*")):
        if path.is_file() and ".git" not in path.parts:
            content = (os.fsencode(path.name) + path.read_bytes()).lower()
            # FTS5 stores a term without the prefix that it shares with the previous one.
            assert [word for word in SECRET_WORDS if word[2:].encode() in content] == [], path
    assert_receipts_verify(wiki_fixture)


def assert_receipts_verify(wiki_fixture):
    for path in wiki_fixture.directory.glob("_receipts/*.json"):
        assert verify_receipt(path)["differences"] == []
        wiki_fixture.assert_matches_schema("receipt", json.loads(path.read_text()))


def run_git(wiki_fixture, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(
        ["git", "-C", wiki_fixture.directory, *identity, *arguments], check=True, capture_output=True
    )


def commit_files(wiki_fixture):
    run_git(wiki_fixture, "add", "-A")
    run_git(wiki_fixture, "commit", "-m", "update")


def exit_at_step(crash_step):
    """End this process before its `crash_step`th change to the file system."""
    steps = itertools.count(1)

    def call_or_exit(function, *arguments):
        return os._exit(1) if next(steps) == crash_step else function(*arguments)

    for name in ("fsync", "unlink", "replace"):
        setattr(os, name, partial(call_or_exit, getattr(os, name)))


def test_erases_every_version_alias_copy_and_unshared_asset(wiki_fixture):
    first = store_secret_page(wiki_fixture, images=["own", "shared"])
    assert find_urls(wiki_fixture, "zqxfirst") == [URL]
    other_page = Page(OTHER_URL, "Tides", "Spring tides.\n\n![](https://cdn.example/shared)", "test")
    shared_image = PageAssets({"https://cdn.example/shared": build_image_asset(b"GIF89ashared")})
    other = wiki_fixture.writer.store_page(other_page, wiki_fixture.build_provenance(OTHER_URL), shared_image)
    second = store_secret_page(wiki_fixture, "zqxsecond")
    store_secret_page(wiki_fixture, "zqxsecond", "https://leaks.example/print/7", run_id="run_2")
    store_secret_page(
        wiki_fixture, "zqxsecond", "https://new.example/post", requested_url=URL, run_id="run_2"
    )
    wiki_fixture.write_receipt()
    wiki_fixture.write_receipt("run_2")
    (wiki_fixture.directory / "read").mkdir()
    (wiki_fixture.directory / first["path"]).rename(wiki_fixture.directory / "read/renamed.md")
    shutil.copy(wiki_fixture.directory / second["path"], wiki_fixture.directory / "copy.md")
    assert find_urls(wiki_fixture, "zqxsecond")
    cursor = list(export_records(wiki_fixture.directory, 0, wiki_fixture.index_root))[-1]["seq"]
    index_files = {path: path.stat().st_ino for path in wiki_fixture.index_root.rglob("*.db")}

    removed = remove_targets(wiki_fixture, first["id"])

    assert [page["url"] for page in removed] == [
        URL,
        "https://leaks.example/print/7",
        "https://new.example/post",
    ]
    assert removed[0]["ids"] == [first["id"], second["id"]]
    assert_erased(wiki_fixture)
    assert {path: path.stat().st_ino for path in wiki_fixture.index_root.rglob("*.db")} == index_files
    assert [f"_assets/{path.name}" for path in wiki_fixture.directory.glob("_assets/*")] == [
        other["assets"][0]["path"]
    ]
    assert (list_urls(wiki_fixture), find_urls(wiki_fixture, "tides"), find_urls(wiki_fixture, "report")) == (
        [OTHER_URL],
        [OTHER_URL],
        [],
    )
    announcements = list(export_records(wiki_fixture.directory, cursor, wiki_fixture.index_root))
    assert [(record["outcome"], record["removed_ids"]) for record in announcements] == [
        ("removed", page["ids"]) for page in removed
    ]
    for record in wiki_fixture.read_records():
        wiki_fixture.assert_matches_schema("record", record)
    assert remove_targets(wiki_fixture, URL) == []


def test_erases_the_indexed_text_of_an_edited_note(wiki_fixture):
    path = wiki_fixture.directory / store_secret_page(wiki_fixture)["path"]
    wiki_fixture.store_page()
    assert find_urls(wiki_fixture, "zqxfirst") == [URL]
    path.write_text(path.read_text().replace("zqxfirst", "zqxedit"))
    assert find_urls(wiki_fixture, "zqxedit") == [URL]
    remove_targets(wiki_fixture, "www.leaks.example/post/")
    assert_erased(wiki_fixture)
    assert find_urls(wiki_fixture, "moon") == [OTHER_URL]


def test_keeps_a_page_that_only_shared_an_earlier_text_or_was_a_redirect_target(wiki_fixture):
    sibling_url = "https://leaks.example/sibling"
    wiki_fixture.store_page("Coming soon.", URL)
    wiki_fixture.store_page("Coming soon.", sibling_url)
    wiki_fixture.store_page("Its own text.", sibling_url)
    store_secret_page(wiki_fixture)
    wiki_fixture.store_page()
    wiki_fixture.store_page(requested_url=URL)
    wiki_fixture.write_receipt()
    assert [page["url"] for page in remove_targets(wiki_fixture, URL)] == [URL]
    assert_erased(wiki_fixture)
    assert list_urls(wiki_fixture) == [sibling_url, OTHER_URL]


@pytest.mark.parametrize("target", ["https://leaks.example/other", "cap_0123456789abcdef", "two words", ""])
def test_unknown_target_removes_nothing(wiki_fixture, target):
    store_secret_page(wiki_fixture)
    with pytest.raises(LsearchError, match="lsearch list"):
        remove_targets(wiki_fixture, URL, target)
    assert list_urls(wiki_fixture) == [URL]


def test_only_a_named_url_restores_the_page(wiki_fixture):
    store_secret_page(wiki_fixture)
    remove_targets(wiki_fixture, URL)
    for fields in ({"url": f"{URL}/?utm_source=a"}, {"requested_url": "https://t.example/1"}):
        assert store_secret_page(wiki_fixture, **fields)["error"]["code"] == "removed"
    store_secret_page(wiki_fixture, is_named=True, is_refresh=True)
    assert_erased(wiki_fixture)
    assert store_secret_page(wiki_fixture, is_named=True)["outcome"] == "new"
    assert store_secret_page(wiki_fixture)["outcome"] == "unchanged"
    assert list_urls(wiki_fixture) == find_urls(wiki_fixture, "zqxfirst") == [URL]
    remove_targets(wiki_fixture, URL)
    assert_erased(wiki_fixture)
    assert sum("removed_ids" in record for record in wiki_fixture.read_records()) == 2


@pytest.mark.parametrize("branches", [("main", "other"), ("other", "main")])
def test_removal_survives_a_merge_with_a_branch_that_has_the_page(wiki_fixture, branches):
    wiki_fixture.writer.recover_directory()
    store_secret_page(wiki_fixture)
    wiki_fixture.write_receipt()
    run_git(wiki_fixture, "init", "-b", "other")
    commit_files(wiki_fixture)
    run_git(wiki_fixture, "branch", "main")
    store_secret_page(wiki_fixture, "zqxsecond", images=["own"], run_id="run_2")
    store_secret_page(wiki_fixture, "zqxsecond", f"{URL}/amp", run_id="run_2")
    wiki_fixture.store_page(run_id="run_2")
    wiki_fixture.write_receipt("run_2")
    commit_files(wiki_fixture)
    run_git(wiki_fixture, "checkout", "main")
    remove_targets(wiki_fixture, URL)
    commit_files(wiki_fixture)
    run_git(wiki_fixture, "checkout", branches[0])
    compiled = list(export_records(wiki_fixture.directory, 0, wiki_fixture.index_root))

    run_git(wiki_fixture, "merge", "--no-edit", branches[1])

    assert_receipts_verify(wiki_fixture)
    compiled += export_records(wiki_fixture.directory, compiled[-1]["seq"], wiki_fixture.index_root)
    assert_erased(wiki_fixture)
    assert not list(wiki_fixture.directory.glob("_assets/*"))
    assert list_urls(wiki_fixture) == [OTHER_URL]
    assert OTHER_URL in [record["url"] for record in compiled]
    assert [record["outcome"] for record in compiled if record["url"] == URL][-1] == "removed"
    latest = wiki_fixture.store_page("Neap tides.", run_id="run_3")
    assert list(export_records(wiki_fixture.directory, compiled[-1]["seq"], wiki_fixture.index_root)) == [
        latest
    ]


def test_a_crash_at_any_step_removes_the_page_whole_or_not_at_all(wiki_fixture, tmp_path_factory):
    store_secret_page(wiki_fixture, images=["own"])
    wiki_fixture.store_page()
    wiki_fixture.write_receipt()
    find_urls(wiki_fixture, "zqxfirst")
    wiki_fixture.writer.close()
    backup = shutil.copytree(wiki_fixture.directory, tmp_path_factory.mktemp("backup") / "wiki")
    for crash_step in itertools.count(1):
        shutil.rmtree(wiki_fixture.directory)
        shutil.rmtree(wiki_fixture.index_root)
        shutil.copytree(backup, wiki_fixture.directory)
        assert find_urls(wiki_fixture, "zqxfirst") == [URL]
        if (pid := os.fork()) == 0:
            exit_at_step(crash_step)
            try:
                remove_targets(wiki_fixture, URL)
                os._exit(0)
            finally:
                os._exit(2)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 1)
        assert_receipts_verify(wiki_fixture)
        if list_urls(wiki_fixture) == [URL, OTHER_URL]:
            assert len(wiki_fixture.read_markdown_files()) == 2
        else:
            assert_erased(wiki_fixture)
            assert sum("removed_ids" in record for record in wiki_fixture.read_records()) == 1
        if status == 0:
            break
    assert crash_step > 10


def test_the_journal_repairs_a_half_written_line(wiki_fixture, monkeypatch):
    store_secret_page(wiki_fixture)
    with monkeypatch.context() as patch:
        patch.setattr("lsearch.pipeline.wiki.capture_log.replay_line_journal", lambda *_: None)
        remove_targets(wiki_fixture, URL)
    with (wiki_fixture.directory / "_captures.jsonl").open("r+b") as log_file:
        log_file.write((wiki_fixture.directory / ".lsearch-erasure").read_bytes().partition(b" ")[2][:150])
    assert [
        record["outcome"] for record in export_records(wiki_fixture.directory, 0, wiki_fixture.index_root)
    ] == ["removed"] * 2
    assert_erased(wiki_fixture)


def test_indexes_follow_a_removal_that_is_copied_in_or_undone(wiki_fixture, tmp_path):
    """`copytree` overwrites the log in place, as git does in effect when it reuses the inode."""
    for number in range(21):
        wiki_fixture.store_page(f"Note {number}.", f"{OTHER_URL}/{number}")
        if number == 10:
            store_secret_page(wiki_fixture)
    backup, clone = (shutil.copytree(wiki_fixture.directory, tmp_path / name) for name in ("backup", "clone"))
    assert find_urls(wiki_fixture, "zqxfirst") == [URL]
    remove_targets(wiki_fixture, URL)
    shutil.rmtree(wiki_fixture.directory / "_removed")
    shutil.copytree(backup, wiki_fixture.directory, dirs_exist_ok=True)
    assert find_urls(wiki_fixture, "zqxfirst") == [URL] == list_urls(wiki_fixture)[11:12]

    remove_pages(clone, tmp_path / "other-index", [URL], lambda _urls, _titles: None)
    shutil.copytree(clone, wiki_fixture.directory, dirs_exist_ok=True)
    next(wiki_fixture.directory.glob("*zqxtitl*")).unlink()
    assert URL not in list_urls(wiki_fixture) + find_urls(wiki_fixture, "zqxfirst")
    assert_erased(wiki_fixture)


def test_erases_a_text_that_a_gone_page_shares_with_its_former_alias(wiki_fixture):
    alias_url = "https://leaks.example/print/7"
    store_secret_page(wiki_fixture)
    store_secret_page(wiki_fixture, url=alias_url)
    error = {"code": "http_error", "message": "Not found.", "status": 404}
    wiki_fixture.writer.record_failure("failed", error, wiki_fixture.build_provenance(URL))
    store_secret_page(wiki_fixture, url=alias_url)
    assert list_urls(wiki_fixture) == [URL, alias_url]
    remove_targets(wiki_fixture, URL)
    assert_erased(wiki_fixture)


@pytest.mark.parametrize("target", [URL, "https://leaks.example/moved"])
def test_erases_a_moved_page_whose_new_url_was_captured_before_the_redirect(wiki_fixture, target):
    new_url = "https://leaks.example/moved"
    store_secret_page(wiki_fixture)
    store_secret_page(wiki_fixture, url=new_url)
    assert store_secret_page(wiki_fixture, url=new_url, requested_url=URL)["outcome"] == "moved"
    store_secret_page(wiki_fixture, "zqxsecond", new_url)
    remove_targets(wiki_fixture, target)
    assert_erased(wiki_fixture)


def test_erases_the_indexes_of_the_former_path_of_a_renamed_directory(wiki_fixture, tmp_path):
    store_secret_page(wiki_fixture)
    former_directory, other_directory = (
        shutil.copytree(wiki_fixture.directory, tmp_path / name) for name in ("former", "other")
    )
    remove_pages(other_directory, wiki_fixture.index_root, [URL], lambda _urls, _titles: None)
    other_indexes = list(get_index_directory(other_directory, wiki_fixture.index_root).glob("*.db"))
    assert find_sources([former_directory], wiki_fixture.index_root, "zqxfirst")
    shutil.rmtree(former_directory)
    remove_targets(wiki_fixture, URL)
    assert_erased(wiki_fixture)
    assert other_indexes
    assert all(path.exists() for path in other_indexes)


def test_branches_that_removed_adjacent_pages_of_a_run_merge(wiki_fixture):
    second_url = "https://other.example/post"
    wiki_fixture.writer.recover_directory()
    store_secret_page(wiki_fixture, images=["own"])
    store_secret_page(wiki_fixture, "zqxsecond", second_url)
    wiki_fixture.store_page()
    wiki_fixture.write_receipt()
    run_git(wiki_fixture, "init", "-b", "other")
    commit_files(wiki_fixture)
    run_git(wiki_fixture, "branch", "main")
    for branch, url in (("other", URL), ("main", second_url)):
        run_git(wiki_fixture, "checkout", branch)
        remove_targets(wiki_fixture, url)
        commit_files(wiki_fixture)

    run_git(wiki_fixture, "merge", "--no-edit", "other")

    assert list_urls(wiki_fixture) == [OTHER_URL]
    assert_erased(wiki_fixture)


def test_a_deleted_document_is_removed_by_its_path(wiki_fixture, tmp_path):
    path = tmp_path / "report.pdf"
    store_secret_page(wiki_fixture, url=build_local_file_url(path, wiki_fixture.directory))
    remove_targets(wiki_fixture, str(path))
    assert_erased(wiki_fixture)
