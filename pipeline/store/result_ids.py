"""Result ids, which refer to a URL together with the search that found it."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable

import msgspec

from ..config import defaults
from ..errors import InvalidArgumentError
from ..models.results import RankedHit, ResultOrigin
from .database import Database


class _ResultRow(msgspec.Struct):
    value: str


def build_result_id(query: str, url: str) -> str:
    """The id is the same whenever `query` finds `url`."""
    return "res_" + hashlib.sha256(json.dumps([query, url]).encode()).hexdigest()[:10]


class ResultIdRepository:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clock = clock

    def add_hits(self, query: str, hits: Iterable[RankedHit]) -> None:
        """Store the origin of each hit, and delete the expired ids."""
        now = self._clock()
        rows = [
            {
                "id": hit.result_id,
                "stored_at": now,
                "value": json.dumps(msgspec.to_builtins(ResultOrigin(query, hit.url, hit.engine, hit.rank))),
            }
            for hit in hits
        ]
        with self._database.edit_table("result") as table:
            table.insert_all(rows, replace=True)
            table.delete_where("stored_at < ?", [now - defaults.RESULT_ID_RETENTION_SECONDS])

    def get_origin(self, result_id: str) -> ResultOrigin:
        oldest = self._clock() - defaults.RESULT_ID_RETENTION_SECONDS
        for row in self._database.select_rows(
            "result", _ResultRow, "id = ? AND stored_at >= ?", [result_id, oldest]
        ):
            return msgspec.convert(json.loads(row.value), ResultOrigin)
        raise InvalidArgumentError(
            f"{result_id[:40]} is not a known result id. Search again, or give the URL."
        )
