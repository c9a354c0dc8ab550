"""A headed Chrome that the user also uses: the real approval prompt, and no side effects for the user."""

import asyncio
import json
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from lsearch.cdp.errors import ChromeError
from lsearch.cdp.transports import WebSocketTransport
from PIL import ImageGrab
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from fake_web import Response, build_article, build_redirect
from harness import Chrome, suspend_process, wait_until

USER_PAGE = """<textarea id=draft></textarea><script>
seen = []; for (const name of ["blur", "visibilitychange"]) addEventListener(name, () => seen.push(name), true);
</script>"""
SIDE_EFFECTS_HTML = """<a id=ad href="https://ads.test/link" target=_blank></a><script>
alert(1); confirm("Delete?") && fetch("/deleted"); onbeforeunload = (event) => event.preventDefault();
open("https://ads.test/popup"); ad.click();
for (const href of ["/file.zip", URL.createObjectURL(new Blob(["x"]))])
  Object.assign(document.createElement("a"), { href, download: "x.bin" }).click();
</script><iframe src="/file.zip"></iframe>"""


def run_xdotool(display, *arguments):
    command = ["xdotool", *map(str, arguments)]
    return subprocess.run(
        command, env={"DISPLAY": display, "PATH": "/usr/bin:/bin"}, capture_output=True, text=True
    )


@pytest.fixture
def existing_chrome(chrome_executable, display, tmp_path):
    """A Chrome with remote debugging enabled in its settings, so that every connection prompts for approval."""
    directory = tmp_path / "everyday"
    directory.mkdir()
    (directory / "Local State").write_text(
        json.dumps({"devtools": {"remote_debugging": {"user-enabled": True}}})
    )
    with Chrome(chrome_executable, directory, display=display, debugging=False) as chrome:
        wait_until(lambda: run_xdotool(display, "search", "--onlyvisible", "--name", "about:blank").stdout)
        yield chrome


def find_prompt_box(display):
    """Return the bounding box of the approval prompt (white over a dimmed window), or None if it is not shown."""
    screen = ImageGrab.grab(xdisplay=display).convert("L")
    is_dimmed = 60 < screen.getpixel((100, 700)) < 160
    return screen.point(lambda luminance: luminance == 255).getbbox() if is_dimmed else None


def answer_prompt(lsearch, chrome, display, button, endpoint=None):
    arguments = [endpoint] if endpoint else ["--existing", "--profile", chrome.user_data_directory]
    with lsearch.start_command("connect", *arguments) as connect_process:
        wait_until(lambda: find_prompt_box(display))
        while connect_process.poll() is None:  # Chrome ignores clicks just after the prompt appears.
            time.sleep(0.3)
            if box := find_prompt_box(display):
                run_xdotool(
                    display,
                    "mousemove",
                    box[2] - {"allow": 60, "cancel": 150}[button],
                    box[3] - 39,
                    "click",
                    1,
                )
        wait_until(lambda: not find_prompt_box(display))
        return json.loads("".join(connect_process.communicate()))


def test_approval_is_reused_and_only_connect_prompts(fresh_lsearch, web, existing_chrome, display):
    url = web.add_page("https://notes.test/", build_article("APPROVED"))
    assert (
        answer_prompt(fresh_lsearch, existing_chrome, display, "cancel")["error"]["code"]
        == "browser_approval_denied"
    )
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "browser_not_configured"

    assert answer_prompt(fresh_lsearch, existing_chrome, display, "allow")["connection"]["mode"] == "existing"
    assert fresh_lsearch.run_capture(["tide gauge", url])["counts"]["new"] == 4
    assert "APPROVED" in fresh_lsearch.read_page(url, "--render", "always")["text"]
    assert fresh_lsearch.run_json("doctor")["endpoints"]

    fresh_lsearch.get_worker_process().kill()
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "browser_disconnected"
    (
        fresh_lsearch.run_json("doctor"),
        fresh_lsearch.run_json("status"),
        fresh_lsearch.run_json("cleanup", "--kill"),
    )
    assert (
        fresh_lsearch.run_expecting_error(
            "cleanup", "--kill", "--profile", existing_chrome.user_data_directory
        )["code"]
        == "invalid_argument"
    )
    assert not find_prompt_box(display) and existing_chrome.process.poll() is None

    answer_prompt(fresh_lsearch, existing_chrome, display, "allow")
    assert fresh_lsearch.run_json("disconnect") == {"ok": True, "disconnected": True, "browserClosed": False}
    assert not fresh_lsearch.get_worker_process().net_connections("inet")


