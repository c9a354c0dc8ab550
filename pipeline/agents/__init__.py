"""The interfaces for agents: plain tools, the OpenAI Agents SDK, MCP and HTTP, all generated from `tools.py`."""

from .openai_agents import build_agent_tools
from .toolbox import Toolbox

__all__ = ["Toolbox", "build_agent_tools"]
