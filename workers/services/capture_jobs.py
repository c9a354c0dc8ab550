"""Converts the input lines of a run to its first jobs."""

from urllib.parse import unquote

from ...pipeline.models.control_requests import SubmitRunRequest
from ...pipeline.models.jobs import CaptureFileJob, CaptureJob, CaptureTabJob, NewJob
from ...pipeline.models.records import LineKind
from ...pipeline.models.runs import JobContext
from ...pipeline.planning.line_payloads import iter_line_payloads
from ...pipeline.store.result_ids import ResultIdRepository
from ..handlers.capture import build_search_request
from ..handlers.search_plan import EngineMode, build_search_plan
from ..scheduling.concurrency_keys import LOCAL_FILE_KEY, get_search_key, get_site_key, get_tab_key


def build_line_jobs(
    context: JobContext, request: SubmitRunRequest, result_ids: ResultIdRepository
) -> list[NewJob]:
    """Raises, naming the line, if any line is invalid."""
    plan = build_search_plan(
        context, build_search_request("placeholder", request.options)
    )  # Validates the filters.
    engines = plan.engines if plan.mode is EngineMode.LIST else plan.engines[:1]
    search_key = get_search_key([engine.name for engine in engines])
    return [
        NewJob(payload, _get_concurrency_key(payload, search_key), number)
        for number, payload in iter_line_payloads(request, context.authority, result_ids.get_origin)
    ]


def list_published_lines(request: SubmitRunRequest) -> list[tuple[int, LineKind, str]]:
    """Return the lines as a receipt shows them: a file by its name alone."""
    return [
        (number, kind, unquote(text.rpartition("/")[2]) if kind == "file" else text)
        for number, kind, text in request.lines
    ]


def _get_concurrency_key(payload: CaptureJob, search_key: str) -> str:
    if isinstance(payload, CaptureFileJob):
        return LOCAL_FILE_KEY
    if isinstance(payload, CaptureTabJob):
        return get_tab_key(payload.tab_id)
    return get_site_key(payload.url) if payload.url else search_key