@pytest.mark.parametrize("mode", ["existing", "websocket"])
def test_disconnect_without_worker_does_not_prompt(fresh_lsearch, web, existing_chrome, display, mode):
    url = f"ws://127.0.0.1:{existing_chrome.port}/devtools/browser"
    answer_prompt(fresh_lsearch, existing_chrome, display, "allow", url if mode == "websocket" else None)
    fresh_lsearch.run_json("open", web.add_page("https://notes.test/", build_article(1)))
    fresh_lsearch.run_json("worker", "stop")
    assert fresh_lsearch.run_json("disconnect", timeout=30)["tabsLeftOpen"] == 1
    assert not find_prompt_box(display)
    answer_prompt(fresh_lsearch, existing_chrome, display, "allow", url if mode == "websocket" else None)
    assert not any(tab["current"] for tab in fresh_lsearch.run_json("tabs", "list")["tabs"])


def test_rule_applies_to_first_existing_browser(fresh_lsearch, web, existing_chrome, display):
    fresh_lsearch.run_json("policy", "block", "bank.test")
    answer_prompt(fresh_lsearch, existing_chrome, display, "allow")
    url = web.add_page("https://bank.test/", build_article(1))
    assert fresh_lsearch.run_expecting_error("read", url)["code"] == "site_blocked"


def test_stall_keeps_approved_connection(fresh_lsearch, web, existing_chrome, display):
    url = web.add_page("https://notes.test/", build_article("APPROVED"))
    connect_arguments = ("connect", "--existing", "--profile", existing_chrome.user_data_directory)
    with suspend_process(existing_chrome.process.pid):
        error = fresh_lsearch.run_expecting_error(*connect_arguments, "--timeout", 2000)
    assert error["code"] == "browser_unresponsive"
    answer_prompt(fresh_lsearch, existing_chrome, display, "allow")
    with suspend_process(existing_chrome.process.pid):
        error = fresh_lsearch.run_expecting_error("read", url, "--timeout", 2000)
    assert error["code"] == "browser_unresponsive"
    assert "APPROVED" in fresh_lsearch.read_page(url)["text"]
    assert not find_prompt_box(display)


def deny_port_file(lsearch, default_port):
    """Deny reading `DevToolsActivePort`. `default_port` replaces 9222, where the user's Chrome may listen."""
    lsearch.env |= lsearch.write_sitecustomize(f"""from lsearch.cdp.process import discovery
assert discovery._DEFAULT_APPROVAL_PORT == 9222
discovery._DEFAULT_APPROVAL_PORT = {default_port}
sys.addaudithook(lambda event, args: event == "open" and "DevToolsActivePort" in str(args[0]) and deny())""")
    lsearch.env["HOME"] = lsearch.env["XDG_CONFIG_HOME"] = str(lsearch.cwd)


def test_unreadable_directory_falls_back_to_default_port(fresh_lsearch, web, existing_chrome, display):
    deny_port_file(fresh_lsearch, existing_chrome.port)
    connected = answer_prompt(fresh_lsearch, existing_chrome, display, "allow")
    assert connected["endpoint"]["websocket_url"] == f"ws://127.0.0.1:{existing_chrome.port}/devtools/browser"
    assert connected["headless"] is False
    url = web.add_page("https://notes.test/", build_article("APPROVED"))
    assert "APPROVED" in fresh_lsearch.read_page(url)["text"]
    existing_chrome.process.terminate(), existing_chrome.process.wait()
    assert "Full Disk Access" in fresh_lsearch.run_json("doctor")["next"]


@pytest.mark.parametrize("listener", ["none", "another Chrome", "another server"])
def test_unreadable_directory_names_permission(fresh_lsearch, web, chrome, listener):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ports = {
            "none": unused.getsockname()[1],
            "another Chrome": chrome.port,
            "another server": web.ports_by_scheme["http"],
        }
        deny_port_file(fresh_lsearch, ports[listener])
        error = fresh_lsearch.run_expecting_error("connect", "--existing", "--profile", fresh_lsearch.cwd)
    assert error["code"] == "browser_not_found"
    assert "Full Disk Access" in error["message"] and "switch it on" not in error["message"]


