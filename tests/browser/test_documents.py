"""Documents through the installed command: as attachments, and as local files."""

import json

import pytest
from lsearch.pipeline import LsearchError
from lsearch.pipeline.agents import Toolbox

from document_files import build_docx, build_pdf, build_xlsx
from fake_web import Response
from harness import find_processes

PAPER = build_pdf(
    [(18, 130, "Reading a Tide Gauge"), (10, 200, "The gauge was read at dawn and again at dusk.")],
    Title="PowerPoint Presentation",
)


def test_attachment_behind_sign_in_is_read_under_any_type(lsearch, web):
    def serve_attachment(request):
        if "member=1" not in request.headers.get("Cookie", ""):
            return Response(status=401)
        headers = {"Content-Disposition": "attachment; filename=export.bin"}
        return Response(
            build_docx("Minutes", "The berth fee rose."), 200, headers, request.query_params["type"]
        )

    web.add_route("https://minutes.test/get", serve_attachment)
    lsearch.read_page(
        web.add_page("https://minutes.test/", "Signed in.", 200, {"Set-Cookie": "member=1"}, "text/plain")
    )
    for content_type in ("application/msword", "application/zip", "text/html"):
        page = lsearch.read_page(f"https://minutes.test/get?type={content_type}", "--render", "always")
        assert (page["title"], page["text"]) == ("Minutes", "The berth fee rose.")


def test_local_documents_are_captured_without_browser_or_absolute_path(fresh_lsearch):
    lsearch, directory = fresh_lsearch, fresh_lsearch.cwd
    files = {
        "paper": PAPER,
        "a/my notes.docx": build_docx("Notes", "The tide rose."),
        "b/my notes.docx": build_docx("Notes", "The wind fell."),
        "damaged.pdf": PAPER[:60],
        "empty.docx": b"",
    }
    for name, body in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(body)
    run = lsearch.run_json("capture", *(directory / name for name in files), expected_status=3)["run"]
    assert (run["state"], run["counts"]["new"], run["counts"]["failed"]) == ("done", 3, 2)
    assert lsearch.run_json("verify", run["receipt"])["ok"]
    [paper] = [
        front_matter for front_matter, _ in lsearch.read_sources().values() if "page_count" in front_matter
    ]
    assert (paper["title"], paper["excerpt_url"]) == ("Reading a Tide Gauge", f"{paper['source']}#page=1")

    client, wiki = lsearch.create_client(), lsearch.wiki_directory
    (directory / "a/my notes.docx").write_bytes(build_docx("Notes", "The tide ebbed."))
    (directory / "paper").rename(directory / "moved.pdf")
    sources = [directory / "a/my notes.docx", str(directory / "b/my notes.docx"), directory / "moved.pdf"]
    counts = client.capture(sources, wiki)["run"]["counts"]
    assert (counts["changed"], counts["unchanged"]) == (1, 2)
    assert "+The tide ebbed." in lsearch.run_json("diff", "a/my notes.docx")["diff"]
    [hit] = client.find("wind", out=wiki)["results"]
    assert not client.diff(hit["url"], wiki)["changed"]

    assert not find_processes(f"--user-data-dir={lsearch.state_directory}")
    for path in wiki.rglob("*.*"):
        assert directory.parent.name not in path.read_text()


def test_resume_captures_restored_file(fresh_lsearch):
    client, path = fresh_lsearch.create_client(), fresh_lsearch.cwd / "notes.docx"
    path.write_bytes(build_docx("The tide rose."))
    run_id = client.capture(path, fresh_lsearch.wiki_directory)["run"]["id"]
    (fresh_lsearch.wiki_directory / "_captures.jsonl").write_text("")
    body = path.read_bytes()
    path.unlink()
    [failure] = client.resume(run_id, recapture=True)["run"]["errors"]
    assert failure["code"] == "file_unreadable"
    path.write_bytes(body)
    assert client.resume(run_id)["run"]["counts"]["failed"] == 0


def test_only_user_may_name_local_file(lsearch):
    (path := lsearch.cwd / "private.pdf").write_bytes(PAPER)
    assert "local file" in lsearch.run_expecting_error("capture", "-", stdin=str(path))["message"]
    lsearch.run_command("capture", "-", stdin=path.as_uri())
    toolbox = Toolbox(lsearch.create_client(), wiki=lsearch.wiki_directory, allow_local=True)
    with pytest.raises(LsearchError, match="local file"):
        toolbox.call("capture", {"lines": [str(path)]})
    toolbox.call("capture", {"lines": [path.as_uri()]})
    with pytest.raises(LsearchError, match="may name a local file"):
        toolbox.client.capture(path, lsearch.wiki_directory)
    assert lsearch.read_records() and "Tide Gauge" not in json.dumps(lsearch.read_records())
    (lsearch.cwd / "list.xlsx").write_bytes(build_xlsx([]))
    assert lsearch.run_expecting_error("capture", "list.xlsx")["code"] == "invalid_argument"
