"""The engine registry."""

from ..errors import InvalidArgumentError
from .base import Engine
from .bing import Bing
from .brave import Brave
from .duckduckgo import DuckDuckGo
from .google import Google
from .searxng import Searxng

ENGINES: dict[str, Engine] = {
    engine.name: engine for engine in (Google(), DuckDuckGo(), Bing(), Brave(), Searxng())
}
DEFAULT_ENGINES = tuple(ENGINES[name] for name in ("google", "duckduckgo", "bing", "brave"))


def select_engines(spec: str) -> list[Engine]:
    """Return the engines that `spec` (`auto`, `all` or `NAME[,NAME…]`) selects, in order."""
    names = list(dict.fromkeys(name.strip() for name in spec.lower().split(",")))
    if names in (["auto"], ["all"]):
        return list(DEFAULT_ENGINES)
    for name in names:
        if name not in ENGINES:
            raise InvalidArgumentError(
                f"{name[:40]!r} is not an engine. "
                f"Use auto, all, or a comma-separated list of {', '.join(ENGINES)}."
            )
    return [ENGINES[name] for name in names]


def find_opaque_link_engine(url: str) -> Engine | None:
    """Return the engine for which `url` is an encrypted link, or None."""
    return next((engine for engine in ENGINES.values() if engine.is_opaque_link(url)), None)
