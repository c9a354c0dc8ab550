"""The HTTP server: each operation at its routes, behind the access control."""

import socket
from collections.abc import Awaitable, Callable
from typing import cast

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.thread_pool import run_in_thread
from ..errors import ErrorCode, LsearchError
from .access import AccessControl
from .bridge import BRIDGE_OPERATIONS
from .operation import CallContext, JsonObject, Operation, parse_json_arguments
from .toolbox import Toolbox, encode_json
from .tools import QUERY_ARGUMENT

MAX_BODY_BYTES = 1 << 20

_SHUTDOWN_TIMEOUT_SECONDS = 2
_HTTP_STATUSES = {
    ErrorCode.INVALID_ARGUMENT: 400,
    ErrorCode.UNSUPPORTED: 400,
    ErrorCode.URL_ERROR: 400,
    ErrorCode.UNAUTHORIZED: 401,
    ErrorCode.FORBIDDEN: 403,
    ErrorCode.NOT_FOUND: 404,
    ErrorCode.METHOD_NOT_ALLOWED: 405,
    ErrorCode.REQUEST_TOO_LARGE: 413,
}


def run_http_server(toolbox: Toolbox, listener: socket.socket, access: AccessControl) -> None:
    """Serve until a signal ends the process."""
    config = uvicorn.Config(
        _add_access_control(_create_app(toolbox), access),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _get_health(context: CallContext) -> JsonObject:
    return {"ok": True, "worker": context.client.get_worker_status(), "out": context.wiki_directory}


def _list_openai_tools(context: CallContext) -> JsonObject:
    return {"tools": Toolbox(context.client).schemas()}


def _create_app(toolbox: Toolbox) -> ASGIApp:
    server_operations = (
        Operation("health", _get_health, ("GET /health",)),
        Operation("openai_tools", _list_openai_tools, ("GET /openai/tools",)),
    )
    operations = (*toolbox.operations.values(), *server_operations, *BRIDGE_OPERATIONS)
    routes = [
        Route(path, _create_endpoint(toolbox, operation), methods=[method])
        for operation in operations
        for method, path in map(str.split, operation.routes)
    ]

    async def handle_unknown_route(request: Request, exception: Exception) -> Response:
        code = (
            ErrorCode.NOT_FOUND
            if cast("HTTPException", exception).status_code == 404
            else ErrorCode.METHOD_NOT_ALLOWED
        )
        route_list = ", ".join(route for operation in operations for route in operation.routes)
        return _build_error_response(
            request, LsearchError(code, f"There is no such route for this method. Try {route_list}.")
        )

    return Starlette(routes=routes, exception_handlers={HTTPException: handle_unknown_route})


def _add_access_control(app: ASGIApp, access: AccessControl) -> ASGIApp:
    async def check_access(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            access.check_headers(request.headers)
        except LsearchError as error:
            await _build_error_response(request, error)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return check_access


def _create_endpoint(toolbox: Toolbox, operation: Operation) -> Callable[[Request], Awaitable[Response]]:
    async def handle_request(request: Request) -> Response:
        try:
            arguments = (
                _parse_query_string(request, operation)
                | parse_json_arguments(await _read_body(request))
                | request.path_params
            )
            reply = await run_in_thread(toolbox.run_operation, operation, arguments)
        except LsearchError as error:
            return _build_error_response(request, error)
        except ClientDisconnect:
            return Response(status_code=400)
        return _build_json_response({"success": True, "data": reply} if _is_bridge_route(request) else reply)

    return handle_request


def _parse_query_string(request: Request, operation: Operation) -> JsonObject:
    arguments_by_name = {argument.name: argument for argument in operation.arguments}
    arguments: JsonObject = {}
    for key in request.query_params:
        name, texts = QUERY_ARGUMENT.name if key == "q" else key, request.query_params.getlist(key)
        arguments[name] = (
            arguments_by_name[name].parse_query_values(texts) if name in arguments_by_name else texts
        )
    return arguments


async def _read_body(request: Request) -> bytes:
    """Count the bytes as they arrive, because a chunked body declares no length."""
    too_large = LsearchError(
        ErrorCode.REQUEST_TOO_LARGE,
        f"The body is larger than {MAX_BODY_BYTES >> 20} MB. Split it into several requests.",
    )
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise too_large
    return bytes(body)


def _is_bridge_route(request: Request) -> bool:
    return request.scope["path"].startswith("/api/")


def _build_error_response(request: Request, error: LsearchError) -> Response:
    status = _HTTP_STATUSES.get(error.code, 500)
    if _is_bridge_route(request):
        response = _build_json_response(
            {"success": False, "error": error.message, "code": error.code}, status
        )
    else:
        response = _build_json_response({"ok": False, "error": error.to_json()}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _build_json_response(reply: object, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(encode_json(reply), status, headers, "application/json")
