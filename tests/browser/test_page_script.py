"""Page commands run from a script through the CLI, while the user has a tab open."""

import asyncio
import email
import json
import subprocess
import sys
import threading

import pypdfium2
import pytest
from jsonschema import Draft6Validator
from lsearch.pipeline.cli.root import HELP_SECTIONS
from lsearch.pipeline.models.page_commands import PAGE_COMMANDS
from PIL import Image
from referencing import Registry, Resource

from fake_web import Response, build_article, build_redirect, member_site
from fake_web.member_site import BERTHS, PASSWORD, SESSION, SITE, USER
from fake_web.pages import build_document
from harness import Chrome, wait_until

USER_PAGE = """<textarea id=draft></textarea><script>
seen = []; for (const name of ["blur", "visibilitychange"]) addEventListener(name, () => seen.push(name), true);
</script>"""
SIDE_EFFECT_CONTROLS_HTML = """\
<a id=link href=/next target=_blank>link</a> <button id=open onclick="window.open('/next')">open</button>
<form action=/next target=_blank><button id=form>form</button></form> <input id=upload type=file>
<button id=float onclick="documentPictureInPicture.requestWindow()">float</button>
 <button id=print onclick="print(); window.focus()">print</button>
<button id=blob onclick="Object.assign(document.createElement('a'),
  { href: URL.createObjectURL(new Blob(['x'])), download: 'x.bin' }).click()">blob</button>"""


def load_valid_har(path):
    """Return the HAR log at `path`, validated against the schema that har-validator uses."""
    schemas = [
        json.loads(file.read_text())
        for file in member_site.fetch_npm_package("har-schema@2.0.0").glob("lib/*.json")
    ]
    registry = Registry().with_resources((s["$id"].rstrip("#"), Resource.from_contents(s)) for s in schemas)
    har = json.loads(path.read_text())
    Draft6Validator({"$ref": "har.json"}, registry=registry).validate(har)
    assert har["log"]["version"] == "1.2"
    return har["log"]


