"""The tools. Their arguments are derived from the request dataclasses, under the names of local-web-search."""

from collections.abc import Sequence

from ..config import defaults
from ..models.control_requests import CancelRequest, StatusRequest
from ..models.parameters import get_parameters
from ..models.requests import CaptureOptions, ReadRequest, SearchFilters, SearchRequest
from ..models.wiki_requests import FindRequest, ListRequest, RefreshRequest
from . import web_tools, wiki_tools
from .operation import Argument, Operation, define_argument, derive_argument

QUERY_ARGUMENT = derive_argument(SearchRequest, "query", help="What to search for.")

_RENAMED_FILTERS = (
    derive_argument(SearchFilters, "language"),
    derive_argument(
        SearchFilters,
        "engine",
        "engines",
        default=None,
        help="auto (the default) takes the first engine that answers, and all merges them. Or names to try in turn, "
        "with commas: google, duckduckgo, bing, brave, searxng.",
    ),
    derive_argument(SearchFilters, "since", "time_range"),
    derive_argument(SearchFilters, "sites", help="Only these domains."),
    derive_argument(SearchFilters, "exclude_sites", help="Not these domains."),
)
# Any other filter keeps its own name and help text. Only web_search has `page`.
_FILTERS = _RENAMED_FILTERS + tuple(
    derive_argument(SearchFilters, name)
    for name in get_parameters(SearchFilters)
    if name not in ("page", *(argument.parameter.name for argument in _RENAMED_FILTERS))
)
_RUN_ID_HELP = "The id that capture gave."
_RUN_ID = derive_argument(CancelRequest, "run_id", help=_RUN_ID_HELP)


def _derive_max_results(request_type: type, default: int) -> Argument:
    return derive_argument(
        request_type,
        "limit",
        "max_results",
        is_clamped=True,
        default=default,
        maximum=defaults.MAX_TOOL_RESULTS,
        help="How many results.",
    )


def _define_wait_seconds(default: int) -> Argument:
    return define_argument(
        "wait_seconds",
        int,
        default=default,
        minimum=0,
        maximum=defaults.MAX_TOOL_WAIT_SECONDS,
        help="How long to wait for the run to end.",
    )


WEB_TOOLS = (
    Operation(
        "web_search",
        web_tools.search_web,
        ("GET /search", "POST /search"),
        (
            QUERY_ARGUMENT,
            _derive_max_results(SearchRequest, default=5),
            derive_argument(SearchFilters, "page", help="The engine's page of results."),
            *_FILTERS,
            define_argument("categories", str, default=None, help="Leave out: results are always general."),
            define_argument(
                "safesearch",
                int,
                default=0,
                minimum=0,
                maximum=2,
                help="Leave out: the browser's own setting holds.",
            ),
            derive_argument(
                SearchRequest, "no_cache", "refresh", help="Search again even if the results are cached."
            ),
        ),
        "Search the web through the user's browser. Gives titles, snippets and a result_id for web_fetch. "
        "Read `warnings`; `blocked` means that an engine asks for a person, not that nothing was found.",
    ),
    Operation(
        "web_fetch",
        web_tools.fetch_page,
        ("POST /fetch",),
        (
            define_argument("result_id", str, default=None, help="From web_search."),
            derive_argument(
                ReadRequest, "url", default=None, help="An http or https address, if there is no result_id."
            ),
            derive_argument(ReadRequest, "start", help="The character to begin at."),
            derive_argument(
                ReadRequest,
                "max_chars",
                is_clamped=True,
                default=defaults.TOOL_FETCH_CHARS,
                maximum=defaults.MAX_TOOL_FETCH_CHARS,
                help="How many characters.",
            ),
            derive_argument(
                ReadRequest, "no_cache", "refresh", help="Load the page again even if it is cached."
            ),
            derive_argument(
                ReadRequest,
                "focus",
                help="A question. Gives the passages that answer it, in place of a slice.",
            ),
        ),
        "Read a page or a document as Markdown, in slices. While `has_more`, `next_fetch_command` gives the rest.",
    ),
)
WIKI_TOOLS = (
    Operation(
        "capture",
        wiki_tools.capture_lines,
        ("POST /capture",),
        (
            define_argument("lines", Sequence[str], help="Queries, URLs or result ids."),
            derive_argument(CaptureOptions, "limit", maximum=defaults.MAX_TOOL_RESULTS),
            *_FILTERS,
            derive_argument(CaptureOptions, "render"),
            derive_argument(CaptureOptions, "refresh"),
            derive_argument(CaptureOptions, "crawl"),
            derive_argument(CaptureOptions, "max_pages"),
            _define_wait_seconds(20),
        ),
        "Save pages to the wiki folder as Markdown sources with provenance. "
        "A run that outlasts wait_seconds goes on; follow it with status.",
        is_read_only=False,
    ),
    Operation(
        "status",
        wiki_tools.get_status,
        ("GET /status", "GET /runs/{run_id}"),
        (derive_argument(StatusRequest, "run_id", help=_RUN_ID_HELP), _define_wait_seconds(0)),
        "A capture run's state, counts and files. Without run_id: the browser, resting engines and recent runs.",
    ),
    Operation(
        "resume",
        wiki_tools.resume_run,
        ("POST /runs/{run_id}/resume",),
        (_RUN_ID, _define_wait_seconds(20)),
        "Go on with a run's unfinished, blocked and retryable items, once the user has dealt with what paused it.",
        is_read_only=False,
    ),
    Operation(
        "cancel",
        wiki_tools.cancel_run,
        ("POST /runs/{run_id}/cancel",),
        (_RUN_ID,),
        "Stop a run. What was captured stays.",
        is_read_only=False,
    ),
    Operation(
        "find",
        wiki_tools.find_sources,
        ("GET /find", "POST /find"),
        (
            derive_argument(FindRequest, "words", "query", help="Words that a page must hold."),
            _derive_max_results(FindRequest, default=defaults.FIND_LIMIT),
        ),
        "Search the sources already in the wiki folder, offline.",
    ),
    Operation(
        "list",
        wiki_tools.list_pages,
        ("GET /list", "POST /list"),
        (
            derive_argument(ListRequest, "sites", help="Only these domains."),
            derive_argument(ListRequest, "since"),
            derive_argument(ListRequest, "run"),
            define_argument("start", int, default=0, minimum=0, help="How many pages to skip."),
        ),
        "The pages in the wiki folder, and whether each is current, moved or gone. `next_start` gives the rest.",
    ),
    Operation(
        "refresh",
        wiki_tools.refresh_pages,
        ("POST /refresh",),
        (
            derive_argument(RefreshRequest, "urls", help="Captured pages. Leave out for all."),
            derive_argument(RefreshRequest, "older_than"),
            derive_argument(RefreshRequest, "sites", help="Only these domains."),
            _define_wait_seconds(20),
        ),
        "Read the wiki folder's pages again, and capture new pages of its crawls and feeds. "
        "`sources` has what is new, changed, moved or gone.",
        is_read_only=False,
    ),
)
TOOLS = WEB_TOOLS + WIKI_TOOLS
