"""`doctor`: whether the installation works, and which browsers and engines are reachable."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from ...cdp.errors import ChromeError
from ...cdp.process.discovery import (
    describe_denied_access,
    fetch_websocket_url,
    find_approval_endpoint,
    find_user_data_directories,
    is_access_denied,
)
from ...cdp.process.headless import has_display, is_endpoint_headless, is_process_headless
from ...cdp.process.launcher import ManagedChrome, find_chrome
from ..client.client import Client
from ..client.transport import PYTHON_COMMAND
from ..config.desktop_session import HEADLESS_WARNING, resolve_desktop_session
from ..config.profiles import BUILT_IN_PROFILES, CONNECT_HINT, PROFILES_FILE, Profile, Profiles, load_profiles
from ..config.state_directory import STATE_VARIABLE, StateDirectory
from ..error_mapping import build_installation_error
from ..errors import ErrorCode, LsearchError
from ..models.runs import JobContext
from ..replies import Endpoint, WorkerStatus
from .live_checks import EngineCheck, PageCheck, run_live_checks
from .report_redaction import ReportRedactor
lazy from ..store.database import build_corruption_error
lazy from ..store.integrity import find_corruption
lazy from ..store.recovery import list_quarantined_files

_VERSION_TIMEOUT_SECONDS = 10
_SELF_CHECK_TIMEOUT_SECONDS = 60


class BrowserSupport(TypedDict):
    supported: bool
    note: str


class DesktopStatus(TypedDict):
    """What a managed Chrome would be started with."""

    display: bool
    dbus: bool


class SystemInfo(TypedDict):
    os: str
    python: str
    chrome: str | None
    """The version of the installed executable."""


class DoctorReport(TypedDict):
    ok: Literal[True]
    version: str
    browsers: dict[str, BrowserSupport]
    endpoints: list[Endpoint]
    config: str
    profile: str | None
    worker: WorkerStatus
    headless: bool
    desktop: DesktopStatus
    warning: NotRequired[str]
    next: NotRequired[str]
    corrupt_files: NotRequired[list[str]]
    """The files of databases that were moved aside, in the state directory."""
    engines: NotRequired[list[EngineCheck]]
    pages: NotRequired[list[PageCheck]]
    system: NotRequired[SystemInfo]


def build_doctor_report(client: Client) -> DoctorReport:
    """Opens no websocket, so it cannot prompt. Raises if the installation or the database is unusable."""
    _check_installation(client.state)
    _check_database(client.state)
    profiles = load_profiles(client.state)
    try:
        executable = find_chrome(
            client.options.browser_path or profiles.get_profile_for_mode("managed").browser_path
        )
        chromium = BrowserSupport(supported=True, note=executable)
    except ChromeError as error:
        chromium = BrowserSupport(supported=False, note=str(error))
    profile = _select_profile(client, profiles)
    desktop_env = resolve_desktop_session(client.state, client.options.env)
    desktop = DesktopStatus(display=has_display(desktop_env), dbus="DBUS_SESSION_BUS_ADDRESS" in desktop_env)
    report: DoctorReport = {
        "ok": True,
        "version": version("lsearch"),
        "browsers": {
            "chromium": chromium,
            "safari": {"supported": False, "note": "It has no DevTools protocol."},
        },
        "endpoints": _find_endpoints(client, profiles),
        "config": client.state.get_path(PROFILES_FILE),
        "profile": profiles.current_name,
        "worker": client.get_worker_status(),
        "headless": _is_headless(profile, desktop),
        "desktop": desktop,
    }
    if report["headless"] and profile.mode == "managed" and not profile.headless:
        report["warning"] = HEADLESS_WARNING
    if corrupt_files := list_quarantined_files(client.state):
        report["corrupt_files"] = corrupt_files
    if not profiles.current_name:
        report["next"] = CONNECT_HINT
    elif profile.mode == "existing" and profile.dir:
        directory = Path(profile.dir)
        if is_access_denied(directory) and not find_approval_endpoint(directory):
            report["next"] = describe_denied_access(directory)
    return report


def build_live_report(client: Client) -> DoctorReport:
    """Add the live checks to the report, and remove all private data from it and from any error."""
    profiles = load_profiles(client.state)
    redactor = ReportRedactor(client, profiles)
    try:
        report = build_doctor_report(client)
        engine_checks, page_checks = run_live_checks(client)
    except LsearchError as error:
        raise LsearchError(error.code, redactor.redact_message(error.message)) from None
    report["engines"], report["pages"] = engine_checks, page_checks
    for check in (*engine_checks, *page_checks):
        if "message" in check:
            check["message"] = redactor.redact_message(check["message"])
    chromium = report["browsers"]["chromium"]
    report["system"] = {
        "os": platform.platform(terse=True),
        "python": platform.python_version(),
        "chrome": _read_chrome_version(chromium["note"]) if chromium["supported"] else None,
    }
    chromium["note"] = "<path>" if chromium["supported"] else redactor.redact_message(chromium["note"])
    report["config"] = f"<state>/{PROFILES_FILE}"
    report["profile"] = report["profile"] and BUILT_IN_PROFILES[profiles.get_current_profile().mode]
    for endpoint in report["endpoints"]:
        profile = profiles.by_name.get(endpoint["source"])
        endpoint["websocket_url"] = "<url>"
        if endpoint["source"] != "--cdp":
            endpoint["source"] = BUILT_IN_PROFILES[profile.mode] if profile else "<path>"
    if "next" in report:
        report["next"] = redactor.redact_message(report["next"])
    return report


def _read_chrome_version(executable: str) -> str | None:
    try:
        process = subprocess.run(
            [executable, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_TIMEOUT_SECONDS,
        )
    except OSError, subprocess.TimeoutExpired:
        return None
    match = re.search(rb"\d+(?:\.\d+){3}", process.stdout)
    return match[0].decode() if match else None


def _select_profile(client: Client, profiles: Profiles) -> Profile:
    """Return the browser that a job would use or, if none is chosen, the managed one."""
    if client.options.managed or client.options.cdp or profiles.current_name:
        return JobContext.from_client_options(client.options, profiles).profile
    return profiles.get_profile_for_mode("managed")


def _is_headless(profile: Profile, desktop: DesktopStatus) -> bool:
    """For a managed Chrome that is not running, return whether it would start headless."""
    if profile.mode != "managed":
        return is_endpoint_headless(profile.endpoint) if profile.endpoint else profile.headless
    is_headless = is_process_headless(profile.dir or "")
    return (profile.headless or not desktop["display"]) if is_headless is None else is_headless


def _check_installation(state: StateDirectory) -> None:
    """Raise `installation_broken` unless a job passes through a temporary queue and an extraction process."""
    state.create_root()
    try:
        process = subprocess.run(
            [*PYTHON_COMMAND, "lsearch.workers.self_check"],
            env=os.environ | {STATE_VARIABLE: state.root},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SELF_CHECK_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise build_installation_error(f"no result within {_SELF_CHECK_TIMEOUT_SECONDS} seconds") from None
    if process.returncode:
        raise build_installation_error(
            process.stderr.strip().rpartition("\n")[2] or f"exit status {process.returncode}"
        )


def _check_database(state: StateDirectory) -> None:
    path = state.database_path
    if defect := find_corruption(path):
        raise build_corruption_error(defect)
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise LsearchError(ErrorCode.IO_ERROR, f"{path} is read-only. Make it writable, then try again.")


def _find_endpoints(client: Client, profiles: Profiles) -> list[Endpoint]:
    urls_by_source = {
        str(directory): find_approval_endpoint(directory) for directory in find_user_data_directories()
    }
    pipe_endpoints: list[Endpoint] = []
    for profile in profiles.by_name.values():
        if profile.mode == "managed":
            chrome = ManagedChrome(Path(profile.dir or ""), client.state.owner_id)
            urls_by_source[profile.name] = chrome.find_endpoint()
            if chrome.uses_pipe():
                pipe_endpoints.append({"backend": "chromium", "websocket_url": None, "source": profile.name})
        elif profile.dir:
            urls_by_source[profile.name] = find_approval_endpoint(Path(profile.dir))
        elif profile.endpoint:
            urls_by_source[profile.name] = fetch_websocket_url(profile.endpoint)
    if client.options.cdp:
        urls_by_source["--cdp"] = fetch_websocket_url(client.options.cdp)
    sources_by_url = {url: source for source, url in urls_by_source.items() if url}
    return pipe_endpoints + [
        {"backend": "chromium", "websocket_url": url, "source": source}
        for url, source in sources_by_url.items()
    ]