@pytest.mark.parametrize("headed", [False, True], ids=["headless", "headed"])
def test_login_extract_save_and_capture_succeed_during_batch(
    fresh_lsearch, web, chrome_executable, tmp_path, request, headed
):
    script_ended = threading.Event()

    async def handle_batch_page(page_request):
        await asyncio.sleep(0.3)
        while page_request.url_path == "/last" and not script_ended.is_set():
            await asyncio.sleep(0.05)
        return Response(build_article(page_request.url_path))

    member_site.install_routes(web)
    web.add_route("https://batch.test/*", handle_batch_page)
    web.add_page("https://ways.test/", build_document("Ways out", SIDE_EFFECT_CONTROLS_HTML))
    web.add_page("https://ways.test/next", build_article("NEXT"))
    directory, downloads, run_json = tmp_path / "chrome", tmp_path / "Downloads", fresh_lsearch.run_json
    (directory / "Default").mkdir(parents=True), downloads.mkdir()
    (directory / "Default/Preferences").write_text(
        json.dumps({"download": {"default_directory": str(downloads)}})
    )
    display = request.getfixturevalue("display") if headed else None
    with (
        Chrome(chrome_executable, directory, "--disable-popup-blocking", display=display) as chrome,
        chrome.open_user_tab(web.add_page("https://mail.test/", USER_PAGE)) as evaluate_in_user_tab,
    ):
        evaluate_in_user_tab("draft.focus(); draft.value = 'Dear harbour master'; seen.length = 0")
        tabs = chrome.list_tabs()
        run_json("connect", chrome.port)
        pages = [f"https://batch.test/{name}" for name in ("last", *range(15))]
        batch = fresh_lsearch.run_capture(pages, "--detach", "--timeout", 300_000)

        assert run_json("open", f"{SITE}/berths")["page"] == {
            "url": f"{SITE}/login",
            "title": "Harbour club",
            "readyState": "complete",
        }
        refs = {element["text"]: element["ref"] for element in run_json("snapshot")["snapshot"]["elements"]}
        assert run_json("fill", refs["Email"], "keeper@")["result"] == {"value": "keeper@"}
        assert run_json("type", refs["Email"], "club.test")["result"] == {"value": USER}
        assert run_json("fill", refs["Password"], PASSWORD)["result"] == {"value": "<redacted>"}
        assert run_json("select", refs["Harbour"], "North wall")["result"] == {"value": "n"}
        run_json("click", refs["I agree"])
        assert run_json("click", refs["Sign in"])["result"] == {"clicked": True, "target": refs["Sign in"]}
        assert run_json("extract", "li", "--field", "name=text", "--field", "url=a=>href")["records"] == [
            {"index": n, "name": name, "url": f"{SITE}/boats/{name}"} for n, name in enumerate(BERTHS)
        ]

        output_directory = fresh_lsearch.cwd / "out/deep"
        for output_format in ("screenshot", "pdf", "mhtml", "html"):
            path = f"out/deep/{output_format}"
            assert run_json(output_format, path) == {
                "ok": True,
                "path": path,
                "bytes": (output_directory / output_format).stat().st_size,
            }
        assert Image.open(output_directory / "screenshot").convert("RGB").getpixel((400, 300)) == (0, 90, 160)
        assert "Bittern" in pypdfium2.PdfDocument(output_directory / "pdf")[0].get_textpage().get_text_range()
        assert b"Bittern" in email.message_from_bytes((output_directory / "mhtml").read_bytes()).get_payload(
            0
        ).get_payload(None, 1)
        assert "Bittern" in (output_directory / "html").read_text()
        recorded = run_json(
            "record", f"{SITE}/berths", "--har", "a.har", "--mhtml", "a.mhtml", "--duration", 0
        )
        assert (recorded["har"], recorded["mhtml"], "data" in recorded) == ("a.har", "a.mhtml", False)
        assert f"{SITE}/api/berths" in [
            entry["request"]["url"] for entry in load_valid_har(fresh_lsearch.cwd / "a.har")["entries"]
        ]
        assert SESSION not in (fresh_lsearch.cwd / "a.har").read_text()

        captured = fresh_lsearch.run_capture([f"{SITE}/minutes"])
        assert captured["counts"]["new"] == 1 and any(
            "MEMBERS-ONLY" in text for _, text in fresh_lsearch.read_sources().values()
        )
        assert "Bittern" in fresh_lsearch.run_command("read").stdout

        run_page_command = fresh_lsearch.create_client().page
        for control_id in ("link", "open", "form", "upload", "float", "print", "blob"):
            run_page_command("open", url="https://ways.test/")
            run_page_command("click", element=f"#{control_id}")
            assert run_page_command("eval", expression="location.pathname")["value"] == (
                "/next" if control_id in ("link", "open", "form") else "/"
            )

        assert run_json("status", batch["id"])["run"]["state"] == "running"
        script_ended.set()
        batch = fresh_lsearch.create_client().wait(batch["id"])["run"]
        assert batch["counts"]["new"] == 16
        assert json.loads((fresh_lsearch.cwd / batch["receipt"]).read_text())["teardown"]["tabs_left"] == 0
        assert evaluate_in_user_tab("[seen, draft.value, document.hidden]") == [
            [],
            "Dear harbour master",
            False,
        ]
        assert not list(downloads.iterdir())
        run_json("disconnect")
        wait_until(lambda: chrome.list_tabs() == tabs)


