"""`cleanup`: report or close the processes and tabs that lsearch started, and no others."""

import asyncio
from contextlib import closing
from pathlib import Path

from ...cdp.process.discovery import find_user_data_directories, matches_any_directory
from ...cdp.process.launcher import DEFAULT_PORT, ManagedChrome
from ..client.client import Client
from ..config.profiles import load_profiles
from ..config.state_directory import resolve_path
from ..errors import ErrorCode, InvalidArgumentError, LsearchError
from ..store.database import Database
from ..store.tabs import PooledTabRepository


def clean_up_browsers(
    client: Client, directory: str | None, port: int | None, *, kill: bool, force: bool
) -> object:
    """Return the reply of `cleanup`. Without `kill`, nothing is changed."""
    profiles = load_profiles(client.state)

    def list_directories(mode: str) -> list[str]:
        return [profile.dir for profile in profiles.by_name.values() if profile.mode == mode and profile.dir]

    if directory and matches_any_directory(
        directory, [*find_user_data_directories(), *list_directories("existing")]
    ):
        raise InvalidArgumentError(
            f"{directory} belongs to your everyday browser, which lsearch never closes. Omit --profile."
        )
    directories = [directory] if directory else list_directories("managed")
    candidates = [ManagedChrome(Path(path), client.state.owner_id) for path in directories]
    ports = {chrome: address[1] if (address := chrome.find_address()) else None for chrome in candidates}
    chromes = [chrome for chrome in ports if port in (None, ports[chrome])]
    pids = [process.pid for chrome in chromes for process in chrome.find_processes()]
    stale_files = [str(path) for chrome in chromes for path in chrome.find_stale_files()]
    tab_count = _count_orphaned_tabs(client)
    actions = [f"close Chrome {pid}" for pid in pids] + [f"remove {path}" for path in stale_files]
    actions += [f"close {tab_count} tabs that a crash left"] if tab_count else []
    if kill:
        for chrome in chromes:
            chrome.relaunch_marker.unlink(missing_ok=True)
        if tab_count:
            client.get_worker_status(start_worker=True)  # A starting worker closes them.
            client.stop_worker()
        if remaining := [pid for chrome in chromes for pid in asyncio.run(chrome.close_browser(force=force))]:
            raise LsearchError(
                ErrorCode.TIMEOUT, f"Chrome {remaining[0]} did not close. Run this again with --force."
            )
    return {
        "ok": True,
        "dryRun": not kill,
        "port": port or next(filter(None, ports.values()), None if pids else DEFAULT_PORT),
        "pids": pids,
        "profile": directory or resolve_path(profiles.get_profile_for_mode("managed").dir or ""),
        "pidFile": None,
        "profileMarkerFiles": stale_files,
        "actions": actions,
    }


def _count_orphaned_tabs(client: Client) -> int:
    if client.get_worker_status()["running"]:
        return 0
    with closing(Database.open_for_reading(client.state)) as database:
        return len(PooledTabRepository(database).list_tabs())
