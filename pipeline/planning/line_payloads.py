"""Validates the input lines of a run, and converts each to the payload of its first job."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ..engines.query import normalize_query_text
from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..inputs.line_kinds import resolve_line_url
from ..models.control_requests import LineOrigin, SubmitRunRequest
from ..models.jobs import CaptureFileJob, CaptureJob, CapturePageJob, CaptureQueryJob, CaptureTabJob
from ..models.results import ResultOrigin
from ..url_authority import UrlAuthority
from ..wiki.local_file_urls import build_local_file_url


def iter_line_payloads(
    request: SubmitRunRequest, authority: UrlAuthority, get_result_origin: Callable[[str], ResultOrigin]
) -> Iterator[tuple[int, CaptureJob]]:
    """Yield each line's number and payload. Raises, naming the line, if it is invalid."""
    origins = dict(request.origins)
    if request.options.crawl and not any(
        kind in ("url", "result") and "tab_id" not in origins.get(number, {})
        for number, kind, _ in request.lines
    ):
        raise InvalidArgumentError(
            "--crawl needs the URL of a site section, a sitemap, a feed or llms.txt. Nothing was queued."
        )
    for number, kind, text in request.lines:
        try:
            if (kind == "file" or number in origins) and authority is not UrlAuthority.USER:
                raise InvalidArgumentError(
                    "Only the command line and the Python client may name a local file or a tab."
                )
            if kind == "query":
                payload = CaptureQueryJob(query=normalize_query_text(text))
            elif kind == "file":
                payload = _build_file_job(text, request.out)
            elif kind == "result":
                result = get_result_origin(text)
                payload = CapturePageJob(
                    url=result.url, query=result.query, engine=result.engine, rank=result.rank
                )
            else:
                payload = _build_url_job(_resolve_url(text), origins.get(number, {}))
        except LsearchError as error:
            raise InvalidArgumentError(
                f"{request.source['name']}, line {number}: {error} Nothing was queued."
            ) from None
        yield number, payload


def _build_url_job(url: str, origin: LineOrigin) -> CaptureJob:
    if tab_id := origin.get("tab_id"):
        return CaptureTabJob(url=url, tab_id=tab_id)
    return CapturePageJob(
        url=url,
        query=origin.get("query"),
        engine=origin.get("engine"),
        rank=origin.get("rank"),
        is_user_supplied="query" not in origin,
    )


def _build_file_job(file_uri: str, wiki_directory: str) -> CaptureFileJob:
    try:
        url = build_local_file_url(Path.from_uri(file_uri), Path(wiki_directory))
    except ValueError:
        raise InvalidArgumentError("A file must be given as an absolute file: URI.") from None
    return CaptureFileJob(url=url, file_uri=file_uri)


def _resolve_url(text: str) -> str:
    """A URL with a denied scheme still becomes a job, whose record then reports that."""
    try:
        return resolve_line_url(text)
    except LsearchError as error:
        if error.code == ErrorCode.SITE_BLOCKED:
            return text
        raise