def test_work_tab_survives_worker_restart_without_replaying_commands(fresh_lsearch, web, chrome):
    response_allowed = threading.Event()
    web.add_route(
        "https://shop.test/buy", lambda _: response_allowed.wait(20) and Response(build_article("BOUGHT"))
    )
    url = web.add_page(
        "https://shop.test/", "<input id=note><form method=post action=/buy><button>Buy</button></form>"
    )
    fresh_lsearch.run_json("connect", chrome.port)
    tab = fresh_lsearch.run_json("open", url)["targetId"]
    fresh_lsearch.run_json("fill", "#note", "two buoys")
    fresh_lsearch.run_json("worker", "stop")
    assert fresh_lsearch.run_json("eval", "note.value")["value"] == "two buoys"

    with fresh_lsearch.start_command("click", "button") as click_process:
        wait_until(lambda: web.get_requests("shop.test/buy"))
        fresh_lsearch.get_worker_process().kill()
        assert json.loads(click_process.communicate()[1])["error"]["code"] == "worker_failed"
    response_allowed.set()
    fresh_lsearch.run_json("wait", "--text", "BOUGHT")
    assert len(web.get_requests("shop.test/buy")) == 1

    chrome.request_devtools(f"/json/close/{tab}")
    wait_until(lambda: tab not in chrome.list_tabs())
    assert fresh_lsearch.run_expecting_error("click", "button")["code"] == "target_not_found"
    tab = fresh_lsearch.run_json("open", url)["targetId"]
    fresh_lsearch.run_json("disconnect")
    assert tab not in chrome.list_tabs()


def test_har_records_redirects_frames_and_failures_without_credentials(lsearch, web):
    script = """<script>fetch('/api?access_token=SECRET-1&q=tide',
      { method: 'POST', headers: { Authorization: 'SECRET-2', 'X-Api-Key': 'SECRET-3' }, body: 'pin=SECRET-4' });
    fetch('https://127.0.0.1/');</script><iframe src=https://frame.test/></iframe>"""
    web.add_page("https://frame.test/", "<img src=/inner.png>")
    web.add_page("https://har.test/end", build_document("End", script), headers={"Set-Cookie": "id=SECRET-5"})
    url = web.add_route("https://har.test/", build_redirect("/end"))
    lsearch.run_json("record", url, "--har", "a.har", "--duration", 100)
    assert "SECRET" not in (lsearch.cwd / "a.har").read_text()
    entries = {entry["request"]["url"]: entry for entry in load_valid_har(lsearch.cwd / "a.har")["entries"]}
    assert (entries[url]["response"]["status"], entries[url]["response"]["redirectURL"]) == (302, "/end")
    assert {"name": "Cookie", "value": "<redacted>"} in entries["https://har.test/api?access_token=&q=tide"][
        "request"
    ]["headers"]
    assert (
        entries["https://127.0.0.1/"]["_error"]
        and entries["https://frame.test/inner.png"]["response"]["status"] == 404
    )
    assert all(entry["time"] == pytest.approx(sum(entry["timings"].values())) for entry in entries.values())

    lsearch.run_json("record", url, "--har", "b.har", "--duration", 0, "--show-values")
    assert all(f"SECRET-{n}" in (lsearch.cwd / "b.har").read_text() for n in range(1, 6))
    lsearch.run_json("tabs", "close")


def test_output_file_is_written_atomically(lsearch, web):
    lsearch.run_json("open", web.add_page("https://notes.test/", build_article("潮位\x1b[2J")))
    stdout = lsearch.run_command("html").stdout
    assert stdout.startswith("<!DOCTYPE html>") and "潮位" in stdout and "\x1b" not in stdout
    (lsearch.cwd / "kept").write_text("as it was")
    assert (
        lsearch.run_expecting_error("screenshot", "kept", "--target", "nothing")["code"] == "target_not_found"
    )
    assert lsearch.run_expecting_error("html", "kept/inside")["code"] == "io_error"
    assert {path.name: path.read_text() for path in lsearch.cwd.iterdir()} == {"kept": "as it was"}
    lsearch.run_json("tabs", "close")


def test_cli_registers_every_page_command_and_search_imports_none(lsearch):
    assert set(HELP_SECTIONS["Act on pages"]["pages"]) == {name.split()[0] for name in PAGE_COMMANDS} - {
        "read"
    }
    stdout = lsearch.run_command("--help").stdout
    assert stdout.index("  capture ") < stdout.index("  open ")
    command = [sys.executable, "-v", "-c", "from lsearch.pipeline.cli import main; main()", "tide", "gauge"]
    completed = subprocess.run(command, env=lsearch.env, capture_output=True, text=True)
    assert json.loads(completed.stdout)["query"] == "tide gauge"
    assert (
        "cli.search" in completed.stderr
        and "page_commands" not in completed.stderr
        and "cli.pages" not in completed.stderr
    )
