"""`connect`, `launch` and `disconnect`: the user's explicit choice of browser, saved when it is verified."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...cdp.browser import Browser
from ...cdp.errors import ChromeError
from ...cdp.process.discovery import (
    fetch_websocket_url,
    find_approval_endpoint,
    find_user_data_directories,
    is_websocket_url,
    matches_any_directory,
)
from ...cdp.process.headless import is_endpoint_headless, is_process_headless
from ...pipeline.config import defaults
from ...pipeline.config.desktop_session import HEADLESS_WARNING, save_desktop_session
from ...pipeline.config.profiles import PROFILES_FILE, Profile, ProfileCache, edit_profiles
from ...pipeline.config.state_directory import StateDirectory
from ...pipeline.errors import ErrorCode, InvalidArgumentError, LsearchError
from ...pipeline.models.control_requests import ConnectRequest
from ...pipeline.models.requests import ClientOptions
from ...pipeline.models.runs import JobContext
from ...pipeline.replies import ConnectReply
from ...pipeline.urls import normalize_web_url
from ..browser.manager import BrowserManager
from ..browser.tab_registry import TabRegistry
from ..browser.work_tab import BLANK_URL
from .capture import CaptureService

_DISCONNECTED = LsearchError(
    ErrorCode.BROWSER_DISCONNECTED,
    "The browser was disconnected. Run `lsearch connect`, then `lsearch resume`.",
).to_json()


class ConnectionService:
    def __init__(
        self,
        state: StateDirectory,
        profiles: ProfileCache,
        browsers: BrowserManager,
        tabs: TabRegistry,
        captures: CaptureService,
    ) -> None:
        self._state, self._profiles, self._browsers, self._tabs, self._captures = (
            state,
            profiles,
            browsers,
            tabs,
            captures,
        )

    async def connect_browser(self, request: ConnectRequest, options: ClientOptions) -> ConnectReply:
        profile = self._build_profile(request, options)
        start_url = normalize_web_url(request.url) if request.url and request.url != BLANK_URL else None
        if start_url:
            self._profiles.get_policy(profile).check_url(start_url)
        was_connected = self._browsers.find_connection(profile) is not None
        context = JobContext(profile, False, options.timeout, options.env)
        connection = await self._browsers.ensure_connection(context, may_prompt=True)
        if start_url:
            await connection.browser.root_session.send_command("Target.createTarget", url=start_url)
        await asyncio.to_thread(save_desktop_session, self._state, options.env)
        is_headless = await asyncio.to_thread(_is_browser_headless, profile, connection.browser)
        if profile.mode != "managed":
            profile = replace(profile, headless=is_headless)  # For `status`, which sends Chrome no request.
        if request.persist:
            with edit_profiles(self._state) as profiles:
                policy = profiles.get_profile(profile.name).policy
                profiles.set_profile(replace(profile, instance=connection.instance_id, policy=policy))
                profiles.current_name = profile.name
        reply: ConnectReply = {
            "ok": True,
            "endpoint": {
                "backend": "chromium",
                "websocket_url": connection.browser.endpoint,
                "source": profile.mode,
            },
            "config": self._state.get_path(PROFILES_FILE),
            "connection": {"mode": profile.mode},
            "headless": is_headless,
        }
        if is_headless and profile.mode == "managed" and not profile.headless:
            reply["warning"] = HEADLESS_WARNING
        directory = profile.dir and os.path.realpath(profile.dir)
        if profile.mode != "endpoint":
            reply["connection"]["profile"] = directory
        if profile.mode != "managed":
            return reply
        self._browsers.make_persistent(profile)
        was_launched = connection.was_launched and not was_connected
        chrome = self._browsers.get_managed_chrome(profile)
        processes = await asyncio.to_thread(chrome.find_processes) if was_launched else []
        reply["connection"].update(port=connection.debugging_port, browser_path=profile.browser_path)
        return {
            **reply,
            "alreadyRunning": not was_launched,
            "pid": processes[-1].pid if processes else 0,
            "profile": directory,
            "persisted": request.persist,
            "mode": "managed",
        }

    async def disconnect_browser(self, profile_name: str | None) -> int:
        """Close the named profile's connection and every approved one, and release the tabs of every browser.

        Return the number of tabs that page commands opened and that could not be closed.
        """
        keys = self._browsers.approved_keys
        if profile_name:
            keys.add(self._profiles.get_profiles().get_profile(profile_name).browser_key)
        await self._captures.pause_runs(_DISCONNECTED, lambda run: run.context.profile.browser_key in keys)
        open_tab_count = 0
        for key in self._tabs.list_browser_keys():
            open_tab_count += await self._release_tabs(Profile.from_browser_key(key))
        for key in keys:
            await self._browsers.close_connection(key)
        return open_tab_count

    async def _release_tabs(self, profile: Profile) -> int:
        """Return the number of owned tabs that may still be open. Never prompts, and launches no browser."""
        connection = self._browsers.find_connection(profile)
        would_prompt = not connection and await asyncio.to_thread(_may_require_approval, profile)
        if not connection and not would_prompt:
            with suppress(ChromeError, LsearchError, TimeoutError):
                context = JobContext(profile, False, defaults.PAGE_TIMEOUT_SECONDS, {})
                connection = await self._browsers.ensure_connection(context)
        unclosed_count = await self._tabs.release_tabs(profile, connection.browser if connection else None)
        return unclosed_count if connection or would_prompt else 0

    def _build_profile(self, request: ConnectRequest, options: ClientOptions) -> Profile:
        profiles = self._profiles.get_profiles()
        if options.profile:
            profile = profiles.get_profile(options.profile)
        else:
            profile = (
                profiles.get_profile_for_mode(request.mode)
                if request.mode
                else profiles.get_current_profile()
            )
        user_directories = find_user_data_directories(options.env)
        directory = request.directory or profile.dir
        if profile.mode == "managed" and directory and matches_any_directory(directory, user_directories):
            raise InvalidArgumentError(
                f"{directory} belongs to your everyday browser. Use `lsearch connect --existing` for that."
            )
        if profile.mode == "existing" and not directory:
            if not user_directories:
                raise LsearchError(
                    ErrorCode.BROWSER_NOT_FOUND,
                    "No Chrome user data directory was found. Name it with --profile DIR.",
                )
            directory = str(user_directories[0])
        return replace(
            profile,
            dir=directory,
            port=request.port or profile.port,
            is_port_explicit=bool(request.port) or profile.is_port_explicit,
            endpoint=request.endpoint or profile.endpoint,
            instance=None,
            browser_path=options.browser_path or profile.browser_path,
            headless=options.headless or (profile.headless and not request.mode),
        )


def _may_require_approval(profile: Profile) -> bool:
    if profile.mode == "existing":
        return find_approval_endpoint(Path(profile.dir or "")) is not None
    address = profile.endpoint or ""
    return is_websocket_url(address) and fetch_websocket_url(address) is None


def _is_browser_headless(profile: Profile, browser: Browser) -> bool:
    is_headless = is_process_headless(profile.dir or "") if profile.mode == "managed" else None
    if is_headless is None:
        return is_endpoint_headless(browser.endpoint) if browser.endpoint else browser.is_headless
    return is_headless
