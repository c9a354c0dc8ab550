"""The tools that lsearch is compared with. `speed.py` runs this script in a separate virtual environment.

    python peers.py NAME PORT URLS_FILE [--scripted]

Prints one JSON object: the text of each URL. With --scripted a peer also waits until the page shows text.
That environment may have a Python older than 3.15, so imports are deferred inside functions and not with `lazy`.
"""

import asyncio
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path

TAB_COUNT = 6
TIMEOUT_MS = 15_000
HAS_TEXT_SCRIPT = "() => document.body?.innerText.length > 100"


def extract_main_text(html, url):
    import trafilatura

    return trafilatura.extract(html, url=url, output_format="markdown") or ""


async def read_in_tabs(endpoint, urls, tab_count, read_page):
    from playwright.async_api import Error, async_playwright

    pending_urls, texts = iter(urls), {}

    async def process_urls(context):
        page = await context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        for url in pending_urls:
            with suppress(Error):
                texts[url] = await read_page(page, url)
        await page.close()

    async with async_playwright() as driver:
        browser = await driver.chromium.connect_over_cdp(endpoint)
        await asyncio.gather(*(process_urls(browser.contexts[0]) for _ in range(tab_count)))
    return texts


async def run_playwright(endpoint, urls, scripted):
    """Load pages to DOMContentLoaded in six reused tabs. trafilatura runs in a process pool and blocks no tab."""

    async def read_page(page, url):
        await page.goto(url, wait_until="domcontentloaded")
        if scripted:
            await page.wait_for_function(HAS_TEXT_SCRIPT)
        return extractors.submit(extract_main_text, await page.content(), url)

    with ProcessPoolExecutor() as extractors:
        extractors.submit(int).result()  # Forks before the driver's pipes exist.
        return {
            url: text.result()
            for url, text in (await read_in_tabs(endpoint, urls, TAB_COUNT, read_page)).items()
        }


async def run_single_tab(endpoint, urls, scripted):
    """Load pages sequentially to the load event and read the visible text. Reimplements the Rust lsearch's method."""

    async def read_page(page, url):
        await page.goto(url, wait_until="load")
        if scripted:
            await page.wait_for_function(HAS_TEXT_SCRIPT)
        return await page.evaluate("(document.querySelector('main, article') ?? document.body).innerText")

    return await read_in_tabs(endpoint, urls, 1, read_page)


async def run_crawl4ai(endpoint, urls, scripted):
    """Crawl six pages concurrently in text mode, with the pruning filter, no cache and no request delay."""
    import crawl4ai

    browser_config = crawl4ai.BrowserConfig(
        cdp_url=endpoint, create_isolated_context=True, text_mode=True, verbose=False
    )
    run_config = crawl4ai.CrawlerRunConfig(
        cache_mode=crawl4ai.CacheMode.BYPASS,
        markdown_generator=crawl4ai.DefaultMarkdownGenerator(content_filter=crawl4ai.PruningContentFilter()),
        page_timeout=TIMEOUT_MS,
        wait_for=f"js:{HAS_TEXT_SCRIPT}" if scripted else None,
        verbose=False,
    )
    async with crawl4ai.AsyncWebCrawler(config=browser_config) as crawler:
        results = await crawler.arun_many(
            urls, run_config, dispatcher=crawl4ai.SemaphoreDispatcher(TAB_COUNT)
        )
    return {result.url: result.markdown.fit_markdown for result in results if result.markdown}


if __name__ == "__main__":
    name, port, urls_file, *flags = sys.argv[1:]
    run_peer = {"Playwright": run_playwright, "Crawl4AI": run_crawl4ai, "One tab": run_single_tab}[name]
    with redirect_stdout(sys.stderr):
        texts = asyncio.run(
            run_peer(f"http://127.0.0.1:{port}", Path(urls_file).read_text().split(), bool(flags))
        )
    print(json.dumps(texts))
