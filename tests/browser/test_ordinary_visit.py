"""A site sees what it would see if the user had opened the page, in a real tab and in a hidden target."""

import json
import re
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from fake_web import Response, build_article, build_redirect
from fake_web.pages import build_document
from harness import Chrome, LsearchRunner, wait_until

FEATURE_SCRIPT = r"""
const toUrl = (code) => URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
const receive = (port) => new Promise((resolve) => (port.onmessage = (event) => resolve(event.data)));
const listen = (target, type) => new Promise((resolve) => target.addEventListener(type, () => resolve(true)));
const append = (html) => (probes.insertAdjacentHTML("beforeend", html), probes.lastElementChild);
const features = {
  worker: () => receive(new Worker("/worker.js")),
  moduleWorker: () => receive(new Worker(toUrl("postMessage(1)"), { type: "module" })),
  nestedWorker: () => receive(new Worker(toUrl(
    `new Worker("${location.origin}/worker.js").onmessage = (event) => postMessage(event.data)`))),
  sharedWorker: () => receive(new SharedWorker(toUrl("onconnect = (event) => event.ports[0].postMessage(1)")).port),
  serviceWorker: () => navigator.serviceWorker.register("/service.js").then(() => navigator.serviceWorker.ready)
    .then(() => true),
  worklet: () => new OfflineAudioContext(1, 1, 8000).audioWorklet.addModule(toUrl("")).then(() => true),
  frameWorker: () => (append("<iframe src=https://frame.test/ width=9 height=9></iframe>"), receive(window)),
  webAssembly: () => WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then(() => true),
  webSocket: () => receive(new WebSocket("wss://app.test/socket")),
  indexedDb: () => listen(indexedDB.open("notes"), "success"),
  cacheStorage: () => caches.open("notes").then(() => true),
  webLock: () => navigator.locks.request(`${Math.random()}`, () => true),
  cookie: () => ((document.cookie = "probe=1"), fetch("/cookie").then((response) => response.text())),
  timer: () => new Promise((resolve) => setTimeout(resolve, 10, "argument")),
  stringTimer: () => new Promise((resolve) => ((window.onTimer = resolve), setTimeout("onTimer(1)", 10))),
  animationFrame: () => new Promise(requestAnimationFrame).then((time) => typeof time),
  idleCallback: () => new Promise((resolve) => requestIdleCallback(resolve, { timeout: 50 })).then(() => true),
  intersection: () => new Promise((resolve) => {
    const observer = new IntersectionObserver((entries) => resolve(entries.map((entry) => entry.isIntersecting)));
    for (const top of [50, 9000]) observer.observe(append(`<hr style="position: fixed; top: ${top}px">`));
  }),
  resize: () => new Promise((resolve) => new ResizeObserver(([entry]) => resolve(entry.contentRect.width))
    .observe(append('<div style="width: 70px; height: 1px; padding: 3px"></div>'))),
  scroll: () => {
    const box = append('<div style="height: 9px; overflow: auto"><div style="height: 99px"></div></div>');
    const scrolled = listen(box, "scroll");
    box.scrollTop = 20;
    return scrolled;
  },
  scrollHandler: () => new Promise((resolve) => Object.assign(
    append('<div style="height: 9px; overflow: auto"><div style="height: 99px"></div></div>'),
    { onscroll: () => resolve(true), scrollTop: 20 })),
  viewTransition: () => new Promise((resolve) => {
    const transition = document.startViewTransition(() => void transition.finished.then(() => resolve(true)));
  }),
  cssAnimation: () => listen(append('<hr style="animation: fade 50ms">'), "animationend"),
  lazyFrame: () => listen(append("<iframe loading=lazy src=/empty width=9 height=9></iframe>"), "load"),
  identity: () => [navigator.userAgent, navigator.webdriver, navigator.plugins.length, document.visibilityState],
};
onload = async () => {
  const limit = new Promise((resolve) => setTimeout(resolve, 8000, "timeout"));
  const entries = await Promise.all(Object.entries(features).map(async ([name, probe]) =>
    [name, await Promise.race([probe(), limit]).catch((error) => `failed: ${error}`)]));
  root.append(Object.assign(document.createElement("pre"), {
    textContent: JSON.stringify(Object.fromEntries(entries)) }));
};
"""


