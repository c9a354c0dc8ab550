"""`cookies` and `request`. They use the browser's cookies from a blank tab, so the work tab is unchanged."""

import re

from w3lib.encoding import http_content_type_encoding

from ...cdp.errors import ProtocolError
from ...cdp.navigation.http_request import HttpRequest, send_http_request
from ...cdp.tab import Tab
from ...pipeline.config.site_policy import SitePolicy
from ...pipeline.errors import ErrorCode, InvalidArgumentError, LsearchError
from ...pipeline.extract.raw_document import MAX_BODY_BYTES
from ...pipeline.models import page_commands as commands
from ...pipeline.models.page_replies import HttpResponse, PageCommandReply
from ...pipeline.url_authority import UrlAuthority
from ...pipeline.urls import CONTROL_CHARACTER, WEB_SCHEMES, build_scheme_error, parse_url
from ..browser.request_policy import RequestPolicy
from .har import REDACTED, redact_header_value

_HTTP_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FORBIDDEN_HEADER = re.compile(
    r"accept-encoding|connection|content-length|cookie2?|host|keep-alive|set-cookie|te|trailer|transfer-encoding"
    r"|upgrade|available-dictionary|(proxy|sec)-.*"
)


async def run_session_command(
    tab: Tab, policy: SitePolicy, command: commands.SessionCommand
) -> PageCommandReply:
    match command:
        case commands.ListCookiesCommand():
            return await _list_cookies(tab, policy, command)
        case commands.SetCookieCommand():
            return await _set_cookie(tab, command)
        case commands.DeleteCookieCommand():
            return await _delete_cookie(tab, command)
        case commands.HttpRequestCommand():
            return {"response": await _send_request(tab, policy, command)}


async def _list_cookies(
    tab: Tab, policy: SitePolicy, command: commands.ListCookiesCommand
) -> PageCommandReply:
    if command.url:
        reply = await tab.session.send_command("Network.getCookies", urls=[command.url])
    else:
        reply = await tab.session.send_command("Storage.getCookies")
    cookies = [
        cookie if command.show_values else cookie | {"value": REDACTED}
        for cookie in reply["cookies"]
        if command.url or policy.allows_url(f"https://{cookie['domain'].lstrip('.')}{cookie['path']}")
    ]
    return {"cookies": {"cookies": cookies}}


async def _set_cookie(tab: Tab, command: commands.SetCookieCommand) -> PageCommandReply:
    try:
        result = await tab.session.send_command(
            "Network.setCookie", name=command.name, value=command.value, url=command.url
        )
    except ProtocolError:
        result = {}
    if not result.get("success"):
        raise InvalidArgumentError(
            "Chrome rejected the cookie. Omit semicolons and line breaks, and keep it under 4 kB."
        )
    return {"result": result}


async def _delete_cookie(tab: Tab, command: commands.DeleteCookieCommand) -> PageCommandReply:
    """Delete every cookie of that name that is sent to the URL, including one that is set for the whole domain."""
    for cookie in (await tab.session.send_command("Network.getCookies", urls=[command.url]))["cookies"]:
        if cookie["name"] == command.name:
            identity = {
                key: cookie[key] for key in ("name", "domain", "path", "partitionKey") if key in cookie
            }
            await tab.session.send_command("Network.deleteCookies", **identity)
    return {"result": {}}


async def _send_request(tab: Tab, policy: SitePolicy, command: commands.HttpRequestCommand) -> HttpResponse:
    if (parsed := parse_url(command.url)) and (parsed.username or parsed.password):
        raise InvalidArgumentError(
            "The URL contains a user or password. Give them in an Authorization header."
        )
    if not _HTTP_TOKEN.fullmatch(method := command.method.upper()) or method in ("CONNECT", "TRACE", "TRACK"):
        raise InvalidArgumentError(
            "A browser does not send that method. Use one such as GET, POST, PUT or DELETE."
        )
    if command.body is not None and method in ("GET", "HEAD"):
        raise InvalidArgumentError(f"{method} takes no body. Add --method POST.")
    request = HttpRequest(command.url, method, dict(map(_parse_header, command.header)), command.body)
    request_policy = RequestPolicy(lambda: policy, command.url, UrlAuthority.USER)
    result = await send_http_request(
        tab,
        request_policy.check_request,
        request,
        MAX_BODY_BYTES,
        _resolve_redirect,
        request_policy.should_type_url,
    )
    if result.body is None:
        raise LsearchError(
            ErrorCode.TOO_LARGE,
            f"The response is larger than {MAX_BODY_BYTES >> 20} MB. Download it in the browser.",
        )
    response = result.response
    charset = http_content_type_encoding(response.headers.get("content-type")) or "utf-8"
    return {
        "url": response.url,
        "status": response.status,
        "statusText": result.status_text,
        "headers": {
            name: value if command.show_values else redact_header_value(name, value)
            for name, value in response.headers.items()
        },
        "text": result.body.decode(charset, "replace"),
    }


def _parse_header(line: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in line.partition(":"))
    if not (colon and _HTTP_TOKEN.fullmatch(name)) or CONTROL_CHARACTER.search(value):
        raise InvalidArgumentError(
            "That is not a header. Write it on one line, like 'Accept: application/json'."
        )
    if _FORBIDDEN_HEADER.fullmatch(name.lower()):
        raise InvalidArgumentError(f"Chrome sets the {name[:40]} header itself. Omit it.")
    return name.lower(), value


def _resolve_redirect(location: str, base_url: str) -> str:
    if not (url := parse_url(location, base_url)):
        raise LsearchError(
            ErrorCode.URL_ERROR, "The site redirects to an invalid URL. Open it in the browser."
        )
    if url.protocol not in WEB_SCHEMES:
        raise build_scheme_error(url.protocol)
    url.username = url.password = ""
    return url.href
