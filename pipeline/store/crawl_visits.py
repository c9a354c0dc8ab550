"""The visits of each run's crawls, from which their frontiers are rebuilt. They expire with their run."""

from collections.abc import Iterator
from compression import zstd

import msgspec

from ..models.crawls import CrawlVisit
from .database import Database


class CrawlVisitRepository:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_visit(self, run_id: str, crawl_url: str, visit: CrawlVisit) -> None:
        self._database.execute_statement(
            "INSERT INTO crawl_visit (run_id, crawl_url, visit) VALUES (?, ?, ?)",
            run_id,
            crawl_url,
            zstd.compress(msgspec.json.encode(visit)),
        )

    def has_visits(self, run_id: str) -> bool:
        return bool(self._database.fetch_scalar("SELECT 1 FROM crawl_visit WHERE run_id = ? LIMIT 1", run_id))

    def list_visits(self, run_id: str, after_id: int) -> Iterator[tuple[int, str, CrawlVisit]]:
        """Yield the id and the crawl's URL with each visit, in the order in which they were stored."""
        select = "SELECT id, crawl_url, visit FROM crawl_visit WHERE run_id = ? AND id > ? ORDER BY id"
        for visit_id, crawl_url, data in self._database.fetch_all(select, run_id, after_id):
            yield visit_id, crawl_url, msgspec.json.decode(zstd.decompress(data), type=CrawlVisit)
