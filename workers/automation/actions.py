"""The page commands that change a page or navigate its tab. Each runs at most once."""

import asyncio
from contextlib import suppress
from typing import Any

from ...cdp import input
from ...cdp.attached_tab import build_download_error
from ...cdp.errors import ChromeError, NavigationError, ProtocolError
from ...cdp.tab import unwrap_script_result
from ...pipeline.errors import ErrorCode, LsearchError
from ...pipeline.models import page_commands as commands
from ...pipeline.models.page_replies import PageCommandReply
from ..browser.work_tab import BLANK_URL, WorkTab

_ELEMENT_TIMEOUT_SECONDS = 3
_SCROLL_VECTORS = {"down": (0, 1), "up": (0, -1), "left": (-1, 0), "right": (1, 0)}


async def run_action(
    tab: WorkTab,
    command: commands.ActionCommand | commands.OpenCommand | commands.BackCommand | commands.ForwardCommand,
) -> PageCommandReply:
    match command:
        case commands.OpenCommand():
            return await open_page(tab, command.url)
        case commands.BackCommand():
            return await _traverse_history(tab, -1)
        case commands.ForwardCommand():
            return await _traverse_history(tab, 1)
        case commands.ReloadCommand():
            await tab.run_navigation("Page.reload")
            return await _describe_page(tab)
        case commands.EvalCommand():
            return await _evaluate_expression(tab, command.expression)
        case commands.ClickCommand():
            return await _click_element(tab, command)
        case commands.HoverCommand():
            position = await _run_element_step(tab, "getPointerPosition", command.element, False)
            async with tab.action_scope():
                await input.move_pointer(tab.session, position["x"], position["y"], click=False)
            return {"result": {"hovered": True}}
        case commands.FillCommand() | commands.TypeCommand():
            return await _edit_field(tab, command)
        case commands.SelectCommand():
            async with tab.action_scope():
                option = await _run_element_step(tab, "select", command.element, command.value)
            return {"result": {"value": option["value"]}}
        case commands.PressCommand():
            async with tab.action_scope(accept_dialogs=command.accept_dialogs):
                await input.press_key(tab.session, command.key)
            return {"result": {}}
        case commands.ScrollCommand():
            offsets = (component * command.amount for component in _SCROLL_VECTORS[command.direction])
            async with tab.action_scope():
                return {"result": await _run_element_step(tab, "scroll", command.element, *offsets)}


async def open_page(tab: WorkTab, url: str) -> PageCommandReply:
    tab.authorize_url(url)
    try:
        await tab.run_navigation("Page.navigate", url=url)
    except LsearchError as error:
        if error.code == ErrorCode.SITE_BLOCKED and tab.is_owned:
            await tab.run_navigation("Page.navigate", url=BLANK_URL)
        raise
    except NavigationError as error:
        if tab.http_status and error.reason == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":
            message = f"The site returned HTTP {tab.http_status} with no page. Check the address, or try again later."
            raise LsearchError(ErrorCode.HTTP_ERROR, message, status=tab.http_status) from None
        raise
    return {**await _describe_page(tab), "targetId": tab.id}


async def recover_after_timeout(tab: WorkTab) -> None:
    """Interrupt a running script or navigation, so that the tab responds to the next command."""
    with suppress(ChromeError, TimeoutError):
        await asyncio.wait_for(tab.interrupt_if_unresponsive(), _ELEMENT_TIMEOUT_SECONDS)


async def _traverse_history(tab: WorkTab, offset: int) -> PageCommandReply:
    """At either end of the history this does nothing, like the browser's button."""
    history = await tab.session.send_command("Page.getNavigationHistory")
    if 0 <= (index := history["currentIndex"] + offset) < len(history["entries"]):
        entry = history["entries"][index]
        tab.authorize_url(entry["url"])
        try:
            await tab.run_navigation("Page.navigateToHistoryEntry", entryId=entry["id"])
        except NavigationError as error:
            if error.reason != "net::ERR_CACHE_MISS":
                raise
            message = (
                "That page was the response to a form, and is not cached. `reload` sends the form again."
            )
            raise LsearchError(ErrorCode.NETWORK_ERROR, message, reason=error.reason) from None
    return await _describe_page(tab)


async def _evaluate_expression(tab: WorkTab, expression: str) -> PageCommandReply:
    async with tab.action_scope():
        try:
            reply = await tab.session.send_command(
                "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
            )
        except ProtocolError as error:
            message = (
                f"The script ran, but its value was lost. {error}. Return plain data, before any navigation."
            )
            raise LsearchError(ErrorCode.JAVASCRIPT_ERROR, message) from None
        value = unwrap_script_result(reply)
    return {"value": reply["result"].get("unserializableValue", value)}


async def _click_element(tab: WorkTab, command: commands.ClickCommand) -> PageCommandReply:
    position = await _run_element_step(tab, "getPointerPosition", command.element, True)
    if position["downloads"]:
        raise build_download_error()
    async with tab.action_scope(accept_dialogs=command.accept_dialogs):
        await input.move_pointer(tab.session, position["x"], position["y"], click=True)
    return {"result": {"clicked": True, "target": command.element}}


async def _edit_field(tab: WorkTab, command: commands.FillCommand | commands.TypeCommand) -> PageCommandReply:
    should_append = isinstance(command, commands.TypeCommand)
    async with tab.action_scope():
        result = await _run_element_step(tab, "edit", command.element, command.value, should_append)
        if result.pop("toType"):
            await (input.type_text if should_append else input.replace_selection)(tab.session, command.value)
            result["value"] = None
            with suppress(ProtocolError):  # The edit may have started a navigation.
                result["value"] = await tab.run_step("finishEdit")
    return {"result": result}


async def _run_element_step(tab: WorkTab, step: str, *arguments: object) -> Any:
    timeout = min(_ELEMENT_TIMEOUT_SECONDS, tab.context.timeout * 0.7)
    return await tab.run_step_when_ready(step, *arguments, timeout=timeout)


async def _describe_page(tab: WorkTab) -> PageCommandReply:
    reply: PageCommandReply = {"page": await tab.run_step_when_ready("info")}
    if tab.http_status:
        reply["status"] = tab.http_status
    return reply