def test_capture_has_no_side_effects_on_user_tab_or_downloads(
    fresh_lsearch, web, chrome_executable, display, tmp_path
):
    downloads, directory = tmp_path / "Downloads", tmp_path / "headed"
    downloads.mkdir()
    (directory / "Default").mkdir(parents=True)
    (directory / "Default/Preferences").write_text(
        json.dumps({"download": {"default_directory": str(downloads)}})
    )
    attachment = {"Content-Disposition": "attachment"}
    web.add_page("https://mail.test/notes.txt", "notes", headers=attachment, content_type="text/plain")
    urls = []
    for n in range(8):
        web.add_page(
            f"https://site{n}.test/file.zip", b"PK", headers=attachment, content_type="application/zip"
        )
        urls.append(web.add_page(f"https://site{n}.test/", build_article(f"PAGE-{n}") + SIDE_EFFECTS_HTML))
    urls.append(web.add_route("https://site0.test/get", build_redirect("/file.zip")))
    urls.append(web.add_page("https://site1.test/later", "<script>location = '/file.zip'</script>"))
    urls.append(
        web.add_route("https://auth.test/", Response("Who?", 401, {"WWW-Authenticate": "Basic realm=x"}))
    )

    with (
        Chrome(chrome_executable, directory, "--disable-popup-blocking", display=display) as chrome,
        chrome.open_user_tab(web.add_page("https://mail.test/", USER_PAGE)) as evaluate_in_user_tab,
    ):
        evaluate_in_user_tab("draft.focus(); draft.value = 'Dear harbour master'; seen.length = 0")
        tabs = chrome.list_tabs()
        fresh_lsearch.run_json("connect", chrome.port)
        run = fresh_lsearch.run_capture(
            [*urls, "tide gauge"], "--render", "always", "--limit", 1, "--timeout", 60000, expected_status=3
        )
        assert run["counts"]["new"] == 9
        assert [error["code"] for error in run["errors"]] == ["unsupported", "unsupported", "login_required"]
        assert chrome.list_tabs() == tabs
        assert evaluate_in_user_tab("[seen, draft.value, document.hidden]") == [
            [],
            "Dear harbour master",
            False,
        ]
        assert not web.get_requests("ads.test") and not [r for r in web.requests if r.url_path == "/deleted"]
        evaluate_in_user_tab("location = '/notes.txt'")
        wait_until((downloads / "notes.txt").exists)
        assert [path.name for path in downloads.iterdir()] == ["notes.txt"]


@contextmanager
def run_cdp_proxy(chrome, *, deny_after=None):
    """Proxy the CDP WebSocket between lsearch and `chrome`, recording each handshake and command."""
    upstream = json.loads(chrome.request_devtools("/json/version"))["webSocketDebuggerUrl"]
    handshakes, commands = [], []

    def handle_handshake(connection, request):
        if "Upgrade" not in request.headers:
            return connection.respond(404, "")
        handshakes.append(request.path)
        if deny_after is None:
            return None
        time.sleep(deny_after)
        return connection.respond(403, "")

    def forward_to_client(browser, client):
        with suppress(ConnectionClosed):
            for message in browser:
                client.send(message)

    def forward_to_browser(client):
        with connect(upstream, proxy=None, max_size=None) as browser, suppress(ConnectionClosed):
            threading.Thread(target=forward_to_client, args=(browser, client), daemon=True).start()
            for message in client:
                commands.append(json.loads(message))
                browser.send(message)

    with serve(forward_to_browser, "127.0.0.1", 0, process_request=handle_handshake, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/devtools/browser", handshakes, commands


def test_only_owned_tabs_are_attached_and_no_setting_changes(fresh_lsearch, web, chrome):
    with (
        chrome.open_user_tab(web.add_page("https://mail.test/", USER_PAGE)) as evaluate_in_user_tab,
        run_cdp_proxy(chrome) as (url, _, commands),
    ):
        fresh_lsearch.run_json("connect", url)
        fresh_lsearch.run_capture(["tide gauge"], "--render", "always")
        fresh_lsearch.run_json("disconnect")
    assert evaluate_in_user_tab.id not in json.dumps(commands)
    browser_level_methods = {command["method"] for command in commands if "sessionId" not in command}
    assert browser_level_methods - {"Browser.getVersion", "SystemInfo.getInfo"} == {
        f"Target.{name}"
        for name in (
            "getBrowserContexts",
            "setDiscoverTargets",
            "getTargets",
            "createTarget",
            "attachToTarget",
            "closeTarget",
        )
    }
    assert not {command["method"] for command in commands} & {"Page.bringToFront", "Runtime.enable"}


def test_concurrent_commands_share_one_prompt_and_its_denial(fresh_lsearch, web, chrome):
    with run_cdp_proxy(chrome, deny_after=3) as (url, handshakes, _), ThreadPoolExecutor(8) as executor:
        errors = list(
            executor.map(
                lambda n: fresh_lsearch.run_expecting_error("search", f"tides {n}", "--cdp", url), range(8)
            )
        )
        errors.append(fresh_lsearch.run_expecting_error("search", "tides", "--cdp", url))
    assert {error["code"] for error in errors} == {"browser_approval_denied"}
    assert len(handshakes) == 1


def test_approval_prompt_times_out(chrome):
    with run_cdp_proxy(chrome, deny_after=1) as (url, _, _), pytest.raises(ChromeError) as exception_info:
        asyncio.run(WebSocketTransport.open_url(url, timeout=0.2))
    assert exception_info.value.code == "browser_approval_timeout"
