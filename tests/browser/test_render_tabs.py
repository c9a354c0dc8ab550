"""Rendering states that the CLI cannot trigger deterministically, tested directly on a real tab."""

import asyncio
import json
import random
from contextlib import asynccontextmanager

import lxml.html
from lsearch.cdp.browser import Browser
from lsearch.cdp.navigation import body_reader
from lsearch.cdp.navigation.frame_tree import FrameTree
from lsearch.cdp.navigation.navigation import Navigation

from fake_web import build_article, build_redirect

MAX_BYTES = 1 << 24


@asynccontextmanager
async def open_tab(chrome):
    browser = await Browser.connect_to_endpoint(
        json.loads(chrome.request_devtools("/json/version"))["webSocketDebuggerUrl"], timeout=20
    )
    tab = await browser.attach_tab(await browser.create_tab())
    try:
        async with asyncio.timeout(60):
            await tab.prepare_for_navigation()
            yield tab
    finally:
        await browser.close_tab(tab.id)
        await browser.connection.close()


def allow_request(request):
    pass


async def render_html(visit, response):
    await visit.continue_response(response)
    await visit.wait_until_committed()
    await visit.wait_until_dom_ready()
    view = FrameTree(visit.tab, visit.interceptor, MAX_BYTES, has_declarative_shadow_dom=True)
    await view.measure_page(text_has_changed=False)
    return (await view.capture_snapshot()).html


def test_reused_tab_restores_window_apis_for_results_page(chrome, web):
    url = web.add_page(
        "https://engine.test/", "<p><script>document.write(open, setTimeout, innerWidth)</script>"
    )

    async def render_window_apis(*, after_reading):
        async with open_tab(chrome) as tab:
            if after_reading:
                async with Navigation.open_in_tab(tab, allow_request, suppress_side_effects=True) as visit:
                    await visit.request_url(url)
                assert tab.is_reusable
            async with Navigation.open_in_tab(tab, allow_request) as visit:
                return await render_html(visit, await visit.request_url(url))

    reused_tab_html = asyncio.run(render_window_apis(after_reading=True))
    assert "function open() { [native code] }" in reused_tab_html
    assert reused_tab_html == asyncio.run(render_window_apis(after_reading=False))


def test_page_renders_after_unrelated_chrome_memory_growth(chrome, web, monkeypatch):
    async def report_growth_immediately(connection, size):
        pass

    monkeypatch.setattr(body_reader, "wait_for_memory_growth", report_growth_immediately)
    page = build_article("INNOCENT")
    redirect_chain = [
        web.add_route("https://notes.test/old", build_redirect("/new")),
        web.add_page("https://notes.test/new", page),
    ]

    async def read_page():
        async with (
            open_tab(chrome) as tab,
            Navigation.open_in_tab(tab, allow_request, suppress_side_effects=True) as visit,
        ):
            response = await visit.request_url(redirect_chain[0])
            assert await visit.read_body(response, MAX_BYTES) == page.encode()
            assert "INNOCENT" in await render_html(visit, response)
            assert visit.interceptor.page_urls == redirect_chain

    asyncio.run(read_page())
    assert len(web.get_requests(redirect_chain[1])) == 3


def test_snapshot_contains_visible_text_once_in_order(chrome, web):
    rng = random.Random(28)

    def build_random_tree(depth):
        """Return random markup and its visible words in document order."""
        if depth == 0:
            word = f"w{rng.randrange(10**9)}"
            return f" {word}&lt;i&gt;&amp;lt; ", [f"{word}<i>&lt;"]
        (first_html, first_words), (second_html, second_words), (third_html, third_words) = (
            build_random_tree(depth - 1) for _ in range(3)
        )
        shadow_host_start = f"<div><template shadowrootmode={rng.choice(['open', 'closed'])}>"
        return rng.choice(
            [
                (
                    f"<div>{first_html}{second_html}{third_html}</div>",
                    first_words + second_words + third_words,
                ),
                (
                    f"<div>{first_html}<div style='display:none'>{second_html}</div>{third_html}</div>",
                    first_words + third_words,
                ),
                (
                    f"<div>{first_html}<template>{second_html}</template><div hidden>{third_html}</div></div>",
                    first_words,
                ),
                (
                    f"{shadow_host_start}{first_html}<slot></slot>{third_html}</template>{second_html}</div>",
                    first_words + second_words + third_words,
                ),
                (
                    f"{shadow_host_start}<slot name=a>{first_html}</slot>{second_html}</template>{third_html}</div>",
                    first_words + second_words,
                ),
                (
                    f"{shadow_host_start}<slot></slot><slot name=a></slot></template>"
                    f"<div slot=a>{first_html}</div>{second_html}</div>",
                    second_words + first_words,
                ),
            ]
        )

    trees = [build_random_tree(4) for _ in range(12)]
    url = web.add_page("https://trees.test/", "".join(markup for markup, _ in trees))

    async def read_page():
        async with (
            open_tab(chrome) as tab,
            Navigation.open_in_tab(tab, allow_request, suppress_side_effects=True) as visit,
        ):
            return await render_html(visit, await visit.request_url(url))

    visible_text = lxml.html.fromstring(asyncio.run(read_page())).xpath(
        "//body//text()[not(ancestor::*[@hidden])]"
    )
    assert "".join(visible_text).split() == [word for _, words in trees for word in words]
