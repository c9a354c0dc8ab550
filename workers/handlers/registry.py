"""Creates the handlers, and maps each kind of job to one."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ...pipeline.config.profiles import ProfileCache
from ...pipeline.config.state_directory import StateDirectory
from ...pipeline.models.jobs import JobKind, JobPayload
from ...pipeline.models.runs import JobContext
from ...pipeline.store.cache import ResponseCache
from ...pipeline.store.cooldowns import EngineCooldowns
from ...pipeline.store.database import Database
from ...pipeline.store.jobs import JobRepository
from ...pipeline.store.result_ids import ResultIdRepository
from ..browser.manager import BrowserManager, run_with_stall_handling
from ..browser.site_sampler import SiteSampler
from ..browser.tab_registry import TabRegistry
from ..extraction.pool import ExtractionPool
from ..scheduling.priority import PriorityGate
from ..scheduling.rate_limiter import EngineRateLimiter
from .assets import AssetDownloader
from .capture import capture_page, capture_query
from .crawl import CrawlHandler
from .crawl_tracker import CrawlTracker
from .link_resolver import LinkResolver
from .local_file import capture_file
from .open_tab import OpenTabHandler
from .page_cache import PageCache
from .page_command import PageCommandHandler
from .read import ReadHandler
from .refresh import RefreshHandler
from .refresh_plan import RefreshPlanner
from .search import SearchHandler
from .serp_loader import SerpLoader
from .site_map import load_links


class HandlerRegistry:
    def __init__(
        self,
        state: StateDirectory,
        database: Database,
        profiles: ProfileCache,
        browsers: BrowserManager,
        tabs: TabRegistry,
        extraction: ExtractionPool,
        priority_gate: PriorityGate,
    ) -> None:
        cache, cooldowns = ResponseCache(database), EngineCooldowns(database)
        link_resolver = LinkResolver(browsers, profiles)
        serp_loader = SerpLoader(state, browsers, profiles, cooldowns, link_resolver)
        page_commands = PageCommandHandler(browsers, tabs, profiles, extraction)
        self.search_handler = SearchHandler(
            serp_loader, profiles, cache, ResultIdRepository(database), cooldowns, EngineRateLimiter()
        )
        self.read_handler = ReadHandler(
            browsers, profiles, extraction, PageCache(cache, browsers), link_resolver, priority_gate
        )
        downloader = AssetDownloader(browsers, profiles)
        self.crawl_tracker = CrawlTracker(database)
        capture = partial(
            capture_page, self.read_handler, SiteSampler(JobRepository(database), cache), downloader
        )
        refresh, self.refresh_planner = (
            RefreshHandler(database),
            RefreshPlanner(database, state.wiki_index_root),
        )
        file_handler = partial(refresh.capture_file, partial(capture_file, extraction))
        tab_handler = OpenTabHandler(browsers, tabs, profiles, extraction, downloader)
        crawl_handler = CrawlHandler(
            partial(refresh.capture_page, capture), self.read_handler, extraction, self.crawl_tracker
        )
        self._handlers: dict[JobKind, Callable[[JobContext, Any], Awaitable[Any]]] = {
            JobKind.CAPTURE_QUERY: partial(capture_query, self.search_handler),
            JobKind.CAPTURE_PAGE: partial(refresh.run_as_captured, crawl_handler.handle_job),
            JobKind.CAPTURE_FILE: partial(refresh.run_as_captured, file_handler),
            JobKind.CAPTURE_TAB: partial(refresh.capture_tab, tab_handler.handle_job),
            JobKind.PLAN_REFRESH: self.refresh_planner.handle_job,
            JobKind.SEARCH: self.search_handler.handle_job,
            JobKind.READ: self.read_handler.handle_job,
            JobKind.READ_TAB: page_commands.handle_read_job,
            JobKind.PAGE_COMMAND: page_commands.handle_command_job,
            JobKind.LINKS: partial(load_links, self.read_handler, extraction),
        }

    async def run_handler[Result](self, context: JobContext, payload: JobPayload[Result]) -> Result:
        return await run_with_stall_handling(context, partial(self._handlers[payload.kind], context, payload))
