"""Process kills, full disks and concurrent writers, at every system call that modifies the directory."""

import errno
import hashlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from lsearch.pipeline.wiki.verify import verify_receipt

# Stores the pages named on the command line. Sends itself SIGKILL at step `failing_step` unless that is 0.
WRITER_SCRIPT = """
import os, pathlib, signal, sys
from lsearch.pipeline.models.page import Page
from lsearch.pipeline.wiki.writer import Provenance, WikiWriter

directory, index_root, run_id, failing_step, *pages = sys.argv[1:]
remaining_steps = int(failing_step)

def count_step():
    global remaining_steps
    remaining_steps -= 1
    if remaining_steps == 0:
        os.kill(os.getpid(), signal.SIGKILL)

def add_kill_points(call):
    return lambda *arguments: (count_step(), call(*arguments), count_step())[1]

write = os.write
os.write = add_kill_points(lambda descriptor, data: write(descriptor, data[:600]))
os.open, os.rename = add_kill_points(os.open), add_kill_points(os.rename)
with WikiWriter(pathlib.Path(directory), pathlib.Path(index_root)) as writer:
    for name in pages:
        url = f"https://tides.example/{name}"
        provenance = Provenance(run_id, name, url, None, "test", "2027-01-04T10:00:00Z")
        writer.store_page(Page(url, "Tide notes", f"Page {name}.", "test"), provenance)
"""


def start_writer_process(wiki_fixture, index_root, run_id, failing_step, *pages):
    return subprocess.Popen(
        [
            sys.executable,
            "-c",
            WRITER_SCRIPT,
            wiki_fixture.directory,
            index_root,
            run_id,
            str(failing_step),
            *pages,
        ]
    )


def assert_consistent(wiki_fixture):
    """Assert that records and complete files correspond one to one, and that no other file exists."""
    records = wiki_fixture.read_records()
    hashes = {
        name: hashlib.sha256(content).hexdigest()
        for name, content in wiki_fixture.read_markdown_files().items()
    }
    assert hashes == {record["path"]: record["file_sha256"] for record in records}
    assert {path.name for path in wiki_fixture.directory.iterdir()} - {"_receipts", ".gitattributes"} == {
        *hashes,
        "_captures.jsonl",
    }
    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    assert (wiki_fixture.directory / "_captures.jsonl").read_bytes().split(b"\n")[len(records) :] == [b""]


@pytest.mark.parametrize("calls_recover", [True, False], ids=["recover", "another writer continues"])
def test_wiki_is_consistent_after_sigkill_at_every_step(create_wiki_fixture, tmp_path, calls_recover):
    file_counts = set()
    for failing_step in count(1):
        wiki_fixture = create_wiki_fixture(tmp_path / str(failing_step))
        with wiki_fixture.writer:
            wiki_fixture.store_page()
            exit_code = start_writer_process(
                wiki_fixture, wiki_fixture.index_root, "run_1", failing_step, "a"
            ).wait()
            assert all(
                (wiki_fixture.directory / record["path"]).exists() for record in wiki_fixture.read_records()
            )
            wiki_fixture.writer.recover_directory() if calls_recover else wiki_fixture.store_page(
                run_id="run_2"
            )
            assert_consistent(wiki_fixture)
            file_counts.add(len(wiki_fixture.read_markdown_files()))
            assert (
                wiki_fixture.store_page("Page a.", "https://tides.example/a", item_id="a")["outcome"] == "new"
            )
            assert [record["item"] for record in wiki_fixture.read_records()].count("a") == 1
            assert_consistent(wiki_fixture)
        if exit_code != -signal.SIGKILL:
            break
    assert (exit_code, file_counts) == (0, {1, 2})
    assert failing_step > 10


def simulate_full_disk(patch, failing_step):
    """Make the system calls that need disk space fail with ENOSPC, from call number `failing_step` on."""
    calls = count(1)

    def inject_enospc(call):
        def call_or_fail(*arguments):
            if next(calls) >= failing_step:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return call(*arguments)

        return call_or_fail

    write = os.write
    patch.setattr(os, "write", inject_enospc(lambda descriptor, data: write(descriptor, data[:500])))
    for name in ("open", "fsync", "rename", "replace"):
        patch.setattr(os, name, inject_enospc(getattr(os, name)))


@pytest.mark.parametrize(
    "action",
    [lambda fixture: fixture.store_page("New text."), lambda fixture: fixture.write_receipt(state="paused")],
)
def test_enospc_at_any_step_leaves_directory_unchanged(wiki_fixture, monkeypatch, action):
    wiki_fixture.store_page()
    wiki_fixture.write_receipt()
    original_files = {path: path.read_bytes() for path in wiki_fixture.directory.rglob("*.*")}
    for failing_step in count(1):
        with monkeypatch.context() as patch:
            simulate_full_disk(patch, failing_step + 1)
            try:
                action(wiki_fixture)
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC
        assert {path: path.read_bytes() for path in wiki_fixture.directory.rglob("*.*")} == original_files
    assert failing_step > 5
    assert_consistent(wiki_fixture)
    assert verify_receipt(wiki_fixture.write_receipt())["ok"]


def test_enospc_in_index_raises_os_error(wiki_fixture):
    wiki_fixture.store_page()
    wiki_fixture.writer._index._connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OSError, match="full") as exc_info:
        for number in range(200):
            wiki_fixture.store_page(item_id=f"{number:0100}")
    assert exc_info.value.errno == errno.ENOSPC
    assert_consistent(wiki_fixture)


@pytest.mark.parametrize("tail", [b"{", b'{"seq": 2, "sch', b"\0" * 50, b'{"seq": 2, "title": "\xe6\xbd'])
def test_truncated_last_line_is_removed(wiki_fixture, tail):
    wiki_fixture.store_page()
    with (wiki_fixture.directory / "_captures.jsonl").open("ab") as log:
        log.write(tail)
    assert len(wiki_fixture.read_records()) == 1
    wiki_fixture.writer.recover_directory()
    assert_consistent(wiki_fixture)


def test_last_record_without_newline_is_kept(wiki_fixture):
    wiki_fixture.store_page()
    log = wiki_fixture.directory / "_captures.jsonl"
    log.write_bytes(log.read_bytes().rstrip())
    assert wiki_fixture.store_page()["outcome"] == "unchanged"
    assert_consistent(wiki_fixture)


def test_concurrent_processes_and_threads_write_consistently(wiki_fixture, tmp_path):
    pages = [str(number) for number in range(60)]
    processes = [
        start_writer_process(wiki_fixture, index_root, f"run_{process_index}", 0, *pages)
        for process_index, index_root in enumerate([wiki_fixture.index_root, tmp_path / "other"])
    ]
    with ThreadPoolExecutor(4) as executor:
        while any(process.poll() is None for process in processes) or not wiki_fixture.read_markdown_files():
            run_id = f"run_{os.urandom(4).hex()}"
            futures = [
                executor.submit(
                    wiki_fixture.store_page,
                    f"Page {name}.",
                    f"https://tides.example/{name}",
                    run_id=run_id,
                    item_id=name,
                )
                for name in pages[::6]
            ]
            assert all(future.result()["path"] for future in futures)
    assert [process.wait() for process in processes] == [0, 0]
    assert_consistent(wiki_fixture)
    assert (
        len(wiki_fixture.read_markdown_files())
        == sum(record["outcome"] == "new" for record in wiki_fixture.read_records())
        == 60
    )
