"""`doctor --live`: one search on each engine, and one read of each of a few stable public pages."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, NotRequired, TypedDict

from ..client.client import Client
from ..engines.registry import DEFAULT_ENGINES
from ..errors import LsearchError
from ..models.requests import RenderMode

_TEST_QUERY = "how tides are predicted"


class _TestPage(NamedTuple):
    kind: str
    url: str
    expected_text: str
    render: RenderMode = "auto"


_TEST_PAGES = (
    _TestPage("html", "https://en.wikipedia.org/wiki/Tide", "moon"),
    _TestPage("rendered", "https://docs.python.org/3/library/json.html", "json", "always"),
    _TestPage("text", "https://www.rfc-editor.org/rfc/rfc2606.txt", "reserved"),
    _TestPage("pdf", "https://arxiv.org/pdf/1706.03762", "attention"),
)


class CheckOutcome(TypedDict):
    ok: bool
    status: str
    message: NotRequired[str]
    seconds: NotRequired[float]


class EngineCheck(CheckOutcome):
    engine: str
    results: NotRequired[int]


class PageCheck(CheckOutcome):
    url: str
    kind: str
    chars: NotRequired[int]
    rendered: NotRequired[bool]


def run_live_checks(client: Client) -> tuple[list[EngineCheck], list[PageCheck]]:
    """Raises if the browser is unusable. Any other failure is the status of its check."""
    names = [engine.name for engine in DEFAULT_ENGINES] + (
        ["searxng"] if "SEARXNG_BASE_URL" in client.options.env else []
    )
    with ThreadPoolExecutor(len(names) + len(_TEST_PAGES)) as executor:
        engine_checks = executor.map(partial(_check_engine, client), names)
        page_checks = executor.map(partial(_check_page, client), _TEST_PAGES)
        return list(engine_checks), list(page_checks)


def _check_engine(client: Client, name: str) -> EngineCheck:
    started_at = time.monotonic()
    try:
        search = client.search(_TEST_QUERY, engine=name, limit=3, no_cache=True)["search"]
    except LsearchError as error:
        if error.code.startswith("browser_"):
            raise
        check = EngineCheck(engine=name, ok=False, status=error.code, message=error.message)
    else:
        problems = [
            *search.get("warnings", []),
            *([] if search["results"] else ["no_results"]),
            *("links_unresolved" for result in search["results"] if "url_resolved" in result),
        ]
        if search["blocked"]:
            check = EngineCheck(
                engine=name, ok=False, status="blocked", message=search.get("attempts", [])[0]["message"]
            )
        else:
            check = EngineCheck(
                engine=name,
                ok=not problems,
                status=next(iter(problems), "ok"),
                results=len(search["results"]),
            )
    return {**check, "seconds": round(time.monotonic() - started_at, 1)}


def _check_page(client: Client, test_page: _TestPage) -> PageCheck:
    """The result has none of the page's text, which can name the user who is signed in."""
    started_at = time.monotonic()
    check = PageCheck(url=test_page.url, kind=test_page.kind, ok=False, status="unexpected_text")
    try:
        page = client.read(test_page.url, render=test_page.render, no_cache=True)["page"]
    except LsearchError as error:
        if error.code.startswith("browser_"):
            raise
        check.update(status=error.code, message=error.message)
    else:
        check.update(chars=len(page["text"]), rendered=page["rendered"])
        if test_page.expected_text in page["text"].lower():
            check.update(ok=True, status="ok")
    return {**check, "seconds": round(time.monotonic() - started_at, 1)}
