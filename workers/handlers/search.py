"""The search handler: results from the cache or from the engines."""

import time

import msgspec

from ...pipeline.config.profiles import ProfileCache
from ...pipeline.engines.fusion import fuse_rankings
from ...pipeline.errors import ErrorCode, Failure, LsearchError
from ...pipeline.models.jobs import SearchJob
from ...pipeline.models.results import RankedHit, SearchResult
from ...pipeline.models.runs import JobContext
from ...pipeline.store.cache import ResponseCache
from ...pipeline.store.cooldowns import EngineCooldowns
from ...pipeline.store.result_ids import ResultIdRepository, build_result_id
from ..scheduling.fetch_locks import FetchLocks
from ..scheduling.rate_limiter import EngineRateLimiter
from .engine_fallback import EngineFallback, ResultsLoader
from .search_plan import EngineMode, SearchJobWithDeadline, SearchPlan, build_search_plan
from .serp_loader import EngineResponse


class SearchHandler:
    def __init__(
        self,
        loader: ResultsLoader,
        profiles: ProfileCache,
        cache: ResponseCache,
        result_ids: ResultIdRepository,
        cooldowns: EngineCooldowns,
        rate_limiter: EngineRateLimiter,
    ) -> None:
        self._loader, self._profiles, self._cache, self._result_ids = loader, profiles, cache, result_ids
        self._cooldowns, self._rate_limiter = cooldowns, rate_limiter
        self._fetch_locks = FetchLocks()

    async def handle_job(self, context: JobContext, job: SearchJob) -> SearchResult:
        deadline = job.deadline if isinstance(job, SearchJobWithDeadline) else None
        plan = build_search_plan(context, job.request, deadline)
        async with self._fetch_locks.get_fetch_lock(context, plan.cache_key):
            return self.get_cached_results(context, plan) or await self.fetch_results(context, plan)

    def get_cached_results(self, context: JobContext, plan: SearchPlan) -> SearchResult | None:
        request = plan.request
        if request.no_cache or not request.cache_ttl:
            return None
        newer_than = time.time() - request.cache_ttl
        if not (
            result := self._cache.get_entry(context.cache_namespace, plan.cache_key, SearchResult, newer_than)
        ):
            return None
        policy = self._profiles.get_policy(context.profile)
        if not all(policy.allows_url(url, skip_allow_rules=True) for url in result.serp_urls):
            return None
        has_whole_page = request.limit is None and result.limit >= plan.result_limit
        is_sufficient = len(result.hits) >= plan.result_limit or not result.has_more or has_whole_page
        return msgspec.structs.replace(result, is_cached=True, attempts=[]) if is_sufficient else None

    async def fetch_results(self, context: JobContext, plan: SearchPlan) -> SearchResult:
        fallback = EngineFallback(context, plan, self._loader, self._cooldowns, self._rate_limiter)
        if not (responses := await fallback.query_engines()):
            return _build_blocked_result(fallback.attempts)
        result = _build_result(plan, responses, fallback.attempts)
        self._result_ids.add_hits(plan.query.text, result.hits)
        # An empty list is not cached, because it may be an engine's response to a suspected bot.
        if result.hits and not result.warnings and not (plan.mode is EngineMode.ALL and result.attempts):
            self._cache.set_entry(context.cache_namespace, plan.cache_key, result)
        return result


def _build_result(
    plan: SearchPlan, responses: dict[str, EngineResponse], attempts: list[Failure]
) -> SearchResult:
    name, first = next(iter(responses.items()))
    is_fused = plan.mode is EngineMode.ALL
    if is_fused:
        ranking = fuse_rankings({engine: response.hits for engine, response in responses.items()})
    else:
        ranking = [(hit, [name]) for hit in first.hits]
    return SearchResult(
        engine="all" if is_fused else name,
        url=first.url,
        title=first.title,
        hits=[
            RankedHit(
                rank,
                hit.title,
                hit.url,
                hit.snippet,
                hit.opaque,
                engines[0],
                build_result_id(plan.query.text, hit.url),
                engines if is_fused else None,
            )
            for rank, (hit, engines) in enumerate(ranking, 1)
        ],
        attempts=attempts,
        warnings=sorted({warning for response in responses.values() for warning in response.warnings}),
        serp_urls=[response.url for response in responses.values()],
        limit=plan.result_limit,
        has_more=any(response.has_more for response in responses.values()),
    )


def _build_blocked_result(attempts: list[Failure]) -> SearchResult:
    """No engine responded. Unless one of them has a challenge for the user, raise the most informative error."""
    for attempt in attempts:
        if isinstance(url := attempt.get("open"), str):
            return SearchResult(engine=attempt.get("engine", ""), url=url, is_blocked=True, attempts=attempts)
    # The error of an engine that was queried is preferred to that of one that was skipped.
    skip_codes = (ErrorCode.UNSUPPORTED, ErrorCode.SITE_BLOCKED)
    error = LsearchError.from_json(min(attempts, key=lambda attempt: attempt["code"] in skip_codes))
    if len(attempts) > 1:
        error.details["attempts"] = attempts
    raise error
