"""The packages that only one interface needs."""

import shlex
import sys
from collections.abc import Generator
from contextlib import contextmanager

from ..errors import ErrorCode, LsearchError


@contextmanager
def require_extra(extra: str) -> Generator[None]:
    """Wrap the imports that `extra` provides. An outdated package fails like a missing one."""
    try:
        yield
    except ImportError as error:
        # This interpreter's pip reads the extra from the installed lsearch, and downloads no package of that name.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"lsearch[{extra}]"])
        raise LsearchError(
            ErrorCode.MISSING_EXTRA,
            f"This needs the `{extra}` extra ({error}). Run `{command}`, or install lsearch again with it.",
        ) from None
