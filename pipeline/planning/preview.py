"""`capture --dry-run`: where each line would be sent. Uses no worker, browser or network, and writes nothing."""

from contextlib import closing
from pathlib import Path

from ..config.profiles import load_profiles
from ..config.site_policy import SitePolicy
from ..config.state_directory import StateDirectory
from ..engines.query import build_filtered_query
from ..engines.registry import select_engines
from ..errors import ErrorCode, LsearchError
from ..models.control_requests import SubmitRunRequest
from ..models.jobs import CaptureFileJob, CaptureTabJob
from ..models.requests import CaptureOptions, ClientOptions
from ..models.results import ResultOrigin
from ..models.runs import JobContext
from ..models.validation import validate_request
from ..replies import PreviewLine
from ..url_authority import UrlAuthority
from ..urls import get_host
from .line_payloads import iter_line_payloads
lazy from ..store.database import Database
lazy from ..store.result_ids import ResultIdRepository


def preview_lines(
    request: SubmitRunRequest, state: StateDirectory, client: ClientOptions
) -> list[PreviewLine]:
    """Raises if `request` would be refused for a line or an option."""

    def get_result_origin(result_id: str) -> ResultOrigin:
        with closing(Database.open_for_reading(state)) as database:
            return ResultIdRepository(database).get_origin(result_id)

    validate_request(request.options)
    policy = _load_policy(state, client)
    engine_hosts, engine_error = _list_engine_hosts(request.options, client, policy)
    payloads = iter_line_payloads(request, UrlAuthority(client.authority), get_result_origin)
    lines: list[PreviewLine] = []
    for (number, kind, text), (_, payload) in zip(request.lines, payloads, strict=True):
        lines.append(line := PreviewLine(line=number, kind=kind, text=text, sent_to=[]))
        if isinstance(payload, CaptureFileJob):
            line["text"] = str(Path.from_uri(text))
        elif payload.url is None:
            line["sent_to"] = list(engine_hosts)
            if engine_error and not engine_hosts:
                line["error"] = engine_error.to_json()
        else:
            line["url"] = payload.url
            try:
                policy.check_url(payload.url)
                line["sent_to"] = [] if isinstance(payload, CaptureTabJob) else [get_host(payload.url)]
            except LsearchError as error:
                line["error"] = error.to_json()
    return lines


def _load_policy(state: StateDirectory, client: ClientOptions) -> SitePolicy:
    profiles = load_profiles(state)
    try:
        return profiles.get_policy(JobContext.from_client_options(client, profiles).profile.name)
    except LsearchError as error:
        if error.code != ErrorCode.BROWSER_NOT_CONFIGURED:
            raise
        return profiles.shared_policy


def _list_engine_hosts(
    options: CaptureOptions, client: ClientOptions, policy: SitePolicy
) -> tuple[list[str], LsearchError | None]:
    """Return the hosts that may receive a query, in order, and the reason why an engine would receive none."""
    base_url = client.env.get("SEARXNG_BASE_URL") if "searxng" in options.engine.lower() else None
    query = build_filtered_query("placeholder", options, base_url)
    hosts: list[str] = []
    last_error = None
    for engine in select_engines(options.engine):
        try:
            policy.check_url(url := engine.build_url(query), skip_allow_rules=True)
            hosts.append(get_host(url))
        except LsearchError as error:
            last_error = error
    return hosts, last_error