@pytest.fixture(scope="module")
def headed_chrome(chrome_executable, display, tmp_path_factory):
    with Chrome(chrome_executable, tmp_path_factory.mktemp("headed"), display=display) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def headed_lsearch(headed_chrome, chrome_executable, tmp_path_factory):
    with closing(LsearchRunner(tmp_path_factory.mktemp("headed-lsearch"), chrome_executable)) as runner:
        runner.run_json("connect", headed_chrome.port)
        yield runner


@pytest.fixture(params=["tab", "hidden target"])
def browser(request, web):
    """The command and its Chrome. Only a headed Chrome that lsearch does not manage gets hidden targets."""
    names = ("lsearch", "chrome") if request.param == "tab" else ("headed_lsearch", "headed_chrome")
    return tuple(map(request.getfixturevalue, names))


def add_feature_page(web):
    for name, code in (("worker", "fetch('/empty').then(() => postMessage(1))"), ("service", "")):
        web.add_page(f"https://app.test/{name}.js", code, content_type="text/javascript")
    web.add_page("https://app.test/empty", "<p>")
    web.add_route("https://app.test/cookie", lambda request: Response(request.headers.get("Cookie", "")))
    web.add_route("https://app.test/socket", Response("message", is_websocket=True))
    code = "new Worker(URL.createObjectURL(new Blob(['postMessage(1)']))).onmessage = () => parent.postMessage(1, '*')"
    web.add_page("https://frame.test/", f"<script>{code}</script>")
    body = f"<div id=probes></div><div id=root></div><script>{FEATURE_SCRIPT}</script>"
    return web.add_page(
        "https://app.test/",
        build_document("App", body, "<style>@keyframes fade { 0% { opacity: 0 } }</style>"),
    )


def list_headers(request):
    return list(request.headers.items())


def test_platform_features_match_ordinary_navigation(browser, web):
    (lsearch, chrome), url = browser, add_feature_page(web)
    with chrome.open_user_tab(url) as evaluate:
        expected = json.loads(wait_until(lambda: evaluate("root.textContent")))
    assert [name for name, value in expected.items() if re.match("timeout|failed", str(value))] == []
    assert json.loads(re.search(r"\{.*\}", lsearch.read_page(url, "--no-cache")["text"])[0]) == expected


@pytest.mark.parametrize("render", ["never", "always"])
def test_request_headers_match_ordinary_navigation(browser, web, render):
    lsearch, chrome = browser
    html = build_article("HEADERS") + "<script src=/app.js></script>"
    web.add_page("https://headers.test/app.js", "", content_type="text/javascript")
    url = web.add_page("https://headers.test/", html, headers={"Set-Cookie": "user=1; SameSite=Strict"})
    for _ in range(2):  # The first visit sets the cookie.
        web.requests.clear()
        with chrome.open_user_tab(url):
            expected = list(map(list_headers, web.get_requests(url)))
    web.requests.clear()
    lsearch.read_page(url, "--render", render, "--no-cache")
    assert list(map(list_headers, web.get_requests(url))) == expected[: 1 + (render == "always")]


def test_http_cache_never_hides_change(browser, web):
    lsearch, chrome = browser
    # Chrome does not cache a response with a certificate error, so this site has no TLS.
    site, cacheable = f"http://cache-{chrome.port}.test", {"Cache-Control": "max-age=3600"}
    web.add_route(f"{site}/moved", Response("", 301, {"Location": "/first"} | cacheable))
    web.add_page(f"{site}/refresh", "<meta http-equiv=refresh content='0; url=/first'>")
    for path in ("first", "refresh"):
        web.add_page(f"{site}/first", build_article("OLD"), headers=cacheable)
        assert "OLD" in lsearch.read_page(f"{site}/moved", "--render", "always", "--no-cache")["text"]
        web.add_page(f"{site}/first", build_article(f"NEW-{path}"), headers=cacheable)
        web.requests.clear()
        assert f"NEW-{path}" in lsearch.read_page(f"{site}/{path}", "--no-cache")["text"]
        [request] = web.get_requests(f"{site}/first")
        assert list(request.headers)[:4] == ["Host", "Connection", "Pragma", "Cache-Control"]
    web.add_route(f"{site}/moved", build_redirect(web.add_page(f"{site}/second", build_article("SECOND"))))
    assert "SECOND" in lsearch.read_page(f"{site}/moved", "--no-cache")["text"]


