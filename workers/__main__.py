"""Start a worker. In the background it closes stderr when it listens, which its parent waits for."""

import json
import os
import sys

from ..pipeline.config.state_directory import StateDirectory
from ..pipeline.errors import LsearchError
from .main import run_worker

state_root, *flags = sys.argv[1:]
is_foreground = "--foreground" in flags
if not is_foreground and os.fork():
    os._exit(0)  # init adopts the worker, so no client has to reap it.
try:
    run_worker(StateDirectory(state_root), on_listening=lambda: is_foreground or os.dup2(1, 2))
except LsearchError as error:
    sys.exit(json.dumps({"ok": False, "error": error.to_json()}))
