"""A search request after normalization: its query, its engines, its deadline and its cache key."""

from dataclasses import astuple, dataclass
from enum import Enum, auto

from ...pipeline.config import defaults
from ...pipeline.engines.base import Engine
from ...pipeline.engines.query import Query, build_filtered_query
from ...pipeline.engines.registry import select_engines
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models.jobs import SearchJob
from ...pipeline.models.requests import SearchRequest
from ...pipeline.models.runs import JobContext

_PAGE_TIMEOUTS_PER_SEARCH = 3
_SEARCH_TIMEOUT_MARGIN_SECONDS = 5


class SearchJobWithDeadline(SearchJob, frozen=True):
    """A search that a client waits for."""

    deadline: float
    """In event loop time."""


class EngineMode(Enum):
    AUTO = auto()
    """The default engines, in order, until one gives usable results."""
    ALL = auto()
    """The default engines concurrently, with fused rankings."""
    LIST = auto()
    """The named engines, in order. In a batch, whichever is available first."""
    SINGLE = auto()


@dataclass(frozen=True)
class SearchPlan:
    request: SearchRequest
    query: Query
    engines: list[Engine]
    mode: EngineMode
    deadline: float | None = None
    """In event loop time. None in a batch, where a search may wait any time for an engine."""

    @property
    def result_limit(self) -> int:
        return self.request.limit or defaults.RESULTS_PER_PAGE

    @property
    def cache_key(self) -> object:
        engine_names = [engine.name for engine in self.engines]
        return ["search", self.mode is EngineMode.ALL, engine_names, self.request.page, astuple(self.query)]


def build_search_plan(
    context: JobContext, request: SearchRequest, deadline: float | None = None
) -> SearchPlan:
    """Raises `invalid_argument` for an invalid query, filter or engine."""
    selection = request.engine.strip().lower()
    base_url = context.env.get("SEARXNG_BASE_URL") if "searxng" in selection else None
    query, engines = build_filtered_query(request.query, request, base_url), select_engines(selection)
    named_mode = EngineMode.LIST if len(engines) > 1 else EngineMode.SINGLE
    mode = {"auto": EngineMode.AUTO, "all": EngineMode.ALL}.get(selection, named_mode)
    return SearchPlan(request, query, engines, mode, deadline)


def get_search_timeout(context: JobContext) -> float:
    """Return the seconds for one interactive search: enough for a fourth engine after three time out.

    The default page timeout gives 50 seconds, which is below the 60 seconds of MCP clients.
    """
    return _PAGE_TIMEOUTS_PER_SEARCH * context.timeout + _SEARCH_TIMEOUT_MARGIN_SECONDS


def build_deadline_error(context: JobContext) -> LsearchError:
    return LsearchError(
        ErrorCode.TIMEOUT,
        f"The search exceeded its deadline of {get_search_timeout(context):g} seconds. "
        "Try again, or increase --timeout.",
    )