def test_repeated_navigation_keeps_its_initiator(browser, web):
    lsearch, chrome = browser
    headers = {"Cache-Control": "max-age=3600", "Set-Cookie": "session=1; SameSite=Strict"}
    url = web.add_page(f"http://strict-{chrome.port}.test/page", build_article("MAIL"), headers=headers)
    other_url = web.add_page("http://other.test/", f"<script>location.replace('{url}')</script>")
    lsearch.read_page(
        other_url, "--render", "always", "--no-cache"
    )  # The HTTP cache is keyed by the initiator.
    web.requests.clear()
    assert "MAIL" in lsearch.read_page(other_url, "--no-cache")["text"]
    [request] = web.get_requests(url)
    assert [request.headers.get(name) for name in ("Pragma", "Referer", "Cookie")] == [
        "no-cache",
        other_url,
        None,
    ]


@pytest.mark.parametrize(
    "listener", ["box.addEventListener('scroll', draw)", "addEventListener('scroll', draw, true)"]
)
def test_virtual_list_is_complete_in_hidden_target(headed_lsearch, web, listener):
    html = f"""<h1>Readings</h1><div id=box style='height: 300px; overflow: auto'>
    <div id=rows style='position: relative; height: 3000px'></div></div><script>
    function draw() {{
      const first = Math.floor(box.scrollTop / 30);
      rows.innerHTML = Array.from({{ length: 10 }}, (_, n) => `<div style="position: absolute; height: 30px;
        top: ${{(first + n) * 30}}px">Reading ROW-${{first + n}}-END of the gauge</div>`).join('');
    }}
    draw(); {listener}</script>"""
    page = headed_lsearch.read_page(
        web.add_page("https://list.test/", html), "--no-cache", "--timeout", 40_000
    )
    assert (page["text"].count("ROW-"), page["warnings"]) == (100, [])


def test_workers_start_in_user_tab_while_attached(headed_lsearch, headed_chrome, web):
    start_worker = (
        "new Worker(URL.createObjectURL(new Blob(['postMessage(1)']))).onmessage = () => (window.done = 1)"
    )
    with headed_chrome.open_user_tab(web.add_page("https://mail.test/", "<button>Send</button>")) as evaluate:
        headed_lsearch.run_json("snapshot", "--target", evaluate.id)
        evaluate(start_worker)
        assert wait_until(lambda: evaluate("window.done")) == 1


def test_site_rules_apply_to_worker_requests(lsearch, web):
    lsearch.run_json("policy", "block", "secret.test")
    code = "fetch('https://secret.test/', { mode: 'no-cors' }).catch(() => postMessage('DENIED'))"
    web.add_page("https://app.test/worker.js", code, content_type="text/javascript")
    html = (
        "<div id=root></div><script>new Worker('/worker.js').onmessage = (e) => root.append(e.data)</script>"
    )
    assert "DENIED" in lsearch.read_page(web.add_page("https://app.test/", html))["text"]
    assert not web.get_requests("secret.test")


def test_batch_reuses_renderer_processes(headed_lsearch, headed_chrome, web):
    chrome_process, process_ids = psutil.Process(headed_chrome.process.pid), set()

    def handle_request(request):
        process_ids.update(child.pid for child in chrome_process.children(recursive=True))
        return Response(build_article(request.url))

    # Each new tab starts processes too. Few sites bound the number of tabs, however slow the machine is.
    urls = [web.add_route(f"https://reuse{n % 3}.test/{n}", handle_request) for n in range(80)]
    assert headed_lsearch.run_capture(urls)["counts"]["new"] == len(urls)
    assert len(process_ids) < len(urls) * 0.75


def test_batch_leaves_no_history_and_opens_no_tab(fresh_lsearch, web, chrome_executable, display, tmp_path):
    script = "<script>history.pushState({}, '', '/pushed')</script>"
    urls = [web.add_page(f"https://site{n}.test/", build_article(n) + script, delay=0.3) for n in range(6)]
    (directory := tmp_path / "headed").mkdir()
    with Chrome(chrome_executable, directory, display=display) as chrome:
        fresh_lsearch.run_json("connect", chrome.port)
        with chrome.open_user_tab(user_url := web.add_page("https://mail.test/", "Inbox")):
            user_tabs = chrome.list_tabs()
            run = fresh_lsearch.run_capture([*urls, "tide gauge"], "--render", "always", "--detach")
            while (status := fresh_lsearch.create_client().status(run["id"])["run"])["state"] == "running":
                assert chrome.list_tabs() == user_tabs
                time.sleep(0.05)
        assert status["counts"]["new"] == 9
        fresh_lsearch.run_json("disconnect")
        chrome.close_gracefully()
    with closing(sqlite3.connect(directory / "Default/History")) as history:
        assert history.execute("SELECT url FROM urls").fetchall() == [(user_url,)]
