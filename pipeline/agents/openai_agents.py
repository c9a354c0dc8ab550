"""The tools for the OpenAI Agents SDK."""

lazy from agents import FunctionTool, Tool

from ..client.base import StrPath
from ..client.client import Client
from .extras import require_extra
from .operation import Operation
from .toolbox import Toolbox


def build_agent_tools(
    client: Client | None = None,
    wiki: StrPath | None = None,
    *,
    compact: bool = False,
    allow_local: bool = False,
) -> list[Tool]:
    """Return the `tools` of an `Agent`: those of a `Toolbox` with these arguments."""
    with require_extra("agents"):
        tool_type = FunctionTool  # The first use performs the import.
    toolbox = Toolbox(client, wiki, compact=compact, allow_local=allow_local)

    def build_tool(operation: Operation) -> Tool:
        async def invoke_tool(_: object, arguments: str) -> str:
            return (await toolbox.answer_async(operation.name, arguments)).text

        return tool_type(
            operation.name, operation.description, operation.build_schema(strict=True), invoke_tool
        )

    return [build_tool(operation) for operation in toolbox.operations.values()]
