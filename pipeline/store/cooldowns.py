"""Engine cooldowns: an engine that blocked a browser or was unreachable is avoided for a fixed time."""

import time
from collections.abc import Callable

import msgspec

from ..config import defaults
from .database import Database

_TABLE = "engine_cooldown"


class Cooldown(msgspec.Struct):
    namespace: str
    engine: str
    started_at: float
    url: str
    """The page that the user can open to pass the challenge. Empty if the engine was unreachable."""

    @property
    def is_block(self) -> bool:
        return bool(self.url)


class EngineCooldowns:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clock = clock

    def start_cooldown(self, namespace: str, engine: str, url: str) -> None:
        with self._database.edit_table(_TABLE) as table:
            table.insert(msgspec.to_builtins(Cooldown(namespace, engine, self._clock(), url)), replace=True)

    def start_outage_cooldown(self, namespace: str, engine: str) -> bool:
        """Start the cooldown of an unreachable engine. Return False if `engine` already has a cooldown."""
        if any(cooldown.engine == engine for cooldown in self.list_active(namespace)):
            return False
        self.start_cooldown(namespace, engine, "")
        return True

    def clear_outage_cooldown(self, namespace: str, engine: str) -> None:
        with self._database.edit_table(_TABLE) as table:
            table.delete_where("namespace = ? AND engine = ? AND url = ''", [namespace, engine])

    def clear_cooldowns(self, namespace: str, engine: str | None = None) -> None:
        with self._database.edit_table(_TABLE) as table:
            table.delete_where("namespace = ? AND engine = coalesce(?, engine)", [namespace, engine])

    def list_active(self, namespace: str | None = None) -> list[Cooldown]:
        arguments = [namespace, self._clock() - defaults.ENGINE_COOLDOWN_SECONDS]
        where = "namespace = coalesce(?, namespace) AND started_at > ?"
        return self._database.select_rows(_TABLE, Cooldown, where, arguments)
